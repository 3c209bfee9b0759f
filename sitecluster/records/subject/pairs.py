"""Labelled values: in tables, in definition lists, after a colon, and in rows of two cells."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from functools import cache
from itertools import chain, filterfalse, takewhile
from typing import Any, NamedTuple

from sitecluster.page.html import Element, holds, is_small, lineage
from sitecluster.page.tables import Table
from sitecluster.page.text import INLINE, NO_TEXT, line_of, text_of

LONGEST_LABEL = 40
_LONGEST_VALUE, _MOST_WORDS = 300, 5
_LABELLED = re.compile(rf"\s*([^\W\d_][^:：\n]{{0,{LONGEST_LABEL}}}?)\s*[:：](?!//|:)")
_LABEL_CLASS = re.compile(r"(?i)label|key|term|name|title|heading")
# A label and its value are in an element with no more parts than this.
_MOST_PARTS = 60


class Pair(NamedTuple):
    label: str
    value: str
    element: Element
    """The one that holds the value."""


def _is_label(text: str) -> bool:
    return (
        0 < len(text) <= LONGEST_LABEL
        and len(text.split()) <= _MOST_WORDS
        and any(map(str.isalpha, text))
        and not text.endswith(("?", "!"))
    )


def _pair(label: Element | str, cells: list[Element]) -> Iterator[Pair]:
    name = (label if isinstance(label, str) else line_of(label)).rstrip(" :：")
    if _is_label(name) and cells and all(not holds(cell, "table") for cell in cells):
        yield Pair(
            name, ", ".join(filter(None, (text_of(cell).replace("\n", ", ") for cell in cells))), cells[0]
        )


def _pairs_of_cells(line: list[Element]) -> Iterable[tuple[Element, Element]]:
    """Return the labels and values that take turns in a table's row."""
    cells = [cell for cell in dict.fromkeys(line) if str(cell.text).strip() != ":"]
    # A first cell that spans rows of two more cells names their section.
    cells = cells[1:] if len(cells) == 3 and cells[0].get("rowspan") else cells
    takes_turns = len(cells) == 2 or all(cell.tag == "th" or ":" in line_of(cell) for cell in cells[::2])
    return zip(cells[::2], cells[1::2], strict=True) if takes_turns and len(cells) % 2 == 0 else ()


def _of_table(element: Element) -> Iterator[Pair]:
    table, values = Table(element), dict[Any, list[Element]]()
    if table.headings and len(table.body) == 1 and table.grid[table.body[0]][0].tag == "td":
        values = table.labelled(table.body[0])
    elif len(table.headings) <= 2:
        for label, value in chain.from_iterable(_pairs_of_cells(table.grid[row]) for row in table.body):
            values.setdefault(label, []).append(value)
    for label, cells in values.items():
        yield from _pair(label, list(dict.fromkeys(cells)))


def _of_term(term: Element) -> Iterator[Pair]:
    return _pair(term, list(takewhile(lambda cell: cell.tag == "dd", term.itersiblings("dt", "dd"))))


def _of_two_cells(element: Element) -> Iterator[Pair]:
    """Only a row among its like, whose first cell the markup calls a label."""
    label, value = element
    if label.tag in ("a", "td", "th", "dt") or not _LABEL_CLASS.search(label.get("class") or ""):
        return
    rows = (row for row in (element.getnext(), element.getprevious()) if row is not None and len(row) == 2)
    if not holds(label, "a") and any(row[0].get("class") == label.get("class") for row in rows):
        yield from _pair(label, [value] * isinstance(value.tag, str))


def _lines_of(holder: Element) -> list[str]:
    return text_of(holder).split("\n") if is_small(holder, _MOST_PARTS) else []


def _value_after(label: str, lines: list[str]) -> str:
    for at, line in enumerate(lines):
        if found := re.search(rf"(?:^|[|•·,;/] |\s){re.escape(label)} ?[:：]", line):
            value = line[found.end() :].strip() or (lines[1] if len(lines) == 2 and not at else "")
            if value and not value.endswith(":"):
                return value
    return ""


def _after_colon(
    element: Element, label: str, scope: Element, lines_of: Callable[[Element], list[str]]
) -> list[Pair]:
    for holder in lineage(element, 3):
        if value := _value_after(label, lines := lines_of(holder)):
            return [Pair(label, value, holder)]
        if holder is scope or holder.tag in ("td", "th", "dt") or (holder.tag not in INLINE and lines[1:]):
            break
    return []


def _cut_at_next_label(pairs: list[Pair]) -> Iterator[Pair]:
    """A line may hold several pairs."""
    for pair, after in zip(pairs, [*pairs[1:], None], strict=False):
        value = re.split(rf"(?:^|\s){re.escape(after.label)} ?[:：]", pair.value)[0] if after else pair.value
        yield pair._replace(value=re.split(r" [|•·] [^|•·]+:", value)[0].rstrip(" |•·,;/"))


def _label_in(text: str) -> str | None:
    """Return the label that a text begins with, as in "Colour: red"."""
    if ":" not in text and "：" not in text:
        return None
    found = _LABELLED.match(text.lstrip(" \n\t|•·,"))
    if not found or not _is_label(label := " ".join(found[1].split())):
        return None
    is_a_clock = label[-1].isdigit() and found.string[found.end() : found.end() + 1].isdigit()
    return None if is_a_clock else label


def _of_markup(element: Element) -> Iterable[Pair]:
    if element.tag == "table":
        return _of_table(element)
    if element.tag == "dt":
        return _of_term(element)
    return _of_two_cells(element) if len(element) == 2 and element.tag != "tr" else ()


def _labels_at(element: Element, scope: Element) -> Iterator[tuple[str, Element]]:
    """Yield the labels that an element's text and tail begin with, each with its holder."""
    head = element.text if isinstance(element.tag, str) and element.tag not in NO_TEXT else None
    tail = (element is not scope and element.tail) or ""
    if head and (label := _label_in(head + ":" * tail.lstrip().startswith(":"))):
        yield label, element
    if tail and (label := _label_in(tail)):
        yield label, next(element.iterancestors())


def pairs_in(scope: Element, without: Container[Element] = ()) -> list[Pair]:
    """Return the labelled values in an element, in their order."""
    pairs, lines_of = list[Pair](), cache(_lines_of)
    for element in filterfalse(without.__contains__, scope.iter()):
        if len(element) == 2 or element.tag in ("table", "dt"):
            pairs += _of_markup(element)
        has_a_colon = ":" in (text := f"{element.text}{element.tail}") or "：" in text
        for label, holder in _labels_at(element, scope) if has_a_colon else ():
            pairs += _after_colon(holder, label, scope, lines_of)
    return [pair for pair in _cut_at_next_label(pairs) if 0 < len(pair.value) <= _LONGEST_VALUE]
