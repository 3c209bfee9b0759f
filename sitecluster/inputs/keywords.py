"""A file of words to search for."""

import io
import unicodedata
from pathlib import Path
from typing import Any

from sitecluster.errors import InputError
from sitecluster.files import read_small_text
from sitecluster.inputs.delimited import Column, find_delimiter, is_blank, rows_of

_HEADERS = frozenset(
    ("keyword", "keywords", "query", "queries", "top queries", "word", "words", "term", "terms")
)
_KEYWORDS = Column(
    lambda name: _plain(str(name)).lower() in _HEADERS, lambda cell: bool(cell.strip()), lambda cell: True
)
# A header stands within a file's first rows, below a title at most.
_HEADER_ROWS = 5


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.strip().strip("\"'“”").split()))


def _column_of(rows: list[Any]) -> list[str]:
    """Return the cells under a header for keywords, or else those of the first column or of the only row."""
    column = 0
    for number, row in enumerate(rows[: min(_HEADER_ROWS, len(rows) - 1)]):
        if named := list(filter(_KEYWORDS.is_name, row)):
            column, rows = row.index(named[0]), rows[number + 1 :]
            break
    return list(rows[0]) if len(rows) == 1 else [row[column] for row in rows if len(row) > column]


def read_keywords(path: Path | None) -> list[str] | None:
    """Return the words of a file with one word or phrase a line, or of a table."""
    if path is None:
        return None
    text = read_small_text(path, "keywords file")
    delimiter = find_delimiter(text, _KEYWORDS)[0] or "\0"
    rows = [row for _, row in rows_of(io.StringIO(text), delimiter) if not is_blank(delimiter.join(row))]
    if words := list(dict.fromkeys(filter(None, map(_plain, _column_of(rows))))):
        return words
    raise InputError(f"the keywords file {path} has no words")
