"""Learning the fields that a user's examples name: of an entity's page, of a list's rows, or of nested records."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

from sitecluster.errors import InputError
from sitecluster.page.blocks import Group
from sitecluster.page.json import listed
from sitecluster.page.text import line_of
from sitecluster.records.known import subject_field
from sitecluster.records.locators import Locator, Markup, find
from sitecluster.records.rows.learning import RowFinder, sample_of_rows
from sitecluster.records.rows.scopes import READERS as ROW_READERS
from sitecluster.records.rows.scopes import Entry, ListRow, rows_at, rows_of
from sitecluster.records.slots.choosing import Choice, nearest_texts
from sitecluster.records.slots.features import Judge
from sitecluster.records.slots.places import share
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.told import letters_of
from sitecluster.records.subject.subject import READERS, SPECS, Subject
from sitecluster.records.values.columns import type_of
from sitecluster.records.values.comparing import closeness
from sitecluster.records.values.stock import in_stock
from sitecluster.records.wrapper import TO_PAY, Field, Value, Values

# These named fields are long or nested, and an example of them is matched by its text.
_NO_EXAMPLES = {"specs", "data", "offers", "review", "markdown", "descriptionMarkdown", "articleBody"}
# A page shows these in several forms, and one example has only one of them.
_OF_MANY_FORMS = ("availability", "regularPrice", "image")
# All of so many scopes is aligned. The other examples only choose.
_ALIGNED_EXAMPLES = 3


class Lesson:
    """Finds fields from their values in some of a template's pages or rows."""

    def __init__(self, scopes: Sequence[Markup], examples: Sequence[int], locale: str) -> None:
        """`examples` are the numbers of the scopes whose values are known."""
        self._scopes, self._locale = scopes, locale
        self._sample = Sample(scopes, locale, examples=examples[:_ALIGNED_EXAMPLES])
        self.doubts: list[str] = []

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self._sample)

    def field(self, name: str, examples: Mapping[int, Value]) -> Field | None:
        """Return None if no scope shows its value."""
        wanted = {number: list(map(str, listed(value))) for number, value in examples.items()}
        choice = Choice(
            name,
            wanted,
            any(isinstance(value, list) for value in examples.values()),
            self._sample,
            self._judge,
        )
        found, named = choice.field(), self._named_field(name, wanted)
        if found and named:
            found = self._checked(found, named)
        if found and found.locators[0] == choice.columns[0].locator and (doubt := choice.doubt()):
            self.doubts.append(doubt)
        return found or named

    def _gives(self, key: str, wanted: Mapping[int, list[str]]) -> bool:
        def gives(scope: Markup, value: str) -> bool:
            texts = find(scope, Locator("subject", key), many=True)
            return any(
                closeness(value, scope.absolute(text) if key == "image" else text, self._locale)
                for text in texts
            )

        return all(
            gives(self._scopes[number], value) for number, values in wanted.items() for value in values
        )

    def _named_field(self, name: str, wanted: Mapping[int, list[str]]) -> Field | None:
        """Return the named field that has the example's values, if there is one."""
        stock = Field(name, [Locator("subject", "availability")], "stock")
        if all(
            values[0] in ("True", "False")
            and values[0] == str(in_stock("".join(stock.find(self._scopes[n]))))
            for n, values in wanted.items()
        ):
            return stock
        keys = READERS.keys() - _NO_EXAMPLES if self._sample.pages else ROW_READERS.keys()
        for key in sorted(keys, key=lambda key: (key.lower() != name.lower(), key)):
            if self._gives(key, wanted) and (found := subject_field(key, self._scopes)):
                return replace(found, name=name, many=any(len(values) > 1 for values in wanted.values()))
        return None

    def _mostly_agree(self, field: Field, other: Field) -> bool:
        pairs = [(field.find(scope)[:1], other.find(scope)[:1]) for scope in self._scopes]
        return (
            share(closeness(ours[0], theirs[0], self._locale) for ours, theirs in pairs if ours and theirs)
            >= 0.5
        )

    def _as_the_price(self, field: Field, named: Field) -> Field:
        shown = (
            way.text
            for way in field.locators
            if way.is_whole and way.kind == "xpath" and "/@" not in way.text
        )
        ways = [Locator("xpath", text) for text in dict.fromkeys(shown) if self._sample.pages]
        return replace(field, locators=[*ways, TO_PAY], type="price", fill=named.fill, many=False)

    def _checked(self, field: Field, named: Field) -> Field:
        """Where a named field mostly gives the same, it stands in for the forms that the example lacks."""
        if named.locators == [TO_PAY] and self._mostly_agree(field, named):
            return self._as_the_price(field, named)
        is_better = named.locators[0].text in _OF_MANY_FORMS and named.fill >= field.fill - 0.1
        return named if is_better or named.type == "stock" else field


