"""What becomes of the scheduler, duplicate filter and feeds that the user's settings name."""

import logging
import os
from itertools import count
from pathlib import Path
from typing import Any

from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.extensions.feedexport import FeedExporter
from scrapy.pqueues import DownloaderAwarePriorityQueue, ScrapyPriorityQueue
from scrapy.settings import BaseSettings
from scrapy.utils.misc import build_from_crawler, load_object

from sitecluster.store.base import Store

logger = logging.getLogger("sitecluster")

REPLACED_SCHEDULER = "_SITECLUSTER_REPLACED_SCHEDULER"


def _name(component: Any) -> str:
    return f"{component.__module__}.{component.__qualname__}"


def uses_redis(settings: BaseSettings) -> bool:
    return (
        _name(load_object(settings[REPLACED_SCHEDULER] or StockScheduler))
        == "scrapy_redis.scheduler.Scheduler"
    )


def own_scheduler(crawler: Crawler) -> Any:
    """The user's scheduler, unless it is one whose behaviour the frontier has."""
    settings = crawler.settings
    replaced = load_object(settings[REPLACED_SCHEDULER] or StockScheduler)
    known_queues = (DownloaderAwarePriorityQueue, ScrapyPriorityQueue)
    is_stock = (
        replaced is StockScheduler and load_object(settings["SCHEDULER_PRIORITY_QUEUE"]) in known_queues
    )
    return None if is_stock or uses_redis(settings) else build_from_crawler(replaced, crawler)


class _SeenLog:
    """Stands in for a duplicate filter's file, which a kill leaves out of step with the queue."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def write(self, data: bytes | str) -> None:
        # Scrapy writes a line of hex before 2.19, and a length and the bytes since.
        self._store.append("fingerprints", data.strip().encode() if isinstance(data, str) else data[2:])

    def close(self) -> None:
        pass


def _keep_in_step(dupefilter: Any, store: Store) -> None:
    if dupefilter.file:
        dupefilter.file.close()
    dupefilter.file = _SeenLog(store)
    if hasattr(dupefilter, "_fingerprints"):
        dupefilter._fingerprints = set(store.records("fingerprints"))
    else:
        dupefilter.fingerprints = {record.decode() for record in store.records("fingerprints")}


def own_dupefilter(crawler: Crawler, store: Store) -> Any:
    """The user's duplicate filter, unless it is one whose behaviour the frontier's seen set has."""
    dupefilter = load_object(crawler.settings["DUPEFILTER_CLASS"])
    if dupefilter is RFPDupeFilter or _name(dupefilter) == "scrapy_redis.dupefilter.RFPDupeFilter":
        return None
    if hasattr(dupefilter, "from_spider") and uses_redis(crawler.settings):
        return dupefilter.from_spider(crawler.spider)
    built = build_from_crawler(dupefilter, crawler)
    if isinstance(built, RFPDupeFilter) and not store.shared:
        _keep_in_step(built, store)
    return built


def flush_feeds(crawler: Crawler) -> None:
    """A page must not be marked done while its items are only in a feed's buffer."""
    exporter = crawler.get_extension(FeedExporter)
    for slot in exporter.slots if exporter else ():
        if slot.file and not slot.file.closed:
            slot.file.flush()


def spare_overwritten_feeds(settings: BaseSettings) -> None:
    """A resumed run with -O would wipe the items of the runs before it, which are not fetched again."""
    for uri, options in settings.getdict("FEEDS").items():
        path = Path(str(uri).removeprefix("file://"))
        if options.get("overwrite") and os.path.isfile(path) and path.stat().st_size:
            names = (path.with_name(f"{path.stem}.earlier-{number}{path.suffix}") for number in count(1))
            spared = path.rename(next(name for name in names if not name.exists()))
            logger.warning("The feed %s is overwritten, so its earlier items are now in %s", path, spared)


def newest_first(settings: BaseSettings) -> bool:
    if uses_redis(settings):
        return "Fifo" not in str(settings.get("SCHEDULER_QUEUE_CLASS"))
    return "Fifo" not in str(
        settings["SCHEDULER_DISK_QUEUE" if settings["JOBDIR"] else "SCHEDULER_MEMORY_QUEUE"]
    )


def takes_turns_by_host(settings: BaseSettings) -> bool:
    return load_object(settings["SCHEDULER_PRIORITY_QUEUE"]) is not ScrapyPriorityQueue
