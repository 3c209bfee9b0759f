"""Reading a hub: its links, which of them are results, and the way to its next page."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import mean
from urllib.parse import quote, quote_plus, unquote_plus, urldefrag, urljoin

from lxml import etree

from sitecluster.pages.acting import PageLinks
from sitecluster.pages.html import Element, base_of, parse_html, spaced_text_of
from sitecluster.pages.links import resolve
from sitecluster.pages.pagers import pager_of
from sitecluster.urls.acting import Command, has_command
from sitecluster.urls.parsing import site_of, split_url

_ONWARD = (
    r"next|older|(?:show|load) more|more results|weiter|nächste[nr]?|suivante?s?|siguientes?|próxim[ao]s?|seguinte|"
    r"successiv[aoi]|avanti|volgende|następna|dalej|další|nästa|sonraki|далее|след(?:ующ[а-я]+|\.)?|次|下一|다음"
)
_OF_A_LIST = (
    r"pages?|results?|posts|entries|items|records|rows|seite|treffer|ergebnisse|p[aá]gina|résultats|resultados|strona|"
    r"страница|へ|の|ページ|件|页|頁|페이지|go to|[\s\d›»>→….:-]"
)
NEXT_WORDS = re.compile(rf"^(?:(?:{_OF_A_LIST})*(?:{_ONWARD})(?:{_OF_A_LIST})*|[›»>→])$", re.IGNORECASE)
"""The whole label of a control that turns a list's page. Python and JavaScript read it alike."""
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


@dataclass
class Hub:
    url: str
    word: str
    anchors: dict[str, Element]
    """The first anchor of each link that stays on the site."""
    root: Element

    @classmethod
    def read(cls, url: str, html: str | bytes, word: str = "") -> "Hub":
        root = parse_html(html)
        base, site = base_of(root, url), site_of(url)
        anchors: dict[str, Element] = {}
        for anchor in root.iterfind(".//a[@href]"):
            with suppress(ValueError):
                link = urldefrag(urljoin(base, anchor.get("href", "").strip())).url
                if link.startswith("http") and site_of(link) == site and len(anchors) < _MAX_LINKS:
                    anchors.setdefault(link, anchor)
        return cls(url, word, anchors, root)

    @cached_property
    def _page_links(self) -> PageLinks:
        return PageLinks(self.root, self.url)

    def acts(self, link: str) -> bool:
        """A search can do without a doubtful link, so a plain command in its text is enough."""
        spelled = resolve(self.url, link)
        if spelled not in self._page_links:
            return False
        is_a_command = self._page_links.label_command(spelled) >= Command.PLAIN and has_command(
            split_url(spelled)
        )
        return is_a_command or self._page_links.why_it_acts(spelled) is not None

    def is_about_the_query(self, link: str) -> bool:
        """Whether a link pages, sorts, filters or otherwise repeats this search."""
        if not self.word:
            return False
        url, other = split_url(link), split_url(self.url)
        word = self.word.lower()
        carrying = {
            (n, v) for n, v in other.params if unquote_plus(v).lower() == word or not v.isascii() or "%" in v
        }
        if carrying & set(url.params):
            return url.segments[: len(other.segments)] == other.segments and (
                url.segments == other.segments
                or (url.segments[-1].isdigit() and len(url.segments) > len(other.segments) + 1)
            )
        if word in map(str.lower, other.segments):
            stem = other.segments[: [segment.lower() for segment in other.segments].index(word) + 1]
            return url.segments[: len(stem)] == stem
        return url.segments == other.segments and any(unquote_plus(v).lower() == word for _, v in url.params)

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

    def text_around(self, link: str) -> str:
        """A result's own text: that of the largest element around its link that has no link like it."""
        element = self.anchors[link]
        for ancestor in element.iterancestors():
            if len(ancestor) > 12 or len(spaced_text_of(ancestor)) > 600:
                break
            if (
                sum(
                    1
                    for sibling in ancestor
                    if sibling.tag == element.tag and sibling.find(".//a") is not None
                )
                > 2
            ):
                break
            element = ancestor
        return spaced_text_of(element)

    def next_page(self) -> str | None:
        link = pager_of(self.root, self.url).next
        return link if link and site_of(link) == site_of(self.url) and not self.acts(link) else None
