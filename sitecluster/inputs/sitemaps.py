"""Sitemaps and sitemap indexes: page locations only, with no entity expanded."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

from lxml import etree

from sitecluster.errors import InputError, LimitError
from sitecluster.inputs.context import NoUrlsError
from sitecluster.inputs.streams import DAMAGE, as_text, unpacked

MAX_SITEMAP_BYTES = 200 << 20
MAX_NESTING = 6

_BLOCK = 1 << 20
_DECLARATION = re.compile(r"^[\s\ufeff]*(?:<\?xml\s[^>]*>)?")
# Hand-made sitemaps often leave the & of a query bare.
_BARE_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?\]\]>)|&(?!#?\w+;)", re.DOTALL)


def _blocks(text: IO[str]) -> Iterator[str]:
    size, rest = 0, ""
    while block := text.read(_BLOCK):
        if not size:
            block = _DECLARATION.sub("", block)
        size += _BLOCK
        if size > MAX_SITEMAP_BYTES or len(rest) > 8 * _BLOCK:
            raise LimitError(
                f"the sitemap unpacks to more than {MAX_SITEMAP_BYTES >> 20} MB, or has an entry of over 8 MB"
            )
        whole, mark, rest = (rest + block).rpartition("</")
        yield (
            _BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", whole) + mark
            if "&" in whole
            else whole + mark
        )
    yield rest.rstrip("\x1a")


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].lower()


def sitemap_entries(text: IO[str]) -> Iterator[tuple[bool, str, int]]:
    """For each entry: whether it is a further sitemap, its location, and its line."""
    parser: Any = etree.XMLPullParser(("start", "end"), resolve_entities=False, no_network=True)
    root = None
    try:
        for block in _blocks(text):
            parser.feed(block)
            for event, element in parser.read_events():
                if root is None:
                    root = element
                    if _name(root) not in ("urlset", "sitemapindex"):
                        raise NoUrlsError(f"it is XML but not a sitemap: its root is <{_name(root)}>")
                elif event == "end" and element.getparent() is root:
                    place = next((child for child in element if _name(child) == "loc"), None)
                    has_entity = place is not None and any(child.tag is etree.Entity for child in place)
                    location = "" if place is None or has_entity else "".join(place.xpath("text()"))
                    yield _name(element) == "sitemap", location.strip(), element.sourceline
                    root.remove(element)
        parser.close()
    except etree.XMLSyntaxError as error:
        raise InputError(f"the sitemap is cut short or is not well-formed: {error.msg}") from None


def parse_sitemap_bytes(body: bytes, name: str) -> tuple[list[str], list[str]]:
    """The pages and the further sitemaps that a downloaded sitemap lists."""
    try:
        head, text = as_text(unpacked(io.BytesIO(body))[1])
        if head.lstrip().startswith("http"):
            return text.read(MAX_SITEMAP_BYTES).split(), []
        entries = [
            (is_sitemap, url) for is_sitemap, url, _ in sitemap_entries(text) if url.startswith("http")
        ]
    except (InputError, UnicodeError, *DAMAGE) as error:
        raise InputError(f"cannot read the sitemap {name}: {error}") from None
    return [url for is_sitemap, url in entries if not is_sitemap], [
        url for is_sitemap, url in entries if is_sitemap
    ]
