"""The points at which a feature attaches to a crawl. The engine knows features only through these."""

from collections.abc import Callable, Collection, Container, Iterator, Mapping
from typing import Any, Protocol

from sitecluster.page.saved import SavedPage
from sitecluster.steering.flight import Flight
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Visit
from sitecluster.steering.queue.lanes import Cause, Placement
from sitecluster.steering.queue.links import Label, Lease, Link, Offer, Reply
from sitecluster.urls.parsing import Url


class Queue(Protocol):
    """What a feature may do to the queue when it has run dry."""

    def offer(self, offer: Offer, request: bytes | None) -> int | None: ...

    def release_skipped(
        self, errands: Mapping[int, int], key_of: Callable[[str], int]
    ) -> Collection[int]: ...

    def release_held(self, cause: Cause, most: int | None = None) -> int: ...

    def parked_urls(self) -> Iterator[str]: ...

    def release_parked(self, urls: Container[str]) -> int: ...

    def sites_without_target(self) -> list[SitePolicy]: ...

    def take_as_example(self, visit: Visit) -> None: ...


class Hooks:
    """A feature overrides the hooks that it needs. They stand in the order in which a request meets them."""

    def admits(self, offer: Offer) -> bool:
        """Return False to treat a request as a duplicate."""
        return True

    def queued(self, request: Any) -> None:
        """Note a request of Scrapy's that was queued."""

    def place(self, spelled: str, url: Url, link: Link, may_hold: bool) -> Placement | None:
        """Return a request's lane, or None to leave the choice to the engine."""
        return None

    def validators(self, lease: Lease) -> list[str]:
        """Return the `ETag` and `Last-Modified` that make a request conditional."""
        return []

    def redirect(self, lease: Lease, to: str) -> None:
        """Note that a request was redirected."""

    def read(self, lease: Lease, reply: Reply, flight: Flight, label: Label) -> Label:
        """Learn from a response before its callback runs. Return the label that the spider gets."""
        return label

    def admits_item(self, lease: Lease, item: Mapping[str, Any]) -> bool:
        """Return False to drop an item of the user's spider."""
        return True

    def finish(self, lease: Lease, flight: Flight) -> None:
        """Note that a request's callback has finished."""

    def keep(self, page: SavedPage, flight: Flight) -> None:
        """See a page that is about to be stored. What is put in its `reading` is stored with it."""

    def forget(self, lease: Lease) -> None:
        """Note that a request will be sent again, so that its answer says nothing."""

    def catch_up(self) -> None:
        """Read what other workers have stored."""

    def find_work(self, queue: Queue) -> bool:
        """Add requests to a queue that has run dry. Return whether there were any."""
        return False

    def find_last_work(self) -> bool:
        """The same, once the checks and the audit have nothing left either."""
        return False

    def close(self) -> None:
        """Stop all work, since the crawl is closing."""

    def release(self) -> None:
        """Free large things. No other hook is called after this."""
