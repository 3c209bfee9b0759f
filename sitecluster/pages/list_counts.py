"""A list's own count of its entries, against which the number of targets is checked."""

import re
from collections import defaultdict
from typing import NamedTuple

from sitecluster.pages.counts import count_in, names_entries, sentences_with_numbers
from sitecluster.pages.html import Element, base_of
from sitecluster.pages.links import resolve
from sitecluster.pages.outline import Outline

_HAS_DIGIT = re.compile(r"[0-9]")
# "264 annonces" may count a list's entries in any language, or something else.
_SO_MANY = re.compile(r"(\d{1,3}(?:[,. \u00a0\u202f]\d{3})*|\d+)(?: [^\W\d]{3,}){1,2}")
# "2025 results" is far more often a year than a count.
_YEAR = re.compile(r"(?<![\d.,])(?:199|20[0-4])\d(?= [^\W\d])")
# A count is a short sentence. This spares most pages the search for it.
_LONGEST_SENTENCE = 120


class Stated(NamedTuple):
    entries: int = 0
    first_row: str = ""
    page_size: int = 0
    """As in `Visit`."""


def stated_count(outline: Outline, url: str) -> Stated:
    """The number of entries that a page gives for its longest list, and the URL of one of them."""
    texts = [value for _, _, value in outline.shown if len(value) <= _LONGEST_SENTENCE]
    around = [
        " ".join(texts[max(at - 2, 0) : at + 3]) for at, text in enumerate(texts) if _HAS_DIGIT.search(text)
    ]
    if not (any(map(_SO_MANY.fullmatch, texts)) or any(count_in([text]) for text in around[:200])):
        return Stated()
    places: dict[int, dict[str, Element]] = defaultdict(dict)
    for anchor in outline.root.iter("a"):
        if anchor.get("href") and not any(
            above.tag in ("nav", "header", "footer") for above in anchor.iterancestors()
        ):
            places[outline.context_of(anchor)].setdefault(anchor.get("href", ""), anchor)
    rows = max(places.values(), key=len, default={})
    sentences = _sentences_beside(outline.root, _entries_of(list(rows.values())))
    count, page_size = _count_among(sentences, len(rows)), 0
    if not count and len(guesses := {found[1] for found in map(_SO_MANY.fullmatch, sentences) if found}) == 1:
        count, page_size = int(re.sub(r"\D", "", guesses.pop())), len(rows)
    if not 1 < len(rows) <= count:
        return Stated()
    row = list(rows)[len(rows) // 2].partition("#")[0].strip()
    return Stated(count, resolve(base_of(outline.root, url), row), page_size)


def count_beside(root: Element, entries: set[Element], on_page: int) -> int:
    """The number that a page gives for a list of which it shows some entries, or 0."""
    return _count_among(_sentences_beside(root, entries), on_page)


def _sentences_beside(root: Element, entries: set[Element]) -> list[str]:
    return [_YEAR.sub("", sentence) for sentence in sentences_with_numbers(root, entries)]


def _count_among(sentences: list[str], on_page: int) -> int:
    # "Week 41 of 52" counts nothing. A count names the entries, or says how many of them the page shows.
    shown = re.compile(rf"(?<!\d){on_page}(?!\d)")
    count = count_in(
        [sentence for sentence in sentences if names_entries(sentence) or shown.search(sentence)]
    )
    return count.number if count and count.is_exact and 1 < on_page <= count.number else 0


def _entries_of(anchors: list[Element]) -> set[Element]:
    """The elements around one link each. What they say of reviews or stock is no count of the list."""
    holders: dict[Element, int] = defaultdict(int)
    for anchor in anchors:
        for above in anchor.iterancestors():
            holders[above] += 1
    return {element for element, held in holders.items() if held == 1}
