"""A page's facts: each value that it shows or carries, with the place where it stands."""

import re
from functools import lru_cache

from lxml import etree

from sitecluster.hashing import text_number
from sitecluster.pages.html import Element
from sitecluster.pages.terms import Place

Fact = tuple[int, int, str]
"""The number of its tag path, that of its place (the path with its classes), and its value."""

# More than this says nothing further about a page, and only costs time.
MAX_FACTS = 4000
_LONGEST_SCRIPT = 200_000
_NOT_SHOWN = frozenset(("script", "style"))
_CARRYING = {"img": ("src", "alt"), "source": ("src", "srcset"), "meta": ("content",)} | dict.fromkeys(
    ("video", "audio", "iframe", "embed"), ("src",)
)
_DATA_ATTRIBUTES = etree.XPath("//*/@*[starts-with(name(), 'data-')]")
# A string, number or name in JSON or JavaScript, and the sign after it that makes it a key.
_LITERAL = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?\d[\d.]*|[\w$]+)\s*([:=])?""")


@lru_cache(maxsize=64)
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


def shown_facts(places: dict[Element, Place]) -> list[Fact]:
    """The pieces of text that a reader sees."""
    facts = []
    for element, place in places.items():
        if (text := element.text) and not text.isspace() and place.tag not in _NOT_SHOWN:
            facts.append((place.path_id, place.id, text.strip()))
        if (text := element.tail) and not text.isspace():
            facts.append((place.path_id, place.id, text.strip()))
    return _spread(facts)


def carried_facts(root: Element, places: dict[Element, Place]) -> list[Fact]:
    """The addresses of pictures and other media, metadata, and values in embedded JSON."""
    facts = []
    for element in root.iter("script", *_CARRYING):
        place = places[element]
        if place.tag == "script":
            facts += _embedded(element.text or "")
        for name in _CARRYING.get(place.tag, ()):
            if value := element.get(name):
                facts.append((place.path_id, text_number(name + element.get("name", ""), place.id), value))
    for value in _DATA_ATTRIBUTES(root)[:MAX_FACTS]:
        number = text_number(value.attrname)
        facts += _embedded(str(value)) if value[:1] in "{[" else [(number, number, str(value))]
    return _spread(facts)
