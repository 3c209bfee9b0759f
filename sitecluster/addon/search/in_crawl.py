"""Search inside a crawl: when each site is searched, and how its results join the frontier."""

import logging
from dataclasses import asdict
from typing import Any

from scrapy import Request
from scrapy.http import HtmlResponse

from sitecluster.addon.search.callbacks import Callbacks
from sitecluster.addon.search.web import ScrapyWeb, wishes_of
from sitecluster.crawl.compat import is_closing
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.gate import schedule
from sitecluster.errors import InputError
from sitecluster.inputs.keywords import read_keywords
from sitecluster.page.page import Page
from sitecluster.search.forms.finding import searches_on
from sitecluster.search.harvest.leads import Leads
from sitecluster.search.harvest.searcher import Searcher, result_patterns
from sitecluster.search.web import Fetched, SearchStopped
from sitecluster.steering.flight import Flight
from sitecluster.steering.hooks import Hooks
from sitecluster.steering.policy.rules import parse_rule
from sitecluster.steering.queue.links import Label, Lease, Reply
from sitecluster.urls.acting import looks_like_login

logger = logging.getLogger("sitecluster")

_PAGES_READ_FOR_WORDS = 500
_STARTS = "search/starts"


def _fetched(reply: Reply, page: Page) -> Fetched:
    fetched = Fetched(page.url, reply.status, reply.body.decode(page.encoding, "replace"), page.encoding)
    fetched.page = page
    return fetched


class SiteSearch:
    """One site's search, with the results that wait for the spider."""

    def __init__(self, extension: CrawlExtension, site: str, start: str | Fetched) -> None:
        self.site = site
        self.start = start
        self.web = ScrapyWeb(
            extension.crawler, extension.config, start if isinstance(start, str) else start.url
        )
        self.web.as_spiders = extension.transports.as_spiders
        self.searcher = Searcher(
            self.web, wishes_of(extension.config), read_keywords(extension.config.keywords_file)
        )
        self.leads = Leads(wishes_of(extension.config))
        self.results: list[tuple[list[str], Fetched]] = []
        self.searcher.on_results = lambda links, page: self.results.append((links, page))
        self.pages = 0
        self.is_harvested = False
        self.problem = ""


