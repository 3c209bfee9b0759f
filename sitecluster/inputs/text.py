"""URL lists, and tables saved as text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import IO, Any

import numpy as np
import pyarrow.compute as pc

from sitecluster.errors import LimitError
from sitecluster.inputs.columns import Record, is_url_name, pages_from_records
from sitecluster.inputs.context import Context, clean_url
from sitecluster.inputs.delimited import SEPARATOR_LINE, Column, find_delimiter, is_blank, rows_of
from sitecluster.page.saved import SavedPage
from sitecluster.urls.columns import Strings, map_chunks, matching, strings
from sitecluster.urls.parsing import MAX_SEGMENTS, MAX_URL_LENGTH

_BLOCK = 1 << 23
_CLEAN_LINE = r"^https?://[A-Za-z0-9.:-]+/[!#-~]*$"
_BESIDE_A_URL = re.compile(r"|\s.*|.*\s.*|[-+]?[0-9.]+%?|[0-9]{4}-[0-9]{2}-[0-9]{2}.*|https?://.*", re.DOTALL)
URL_COLUMN = Column(is_url_name, lambda cell: clean_url(cell[:2000]) is not None, _BESIDE_A_URL.fullmatch)


def read_text(head: str, text: IO[str], context: Context) -> Iterator[SavedPage | Strings]:
    delimiter, is_guess = find_delimiter(head, URL_COLUMN, is_table=bool(context.url_column))
    if delimiter is None:
        return _read_list(text, context)
    if is_guess:
        context.note(f"{context.name}: read as a table with {delimiter!r} between its columns")
    return pages_from_records(records_of(rows_of(text, delimiter)), context)


def _read_list(text: IO[str], context: Context) -> Iterator[Strings]:
    first_number, rest, found = 1, "", False
    while (block := text.read(_BLOCK)) or rest:
        whole, _, rest = (rest + block).rpartition("\n") if block else (rest, "", "")
        if len(rest) > MAX_URL_LENGTH:
            raise LimitError(f"a line is longer than {MAX_URL_LENGTH:,} characters")
        lines = pc.split_pattern(strings([whole]), "\n").flatten()
        is_clean = np.concatenate(map_chunks(partial(matching, regex=_CLEAN_LINE), lines))
        is_clean &= pc.binary_length(lines).to_numpy() <= MAX_SEGMENTS
        rows = np.flatnonzero(~is_clean)
        cleaned = []
        for row, line in zip(rows.tolist(), lines.take(rows).to_pylist(), strict=True):
            found = found or bool(is_clean[:row].any())
            is_header = not found and is_url_name(line.strip(" \t,;"))
            skipped = is_blank(line) or is_header or SEPARATOR_LINE.match(line)
            cleaned.append(None if skipped else context.url(_unquoted(line), first_number + row))
            found = found or cleaned[-1] is not None
        first_number += len(lines)
        yield pc.replace_with_mask(lines, ~is_clean, strings(cleaned)).drop_null() if cleaned else lines  # type: ignore[arg-type]


def _unquoted(line: str) -> str:
    """A one-column CSV doubles the quotes inside a quoted cell."""
    line = line.strip()
    return line[1:-1].replace('""', '"') if len(line) > 1 and line[0] == line[-1] == '"' else line


def _has_url(row: Sequence[Any]) -> bool:
    return any(isinstance(cell, str) and clean_url(cell[:2000]) for cell in row)


def _has_data(row: Sequence[Any]) -> bool:
    if not any(cell is not None and str(cell).strip(" \x1a\u00a0") for cell in row):
        return False
    is_comment = str(row[0]).lstrip().startswith("#") and not any(map(is_url_name, row[1:]))
    return not is_comment


def _header_index(rows: Sequence[Sequence[Any]]) -> int | None:
    """Return which of a table's first rows names the columns."""
    first_url = next((index for index, row in enumerate(rows) if _has_url(row)), len(rows))
    named = [index for index, row in enumerate(rows) if any(map(is_url_name, row)) and not _has_url(row)]
    if above := [index for index in named if index < first_url]:
        return above[-1]
    # A title may name the site by its URL, so a header that says "url" counts even below one.
    if named and named[0] < 8:
        return named[0]
    nearest_first = range(first_url - 1, -1, -1) if first_url < len(rows) else range(first_url)
    return max(nearest_first, key=lambda index: sum(map(bool, rows[index])), default=None)


def records_of(rows: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[Record]:
    """Yield rows by their column names. A title above the header, blank rows and comments are passed over."""
    rows = (pair for pair in rows if _has_data(pair[1]))
    top = list(islice(rows, 30))
    at = _header_index([row for _, row in top])
    header, below = ([], top) if at is None else (list(top[at][1]), top[at + 1 :])
    names: list[str] = []
    for number, row in chain(below, rows):
        while len(names) < len(row):
            name = str(header[len(names)] or "").strip() if len(names) < len(header) else ""
            names.append(name if name and name not in names else f"{name} {len(names) + 1}".strip())
        if list(row) != header:
            yield number, dict(zip(names, row, strict=False))
