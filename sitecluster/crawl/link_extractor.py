"""A link extractor that gives the same links as Scrapy's, and reads each distinct link of a site only once."""

from collections.abc import Iterator
from functools import cache, lru_cache, partial
from inspect import signature
from typing import Any
from urllib.parse import urljoin

from lxml import etree
from parsel import Selector
from scrapy import linkextractors
from scrapy.link import Link
from scrapy.utils.misc import arg_to_iter, rel_has_nofollow
from w3lib.html import strip_html5_whitespace
from w3lib.url import safe_url_string

from sitecluster.page.html import Element
from sitecluster.page.links import deciding_part
from sitecluster.recent import Recent

_REMEMBERED_LINKS = 20_000
_XHTML = "{http://www.w3.org/1999/xhtml}"
_TEXT = etree.XPath("string()", smart_strings=False)
_joined = lru_cache(maxsize=_REMEMBERED_LINKS)(urljoin)


@lru_cache(maxsize=_REMEMBERED_LINKS)
def _finished(against: str, url: str, encoding: str) -> str:
    return urljoin(against, safe_url_string(url, encoding=encoding))


class LinkExtractor(linkextractors.LinkExtractor):
    """It takes every option of `scrapy.linkextractors.LinkExtractor`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._make = partial(type(self), *args, **kwargs)
        given = signature(linkextractors.LinkExtractor).bind(*args, **kwargs).arguments
        self._tags = [f"{{*}}{tag}" for tag in arg_to_iter(given.get("tags", ("a", "area")))]
        self._scans_attribute = cache(self.link_extractor.scan_attr)
        self._scans_tag = cache(lambda tag: self.link_extractor.scan_tag(tag.removeprefix(_XHTML)))
        self._allowed: Recent[tuple[object, ...], bool] = Recent(_REMEMBERED_LINKS)
        self._keys: Recent[str, str] = Recent(_REMEMBERED_LINKS)
        self._scrapys_key, self.link_extractor.link_key = self.link_extractor.link_key, self._key_of

    def __reduce__(self) -> tuple[Any, ...]:
        """Scrapy's extractor can be pickled and copied. The caches cannot."""
        return self._make, ()

    def _key_of(self, link: Link) -> str:
        if (key := self._keys.get(link.url)) is None:
            key = self._keys[link.url] = self._scrapys_key(link)
        return key

    def _link_allowed(self, link: Link, *schemes: set[str]) -> bool:
        key = link.url, link.text if self.restrict_text else "", *map(frozenset, schemes)
        if (is_allowed := self._allowed.get(key)) is None:
            is_allowed = self._allowed[key] = super()._link_allowed(link, *schemes)
        return is_allowed

    def _addresses_in(self, root: Element) -> Iterator[tuple[Element, str]]:
        for element in root.iter(*self._tags or "*"):
            for name, value in element.items() if self._scans_tag(str(element.tag)) else ():
                if self._scans_attribute(name):
                    yield element, value

    def _url_of(self, address: str, page_url: str, encoding: str, base: str) -> str | None:
        parser = self.link_extractor
        address = strip_html5_whitespace(address) if parser.strip else address
        try:
            url = _joined(deciding_part(base, address), address)
        except ValueError:
            return None
        # The user's function is called for every link, since it may count or remember.
        if (url := parser.process_attr(url)) is None:
            return None
        try:
            return _finished(deciding_part(page_url, url), url, encoding)
        except ValueError:
            return None

    def _extract_links(self, selector: Selector, page_url: str, encoding: str, base: str) -> list[Link]:
        links = [
            Link(
                url,
                str(_TEXT(element)) if len(element) else element.text or "",
                nofollow=rel_has_nofollow(element.get("rel")),
            )
            for element, address in self._addresses_in(selector.root)
            if (url := self._url_of(address, page_url, encoding, base)) is not None
        ]
        return self.link_extractor._deduplicate_if_needed(links)