class CrawlSearch(Hooks):
    """Runs each site's search once the spider has nothing left to do.

    A user's spider goes first. Until it has nothing left to do, a search sends no form by POST, which might use up
    its tokens, and hands over no result, which would take the place of its own request for that page.
    """

    def __init__(self, extension: CrawlExtension) -> None:
        self._extension = extension
        self._sites: dict[str, SiteSearch | None] = {}
        """None for a site that is done, or that another worker searches."""
        self._callbacks = Callbacks(extension)
        self._stopped = False

    def close(self) -> None:
        self._stopped = True
        self._callbacks.warn()

    def queued(self, request: Request) -> None:
        self._callbacks.note(request)

    def _claim(self, site: str, start: str | Fetched) -> SiteSearch | None:
        store = self._extension.store
        is_ours = not (store.get_json(f"search/{site}") or {}).get("done") and store.try_lock(
            f"search/{site}"
        )
        search = self._sites[site] = SiteSearch(self._extension, site, start) if is_ours else None
        if search:
            search.web.may_go_on = self._spend_a_request
            url = start if isinstance(start, str) else start.url
            store.put_json(_STARTS, (store.get_json(_STARTS) or {}) | {site: url})
        return search

    def read(self, lease: Lease, reply: Reply, flight: Flight, label: Label) -> Label:
        if flight.page and not flight.is_json:
            if lease.site not in self._sites and self._is_a_start(lease):
                self._begin(lease.site, _fetched(reply, flight.page))
            if search := self._sites.get(lease.site):
                search.pages += 1
                if search.pages <= _PAGES_READ_FOR_WORDS:
                    search.searcher.read_words(flight.page)
                if self._extension.config.harvest:
                    search.leads.look_at(_fetched(reply, flight.page))
        return label

    def _begin(self, site: str, page: Fetched) -> None:
        if search := self._claim(site, page):
            if self._extension.access.is_own_spider:
                self._extension.spawn(f"searching {site}", self._search(search))
            elif any(not found.is_post for found in self._searches_on(page)[:1]):
                self._extension.spawn(f"sampling {site}", self._sample(search, may_post=False))

    def _searches_on(self, page: Fetched) -> list[Any]:
        try:
            return searches_on(page, wishes_of(self._extension.config))
        except InputError:
            # Sampling names the cause.
            return []

    def _is_a_start(self, lease: Lease) -> bool:
        """A start page, or what the start requests led to once they had logged in."""
        return (
            len(lease.link.trail) <= 1
            and self._extension.crawl.stayed_on_site(lease)
            and not looks_like_login(lease.url)
            and (lease.stored or not lease.link.example)
        )

    def find_last_work(self) -> bool:
        """With the crawl at a standstill, start what waited for that. Returns whether there was anything."""
        for site, url in (self._extension.store.get_json(_STARTS) or {}).items():
            if site not in self._sites:
                self._claim(site, url)
        has_work = False
        for search in filter(None, list(self._sites.values())):
            if search.is_harvested and not search.leads:
                self._conclude(search)
            elif not self._stopped:
                self._extension.spawn(f"searching {search.site}", self._search(search))
                has_work = True
        return has_work

    async def _sample(self, search: SiteSearch, may_post: bool) -> None:
        searcher = search.searcher
        search.web.limit = search.web.requests + self._extension.config.search_budget
        try:
            await searcher.sample(search.start, may_post)
        except (SearchStopped, InputError) as stop:
            search.problem = str(stop)
            return
        assert searcher.model
        search.problem = ""
        patterns = result_patterns(searcher.model)
        logger.info("The results of %s are %s", searcher.search, ", ".join(patterns) or "of no clear pattern")
        self._extension.crawl.add_targets(search.site, list(map(parse_rule, patterns)))

    async def _search(self, search: SiteSearch) -> None:
        searcher, was_harvested = search.searcher, search.is_harvested
        search.is_harvested = True
        search.web.before_request = lambda: self._hand_over(search)
        try:
            if not was_harvested and searcher.model is None:
                await self._sample(search, may_post=True)
            if self._extension.config.harvest:
                await (search.leads.follow(searcher) if was_harvested else searcher.harvest())
        except SearchStopped as stop:
            searcher.tally.doubts.extend([f"The search ended early: {stop}."] * bool(str(stop)))
        finally:
            await self._hand_over(search)

    def _conclude(self, search: SiteSearch) -> None:
        searcher, extension = search.searcher, self._extension
        self._sites[search.site] = None
        if search.problem and not searcher.found:
            logger.warning("Crawled without search: %s", search.problem)
        extension.store.put_json(
            f"search/{search.site}", {"done": True, "found": len(searcher.found), **asdict(searcher.tally)}
        )
        extension.count("search/hubs", len(searcher.hubs))
        extension.count("search/words", len(searcher.words.used))

    def _spend_a_request(self) -> bool:
        extension = self._extension
        if (
            self._stopped
            or extension.pages_left <= 0
            or extension.boundary.failure
            or is_closing(extension.crawler)
        ):
            return False
        extension.pages_left -= 1
        extension.count("search/requests")
        return True

    async def _hand_over(self, search: SiteSearch) -> None:
        while search.results and not self._stopped and not is_closing(self._extension.crawler):
            links, page = search.results.pop(0)
            body = page.text.encode(page.encoding, "xmlcharrefreplace")
            hub = HtmlResponse(page.url, body=body, encoding=page.encoding, request=Request(page.url))
            for request in await self._callbacks.requests_for(links, hub):
                request = self._extension.transports.as_spiders(request)
                request.meta.setdefault("depth", 1)
                request.headers.setdefault("Referer", hub.url)
                self._extension.count("search/links")
                schedule(self._extension.crawler, request)
