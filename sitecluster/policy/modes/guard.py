"""What a mode wants from a fetch, and when it gives up on a bucket. Guard is the base of the others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import sqrt

from sitecluster.policy.buckets import Origin
from sitecluster.policy.groups import BucketState
from sitecluster.policy.modes.base import Mode, Pace, Verdict
from sitecluster.policy.visits import USEFUL, Finding, Tally, Visit

_PATIENCE = 20
_MAX_PATIENCE = 30
_BENEFIT_OF_DOUBT = 2.2
PROVEN = 3


def backed_off(chain: Sequence[Tally], prior: float, sums: Iterable[float]) -> float:
    """A rate for the finest group, leaning on the coarser ones where it has little evidence."""
    for tally, total in zip(chain, sums, strict=True):
        prior = (total + prior) / (tally.weight + 1)
    return prior


class Guard(Mode):
    """Fetch whatever is new, and park what has stopped bringing anything."""

    name = "guard"
    pace = Pace(first=6, growth=2.6, surprised_growth=1.8)
    wants = "nothing new"
    credit_steps = 2

    def __init__(self, per_template: int) -> None:
        super().__init__(per_template)
        self._paging: Counter[str] = Counter()

    def fly(self, state: BucketState, change: int) -> None:
        if state.bucket.origin is Origin.PAGING:
            self._paging[state.bucket.shape.path] += change

    def start_over(self) -> None:
        """Called before the visits are counted again under a new model."""
        self._paging.clear()

    def hit(self, visit: Visit, state: BucketState) -> float:
        return float(visit.finding in USEFUL or visit.new_items > 0)

    def credit(self, visit: Visit, hit: float) -> float:
        """What the pages that led to a hit get for it."""
        return hit if visit.finding is Finding.FRESH or visit.new_items else 0.0

    def miss(self, visit: Visit, tally: Tally) -> float:
        if visit.finding is Finding.WALL:
            # A block page says nothing about a pattern that has proved itself, and little about others.
            return 0.0 if tally.wins >= PROVEN else 0.5
        return 3.0 if visit.finding is Finding.COPY else 1.0

    def patience(self, tally: Tally, state: BucketState) -> float:
        if tally is state.chain[0]:
            return float("inf")
        patience = min(_PATIENCE + 2 * tally.gap, _MAX_PATIENCE)
        # Pages with new content list only so many others, so a big section is no trap: give it time.
        is_section = state.bucket.origin is Origin.PLAIN and (not state.bucket.names or state.is_fixed_path)
        return patience + is_section * min(state.chain[1].all_hits / 4, 500) * (state.chain[1].all_hits > 100)

    def judge(self, state: BucketState) -> Verdict:
        rate = backed_off(state.chain, 1.0, (min(t.hits + t.leads, t.weight) for t in state.chain))
        plainness = (0.25 if state.bucket.origin is Origin.STALE else 1) / (1 + len(state.bucket.names))
        # Rare patterns and untried places go first, so that a crawl cut short has seen every kind of page.
        familiarity = (1 + state.chain[0].fetched) * (1 + state.chain[2].fetched + state.chain[2].flying)
        verdict = self.verdict(state, (rate + 0.01) * plainness / sqrt(familiarity))
        # A list's own pages go before its filtered views, which would otherwise look new in their place.
        is_view = (
            state.bucket.names
            and state.bucket.origin is not Origin.PAGING
            and state.chain[1].fetched < _PATIENCE
        )
        return verdict._replace(wait=True) if is_view and self._paging[state.bucket.shape.path] else verdict

    def verdict(self, state: BucketState, score: float) -> Verdict:
        """Park a bucket if any group of it has run out of patience."""
        doubt = False
        wait = False
        widest = None
        for tally in (*reversed(state.chain), *state.sides):
            limit = self.patience(tally, state) * (_BENEFIT_OF_DOUBT if doubt else 1)
            if tally.streak >= limit:
                widest = tally if widest is None or tally.streak > widest.streak else widest
            failing = 1 - min(1, (tally.hits + tally.leads) / (tally.weight + 0.5))
            wait |= tally.flying > 0 and tally.streak + tally.flying * failing >= limit
            # A narrower group that has paid, or a kind of link never tried, outlives the wider group.
            doubt |= tally.wins > 0 and tally.streak < _PATIENCE / 2
            doubt |= not tally.fetched and not tally.flying and tally in state.chain[:3:2]
        return Verdict(score, widest, wait)

    def explain(self, tally: Tally) -> str:
        findings = ", ".join(f"{finding} ×{count}" for finding, count in tally.findings.most_common(3))
        return f"the last {tally.fruitless} fetches of {tally.label} brought {self.wants} ({findings})"
