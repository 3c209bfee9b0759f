"""Labelled values: in tables, in definition lists, after a colon, and in rows of two cells."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from sitecluster.pages.html import Element
from sitecluster.records.reading.tables import Table
from sitecluster.records.reading.text import INLINE, NO_TEXT, line_of, text_of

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
    if _is_label(name) and cells and all(cell.find(".//table") is None for cell in cells):
        yield Pair(
            name, ", ".join(filter(None, (text_of(cell).replace("\n", ", ") for cell in cells))), cells[0]
        )


def _of_table(element: Element) -> Iterator[Pair]:
    table = Table(element)
    if table.headings and len(table.body) == 1 and table.grid[table.body[0]][0].tag == "td":
        for heading, cells in table.labelled(table.body[0]).items():
            yield from _pair(heading, cells)
        return
    values: dict[Element, list[Element]] = {}
    for row in table.body if len(table.headings) <= 2 else ():
        cells = [cell for cell in dict.fromkeys(table.grid[row]) if (cell.text or "").strip() != ":"]
        # A first cell that spans rows of two more cells names their section.
        cells = cells[1:] if len(cells) == 3 and cells[0].get("rowspan") else cells
        if len(cells) == 2 or (
            len(cells) % 2 == 0 and all(c.tag == "th" or ":" in line_of(c) for c in cells[::2])
        ):
            for label, value in zip(cells[::2], cells[1::2], strict=True):
                values.setdefault(label, []).append(value)
    for label, cells in values.items():
        yield from _pair(label, list(dict.fromkeys(cells)))


def _of_term(term: Element) -> Iterator[Pair]:
    cells = []
    for sibling in term.itersiblings("dt", "dd"):
        if sibling.tag == "dt":
            break
        cells.append(sibling)
    return _pair(term, cells)


def _of_two_cells(element: Element) -> Iterator[Pair]:
    """Only a row among its like, whose first cell the markup calls a label."""
    label, value = element
    if label.tag in ("a", "td", "th", "dt") or not _LABEL_CLASS.search(label.get("class") or ""):
        return
    rows = (
        sibling
        for sibling in (element.getnext(), element.getprevious())
        if sibling is not None and len(sibling) == 2
    )
    if label.find(".//a") is None and any(row[0].get("class") == label.get("class") for row in rows):
        yield from _pair(label, [value] * isinstance(value.tag, str))


def _after_colon(
    element: Element, label: str, scope: Element, texts: dict[Element, list[str]]
) -> Iterator[Pair]:
    for holder in (element, *islice(element.iterancestors(), 3)):
        if holder not in texts:
            is_small = sum(1 for _ in islice(holder.iter(), _MOST_PARTS)) < _MOST_PARTS
            texts[holder] = text_of(holder).split("\n") if is_small else []
        lines = texts[holder]
        for at, line in enumerate(lines):
            if found := re.search(rf"(?:^|[|•·,;/] |\s){re.escape(label)} ?[:：]", line):
                value = line[found.end() :].strip() or (lines[1] if len(lines) == 2 and not at else "")
                if value and not value.endswith(":"):
                    yield Pair(label, value, holder)
                    return
        if (
            holder is scope
            or (holder.tag not in INLINE and len(lines) > 1)
            or holder.tag in ("td", "th", "dt")
        ):
            return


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


def pairs_in(scope: Element) -> list[Pair]:
    """Return the labelled values in an element, in their order."""
    pairs: list[Pair] = []
    texts: dict[Element, list[str]] = {}
    for element in scope.iter():
        tag = element.tag
        if tag == "table":
            pairs += _of_table(element)
        elif tag == "dt":
            pairs += _of_term(element)
        elif len(element) == 2 and isinstance(tag, str) and tag != "tr":
            pairs += _of_two_cells(element)
        head = element.text if isinstance(tag, str) and tag not in NO_TEXT else None
        tail = element.tail if element is not scope else None
        if head and tail and tail.lstrip().startswith(":"):
            head += ":"
        for text, holder in ((head, element), (tail, element.getparent())):
            if text and holder is not None and (label := _label_in(text)):
                pairs += _after_colon(holder, label, scope, texts)
    return [pair for pair in _cut_at_next_label(pairs) if 0 < len(pair.value) <= _LONGEST_VALUE]
