"""A wrapper: a template's named fields, and the records that they make of a page."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from sitecluster.page.embedded import as_native
from sitecluster.page.html import Element
from sitecluster.page.json import json_at
from sitecluster.page.money import as_price, sign_of
from sitecluster.page.numbers import as_number, decimal_mark_of
from sitecluster.page.shown import value_of
from sitecluster.page.text import folded
from sitecluster.records.locators import Locator, Scope, find, nodes_of
from sitecluster.records.rows.scopes import rows_at
from sitecluster.records.subject.article import markdown_of
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.dates import as_date
from sitecluster.records.values.stock import in_stock
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import parse_pattern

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
    "boolean",
    "flag",
)
TO_PAY = Locator("subject", "price")
"""A field with this among its locators is the price to pay: what its XPaths find is checked against the page."""
USUAL = 0.9
"""Nearly all rows have a field with a higher fill."""
# The share of a row's values that a block needs if it lacks one of these. A sparse row of a table may have no link.
_LEAST_OF_A_ROW = {"url": 1 / 3, "name": 1 / 2}
_TRUE, _FALSE = ("true", "yes", "1", "✓", "✔"), ("false", "no", "0", "✗", "✘")
_pattern = lru_cache(maxsize=4096)(parse_pattern)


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
    repeats: bool = False
    """Whether a list keeps equal entries."""
    pick: str = ""
    """Of nested records, the one field that the table shows, as a list."""
    null: list[str] = dataclasses.field(default_factory=list)
    true: list[str] = dataclasses.field(default_factory=list)
    false: list[str] = dataclasses.field(default_factory=list)
    """The texts that mean no value, and those of a boolean."""
    is_hidden: bool = False
    """It is read only to tell rows and entities apart."""
    label: str = dataclasses.field(default="", compare=False)
    clues: dict[str, float] = dataclasses.field(default_factory=dict, compare=False)
    """What the page calls it, each with how surely. These two are not saved."""

    def find(self, scope: Scope) -> list[Any]:
        for locator in self.locators:
            if found := self._found_by(locator, scope):
                nulls = set(map(folded, self.null))
                return [value for value in found if folded(str(value)) not in nulls] if nulls else found
        return []

    def picked(self, value: Value | None) -> Value | None:
        if not self.pick or value is None:
            return value
        return [entry[self.pick] for entry in value if entry.get(self.pick) is not None]

    @property
    def is_prose(self) -> bool:
        return self.type in ("markdown", "prose")

    def _found_by(self, locator: Locator, scope: Scope) -> list[Any]:
        if self.type == "records":
            return sift_rows([locator], self.fields, scope)[0] if isinstance(scope, Subject) else []
        if self.type == "json":
            return [as_native(inner) for inner in json_at(scope.json, locator.text) if inner is not None]
        if self.type == "flag" and locator.is_whole and nodes_of(scope, locator):
            return ["true"]
        return self._texts_at(locator, scope)

    def _texts_at(self, locator: Locator, scope: Scope) -> list[Any]:
        is_to_pay = TO_PAY in self.locators and locator.is_whole
        if (is_to_pay or (self.is_prose and locator.is_whole)) and (elements := _elements_at(scope, locator)):
            texts = (
                [scope.prices.within(elements)]
                if is_to_pay
                else map(partial(self._prose_of, scope), elements)
            )
            return list(islice(filter(None, texts), None if self.many else 1))
        found = find(scope, locator, self.many)
        are_texts = all(isinstance(value, str) for value in found)
        return list(dict.fromkeys(found)) if are_texts and not self.repeats else found

    def _prose_of(self, scope: Scope, element: Element) -> str:
        return markdown_of(element, scope.absolute("")) if self.type == "markdown" else value_of(element)

    def read(self, scope: Scope) -> Value | None:
        found = self.find(scope)
        if self.type == "link":
            found = list(dict.fromkeys(map(scope.absolute, found)))
        if self.is_prose:
            lines = "\n\n".join(found).split("\n")
            return "\n".join(line for line in lines if line not in self.without).strip() or None
        return (found if self.many or self.type == "records" else found[0]) if found else None

    def typed(self, value: Value, locale: str, is_raw: bool = False) -> Any:
        """A value that is not of its type stays as the page words it. A dash in place of one is null."""
        if isinstance(value, dict) and self.type == "records":
            return record_of(self.fields, value, locale, is_raw)
        if isinstance(value, list):
            return [self.typed(entry, locale, is_raw) for entry in value]
        if not isinstance(value, str):
            return value
        if meaning_of := {"stock": in_stock, "currency": sign_of, "boolean": self._as_boolean}.get(self.type):
            return meaning_of(value)
        return value if is_raw else self._converted_or_kept(value, locale)

    def _converted_or_kept(self, text: str, locale: str) -> Any:
        if self.type in ("number", "price", "date") and not text.strip("-–— "):
            return None
        return text if (typed := self._converted(text, locale)) is None else typed

    def _as_boolean(self, text: str) -> bool | str:
        meanings = ((True, self.true or _TRUE), (False, self.false or _FALSE))
        return next((meaning for meaning, texts in meanings if folded(text) in map(folded, texts)), text)

    def shown_in(self, values: Mapping[str, Value], locale: str, is_raw: bool) -> Any:
        """Return its value in a record."""
        if self.type == "flag":
            return self.name in values
        return self.picked(self.typed(values.get(self.name), locale, is_raw))

    def _converted(self, text: str, locale: str) -> Any:
        # JSON and attributes write bare numbers the English way, whatever the page's language.
        is_for_machines = any(
            way.kind == "json" or way.text.endswith("@content") for way in self.locators[:1]
        )
        if self.type == "number":
            return as_number(text, self.decimal or ("." if is_for_machines else decimal_mark_of(locale)))
        if self.type == "price":
            return as_price(
                text, self.decimal or "." * (is_for_machines and text.replace(".", "", 1).isdecimal())
            )
        return as_date(text, self.order, locale) if self.type == "date" else None


def _elements_at(scope: Scope, locator: Locator) -> list[Element]:
    return [node for node in nodes_of(scope, locator) if not isinstance(node, str)]


def _other_specs(specs: dict[str, str], field: Field, values: Values) -> dict[str, str]:
    """Return the labelled values that no named field has."""
    named = (values.get(name) for name in ("name", "sku", "price", "brand", "availability"))
    elsewhere = {folded(value) for value in named if isinstance(value, str)}
    return {
        key: text for key, text in specs.items() if key not in field.without and folded(text) not in elsewhere
    }


def read_fields(fields: Sequence[Field], scope: Scope, known: Values | None = None) -> Values:
    """`known` has the values of the record's other fields."""
    values = (known or {}) | {
        field.name: value for field in fields if (value := field.read(scope)) is not None
    }
    for field in fields:
        specs = values.pop(field.name, None) if field.type == "specs" else None
        if isinstance(specs, dict) and (specs := _other_specs(specs, field, values)):
            values[field.name] = specs
    return values


