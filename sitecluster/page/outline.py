"""The one walk of a page's tree. It gives the page's terms, its facts, and the place of each element."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lxml import etree

from sitecluster.errors import LimitError
from sitecluster.hashing import text_number
from sitecluster.page.html import Element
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
# Of a long run of siblings in a very large page, the first few are read, and about this many of the rest.
_FIRST, _SIBLINGS = 40, 300


class Outline(NamedTuple):
    terms: Terms
    shown: list[Fact]
    """The pieces of text that a visitor sees."""
    facts: list[Fact]
    """Those, and the addresses of media, the metadata and the values in embedded JSON."""
    places: Places
    """While they are held, lxml need not make the elements' Python objects again, for us or for the spider."""


@lru_cache(maxsize=256)
def _embedded(code: str) -> list[Fact]:
    """The values in a script or attribute, each in the place of the key before it."""
    facts, place = [], 0
    for literal, sign in _LITERAL.findall(code[:_LONGEST_SCRIPT]):
        if sign:
            place = text_number(literal)
        elif not literal[0].isalpha():
            facts.append((place, place, literal.strip("\"'")))
    return facts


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


def _some_children(element: Element) -> Iterator[Element]:
    step = 1 + len(element) // _SIBLINGS
    return iter(element if step == 1 else [*element[:_FIRST], *element[_FIRST:-1:step], element[-1]])


def walk(root: Element, with_facts: bool = True, is_thinned: bool = False) -> Outline:
    """With `is_thinned`, only some of each long run of siblings are read. The tree is not changed."""
    reader = StructureReader.shared()
    places = Places()
    shown: list[Fact] = []
    carried: list[Fact] = []
    name_of, children_of = NAMING_ATTRIBUTES.get, _some_children if is_thinned else iter
    parent, siblings = reader.top(), iter([root])
    above: list[tuple[Place, Iterator[Element]]] = []
    while True:
        for element in siblings:
            tag = element.tag
            key = (tag, element.get(b"class"), element.get(name_of(tag, b"id")))  # type: ignore[arg-type]
            place = places[element] = parent.children.get(key) or reader.place_in(parent, key, len(places))
            if with_facts:
                if place.shows and (text := element.text) and (text := text.strip()):
                    shown.append((place.path_id, place.id, text))
                if (text := element.tail) and (text := text.strip()):
                    shown.append((place.path_id, place.id, text))
                if place.carries:
                    carried += _carried_by(element, place)
            if len(element):
                above.append((parent, siblings))
                parent, siblings = place, children_of(element)
                break
        else:
            if not above:
                break
            parent, siblings = above.pop()
    if len(places) > MAX_ELEMENTS:
        raise LimitError(f"a page has more than {MAX_ELEMENTS:,} elements")
    if with_facts:
        carried += _in_data_attributes(root)
    shown = _spread(shown)
    return Outline(reader.terms(root, places.values()), shown, shown + _spread(carried), places)
