"""Writing records as JSON Lines, CSV, a workbook or Parquet."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any, BinaryIO

from sitecluster.errors import InputError
from sitecluster.files import replacing
from sitecluster.records.wrapper import Record

if TYPE_CHECKING:
    import pyarrow

_SUFFIXES = (".jsonl", ".jl", ".ndjson", ".csv", ".xlsx", ".parquet")
DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROW_GROUP = 2000
# A workbook holds no more than this.
_MOST_ROWS, _LONGEST_CELL = 1_048_575, 32_767
# The characters that XML 1.0 forbids.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A column with a larger integer is text, so that no digit is lost.
_LARGEST_INTEGER, _LARGEST_EXACT_FLOAT = 2**63 - 1, 2**53
# Its labels differ from record to record, so it is a map and no struct.
_MAPPING = "specs"
_FIRST_KEYS = ("url", "template", "page")


def check_suffix(path: Path, further: tuple[str, ...] = ()) -> None:
    if path.suffix.lower() not in (*_SUFFIXES, *further) and not path.is_char_device() and not path.is_fifo():
        endings = ", ".join((".jsonl", ".csv", *further[:1], ".xlsx or .parquet"))
        raise InputError(f"cannot tell the format of {path}: end its name in {endings}")


def _with_entry(record: Record, name: str, entry: Any) -> Record:
    if entry is not None and not isinstance(entry, dict):
        return record | {name: entry}
    others = {key: value for key, value in record.items() if key != name}
    return others | {f"{name}.{key}": value for key, value in (entry or {}).items()}


def exploded(records: Iterable[Record], name: str) -> Iterator[Record]:
    """Yield a record for each entry of a list. A nested record's fields become columns such as `offers.price`."""
    is_known = False
    for record in records:
        is_known |= name in record
        entries = record.get(name)
        for entry in (entries or [None]) if isinstance(entries, list) else [entries]:
            yield _with_entry(record, name, entry)
    if not is_known:
        raise InputError(f"--explode {name}: no record has such a field")


def json_line(value: Any) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        # JSON has no NaN and no infinity (RFC 8259).
        text = json.dumps(json.loads(json.dumps(value), parse_constant=lambda name: None), ensure_ascii=False)
    # These end a line for some readers, and JSON may leave them unescaped.
    text = text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return text.replace("\x85", "\\u0085").encode(errors="replace") + b"\n"


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _is_a_text_but_no_day(value: Any) -> bool:
    with suppress(ValueError):
        return isinstance(value, str) and date.fromisoformat(value).isoformat() != value
    return True


class ColumnTypes:
    """The names and the types of a table's columns, which are known only once all its values are."""

    def __init__(self) -> None:
        self.kinds: set[type] = set()
        self.inner: dict[str, ColumnTypes] = defaultdict(ColumnTypes)
        self.entries: ColumnTypes | None = None
        self._largest_integer, self._has_other_texts = 0, False

    @property
    def are_days(self) -> bool:
        return self.kinds == {str} and not self._has_other_texts

    def _keep_exact(self, value: Any) -> None:
        """A column is text once its type would round one of its integers."""
        if type(value) is int:
            self._largest_integer = max(self._largest_integer, abs(value))
        if self._largest_integer > (_LARGEST_EXACT_FLOAT if float in self.kinds else _LARGEST_INTEGER):
            self.kinds.add(str)

    def add(self, value: Any) -> None:
        if value is not None:
            self.kinds.add(type(value))
        self._has_other_texts = self._has_other_texts or _is_a_text_but_no_day(value)
        self._keep_exact(value)
        if isinstance(value, dict):
            for name, inner in value.items():
                self.inner[name].add(inner)
        elif isinstance(value, list):
            self.entries = self.entries or ColumnTypes()
            for entry in value:
                self.entries.add(entry)

    @property
    def names(self) -> list[str]:
        return sorted(
            self.inner, key=lambda name: _FIRST_KEYS.index(name) if name in _FIRST_KEYS else len(_FIRST_KEYS)
        )

    def arrow_type(self, name: str = "") -> pyarrow.DataType:
        import pyarrow as pa

        if self.kinds == {dict} and self.inner:
            if name == _MAPPING:
                return pa.map_(pa.string(), pa.string())
            return pa.struct({key: self.inner[key].arrow_type(key) for key in self.names})
        if self.entries and self.kinds == {list}:
            return pa.list_(self.entries.arrow_type())
        if self.kinds in ({float}, {int, float}):
            return pa.float64()
        return pa.bool_() if self.kinds == {bool} else pa.int64() if self.kinds == {int} else pa.string()

    def cast(self, value: Any, name: str = "") -> Any:
        """A column of mixed types is text."""
        if value is None or self.kinds in ({int}, {float}, {int, float}, {bool}):
            return value
        if self.kinds == {dict} and self.inner:
            if name == _MAPPING:
                return {key: _as_text(inner) for key, inner in value.items()}
            return {key: self.inner[key].cast(inner, key) for key, inner in value.items()}
        if self.entries and self.kinds == {list}:
            return list(map(self.entries.cast, value))
        return _as_text(value)


