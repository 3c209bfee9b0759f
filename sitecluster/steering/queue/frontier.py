"""The frontier: requests in lanes, and their leases."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

from sitecluster.hashing import stable_number
from sitecluster.steering.policy.modes.base import Verdict
from sitecluster.steering.queue.lanes import Kind, Lane, LaneOrder, Placement, Reason
from sitecluster.steering.queue.links import Lease, Link
from sitecluster.store.base import Entry, Store

# Buckets that are judged again in one go, which keeps the event loop's stalls to a few milliseconds.
_REFRESHES = 400


class Buckets(Protocol):
    """All that the frontier needs to know of buckets."""

    def verdict(self, bucket: int) -> Verdict | None:
        """None leaves the bucket's requests in Scrapy's order."""

    def resize(self, bucket: int, change: int) -> None:
        """So many more of the bucket's requests are subject to its verdict."""

    def describe(self, bucket: int) -> Sequence[Any]:
        """The bucket as JSON values."""

    def restore(self, described: Sequence[Any]) -> int:
        """The id of a bucket that an earlier run or another worker described."""


class Frontier:
    """Queues requests in lanes and leases them out. Of buckets it knows only their ids and verdicts."""

    def __init__(self, store: Store, buckets: Buckets) -> None:
        self._store = store
        self._buckets = buckets
        self._order = LaneOrder(buckets.verdict)
        self._lanes: dict[int, Lane] = {}
        self._of_bucket: dict[int, dict[tuple[str, Placement], Lane]] = defaultdict(dict)
        self._sizes: Counter[int] = Counter()
        self._to_rescore: dict[int, None] = {}

    def lane(self, bucket: int, slot: str, placement: Placement) -> Lane:
        """The lane for such requests, which is made if there is none."""
        lane = self._of_bucket[bucket].get((slot, placement))
        if lane is None:
            lane = self._make(bucket, slot, placement)
            described = [*self._buckets.describe(bucket), slot, *_stored(placement)]
            self._store.define_lane(lane.id, json.dumps(described))
        return lane

    def _make(self, bucket: int, slot: str, placement: Placement) -> Lane:
        lane = Lane(stable_number((bucket, slot, *_stored(placement))), bucket, slot, placement)
        self._lanes[lane.id] = self._of_bucket[bucket][slot, placement] = lane
        return lane

    def catch_up(self) -> None:
        """Take in the lanes as an earlier run or other workers left them."""
        for news in self._store.lane_news():
            lane = self._lanes.get(news.lane)
            if lane is None:
                *described, slot, kind, reason = json.loads(news.description)
                placement = Placement(Kind(kind), Reason.decode(reason) if reason else None)
                lane = self._make(self._buckets.restore(described), slot, placement)
            self._resize(lane, news.count - self._sizes[lane.id])
            self._order.set_head(lane, news.head)

    def push(self, lane: Lane, entry: Entry, fingerprint: bytes | None) -> bool:
        """Queue a request, unless its fingerprint was seen."""
        is_new = self._store.push(lane.id, entry, fingerprint)
        if is_new:
            self._added(lane, entry)
        return is_new

    def _resize(self, lane: Lane, change: int) -> None:
        self._sizes[lane.id] += change
        if lane.placement.kind is Kind.NORMAL:
            self._buckets.resize(lane.bucket, change)

    def _added(self, lane: Lane, entry: Entry) -> None:
        self._resize(lane, 1)
        head = self._order.head(lane)
        if head is None or (entry.priority, entry.rank) > head:
            self._order.set_head(lane, (entry.priority, entry.rank))

    def lease(self) -> tuple[Lane, Entry] | None:
        """The best request that is ready. It must be given back or acknowledged."""
        while lane := self._order.take_turn():
            entry, head = self._store.lease(lane.id)
            self._resize(lane, -1 if head else -self._sizes[lane.id])
            self._order.set_head(lane, head)
            # Another worker may have emptied the lane.
            if entry:
                return lane, entry
        return None

    def give_back(self, entry: Entry, lane: Lane) -> None:
        self._store.give_back(entry, lane.id)
        self._added(lane, entry)

    def acknowledge(self, entry: Entry, visit: bytes | None) -> None:
        self._store.acknowledge(entry.rank, visit)

    def move(self, entry: Entry, source: Lane, lane: Lane) -> bool:
        """Move a waiting request. False if it is no longer in `source`."""
        if not self._store.move(entry, source.id, lane.id):
            return False
        self._resize(source, -1)
        if self._order.head(source) == (entry.priority, entry.rank):
            self._order.set_head(source, self._store.head(source.id))
        self._added(lane, entry)
        return True

    def release(self, entry: Entry, source: Lane, **changes: Any) -> bool:
        """Have a waiting request sent whatever its bucket's verdict, with some changes to its link."""
        entry = entry._replace(link=Link.decode(entry.link)._replace(**changes).encode())
        return self.move(entry, source, self.beside(source, Placement(Kind.EXEMPT)))

    def beside(self, other: Lane | Lease, placement: Placement) -> Lane:
        """Return the lane with another placement for the same bucket and slot."""
        return self.lane(other.bucket, other.slot, placement)

    def requests(self, is_chosen: Callable[[Lane], bool]) -> Iterator[tuple[Entry, Lane]]:
        """Yield the waiting requests of the chosen lanes."""
        return ((entry, lane) for lane in filter(is_chosen, self.waiting()) for entry in self.entries(lane))

    def fly(self, slot: str, change: int) -> None:
        """Count a request that went out or came back, so that the least busy slot is served first."""
        self._order.fly(slot, change)

    def rescore(self, buckets: Iterable[int]) -> None:
        """Have these buckets judged again, by the next calls of `work_a_little`."""
        self._to_rescore.update(dict.fromkeys(buckets))

    def work_a_little(self) -> None:
        for _ in range(min(len(self._to_rescore), _REFRESHES)):
            self.rescore_now(self._of_bucket[self._to_rescore.popitem()[0]].values())

    def rescore_now(self, lanes: Iterable[Lane]) -> None:
        for lane in lanes:
            self._order.rescore(lane)

    @property
    def has_work(self) -> bool:
        """Whether a request is ready or may soon be. Parked requests do not count."""
        return self._order.has_ready or bool(self._to_rescore)

    @property
    def ready_count(self) -> int:
        return sum(size for lane, size in self._sizes.items() if self._order.is_ready(self._lanes[lane]))

    def by_id(self, lane: int) -> Lane:
        return self._lanes[lane]

    def waiting(self, buckets: Iterable[int] | None = None) -> list[Lane]:
        """The lanes that hold requests: of these buckets, or of all."""
        if buckets is None:
            return [lane for lane in self._lanes.values() if self._order.head(lane)]
        lanes = (lane for bucket in buckets for lane in self._of_bucket.get(bucket, {}).values())
        return [lane for lane in lanes if self._order.head(lane)]

    @property
    def parked(self) -> list[Lane]:
        """The lanes that their buckets' verdicts hold back."""
        return self._order.parked

    def is_parked(self, lane: Lane) -> bool:
        return self._order.is_parked(lane)

    def size(self, lane: Lane) -> int:
        return self._sizes[lane.id]

    def last(self, lane: Lane, limit: int) -> list[Entry]:
        """The requests that a lane would serve last."""
        return self._store.scan(lane.id, None, limit)

    def entries(self, lane: Lane) -> Iterator[Entry]:
        return self._store.entries(lane.id)


def _stored(placement: Placement) -> tuple[str, str]:
    return str(placement.kind), placement.reason.sentence if placement.reason else ""
