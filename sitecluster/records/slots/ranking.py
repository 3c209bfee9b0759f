"""Choosing a table's columns: the largest parts of a page that are one value each, and then the fields within them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form, View, is_all_in
from sitecluster.records.slots.cuts import all_cuts_of
from sitecluster.records.slots.extents import share_within
from sitecluster.records.slots.features import Features, Judge
from sitecluster.records.slots.fitness import ENTRIES_OF_A_TEXT, LEAST_FILL, is_fit, is_fit_within
from sitecluster.records.slots.told import Told
from sitecluster.records.slots.weights import WEIGHTS
from sitecluster.records.slots.wording import wordings_of

Scored = tuple[float, Column]
# The labelled sets have almost no true column below this score.
_LEAST_SCORE = -5.0
# A column that only repeats a part of another ranks so much lower.
_FOR_A_PART = 2.0
# Two columns have the same text if each has this share of the other's.
_SAME = 0.98
# A line can be cut in endless ways. With all columns, only so many of the best ones are cut, and only so often.
_CUT_COLUMNS, _MOST_CUTS = 40, 2
_OF_DATA = (Form.METADATA, Form.DATA)


def score_of(features: Features) -> float:
    return WEIGHTS["bias"] + sum(WEIGHTS.get(name, 0) * value for name, value in features.items())


def _is_a_wrapper(column: Column) -> bool:
    """Whether a column is long, and its children have all of its text."""
    slot = column.slot
    is_long = column.form is Form.TEXT and column.size > LONGEST_LINE
    return is_long and slot is not None and bool(slot.children) and is_all_in(slot, slot.children)


def _is_a_measure(column: Column) -> bool:
    """Whether a list's entries are a number and its unit."""
    return all(values[0].isdecimal() and not values[-1].isdecimal() for values in column.values if values)


