"""What each bucket has brought, and when it has missed often enough to rest."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from math import sqrt
from typing import NamedTuple

from sitecluster.steering.policy.buckets import Bucket
from sitecluster.steering.policy.visits import Onward, Visit
from sitecluster.urls.paging import is_dated
from sitecluster.urls.parsing import split_url

# A bucket rests after this many misses in a row, or this share of the root of its size if that is more.
_SHORTEST_RUN, _SHARE_OF_ROOT = 3, 0.7
# Lists are read on while those that wait may still hide this share of what the site has given.
_TOLERABLE_LOSS = 0.003
# An empty page says little of the next: an index may be sparse, and an archive may have a gap.
_RUN_OF_AN_INDEX, _RUN_OF_A_CHAIN = 40, 20
# An index that is mostly blank and no calendar has an end. With one entry in forty filled, so long a run comes less
# than once in a hundred times. It is granted once the index has paid, or if it is enough to finish it.
_RUN_OF_A_SPARSE_INDEX = 200
# While a site has given fewer pages than this, a chain may be the only way to them, and counts as an index.
_FEW_FOUND = 30
# A chain that has paid is followed this much further through a gap.
_LONGEST_GAP = 32
CHAIN_WIDTH = 4
"""With no more than this waiting, each page must have come from the one before."""
# Each find buys this many more misses, up to the longest run.
_MISSES_PER_FIND, _LONGEST_RUN = 15, 80
# A page gets this share of the credit of the page that it led to.
_CREDIT_PER_STEP = 0.5
# A pager that is read on will be fetched in any case. If it goes early, other lists find less and rest sooner.
_LIST_VALUE = 0.5
# The latest visits are judged anew under each model. Older ones keep the judgement that they last had.
_REJUDGED_VISITS = 2500
# A page that lists known pages of its kind undoes this many that listed only new ones.
_MAZE_SETBACK = 5


class Reward(NamedTuple):
    """What a mode makes of a visit."""

    pays: bool
    value: float = 0.0
    """How much it counts for the order."""
    found: bool = False
    """It is one of the pages that the crawl is after."""
    is_miss: bool = True
    """If it does not pay, whether it says that its like will not either."""
    credits: bool = True
    """If it pays, so do the pages that led to it."""
    is_copy: bool = False
    """It does not pay because another URL has shown its page."""


@dataclass(slots=True, eq=False)
class Tally:
    """The counts of a bucket, or of a family of buckets."""

    fetched: int = 0
    gain: float = 0.0
    finds: int = 0
    """Pages that paid: its own, and those that its pages led to."""
    paid: float = 0.0
    """Its pages that paid. One that linked to others that did counts by its credit."""
    copies: int = 0
    bare: int = 0
    lists: int = 0
    """Its pages that listed found ones."""
    found: int = 0
    run: int = 0
    """Misses in a row."""
    empty: int = 0
    """Those of them that were empty pages."""
    chain_depth: int = 0
    """Pages in a row that came from their like and led to more of it, with no item and nothing else behind them."""
    maze_depth: int = 0
    """The same for pages that listed several of their like, nearly all of them new."""
    last_url: str = ""
    templates: Counter[str] = field(default_factory=Counter)

    @property
    def tries(self) -> int:
        """A menu's links stand in one place, and each kind of page behind them says nothing of the next."""
        return self.fetched - max(len(self.templates) - 1, 0)

    @property
    def worth(self) -> float:
        return self.gain + _LIST_VALUE * self.lists

    def count(self, visit: Visit, reward: Reward, is_own_child: bool) -> None:
        self.fetched += 1
        self.found += reward.found
        self.copies += reward.is_copy
        self.bare += visit.is_bare
        self.last_url = visit.url
        self._count_depth(visit, is_own_child)
        is_another_kind = self.templates and visit.template and visit.template not in self.templates
        if visit.template:
            self.templates[visit.template] += 1
        if reward.pays:
            self._win(reward.value)
            self.paid += 1
        elif visit.lists_other_rows:
            self.run, self.lists = max(self.run - 1, 0), self.lists + 1
        elif reward.is_miss and not is_another_kind:
            self._miss(visit, reward)

    def _count_depth(self, visit: Visit, is_own_child: bool) -> None:
        is_in_a_chain = is_own_child and visit.onward is Onward.IN_A_CHAIN
        self.chain_depth = 0 if visit.new_items else self.chain_depth + is_in_a_chain
        # A list and its entries may have URLs of one shape, and are no maze.
        may_be_a_maze = is_own_child and not visit.items and visit.parent in (None, visit.template)
        is_in_a_maze = may_be_a_maze and visit.lists_only_new_links
        self.maze_depth = self.maze_depth + 1 if is_in_a_maze else max(0, self.maze_depth - _MAZE_SETBACK)

    def _miss(self, visit: Visit, reward: Reward) -> None:
        # An empty year that links to its months stands for more than an empty week does.
        weight = 2 if visit.is_empty and visit.new_links > CHAIN_WIDTH else 1
        self.run += weight
        self.empty += weight * (visit.is_empty and not reward.is_copy)

    def credit(self, value: float, step: int) -> None:
        self.chain_depth = self.maze_depth = 0
        self._win(value * _CREDIT_PER_STEP**step)
        self.paid += value * (not step)

    def _win(self, value: float) -> None:
        self.gain += value
        self.finds += 1
        self.run = self.empty = 0


