"""Mending a wrapper after a redesign, from the values that it knew."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import mean

from sitecluster.records.by_example import KNOWN_LENGTH, is_same, learn_field
from sitecluster.records.candidates import Candidates
from sitecluster.records.locators import View
from sitecluster.records.shapes import similarity
from sitecluster.records.surroundings import Surroundings
from sitecluster.records.unlabelled import find_fields
from sitecluster.records.wrapper import Field, Value, Values, Wrapper

# A field has fallen if it is filled less than this share as often as it was.
FALLEN = 0.7
# A field is sound if it still gives this share of the values that were known.
_SOUND = 0.9
# Values less alike than this to the known ones are another field's.
_ALIKE = 0.6
# A locator that finds something on a smaller share of the pages has stopped working.
_STOPPED = 0.25


class _Mender:
    """Owns today's sample, which is looked into only once a field proves broken."""

    def __init__(self, wrapper: Wrapper, pages: Sequence[View], known: Mapping[str, Values]) -> None:
        self._wrapper = wrapper
        self._pages = pages
        self._known = {number: known[page.url] for number, page in enumerate(pages) if page.url in known}

    @cached_property
    def _candidates(self) -> Candidates:
        return Candidates(self._pages)

    @cached_property
    def _around(self) -> Surroundings:
        return Surroundings(self._candidates)

    @cached_property
    def _unlabelled(self) -> dict[str, Field]:
        return {own.name: own for own in find_fields(self._candidates, self._wrapper.locale)}

    def _fill(self, own: Field) -> float:
        return mean(bool(own.find(page)) for page in self._pages)

    def _kept(self, own: Field, known: Mapping[int, Value]) -> float:
        """The share of known values that a field gives."""

        def gives(page: View, value: Value) -> bool:
            found = own.find(page)
            entries = value if isinstance(value, list) else [value]
            return all(
                any(is_same(entry, text, page.url, self._wrapper.locale) for text in found)
                for entry in entries
            )

        return mean(gives(self._pages[number], value) for number, value in known.items())

    @cached_property
    def _is_redesigned(self) -> bool:
        """Whether a locator that nearly always found something has stopped."""
        usual = (own for own in self._wrapper.fields if own.fill >= _SOUND)
        return any(self._fill(replace(own, locators=own.locators[:1])) < _STOPPED for own in usual)

    def _finds_strangers(self, own: Field, known: Mapping[int, Value]) -> bool:
        pairs = (
            (value if isinstance(value, str) else value[0], own.find(self._pages[n]))
            for n, value in known.items()
        )
        return mean(similarity(old, found[0][:KNOWN_LENGTH]) if found else 0 for old, found in pairs) < _ALIKE

    def mended(self, own: Field) -> Field | None:
        """A better field, or None if this one is sound or nothing better can be found."""
        known = {number: values[own.name] for number, values in self._known.items() if own.name in values}
        fill = self._fill(own)
        if known:
            kept = self._kept(own, known)
            if kept >= _SOUND:
                return self._renewed(own) if self._is_on_its_spare(own) else None
            if not self._is_redesigned and not (kept < 0.5 and self._finds_strangers(own, known)):
                # The values have changed. The old ones may still stand on the page, struck out.
                return None
            found = learn_field(own.name, known, self._candidates, self._around, self._wrapper.locale)
            if found and self._kept(found, known) > max(kept, 0.5 - 1e-9):
                return replace(found, type=own.type, many=own.many)
        if fill < FALLEN * own.fill and not known and (namesake := self._unlabelled.get(own.name)):
            return (
                replace(namesake, type=own.type)
                if namesake.fill > fill and namesake.many == own.many
                else None
            )
        return self._renewed(own) if self._is_on_its_spare(own) else None

    def _is_on_its_spare(self, own: Field) -> bool:
        first = replace(own, locators=own.locators[:1])
        return (
            len(own.locators) > 1 and self._is_redesigned and self._fill(first) < _STOPPED * self._fill(own)
        )

    def _renewed(self, own: Field) -> Field | None:
        """Learn from what the spare locator still finds, so that the field has two again."""
        found = {number: values for number, page in enumerate(self._pages) if (values := own.find(page))}
        shown: dict[int, Value] = {
            n: values if own.many else values[0][:KNOWN_LENGTH] for n, values in list(found.items())[:6]
        }
        new = learn_field(own.name, shown, self._candidates, self._around, self._wrapper.locale)
        new = new and replace(new, type=own.type, many=own.many)
        # A spare that still works is never traded for locators that read anything else.
        return new if new and all(new.find(page)[:1] == own.find(page)[:1] for page in self._pages) else None


def mend(wrapper: Wrapper, pages: Sequence[View], known: Mapping[str, Values]) -> tuple[Wrapper, list[str]]:
    """The wrapper for today's pages, and the names of the fields that had to be found anew."""
    mender = _Mender(wrapper, pages, known)
    better = {
        own.name: new for own in wrapper.fields if own.type != "currency" and (new := mender.mended(own))
    }
    if "price" in better and any(own.type == "currency" for own in wrapper.fields):
        currency = next(own for own in wrapper.fields if own.type == "currency")
        better[currency.name] = replace(currency, locators=better["price"].locators)
    return replace(wrapper, fields=[better.get(own.name, own) for own in wrapper.fields]), list(better)


def fallen_fields(wrapper: Wrapper, filled: Mapping[str, int], pages: int) -> Iterator[str]:
    """A sentence for each field that is filled far less often than chance allows."""
    for own in wrapper.fields:
        expected, count = own.fill * pages, filled.get(own.name, 0)
        if (
            count < FALLEN * expected
            and expected - count > 3 * (expected * (1 - own.fill)) ** 0.5
            and own.fill >= 0.3
        ):
            yield (
                f"the field {own.name!r} of {wrapper.name or wrapper.template} is filled on {count / pages:.0%} "
                f"of {pages:,} pages; it was on {own.fill:.0%}"
            )
