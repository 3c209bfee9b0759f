"""Which Scrapy request is which lease, and which lease made each new request and item."""

from collections.abc import Container, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import Response

from sitecluster.frontier.links import Lease


class InFlight:
    """Owns the mapping between Scrapy's objects and leases. Meta cannot hold it: spiders copy meta."""

    def __init__(self) -> None:
        self._leases: dict[Request, Lease] = {}
        self._parents: WeakKeyDictionary[Request, Lease] = WeakKeyDictionary()
        self._item_sources: dict[int, Lease] = {}

    def __bool__(self) -> bool:
        return bool(self._leases)

    def __iter__(self) -> Iterator[tuple[Request, Lease]]:
        return iter(self._leases.items())

    def add(self, request: Request, lease: Lease) -> Request:
        """The request to send: a copy, if the spider yielded one object twice."""
        request = request.copy() if request in self._leases else request
        self._leases[request] = lease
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

    def take_parent(self, request: Request) -> Lease | None:
        return self._parents.pop(request, None)

    def note_item(self, item: Any, response: Response | None) -> None:
        if lease := self.lease_behind(response):
            self._item_sources[id(item)] = lease

    def take_source(self, item: Any) -> Lease | None:
        return self._item_sources.pop(id(item), None)
