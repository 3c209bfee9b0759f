"""Plain selectors that give the values of a wrapper's field, for a spider that runs without sitecluster."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import parsel

from sitecluster.output.project import plain
from sitecluster.page.embedded import json_values
from sitecluster.page.html import Element
from sitecluster.page.json import listed
from sitecluster.page.money import as_price
from sitecluster.page.text import line_of
from sitecluster.records.fields.candidates import json_paths
from sitecluster.records.fields.covering import cover, ways_to_all
from sitecluster.records.rows.scopes import ListRow
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field

LINKED_DATA = "linked data "
# Selectors are given only if they read this share of the sample as the wrapper does.
_FAITHFUL = 0.95
_ATTRIBUTES = ("href", "src", "data-src", "content", "datetime")
_SEARCHED_SCOPES = 8
_FOR_OTHERS = 6
_STEP = re.compile(
    r"""(?P<axis>//?)(?P<tag>[a-z][a-z0-9]*)(?:\[(?:has-class\("(?P<class>[A-Za-z_][\w-]*)"\)|@(?P<test>[a-z-]+="[\w:. -]*")|(?P<rank>\d+))\])?"""
)


class Way(NamedTuple):
    """An XPath, or `LINKED_DATA` and a path; and a regex for the part of its text that is the value."""

    selector: str
    pattern: str = ""

    @property
    def css(self) -> str:
        """The same as a CSS selector, or nothing if there is none."""
        path, _, attribute = self.selector.partition("/@")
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

    def read(self, top: Element) -> list[str]:
        page = parsel.Selector(root=top, type="html")
        is_linked = self.selector.startswith(LINKED_DATA)
        found = (
            plain.linked_data(page, *self.selector.removeprefix(LINKED_DATA).split(".", 1))
            if is_linked
            else page.xpath(self.selector)
        )
        return plain.every(found, self.pattern) or []


def top_of(scope: Subject | ListRow) -> Element:
    return scope.root if isinstance(scope, Subject) else scope.element


def _holders(scope: Subject | ListRow, field: Field, value: str) -> Iterator[tuple[Element, str, str]]:
    """The elements that show a value, each with the attribute that has it or the words before it."""
    start = value[:30].partition("\n")[0]
    for element in top_of(scope).iter("*"):
        for name in _ATTRIBUTES if element.attrib else ():
            if (said := element.get(name)) and _meaning(scope, field, said.strip()) == _meaning(
                scope, field, value
            ):
                yield element, f"/@{name}", ""
        texts = (element.text, *(child.tail for child in element))
        if element.tag not in ("script", "title") and any(
            text and start[:12] in " ".join(text.split()) for text in texts
        ):
            for holder in (element, *islice(element.iterancestors(), 3 * ("\n" in value) + 1)):
                before, found, after = plain.text(holder).partition(value)
                if found and not after and len(before) < 40 and "\n" not in before:
                    yield holder, "", before and re.escape(before.strip()).replace("\\ ", " ") + r"\s*(.+)"


def _meaning(scope: Subject | ListRow, field: Field, text: str) -> Any:
    if field.type == "link":
        return scope.absolute(text)
    return (
        as_price(text, field.decimal)
        if field.type == "price"
        else text.removeprefix("https://schema.org/").removeprefix("http://schema.org/")
    )


def _ways_in_markup(scope: Subject | ListRow, field: Field, value: str) -> Iterator[tuple[Way, float]]:
    """Yield the selectors that find a value in the elements that show it, each with its cost."""
    row = scope.element if isinstance(scope, ListRow) else None
    for element, ending, pattern in islice(_holders(scope, field, value), 4):
        for xpath, cost in ways_to_all([(element, row)]).items():
            yield Way(xpath + ending, pattern), cost + bool(pattern)
        label = element.getprevious()
        if (
            label is not None
            and label.tag in ("th", "dt", "td")
            and re.fullmatch(r'[^"\u00a0]{1,40}', text := line_of(label))
        ):
            start = "" if row is None else "."
            yield Way(f'{start}//{label.tag!s}[normalize-space()="{text}"]/following-sibling::*[1]'), 0.3


def _ways_in_linked_data(page: Subject, field: Field, value: str) -> Iterator[tuple[Way, float]]:
    for path in json_paths(page.linked_data, ""):
        for text in json_values(page.linked_data, path)[:1]:
            if _meaning(page, field, text) == _meaning(page, field, value):
                yield Way(LINKED_DATA + path, "([^/]+)$" * (text != value and field.type == "text")), 0.6


def _ways(
    field: Field, scopes: Sequence[Subject | ListRow], values: list[list[str]], with_linked_data: bool
) -> dict[Way, float]:
    """Return the cheapest selectors that find a field's value somewhere."""
    ways = {
        Way(way.text): 0.0
        for way in field.locators
        if way.kind == "xpath" and not way.before and not way.after
    }
    filled = [(scope, found[0]) for scope, found in zip(scopes, values, strict=True) if found]
    for scope, value in filled[:: 1 + len(filled) // _SEARCHED_SCOPES]:
        ways.update(_ways_in_markup(scope, field, value))
        if isinstance(scope, Subject) and with_linked_data:
            ways.update(_ways_in_linked_data(scope, field, value))
    return dict(sorted(ways.items(), key=lambda pair: pair[1])[:60])


def plain_ways(field: Field, scopes: Sequence[Subject | ListRow], with_linked_data: bool = True) -> list[Way]:
    """Tried in order, they give the field's values. Nothing if no plain selectors do."""
    if field.type not in ("text", "prose", "link", "number", "price", "date", "stock"):
        return []
    values = [list(map(str, listed(field.read(scope)))) for scope in scopes]
    ways = _ways(field, scopes, values, with_linked_data)
    by_name = {str(way): way for way in ways}

    def as_wanted(number: int, texts: list[str]) -> object:
        return [
            _meaning(scopes[number], field, text)
            for text in (texts if field.many and field.type != "prose" else texts[:1])
        ]

    wanted = [as_wanted(number, found) for number, found in enumerate(values)]
    # A selector that finds more than its value would give a neighbour's on a page that lacks it.
    tops = list(map(top_of, scopes[:_SEARCHED_SCOPES]))
    costs = {
        name: ways[way] + _FOR_OTHERS * (not field.many and any(len(way.read(top)) > 1 for top in tops))
        for name, way in by_name.items()
    }
    chosen, share = cover(costs, wanted, lambda name, n: as_wanted(n, by_name[name].read(top_of(scopes[n]))))
    return [by_name[name] for name in chosen] if share >= _FAITHFUL else []
