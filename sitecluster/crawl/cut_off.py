"""Fetching a page again whose body was cut off, which its status and headers need not show."""

import re
from collections import Counter

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import HtmlResponse, Response
from scrapy.utils.httpobj import urlparse_cached

from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.requests import is_json_answer
from sitecluster.urls.parsing import site_of

_START_OF_HTML, _END_OF_HTML = re.compile(rb"(?i)<html"), re.compile(rb"(?i)</(?:html|body)")
_LOOKED_AT_BYTES = 2048
_LENGTH_KEY = "_sitecluster_cut_at"
# HTML may leave out its end tags. A host that has done so this often, and more often than not, is not asked again.
_OPEN_BY_HABIT = 2


def _lacks_its_end(response: Response) -> bool | None:
    """Return None for a body whose end cannot be told."""
    body = response.body
    if is_json_answer(response):
        return body.lstrip().startswith((b"{", b"[")) and not body.rstrip().endswith((b"}", b"]"))
    if not isinstance(response, HtmlResponse) or not _START_OF_HTML.search(body, 0, _LOOKED_AT_BYTES):
        return None
    return not (_END_OF_HTML.search(body, max(len(body) - _LOOKED_AT_BYTES, 0)) or _END_OF_HTML.search(body))


class CutOffMiddleware(ScrapyComponent):
    """Retries a GET whose HTML or JSON lacks its end. A page that ends at the same byte twice is taken as it is."""

    def __init__(self, crawler: Crawler) -> None:
        self._extension = CrawlExtension.of(crawler)
        self._closed: Counter[str] = Counter()
        self._open: Counter[str] = Counter()

    def process_response(self, request: Request, response: Response) -> Request | Response:
        lease = self._extension.in_flight.lease_of(request)
        is_repeatable = (
            lease and lease.link.repeatable and not lease.recheck and not request.meta.get("dont_retry")
        )
        # A cache would give the same bytes again, and a stopped download is short on purpose.
        if (
            not is_repeatable
            or response.status != 200
            or {"cached", "download_stopped"} & set(response.flags)
        ):
            return response
        host, lacks_its_end = urlparse_cached(request).netloc, _lacks_its_end(response)
        self._closed[host] += lacks_its_end is False
        if not lacks_its_end or self._open[host] >= max(_OPEN_BY_HABIT, self._closed[host]):
            return response
        return self._retry(request, response) or self._accept(response, host)

    def _retry(self, request: Request, response: Response) -> Request | None:
        if request.meta.get(_LENGTH_KEY) == len(response.body):
            return None
        retry = get_retry_request(request, spider=self._extension.spider, reason="the body was cut off")
        if retry:
            retry.meta[_LENGTH_KEY] = len(response.body)
        return retry

    def _accept(self, response: Response, host: str) -> Response:
        self._open[host] += 1
        if self._closed[host] > self._open[host] and not response.body.rstrip().endswith(b">"):
            doubt = f"The page {response.url} was cut off each time that it was fetched, so values or links of it may be missing."
            self._extension.crawl.state.log.doubt(site_of(response.url), doubt)
        return response