@dataclass(slots=True, eq=False)
class BucketState:
    id: int
    bucket: Bucket
    example: str
    tally: Tally = field(default_factory=Tally)
    family: Tally = field(default_factory=Tally)
    site: Tally = field(default_factory=Tally)
    lesson: tuple[float, int] | None = None
    """An earlier run's gain here, and its fetches."""
    queued: int = 0
    flying: int = 0
    uncounted: int = 0
    """Its lists in a row that did not say how many entries they have."""

    @property
    def patience(self) -> float:
        """The run of misses after which the bucket rests."""
        is_mostly_empty = 2 * self.tally.empty > self.tally.run
        return self._patience_with_empty_pages() if is_mostly_empty else self._patience_with_other_pages()

    def _patience_with_empty_pages(self) -> float:
        tally, family = self.tally, self.family
        if self.queued <= CHAIN_WIDTH and self.site.found >= _FEW_FOUND:
            # A chain's first links have no label yet, and so stand in another bucket of its family.
            return _RUN_OF_A_CHAIN + min(
                _MISSES_PER_FIND * max(family.paid, family.gain, family.lists), _LONGEST_GAP
            )
        is_worth_finishing = tally.paid or tally.run + self.queued <= _RUN_OF_A_SPARSE_INDEX
        is_sparse = is_worth_finishing and 2 * tally.bare > tally.fetched and self.queued > CHAIN_WIDTH
        if is_sparse and not is_dated(split_url(self.example)):
            return _RUN_OF_A_SPARSE_INDEX
        return min(_RUN_OF_AN_INDEX + _MISSES_PER_FIND * tally.paid, _LONGEST_RUN)

    def _patience_with_other_pages(self) -> float:
        tally, family, earned = self.tally, self.family, _MISSES_PER_FIND * self.tally.paid
        is_like_others_in_vain = not family.finds and family.run - tally.run >= _RUN_OF_A_CHAIN
        by_size = 0 if is_like_others_in_vain else _SHARE_OF_ROOT * sqrt(tally.fetched + max(self.queued, 0))
        if 2 * tally.copies > tally.fetched or (family.run >= _LONGEST_RUN and tally.run < family.run):
            # Its finds were only the first of several ways to a page, or its like have long run dry.
            earned = 0
        elif not tally.found:
            # After a run of n misses, about one in n of the waiting lists may still lead to a find.
            earned = min(earned, self.queued / (_TOLERABLE_LOSS * (self.site.found + 1)))
        return min(min(max(_SHORTEST_RUN, by_size), _RUN_OF_AN_INDEX) + earned, _LONGEST_RUN)


class _Counts:
    def __init__(self) -> None:
        self.of_bucket: dict[int, Tally] = defaultdict(Tally)
        self.of_family: dict[object, Tally] = defaultdict(Tally)
        self.of_site = Tally()

    def of(self, state: BucketState) -> tuple[Tally, Tally]:
        return self.of_bucket[state.id], self.of_family[state.bucket.family]


