"""The one walk of a page's tree, which gives its structure terms and its facts."""

from collections.abc import Iterator
from typing import NamedTuple

from sitecluster.errors import LimitError
from sitecluster.pages.facts import Fact, carried_by, in_data_attributes, spread
from sitecluster.pages.html import Element
from sitecluster.pages.terms import MAX_ELEMENTS, NAMING_ATTRIBUTES, Place, Places, StructureReader, Terms

# Of a long run of siblings in a very large page, the first few are read, and about this many of the rest.
_FIRST, _SIBLINGS = 40, 300


class Walked(NamedTuple):
    terms: Terms
    shown: list[Fact]
    """The pieces of text that a reader sees."""
    carried: list[Fact]
    """The addresses of pictures and other media, metadata, and values in embedded JSON."""
    places: Places
    """While they are held, lxml need not make the elements' Python objects again, for us or for the spider."""


def _some_children(element: Element) -> Iterator[Element]:
    step = 1 + len(element) // _SIBLINGS
    return iter(element if step == 1 else [*element[:_FIRST], *element[_FIRST:-1:step], element[-1]])


def walk(root: Element, with_facts: bool = True, is_thinned: bool = False) -> Walked:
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
                    carried += carried_by(element, place)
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
        carried += in_data_attributes(root)
    return Walked(reader.terms(root, places.values()), spread(shown), spread(carried), places)
