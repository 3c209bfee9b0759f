"""The downloader middleware that collects pages, and the spider middleware that notes what they led to."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from sitecluster.crawl.browser import render_in_browser
from sitecluster.crawl.examples import take_ready_response
from sitecluster.crawl.requests import OWN_REQUEST
from sitecluster.crawl.session import Session


def _is_as_plain_as_ours(request: Request) -> bool:
    usual = {b"Accept", b"Accept-Language", b"User-Agent", b"Referer"}
    special = request.cookies or request.meta.keys() & {"playwright", "cookiejar", "proxy"}
    return (
        not special
        and request.headers.keys() <= usual
        and b"html" in (request.headers.get("Accept") or b"html")
    )


class CollectorMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._session = Session.of(crawler)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> Response | None:
        session = self._session
        if session.ready_responses and request.method == "GET" and request in session.fetches:
            with session.guard("reusing an example"):
                ready = take_ready_response(session, request.url)
                if ready and _is_as_plain_as_ours(request):
                    return ready.replace(request=request)
        if session.config.browser:
            render_in_browser(request)
        return None

    def process_response(self, request: Request, response: Response) -> Response:
        session = self._session
        with session.guard("reading a page"):
            if fetch := session.fetches.get(request):
                session.observe(fetch, request, response)
            elif isinstance(response, HtmlResponse) and not request.meta.keys() & {
                OWN_REQUEST,
                "dont_obey_robotstxt",
            }:
                session.observe_unqueued(request, response)
        return response


class LinkMiddleware(BaseSpiderMiddleware):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._session = Session.of(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        try:
            async for made in start:
                yield made
        finally:
            self._session.start_is_done = True

    def get_processed_request(self, request: Request, response: Response | None) -> Request:
        if response and response.request and (fetch := self._session.fetches.get(response.request)):
            self._session.parents[request] = fetch
        return request

    def get_processed_item(self, item: Any, response: Response | None) -> Any:
        if response and response.request and (fetch := self._session.fetches.get(response.request)):
            self._session.item_sources[id(item)] = fetch
        return item
