"""Sample: a few varied pages of each template, and every one-off page."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from math import ceil

from sitecluster.steering.policy.modes.base import Grounds, Load, Mode, Pace, Verdict
from sitecluster.steering.policy.visits import Visit
from sitecluster.steering.policy.yields import BucketState, Reward, Tally
from sitecluster.urls.shape import Shape

# A sample need not be complete, so a bucket rests after this many pages in a row that it does not need.
_RUN = 4
# A bucket with no more links than this, each at the top of the site, is a menu of one-off pages.
_MENU_SIZE = 12


class Sample(Mode):
    name = "sample"
    pace = Pace(first=2, growth=1.6, surprised_growth=1.25)
    checks = False
    counted = "sampled pages"

    def __init__(self, per_template: int) -> None:
        super().__init__(per_template)
        self._pages: dict[str, Counter[Shape]] = defaultdict(Counter)

    def start_over(self, settled: Iterable[tuple[BucketState, Tally]]) -> None:
        self._pages.clear()
        for state, tally in settled:
            for template, count in tally.templates.items():
                self._pages[template][state.bucket.shape] += count

    def _room(self, template: str, shape: Shape) -> int:
        """One template may have URLs of several shapes, and each gets a share of a double sample."""
        pages = self._pages[template]
        share = min(self._per_template, ceil(2 * self._per_template / len({*pages, shape})))
        return max(self._per_template - pages.total(), share - pages[shape])

    def reward(self, visit: Visit, state: BucketState) -> Reward:
        if not visit.is_page or visit.is_copy:
            return Reward(False)
        has_room = self._room(visit.template or "", state.bucket.shape) > 0
        self._pages[visit.template or ""][state.bucket.shape] += 1
        return Reward(has_room, float(has_room), found=has_room)

    def _room_for(self, state: BucketState) -> int | None:
        """How many more of a bucket's pages are wanted, or None if their template is not known."""
        known = state.tally.templates or state.family.templates
        return max((self._room(template, state.bucket.shape) for template in known), default=None)

    def _rests(self, state: BucketState) -> bool:
        bucket, tally, room = state.bucket, state.tally, self._room_for(state)
        if len(bucket.shape.steps) == 1 and not bucket.names and tally.fetched + state.queued <= _MENU_SIZE:
            return False
        if room is None or room > 0:
            return tally.run >= _RUN
        # A bucket whose template is full is still tried a little, since it may lead to one that is not.
        leads_on = tally.finds > tally.found
        return (tally.run >= _RUN if leads_on else tally.fetched > 0) or state.family.run >= _RUN

    def verdict(self, state: BucketState, load: Load) -> Verdict:
        room = self._room_for(state)
        # Buckets that gave least go first, which makes the sample varied.
        score = (2 if room is None else 1 if room > 0 else 0.01) / (1 + state.tally.fetched + state.flying)
        return Verdict(score, self._rests(state), wait=load.flying >= max(room or 1, 1))

    def grounds(self, state: BucketState) -> Grounds | None:
        if not self._rests(state):
            return None
        if (room := self._room_for(state)) is not None and room <= 0:
            return Grounds(f"give only templates that have their {self._per_template} pages", has_enough=True)
        return Grounds(f"were tried, and {state.tally.run} in a row gave no page that the sample needs")
