"""What a table says so far, so that no column says it again."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from urllib.parse import unquote

from sitecluster.page.money import as_price, is_price
from sitecluster.page.numbers import as_number
from sitecluster.page.text import folded
from sitecluster.records.known import FEWEST_TO_COMPARE
from sitecluster.records.slots.places import share
from sitecluster.records.values.dates import DAY_FIRST, as_date

Texts = Sequence[Sequence[str]]
"""The values of each scope."""
# A column repeats another if that has its values in this share of its scopes.
_REPEATS = 0.8
# The words around a shorter value may be its unit.
_SHORTEST_FRAMED = 8
# A long text is the same with its heading and without.
_LONG_TEXT, _MOST_OF_A_TEXT = 100, 0.9
_FILE_AT_THE_END = re.compile(r"[^\s?]*/([^\s/?]+\.[A-Za-z]\w{1,4})(?:\?\S*)?")
_NOT_A_WORD = re.compile(r"[\W_]+")


@lru_cache(maxsize=1 << 14)
def letters_of(text: str) -> str:
    """Return a text's letters and digits, which stay when a person or a template respells it."""
    return _NOT_A_WORD.sub("", folded(text))


def _gist_of(values: Sequence[str], locale: str) -> str:
    """Equal for two wordings of one amount, day or list, and for two addresses of one file."""
    if len(values) != 1:
        return "".join(map(letters_of, values))
    if is_price(text := values[0]) or as_number(text) is not None:
        return f"{as_price(text)} as a number"
    if day := as_date(text, DAY_FIRST, locale):
        return day[:10]
    if file := _FILE_AT_THE_END.fullmatch(text):
        return "/" + letters_of(file[1])
    if text.startswith(("http://", "https://")):
        return letters_of(text.partition("//")[2])
    return letters_of(unquote(text)) or text


def _are_the_same(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return one == other or (len(short) >= max(_LONG_TEXT, _MOST_OF_A_TEXT * len(long)) and short in long)


def _repeats(gists: dict[int, str], told: list[str]) -> bool:
    return share(_are_the_same(told[number], gist) for number, gist in gists.items()) >= _REPEATS


def _frame_of(letters: str, parts: Iterable[str]) -> str | None:
    """Return what is left of a text without some others, or None if they are too little of it to be what it says."""
    shorter = sorted((part for part in parts if 0 < len(part) < len(letters)), key=len, reverse=True)
    frame = reduce(lambda rest, part: rest.replace(part, " "), shorter, letters)
    return frame if len(letters) - len(frame.replace(" ", "")) >= _SHORTEST_FRAMED else None


class Told:
    """The values of a table's columns, in each scope."""

    def __init__(self, locale: str, columns: Iterable[Texts] = ()) -> None:
        self._locale = locale
        self._gists: list[list[str]] = []
        self._letters: dict[int, list[str]] = defaultdict(list)
        for texts in columns:
            self.add(texts)

    def add(self, texts: Texts) -> None:
        self._gists.append([_gist_of(values, self._locale) for values in texts])
        for number, values in enumerate(texts):
            self._letters[number].append("".join(map(letters_of, values)))

    def has_a_copy_of(self, texts: Texts) -> bool:
        gists = {number: _gist_of(values, self._locale) for number, values in enumerate(texts) if values}
        return any(_repeats(gists, told) for told in self._gists)

    def has_the_parts_of(self, texts: Texts) -> bool:
        """Whether some values only put others into the template's words, as "Posted by Ada on 3 May" does."""
        scopes = {"".join(map(letters_of, values)): number for number, values in enumerate(texts) if values}
        frames = Counter(_frame_of(letters, self._letters[number]) for letters, number in scopes.items())
        usual = max((count for frame, count in frames.items() if frame is not None), default=0)
        return usual >= max(FEWEST_TO_COMPARE, _REPEATS * len(scopes))

    def holds(self, number: int, text: str) -> bool:
        """Whether a text is a part of some value of a scope."""
        return any(letters_of(text) in letters for letters in self._letters[number])
