"""The columns that a template's slots and data give: each way to read a value, with what it reads in a sample."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, partial
from itertools import filterfalse
from mimetypes import guess_type
from statistics import median

from sitecluster.page.html import HEADINGS, Element
from sitecluster.page.sections import LONGEST_LABEL, SPELLINGS
from sitecluster.page.shown import cut_up, escaped, tidy, value_of
from sitecluster.page.text import INLINE, NO_TEXT, share_text, text_of
from sitecluster.page.xpaths import nodes_at
from sitecluster.records.locators import Locator
from sitecluster.records.slots.aligning import Alignment, Slot
from sitecluster.records.slots.steps import NEARLY_ALL, Step

LONGEST_LINE = 250
"""A longer text is prose, whose words and commas separate nothing."""
Values = tuple[tuple[str, ...], ...]
"""Those of each scope."""
_A_RANK = re.compile(r"\[\d+\]")


class Form(Enum):
    """What a column reads."""

    TEXT = auto()
    REST = auto()
    """An element's text without its children that are slots of their own."""
    LEAD = auto()
    """An element's text up to its first label."""
    ADDRESS = auto()
    PICTURE = auto()
    ATTRIBUTE = auto()
    ICON = auto()
    METADATA = auto()
    SCRIPT = auto()
    """Markup that a script holds, such as a map's popup. It may as well be about other entities."""
    DATA = auto()
    """What a page's scripts hold of its subject."""


class View(Enum):
    """How a column is cut from another."""

    ENTRY = auto()
    CORE = auto()
    """Without the template's words around it."""
    PART = auto()
    PHRASE = auto()
    """A part between words or commas, which separate less surely than symbols do."""
    TAIL = auto()
    """All parts but the first."""
    SHAPE = auto()
    LIST = auto()


_ATTRIBUTES = {"href": Form.ADDRESS} | dict.fromkeys(("datetime", "content", "title"), Form.ATTRIBUTE)
_ATTRIBUTES |= dict.fromkeys(("src", "data-src", "data-lazy-src", "data-original", "poster"), Form.PICTURE)
_OF_ICONS = dict.fromkeys(("alt", "title", "aria-label"), Form.ICON)
_USES_OF_A_CONSTANT, _MOST_ENDS = 5, 6
# An author writes these. Any other child may be the template's.
_OF_PROSE = frozenset(("p", "ul", "ol", "blockquote", "pre", "img", "figure", *HEADINGS[1:]))


@dataclass(eq=False)
class Column:
    locator: Locator
    values: Values
    form: Form
    slot: Slot | None = None
    label: str = ""
    """What the page calls it."""
    source: Column | None = None
    view: View | None = None
    words: str = ""
    """The template's words that were cut off, or that it was cut at."""
    twins: list[Column] = field(default_factory=list)
    """Other ways to the same values."""
    namesakes: list[Column] = field(default_factory=list)
    """Columns with the same letters in another form, such as a list's joined text. They may lend it a name."""
    clues: dict[str, float] = field(default_factory=dict, init=False)
    """What the page calls it, once that has been worked out."""

    @cached_property
    def firsts(self) -> list[str]:
        return [values[0] for values in self.values if values]

    @cached_property
    def fill(self) -> float:
        return len(self.firsts) / len(self.values)

    @cached_property
    def is_a_list(self) -> bool:
        return any(len(values) > 1 for values in self.values)

    @cached_property
    def has_a_fixed_end(self) -> bool:
        """Whether nearly all of its lists start or end with one entry, which is then the template's."""
        lists = set(filter(None, self.values))
        ends = Counter((end, values[end]) for values in lists for end in (0, -1))
        return ends.most_common(1)[0][1] >= NEARLY_ALL * len(lists)

    @cached_property
    def variety(self) -> int:
        """The number of different values. Pages at several depths spell one address with more or fewer dots."""
        if self.form in (Form.ADDRESS, Form.PICTURE):
            return len({tuple(address.lstrip("./") for address in found) for found in self.values if found})
        return len(set(filter(None, self.values)))

    @cached_property
    def sources(self) -> list[Column]:
        """Itself and those that it is cut from."""
        return [self, *(self.source.sources if self.source else ())]

    @property
    def step(self) -> Step | None:
        """The last one on the way to its slot."""
        return self.slot.step if self.slot else None

    @property
    def every(self) -> list[Column]:
        return [self, *self.twins]

    @cached_property
    def size(self) -> float:
        """The length of its usual value."""
        return median(sum(map(len, values)) for values in self.values if values)

    @cached_property
    def is_a_line(self) -> bool:
        return (
            not self.is_a_list and self.size <= LONGEST_LINE and not any("\n" in text for text in self.firsts)
        )

    def cut(self, view: View, entry: int = 0, cut: str = "", split: str = "") -> Column:
        cuts, way = (cut,) * bool(cut), self.locator
        values = tuple(tuple(cut_up(found, entry, cuts, split)) for found in self.values)
        locator = way._replace(entry=entry or way.entry, cuts=way.cuts + cuts, split=split)
        return Column(locator, values, self.form, self.slot, self.label, self, view)


