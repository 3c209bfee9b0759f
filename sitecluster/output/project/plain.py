"""From what a selector found to a field's value."""

import json
import re
from contextlib import suppress
from typing import Any

from lxml import etree

INLINE = "a abbr b bdi cite code data del em font i ins label mark nobr q s small span strong sub sup time tt u var wbr"
UNSEEN = "script style template noscript svg select textarea iframe del s strike"


def text(node: Any) -> str:
    """What a visitor reads in an element, with a line for each block."""
    if isinstance(node, str):
        return " ".join(node.split())
    pieces = []
    for event, element in (walk := etree.iterwalk(node, ("start", "end", "comment"))):
        pieces.append("" if event == "comment" or element.tag in INLINE.split() else "\0")
        if event != "start":
            pieces.append("" if element is node else element.tail or "")
        elif element is not node and element.tag in UNSEEN.split():
            walk.skip_subtree()
        else:
            pieces.append(element.text or "")
    lines = (" ".join(line.split()) for line in "".join(pieces).split("\0"))
    return "\n".join(filter(None, lines))


def every(found: Any, pattern: str = "") -> list[str] | None:
    """The distinct texts that were found, or the group that a regex takes of each."""
    texts = [text(getattr(entry, "root", entry)) for entry in found]
    texts = [match[1].strip() for text in texts if (match := re.search(pattern, text))] if pattern else texts
    return list(dict.fromkeys(filter(None, texts))) or None


def first(found: Any, pattern: str = "") -> str | None:
    return next(iter(every(found, pattern) or ()), None)


def linked_data(page: Any, kind: str, path: str) -> list[str]:
    """The values at a path such as `offers.price` in the page's JSON-LD of one type."""
    found: list[Any] = []
    for script in page.xpath('//script[@type="application/ld+json"]/text()').getall():
        with suppress(ValueError):
            found.append(json.loads(script, strict=False, parse_float=str))
    found = [
        entry
        for entry in _entries([*found, *_at(found, "@graph")])
        if isinstance(entry, dict) and entry.get("@type") == kind
    ]
    for key in path.split("."):
        found = _at(found, key)
    return [str(value) for value in _entries(found) if isinstance(value, str | int)]


def _entries(values: list[Any]) -> list[Any]:
    return [entry for value in values for entry in (value if isinstance(value, list) else [value])]


def _at(values: list[Any], key: str) -> list[Any]:
    return [entry[key] for entry in _entries(values) if isinstance(entry, dict) and key in entry]
