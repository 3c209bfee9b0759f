"""Deciding what a page added: something new, an echo of its URL, nothing, or a copy of another page."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress
from operator import itemgetter, xor
from typing import Any

from sitecluster.hashing import text_number, text_numbers
from sitecluster.page.outline import Fact, Outline
from sitecluster.page.page import Page
from sitecluster.recent import Recent
from sitecluster.steering.identity import marks_of_page
from sitecluster.steering.policy.echoes import Counting, gist, tokens_of, url_tokens
from sitecluster.steering.policy.memory import Memory
from sitecluster.steering.policy.noise import Noise
from sitecluster.steering.policy.visits import Finding, Novelty, Visit
from sitecluster.urls.paging import is_dated
from sitecluster.urls.parsing import Url, key_of, split_url
from sitecluster.urls.tokens import is_opaque, without_numbers

# Two pages are alike if one has this share of what was the other's own.
ALIKE = 0.8
# This many of a page's new facts are enough to know it again.
_OWN_FACTS = 32
_COPIES_OF_A_PAGE = 8
_TITLE = text_number("html>head>title")
_PATH, _VALUE = itemgetter(0), itemgetter(2)


@dataclass
class Reading:
    """A page's facts, set against all that the crawl had read before."""

    facts: set[int] = field(default_factory=set)
    """All that are not noise, each a number for its tag path and value."""
    values: set[int] = field(default_factory=set)
    """The same without their paths."""
    own_facts: list[int] = field(default_factory=list)
    """Those that are new, and more than an echo."""
    own_values: list[int] = field(default_factory=list)
    """Those that are new in any place."""
    learned: list[int] = field(default_factory=list)
    words: int = 0
    echoes: int = 0
    """New pieces of text that only repeat the URL."""
    twin_length: int | None = None
    """The length of the URL of an earlier page that this one repeats."""
    sources: list[int] = field(default_factory=list)
    """The keys of the earlier pages of which it repeats half or more."""
    is_stock: bool = False
    """It repeats a page that many URLs give, such as a login page."""
    is_bare: bool = False
    """But for echoes and noise, an earlier page had just these facts."""
    noisy_tokens: set[str] = field(default_factory=set)

    def has_news_for(self, url: str) -> bool:
        """Of two pages with the same values, the one with the longer URL is the copy, whichever came first."""
        is_copy = self.twin_length is not None and self.twin_length < len(url) and not self.own_values
        return bool(self.own_facts) and not is_copy


@dataclass(frozen=True)
class Outcome:
    """All that a request brought, made once its callback has run."""

    visit: Visit
    url: Url
    reading: Reading | None = None
    page: Page | None = None
    new_links: tuple[Url, ...] = ()
    is_view: bool = False
    """It has the path or the template of the page that linked to it, as a filtered or sorted list has."""
    pagers: tuple[str, ...] = ()
    """The parameters by which it links to its next page."""

    @cached_property
    def canonical(self) -> Url | None:
        return split_url(self.page.canonical) if self.page and self.page.canonical else None

    @property
    def identity(self) -> int | None:
        """Which page it says that it is, if it names a canonical URL."""
        return hash((self.canonical, self.page.heading)) if self.page and self.canonical else None


def tokenless_key(url: Url) -> int:
    """A number that stays the same under another session id."""
    return hash((url.site, *(part for part in (*url.segments, *chain(*url.params)) if not is_opaque(part))))


