"""One row as something to read fields from: a block of markup, or an object in a page's data."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any

from lxml import etree

from sitecluster.page.embedded import json_values
from sitecluster.page.html import Element
from sitecluster.page.json import json_at, listed
from sitecluster.page.money import currency_of
from sitecluster.page.sections import Labels
from sitecluster.page.shown import value_of
from sitecluster.page.tables import Table, cells_by_role
from sitecluster.page.text import after_label, line_of, pieces_in, text_of, texts_in, words_about
from sitecluster.page.xpaths import nodes_at
from sitecluster.records.locators import Locator, nodes_of
from sitecluster.records.naming import FORMS
from sitecluster.records.subject.article import date_in
from sitecluster.records.subject.pairs import pairs_in
from sitecluster.records.subject.pictures import address_of, is_decoration
from sitecluster.records.subject.prices import Prices, amounts_among
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.stock import speaks_of_stock

_RATING = re.compile(r"(?i)(?<![\d.,])(\d(?:[.,]\d+)?)(?: ?(?:/|out of|von|sur|de) ?(?:5|10)\b| stars?\b|$)")
_LONGEST_STOCK_LINE = 40

_NO_LABELS = Labels(etree.Element("div"))


class ListRow:
    """A card, a table's row, a review or a post."""

    json, is_a_page = None, False

    def __init__(self, page: Subject, element: Element, cells: dict[str, list[Element]]) -> None:
        """`cells` are those of a table's row, by their headings."""
        self.page, self.url, self.element = page, page.url, element
        self.cells = cells

    def absolute(self, address: str) -> str:
        return self.page.absolute(address)

    @property
    def top(self) -> Element:
        return self.element

    @cached_property
    def labels(self) -> Labels:
        return Labels(self.element)

    def nodes(self, xpath: str) -> list[Any]:
        return nodes_at(self.element, xpath)

    @cached_property
    def texts(self) -> list[tuple[str, Element]]:
        return texts_in(self.element, pieces_in(self.element))

    @cached_property
    def prices(self) -> Prices:
        return Prices(amounts_among(self.texts, self.page.layout.strikes), (), lambda _: 1.0)

    @cached_property
    def labelled(self) -> dict[str, str]:
        if self.cells:
            return {
                heading: " ".join(filter(None, map(_shown_in, cells)))
                for heading, cells in self.cells.items()
            }
        return {pair.label: pair.value for pair in reversed(pairs_in(self.element))}

    def values(self, kind: str, text: str) -> Iterable[Any]:
        if kind == "label":
            return [after_label([piece for piece, _ in self.texts], text)]
        name, _, label = text.partition(".")
        if kind == "subject" and label:
            return [self.labelled.get(label)]
        return [READERS[name](self)] if kind == "subject" and name in READERS else []

    def first(self, test: Callable[[str], object]) -> str:
        return next((text for text, _ in self.texts if test(text)), "")


def _shown_in(cell: Element) -> str:
    """Return a cell's text, or else what its control or its icon says."""
    if text := line_of(cell):
        return text
    controls = map(value_of, cell.iter("input", "select", "textarea"))
    icons = (
        icon.get(name, "")
        for icon in cell.iter("img", "i", "span", "svg")
        for name in ("alt", "title", "aria-label")
    )
    return next(filter(None, map(text_of, chain(controls, icons))), "")


def _image(row: ListRow) -> str:
    addresses = ((picture, address_of(picture)) for picture in row.element.iter("img"))
    return next((address for picture, address in addresses if not is_decoration(picture, address)), "")


def _date(row: ListRow) -> str:
    times = (text for time in row.element.iter("time") for text in (time.get("datetime", ""), line_of(time)))
    texts = (*times, *(text for text, _ in row.texts))
    return next(filter(None, (date_in(text, row.page.locale) for text in texts)), "")


def _rating(row: ListRow) -> str:
    for element in row.element.iter("*"):
        if element.attrib and re.search("rating|stars|score", words_about(element)):
            text = line_of(element)
            names = ("content", "data-rating", "data-score", "aria-label", "title")
            said = (*(element.get(name, "") for name in names), text)
            if found := next(filter(None, map(_RATING.search, said)), None):
                return found[1]
            if "☆" in text:
                return str(text.count("★"))
    return ""


READERS: dict[str, Callable[[ListRow], str]] = {
    "price": lambda row: row.prices.price,
    "regularPrice": lambda row: row.prices.regular,
    "priceCurrency": lambda row: currency_of(row.prices.price),
    "availability": lambda row: row.first(
        lambda text: len(text) < _LONGEST_STOCK_LINE and speaks_of_stock(text)
    ),
    "image": _image,
    "datePublished": _date,
    "ratingValue": _rating,
    "telephone": lambda row: row.first(lambda text: FORMS["telephone"].fullmatch(text) and not date_in(text)),
    "email": lambda row: row.first(FORMS["email"].fullmatch),
}


class Entry:
    """An object of a JSON array, or a variant or a review that a page declares."""

    def __init__(self, page: Subject, value: dict[str, Any]) -> None:
        self.page = page
        self.json = value
        self.top = etree.Element("div")
        self.labels = _NO_LABELS

    @property
    def prices(self) -> Prices:
        return Prices([], list(self.values("subject", "price")), lambda _: 1.0)

    def absolute(self, address: str) -> str:
        return self.page.absolute(address)

    def nodes(self, xpath: str) -> list[Any]:
        return []

    def values(self, kind: str, text: str) -> Iterable[Any]:
        if kind == "json":
            return json_values(self.json, text)
        return listed(self.json.get(text)) if kind == "subject" else []


def _joined(first: Element, siblings: int, starts: set[Element]) -> Element:
    """A row of several siblings, as one element."""
    row = etree.Element("div")
    for part in (first, *islice(first.itersiblings("*"), siblings)):
        if part is not first and part in starts:
            break
        row.append(deepcopy(part))
    return row


def rows_at(page: Subject, locator: Locator) -> Iterator[ListRow | Entry]:
    if locator.kind in ("xpath", "section"):
        elements = [node for node in nodes_of(page, locator) if not isinstance(node, str)]
        yield from rows_of(page, elements, locator.siblings)
        return
    found = (
        page.values("subject", locator.text)
        if locator.kind == "subject"
        else chain.from_iterable(map(listed, json_at(page.json, locator.text)))
    )
    yield from (Entry(page, value) for value in found if isinstance(value, dict))


def _rows_in_line(page: Subject, line: Element, table: Table) -> Iterator[ListRow]:
    """A table may save room by setting several rows side by side, each under the same headings."""
    if (width := table.width_of_a_row) == len(table.headings):
        yield ListRow(page, line, table.labelled(line))
        return
    for start in range(0, len(table.headings), width):
        row = etree.Element("tr")
        row.extend(map(deepcopy, table.grid.get(line, [])[start : start + width]))
        yield ListRow(page, row, table.labelled(line, start))


def rows_of(page: Subject, elements: list[Element], siblings: int = 0) -> list[ListRow]:
    rows, starts, table_of = list[ListRow](), set(elements), cache(Table)
    for element in elements:
        table = next(element.iterancestors("table"), None) if element.tag == "tr" and not siblings else None
        if table is None:
            row = _joined(element, siblings, starts) if siblings else element
            rows.append(ListRow(page, row, cells_by_role(row)))
        elif element not in table_of(table).heading_rows:
            rows += _rows_in_line(page, element, table_of(table))
    return rows
