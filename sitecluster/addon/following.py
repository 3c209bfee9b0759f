"""What the parts of the built-in spider share: following a link through the gate, and telling of what was not read."""

from collections.abc import Iterable, Iterator
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response
from twisted.python.failure import Failure

from sitecluster.addon.list_steps import ACCEPT_JSON
from sitecluster.crawl.access import Access
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.requests import (
    JSON_KEY,
)
from sitecluster.page.acting import Actions
from sitecluster.recent import Recent
from sitecluster.steering.flight import Flight
from sitecluster.urls.parsing import site_of


def cause_of(failure: Failure) -> str:
    if response := getattr(failure.value, "response", None):
        return f"it answered with status {response.status}"
    return str(failure.value).rstrip(".") or type(failure.value).__name__


class LinkFollower(Spider):
    """Asks for each link once, if the gate lets it pass."""

    _access: Access

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._followed: Recent[str, bool] = Recent(30_000)

    @property
    def _extension(self) -> CrawlExtension | None:
        return CrawlExtension.find(self.crawler)

    def _list(self, url: str, reason: str) -> None:
        if self._extension:
            self._extension.list_unfollowed(url, reason)

    def _doubt(self, sentence: str) -> None:
        if extension := self._extension:
            extension.crawl.state.log.doubt(site_of(self.start_urls[0]), sentence)

    def _flight_of(self, response: Response) -> Flight | None:
        extension = self._extension
        lease = extension and extension.in_flight.lease_behind(response)
        return extension.crawl.flights.get(lease) if extension and lease else None

    def _follow(
        self, urls: Iterable[str], meta: dict[str, Any], page: Actions | None = None
    ) -> Iterator[Request]:
        extension, gate = self._extension, self._access.gate
        headers = {"Accept": ACCEPT_JSON} if JSON_KEY in meta else None
        for url in urls:
            if url in self._followed:
                # Most links are repeats, and a request for each would double the crawl's CPU.
                if extension and extension.crawl.placer.is_badly_placed(url):
                    yield Request(url, self.parse, headers=headers, meta=meta)
                continue
            if page and gate.is_on_site(url):
                gate.read_link(page, url)
            if reason := gate.why_not(url):
                self._list(url, reason)
            else:
                self._followed[url] = True
                yield Request(url, self.parse, headers=headers, meta=meta)
