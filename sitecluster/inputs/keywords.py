"""A file of words to search for."""

import io
import unicodedata
from pathlib import Path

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


def read_keywords(path: Path) -> list[str]:
    """One word or phrase a line, or the first or the keyword column of a table."""
    text = read_small_text(path, "keywords file")
    delimiter = find_delimiter(text, _KEYWORDS)[0] or "\0"
    rows = [row for _, row in rows_of(io.StringIO(text), delimiter) if not is_blank(delimiter.join(row))]
    column = 0
    for number, row in enumerate(rows[:_HEADER_ROWS]):
        named = [index for index, cell in enumerate(row) if _KEYWORDS.is_name(cell)]
        if named and len(rows) > number + 1:
            column, rows = named[0], rows[number + 1 :]
            break
    cells = rows[0] if len(rows) == 1 else [row[column] for row in rows if len(row) > column]
    if words := list(dict.fromkeys(filter(None, map(_plain, cells)))):
        return words
    raise InputError(f"the keywords file {path} has no words")
