"""The columns that have a fixed name on any site: an entity's name, and its body."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import takewhile
from math import sqrt
from operator import or_
from statistics import fmean, median

from sitecluster.page.text import folded
from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form, View, blocks_of
from sitecluster.records.slots.cuts import cuts_of
from sitecluster.records.slots.extents import share_within
from sitecluster.records.slots.features import Judge, aside_share
from sitecluster.records.slots.places import share
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.subject.subject import Subject

_LEAST_NAME_MERIT, _CUT_NAMES = 0.1, 5
# A body has so many characters on the usual page, and a line of so many.
_SHORTEST_BODY, _LINE_OF_PROSE = 200, 60
_USUAL = 0.8


def _words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", folded(text)))


def _starts(part: Column, whole: Column) -> bool:
    pairs = zip(part.values, whole.values, strict=True)
    is_telling = part.variety >= NEARLY_ALL * whole.variety
    return is_telling and all(ours and theirs[0].startswith(ours[0]) for ours, theirs in pairs if theirs)


def name_column(columns: Sequence[Column], pages: Sequence[Subject], locale: str) -> Column | None:
    """Return what differs on each page, and what its title, heading and metadata agree on."""
    titles = [_words_in(f"{page.layout.title} {page.declared.tag('og:title')}") for page in pages]
    spread = Counter(word for title in titles for word in title)
    constant = {word for word, count in spread.items() if count > max(1, _USUAL * len(pages))}
    declared = [folded(page.declared.text(page.things, "headline", "name", "title")) for page in pages]

    def evidence(number: int, text: str) -> float:
        words, title = _words_in(text), titles[number] - constant
        agreement = (
            len(words & titles[number])
            / max(1, len(words))
            * (0.6 + 0.4 * len(words & title) / max(1, len(title)))
        )
        return (
            agreement**2
            + 0.4 * (folded(text) == declared[number])
            + 0.3 * (text == pages[number].layout.name)
        )

    def merit(column: Column) -> float:
        shown = [
            twin
            for twin in (column, *column.twins)
            if twin.slot and twin.locator.text != "//title" and twin.form is not Form.METADATA
        ]
        tags = {
            outer.first.tag
            for twin in shown
            if twin.slot and twin.view in (None, View.CORE)
            for outer in twin.slot.lineage[:3]
        }
        said = fmean(evidence(number, values[0]) for number, values in enumerate(column.values) if values)
        boilerplate = fmean(
            len(constant & _words_in(text)) / max(1, len(_words_in(text))) for text in column.firsts
        )
        prominence = 0.6 if "h1" in tags else 0.25 if "h2" in tags else 0
        plainness = (0.8 if column.view else 1) if shown else 0.5
        return (
            column.fill
            * sqrt(column.variety / len(column.firsts))
            * (said + prominence - boilerplate * (not prominence))
            * plainness
        )

    def may_be_a_name(column: Column) -> bool:
        is_a_text = column.form not in (Form.ADDRESS, Form.PICTURE, Form.ICON) and not column.is_a_list
        return (
            is_a_text
            and column.fill > 0.5
            and column.variety > 1
            and column.size <= LONGEST_LINE
            and share("\n" in text for text in column.firsts) < 0.5
        )

    likeliest = sorted(filter(may_be_a_name, columns), key=merit, reverse=True)[:_CUT_NAMES]
    cuts = (
        cut for column in likeliest for cut in cuts_of(column, locale) if cut.view in (View.CORE, View.PART)
    )
    best = max([*likeliest, *filter(may_be_a_name, cuts)], key=merit, default=None)
    if not best or merit(best) <= _LEAST_NAME_MERIT:
        return None
    # What a heading holds after its own text, such as a year or a format, is another field.
    slots = {twin.slot for twin in best.every}
    rests = (
        c
        for c in columns
        if any(twin.form is Form.REST and twin.slot in slots for twin in c.every) and may_be_a_name(c)
    )
    return next((rest for rest in rests if _starts(rest, best)), best)


def body_column(columns: Iterable[Column], judge: Judge) -> Column | None:
    """Return the column with most prose that is in none of the template's smaller parts."""

    def is_prose(column: Column) -> bool:
        if (
            column.form not in (Form.TEXT, Form.REST)
            or column.is_a_list
            or not column.slot
            or column.fill <= 0.5
        ):
            return False
        longest = (max(map(len, text.split("\n"))) for text in column.firsts)
        return median(map(len, column.firsts)) >= _SHORTEST_BODY and median(longest) >= _LINE_OF_PROSE

    def merit(column: Column) -> float:
        features = judge.features(column)
        blocks = blocks_of(column.slot) if column.slot else []
        extent = judge.extents.of_column(column) & ~judge.extents.constant
        free = 1 - share_within(extent, reduce(or_, map(judge.extents.of_slot, blocks), 0))
        sizes = (
            sum(len(line) * (1 if len(line) >= _LINE_OF_PROSE else 0.3) for line in text.split("\n"))
            for text in column.firsts
        )
        doubts = (
            (1 - aside_share(features))
            * (1 - features["template text"])
            * (1 - 0.5 * features["holds heading"])
            * (1 - 0.9 * features["constant"])
        )
        return fmean(map(sqrt, sizes)) * column.fill * free * doubts

    best = max(filter(is_prose, columns), key=merit, default=None)
    return best if best and merit(best) > sqrt(_SHORTEST_BODY) / 4 else None


def lines_of_the_template(body: Column) -> list[str]:
    """Return the lines that nearly every body starts or ends with, such as "Share this"."""
    bodies = [text.split("\n") for text in body.firsts]
    spread = Counter(line for lines in bodies for line in set(lines))
    edges = (
        takewhile(lambda line: spread[line] > _USUAL * len(bodies), end)
        for lines in bodies
        for end in (lines, lines[::-1])
    )
    return sorted({line for edge in edges for line in edge})