class PageJudge:
    """Decides whether a page shows anything that the site has not shown before."""

    def __init__(self, site: str, memory: Memory) -> None:
        self.noise = Noise()
        self._salt = text_number(site)
        self._seen = memory.facts
        self._likeness = memory.likeness
        self._entities = memory.identities
        self._copies: Recent[int, int] = Recent(5000)
        self._counting = Counting()

    def remember(self, learned: Iterable[int]) -> None:
        """Take in what another worker or an earlier run read."""
        self._seen.update(dict.fromkeys(learned, True))

    def values_of(self, outline: Outline) -> set[int]:
        return set(text_numbers(map(_VALUE, outline.facts), self._salt))

    def read(self, visit: Visit, url: Url, page: Page) -> Reading:
        """Set a page against what was read before, and remember it."""
        facts, noisy = self.noise.split(url, page.outline.facts)
        numbers = text_numbers(map(_VALUE, facts), self._salt)
        # The same value on another tag path is news: a title on its own page, after a list showed it.
        placed = list(map(xor, numbers, map(_PATH, facts)))
        reading = Reading(set(placed), set(numbers))
        reading.noisy_tokens = {token for _, _, value in noisy for token in tokens_of(value)}
        unseen = self._seen.missing(reading.facts)
        self._find_twin(reading)
        if unseen:
            new = compress(zip(placed, facts, strict=True), map(unseen.__contains__, placed))
            self._weigh(dict(new), visit, url, page, reading)
        if not reading.own_facts:
            reading.is_bare = not self._is_new(hash(frozenset(reading.facts - unseen)))
        self.remember(reading.facts)
        self.remember(reading.values)
        self._likeness.add((len(visit.url), key_of(visit.url)), reading.own_values)
        return reading

    def _find_twin(self, reading: Reading) -> None:
        if twins := self._likeness.nearest(reading.values):
            twin = max(twins, key=lambda twin: twin.share)
            length, key = twin.owner
            copies = self._copies[key] = (self._copies.get(key) or 0) + (twin.share >= ALIKE)
            reading.is_stock = copies > _COPIES_OF_A_PAGE
            reading.sources = [other.owner[1] for other in twins if 2 * other.shared >= other.size]
            reading.twin_length = length if twin.share >= ALIKE and twin.size > 1 else None

    def leads(self, links: Iterable[Url]) -> frozenset[int]:
        """Remember new links, and give the keys of those that are new in more than a token."""
        return frozenset(filter(self._is_new, map(tokenless_key, links)))

    def is_repeated_file(self, url: Url, body: bytes) -> bool:
        """Remember a file, and say whether its bytes came before under a URL that differs only in a token."""
        return bool(body) and not self._is_new(hash((tokenless_key(url), body)))

    def _is_new(self, key: int) -> bool:
        is_new = key not in self._seen
        self._seen[key] = True
        return is_new

    def _gists(
        self, unseen: dict[int, Fact], visit: Visit, url: Url, page: Page
    ) -> Iterator[tuple[int, str, int]]:
        """Yield each new fact's key and value, and a number for what it says besides its URL and the page before."""
        of_url, echoes = url_tokens(url), dict[int, set[str]]()
        # A calendar's heading names its month in words, so that every room's or venue's would be new.
        date = page.headline if visit.parent == visit.template and is_dated(url) else ""
        for key, (path, place, value) in unseen.items():
            if date and date in value:
                continue
            if path == _TITLE and page.headline != value:
                # A title is the heading with words such as the site's name or "print", which are new only once.
                value = value.replace(page.headline, "")
            repeated = of_url if visit.is_listed else self._counted_on(url, place, value, echoes) | of_url
            yield key, value, text_number(gist(value, repeated), ~path & self._salt)

    def _counted_on(self, url: Url, place: int, value: str, expected: dict[int, set[str]]) -> set[str]:
        """Return the words of a value that only count on from the page before. `expected` holds a page's numbers by place."""
        # A calendar's months and days share their heading, and each count on by themselves.
        counter = hash((place, len(url.segments), len(url.params)))
        if place not in expected:
            expected[place] = self._counting.expected(counter)
        return expected[place] | self._counting.note(counter, value)

    def _weigh(self, unseen: dict[int, Fact], visit: Visit, url: Url, page: Page, reading: Reading) -> None:
        echoes = set()
        for key, value, said in self._gists(unseen, visit, url, page):
            if not self._is_new(said):
                echoes.add(unseen[key])
                continue
            reading.own_facts.append(key)
            reading.learned += [key, said]
            if (value_key := key ^ _PATH(unseen[key])) not in self._seen:
                reading.own_values.append(value_key)
                wording = without_numbers(value)
                reading.words += len(tokens_of(wording)) * self._is_new(text_number(wording, self._salt + 1))
            if len(reading.own_values) >= _OWN_FACTS or len(reading.own_facts) >= 4 * _OWN_FACTS:
                break
        reading.echoes = len(echoes.intersection(page.outline.shown)) if echoes else 0

    def classify(self, outcome: Outcome) -> None:
        """Fill in what a visit added to the crawl."""
        visit, reading = outcome.visit, outcome.reading
        if reading is None or outcome.page is None:
            return
        visit.finding = self._finding(outcome, reading)
        visit.words, visit.learned, visit.is_bare = reading.words, reading.learned, reading.is_bare
        visit.is_stock_page, visit.is_near_duplicate = reading.is_stock, reading.twin_length is not None
        if reading.has_news_for(visit.url) or reading.echoes:
            visit.novelty = Novelty.ANYWHERE if reading.own_values else Novelty.IN_PLACE
        sure, by_heading = marks_of_page(outcome.url, outcome.canonical, outcome.page.headline)
        claimed = sure + by_heading[:1] * (visit.is_near_duplicate and not visit.is_useful)
        if not visit.new_items and not visit.is_example:
            visit.shows_known_entity |= any(map(self._entities.__contains__, claimed))
        self._entities.update(dict.fromkeys(sure + by_heading, True))

    def _finding(self, outcome: Outcome, reading: Reading) -> Finding:
        """What a page added. A new item or link overrules any likeness of its text."""
        visit = outcome.visit
        if visit.new_items or reading.has_news_for(visit.url):
            return Finding.FRESH
        if reading.echoes and visit.is_listed and not outcome.is_view:
            return Finding.DISTINCT
        if visit.new_links:
            return Finding.STALE
        if reading.is_bare:
            return Finding.WALL
        return Finding.STALE if reading.twin_length is None else Finding.COPY

    def judge_item(self, item: Mapping[str, Any], visit: Visit, url: Url, reading: Reading | None) -> bool:
        """Remember an item, and say whether it is new. One that only repeats its URL is, if that was listed."""
        own_url = (visit.url[-40:],) if reading else ()
        texts = [
            text
            for value in item.values()
            if value is not None and not (text := str(value)).endswith(own_url)
        ]

        def number(ignored: set[str]) -> int:
            return text_number("\n".join(gist(text, ignored) for text in texts), self._salt + 2)

        noise = reading.noisy_tokens if reading else set()
        # A page may come again by an unlisted link, and its item is then no newer for being read another way.
        is_new = self._is_new(whole := number(noise))
        if is_new and reading and not visit.is_listed:
            unechoed = number(noise | url_tokens(url))
            return unechoed == whole or self._is_new(unechoed)
        return is_new
