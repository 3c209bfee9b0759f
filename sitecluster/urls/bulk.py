"""Matching millions of URLs against a site's patterns. It gives what `Matcher` gives, on arrays."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from sitecluster.urls.columns import Strings, map_chunks, matching, paths_and_queries, strings
from sitecluster.urls.first_matches import NO_MATCH, Rows
from sitecluster.urls.parsing import Url, split_query
from sitecluster.urls.patterns import Pattern, alternatives, positions, query_regex
from sitecluster.urls.tokens import ANY_DEPTH


def first_matches_in_array(patterns: Sequence[Pattern], urls: Strings) -> Rows:
    return np.concatenate(map_chunks(partial(_match_chunk, patterns), urls))


def _match_chunk(patterns: Sequence[Pattern], urls: Strings) -> Rows:
    paths, queries = paths_and_queries(urls)
    words = sorted({w for pattern in patterns for s in pattern.segments for w in alternatives(s) or ()})
    number = {word: index for index, word in enumerate(words)}
    tokens = pc.split_pattern(paths, "/")
    codes = pc.index_in(tokens.flatten(), strings(words)).fill_null(len(words)).to_numpy()
    offsets = tokens.offsets.to_numpy().astype(np.int64)
    starts, ends = offsets[:-1] + 1, offsets[1:]
    depths = ends - starts
    at_depth: dict[tuple[int, bool], Rows] = {}
    found = np.full(len(urls), NO_MATCH)
    for index, pattern in enumerate(patterns):
        key = depth, varies = len(pattern.segments), ANY_DEPTH in pattern.segments
        if key not in at_depth:
            at_depth[key] = np.flatnonzero(depths >= depth - 1 if varies else depths == depth)
        rows = at_depth[key]
        for position, segment in positions(pattern):
            if isinstance(position, int) and (listed := alternatives(segment or "")):
                allowed = np.zeros(len(words) + 1, bool)
                allowed[[number[word] for word in listed]] = True
                rows = rows[allowed[codes[(starts if position >= 0 else ends)[rows] + position]]]
        rows = rows[found[rows] == NO_MATCH]
        if len(rows) and pattern.params:
            rows = rows[_params_match(pattern, queries.take(rows))]
        if len(rows):
            found[rows[matching(paths.take(rows), f"^{pattern.path_regex.pattern}$")]] = index
    return found


def _params_match(pattern: Pattern, queries: Strings) -> NDArray[np.bool_]:
    found = np.logical_and.reduce([matching(queries, query_regex(*param)) for param in pattern.params])
    # A query that is not spelled plainly may match once it is decoded, or stop matching.
    typed_values = any(value is not None for _, value in pattern.params)
    doubtful = r"[^A-Za-z0-9_./:,=&-]" if typed_values else r";|(^|&)[^=&]*[^A-Za-z0-9_.=&-]"
    rows = np.flatnonzero(matching(queries, doubtful))
    urls = (Url("", (), tuple(split_query(query))) for query in queries.take(rows).to_pylist())
    found[rows] = list(map(pattern.matches_params, urls))
    return np.asarray(found)
