"""Reading result pages as lists: their rows, their count and their facets."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from sitecluster.pages.counts import Count, count_in, sentences_with_numbers
from sitecluster.pages.html import Element, spaced_text_of
from sitecluster.search.forms.controls import Controls, Menu
from sitecluster.search.results.hub import NEXT_WORDS, Hub
from sitecluster.urls.paging import PAGE_NAMES
from sitecluster.urls.parsing import Url, split_url

# Titles are longer than tags and names of authors, up to a point.
_TITLE_WORDS = 4
# With this many links, a kind of row is known, and a page without it has no rows.
_SURE = 20

Kind = tuple[object, ...]


@dataclass
class Listing:
    """What one query gave."""

    rows: set[str] = field(default_factory=set)
    count: Count | None = None
    has_failed: bool = False
    is_paged: bool = False
    """Whether `rows` has all that its pages show."""
    controls: Controls | None = None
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


def _kind_of(link: str, anchor: Element) -> Kind:
    url = split_url(link)
    return len(url.segments), url.names, *(above.tag for above in anchor.iterancestors())


def _narrowing(link: Url, url: Url) -> str | None:
    """The name of the one thing that a link adds to a list's own URL."""
    kept = {pair for pair in url.params if pair[1] and pair[0].lower() not in PAGE_NAMES}
    added = {name for name, value in set(link.params) - kept if value and name.lower() not in PAGE_NAMES}
    if not kept <= set(link.params):
        return None
    if link.segments == url.segments:
        return added.pop() if len(added) == 1 else None
    is_below = (
        link.segments[: len(url.segments)] == url.segments and len(link.segments) <= len(url.segments) + 2
    )
    return (
        "/" + "/".join(link.segments[len(url.segments) : -1])
        if is_below and url.segments and not added
        else None
    )


class ListReader:
    """Tells a search's result rows from the links that all its pages have."""

    def __init__(self) -> None:
        self._furniture: set[str] = set()
        self._constant: set[str] = set()
        self._weights: Counter[Kind] = Counter()
        self._links: dict[Kind, set[str]] = defaultdict(set)

    def learn_furniture(self, empty: Hub) -> None:
        self._furniture = set(map(empty.without_word, empty.anchors))
        self._constant = set(sentences_with_numbers(empty.root))

    def results(self, hub: Hub) -> list[str]:
        return hub.results(self._furniture)

    def rows(self, hub: Hub, results: list[str]) -> list[str]:
        """One link for each result: those of the kind that has brought the most so far."""
        other = split_url(hub.url)
        kinds: dict[Kind, list[str]] = defaultdict(list)
        for link in results:
            url, anchor = split_url(link), hub.anchors[link]
            text = spaced_text_of(anchor)
            is_of_list = url.segments == other.segments and (
                set(url.names) & set(other.names) or _narrowing(url, other) or not url.params
            )
            if not is_of_list and not NEXT_WORDS.match(text) and not hub.acts(link):
                kind = _kind_of(link, anchor)
                kinds[kind].append(link)
                if (key := hub.without_word(link)) not in self._links[kind] and len(
                    self._links[kind]
                ) < 50 * _SURE:
                    self._links[kind].add(key)
                    self._weights[kind] += 1 + min(len(text.split()), _TITLE_WORDS)
        best = max(self._weights, key=self._weights.__getitem__, default=())
        if len(self._links[best]) < _SURE:
            best = max(kinds, key=self._weights.__getitem__, default=())
        # The same kind of URL at another place, such as a sponsored or a marked row, is a row too.
        is_typed = bool(best) and len({link.rpartition("/")[0] for link in kinds[best]}) == 1
        stem = kinds[best][0].rpartition("/")[0] if is_typed else None
        return [
            link
            for kind, links in kinds.items()
            for link in links
            if kind == best or (kind[:2] == best[:2] and kind[0] != 1 and link.rpartition("/")[0] == stem)
        ]

    def count(self, hub: Hub, rows: list[str]) -> Count | None:
        holders = Counter(above for link in rows for above in hub.anchors[link].iterancestors())
        blocks = {
            block
            for block, held in holders.items()
            if held == 1 and (len(rows) > 1 or block.tag in ("li", "tr", "article"))
        }
        count = count_in([s for s in sentences_with_numbers(hub.root, blocks) if s not in self._constant])
        return count if count and count.number >= len(rows) / 2 else None

    @staticmethod
    def facets(hub: Hub, rows: list[str]) -> list[Menu]:
        other, left_out = split_url(hub.url), set(rows)
        groups: dict[tuple[str, Element | None], list[str]] = defaultdict(list)
        for link, anchor in hub.anchors.items():
            url, text = split_url(link), spaced_text_of(anchor)
            if (
                link not in left_out
                and not hub.acts(link)
                and not NEXT_WORDS.match(text)
                and (name := _narrowing(url, other))
            ):
                # In a path, only the list that a link stands in tells one facet from another.
                is_in_path = name.startswith("/")
                if not (is_in_path and name.strip("/").lower() in PAGE_NAMES):
                    groups[
                        name, next(anchor.iterancestors("ul", "ol", "nav"), None) if is_in_path else None
                    ].append(link)
        return [
            Menu(f"{name} {hub.url}" if name.startswith("/") else name, tuple(links))
            for (name, _), links in groups.items()
        ]
