"""Teasers: what a page says of each page that it links to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from sitecluster.hashing import text_number
from sitecluster.page.html import Element, is_small, lineage
from sitecluster.page.page import Page

SITEMAP = 0
"""The place of a sitemap's or a feed's entry, whose text is its date."""
# A teaser reaches at most this far above its link.
_LEVELS = 5
_MAX_LINKS = 20_000


class Teaser(NamedTuple):
    """All four are numbers: the link's URL, where it stands, its text, and the text of the block around it."""

    key: int
    place: int
    text: int
    block: int


def _said(element: Element) -> int:
    pictures = (picture.get("alt") or "" for picture in element.iter("img"))
    return text_number(
        " ".join(" ".join((*map(str, element.itertext()), element.get("title") or "", *pictures)).split())
    )


def teasers_of(page: Page, key_of: Callable[[str], int]) -> list[tuple[Teaser, Element]]:
    """Return each link's teaser with its block: the largest element that holds no other link of its place."""
    anchors = ((anchor, link) for anchor, link in page.anchors[:_MAX_LINKS] if anchor.tag == "a")
    links = [(anchor, key_of(link), page.outline.places[anchor].path_id) for anchor, link in anchors]
    distinct = {(key, place): anchor for anchor, key, place in links}
    held = Counter(
        (above, place) for (_, place), anchor in distinct.items() for above in lineage(anchor, _LEVELS)
    )
    teasers, said = [], cache(_said)
    for anchor, key, place in links:
        block = _block_of(anchor, place, held)
        teasers.append((Teaser(key, place or 1, said(anchor), said(block)), block))
    return teasers


def _block_of(block: Element, place: int, held: Counter[tuple[Element, int]]) -> Element:
    for above in lineage(block, _LEVELS)[1:]:
        if held[above, place] > 1 or above.tag in ("body", "html") or not is_small(above):
            break
        block = above
    return block
