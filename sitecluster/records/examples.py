"""A feed of example values: a URL and the wanted values by name, as JSON, JSON Lines, CSV or a workbook."""

from __future__ import annotations

import io
import json
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from datetime import datetime, time
from pathlib import Path
from typing import Any

from sitecluster.errors import InputError
from sitecluster.files import read_small_text
from sitecluster.inputs.columns import is_url_name
from sitecluster.inputs.context import clean_url
from sitecluster.inputs.delimited import find_delimiter, is_blank, rows_of
from sitecluster.inputs.text import URL_COLUMN, records_of
from sitecluster.records.wrapper import Value, Values

# So many rows of one page teach as much as all.
_MOST_ROWS = 20


def _json_rows(text: str) -> Iterator[Any]:
    """Objects and lists of them, one after another."""
    decoder, at = json.JSONDecoder(strict=False, parse_float=str), 0
    while at < len(text):
        if text[at] in " \t\n,\ufeff\u00a0":
            at += 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise InputError(f"it is cut short or is not JSON at line {error.lineno}") from None
        yield from value if isinstance(value, list) else [value]


def _workbook_rows(path: Path) -> Iterator[tuple[int, Any]]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheet = openpyxl.load_workbook(file, data_only=True).worksheets[0]
    except (KeyError, OSError, SyntaxError, zipfile.BadZipFile):
        raise InputError("it is a zip archive but not a workbook") from None
    return enumerate(sheet.iter_rows(values_only=True), 1)


def _json_in(text: str) -> str | None:
    """Return the JSON in a text, with empty lines in place of a title or of comments."""
    lines = ["" if line.startswith("#") and is_blank(line) else line for line in text.split("\n")]
    for number, line in enumerate(lines[:6]):
        if line.strip().startswith(('{"', "[{")) or line.strip() in ("{", "["):
            return "\n" * number + "\n".join(lines[number:])
    return None


def _rows(path: Path) -> Iterator[Any]:
    if zipfile.is_zipfile(path):
        return (row for _, row in records_of(_workbook_rows(path)))
    if as_json := _json_in(text := read_small_text(path, "examples file")):
        return _json_rows(as_json)
    delimiter = find_delimiter(text, URL_COLUMN, is_table=True)[0] or ","
    return (row for _, row in records_of(rows_of(io.StringIO(text), delimiter)))


def _as_text(value: Any) -> str:
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    is_plain = isinstance(value, str | int | float)
    return unicodedata.normalize("NFC", " ".join(str(value).split())) if is_plain else ""


def _url_column(named: Mapping[str, Any]) -> str | None:
    return min(filter(is_url_name, named), key=lambda name: name.lower() != "url", default=None)


def _example(row: Mapping[str, Any]) -> tuple[str, Values]:
    named = {" ".join(str(name).split()): value for name, value in row.items()}
    # A row of a list names its page, and its `url` is then a value like any other.
    page = next((name for name in named if name.lower() == "page" and "://" in str(named[name])), None)
    if (column := page or _url_column(named)) is None:
        raise InputError(f"it needs a column named url; it has {', '.join(named) or 'none'}")
    if not (url := clean_url(str(named.pop(column) or ""))):
        raise InputError(f"a row has no URL in its column {column!r}")
    return url, _row_values(named, url) if page else _values(named)


def _row_values(named: dict[str, Any], page: str) -> Values:
    if link := _url_column(named):
        named["url"] = named.pop(link)
    values = _values(named)
    return values and values | {"page": page}


def _value(value: Any) -> Value:
    if isinstance(value, dict):
        return {label: text for label, inner in value.items() if (text := _as_text(inner))}
    if isinstance(value, list):
        return list(
            filter(None, (_values(entry) if isinstance(entry, dict) else _as_text(entry) for entry in value))
        )
    return _as_text(value)


def _values(row: Mapping[str, Any]) -> Values:
    # An old feed may be our own, with keys that are no values of the page. Scrapy's plug-ins add names with _.
    names = (name for name in row if name not in ("", "template", "fetched") and not name.startswith("_"))
    return {name: value for name in names if (value := _value(row[name]))}


def read_examples(path: Path) -> dict[str, list[Values]]:
    """The values of each page or of its rows, by its URL."""
    examples: dict[str, list[Values]] = {}
    try:
        for row in _rows(path):
            if not isinstance(row, dict):
                raise InputError(f"{row!r:.60} is not an object with a url and values")
            url, values = _example(row)
            if values and values not in examples.setdefault(url, [])[:_MOST_ROWS]:
                examples[url].append(values)
    except (InputError, RecursionError) as error:
        raise InputError(
            str(error) if str(path) in str(error) else f"the examples file {path}: {error}"
        ) from None
    if not examples:
        raise InputError(f"the examples file {path} has no row with a url and a value")
    return examples
