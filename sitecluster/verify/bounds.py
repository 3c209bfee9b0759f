"""What an audit shows about the requests that were not audited."""

from bisect import bisect_left
from math import exp, lgamma

CONFIDENCE = 0.95


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _chance_of_so_few(found: int, drawn: int, wanted: int, total: int) -> float:
    """The hypergeometric chance of at most `found` wanted ones in a draw."""
    counts = range(max(0, drawn - (total - wanted)), min(found, wanted) + 1)
    ways = (_log_choose(wanted, k) + _log_choose(total - wanted, drawn - k) for k in counts)
    return sum(exp(way - _log_choose(total, drawn)) for way in ways)


def most_missed(skipped: int, audited: int, found: int) -> int:
    """The most wanted ones among `skipped` that a random audit with so few finds leaves plausible."""

    def is_implausible(missed: int) -> bool:
        return _chance_of_so_few(found, audited, found + missed, skipped + audited) <= 1 - CONFIDENCE

    return bisect_left(range(skipped + 1), True, key=is_implausible) - 1
