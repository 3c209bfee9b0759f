"""What each bucket has yielded over the whole crawl, rolled up into groups that share their evidence."""

from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sitecluster.policy.buckets import Bucket, Origin
from sitecluster.policy.visits import Finding, Visit
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.shape import has_wildcard
from sitecluster.urls.tokens import fold_numbers

# The order follows the recent yield: each fetch leaves this much weight to those before it.
_FADE = 0.8
# A page gets this share of the credit that goes to the page that it led to.
_CREDIT_PER_STEP = 0.3
# The latest visits are judged anew under each model. Older ones keep the judgement that they last had.
_REJUDGED_VISITS = 2500

# A page that does not breed undoes this many that did, so only a kind that nearly always breeds adds up.
_BREED_SETBACK = 5


class Reward(NamedTuple):
    """What a mode makes of a visit."""

    pays: bool
    value: float = 0.0
    """How much it counts for the order."""
    found: bool = False
    """It is one of the pages that the user is told were found."""
    miss: float = 1.0
    """If it does not pay, how much that says about its like."""
    credits: bool = True
    """If it pays, so do the pages that led to it."""


@dataclass(slots=True, eq=False)
class Tally:
    """The counts of a bucket, or of a group of buckets."""

    label: str = ""
    fetched: int = 0
    wins: int = 0
    """Fetches that paid, or led to one that did."""
    found: int = 0
    led: int = 0
    """Pages that paid, which its own pages led to."""
    run: float = 0.0
    """The weight of the misses since the last win."""
    misses: int = 0
    findings: Counter[Finding] = field(default_factory=Counter)
    """Those of the misses."""
    onward: int = 0
    """The misses that linked to one more of their like."""
    barren: int = 0
    """Steps along a chain since one gave an item or led elsewhere."""
    bred: int = 0
    """Pages in a row, or nearly, that came from their like, bred, and gave no item."""
    won_at: int = 0
    missing_since: int = 0
    templates: Counter[str] = field(default_factory=Counter)
    led_to: set[str] = field(default_factory=set)
    weight: float = 0.0
    hits: float = 0.0
    leads: float = 0.0
    """These three fade."""
    queued: int = 0
    flying: int = 0
    members: list[int] = field(default_factory=list)

    def count(self, visit: Visit, reward: Reward, now: int) -> None:
        self.fetched += 1
        self.found += reward.found
        self.weight, self.hits = self.weight * _FADE + 1, self.hits * _FADE + reward.value
        self.leads *= _FADE
        self.barren = 0 if visit.new_items else self.barren + (visit.chained and visit.goes_on)
        self.bred = self.bred + 1 if visit.breeds and not visit.items else max(0, self.bred - _BREED_SETBACK)
        if visit.template:
            self.templates[visit.template] += 1
        if reward.pays:
            self._win(now)
        else:
            self.missing_since = self.missing_since if self.misses else now
            self.run += reward.miss
            self.misses += 1
            self.onward += visit.goes_on
            self.findings[visit.finding] += 1

    def credit(self, visit: Visit, value: float, now: int) -> None:
        self.leads += value
        self.led += 1
        self.barren = self.bred = 0
        if visit.template:
            self.led_to.add(visit.template)
        if self.misses or not self.wins:
            self._win(now)

    def _win(self, now: int) -> None:
        self.wins += 1
        self.run, self.misses, self.onward, self.won_at = 0.0, 0, 0, now
        self.findings.clear()

    def absorb(self, parts: list["Tally"], current_id: Callable[[str], str | None]) -> None:
        """Start from the sum of other tallies. Only runs that began after the last win of any are counted."""
        self.won_at = max(part.won_at for part in parts)
        for part in parts:
            self.fetched += part.fetched
            self.wins += part.wins
            self.found += part.found
            self.led += part.led
            self.barren += part.barren
            self.bred += part.bred
            self.led_to.update(filter(None, map(current_id, part.led_to)))
            for template, count in part.templates.items():
                self.templates[current_id(template) or template] += count
            if part.missing_since > self.won_at:
                self.run, self.misses = self.run + part.run, self.misses + part.misses
                self.onward += part.onward
                self.findings += part.findings
        self.weight = min(self.fetched, 1 / (1 - _FADE))
        if self.fetched and not self.misses:
            self.hits, self.leads = (self.weight * total / self.fetched for total in (self.found, self.led))


@dataclass(slots=True, eq=False)
class BucketState:
    id: int
    bucket: Bucket
    example: str
    pattern: Pattern
    """The model's pattern for its URLs, or its own shape while the model has none."""
    template: str | None = None
    lesson: tuple[float, float, int] | None = None
    """An earlier run's hits and leads per fetch here, and its fetches."""
    groups: list[Tally] = field(default_factory=list)
    """From the widest: its pattern, that with its parameter names, that with its link's context, and itself."""
    family: Tally | None = None
    """A group across patterns or parameter names, which catches a trap that keeps changing its shape."""
    settled: Tally | None = None
    """Its visits that are no longer judged anew."""
    queued: int = 0
    flying: int = 0

    @property
    def tallies(self) -> list[Tally]:
        return [self.family, *self.groups] if self.family else self.groups

    @property
    def is_fixed_path(self) -> bool:
        return not has_wildcard(self.pattern.segments)

    @property
    def further_names(self) -> list[str]:
        """The parameters of its URLs that their pattern does not name."""
        named = {fold_numbers(name) for name, _ in self.pattern.params}
        return [name for name in self.bucket.names if name not in named]

    def estimate(self, prior: float, total: Callable[[Tally], float]) -> float:
        """A rate per fetch: the posterior mean of each group is the prior of the next narrower one."""
        for tally in self.groups:
            prior = (total(tally) + prior) / (tally.weight + 1)
        return prior


