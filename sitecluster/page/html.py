"""Parsing a page."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from urllib.parse import urljoin

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitecluster.errors import LimitError
from sitecluster.page.json import tree_of

MAX_PAGE_BYTES = 32 << 20
SMALL_BLOCK = 120
"""An entry of a list has no more elements than this."""
FRAME_TAGS = ("nav", "header", "footer", "aside")
IN_FRAME = " | ".join(f"ancestor::{tag}" for tag in FRAME_TAGS)
"""The XPath test for `is_in_frame`."""
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

Element = etree._Element

_SIBLINGS, _STRETCH = 300, 60
_DIGITS = re.compile(r"\d+")
_PARSER = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)


def decode_html(body: bytes, content_type: str | None = None) -> tuple[str, str]:
    """The encoding and text of a page, found as a browser would."""
    return html_to_unicode(content_type, body)


def check_size(size: int) -> None:
    if size > MAX_PAGE_BYTES:
        raise LimitError(f"a page is larger than {MAX_PAGE_BYTES >> 20} MB")


def parse_html(html: str | bytes) -> Element:
    """JSON is parsed too, as a page whose markup is its keys."""
    check_size(len(html))
    text = html if isinstance(html, str) else decode_html(html)[1]
    if (
        text.lstrip("\ufeff \t\r\n")[:1] in ("{", "[")
        and (of_json := tree_of(text.lstrip("\ufeff"))) is not None
    ):
        return of_json
    return parse_markup(text)


def parse_markup(text: str) -> Element:
    root = etree.fromstring(text.encode(errors="replace").replace(b"\0", b""), _PARSER)
    return etree.Element("html") if root is None else root


def is_password_box(element: Element) -> bool:
    return element.get("type", "").lower() == "password"


def base_of(root: Element, url: str) -> str:
    base = next((element for element in root.iter("base") if "href" in element.attrib), None)
    with suppress(ValueError):
        return url if base is None else urljoin(url, base.get("href", "").strip())
    return url


def lineage(element: Element, levels: int | None = None) -> list[Element]:
    """Return an element and its ancestors, from the inside out: all of them, or so many levels."""
    return [element, *islice(element.iterancestors(), levels)]


def holds(element: Element, *tags: str) -> bool:
    """Whether an element has a descendant with one of some tags."""
    return next(element.iterdescendants(*tags), None) is not None


def is_small(element: Element, parts: int = SMALL_BLOCK) -> bool:
    """Whether an element has no more than so many elements in it, itself included."""
    return next(islice(element.iter(), parts, None), None) is None


def some_children(element: Element) -> Iterable[Element]:
    """Of a long run of siblings, return some stretches and the last."""
    if (step := len(element) // _SIBLINGS) < 2:
        return element
    # A row may be made of several siblings, so those that are kept stand together.
    return (
        child for at, child in enumerate(element) if at // _STRETCH % step == 0 or child.getnext() is None
    )


def is_in_frame(element: Element) -> bool:
    """Whether the markup itself puts an element in the site's frame. `Layout` also goes by classes, at a higher cost."""
    return next(element.iterancestors(*FRAME_TAGS), None) is not None


def first_class(element: Element) -> str:
    """Return an element's first class without its digits. Like elements share it."""
    return _DIGITS.sub("", element.get("class", "").strip().partition(" ")[0])
