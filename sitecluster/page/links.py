"""The addresses that a page leads a reader to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from mimetypes import guess_type
from urllib.parse import urljoin

from w3lib.url import safe_url_string

from sitecluster.page.html import Element

ADDRESS_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src", "link": "href"}
PAGING_RELS = frozenset(("next", "prev", "previous"))
# A relative address with a path of its own and no scheme, which needs only its page's folder.
_PATH = re.compile(r"[\w.][^:]*$")
# An address with a host or a whole path, which needs only its page's scheme and host.
_ROOTED = re.compile(r"/(?:[^/\s]|$)|(?:https?:)?//[^/?#\s]")
_SETS_LOCATION = re.compile(
    r"""\blocation(?:\.href\s*=|\s*=|\.(?:replace|assign)\()\s*["']([^"'\s]{1,2000})["']\s*[;)\n]"""
)


@lru_cache(maxsize=1 << 14)
def resolve(base: str, address: str, encoding: str = "utf-8") -> str:
    """The URL that a browser would ask for, or "" if the address is none."""
    with suppress(ValueError):
        return safe_url_string(urljoin(base, address), encoding)
    return ""


@lru_cache(maxsize=16)
def _home_and_folder(base: str) -> tuple[str, str]:
    try:
        return urljoin(base, "/"), urljoin(base, ".")
    except ValueError:
        return base, base


def deciding_part(base: str, address: str) -> str:
    """Return as much of a base URL as an address depends on. Pages that share it can share a cached result."""
    if not base.startswith(("http://", "https://")):
        return base
    return (
        _home_and_folder(base)[0]
        if _ROOTED.match(address)
        else _home_and_folder(base)[1]
        if _PATH.match(address)
        else base
    )


def anchors_in(root: Element, base: str, encoding: str = "utf-8") -> Iterator[tuple[Element, str]]:
    """Yield each element that leads to an http or https URL, with that URL less its fragment."""
    for element, address in _addresses_in(root):
        link = (address := address.partition("#")[0]) and resolve(
            deciding_part(base, address), address, encoding
        )
        if link.startswith(("http://", "https://")):
            yield element, link


def _addresses_in(root: Element) -> Iterator[tuple[Element, str]]:
    """As the page spells them: links, frames and `<link rel=next>`, or where a page with none sends the browser."""
    has_any = False
    for element in root.iter(*ADDRESS_ATTRIBUTES):
        tag = str(element.tag)
        is_for_readers = tag != "link" or not PAGING_RELS.isdisjoint(element.get("rel", "").lower().split())
        if is_for_readers and (address := element.get(ADDRESS_ATTRIBUTES[tag], "").strip()):
            has_any = True
            # A frame around a picture is a part of its page, as an image is.
            if tag != "iframe" or not (guess_type(address.rpartition("/")[2])[0] or "").startswith("image/"):
                yield element, address
    for script in () if has_any else root.iter("script"):
        yield from ((script, address) for address in _SETS_LOCATION.findall((script.text or "") + "\n"))
