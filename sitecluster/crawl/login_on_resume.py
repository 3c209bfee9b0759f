"""Logging in again: a resumed crawl or a further worker has no cookies, so its start requests run first."""

import re
import time
from collections import deque

from scrapy import Request

from sitecluster.crawl.extension import CrawlExtension, start_ended
from sitecluster.steering.queue.links import Lease, Offer
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.parsing import split_url

# A login is among a spider's first few start requests, and takes a few steps.
_MAX_STARTS, _MAX_REQUESTS = 20, 40
# A `start` that never ends holds a resumed queue back this long.
_START_SECONDS = 5
_REMEMBERED_STARTS = 10_000


def _may_log_in(request: Request) -> bool:
    callback = getattr(request.callback, "__name__", "").replace("_", "").lower()
    named_so = re.search("log(?:ged)?in|signin|auth(?!ors?$)", callback) is not None
    return request.method != "GET" or named_so or looks_like_login(split_url(request.url))


class Logins:
    """Repeats a spider's login before a resumed crawl goes on. Its requests pass the seen set, and are never stored."""

    def __init__(self, extension: CrawlExtension) -> None:
        self._extension = extension
        self._waiting: deque[tuple[Request, Offer]] = deque()
        self._flying: set[Lease] = set()
        self._is_resumed = self.start_has_ended = False
        self._starts = self._requests = 0
        self._start_urls: set[str] = set()
        self._deadline = time.monotonic() + _START_SECONDS
        extension.crawler.signals.connect(self._note_end_of_start, start_ended)

    def _note_end_of_start(self) -> None:
        self.start_has_ended = True

    def expect(self) -> None:
        """The crawl goes on from an earlier one, or from another worker's."""
        self._is_resumed = True

    def take(self, request: Request, offer: Offer, seen_before: bool = False) -> bool:
        """Take a request if it may be a step of a login."""
        source = offer.parent or offer.continues
        if source is None:
            is_wanted = offer.start and self._repeats_start(request, seen_before)
            self._starts += is_wanted
        else:
            is_wanted = source in self._flying and (source is offer.continues or _may_log_in(request))
        crawl = self._extension.crawl
        if not is_wanted or self._requests >= _MAX_REQUESTS or crawl.rule_against(offer):
            return False
        self._start_urls.add(request.url)
        self._requests += 1
        self._waiting.append((request, offer))
        if offer.continues:
            crawl.flights[offer.continues].is_continued = True
        return True

    def _repeats_start(self, request: Request, seen_before: bool) -> bool:
        # Workers share their start pages, unless one looks like the way to a login.
        hints_at_login = getattr(request.callback, "__name__", "parse") != "parse" or _may_log_in(request)
        is_due = (self._is_resumed and self._extension.store.alone) or (seen_before and hints_at_login)
        return is_due and request.url not in self._start_urls and self._starts < _MAX_STARTS

    def note_queued_start(self, request: Request) -> None:
        if len(self._start_urls) < _REMEMBERED_STARTS:
            self._start_urls.add(request.url)

    def send_next(self) -> tuple[Request, Lease] | None:
        if not self._waiting:
            return None
        request, offer = self._waiting.popleft()
        lease = self._extension.crawl.send_at_once(offer)
        self._flying.add(lease)
        return request, lease

    def note_finished(self, lease: Lease) -> None:
        self._flying.discard(lease)

    def is_step(self, lease: Lease) -> bool:
        return lease in self._flying

    @property
    def are_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def holds_the_queue(self) -> bool:
        if self._waiting or self._flying:
            return True
        expects_more = not self.start_has_ended and self._starts < _MAX_STARTS
        return self._is_resumed and expects_more and time.monotonic() < self._deadline
