"""Holding a site's delay and concurrency for all workers of a shared crawl together."""

from collections import defaultdict

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from sitecluster.crawl.compat import download_limits, is_closing
from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.manners import MannersMiddleware, PostponedError, nap

# How soon a worker asks again when all of a slot's downloads are taken.
_POLL_SECONDS = 0.01


class SharedPaceMiddleware(ScrapyComponent):
    """Lets a request go when Redis gives it its turn in its download slot."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._extension = CrawlExtension.of(crawler)
        self._queues: dict[str, DeferredLock] = defaultdict(DeferredLock)
        self._turns: dict[Request, str] = {}

    async def process_request(self, request: Request) -> None:
        key, _ = download_limits(self._crawler, request)
        # Only the first request of each slot asks Redis.
        queue = self._queues[key]
        await maybe_deferred_to_future(queue.acquire())
        try:
            while seconds := self._ask_for_turn(request):
                if is_closing(self._crawler) and self._extension.in_flight.lease_of(request):
                    raise PostponedError
                await nap(seconds)
        finally:
            if not queue.waiting:
                del self._queues[key]
            queue.release()

    def _ask_for_turn(self, request: Request) -> float:
        """Return the seconds to wait before asking again, or 0 if the request may go."""
        key, slot = download_limits(self._crawler, request)
        store, manners = self._extension.store, self._crawler.get_downloader_middleware(MannersMiddleware)
        delay = max(slot.download_delay(), manners.crawl_delay(request) if manners else 0)
        with self._extension.boundary.around("waiting for a turn"):
            if (seconds := store.take_turn(key, id(request), delay, slot.concurrency)) is not None:
                return max(seconds, _POLL_SECONDS)
            self._turns[request] = key
            # The slot would add its own delay, and so move the request up against another worker's.
            slot.lastseen *= not store.is_reachable
        return 0

    def process_response(self, request: Request, response: Response) -> Response:
        manners = self._crawler.get_downloader_middleware(MannersMiddleware)
        self._end_turn(request, manners.pause_after(request, response) if manners else 0)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._end_turn(request, 0)

    def _end_turn(self, request: Request, pause: float) -> None:
        if (key := self._turns.pop(request, None)) is not None:
            with self._extension.boundary.around("ending a turn"):
                self._extension.store.end_turn(key, id(request), pause)
