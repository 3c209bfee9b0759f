"""A wrapper: a template's named fields, and the record that they make of a page."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

from sitecluster.pages.html import base_of
from sitecluster.records.locators import Locator, View
from sitecluster.records.values import as_currency, as_date, as_number, as_price

Value = str | list[str]
Values = dict[str, Value]
"""A page's values by field, as the page words them."""
RESERVED = ("url", "template")
CONVERTERS: dict[str, Callable[[str, str], Any]] = {
    "number": as_number,
    "price": as_price,
    "currency": as_currency,
    "date": as_date,
}
TYPES = ("text", "link", *CONVERTERS)


@dataclass
class Field:
    name: str
    locators: list[Locator]
    """The first that finds something decides."""
    type: str = "text"
    many: bool = False
    fill: float = 1.0
    """The share of pages that had a value when it was learned."""

    def find(self, page: View) -> list[str]:
        for locator in self.locators:
            if found := page.find(locator, self.many):
                return found
        return []

    def locale_of_values(self, locale: str) -> str:
        """JSON and attributes write numbers the English way, whatever the page's language."""
        is_for_machines = self.locators[0].kind == "json" or self.locators[0].text.endswith("@content")
        return "en" if is_for_machines and self.type != "date" else locale


@dataclass
class Wrapper:
    """Owns one template's fields, and a few pages' values by which it can mend them."""

    template: str
    fields: list[Field]
    patterns: list[str] = field(default_factory=list)
    locale: str = "en"
    known: dict[str, Values] = field(default_factory=dict)
    """By URL."""
    name: str = ""
    site: str = ""
    is_by_example: bool = False

    def read(self, page: View) -> Values:
        values: Values = {}
        for own in self.fields:
            if found := own.find(page):
                if own.type == "link":
                    found = [_absolute(page, address) for address in found]
                values[own.name] = found if own.many else found[0]
        return values

    def record(self, values: Mapping[str, Value], is_raw: bool = False) -> dict[str, Any]:
        """Every field, typed. A value that is not of its type stays as the page words it."""
        record: dict[str, Any] = {}
        for own in self.fields:
            value = values.get(own.name)
            if value is not None and own.type in CONVERTERS and (not is_raw or own.type == "currency"):
                record[own.name] = (
                    [self._typed(own, entry) for entry in value]
                    if isinstance(value, list)
                    else self._typed(own, value)
                )
            else:
                record[own.name] = value
        return record

    def _typed(self, own: Field, text: str) -> Any:
        typed = CONVERTERS[own.type](text, own.locale_of_values(self.locale))
        return text if typed is None else typed


def _absolute(page: View, address: str) -> str:
    with suppress(ValueError):
        return (
            address
            if address.startswith(("http://", "https://"))
            else urljoin(base_of(page.root, page.url), address)
        )
    return address
