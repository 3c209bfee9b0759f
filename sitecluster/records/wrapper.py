"""A wrapper: a template's named fields, and the records that they make of a page."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sitecluster.records.reading.embedded import as_native, json_at
from sitecluster.records.reading.text import text_of
from sitecluster.records.rows.scopes import Entry, rows_at
from sitecluster.records.subject.article import markdown_of
from sitecluster.records.values.dates import as_date
from sitecluster.records.values.money import as_price, sign_of
from sitecluster.records.values.numbers import as_number, decimal_mark_of
from sitecluster.records.values.shapes import folded
from sitecluster.records.values.stock import in_stock
from sitecluster.records.view import Locator, Scope, View, find

Value = Any
"""A text, a list of texts, a mapping of labelled values, or a list of nested records."""
Values = dict[str, Value]
"""A record's values by field, as the page words them."""
Record = dict[str, Any]
TYPES = (
    "text",
    "prose",
    "markdown",
    "link",
    "number",
    "price",
    "currency",
    "stock",
    "date",
    "specs",
    "records",
    "json",
)
TO_PAY = Locator("subject", "price")
"""A field with this among its locators is the price to pay: what its XPaths find is checked against the page."""


@dataclass
class Field:
    name: str
    locators: list[Locator]
    """The first that finds something decides."""
    type: str = "text"
    many: bool = False
    fill: float = 1.0
    """The share of pages that had a value when it was learned."""
    decimal: str = ""
    order: str = ""
    """The column's decimal mark, and its order of day and month."""
    without: list[str] = dataclasses.field(default_factory=list)
    """Labels that `specs` leaves out; of a text, the lines that are the template's own."""
    fields: list[Field] = dataclasses.field(default_factory=list)
    """Those of its nested records."""

    def find(self, scope: Scope) -> list[Any]:
        for locator in self.locators:
            if found := self._found_by(locator, scope):
                return found
        return []

    def _found_by(self, locator: Locator, scope: Scope) -> list[Any]:
        if self.type == "records":
            return read_rows([locator], self.fields, scope) if isinstance(scope, View) else []
        if self.type == "json":
            value = (
                scope.value if isinstance(scope, Entry) else scope.data if isinstance(scope, View) else None
            )
            return [as_native(inner) for inner in json_at(value, locator.text) if inner is not None]
        is_to_pay = TO_PAY in self.locators and not locator.before and not locator.after
        if locator.kind == "xpath" and (is_to_pay or self.type in ("markdown", "prose")):
            nodes = scope.nodes(locator.text)
            if elements := [node for node in nodes if not isinstance(node, str)]:
                if is_to_pay:
                    return list(filter(None, [scope.prices.within(elements)]))
                base = scope.absolute("")
                texts = (
                    markdown_of(element, base) if self.type == "markdown" else text_of(element)
                    for element in elements
                )
                return list(filter(None, texts))[: None if self.many else 1]
        return find(scope, locator, self.many)

    def read(self, scope: Scope) -> Value | None:
        found = self.find(scope)
        if self.type == "link":
            found = list(dict.fromkeys(map(scope.absolute, found)))
        if self.type in ("markdown", "prose"):
            lines = "\n\n".join(found).split("\n")
            return "\n".join(line for line in lines if line not in self.without).strip() or None
        return (found if self.many or self.type == "records" else found[0]) if found else None

    def typed(self, value: Value, locale: str, is_raw: bool = False) -> Any:
        """A value that is not of its type stays as the page words it."""
        if self.type == "json":
            return value
        if self.type == "records" and isinstance(value, list):
            return [record_of(self.fields, entry, locale, is_raw) for entry in value]
        if isinstance(value, list):
            return [self.typed(entry, locale, is_raw) for entry in value]
        if not isinstance(value, str):
            return value
        if self.type in ("stock", "currency"):
            return in_stock(value) if self.type == "stock" else sign_of(value)
        typed = None if is_raw else self._converted(value, locale)
        return value if typed is None else typed

    def _converted(self, text: str, locale: str) -> Any:
        if self.type == "number":
            # JSON and attributes write numbers the English way, whatever the page's language.
            is_for_machines = self.locators[0].kind == "json" or self.locators[0].text.endswith("@content")
            return as_number(text, self.decimal or ("." if is_for_machines else decimal_mark_of(locale)))
        if self.type == "price":
            return as_price(text, self.decimal)
        return as_date(text, self.order, locale) if self.type == "date" else None


def read_fields(fields: Sequence[Field], scope: Scope) -> Values:
    values = {field.name: value for field in fields if (value := field.read(scope)) is not None}
    for field in fields:
        if field.type == "specs" and isinstance(specs := values.pop(field.name, None), dict):
            elsewhere = {
                folded(values[name])
                for name in ("name", "sku", "price", "brand", "availability")
                if isinstance(values.get(name), str)
            }
            kept = {
                label: text
                for label, text in specs.items()
                if label not in field.without and folded(text) not in elsewhere
            }
            values |= {field.name: kept} if kept else {}
    return values


def read_rows(locators: Sequence[Locator], fields: Sequence[Field], page: View) -> list[Values]:
    """A block that lacks what nearly all rows have, such as an advert among them, is no row."""
    usual = [field.name for field in fields if field.fill > 0.9]
    for locator in locators:
        rows = (read_fields(fields, row) for row in rows_at(page, locator))
        if found := [row for row in rows if row and 2 * sum(name in row for name in usual) >= len(usual)]:
            return found
    return []


def record_of(fields: Sequence[Field], values: Mapping[str, Value], locale: str, is_raw: bool) -> Record:
    return {field.name: field.typed(values.get(field.name), locale, is_raw) for field in fields}


@dataclass
class Wrapper:
    """One template's fields, and a few pages' values by which it can mend them."""

    template: str
    fields: list[Field]
    patterns: list[str] = dataclasses.field(default_factory=list)
    locale: str = "en"
    known: dict[str, Values] = dataclasses.field(default_factory=dict)
    """By URL. Of a list, the values of its first row."""
    name: str = ""
    site: str = ""
    is_by_example: bool = False
    rows: list[Locator] = dataclasses.field(default_factory=list)
    """With these, each row that the first of them finds is a record, and the fields are read from it."""

    key: str = ""
    """The field that tells a list's rows apart."""

    def read(self, page: View) -> Values:
        """A page's values, or those of its first row."""
        return next(iter(self.read_all(page)), {})

    def read_all(self, page: View) -> list[Values]:
        return read_rows(self.rows, self.fields, page) if self.rows else [read_fields(self.fields, page)]

    def record(self, values: Mapping[str, Value], is_raw: bool = False) -> Record:
        """Every field, typed."""
        return record_of(self.fields, values, self.locale, is_raw)

    def all_fields(self) -> Iterator[Field]:
        return (inner for field in self.fields for inner in (field, *field.fields))
