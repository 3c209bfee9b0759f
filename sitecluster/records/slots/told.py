"""What a table says so far, so that no column says it again."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from urllib.parse import unquote

from sitecluster.page.money import as_price, is_price
from sitecluster.page.numbers import as_number
from sitecluster.page.text import folded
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


def _only_frames(gists: dict[int, str], told: list[str]) -> bool:
    """Whether some values are others in fixed words of the template, as in "Share Dune with a friend"."""
    if not all(
        len(told[number]) >= _SHORTEST_FRAMED and told[number] in gist for number, gist in gists.items()
    ):
        return False
    return (
        len({gist.replace(told[number], "") for number, gist in gists.items()})
        == 1
        < len(set(gists.values()))
    )


class Told:
    """The values of a table's columns, in each scope."""

    def __init__(self, locale: str, columns: Iterable[Texts] = ()) -> None:
        self._locale = locale
        self._gists: list[list[str]] = []
        for texts in columns:
            self.add(texts)

    def add(self, texts: Texts) -> None:
        self._gists.append([_gist_of(values, self._locale) for values in texts])

    def has_a_copy_of(self, texts: Texts) -> bool:
        gists = {number: _gist_of(values, self._locale) for number, values in enumerate(texts) if values}
        are_sentences = all(" " in values[0] for values in texts if values)
        return any(
            _repeats(gists, told) or (are_sentences and _only_frames(gists, told)) for told in self._gists
        )
