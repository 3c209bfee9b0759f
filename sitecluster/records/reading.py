"""Reading values off a parsed page.

A generated spider gets a copy of these functions, so they use nothing of sitecluster.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lxml import etree

_INLINE = frozenset((
    "a", "abbr", "b", "bdi", "cite", "code", "del", "em", "font", "i", "ins", "mark", "nobr", "q", "s", "small",
    "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
))  # fmt: skip
_HIDDEN = frozenset(("script", "style", "template", "noscript"))
_ALL_TEXTS = etree.XPath("//text()", smart_strings=False)
_ASSIGNMENT = re.compile(r"""([\w$]+)["'\]]*\s*=\s*(?=\{\s*")""")


def _pieces(element: Any) -> Iterator[str]:
    for event, node in (walk := etree.iterwalk(element, ("start", "end", "comment", "pi"))):
        if event in ("start", "end") and node.tag not in _INLINE:
            yield "\0"
        if event == "start" and node.tag in _HIDDEN:
            walk.skip_subtree()
        elif event == "start":
            yield node.text or ""
        elif node is not element:
            yield node.tail or ""


def text_of(node: Any) -> str:
    """What a reader sees in an element or a string, with a line for each block."""
    if isinstance(node, str) or not len(node):
        return " ".join((node if isinstance(node, str) else node.text or "").split())
    lines = (" ".join(line.split()) for line in "".join(_pieces(node)).split("\0"))
    return "\n".join(filter(None, lines))


def shown_texts(root: Any) -> list[str]:
    """A page's pieces of text, in order."""
    hidden = {element.text for element in root.iter("script", "style")}
    return [shown for text in _ALL_TEXTS(root) if (shown := text.strip()) and text not in hidden]


def after_label(texts: list[str], label: str) -> str:
    """The text that follows a label, be it in the label's own piece, as in "Colour: red"."""
    has_colon = label.endswith(":")
    for index, text in enumerate(texts):
        if text == label or (has_colon and text.startswith(label)):
            following = (text[len(label) :], *texts[index + 1 : index + 3])
            return next(filter(None, (" ".join(piece.lstrip(":").split()) for piece in following)), "")
    return ""


def between(text: str, before: str = "", after: str = "") -> str:
    """The part of a text between the site's own words, as far as they are there."""
    if before and before in text:
        text = text.partition(before)[2]
    if after and after in text:
        text = text.partition(after)[0]
    return text.strip()


def _add_typed(data: dict[str, Any], value: Any) -> None:
    for thing in value if isinstance(value, list) else [value]:
        if isinstance(thing, dict):
            kinds = thing.get("@type")
            for kind in kinds[:1] if isinstance(kinds, list) else [kinds]:
                if isinstance(kind, str):
                    data.setdefault(kind.rpartition("/")[2], thing)
            _add_typed(data, [*_listed(thing.get("@graph")), *_listed(thing.get("mainEntity"))])


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def embedded_data(root: Any, with_code: bool = True) -> dict[str, Any]:
    """A page's JSON: JSON-LD by its type, other JSON by its script's id, and objects in code by their variable."""
    data: dict[str, Any] = {}
    decoder = json.JSONDecoder(strict=False, parse_float=str)
    for script in root.iter("script"):
        code, kind = (script.text or "").strip(), script.get("type", "").lower()
        with suppress(ValueError, RecursionError):
            if "ld+json" in kind:
                _add_typed(data, decoder.raw_decode(code)[0])
            elif with_code and "json" in kind:
                data.setdefault(re.sub(r"[-_]?\d+", "", script.get("id") or "json"), decoder.decode(code))
        for found in (
            _ASSIGNMENT.finditer(code)
            if with_code and "json" not in kind and '{"' in code.replace(" ", "").replace("\n", "")
            else ()
        ):
            with suppress(ValueError, RecursionError):
                data.setdefault(found[1], decoder.raw_decode(code, found.end())[0])
    return data


def json_values(value: Any, path: str) -> list[str]:
    """The values at a path such as `Product.offers.price`. A list on the way stands for each of its entries."""
    found = [value]
    for key in path.split("."):
        holders = (entry for inner in found for entry in _listed(inner))
        found = [holder[key] for holder in holders if isinstance(holder, dict) and key in holder]
    leaves = (leaf for inner in found for leaf in (inner if isinstance(inner, list) else [inner]))
    texts = (str(leaf) for leaf in leaves if isinstance(leaf, str | int))
    return [text_of(_as_markup(text)) for text in texts]


def _as_markup(text: str) -> Any:
    """JSON often holds HTML, or its entities."""
    if "&" not in text and "</" not in text:
        return text
    root = etree.HTML(f"<div>{text}</div>".encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
    return text if root is None else root
