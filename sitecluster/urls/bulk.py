"""Matching millions of URLs against a site's patterns. It gives what `Matcher` gives, on arrays."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sitecluster.urls.columns import Strings, has_byte, map_chunks, matching, rewrite, strings
from sitecluster.urls.first_matches import NO_MATCH, Rows
from sitecluster.urls.parsing import Url, split_query, split_url
from sitecluster.urls.patterns import Pattern, alternatives, positions, query_regex, segment_regex
from sitecluster.urls.tokens import ANY_DEPTH, INT, SLUG

_PLAIN_PATH = r"^https?://[^/?#]+/[A-Za-z0-9_./:,=@~()!'$+-]*(\?[^#]*)?$"
# A query with one of these may match once it is decoded, or stop matching.
_CODED_NAME, _CODED_NAME_OR_VALUE = r";|(^|&)[^=&]*[^A-Za-z0-9_.=&-]", r"[^A-Za-z0-9_./:,=&-]"
# Split at its slashes, a URL has its scheme, an empty part and its host before its path.
_PARTS_BEFORE_PATH = 3


def first_matches_in_array(patterns: Sequence[Pattern], urls: Strings) -> Rows:
    return np.concatenate(map_chunks(partial(_match_chunk, patterns), urls))


def _match_chunk(patterns: Sequence[Pattern], urls: Strings) -> Rows:
    urls = rewrite(urls, ~matching(urls, _PLAIN_PATH), _respell)
    halves = cache(partial(pc.split_pattern, urls, "?", max_splits=1))
    paths = _Paths(pc.list_element(halves(), 0) if has_byte(urls, "?") else urls, patterns)
    queries = cache(lambda: _Queries(halves()))
    found = np.full(len(urls), NO_MATCH)
    for index, pattern in enumerate(patterns):
        rows = paths.matching(pattern, found == NO_MATCH)
        found[queries().matching(pattern, rows) if pattern.params and len(rows) else rows] = index
    return found


def _respell(text: str) -> str:
    """The URL with its path as `split_url` spells it."""
    url = split_url(text)
    query = "&".join(f"{name.replace('=', '%3D')}={value.replace('+', '%2B')}" for name, value in url.params)
    return f"x://x{url.path}{'/' if url.segments else ''}?{query}"


class _Paths:
    """The segments of many URLs. Most are tested without a regex, which would cost more than all the rest."""

    def __init__(self, addresses: Strings, patterns: Sequence[Pattern]) -> None:
        parts = pc.split_pattern(addresses, "/")
        words = sorted({w for pattern in patterns for s in pattern.segments for w in alternatives(s) or ()})
        self._numbers = {word: index for index, word in enumerate(words)}
        self._parts = parts.flatten()
        self._codes = pc.index_in(self._parts, strings(words)).fill_null(len(words)).to_numpy()
        self._is_filled = pc.binary_length(self._parts).to_numpy() > 0
        offsets = parts.offsets.to_numpy().astype(np.int64)
        self._starts = offsets[:-1] + _PARTS_BEFORE_PATH
        # A trailing slash adds no segment.
        self._ends = offsets[1:] - ~self._is_filled[offsets[1:] - 1]
        self._depths = self._ends - self._starts

    def matching(self, pattern: Pattern, among: NDArray[np.bool_]) -> Rows:
        depth, depths = len(pattern.segments), self._depths
        rows = np.flatnonzero(
            among & (depths >= depth - 1 if ANY_DEPTH in pattern.segments else depths == depth)
        )
        steps = [(at, segment or "") for at, segment in positions(pattern) if isinstance(at, int)]
        for at, segment in sorted(steps, key=lambda step: alternatives(step[1]) is None):
            if len(rows):
                rows = rows[self._are(segment, (self._starts if at >= 0 else self._ends)[rows] + at)]
        return rows

    def _are(self, segment: str, parts: Rows) -> NDArray[np.bool_]:
        if listed := alternatives(segment):
            allowed = np.zeros(len(self._numbers) + 1, bool)
            allowed[[self._numbers[word] for word in listed]] = True
            return np.asarray(allowed[self._codes[parts]])
        if segment in (SLUG, "*"):
            return np.asarray(self._is_filled[parts])
        if segment == INT:
            return np.asarray(pc.ascii_is_decimal(self._parts.take(parts)))
        return matching(self._parts.take(parts), f"^{segment_regex(segment)}$")


class _Queries:
    """The queries of many URLs, each of which is given as its parts before and after the question mark."""

    def __init__(self, halves: Strings) -> None:
        ends = halves.offsets.to_numpy()
        self._has_query = np.diff(ends) > 1
        self._queries = halves.flatten().take(pa.array(ends[1:] - 1, mask=~self._has_query)).fill_null("")
        self._are_coded = cache(partial(matching, self._queries))

    def matching(self, pattern: Pattern, among: Rows) -> Rows:
        asks_for_values = any(value is not None for _, value in pattern.params)
        is_coded = self._are_coded(_CODED_NAME_OR_VALUE if asks_for_values else _CODED_NAME)[among]
        plain, coded = among[~is_coded & self._has_query[among]], among[is_coded]
        for param in pattern.params:
            plain = plain[matching(self._queries.take(plain), query_regex(*param))]
        urls = (Url("", (), tuple(split_query(query))) for query in self._queries.take(coded).to_pylist())
        return np.concatenate((plain, coded[np.fromiter(map(pattern.matches_params, urls), bool)]))
