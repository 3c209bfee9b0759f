"""Lanes, and choosing the one to serve next in time that does not grow with the queue."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from enum import StrEnum
from heapq import heapify, heappop, heappush
from math import log2
from typing import NamedTuple

from sitecluster.hashing import stable_number
from sitecluster.steering.policy.modes.base import Mode, Verdict
from sitecluster.steering.queue.links import Link
from sitecluster.store.base import Head
from sitecluster.urls.parsing import Url

# If this many of a slot's best lanes all wait for answers, so does the slot.
_LOOKS_PER_SLOT = 24
# Scores are rounded to this many steps per doubling, so that small news does not reorder thousands of lanes.
_LEVELS_PER_DOUBLING = 6
_SMALL_HEAP = 64
# Start requests go after all others of their priority, as in Scrapy.
_AFTER_ALL_OTHERS = 1 << 50
# A rank holds a distance and a random place above a serial number, and stays below the ranks of start requests.
_DEEPEST, _RANDOM_PLACES, _NUMBERS = 63, 1 << 10, 1 << 33


class Kind(StrEnum):
    NORMAL = "normal"
    """Subject to what is learned."""
    EXEMPT = "exempt"
    WANTED = "wanted"
    """Matches a target pattern."""
    START = "start"
    PROMOTED = "promoted"
    HELD = "held"
    """Parked request by request, whatever its bucket's verdict."""


class Cause(StrEnum):
    """Why a request is skipped. The values name stats."""

    RULE = "rule"
    DUPLICATE = "duplicate"
    LOGIN_WALL = "login_wall"
    OUTAGE = "outage"
    UNCHANGED = "unchanged"
    LEARNED = "learned"
    SAMPLED = "sampled"
    ROW = "row"
    CONTROL = "control"


class Reason(NamedTuple):
    """Why a request is skipped: a code for the program, and a sentence for the user."""

    cause: Cause
    sentence: str

    @classmethod
    def of(cls, cause: Cause, detail: str) -> "Reason":
        return cls(cause, f"{cause}: {detail}")

    @classmethod
    def decode(cls, stored: str) -> "Reason":
        """A stored reason starts with its cause, all but that of the login wall."""
        return LOGIN_WALL if stored == LOGIN_WALL.sentence else cls(Cause(stored.partition(":")[0]), stored)


# Version 1 of the state has this sentence inside lane ids, so it cannot be reworded.
LOGIN_WALL = Reason(Cause.LOGIN_WALL, "a login wall answered it; it is tried again when the crawl is resumed")
OUTAGE = Reason.of(
    Cause.OUTAGE, "the site was down or blocked the crawl; it is tried again when the crawl is resumed"
)


LOGIN_LOST = Reason.of(
    Cause.LOGIN_WALL, "the login is missing or has expired; it is tried again when the crawl is resumed"
)
ROBOTS_UNREAD = Reason.of(
    Cause.OUTAGE, "robots.txt answered with a server error, which forbids every page until it can be read"
)
ACTS = "the link acts"
"""How the reason begins for a link that the gate refused, and that so was never queued."""
NO_EVIDENCE = Reason.of(
    Cause.CONTROL,
    "with a login it may change something, and no page showed that it leads to content; a keep rule would follow it",
)
OF_A_ROW = Reason.of(Cause.ROW, "the target is a list, so the pages that its rows link to are not needed")
UNCHANGED = Reason.of(Cause.UNCHANGED, "the last crawl knew it, and nothing today spoke of a change")


class Placement(NamedTuple):
    kind: Kind
    reason: Reason | None = None
    """Given for held requests only."""


class Lane(NamedTuple):
    """The requests of one bucket for one downloader slot that are treated alike."""

    id: int
    bucket: int
    slot: str
    placement: Placement

    @property
    def cause(self) -> Cause | None:
        """Why it is held, if it is."""
        return self.placement.reason.cause if self.placement.reason else None

    @property
    def awaits_next_run(self) -> bool:
        return self.cause in (Cause.LOGIN_WALL, Cause.OUTAGE)


_TIERS = {Kind.WANTED: 1, Kind.EXEMPT: 1, Kind.START: 2, Kind.PROMOTED: 3}
_Key = tuple[int, int, int, int, int]
"""Priority, tier, level and rank, all negated, and the lane's id."""


