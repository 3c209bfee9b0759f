"""Telling an element's children apart by their marks and not by their order, so that blocks may be missing or move."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, pairwise
from statistics import fmean
from typing import NamedTuple

from sitecluster.page.html import Element, first_class

NEARLY_ALL = 0.9
"""The share of cases that counts as all of them, since a few pages are always odd."""
_PLAIN_TAG = re.compile(r"[a-z][a-z0-9-]*")
PLAIN_VALUE = re.compile(r"[^\"\x00-\x1f]{1,80}")
"""A text that can stand between the quotes of an XPath."""
# These hold a value or say how an element looks. All other attributes may mark its place.
_NO_MARKS = frozenset(
    ("class", "style", "href", "src", "srcset", "alt", "title", "value", "content", "datetime")
)
_NO_MARKS |= {"width", "height", "align", "valign", "border", "target", "loading", "tabindex", "checked"}
_NAMING = ("itemprop", "property", "id", "name", "data-testid", "rel")
# Neighbours are the entries of a list if they share this much of their inner markup.
_ALIKE = 0.4
_USUAL = 0.75
# More siblings than this are not told apart by their rank.
_MOST_RANKS = 12
_COMPARED_PARTS, _COMPARED_ENTRIES = 30, 4


class Mark(NamedTuple):
    """An XPath predicate that some of the siblings with one tag meet."""

    strength: int
    """The lower, the likelier it is to say what an element is."""
    test: str
    word: str = ""
    """What the markup calls the element."""

    @property
    def is_a_name(self) -> bool:
        return self.strength < _ANY.strength

    @property
    def is_by_first_child(self) -> bool:
        return self.strength == _BY_FIRST_CHILD

    @property
    def predicate(self) -> str:
        return self.test and f"[{self.test}]"


_BY_NAME, _BY_CLASS, _BY_ATTRIBUTE, _BY_LABEL, _BY_FIRST_CHILD = 0, 1, 2, 4, 5
_ANY = Mark(3, "")


class Child(NamedTuple):
    scope: int
    """The number of its page or row."""
    element: Element
    marks: frozenset[Mark]


class Step(NamedTuple):
    """An XPath step, and the children that it finds."""

    xpath: str
    children: list[Child]
    mark: Mark
    is_ranked: bool = False
    is_an_entry: bool = False
    """Whether it finds one or all of several siblings that are built alike."""
    is_a_list: bool = False
    is_entered: bool = True
    """Whether its children are aligned in turn. They are not where other steps find the same elements."""

    @property
    def is_of_fields(self) -> bool:
        """Whether it lists siblings that are each a slot of their own."""
        return self.is_a_list and not self.is_entered

    @property
    def is_by_its_mark(self) -> bool:
        """Whether it goes by an attribute or a label, and not by rank or build."""
        return bool(self.mark.test) and not self.is_ranked and not self.mark.is_by_first_child


def tag_test(tag: str) -> str:
    return tag if _PLAIN_TAG.fullmatch(tag) else f'*[name()="{tag}"]' if PLAIN_VALUE.fullmatch(tag) else "*"


def _marks_by_attributes(attributes: dict[str, str]) -> Iterator[Mark]:
    for name, value in attributes.items():
        if name not in _NO_MARKS and _PLAIN_TAG.fullmatch(name) and PLAIN_VALUE.fullmatch(value):
            is_a_name = name in _NAMING
            yield Mark(_BY_NAME if is_a_name else _BY_ATTRIBUTE, f'@{name}="{value}"', value * is_a_name)
    if PLAIN_VALUE.fullmatch(classes := attributes.get("class", "")):
        yield Mark(_BY_ATTRIBUTE, f'@class="{classes}"', classes)
    yield from (Mark(_BY_CLASS, f'has-class("{n}")', n) for n in classes.split() if PLAIN_VALUE.fullmatch(n))


@lru_cache(maxsize=1 << 12)
def _marks(attributes: tuple[tuple[str, str], ...], label: str, first_tag: str) -> frozenset[Mark]:
    marks = [_ANY, *_marks_by_attributes(dict(attributes))]
    if PLAIN_VALUE.fullmatch(label):
        marks.append(Mark(_BY_LABEL, f'starts-with(normalize-space(), "{label}")'))
    if first_tag:
        marks.append(Mark(_BY_FIRST_CHILD, f"*[1][self::{tag_test(first_tag)}]"))
    return frozenset(marks)


def marks_of(element: Element, label: str) -> frozenset[Mark]:
    """`label` is the one that the element's text starts with, if any."""
    attributes = tuple(pair for pair in element.items() if pair[0] == "class" or pair[0] not in _NO_MARKS)
    return _marks(attributes, label, next((str(child.tag) for child in element.iterchildren("*")), ""))


