"""Choosing a table's columns: the largest parts of a page that are one value each, and then the fields within them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from sitecluster.page.html import HEADINGS
from sitecluster.page.sections import LONGEST_LABEL
from sitecluster.page.text import INLINE
from sitecluster.records.slots.columns import Column, Form, View, fixtures_of, is_all_in
from sitecluster.records.slots.cuts import LONGEST_LINE, all_cuts_of
from sitecluster.records.slots.extents import share_within
from sitecluster.records.slots.features import Features, Judge, aside_share
from sitecluster.records.slots.told import Told
from sitecluster.records.slots.weights import WEIGHTS
from sitecluster.records.slots.wording import wordings_of
from sitecluster.records.subject.article import date_in

_LEAST_SCORE, _LEAST_FILL = float(__import__("os").environ.get("LS", -1)), 0.1
# A column that only repeats a part of another ranks so much lower.
_FOR_A_PART = 1.5
_MOST, _SAME, _BLOCKS_OF_A_TEXT = 0.8, 0.98, 0.1
# A line can be cut in endless ways. With all columns, only so many of the best ones are cut.
_CUT_COLUMNS = 40
_STATES_OF_AN_ICON = 6
_ENTRIES_OF_A_TEXT = ("p", "div", "ul", "ol", "section", "table")


def score_of(features: Features) -> float:
    return WEIGHTS["bias"] + sum(WEIGHTS.get(name, 0) * value for name, value in features.items())


def _is_a_block(column: Column, features: Features) -> bool:
    """Whether a column has several of the template's values."""
    step = column.slot.step if column.slot else None
    if step and step.is_a_list and not step.is_entered and not column.twins:
        return True
    most = (
        0.5
        if features["labelled"]
        else 1
        if column.is_a_list and step and step.is_an_entry
        else _BLOCKS_OF_A_TEXT
    )
    return features["composite"] > most or features["holds labels"] > 0.5


def _is_the_templates(column: Column, features: Features) -> bool:
    """A text that never varies is a value only if a label calls it one, or if only some pages have it, as a badge."""
    is_its_text, is_a_line = (
        features["template text"] > _MOST,
        "\n" not in column.firsts[0] and not column.is_a_list,
    )
    has_a_label = (
        features["labelled"] and is_a_line and column.size <= LONGEST_LINE and not features["is a label"]
    )
    if column.variety > 1:
        return (
            is_its_text
            and not has_a_label
            and not features["in title"]
            and (column.variety <= 3 or not is_a_line)
        )
    is_under_a_heading = column.slot is not None and column.slot.locator.tag in HEADINGS
    is_a_badge = (
        features["named"]
        and column.form is Form.TEXT
        and column.fill < _MOST
        and not is_its_text
        and is_a_line
        and column.slot is not None
        and next(column.slot.first.iter("a", "button"), None) is None
    )
    return aside_share(features) > 0.5 or not ((has_a_label and not is_under_a_heading) or is_a_badge)


def may_be_in_a_table(column: Column, features: Features) -> bool:
    """Whether a column is one value of its entity that a visitor sees, or that its data declares."""
    if column.fill < _LEAST_FILL or column.locator.text == "//title":
        return False
    if not column.slot or column.form is Form.METADATA:
        return column.variety > 1 and (column.form is not Form.METADATA or bool(features["of the subject"]))
    if column.form is Form.ICON and column.variety > _STATES_OF_AN_ICON and not column.label:
        return False
    is_a_tip = (
        column.locator.text.endswith("@title")
        and column.form is Form.ATTRIBUTE
        and not date_in(column.firsts[0])
    )
    if is_a_tip or features.get("leads within", 0) > 0.5:
        return False
    # A labelled link to a like page says what an entity is a part of, unless it is the next page each time.
    is_a_relation = features["labelled"] and (column.size > LONGEST_LABEL or features["variety"] < _MOST)
    is_of_others = features.get("of neighbours", 0) > 0.5 and not is_a_relation
    return not (
        is_of_others
        or features["one of many"]
        or _is_a_block(column, features)
        or _is_the_templates(column, features)
    )


def _is_a_field_within(inner: Column, outer: Column, features: Features, share_of_outer: float) -> bool:
    """Whether a column is worth having beside one that holds it: it has a label, or is a steady part of the template."""
    slot = inner.slot
    if features["labelled"] or not slot or not slot.step or not slot.parent:
        return inner.fill >= 0.5 or (not features["prose"] and outer.size <= LONGEST_LINE * 4)
    if inner.fill < _MOST * outer.fill or features["constant"] or inner.form is Form.LEAD:
        return False
    if slot.step.is_a_list and slot.step.is_an_entry and slot.first.tag not in _ENTRIES_OF_A_TEXT:
        is_a_paragraph = any("\n" in text for text in outer.firsts)
        return (share_of_outer > _MOST and (is_a_paragraph or not outer.is_a_list)) or (
            slot.first.tag == "li" and not outer.label and not outer.is_a_list
        )
    is_a_fixture = slot in fixtures_of(slot.parent) or inner.form is Form.REST
    if outer.is_a_list:
        return (
            inner.is_a_list
            and is_a_fixture
            and slot.count >= _MOST * sum(map(len, outer.values))
            and inner.form is Form.TEXT
        )
    if outer.size <= LONGEST_LINE:
        return not features["in an entry"] and not inner.is_a_list
    return (
        is_a_fixture
        and bool(features["named"])
        and not features["in an entry"]
        and not inner.is_a_list
        and inner.form is Form.TEXT
        and slot.first.tag not in INLINE
    )


