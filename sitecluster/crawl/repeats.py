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
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.utils.misc import load_object

from sitecluster.crawl.compat import listeners
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.frontier.links import Lease


def _is_known(component: Any) -> bool:
    return str(getattr(component, "__module__", "")).startswith(("scrapy.", "sitecluster."))


class RepeatMiddleware(BaseSpiderMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        middlewares = (
            name for name, order in settings.getwithbase("SPIDER_MIDDLEWARES").items() if order is not None
        )
        counts_each = settings.getbool("DEPTH_STATS_VERBOSE") or settings.getbool("DUPEFILTER_DEBUG")
        if (
            counts_each
            or settings.getint("DEPTH_LIMIT")
            or not all(_is_known(load_object(m)) for m in middlewares)
        ):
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
