"""One site's search from start to end: sampling hubs through it, and harvesting all that it reaches."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf

from sitecluster.model.templates import SiteModel
from sitecluster.page.login import LoginPages
from sitecluster.page.page import Page
from sitecluster.search.forms.controls import Controls, Values
from sitecluster.search.forms.finding import Wishes, identity_of, searches_near
from sitecluster.search.forms.searches import Search
from sitecluster.search.harvest.asking import Asker, Part
from sitecluster.search.harvest.splitting import Splitter
from sitecluster.search.harvest.words import WordPicker, suggested_words
from sitecluster.search.hubs.hub import Hub, HubLinks
from sitecluster.search.web import Fetched, NoSearchError, Query, SearchStopped, Web
from sitecluster.urls.forms import is_elsewhere
from sitecluster.urls.parsing import site_of, split_url

_TRIES_PER_SEARCH = 14
_MIN_HUBS = 10
_CHECK_EVERY = 5
# The harvest ends when this many words in a row have added less than this share.
_DRY_WORDS, _DRY_SHARE = 40, 0.0005
# What asks for everything, where anything does.
_WILDCARDS = ("", "*", "%")


@dataclass
class Tally:
    """How complete a harvest was."""

    reached: int = 0
    """Of the rows that the site counted."""
    reported: int = 0
    doubts: list[str] = field(default_factory=list)


def result_patterns(model: SiteModel) -> list[str]:
    return [match.pattern for template in model.templates if template.entity for match in template.patterns]


class Searcher:
    """Finds one site's search, samples its result pages and collects their links."""

    def __init__(self, web: Web, wishes: Wishes, keywords: Sequence[str] | None = None) -> None:
        self.words = WordPicker(keywords)
        self.hubs: list[HubLinks] = []
        self.found: set[str] = set()
        self.search: Search | None = None
        self.model: SiteModel | None = None
        self.tally = Tally()
        self.on_results: Callable[[list[str], Fetched], None] = lambda links, page: None
        self._web = web
        self._wishes = wishes
        self._asker: Asker | None = None
        self._result_sets: set[frozenset[str]] = set()
        self._sampled: list[str] = []
        self._unfinished: list[str] = []
        self._harvested: set[object] = set()
        self._refused: set[object] = set()
        self._largest_whole_list = 0

    @property
    def requests(self) -> int:
        return self._web.requests

    def read_words(self, page: Page) -> None:
        self.words.read((text for text, _ in page.layout.texts), are_results=False)

    async def _start_page(self, start: str | Fetched) -> Fetched:
        first = await self._web.fetch(Query(start)) if isinstance(start, str) else start
        if first is None or not first.is_good:
            raise SearchStopped(f"cannot fetch {start}: {self._web.trouble or 'it is not an HTML page'}")
        if LoginPages().is_wall(
            first.page, isinstance(start, str) and is_elsewhere(split_url(start), first.page.address)
        ):
            raise SearchStopped(
                f"{first.url} asks for a login, which is missing or has expired; give it with --cookie, --cookies or --header"
            )
        return first

    async def sample(self, start: str | Fetched, may_post: bool = True) -> None:
        """Search until the patterns stop changing. Raises SearchStopped if no hub with results was had."""
        first, problems = await self._start_page(start), []
        site = site_of(first.url)
        try:
            async for search, page in searches_near(self._web, first, self._wishes, self.read_words):
                if may_post or not search.is_post:
                    if not (problem := await self._try(search, page, site)):
                        break
                    problems.append(problem)
        except SearchStopped:
            problems.append(f"the search of {site} found nothing within {self.requests} requests")
        if not self.hubs:
            raise SearchStopped(problems[0] if problems else self._no_search(first.url))
        self.model = await self._learn(site)

    async def _try(self, search: Search, page: Hub, site: str) -> str:
        """Sample through one search. Return why it is of no use, or ""."""
        try:
            await self._sample_through(search, page, site)
        except NoSearchError as stop:
            self._refused.add(identity_of(search))
            self._asker, self.hubs = None, []
            return str(stop)
        except SearchStopped as stop:
            if not self.hubs and not str(stop):
                raise
            return "" if self.hubs else str(stop)
        return "" if self.hubs else self._found_nothing(search)

    def _found_nothing(self, search: Search) -> str:
        self.words.used.clear()
        tried = self._sampled
        words = f" for {len(tried)} words, such as {', '.join(tried[:3])}" if tried else ""
        why = f" (the last query failed: {self._web.trouble})" if self._web.trouble else ""
        hint = "" if self._wishes.in_browser or why else "; if scripts show its results, use the browser"
        return f"{search} found nothing{words}{why}{hint}"

    def _no_search(self, url: str) -> str:
        if self._wishes.selector:
            return f"no search form matches {self._wishes.selector!r} on {url} or the pages near it"
        hint = "" if self._wishes.in_browser else ", or use the browser if scripts build it"
        return f"found no search form on {url} or the pages near it; give the search's URL{hint}"

    async def _open(self, search: Search, page: Hub | None) -> Asker:
        asker = Asker(self._web, search, self._take, self._wishes.selector)
        if page and search.takes_words:
            self.words.suggest(suggested_words(page.page.root, search.field_name))
        await asker.learn_furniture(page)
        return asker

    def _parts_to_sample(self, search: Search) -> Iterator[Part]:
        """Words while they find anything, and then what the form lets one choose."""
        widest = search.controls.widest
        while search.takes_words and (word := self.words.pick()):
            self._sampled.append(word)
            yield Part(word).narrowed(widest)
            if not self.hubs and len(self._sampled) >= _TRIES_PER_SEARCH and not self.words.are_given:
                break
        if self._may_choose(search):
            yield from (Part().narrowed(widest | values) for values in self._choices(search.controls))

    def _may_choose(self, search: Search) -> bool:
        """Whether a search may be sent without a word."""
        return not (self.words.are_given and search.takes_words) and not search.box_xpath

    def _choices(self, controls: Controls) -> Iterator[Values]:
        yield {}
        yield from (span.between(span.first, span.last) for span in controls.ranges)
        for menu in controls.menus:
            for option in menu.options[: 2 * _MIN_HUBS]:
                yield {menu.name: option}
        if not self.hubs and len(menus := controls.menus) > 1:
            chosen: Values = {menu.name: menu.options[0] for menu in menus}
            yield from (chosen | {menus[-1].name: option} for option in menus[-1].options[:_MIN_HUBS])

    async def _sample_through(self, search: Search, page: Hub, site: str) -> None:
        self.search, self._sampled, self._unfinished, patterns = search, [], [], None
        asker = self._asker = await self._open(search, page)
        for part in self._parts_to_sample(search):
            hubs, found, requests = len(self.hubs), len(self.found), self.requests
            listing = await asker.ask(part)
            self.words.report(len(self.found) - found, self.requests - requests)
            if part.word and (not listing.is_paged or search.controls.can_choose):
                self._unfinished.append(part.word)
            if len(self.hubs) > max(hubs, _MIN_HUBS - 1) and len(self.hubs) % _CHECK_EVERY == 0:
                earlier, patterns = patterns, set(result_patterns(await self._learn(site)))
                if patterns == earlier:
                    return

    async def _learn(self, site: str) -> SiteModel:
        from sitecluster.search.hubs.hub_model import learn_from_hubs

        hubs = list(self.hubs)
        return await self._web.compute(lambda: learn_from_hubs(site, hubs, self._wishes.method))

    def _take(self, hub: Hub, results: list[str], page: Fetched, is_first: bool) -> bool:
        keys = {hub.without_word(link): link for link in results}
        if is_first and keys and self.model is None and frozenset(keys) not in self._result_sets:
            self._result_sets.add(frozenset(keys))
            self.hubs.append(hub.links())
        new = [link for key, link in keys.items() if key not in self.found]
        self.found.update(keys)
        self.words.read(map(hub.text_around, new))
        if new:
            self.on_results(new, page)
        return bool(new)

    async def harvest(self) -> None:
        """Go on past sampling, through the search that was sampled."""
        self._web.limit = float("inf")
        if self._asker:
            await self._harvest(self._asker)

    async def harvest_another(self, search: Search, page: Hub) -> None:
        if identity_of(search) not in self._harvested | self._refused:
            self._unfinished = sorted(self.words.used)[: None if self.words.are_given else _MIN_HUBS]
            with suppress(NoSearchError):
                await self._harvest(await self._open(search, page))

    async def harvest_list(self, url: str, count: int) -> None:
        """A list that may be capped, by its facets. One that is no longer than a whole one is not."""
        if count > self._largest_whole_list:
            asker = Asker(self._web, Search(url, 0), self._take)
            splitter, known = Splitter(asker), len(self.found)
            reach, reported = await splitter.everything(Part(url=url))
            if reported and splitter.cap >= len(reach.rows) >= 0.9 * reported:
                self._largest_whole_list = reported
            elif len(self.found) > known:
                self._add_up(
                    f"the list at {url}", len(reach.rows), reported, splitter.unsplit, asker.failures
                )

    async def _harvest(self, asker: Asker) -> None:
        search, splitter = asker.search, Splitter(asker)
        is_first, known = not self._harvested, len(self.found)
        self._harvested.add(identity_of(search))
        rows, reported = set[str](), None
        asker.failures = 0
        if self._may_choose(search):
            for word in _WILDCARDS if search.takes_words else _WILDCARDS[:1]:
                reach, reported = await splitter.everything(Part(word))
                if rows := set(reach.rows):
                    break
                # A site may well refuse to show everything.
                asker.failures = 0
        if search.takes_words:
            await self._harvest_words(asker, splitter, rows, reported or None)
        if is_first or len(self.found) > known:
            self._add_up(str(search), len(rows), reported, splitter.unsplit, asker.failures)

    async def _harvest_words(
        self, asker: Asker, splitter: Splitter, rows: set[str], reported: int | None
    ) -> None:
        """Word after word, until the site's count is reached or the yield dries up."""
        # Splitting each word is worth it only where the controls alone fell short.
        splits = (not rows or reported or splitter.unsplit) and asker.search.controls.can_choose
        # A round count that equals the cap may be only that of the rows shown.
        total = inf if not reported or (reported == splitter.cap and reported % 5 == 0) else reported
        words = self._words_until_dry()
        while len(rows) < total and (word := next(words, None)):
            rows |= await self._rows_for(word, asker, splitter if splits else None)

    def _words_until_dry(self) -> Iterator[str]:
        recent: deque[int] = deque(maxlen=_DRY_WORDS)
        while word := self._unfinished.pop() if self._unfinished else self.words.pick():
            found, requests = len(self.found), self.requests
            yield word
            self.words.report(len(self.found) - found, self.requests - requests)
            recent.append(len(self.found) - found)
            is_dry = len(recent) == _DRY_WORDS and sum(recent) <= len(self.found) * _DRY_SHARE
            if is_dry and not self.words.are_given:
                return

    async def _rows_for(self, word: str, asker: Asker, splitter: Splitter | None) -> set[str]:
        if splitter:
            return (await splitter.everything(Part(word)))[0].rows
        listing = await asker.ask(Part(word).narrowed(asker.search.controls.widest), all_pages=True)
        await asker.page_on(listing, only_for_new=True)
        return listing.rows

    def _add_up(self, name: str, reached: int, reported: int | None, unsplit: int, failures: int) -> None:
        tally, settle = self.tally, "Words in SITECLUSTER_SEARCH_KEYWORDS may reach the rest."
        if reported and reached <= reported:
            tally.reached, tally.reported = tally.reached + reached, tally.reported + reported
            if reached < reported:
                tally.doubts.append(
                    f"{reported - reached:,} of the {reported:,} results of {name} were not reached. {settle}"
                )
        elif unsplit:
            tally.doubts.append(
                f"{unsplit:,} queries to {name} seem to be cut off, and could not be split. {settle}"
            )
        elif not self.words.are_given:
            tally.doubts.append(
                f"The site gives no count for {name}, so it is not known whether all its results were reached."
            )
        if failures and reached != reported:
            tally.doubts.append(
                f"{failures:,} queries to {name} failed. Raise RETRY_TIMES or DOWNLOAD_DELAY, and crawl again."
            )
