"""The text that a visitor sees, which is not all that the markup holds."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from html import unescape
from typing import Any

from lxml import etree

from sitecluster.page.html import Element
from sitecluster.page.money import MAY_HOLD_A_SIGN, is_price

INLINE = frozenset((
    "a", "abbr", "b", "bdi", "cite", "code", "data", "del", "em", "font", "i", "ins", "label", "mark", "nobr", "q", "s",
    "small", "span", "strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
))  # fmt: skip
NO_TEXT = frozenset(("script", "style", "template", "noscript", "svg", "select", "textarea", "iframe", "rt"))
_STRUCK = frozenset(("del", "s", "strike"))
_NEVER_READ = NO_TEXT | _STRUCK
_STYLING = frozenset(("class", "style", "hidden"))
_HIDING_STYLE = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_HIDING_CLASS = re.compile(
    r"(?i)(?:^|\s)(?:(?:is-|u-|js-)?hidden|hide|d-none|(?:element-)?invisible|sr-only|visually-?hidden|screen-?reader(?:-text|-only)?"
    r"|[\w-]*offscreen)(?=\s|$)"
)
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:d-)?(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")
_STRIKING_CLASS = re.compile(r"(?i)line-?through|strike|struck|crossed|barr[eé]d?\b|tachado|durchgestrichen")
_CENTS_CLASS = re.compile(r"(?i)cent(?!er|re)|decimal|fraction|penn")
_CENTS = re.compile(r"\s*[.,]?\d\d\s*")
_SPLIT_AMOUNT = re.compile(r"(\d[\d.,'’]*?)[\s\0]*[.,]?[\s\0]*\x01[\s\0]*[.,]?(\d\d)(?!\d)")
_PIECES = etree.XPath("descendant::text()[normalize-space()]")
_ALL_TEXTS = etree.XPath("//text()", smart_strings=False)
# A hidden text that is longer is a tab or a folded section, which a visitor can open.
_LONGEST_HIDDEN = 120
_MOST_PARTS_OF_AN_AMOUNT = 4
_SOFT_HYPHEN = "\xad"
_SPELLINGS = str.maketrans("’‘–—″“”", '\'\'--"""', _SOFT_HYPHEN)


@lru_cache(maxsize=1 << 12)
def _hides(classes: str | None, style: str | None) -> bool:
    by_class = classes and _HIDING_CLASS.search(classes) and not _SHOWN_WHEN_WIDE.search(classes)
    return bool(by_class or (style and _HIDING_STYLE.search(style)))


def is_hidden(element: Element) -> bool:
    """Whether an element's own attributes hide it."""
    return _hides(element.get("class"), element.get("style")) or element.get("hidden") is not None


@lru_cache(maxsize=1 << 12)
def _strikes(classes: str | None, style: str | None) -> bool:
    return _STRIKING_CLASS.search(f"{classes} {style}") is not None


def is_struck(element: Element) -> bool:
    """Whether an element's own tag or attributes strike it through."""
    return element.tag in _STRUCK or _strikes(element.get("class"), element.get("style"))


def _is_unseen(element: Element) -> bool:
    if element.tag in _NEVER_READ:
        return True
    if _STYLING.isdisjoint(names := element.keys()):
        return False
    looks = element.get("class"), element.get("style") if "style" in names else None
    return _strikes(*looks) or (
        (_hides(*looks) or "hidden" in names) and len(raw_text_of(element)) <= _LONGEST_HIDDEN
    )


def _holds_cents(element: Element) -> bool:
    """Two digits are cents if they are raised, are called so, or end an element that is nothing but an amount."""
    if not _CENTS.fullmatch(element.text or "") or len(element) or element.tag in ("td", "li"):
        return False
    if len(parent := next(element.iterancestors())) > _MOST_PARTS_OF_AN_AMOUNT:
        return False
    if _CENTS_CLASS.search(element.get("class", "")):
        return True
    others = "".join(map(str, parent.itertext())).rpartition(element.text or "")
    rest = " ".join(f"{others[0]} {others[2]}".split())
    if element.tag == "sup":
        return bool(MAY_HOLD_A_SIGN.search(rest))
    return is_price(re.sub(r" ?[.,](?= |$)", "", rest))


def _stands_in_a_line(element: Element) -> bool:
    """Whether an element is a picture, or a site's own kind of element with text beside it."""
    if "-" not in str(element.tag):
        return element.tag in ("img", "svg", "picture")
    previous, parent = element.getprevious(), element.getparent()
    before = previous.tail if previous is not None else parent.text if parent is not None else ""
    return bool(f"{before or ''}{element.tail or ''}".strip())


def _gap_around(element: Element) -> str:
    return "" if element.tag in INLINE else " " if _stands_in_a_line(element) else "\0"


