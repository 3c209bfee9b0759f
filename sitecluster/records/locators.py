"""Locators, which are the ways to find a value in a page, a row or a JSON object."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, Protocol

import parsel  # noqa: F401  (it gives XPath the function has-class)

from sitecluster.page.text import between
from sitecluster.records.subject.prices import Prices

KINDS = ("xpath", "label", "json", "subject")


class Locator(NamedTuple):
    kind: str
    """One of KINDS."""
    text: str
    before: str = ""
    after: str = ""
    """The site's own words around the value."""
    siblings: int = 0
    """Of a locator of rows: how many further siblings a row may have, up to where the next one starts."""


class Scope(Protocol):
    """What a record is read from: a page, a row of one, or an object in its data."""

    @property
    def prices(self) -> Prices: ...

    @property
    def json(self) -> Any: ...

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
