"""The scheduler: Scrapy's side of the frontier."""

import logging
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro, ensure_awaitable
from twisted.internet.defer import Deferred

from sitecluster.crawl.background import Background
from sitecluster.crawl.closing import conclude
from sitecluster.crawl.fetch import Fetch
from sitecluster.crawl.frontier import Offer
from sitecluster.crawl.handover import take_over_paused_job
from sitecluster.crawl.intake import Intake
from sitecluster.crawl.probing import Prober
from sitecluster.crawl.session import Session
from sitecluster.crawl.wrapping import flush_feeds, own_dupefilter, own_scheduler, spare_overwritten_feeds
from sitecluster.errors import StateError
from sitecluster.policy.recent import Recent

logger = logging.getLogger("sitecluster")

MAX_PAGES_REASON = "max_pages"
_COMMIT_EVERY = 20
_DRAWS_FROM_WRAPPED = 200


class Scheduler:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._session = Session.of(crawler)
        self._frontier = self._session.frontier
        self._wrapped = own_scheduler(crawler)
        self._dupefilter = None if self._wrapped is not None else own_dupefilter(crawler, self._session.store)
        self._intake = Intake(self._session, self._dupefilter)
        self._prober = Prober(self._frontier)
        self._offers: Recent[str, Offer] = Recent(20_000)
        self._uncommitted = 0
        self._settled = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open(spider))

    async def _open(self, spider: Spider) -> None:
        session, store = self._session, self._session.store
        if store.resumed:
            self._frontier.resume()
            self._frontier.count_towards_caps()
            self._frontier.rescan(release_walled=True)
            where = "the shared crawl" if store.shared else f"the crawl in {session.folder.path}"
            logger.warning("Resuming %s: %d requests are waiting", where, len(self))
        if self._crawler.settings["JOBDIR"] and self._wrapped is None and not store.shared:
            take_over_paused_job(session, self._intake)
        if store.resumed and store.alone:
            with session.guard("sparing a feed"):
                spare_overwritten_feeds(self._crawler.settings)
        store.put_json("settings", session.config.stored)
        store.put_json("rules", session.rules.text)
        logger.info("sitecluster is in %s mode, and writes to %s", session.config.mode, session.folder.path)
        self._background = Background(session)
        self._background.start()
        if self._wrapped is not None:
            logger.warning(
                "Your scheduler %s keeps the order: sitecluster can skip requests, but cannot promote them",
                type(self._wrapped).__name__,
            )
            if hasattr(self._wrapped, "open"):
                await ensure_awaitable(self._wrapped.open(spider))
        elif self._dupefilter is not None:
            await ensure_awaitable(self._dupefilter.open())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    async def _close(self, reason: str) -> None:
        try:
            with self._session.guard("closing"):
                self._reap()
                await self._background.finish()
            await conclude(self._session, reason)
        finally:
            component = self._dupefilter if self._wrapped is None else self._wrapped
            if component is not None and hasattr(component, "close"):
                await ensure_awaitable(component.close(reason))

    def __len__(self) -> int:
        lanes = self._frontier.lanes.by_id.values()
        return sum(lane.count for lane in lanes if lane.key)

    def enqueue_request(self, request: Request) -> bool:
        self._settled = False
        if self._wrapped is not None:
            with self._session.guard("noting a link"):
                self._offers[request.url] = self._intake.describe(request)
            return bool(self._wrapped.enqueue_request(request))
        try:
            accepted = self._intake.accept(request)
        except Exception as error:
            self._session.report("queueing a request", error)
            accepted = not isinstance(error, StateError) and self._intake.accept_plainly(request)
        if accepted:
            self._crawler.stats.inc_value("scheduler/enqueued")
            if self._background.search:
                self._background.search.note_callback(request)
        return accepted

    def next_request(self) -> Request | None:
        if self._session.failure:
            return None
        try:
            request = self._next_request()
        except Exception as error:
            self._session.report("choosing a request", error)
            if not isinstance(error, StateError):
                self._frontier.stop_steering()
            return None
        if request is not None and self._wrapped is None:
            self._crawler.stats.inc_value("scheduler/dequeued")
        return request

    def _next_request(self) -> Request | None:
        self._reap()
        background, reentry = self._background, self._intake.reentry
        background.recluster_if_due()
        if self._session.pages_left <= 0 or background.holds_the_queue:
            return None
        if reentry.waiting:
            request, offer = reentry.waiting.popleft()
            fetch = self._frontier.begin_unqueued(offer)
            reentry.flying.add(fetch)
            return self._send(request, fetch)
        if reentry.holds_the_queue:
            return None
        if aside := self._intake.take_aside():
            return aside
        while True:
            leased = self._lease()
            if leased is None and self._is_quiet() and not self._settled and self._reconsider():
                leased = self._lease()
            background.has_local_work = leased is not None or not self._settled
            if leased is None:
                return None
            self._settled = False
            if restored := self._intake.restore(leased):
                self._prober.now_and_then()
                return self._send(restored, leased)
            self._frontier.acknowledge(leased)

    def _lease(self) -> Fetch | None:
        fetch = self._frontier.lease()
        # A wrapped scheduler's requests pass through the frontier one by one, and stay only if parked.
        for _ in range(_DRAWS_FROM_WRAPPED if self._wrapped is not None else 0):
            if fetch or self._frontier.has_work or (request := self._wrapped.next_request()) is None:
                break
            offer = self._offers.pop(request.url) or Offer(request.url, priority=request.priority)
            self._intake.store(request, offer)
            fetch = self._frontier.lease()
        return fetch

    def _send(self, request: Request, fetch: Fetch) -> Request:
        if request in self._session.fetches:
            request = request.copy()
        self._session.fetches[request] = fetch
        self._session.pages_left -= not fetch.link.follow_up
        if request.method != "GET":
            # The spider may be logging in, after which a page fetched earlier is out of date.
            self._session.ready_responses.clear()
        return request

    def _reap(self) -> None:
        """Acknowledge the requests that the engine has finished with, callback and items included."""
        engine, fetches = self._crawler.engine, self._session.fetches
        # No signal fires for every way in which a request can end; the engine's own list does tell.
        busy: Any = engine._slot.inprogress if engine and engine._slot else ()
        for request in [request for request in fetches if request not in busy]:
            fetch = fetches.pop(request)
            self._intake.reentry.flying.discard(fetch)
            if fetch.visit.items:
                with self._session.guard("flushing the feeds"):
                    flush_feeds(self._crawler)
            with self._session.guard("finishing a request"):
                self._session.observer.finish(fetch)
            self._uncommitted += 1
        if self._uncommitted >= _COMMIT_EVERY:
            self._uncommitted = 0
            self._session.store.commit()

    def _has_local_work(self) -> bool:
        reentry = self._intake.reentry
        if self._frontier.has_work or self._background.is_busy or self._intake.has_aside or reentry.waiting:
            return True
        return self._wrapped is not None and bool(self._wrapped.has_pending_requests())

    def _is_quiet(self) -> bool:
        return self._session.start_is_done and not self._session.fetches and not self._has_local_work()

    def _reconsider(self) -> bool:
        """With nothing left to do, look again at what was parked. Returns whether that found work."""
        if self._session.store.shared and self._session.store.others_have_leases():
            self._background.has_local_work = False
            return False
        found = self._background.recluster_if_due(idle=True) or self._prober.before_the_end()
        self._settled = not found
        return found

    def has_pending_requests(self) -> bool:
        session = self._session
        if session.failure:
            return False
        if session.pages_left <= 0:
            if engine := self._crawler.engine:
                deferred_from_coro(engine.close_spider_async(reason=MAX_PAGES_REASON))
            return True
        with session.guard("looking for other workers"):
            if self._settled:
                self._background.check_in()
        return self._has_local_work() or not self._settled or self._background.others_are_busy