class Ranking:
    """The columns that a table may have, the best first."""

    def __init__(self, columns: Iterable[Column], judge: Judge, locale: str) -> None:
        self._all, self._judge, self._locale = list(columns), judge, locale

    def _score(self, column: Column) -> float:
        return score_of(self._judge.features(column))

    def _extent(self, column: Column) -> int:
        return self._judge.extents.varying_of(column)

    def _share(self, part: Column, whole: Column) -> float:
        return share_within(self._extent(part), self._extent(whole))

    @cached_property
    def fit(self) -> list[Column]:
        columns = (column for column in self._all if is_fit(column, self._judge.features(column)))
        return sorted(columns, key=self._score, reverse=True)

    def _preference(self, column: Column) -> tuple[object, ...]:
        """Of columns with the same text, a list is better than its joined text, but a text is better than its pieces."""
        tag = column.slot.first.tag if column.slot else ""
        is_of_paragraphs = tag in ENTRIES_OF_A_TEXT and max(map(len, column.firsts)) > LONGEST_LINE / 2
        is_a_list = (
            column.is_a_list
            and not is_of_paragraphs
            and not _is_a_measure(column)
            and column.form is Form.TEXT
        )
        as_a_list = (tag in ("li", "dt", "dd", "tr"), sum(map(len, column.values))) if is_a_list else ()
        return (
            as_a_list,
            not column.is_a_list,
            -self._judge.features(column).get("template text", 0),
            self._score(column),
        )

    def _distinct(self) -> Iterator[Scored]:
        """Yield one column for each stretch of text, the longest stretch first. It has the best score of its like."""
        like: dict[Column, list[Column]] = {}
        good = (column for column in self.fit if self._score(column) + WEIGHTS["labelled"] >= _LEAST_SCORE)
        for column in sorted(good, key=lambda column: -self._extent(column).bit_count()):
            same = (
                other
                for other in reversed(like)
                if min(self._share(other, column), self._share(column, other)) > _SAME
            )
            like.setdefault(next(same, column), []).append(column)
        for columns in like.values():
            best = max(columns, key=self._preference)
            best.namesakes = [twin for other in columns if other is not best for twin in other.every]
            yield max(map(self._score, columns)), best

    def _holds_any(self, column: Column, others: list[Column]) -> bool:
        """Whether a column is a wrapper of another. The lines before a block's first label become columns of their own."""
        holds = (self._share(other, column) > 0.5 >= self._share(column, other) for other in others)
        return any(holds) and not (column.form is Form.LEAD and column.size <= LONGEST_LINE)

    def _placed(self, taken: list[Column]) -> Iterator[Scored]:
        """Yield the columns whose text no larger one has, and at a lower score those that are fields within one."""
        outers = list(taken)
        for score, column in self._distinct():
            features = self._judge.features(column)
            holders = (outer for outer in outers if self._share(column, outer) > 0.5)
            holder = min(holders, key=lambda outer: self._extent(outer).bit_count(), default=None)
            if self._holds_any(column, taken):
                continue
            if not holder or is_fit_within(column, holder, features, self._share(holder, column)):
                outers.append(column)
                yield score - _FOR_A_PART * bool(holder and not features["labelled"]), column

    def _worded(self, taken: list[Column]) -> Iterator[Scored]:
        for score, column in self._placed(taken):
            wordings = list(wordings_of(column, self._locale))
            for wording in wordings:
                wholes = sum(source in wordings for source in wording.sources[1:])
                is_idle = wording.source and (wording.variety == 1 or wording.fill < LEAST_FILL)
                for_its_label = WEIGHTS["labelled"] * (wording.label != column.label)
                yield from [(score + for_its_label - _FOR_A_PART * wholes, wording)] * (not is_idle)

    def _good_ones(self, taken: list[Column]) -> list[Column]:
        scored = sorted(self._worded(taken), key=lambda pair: -pair[0])
        return [column for score, column in scored if score >= _LEAST_SCORE]

    def _retells(self, column: Column, other: Column) -> bool:
        """Whether a column is only most of another's prose, under the same label."""
        are_prose = min(column.size, other.size) > LONGEST_LINE / 2 and not (column.source or other.source)
        is_shared = are_prose and self._share(column, other) > _SAME and self._share(other, column) > 0.5
        return is_shared and column.label == other.label != ""

    def _is_new(self, column: Column, sources: Iterable[Told], chosen: set[Column]) -> bool:
        if column.view is View.LIST and column.source in chosen:
            return True
        is_a_copy = any(source.has_a_copy_of(column.values) for source in sources)
        return not is_a_copy and not any(self._retells(column, other) for other in chosen)

    def _new_ones(self, taken: list[Column], told: Told) -> Iterator[Column]:
        columns, chosen = self._good_ones(taken), set[Column]()
        # The visible page wins over its data.
        shown = Told(self._locale, (column.values for column in columns if column.form not in _OF_DATA))
        for column in columns:
            sources = (told, shown) if column.form in _OF_DATA else (told,)
            if self._is_new(column, sources, chosen):
                chosen.add(column)
                told.add(column.values)
                yield column

    def _only_joins_others(self, column: Column, told: Told) -> bool:
        """A label says that a text is one value, and an address is more than the name in it."""
        is_whole = self._judge.features(column).get("labelled") or column.form in (Form.ADDRESS, Form.PICTURE)
        return not is_whole and told.has_the_parts_of(column.values)

    def best(self, taken: list[Column], told: Told, room: int) -> list[Column]:
        """Return the best columns that say something new, and add them to what is told. `taken` have fields already."""
        best = list(islice(self._new_ones(taken, told), max(room, 0)))
        return [column for column in best if not self._only_joins_others(column, told)]

    def _whole_ones(self) -> Iterator[Column]:
        fit = set(self.fit)
        for column in sorted(self._all, key=self._score, reverse=True):
            if column in fit or (column.variety + (column.fill < 1) > 1 and not _is_a_wrapper(column)):
                yield column

    def others(self, best: list[Column]) -> list[Column]:
        """Return all that varies or has a label and is not among the best, and all ways to cut the better ones."""
        lines = dict.fromkeys((*(column.sources[-1] for column in best), *self.fit[:_CUT_COLUMNS]))
        cuts = (cut for line in lines for cut in all_cuts_of(line, self._locale, _MOST_CUTS))
        found = {column.values: column for column in best}
        known = len(found)
        for column in (*self._whole_ones(), *(cut for cut in cuts if cut.variety > 1)):
            found.setdefault(column.values, column)
        return list(found.values())[known:]
