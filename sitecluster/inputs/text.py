"""URL lists, and tables saved as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow.compute as pc

from sitecluster.errors import InputError, LimitError
from sitecluster.inputs.columns import LOOKED_AT, Record, is_url_name, pages_from_records
from sitecluster.inputs.context import Context, clean_url
from sitecluster.terms.columns import Strings, matching, strings
from sitecluster.terms.html import MAX_PAGE_BYTES
from sitecluster.terms.page import Page
from sitecluster.terms.urls import MAX_SEGMENTS, MAX_URL_LENGTH

MAX_LINE = 4 * MAX_PAGE_BYTES
_BLOCK = 1 << 23
_CLEAN_LINE = r"^https?://[A-Za-z0-9.:-]+/[!#-~]*$"
_SEPARATOR_LINE = re.compile(r'\s*"?sep=(.)"?[,;\t]*\s*$', re.IGNORECASE)
_BESIDE_A_URL = re.compile(r"|\s.*|.*\s.*|[-+]?[0-9.]+%?|[0-9]{4}-[0-9]{2}-[0-9]{2}.*|https?://.*", re.DOTALL)
_END = "\0end"


def lines_of(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise LimitError(f"a line is longer than {MAX_LINE >> 20} MB")
        yield line


def is_blank(line: str) -> bool:
    return not line.strip(' \t\r\n,;"\ufeff\u00a0\x1a') or line.lstrip(' \t"').startswith("#")


def read_text(head: str, text: IO[str], context: Context) -> Iterator[Page | Strings]:
    delimiter = _delimiter(head, context)
    if delimiter is None:
        return _read_list(text, context)
    return pages_from_records(records_of(_rows(text, delimiter)), context)


def _delimiter(head: str, context: Context) -> str | None:
    """What parts the columns, or None for a plain list, whose URLs may hold commas and semicolons."""
    lines = head.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if declared := next(filter(None, map(_SEPARATOR_LINE.match, lines[:3])), None):
        return declared[1]
    sample = "\n".join(
        line.strip(" ")
        for line in lines[: -1 if len(head) > 60_000 and lines[1:] else None]
        if not is_blank(line)
    )
    choices = []
    for delimiter in "\t,;|":
        rows = list(
            islice(csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True), LOOKED_AT)
        )
        with_url = [row for row in rows if any(clean_url(cell[:2000]) for cell in row)]
        width, count = Counter(map(len, with_url or rows)).most_common(1)[0] if rows else (0, 0)
        above = rows[: rows.index(with_url[0])] if with_url else rows[:5]
        named = any(len(row) > 1 and any(map(is_url_name, row)) for row in above)
        if not named and (width < 2 or count < 0.8 * len(with_url)):
            continue
        headed = bool(with_url) and any(len(row) == width and all(row) for row in above[-1:])
        apart = all(not clean_url(row[0]) or all(map(_BESIDE_A_URL.fullmatch, row[1:])) for row in with_url)
        if named or headed or delimiter == "\t" or context.url_column or (with_url and apart):
            choices.append((named, headed, width, delimiter))
    if choices and not any(max(choices)[:2]) and max(choices)[3] != "\t" and not context.url_column:
        context.note(f"{context.name}: read as a table with {max(choices)[3]!r} between its columns")
    return max(choices)[3] if choices else None


def _read_list(text: IO[str], context: Context) -> Iterator[Strings]:
    first_number, rest, found = 1, "", False
    while (block := text.read(_BLOCK)) or rest:
        whole, _, rest = (rest + block).rpartition("\n") if block else (rest, "", "")
        if len(rest) > MAX_URL_LENGTH:
            raise LimitError(f"a line is longer than {MAX_URL_LENGTH:,} characters")
        lines = pc.split_pattern(strings([whole]), "\n").flatten()
        is_clean = matching(lines, _CLEAN_LINE) & (pc.binary_length(lines).to_numpy() <= MAX_SEGMENTS)
        rows = np.flatnonzero(~is_clean)
        cleaned = []
        for row, line in zip(rows.tolist(), lines.take(rows).to_pylist(), strict=True):
            found = found or bool(is_clean[:row].any())
            is_header = not found and is_url_name(line.strip(" \t,;"))
            skipped = is_blank(line) or is_header or _SEPARATOR_LINE.match(line)
            cleaned.append(None if skipped else context.url(_unquoted(line), first_number + row))
            found = found or cleaned[-1] is not None
        first_number += len(lines)
        yield pc.replace_with_mask(lines, ~is_clean, strings(cleaned)).drop_null() if cleaned else lines  # type: ignore[arg-type]


def _unquoted(line: str) -> str:
    """A one-column CSV doubles the quotes inside a quoted cell."""
    line = line.strip()
    return line[1:-1].replace('""', '"') if len(line) > 1 and line[0] == line[-1] == '"' else line


def _rows(text: IO[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_LINE)
    reader = csv.reader(chain(lines_of(text), [_END]), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            if row and row[-1].endswith(_END):
                if row != [_END]:
                    raise InputError(f"it is cut short, or the quote on line {start} is never closed")
            elif not (start <= 3 and _SEPARATOR_LINE.match(delimiter.join(row))):
                yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start}: {error}") from None


def records_of(rows: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[Record]:
    """Rows by their column names. A title above the header, blank rows and comments are passed over."""

    def has_url(row: Sequence[Any]) -> bool:
        return any(isinstance(cell, str) and clean_url(cell[:2000]) for cell in row)

    def has_data(row: Sequence[Any]) -> bool:
        filled = [cell for cell in row if cell is not None and str(cell).strip(" \x1a\u00a0")]
        is_comment = (
            bool(filled) and str(row[0]).lstrip().startswith("#") and not any(map(is_url_name, row[1:]))
        )
        return bool(filled) and not is_comment

    rows = (pair for pair in rows if has_data(pair[1]))
    top = list(islice(rows, 30))
    first_url = next((index for index, (_, row) in enumerate(top) if has_url(row)), len(top))
    named = [index for index, (_, row) in enumerate(top) if any(map(is_url_name, row)) and not has_url(row)]
    # A title may name the site by its URL, so a header that says "url" counts even below one.
    headers = [index for index in named if index < first_url][-1:] or [index for index in named if index < 8][
        :1
    ]
    if not headers and first_url:
        headers = [
            max(
                range(first_url),
                key=lambda index: (sum(map(bool, top[index][1])), index if first_url < len(top) else -index),
            )
        ]
    header = list(top[headers[0]][1]) if headers else []
    names: list[str] = []
    for number, row in chain(top[headers[0] + 1 :] if headers else top, rows):
        while len(names) < len(row):
            name = str(header[len(names)] or "").strip() if len(names) < len(header) else ""
            names.append(name if name and name not in names else f"{name} {len(names) + 1}".strip())
        if list(row) != header:
            yield number, dict(zip(names, row, strict=False))
