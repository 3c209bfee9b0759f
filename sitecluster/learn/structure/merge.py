"""The default method with content: split finely by MDL, then merge what one template could have made."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sitecluster.learn.matrix import Floats, Ints, Matrix, dense, equal_rows, sum_by_label, transposed
from sitecluster.learn.routes.trie import Route, is_data
from sitecluster.learn.structure.mdl import Costs, split

# Cheap clusters and cheap data: the split is meant to be too fine, since only merging follows.
FINE_COSTS = Costs(alpha=0.6, cost=10.0, max_terms=256)
# A term is steady if a page's nearest few pages agree on it, this far beyond chance.
_NEIGHBOURS, _MIN_AGREEMENT = 3, 0.55
# Too few pages to pay for a split or to have neighbours: each starts as its own cluster.
SMALL_SITE = 30
# Bounds the merge's tables; the rarest terms go first.
_MAX_COLUMNS = 4096
# How far a shared route speaks for a shared template, where 1 is a route with a word of its own.
_UNNAMED_ROUTE_TRUST, _NO_ROUTE_TRUST = 0.64, 0.4
# A term is in a cluster's frame if this share of its pages has it.
_IN_FRAME = 0.8
# A term is content if this share of its pages are in clusters where it is optional.
_OFTEN_OPTIONAL = 0.1
# What marks a cluster off from another; fewer pages than these agree by chance.
_NEARLY_ALWAYS, _HARDLY_EVER, _FEW_PAGES = 0.9, 0.05, 3
# On very plain pages the whole body is one block, and would pass for an optional one.
_MORE_THAN_A_BLOCK = 0.25


@dataclass(frozen=True)
class Limits:
    """How far two clusters may differ and still be one template."""

    same_route: float = 1.2
    other_route: float = 0.04


# Frames hold fewer terms than pages do, so they may differ by less.
_FRAME_LIMITS = Limits(same_route=0.9, other_route=0.02)


def steady_terms(matrix: Matrix) -> NDArray[np.bool_]:
    """The terms that like pages agree on. The others are generated names and one-off markup."""
    pages = matrix.shape[0]
    counts = matrix.sum(axis=0)
    if pages <= SMALL_SITE:
        return np.ones(len(counts), bool)
    share = (counts / pages).astype(np.float32)
    # A random projection finds each page's neighbours at a cost that ignores the number of terms.
    projection = np.random.default_rng(0).standard_normal((len(counts), 256), np.float32)
    points = matrix @ (projection * ((share * (1 - share)) ** 0.25)[:, None])
    distances = (points * points).sum(axis=1) - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    neighbours = np.argpartition(distances, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    agreeing = sum((matrix * matrix[column]).sum(axis=0) for column in neighbours.T) / _NEIGHBOURS
    # A term on two pages can have only one agreeing neighbour.
    possible = counts * np.clip((counts - 1) / _NEIGHBOURS, 0.4, 1)
    beyond_chance = (agreeing / possible - share) / np.maximum(1 - share, 1e-6)
    return np.asarray((beyond_chance >= _MIN_AGREEMENT) | (share > 0.98))


def find_templates(
    matrix: Matrix, steady: NDArray[np.bool_], routes: Sequence[Route] | None, costs: Costs, limits: Limits
) -> Ints:
    """The template of each page, numbered from 0. Without routes, only the content speaks."""
    pages = matrix.shape[0]
    known = matrix[:, np.flatnonzero(steady)]
    leaves = np.arange(pages) if pages <= SMALL_SITE else split(known, costs)
    numbers: dict[Route, int] = {}
    route_of = np.array([numbers.setdefault(route, len(numbers)) for route in routes or [()] * pages])
    leaves = _set_strays_apart(leaves, route_of)
    clusters = _Clusters(known, leaves, route_of)
    trust = np.array([_NO_ROUTE_TRUST]) if routes is None else _trust(list(numbers), routes)
    labels = clusters.merge(trust, limits)[leaves]
    # A route that turned out to hold several templates is a poor witness: merge again, knowing that.
    spread = _cross_count(route_of, labels)
    purity = spread.max(axis=1) / spread.sum(axis=1)
    if routes is not None and purity.min() < 1:
        labels = clusters.merge(trust * purity**2, limits)[leaves]
    home = numbers.get((), -1) if routes else -1
    return _merge_frames(known, np.unique(labels, return_inverse=True)[1], route_of, trust, home)


def _merge_frames(matrix: Matrix, labels: Ints, route_of: Ints, trust: Floats, home: int) -> Ints:
    """Merge again by the frame alone: markup that comes and goes within one cluster is what authors wrote.

    Each merge shows more such markup, so this goes on until nothing merges.
    """
    is_content = np.zeros(matrix.shape[1], bool)
    while True:
        counts, sizes = dense(sum_by_label(matrix, labels)), np.bincount(labels)[:, None]
        total = counts.sum(axis=0)
        optional = (counts * (counts < _IN_FRAME * sizes)).sum(axis=0)
        is_content |= (optional >= _OFTEN_OPTIONAL * total) | (total <= 1)
        if is_content.all():
            return labels
        # Content is one-sided. Clusters that each always show what the other never does stay apart.
        always = (counts >= _NEARLY_ALWAYS * sizes) & (sizes >= _FEW_PAGES)
        marks = always.astype(np.float32) @ (counts <= _HARDLY_EVER * sizes).T
        frames = _Clusters(matrix[:, np.flatnonzero(~is_content)], labels, route_of)
        # A lone page cannot tell its frame from its content, and the home page has a script of its own.
        is_home = np.bincount(labels, route_of != home) == 0
        merged = frames.merge(
            trust, _FRAME_LIMITS, apart=(np.minimum(marks, marks.T) > 0) | is_home | is_home[:, None]
        )[labels]
        merged = np.unique(merged, return_inverse=True)[1]
        if merged.max() == labels.max():
            return labels
        labels = merged


def _set_strays_apart(leaves: Ints, route_of: Ints) -> Ints:
    """Cut leaves by route: a few pages cannot pay for a split, so the search leaves them lumped."""
    width = int(route_of.max()) + 1
    return np.unique(leaves * width + route_of, return_inverse=True)[1]


def _trust(distinct: list[Route], routes: Sequence[Route]) -> Floats:
    """A route with a script word of its own is a better witness than one like /{slug}."""
    spread = Counter(step for route in routes for step in set(route))
    own_words = {s for s, n in spread.items() if (not is_data(s) or ":" in s) and n < 0.9 * len(routes)}
    return np.array([1 if own_words.intersection(route) else _UNNAMED_ROUTE_TRUST for route in distinct])


def _cross_count(rows: Ints, columns: Ints) -> Floats:
    counts = np.zeros((rows.max() + 1, columns.max() + 1), np.float32)
    np.add.at(counts, (rows, columns), 1)
    return counts


class _Clusters:
    """Bottom-up merging. Two templates each have terms that the other lacks; an optional block is one-sided."""

    def __init__(self, matrix: Matrix, leaves: Ints, route_of: Ints) -> None:
        first, sets = equal_rows(transposed(matrix))
        twins = np.bincount(sets).astype(np.float32)
        share = (matrix[:, first].sum(axis=0) / matrix.shape[0]).astype(np.float32)
        kept = np.argsort(-share, kind="stable")[:_MAX_COLUMNS]
        # Terms that always come together are one block of markup, and count for little more than one.
        self._differing = twins[kept] ** 0.25
        self._sharing = np.sqrt(twins[kept] ** 0.5 * (1 - 0.8 * share[kept] ** 2))
        self._counts = dense(sum_by_label(matrix[:, first[kept]], leaves))
        self._routes = _cross_count(leaves, route_of)
        self._twins = twins[kept]
        by_route = dense(sum_by_label(matrix[:, first[kept]], route_of)) / np.bincount(route_of)[:, None]
        self._in_body = self._twins * (by_route.mean(axis=0) < 0.9)

    def _describe(self, counts: Floats, routes: Floats, trust: Floats) -> list[Floats]:
        sizes = routes.sum(axis=-1, keepdims=True)
        has, lacks = counts / (sizes + 0.5), np.square(1 - (counts + 0.5) / (sizes + 1))
        on_route = routes / sizes
        holds_route = np.minimum(on_route * 10, 1)
        return [
            has * has * self._differing,
            lacks * lacks,
            has * self._sharing,
            on_route * trust,
            holds_route,
        ]

    def _are_strangers(self, counts: Floats, routes: Floats, a: int, b: int) -> bool:
        """Whether two clusters share only the site's frame, as a product and a soft 404 at its URL do."""
        sizes = routes[[a, b]].sum(axis=1, keepdims=True)
        if sizes.min() < _FEW_PAGES:
            return False
        always, never = counts[[a, b]] >= 0.95 * sizes, counts[[a, b]] <= 0.02 * sizes
        smaller, larger = sorted((always & never[::-1]) @ self._twins)
        both = always.all(axis=0)
        is_large = larger >= max(5, 0.2 * (both @ self._twins))
        return bool(smaller >= 1 and is_large and both @ self._in_body < larger / 4)

    def _lacks_the_body(self, counts: Floats, routes: Floats, a: int, b: int) -> bool:
        """Whether two clusters have no route in common, and one lacks much of what the other always shows."""
        if routes[a] @ routes[b]:
            return False
        sizes = routes[[a, b]].sum(axis=1, keepdims=True)
        always, never = counts[[a, b]] >= _NEARLY_ALWAYS * sizes, counts[[a, b]] <= _HARDLY_EVER * sizes
        lacked = (always & never[::-1]) @ self._twins
        return bool((lacked > _MORE_THAN_A_BLOCK * (always @ self._twins)).any())

    def merge(self, trust: Floats, limits: Limits, apart: NDArray[np.bool_] | None = None) -> Ints:
        """Merge the closest pair until none is within its limit, and return each leaf's cluster."""
        trust = trust.astype(np.float32)
        counts, routes = self._counts.copy(), self._routes.copy()
        traits = self._describe(counts, routes, trust)
        always, never, shared, on_route, holds_route = traits

        def distances(rows: int | slice) -> Floats:
            ours, theirs = always[rows] @ never.T, never[rows] @ always.T
            together = np.clip(
                np.maximum(on_route[rows] @ holds_route.T, holds_route[rows] @ on_route.T), 0, 1
            )
            differing = np.minimum(ours, theirs) + (0.3 - 0.1 * together) * np.maximum(ours, theirs)
            limit = limits.other_route * (limits.same_route / limits.other_route) ** together
            return np.asarray(differing / (shared[rows] @ shared.T + 2) / limit)

        table = distances(slice(None))
        np.fill_diagonal(table, np.inf)
        cluster_of = np.arange(len(table))
        while True:
            kept, gone = divmod(int(table.argmin()), len(table))
            if table[kept, gone] > 1:
                return cluster_of
            if apart is None:
                is_barred = self._lacks_the_body(counts, routes, kept, gone)
            else:
                is_barred = bool(apart[np.ix_(cluster_of == kept, cluster_of == gone)].any())
            if is_barred or self._are_strangers(counts, routes, kept, gone):
                table[kept, gone] = table[gone, kept] = np.inf
                continue
            counts[kept] += counts[gone]
            routes[kept] += routes[gone]
            cluster_of[cluster_of == gone] = kept
            for trait, row in zip(traits, self._describe(counts[kept], routes[kept], trust), strict=True):
                trait[kept] = row
            row = np.where(cluster_of == np.arange(len(table)), distances(kept), np.inf)
            row[kept] = np.inf
            table[gone] = table[:, gone] = np.inf
            table[kept] = table[:, kept] = row