@contextmanager
def _with_columns(records: Iterable[Record]) -> Iterator[tuple[ColumnTypes, Iterator[Record]]]:
    columns = ColumnTypes()
    with TemporaryFile() as waiting:
        for record in records:
            waiting.write(json_line(record))
            columns.add(record)
        waiting.seek(0)
        columns.add(dict.fromkeys(() if columns.inner else _FIRST_KEYS[:2]))
        yield columns, map(json.loads, waiting)


def write_records(path: Path, records: Iterable[Record]) -> None:
    write = {".csv": _write_csv, ".xlsx": _write_workbook, ".parquet": _write_parquet}.get(
        path.suffix.lower()
    )
    with replacing(path) as file:
        if write is None:
            file.writelines(map(json_line, records))
            return
        with _with_columns(records) as (columns, again):
            write(file, columns, again)


def _flat(value: Any) -> Any:
    """One cell for any value. Nested records and `specs` are written as JSON."""
    if isinstance(value, list) and not any(isinstance(entry, dict | list) for entry in value):
        return "; ".join(map(str, value))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


def _as_csv(value: Any) -> Any:
    """A spreadsheet takes a cell after an apostrophe for text, whatever it starts with."""
    text = _flat(value)
    return "'" + text if isinstance(text, str) and text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _write_csv(file: BinaryIO, columns: ColumnTypes, records: Iterable[Record]) -> None:
    text, names = io.TextIOWrapper(file, "utf-8", "replace", newline=""), columns.names
    writer = csv.writer(text)
    writer.writerow(map(_as_csv, names))
    writer.writerows([_as_csv(record.get(name)) for name in names] for record in records)
    text.detach()


def _add_sheet(sheet: Any, names: list[str], records: Iterable[Record]) -> None:
    from openpyxl.cell.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        text = str(value) if type(value) is int and abs(value) >= 10**15 else _flat(value)
        if not isinstance(text, str):
            return text
        text_cell = WriteOnlyCell(sheet, _NOT_XML.sub(" ", text)[:_LONGEST_CELL])
        # Or a text that starts with = would be stored as a formula.
        text_cell.data_type = "s"
        return text_cell

    sheet.freeze_panes = "A2"
    sheet.append(list(map(cell, names)))
    for count, record in enumerate(records, 1):
        if count > _MOST_ROWS:
            raise InputError(f"a workbook's sheet holds {_MOST_ROWS:,} rows at most; write .csv or .parquet")
        sheet.append([cell(record.get(name)) for name in names])


def write_workbook(file: BinaryIO, sheets: Iterable[tuple[str, ColumnTypes, Iterable[Record]]]) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for name, columns, records in sheets:
        _add_sheet(book.create_sheet(name), columns.names, records)
    book.save(file)


def _write_workbook(file: BinaryIO, columns: ColumnTypes, records: Iterable[Record]) -> None:
    write_workbook(file, [("records", columns, records)])


def _arrow_batches(
    columns: ColumnTypes, records: Iterable[Record]
) -> tuple[pyarrow.Schema, Iterator[pyarrow.RecordBatch]]:
    import pyarrow as pa

    schema, rows = pa.schema(columns.arrow_type()), map(columns.cast, records)
    groups = iter(lambda: list(islice(rows, _ROW_GROUP)), [])
    return schema, (pa.RecordBatch.from_pylist(group, schema) for group in groups)


def _write_parquet(file: BinaryIO, columns: ColumnTypes, records: Iterable[Record]) -> None:
    from pyarrow import parquet

    schema, batches = _arrow_batches(columns, records)
    with parquet.ParquetWriter(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def arrow_table(records: Iterable[Record]) -> pyarrow.Table:
    """A column of days becomes one of dates."""
    import pyarrow as pa

    with _with_columns(records) as (columns, again):
        schema, batches = _arrow_batches(columns, again)
        table = pa.Table.from_batches(batches, schema)
    for at, name in enumerate(table.column_names):
        if columns.inner[name].are_days:
            table = table.set_column(at, name, table[name].cast(pa.date32()))
    return table
