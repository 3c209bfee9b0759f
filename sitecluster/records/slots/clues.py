"""All that a page calls a column, by which a field that a user names can find it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice, takewhile

from sitecluster.page.html import Element, lineage
from sitecluster.page.text import raw_text_of
from sitecluster.records.naming import name_for_markup
from sitecluster.records.slots.aligning import Slot
from sitecluster.urls.parsing import split_url

Clue = tuple[str, float]
"""A name, and how surely it says what the value is. The value's own label says that for sure."""
BY_METADATA, BY_MARKUP, AS_A_PART = 0.95, 0.85, 0.6
_BY_A_LINK = 0.8
_LOOKED_AT_SCOPES, _LEVELS = 5, 4
# An element stands for a value if the value is this share of its text.
_MOSTLY = 0.7


def _names_of(element: Element) -> set[str]:
    marks = " ".join(
        element.get(name, "") for name in ("class", "id", "itemprop", "name", "rel", "data-testid")
    )
    return set(map(name_for_markup, marks.split()))


def _kind_of_link(element: Element) -> set[str]:
    """Return the words of a link that may say what it leads to, as `speaker` does in /2025/speaker/ada."""
    url = split_url("http://host/" + element.get("href", "").rpartition("://")[2].lstrip("/"))
    return set(map(name_for_markup, (*url.segments[:-1][-1:], *url.names[:1])))


def _standing_for(elements: list[Element]) -> Iterator[Element]:
    """Yield the elements in and around a value that have hardly any other text."""
    first, size = elements[0], sum(len(raw_text_of(element)) for element in elements)
    yield from takewhile(lambda outer: _MOSTLY * len(raw_text_of(outer)) <= size, lineage(first, _LEVELS))
    inner = islice(first.iterdescendants("*"), 2 * _LEVELS)
    yield from (part for part in inner if len(raw_text_of(part)) >= _MOSTLY * len(raw_text_of(first)) > 0)


def clues_in_markup(slot: Slot) -> Iterator[Clue]:
    """Yield the words that a slot's classes and links have on each of a few pages."""
    scopes = [list(_standing_for(elements)) for elements in islice(slot.elements.values(), _LOOKED_AT_SCOPES)]
    for words_of, trust in ((_names_of, BY_MARKUP), (_kind_of_link, _BY_A_LINK)):
        shared = set.intersection(*(set(chain(*map(words_of, elements))) for elements in scopes))
        yield from ((name, trust) for name in sorted(shared))
