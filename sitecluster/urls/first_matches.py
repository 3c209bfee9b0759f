"""The first pattern that each of many URLs matches. Only a long list is worth Arrow, and the time to import it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sitecluster.urls.matching import Matcher
from sitecluster.urls.parsing import split_url
from sitecluster.urls.patterns import Pattern, alternatives
from sitecluster.urls.tokens import ANY_DEPTH

NO_MATCH = -1
_WORTH_ARRAYS, _WORTH_THE_IMPORT = 2000, 20_000

Rows = NDArray[np.int64]
Urls: TypeAlias = Any
"""A list of strings, or an Arrow array of them."""


def picked(urls: Urls, rows: Any) -> list[str]:
    return (
        [urls[row] for row in rows]
        if isinstance(urls, list)
        else list(urls.take(np.asarray(rows, np.int64)).to_pylist())
    )


def joined(first: Sequence[str], rest: Urls) -> Urls:
    if isinstance(rest, list) and len(first) + len(rest) < _WORTH_THE_IMPORT:
        return [*first, *rest]
    import pyarrow as pa

    from sitecluster.urls.columns import strings

    return (
        pa.concat_arrays([strings(first), strings(rest) if isinstance(rest, list) else rest])
        if first or isinstance(rest, list)
        else rest
    )


def first_matches(patterns: Sequence[Pattern], urls: Urls) -> Rows:
    """For each URL, the index of the first pattern that it matches, or NO_MATCH."""
    if isinstance(urls, list) or len(urls) < _WORTH_ARRAYS:
        found = map(
            Matcher(patterns).first, map(split_url, urls if isinstance(urls, list) else urls.to_pylist())
        )
        return np.array([NO_MATCH if index is None else index for index in found], np.int64)
    from sitecluster.urls.bulk import first_matches_in_array

    return first_matches_in_array(patterns, urls)


class Matched(NamedTuple):
    patterns: Sequence[Pattern]
    matches: Rows


def matched_again(earlier: Matched | None, patterns: Sequence[Pattern], urls: Urls) -> Matched:
    """As `first_matches`, where a URL keeps its earlier pattern unless one that might match it has come before that."""
    if earlier is None or isinstance(urls, list) or len(urls) < _WORTH_ARRAYS:
        return Matched(patterns, first_matches(patterns, urls))
    position = {pattern.text: index for index, pattern in reversed(list(enumerate(patterns)))}
    kept, ruled_out = [], set[str]()
    for pattern in earlier.patterns:
        index = position.get(pattern.text, NO_MATCH)
        rivals = (other for other in patterns[: max(index, 0)] if other.text not in ruled_out)
        kept.append(NO_MATCH if any(_may_overlap(pattern, other) for other in rivals) else index)
        ruled_out.add(pattern.text)
    matches = np.array([*kept, NO_MATCH])[earlier.matches]
    rows = np.flatnonzero(matches == NO_MATCH)
    matches[rows] = first_matches(patterns, urls.take(rows))
    return Matched(patterns, matches)


def _may_overlap(one: Pattern, other: Pattern) -> bool:
    if ANY_DEPTH in (*one.segments, *other.segments):
        return True
    words = ((alternatives(a), alternatives(b)) for a, b in zip(one.segments, other.segments, strict=False))
    return len(one.segments) == len(other.segments) and not any(
        a and b and set(a).isdisjoint(b) for a, b in words
    )
