"""A dataset's labels: the fields of a template's records, each with a selector and with its place in each page."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from sitecluster.model.templates import Template
from sitecluster.output.plain_fields import PlainFields, css_of
from sitecluster.page.json import listed
from sitecluster.page.sections import SPELLINGS, place_after, section_at
from sitecluster.records.file import encode_locators
from sitecluster.records.learning import SAMPLE, Wishes, learn_wrapper
from sitecluster.records.locators import Locator, find
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field

_EXAMPLES, _LONGEST_EXAMPLE = 3, 200
_ATTRIBUTE = re.compile(r"(.*?)(?:/(@[\w-]+))?", re.DOTALL)
_LEADING_WORDS = re.compile(r"\^\(\?:(.*)\)\?\(\.\*\)", re.DOTALL)


def _xpath_of(way: Locator) -> str:
    """Return the XPath of the element that holds a value, or that it starts in."""
    if way.kind == "xpath":
        return way.text
    label = way.text.partition(SPELLINGS)[0].rstrip(":").partition('"')[0]
    holder = f'//{way.tag or "*"}[text()[starts-with(normalize-space(), "{label}")]]'
    return holder + "/ancestor-or-self::*[following-sibling::*][1]/following-sibling::*[1]" * bool(way.up)


def _places_at(page: Subject, way: Locator) -> Iterator[str]:
    tree = page.root.getroottree()
    if way.kind == "xpath":
        path, attribute = _ATTRIBUTE.fullmatch(way.text).groups()  # type: ignore[union-attr]
        yield from (
            tree.getpath(node) + f"/{attribute}" * bool(attribute)
            for node in page.nodes(path)
            if not isinstance(node, str)
        )
        return
    for label in islice(page.labels.called(way.text, way.tag), 1):
        section = section_at(label, place := place_after(label, page.root, way.up))
        if (section.text or "").strip() or not len(section):
            yield tree.getpath(label.holder if place.head is None else next(place.head.iterancestors()))
        else:
            yield from (
                tree.getpath(part) for part in place.siblings[: len(section)] if isinstance(part.tag, str)
            )


class Label(NamedTuple):
    field: Field
    shown: Field | None
    """The same in the markup alone. None if only scripts or a reader of ours give it."""

    def places(self, page: Subject) -> list[str]:
        """Return the XPaths from the root to what holds the field's values on one page."""
        ways = (
            way
            for way in (self.shown.locators if self.shown else ())
            if self.field.type == "records" or find(page, way)
        )
        return next(filter(None, (list(_places_at(page, way)) for way in ways)), [])[
            : None if self.field.many or self.field.fields else 1
        ]

    def as_json(self, pages: Sequence[Subject]) -> dict[str, Any]:
        found = [listed(self.field.read(page)) for page in pages]
        way = self.shown.locators[0] if self.shown else Locator("xpath", "/html")
        selector, attribute = _ATTRIBUTE.fullmatch(_xpath_of(way)).groups()  # type: ignore[union-attr]
        leading = _LEADING_WORDS.fullmatch("".join(way.cuts))
        is_plain = (
            way._replace(cuts=() if leading else way.cuts) == Locator("xpath", way.text)
            and not self.field.fields
        )
        return {
            "name": self.field.name,
            "selector": css_of(selector) or selector,
            "type": "css" if css_of(selector) else "xpath",
            "value": attribute or "text",
            "repeated": self.field.many,
            "coverage": round(sum(map(bool, found)) / len(pages), 2),
            "examples": list(dict.fromkeys(str(values[0])[:_LONGEST_EXAMPLE] for values in found if values))[
                :_EXAMPLES
            ],
            "strip": [re.sub(r"\\(.)", r"\1", leading[1]) if leading else "", ""],
            "exact": bool(self.shown) and is_plain,
            "find": encode_locators(self.field.locators),
        }


def labels_of(template: Template, pages: Sequence[Subject]) -> list[Label]:
    """Return the columns of a template's records, but for those that are only worked out from others."""
    if not (sample := pages[:SAMPLE]):
        return []
    wrapper = learn_wrapper(template, sample, None, Wishes(rows=False))
    plain = PlainFields(sample, wrapper.locale, with_linked_data=False)
    fields = (
        field
        for field in wrapper.fields
        if field.name not in ("split", "priceCurrency")
        and field.fill
        and field.type not in ("stock", "currency")
    )
    return [Label(field, plain.field(field)) for field in fields]
