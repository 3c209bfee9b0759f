"""The scheduler: Scrapy's side of the crawl."""

import logging
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.utils.asyncio import run_in_thread
from scrapy.utils.defer import deferred_from_coro, ensure_awaitable
from scrapy.utils.misc import load_object
from twisted.internet.defer import Deferred

from sitecluster.crawl.background import Background
from sitecluster.crawl.compat import requests_in_progress, skips_filter_once
from sitecluster.crawl.components import ScrapyComponent, refusing_to_start
from sitecluster.crawl.examples import Examples
from sitecluster.crawl.extension import CONCLUDE, CrawlExtension
from sitecluster.crawl.gate import as_ours
from sitecluster.crawl.handover import RedisHandover, take_over_paused_job
from sitecluster.crawl.intake import Intake
from sitecluster.crawl.login_on_resume import Logins
from sitecluster.crawl.rechecking import recheck
from sitecluster.crawl.requests import SKIP_FILTER_ONCE
from sitecluster.crawl.user_components import own_dupefilter, own_scheduler, uses_redis
from sitecluster.errors import StateError
from sitecluster.recent import Recent
from sitecluster.steering.queue.links import Lease, Offer

logger = logging.getLogger("sitecluster")

MAX_PAGES_REASON = "max_pages"
# Scrapy's reason for a crawl that ran dry when robots.txt forbade its start requests, as on a resume.
_STARTS_FORBIDDEN = "robotstxt_denied"
# A kill repeats at most about this many finished requests, besides those in flight.
_COMMIT_EVERY = 20
# Requests of a wrapped scheduler that one call may park before it lets the event loop run.
_DRAWS_FROM_WRAPPED = 200
_REMEMBERED_OFFERS = 20_000


