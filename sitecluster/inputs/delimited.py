"""Tables saved as text: what parts their columns, and their rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import IO, NamedTuple

from sitecluster.errors import InputError, LimitError
from sitecluster.page.html import MAX_PAGE_BYTES

MAX_LINE = 4 * MAX_PAGE_BYTES
SEPARATOR_LINE = re.compile(r'\s*"?sep=(.)"?[,;\t]*\s*$', re.IGNORECASE)
LOOKED_AT = 200
# This share of the rows must have the same number of cells, unless a header names the column.
_REGULAR = 0.8
_SAMPLE = 60_000
_END = "\ufffeend"


class Column(NamedTuple):
    """The column that a reader is after. `csv.Sniffer` knows of none, and cuts URLs at their commas."""

    is_name: Callable[[object], bool]
    is_value: Callable[[str], bool]
    stands_apart: Callable[[str], object]
    """Whether a cell after a value is plainly no part of that value."""


def lines_of(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise LimitError(f"a line is longer than {MAX_LINE >> 20} MB")
        yield line


def is_blank(line: str) -> bool:
    return not line.strip(' \t\r\n,;"\ufeff\u00a0\x1a') or line.lstrip(' \t"').startswith("#")


class _Trial(NamedTuple):
    """What speaks for one delimiter, the strongest sign first."""

    names_the_column: bool
    has_header: bool
    width: int
    delimiter: str
    is_regular: bool
    keeps_values_whole: bool

    @property
    def is_certain(self) -> bool:
        return self.names_the_column or self.has_header or self.delimiter == "\t"


def _try_delimiter(sample: str, delimiter: str, column: Column) -> _Trial:
    rows = list(
        islice(csv.reader(io.StringIO(sample), delimiter=delimiter, skipinitialspace=True), LOOKED_AT)
    )
    filled = [row for row in rows if any(map(column.is_value, row)) and not any(map(column.is_name, row))]
    width, count = Counter(map(len, filled or rows)).most_common(1)[0] if rows else (0, 0)
    above = rows[: rows.index(filled[0])] if filled else []
    return _Trial(
        names_the_column=any(len(row) > 1 and any(map(column.is_name, row)) for row in rows[:8]),
        has_header=bool(above) and len(above[-1]) == width and all(above[-1]),
        width=width,
        delimiter=delimiter,
        is_regular=width > 1 and count >= _REGULAR * len(filled),
        keeps_values_whole=bool(filled)
        and all(not column.is_value(row[0]) or all(map(column.stands_apart, row[1:])) for row in filled),
    )


def find_delimiter(head: str, column: Column, is_table: bool = False) -> tuple[str | None, bool]:
    """Return what parts the columns, or None for a plain list; and whether that is a guess worth a note."""
    lines = head[: _SAMPLE + 1].replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if declared := next(filter(None, map(SEPARATOR_LINE.match, lines[:3])), None):
        return declared[1], False
    whole = lines[:-1] if len(head) > _SAMPLE and lines[1:] else lines
    sample = "\n".join(line.strip(" ") for line in whole if not is_blank(line))
    trials = (_try_delimiter(sample, delimiter, column) for delimiter in "\t,;|")
    plausible = [
        trial
        for trial in trials
        if trial.names_the_column
        or (trial.is_regular and (is_table or trial.is_certain or trial.keeps_values_whole))
    ]
    if not plausible:
        return None, False
    best = max(plausible)
    return best.delimiter, not (is_table or best.is_certain)


def rows_of(text: IO[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of its first line."""
    reader = csv.reader(chain(lines_of(text), [_END]), delimiter=delimiter, skipinitialspace=True)
    start = 1
    while True:
        # A cell may hold a page. The limit is the whole process's, so it is raised only for a moment.
        limit = csv.field_size_limit(MAX_LINE)
        try:
            row = next(reader, None)
        except csv.Error as error:
            raise InputError(f"line {start}: {error}") from None
        finally:
            csv.field_size_limit(limit)
        if row is None or row == [_END]:
            return
        if row and row[-1].endswith(_END):
            raise InputError(f"it is cut short, or the quote on line {start} is never closed")
        if not (start <= 3 and SEPARATOR_LINE.match(delimiter.join(row))):
            yield start, row
        start = reader.line_num + 1
