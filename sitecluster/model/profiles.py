"""Telling a fetched page's template from its structure."""

from collections.abc import Sequence

import numpy as np

from sitecluster.terms.html import Terms, term_id

MAX_MISFIT = 0.2
"""A page is of no known template if more than this share of what it shows contradicts the nearest."""


class Profiles:
    """For each template, the share of its pages that have each structure term."""

    def __init__(self, structures: Sequence[dict[str, float]], sizes: Sequence[int]) -> None:
        shares = [{term_id(name): share for name, share in structure.items()} for structure in structures]
        self._terms = np.array(sorted(set().union(*shares)), np.uint32)
        table = np.zeros((len(self._terms), len(shares)), np.float32)
        for column, share in enumerate(shares):
            table[np.searchsorted(self._terms, np.array(list(share), np.uint32)), column] = list(share.values())
        pages = np.minimum(np.maximum(sizes, 1), 50).astype(np.float32)
        chance = (table * pages + 0.1) / (pages + 0.2)
        self._odds = np.log(chance / (1 - chance))
        # A term that a template never showed says nothing by its absence, however few its pages are.
        self._baseline = (np.log(1 - chance) * (table > 0)).sum(axis=0)
        self._always = table >= 0.95
        self._never = table == 0
        self._always_count = self._always.sum(axis=0)
        self._telling = ~self._always.all(axis=1)
        self._telling_count = (self._always & self._telling[:, None]).sum(axis=0)

    def judge(self, terms: Terms) -> tuple[int, bool]:
        """The likeliest template, and whether the page fits it."""
        best, misfit = self.nearest(terms)
        return best, misfit <= MAX_MISFIT

    def nearest(self, terms: Terms) -> tuple[int, float]:
        """The likeliest template by naive Bayes, and how badly the page fits it, from 0 to 1."""
        if not len(self._terms):
            return 0, 0.0
        rows = np.minimum(np.searchsorted(self._terms, terms), len(self._terms) - 1)
        rows = rows[self._terms[rows] == terms]
        best = int((self._odds[rows].sum(axis=0) + self._baseline).argmax())
        missing = int(self._always_count[best] - self._always[rows, best].sum())
        foreign = int(self._never[rows, best].sum()) + len(terms) - len(rows)
        # Extra terms alone may be an optional block, so they weigh no more than the missing ones.
        wrong = missing + min(foreign, missing)
        return best, wrong / (wrong + max(int(self._telling_count[best] or self._always_count[best]) - missing, 0) + 5)
