"""Sitemaps, sitemap indexes, and RSS and Atom feeds: page locations only, with no declared entity expanded."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from html.entities import html5
from typing import IO, Any, NamedTuple

from lxml import etree

from sitecluster.errors import InputError, LimitError
from sitecluster.inputs.context import NoUrlsError
from sitecluster.inputs.gunzip import GZIP_START
from sitecluster.inputs.streams import DAMAGE, as_text, unpacked
from sitecluster.page.links import resolve

MAX_SITEMAP_BYTES = 200 << 20
MAX_NESTING = 6

_BLOCK = 1 << 20
_DECLARATION = re.compile(r"^[\s\ufeff]*(?:<\?xml\s[^>]*>)?")
# Hand-made sitemaps often leave the & of a query bare, or use HTML's entities.
_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?\]\]>)|&(#?\w+;)?", re.DOTALL)
_LISTS_PAGES = re.compile(rb"<(?:\w+:)?(?:urlset|rss|feed|RDF)\b")
_ROOTS = ("urlset", "sitemapindex", "rss", "feed", "rdf")
_ROOT_END = re.compile(
    rf"</(?:\w+:)?(?:{'|'.join(_ROOTS)})\b|<(?:urlset|sitemapindex)\b[^<>]*/>", re.IGNORECASE
)
_SITEMAP_START = re.compile(r"<(?:urlset|sitemapindex)\b")
_ENTRIES = ("url", "sitemap", "item", "entry")
_DATES = ("lastmod", "updated", "modified")
_SNIFFED = 4096


def _as_xml(found: re.Match[str]) -> str:
    if found[2] in html5:
        return "".join(f"&#{ord(character)};" for character in html5[found[2]])
    return found[0] if found[1] or found[2] else "&amp;"


def lists_pages(body: bytes) -> bool:
    """Whether a response is a sitemap of pages, as opposed to an index or anything else."""
    if body.startswith(GZIP_START):
        with suppress(zlib.error):
            body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, _SNIFFED)
    return _LISTS_PAGES.search(body, 0, _SNIFFED) is not None


def _blocks(text: IO[str]) -> Iterator[str]:
    size, rest = 0, ""
    while block := text.read(_BLOCK):
        if not size:
            # A script's warnings may stand before the sitemap.
            root = _SITEMAP_START.search(block, 0, _SNIFFED)
            block = (
                "\n" * block.count("\n", 0, root.start()) + block[root.start() :]
                if root and "<!ENTITY" not in block[: root.start()]
                else block
            )
            block = _DECLARATION.sub("", block)
        size += _BLOCK
        if size > MAX_SITEMAP_BYTES or len(rest) > 8 * _BLOCK:
            raise LimitError(
                f"the sitemap unpacks to more than {MAX_SITEMAP_BYTES >> 20} MB, or has an entry of over 8 MB"
            )
        whole, mark, rest = (rest + block).rpartition("</")
        yield (_AMPERSAND.sub(_as_xml, whole) + mark if "&" in whole else whole + mark)
    yield rest.rstrip("\x1a")


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2].lower()


def _location(entry: Any) -> str:
    # A sitemap's links name the page's translations.
    for child in sorted(entry, key=lambda child: _name(child) != "loc"):
        if _name(child) in ("loc", "link") and child.get("rel", "alternate") == "alternate":
            has_entity = any(part.tag is etree.Entity for part in child)
            return "" if has_entity else str(child.get("href") or "".join(child.xpath("text()"))).strip()
    guid = next(
        (child for child in entry if _name(child) == "guid" and child.get("isPermaLink") != "false"), None
    )
    return "" if guid is None else str(guid.text or "").strip()


def _is_entry(element: Any, root: Any) -> bool:
    """A stray tag may have swallowed the entries after it, so a sitemap's count at any depth."""
    parent = element.getparent()
    if parent is None or _name(element) not in _ENTRIES:
        return False
    return parent is root or _name(parent) == "channel" or any(_name(child) == "loc" for child in element)


def _date(entry: Any) -> str:
    return " ".join((child.text or "").strip() for child in entry if _name(child) in _DATES)


def sitemap_entries(text: IO[str]) -> Iterator[tuple[bool, str, int, str]]:
    """For each entry: whether it is a further sitemap, its location, its line, and its dates."""
    parser: Any = etree.XMLPullParser(("start", "end"), resolve_entities=False, no_network=True, recover=True)
    root, is_closed, before = None, False, ""
    for block in _blocks(text):
        parser.feed(block)
        is_closed |= _ROOT_END.search(before[-2:] + block) is not None
        before = block
        for event, element in parser.read_events():
            if root is None:
                root = element
                if _name(root) not in _ROOTS:
                    raise NoUrlsError(f"it is XML but not a sitemap or a feed: its root is <{_name(root)}>")
            elif event == "end" and _is_entry(element, root):
                yield _name(element) == "sitemap", _location(element), element.sourceline, _date(element)
                element.getparent().remove(element)
    if not is_closed:
        raise InputError("the sitemap is cut short or is not well-formed: it does not end")


class Sitemap(NamedTuple):
    pages: list[str]
    children: list[str]
    problem: str = ""
    """Why it could not be read to its end."""


def parse_sitemap_bytes(body: bytes, url: str) -> Sitemap:
    """The pages and the further sitemaps that a downloaded sitemap lists, as far as it can be read."""
    sitemap = Sitemap([], [])
    try:
        head, text = as_text(unpacked(io.BytesIO(body))[1])
        if head.lstrip().startswith("http"):
            return Sitemap(text.read(MAX_SITEMAP_BYTES).split(), [])
        for is_sitemap, location, _, _ in sitemap_entries(text):
            if location and (link := resolve(url, location.partition("#")[0])).startswith("http"):
                (sitemap.children if is_sitemap else sitemap.pages).append(link)
    except (InputError, UnicodeError, etree.XMLSyntaxError, *DAMAGE) as error:
        return sitemap._replace(problem=f"cannot read the sitemap {url}: {error}")
    return sitemap


def sitemap_dates(body: bytes, base: str) -> list[tuple[str, str]]:
    """Each page with the date of its last change, as far as a downloaded sitemap or feed can be read."""
    dates = []
    with suppress(InputError, UnicodeError, *DAMAGE):
        for _, url, _, date in sitemap_entries(as_text(unpacked(io.BytesIO(body))[1])[1]):
            dates += [(resolve(base, url), date)] if date else []
    return dates
