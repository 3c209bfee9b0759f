"""Sample: a few varied pages of each template, and every one-off page."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import ceil

from sitecluster.policy.giving_up import spent_group
from sitecluster.policy.modes.base import Grounds, Mode, Pace, Verdict
from sitecluster.policy.modes.guard import plainness
from sitecluster.policy.visits import Visit
from sitecluster.policy.yields import BucketState, Reward, Tally

# A sample need not be complete, so it gives up this many times sooner.
_HASTE = 5
# A template that a group gives less than once in so many fetches is not what the group is sampled for.
_RARE = 10

Strand = tuple[str, int]


def _strand(state: BucketState) -> Strand:
    """One template may be reached by URLs of several shapes, and each gets a share of its sample."""
    return state.pattern.text, len(state.bucket.shape.steps)


class Sample(Mode):
    name = "sample"
    pace = Pace(first=2, growth=1.6, surprised_growth=1.25)
    checks = False

    def __init__(self, per_template: int) -> None:
        super().__init__(per_template)
        self._pages: Counter[str] = Counter()
        self._strands: dict[str, Counter[Strand]] = defaultdict(Counter)
        self._flying: dict[object, BucketState] = {}

    def start_over(self, settled: Iterable[tuple[BucketState, Tally]]) -> None:
        self._pages.clear()
        self._strands.clear()
        for state, tally in settled:
            for template, count in tally.templates.items():
                self._take(self._wanted.current_id(template) or template, state, count)

    def _take(self, template: str, state: BucketState, count: int) -> None:
        self._pages[template] += count
        if not state.is_fixed_path:
            self._strands[template][_strand(state)] += count

    def fly(self, request: object, state: BucketState | None) -> None:
        if state:
            self._flying[request] = state
        else:
            self._flying.pop(request, None)

    def _room(self, template: str, state: BucketState) -> int:
        room, strands = self._per_template - self._pages[template], self._strands.get(template, Counter())
        share = min(self._per_template, ceil(2 * self._per_template / len({*strands, _strand(state)})))
        return room if state.is_fixed_path else max(room, share - strands[_strand(state)])

    def reward(self, visit: Visit, state: BucketState) -> Reward:
        if not visit.is_page or visit.is_copy:
            return Reward(False)
        template = visit.template or state.template or state.pattern.text
        has_room = self._room(template, state) > 0
        self._take(template, state, 1)
        return Reward(has_room, float(has_room), found=has_room)

    def _room_for(self, state: BucketState) -> int | None:
        """How many more of a bucket's pages are wanted, or None if its template is not known."""
        pattern, _, place, _ = state.groups
        known = next((tally.templates for tally in reversed(state.groups) if tally.templates), None)
        if known is None:
            return None
        likely = [template for template, count in known.items() if count * _RARE >= known.total()]
        # Early templates are unsure, and one may hide another: a long list of links gets a share of its own.
        share = min(
            self._per_template * min(len(pattern.templates), 2) * 3 // 4,
            (place.queued + place.fetched) // _RARE,
        )
        return max(share - place.fetched, *(self._room(template, state) for template in likely or known))

    def verdict(self, state: BucketState) -> Verdict:
        pattern, kind, place, own = state.groups
        room, is_spent = self._room_for(state), spent_group(state, _HASTE) is not None
        if room is None:
            return Verdict(2 * plainness(state), is_spent, wait=pattern.flying > 0)
        if room > 0:
            # Buckets that gave least go first, which makes the sample varied.
            score = 1 + state.estimate(1.0, lambda tally: tally.hits) * plainness(state) / (
                1 + own.fetched + place.fetched
            )
            flying = sum(_strand(other) == _strand(state) for other in self._flying.values())
            return Verdict(score, is_spent, wait=flying >= room)
        if state.is_fixed_path and not state.bucket.names and not own.fetched:
            return Verdict(0.9, wait=pattern.flying > 0)
        is_untried = not place.fetched and (
            len(pattern.templates) > 1 or not kind.fetched or pattern.fetched > 2 * _RARE
        )
        leads_on = any(t in self._strands and self._pages[t] < self._per_template for t in place.led_to)
        if (is_untried and pattern.misses < 2 * _RARE) or (leads_on and place.misses < _RARE):
            leads = state.estimate(0.1, lambda tally: tally.leads)
            return Verdict(0.5 * plainness(state) * leads / (1 + leads), wait=pattern.flying > 0)
        return Verdict(0.0, parked=True)

    def grounds(self, state: BucketState) -> Grounds | None:
        if not self.verdict(state).parked:
            return None
        if self._room_for(state) != 0 and (tally := spent_group(state, _HASTE)):
            return Grounds(
                f"the last {tally.misses} fetches of {tally.label} brought no page that the sample needs"
            )
        label = state.groups[1].label
        return Grounds(
            f"{label} gives only templates that have their {self._per_template} pages", has_enough=True
        )