class Scheduler(ScrapyComponent):
    """Gives Scrapy its requests in the crawl's order, and decides when the crawl is over."""

    supports_skip_dupefilter_once = True

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        extension = self._extension = CrawlExtension.of(crawler)
        self._crawl, self._boundary = extension.crawl, extension.boundary
        self._wrapped = own_scheduler(crawler)
        with refusing_to_start():
            self._dupefilter = None if self._wrapped is not None else own_dupefilter(crawler, extension.store)
        self._logins = Logins(extension)
        self._intake = Intake(extension, self._dupefilter, self._logins)
        self._offers: Recent[str, Offer] = Recent(_REMEMBERED_OFFERS)
        self._uncommitted = 0
        self._is_settled = self._waits_for_others = False
        self._handover: RedisHandover | None = None
        crawler.signals.connect(self._wait_for_others, signals.spider_idle)

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open(spider))

    async def _open(self, spider: Spider) -> None:
        extension, store, settings = self._extension, self._extension.store, self._crawler.settings
        is_resumed = store.resumed
        if is_resumed:
            self._crawl.resume()
            logger.warning("Resuming %s: %d requests are waiting", store.title, len(self))
        if settings["JOBDIR"] and self._wrapped is None and not uses_redis(settings):
            is_resumed |= take_over_paused_job(extension, self._intake)
        if uses_redis(settings):
            self._handover = RedisHandover(extension, self._intake, self._dupefilter)
            is_resumed |= self._handover.take_over()
        if is_resumed:
            self._logins.expect()
            extension.feeds.expect_earlier_items()
        store.put_json("settings", extension.config.stored)
        store.put_json("rules", extension.rules.text)
        logger.info(
            "sitecluster is in %s mode, and writes to %s", extension.config.mode.name, extension.folder.path
        )
        self._examples = Examples(extension)
        self._background = Background(extension, self._examples)
        extension.refuse_if_repeated = self._intake.refuse_if_repeated
        extension.take_example, extension.spawn = self._examples.take_response, self._background.spawn
        self._background.start()
        store.set_patient(False)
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
        is_finished = False
        reason = "finished" if reason == _STARTS_FORBIDDEN else reason
        try:
            with self._boundary.around("closing"):
                await run_in_thread(self._extension.store.set_patient, True)
                self._extension.in_flight.forget_unanswered(self._crawl)
                self._finish_answered()
                if reason == "finished" and not self._crawl.has_work:
                    self._crawl.conclude()
                await self._background.finish()
            is_finished = await load_object(CONCLUDE)(self._extension, reason)
        finally:
            self._extension.access.unmask_the_log()
            component = self._dupefilter if self._wrapped is None else self._wrapped
            if self._handover and self._handover.close(is_finished):
                component = None
            if component is not None and hasattr(component, "close"):
                await ensure_awaitable(component.close(reason))

    def __len__(self) -> int:
        return len(self._crawl)

    def enqueue_request(self, request: Request) -> bool:
        self._is_settled = self._waits_for_others = False
        if self._wrapped is not None:
            with self._boundary.around("noting a link"):
                self._offers[request.url] = self._intake.describe(request)
            if not skips_filter_once(self._wrapped) and request.meta.pop(SKIP_FILTER_ONCE, False):
                request.dont_filter = True
            return bool(self._wrapped.enqueue_request(request))
        is_filtered = not (request.dont_filter or request.meta.get(SKIP_FILTER_ONCE))
        try:
            accepted = self._intake.accept(request)
        except Exception as error:
            self._boundary.report("queueing a request", error)
            accepted = not isinstance(error, StateError) and self._intake.accept_plainly(request, is_filtered)
        if accepted:
            self._crawler.stats.inc_value("scheduler/enqueued")
            for feature in self._extension.features:
                feature.queued(request)
        return accepted

    def next_request(self) -> Request | None:
        if self._boundary.failure:
            return None
        try:
            request = self._next_request()
        except Exception as error:
            self._boundary.report("choosing a request", error)
            if not isinstance(error, StateError):
                self._crawl.stop_steering()
            return None
        if request is not None and self._wrapped is None:
            self._crawler.stats.inc_value("scheduler/dequeued")
        return request

    def _next_request(self) -> Request | None:
        self._finish_answered()
        self._background.start_what_is_due()
        if self._extension.pages_left <= 0 or self._background.holds_the_queue:
            return None
        if login := self._logins.send_next():
            return self._send(*login)
        if self._logins.holds_the_queue:
            return None
        return self._intake.take_aside() or self._next_from_the_crawl()

    def _next_from_the_crawl(self) -> Request | None:
        while self._extension.pages_left > 0:
            lease = self._lease()
            if lease is None and self._is_quiet() and not self._is_settled and self._reconsider():
                lease = self._lease()
            if lease is None:
                return None
            self._is_settled = self._waits_for_others = False
            self._background.has_local_work = True
            if lease.recheck:
                self._extension.pages_left -= 1
                self._background.spawn("rechecking a page", recheck(self._extension, lease))
            elif restored := self._intake.restore(lease):
                return self._send(restored, lease)
            else:
                self._crawl.refuse(lease, None)
                self._crawl.finish(lease)
        return None

    def _lease(self) -> Lease | None:
        lease = self._crawl.next()
        # A wrapped scheduler's requests pass through the frontier one by one, and stay only if parked.
        for _ in range(_DRAWS_FROM_WRAPPED if self._wrapped is not None else 0):
            if lease or self._crawl.has_work or (request := self._wrapped.next_request()) is None:
                break
            self._intake.store(
                request, self._offers.pop(request.url) or Offer(request.url, priority=request.priority)
            )
            lease = self._crawl.next()
        return lease

    def _send(self, request: Request, lease: Lease) -> Request:
        if not lease.link.follow_up:
            self._extension.pages_left -= 1
        if request.method != "GET":
            # The spider may be logging in, after which a page fetched earlier is out of date.
            self._examples.forget_responses()
        request = self._extension.in_flight.add(request, lease)
        self._extension.meta_keys.note_queued(request)
        access = self._extension.access
        if lease.link.is_ours or access.is_own_spider:
            if lease.link.trail and not lease.link.follow_up and self._extension.config.mode.steers:
                access.gate.note_link(request.url, lease.link.acts)
            if not access.is_own_spider:
                as_ours(request)
        return request

    def _finish_answered(self) -> None:
        """Acknowledge the requests that the engine has finished with, callback and items included."""
        finished = self._extension.in_flight.take_finished(requests_in_progress(self._crawler))
        if finished:
            with self._boundary.around("flushing the feeds"):
                self._extension.feeds.flush()
        if self._boundary.failure:
            # Their items may not have been written.
            return
        for lease in finished:
            self._logins.note_finished(lease)
            for url in self._extension.in_flight.take_unscheduled(lease):
                self._extension.list_unfollowed(
                    url, "allowed_domains or a handler of request_scheduled refused it"
                )
            with self._boundary.around("finishing a request"):
                self._crawl.finish(lease)
        self._uncommitted += len(finished)
        if self._uncommitted >= _COMMIT_EVERY:
            self._uncommitted = 0
            self._extension.store.commit()

    def _has_local_work(self) -> bool:
        if any(
            (self._crawl.has_work, self._background.is_busy, self._intake.has_aside, self._logins.are_waiting)
        ):
            return True
        return self._wrapped is not None and bool(self._wrapped.has_pending_requests())

    def _is_quiet(self) -> bool:
        return self._logins.start_has_ended and not self._extension.in_flight and not self._has_local_work()

    def _reconsider(self) -> bool:
        """With nothing left to do, look again at what was parked. Returns whether that found work."""
        found = False
        self._waits_for_others = self._extension.store.others_have_leases()
        if not self._waits_for_others:
            self._background.check_in()
            self._crawl.schedule.note_idle()
            self._background.start_what_is_due()
            found = self._crawl.schedule.has_due or self._crawl.reconsider()
            found = found or any(feature.find_last_work() for feature in self._extension.features)
            self._is_settled = not found
        self._background.has_local_work = found
        return found

    def has_pending_requests(self) -> bool:
        if self._boundary.failure:
            return False
        if self._extension.pages_left <= 0:
            engine: Any = self._crawler.engine
            deferred_from_coro(engine.close_spider_async(reason=MAX_PAGES_REASON))
            return True
        is_pending = self._has_local_work() or not (self._is_settled or self._waits_for_others)
        self._background.is_idle = not is_pending
        return is_pending

    def _wait_for_others(self) -> None:
        """Other workers' requests do not count as pending, so a spider can feed itself while they are busy."""
        must_wait = False
        with self._boundary.around("looking for other workers"):
            has_more = self._handover is not None and self._handover.take_queue() > 0
            must_wait = self._background.check_in() or has_more or not self._is_settled
            if (
                has_more
                or self._crawl.has_work
                or not (self._is_settled or self._extension.store.others_have_leases())
            ):
                self._background.is_idle = False
        if must_wait and not self._boundary.failure:
            raise DontCloseSpider