def _is_a_fixture(child: Slot, parent: Slot) -> bool:
    """Whether a slot is a part of the template, as opposed to markup that an author happened to use."""
    assert child.step
    step, tag = child.step, child.first.tag
    if not step.is_by_its_mark:
        is_an_authors = step.is_ranked and tag in INLINE | _OF_PROSE
        return child.count >= NEARLY_ALL * parent.count and not step.is_a_list and not is_an_authors
    least = NEARLY_ALL if tag in _OF_PROSE and step.is_a_list else 0.5
    return len(child.elements) >= least * len(parent.elements) and not (tag == "p" and step.is_a_list)


def _is_amid_prose(slot: Slot) -> bool:
    """Whether a slot is a plain list, heading or the like between two paragraphs, and so a part of their text."""
    sides = (slot.first.itersiblings("p"), slot.first.itersiblings("p", preceding=True))
    is_plain = slot.first.tag in _OF_PROSE and not slot.first.get("class")
    return is_plain and all(next(side, None) is not None for side in sides)


def fixtures_of(slot: Slot) -> list[Slot]:
    return [child for child in slot.children if _is_a_fixture(child, slot)]


def blocks_of(slot: Slot) -> list[Slot]:
    """Return the fixtures that could not be a part of a text."""
    return [child for child in fixtures_of(slot) if child.first.tag not in _OF_PROSE]


def _has_text_beside(parent: Element, taken: set[Element]) -> bool:
    if any(tidy(text or "") for text in (parent.text, *(child.tail for child in parent))):
        return True
    return any(
        text_of(child)
        for child in parent.iterchildren("*")
        if child not in taken and child.tag not in NO_TEXT
    )


def is_all_in(slot: Slot, parts: Iterable[Slot]) -> bool:
    """Whether some of a slot's children have all of its text."""
    taken = {element for part in parts for element in part.all_elements}
    return not any(_has_text_beside(parent, taken) for parent in slot.all_elements)


def _union_of(children: list[Slot]) -> str:
    return " | ".join(child.step.xpath for child in children if child.step)


def _attribute_of(element: Element, name: str) -> str:
    return text_of(element.get(name, ""))


def _is_loaded_by_a_script(element: Element) -> bool:
    """Whether an element is a custom one whose `src` names no picture."""
    tag = str(element.tag)
    return "-" in tag and "img" not in tag and "image" not in str(guess_type(element.get("src", ""))[0])


