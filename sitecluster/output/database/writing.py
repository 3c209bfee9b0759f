"""Writing a site's tables as a SQLite database or a workbook."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory

from sitecluster.errors import InputError
from sitecluster.files import printable, replacing
from sitecluster.output.database.splitting import Table, Tables
from sitecluster.records.naming import unused
from sitecluster.records.writing import ColumnTypes, write_workbook

_SQL_TYPES = {"bool": "BOOLEAN", "int64": "INTEGER", "double": "REAL"}


def _quoted(name: str) -> str:
    return '"' + printable(name).replace('"', '""') + '"'


def _column_names(table: Table) -> dict[str, str]:
    """SQLite takes names that differ only in case for one."""
    names, taken = {}, set[str]()
    for name in dict.fromkeys((*table.key, *table.types.names, *table.refers_to)):
        free = unused(name.lower(), taken) if name.lower() in taken else name.lower()
        names[name] = _quoted(name if free == name.lower() else free)
        taken.add(free)
    return names


def _type_of(types: ColumnTypes) -> str:
    return "DATE" if types.are_days else _SQL_TYPES.get(str(types.arrow_type()), "TEXT")


def _definition(table: Table, names: dict[str, str]) -> Iterator[str]:
    for name, quoted in names.items():
        other = table.refers_to.get(name)
        reference = f" REFERENCES {_quoted(other[0])} ({_quoted(other[1])})" if other else ""
        yield f"{quoted} {_type_of(table.types.inner[name])}{' NOT NULL' * (name in table.key)}{reference}"
    yield f"PRIMARY KEY ({', '.join(names[name] for name in table.key)})"


def _cell(value: object) -> object:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _fill(db: sqlite3.Connection, table: Table, tables: Tables) -> None:
    names, name = _column_names(table), _quoted(table.name)
    db.execute(f"CREATE TABLE {name} (\n  " + ",\n  ".join(_definition(table, names)) + "\n)")
    rows = ([_cell(row.get(column)) for column in names] for row in map(table.types.cast, tables.rows(table)))
    db.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(names))})", rows)
    for column in table.refers_to.keys() - set(table.key[:1]):
        db.execute(f"CREATE INDEX {_quoted(f'{table.name} by {column}')} ON {name} ({names[column]})")


def _write_sqlite(path: Path, tables: Tables) -> None:
    with TemporaryDirectory() as scratch:
        try:
            with closing(sqlite3.connect(draft := Path(scratch, "draft"))) as db, db:
                for table in tables.values():
                    _fill(db, table, tables)
        except sqlite3.Error as error:
            raise InputError(f"cannot write {path}: {error}") from None
        with draft.open("rb") as source, replacing(path) as file:
            copyfileobj(source, file)


def write_tables(path: Path, tables: Tables) -> None:
    if path.suffix.lower() != ".xlsx":
        _write_sqlite(path, tables)
        return
    with replacing(path) as file:
        write_workbook(file, ((table.name, table.types, tables.rows(table)) for table in tables.values()))
