"""Logging in again: a resumed crawl or a further worker has no cookies, so its start requests run first."""

import re
import time
from collections import deque

from scrapy import Request

from sitecluster.crawl.fetch import Fetch
from sitecluster.crawl.frontier import Offer
from sitecluster.crawl.session import Session
from sitecluster.policy.acting import looks_like_login
from sitecluster.terms.urls import split_url

_MAX_STARTS = 20
_MAX_REQUESTS = 40
_START_SECONDS = 5


class Reentry:
    """Requests that go out before all others and past the seen set. They are never stored."""

    def __init__(self, session: Session) -> None:
        self.waiting: deque[tuple[Request, Offer]] = deque()
        self.flying: set[Fetch] = set()
        self._session = session
        self._resumed_alone = session.store.resumed and session.store.alone
        self._starts = 0
        self._start_urls: set[str] = set()
        self._requests = 0
        self._deadline = time.monotonic() + _START_SECONDS

    def expect_logins(self) -> None:
        """The crawl turns out to go on from an earlier one."""
        self._resumed_alone = self._session.store.resumed = True

    def takes(self, request: Request, offer: Offer, seen_before: bool = False) -> bool:
        source = offer.parent or offer.continues
        if source is None:
            # Workers share their start pages, unless one looks like the way to a login.
            is_own = seen_before and self._session.store.shared and request.url not in self._start_urls
            has_own_callback = getattr(request.callback, "__name__", "parse") != "parse"
            hints_at_login = has_own_callback or self._may_log_in(request)
            wanted = offer.start and (self._resumed_alone or (is_own and hints_at_login))
            wanted = wanted and request.url not in self._start_urls
            wanted = wanted and self._starts < _MAX_STARTS
            self._starts += wanted
        else:
            wanted = source in self.flying and (source is offer.continues or self._may_log_in(request))
        if wanted and self._requests < _MAX_REQUESTS and not self._session.frontier.skip_reason(offer):
            self._start_urls.add(request.url)
            self._requests += 1
            self.waiting.append((request, offer))
            if offer.continues:
                offer.continues.continued = True
            return True
        return False

    def note_queued_start(self, request: Request) -> None:
        if len(self._start_urls) < 10_000:
            self._start_urls.add(request.url)

    @staticmethod
    def _may_log_in(request: Request) -> bool:
        callback = getattr(request.callback, "__name__", "").replace("_", "").lower()
        named_so = re.search("log(?:ged)?in|signin|auth(?!ors?$)", callback) is not None
        return request.method != "GET" or named_so or looks_like_login(split_url(request.url))

    @property
    def holds_the_queue(self) -> bool:
        if self.waiting or self.flying:
            return True
        expects_more = not self._session.start_is_done and self._starts < _MAX_STARTS
        return self._session.store.resumed and expects_more and time.monotonic() < self._deadline
