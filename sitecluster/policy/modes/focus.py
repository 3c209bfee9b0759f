"""Focus: the wanted pages first, through the pages that lead to them."""

from collections.abc import Iterable

from sitecluster.policy.giving_up import PATIENCE, spent_group
from sitecluster.policy.modes.base import Pace, Verdict
from sitecluster.policy.modes.guard import WEAK_MISS, Guard, is_empty_entry, plainness
from sitecluster.policy.visits import Finding, Visit
from sitecluster.policy.yields import BucketState, Reward, Tally

# What is expected of a bucket that nothing is known of: targets per fetch, and links to them.
_PRIOR_HITS, _PRIOR_LEADS = 0.03, 0.1
# A page with content of its own and no way onward is what it is, and says more of its like than an empty one.
_STRONG_MISS = 2.0
# A page with fewer words of its own that leads to more of its like may be a step on the way to the targets.
_SIGNPOST_WORDS = 30
# For the order, a page that may be a target in another dress, or repeats one, counts for this much.
_KIN_VALUE = 0.05
# So many requests may be in flight on a guess, and so many pages of a large pattern are seen before `auto` chooses.
_EXPLORERS = 3
# After this many fetches without a target anywhere on the site, a group gets half the patience.
_LONG_DROUGHT = 8 * PATIENCE


class Focus(Guard):
    name = "focus"
    pace = Pace(first=2, growth=1.8, surprised_growth=1.25)
    seeks_targets = True
    counted = "targets"
    _lacking = "no new target, nor a link to one"

    def __init__(self, per_template: int) -> None:
        super().__init__(per_template)
        self._exploring: set[object] = set()
        self._harvesting: set[object] = set()
        self._examples: dict[str, Visit] = {}
        self._fetches = self._found = self._found_at = 0

    def start_over(self, settled: Iterable[tuple[BucketState, Tally]]) -> None:
        self._fetches = self._found = self._found_at = 0

    @property
    def _is_in_drought(self) -> bool:
        """A site that has given many targets, and then none for long, has probably given them all."""
        return self._found >= PATIENCE and self._fetches - self._found_at >= _LONG_DROUGHT

    def reward(self, visit: Visit, state: BucketState) -> Reward:
        self._fetches += 1
        as_guard = super().reward(visit, state)
        if self._wanted.has_failed:
            return as_guard._replace(found=False)
        if self._wanted.is_target(visit) and (visit.is_useful or visit.placed or visit.example):
            if not visit.twinned:
                self._found, self._found_at = self._found + 1, self._fetches
            # An example that we fetched, and the spider after us, is one target.
            is_repeat = visit.example and self._examples.setdefault(visit.url, visit) is not visit
            is_found = (visit.is_useful or visit.placed) and not is_repeat
            return Reward(True, _KIN_VALUE if visit.twinned else 1.0, found=is_found)
        if not visit.is_useful:
            return as_guard
        # A page where the targets are may be one after a redesign, or in a second layout.
        # While few targets are known, their whole pattern counts as such a place.
        place = state.groups[2 if self._found >= PATIENCE else 1]
        if self._wanted.is_kin(visit) or (visit.is_page and place.found):
            return Reward(True, _KIN_VALUE)
        is_signpost = visit.goes_on and visit.words < _SIGNPOST_WORDS
        is_weak = is_signpost or (visit.finding is Finding.DISTINCT and is_empty_entry(visit, state))
        return Reward(False, miss=WEAK_MISS if is_weak else 1.0 if visit.new_links else _STRONG_MISS)

    def _is_sought(self, tally: Tally) -> bool:
        return tally.found > 0

    def _spent(self, state: BucketState, ahead: bool = False) -> Tally | None:
        # What an earlier crawl tried in vain gets half the patience.
        was_in_vain = state.lesson is not None and not any(state.lesson[:2]) and state.lesson[2] >= _EXPLORERS
        return super()._spent(state, ahead) or (
            spent_group(state, haste=2, ahead=ahead) if was_in_vain or self._is_in_drought else None
        )

    def fly(self, request: object, state: BucketState | None) -> None:
        if state is None:
            self._exploring.discard(request)
            self._harvesting.discard(request)
        else:
            (self._exploring if state.groups[2].hits < 0.5 else self._harvesting).add(request)

    def verdict(self, state: BucketState) -> Verdict:
        if self._wanted.has_failed:
            return super().verdict(state)
        pattern, kind, _, _ = state.groups
        if (
            self._wanted.is_undecided
            and min(pattern.queued, _EXPLORERS + 2) > pattern.fetched + pattern.flying
        ):
            return self._verdict_with(state, 2.0)
        hits, leads = _PRIOR_HITS * plainness(state), _PRIOR_LEADS * plainness(state)
        if state.lesson:
            doubt = 1 / (1 + state.lesson[2])
            hits, leads = state.lesson[0] + hits * doubt, state.lesson[1] + leads * doubt
        if kind.fetched or not state.lesson:
            hits = state.estimate(hits, lambda tally: tally.hits)
            leads = state.estimate(leads, lambda tally: tally.leads / (1 + tally.misses))
        # Targets in flight may link to more, which makes guesses needless.
        room = 1 if self._harvesting else _EXPLORERS
        is_crowded = len(self._exploring) >= room or (kind.flying > 0 and not kind.wins)
        # The share of targets among this request and those that it would lead to, which count for less.
        return self._verdict_with(state, (hits + 0.6 * leads) / (1 + leads), wait=hits < 0.4 and is_crowded)
