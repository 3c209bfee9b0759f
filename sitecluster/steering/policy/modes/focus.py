"""Focus: the wanted pages first, through the pages that lead to them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import cast

from sitecluster.steering.policy.buckets import Bucket, Origin
from sitecluster.steering.policy.modes.base import Grounds, Load, Pace, Verdict
from sitecluster.steering.policy.modes.guard import Guard
from sitecluster.steering.policy.modes.sample import Sample
from sitecluster.steering.policy.visits import Visit
from sitecluster.steering.policy.yields import BucketState, Reward, Tally
from sitecluster.urls.parsing import split_url

# A page that may be a target in another frame is fetched, but counts for so little that any guess goes before it.
_KIN_VALUE = 0.002
# A target at a URL with more parameters than the examples' may be a later page or a view, and counts for this much.
_OTHER_FORM_VALUE = 0.3
# So many pages of each large family are seen before the crawl chooses its targets itself.
_SEEN_BEFORE_CHOOSING = 5
# So many pages of a template show which of the user's fields it has.
_PAGES_TO_CHOOSE_BY = 12
# A place that has given so many targets is a list of them, as long as it has given few other kinds of page.
_TARGETS_OF_A_LIST, _OTHER_KINDS = 5, 1
# A filtered list mostly repeats the plain one, so its first filter and each further one put it this far back.
_FIRST_FILTER, _PER_FURTHER_FILTER = 0.3, 0.05
# A request in flight counts as this much of a miss.
_IN_FLIGHT = 0.5
# An untried plain link is expected to gain this much. A bucket that gains more for each fetch is promising.
_HOPE = 0.3
# So many requests of buckets that are not promising may be in flight.
_GUESSES_AT_ONCE = 3
# An earlier crawl's fetches count as this many of today's at most.
_LESSON_WEIGHT = 3


class Focus(Guard):
    name = "focus"
    pace = Pace(first=2, growth=1.8, surprised_growth=1.25)
    seeks_targets = True
    counted = "targets"
    _lacking = "led to no new target"

    def __init__(self, per_template: int) -> None:
        super().__init__(per_template)
        self._examples: dict[str, Visit] = {}
        # The parameters of the examples, by the length of their paths.
        self._forms: dict[int, set[str]] = defaultdict(set)
        self._targets_at: Counter[int] = Counter()
        self._others_at: dict[int, set[str | None]] = defaultdict(set)
        self._elsewhere: set[str | None] = set()
        self._sample = Sample(min(per_template, _PAGES_TO_CHOOSE_BY))

    @property
    def _stand_in(self) -> Guard | Sample | None:
        """The mode that steers while there is no target to focus on."""
        if self._wanted.has_failed:
            return cast("Guard", super())
        return self._sample if self._wanted.is_unknown else None

    def grounds(self, state: BucketState) -> Grounds | None:
        return mode.grounds(state) if (mode := self._stand_in) else super().grounds(state)

    def start_over(self, settled: Iterable[tuple[BucketState, Tally]]) -> None:
        self._sample.start_over(settled := list(settled))
        for counts in (self._targets_at, self._others_at, self._elsewhere):
            counts.clear()
        for state, tally in settled:
            self._targets_at[state.bucket.context] += tally.found

    def reward(self, visit: Visit, state: BucketState) -> Reward:
        wanted = self._wanted
        if mode := self._stand_in:
            return mode.reward(visit, state)._replace(found=False)
        shows_something = any((visit.is_useful, visit.novelty, visit.is_example, visit.is_near_duplicate))
        if shows_something and wanted.is_target(visit):
            return self._reward_of_target(visit, state.bucket)
        if (
            visit.is_page
            and visit.is_useful
            and (wanted.is_kin(visit) or self._stands_among_targets(visit, state))
        ):
            return Reward(True, _KIN_VALUE)
        # An earlier model may have put it among the likely targets, of which it then says nothing.
        was_likely = state.bucket.origin in (Origin.LIKELY, Origin.NAMESAKE)
        return Reward(False, is_miss=not was_likely or wanted.is_likely(split_url(visit.url)))

    def _reward_of_target(self, visit: Visit, bucket: Bucket) -> Reward:
        # An example that we fetched, and the spider after us, is one target.
        is_repeat = visit.is_example and self._examples.setdefault(visit.url, visit) is not visit
        if visit.is_example:
            self._forms[len(bucket.shape.steps)].update(bucket.names)
        self._targets_at[bucket.context] += 1
        if visit.shows_known_entity or (visit.is_near_duplicate and not visit.is_page):
            # Permalinks may have shown most targets first, and the examples' like still show the rest.
            return Reward(False, is_miss=not self._is_like_an_example(bucket), is_copy=True)
        return Reward(True, _OTHER_FORM_VALUE if self._adds_parameters(bucket) else 1.0, found=not is_repeat)

    def _adds_parameters(self, bucket: Bucket) -> bool:
        return bool(self._forms) and not any(names.issuperset(bucket.names) for names in self._forms.values())

    def _is_like_an_example(self, bucket: Bucket) -> bool:
        names = self._forms.get(len(bucket.shape.steps))
        return bucket.origin is Origin.LIKELY and names is not None and names.issuperset(bucket.names)

    def _first_hope(self, bucket: Bucket) -> float:
        """What an untried family is expected to gain. Parameters and a found target's name mostly mark views."""
        if bucket.origin is Origin.HUB or self._is_like_an_example(bucket):
            return 1.0
        marks = 0 if bucket.is_a_step else len(bucket.names)
        return _HOPE / (1 + marks + (bucket.origin in (Origin.TWIN, Origin.NAMESAKE))) ** 2

    def _stands_among_targets(self, visit: Visit, state: BucketState) -> bool:
        """The other entries of a list of targets are taken for targets, until their like is met in other places."""
        place = state.bucket.context
        if self._targets_at[place] < _TARGETS_OF_A_LIST:
            self._elsewhere.update([visit.template] * (not visit.fits_no_template))
            return False
        self._others_at[place].update([visit.template] * (not visit.fits_no_template))
        is_exclusive = visit.fits_no_template or visit.template not in self._elsewhere
        return is_exclusive and len(self._others_at[place]) <= _OTHER_KINDS

    def _is_endless(self, state: BucketState, pending: int = 0) -> bool:
        return not state.family.found and super()._is_endless(state, pending)

    def _patience(self, state: BucketState) -> float:
        was_in_vain = state.lesson is not None and not state.lesson[0] and not state.tally.finds
        return super()._patience(state) / (2 if was_in_vain else 1)

    def verdict(self, state: BucketState, load: Load) -> Verdict:
        queued, flying, _ = load
        if (
            self._wanted.is_to_be_chosen
            and min(queued, _SEEN_BEFORE_CHOOSING) > state.family.fetched + flying
        ):
            return self._verdict_with(state, 2.0)
        if mode := self._stand_in:
            return mode.verdict(state, load)
        verdict = self._verdict_with(state, self._expected_gain(state, flying))
        # What is in flight may link to more targets, which would make a guess needless.
        guesses = sum(other.flying for other in load.flying_buckets if not _is_promising(other))
        room = 1 if any(map(_is_promising, load.flying_buckets)) else _GUESSES_AT_ONCE
        return verdict._replace(wait=True) if guesses >= room and not _is_promising(state) else verdict

    def _expected_gain(self, state: BucketState, family_flying: int) -> float:
        tally, family, bucket = state.tally, state.family, state.bucket
        gain, tries = tally.worth, tally.tries + _IN_FLIGHT * state.flying
        if state.lesson:
            weight = min(state.lesson[1], _LESSON_WEIGHT)
            gain, tries = gain + weight * state.lesson[0] / state.lesson[1], tries + weight
        hope = (family.gain + self._first_hope(bucket)) / (family.tries + _IN_FLIGHT * family_flying + 1)
        filters = 0 if tally.found else bucket.filters
        setback = _PER_FURTHER_FILTER ** (filters - 1) * _FIRST_FILTER if filters else 1
        return (gain + hope) / (tries + 1) * setback


def _is_promising(state: BucketState) -> bool:
    tally = state.tally if state.tally.fetched else state.family
    return tally.worth > _HOPE * tally.fetched or (state.bucket.origin is Origin.LIKELY and not tally.run)
