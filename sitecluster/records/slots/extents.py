"""Which pieces of a sample's text a column takes up, as the bits of one number, so that overlaps are exact and cheap."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cache, reduce
from operator import or_

from lxml import etree

from sitecluster.page.html import Element
from sitecluster.page.sections import Label
from sitecluster.page.text import NO_TEXT
from sitecluster.page.xpaths import nodes_at
from sitecluster.records.slots.aligning import Alignment, Slot
from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form
from sitecluster.records.slots.steps import NEARLY_ALL

_CONTROLS = ("input", "select", "textarea")


def _between(start: int, end: int) -> int:
    return (1 << end) - (1 << start) if end > start else 0


def _lowest(bits: int) -> int:
    return bits & -bits


def _is_a_piece(text: str | None) -> bool:
    return any(map(str.isalnum, text or ""))


def starts_of(extent: int) -> int:
    """Return the first piece of each stretch of an extent."""
    return extent & ~(extent << 1)


def share_within(part: int, whole: int) -> float:
    return (part & whole).bit_count() / max(1, part.bit_count())


class Extents:
    """Numbers the pieces of text of an alignment's scopes."""

    def __init__(self, alignment: Alignment) -> None:
        self._alignment = alignment
        self._spans: dict[Element, tuple[int, int]] = {}
        self._texts: list[str] = []
        self._starts = [self._number(scope.top) for scope in alignment.scopes]
        self.of_slot, self._of_whole = cache(self._of_slot), cache(self._of_uncut)
        self.varying_of = cache(self._varying_of)
        ends = [*self._starts[1:], len(self._texts)]
        self._scopes = list(map(_between, self._starts, ends))
        spread = Counter(
            text
            for start, end in zip(self._starts, ends, strict=True)
            for text in set(self._texts[start:end])
        )
        least = max(2, NEARLY_ALL * len(ends))
        self.constant = int(
            "0" + "".join("01"[bool(text) and spread[text] >= least] for text in reversed(self._texts)), 2
        )
        """The pieces that nearly every scope has somewhere."""
        sections = [slot for slot in alignment.slots if slot.is_a_section]
        common = [slot for slot in sections if 2 * len(slot.elements) > len(ends)]
        self._sections = list(map(self.of_slot, common))
        self._labels, self.all_labels = self._labels_of(common), self._labels_of(sections)

    def _labels_of(self, sections: list[Slot]) -> int:
        labels = (
            label
            for slot in sections
            for scope in self._alignment.scopes
            for label in scope.labels.called(slot.locator.text, slot.locator.tag)
        )
        return reduce(or_, (1 << self._piece_of(label) for label in labels), 0)

    def _number(self, top: Element) -> int:
        first = len(self._texts)
        for event, node in (walk := etree.iterwalk(top, ("start", "end", "comment"))):
            if event == "start":
                self._spans[node] = len(self._texts), 0
                self._texts += [""] * (node.tag in _CONTROLS)
                if node.tag in NO_TEXT:
                    walk.skip_subtree()
                    continue
            else:
                self._spans[node] = self._spans.get(node, (len(self._texts), 0))[0], len(self._texts)
            if _is_a_piece(text := node.text if event == "start" else node.tail):
                self._texts.append(str(text).strip())
        return first

    def _piece_of(self, label: Label) -> int:
        return (
            self._spans.get(label.holder, (0, 0))[0]
            if label.previous is None
            else self._spans.get(label.previous, (0, 0))[1]
        )

    def of_scopes(self, numbers: Iterable[int]) -> int:
        return sum(self._scopes[number] for number in numbers)

    def of_element(self, element: Element) -> int:
        return _between(*self._spans.get(self._alignment.originals.get(element, element), (0, 0)))

    def _of_section(self, section: Element, label: Label) -> int:
        start = self._piece_of(label) + (not _is_a_piece(label.rest))
        if not len(section):
            return _between(start, start + _is_a_piece(section.text))
        end = self._spans.get(self._alignment.originals[section[-1]], (0, 0))[1]
        return _between(start, end + _is_a_piece(section[-1].tail))

    def _of_slot(self, slot: Slot) -> int:
        if slot.heading and slot.is_a_section:
            return reduce(
                or_,
                (self._of_section(found[0], slot.heading.labels[n]) for n, found in slot.elements.items()),
            )
        return reduce(
            or_, (self.of_element(element) for found in slot.elements.values() for element in found)
        )

    def _of_uncut(self, column: Column) -> int:
        if not column.slot or column.form not in (Form.TEXT, Form.REST, Form.LEAD):
            return 0
        extent, omit = self.of_slot(column.slot), column.locator.omit
        for parent in (
            (element for found in column.slot.elements.values() for element in found) if omit else ()
        ):
            extent &= ~reduce(or_, map(self.of_element, nodes_at(parent, omit)), 0)
        if column.form is Form.LEAD:
            scopes = (extent & scope for scope in self._scopes)
            return sum(own & (_lowest(own & self.all_labels & ~_lowest(own)) - 1) for own in scopes)
        return extent

    def of_column(self, column: Column) -> int:
        """A column that is cut from another takes up all of that."""
        return self._of_whole(column.sources[-1])

    def start_of(self, column: Column) -> int:
        """Return a number that is the lower, the earlier a column stands in the first scope that has it."""
        return _lowest(self.varying_of(column))

    def _varying_of(self, column: Column) -> int:
        """Return a column's extent without the template's own text, unless that is all of it."""
        return (extent := self.of_column(column)) & ~self.constant or extent

    def share_in_sections(self, column: Column) -> float:
        """Return the share of a column that stands under common labels within it."""
        inner = reduce(or_, self._sections_in(extent := self.of_column(column)), 0)
        return share_within(extent & ~self.constant, inner)

    def _sections_in(self, extent: int) -> list[int]:
        touched = (section for section in self._sections if section & extent)
        return [s for s in touched if share_within(s, extent) > NEARLY_ALL > share_within(extent, s)]

    def labels_in(self, column: Column) -> float:
        """Return how many labels, or values of them, a column's usual value has. A line may start with its own.

        An author may have written the rare labels, so they count only in a short text that nearly always has one.
        """
        extent = self.of_column(column)
        own = starts_of(extent) if column.is_a_line or (column.slot and column.slot.is_a_section) else 0
        common, every = (
            (extent & labels & ~own).bit_count() / len(column.firsts)
            for labels in (self._labels, self.all_labels)
        )
        return max(
            every if column.size <= LONGEST_LINE and every >= NEARLY_ALL else common,
            len(self._sections_in(extent)),
        )
