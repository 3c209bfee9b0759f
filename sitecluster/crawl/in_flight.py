"""Which Scrapy request is which lease, and which lease made each new request and item."""

from collections.abc import Container, Iterator
from typing import Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import Response

from sitecluster.crawl.requests import SENT_KEY
from sitecluster.steering.engine.crawl import Crawl
from sitecluster.steering.queue.links import Lease


class InFlight:
    """Maps Scrapy's requests and items to leases. Meta alone cannot tell: spiders copy it."""

    def __init__(self) -> None:
        self._leases: dict[Request, Lease] = {}
        self._parents: WeakKeyDictionary[Request, Lease] = WeakKeyDictionary()
        self._unscheduled: dict[Lease, set[str]] = {}
        self._item_sources: dict[int, Lease] = {}

    def __bool__(self) -> bool:
        return bool(self._leases)

    def add(self, request: Request, lease: Lease) -> Request:
        """The request to send: a copy, if the spider yielded one object twice."""
        request = request.copy() if request in self._leases else request
        self._leases[request] = lease
        request.meta[SENT_KEY] = id(lease)
        return request

    def lease_of(self, request: Request) -> Lease | None:
        return self._leases.get(request)

    def lease_behind(self, response: Response | None) -> Lease | None:
        return self._leases.get(response.request) if response and response.request else None

    def take_finished(self, in_progress: Container[Request]) -> list[Lease]:
        return [self._leases.pop(request) for request in list(self._leases) if request not in in_progress]

    def note_link(self, request: Request, response: Response | None) -> None:
        if lease := self.lease_behind(response):
            self._parents[request] = lease
            self._unscheduled.setdefault(lease, set()).add(request.url)

    def take_parent(self, request: Request) -> Lease | None:
        if lease := self._parents.pop(request, None):
            self._unscheduled.get(lease, set()).discard(request.url)
        return lease

    def take_unscheduled(self, lease: Lease) -> list[str]:
        """The URLs that a callback asked for, and that never came to the scheduler."""
        return sorted(self._unscheduled.pop(lease, ()))

    def sources_of(self, request: Request) -> Iterator[tuple[Request, Lease]]:
        """The requests in flight that a downloader middleware may have made this one of."""
        mark, spelled = request.meta.get(SENT_KEY), unquote(request.url)
        for sent, lease in self._leases.items():
            is_wrapped = unquote(sent.url) in spelled[1:] and sent.callback == request.callback
            if mark == id(lease) or (mark is None and is_wrapped):
                yield sent, lease

    def forget(self, request: Request) -> None:
        """Leave a request unacknowledged, so that the next run sends it."""
        self._leases.pop(request, None)

    def forget_unanswered(self, crawl: Crawl) -> None:
        """A crawl that stops may cancel its downloads, and only an answer shows that one was not."""
        for request, lease in list(self._leases.items()):
            if (flight := crawl.flights.get(lease)) and flight.awaits_answer and not flight.was_held_back:
                self.forget(request)

    def note_item(self, item: Any, response: Response | None) -> None:
        if lease := self.lease_behind(response):
            self._item_sources[id(item)] = lease

    def take_source(self, item: Any) -> Lease | None:
        return self._item_sources.pop(id(item), None)
