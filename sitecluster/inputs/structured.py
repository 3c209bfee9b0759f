"""JSON and JSON Lines feeds, workbooks, Parquet and CDX indexes."""

import json
import re
import warnings
import zipfile
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

from sitecluster.errors import InputError, LimitError
from sitecluster.inputs.columns import Record, describe, is_url_name, pages_from_records
from sitecluster.inputs.context import Context, NoColumnError, NoUrlsError
from sitecluster.inputs.delimited import is_blank, lines_of
from sitecluster.inputs.text import records_of
from sitecluster.page.saved import SavedPage

_PAGING_KEYS = ("next", "previous")
_JSON_LIST = re.compile(r'\[\s*(?:[\[\]{"\d]|null|$)')
MAX_WORKBOOK_BYTES = 4 << 30
CDX_START = re.compile(r"\s*(?:CDX [A-Za-z] |!\S+ |\S+\)/\S* [0-9]{14} )")


def _has_url(record: dict[str, Any]) -> bool:
    return any(
        (is_url_name(name) and not isinstance(value, list | dict))
        or (isinstance(value, str) and value.startswith(("http://", "https://")))
        for name, value in record.items()
        if name not in _PAGING_KEYS
    )


def _wrapped_list(record: dict[str, Any]) -> list[Any] | None:
    """The list in a wrapper such as {"items": [...]}, which has no URL of its own."""
    if isinstance(log := record.get("log"), dict) and isinstance(entries := log.get("entries"), list):
        return [_har_record(entry) for entry in entries if _dig(entry, "request", "method") in ("GET", None)]
    lists = [value for value in record.values() if isinstance(value, list) and value]
    is_many = len(lists) == 1 and (len(lists[0]) > 1 or isinstance(lists[0][0], dict))
    return lists[0] if is_many and not _has_url(record) else None


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _har_record(entry: Any) -> dict[str, Any]:
    body = _dig(entry, "response", "content", "text")
    if isinstance(body, str) and _dig(entry, "response", "content", "encoding") == "base64":
        with suppress(ValueError):
            body = b64decode(body)
    status, media_type = _dig(entry, "response", "status"), _dig(entry, "response", "content", "mimeType")
    return {
        "url": _dig(entry, "request", "url"),
        "html": body,
        "status": 200 if status == 304 else status,
        "type": media_type,
    }


def _as_record(value: Any) -> dict[str, Any]:
    """Crawlers often nest the URL or the status one step down, as under `metadata` or `response`."""
    if not isinstance(value, dict):
        return {"url": value}
    nested = {
        name: inner for part in value.values() if isinstance(part, dict) for name, inner in part.items()
    }
    return nested | value if nested and not _has_url(value) else value


def _as_records(values: Iterable[tuple[int, Any]]) -> Iterator[Record]:
    values = iter(values)
    for number, value in values:
        if isinstance(value, dict) and value.get("format") == "sitecluster-model":
            raise NoUrlsError("it is a model, not a list of URLs or pages")
        if number == 1 and isinstance(value, list) and len(value) > 1:
            yield from records_of(
                (n, row) for n, row in chain([(number, value)], values) if isinstance(row, list)
            )
            return
        inside = _wrapped_list(value) if number == 1 and isinstance(value, dict) else None
        yield from ((number, _as_record(inner)) for inner in inside or [value])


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


def read_json(head: str, text: IO[str], context: Context) -> Iterator[SavedPage]:
    first_line = next(line for line in head.splitlines() if line.strip()).strip()
    if first_line.startswith("{") and len(first_line) > 1 and not first_line.endswith(("[", "{")):
        yield from pages_from_records(_as_records(_json_lines(text, context)), context)
        return
    if head.startswith("[") and not _JSON_LIST.match(head):
        raise NoUrlsError("it starts with a bracket, but is not JSON")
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


def read_workbook(file: IO[bytes], context: Context) -> Iterator[SavedPage]:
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


def read_parquet(file: IO[bytes], context: Context) -> Iterator[SavedPage]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        rows = (row for batch in parquet.ParquetFile(file).iter_batches(1024) for row in batch.to_pylist())
        yield from pages_from_records(enumerate(rows, 1), context, "row")
    except pa.ArrowException as error:
        raise InputError(f"the Parquet file is cut short or damaged: {error}") from None


def read_cdx(text: IO[str], context: Context) -> Iterator[SavedPage]:
    # The letters for the URL, the status and the type, in the order that a file without a legend has them.
    legend = ["N", "b", "a", "m", "s"]
    for number, line in enumerate(lines_of(text), 1):
        fields = line.split()
        if is_blank(line) or line.startswith("!"):
            continue
        if fields[0] == "CDX":
            legend = fields[1:] if "a" in fields else legend
            continue
        row = dict(zip(legend, fields, strict=False))
        value, status, media_type = row.get("a", line.strip()), row.get("s"), row.get("m")
        if value.startswith("{"):
            try:
                value, status, media_type = map(
                    json.loads(line[line.index(" {") :]).get, ("url", "status", "mime")
                )
            except ValueError:
                raise InputError(f"it is cut short or damaged at line {number}") from None
        if url := context.url(value, number):
            yield describe(SavedPage(url), status, media_type)
