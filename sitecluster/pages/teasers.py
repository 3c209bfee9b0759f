"""Teasers: what a page says of each page that it links to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sitecluster.hashing import text_number
from sitecluster.pages.html import Element, base_of
from sitecluster.pages.links import resolve
from sitecluster.pages.outline import Outline

SITEMAP = 0
"""The place of a sitemap's or a feed's entry, whose text is its date."""
# A teaser reaches at most this far above its link, and holds at most this many elements.
_LEVELS, _LARGEST_BLOCK = 6, 120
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


def addresses_of(outline: Outline, url: str) -> Iterator[tuple[Element, str]]:
    base = base_of(outline.root, url)
    home = "/".join(base.split("/", 3)[:3])
    for number, anchor in enumerate(outline.root.iter("a")):
        if number < _MAX_LINKS and (address := anchor.get("href", "").strip().partition("#")[0]):
            yield anchor, resolve(home if address.startswith(("/", "http://", "https://")) else base, address)


def teasers_of(outline: Outline, url: str, key_of: Callable[[str], int]) -> list[tuple[Teaser, Element]]:
    """Each with its block. A link's block is the largest that holds no other link of its place: one entry of a list."""
    anchors = [(anchor, key_of(link), outline.path_of(anchor)) for anchor, link in addresses_of(outline, url)]
    held: Counter[tuple[Element, int]] = Counter()
    for anchor, place in {(key, place): (anchor, place) for anchor, key, place in anchors}.values():
        above: Element | None = anchor
        for _ in range(_LEVELS):
            above = None if above is None else above.getparent()
            if above is not None:
                held[above, place] += 1
    teasers, said = [], dict[Element, int]()
    for anchor, key, place in anchors:
        block = anchor
        for _ in range(_LEVELS - 1):
            parent = block.getparent()
            if parent is None or held[parent, place] > 1 or not _is_small(parent):
                break
            block = parent
        if block not in said:
            said[block] = _said(block)
        teasers.append((Teaser(key, place or 1, _said(anchor), said[block]), block))
    return teasers


def _is_small(element: Element) -> bool:
    return element.tag not in ("body", "html") and all(
        number < _LARGEST_BLOCK for number, _ in enumerate(element.iter())
    )