class YieldTable:
    """One site's buckets with their counts, which it works out anew when a new model changes what pays."""

    def __init__(self, reward: Callable[[Visit, BucketState], Reward]) -> None:
        self._reward = reward
        self.states: dict[int, BucketState] = {}
        self._members: dict[object, list[int]] = defaultdict(list)
        self._counts, self._settled = _Counts(), _Counts()
        self._latest: deque[tuple[Visit, Reward]] = deque()
        self.family_flying: Counter[object] = Counter()
        self.flying: dict[int, BucketState] = {}
        self.family_queued: Counter[object] = Counter()

    @property
    def latest(self) -> list[Visit]:
        return [visit for visit, _ in self._latest]

    def enter(self, state: BucketState) -> None:
        self.states[state.id] = state
        self._members[state.bucket.family].append(state.id)
        (state.tally, state.family), state.site = self._counts.of(state), self._counts.of_site

    def shift(self, bucket: int, queued: int = 0, flying: int = 0) -> None:
        """Count requests that came or went."""
        state = self.states[bucket]
        state.queued, state.flying = state.queued + queued, state.flying + flying
        self.family_queued[state.bucket.family] += queued
        if flying:
            self.flying[bucket] = state
        if not state.flying:
            self.flying.pop(bucket, None)
        self.family_flying[state.bucket.family] += flying

    def add(self, visit: Visit) -> tuple[Reward, set[int]]:
        """Count a visit. Gives its reward, and the buckets whose verdicts may have got better."""
        reward = self._judge(visit)
        if len(self._latest) > _REJUDGED_VISITS:
            self._count(self._settled, *self._latest.popleft())
        improved = {visit.bucket, *visit.trail} if reward.pays else {visit.bucket}
        for state in [self.states[bucket] for bucket in improved if reward.pays and bucket in self.states]:
            # The hope of a family moves less and less with each find.
            if state.family.finds.bit_count() <= 2:
                improved.update(self._members[state.bucket.family])
        return reward, improved & self.states.keys()

    def _judge(self, visit: Visit) -> Reward:
        reward = self._reward(visit, self.states[visit.bucket])
        self._latest.append((visit, reward))
        self._count(self._counts, visit, reward)
        return reward

    def _count(self, counts: _Counts, visit: Visit, reward: Reward) -> None:
        state = self.states[visit.bucket]
        counts.of_site.found += reward.found
        trail = [self.states[bucket] for bucket in visit.trail if bucket in self.states]
        is_own_child = bool(trail) and trail[0].bucket.shape == state.bucket.shape
        for tally in counts.of(state):
            tally.count(visit, reward, is_own_child)
        if reward.pays and reward.credits:
            self._credit(counts, trail, visit, reward)

    def _credit(self, counts: _Counts, trail: list[BucketState], visit: Visit, reward: Reward) -> None:
        state = self.states[visit.bucket]
        # A page that brings k finds earns k / (k + 2), paid as they arrive.
        value = reward.value * 2 / ((visit.nth + 2) * (visit.nth + 3))
        for step, source in enumerate(trail):
            # Pages of one kind that lead to each other have had their due.
            if source.bucket.shape != state.bucket.shape or 2 * source.tally.found <= source.tally.fetched:
                for tally in counts.of(source):
                    tally.credit(value, step)

    def rejudge(self, current_id: Callable[[str], str | None]) -> None:
        """Count the latest visits again, after the model or the mode's wishes have changed."""
        for tally in self._settled.of_bucket.values():
            templates, tally.templates = tally.templates, Counter()
            for template, count in templates.items():
                tally.templates[current_id(template) or template] += count
        self._counts = deepcopy(self._settled)
        for state in self.states.values():
            (state.tally, state.family), state.site = self._counts.of(state), self._counts.of_site
        visits = self.latest
        self._latest.clear()
        for visit in visits:
            self._judge(visit)

    def settled(self) -> Iterator[tuple[BucketState, Tally]]:
        """The counts of the visits that are no longer judged anew."""
        return ((self.states[bucket], tally) for bucket, tally in self._settled.of_bucket.items())
