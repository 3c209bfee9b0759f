"""JSON and JSON Lines feeds, workbooks, Parquet and CDX indexes."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

from sitecluster.errors import InputError, LimitError
from sitecluster.inputs.columns import Record, is_url_name, pages_from_records
from sitecluster.inputs.context import Context, NoColumnError, NoUrlsError
from sitecluster.inputs.delimited import is_blank, lines_of
from sitecluster.inputs.text import records_of
from sitecluster.pages.page import Page

MAX_WORKBOOK_BYTES = 4 << 30
CDX_START = re.compile(r"\s*(?:CDX [A-Za-z] |!\S+ |\S+\)/\S* [0-9]{14} )")


def _wrapped_list(record: dict[str, Any]) -> list[Any] | None:
    """The list in a wrapper such as {"items": [...]}, which has no URL of its own."""
    lists = [value for value in record.values() if isinstance(value, list)]
    has_url = any(is_url_name(name) and not isinstance(value, list) for name, value in record.items())
    has_url = has_url or any(isinstance(value, str) and "://" in value for value in record.values())
    return lists[0] if len(lists) == 1 and len(lists[0]) > 1 and not has_url else None


def _as_records(values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    for number, value in values:
        if isinstance(value, dict) and value.get("format") == "sitecluster-model":
            raise NoUrlsError("it is a model, not a list of URLs or pages")
        inside = _wrapped_list(value) if number == 1 and isinstance(value, dict) else None
        if inside:
            yield from ((number, inner if isinstance(inner, dict) else {"url": inner}) for inner in inside)
            continue
        yield number, value if isinstance(value, dict) else {"url": value}


def _json_lines(text: IO[str], context: Context) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines_of(text), 1):
        if is_blank(line[:1000]) and is_blank(line):
            continue
        try:
            yield number, json.loads(line.strip(" \t\r\n,\ufeff\x1a"))
        except (ValueError, RecursionError):
            if not line.endswith("\n"):
                raise InputError(f"it is cut short: line {number} is not whole JSON") from None
            context.reject(line.strip(), number)


class _Utf8:
    def __init__(self, text: IO[str]) -> None:
        self._text = text

    def read(self, size: int) -> bytes:
        return self._text.read(size).encode(errors="replace")


def read_json(head: str, text: IO[str], context: Context) -> Iterator[Page]:
    first_line = next(line for line in head.splitlines() if line.strip()).strip()
    if first_line.startswith("{") and len(first_line) > 1 and not first_line.endswith(("[", "{")):
        yield from pages_from_records(_as_records(_json_lines(text, context)), context)
        return
    import ijson

    # Scrapy appends a second array when it writes to a feed that exists.
    values = ijson.items(
        _Utf8(text), "item" if first_line[0] == "[" else "", multiple_values=True, use_float=True
    )
    try:
        yield from pages_from_records(_as_records(enumerate(values, 1)), context, "item")
    except ijson.JSONError as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"it is cut short or is not JSON: {cause}") from None


def read_workbook(file: IO[bytes], context: Context) -> Iterator[Page]:
    import openpyxl

    try:
        with zipfile.ZipFile(file) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise NoUrlsError("it is a zip archive but not a workbook; unpack it first")
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise LimitError(f"the workbook unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GB")
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        problems = []
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            try:
                yield from pages_from_records(records_of(rows), context, f"sheet {sheet.title!r}, row")
            except InputError as error:
                if not isinstance(error, NoUrlsError | NoColumnError):
                    raise
                problems.append(error)
        if len(problems) == len(workbook.worksheets):
            raise problems[0]
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise InputError(f"the workbook is cut short or damaged: {error}") from None


def read_parquet(file: IO[bytes], context: Context) -> Iterator[Page]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        rows = (row for batch in parquet.ParquetFile(file).iter_batches(1024) for row in batch.to_pylist())
        yield from pages_from_records(enumerate(rows, 1), context, "row")
    except pa.ArrowException as error:
        raise InputError(f"the Parquet file is cut short or damaged: {error}") from None


def read_cdx(text: IO[str], context: Context) -> Iterator[Page]:
    column = 2
    for number, line in enumerate(lines_of(text), 1):
        fields = line.split()
        if is_blank(line) or line.startswith("!"):
            continue
        if fields[0] == "CDX":
            column = fields.index("a") - 1 if "a" in fields else column
            continue
        value = fields[column] if len(fields) > column else line.strip()
        if value.startswith("{"):
            try:
                value = json.loads(line[line.index(" {") :]).get("url")
            except ValueError:
                raise InputError(f"it is cut short or damaged at line {number}") from None
        if url := context.url(value, number):
            yield Page(url)
