"""The code by which a generated spider reads each field."""

from __future__ import annotations

import dataclasses
import keyword
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from sitecluster.output.project.selectors import LINKED_DATA, Way, plain_ways
from sitecluster.records.fields.naming import unused
from sitecluster.records.locators import Locator
from sitecluster.records.rows.scopes import ListRow, rows_at
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field

# Names that the generated code, or a page object, uses for itself.
_TAKEN = (
    "self", "response", "css", "xpath", "selector", "html", "urljoin", "base_url", "field", "to_item", "jmespath", "str",
    "list", "float", "item_cls", "first", "every", "absolute", "in_stock", "row",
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


@dataclass
class Column:
    name: str
    source: Field
    ways: list[Way]
    locale: str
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
        return self.source.many and self.source.type in ("text", "link")

    def _found(self, way: Way, scope: str) -> str:
        kind, _, path = way.selector.removeprefix(LINKED_DATA).partition(".")
        is_linked = way.selector.startswith(LINKED_DATA)
        found = (
            f"linked_data({scope}, {literal(kind)}, {literal(path)})"
            if is_linked
            else f"{scope}.css({literal(way.css)})"
            if way.css
            else f"{scope}.xpath({literal(way.selector)})"
        )
        return f"{'every' if self._is_a_list else 'first'}({found}{f', {literal(way.pattern)}' * bool(way.pattern)})"

    def code(self, page: str, indent: int, scope: str = "") -> str:
        """An expression that reads it off a response, a page object or a row, with a line for each further form."""
        field, line, end = self.source, "\n" + " " * (indent + 4), "\n" + " " * indent
        if self.inner:
            entries = "".join(
                f"{line}    {literal(c.name)}: {c.code(page, indent + 8, 'entry')}," for c in self.inner
            )
            return f"[{line}{{{entries}{line}}}{line}for entry in {page}.xpath({literal(self.ways[0].selector)}){end}] or None"
        found = f"{line}or ".join(self._found(way, scope or page) for way in self.ways)
        if self.constant:
            return (
                f"{literal(self.constant)} if {found} else None"
                if len(self.ways) == 1
                else f"({line}{found}{end}) and {literal(self.constant)}"
            )
        call, arguments = {
            "stock": ("in_stock", [found]),
            "link": ("absolute", [page, found]),
            "price": ("as_amount", [found, *[literal(field.decimal)] * (field.decimal == ",")]),
            "number": ("as_number", [found, literal(field.decimal or ".")]),
            "date": ("as_date", [found, *[literal(field.order)] * bool(field.order)]),
        }.get(field.type, ("", [found]))
        if len(self.ways) == 1:
            return f"{call}({', '.join(arguments)})" if call else found
        return f"{call}({line}{f',{line}'.join(arguments)}{',' * bool(call)}{end})"


def rows_in(locator: Locator, pages: Sequence[Subject]) -> list[ListRow]:
    """Those that one plain XPath finds."""
    rows = (
        row
        for page in pages
        for row in rows_at(page, locator)
        if locator.kind == "xpath" and not locator.siblings
    )
    return [row for row in rows if isinstance(row, ListRow)][:_SAMPLED_ROWS]


def columns_of(fields: Sequence[Field], scopes: Sequence[Subject | ListRow], locale: str) -> list[Column]:
    """A field that no plain selector gives has none."""
    columns: list[Column] = []
    for field in fields:
        taken = {*_TAKEN, *(column.name for column in columns)}
        name = "url" if field.name == "url" else unused(identifier(field.name, "field"), taken)
        if rows := field.type == "records" and rows_in(
            field.locators[0], [page for page in scopes if isinstance(page, Subject)]
        ):
            inner = columns_of(field.fields, rows, locale)
            columns += [Column(name, field, [Way(field.locators[0].text)], locale, inner)] * bool(inner)
        elif ways := plain_ways(field, scopes):
            columns.append(Column(name, field, ways, locale))
        elif field.name == "priceCurrency" and (
            price := next((c for c in columns if c.source.name == "price"), None)
        ):
            codes = {field.typed(field.read(scope), locale) for scope in scopes} - {None}
            columns += [
                Column(name, field, price.ways, locale, constant=code) for code in codes if len(codes) == 1
            ]
    return columns
