"""The slots of a template: the places that its pages or rows have in common, each with a locator."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from lxml import etree

from sitecluster.page.html import HEADINGS, Element
from sitecluster.page.sections import LONGEST_LABEL, place_after, section_at
from sitecluster.page.text import NO_TEXT
from sitecluster.page.xpaths import compiled
from sitecluster.records.locators import Locator, Markup
from sitecluster.records.slots.captions import captioned_links, column_headings, headed_cells
from sitecluster.records.slots.labels import Heading, headings_of
from sitecluster.records.slots.steps import NEARLY_ALL, Child, Siblings, Step, marks_of
from sitecluster.work import report

_UNSEEN = NO_TEXT - {"select", "textarea", "iframe", "svg"} | {"br", "hr", "wbr", "link", "base"}
# A row's first link or heading is the same field, whatever wraps it.
_OF_ANY_ROW = ("a", *HEADINGS)
_CLOSED = frozenset(("select", "textarea", "iframe", "svg"))
# These bound the work on a sample. The page's own markup reaches what stands deeper in a section.
_MOST_SLOTS, _MOST_ELEMENTS, _DEPTH_IN_A_SECTION, _DEEPEST = 4000, 300, 4, 80


@dataclass(eq=False)
class Slot:
    """A place in a template."""

    locator: Locator
    elements: dict[int, list[Element]]
    """By the number of their scope. Those of a section are copies."""
    parent: Slot | None = None
    step: Step | None = None
    heading: Heading | None = None
    """The label that it stands under."""
    children: list[Slot] = field(default_factory=list)
    is_anchored: bool = False
    """Whether its own mark finds it anywhere in a scope."""
    caption: str = ""
    """The template's words for it that are no heading: a link's own text, or the head of a cell's column."""

    @property
    def label(self) -> str:
        return self.caption or (self.heading.text if self.heading else "")

    @property
    def is_a_section(self) -> bool:
        return self.heading is not None and self.parent is None

    @cached_property
    def steps(self) -> list[Step]:
        """The steps that matter to it, from the inside out. If its mark alone finds it, they end at its list."""
        if not self.step or not self.parent:
            return [self.step] if self.step else []
        if not self.is_anchored:
            return [self.step, *self.parent.steps]
        is_repeated = self.count > len(self.elements) and self.lists
        within = self.lineage[: self.lineage.index(self.lists[0]) + 1] if is_repeated else [self]
        return [slot.step for slot in within if slot.step]

    @cached_property
    def lineage(self) -> list[Slot]:
        return [self, *(self.parent.lineage if self.parent else ())]

    @cached_property
    def lists(self) -> list[Slot]:
        """The lists that it is or stands in, from the inside out."""
        return [slot for slot in self.lineage if slot.step and slot.step.is_a_list]

    @property
    def first(self) -> Element:
        return next(iter(self.elements.values()))[0]

    @property
    def all_elements(self) -> Iterator[Element]:
        return chain.from_iterable(self.elements.values())

    @property
    def count(self) -> int:
        return sum(map(len, self.elements.values()))

    def place_in(self, number: int) -> Element:
        """Return the element of a scope's own tree that it is or stands beside."""
        return self.heading.labels[number].holder if self.heading else self.elements[number][0]

    def below(self, step: str) -> Locator:
        way = self.locator
        if way.kind == "section":
            return way._replace(within=f"{way.within}/{step}".lstrip("/"))
        return way._replace(text=f"{way.text}/{step}")


def _is_constant(slot: Slot) -> bool:
    forms = (
        b"".join(etree.tostring(element, with_tail=False) for element in elements)
        for elements in slot.elements.values()
    )
    first = next(forms)
    return all(form == first for form in forms)


def _is_the_same_block(slot: Slot, found: dict[int, list[Element]]) -> bool:
    """Whether some elements are a slot's own, with at most one in each scope where it has none."""
    if any(found.get(number) != elements for number, elements in slot.elements.items()):
        return False
    are_single = sum(len(nodes) == 1 for nodes in found.values()) >= NEARLY_ALL * len(found)
    return len(found) == len(slot.elements) or (are_single and not slot.lists)