def _is_a_fragment(block: Values, fields: Sequence[Field]) -> bool:
    """A heading among rows has no link, and a button no name. Both have little else."""
    fills = {field.name: field.fill for field in fields}
    filled = sum(fills[name] for name in block)
    return any(
        name not in block and fills.get(name, 0) > 0.5 and filled < share * sum(fills.values())
        for name, share in _LEAST_OF_A_ROW.items()
    )


def _is_a_row(block: Values, fields: Sequence[Field]) -> bool:
    """An advert lacks what nearly all rows have."""
    usual = [field.name for field in fields if field.fill > USUAL]
    return 2 * sum(name in block for name in usual) >= len(usual) and not _is_a_fragment(block, fields)


def sift_rows(
    locators: Sequence[Locator], fields: Sequence[Field], page: Subject
) -> tuple[list[Values], int]:
    """Return a page's rows, and how many other blocks stand among them."""
    for locator in locators:
        blocks = list(filter(None, (read_fields(fields, row) for row in rows_at(page, locator))))
        if rows := [block for block in blocks if _is_a_row(block, fields)]:
            return rows, len(blocks) - len(rows)
    return [], 0


def record_of(fields: Sequence[Field], values: Mapping[str, Value], locale: str, is_raw: bool) -> Record:
    return {field.name: field.shown_in(values, locale, is_raw) for field in fields if not field.is_hidden}


@dataclass
class Wrapper:
    """One template's fields, and a few pages' values by which it can mend them.

    `wrapper.record(wrapper.read(page))` gives a page's typed record. docs/records.md has the file format.
    """

    template: str
    """The id of the template that it was learned on."""
    fields: list[Field]
    patterns: list[str] = dataclasses.field(default_factory=list)
    """The URL patterns of its pages."""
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
    doubts: list[str] = dataclasses.field(default_factory=list)
    """What its examples left open. They are not saved."""
    columns: list[str] = dataclasses.field(default_factory=list)
    """The names that were asked for. One that no field has is null."""
    required: list[str] = dataclasses.field(default_factory=list)
    key_fields: list[str] = dataclasses.field(default_factory=list)
    """Those that the user named as telling entities apart."""
    kind: str = ""
    """The wrappers of one kind of entity share it, and their records a table."""
    asked: str = ""
    chosen_by: str = ""
    """A digest of what was asked for, and the language model that chose the fields."""

    @property
    def title(self) -> str:
        """What a message calls it."""
        return f"{self.name or self.template} on {self.site}".removesuffix(" on ")

    @property
    def shown(self) -> list[Field]:
        return [field for field in self.fields if not field.is_hidden]

    def key_in(self, values: Values) -> list[Value]:
        """Return the values of the user's key, or none if a record lacks them all."""
        key = [values.get(name) for name in self.key_fields]
        return key if any(value is not None for value in key) else []

    @property
    def reads_an_api(self) -> bool:
        return any(way.kind == "json" for way in self.rows)

    def is_filled_by(self, values: Values) -> bool:
        """Whether some values are more than half as many as those of a usual record."""
        return 2 * len(values) > sum(field.fill for field in self.fields)

    def matches(self, url: Url) -> bool:
        return any(_pattern(text).matches(url) for text in self.patterns)

    def read(self, page: Subject) -> Values:
        """A page's values, or those of its first row."""
        return next(iter(self.read_all(page)), {})

    def read_all(self, page: Subject) -> list[Values]:
        return sift_rows(self.rows, self.fields, page)[0] if self.rows else [read_fields(self.fields, page)]

    def record(self, values: Mapping[str, Value], is_raw: bool = False) -> Record:
        """Every field, typed."""
        record = record_of(self.fields, values, self.locale, is_raw)
        return dict.fromkeys(self.columns) | record if self.columns else record

    def all_fields(self) -> Iterator[Field]:
        return (inner for field in self.fields for inner in (field, *field.fields))
