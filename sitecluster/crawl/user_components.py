"""What becomes of the scheduler and duplicate filter that the user's settings name."""

from functools import partial
from typing import Any

from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.pqueues import DownloaderAwarePriorityQueue, ScrapyPriorityQueue
from scrapy.settings import BaseSettings
from scrapy.utils.misc import build_from_crawler, load_object

from sitecluster.crawl.compat import divert_seen_file
from sitecluster.store.base import Store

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


def own_dupefilter(crawler: Crawler, store: Store) -> Any:
    """The user's duplicate filter, unless it is one whose behaviour the frontier's seen set has."""
    dupefilter = load_object(crawler.settings["DUPEFILTER_CLASS"])
    if dupefilter is RFPDupeFilter or _name(dupefilter) == "scrapy_redis.dupefilter.RFPDupeFilter":
        return None
    if hasattr(dupefilter, "from_spider") and uses_redis(crawler.settings):
        return dupefilter.from_spider(crawler.spider)
    built = build_from_crawler(dupefilter, crawler)
    if isinstance(built, RFPDupeFilter) and not uses_redis(crawler.settings):
        # A kill would leave its own file out of step with the queue.
        divert_seen_file(built, store.records("fingerprints"), partial(store.append, "fingerprints"))
    return built


def newest_first(settings: BaseSettings) -> bool:
    if uses_redis(settings):
        return "Fifo" not in str(settings.get("SCHEDULER_QUEUE_CLASS"))
    return "Fifo" not in str(
        settings["SCHEDULER_DISK_QUEUE" if settings["JOBDIR"] else "SCHEDULER_MEMORY_QUEUE"]
    )


def takes_turns_by_host(settings: BaseSettings) -> bool:
    return load_object(settings["SCHEDULER_PRIORITY_QUEUE"]) is not ScrapyPriorityQueue
