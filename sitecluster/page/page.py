"""A page that is parsed once, and works out each of its parts when that is first asked for."""

from collections import defaultdict
from functools import cached_property
from itertools import islice
from typing import Any, Self
from urllib.parse import unquote

from sitecluster.page.acting import Actions
from sitecluster.page.counts import ListCount, count_of_list, may_count_a_list
from sitecluster.page.declared import Declared
from sitecluster.page.embedded import script_data
from sitecluster.page.html import Element, base_of, is_in_frame, is_password_box, parse_html
from sitecluster.page.layout import Layout
from sitecluster.page.links import anchors_in, resolve
from sitecluster.page.outline import VERY_LARGE, Outline, walk
from sitecluster.page.pagers import Pager, pager_of
from sitecluster.page.text import shown_texts, spaced_text_of
from sitecluster.urls.parsing import Url, split_url

_COLUMNS = 8


def _tail(url: str) -> str:
    """Return the end of a link, which relative and absolute spellings share. Resolving each link costs far more."""
    path, mark, query = url.partition("#")[0].partition("?")
    tail = mark + query if query else path.rstrip("/").rpartition("/")[2]
    return unquote(tail) if "%" in tail else tail


class Page:
    """An HTML page, or JSON as `tree_of` renders it. The tree is never changed, since the spider may share it.

    Steering asks only for the `outline` and the headings, which cost one walk and one search of the tree.
    """

    def __init__(self, url: str, root: Element, encoding: str = "utf-8", size: int = 0) -> None:
        """`size` is that of the body in bytes. Only a sample of a very large page is walked."""
        self.url = url
        self.root = root
        self.encoding = encoding
        self.reads_facts = True
        """Set it to False before the outline is made, if only its terms are needed."""
        self._size = size

    @classmethod
    def parse(cls, url: str, html: str | bytes, encoding: str = "utf-8") -> Self:
        return cls(url, parse_html(html), encoding)

    @cached_property
    def address(self) -> Url:
        return split_url(self.url)

    @cached_property
    def base(self) -> str:
        return base_of(self.root, self.url)

    def absolute(self, address: str) -> str:
        return address if address.startswith(("http://", "https://")) else resolve(self.base, address)

    @cached_property
    def outline(self) -> Outline:
        return walk(self.root, self.reads_facts, is_thinned=self._size > VERY_LARGE)

    @cached_property
    def _telling(self) -> list[tuple[object, Element]]:
        """The elements that say what a page is. Each search passes the whole tree, so they share one."""
        return [(element.tag, element) for element in self.root.iter("title", "h1", "h2", "link", "input")]

    def _all(self, *tags: str) -> list[Element]:
        return [element for tag, element in self._telling if tag in tags]

    @property
    def password_boxes(self) -> list[Element]:
        return list(filter(is_password_box, self._all("input")))

    @cached_property
    def heading(self) -> str:
        """The title and the first headline."""
        return " ".join(map(spaced_text_of, self._all("title")[:1] + self._all("h1", "h2")[:1]))

    @property
    def title(self) -> str:
        return next(map(spaced_text_of, self._all("title")), "")

    @cached_property
    def headline(self) -> str:
        """The last of the page's largest headings, since the first may be the site's name; else its title."""
        found = self._all("h1") or self._all("h2")[:1] or self._all("title")
        return spaced_text_of(found[-1]) if found else ""

    @property
    def canonical(self) -> str:
        named = (link.get("href") for link in self._all("link") if link.get("rel") == "canonical")
        return next(map(self.absolute, filter(None, named)), "")

    @cached_property
    def texts(self) -> list[str]:
        """The pieces of text, in their order."""
        return shown_texts(self.root)

    @cached_property
    def declared(self) -> Declared:
        return Declared(self.root)

    @cached_property
    def data(self) -> dict[str, Any]:
        """The JSON in the scripts, but for JSON-LD."""
        return script_data(self.root)

    @cached_property
    def layout(self) -> Layout:
        """What is the site's frame, what is about other pages, and what is the page's own."""
        return Layout(self.url, self.root, self.declared)

    @cached_property
    def anchors(self) -> list[tuple[Element, str]]:
        """Each element that leads somewhere, with its URL."""
        return list(anchors_in(self.root, self.base, self.encoding))

    @cached_property
    def links(self) -> dict[str, list[Element]]:
        """The elements that lead to each URL."""
        links: dict[str, list[Element]] = {}
        for anchor, link in self.anchors:
            links.setdefault(link, []).append(anchor)
        return links

    @cached_property
    def actions(self) -> Actions:
        """Tells the links that change something when they are followed."""
        return Actions(self)

    @cached_property
    def _by_href(self) -> dict[str, Element]:
        anchors = reversed(list(self.root.iter("a", "area")))
        hrefs = [(href.strip(), anchor) for anchor in anchors if (href := anchor.get("href"))]
        return {_tail(href): anchor for href, anchor in hrefs} | dict(hrefs)

    def anchor_of(self, url: str) -> Element | None:
        """Return the first element that seems to lead to a URL, without resolving any link."""
        spellings = (url, "/" + url.split("/", 3)[-1], _tail(url))
        return next((self._by_href[spelling] for spelling in spellings if spelling in self._by_href), None)

    def place_of(self, anchor: Element) -> int:
        """Return a number for where a link stands: its tag path, and its column in a table."""
        parent = anchor.getparent()
        above = None if parent is None else parent.getparent()
        cell = next((e for e in (parent, above) if e is not None and e.tag == "td"), None)
        column = 0 if cell is None else sum(1 for _ in islice(cell.itersiblings(preceding=True), _COLUMNS))
        return self.outline.places[anchor].path_id + column

    def links_beside(self, url: str) -> int:
        """Return how many different links stand in the same place as the one to `url`."""
        if (anchor := self.anchor_of(url)) is None:
            return 0
        places = self.outline.places
        return len({other.get("href") for other in self.root.iter("a") if places[other] is places[anchor]})

    @cached_property
    def lists(self) -> list[dict[str, Element]]:
        """The links outside the frame, grouped by their place. Each list has the first anchor of each of its URLs."""
        places: dict[int, dict[str, Element]] = defaultdict(dict)
        for anchor, link in self.anchors:
            if anchor.tag == "a" and not is_in_frame(anchor):
                places[self.place_of(anchor)].setdefault(link, anchor)
        return list(places.values())

    @cached_property
    def pager(self) -> Pager:
        return pager_of(self.root, self.url, self.base)

    @cached_property
    def count(self) -> ListCount:
        """The number of entries that the page gives for its longest list."""
        if not may_count_a_list(text for _, _, text in self.outline.shown):
            return ListCount()
        return count_of_list(self.root, max(self.lists, key=len, default={}))
