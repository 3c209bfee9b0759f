"""Mending a wrapper after a redesign, from the values that it knew."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from operator import itemgetter
from statistics import fmean

from sitecluster.errors import InputError
from sitecluster.page.json import listed
from sitecluster.records.by_example import Lesson, Teacher
from sitecluster.records.entity_fields import EntityFields
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.slots.sample import Sample
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.comparing import KNOWN_LENGTH, closeness
from sitecluster.records.values.shapes import similarity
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

    def __init__(self, wrapper: Wrapper, pages: Sequence[Subject], known: Mapping[str, Values]) -> None:
        self._wrapper = wrapper
        self._pages = pages
        self._known = {number: known[page.url] for number, page in enumerate(pages) if page.url in known}

    @cached_property
    def _lesson(self) -> Lesson:
        return Lesson(self._pages, list(self._known), self._wrapper.locale)

    @cached_property
    def _unlabelled(self) -> dict[str, Field]:
        pages, locale = self._pages, self._wrapper.locale
        fields = EntityFields(Sample(pages, locale), RowFinder(pages, locale), {}).fields()
        return {field.name: field for field in fields}

    def _fill(self, field: Field) -> float:
        return fmean(bool(field.find(page)) for page in self._pages)

    def _kept(self, field: Field, known: Mapping[int, Value]) -> float:
        """The share of known values that a field gives."""

        def gives(page: Subject, value: Value) -> bool:
            found = listed(field.read(page))
            locale = self._wrapper.locale
            return all(any(closeness(entry, text, locale) for text in found) for entry in listed(value))

        return fmean(gives(self._pages[number], value) for number, value in known.items())

    @cached_property
    def _is_redesigned(self) -> bool:
        """Whether a locator that nearly always found something has stopped."""
        usual = (field for field in self._wrapper.fields if field.fill >= _SOUND)
        return any(self._fill(replace(field, locators=field.locators[:1])) < _STOPPED for field in usual)

    def _finds_strangers(self, field: Field, known: Mapping[int, Value]) -> bool:
        pairs = ((listed(value)[0], field.find(self._pages[number])) for number, value in known.items())
        return (
            fmean(similarity(old, found[0][:KNOWN_LENGTH]) if found else 0 for old, found in pairs) < _ALIKE
        )

    def mended(self, field: Field) -> Field | None:
        """Return a better field, or None if this one is sound or nothing better can be found."""
        known = {number: values[field.name] for number, values in self._known.items() if field.name in values}
        if not known and self._fill(field) < FALLEN * field.fill and field.name in self._unlabelled:
            return self._found_by_name(field)
        if known and (kept := self._kept(field, known)) < _SOUND:
            return self._found_by_values(field, known, kept)
        return self._renewed(field)

    def _found_by_name(self, field: Field) -> Field | None:
        namesake = self._unlabelled[field.name]
        is_better = namesake.fill > self._fill(field) and namesake.many == field.many
        return replace(namesake, type=field.type) if is_better else None

    def _found_by_values(self, field: Field, known: Mapping[int, Value], kept: float) -> Field | None:
        if not self._is_redesigned and not (kept < 0.5 and self._finds_strangers(field, known)):
            # The values have changed. The old ones may still stand on the page, struck out.
            return None
        found = self._lesson.field(field.name, known)
        if found and self._kept(found, known) > max(kept, 0.5 - 1e-9):
            return replace(field, locators=found.locators, fill=found.fill)
        return self._renewed(field)

    def mended_derived(self, field: Field, better: Mapping[str, Field]) -> Field | None:
        if field.type == "records":
            return self._mended_records(field)
        source = better.get({"currency": "price", "stock": "availability"}.get(field.type, ""))
        return source and replace(field, locators=source.locators)

    def _mended_records(self, field: Field) -> Field | None:
        """Nested records keep their columns, each read as today's pages show it."""
        if (
            self._fill(field) >= _STOPPED * field.fill
            or not self._is_redesigned
            or field.name not in self._unlabelled
        ):
            return None
        found = self._unlabelled[field.name]
        by_name = {inner.name: inner for inner in found.fields}
        return replace(found, fields=[by_name.get(inner.name, inner) for inner in field.fields])

    def _is_on_its_spare(self, field: Field) -> bool:
        first = replace(field, locators=field.locators[:1])
        return (
            len(field.locators) > 1
            and self._is_redesigned
            and self._fill(first) < _STOPPED * self._fill(field)
        )

    def _renewed(self, field: Field) -> Field | None:
        """Learn from what the spare locator still finds, so that the field has two again."""
        if not self._is_on_its_spare(field):
            return None
        found = islice(filter(itemgetter(1), enumerate(map(field.find, self._pages))), 6)
        shown: dict[int, Value] = {
            n: values if field.many else values[0][:KNOWN_LENGTH] for n, values in found
        }
        new = self._lesson.field(field.name, shown)
        new = new and replace(field, locators=new.locators, fill=new.fill)
        # A spare that still works is never traded for locators that read anything else.
        return (
            new if new and all(new.find(page)[:1] == field.find(page)[:1] for page in self._pages) else None
        )


