"""Locators, which are the ways to find a value, and a page that answers many of them in one walk."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple, Protocol

import parsel  # noqa: F401  (it gives XPath the function has-class)
from lxml import etree

from sitecluster.pages.html import Element, parse_html
from sitecluster.pages.page import Page
from sitecluster.records.reading.embedded import json_values, listed, types_of
from sitecluster.records.reading.text import after_label, between, shown_texts, text_of
from sitecluster.records.subject.layout import is_small
from sitecluster.records.subject.prices import Prices
from sitecluster.records.subject.subject import Subject

KINDS = ("xpath", "label", "json", "subject")
_PARTS_OF_A_NOTICE = 25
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
    siblings: int = 0
    """Of a locator of rows: how many further siblings a row may have, up to where the next one starts."""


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


def _without_repeats(nodes: Iterable[Any]) -> list[Any]:
    """One start may stand inside another."""
    return list(dict.fromkeys(nodes))


def label_text(element: Element) -> str:
    """The text of an element that is plain enough to be a label."""
    if not len(element):
        return (element.text or "").strip(XML_SPACE)
    if len(element) > 1 or len(child := element[0]) or not isinstance(child.tag, str):
        return ""
    return f"{element.text or ''}{child.text or ''}{child.tail or ''}".strip(XML_SPACE)


class Scope(Protocol):
    """What a record is read from: a page, a row of one, or an object in its data."""

    @property
    def prices(self) -> Prices: ...

    def absolute(self, address: str) -> str: ...

    def nodes(self, xpath: str) -> list[Any]: ...

    def values(self, kind: str, text: str) -> Iterable[Any]:
        """What a locator of a kind finds."""


def find(scope: Scope, locator: Locator, many: bool = False) -> list[Any]:
    """The first value, or all of them."""
    found = scope.values(locator.kind, locator.text)
    values = filter(
        None, (between(v, locator.before, locator.after) if isinstance(v, str) else v for v in found)
    )
    if not many:
        return list(islice(values, 1))
    every = list(values)
    return list(dict.fromkeys(every)) if all(isinstance(value, str) for value in every) else every


class View:
    """One page, with what has been worked out of it."""

    def __init__(self, url: str, root: Element) -> None:
        self.url = url
        self.root = root
        self._indexes: dict[tuple[str, str], dict[str, list[Element]]] = {}

    @cached_property
    def texts(self) -> list[str]:
        return shown_texts(self.root)

    @cached_property
    def subject(self) -> Subject:
        return Subject(self.url, self.root)

    @property
    def prices(self) -> Prices:
        return self.subject.prices

    def absolute(self, address: str) -> str:
        return self.subject.absolute(address)

    @cached_property
    def linked_data(self) -> dict[str, Any]:
        """The JSON-LD by its type. Of several nodes of one type, that which is about the page's subject."""
        linked = self.subject.declared.linked
        is_ambiguous = len({kind for thing in linked for kind in types_of(thing)[:1]}) < len(linked)
        in_scripts = (
            [thing for thing in self.subject.things if "@element" not in thing] if is_ambiguous else []
        )
        return {kind: thing for thing in reversed([*in_scripts, *linked]) for kind in types_of(thing)[:1]}

    @cached_property
    def data(self) -> dict[str, Any]:
        return self.subject.data | self.linked_data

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
        return starts if rest is None else _without_repeats(node for start in starts for node in rest(start))

    def values(self, kind: str, text: str) -> Iterable[Any]:
        if kind == "xpath":
            return map(text_of, self.nodes(text))
        if kind == "label":
            return [after_label(self.texts, text)]
        if kind == "subject":
            return listed(self.subject.read(text))
        return json_values(
            self.linked_data if text.partition(".")[0] in self.linked_data else self.data, text
        )


def view_of(page: Page) -> View:
    root = parse_html(page.text())
    for block in root.iter("noscript"):
        # A site that scripts build may hold the whole page there, for visitors like us.
        block.tag = "noscript" if is_small(block, _PARTS_OF_A_NOTICE) else "div"
    return View(page.url, root)