def _group_keys(state: BucketState) -> Iterator[tuple[Hashable, str]]:
    bucket, pattern, names = state.bucket, state.pattern.text, state.further_names
    dry = " (linked from pages with nothing new)" if bucket.origin is Origin.STALE else ""
    label = pattern + (f" with {', '.join(names)}" if names else "") + dry
    # One pattern may join a trap with a list that has a gap, and the trap must not speak for the list.
    joins_sections = any("|" in segment for segment in state.pattern.segments[:1])
    part = bucket.shape.steps[:1] if dry or joins_sections else ()
    kind = pattern, bucket.names, bucket.origin, part
    yield pattern, pattern
    yield kind, label
    yield (kind, bucket.context), f"{label} (linked from one place)"
    yield state.id, f"{label} (one bucket)"
    if dry:
        section = f"/{bucket.shape.steps[0]}/**" if bucket.shape.steps[1:] else bucket.shape.path
        yield (section, bucket.origin), section + dry
    elif names and bucket.origin is not Origin.PAGING:
        yield (pattern, bucket.origin, part), f"{pattern} with parameters"


class YieldTable:
    """Owns one site's lifetime counts per bucket, and their roll-up into groups under the present model."""

    def __init__(self, reward: Callable[[Visit, BucketState], Reward]) -> None:
        self._reward = reward
        self._states: dict[int, BucketState] = {}
        self._groups: dict[Hashable, Tally] = {}
        self._latest: deque[tuple[Visit, Reward]] = deque()
        self._count = 0

    def __len__(self) -> int:
        return len(self._states)

    def __iter__(self) -> Iterator[BucketState]:
        return iter(self._states.values())

    def __getitem__(self, bucket: int) -> BucketState:
        return self._states[bucket]

    def get(self, bucket: int) -> BucketState | None:
        return self._states.get(bucket)

    @property
    def latest(self) -> list[Visit]:
        return [visit for visit, _ in self._latest]

    def enter(self, state: BucketState) -> None:
        self._states[state.id] = state
        tallies = [
            self._groups.get(k) or self._groups.setdefault(k, Tally(label)) for k, label in _group_keys(state)
        ]
        state.groups, state.family = tallies[:4], tallies[4] if tallies[4:] else None
        for tally in tallies:
            tally.members.append(state.id)
            tally.queued += state.queued
            tally.flying += state.flying

    def shift(self, bucket: int, queued: int = 0, flying: int = 0) -> None:
        """Count requests that came or went."""
        state = self._states[bucket]
        state.queued, state.flying = state.queued + queued, state.flying + flying
        for tally in state.tallies:
            tally.queued, tally.flying = tally.queued + queued, tally.flying + flying

    def add(self, visit: Visit) -> tuple[Reward, set[int]]:
        """Count a visit. Gives its reward, and the buckets whose verdicts may have got better."""
        self._count += 1
        improved: list[Tally] = []
        reward = self._judge(visit, self._count, improved)
        if len(self._latest) > _REJUDGED_VISITS:
            self._tally(*self._latest.popleft(), self._count - _REJUDGED_VISITS, _settled, [])
        return reward, {bucket for tally in improved for bucket in tally.members}

    def _judge(self, visit: Visit, now: int, improved: list[Tally]) -> Reward:
        reward = self._reward(visit, self._states[visit.bucket])
        self._latest.append((visit, reward))
        self._tally(visit, reward, now, lambda state: state.tallies, improved)
        return reward

    def _tally(
        self,
        visit: Visit,
        reward: Reward,
        now: int,
        of: Callable[[BucketState], list[Tally]],
        improved: list[Tally],
    ) -> None:
        state = self._states[visit.bucket]
        for tally in of(state):
            if reward.pays and (tally.misses or tally.wins < 3):
                improved.append(tally)
            tally.count(visit, reward, now)
        for step, bucket in enumerate(visit.trail if reward.pays and reward.credits else ()):
            source = self._states.get(bucket)
            # Pages of one kind that lead to each other have had their due.
            for tally in of(source) if source and source.groups[1] is not state.groups[1] else ():
                if tally.misses or not tally.wins:
                    improved.append(tally)
                tally.credit(visit, reward.value * _CREDIT_PER_STEP**step, now)

    def regroup(self, current_id: Callable[[str], str | None]) -> None:
        """Build the groups anew, after the buckets' patterns or the mode's wishes have changed."""
        self._groups = {}
        for state in self._states.values():
            self.enter(state)
        for tally in self._groups.values():
            if parts := [part for bucket in tally.members if (part := self._states[bucket].settled)]:
                tally.absorb(parts, current_id)
        visits = self.latest
        self._latest.clear()
        for now, visit in enumerate(visits, self._count - len(visits) + 1):
            self._judge(visit, now, [])

    def settled(self) -> Iterable[tuple[BucketState, Tally]]:
        return ((state, state.settled) for state in self._states.values() if state.settled)


def _settled(state: BucketState) -> list[Tally]:
    state.settled = state.settled or Tally()
    return [state.settled]
