"""Guard: fetch whatever is new, and park what has stopped bringing anything."""

from math import sqrt

from sitecluster.policy.buckets import Origin
from sitecluster.policy.giving_up import CHAIN_WIDTH, is_short, spent_group
from sitecluster.policy.modes.base import Grounds, Mode, Pace, Verdict
from sitecluster.policy.visits import Finding, Visit
from sitecluster.policy.yields import BucketState, Reward, Tally
from sitecluster.urls.parsing import split_url
from sitecluster.urls.tokens import fold_numbers, is_opaque

# A miss that says little of its like: an empty entry of an index, or a step on the way to somewhere.
WEAK_MISS = 0.3
# Pages with new content may be made up without end. A chain or maze of them is cut, with a doubt, after this
# many steps without an item. A chain is cut far later if the spider's items do not tell what it is after.
_BARREN_STEPS, _STEPS_WITHOUT_ITEMS = 200, 5000


def plainness(state: BucketState) -> float:
    """A guess for the order alone: short URLs from pages with something new go first."""
    if state.bucket.origin is Origin.PAGING:
        return 1.0
    return (WEAK_MISS if state.bucket.origin is Origin.STALE else 1) / (1 + len(state.bucket.names))


def _is_filtered(visit: Visit, state: BucketState) -> bool:
    """Whether its URL has a parameter beyond its pattern's. A session id is none."""
    names = state.further_names
    params = split_url(visit.url).params if names else ()
    return bool(set(names) - {fold_numbers(name) for name, value in params if is_opaque(value)})


def is_empty_entry(visit: Visit, state: BucketState) -> bool:
    """An entry of an index with nothing in it. A filtered or sorted list of known things is none."""
    if not visit.is_listed or visit.new_links or visit.words:
        return False
    return visit.finding in (Finding.WALL, Finding.DEAD) or not (visit.is_copy or _is_filtered(visit, state))


class Guard(Mode):
    name = "guard"
    pace = Pace(first=6, growth=2.6, surprised_growth=1.8)
    counted = "pages with something new"
    _lacking = "nothing new"

    def reward(self, visit: Visit, state: BucketState) -> Reward:
        if visit.is_useful:
            # An echo earns its list nothing, or a calendar's days would keep its months alive.
            return Reward(True, 1.0, found=True, credits=visit.finding is not Finding.DISTINCT)
        return Reward(False, miss=WEAK_MISS if is_empty_entry(visit, state) else 1.0)

    def _spent(self, state: BucketState, ahead: bool = False) -> Tally | None:
        kind = state.groups[1]
        bred = kind.bred + kind.flying if ahead and kind.bred else kind.bred
        limit = _BARREN_STEPS if self._wanted.has_items else _STEPS_WITHOUT_ITEMS
        is_endless = (kind.barren >= limit and kind.queued <= CHAIN_WIDTH) or bred >= _BARREN_STEPS
        return kind if is_endless and not self._is_sought(kind) else spent_group(state, ahead=ahead)

    def _verdict_with(self, state: BucketState, score: float, wait: bool = False) -> Verdict:
        """A bucket waits for the answers that may park it, or a trap would cost more the faster the crawl."""
        if self._spent(state, ahead=True) is None:
            return Verdict(score, wait=wait)
        return Verdict(score, parked=self._spent(state) is not None, wait=True)

    def _is_sought(self, tally: Tally) -> bool:
        return False

    def verdict(self, state: BucketState) -> Verdict:
        pattern, _, place, _ = state.groups
        rate = state.estimate(1.0, lambda tally: min(tally.hits + tally.leads, tally.weight))
        # Rare patterns and untried places go first, so that a crawl cut short has seen every kind of page.
        familiarity = (1 + pattern.fetched) * (1 + place.fetched + place.flying)
        return self._verdict_with(state, (rate + 0.01) * plainness(state) / sqrt(familiarity))

    def grounds(self, state: BucketState) -> Grounds | None:
        tally = self._spent(state)
        if tally is None:
            return None
        if tally.bred >= _BARREN_STEPS:
            sentence = f"{tally.label} seems to have no end: {tally.bred:,} pages in a row listed only further new ones"
            return Grounds(sentence, is_chain=True, is_doubtful=True)
        if tally.barren > tally.misses:
            sentence = f"{tally.label} is a chain, and {tally.barren:,} steps along it gave no item"
            return Grounds(sentence, is_chain=True, is_doubtful=True)
        findings = ", ".join(f"{finding} ×{count}" for finding, count in tally.findings.most_common(3))
        sentence = f"the last {tally.misses} fetches of {tally.label} brought {self._lacking} ({findings})"
        is_chain = is_short(tally) and tally.onward > tally.misses / 2
        may_give_more = tally.findings[Finding.FRESH] > tally.misses / 2 or state.groups[0].led > CHAIN_WIDTH
        return Grounds(sentence, is_chain=is_chain, is_doubtful=is_chain and may_give_more)
