"""Answering many XPaths on one page, from an index of its elements."""

import re
from collections import defaultdict
from functools import lru_cache
from itertools import chain
from typing import Any

from lxml import etree

from sitecluster.page.html import Element

XML_SPACE = " \t\r\n"


# The starts that learned XPaths have. An index finds them; libxml2 would walk the page once for each.
_START = re.compile(
    r"""//([a-z][a-z0-9-]*)(?:\[(?:has-class\("([^"]*)"\)|@([a-z-]+)="([^"]*)"|normalize-space\(\)="([^"]*)")\])?(/.*)?"""
)


@lru_cache(maxsize=4096)
def compiled(xpath: str) -> etree.XPath:
    return etree.XPath(xpath, smart_strings=False)


@lru_cache(maxsize=4096)
def _plan(xpath: str) -> tuple[str, str, str, etree.XPath | None] | None:
    """The tag, the attribute and value that the first step asks for, and the rest."""
    if not (found := _START.fullmatch(xpath)) or "|" in (found[6] or ""):
        return None
    tag, name, attribute, value, label, rest = found.groups()
    tests = ("class", name), (attribute, value), ("text", label)
    test = next(filter(all, tests), (attribute or "", ""))
    return tag, *test, compiled("." + rest) if rest else None


def label_text(element: Element) -> str:
    """The text of an element that is plain enough to be a label."""
    if not len(element):
        return (element.text or "").strip(XML_SPACE)
    if len(element) > 1 or len(child := element[0]) or not isinstance(child.tag, str):
        return ""
    return f"{element.text or ''}{child.text or ''}{child.tail or ''}".strip(XML_SPACE)


class XPathIndex:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._by_tag: dict[object, list[Element]] = defaultdict(list)
        """While they are held, lxml need not make the elements' Python objects anew for each pass."""
        for element in root.iter():
            self._by_tag[element.tag].append(element)
        self.size = sum(map(len, self._by_tag.values()))
        self._indexes: dict[tuple[str, str], dict[str, list[Element]]] = {}

    def _index(self, tag: str, by: str) -> dict[str, list[Element]]:
        if (tag, by) not in self._indexes:
            index = self._indexes[tag, by] = defaultdict(list)
            for element in self._by_tag[tag]:
                value = label_text(element) if by == "text" else element.get(by, "") if by else ""
                for key in value.split() if by == "class" else [value]:
                    index[key].append(element)
        return self._indexes[tag, by]

    def nodes(self, xpath: str) -> list[Any]:
        if (plan := _plan(xpath)) is None:
            return nodes_at(self._root, xpath)
        tag, by, value, rest = plan
        starts = self._index(tag, by).get(value, [])
        # One start may stand inside another.
        return starts if rest is None else list(dict.fromkeys(chain.from_iterable(map(rest, starts))))


def nodes_at(element: Element, xpath: str) -> list[Any]:
    found: Any = compiled(xpath)(element)
    return found if isinstance(found, list) else [str(found)]
