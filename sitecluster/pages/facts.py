"""A page's facts: each value that it shows or carries, with the place where it stands."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from lxml import etree

from sitecluster.hashing import text_number
from sitecluster.pages.html import Element

if TYPE_CHECKING:
    from sitecluster.pages.terms import Place

Fact = tuple[int, int, str]
"""The number of its tag path, that of its place (the path with its classes), and its value."""

# More than this says nothing further about a page, and only costs time.
MAX_FACTS = 4000
_LONGEST_SCRIPT = 200_000
CARRYING = {"img": ("src", "alt"), "source": ("src", "srcset"), "meta": ("content",)} | dict.fromkeys(
    ("video", "audio", "iframe", "embed"), ("src",)
)
_DATA_ATTRIBUTES = etree.XPath("/descendant::*/@*[starts-with(local-name(), 'data-')]")
# A string, number or name in JSON or JavaScript, and the sign after it that makes it a key.
_LITERAL = re.compile(
    r"""("[^"\\]*+(?:\\.[^"\\]*+)*+"|'[^'\\]*+(?:\\.[^'\\]*+)*+'|-?\d[\d.]*+|[\w$]++)\s*+([:=])?"""
)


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


def spread(facts: list[Fact]) -> list[Fact]:
    return facts[:: 1 + len(facts) // MAX_FACTS]


def carried_by(element: Element, place: "Place") -> list[Fact]:
    if place.tag == "script":
        return _embedded(element.text or "")
    return [
        (place.path_id, text_number(name + element.get("name", ""), place.id), value)
        for name in CARRYING[place.tag]
        if (value := element.get(name))
    ]


def in_data_attributes(root: Element) -> list[Fact]:
    facts = []
    for value in _DATA_ATTRIBUTES(root)[:MAX_FACTS]:
        number = text_number(value.attrname)
        facts += _embedded(str(value)) if value[:1] in "{[" else [(number, number, str(value))]
    return facts
