"""What one walk of a page's tree gives a crawl: its terms, its facts, and where each link stands."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from urllib.parse import unquote

from sitecluster.pages.facts import Fact
from sitecluster.pages.html import Element, is_password_box, spaced_text_of
from sitecluster.pages.terms import Places, Terms
from sitecluster.pages.walk import walk

_COLUMNS = 8
# Past this many bytes a page has far more facts than are kept, so walking all of it would only cost time.
_VERY_LARGE = 500_000


def _tail(url: str) -> str:
    """The end of a link, which relative and absolute spellings share. Resolving each link costs far more."""
    path, mark, query = url.partition("#")[0].partition("?")
    tail = mark + query if query else path.rstrip("/").rpartition("/")[2]
    return unquote(tail) if "%" in tail else tail


def has_password_box(root: Element) -> bool:
    return any(map(is_password_box, root.iter("input")))


@dataclass
class Outline:
    root: Element
    terms: Terms
    shown: list[Fact]
    """The facts that a reader sees."""
    facts: list[Fact]
    _places: Places
    _by_href: dict[str, Element] | None = None

    @cached_property
    def _telling(self) -> list[tuple[object, Element]]:
        """The elements that say what a page is. Each search passes the whole tree, so they share one."""
        return [(element.tag, element) for element in self.root.iter("title", "h1", "h2", "link", "input")]

    def _all(self, *tags: str) -> list[Element]:
        return [element for tag, element in self._telling if tag in tags]

    @property
    def has_password(self) -> bool:
        return any(map(is_password_box, self._all("input")))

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
        return next(
            (link.get("href", "") for link in self._all("link") if link.get("rel") == "canonical"), ""
        )

    def anchor_of(self, url: str) -> Element | None:
        if self._by_href is None:
            anchors = reversed(list(self.root.iter("a", "area")))
            hrefs = [(href.strip(), anchor) for anchor in anchors if (href := anchor.get("href"))]
            self._by_href = {_tail(href): anchor for href, anchor in hrefs} | dict(hrefs)
        spellings = (url, "/" + url.split("/", 3)[-1], _tail(url))
        return next((self._by_href[spelling] for spelling in spellings if spelling in self._by_href), None)

    def path_of(self, element: Element) -> int:
        """A number for an element's tag path."""
        return self._places[element].path_id

    def links_beside(self, url: str) -> int:
        """How many different links stand in the same place as the one to `url`."""
        anchor = self.anchor_of(url)
        if anchor is None:
            return 0
        place = self._places[anchor]
        return len({other.get("href") for other in self.root.iter("a") if self._places[other] is place})

    def context_of(self, anchor: Element) -> int:
        """A number for where a link stood: its tag path, and its column in a table."""
        parent = anchor.getparent()
        above = None if parent is None else parent.getparent()
        cell = next((e for e in (parent, above) if e is not None and e.tag == "td"), None)
        column = 0 if cell is None else sum(1 for _ in islice(cell.itersiblings(preceding=True), _COLUMNS))
        return self.path_of(anchor) + column


def read_outline(root: Element, with_facts: bool = True, size: int = 0) -> Outline:
    """`size` is the page's, in bytes."""
    terms, shown, carried, places = walk(root, with_facts, is_thinned=size > _VERY_LARGE)
    return Outline(root, terms, shown, shown + carried, places)
