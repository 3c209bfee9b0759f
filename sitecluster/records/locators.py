"""Locators, which are the ways to find a value in a page, a row or a JSON object."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import parsel  # noqa: F401  (it gives XPath the function has-class)

from sitecluster.page.html import Element
from sitecluster.page.sections import Labels, sections_under, trimmed
from sitecluster.page.shown import cut_up, value_of
from sitecluster.page.text import between
from sitecluster.page.xpaths import nodes_at
from sitecluster.records.subject.prices import Prices

KINDS = ("xpath", "section", "label", "json", "subject")


class Locator(NamedTuple):
    """docs/records.md says what each part does."""

    kind: str
    """One of KINDS."""
    text: str
    before: str = ""
    after: str = ""
    siblings: int = 0
    """Of a locator of rows: how many further siblings a row may have, up to where the next one starts."""
    tag: str = ""
    up: int = 0
    within: str = ""
    omit: str = ""
    entry: int = 0
    cuts: tuple[str, ...] = ()
    split: str = ""
    css: str = ""
    """The selector that a person wrote, of which `text` is the XPath."""

    @property
    def is_whole(self) -> bool:
        """Whether its values are all the text of what it finds."""
        return not (self.entry or self.cuts or self.split or self.before or self.after)


class Scope(Protocol):
    """What a record is read from: a page, a row of one, or an object in its data."""

    @property
    def prices(self) -> Prices: ...

    @property
    def json(self) -> Any: ...

    @property
    def top(self) -> Element: ...

    @property
    def labels(self) -> Labels: ...

    def absolute(self, address: str) -> str: ...

    def nodes(self, xpath: str) -> list[Any]: ...

    def values(self, kind: str, text: str) -> Iterable[Any]:
        """Return what a locator finds that is neither an XPath nor a section."""


class Markup(Scope, Protocol):
    """A page or a row."""

    is_a_page: bool
    url: str
    """That of the page."""


_UNCUT = WeakKeyDictionary[Scope, dict[Locator, list[str]]]()


def nodes_of(scope: Scope, locator: Locator) -> list[Any]:
    """Return the elements and attributes that a locator finds. One that reads data finds none."""
    nodes: list[Any] = scope.nodes(locator.text) if locator.kind == "xpath" else []
    if locator.kind == "section":
        nodes = sections_under(scope.labels, scope.top, locator.text, locator.tag, locator.up)
        nodes = nodes_at(nodes[0], locator.within) if nodes and locator.within else nodes
    if locator.omit:
        return [trimmed(node, locator.omit) for node in nodes if not isinstance(node, str)]
    return nodes


def _uncut_values(scope: Scope, locator: Locator) -> Iterable[Any]:
    if locator.kind not in ("xpath", "section"):
        return scope.values(locator.kind, locator.text)
    if locator.is_whole:
        return map(value_of, nodes_of(scope, locator))
    # Several fields are often cut from one text.
    whole, texts = locator._replace(entry=0, cuts=(), split=""), _UNCUT.setdefault(scope, {})
    if whole not in texts:
        texts[whole] = list(map(value_of, nodes_of(scope, whole)))
    return texts[whole]


def find(scope: Scope, locator: Locator, many: bool = False) -> list[Any]:
    """Return the first value, or all of them."""
    found = _uncut_values(scope, locator)
    found = (between(v, locator.before, locator.after) if isinstance(v, str) else v for v in found)
    values = cut_up(found, locator.entry, locator.cuts, locator.split)
    return list(islice(values, None if many else 1))
