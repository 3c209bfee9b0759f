"""Telling a fetched page's template from its structure."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sitecluster.hashing import text_number
from sitecluster.page.terms import Terms

Ints = NDArray[np.int64]

_MAX_MISFIT = 0.2
"""A page is of no known template if more than this share of what it shows contradicts the nearest."""


class Profiles:
    """For each template, the share of its pages that have each structure term."""

    def __init__(self, structures: Sequence[dict[str, float]], sizes: Sequence[int]) -> None:
        shares = [{text_number(name): share for name, share in structure.items()} for structure in structures]
        self._terms = np.array(sorted(set().union(*shares)), np.uint32)
        table = np.zeros((len(self._terms), len(shares)), np.float32)
        for column, share in enumerate(shares):
            table[np.searchsorted(self._terms, np.array(list(share), np.uint32)), column] = list(
                share.values()
            )
        pages = np.minimum(np.maximum(sizes, 1), 50).astype(np.float32)
        chance = (table * pages + 0.1) / (pages + 0.2)
        self._odds = np.log(chance / (1 - chance))
        # A term that a template never showed says nothing by its absence, however few its pages are.
        self._baseline = (np.log(1 - chance) * (table > 0)).sum(axis=0)
        self._always = table >= 0.95
        self._never = table == 0
        self._always_count = self._always.sum(axis=0)
        self._telling = np.asarray(~self._always.all(axis=1))
        self._telling_count = (self._always & self._telling[:, None]).sum(axis=0)

    def _rows(self, terms: Terms) -> Ints:
        if not len(self._terms):
            return np.empty(0, np.int64)
        rows = np.minimum(np.searchsorted(self._terms, terms), len(self._terms) - 1)
        return np.asarray(rows[self._terms[rows] == terms])

    def _misfit(self, rows: Ints, terms: int, template: int) -> float:
        missing = int(self._always_count[template] - self._always[rows, template].sum())
        foreign = int(self._never[rows, template].sum()) + terms - len(rows)
        # Extra terms alone may be an optional block, so they weigh no more than the missing ones.
        wrong = missing + min(foreign, missing)
        telling = int(self._telling_count[template] or self._always_count[template])
        return wrong / (wrong + max(telling - missing, 0) + 5)

    def judge(self, terms: Terms, expected: int | None = None) -> tuple[int, bool]:
        """A page's template and whether it fits: the expected one if that fits, else the likeliest."""
        rows = self._rows(terms)
        if expected is not None and self._misfit(rows, len(terms), expected) <= _MAX_MISFIT:
            return expected, True
        likeliest = int((self._odds[rows].sum(axis=0) + self._baseline).argmax())
        return likeliest, self._misfit(rows, len(terms), likeliest) <= _MAX_MISFIT
