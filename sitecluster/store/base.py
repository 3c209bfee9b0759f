"""The interface of a crawl's state: the frontier, append-only logs and named values."""

import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

VERSION = 3
"""Each version adds fields to links and visits, kinds of lanes, and logs. The earlier ones are read as they are."""
VISITS = "visits"
LASTING = "yesterday"
"""Named values that begin so are handed on from a finished crawl to the next."""
WENT_BACK = "went back"
"""It is set once a shared state has been seen to lose what was written to it."""
ROW_LISTS = "row_crawl"
"""It names what is known of the examples that are lists of rows."""

Head = tuple[int, int]
"""The priority and rank of the request that a lane would give next."""


class Entry(NamedTuple):
    """A stored request. Within a lane, the highest priority goes first, and then the highest rank."""

    rank: int
    """Also its id."""
    priority: int
    url: str
    link: str
    """Where it was found, as JSON."""
    request: bytes | None = None
    """None if it could not be serialised."""


class LaneNews(NamedTuple):
    lane: int
    description: str
    count: int  # type: ignore[assignment]
    head: Head | None


class Store(ABC):
    """All that a crawl stores. Requests wait in lanes; holding and releasing are moves between them.

    Only the store knows whether other workers share it. One that is not shared has no news to tell.
    """

    title: str
    """What to call the crawl in a message."""
    poll_seconds = 0.2
    """How often to commit, and to ask for other workers' news."""
    resumed = False
    alone = True
    """Whether no other worker was there when this one came."""

    @abstractmethod
    def new_number(self) -> int:
        """A number larger than those given before."""

    @abstractmethod
    def define_lane(self, lane: int, description: str) -> None: ...

    @abstractmethod
    def lane_news(self) -> list[LaneNews]:
        """Every lane on the first call; after that, those that other workers may have changed."""

    @abstractmethod
    def note_seen(self, fingerprint: bytes) -> bool:
        """Add a fingerprint alone to the seen set. False if it was there."""

    @abstractmethod
    def push(self, lane: int, entry: Entry, fingerprint: bytes | None) -> bool:
        """Add a request and note its fingerprint, in one step. False if that was seen before."""

    @abstractmethod
    def lease(self, lane: int) -> tuple[Entry | None, Head | None]:
        """A lane's first request, and its new head. The request comes back if this process dies."""

    @abstractmethod
    def acknowledge(self, rank: int, visit: bytes | None) -> None:
        """Forget a leased request and log its visit, in one step."""

    @abstractmethod
    def give_back(self, entry: Entry, lane: int) -> None:
        """Put a leased request in a lane."""

    @abstractmethod
    def move(self, entry: Entry, source: int, lane: int) -> bool:
        """Move a waiting request. False if it is no longer in `source`."""

    @abstractmethod
    def head(self, lane: int) -> Head | None: ...

    @abstractmethod
    def scan(self, lane: int, after: Head | None, limit: int) -> list[Entry]:
        """A lane's requests from the last to be served, without their serialised form."""

    @abstractmethod
    def append(self, log: str, record: bytes) -> None: ...

    @abstractmethod
    def read(self, log: str, start: int, limit: int) -> list[bytes]: ...

    @abstractmethod
    def length(self, log: str) -> int: ...

    @abstractmethod
    def get(self, name: str) -> bytes | None: ...

    @abstractmethod
    def put(self, name: str, value: bytes) -> None: ...

    @abstractmethod
    def commit(self) -> None:
        """Make everything so far survive a kill."""

    @abstractmethod
    def close(self, finished: bool) -> None: ...

    @abstractmethod
    def visits_of_others(self, start: int, limit: int) -> list[bytes]:
        """The part of the visit log that earlier runs or other workers may have written."""

    @property
    def is_reachable(self) -> bool:
        return True

    def set_patient(self, is_patient: bool) -> None:  # noqa: B027
        """A patient store waits for a lost connection. Otherwise it keeps the changes for later, and has no work."""

    def announce(self, record: bytes) -> None:  # noqa: B027
        """Put a record in the visit log that only other workers need."""

    def share(self, name: str, value: Any) -> None:  # noqa: B027
        """Leave a JSON value for other workers, which they find with `get_json`."""

    def can_hold(self, request: bytes | None) -> bool:
        """A request that could not be serialised is of use only to the process that made it."""
        return True

    def check_in(self, busy: bool, leased: Collection[int]) -> bool:
        """Tell other workers that this one lives. Returns whether any of them may still add work."""
        return False

    def others_have_leases(self) -> bool:
        return False

    def take_turn(self, slot: str, download: int, delay: float, concurrency: int) -> float | None:
        """Begin a download in a slot that all workers share, or return the seconds after which to ask again."""
        return None

    def end_turn(self, slot: str, download: int, pause: float) -> None:  # noqa: B027
        """End a download, and keep every worker from the slot for `pause` seconds."""

    def try_lock(self, name: str) -> bool:
        """Take a lock among the workers, which is lost if this one dies."""
        return True

    def unlock(self, name: str) -> None:  # noqa: B027
        pass

    def entries(self, lane: int) -> Iterator[Entry]:
        after = None
        while batch := self.scan(lane, after, 500):
            yield from batch
            after = batch[-1].priority, batch[-1].rank

    def records(self, log: str, start: int = 0) -> Iterator[bytes]:
        while batch := self.read(log, start, 50):
            yield from batch
            start += len(batch)

    def get_json(self, name: str) -> Any:
        value = self.get(name)
        return None if value is None else json.loads(zlib.decompress(value))

    def put_json(self, name: str, value: Any) -> None:
        self.put(name, pack_json(value))


def pack_json(value: Any) -> bytes:
    return zlib.compress(json.dumps(value).encode(), 1)
