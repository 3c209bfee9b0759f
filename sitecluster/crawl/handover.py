"""Taking over a job that Scrapy's or scrapy-redis's scheduler left, so that adding the add-on loses no request."""

import importlib
import json
import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scrapy import Request
from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.statscollectors import DummyStatsCollector
from scrapy.utils.misc import load_object

from sitecluster.crawl.compat import fingerprints_in
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.intake import Intake
from sitecluster.crawl.requests import STEERABLE_KEY
from sitecluster.errors import StateError
from sitecluster.steering.queue.links import Offer

logger = logging.getLogger("sitecluster")

_QUEUE, _TAKEN_OVER = "requests.queue", "requests.queue.taken-over"


def take_over_paused_job(extension: CrawlExtension, intake: Intake) -> bool:
    """Returns whether there was such a job."""
    jobdir = Path(extension.crawler.settings["JOBDIR"])
    active = jobdir / _QUEUE / "active.json"
    try:
        if not active.is_file() or not json.loads(active.read_bytes()):
            return False
        # The mark is committed with the requests, so a kill before the rename cannot queue them twice.
        if not extension.store.get("taken over"):
            count = _copy_requests(extension, intake, jobdir)
            extension.store.put("taken over", b"1")
            extension.store.commit()
            logger.warning("Took over %d requests that Scrapy's scheduler had queued in %s", count, jobdir)
        shutil.rmtree(jobdir / _TAKEN_OVER, ignore_errors=True)
        (jobdir / _QUEUE).rename(jobdir / _TAKEN_OVER)
    except StateError:
        raise
    except Exception as error:
        # Unpickling the user's objects can raise anything.
        raise StateError(f"cannot take over the paused queue in {jobdir}: {error!r}") from error
    return True


def _copy_requests(extension: CrawlExtension, intake: Intake, jobdir: Path) -> int:
    crawler, settings = extension.crawler, extension.crawler.settings
    for fingerprint in fingerprints_in(jobdir):
        extension.store.note_seen(fingerprint)
    count = 0
    # Reading a disk queue empties it, so read a copy.
    with TemporaryDirectory(dir=jobdir) as copy:
        shutil.copytree(jobdir / _QUEUE, Path(copy, _QUEUE))
        disk, memory, priority = (
            load_object(settings[f"SCHEDULER_{n}_QUEUE"]) for n in ("DISK", "MEMORY", "PRIORITY")
        )
        stock = StockScheduler(
            BaseDupeFilter(), copy, disk, memory, False, DummyStatsCollector(crawler), priority, crawler
        )
        stock.open(extension.spider)
        while (request := stock.next_request()) is not None:
            request.meta[STEERABLE_KEY] = not request.meta.get("is_start_request")
            count += intake.store(request, Offer(request.url, priority=request.priority))
        stock.close("finished")
    return count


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
            self._intake.was_seen_elsewhere = self._was_seen
            if not store.resumed:
                logger.warning(
                    "%s holds the requests that an earlier job saw, which are not sent again", stock.key
                )
        count = self.take_queue()
        if count:
            logger.warning("Took over %d requests that waited in %s", count, self._queue.key)
        return count > 0

    def _was_seen(self, request: Request) -> bool:
        return bool(self._stock.server.sismember(self._stock.key, self._stock.request_fingerprint(request)))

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