def _without_its_page(row: Values) -> Values:
    return {name: value for name, value in row.items() if name != "page"}


def _refusal(name: str, value: Value, scope: Markup) -> InputError:
    place = (
        f"on its page {scope.url}" if scope.is_a_page else f"in the row with its other values on {scope.url}"
    )
    return InputError(
        f"the example's {name!r} is {value!r:.100}, which is not {place}; {nearest_texts(listed(value)[0], scope)}"
    )


def _has(row: ListRow, values: Values, locale: str) -> int:
    """Return how many of some values a row shows."""
    letters = letters_of(line_of(row.element))
    said = [text for text, _ in row.texts] + [value for e in row.element.iter("*") for value in e.values()]
    said += (row.absolute(address.strip()) for address in row.nodes(".//@href | .//@src"))
    said += filter(None, (read(row) for read in ROW_READERS.values()))
    wanted = (str(listed(value)[0]) for value in values.values())
    return sum(
        letters_of(value) in letters or any(closeness(value, text, locale) for text in said)
        for value in wanted
    )


def _row_with(
    finder: RowFinder, page: Subject, values: Values, locale: str
) -> tuple[int, Group, ListRow] | None:
    """Return the row that has most of the values, and how many. Of nested groups, the likeliest list."""
    needles = [str(listed(value)[0]).casefold() for value in values.values()]
    found = []
    for group in finder.groups_on(page):
        rows = rows_of(page, group.starts, group.siblings)
        likeliest = sorted(
            rows, key=lambda row: -sum(needle in line_of(row.element).casefold() for needle in needles)
        )
        found += [(_has(row, values, locale), group, row) for row in likeliest[:3]]
    best = max(found, key=lambda scored: scored[0], default=None)
    return best if best and best[0] else None


def _fields_of_rows(
    given: Sequence[tuple[ListRow, Values]], others: Sequence[ListRow], locale: str, doubts: list[str]
) -> list[Field]:
    lesson = Lesson([*(row for row, _ in given), *others], range(len(given)), locale)
    fields = []
    for name in dict.fromkeys(name for _, values in given for name in values):
        examples = {number: values[name] for number, (_, values) in enumerate(given) if name in values}
        if (field := lesson.field(name, examples)) is None:
            number, value = next(iter(examples.items()))
            raise _refusal(name, value, given[number][0])
        fields.append(field)
    doubts += lesson.doubts
    return fields


def _fields_of_entries(values: Values, entry: Entry, entries: list[Entry], locale: str) -> list[Field] | None:
    """Return the fields of the variants or reviews in a page's data, if one of them has all the values."""
    fields = []
    for name, value in values.items():
        keys = [key for key, text in entry.json.items() if closeness(str(value), str(text), locale)]
        if not keys:
            return None
        way = Locator("subject", name if name in keys else keys[0])
        found = [find(other, way) for other in entries]
        kind = type_of(name, [text for texts in found for text in texts], locale)
        fields.append(Field(name, [way], kind, fill=round(fmean(map(bool, found)), 2)))
    return fields


