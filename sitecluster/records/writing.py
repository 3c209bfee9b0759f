"""Writing records as JSON Lines, CSV or Parquet."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from sitecluster.errors import InputError
from sitecluster.files import replacing
from sitecluster.records.extracting import Row
from sitecluster.records.wrapper import RESERVED, Wrapper

Record = dict[str, Any]
_SUFFIXES = (".jsonl", ".jl", ".ndjson", ".csv", ".parquet")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ROW_GROUP = 2000


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES and not path.is_char_device() and not path.is_fifo():
        raise InputError(f"cannot tell the format of {path}: end its name in .jsonl, .csv or .parquet")


def record_of(row: Row, is_raw: bool = False) -> Record:
    return {"url": row.url, "template": row.template} | row.wrapper.record(row.values, is_raw)


def json_line(value: Any) -> bytes:
    # These two end a line for some readers, and JSON may leave them unescaped.
    text = json.dumps(value, ensure_ascii=False).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
    return text.replace("\x85", "\\u0085").encode(errors="replace") + b"\n"


def write_records(path: Path, records: Iterable[Record], wrappers: Sequence[Wrapper]) -> None:
    names = list(dict.fromkeys((*RESERVED, *(own.name for wrapper in wrappers for own in wrapper.fields))))
    with replacing(path) as file:
        if path.suffix.lower() == ".csv":
            _write_csv(file, names, records)
        elif path.suffix.lower() == ".parquet":
            _write_parquet(file, names, records)
        else:
            file.writelines(map(json_line, records))


def _cell(value: Any) -> Any:
    """A spreadsheet takes a cell after an apostrophe for text, whatever it starts with."""
    text = "; ".join(map(str, value)) if isinstance(value, list) else value
    return "'" + text if isinstance(text, str) and text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _write_csv(file: BinaryIO, names: list[str], records: Iterable[Record]) -> None:
    text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
    writer = csv.writer(text)
    writer.writerow(map(_cell, names))
    writer.writerows([_cell(record.get(name)) for name in names] for record in records)
    text.detach()


def _write_parquet(file: BinaryIO, names: list[str], records: Iterable[Record]) -> None:
    """A column's type is known only once all its values are, so they go through a file first."""
    import pyarrow as pa
    from pyarrow import parquet

    kinds: dict[str, set[type]] = {name: set() for name in names}
    lists: set[str] = set()
    with TemporaryFile() as waiting:
        for record in records:
            waiting.write(json_line(record))
            for name, value in record.items():
                lists.update([name] if isinstance(value, list) else ())
                kinds[name].update(
                    map(type, value if isinstance(value, list) else [] if value is None else [value])
                )
        casts = {
            name: int if own == {int} else float if own and own <= {int, float} else str
            for name, own in kinds.items()
        }
        types = {int: pa.int64(), float: pa.float64(), str: pa.string()}
        schema = pa.schema(
            {name: pa.list_(types[cast]) if name in lists else types[cast] for name, cast in casts.items()}
        )

        def cast(name: str, value: Any) -> Any:
            if value is None or name not in lists:
                return None if value is None else casts[name](value)
            return list(map(casts[name], value if isinstance(value, list) else [value]))

        waiting.seek(0)
        rows: Iterator[Record] = (
            {name: cast(name, v) for name, v in json.loads(line).items()} for line in waiting
        )
        with parquet.ParquetWriter(file, schema) as writer:
            while group := list(islice(rows, _ROW_GROUP)):
                writer.write_table(pa.Table.from_pylist(group, schema))
