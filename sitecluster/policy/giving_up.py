"""When to give up on a bucket: after a run of misses that its yield so far makes implausible."""

from math import log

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


def patience(tally: Tally) -> float:
    if not tally.wins:
        return PATIENCE
    rate = tally.wins / (max(tally.wins, tally.fetched - tally.misses) + 1)
    return min(max(PATIENCE, log(_IMPLAUSIBLE) / log(1 - rate)), _MAX_PATIENCE)


def is_short(tally: Tally) -> bool:
    """A short queue is cheaper to finish than to judge. One that outlasts that keeps making its own links."""
    return tally.queued <= PATIENCE / 2


def _is_spent(tally: Tally, haste: float) -> bool:
    return tally.run * haste >= patience(tally) + PATIENCE * is_short(tally)


def spent_group(state: BucketState, haste: float = 1) -> Tally | None:
    """The group whose evidence parks a bucket. The narrowest group that has ever paid has the last word."""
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
        if tally and _is_spent(tally, haste):
            return tally
        if tally and tally.wins:
            return None
    return None