class Teacher:
    """Turns the examples of one template into its fields. Raises InputError if a value is not on its page."""

    def __init__(self, pages: Sequence[Subject], finder: RowFinder, locale: str) -> None:
        self._pages, self._finder, self._locale = pages, finder, locale
        self.doubts: list[str] = []

    def list_rows(
        self, examples: Mapping[str, list[Values]], wish: bool | None
    ) -> tuple[list[Locator], list[Field]]:
        """Return nothing if the example is of a whole page. One that names its `page` is of a row."""
        url, given = next(iter(examples.items()))
        is_of_a_row = bool(wish or len(given) > 1 or "page" in given[0])
        if wish is False or not (is_of_a_row or self._finder.are_lists):
            return [], []
        page = next(page for page in self._pages if page.url == url)
        return self._rows_like(
            page, sorted(map(_without_its_page, given), key=len, reverse=True), is_of_a_row
        )

    def _rows_like(
        self, page: Subject, given: list[Values], is_of_a_row: bool
    ) -> tuple[list[Locator], list[Field]]:
        found = _row_with(self._finder, page, given[0], self._locale)
        if found is None and is_of_a_row:
            nearest = nearest_texts(next(iter(given[0].values())), page)
            raise InputError(f"no row of {page.url} has the example's values; {nearest}")
        if found is None or (not is_of_a_row and found[0] < len(given[0])):
            return [], []
        rows, locators = (
            self._with_further_rows(page, [(found[2], given[0])], given[1:]),
            self._finder.locators_like(found[1]),
        )
        return locators, _fields_of_rows(
            rows, sample_of_rows(locators, self._pages), self._locale, self.doubts
        )

    def _with_further_rows(
        self, page: Subject, rows: list[tuple[ListRow, Values]], others: list[Values]
    ) -> list[tuple[ListRow, Values]]:
        """Add the rows of a few more examples, and of each that has a new field."""
        for values in others:
            is_of_use = len(rows) < _ALIGNED_EXAMPLES or values.keys() - {
                name for _, known in rows for name in known
            }
            if is_of_use and (other := _row_with(self._finder, page, values, self._locale)):
                rows.append((other[2], values))
        return rows

    def _nested_in_data(self, name: str, page: Subject, values: Values) -> Field | None:
        for locator in (Locator("subject", "offers"), Locator("subject", "review")):
            every = [
                entry
                for other in self._pages
                for entry in rows_at(other, locator)
                if isinstance(entry, Entry)
            ]
            for entry in every:
                if entry.page is page and (fields := _fields_of_entries(values, entry, every, self._locale)):
                    return Field(name, [locator], "records", fields=fields)
        return None

    def _nested(self, name: str, page: Subject, entries: list[Values]) -> Field | None:
        """Return the field of the rows that a page shows, or else of the variants or reviews in its data."""
        values = max(entries, key=len)
        shown = _row_with(self._finder, page, values, self._locale)
        in_data = None if shown and shown[0] == len(values) else self._nested_in_data(name, page, values)
        if in_data or not shown:
            return in_data
        locators = self._finder.locators_like(shown[1])
        fields = _fields_of_rows(
            [(shown[2], values)], sample_of_rows(locators, self._pages), self._locale, self.doubts
        )
        return Field(name, locators, "records", fields=fields)

    def _field(self, name: str, known: Mapping[int, Value], lesson: Lesson) -> Field:
        page, value = self._pages[next(iter(known))], next(iter(known.values()))
        if isinstance(value, dict):
            is_shown = value.keys() <= page.read(SPECS).keys()
            found = Field(name, [Locator("subject", SPECS)], SPECS, fill=0) if is_shown else None
        elif isinstance(value, list) and isinstance(value[0], dict):
            found = self._nested(name, page, value)
        else:
            found = lesson.field(name, known)
        if found is None:
            raise _refusal(name, value, page)
        return found

    def entity_fields(self, examples: Mapping[str, list[Values]]) -> list[Field]:
        urls = [page.url for page in self._pages]
        given = {urls.index(url): values for url, (values, *_) in examples.items()}
        lesson, fields = Lesson(self._pages, list(given), self._locale), []
        for name in dict.fromkeys(name for values in given.values() for name in values):
            known = {number: values[name] for number, values in given.items() if name in values}
            fields.append(self._field(name, known, lesson))
        self.doubts += lesson.doubts
        return fields
