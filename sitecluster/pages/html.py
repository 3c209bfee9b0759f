"""Parsing a page."""

from contextlib import suppress
from urllib.parse import urljoin

from lxml import etree
from w3lib.encoding import html_to_unicode

from sitecluster.errors import LimitError
from sitecluster.pages.json_tree import tree_of

MAX_PAGE_BYTES = 32 << 20

Element = etree._Element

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
    root = etree.fromstring(text.encode(errors="replace").replace(b"\0", b""), _PARSER)
    return etree.Element("html") if root is None else root


def text_of(element: Element) -> str:
    """What a reader sees in an element, with its white space made plain."""
    if not len(element):
        return " ".join((element.text or "").split())
    return " ".join("".join(element.xpath(".//text()[not(parent::script|parent::style)]")).split())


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


def is_password_box(element: Element) -> bool:
    return element.get("type", "").lower() == "password"


def base_of(root: Element, url: str) -> str:
    base = next((element for element in root.iter("base") if "href" in element.attrib), None)
    with suppress(ValueError):
        return url if base is None else urljoin(url, base.get("href", "").strip())
    return url
