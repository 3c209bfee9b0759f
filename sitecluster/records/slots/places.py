"""Where a slot stands on its pages: by the heading, in the site's frame, or in a teaser of another entity."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import islice
from statistics import fmean, median

from sitecluster.page.html import Element, holds, is_small, lineage
from sitecluster.page.layout import Layout
from sitecluster.page.text import is_struck, raw_text_of
from sitecluster.records.slots.aligning import Slot
from sitecluster.records.slots.sample import Sample
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape

_LOOKED_AT_PAGES, _LOOKED_AT_LINKS = 5, 2
# A slot so many others away from the heading is half as near.
_NEAR = 12
_SURE_LINKS = 0.15


def share(found: Iterable[object]) -> float:
    return fmean([bool(entry) for entry in found] or [0])


def _offset(layout: Layout, element: Element) -> int:
    return layout.place_of(element) - (0 if layout.heading is None else layout.place_of(layout.heading))


def _links_that_fill(element: Element) -> list[Element]:
    """Return a small element's links, if they have most of its text."""
    if not holds(element, "a") or not is_small(element):
        return []
    links = list(element.iterdescendants("a"))
    return links if 2 * sum(len(raw_text_of(link)) for link in links) > len(raw_text_of(element)) else []


class Places:
    """Gives the features of the places of a sample's slots."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._pages = sample, sample.pages
        self._leads = cache(self._lead_of)

    def _numbers(self, slot: Slot) -> list[int]:
        return list(slot.elements)[:: 1 + len(slot.elements) // _LOOKED_AT_PAGES]

    def _offset(self, slot: Slot) -> float:
        """Return how many texts after the heading a slot stands."""
        return median(
            _offset(self._pages[number].layout, slot.place_in(number)) for number in self._numbers(slot)
        )

    @cached_property
    def _offsets(self) -> list[float]:
        """Those of the innermost slots that vary."""
        slots = {c.slot for c in self._sample.columns if c.variety > 1 and 2 * c.fill > 1}
        return sorted(self._offset(slot) for slot in slots if slot and not slot.children)

    def features(self, slot: Slot) -> dict[str, float]:
        if not self._pages:
            return {"near": 1, "close": 1}
        numbers = self._numbers(slot)

        def mean_of(measure: Callable[[Layout, Element], float]) -> float:
            return fmean(measure(self._pages[number].layout, slot.place_in(number)) for number in numbers)

        distance = bisect_left(self._offsets, self._offset(slot)) - bisect_left(self._offsets, 0)
        return {
            "near": _NEAR / (_NEAR + (distance if distance >= 0 else -2 * distance)),
            "close": mean_of(Layout.nearness),
            "in frame": mean_of(Layout.is_in_frame),
            "in teaser": mean_of(Layout.is_of_others),
            "hidden": mean_of(lambda layout, element: layout.is_hidden(element) or is_struck(element)),
            "holds heading": not slot.heading
            and mean_of(lambda layout, e: e in layout.above_heading and e is not layout.heading),
            "of neighbours": self._share_of_neighbours(slot),
        }

    @cached_property
    def _forms(self) -> set[Shape]:
        """Those of the sample's URLs. At the top of a site, a form says nothing."""
        urls = (page.address for page in self._pages)
        return {Shape.rough(url, with_forms=True) for url in urls if len(url.segments) > 1 or url.params}

    def _lead_of(self, anchor: Element, number: int) -> list[bool]:
        """Return nothing for a link unlike its own pages' URLs, and else whether it surely leads to such a page."""
        page = self._pages[number]
        if not page.layout.leads_away(anchor):
            return []
        url = split_url(link := page.absolute(anchor.get("href", "").strip().partition("#")[0]))
        is_sure = link in self._sample.like_pages or anchor.get("rel") in ("prev", "next")
        is_alike = url.site == page.address.site and Shape.rough(url, with_forms=True) in self._forms
        return [is_sure] * (is_sure or is_alike)

    def _like_links(self, slot: Slot, number: int) -> Iterator[bool]:
        return (is_sure for anchor in self._links(slot, number) for is_sure in self._leads(anchor, number))

    def _share_of_neighbours(self, slot: Slot) -> float:
        """Other kinds of page may have the same form of URL, and the input may lack most of the template's pages."""
        if not (found := share(list(self._like_links(slot, number)) for number in self._numbers(slot))):
            return 0
        sure = share(is_sure for number in slot.elements for is_sure in self._like_links(slot, number))
        return found if sure >= _SURE_LINKS else found / 3

    def _entries_around(self, slot: Slot, number: int) -> Iterator[Element]:
        for outer in slot.lineage[: len(slot.steps)]:
            for entry in outer.elements.get(number, [])[:1] if outer.step and outer.step.is_an_entry else ():
                if (
                    entry.tag != "p"
                    and entry not in self._pages[number].layout.above_heading
                    and is_small(entry)
                ):
                    yield entry

    def _links(self, slot: Slot, number: int) -> Iterator[Element]:
        """Yield the links that a slot speaks for: those around it, those of its list's entry, and one that is most of it."""
        element = slot.elements[number][0]
        yield from (above for above in lineage(element, 4) if above.tag == "a")
        for entry in self._entries_around(slot, number):
            yield from islice(entry.iter("a"), _LOOKED_AT_LINKS)
        yield from _links_that_fill(element)[:_LOOKED_AT_LINKS]