class Alignment:
    """Aligns some pages or rows from their top down, and from each of their labels."""

    def __init__(self, scopes: Sequence[Markup], examples: Container[int] = ()) -> None:
        """The scopes with the numbers in `examples` are entered also where nothing varies, or no other is like them."""
        self.scopes, self._examples = scopes, examples
        self._anywhere = "//" if scopes[0].is_a_page else ".//"
        self._anchors: dict[str, Slot] = {}
        self.headings = headings_of(scopes)
        texts = sorted({heading.text.rstrip(":") for heading in self.headings}, key=len, reverse=True)
        self._leading_label = re.compile("|".join(map(re.escape, texts)))
        top = Locator("xpath", "/*" if scopes[0].is_a_page else ".")
        self.slots: list[Slot] = []
        self.constants: list[Slot] = []
        """Those with the same markup in every scope, such as the site's frame."""
        self.originals: dict[Element, Element] = {}
        """Those of the elements in sections."""
        self._cells = headed_cells(scopes)
        for caption, xpath in self._cells.items():
            if found := self._elements_at(self._anywhere + xpath):
                self._enter(Slot(Locator("xpath", self._anywhere + xpath), found, caption=caption))
        for heading in self.headings:
            self._enter(self._section(heading))
        self._enter(Slot(top, {number: [scope.top] for number, scope in enumerate(scopes)}))
        for caption, xpath in captioned_links(scopes).items():
            self._add(self._anywhere + xpath, caption)
        for tag in () if scopes[0].is_a_page else _OF_ANY_ROW:
            self._add(f"descendant::{tag}[1]")

    def _elements_at(self, xpath: str) -> dict[int, list[Element]]:
        return {number: nodes for number, scope in enumerate(self.scopes) if (nodes := scope.nodes(xpath))}

    def _add(self, xpath: str, caption: str = "") -> None:
        if found := self._elements_at(xpath):
            self.slots.append(Slot(Locator("xpath", xpath), found, caption=caption))

    def _section(self, heading: Heading) -> Slot:
        sections = {}
        for number, label in heading.labels.items():
            place = place_after(label, self.scopes[number].top, heading.locator.up)
            sections[number] = [section := section_at(label, place)]
            parts = (part for sibling in place.siblings for part in sibling.iter())
            self.originals.update(zip(section.iterdescendants(), parts, strict=False))
        return Slot(heading.locator, sections, heading=heading)

    def _is_wanted(self, children: list[Child]) -> bool:
        return children[0].scope != children[-1].scope or children[0].scope in self._examples

    def _is_worth_entering(self, slot: Slot) -> bool:
        deepest = _DEPTH_IN_A_SECTION if slot.heading else _DEEPEST
        if (
            len(slot.lineage) > deepest
            or slot.first.tag in _CLOSED
            or (slot.step and not slot.step.is_entered)
        ):
            return False
        is_in_an_example = any(number in self._examples for number in slot.elements)
        if is_in_an_example or len(self.slots) >= _MOST_SLOTS:
            return is_in_an_example
        self.constants += [slot] * (is_constant := _is_constant(slot))
        return not is_constant

    def _enter(self, slot: Slot) -> None:
        if not self._cells.keys().isdisjoint(column_headings(slot.first)):
            # Its cells go by their headings. By their rank, they would be mixed up where a column is missing.
            return
        self.slots.append(slot)
        report(f"compared {len(self.slots):,} places of {len(self.scopes)} pages or rows")
        for step in self._steps_from(slot) if self._is_worth_entering(slot) else ():
            elements = defaultdict(list)
            for child in step.children:
                elements[child.scope].append(child.element)
            inner = Slot(slot.below(step.xpath), dict(elements), slot, step, slot.heading)
            slot.children.append(known := self._anchored(inner, step))
            if known is inner:
                self._enter(inner)

    def _steps_from(self, slot: Slot) -> Iterator[Step]:
        by_tag: dict[str, list[list[Child]]] = defaultdict(list)
        for number, parents in slot.elements.items():
            for parent in parents[:_MOST_ELEMENTS]:
                groups = defaultdict(list)
                for child in parent.iterchildren("*"):
                    if child.tag not in _UNSEEN:
                        groups[str(child.tag)].append(
                            Child(number, child, marks_of(child, self._label_of(child)))
                        )
                for tag, group in groups.items():
                    by_tag[tag].append(group)
        for tag, groups_of_tag in by_tag.items():
            yield from Siblings(tag, groups_of_tag, self._is_wanted).steps()

    def _label_of(self, element: Element) -> str:
        text = (
            str(compiled(f"substring(normalize-space(), 1, {LONGEST_LABEL})")(element))
            if self.headings
            else ""
        )
        return found[0] if (found := self._leading_label.match(text)) else ""

    def _anchored(self, slot: Slot, step: Step) -> Slot:
        """Give a slot a short locator if its mark alone finds it. It then also has its block where that stands elsewhere."""
        has_a_name = step.mark.is_a_name or step.xpath in ("h1", "body", "title")
        if slot.heading or step.is_ranked or not has_a_name:
            return slot
        if not _is_the_same_block(slot, found := self._elements_at(xpath := self._anywhere + step.xpath)):
            return slot
        slot.locator, slot.elements, slot.is_anchored = Locator("xpath", xpath), found, True
        return self._anchors.setdefault(xpath, slot)
