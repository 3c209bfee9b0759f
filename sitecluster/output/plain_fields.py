"""A wrapper's fields as locators in the markup alone, for a dataset and for a spider that runs without sitecluster."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from sitecluster.page.json import listed
from sitecluster.page.sections import LONGEST_LABEL
from sitecluster.records.covering import cover
from sitecluster.records.locators import Locator, Markup
from sitecluster.records.slots.columns import Column, View
from sitecluster.records.slots.cuts import all_cuts_of
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.told import letters_of
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field

# Other locators stand in for a field's own only if they read this share of the sample as it does.
_FAITHFUL = 0.95
_SEARCHED_SCOPES, _CUT_HOLDERS = 6, 3
# A locator that finds more than its value would give a neighbour's on a page that lacks it.
_FOR_FINDING_MORE = 6
_SCHEMA_ORG = "^https?://schema.org/(.*)"
_STEP = re.compile(
    r"""(?P<axis>//?)(?P<tag>[a-z][a-z0-9]*)(?:\[(?:has-class\("(?P<class>[A-Za-z_][\w-]*)"\)|@(?P<test>[a-z-]+="[\w:. -]*")|(?P<rank>\d+))\])?"""
)


def css_of(xpath: str) -> str:
    """Return the CSS selector that finds the same, or nothing if there is none."""
    path, _, attribute = xpath.partition("/@")
    steps = list(_STEP.finditer(path))
    if "".join(step[0] for step in steps) != path or not path.startswith("//"):
        return ""
    css = "".join(
        (" " if step["axis"] == "//" else " > ")
        + step["tag"]
        + (f".{step['class']}" if step["class"] else "")
        + (f"[{step['test']}]" if step["test"] else "")
        + (f":nth-of-type({step['rank']})" if step["rank"] else "")
        for step in steps
    )
    return css.lstrip() + f"::attr({attribute})" * bool(attribute)


class PlainFields:
    """Finds, among the columns of a sample, those that give what the readers of named fields and of scripts give."""

    def __init__(self, scopes: Sequence[Markup], locale: str, with_linked_data: bool) -> None:
        self._scopes, self._locale, self._with_linked_data = scopes, locale, with_linked_data

    @cached_property
    def _columns(self) -> list[Column]:
        every = (
            twin
            for column in Sample(self._scopes, self._locale, examples=[0]).columns
            for twin in column.every
        )
        return [column for column in every if self._is_plain(column.locator)]

    def _is_plain(self, way: Locator) -> bool:
        kinds = (kind for scope in self._scopes if isinstance(scope, Subject) for kind in scope.linked_data)
        is_linked_data = way.kind == "json" and self._with_linked_data and way.text.partition(".")[0] in kinds
        return (way.kind in ("xpath", "section") or is_linked_data) and not way.before and not way.after

    def _meaning(self, field: Field, scope: Markup, texts: Sequence[str]) -> object:
        texts = texts if field.many else texts[:1]
        if field.type == "link":
            return list(dict.fromkeys(map(scope.absolute, texts)))
        return (
            ["\n\n".join(texts)] * bool(texts)
            if field.is_prose
            else field.typed(list(texts), self._locale, field.type == "stock")
        )

    def _candidates(self, found: list[list[str]]) -> Iterator[Column]:
        filled = [(number, values[0]) for number, values in enumerate(found) if values]
        for number, value in filled[:: 1 + len(filled) // _SEARCHED_SCOPES]:
            letters = letters_of(value.rpartition("/")[2][:40] or value)
            holders = [
                column
                for column in self._columns
                if any(letters in letters_of(text) for text in column.values[number])
            ]
            # A block may happen to start with an amount or a day, and a page without one would give another's.
            yield from (c for c in holders if len(c.values[number][0]) <= 2 * len(value) + LONGEST_LABEL)
            for holder in sorted(holders, key=lambda column: column.size)[:_CUT_HOLDERS]:
                yield from all_cuts_of(holder, self._locale)
                yield holder.cut(View.CORE, cut=_SCHEMA_ORG)

    def field(self, field: Field) -> Field | None:
        """Return None if no plain locators give the field's values."""
        if field.type in ("specs", "json", "currency", "markdown"):
            return None
        if all(map(self._is_plain, field.locators)):
            return field
        found = [list(map(str, listed(field.find(scope)))) for scope in self._scopes]
        wanted = [self._meaning(field, *pair) for pair in zip(self._scopes, found, strict=True)]
        columns = {column.locator: column for column in self._candidates(found)}
        costs = {
            way: (way not in field.locators)
            + len(way.text) / 50
            + len(way.cuts)
            + _FOR_FINDING_MORE * (column.sources[-1].is_a_list > field.many)
            for way, column in columns.items()
        }
        ways, share = cover(
            costs, wanted, lambda way, n: self._meaning(field, self._scopes[n], columns[way].values[n])
        )
        return replace(field, locators=ways) if ways and share >= _FAITHFUL else None
