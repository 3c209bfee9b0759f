"""JSON as a page: its key paths are its markup, its arrays are lists, and its URLs are links."""

import json
import re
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
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    root = etree.Element("html", {MARK: ""})
    script = etree.SubElement(etree.SubElement(root, "head"), "script", type="application/json", id="json")
    script.text = json.dumps(value)
    waiting = [(etree.SubElement(root, "body"), "", value, 0)]
    for count, (parent, key, inner, depth) in enumerate(waiting):
        if count > _MOST_VALUES:
            break
        name = "entry" if _ID.search(key) else re.sub(r"\W+", "-", _UNPRINTABLE.sub("", key))
        tag = "li" if parent.tag == "ul" else "div"
        element = etree.SubElement(parent, tag, {"class": name} if name else {})
        if isinstance(inner, dict) and depth < _DEEPEST:
            waiting += [(element, *pair, depth + 1) for pair in inner.items()]
        elif isinstance(inner, list) and depth < _DEEPEST:
            entries = etree.SubElement(element, "ul")
            waiting += [(entries, key, entry, depth + 1) for entry in inner]
        elif inner is not None:
            _add_value(element, key, _UNPRINTABLE.sub("", str(inner)))
    return root


def _add_value(element: etree._Element, key: str, text: str) -> None:
    element.text = text
    for address in [text] if is_address(key, text) else _HREF.findall(text):
        etree.SubElement(element, "a", href=address)
