"""Obeying `Crawl-delay` and `Retry-After`, for our own requests and those of `sitecluster crawl`."""

import logging
import time
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from protego import Protego
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.asyncio import call_later
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.httpobj import urlparse_cached
from twisted.internet.defer import Deferred

from sitecluster.crawl.compat import is_closing, pause_download_slot
from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.requests import OWN_REQUEST, first_url

logger = logging.getLogger("sitecluster")
_LONGEST_WAIT = 3600.0
# A wait is cut into naps this long, so that Ctrl-C need not sit it out.
_NAP = 0.2
_BUSY = (429, 503)
_WORTH_A_WORD = 5.0


class PostponedError(IgnoreRequest):
    """The crawl closed while a request waited its turn. It stays queued."""


class RobotsUnreadError(IgnoreRequest):
    """robots.txt answered with a server error, which forbids everything (RFC 9309, 2.3.1.4)."""


class RobotsUnreachableError(Exception):
    """robots.txt got no answer, which forbids everything too. The host counts as down, so its pages fail."""


def _robots_host(request: Request) -> str | None:
    """Return the host whose robots.txt Scrapy asks for with this request, if it does."""
    url: str = first_url(request)
    return (
        url.split("/")[2] if request.meta.get("dont_obey_robotstxt") and url.endswith("/robots.txt") else None
    )


def _retry_after(response: Response) -> float:
    value = (response.headers.get(b"Retry-After") or b"").decode("latin-1").strip()
    if value.replace(".", "", 1).isdecimal():
        return float(value)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(value)
        # The asctime form names no zone, and is in UTC (RFC 9110, 5.6.7).
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
    return 0.0


async def nap(seconds: float) -> None:
    """Sleep for the first part of a wait."""
    over: Deferred[None] = Deferred()
    call_later(min(seconds, _NAP), over.callback, None)
    await maybe_deferred_to_future(over)


class MannersMiddleware(ScrapyComponent):
    """Obeys `Crawl-delay` and `Retry-After`. A user's spider keeps its own pace."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._agent = crawler.settings["ROBOTSTXT_USER_AGENT"] or crawler.settings["USER_AGENT"] or "*"
        self._is_own_spider = getattr(crawler.spider, "sitecluster_is_own", False)
        self._delays: dict[str, float] = {}
        self._not_before: dict[str, float] = {}
        self._robots: dict[str, bytes] = {}
        self._unread: dict[str, int] = {}
        self._unreachable: dict[str, str] = {}

    async def process_request(self, request: Request) -> None:
        if not self._is_ours(request):
            return
        host = urlparse_cached(request).netloc
        # A recheck repeats what the user's spider saw fit to fetch.
        is_bound = self._is_own_spider or request.callback is not NO_CALLBACK
        if is_bound and not request.meta.get("dont_obey_robotstxt"):
            self._check_robots(host)
        while (left := self._not_before.get(host, 0) - time.monotonic()) > 0:
            if is_closing(self._crawler):
                raise PostponedError
            await nap(left)
        if delay := self._delays.get(host):
            self._not_before[host] = time.monotonic() + delay

    def _is_ours(self, request: Request) -> bool:
        return bool(self._is_own_spider or request.meta.get(OWN_REQUEST))

    def crawl_delay(self, request: Request) -> float:
        """Return the seconds that robots.txt asks for after a request, if it is one of ours."""
        return self._delays.get(urlparse_cached(request).netloc, 0) if self._is_ours(request) else 0

    def pause_after(self, request: Request, response: Response) -> float:
        """Return the seconds for which a response to a request of ours asks all requests to wait."""
        return (
            min(_retry_after(response), _LONGEST_WAIT)
            if self._is_ours(request) and response.status in _BUSY
            else 0
        )

    def _check_robots(self, host: str) -> None:
        if status := self._unread.get(host):
            raise RobotsUnreadError(f"robots.txt answered with status {status}, which forbids every page")
        if cause := self._unreachable.get(host):
            raise RobotsUnreachableError(f"robots.txt got no answer, which forbids every page: {cause}")

    def process_exception(self, request: Request, exception: Exception) -> None:
        if (host := _robots_host(request)) and not isinstance(exception, IgnoreRequest):
            self._unreachable[host] = str(exception) or type(exception).__name__

    def process_response(self, request: Request, response: Response) -> Response:
        if response.status in _BUSY and (seconds := _retry_after(response)) > 0:
            seconds = self._wait(urlparse_cached(request).netloc, seconds, "a pause of %.0f seconds")
            if self._is_own_spider:
                pause_download_slot(self._crawler, request, seconds)
        if host := _robots_host(request):
            self._read_robots(host, response)
        return response

    def robots_of(self, url: str) -> bytes | None:
        """The robots.txt of a URL's host, if Scrapy has fetched it."""
        return self._robots.get(url.split("/")[2])

    def _read_robots(self, host: str, response: Response) -> None:
        self._unread.pop(host, None)
        self._unreachable.pop(host, None)
        if self._is_own_spider:
            self._robots[host] = response.body if response.status == 200 else b""
        if response.status >= 500:
            self._unread[host] = response.status
        elif response.status == 200 and (
            delay := Protego.parse(response.body.decode("utf-8-sig", "ignore")).crawl_delay(self._agent)
        ):
            self._delays[host] = self._wait(host, delay, "%.0f seconds between requests")

    def _wait(self, host: str, seconds: float, what: str) -> float:
        seconds, now = min(seconds, _LONGEST_WAIT), time.monotonic()
        if seconds >= _WORTH_A_WORD and self._is_own_spider and self._not_before.get(host, 0) < now:
            logger.warning(f"%s asks for {what}", host, seconds)
        self._not_before[host] = max(self._not_before.get(host, 0), now + seconds)
        return seconds