def _build_of(element: Element) -> set[object]:
    parts = islice(element.iterdescendants("*"), _COMPARED_PARTS)
    return {None, *((part.tag, first_class(part)) for part in parts if len(part) or part.get("class"))}


def _are_alike(groups: Sequence[list[Child]]) -> bool:
    builds = ([_build_of(child.element) for child in group[:_COMPARED_ENTRIES]] for group in groups[:50])
    likeness = [len(one & other) / len(one | other) for group in builds for one, other in pairwise(group)]
    return bool(likeness) and fmean(likeness) >= _ALIKE


def _is_even(groups: Sequence[list[Child]], share: float = NEARLY_ALL) -> bool:
    """Whether nearly all parents have the same few children, as a record has its fields."""
    size, count = Counter(map(len, groups)).most_common(1)[0]
    return count >= share * len(groups) and size <= _MOST_RANKS


class Siblings:
    """The children with one tag of all the elements in a slot."""

    def __init__(self, tag: str, groups: list[list[Child]], is_wanted: Callable[[list[Child]], bool]) -> None:
        """`groups` has the children of each parent. Steps whose children are not wanted are left out."""
        self._tag, self._groups, self._is_wanted = tag_test(tag), groups, is_wanted
        self._marked: dict[Mark, list[list[Child]]] = defaultdict(list)
        for group in groups:
            by_mark = defaultdict(list)
            for child in group:
                for mark in child.marks:
                    by_mark[mark].append(child)
            for mark, children in by_mark.items():
                self._marked[mark].append(children)
        self._taken: dict[Element, Mark] = {}

    def _singles_and_kinds(self) -> tuple[list[Mark], list[Mark]]:
        """Return the recurring marks that one sibling has, and those that several share."""
        recurring = [mark for mark, groups in self._marked.items() if mark is _ANY or _recurs(groups)]
        singles = list(filter(self._is_single, recurring))
        return singles, [mark for mark in recurring if mark not in singles and mark.strength <= _ANY.strength]

    def steps(self) -> Iterator[Step]:
        singles, kinds = self._singles_and_kinds()
        by_marks, by_kinds = list(self._by_marks(singles)), list(self._by_kinds(kinds))
        entries = {child.element for step in by_kinds if step.is_an_entry for child in step.children}
        by_marks = [
            step._replace(is_an_entry=step.children[0].element in entries and not self._is_steady(step.mark))
            for step in by_marks
        ]
        return (step for step in (*by_marks, *by_kinds) if self._is_wanted(step.children))

    def _is_single(self, mark: Mark) -> bool:
        groups = self._marked[mark]
        return sum(len(group) == 1 for group in groups) >= NEARLY_ALL * len(groups)

    def _by_marks(self, marks: list[Mark]) -> Iterator[Step]:
        """Each child takes its most widespread mark that none of its siblings has."""
        is_even = _is_even(self._groups)
        for mark in sorted(marks, key=self._precedence):
            groups = self._marked[mark]
            children = [child for group in groups for child in group]
            is_by_chance = mark.is_by_first_child and (is_even or 2 * len(groups) < len(self._groups))
            if not is_by_chance and self._are_mostly_free(children):
                self._taken = dict.fromkeys((child.element for child in children), mark) | self._taken
                yield Step(self._tag + mark.predicate, children, mark, is_a_list=len(children) > len(groups))

    def _precedence(self, mark: Mark) -> tuple[object, ...]:
        """An element's first class tends to say what it is, and the later ones how it looks."""
        groups = self._marked[mark]
        classes = groups[0][0].element.get("class", "")
        return mark.is_by_first_child, -len(groups), mark.strength, classes.find(mark.word), mark

    def _are_mostly_free(self, children: list[Child]) -> bool:
        return 2 * sum(child.element not in self._taken for child in children) > len(children)

    def _is_steady(self, mark: Mark | None) -> bool:
        """Whether most parents have a child with a mark. A mark with a number only counts entries."""
        return (
            mark is not None
            and 2 * len(self._marked[mark]) > len(self._groups)
            and not re.search(r"\d", mark.word)
        )

    def _by_kinds(self, kinds: list[Mark]) -> Iterator[Step]:
        """The other children form a list if they are built alike, and else go by their rank."""
        by_children: dict[tuple[Element, ...], Mark] = {}
        for kind in sorted(kinds, key=lambda kind: (kind is _ANY, -sum(map(len, self._marked[kind])), kind)):
            by_children.setdefault(
                tuple(child.element for group in self._marked[kind] for child in group), kind
            )
        listed: set[Element] = set()
        for elements, kind in by_children.items():
            yield from self._of_kind(kind, is_new=listed.isdisjoint(elements))
            listed.update(elements)
            self._taken = dict.fromkeys(elements, kind) | self._taken

    def _are_entries(self, groups: list[list[Child]]) -> bool:
        """Two like siblings are more often two fields than a list, and a table's cells always are."""
        children = [child for group in groups for child in group]
        is_a_pair = _is_even(groups, _USUAL) and len(children) < 2.5 * len(groups)
        are_fields = sum(
            self._is_steady(self._taken.get(child.element)) for child in children
        ) >= _USUAL * len(children)
        return self._tag != "td" and not is_a_pair and not are_fields

    def _of_kind(self, kind: Mark, is_new: bool) -> Iterator[Step]:
        groups = self._marked[kind]
        children, free = (
            list(chain(*groups)),
            _those_of(groups, lambda child: child.element not in self._taken),
        )
        is_free, are_alike = self._are_mostly_free(children), _are_alike(groups)
        are_entries = are_alike and self._are_entries(groups)
        if are_alike or is_free:
            is_a_list = are_entries or all((are_alike, is_free, not _is_even(groups)))
            yield Step(
                self._tag + kind.predicate,
                children,
                kind,
                False,
                is_a_list,
                True,
                is_a_list and (is_free or is_new),
            )
        if free and (not are_entries or _is_even(free)):
            yield from self._by_ranks(kind, are_entries and is_free)

    def _taken_marks(self, kind: Mark) -> list[Mark]:
        """Return the marks by which some children of a kind have a step already."""
        marks = {self._taken.get(child.element) for child in chain(*self._marked[kind])}
        return sorted(mark for mark in marks if mark and mark.test)

    def _by_ranks(self, kind: Mark, are_entries: bool) -> Iterator[Step]:
        unlike = self._taken_marks(kind)
        if not (groups := _those_of(self._marked[kind], lambda child: child.marks.isdisjoint(unlike))):
            return
        xpath = self._tag + kind.predicate + "".join(f"[not({mark.test})]" for mark in unlike)
        for rank in range(min(max(map(len, groups)), _MOST_RANKS)):
            children = [group[rank] for group in groups if rank < len(group)]
            yield Step(f"{xpath}[{rank + 1}]", children, kind, True, are_entries)
        if not _is_even(groups):
            yield Step(f"{xpath}[last()]", [group[-1] for group in groups], kind, is_ranked=True)


def _those_of(groups: list[list[Child]], test: Callable[[Child], bool]) -> list[list[Child]]:
    return [found for group in groups if (found := list(filter(test, group)))]


def _recurs(groups: list[list[Child]]) -> bool:
    return groups[0][0].scope != groups[-1][0].scope
