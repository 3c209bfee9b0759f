"""The form in which a table gives a column: without its label, as a list, or as the parts of its line."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from statistics import median

from sitecluster.page.sections import LONGEST_LABEL
from sitecluster.records.slots.columns import Column, Form, View
from sitecluster.records.slots.cuts import LONGEST_LINE, SHAPES, cuts_of
from sitecluster.records.slots.places import share
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.values.shapes import likeness_of

# Fewer different texts than this do not show a line's form.
_FEWEST_TEXTS = 3
_USUAL = 0.7
_TELLING_SHAPES = {SHAPES[name] for name in ("date", "time", "end_time")}
_MOST_WORDS_OF_A_NAME, _MOST_PARTS = 4, 5


def _is_without_its_label(core: Column, whole: Column) -> bool:
    """Words around a number are its unit, and stay."""
    if core.label != whole.label:
        return True
    is_on_all = all(core.words.strip() in text for text in whole.firsts)
    is_a_lead = (
        whole.firsts[0].startswith(core.words)
        and not whole.is_a_list
        and whole.slot is not None
        and 3 < core.size <= LONGEST_LABEL
        and not any(text[0].isdigit() for text in core.firsts)
    )
    return is_on_all and (is_a_lead or not any(map(str.isalnum, core.words)))


def _ranks_of_entries(column: Column) -> dict[str, set[int]]:
    ranks = defaultdict(set)
    for values in set(column.values):
        for rank, value in enumerate(values):
            ranks[value].add(rank)
    return ranks


def _has_levels(column: Column) -> bool:
    """Whether a list's entries each keep one rank from page to page, as those of a breadcrumb do."""
    lists = set(filter(None, column.values))
    spread, ranks = Counter(value for values in lists for value in set(values)), _ranks_of_entries(column)
    recurring = [value for value in spread if spread[value] > 1]
    has_a_root = Counter(values[0] for values in lists).most_common(1)[0][1] >= NEARLY_ALL * len(lists)
    are_unlike = likeness_of([value for values in list(lists)[:_MOST_PARTS] for value in values]) < _USUAL
    is_even = len(set(map(len, lists))) == 1 and (are_unlike or bool(recurring))
    is_short = median(map(len, lists)) <= _MOST_PARTS
    return is_short and (has_a_root or is_even) and all(len(ranks[value]) == 1 for value in recurring)


def _is_a_name(text: str) -> bool:
    words = text.split()
    return 1 < len(words) <= _MOST_WORDS_OF_A_NAME and words[0][0].isupper() and words[-1].istitle()


def _is_surely_a_list(column: Column) -> bool:
    """Whether the entries that a text was split into are of one kind: they change places, or are all names."""
    lists = {values for values in column.values if len(values) > 1}
    leading = {values[0] for values in column.values if values}
    entries = {value for values in column.values for value in values}
    is_evident = (
        share(leading.issuperset(values) for values in lists) > 0.5
        or share(map(_is_a_name, entries)) > NEARLY_ALL
    )
    return len(lists) >= _FEWEST_TEXTS and is_evident and max(map(len, entries)) <= LONGEST_LINE


def _may_be_a_list(column: Column) -> bool:
    """Whether the entries of the longer lists look like the values that stand alone."""
    alone = [values[0] for values in set(column.values) if len(values) == 1]
    entries = {value for values in column.values if len(values) > 1 for value in values}
    if min(len(alone), column.variety - len(alone)) < _FEWEST_TEXTS or max(map(len, entries)) > LONGEST_LABEL:
        return False
    size, is_upper = median(map(len, alone)), share(text[0].isupper() for text in alone) > _USUAL
    return (
        share(size / 2 <= len(entry) <= 2 * size and entry[0].isupper() >= is_upper for entry in entries)
        > _USUAL
    )


def _steady_parts(column: Column, cuts: list[Column]) -> list[Column]:
    """Return the parts at the surest separator that most texts have equally often."""
    parts = [cut for cut in cuts if cut.view in (View.PART, View.PHRASE)]
    for mark in dict.fromkeys(part.words for part in parts):
        count, texts = Counter(text.count(mark) for text in set(column.firsts)).most_common(1)[0]
        at_mark = [part for part in parts if part.words == mark][: count + 1]
        least = _USUAL if at_mark[0].view is View.PART else NEARLY_ALL
        is_a_word = mark.strip().isalpha()
        is_too_fine = at_mark[0].view is View.PHRASE and (
            not mark.islower() if is_a_word else bool(column.locator.cuts or column.label)
        )
        if 0 < count < _MOST_PARTS and not is_too_fine and texts >= least * len(set(column.firsts)):
            return at_mark
    return []


def wordings_of(column: Column, locale: str) -> Iterator[Column]:
    """Yield the columns that a table has for one. No text is lost among them but the template's own."""
    cuts = cuts_of(column, locale)
    cores = (cut for cut in cuts if cut.view is View.CORE and _is_without_its_label(cut, column))
    if core := next(cores, None):
        yield from wordings_of(core, locale)
    elif column.form is Form.ADDRESS:
        yield from [cut for cut in cuts if cut.view is View.SHAPE] or [column]
    elif column.is_a_list:
        levels = [
            cut for cut in cuts if cut.view is View.ENTRY and cut.locator.entry > 0 and _has_levels(column)
        ]
        yield from [column] * (len(levels) < max(map(len, column.values)))
        yield from (wording for level in levels for wording in wordings_of(level, locale))
    elif sure := next(
        filter(_is_surely_a_list, lists := [cut for cut in cuts if cut.view is View.LIST]), None
    ):
        yield sure
    else:
        yield from islice(filter(_may_be_a_list, lists), 1)
        yield from _line_and_parts(column, cuts if column.variety >= _FEWEST_TEXTS else [], locale)


def _line_and_parts(column: Column, cuts: list[Column], locale: str) -> Iterator[Column]:
    parts = _steady_parts(column, cuts)
    is_all_in_parts = (
        parts
        and parts[0].view is View.PART
        and all(text.count(parts[0].words) == len(parts) - 1 for text in column.firsts)
    )
    if not is_all_in_parts or column.label:
        yield column
    for part in parts:
        yield from wordings_of(part, locale)
    shapes = (
        cut
        for cut in cuts
        if cut.view is View.SHAPE and cut.locator.cuts[-1] in _TELLING_SHAPES and column.size <= LONGEST_LABEL
    )
    yield from (cut for cut in shapes if cut.fill >= _USUAL * column.fill and cut.size < column.size / 2)
