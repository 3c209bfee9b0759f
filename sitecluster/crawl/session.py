"""One crawl's sitecluster: what the scheduler, middlewares and pipeline share."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.utils.defer import deferred_from_coro

from sitecluster.crawl.config import read_config
from sitecluster.crawl.fetch import Fetch
from sitecluster.crawl.frontier import Frontier, Offer
from sitecluster.crawl.observing import Observer
from sitecluster.crawl.opening import choose_folder, join_redis, load_saved_model, open_locally
from sitecluster.crawl.requests import META_KEY
from sitecluster.crawl.results import Results
from sitecluster.crawl.rules_watcher import RulesWatcher
from sitecluster.crawl.sites import Sites
from sitecluster.crawl.wrapping import newest_first, uses_redis
from sitecluster.errors import InputError, LimitError, StateError
from sitecluster.hubs.keywords import read_keywords
from sitecluster.terms.html import check_size
from sitecluster.terms.page import Page
from sitecluster.terms.urls import check_limits

logger = logging.getLogger("sitecluster")

STATE_FAILED = "sitecluster_state_failed"
_ATTRIBUTE = "_sitecluster_session"


@contextmanager
def _naming(setting: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"SITECLUSTER_{setting}: {error}") from None


class Session:
    @staticmethod
    def of(crawler: Crawler) -> "Session":
        if not hasattr(crawler, _ATTRIBUTE):
            setattr(crawler, _ATTRIBUTE, Session(crawler))
        session: Session = getattr(crawler, _ATTRIBUTE)
        return session

    def __init__(self, crawler: Crawler) -> None:
        assert crawler.spider
        self.crawler = crawler
        self.spider: Spider = crawler.spider
        config = self.config = read_config(crawler.settings)
        with _naming("MODEL"):
            saved = load_saved_model(config.model_file) if config.model_file else None
        with _naming("RULES"):
            self.rules = RulesWatcher(config.rules, config.rules_file)
        with _naming("SEARCH_KEYWORDS"):
            self.keywords = read_keywords(config.keywords_file) if config.keywords_file else None
        if config.search_callback and not callable(getattr(self.spider, config.search_callback, None)):
            raise InputError(
                f"SITECLUSTER_SEARCH_CALLBACK: the spider has no method {config.search_callback!r}"
            )
        self.folder = choose_folder(config, crawler.settings["JOBDIR"], self.spider.name)
        if uses_redis(crawler.settings):
            self.store, earlier = join_redis(config, crawler.settings, self.folder, self.spider.name)
        else:
            self.store, earlier = open_locally(self.folder, self.spider.name)
        self.sites = Sites(config, self.store, saved or earlier)
        self.frontier = Frontier(self.store, self.sites, self.rules.current, newest_first(crawler.settings))
        self.observer = Observer(self.frontier)
        self.counts = self.frontier.counts
        self.fetches: dict[Request, Fetch] = {}
        self.parents: WeakKeyDictionary[Request, Fetch] = WeakKeyDictionary()
        self.item_sources: dict[int, Fetch] = {}
        self.page_listeners: list[Callable[[Fetch, HtmlResponse], None]] = []
        self.ready_responses: dict[str, Response | None] = {}
        self.refuse_if_repeated: Callable[[Request, Fetch], bool] = lambda request, parent: False
        self.start_is_done = False
        self.pages_left: float = getattr(self.spider, "sitecluster_max_pages", None) or float("inf")
        self.results: Results | None = None
        self.failure: StateError | None = None
        self._reported: set[str] = set()

    @contextmanager
    def guard(self, task: str) -> Iterator[None]:
        """A fault of ours is logged, once for each task, and the crawl goes on."""
        try:
            yield
        except Exception as error:
            self.report(task, error)

    def report(self, task: str, error: Exception) -> None:
        if isinstance(error, StateError):
            self._stop(error)
            return
        self.counts["errors"] += 1
        if task not in self._reported:
            self._reported.add(task)
            logger.error("sitecluster failed while %s; the crawl goes on", task, exc_info=error)

    def _stop(self, error: StateError) -> None:
        # To go on would lose requests. What was committed is consistent, and a later run resumes from it.
        if self.failure is None:
            self.failure = error
            logger.error("Stopping: %s. What was stored is intact; run again to resume", error)
            engine = self.crawler.engine
            if engine and engine.spider:
                deferred_from_coro(engine.close_spider_async(reason=STATE_FAILED))

    @property
    def is_closing(self) -> bool:
        slot = self.crawler.engine._slot if self.crawler.engine else None
        return slot is None or slot.closing is not None

    def wake_engine(self) -> None:
        """The engine would otherwise ask again only at its five-second heartbeat."""
        if self.crawler.engine and (slot := self.crawler.engine._slot):
            slot.nextcall.schedule()

    def observe(self, fetch: Fetch, request: Request, response: Response) -> None:
        fetch.answered = True
        self.counts["answers"] += response.status < 400
        if not (isinstance(response, HtmlResponse) and 200 <= response.status < 300 and response.body):
            self.observer.see_other(fetch, response.status)
            self.counts["other_responses"] += 1
            request.meta[META_KEY] = {"template": None, "pattern": None}
            return
        pattern = None
        try:
            check_limits(response.url)
            check_size(len(response.body))
            page = Page(
                response.url, response.body, response.status, f"text/html; charset={response.encoding}"
            )
            root: Any = response.selector.root
            if hasattr(root, "iter"):
                pattern = self.observer.see_page(fetch, page, root)
        except LimitError as error:
            self.counts["over_limit"] += 1
            logger.debug("Not looking at %s: %s", request, error)
        request.meta[META_KEY] = {"template": fetch.visit.template, "pattern": pattern}
        if fetch.visit.is_page:
            self.counts["pages"] += 1
            for listener in self.page_listeners:
                listener(fetch, response)

    def observe_unqueued(self, request: Request, response: Response, asked_for: str | None = None) -> Fetch:
        """Learn from a response that did not come through the scheduler."""
        fetch = self.frontier.begin_unqueued(Offer(asked_for or request.url, exempt=True))
        try:
            self.observe(fetch, request, response)
        finally:
            self.observer.finish(fetch)
        return fetch
