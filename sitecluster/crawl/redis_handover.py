"""Living beside scrapy-redis's own keys: its queue, and its duplicate filter's seen set."""

import importlib
import logging
from typing import Any

from scrapy.utils.misc import load_object

from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.intake import Intake
from sitecluster.crawl.requests import STEERABLE_KEY
from sitecluster.frontier.links import Offer

logger = logging.getLogger("sitecluster")


class RedisHandover:
    """Empties scrapy-redis's queue into ours, and decides when a seen set in Redis is cleared."""

    def __init__(self, extension: CrawlExtension, intake: Intake, dupefilter: Any) -> None:
        from scrapy_redis import defaults
        from scrapy_redis.dupefilter import RFPDupeFilter

        settings, spider = extension.crawler.settings, extension.spider
        self._extension = extension
        self._intake = intake
        self._stock = RFPDupeFilter.from_spider(spider)
        self._is_users_filter = isinstance(dupefilter, RFPDupeFilter)
        self._filter = dupefilter if self._is_users_filter else self._stock
        serializer = settings["SCHEDULER_SERIALIZER"]
        self._queue = load_object(settings["SCHEDULER_QUEUE_CLASS"] or defaults.SCHEDULER_QUEUE_CLASS)(
            server=self._stock.server,
            spider=spider,
            key=(settings["SCHEDULER_QUEUE_KEY"] or defaults.SCHEDULER_QUEUE_KEY) % {"spider": spider.name},
            serializer=importlib.import_module(serializer) if isinstance(serializer, str) else serializer,
        )

    def take_over(self) -> bool:
        """Go on with a job that ran without the add-on. Returns whether it had requests waiting."""
        store, stock = self._extension.store, self._stock
        if store.alone and self._extension.crawler.settings.getbool("SCHEDULER_FLUSH_ON_START"):
            self._queue.clear()
            self._filter.clear()
        if stock.server.exists(stock.key):
            self._intake.inherit_seen(
                lambda request: bool(stock.server.sismember(stock.key, stock.request_fingerprint(request)))
            )
            if not store.resumed:
                logger.warning(
                    "%s holds the requests that an earlier job saw, which are not sent again", stock.key
                )
        count = self.take_queue()
        if count:
            logger.warning("Took over %d requests that waited in %s", count, self._queue.key)
        return count > 0

    def take_queue(self) -> int:
        count = 0
        while self._extension.store.is_reachable and (request := self._queue.pop(0)):
            request.meta[STEERABLE_KEY] = bool(request.meta.get("depth"))
            count += self._intake.store(request, Offer(request.url, priority=request.priority))
        return count

    def close(self, is_finished: bool) -> bool:
        """Returns whether the user's filter is dealt with: its own `close` would wipe what other workers need."""
        if is_finished and not self._extension.crawler.settings.getbool("SCHEDULER_PERSIST"):
            with self._extension.boundary.around("clearing the seen set"):
                self._filter.clear()
        return self._is_users_filter
