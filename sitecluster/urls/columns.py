"""Millions of URLs as Arrow arrays: their sites, paths and queries, without a Python loop."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sitecluster.urls.parsing import joined_site, site_of, site_of_host

Strings: TypeAlias = Any
"""An Arrow array of large strings."""

Result = TypeVar("Result")

CHUNK = 1 << 16
_HASHED_BYTES = 96
# An odd number whose bits look random: 2 ** 64 over the golden ratio.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def strings(values: Sequence[str]) -> Strings:
    return pa.array(values, pa.large_string())


def matching(values: Strings, regex: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(values, regex).to_numpy(zero_copy_only=False))


def chunks(values: Strings) -> Iterator[Strings]:
    return (values.slice(start, CHUNK) for start in range(0, len(values), CHUNK))


def map_chunks(work: Callable[[Strings], Result], values: Strings) -> list[Result]:
    """Arrow's kernels release the GIL, so threads share this work among the cores."""
    if len(values) <= CHUNK:
        return [work(values)]
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as threads:
        return list(threads.map(work, chunks(values)))


def distinct(arrays: list[Strings]) -> Strings:
    """The values in their first order. Arrow's own way builds a table of all, so it gets only likely repeats."""
    values = pa.concat_arrays(arrays)
    if len(values) <= CHUNK:
        return pc.unique(values)
    hashes = np.concatenate(map_chunks(_hashes, values))
    ordered = np.sort(hashes)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated) > len(values) // 10:
        return pc.unique(values)
    if not len(repeated):
        return values
    rows = np.flatnonzero(np.isin(hashes, repeated))
    firsts = np.unique(values.take(rows).dictionary_encode().indices.to_numpy(), return_index=True)[1]
    is_kept = np.ones(len(values), bool)
    is_kept[np.delete(rows, firsts)] = False
    return values.filter(is_kept)


def _bytes_of(values: Strings) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """All of the values' text, and the bounds of each value in it."""
    _, offsets, text = values.buffers()
    bounds = np.frombuffer(offsets, np.int64)[values.offset : values.offset + len(values) + 1]
    return np.frombuffer(text, np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def has_byte(values: Strings, character: str) -> bool:
    return bool((_bytes_of(values)[0] == ord(character)).any())


def _hashes(values: Strings) -> NDArray[np.uint64]:
    """Of each value's length and last bytes, eight at a time."""
    text, bounds = _bytes_of(values)
    data = np.concatenate((text, np.zeros(8, np.uint8)))
    words = np.ndarray((len(data) - 7,), np.uint64, data, strides=(1,))
    starts, ends = bounds[:-1], bounds[1:]
    has_a_word = ends - starts >= 8
    hashes = (ends - starts).astype(np.uint64)
    for back in range(8, min(int(hashes.max()) + 8, _HASHED_BYTES), 8):
        hashes = (hashes ^ (hashes >> 29) ^ words[np.maximum(ends - back, starts)] * has_a_word) * _MIXER
    return np.asarray(hashes)


def rewrite(values: Strings, rows: NDArray[np.bool_], change: Callable[[str], str]) -> Strings:
    """Apply a Python function to the few rows that need it."""
    if not rows.any():
        return values
    mask = pa.array(rows)
    return pc.replace_with_mask(values, mask, strings([change(v) for v in values.filter(mask).to_pylist()]))


def join(*parts: Strings | str) -> Strings:
    arrays = [pa.scalar(part, pa.large_string()) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*arrays)


def rows_by_site(urls: Strings, joins: Sequence[str]) -> dict[str, NDArray[np.int64]]:
    home = "/".join(urls[0].as_py().split("/")[:3]) + "/" if len(urls) else ""
    if site_of(home) and not {"?", "#"} & set(home) and pc.all(pc.starts_with(urls, home)).as_py():
        return {joined_site(site_of(home), joins): np.arange(len(urls))}
    numbers: dict[str, int] = {}
    codes = []
    for chunk in chunks(urls):
        odd = ~matching(chunk, r"^https?://[^/?#]*/")
        chunk = rewrite(chunk, odd, lambda url: f"//{site_of(url)}/")
        hosts = pc.list_element(pc.split_pattern(chunk, "/", max_splits=3), 2).dictionary_encode()
        sites = [joined_site(site_of_host(host), joins) for host in hosts.dictionary.to_pylist()]
        site_numbers = np.array([numbers.setdefault(site, len(numbers)) for site in sites], np.int32)
        codes.append(site_numbers[hosts.indices.to_numpy()])
    if len(numbers) <= 1:
        return {site: np.arange(len(urls)) for site in numbers}
    site_of_row = np.concatenate(codes)
    groups = np.split(np.argsort(site_of_row, kind="stable"), np.cumsum(np.bincount(site_of_row))[:-1])
    return dict(zip(numbers, groups, strict=True))
