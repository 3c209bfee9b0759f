"""Reading a hub: its links, which of them are results, and the way to its next page."""

import re
from collections import Counter
from functools import cached_property
from statistics import mean
from urllib.parse import quote, quote_plus, unquote_plus

from lxml import etree

from sitecluster.page.html import Element
from sitecluster.page.page import Page
from sitecluster.page.teasers import teasers_of
from sitecluster.page.text import spaced_text_of
from sitecluster.urls.acting import Command, has_command
from sitecluster.urls.parsing import key_of, site_of, split_url

_MAX_LINKS = 5000

HubLinks = dict[str, int]
"""A hub's links, each with how much it looks like a result: 0 for not at all, most for a heading."""
TITLE = 2
"""The least weight of a link that reads as a record's title."""
_IN_HEADING = etree.XPath("boolean((ancestor::* | descendant::*)[self::h2 or self::h3 or self::h4])")
_IN_MENU = etree.XPath(
    "boolean(ancestor::*[self::nav or @role='navigation'] | ancestor::ul[contains(@class, 'menu')])"
)


def _weight(anchor: Element, lists: dict[Element | None, bool]) -> int:
    if _IN_HEADING(anchor):
        return TITLE + 1
    around = next(anchor.iterancestors("ul", "ol"), None)
    if around not in lists:
        # A box of recent or popular records is on every hub, as a menu is; its entries are longer.
        lengths = (
            [len(spaced_text_of(entry).split()) for entry in around.iter("a")] if around is not None else []
        )
        lists[around] = len(lengths) >= 3 and mean(lengths) >= 3.5 and not _IN_MENU(anchor)
    return TITLE if lists[around] else 1


class Hub:
    """A page of results, with the word that was searched for."""

    def __init__(self, page: Page, word: str = "") -> None:
        self.page, self.url, self.word = page, page.url, word
        self.anchors: dict[str, Element] = {}
        """The first anchor of each link that stays on the site."""
        for anchor, link in page.anchors:
            if anchor.tag == "a" and site_of(link) == page.address.site and len(self.anchors) < _MAX_LINKS:
                self.anchors.setdefault(link, anchor)

    def acts(self, link: str) -> bool:
        """A search can do without a doubtful link, so a plain command in its text is enough."""
        if link not in self.page.links:
            return False
        is_a_command = self.page.actions.label_command(link) >= Command.PLAIN and has_command(split_url(link))
        return is_a_command or self.page.actions.why_it_acts(link) is not None

    @cached_property
    def _query(self) -> set[tuple[str, str]]:
        """The parameters that carry the word, perhaps in an encoding of the site's."""
        params = self.page.address.params
        return {(n, v) for n, v in params if self._is_the_word(v) or not v.isascii() or "%" in v}

    def _is_the_word(self, value: str) -> bool:
        return unquote_plus(value).lower() == self.word.lower()

    def is_about_the_query(self, link: str) -> bool:
        """Whether a link pages, sorts, filters or otherwise repeats this search."""
        if not self.word:
            return False
        url, path = split_url(link), self.page.address.segments
        if self._query.intersection(url.params):
            is_a_page_below = len(url.segments) > len(path) + 1 and url.segments[-1].isdigit()
            return url.segments == path or (url.segments[: len(path)] == path and is_a_page_below)
        if self.word.lower() in (lowered := list(map(str.lower, path))):
            stem = path[: lowered.index(self.word.lower()) + 1]
            return url.segments[: len(stem)] == stem
        return url.segments == path and any(self._is_the_word(value) for _, value in url.params)

    def without_word(self, link: str) -> str:
        address, mark, query = link.partition("?")
        for spelled in {quote_plus(self.word), quote(self.word)} if self.word else ():
            query = re.sub(rf"(=|%3D){re.escape(spelled)}(?=&|%26|$)", r"\1", query, flags=re.IGNORECASE)
        return address + mark + query

    def links(self) -> HubLinks:
        carrying = [link for link in self.anchors if self.without_word(link) != link]
        # Results may carry the word along for highlighting; a login link that carries it stands alone.
        shapes = Counter(split_url(link).names for link in carrying)
        lone = {link for link in carrying if shapes[split_url(link).names] <= 2}
        lists: dict[Element | None, bool] = {}
        return {
            link: 0 if link in lone or self.is_about_the_query(link) else _weight(anchor, lists)
            for link, anchor in self.anchors.items()
        }

    def results(self, furniture: set[str]) -> list[str]:
        """The links that are neither about the query nor on a page without results."""
        onward = (link for link in self.anchors if link != self.url and not self.is_about_the_query(link))
        return [link for link in onward if self.without_word(link) not in furniture]

    @cached_property
    def _blocks(self) -> dict[int, Element]:
        return {teaser.key: block for teaser, block in reversed(teasers_of(self.page, key_of))}

    def text_around(self, link: str) -> str:
        """Return a result's own text."""
        return spaced_text_of(self._blocks.get(key_of(link), self.anchors[link]))

    def next_page(self) -> str | None:
        link = self.page.pager.next
        return link if link and site_of(link) == site_of(self.url) and not self.acts(link) else None