def mend(
    wrapper: Wrapper, pages: Sequence[Subject], known: Mapping[str, Values]
) -> tuple[Wrapper, list[str]]:
    """The wrapper for today's pages, and the names of the fields that had to be found anew."""
    if any(field.type == "json" for field in wrapper.fields):
        return wrapper, []
    if wrapper.rows:
        return _mended_rows(wrapper, pages, known)
    mender, better = _Mender(wrapper, pages, known), dict[str, Field]()
    # A currency and a stock flag are read from where the price and the availability are, so those go first.
    for field in sorted(wrapper.fields, key=lambda field: field.type in _DERIVED):
        if new := mender.mended_derived(field, better) if field.type in _DERIVED else mender.mended(field):
            better[field.name] = new
    return replace(wrapper, fields=[better.get(field.name, field) for field in wrapper.fields]), list(better)


def _lost_columns(wrapper: Wrapper, pages: Sequence[Subject]) -> list[str]:
    rows = [row for page in pages for row in wrapper.read_all(page)]
    filled, usual = Counter(chain(*rows)), (field for field in wrapper.fields if field.fill >= _SOUND)
    return [field.name for field in usual if filled[field.name] <= _STOPPED * field.fill * len(rows)]


def _relearned_list(wrapper: Wrapper, pages: Sequence[Subject], known: Mapping[str, Values]) -> Wrapper:
    """Return a list's wrapper as today's pages give it: from a known row, or else by the fields' names."""
    finder = RowFinder(pages, wrapper.locale)
    locators, fields = finder.list_rows()
    for url in (page.url for page in pages if page.url in known):
        with suppress(InputError):
            locators, learned = Teacher(pages, finder, wrapper.locale).list_rows({url: [known[url]]}, True)
            return replace(wrapper, rows=locators, fields=[*fields, *learned])
    return replace(wrapper, rows=locators, fields=fields)


def _mended_rows(
    wrapper: Wrapper, pages: Sequence[Subject], known: Mapping[str, Values]
) -> tuple[Wrapper, list[str]]:
    if not (lost := _lost_columns(wrapper, pages)):
        return wrapper, []
    today = _relearned_list(wrapper, pages, known)
    ways = {field.name: field.locators for field in today.fields}
    mended = [replace(field, locators=ways.get(field.name, field.locators)) for field in wrapper.fields]
    found = [name for name in lost if name in ways]
    return (replace(today, fields=mended), found) if found else (wrapper, [])


def fallen_fields(wrapper: Wrapper, filled: Mapping[str, int], pages: int) -> Iterator[str]:
    """A sentence for each field that is filled far less often than chance allows."""
    for field in wrapper.shown:
        expected, count = field.fill * pages, filled.get(field.name, 0)
        if (
            count < FALLEN * expected
            and expected - count > 3 * (expected * (1 - field.fill)) ** 0.5
            and field.fill >= 0.3
        ):
            yield (
                f"the field {field.name!r} of {wrapper.name or wrapper.template} is filled on {count / pages:.0%} "
                f"of {pages:,} {'rows' if wrapper.rows else 'pages'}; it was on {field.fill:.0%}"
            )
