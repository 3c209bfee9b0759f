"""What becomes of the scheduler and duplicate filter that the user's settings name."""

from functools import partial
from typing import Any

from scrapy import Request
from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.pqueues import DownloaderAwarePriorityQueue, ScrapyPriorityQueue
from scrapy.settings import BaseSettings
from scrapy.utils.misc import build_from_crawler, load_object

from sitecluster.crawl.compat import check_diverting, divert_seen_file
from sitecluster.store.base import Store

REPLACED_SCHEDULER = "_SITECLUSTER_REPLACED_SCHEDULER"
_REDIS_FILTER = "scrapy_redis.dupefilter.RFPDupeFilter"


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
    """The user's duplicate filter, unless it is one whose behaviour the frontier's seen set has.

    What a filter of Scrapy's would remember goes into the state, as a kill would leave a file of its own out of
    step with the queue.
    """
    dupefilter = load_object(crawler.settings["DUPEFILTER_CLASS"])
    stock = next((base for base in dupefilter.__mro__ if base.__module__.startswith("scrapy.")), object)
    is_by_fingerprint = issubclass(stock, RFPDupeFilter)
    if (dupefilter is stock and is_by_fingerprint) or _name(dupefilter) == _REDIS_FILTER:
        return None
    if hasattr(dupefilter, "from_spider") and uses_redis(crawler.settings):
        return dupefilter.from_spider(crawler.spider)
    if not is_by_fingerprint or uses_redis(crawler.settings):
        return build_from_crawler(dupefilter, crawler)
    return _with_its_memory_in(store, dupefilter, stock, crawler)


def _with_its_memory_in(store: Store, dupefilter: Any, stock: type, crawler: Crawler) -> Any:
    if stock is not RFPDupeFilter:
        return build_from_crawler(_remembering_in(store, dupefilter, stock), crawler)
    check_diverting()
    built = build_from_crawler(dupefilter, crawler)
    divert_seen_file(built, store.records("fingerprints"), partial(store.append, "fingerprints"))
    return built


def _remembering_in(store: Store, dupefilter: type, stock: type) -> Any:
    """Return the user's subclass of a stock filter, with the stock class's memory replaced by the seen set."""

    def request_seen(self: RFPDupeFilter, request: Request) -> bool:
        return not store.note_seen(b"filter " + self.request_fingerprint(request).encode())

    remembering = type(stock.__name__, (stock,), {"request_seen": request_seen})
    return type(dupefilter.__name__, (dupefilter, remembering), {})


def newest_first(settings: BaseSettings) -> bool:
    if uses_redis(settings):
        return "Fifo" not in str(settings.get("SCHEDULER_QUEUE_CLASS"))
    return "Fifo" not in str(
        settings["SCHEDULER_DISK_QUEUE" if settings["JOBDIR"] else "SCHEDULER_MEMORY_QUEUE"]
    )


def takes_turns_by_host(settings: BaseSettings) -> bool:
    return load_object(settings["SCHEDULER_PRIORITY_QUEUE"]) is not ScrapyPriorityQueue
