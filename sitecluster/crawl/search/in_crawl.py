"""Search inside a crawl: hubs' links join the frontier, and hub patterns seed the targets."""

import logging
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.spiders import CrawlSpider

from sitecluster.crawl.compat import is_closing, requests_by_rules
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.search.searcher import Searcher, SearchStopped
from sitecluster.errors import InputError
from sitecluster.frontier.links import Lease
from sitecluster.policy.rules import parse_rule
from sitecluster.recent import Recent
from sitecluster.urls.acting import acts, looks_like_login
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape

logger = logging.getLogger("sitecluster")

_PAGES_READ_FOR_WORDS = 500


def _shape(spelled: str) -> tuple[str, Shape]:
    url = split_url(spelled)
    return url.site, Shape.rough(url, with_forms=True)


class CrawlSearch:
    """Owns each site's searcher, and which of the spider's callbacks reads which shape of URL."""

    def __init__(
        self, extension: CrawlExtension, spawn: Callable[[str, Coroutine[Any, Any, None]], None]
    ) -> None:
        self._extension = extension
        self._spawn = spawn
        self._searchers: dict[str, Searcher] = {}
        self._callbacks: Recent[tuple[str, Shape], tuple[Any, Any]] = Recent(5000)
        self._pages: Counter[str] = Counter()
        self._stopped = False
        self._guessed = 0
        name = extension.config.search_callback
        self._callback = getattr(extension.spider, name) if name else None
        extension.on_page(self._see_page)

    def stop(self) -> None:
        self._stopped = True
        if self._guessed and not self._extension.crawl.counts.get("items"):
            logger.warning(
                "%d search results went to the spider's parse method, and it yielded no item; if another "
                "method reads such pages, name it in SITECLUSTER_SEARCH_CALLBACK",
                self._guessed,
            )

    def note_callback(self, request: Request) -> None:
        if request.method == "GET" and not request.cb_kwargs and not request.meta.get("is_start_request"):
            self._callbacks[_shape(request.url)] = request.callback, request.errback

    def _see_page(self, lease: Lease, response: HtmlResponse) -> None:
        site = lease.site
        self._pages[site] += 1
        if searcher := self._searchers.get(site):
            if self._pages[site] <= _PAGES_READ_FOR_WORDS:
                searcher.read_words(response)
            return
        # A start page, or what the start requests led to once they had logged in.
        on_site = self._extension.crawl.stayed_on_site(lease)
        if (
            len(lease.link.trail) > 1
            or not on_site
            or looks_like_login(lease.url)
            or (not lease.stored and lease.link.example)
        ):
            return
        store = self._extension.store
        progress = store.get_json(f"search/{site}") or {}
        searcher = self._searchers[site] = Searcher(
            self._extension.crawler, self._extension.config, self._extension.keywords
        )
        if not progress.get("done") and store.try_lock(f"search/{site}"):
            self._spawn(f"searching {site}", self._search(searcher, site, response))

    async def _search(self, searcher: Searcher, site: str, first: HtmlResponse) -> None:
        extension = self._extension
        searcher.on_results = self._hand_to_spider
        searcher.may_go_on = self._spend_a_request
        try:
            await searcher.sample(first)
            self._seed_targets(searcher, site)
            if extension.config.harvest:
                await searcher.harvest()
        except (SearchStopped, InputError) as stop:
            if str(stop) and not self._stopped:
                logger.warning("Crawling on without search: %s", stop)
        if not self._stopped and extension.has_pages_left:
            extension.store.put_json(f"search/{site}", {"done": True})
        extension.count("search/hubs", len(searcher.hubs))
        extension.count("search/words", len(searcher.words.used))

    def _spend_a_request(self) -> bool:
        extension = self._extension
        if (
            self._stopped
            or not extension.has_pages_left
            or extension.boundary.failure
            or is_closing(extension.crawler)
        ):
            return False
        extension.spend_a_page()
        extension.count("search/requests")
        return True

    def _seed_targets(self, searcher: Searcher, site: str) -> None:
        assert searcher.model
        patterns = [
            match.pattern
            for template in searcher.model.templates
            if template.entity
            for match in template.patterns
        ]
        logger.info("The results of %s are %s", searcher.search, ", ".join(patterns) or "of no clear pattern")
        self._extension.crawl.add_targets(site, list(map(parse_rule, patterns)))

    def _hand_to_spider(self, links: list[str], hub: HtmlResponse) -> None:
        engine = self._extension.crawler.engine
        assert engine
        for request in self._requests(links, hub):
            request.meta.setdefault("depth", 1)
            request.headers.setdefault("Referer", hub.url)
            self._extension.count("search/links")
            engine.crawl(request)

    def _requests(self, links: list[str], hub: HtmlResponse) -> Iterable[Request]:
        spider = self._extension.spider
        requests = [
            Request(link, self._callback, encoding=hub.encoding)
            for link in links
            if not acts(split_url(link))
        ]
        if self._callback is not None:
            return requests
        if isinstance(spider, CrawlSpider):
            wanted = {split_url(request.url).identity for request in requests}
            return [r for r in requests_by_rules(spider, hub) if split_url(r.url).identity in wanted]
        for request in requests:
            request.callback, request.errback = self._callbacks.get(_shape(request.url)) or (None, None)
            self._guessed += request.callback is None
        return requests
