"""A list's own count of its entries, against which the number of targets is checked."""

import re
from collections import defaultdict

from sitecluster.pages.html import Element, base_of
from sitecluster.pages.links import resolve
from sitecluster.pages.outline import Outline
from sitecluster.search.results.counts import count_in, names_entries, sentences_with_numbers

_HAS_DIGIT = re.compile(r"[0-9]")
# A count is a short sentence. This spares most pages the search for it.
_LONGEST_SENTENCE = 120


def stated_count(outline: Outline, url: str) -> tuple[int, str]:
    """The number of entries that a page gives for its longest list, and the URL of one of them; or 0."""
    texts = [value for _, _, value in outline.shown if len(value) <= _LONGEST_SENTENCE]
    around = [
        " ".join(texts[max(at - 2, 0) : at + 3]) for at, text in enumerate(texts) if _HAS_DIGIT.search(text)
    ]
    if not any(count_in([text]) for text in around[:200]):
        return 0, ""
    places: dict[int, dict[str, Element]] = defaultdict(dict)
    for anchor in outline.root.iter("a"):
        if anchor.get("href") and not any(
            above.tag in ("nav", "header", "footer") for above in anchor.iterancestors()
        ):
            places[outline.context_of(anchor)].setdefault(anchor.get("href", ""), anchor)
    rows = max(places.values(), key=len, default={})
    if not (count := count_beside(outline.root, _entries_of(list(rows.values())), len(rows))):
        return 0, ""
    return count, resolve(base_of(outline.root, url), list(rows)[len(rows) // 2].partition("#")[0].strip())


def count_beside(root: Element, entries: set[Element], on_page: int) -> int:
    """The number that a page gives for a list of which it shows some entries, or 0."""
    # "Week 41 of 2024" counts nothing. A count names the entries, or says how many of them the page shows.
    shown = re.compile(rf"(?<!\d){on_page}(?!\d)")
    count = count_in(
        [own for own in sentences_with_numbers(root, entries) if names_entries(own) or shown.search(own)]
    )
    return count.number if count and count.is_exact and 1 < on_page <= count.number else 0


def _entries_of(anchors: list[Element]) -> set[Element]:
    """The elements around one link each. What they say of reviews or stock is no count of the list."""
    holders: dict[Element, int] = defaultdict(int)
    for anchor in anchors:
        for above in anchor.iterancestors():
            holders[above] += 1
    return {element for element, held in holders.items() if held == 1}