class SlotColumns:
    """Reads the columns of an alignment."""

    def __init__(self, alignment: Alignment) -> None:
        self._alignment = alignment
        self._texts: dict[Element, str] = {}
        self._parts: dict[Element, str] = {}
        for slot in alignment.constants:
            for alike in zip(*slot.elements.values(), strict=False):
                share_text(alike, self._parts)
        labels = (label for heading in alignment.headings for label in heading.locator.text.split(SPELLINGS))
        starts = (
            re.escape(label[:-1]) + " ?[:：]" if label.endswith(":") else re.escape(label) + "$"
            for label in labels
        )
        self._label_at_a_line_start = re.compile(f"^(?:{'|'.join(starts) or '(?!)'})", re.MULTILINE)

    def __iter__(self) -> Iterator[Column]:
        for slot in self._alignment.slots:
            for locator, form, read in self._readings(slot):
                values = tuple(
                    tuple(filter(None, map(read, slot.elements.get(number, ()))))
                    for number in range(len(self._alignment.scopes))
                )
                if any(values):
                    yield (column := Column(locator, values, form, slot, slot.label))
                    yield from self._lead_of(column)

    def _text_of(self, element: Element) -> str:
        if element not in self._texts:
            self._texts[element] = value_of(element, self._parts)
        return self._texts[element]

    def _rest_of(self, element: Element, omit: str) -> str:
        return tidy(text_of(element, self._parts, set(nodes_at(element, omit))))

    def _readings(self, slot: Slot) -> Iterator[tuple[Locator, Form, Callable[[Element], str]]]:
        if slot.caption and slot.first.tag == "a":
            yield slot.below("@href"), Form.ADDRESS, partial(_attribute_of, name="href")
            return
        if slot.first.tag not in ("html", "head", "meta"):
            yield slot.locator, Form.TEXT, self._text_of
        yield from self._attributes(slot)
        for omit in self._omissions(slot):
            yield slot.locator._replace(omit=omit), Form.REST, partial(self._rest_of, omit=omit)

    def _forms_of_attributes(self, elements: list[Element]) -> dict[str, Form]:
        """An element without text may be an icon, whose caption or class a visitor sees."""
        first = elements[0]
        if first.tag in ("meta", "link") and not first.get("itemprop"):
            return dict.fromkeys(_ATTRIBUTES, Form.METADATA)
        if _is_loaded_by_a_script(first):
            return {name: form for name, form in _ATTRIBUTES.items() if name != "src"}
        if any(map(self._text_of, elements)):
            return _ATTRIBUTES
        is_an_icon = first.tag in ("i", "span", "svg") and not len(first)
        return _ATTRIBUTES | _OF_ICONS | ({"class": Form.ICON} if is_an_icon else {})

    def _attributes(self, slot: Slot) -> Iterator[tuple[Locator, Form, Callable[[Element], str]]]:
        elements = [element for found in slot.elements.values() for element in found[:3]]
        forms = self._forms_of_attributes(elements)
        for name in sorted({str(name) for element in elements for name in element.attrib} & forms.keys()):
            yield slot.below(f"@{name}"), forms[name], partial(_attribute_of, name=name)

    def _omissions(self, slot: Slot) -> list[str]:
        """Return what to leave out of an element: the template's texts, its blocks too, or all of its fixtures."""
        if slot.first.tag in ("html", "head"):
            return []
        constants = [child for child in slot.children if self._is_the_templates(child)]
        choices = (
            list(dict.fromkeys((*constants, *parts)))
            for parts in ([], blocks_of(slot), filterfalse(_is_amid_prose, fixtures_of(slot)))
        )
        useful = (parts for parts in choices if parts and not is_all_in(slot, parts))
        return sorted(set(map(_union_of, useful)))

    def _is_the_templates(self, slot: Slot) -> bool:
        """Whether a slot has one of a few short texts, such as a button or a caption."""
        if _is_amid_prose(slot):
            return False
        texts = {self._text_of(found[0]) for found in slot.elements.values()}
        is_short = 0 < max(map(len, texts)) <= LONGEST_LABEL and slot.count == len(slot.elements)
        return (
            is_short
            and len(texts) * _USES_OF_A_CONSTANT <= slot.count
            and not (slot.step and slot.step.is_ranked)
        )

    def _lead_of(self, column: Column) -> Iterator[Column]:
        """Yield the text that stands before a block's first label, if the block usually has both."""
        if column.form not in (Form.TEXT, Form.REST) or column.is_a_list:
            return
        found = [match for text in column.firsts if (match := self._label_at_a_line_start.search(text))]
        if 2 * sum(match.start() > 0 for match in found) > len(column.firsts):
            labels = [label for label, _ in Counter(match[0] for match in found).most_common(_MOST_ENDS)]
            lead = column.cut(View.PART, cut=rf"^(.*?)(?:(?:^|\n)(?:{'|'.join(map(escaped, labels))})|$)")
            yield from [replace(lead, form=Form.LEAD, source=None, view=None)] * bool(lead.firsts)


def _brittleness(column: Column) -> tuple[object, ...]:
    """Of ways to the same values, a label outlasts a redesign, and a wider element keeps a second entry.

    A rank, such as the third breadcrumb, gives another value without a sign on a page that has one sibling more.
    """
    way = column.locator
    steps = f"{way.text}/{way.within}".strip("/.").count("/") if way.kind != "section" else bool(way.within)
    is_hidden = column.form in (Form.METADATA, Form.DATA) or way.text == "//title"
    is_a_heading = column.slot is not None and column.slot.first.tag == "h1"
    ranks = way.text.count("][") + way.text.endswith(("[1]", "[2]", "[3]", "[last()]"))
    return (
        is_hidden,
        column.form is Form.ICON,
        len(column.sources),
        column.form in (Form.REST, Form.LEAD),
        not is_a_heading,
        not (column.slot and column.slot.caption),
        way.kind != "section",
        _A_RANK.search(way.text) is not None,
        steps + ranks,
    )


def without_twins(columns: Iterable[Column]) -> list[Column]:
    """Return the soundest of the columns with equal values. The others become its twins."""
    same: dict[Values, list[Column]] = {}
    for column in columns:
        same.setdefault(column.values, []).insert(0, column)
    found = []
    for equal in same.values():
        # An inner element comes after its wrappers, and so wins a tie.
        best, *twins = sorted(equal, key=_brittleness)
        best.twins = twins
        found.append(best)
    return found
