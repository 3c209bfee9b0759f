"""One site's search from start to end: sampling hubs through it, and harvesting all that it reaches."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sitecluster.model.templates import SiteModel
from sitecluster.pages.html import parse_html
from sitecluster.pages.login import LoginPages
from sitecluster.search.forms.finding import Wishes, identity_of, searches_near
from sitecluster.search.forms.searches import Search
from sitecluster.search.harvest.asking import Asker, Part
from sitecluster.search.harvest.splitting import Splitter
from sitecluster.search.harvest.words import WordPicker, suggested_words
from sitecluster.search.results.hub import Hub, HubLinks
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

    def read_words(self, hub: Hub) -> None:
        texts = hub.root.xpath("//body//text()[not(parent::script|parent::style)]")
        self.words.read(map(str, texts), are_results=False)

    async def sample(self, start: str | Fetched, may_post: bool = True) -> None:
        """Search until the patterns stop changing. Raises SearchStopped if no hub with results was had."""
        first = await self._web.fetch(Query(start)) if isinstance(start, str) else start
        if first is None or first.status != 200 or not first.is_html:
            raise SearchStopped(f"cannot fetch {start}: {self._web.trouble or 'it is not an HTML page'}")
        is_diverted = isinstance(start, str) and is_elsewhere(split_url(start), split_url(first.url))
        if LoginPages().is_wall(parse_html(first.text), split_url(first.url), is_diverted):
            raise SearchStopped(
                f"{first.url} asks for a login, which is missing or has expired; give it with --cookie, --cookies or --header"
            )
        site, problems = site_of(first.url), []
        try:
            async for search, page in searches_near(self._web, first, self._wishes, self.read_words):
                try:
                    if may_post or not search.is_post:
                        await self._sample_through(search, page, site)
                        break
                except SearchStopped as stop:
                    if not str(stop):
                        raise
                    problems.append(str(stop))
                    if isinstance(stop, NoSearchError):
                        self._refused.add(identity_of(search))
                        self._asker, self.hubs = None, []
        except SearchStopped:
            problems.append(f"the search of {site} found nothing within {self.requests} requests")
        if not self.hubs:
            raise SearchStopped(problems[0] if problems else self._no_search(first.url))
        self.model = await self._learn(site)

    def _no_search(self, url: str) -> str:
        if self._wishes.selector:
            return f"no search form matches {self._wishes.selector!r} on {url} or the pages near it"
        hint = "" if self._wishes.in_browser else ", or use the browser if scripts build it"
        return f"found no search form on {url} or the pages near it; give the search's URL{hint}"

    async def _open(self, search: Search, page: Hub | None) -> Asker:
        asker = Asker(self._web, search, self._take, self._wishes.selector)
        if page and search.takes_words:
            self.words.suggest(suggested_words(page.root, search.field_name))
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
        if (self.words.are_given and search.takes_words) or search.box_xpath:
            return
        yield Part().narrowed(widest)
        for span in search.controls.ranges:
            yield Part().narrowed(widest | span.between(span.first, span.last))
        for menu in search.controls.menus:
            yield from (
                Part().narrowed(widest | {menu.name: option}) for option in menu.options[: 2 * _MIN_HUBS]
            )
        if not self.hubs and len(menus := search.controls.menus) > 1:
            chosen = widest | {menu.name: menu.options[0] for menu in menus}
            yield from (
                Part().narrowed(chosen | {menus[-1].name: option}) for option in menus[-1].options[:_MIN_HUBS]
            )

    async def _sample_through(self, search: Search, page: Hub, site: str) -> None:
        self.search, self._sampled, self._unfinished, patterns = search, [], [], None
        asker = self._asker = await self._open(search, page)
        for part in self._parts_to_sample(search):
            hubs, found, requests = len(self.hubs), len(self.found), self.requests
            try:
                listing = await asker.ask(part)
            except SearchStopped as stop:
                if self.hubs and not isinstance(stop, NoSearchError):
                    return
                raise
            self.words.report(len(self.found) - found, self.requests - requests)
            if part.word and (not listing.is_paged or search.controls.can_choose):
                self._unfinished.append(part.word)
            if len(self.hubs) > hubs and len(self.hubs) >= _MIN_HUBS and len(self.hubs) % _CHECK_EVERY == 0:
                model = await self._learn(site)
                learned = {match.pattern for t in model.templates if t.entity for match in t.patterns}
                if learned == patterns:
                    return
                patterns = learned
        if not self.hubs:
            self.words.used.clear()
            tried = self._sampled
            words = f" for {len(tried)} words, such as {', '.join(tried[:3])}" if tried else ""
            why = f" (the last query failed: {self._web.trouble})" if self._web.trouble else ""
            hint = "" if self._wishes.in_browser or why else "; if scripts show its results, use the browser"
            raise SearchStopped(f"{search} found nothing{words}{why}{hint}")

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
        if not (self.words.are_given and search.takes_words) and not search.box_xpath:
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
        splits = (not rows or bool(reported or splitter.unsplit)) and asker.search.controls.can_choose
        recent: deque[int] = deque(maxlen=_DRY_WORDS)
        is_counted = bool(reported) and not (reported == splitter.cap and splitter.cap % 5 == 0)
        while not (is_counted and len(rows) >= (reported or 0)) and (
            word := self._unfinished.pop() if self._unfinished else self.words.pick()
        ):
            found, requests = len(self.found), self.requests
            if splits:
                rows |= (await splitter.everything(Part(word)))[0].rows
            else:
                listing = await asker.ask(Part(word).narrowed(asker.search.controls.widest), all_pages=True)
                await asker.page_on(listing, only_for_new=True)
                rows |= listing.rows
            self.words.report(len(self.found) - found, self.requests - requests)
            recent.append(len(self.found) - found)
            if (
                len(recent) == _DRY_WORDS
                and sum(recent) <= len(self.found) * _DRY_SHARE
                and not self.words.are_given
            ):
                return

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
