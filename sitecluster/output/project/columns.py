"""The code by which a generated spider reads each field."""

from __future__ import annotations

import dataclasses
import keyword
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sitecluster.output.plain_fields import PlainFields, css_of
from sitecluster.records.locators import Locator, Markup
from sitecluster.records.naming import unused
from sitecluster.records.rows.scopes import ListRow, rows_at
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field

# Names that the generated code, or a page object, uses for itself.
_TAKEN = (
    "self", "response", "css", "xpath", "selector", "html", "urljoin", "base_url", "field", "to_item", "jmespath", "str",
    "list", "float", "item_cls", "first", "every", "absolute", "in_stock", "row", "section", "prose",
    "distinct", "omitting",
)  # fmt: skip
_ANNOTATIONS = {"number": "float", "price": "float", "records": "list[dict]", "stock": "bool"}
_SAMPLED_ROWS = 100


def literal(text: str) -> str:
    """A Python string, raw if that reads better."""
    if "\\" in text and text.isprintable() and '"' not in text and not text.endswith("\\"):
        return f'r"{text}"'
    return repr(text) if '"' in text or "'" in text else f'"{repr(text)[1:-1]}"'


def identifier(name: str, fallback: str) -> str:
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", name)).strip("_")
    if name.isidentifier():
        return f"{name}_" if keyword.iskeyword(name) else name
    return f"{fallback}_{name}" if f"_{name}".isidentifier() and name else fallback


def nodes_code(way: Locator, scope: str) -> str:
    """Return an expression for what a locator finds."""
    if way.kind == "json":
        return f"linked_data({scope}, {literal(way.text)})"
    if way.kind == "section":
        options = [f"tag={literal(way.tag)}"] * bool(way.tag) + [f"up={way.up}"] * bool(way.up)
        found = (
            f"section({', '.join((scope, literal(way.text), *options))})"
            + f".xpath({literal(way.within)})" * bool(way.within)
        )
    else:
        found = (
            f"{scope}.css({literal(css)})"
            if (css := css_of(way.text))
            else f"{scope}.xpath({literal(way.text)})"
        )
    return f"omitting({found}, {literal(way.omit)})" if way.omit else found


@dataclass
class Column:
    name: str
    source: Field
    """It has plain locators only."""
    inner: list[Column] = dataclasses.field(default_factory=list)
    """Those of its nested records."""
    constant: str = ""
    """Its value wherever its ways find anything."""

    @property
    def annotation(self) -> str:
        kind = _ANNOTATIONS.get(self.source.type, "str")
        return f"list[{kind}] | None" if self._is_a_list else f"{kind} | None"

    @property
    def _is_a_list(self) -> bool:
        return self.source.many and not self.source.is_prose

    def _texts(self, way: Locator, scope: str) -> str:
        options = [
            f"{key}={value!r}" if key == "entry" else f"{key}={literal(value)}"
            for key in ("entry", "split")
            if (value := getattr(way, key))
        ]
        return f"{'every' if self.source.many else 'first'}({', '.join((nodes_code(way, scope), *map(literal, way.cuts), *options))})"

    def _typing(self, page: str, found: str) -> tuple[str, list[str]]:
        """Return the function that gives the texts their type, if one does, and its arguments."""
        field = self.source
        return {
            "stock": ("in_stock", [found]),
            "link": ("absolute", [page, found]),
            "price": ("as_amount", [found, *[literal(field.decimal)] * (field.decimal == ",")]),
            "number": ("as_number", [found, literal(field.decimal or ".")]),
            "date": ("as_date", [found, *[literal(field.order)] * bool(field.order)]),
            "prose": (
                "prose",
                [found, *[f"[{', '.join(map(literal, field.without))}]"] * bool(field.without)],
            ),
        }.get(field.type, ("distinct" * (field.many and not field.repeats), [found]))

    def code(self, page: str, indent: int, scope: str = "") -> str:
        """An expression that reads it off a response, a page object or a row, with a line for each further form."""
        field, line, end = self.source, "\n" + " " * (indent + 4), "\n" + " " * indent
        if self.inner:
            entries = "".join(
                f"{line}    {literal(c.name)}: {c.code(page, indent + 8, 'entry')}," for c in self.inner
            )
            return f"[{line}{{{entries}{line}}}{line}for entry in {nodes_code(field.locators[0], page)}{end}] or None"
        found = f"{line}or ".join(self._texts(way, scope or page) for way in field.locators)
        if self.constant:
            return (
                f"{literal(self.constant)} if {found} else None"
                if len(field.locators) == 1
                else f"({line}{found}{end}) and {literal(self.constant)}"
            )
        call, arguments = self._typing(page, found)
        if len(field.locators) == 1:
            return f"{call}({', '.join(arguments)})" if call else found
        return f"{call}({line}{f',{line}'.join(arguments)}{',' * bool(call)}{end})"


def rows_in(locator: Locator, pages: Sequence[Subject]) -> list[ListRow]:
    """Those that one plain XPath finds."""
    rows = (
        row
        for page in pages
        for row in rows_at(page, locator)
        if locator.kind in ("xpath", "section") and not locator.siblings
    )
    return [row for row in rows if isinstance(row, ListRow)][:_SAMPLED_ROWS]


def _currency(
    name: str, field: Field, columns: list[Column], scopes: Sequence[Markup], locale: str
) -> list[Column]:
    """Where a site has one currency, a page has it if it has a price."""
    codes = {field.typed(field.read(scope), locale) for scope in scopes} - {None}
    prices = (column.source for column in columns if column.source.name == "price" and len(codes) == 1)
    return [Column(name, replace(field, locators=price.locators), constant=min(codes)) for price in prices]


def _may_be_plain(field: Field) -> bool:
    return not (field.pick or field.is_hidden or field.null or field.type in ("boolean", "flag"))


def columns_of(fields: Sequence[Field], scopes: Sequence[Subject | ListRow], locale: str) -> list[Column]:
    """A field that no plain locator gives has none."""
    columns, plain = list[Column](), PlainFields(scopes, locale, with_linked_data=True)
    for field in filter(_may_be_plain, fields):
        taken = {*_TAKEN, *(column.name for column in columns)}
        name = "url" if field.name == "url" else unused(identifier(field.name, "field"), taken)
        if field.type == "records":
            rows = rows_in(field.locators[0], [page for page in scopes if isinstance(page, Subject)])
            inner = columns_of(field.fields, rows, locale) if rows else []
            columns += [Column(name, field, inner)] * bool(inner)
        elif field.name == "priceCurrency":
            columns += _currency(name, field, columns, scopes, locale)
        elif shown := plain.field(field):
            columns.append(Column(name, shown))
    return columns
