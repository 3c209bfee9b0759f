"""The form in which a table gives a column: without its label, as a list, or as the parts of its line."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from statistics import median

from sitecluster.page.numbers import as_number
from sitecluster.page.sections import LONGEST_LABEL
from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form, View
from sitecluster.records.slots.cuts import MOST_LEVELS, SHAPES, cuts_of
from sitecluster.records.slots.places import share
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.subject.article import DATE_IN_TEXT
from sitecluster.records.values.shapes import likeness_of

# Fewer different texts than this do not show a line's form.
_FEWEST_TEXTS = 3
_USUAL = 0.7
_TELLING_SHAPES = {SHAPES[name] for name in ("date", "time", "end_time")}
_MOST_WORDS_OF_A_NAME, _MOST_PARTS = 4, 5
# No mark within a date or between brackets separates two fields.
_ONE_VALUE = re.compile(rf"{DATE_IN_TEXT.pattern}|\([^()]*\)")


def _is_without_its_label(core: Column, whole: Column) -> bool:
    """Whether what was cut off is a label, a mark, or words that lead up to a name. Words around a number are its unit."""
    if core.view is not View.CORE:
        return False
    if core.label != whole.label or not all(core.words.strip() in text for text in whole.firsts):
        return core.label != whole.label
    is_a_name = 3 < core.size <= LONGEST_LABEL and not any(map(re.compile(r"\d").match, core.firsts))
    is_led_up_to = whole.firsts[0].startswith(core.words) and whole.is_a_line and whole.slot is not None
    return (is_a_name and is_led_up_to) or not any(map(str.isalnum, core.words))


def _keep_their_ranks(lists: set[tuple[str, ...]]) -> list[bool]:
    """Return, for each entry that several lists have, whether it has one rank in all of them."""
    ranks = defaultdict(list)
    for values in lists:
        for value in set(values):
            ranks[value].append(values.index(value))
    return [len(set(found)) == 1 for found in ranks.values() if len(found) > 1]


def _has_levels(column: Column) -> bool:
    """Whether a list's entries each keep one rank from page to page, as those of a breadcrumb do."""
    lists = set(filter(None, column.values))
    keep, size = _keep_their_ranks(lists), median(map(len, lists))
    if (keep and share(keep) <= _USUAL) or "\n" in "".join(chain(*lists)):
        return False
    if column.has_a_fixed_end:
        return size <= MOST_LEVELS
    are_unlike = likeness_of(list(chain(*sorted(lists)[:_MOST_PARTS]))) < _USUAL
    return size <= _MOST_PARTS and len(set(map(len, lists))) == 1 and (are_unlike or bool(keep))


def _is_a_name(text: str) -> bool:
    words = text.split()
    return 1 < len(words) <= _MOST_WORDS_OF_A_NAME and words[0][0].isupper() and words[-1].istitle()


def _is_surely_a_list(column: Column) -> bool:
    """Whether the entries that a text was split into are of one kind: they change places, or are all names."""
    lists, entries = {values for values in column.values if len(values) > 1}, set(chain(*column.values))
    change_places = share(map(set(column.firsts).issuperset, lists)) > 0.5
    is_evident = change_places or share(map(_is_a_name, entries)) > NEARLY_ALL
    return len(lists) >= _FEWEST_TEXTS and is_evident and max(map(len, entries)) <= LONGEST_LINE


def _may_be_a_list(column: Column) -> bool:
    """Whether the entries of the longer lists look like the values that stand alone."""
    alone = [values[0] for values in set(column.values) if len(values) == 1]
    if min(len(alone), column.variety - len(alone)) < _FEWEST_TEXTS:
        return False
    size, is_upper = median(map(len, alone)), share(text[0].isupper() for text in alone) > _USUAL
    entries = {value for values in column.values if len(values) > 1 for value in values}
    alike = (
        size / 2 <= len(entry) <= min(2 * size, LONGEST_LABEL) and entry[0].isupper() >= is_upper
        for entry in entries
    )
    return share(alike) > _USUAL


