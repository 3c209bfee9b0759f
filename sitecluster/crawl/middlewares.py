"""The downloader middleware that collects pages, and the spider middleware that notes what they led to."""

from collections.abc import AsyncIterator
from typing import Any
from weakref import WeakSet

from itemadapter import ItemAdapter, is_item
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.extension import CrawlExtension, start_ended
from sitecluster.crawl.manners import PostponedError, RobotsUnreadError
from sitecluster.crawl.requests import OWN_REQUEST
from sitecluster.crawl.transport import transport_of
from sitecluster.inputs.sites import read_sites
from sitecluster.steering.queue.lanes import ROBOTS_UNREAD


def _is_as_plain_as_ours(request: Request) -> bool:
    usual = {b"accept", b"accept-language", b"user-agent", b"referer"}
    special = request.cookies or transport_of(request)
    return (
        not special
        and all(name.lower() in usual for name in request.headers)
        and b"html" in (request.headers.get("Accept") or b"html")
    )


class CollectorMiddleware(ScrapyComponent):
    """Shows each final response to the crawl."""

    def __init__(self, crawler: Crawler) -> None:
        self._extension = CrawlExtension.of(crawler)
        self._downloaded: WeakSet[Request] = WeakSet()
        crawler.signals.connect(self._note_download, signals.response_downloaded)

    def _note_download(self, request: Request) -> None:
        self._downloaded.add(request)

    def process_request(self, request: Request) -> Response | None:
        extension = self._extension
        if request.method == "GET" and extension.in_flight.lease_of(request):
            with extension.boundary.around("reusing an example"):
                ready = extension.take_example(request.url)
                if ready and _is_as_plain_as_ours(request):
                    return ready.replace(request=request)
        return None

    def process_exception(self, request: Request, exception: Exception) -> None:
        extension = self._extension
        if request in self._downloaded:
            # A middleware dropped the response, so the page has failed. It was not refused.
            return
        if isinstance(exception, PostponedError):
            extension.in_flight.forget(request)
        elif isinstance(exception, RobotsUnreadError) and (lease := extension.in_flight.lease_of(request)):
            extension.crawl.postpone(lease, ROBOTS_UNREAD)
        elif isinstance(exception, IgnoreRequest) and (lease := extension.in_flight.lease_of(request)):
            with extension.boundary.around("listing a request"):
                extension.crawl.refuse(lease, str(exception) or "a downloader middleware refused it")

    def process_response(self, request: Request, response: Response) -> Response:
        extension = self._extension
        with extension.boundary.around("reading a page"):
            if lease := extension.in_flight.lease_of(request):
                extension.read(lease, request, response)
            elif isinstance(response, HtmlResponse) and not request.meta.keys() & {
                OWN_REQUEST,
                "dont_obey_robotstxt",
            }:
                extension.read_unqueued(request, response)
        return response


class CallbackMiddleware(BaseSpiderMiddleware):
    """Stands next to the spider, and so sees which keys in meta the spider itself sets."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._meta_keys = CrawlExtension.of(crawler).meta_keys
        self._meta_keys.watch_callbacks()

    def process_spider_input(self, response: Response) -> None:
        if response.request:
            self._meta_keys.note_added(response.request)

    def get_processed_request(self, request: Request, response: Response | None) -> Request:
        self._meta_keys.note_users(request.meta)
        return request


class LinkMiddleware(BaseSpiderMiddleware):
    """Notes which response made each request and item."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._extension = CrawlExtension.of(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        access = self._extension.access
        try:
            async for made in start:
                if isinstance(made, Request) and not access.is_own_spider:
                    access.add_start(made.url)
                yield made
            for url in () if access.is_own_spider else read_sites(self._extension.config.sites_file):
                yield Request(access.add_start(url), meta={"is_start_request": True})
        finally:
            self.crawler.signals.send_catch_log(start_ended)

    def get_processed_request(self, request: Request, response: Response | None) -> Request:
        self._extension.in_flight.note_link(request, response)
        return request

    def get_processed_item(self, item: Any, response: Response | None) -> Any:
        extension = self._extension
        if (
            extension.config.refresh
            and is_item(item)
            and (lease := extension.in_flight.lease_behind(response))
        ):
            with extension.boundary.around("comparing an item"):
                if not extension.crawl.admits_item(lease, ItemAdapter(item).asdict()):
                    extension.count("unchanged_items")
                    return None
        self._extension.in_flight.note_item(item, response)
        return item
