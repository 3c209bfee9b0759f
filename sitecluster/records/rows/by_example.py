"""Finding all rows from the values of one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from statistics import fmean

from sitecluster.errors import InputError
from sitecluster.page.blocks import Group
from sitecluster.page.html import Element
from sitecluster.page.json import listed
from sitecluster.page.text import line_of
from sitecluster.records.fields.by_example import is_same, marks_around
from sitecluster.records.fields.covering import ways_to
from sitecluster.records.locators import Locator, find
from sitecluster.records.rows.learning import RowFinder, sample_of_rows
from sitecluster.records.rows.scopes import READERS, Entry, ListRow, rows_at, rows_of
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.columns import type_of
from sitecluster.records.values.shapes import similarity
from sitecluster.records.wrapper import TO_PAY, Field, Values

# A reader that knows what it looks for is preferred to an XPath that gives the same.
_COST_OF_A_READER, _COST_OF_A_CUT = 0.3, 2.0


def _ways(row: ListRow | Entry, wanted: str, locale: str) -> Iterator[tuple[Locator, float]]:
    """The locators that give a value in one row, each with how brittle it is."""
    url = row.page.url
    if isinstance(row, Entry):
        keys = (key for key, text in row.json.items() if is_same(wanted, str(text), url, locale))
        yield from ((Locator("subject", key), 0) for key in keys)
        return
    for name in (*(f"specs.{label}" for label in row.labelled), *READERS):
        if any(is_same(wanted, text, url, locale) for text in find(row, Locator("subject", name))):
            yield Locator("subject", name), _COST_OF_A_READER * ("." not in name)
    yield from _xpaths(row, wanted, locale)


def _xpaths(row: ListRow, wanted: str, locale: str) -> Iterator[tuple[Locator, float]]:
    for element in row.element.iter("*"):
        for ending, marks in _forms(element, wanted, row.page.url, locale):
            for way, cost in ways_to(element, row.element).items():
                yield Locator("xpath", way + ending, *marks), cost + _COST_OF_A_CUT * any(marks)


def _forms(element: Element, wanted: str, url: str, locale: str) -> Iterator[tuple[str, tuple[str, str]]]:
    text = line_of(element)
    if text and is_same(wanted, text, url, locale):
        yield "", ("", "")
    elif not len(element):
        yield from (("", marks) for marks in marks_around(wanted, text))
    for name in ("href", "src", "datetime", "title", "content", "alt"):
        if (value := element.get(name)) and is_same(wanted, value.strip(), url, locale):
            yield f"/@{name}", ("", "")


def _has(row: ListRow | Entry, values: Values, locale: str) -> int:
    return sum(next(_ways(row, str(listed(value)[0]), locale), None) is not None for value in values.values())


def _field(
    name: str, value: object, row: ListRow | Entry, sample: Sequence[ListRow | Entry], locale: str
) -> Field | None:
    wanted, many = str(listed(value)[0]), len(listed(value)) > 1
    ways = {
        way: cost
        for way, cost in _ways(row, wanted, locale)
        if any(is_same(wanted, text, row.page.url, locale) for text in find(row, way, many))
    }

    def merit(way: Locator) -> float:
        found = ["".join(find(other, way)) for other in sample]
        model = "".join(find(row, way))
        likeness = fmean(similarity(model, text) - 0.3 if text else 0 for text in found)
        return likeness + 0.2 * len(set(found)) / len(found) - 0.05 * ways[way]

    if (best := max(ways, key=merit, default=None)) is None:
        return None
    field = Field(name, [TO_PAY if best.text == "price" else best], many=many)
    found = [field.find(other) for other in sample]
    field.type = "link" if best.text == "image" else type_of(name, best.text, list(chain(*found)), locale)
    field.fill = round(fmean(map(bool, found)), 2)
    return field


def _fields(
    values: Values, row: ListRow | Entry, sample: Sequence[ListRow | Entry], locale: str
) -> list[Field]:
    fields = []
    for name, value in values.items():
        if (field := _field(name, value, row, sample or [row], locale)) is None:
            raise InputError(
                f"the example's {name!r} is {value!r:.100}, which is not in the row with its other values on "
                f"{row.page.url}; copy it as the page words it"
            )
        fields.append(field)
    return fields


def _row_with(
    finder: RowFinder, page: Subject, values: Values, locale: str
) -> tuple[int, Group, ListRow] | None:
    """The row that has most of the values, and how many. Of nested groups, the likeliest list."""
    needles = [str(listed(value)[0]).casefold() for value in values.values()]
    found = []
    for group in finder.groups_on(page):
        rows = rows_of(page, group.starts, group.siblings)
        likeliest = sorted(
            rows, key=lambda row: -sum(needle in line_of(row.element).casefold() for needle in needles)
        )[:3]
        found += [(_has(row, values, locale), group, row) for row in likeliest]
    best = max(found, key=lambda scored: scored[0], default=None)
    return best if best and best[0] else None


def _without(values: Values, names: set[str]) -> Values:
    return {name: value for name, value in values.items() if name not in names}


def list_by_example(
    finder: RowFinder,
    pages: Sequence[Subject],
    examples: Mapping[str, list[Values]],
    locale: str,
    wish: bool | None,
) -> tuple[list[Locator], list[Field]]:
    """Nothing if the example is of a whole page. One that names its `page` is of a row."""
    url, given = next(iter(examples.items()))
    is_of_a_row = wish or len(given) > 1 or "page" in given[0]
    if wish is False or not (is_of_a_row or finder.are_lists):
        return [], []
    page = next(page for page in pages if page.url == url)
    given = sorted((_without(values, {"page"}) for values in given), key=len, reverse=True)
    found = _row_with(finder, page, given[0], locale)
    if found is None or (not is_of_a_row and found[0] < len(given[0])):
        if is_of_a_row:
            raise InputError(f"no row of {url} has the example's values; copy them as the page words them")
        return [], []
    locators = finder.locators_like(found[1])
    sample = sample_of_rows(locators, pages)
    fields = _fields(given[0], found[2], sample, locale)
    for values in given[1:]:
        more = _without(values, {field.name for field in fields})
        if more and (other := _row_with(finder, page, values, locale)):
            fields += _fields(more, other[2], sample, locale)
    return locators, fields


def nested_by_example(
    name: str, finder: RowFinder, pages: Sequence[Subject], page: Subject, entries: list[Values], locale: str
) -> Field | None:
    """From the rows that a page shows, or else from the variants or reviews in its data."""
    values = max(entries, key=len)
    shown = _row_with(finder, page, values, locale)
    if not shown or shown[0] < len(values):
        for locator in (Locator("subject", "offers"), Locator("subject", "review")):
            whole = (scope for scope in rows_at(page, locator) if _has(scope, values, locale) == len(values))
            if row := next(whole, None):
                entries_found = [scope for other in pages for scope in rows_at(other, locator)]
                return Field(name, [locator], "records", fields=_fields(values, row, entries_found, locale))
    if not shown:
        return None
    locators = finder.locators_like(shown[1])
    return Field(
        name, locators, "records", fields=_fields(values, shown[2], sample_of_rows(locators, pages), locale)
    )
