"""Locators: the three ways to find a value, and a page that answers many of them in one walk."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import parsel  # noqa: F401  (it gives XPath the function has-class)
from lxml import etree

from sitecluster.pages.html import Element
from sitecluster.records.reading import (
    after_label,
    between,
    embedded_data,
    json_values,
    shown_texts,
    text_of,
)

KINDS = ("xpath", "label", "json")
XML_SPACE = " \t\r\n"
# The starts that learned XPaths have. An index finds them; libxml2 would walk the page once for each.
_START = re.compile(
    r"""//([a-z][a-z0-9]*)(?:\[(?:has-class\("([^"]*)"\)|@([a-z-]+)="([^"]*)"|normalize-space\(\)="([^"]*)")\])?(/.*)?"""
)


class Locator(NamedTuple):
    kind: str
    """One of KINDS."""
    text: str
    before: str = ""
    after: str = ""
    """The site's own words around the value."""


@lru_cache(maxsize=4096)
def compiled(xpath: str) -> etree.XPath:
    return etree.XPath(xpath, smart_strings=False)


@lru_cache(maxsize=4096)
def _plan(xpath: str) -> tuple[str, str, str, etree.XPath | None] | None:
    """The tag, the attribute and value that the first step asks for, and the rest."""
    if not (found := _START.fullmatch(xpath)) or "|" in (found[6] or ""):
        return None
    tag, name, attribute, value, label, rest = found.groups()
    test = (
        ("class", name)
        if name
        else (attribute, value)
        if attribute
        else ("text", label)
        if label
        else ("", "")
    )
    return tag, *test, compiled("." + rest) if rest else None


def label_text(element: Element) -> str:
    """The text of an element that is plain enough to be a label."""
    if not len(element):
        return (element.text or "").strip(XML_SPACE)
    if len(element) > 1 or len(child := element[0]) or not isinstance(child.tag, str):
        return ""
    return f"{element.text or ''}{child.text or ''}{child.tail or ''}".strip(XML_SPACE)


class View:
    """Owns what has been worked out of one page."""

    def __init__(self, url: str, root: Element) -> None:
        self.url = url
        self.root = root
        self._indexes: dict[tuple[str, str], dict[str, list[Element]]] = {}

    @cached_property
    def texts(self) -> list[str]:
        return shown_texts(self.root)

    @cached_property
    def linked_data(self) -> dict[str, Any]:
        return embedded_data(self.root, with_code=False)

    @cached_property
    def data(self) -> dict[str, Any]:
        return embedded_data(self.root)

    def _index(self, tag: str, by: str) -> dict[str, list[Element]]:
        if (tag, by) not in self._indexes:
            index = self._indexes[tag, by] = defaultdict(list)
            for element in self.root.iter(tag):
                if by == "class":
                    for name in (element.get("class") or "").split():
                        index[name].append(element)
                else:
                    index[label_text(element) if by == "text" else element.get(by, "") if by else ""].append(
                        element
                    )
        return self._indexes[tag, by]

    def nodes(self, xpath: str) -> list[Any]:
        if (plan := _plan(xpath)) is None:
            found: Any = compiled(xpath)(self.root)
            return found if isinstance(found, list) else [str(found)]
        tag, by, value, rest = plan
        starts = self._index(tag, by).get(value, [])
        return starts if rest is None else [node for start in starts for node in rest(start)]

    def find(self, locator: Locator, many: bool = False) -> list[str]:
        """The first value, or all of them."""
        kind, text, before, after = locator
        found: Any
        if kind == "xpath":
            found = map(text_of, self.nodes(text))
        elif kind == "label":
            found = [after_label(self.texts, text)]
        else:
            is_linked = text.partition(".")[0] in self.linked_data
            found = json_values(self.linked_data if is_linked else self.data, text)
        values = filter(None, (between(value, before, after) for value in found))
        return list(dict.fromkeys(values)) if many else [first] if (first := next(values, None)) else []
