"""Focus: the wanted pages first, through the pages that lead to them."""

from math import sqrt

from sitecluster.policy.buckets import Origin
from sitecluster.policy.groups import BucketState
from sitecluster.policy.modes.base import Pace, Verdict
from sitecluster.policy.modes.guard import PROVEN, Guard, backed_off
from sitecluster.policy.visits import Finding, Tally, Visit

_PRIOR_HITS = 0.03
_PRIOR_LEADS = 0.1
_PATIENCE = (14, 7, 5, 5)
_SIDE_PATIENCE = 14
_CHAIN_PATIENCE = 35
_EXPLORERS = 3
_SURVEYED = 5


class Focus(Guard):
    name = "focus"
    pace = Pace(first=2, growth=1.8, surprised_growth=1.25)
    seeks_targets = True
    wants = "no new target, nor a link to one"
    credit_steps = 3

    def hit(self, visit: Visit, state: BucketState) -> float:
        worth = self._wants.worth(visit)
        if visit.finding is Finding.FRESH or visit.new_items:
            return worth
        # A thin page has little text to prove itself by; a URL of its own has to do.
        return (
            worth if visit.lone and worth == 1 and visit.finding not in (Finding.COPY, Finding.WALL) else 0.0
        )

    def credit(self, visit: Visit, hit: float) -> float:
        return hit

    def miss(self, visit: Visit, tally: Tally) -> float:
        if visit.finding is Finding.FILE:
            return 0.0 if visit.new_links or visit.items else 1.0
        if visit.finding is Finding.DEAD and tally.wins >= PROVEN:
            # Broken links come in runs, and say little about the targets queued behind them.
            return 0.5
        return min(super().miss(visit, tally), 1.5)

    def patience(self, tally: Tally, state: BucketState) -> float:
        base = _PATIENCE[state.chain.index(tally)] if tally in state.chain else _SIDE_PATIENCE
        own = state.chain[-1]
        if state.chain[0].all_leads and own.fetched >= 2 and state.pushed <= own.fetched + own.flying + 2:
            # Each page links only to the next. Crossing a gap in such a chain is cheap, and all may lie beyond.
            base = _CHAIN_PATIENCE
        if tally.wins:
            return base + 8 + 3 * tally.gap + 2 * sqrt(tally.wins)
        if state.lesson and state.lesson[2] >= PROVEN:
            return base * (2 if state.lesson[0] or state.lesson[1] else 0.25)
        return base

    def judge(self, state: BucketState) -> Verdict:
        chain = state.chain
        plainness = (0.3 if state.bucket.origin is Origin.STALE else 1) / (1 + len(state.bucket.names))
        prior_hits, prior_leads = _PRIOR_HITS * plainness, _PRIOR_LEADS * plainness
        if state.lesson:
            doubt = 1 / (1 + state.lesson[2])
            prior_hits, prior_leads = (
                state.lesson[0] + prior_hits * doubt,
                state.lesson[1] + prior_leads * doubt,
            )
        if state.lesson and not chain[1].fetched:
            hits, leads = prior_hits, prior_leads
        else:
            hits = backed_off(chain, prior_hits, (tally.hits for tally in chain))
            leads = backed_off(chain, prior_leads, (tally.leads / (1 + tally.streak) for tally in chain))
        if (
            self._wants.surveys
            and state.pushed >= _SURVEYED
            and chain[0].fetched + chain[0].flying < _SURVEYED
        ):
            # Which templates are the entities shows only once each large pattern has been seen.
            return self.verdict(state, 2.0)
        # The share of hits among this request and those that it would lead to.
        verdict = self.verdict(state, (hits + 0.6 * leads) / (1 + leads))
        if hits < 0.4 and (self._wants.exploring() >= _EXPLORERS or (chain[1].flying and not chain[1].wins)):
            return verdict._replace(wait=True)
        return verdict
