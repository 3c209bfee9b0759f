"""What speaks for and against a column, as named numbers between 0 and 1. None of them reads a word."""

from __future__ import annotations

from collections import Counter
from functools import cache, cached_property
from mimetypes import guess_type
from statistics import median
from urllib.parse import unquote

from sitecluster.page.html import HEADINGS
from sitecluster.page.sections import LONGEST_LABEL
from sitecluster.page.text import INLINE, folded
from sitecluster.records.locators import Markup
from sitecluster.records.slots.aligning import Slot
from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form, fixtures_of
from sitecluster.records.slots.extents import Extents, share_within, starts_of
from sitecluster.records.slots.places import Places, share
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.values.shapes import likeness_of
from sitecluster.urls.parsing import split_url
from sitecluster.urls.tokens import is_opaque
from sitecluster.work import report

Features = dict[str, float]
SPEAK_FOR = (
    "fill",
    "variety",
    "near",
    "close",
    "labelled",
    "named",
    "declared too",
    "of the subject",
    "in title",
    "alike",
    "prose",
)
"""These can only raise a column's rank. A feature that is no form and is not among them can only lower it."""
_LOOKED_AT = 8
_LONG_LIST = 25


def _spread(entries: list[str]) -> list[str]:
    return entries[:: 1 + len(entries) // _LOOKED_AT]


def _is_in_an_entry(slot: Slot) -> bool:
    """Whether a slot is a part of a list's entries, or just one of them."""
    return any(step.is_an_entry and (step is not slot.step or not step.is_a_list) for step in slot.steps)


def _is_one_of_many(slot: Slot) -> bool:
    return any(step.is_an_entry and not step.is_a_list for step in slot.steps)


def _of_steps(slots: list[Slot]) -> Features:
    steps = [slot.step for slot in slots if slot.step]
    unranked = [step for step in steps if not step.is_ranked]
    return {
        "named": any(step.mark.is_a_name or step.xpath in HEADINGS for step in unranked),
        "ranked": len(steps) == len(slots) and not unranked,
        "one of many": all(map(_is_one_of_many, slots)),
        "in an entry": all(map(_is_in_an_entry, slots)),
    }


class Judge:
    """Gives the features of a sample's columns. One that is cut from another has those of the whole."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._pages = sample, sample.pages
        self.extents = Extents(sample.alignment)
        self._of_place, self._of_whole = cache(Places(sample).features), cache(self._features)
        self._extent_of_blocks = cache(self._blocks_in)

    def features(self, column: Column) -> Features:
        return self._of_whole(column.sources[-1])

    def _features(self, column: Column) -> Features:
        report("ranking the columns")
        shown = [twin.slot for twin in column.every if twin.slot and twin.form is not Form.METADATA]
        places = [self._of_place(slot) for slot in shown[:_LOOKED_AT]]
        place = min(
            places, key=lambda found: aside_share(found) + found.get("hidden", 0) - found["near"], default={}
        )
        of_markup = _of_steps(shown) | self._of_extent(column, shown) if shown else {}
        return place | self._of_values(column) | self._of_form(column) | of_markup

    def _of_values(self, column: Column) -> Features:
        texts = _spread(column.firsts)
        usual = Counter(filter(None, column.values)).most_common(1)[0][1] / len(column.firsts)
        titled = [
            (values[0], title) for values, title in zip(column.values, self._titles, strict=False) if values
        ]
        return {
            "fill": column.fill**0.5,
            "variety": column.variety / len(column.firsts),
            "constant": usual >= NEARLY_ALL,
            "alike": likeness_of(texts),
            "tiny": column.size <= 2,
            "prose": column.size > LONGEST_LINE,
            "opaque": share(map(is_opaque, texts)),
            "in title": column.variety > 1
            and share(len(text) > 2 and folded(text) in title for text, title in titled[:_LOOKED_AT]),
        }

    @cached_property
    def _titles(self) -> list[str]:
        return [folded(f"{page.layout.title} {page.declared.tag('og:title')}") for page in self._pages]

    def _of_form(self, column: Column) -> Features:
        forms = {twin.form for twin in column.every}
        kinds = {twin.locator.text.partition(".")[0] for twin in column.every if twin.locator.kind == "json"}
        return {
            column.form.name.lower(): 1,
            "of the subject": any(kinds & page.types for page in self._pages),
            "declared too": len(forms) > 1 and not forms.isdisjoint((Form.METADATA, Form.DATA)),
            "list": column.is_a_list,
            "long list": median(len(values) for values in column.values if values) > _LONG_LIST,
        }

    def _of_extent(self, column: Column, slots: list[Slot]) -> Features:
        extents, extent = self.extents, self.extents.of_column(column)
        is_short = not column.is_a_list and column.size <= LONGEST_LABEL
        is_bare = is_short and not any(":" in text.rstrip(":") for text in column.firsts)
        blocks = self._extent_of_blocks(column.slot or slots[0])
        return {
            "labelled": any(map(self._is_labelled, slots)),
            "template text": share_within(extent, extents.constant),
            "composite": share_within(extent & ~extents.constant, blocks),
            "is a label": is_bare and share_within(extent, extents.all_labels) > 0.5,
            "in sections": extents.share_in_sections(column),
            "leads on": column.form in (Form.ADDRESS, Form.PICTURE) and self._share_within_the_site(column),
            "holds labels": min(1, extents.labels_in(column)),
        }

    def _is_labelled(self, slot: Slot) -> bool:
        """Whether a slot has a caption, is a section, or is the list that one starts with."""
        if slot.caption or slot.is_a_section:
            return True
        is_a_list = slot.heading is not None and slot.lists[:1] == [slot]
        section = self.extents.of_slot(slot.lineage[-1]) if is_a_list else 0
        return share_within(starts_of(section), self.extents.of_slot(slot)) >= NEARLY_ALL

    def _share_within_the_site(self, column: Column) -> float:
        """Return the share of a column's addresses that only lead on: to other pages of the site, or to share this one."""

        def leads_on(scope: Markup, address: str) -> bool:
            if address.startswith(("data:", "javascript:", "#")):
                return True
            if column.form is Form.PICTURE or address.startswith(("mailto:", "tel:")):
                # A mail without an addressee shares the page.
                return address.startswith("mailto:?")
            here, there = split_url(scope.url), split_url(scope.absolute(address))
            if there.site == here.site:
                return (guess_type(there.path)[0] or "text/").startswith(("text/", "application/x-httpd"))
            return any(here.path in unquote(value) for _, value in there.params) and len(here.path) > 1

        pairs = zip(self._sample.scopes, column.values, strict=True)
        return share(leads_on(scope, values[0]) for scope, values in pairs if values)

    def _blocks_in(self, slot: Slot) -> int:
        """Return the extent of the template's own blocks within a slot. One that has all of its text is only a wrapper."""
        extents, found = self.extents, 0
        whole, fixtures = extents.of_slot(slot) & ~extents.constant, fixtures_of(slot)
        for child in (child for child in slot.children if child.first.tag not in INLINE):
            is_a_wrapper = (
                share_within(whole & extents.of_scopes(child.elements), extents.of_slot(child)) >= NEARLY_ALL
            )
            if child in fixtures and not is_a_wrapper:
                found |= extents.of_slot(child)
            elif is_a_wrapper and not (child.step and child.step.is_a_list):
                found |= self._extent_of_blocks(child)
        return found


def aside_share(features: Features) -> float:
    """Return how surely a column is about the site or about other entities."""
    return max(features.get(name, 0) for name in ("in frame", "in teaser", "of neighbours"))