def _separates(part: Column, count: int) -> bool:
    """Whether a mark that stands so often in a line is between fields. One comma is as often inside a date or a place."""
    assert part.source
    if share(part.words in "".join(_ONE_VALUE.findall(text)) for text in part.source.firsts) > 1 - _USUAL:
        return False
    if part.words.strip().isalpha():
        return (
            part.words.islower() and part.source.size <= 2 * LONGEST_LABEL and part.variety >= _FEWEST_TEXTS
        )
    return part.view is View.PART or count > 1 or not (part.source.locator.cuts or part.label)


def _steady_parts(column: Column, cuts: list[Column]) -> list[Column]:
    """Return the parts at the surest separator that most texts have equally often."""
    texts, by_mark = set(column.firsts), defaultdict(list)
    for cut in (cut for cut in cuts if cut.view in (View.PART, View.PHRASE)):
        by_mark[cut.words].append(cut)
    for mark, parts in by_mark.items():
        count, having = Counter(text.count(mark) for text in texts).most_common(1)[0]
        is_steady = having >= (_USUAL if parts[0].view is View.PART else NEARLY_ALL) * len(texts)
        if (
            0 < count < _MOST_PARTS
            and is_steady
            and all(_separates(part, count) for part in parts[: count + 1])
        ):
            return _with_their_captions(parts[: count + 1])
    return []


def _with_their_captions(parts: list[Column]) -> list[Column]:
    """Where numbers and fixed words take turns, as in "59 / Posts / 11 / Topics", each word says what its number counts."""
    numbers, words = parts[::2], parts[1::2]
    are_numbers = all(as_number(text) is not None for part in numbers for text in part.firsts)
    if are_numbers and len(numbers) == len(words) and all(part.variety == 1 for part in words):
        parts[::2] = (replace(part, label=word.firsts[0]) for part, word in zip(numbers, words, strict=True))
    return parts


def _is_a_value_within(cut: Column, line: Column) -> bool:
    """Whether a cut is a day or a time in a short line, or a number with a word for what it counts."""
    if cut.view is View.CORE:
        return line.firsts[0].endswith(cut.words) and all(as_number(text) is not None for text in cut.firsts)
    is_telling = cut.view is View.SHAPE and cut.locator.cuts[-1] in _TELLING_SHAPES
    return is_telling and cut.fill >= _USUAL * line.fill and 2 * cut.size < line.size <= LONGEST_LABEL


def _is_replaced_by(parts: list[Column], line: Column) -> bool:
    """Whether some parts are all of a line, symbols separate them, and no label of the line is lost."""
    if not parts or parts[0].view is View.PHRASE or parts[0].label == line.label != "":
        return False
    return all(text.count(parts[0].words) == len(parts) - 1 for text in line.firsts)


def _of_a_line(column: Column, cuts: list[Column], locale: str) -> Iterator[Column]:
    lists = [cut for cut in cuts if cut.view is View.LIST]
    if sure := next(filter(_is_surely_a_list, lists), None):
        yield sure
        return
    parts = _steady_parts(column, cuts)
    if not _is_replaced_by(parts, column):
        yield column
    yield from islice(filter(_may_be_a_list, lists), 1)
    yield from (wording for part in parts for wording in wordings_of(part, locale))
    yield from (cut for cut in cuts if _is_a_value_within(cut, column))


def _of_a_list(column: Column, cuts: list[Column], locale: str) -> Iterator[Column]:
    levels = [cut for cut in cuts if cut.view is View.ENTRY] if _has_levels(column) else []
    if sum(level.locator.entry > 0 for level in levels) < max(map(len, column.values)):
        yield column
    yield from (wording for level in levels for wording in wordings_of(level, locale))


def wordings_of(column: Column, locale: str) -> Iterator[Column]:
    """Yield the columns that a table has for one. No text is lost among them but the template's own."""
    cuts = cuts_of(column, locale)
    if core := next((cut for cut in cuts if _is_without_its_label(cut, column)), None):
        yield from wordings_of(core, locale)
    elif column.form is Form.ADDRESS:
        yield from [cut for cut in cuts if cut.view is View.SHAPE] or [column]
    elif column.is_a_list:
        yield from _of_a_list(column, cuts, locale)
    else:
        yield from _of_a_line(column, cuts if column.variety >= _FEWEST_TEXTS else [], locale)