class Ranking:
    """The columns that a table may have, the best first."""

    def __init__(self, columns: Iterable[Column], judge: Judge, locale: str) -> None:
        self._all, self._judge, self._locale = list(columns), judge, locale
        self._varying = ~judge.extents.constant

    def _score(self, column: Column) -> float:
        return score_of(self._judge.features(column))

    def _extent(self, column: Column) -> int:
        extent = self._judge.extents.of_column(column)
        return extent & self._varying or extent

    @cached_property
    def fit(self) -> list[Column]:
        columns = (column for column in self._all if may_be_in_a_table(column, self._judge.features(column)))
        return sorted(columns, key=self._score, reverse=True)

    def _preference(self, column: Column) -> tuple[object, ...]:
        """Of columns with the same text, a list is better than its joined text, but a text is better than its paragraphs."""
        assert column.slot
        is_of_paragraphs = (
            column.slot.first.tag in _ENTRIES_OF_A_TEXT and max(map(len, column.firsts)) > LONGEST_LINE / 2
        )
        entries = sum(map(len, column.values)) * (
            column.is_a_list and not is_of_paragraphs and column.form is Form.TEXT
        )
        return (
            entries,
            not column.is_a_list,
            -self._judge.features(column)["template text"],
            self._score(column),
        )

    def _distinct(self) -> list[tuple[float, Column]]:
        """Return one column for each stretch of text, the longest stretch first. It has the best score of its like."""
        like: dict[Column, list[Column]] = {}
        for column in sorted(self.fit, key=lambda column: -self._extent(column).bit_count()):
            extent = self._extent(column)
            first = next(
                (
                    c
                    for c in like
                    if extent
                    and share_within(self._extent(c), extent) > _SAME < share_within(extent, self._extent(c))
                ),
                column,
            )
            like.setdefault(first, []).append(column)
        found = []
        for columns in like.values():
            best = max(columns, key=self._preference) if columns[1:] else columns[0]
            best.namesakes = [twin for other in columns if other is not best for twin in other.every]
            found.append((max(map(self._score, columns)), best))
        return found

    def _placed(self, taken: list[Column]) -> Iterator[tuple[float, Column]]:
        """Yield the columns whose text no larger one has, and at a lower score those that are fields within one."""
        outers = list(taken)
        for score, column in self._distinct():
            extent, features = self._extent(column), self._judge.features(column)
            overlaps = {outer: share_within(extent, self._extent(outer)) for outer in outers}
            holders = sorted(
                (outer for outer in outers if overlaps[outer] > 0.5),
                key=lambda outer: -self._extent(outer).bit_count(),
            )
            if (
                any(
                    share_within(self._extent(outer), extent) > 0.5 and overlaps[outer] <= 0.5
                    for outer in taken
                )
                or score < _LEAST_SCORE - WEIGHTS["labelled"]
            ):
                continue
            if not holders or _is_a_field_within(
                column, holders[-1], features, share_within(self._extent(holders[-1]), extent)
            ):
                outers.append(column)
                yield score - _FOR_A_PART * bool(holders and not features.get("labelled")), column

    def _worded(self, taken: list[Column]) -> list[tuple[float, Column]]:
        found = []
        for score, column in self._placed(taken):
            wordings = list(wordings_of(column, self._locale))
            for wording in wordings:
                repeated = sum(source in wordings for source in wording.sources[1:])
                found.append(
                    (
                        score
                        + WEIGHTS["labelled"] * (wording.label != column.label)
                        - _FOR_A_PART * repeated,
                        wording,
                    )
                )
        # The visible page wins over its data.
        shown = Told(self._locale)
        for _, column in found:
            if self._extent(column):
                shown.add(column.values)
        found = [
            (score, c)
            for score, c in found
            if c.form not in (Form.METADATA, Form.DATA) or not shown.has_a_copy_of(c.values)
        ]
        return sorted(found, key=lambda pair: -pair[0])

    def best(self, taken: list[Column], told: Told, room: int) -> list[Column]:
        """Return the best columns that say something new, and add them to what is told. `taken` have fields already."""

        chosen: set[Column] = set()

        def new_ones() -> Iterator[Column]:
            for score, column in self._worded(taken):
                is_idle = column.source and (column.variety == 1 or column.fill < _LEAST_FILL)
                if (
                    score >= _LEAST_SCORE
                    and not is_idle
                    and (
                        (column.source in chosen and column.view is View.LIST)
                        or not told.has_a_copy_of(column.values)
                    )
                ):
                    chosen.add(column)
                    told.add(column.values)
                    yield column

        return list(islice(new_ones(), max(room, 0)))

    def others(self, best: list[Column]) -> list[Column]:
        """Return all that varies or has a label and is not among the best, and all ways to cut the better ones."""
        by_rank = sorted(self._all, key=self._score, reverse=True)
        shown = [c for c in by_rank if c.variety > 1 or c.fill < 1 or self._judge.features(c).get("labelled")]
        whole = [column for column in shown if column in self.fit or not _is_a_wrapper(column)]
        lines = dict.fromkeys((*(column.sources[-1] for column in best), *whole[:_CUT_COLUMNS]))
        cuts = (
            cut
            for line in lines
            for cut in all_cuts_of(line, self._locale)
            if cut.variety > 1 and len(cut.sources) <= 3
        )
        found = {column.values: column for column in reversed([*best, *whole, *cuts])}
        return [column for column in reversed(found.values()) if column not in best]


def _is_a_wrapper(column: Column) -> bool:
    """Whether a column is long, and its children have all of its text."""
    slot = column.slot
    is_long = column.form is Form.TEXT and column.size > LONGEST_LINE
    return is_long and slot is not None and bool(slot.children) and is_all_in(slot, slot.children)
