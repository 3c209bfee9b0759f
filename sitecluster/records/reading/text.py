"""The text that a visitor sees, which is not all that the markup holds."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from lxml import etree

from sitecluster.pages.hidden import is_hidden
from sitecluster.pages.html import Element
from sitecluster.records.values.money import MAY_HOLD_A_SIGN, is_price

INLINE = frozenset((
    "a", "abbr", "b", "bdi", "cite", "code", "data", "del", "em", "font", "i", "ins", "label", "mark", "nobr", "q", "s",
    "small", "span", "strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
))  # fmt: skip
NO_TEXT = frozenset(("script", "style", "template", "noscript", "svg", "select", "textarea", "iframe", "rt"))
_STRIKING_CLASS = re.compile(r"(?i)line-?through|strike|struck|crossed|barr[eé]d?\b|tachado|durchgestrichen")
_CENTS_CLASS = re.compile(r"(?i)cent(?!er|re)|decimal|fraction|penn")
_CENTS = re.compile(r"\s*[.,]?\d\d\s*")
_SPLIT_AMOUNT = re.compile(r"(\d[\d.,'’]*?)[\s\0]*[.,]?[\s\0]*\x01[\s\0]*[.,]?(\d\d)(?!\d)")
_ALL_TEXTS = etree.XPath("//text()", smart_strings=False)
# A hidden text that is longer is a tab or a folded section, which a visitor can open.
_LONGEST_HIDDEN = 120
_MOST_PARTS_OF_AN_AMOUNT = 4


@lru_cache(maxsize=1 << 14)
def _strikes(said: str | None) -> bool:
    return said is not None and _STRIKING_CLASS.search(said) is not None


def is_struck(element: Element) -> bool:
    """Whether an element's own tag or attributes strike it through."""
    return (
        element.tag in ("del", "s", "strike")
        or _strikes(element.get("class"))
        or _strikes(element.get("style"))
    )


def _is_unseen(element: Element) -> bool:
    if element.tag in NO_TEXT or is_struck(element):
        return True
    return is_hidden(element) and len("".join(map(str, element.itertext())).strip()) <= _LONGEST_HIDDEN


def _holds_cents(element: Element) -> bool:
    """Two digits are cents if they are raised, are called so, or end an element that is nothing but an amount."""
    parent = element.getparent()
    if (
        len(element)
        or parent is None
        or len(parent) > _MOST_PARTS_OF_AN_AMOUNT
        or element.tag in ("td", "li")
    ):
        return False
    if _CENTS_CLASS.search(element.get("class", "")):
        return True
    others = "".join(map(str, parent.itertext())).rpartition(element.text or "")
    rest = " ".join(f"{others[0]} {others[2]}".split())
    return (
        bool(MAY_HOLD_A_SIGN.search(rest))
        if element.tag == "sup"
        else is_price(re.sub(r" ?[.,](?= |$)", "", rest))
    )


def _pieces(element: Element) -> Iterator[str]:
    """With \\0 between blocks, and \\1 before cents."""
    for event, node in (walk := etree.iterwalk(element, ("start", "end", "comment", "pi"))):
        if event in ("start", "end") and node.tag not in INLINE:
            yield "\0"
        if event != "start":
            yield "" if node is element else node.tail or ""
        elif node is not element and _is_unseen(node):
            walk.skip_subtree()
        elif text := node.text:
            if node is not element and _CENTS.fullmatch(text) and _holds_cents(node):
                yield "\1"
            yield text


def _with_cents(found: re.Match[str]) -> str:
    whole, cents = found.groups()
    is_whole = not re.search(r"[.,]\d\d?$", whole)
    return f"{whole}{(',' if '.' in whole else '.') if is_whole else ' '}{cents}"


def text_of(node: Any) -> str:
    """What a visitor reads in an element or a string, with a line for each block. Struck and hidden parts are left out."""
    if isinstance(node, str) or not len(node):
        return " ".join((node if isinstance(node, str) else node.text or "").split())
    text = "".join(_pieces(node))
    if "\1" in text:
        text = _SPLIT_AMOUNT.sub(_with_cents, text).replace("\1", "")
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\0"))))


def line_of(element: Element) -> str:
    return text_of(element).replace("\n", " ")


def shown_texts(root: Element) -> list[str]:
    """A page's pieces of text, in order."""
    code = {element.text for element in root.iter("script", "style")}
    texts: Any = _ALL_TEXTS(root)
    return [shown for text in texts if (shown := text.strip()) and text not in code]


def after_label(texts: list[str], label: str) -> str:
    """The text that follows a label, be it in the label's own piece, as in "Colour: red"."""
    has_colon = label.endswith(":")
    for index, text in enumerate(texts):
        if text == label or (has_colon and text.startswith(label)):
            following = (text[len(label) :], *texts[index + 1 : index + 3])
            value = next(filter(None, (" ".join(piece.lstrip(":").split()) for piece in following)), "")
            # Where a value is missing, the next label follows.
            return "" if value.endswith(":") else value
    return ""


def between(text: str, before: str = "", after: str = "") -> str:
    """The part of a text between the site's own words, as far as they are there."""
    if before and before in text:
        text = text.partition(before)[2]
    if after and after in text:
        text = text.partition(after)[0]
    return text.strip()


def words_about(element: Element) -> str:
    """What the markup calls an element, in lower case."""
    get = element.get
    return f"{get('class', '')} {get('id', '')} {get('itemprop', '')} {get('data-testid', '')}".lower()
