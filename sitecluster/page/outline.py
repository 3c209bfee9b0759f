"""The one walk of a page's tree. It gives the page's terms, its facts, and the place of each element."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lxml import etree

from sitecluster.errors import LimitError
from sitecluster.hashing import text_number
from sitecluster.page.html import Element, some_children
from sitecluster.page.terms import (
    CARRYING,
    MAX_ELEMENTS,
    NAMING_ATTRIBUTES,
    Place,
    Places,
    StructureReader,
    Terms,
)

Fact = tuple[int, int, str]
"""The number of its tag path, that of its place (the path with its classes), and its value."""
# More than this says nothing further about a page, and only costs time.
MAX_FACTS = 4000
_LONGEST_SCRIPT = 200_000
_DATA_ATTRIBUTES = etree.XPath("/descendant::*/@*[starts-with(local-name(), 'data-')]")
# A string, number or name in JSON or JavaScript, and the sign after it that makes it a key.
_LITERAL = re.compile(
    r"""("[^"\\]*+(?:\\.[^"\\]*+)*+"|'[^'\\]*+(?:\\.[^'\\]*+)*+'|-?\d[\d.]*+|[\w$]++)\s*+([:=])?"""
)
# Past this many bytes a page has far more facts than are kept, so walking all of it would only cost time.
VERY_LARGE = 500_000
# A block of the site's frame has at least so many bytes. It shows within a few pages whether one repeats.
_SMALLEST_BLOCK, _DEEPEST_BLOCK, _TRIES, _PAGES_BETWEEN_TRIES = 1500, 15, 4, 100


class Outline(NamedTuple):
    terms: Terms
    shown: list[Fact]
    """The pieces of text that a visitor sees."""
    facts: list[Fact]
    """Those, and the addresses of media, the metadata and the values in embedded JSON."""
    places: Places
    """While they are held, lxml need not make the elements' Python objects again, for us or for the spider."""


def _values_in(code: str) -> list[Fact]:
    """The values in a script or attribute, each in the place of the key before it."""
    facts, place = [], 0
    for literal, sign in _LITERAL.findall(code[:_LONGEST_SCRIPT]):
        if sign:
            place = text_number(literal)
        elif not literal[0].isalpha():
            facts.append((place, place, literal.strip("\"'")))
    return facts


def _embedded(code: str) -> list[Fact]:
    reader, key = StructureReader.shared(), hash(code)
    facts: list[Fact] | None = reader.repeated.get(key)
    return reader.keep_if_repeated(key, _values_in(code)) if facts is None else facts


def _spread(facts: list[Fact]) -> list[Fact]:
    return facts[:: 1 + len(facts) // MAX_FACTS]


def _carried_by(element: Element, place: Place) -> list[Fact]:
    if place.tag == "script":
        return _embedded(element.text or "")
    return [
        (place.path_id, text_number(name + element.get("name", ""), place.id), value)
        for name in CARRYING[place.tag]
        if (value := element.get(name))
    ]


def _in_data_attributes(root: Element) -> list[Fact]:
    facts = []
    for value in _DATA_ATTRIBUTES(root)[:MAX_FACTS]:
        number = text_number(value.attrname)
        facts += _embedded(str(value)) if value[:1] in "{[" else [(number, number, str(value))]
    return facts


class _Block(NamedTuple):
    """What the walk found inside an element."""

    shown: list[Fact]
    carried: list[Fact]
    places: set[Place]
    elements: int


class _Walk:
    """Reads a tree. A large block that an earlier page had too, such as a menu, is not entered again."""

    def __init__(self, with_facts: bool, is_thinned: bool) -> None:
        self.reader, self.places = StructureReader.shared(), Places()
        self.shown: list[Fact] = []
        self.carried: list[Fact] = []
        self.met: list[Place] = []
        self.elements = 0
        self._with_facts, self._is_thinned = with_facts, is_thinned
        self.reader.pages += 1

    def _may_repeat(self, place: Place) -> bool:
        """To compare a block costs a tenth of a walk. So it is done where that has lately paid, and now and then anywhere."""
        page = self.reader.pages
        place.repeated_on = place.repeated_on or page
        return page - place.repeated_on < _TRIES or page % _PAGES_BETWEEN_TRIES < _TRIES

    def _take_known(self, key: object, place: Place) -> bool:
        if (block := self.reader.repeated.get(key)) is None:
            return False
        place.repeated_on = self.reader.pages
        self.shown += block.shown
        self.carried += block.carried
        self.met += block.places
        self.elements += block.elements - len(block.places)
        return True

    def _inside(self, element: Element, place: Place) -> Iterator[Element]:
        """Yield an element's children, unless they are known. The caller reads each with all below it."""
        markup = etree.tostring(element, with_tail=False)
        if len(markup) < _SMALLEST_BLOCK:
            place.is_large = False
            yield from element
        elif not self._take_known(key := (place, hash(markup), self._with_facts), place):
            shown, carried, met, count = len(self.shown), len(self.carried), len(self.met), self.count
            yield from element
            block = _Block(
                self.shown[shown:], self.carried[carried:], set(self.met[met:]), self.count - count
            )
            self.reader.keep_if_repeated(key, block)
            place.repeated_on = self.reader.pages if key in self.reader.repeated else place.repeated_on

    @property
    def count(self) -> int:
        return len(self.met) + self.elements

    def _children_of(self, element: Element, place: Place) -> Iterator[Element]:
        if self._is_thinned:
            return iter(some_children(element))
        return (
            self._inside(element, place)
            if place.is_large and place.depth < _DEEPEST_BLOCK and self._may_repeat(place)
            else iter(element)
        )

    def read(self, root: Element) -> None:
        reader, places, met, with_facts = self.reader, self.places, self.met, self._with_facts
        name_of, shown = NAMING_ATTRIBUTES.get, self.shown
        parent, siblings = reader.top(), iter([root])
        above: list[tuple[Place, Iterator[Element]]] = []
        while True:
            for element in siblings:
                tag = element.tag
                key = (tag, element.get(b"class"), element.get(name_of(tag, b"id")))  # type: ignore[arg-type]
                place = places[element] = parent.children.get(key) or reader.place_in(parent, key, len(met))
                met.append(place)
                if with_facts:
                    if place.shows and (text := element.text) and (text := text.strip()):
                        shown.append((place.path_id, place.id, text))
                    if (text := element.tail) and (text := text.strip()):
                        shown.append((place.path_id, place.id, text))
                    if place.carries:
                        self.carried += _carried_by(element, place)
                if len(element):
                    above.append((parent, siblings))
                    parent, siblings = place, self._children_of(element, place)
                    break
            else:
                if not above:
                    return
                parent, siblings = above.pop()


def walk(root: Element, with_facts: bool = True, is_thinned: bool = False) -> Outline:
    """With `is_thinned`, only some of each long run of siblings are read. The tree is not changed."""
    (found := _Walk(with_facts, is_thinned)).read(root)
    if found.count > MAX_ELEMENTS:
        raise LimitError(f"a page has more than {MAX_ELEMENTS:,} elements")
    shown, carried = _spread(found.shown), found.carried + (_in_data_attributes(root) if with_facts else [])
    return Outline(
        found.reader.terms(root, set(found.met), found.count), shown, shown + _spread(carried), found.places
    )
