"""Finding the groups of like blocks on a page, and which of them is its list."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, pairwise, takewhile
from math import sqrt
from statistics import fmean, median
from typing import Any, Generic, TypeVar

from sitecluster.page.html import HEADINGS, Element, first_class, lineage
from sitecluster.page.layout import OTHERS_WORDS
from sitecluster.page.money import amounts_in
from sitecluster.page.page import Page
from sitecluster.page.tables import Table
from sitecluster.page.text import NO_TEXT, words_about

AnyPage = TypeVar("AnyPage", bound=Page)
BlockKind = int
"""A number that elements share if they and their ancestors have like tags and classes."""
_LIST_TAGS = frozenset(("li", "tr", "article", "dt", "dd", "tbody"))
_UNSEEN = NO_TEXT | {"head"}
_NO_ROWS = frozenset(
    ("td", "th", "br", "option", "img", "input", "button", "label", "b", "i", "strong", "em")
)
_OF_A_PLACE = re.compile(r"(?i)\d{3}|odd|even|first|last|active|current|selected|sticky|^alt|^(?:bg|row)\d$")
_BESIDE = re.compile(
    r"(?:^|[\s_-])(?:side-?bar|widgets?|filters?|facets?|pagination|pager|breadcrumbs?|tags|share|social)(?:$|[\s_-])"
)
_TURNING = re.compile(r"carousel|slider|swiper|slick|featured|popular|trending")
# What makes a block weigh as a record. Its text counts by its root, up to a limit.
_MOST_TEXT = 300
_FOR_PICTURE, _FOR_PRICE, _FOR_HEADING = 5, 5, 4
# A group weighs this much less where it stands beside the content, in a box of other pages, or has no links.
_IN_A_SIDE_BAR, _IN_A_BOX, _WITHOUT_LINKS = 0.1, 0.3, 0.6
_COMPARED_GROUPS, _LOOKED_AT_ROWS, _LOOKED_AT_PARTS = 12, 24, 120
# Blocks are alike if they share this much of their inner markup.
_ALIKE = 0.4
# Filters and menus have shorter texts than this.
_A_LINE = 40
# A block only gathers rows if they have this share of its text.
_GATHERED = 0.6


@lru_cache(maxsize=1 << 14)
def _classes(said: str) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(said.split()) if not _OF_A_PLACE.search(name))


def _class_among(
    tag: object, names: tuple[str, ...], shared: Counter[tuple[object, str]], tags: Counter[object]
) -> str:
    """The class that says what an element is: one that its siblings have too, if there is one."""
    best = max(names, key=lambda name: shared[tag, name], default="")
    return best if tag not in _LIST_TAGS or 2 * shared[tag, best] > tags[tag] else ""


def shape_of(element: Element) -> set[tuple[object, str]]:
    parts = islice(element.iterdescendants("*"), _LOOKED_AT_PARTS)
    return {(part.tag, first_class(part)) for part in parts}


def _likeness(one: set[tuple[object, str]], other: set[tuple[object, str]]) -> float:
    return len(one & other) / len(one | other) if one or other else 1.0


def _has_period(shapes: list[set[tuple[object, str]]], period: int) -> bool:
    """Whether each row is so many blocks that follow each other with one tag."""
    repeats = list(map(_likeness, shapes, shapes[period:]))
    steps = map(_likeness, shapes[::period], shapes[1::period])
    return len(repeats) >= period and min(repeats) > _ALIKE > max(steps)


def _with_like_siblings(members: list[Element], usual: set[tuple[object, str]]) -> Iterator[Element]:
    known = set(members)
    for parent in dict.fromkeys(next(member.iterancestors()) for member in members):
        for sibling in parent.iterchildren(str(members[0].tag)):
            if sibling in known or (len(usual) > 2 and _likeness(shape_of(sibling), usual) > 0.6):
                yield sibling


@dataclass(eq=False)
class Group:
    """Like blocks of one page."""

    blocks: Blocks[Any]
    kind: BlockKind
    members: list[Element]

    @cached_property
    def _sample(self) -> list[Element]:
        return self.members[:: 1 + len(self.members) // _LOOKED_AT_ROWS]

    @cached_property
    def lead(self) -> float:
        """The share of members that have a link of their own in one place, and no other link in that place."""
        blocks, places = self.blocks, defaultdict(list)
        for member in self._sample:
            hrefs_by_kind = defaultdict(set)
            for link in islice(member.iter("a"), 60):
                if link in blocks.kinds and blocks.layout.leads_away(link):
                    hrefs_by_kind[blocks.kinds[link]].add(link.get("href", "").partition("#")[0])
            for kind, hrefs in hrefs_by_kind.items():
                places[kind].append(hrefs)
        distinct = (len({min(hrefs) for hrefs in sets if len(hrefs) == 1}) for sets in places.values())
        return max(distinct, default=0) / len(self._sample)

    @cached_property
    def cells(self) -> int:
        """How many kinds of text most members have."""
        kinds = Counter[object]()
        for member in self._sample:
            parts = islice(member.iterdescendants("*"), _LOOKED_AT_PARTS)
            ranks = Counter(self.blocks.kinds.get(part) for part in parts if (part.text or "").strip())
            del ranks[None]
            # Text on a line of its own is a part too. The lines of a poem count as one.
            ranks[-1] = any((line.tail or "").strip() for line in member.iterchildren("br"))
            kinds.update((kind, rank) for kind, count in ranks.items() for rank in range(min(count, 4)))
        return sum(count > 0.6 * len(self._sample) for count in kinds.values())

    @cached_property
    def table(self) -> Table | None:
        """That of its members, unless they are rows of headings that each start an entry."""
        are_rows = self.members[0].tag == "tr" and any(row.find("td") is not None for row in self._sample)
        table = next(self.members[0].iterancestors("table"), None) if are_rows else None
        return None if table is None else Table(table)

    @cached_property
    def standing(self) -> float:
        layout, first = self.blocks.layout, self.members[len(self.members) // 2]
        if layout.is_in_frame(first) or layout.is_hidden(first):
            return _IN_A_SIDE_BAR / 2
        above = list(filter(self.blocks.is_a_part, lineage(first)))
        words = " ".join(map(words_about, above[1:]))
        if _BESIDE.search(words) or any(element.tag == "aside" for element in above):
            return _IN_A_SIDE_BAR
        return _IN_A_BOX if OTHERS_WORDS.search(words) or _TURNING.search(words) else 1.0

    @cached_property
    def weight(self) -> float:
        return float(
            fmean(map(self.blocks.weight_of, self._sample)) ** 2 * len(self.members) ** 0.85 * self.standing
        )

    @cached_property
    def merit(self) -> float:
        """How likely the members are the page's records. Paragraphs are not, and nor are a grid's lines of several cards."""
        shapes = list(map(shape_of, self._sample))
        likeness = median(_likeness(*pair) for pair in pairwise(shapes)) if len(shapes) > 1 else 1
        has_headings = self.table is not None and len(self.table.headings) > 1
        if has_headings or (self.lead > 0.6 and not self._is_prose):
            return self.weight * max(self.lead, has_headings) * (0.5 + likeness / 2)
        is_labelled = self.members[0].tag == "tr" and len(self.members[0]) <= 2
        has_parts = self.cells + bool(self.siblings) > 1 and not is_labelled and likeness >= _ALIKE
        return self.weight * _WITHOUT_LINKS * likeness * has_parts

    @property
    def _is_prose(self) -> bool:
        return self.members[0].tag == "p" and self.cells < 2 and self.size > 3 * self.linked_size

    @cached_property
    def size(self) -> int:
        return sum(self.blocks.sizes[part] for member in self.members for part in self.parts_of(member))

    @property
    def linked_size(self) -> int:
        return sum(self.blocks.sizes.get(link, 0) for member in self.members for link in member.iter("a"))

    def _gaps(self) -> Iterator[list[Element]]:
        """Yield the siblings that stand between a member and the next."""
        for member in self._sample:
            following = list(islice(member.itersiblings("*"), 12))
            if not self._members.isdisjoint(following):
                yield list(takewhile(lambda element: element not in self._members, following))

    @cached_property
    def _run(self) -> tuple[int, int]:
        """How many siblings before a member, and after it, belong to its row."""
        gaps, before = list(self._gaps()), 0
        if len(gaps) < 2 or fmean(any(map(self.blocks.sizes.get, gap)) for gap in gaps) < 0.7:
            return 0, 0
        for at, element in enumerate(islice(self.members[0].itersiblings("*", preceding=True), 4), 1):
            if not all(len(gap) >= at and self.blocks.are_alike(gap[-at], element) for gap in gaps):
                break
            before = at
        return before, max(map(len, gaps)) - before

    @property
    def siblings(self) -> int:
        return sum(self._run)

    @cached_property
    def starts(self) -> list[Element]:
        """The first element of each row."""
        if self.table is not None and self.table.headings:
            tables = dict.fromkeys(next(member.iterancestors("table")) for member in self.members)
            alike = (table for table in map(Table, tables) if table.headings == self.table.headings)
            return [row for table in alike for row in table.body]
        before = self._run[0]
        return [
            [member, *islice(member.itersiblings("*", preceding=True), before)][-1] for member in self.members
        ]

    def parts_of(self, member: Element) -> list[Element]:
        before, after = self._run
        following = takewhile(
            lambda element: element not in self._members, islice(member.itersiblings("*"), after)
        )
        parts = (*islice(member.itersiblings("*", preceding=True), before), member, *following)
        return [part for part in parts if part in self.blocks.sizes]

    @cached_property
    def _members(self) -> set[Element]:
        return set(self.members)

    def gathers(self, inner: Group) -> bool:
        """Whether its members are only headings with some rows each, as the days of a schedule are."""
        is_of_rows = (
            inner.cells > 1
            and inner.standing >= self.standing
            and len(inner.members) >= 1.5 * len(self.members)
        )
        has_headings = all(self.blocks.marks_of(member) & 2 for member in self._sample)
        is_filled = inner.size >= _GATHERED * self.size and all(map(self.holds, inner._sample))
        return is_of_rows and has_headings and self.lead <= 0.6 and is_filled

    def holds(self, element: Element) -> bool:
        return not self._parts.isdisjoint(lineage(element))

    @cached_property
    def _parts(self) -> set[Element]:
        return {part for member in self.members for part in self.parts_of(member)}


class Blocks(Generic[AnyPage]):
    """One page's elements, each with its kind and the amount of its text that is not on the template's other pages."""

    def __init__(self, page: AnyPage, constant: Container[str], numbering: dict[object, BlockKind]) -> None:
        """Pages that share a `numbering` give like elements the same kinds."""
        self.page, self.layout = page, page.layout
        self.kinds: dict[Element, BlockKind] = {page.root: 0}
        self._of_kind: dict[BlockKind, list[Element]] = defaultdict(list)
        order = [page.root]
        for parent in order:
            if len(parent) and (parent.tag not in ("nav", "footer") or parent in self.layout.above_heading):
                order += self._number_children(parent, numbering)
        self.sizes: dict[Element, int] = dict.fromkeys(order, 0)
        self._marks: dict[Element, int] = dict.fromkeys(order, 0)
        self._own_texts = [(t, e) for t, e in self.layout.texts if e in self.sizes and t not in constant]
        self._add_up(order)

    def _add_up(self, order: list[Element]) -> None:
        """Give each element the size and the marks of all that it holds. In `order`, parents come first."""
        for text, element in self._own_texts:
            self.sizes[element] += len(text)
            self._marks[element] |= len(text) < 40 and bool(amounts_in(text))
        for element in reversed(order[1:]):
            parent = next(element.iterancestors())
            is_heading = element.tag in HEADINGS and self.sizes[element] > 0
            self._marks[element] |= 2 * is_heading | 4 * (element.tag == "img")
            self.sizes[parent] += self.sizes[element]
            self._marks[parent] |= self._marks[element]

    def _number_children(self, parent: Element, numbering: dict[object, BlockKind]) -> list[Element]:
        children = [element for element in parent.iterchildren("*") if element.tag not in _UNSEEN]
        classes = [_classes(child.get("class", "")) for child in children]
        tags, shared = Counter[object](), Counter[tuple[object, str]]()
        for element, names in zip(children, classes, strict=True) if len(children) > 1 else ():
            tags[element.tag] += 1
            shared.update((element.tag, name) for name in names)
        for child, names in zip(children, classes, strict=True):
            name = _class_among(child.tag, names, shared, tags) if shared else "".join(names[:1])
            key = self.kinds[parent], child.tag, name
            kind = self.kinds[child] = numbering.setdefault(key, len(numbering) + 1)
            self._of_kind[kind].append(child)
        return children

    def are_alike(self, one: Element, other: Element) -> bool:
        """Whether two elements are of one kind, and share some of their inner markup."""
        return self.kinds.get(one) == self.kinds.get(other) and _likeness(shape_of(one), shape_of(other)) > 0

    def is_a_part(self, element: Element) -> bool:
        """Whether an element is a part of the page, and no wrapper around its heading or most of its text."""
        return element not in self.layout.above_heading and 4 * self.sizes[element] < 3 * self.own_size

    def size_before(self, element: Element) -> int:
        """The amount of text between the heading and an element."""
        layout = self.layout
        places = range(
            0 if layout.heading is None else layout.place_of(layout.heading) + 1, layout.place_of(element)
        )
        return sum(
            len(t)
            for t, e in self._own_texts
            if layout.place_of(e) in places and len(t) > _A_LINE and layout.is_own(e)
        )

    @cached_property
    def own_size(self) -> int:
        """The amount of text outside the site's frame."""
        layout = self.layout
        return sum(
            len(t) for t, e in self._own_texts if not layout.is_in_frame(e) and not layout.is_hidden(e)
        )

    def marks_of(self, element: Element) -> int:
        """Bits for whether an element holds a price, a heading and a picture."""
        return self._marks[element]

    def weight_of(self, element: Element) -> float:
        marks = self._marks[element]
        bonus = _FOR_PRICE * (marks & 1) + _FOR_HEADING * (marks >> 1 & 1) + _FOR_PICTURE * (marks >> 2)
        return sqrt(min(self.sizes[element], _MOST_TEXT)) + bonus

    def _members(self, elements: list[Element]) -> list[Element]:
        """Return them without the empty ones, and with the like siblings that another class set apart."""
        filled = [element for element in elements if self.sizes[element] or self._marks[element]]
        if len(filled) < 2:
            return []
        shapes = list(map(shape_of, filled[:_LOOKED_AT_ROWS]))
        for period in (2, 3):
            if _has_period(shapes, period):
                return filled[::period]
        return list(_with_like_siblings(filled, usual=shapes[len(shapes) // 2]))

    def _repeated(self) -> Iterator[Group]:
        for kind, elements in self._of_kind.items():
            is_repeated = len(elements) > 1 and len(elements) >= 1.3 * len({e.getparent() for e in elements})
            if is_repeated and elements[0].tag not in _NO_ROWS and any(map(self.sizes.get, elements)):
                yield Group(self, kind, elements)

    @cached_property
    def groups(self) -> list[Group]:
        """The likeliest lists first."""
        groups, above_heading = [], self.layout.above_heading.keys()
        for rough in sorted(self._repeated(), key=lambda group: -group.weight)[:_COMPARED_GROUPS]:
            group = Group(self, rough.kind, self._members(rough.members))
            if group.members and group.merit and above_heading.isdisjoint(group.members[1:]):
                groups.append(group)
        rows = (group for group in groups if not any(map(group.gathers, groups)))
        return sorted(rows, key=lambda group: -group.merit)
