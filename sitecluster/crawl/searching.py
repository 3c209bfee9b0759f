"""Search inside a crawl: hubs' links join the frontier, and hub patterns seed the targets."""

import logging
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.spiders import CrawlSpider

from sitecluster.crawl.fetch import Fetch
from sitecluster.crawl.searcher import Searcher, SearchStopped
from sitecluster.crawl.session import Session
from sitecluster.errors import InputError
from sitecluster.policy.acting import acts, looks_like_login
from sitecluster.policy.recent import Recent
from sitecluster.policy.rules import parse_rule
from sitecluster.policy.site import SitePolicy
from sitecluster.terms.tokens import form
from sitecluster.terms.urls import split_url

logger = logging.getLogger("sitecluster")

_PAGES_READ_FOR_WORDS = 500


def _outline(spelled: str) -> tuple[object, ...]:
    url = split_url(spelled)
    return url.site, url.segments[:-1][:1], tuple(map(form, url.segments[-1:])), len(url.segments), url.names


class CrawlSearch:
    def __init__(self, session: Session, spawn: Callable[[str, Coroutine[Any, Any, None]], None]) -> None:
        self._session = session
        self._spawn = spawn
        self._searchers: dict[str, Searcher] = {}
        self._callbacks: Recent[tuple[object, ...], tuple[Any, Any]] = Recent(5000)
        self._stopped = False
        self._guessed = 0
        name = session.config.search_callback
        self._callback = getattr(session.spider, name) if name else None
        session.page_listeners.append(self._see_page)

    def stop(self) -> None:
        self._stopped = True
        if self._guessed and not self._session.counts["items"]:
            logger.warning(
                "%d search results went to the spider's parse method, and it yielded no item; if another "
                "method reads such pages, name it in SITECLUSTER_SEARCH_CALLBACK",
                self._guessed,
            )

    def note_callback(self, request: Request) -> None:
        if request.method == "GET" and not request.cb_kwargs and not request.meta.get("is_start_request"):
            self._callbacks[_outline(request.url)] = request.callback, request.errback

    def _see_page(self, fetch: Fetch, response: HtmlResponse) -> None:
        site = fetch.policy.site
        if searcher := self._searchers.get(site):
            if fetch.policy.pages <= _PAGES_READ_FOR_WORDS:
                searcher.read_words(response)
            return
        # A start page, or what the start requests led to once they had logged in.
        on_site = all(bucket in fetch.policy.states for bucket in fetch.link.trail)
        if (
            len(fetch.link.trail) > 1
            or not on_site
            or looks_like_login(fetch.url)
            or (not fetch.leased and fetch.link.example)
        ):
            return
        store = self._session.store
        progress = store.get_json(f"search/{site}") or {}
        searcher = self._searchers[site] = Searcher(
            self._session.crawler, self._session.config, self._session.keywords
        )
        if not progress.get("done") and store.try_lock(f"search/{site}"):
            self._spawn(f"searching {site}", self._search(searcher, fetch.policy, response))

    async def _search(self, searcher: Searcher, policy: SitePolicy, first: HtmlResponse) -> None:
        session = self._session
        searcher.on_results = self._hand_to_spider
        searcher.may_go_on = self._spend_a_request
        try:
            await searcher.sample(first)
            self._seed_targets(searcher, policy)
            if session.config.harvest:
                await searcher.harvest()
        except (SearchStopped, InputError) as stop:
            if str(stop) and not self._stopped:
                logger.warning("Crawling on without search: %s", stop)
        if not self._stopped and session.pages_left > 0:
            session.store.put_json(f"search/{policy.site}", {"done": True})
        session.counts["search/hubs"] += len(searcher.hubs)
        session.counts["search/words"] += len(searcher.words.used)

    def _spend_a_request(self) -> bool:
        session = self._session
        if self._stopped or session.pages_left <= 0 or session.failure or session.is_closing:
            return False
        session.pages_left -= 1
        session.counts["search/requests"] += 1
        return True

    def _seed_targets(self, searcher: Searcher, policy: SitePolicy) -> None:
        assert searcher.model
        patterns = [
            match.pattern
            for template in searcher.model.templates
            if template.entity
            for match in template.patterns
        ]
        logger.info("The results of %s are %s", searcher.search, ", ".join(patterns) or "of no clear pattern")
        if policy.targets.auto:
            policy.seed_targets(map(parse_rule, patterns))

    def _hand_to_spider(self, links: list[str], hub: HtmlResponse) -> None:
        engine = self._session.crawler.engine
        assert engine
        for request in self._requests(links, hub):
            request.meta.setdefault("depth", 1)
            request.headers.setdefault("Referer", hub.url)
            self._session.counts["search/links"] += 1
            engine.crawl(request)

    def _requests(self, links: list[str], hub: HtmlResponse) -> Iterable[Request]:
        spider = self._session.spider
        requests = [
            Request(link, self._callback, encoding=hub.encoding)
            for link in links
            if not acts(split_url(link))
        ]
        if self._callback is not None:
            return requests
        if isinstance(spider, CrawlSpider):
            wanted = {_identity(request.url) for request in requests}
            return [r for r in spider._requests_to_follow(hub) if r and _identity(r.url) in wanted]
        for request in requests:
            request.callback, request.errback = self._callbacks.get(_outline(request.url)) or (None, None)
            self._guessed += request.callback is None
        return requests


def _identity(spelled: str) -> tuple[object, ...]:
    url = split_url(spelled)
    return url.segments, frozenset(url.params)
