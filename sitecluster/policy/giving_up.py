"""When to give up on a bucket: after a run of misses that its yield so far makes implausible."""

from functools import lru_cache

from sitecluster.policy.buckets import Origin
from sitecluster.policy.yields import BucketState, Tally

# No group is given up on in fewer misses. With none in 30, its yield is under a tenth at 95% confidence.
PATIENCE = 30
# A group that has paid is given up on once chance would give such a run this seldom.
_IMPLAUSIBLE = 0.001
# However sparse its wins were, a run this long is enough, and the audit takes over.
_MAX_PATIENCE = 8 * PATIENCE
# With no more than this waiting, each page must have come from the one before.
CHAIN_WIDTH = 4
# A group has paid lately while its fading yield is above this: for three fetches after a lone win.
_LATELY = 0.5


@lru_cache(maxsize=4096)
def _patience(wins: int, earlier_misses: int) -> int:
    """The run that is implausible under every yield that the counts allow (Beta-Bernoulli, flat prior)."""
    chance, run = 1.0, 0
    while chance > _IMPLAUSIBLE and run < _MAX_PATIENCE:
        chance *= (earlier_misses + 1 + run) / (wins + earlier_misses + 2 + run)
        run += 1
    return max(PATIENCE, run)


def patience(tally: Tally) -> int:
    # A first page of any kind is news, so one win that led nowhere says nothing of the yield.
    if tally.wins <= 1 and not tally.led:
        return PATIENCE
    run = _patience(tally.wins, max(0, tally.fetched - tally.misses - tally.wins))
    # Behind a list there may be many pages, and behind any other page only itself.
    return run if tally.led else min(run, _MAX_PATIENCE // 2)


def is_short(tally: Tally) -> bool:
    """A short queue is cheaper to finish than to judge. One that outlasts that keeps making its own links."""
    return tally.queued <= PATIENCE / 2


def _run_ahead(tally: Tally) -> float:
    """The run once the requests in flight have missed too. That is not expected of a group that paid lately."""
    if not tally.misses or tally.hits + tally.leads > _LATELY:
        return tally.run
    return tally.run * (1 + tally.flying / tally.misses)


def _is_spent(tally: Tally, haste: float, ahead: bool) -> bool:
    run = (_run_ahead(tally) if ahead else tally.run) * haste
    return run >= PATIENCE and run >= patience(tally) + PATIENCE * is_short(tally)


def spent_group(state: BucketState, haste: float = 1, ahead: bool = False) -> Tally | None:
    """The group whose evidence parks a bucket. The narrowest group that has ever paid has the last word.

    With `ahead`, the group that would park it if the requests in flight went as those before them.
    """
    _, kind, place, own = state.groups
    if (
        not place.fetched
        and not place.flying
        and state.bucket.origin is not Origin.STALE
        and kind.run < 2 * PATIENCE
    ):
        # A link from a place that was never tried may be of quite another kind.
        return None
    for tally in (own, place, kind, state.family):
        if tally and _is_spent(tally, haste, ahead):
            return tally
        if tally and tally.wins:
            return None
    return None
