"""Walking JSON, and JSON as a page: its key paths are its markup, its arrays are lists, and its URLs are links."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from lxml import etree

MARK = "data-json"
ADDRESS_KEYS = re.compile(r"(?i)(?:url|uri|href|link|path|permalink|^to|^next|^self)$")
_FILE = re.compile(r"(?i)\.(?:jpe?g|png|gif|webp|avif|svg|ico|css|m?js|woff2?|mp[34]|zip|pdf)(?:$|\?)|[{<\s]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ID = re.compile(r"\d{2}")
_HREF = re.compile(r"""<a\s[^>]*?href=["']([^"']+)""")
# A document's shape shows long before it has so many values, or is so deep.
_MOST_VALUES, _DEEPEST = 50_000, 30


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value or value == 0 else []


def containers_in(value: Any, entries: int | None = None) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each object and array with the keys that lead to it, the outer ones first.

    Of each array, only the first `entries` are entered. An object that stands in many places is yielded once.
    """
    waiting, seen = [(tuple[str, ...](), value)], set[int]()
    for path, inner in waiting:
        if id(inner) in seen or not isinstance(inner, dict | list):
            continue
        seen.add(id(inner))
        yield path, inner
        if isinstance(inner, dict):
            waiting += [((*path, key), part) for key, part in inner.items() if isinstance(part, dict | list)]
        else:
            waiting += [(path, entry) for entry in inner[:entries]]


def objects_in(value: Any) -> Iterator[dict[str, Any]]:
    return (inner for _, inner in containers_in(value) if isinstance(inner, dict))


def parsed(text: str) -> Any:
    """Return the value of a JSON text, or None if it is not JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    return None


def json_at(value: Any, path: str) -> list[Any]:
    """What stands at a path such as `Product.offers.price`. A list on the way stands for each of its entries."""
    found = [value]
    for key in (step.replace("\\.", ".") for step in re.split(r"(?<!\\)\.", path)):
        holders = (entry for inner in found for entry in listed(inner))
        found = [holder[key] for holder in holders if isinstance(holder, dict) and key in holder]
    return found


def is_address(key: str, value: Any) -> bool:
    """Whether a value in JSON is the address of a page."""
    if not isinstance(value, str) or _FILE.search(value):
        return False
    return value.startswith(("http://", "https://")) or (
        value.startswith(("/", "?")) and ADDRESS_KEYS.search(key) is not None
    )


def is_json(root: etree._Element) -> bool:
    return MARK in root.attrib


def tree_of(text: str) -> etree._Element | None:
    """None if the text is no JSON. The document itself stands in a script, where embedded data is looked for."""
    if (value := parsed(text)) is None:
        return None
    root = etree.Element("html", {MARK: ""})
    script = etree.SubElement(etree.SubElement(root, "head"), "script", type="application/json", id="json")
    script.text = json.dumps(value)
    waiting = [(etree.SubElement(root, "body"), "", value, 0)]
    for parent, key, inner, depth in islice(waiting, _MOST_VALUES):
        element = _add_element(parent, key)
        if isinstance(inner, dict) and depth < _DEEPEST:
            waiting += [(element, *pair, depth + 1) for pair in inner.items()]
        elif isinstance(inner, list) and depth < _DEEPEST:
            entries = etree.SubElement(element, "ul")
            waiting += [(entries, key, entry, depth + 1) for entry in inner]
        elif inner is not None:
            _add_value(element, key, _UNPRINTABLE.sub("", str(inner)))
    return root


def _add_element(parent: etree._Element, key: str) -> etree._Element:
    name = "entry" if _ID.search(key) else re.sub(r"\W+", "-", _UNPRINTABLE.sub("", key))
    return etree.SubElement(parent, "li" if parent.tag == "ul" else "div", {"class": name} if name else {})


def _add_value(element: etree._Element, key: str, text: str) -> None:
    element.text = text
    for address in [text] if is_address(key, text) else _HREF.findall(text):
        etree.SubElement(element, "a", href=address)


def is_scalar(value: Any) -> bool:
    """Whether a value is a text or a whole number. Fractions are read as texts, and `true` is no number."""
    return isinstance(value, str | int) and not isinstance(value, bool)
