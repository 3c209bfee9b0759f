"""Dropping repeated links as the spider yields them, which pays for most of what sitecluster costs.

Most of a spider's requests are duplicates, and each would pass every spider middleware and two signals
before the scheduler refused it. This is done only where none of the user's code could tell.
"""

from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.settings import BaseSettings
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.utils.misc import load_object

from sitecluster.crawl.compat import listeners
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.steering.queue.links import Lease

_NEXT_TO_THE_SPIDER = 1100


def _is_known(component: Any) -> bool:
    return str(getattr(component, "__module__", "")).startswith(("scrapy.", "sitecluster."))


def order_for_repeats(settings: BaseSettings) -> int:
    """The first place among the spider middlewares where every one of the user's has seen a request."""
    orders = settings.getwithbase("SPIDER_MIDDLEWARES").items()
    theirs = (order - 1 for name, order in orders if order is not None and not _is_known(load_object(name)))
    return min([_NEXT_TO_THE_SPIDER, *theirs])


class RepeatMiddleware(BaseSpiderMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        counts_each = settings.getbool("DEPTH_STATS_VERBOSE") or settings.getbool("DUPEFILTER_DEBUG")
        # An add-on that came after ours may have put a middleware behind this one.
        orders: dict[Any, int] = dict(settings.getwithbase("SPIDER_MIDDLEWARES"))
        if counts_each or settings.getint("DEPTH_LIMIT") or orders[type(self)] > order_for_repeats(settings):
            raise NotConfigured
        self._extension = CrawlExtension.of(crawler)
        self._may_drop: WeakKeyDictionary[Lease, bool] = WeakKeyDictionary()

    def _is_overheard(self) -> bool:
        return not all(
            _is_known(type(getattr(receiver, "__self__", None)))
            for signal in (signals.request_scheduled, signals.request_dropped)
            for receiver in listeners(self.crawler, signal)
        )

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        lease = self._extension.in_flight.lease_behind(response)
        if lease is None:
            return request
        may_drop = self._may_drop.get(lease)
        if may_drop is None:
            # A response's first request goes the whole way, so that Scrapy's depth stats are the same.
            self._may_drop[lease] = not self._is_overheard()
        return None if may_drop and self._extension.refuse_if_repeated(request, lease) else request
