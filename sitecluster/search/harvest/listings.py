"""Reading result pages as lists: their rows, their count and their facets."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, filterfalse

from sitecluster.page.counts import Count, count_in, entries_of, sentences_with_numbers
from sitecluster.page.html import Element
from sitecluster.page.pagers import NEXT_WORDS
from sitecluster.page.text import spaced_text_of
from sitecluster.search.forms.controls import Controls, Menu
from sitecluster.search.hubs.hub import Hub
from sitecluster.urls.paging import PAGE_NAMES
from sitecluster.urls.parsing import Url, split_url

# Titles are longer than tags and names of authors, up to a point.
_TITLE_WORDS = 4
# With this many links, a kind of row is known, and a page without it has no rows.
_SURE = 20

LinkKind = tuple[object, ...]


@dataclass
class Listing:
    """What one query gave."""

    rows: set[str] = field(default_factory=set)
    count: Count | None = None
    has_failed: bool = False
    is_paged: bool = False
    """Whether `rows` has all that its pages show."""
    controls: Controls = field(default_factory=Controls)
    """As the answer shows them: one menu's options may depend on another's value."""
    facets: list[Menu] = field(default_factory=list)
    """Their options are URLs."""

    @property
    def exact_count(self) -> int | None:
        return self.count.number if self.count and self.count.is_exact else None

    def is_like(self, other: Listing) -> bool:
        return (
            self.count == other.count
            and bool(self.rows)
            and (self.rows <= other.rows or other.rows <= self.rows)
        )


def _kind_of(link: str, anchor: Element) -> LinkKind:
    url = split_url(link)
    return len(url.segments), url.names, *(above.tag for above in anchor.iterancestors())


def _filters_of(url: Url) -> set[tuple[str, str]]:
    return {(name, value) for name, value in url.params if value and name.lower() not in PAGE_NAMES}


def _narrowing(link: Url, url: Url) -> str | None:
    """Return the name of the one thing that a link adds to a list's own URL."""
    added, depth = {name for name, _ in _filters_of(link) - _filters_of(url)}, len(url.segments)
    if not _filters_of(url) <= _filters_of(link):
        return None
    if link.segments == url.segments:
        return added.pop() if len(added) == 1 else None
    is_below = link.segments[:depth] == url.segments and 0 < depth >= len(link.segments) - 2
    return "/" + "/".join(link.segments[depth:-1]) if is_below and not added else None


def _may_be_a_result(hub: Hub, link: str) -> bool:
    url, here = split_url(link), hub.page.address
    is_of_the_list = url.segments == here.segments and (
        set(url.names) & set(here.names) or _narrowing(url, here) or not url.params
    )
    return not is_of_the_list and _may_be_content(hub, link)


def _may_be_content(hub: Hub, link: str) -> bool:
    return not NEXT_WORDS.match(spaced_text_of(hub.anchors[link])) and not hub.acts(link)


class ListReader:
    """Tells a search's result rows from the links that all its pages have."""

    def __init__(self) -> None:
        self._furniture: set[str] = set()
        self._constant: set[str] = set()
        self._weights: Counter[LinkKind] = Counter()
        self._links: dict[LinkKind, set[str]] = defaultdict(set)

    def learn_furniture(self, empty: Hub) -> None:
        self._furniture = set(map(empty.without_word, empty.anchors))
        self._constant = set(sentences_with_numbers(empty.page.root))

    def results(self, hub: Hub) -> list[str]:
        return hub.results(self._furniture)

    def _by_kind(self, hub: Hub, results: list[str]) -> dict[LinkKind, list[str]]:
        """Group a hub's results, and credit each kind with those that are new."""
        kinds: dict[LinkKind, list[str]] = defaultdict(list)
        for link in filter(partial(_may_be_a_result, hub), results):
            kinds[kind := _kind_of(link, hub.anchors[link])].append(link)
            known, key = self._links[kind], hub.without_word(link)
            if key not in known and len(known) < 50 * _SURE:
                known.add(key)
                self._weights[kind] += 1 + min(len(spaced_text_of(hub.anchors[link]).split()), _TITLE_WORDS)
        return kinds

    def rows(self, hub: Hub, results: list[str]) -> list[str]:
        """Return one link for each result: those of the kind that has brought the most so far."""
        kinds = self._by_kind(hub, results)
        best = max(self._weights, key=self._weights.__getitem__, default=())
        if len(self._links[best]) < _SURE:
            best = max(kinds, key=self._weights.__getitem__, default=())
        rows = kinds.pop(best, [])
        folders = {link.rpartition("/")[0] for link in rows}
        # The same kind of URL at another place, such as a sponsored or a marked row, is a row too.
        like = chain(*(links for kind, links in kinds.items() if kind[:2] == best[:2] and kind[0] != 1))
        return rows + [link for link in like if {link.rpartition("/")[0]} == folders]

    def count(self, hub: Hub, rows: list[str]) -> Count | None:
        blocks = entries_of(map(hub.anchors.__getitem__, rows))
        if len(rows) == 1:
            blocks = {block for block in blocks if block.tag in ("li", "tr", "article")}
        count = count_in(
            [s for s in sentences_with_numbers(hub.page.root, blocks) if s not in self._constant]
        )
        return count if count and count.number >= len(rows) / 2 else None

    @staticmethod
    def facets(hub: Hub, rows: list[str]) -> list[Menu]:
        groups: dict[tuple[str, Element | None], list[str]] = defaultdict(list)
        for link in filterfalse(set(rows).__contains__, hub.anchors):
            name = _narrowing(split_url(link), hub.page.address)
            if not name or name.strip("/").lower() in PAGE_NAMES or not _may_be_content(hub, link):
                continue
            if name.startswith("/"):
                # In a path, only the list that a link stands in tells one facet from another.
                groups[
                    f"{name} {hub.url}", next(hub.anchors[link].iterancestors("ul", "ol", "nav"), None)
                ].append(link)
            else:
                groups[name, None].append(link)
        return [Menu(name, tuple(links)) for (name, _), links in groups.items()]
