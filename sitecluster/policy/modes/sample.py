"""Sample: a few varied pages of each template, and every one-off page."""

from collections import Counter, defaultdict
from math import ceil

from sitecluster.policy.buckets import Origin
from sitecluster.policy.groups import BucketState
from sitecluster.policy.modes.base import Pace, Verdict
from sitecluster.policy.modes.guard import Guard, backed_off
from sitecluster.policy.visits import Finding, Tally, Visit

_PATIENCE = (25, 8, 5, 5)
_SIDE_PATIENCE = 15
_TRIES_WHEN_FULL = 16


def _strand(state: BucketState) -> tuple[str, int]:
    """One template may be reached by URLs of several shapes, and each gets a share of its sample."""
    return state.pattern.text, max(1, len(state.bucket.shape.steps))


class Sample(Guard):
    name = "sample"
    audits = False
    pace = Pace(first=2, growth=1.6, surprised_growth=1.25)
    wants = "no page that the sample still needs"
    credit_steps = 2

    def __init__(self, per_template: int) -> None:
        super().__init__(per_template)
        self._wanted = per_template
        self._pages: Counter[str] = Counter()
        self._strands: dict[str, Counter[tuple[str, int]]] = defaultdict(Counter)
        self._repeated: set[str] = set()
        self._flying: Counter[tuple[str, int]] = Counter()

    def start_over(self) -> None:
        self._flying.clear()
        self._pages.clear()
        self._strands.clear()
        self._repeated.clear()

    def fly(self, state: BucketState, change: int) -> None:
        self._flying[_strand(state)] += change

    def _room(self, template: str, state: BucketState) -> int:
        strands = self._strands[template]
        share = min(
            self._wanted, ceil(2 * self._wanted / max(1, len(strands) + (_strand(state) not in strands)))
        )
        if state.is_fixed_path:
            return self._wanted - self._pages[template]
        return max(self._wanted - self._pages[template], share - strands[_strand(state)])

    def hit(self, visit: Visit, state: BucketState) -> float:
        if not visit.is_page or visit.finding in (Finding.COPY, Finding.WALL):
            return 0.0
        template = visit.template or state.template or state.pattern.text
        wanted = self._room(template, state) > 0
        if not state.is_fixed_path:
            self._strands[template][_strand(state)] += 1
            self._repeated.add(template)
        self._pages[template] += 1
        return float(wanted)

    def credit(self, visit: Visit, hit: float) -> float:
        return hit

    def explain(self, tally: Tally) -> str:
        if tally.streak >= _PATIENCE[-1]:
            return super().explain(tally)
        return f"{tally.label} gives only templates that have their {self._wanted} pages"

    def patience(self, tally: Tally, state: BucketState) -> float:
        return _PATIENCE[state.chain.index(tally)] if tally in state.chain else _SIDE_PATIENCE

    def judge(self, state: BucketState) -> Verdict:
        pattern, kind, place, own = state.chain
        plainness = (0.3 if state.bucket.origin is Origin.STALE else 1) / (1 + len(state.bucket.names))
        witness = next((tally for tally in reversed(state.chain) if tally.templates), None)
        if witness is None:
            return self.verdict(state, 2 * plainness)._replace(wait=pattern.flying > 0)
        likely = [t for t, n in witness.templates.items() if n >= witness.templates.total() / 12]
        room = max(self._room(template, state) for template in likely or witness.templates)
        # Early templates are unsure, and one may hide another: a long list of links gets a share of its own.
        share = self._wanted * (6 if len(pattern.templates) > 1 else 3) // 4
        room = max(room, min(share, state.pushed // 8) - place.fetched)
        if room > 0:
            # Buckets that gave least go first, which makes the sample varied.
            rate = backed_off(state.chain, 1.0, (tally.hits for tally in state.chain))
            verdict = self.verdict(state, 1 + rate * plainness / (1 + own.fetched + place.fetched))
            return verdict._replace(wait=verdict.wait or self._flying[_strand(state)] >= room)
        one_off = state.is_fixed_path and not state.bucket.names and not own.fetched
        unexplored = not place.fetched and (
            len(pattern.templates) > 1 or not kind.fetched or pattern.fetched > 20
        )
        leads_on = any(t in self._repeated and self._pages[t] < self._wanted for t in place.led_to)
        if one_off or (unexplored and pattern.streak < _TRIES_WHEN_FULL) or (leads_on and place.streak < 8):
            leads = backed_off(state.chain, 0.1, (tally.leads for tally in state.chain))
            score = 0.9 if one_off else 0.5 * plainness * leads / (1 + leads)
            return Verdict(score, None, pattern.flying > 0)
        return Verdict(0.0, witness, has_enough=witness.streak < _PATIENCE[-1])
