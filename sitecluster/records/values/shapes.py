"""What values look like: how alike the values of one field are."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

_RUNS = re.compile(r"(\d[\d.,]*)|([^\W\d_]+(?:[\s'’.&-]+[^\W\d_]+)*)|\s+")
# Past this many pieces a text is prose, whose punctuation says nothing.
_PROSE = 12


@lru_cache(maxsize=1 << 14)
def shape_of(text: str) -> str:
    """`$9` for a price, `a 9 9` for a date, `a` for words."""
    shape = _RUNS.sub(lambda run: "9" if run[1] else "a" if run[2] else "", text[:200])
    return "prose" if len(shape) > _PROSE or len(text) > 200 else shape


@lru_cache(maxsize=1 << 16)
def similarity(one: str, other: str) -> float:
    """From 0 to 1: how likely two values are of one field."""
    lengths: float = (min(len(one), len(other)) / max(len(one), len(other), 1)) ** 0.5
    digits = 1 - abs(_digit_share(one) - _digit_share(other))
    ours, theirs = shape_of(one), shape_of(other)
    shapes = 1.0 if ours == theirs else 0.7 * len(set(ours) & set(theirs)) / len(set(ours) | set(theirs))
    return digits * (0.5 * shapes + 0.5 * lengths)


def _digit_share(text: str) -> float:
    return sum(map(str.isdigit, text[:60])) / max(1, sum(map(str.isalnum, text[:60])))


def likeness_of(values: Sequence[str]) -> float:
    pairs = list(zip(values, (*values[1:], *values[:1]), strict=True))
    return sum(similarity(*pair) for pair in pairs) / max(1, len(pairs))
