"""Mending a wrapper after a redesign, from the values that it knew."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from statistics import fmean

from sitecluster.errors import InputError
from sitecluster.records.fields.by_example import KNOWN_LENGTH, is_same, learn_field
from sitecluster.records.fields.candidates import Candidates
from sitecluster.records.fields.surroundings import Surroundings
from sitecluster.records.learning import entity_fields
from sitecluster.records.rows.by_example import list_by_example
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.values.shapes import similarity
from sitecluster.records.view import View
from sitecluster.records.wrapper import Field, Value, Values, Wrapper

# A field has fallen if it is filled less than this share as often as it was.
FALLEN = 0.7
# A field is sound if it still gives this share of the values that were known.
_SOUND = 0.9
# Values less alike than this to the known ones are another field's.
_ALIKE = 0.6
# A locator that finds something on a smaller share of the pages has stopped working.
_STOPPED = 0.25
# These are not mended from known values of their own.
_DERIVED = ("currency", "stock", "specs", "records")


class _Mender:
    """Today's sample, which is looked into only once a field proves broken."""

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
        return {
            own.name: own
            for own in entity_fields(
                self._pages, self._wrapper.locale, RowFinder(self._pages, self._wrapper.locale), {}
            )
        }

    def _fill(self, own: Field) -> float:
        return fmean(bool(own.find(page)) for page in self._pages)

    def _kept(self, own: Field, known: Mapping[int, Value]) -> float:
        """The share of known values that a field gives."""

        def gives(page: View, value: Value) -> bool:
            found = own.find(page)
            entries = value if isinstance(value, list) else [value]
            return all(
                any(is_same(entry, text, page.url, self._wrapper.locale) for text in found)
                for entry in entries
            )

        return fmean(gives(self._pages[number], value) for number, value in known.items())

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
        return (
            fmean(similarity(old, found[0][:KNOWN_LENGTH]) if found else 0 for old, found in pairs) < _ALIKE
        )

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
                return replace(own, locators=found.locators, fill=found.fill)
        if fill < FALLEN * own.fill and not known and (namesake := self._unlabelled.get(own.name)):
            return (
                replace(namesake, type=own.type)
                if namesake.fill > fill and namesake.many == own.many
                else None
            )
        return self._renewed(own) if self._is_on_its_spare(own) else None

    def mended_records(self, own: Field) -> Field | None:
        """Nested records keep their columns, each read as today's pages show it."""
        if (
            self._fill(own) >= _STOPPED * own.fill
            or not self._is_redesigned
            or own.name not in self._unlabelled
        ):
            return None
        found = self._unlabelled[own.name]
        by_name = {inner.name: inner for inner in found.fields}
        return replace(found, fields=[by_name.get(inner.name, inner) for inner in own.fields])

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
        new = new and replace(own, locators=new.locators, fill=new.fill)
        # A spare that still works is never traded for locators that read anything else.
        return new if new and all(new.find(page)[:1] == own.find(page)[:1] for page in self._pages) else None


def mend(wrapper: Wrapper, pages: Sequence[View], known: Mapping[str, Values]) -> tuple[Wrapper, list[str]]:
    """The wrapper for today's pages, and the names of the fields that had to be found anew."""
    if any(own.type == "json" for own in wrapper.fields):
        return wrapper, []
    if wrapper.rows:
        return _mended_rows(wrapper, pages, known)
    mender = _Mender(wrapper, pages, known)
    better = {
        own.name: new for own in wrapper.fields if own.type not in _DERIVED and (new := mender.mended(own))
    }
    for own in wrapper.fields:
        source = better.get("price" if own.type == "currency" else "availability")
        if source and own.type in ("currency", "stock"):
            better[own.name] = replace(own, locators=source.locators)
        elif own.type == "records" and (new := mender.mended_records(own)):
            better[own.name] = new
    return replace(wrapper, fields=[better.get(own.name, own) for own in wrapper.fields]), list(better)


def _mended_rows(
    wrapper: Wrapper, pages: Sequence[View], known: Mapping[str, Values]
) -> tuple[Wrapper, list[str]]:
    """A list whose rows or usual fields are no longer found is learned again, from a known row or else by name."""
    rows = [row for page in pages for row in wrapper.read_all(page)]
    lost = [
        own.name
        for own in wrapper.fields
        if sum(own.name in row for row in rows) <= _STOPPED * own.fill * len(rows) and own.fill >= _SOUND
    ]
    if not lost:
        return wrapper, []
    finder = RowFinder(pages, wrapper.locale)
    locators, fields = finder.list_rows()
    for url in (page.url for page in pages if page.url in known):
        with suppress(InputError):
            locators, learned = list_by_example(finder, pages, {url: [known[url]]}, wrapper.locale, True)
            fields = [*fields, *learned]
            break
    by_name = {own.name: own for own in fields}
    mended = [
        replace(own, locators=by_name[own.name].locators) if own.name in by_name else own
        for own in wrapper.fields
    ]
    found = [name for name in lost if name in by_name]
    return (replace(wrapper, rows=locators, fields=mended), found) if found else (wrapper, [])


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
