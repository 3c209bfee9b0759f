"""Lanes, and choosing the one to serve next in time that does not grow with the queue."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from heapq import heapify, heappop, heappush
from math import log2

from sitecluster.crawl.sites import Sites
from sitecluster.policy.buckets import Bucket, Origin, stable_number
from sitecluster.policy.groups import BucketState, Verdict
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Tally
from sitecluster.store.base import Head, Store

_LOOKS_PER_SLOT = 24
_REFRESHES = 400


class Kind(StrEnum):
    NORMAL = "normal"
    """Subject to what is learned."""
    EXEMPT = "exempt"
    WANTED = "wanted"
    """Matches a target pattern."""
    START = "start"
    PROMOTED = "promoted"
    HELD = "held"
    """Parked request by request, for the lane's reason."""


_TIERS = {Kind.WANTED: 1, Kind.EXEMPT: 1, Kind.START: 2, Kind.PROMOTED: 3}

Key = tuple[int, int, int, int, int]


@dataclass(slots=True, eq=False)
class Lane:
    """The requests of one bucket for one downloader slot that are treated alike."""

    id: int
    policy: SitePolicy
    state: BucketState
    slot: str
    kind: Kind
    reason: str
    count: int = 0
    head: Head | None = None
    key: Key | None = None
    """Its entry in the slot's heap; other entries for it are out of date."""
    level: int = 0
    parked_by: Tally | None = None


class Lanes:
    def __init__(self, store: Store, sites: Sites) -> None:
        self.by_id: dict[int, Lane] = {}
        self.parked: set[Lane] = set()
        self.flying: Counter[str] = Counter()
        self.steering = sites.config.mode != "observe"
        self._store = store
        self._sites = sites
        self._by_parts: dict[tuple[int, str, Kind, str], Lane] = {}
        self._of_bucket: dict[int, list[Lane]] = defaultdict(list)
        self._heaps: dict[str, list[Key]] = {}
        self._tidy_at: dict[str, int] = {}
        self._turns: deque[str] = deque()
        self._stale: dict[int, None] = {}

    def get(self, policy: SitePolicy, state: BucketState, slot: str, kind: Kind, reason: str = "") -> Lane:
        lane = self._by_parts.get((state.id, slot, kind, reason))
        if lane is None:
            lane = self._make(policy, state, slot, kind, reason)
            self._store.define_lane(lane.id, json.dumps([*state.bucket, state.example, slot, kind, reason]))
        return lane

    def _make(self, policy: SitePolicy, state: BucketState, slot: str, kind: Kind, reason: str) -> Lane:
        lane = Lane(stable_number((state.id, slot, str(kind), reason)), policy, state, slot, kind, reason)
        self.by_id[lane.id] = self._by_parts[state.id, slot, kind, reason] = lane
        self._of_bucket[state.id].append(lane)
        return lane

    def catch_up(self) -> None:
        """Take in the lanes as an earlier run or other workers left them."""
        for news in self._store.lane_news():
            lane = self.by_id.get(news.lane)
            if lane is None:
                site, shape, names, context, origin, part, example, slot, kind, reason = json.loads(
                    news.description
                )
                policy = self._sites.get(site)
                state = policy.state(
                    Bucket(site, shape, tuple(names), context, Origin(origin), part), example
                )
                lane = self._make(policy, state, slot, Kind(kind), reason)
            lane.count = news.count
            self.set_head(lane, news.head)

    def added(self, lane: Lane, head: Head) -> None:
        lane.count += 1
        if lane.head is None or head > lane.head:
            self.set_head(lane, head)

    def set_head(self, lane: Lane, head: Head | None) -> None:
        was_empty, lane.head = lane.head is None, head
        if head is None:
            lane.key, lane.parked_by, lane.count = None, None, 0
            self.parked.discard(lane)
        elif was_empty:
            self.rejudge(lane)
        elif lane.key:
            self._enter(lane)

    def rejudge(self, lane: Lane) -> Verdict:
        if lane.head is None or lane.kind is Kind.HELD:
            return Verdict(0.0)
        verdict = lane.policy.judge(lane.state) if self.steering else Verdict(0.0)
        lane.parked_by = verdict.parked_by if lane.kind is Kind.NORMAL else None
        if lane.parked_by:
            lane.key = None
            self.parked.add(lane)
        else:
            self.parked.discard(lane)
            # Rounded, so that small changes of evidence do not reorder thousands of lanes.
            lane.level = round(6 * log2(verdict.score + 1e-9))
            self._enter(lane)
        return verdict

    def _enter(self, lane: Lane) -> None:
        assert lane.head
        tier = _TIERS.get(lane.kind, 0) if self.steering or lane.kind is Kind.PROMOTED else 0
        key = (-lane.head[0], -tier, -lane.level, -lane.head[1], lane.id)
        if key == lane.key:
            return
        lane.key = key
        heap = self._heaps.get(lane.slot)
        if heap is None:
            heap = self._heaps[lane.slot] = []
            self._turns.append(lane.slot)
        heappush(heap, key)
        if len(heap) > self._tidy_at.get(lane.slot, 64):
            heap[:] = {entry for entry in heap if self.by_id[entry[-1]].key == entry}
            heapify(heap)
            self._tidy_at[lane.slot] = 3 * len(heap) + 64

    def refresh(self) -> None:
        """Judge again some of the lanes whose evidence got better. Worse evidence shows when a lane is chosen."""
        while self._sites.improved:
            policy = self._sites.improved.pop()
            if self.steering:
                self._stale.update((bucket, None) for tally in policy.improved for bucket in tally.members)
            policy.improved = {}
        for _ in range(min(len(self._stale), _REFRESHES)):
            for lane in self._of_bucket.get(self._stale.popitem()[0], ()):
                self.rejudge(lane)

    @property
    def is_refreshing(self) -> bool:
        return bool(self._stale or self._sites.improved)

    @property
    def has_ready(self) -> bool:
        return bool(self._heaps)

    def choose(self) -> Lane | None:
        """The best lane of the least busy host, with hosts taking turns."""
        for slot in self._slots_by_load():
            if lane := self._best_of(slot):
                return lane
        return None

    def _slots_by_load(self) -> Iterator[str]:
        busy = []
        for _ in range(len(self._turns)):
            slot = self._turns.popleft()
            if not self._heaps[slot]:
                del self._heaps[slot]
                self._tidy_at.pop(slot, None)
                continue
            self._turns.append(slot)
            if self.flying[slot]:
                busy.append(slot)
            else:
                yield slot
        yield from sorted(busy, key=self.flying.__getitem__)

    def _best_of(self, slot: str) -> Lane | None:
        heap = self._heaps[slot]
        waiting: list[Key] = []
        try:
            while heap and len(waiting) < _LOOKS_PER_SLOT:
                key = heap[0]
                lane = self.by_id[key[-1]]
                if lane.key != key:
                    heappop(heap)
                    continue
                if not self.steering:
                    return lane
                if lane.policy.paused or (waiting and key[0] > waiting[0][0]):
                    return None
                verdict = self.rejudge(lane)
                if lane.key != key:
                    continue
                if not verdict.wait or lane.kind is not Kind.NORMAL:
                    return lane
                waiting.append(heappop(heap))
            return None
        finally:
            for key in waiting:
                heappush(heap, key)

    def of_bucket(self, bucket: int) -> list[Lane]:
        return self._of_bucket.get(bucket, [])