def _marked_text(element: Element, known: dict[Element, str], without: Container[Element]) -> str:
    """Return an element's text, with \\0 between blocks, and \\1 before cents. `known` gains that of its parts."""
    parts, children = [element.text or ""], iter(element)
    above: list[tuple[Element, list[str], Iterator[Element]]] = []
    while True:
        for child in children:
            if child in without:
                parts.append("\0")
            elif isinstance(child.tag, str):
                if _is_unseen(child):
                    text = ""
                elif not len(child):
                    text = "\1" * _holds_cents(child) + text if (text := child.text or "") else ""
                elif child in known:
                    text = known[child]
                else:
                    above.append((child, parts, children))
                    parts, children = [child.text or ""], iter(child)
                    break
                parts.append(text.join((gap := _gap_around(child), gap)))
            parts.append(child.tail or "")
        else:
            if not above:
                return "".join(parts)
            text, (child, parts, children) = "".join(parts), above.pop()
            known[child] = text
            parts += (gap := _gap_around(child)), text, gap, child.tail or ""


def _with_cents(found: re.Match[str]) -> str:
    whole, cents = found.groups()
    is_whole = not re.search(r"[.,]\d\d?$", whole)
    return f"{whole}{(',' if '.' in whole else '.') if is_whole else ' '}{cents}"


def text_of(node: Any, known: dict[Element, str] | None = None, without: Container[Element] = ()) -> str:
    """What a visitor reads in an element or a string, with a line for each block. Struck and hidden parts are left out.

    Calls that share `known` read each part of a tree once. The children in `without` are left out too.
    """
    if isinstance(node, str) or not len(node):
        return " ".join(
            (node if isinstance(node, str) else node.text or "").replace(_SOFT_HYPHEN, "").split()
        )
    known = {} if known is None else known
    text = (not without and known.get(node)) or _marked_text(node, known, without)
    text = text.replace(_SOFT_HYPHEN, "")
    if "\1" in text:
        text = _SPLIT_AMOUNT.sub(_with_cents, text).replace("\1", "")
    return "\n".join(filter(None, map(str.strip, " ".join(text.split()).split("\0"))))


def share_text(alike: Sequence[Element], known: dict[Element, str]) -> None:
    """Read the first of some elements with the same markup for all of them."""
    known.update(dict.fromkeys(alike, _marked_text(alike[0], known, ())))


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


def shown_words(element: Element) -> str:
    """An element's text, with a space at every tag, and without the parts that are for screen readers."""
    parts = [element.text or ""]
    for child in element:
        parts += [
            shown_words(child) if isinstance(child.tag, str) and not is_hidden(child) else "",
            child.tail or "",
        ]
    return " ".join(" ".join(parts).split())


def spaced_text_of(element: Element) -> str:
    """The same with a space at every tag, for words that only markup sets apart."""
    text = " ".join(map(str, element.itertext())) if len(element) else element.text or ""
    return " ".join(text.split())


def label_of(anchor: Element) -> str:
    """A link's text, or else what stands in for it on an icon."""
    if len(text := spaced_text_of(anchor)) > 1:
        return text
    for element in anchor.iter("*"):
        if said := element.get("aria-label") or element.get("title") or element.get("alt"):
            return said
    return text


def folded(text: str) -> str:
    """Text without what a person changes in copying it."""
    plain = unicodedata.normalize("NFKC", unescape(text).translate(_SPELLINGS))
    return " ".join(plain.casefold().split()).strip(" ,;:.|-")


@lru_cache(maxsize=256)
def _words_in(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold()))


def share_of(text: str, within: str) -> float:
    """Return the share of a text's words that another text has."""
    return len(_words_in(text) & _words_in(within)) / max(1, len(_words_in(text)))


def pieces_in(block: Element) -> list[Any]:
    """Return the text nodes in an element that are neither blank nor code. Each knows its element."""
    pieces: Any = _PIECES(block)
    code = set(block.iter("script", "style"))
    return [
        piece for piece in pieces if not piece.isspace() and (piece.is_tail or piece.getparent() not in code)
    ]


def texts_in(block: Element, pieces: list[Any], with_hidden: bool = False) -> list[tuple[str, Element]]:
    """Return the texts of an element's `pieces_in`, each with the element that holds it."""
    hidden = () if with_hidden else filter(is_hidden, block.iterdescendants("*"))
    unread = {part for top in (*block.iterdescendants(*NO_TEXT), *hidden) for part in top.iter()}
    held = ((text, text.getparent().getparent() if text.is_tail else text.getparent()) for text in pieces)
    return [(" ".join(text.split()), holder) for text, holder in held if holder not in unread]


def raw_text_of(element: Element) -> str:
    """Return all the text in an element, be it hidden or struck out, with its white space made plain."""
    return " ".join("".join(map(str, element.itertext())).split())
