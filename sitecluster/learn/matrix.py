"""Pages' terms as a matrix, with a row per page and a column per term. A large one is sparse."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sitecluster.page.terms import Terms

# A matrix of up to so many cells is a plain array, which is quicker at that size and spares the import of scipy.
_DENSE_CELLS = 1 << 20
Matrix: TypeAlias = Any
Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]


def _matrix(columns: Ints, ends: Ints, width: int) -> Matrix:
    if len(ends) * width <= _DENSE_CELLS:
        matrix = np.zeros((len(ends), width), np.float32)
        matrix[np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)), columns] = 1
        return matrix
    return _sparse(columns, ends, width)


def _sparse(columns: Ints, ends: Ints, width: int) -> Matrix:
    from scipy import sparse

    starts = np.concatenate(([0], ends))
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(ends), width))


def dense(matrix: Matrix) -> NDArray[Any]:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def transposed(matrix: Matrix) -> Matrix:
    return matrix.T if isinstance(matrix, np.ndarray) else matrix.T.tocsr()


def filled_in_row(matrix: Matrix, row: int) -> tuple[Ints, Floats]:
    """The columns of a row that are not 0, and their values."""
    if isinstance(matrix, np.ndarray):
        return (columns := np.flatnonzero(matrix[row])), matrix[row, columns]
    cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[cells], matrix.data[cells]


def term_matrix(pages: Sequence[Terms], min_pages: int = 1) -> tuple[Matrix, Terms]:
    """The matrix over the terms that at least `min_pages` pages have, and those terms."""
    terms, counts = np.unique(np.concatenate([*pages, np.empty(0, np.uint32)]), return_counts=True)
    vocabulary = terms[counts >= min_pages]
    return matrix_over(pages, vocabulary), vocabulary


def matrix_over(pages: Sequence[Terms], vocabulary: Terms) -> Matrix:
    """The matrix over a sorted vocabulary; other terms are left out."""
    flat = np.concatenate([*pages, np.empty(0, np.uint32)])
    ends = np.cumsum([len(page) for page in pages], dtype=np.int64)
    if not len(vocabulary):
        return _matrix(np.empty(0, np.int64), np.zeros(len(pages), np.int64), 0)
    columns = np.minimum(np.searchsorted(vocabulary, flat), len(vocabulary) - 1)
    known = vocabulary[columns] == flat
    kept_before = np.concatenate(([0], np.cumsum(known)))
    return _matrix(columns[known], kept_before[ends], len(vocabulary))


def equal_rows(matrix: Matrix) -> tuple[Ints, Ints]:
    """The first row of each set of equal rows, and the number of every row's set."""
    # Sums of random whole numbers below 2**32 are exact in floats; two of them tell rows apart.
    salts = np.random.default_rng(0).integers(1, 1 << 32, (matrix.shape[1], 2)).astype(np.float64)
    sums = np.ascontiguousarray(matrix @ salts).view(np.complex128).ravel()
    _, first, sets = np.unique(sums, return_index=True, return_inverse=True)
    return first, sets


def sum_by_label(matrix: Matrix, labels: Ints) -> Matrix:
    """For each label, how many of its pages have each term."""
    if isinstance(matrix, np.ndarray):
        return (labels == np.arange(labels.max() + 1)[:, None]).astype(np.float32) @ matrix
    return _sparse(labels, np.arange(1, len(labels) + 1), int(labels.max()) + 1).T.tocsr() @ matrix
