"""The MDL objective and the recursive greedy search of Blanco, Dalvi and Machanavajjhala."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sitecluster.learn.matrix import Floats, Ints, Matrix, dense, equal_rows, transposed

_CHUNK_ROWS = 16_384


@dataclass(frozen=True)
class Costs:
    """The search's parameters."""

    alpha: float = 2.0
    """Bits for a term that is not in its cluster's script."""
    cost: float = 10.0
    """Bits for a cluster."""
    k_max: int = 32
    script_constraint: bool = False
    """Equation 9: a script term of one cluster may not be a data term of another."""
    max_terms: int = 512
    """Each step looks at this many of the most frequent terms, which keeps it linear in pages."""


def _n_log_n(sizes: Floats | float) -> Floats:
    return np.asarray(sizes * np.log2(np.maximum(sizes, 1)))


class Step:
    """The candidate splits of one cluster, with the bits that each would save.

    Equal pages come as one row and equal terms as one column, with their numbers as weights.
    """

    def __init__(self, matrix: Matrix, pages: Floats, terms: Floats, costs: Costs) -> None:
        self._costs = costs
        self._pages = pages
        self._size = float(pages.sum())
        counts = matrix.T @ pages
        varying = np.flatnonzero((counts > 0) & (counts < self._size))
        columns = varying[np.argsort(-counts[varying], kind="stable")[: costs.max_terms]]
        self.columns = columns
        self._counts, self._terms = counts[columns], terms[columns]
        self._has: NDArray[np.bool_] = dense(matrix[:, columns].astype(bool))
        self._together = np.zeros((len(columns), len(columns)))
        for start in range(0, len(pages), _CHUNK_ROWS):
            chunk = self._has[start : start + _CHUNK_ROWS].astype(np.float32)
            self._together += (chunk.T * pages[start : start + _CHUNK_ROWS].astype(np.float32)) @ chunk
        self._determines = self._together == self._counts[:, None]
        self._allowed = np.ones(len(columns), bool)
        if costs.script_constraint:
            also_elsewhere = self._counts[None, :] > self._counts[:, None]
            self._allowed = ~(self._determines & also_elsewhere).any(axis=1)

    def two_way_savings(self) -> Floats:
        """For each column t, the saving of {W(t), W - W(t)}."""
        inside, outside = self._counts, self._size - self._counts
        absence_determines = self._counts[None, :] - self._together == outside[:, None]
        new_script_terms = inside * (self._determines @ self._terms) + outside * (
            absence_determines @ self._terms
        )
        entropy = _n_log_n(self._size) - _n_log_n(inside) - _n_log_n(outside)
        savings = self._costs.alpha * new_script_terms - entropy - self._costs.cost
        return np.where(self._allowed, savings, -np.inf)

    def k_way(self) -> tuple[Floats, Ints]:
        """The saving of {U1, ..., Uk, rest} at index k - 1, and each row's part in the longest of them."""
        alpha, cost = self._costs.alpha, self._costs.cost
        parts = np.full(len(self._pages), self._costs.k_max)
        left, left_counts = self._size, self._counts.copy()
        savings: list[float] = []
        gained = -float(_n_log_n(self._size)) + cost
        for k in range(self._costs.k_max):
            choices = left_counts * self._allowed
            if not choices.any():
                break
            rows = np.flatnonzero(self._has[:, choices.argmax()] & (parts > k))
            parts[rows] = k
            size = float(self._pages[rows].sum())
            counts = np.einsum("r,rt->t", self._pages[rows], self._has[rows])
            gained += float(_n_log_n(size)) + alpha * size * self._terms[counts == size].sum() - cost
            left, left_counts = left - size, left_counts - counts
            rest = float(_n_log_n(left)) + alpha * left * self._terms[left_counts == left].sum() - cost
            savings.append(gained + (rest if left else 0))
        return np.array(savings), parts

    def best(self) -> Ints | None:
        """Each row's part in the split that saves most, or None if none saves anything."""
        if not self._allowed.any():
            return None
        two_way = self.two_way_savings()
        k_way, parts = self.k_way()
        if max(two_way.max(), k_way.max()) <= 1e-9:
            return None
        if k_way.max() > two_way.max():
            return np.minimum(parts, k_way.argmax() + 1)
        return self._has[:, two_way.argmax()].astype(np.int64)


def split(matrix: Matrix, costs: Costs) -> Ints:
    """Cluster the rows by Algorithm 1, and return each row's cluster number."""
    if not matrix.sum():
        return np.zeros(matrix.shape[0], np.int64)
    distinct_rows, row_sets = equal_rows(matrix)
    matrix = matrix[distinct_rows]
    distinct_columns, column_sets = equal_rows(transposed(matrix))
    matrix = matrix[:, distinct_columns]
    pages, terms = np.bincount(row_sets).astype(float), np.bincount(column_sets).astype(float)
    labels = np.zeros(len(distinct_rows), np.int64)
    clusters = 0
    stack: list[Ints] = [np.arange(len(distinct_rows))]
    while stack:
        rows = stack.pop()
        parts = Step(matrix[rows], pages[rows], terms, costs).best() if len(rows) > 1 else None
        if parts is None:
            labels[rows] = clusters
            clusters += 1
        else:
            stack.extend(rows[parts == part] for part in np.unique(parts))
    return labels[row_sets]