class LaneOrder:
    """Chooses the lane to serve next, from a heap for each download slot."""

    def __init__(self, verdict_of: Callable[[int], Verdict | None]) -> None:
        self._verdict_of = verdict_of
        self._lanes: dict[int, Lane] = {}
        self._heads: dict[int, Head] = {}
        self._levels: dict[int, int | None] = {}
        # A lane's one valid entry in its slot's heap. Other entries for it are out of date.
        self._keys: dict[int, _Key] = {}
        self._parked: dict[int, Lane] = {}
        self._heaps: dict[str, list[_Key]] = {}
        self._tidy_at: dict[str, int] = {}
        self._turns: deque[str] = deque()
        self._flying: Counter[str] = Counter()

    def head(self, lane: Lane) -> Head | None:
        return self._heads.get(lane.id)

    def is_ready(self, lane: Lane) -> bool:
        return lane.id in self._keys

    def is_parked(self, lane: Lane) -> bool:
        return lane.id in self._parked

    @property
    def parked(self) -> list[Lane]:
        return sorted(self._parked.values())

    @property
    def has_ready(self) -> bool:
        return bool(self._keys)

    def fly(self, slot: str, change: int) -> None:
        self._flying[slot] += change

    def set_head(self, lane: Lane, head: Head | None) -> None:
        if head is None:
            for table in (self._lanes, self._heads, self._levels, self._keys, self._parked):
                table.pop(lane.id, None)
            return
        was_empty = lane.id not in self._heads
        self._lanes[lane.id], self._heads[lane.id] = lane, head
        if was_empty:
            self.rescore(lane)
        elif lane.id in self._keys:
            self._enter(lane)

    def rescore(self, lane: Lane) -> Verdict | None:
        if lane.id not in self._heads or lane.placement.kind is Kind.HELD:
            return None
        verdict = self._verdict_of(lane.bucket)
        if verdict and verdict.parked and lane.placement.kind is Kind.NORMAL:
            self._keys.pop(lane.id, None)
            self._parked[lane.id] = lane
        else:
            self._parked.pop(lane.id, None)
            self._levels[lane.id] = (
                round(_LEVELS_PER_DOUBLING * log2(verdict.score + 1e-9)) if verdict else None
            )
            self._enter(lane)
        return verdict

    def _enter(self, lane: Lane) -> None:
        priority, rank = self._heads[lane.id]
        level, kind = self._levels[lane.id], lane.placement.kind
        # Without a verdict the order is Scrapy's own, but for what the user promoted.
        tier = _TIERS.get(kind, 0) if level is not None or kind is Kind.PROMOTED else 0
        key = (-priority, -tier, -(level or 0), -rank, lane.id)
        if key == self._keys.get(lane.id):
            return
        self._keys[lane.id] = key
        heap = self._heaps.get(lane.slot)
        if heap is None:
            heap = self._heaps[lane.slot] = []
            self._turns.append(lane.slot)
        heappush(heap, key)
        if len(heap) > self._tidy_at.get(lane.slot, _SMALL_HEAP):
            heap[:] = {entry for entry in heap if self._keys.get(entry[-1]) == entry}
            heapify(heap)
            self._tidy_at[lane.slot] = 3 * len(heap) + _SMALL_HEAP

    def take_turn(self) -> Lane | None:
        """The best lane of the least busy slot, with slots taking turns."""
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
            if self._flying[slot]:
                busy.append(slot)
            else:
                yield slot
        yield from sorted(busy, key=self._flying.__getitem__)

    def _best_of(self, slot: str) -> Lane | None:
        heap = self._heaps[slot]
        waiting: list[_Key] = []
        try:
            while heap and len(waiting) < _LOOKS_PER_SLOT:
                key = heap[0]
                if self._keys.get(key[-1]) != key:
                    heappop(heap)
                    continue
                if waiting and key[0] > waiting[0][0]:
                    # A request of lower priority may not overtake one that waits.
                    return None
                lane = self._lanes[key[-1]]
                # Better evidence is announced; worse evidence is noticed only here.
                verdict = self.rescore(lane)
                if verdict and verdict.halt:
                    return None
                if self._keys.get(lane.id) != key:
                    continue
                if not verdict or not verdict.wait or lane.placement.kind is not Kind.NORMAL:
                    return lane
                waiting.append(heappop(heap))
            return None
        finally:
            for key in waiting:
                heappush(heap, key)


def rank_of(number: int, url: Url, link: Link, mode: Mode, newest_first: bool) -> int:
    if link.start:
        return -number - _AFTER_ALL_OTHERS
    if mode.checks and not link.exempt:
        # Siblings go in an order that is random but always the same, so that a dry run of them is a
        # sample and not a stretch of the alphabet.
        # The nearer to the last page with something new, the sooner: a calendar is filled in around its finds.
        nearness = _DEEPEST - min(link.stale_depth, _DEEPEST)
        return (nearness * _RANDOM_PLACES + stable_number(url[1:3]) % _RANDOM_PLACES) * _NUMBERS + number
    return number if newest_first and not mode.steers else -number
