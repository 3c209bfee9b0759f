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
from urllib.parse import unquote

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


def _may_be_a_name(column: Column) -> bool:
    is_a_text = column.form not in (Form.ADDRESS, Form.PICTURE, Form.ICON) and not column.is_a_list
    is_a_line = column.size <= LONGEST_LINE and share("\n" in text for text in column.firsts) < 0.5
    return is_a_text and is_a_line and column.fill > 0.5 and column.variety > 1


def _is_shown(column: Column) -> bool:
    return column.slot is not None and column.locator.text != "//title" and column.form is not Form.METADATA


def _prominence(shown: list[Column]) -> float:
    slots = (twin.slot for twin in shown if twin.slot and twin.view in (None, View.CORE))
    tags = {outer.first.tag for slot in slots for outer in slot.lineage[:3]}
    return 0.6 if "h1" in tags else 0.25 * ("h2" in tags)


class _Titles:
    """What some pages' titles, headings and metadata say their names are."""

    def __init__(self, pages: Sequence[Subject]) -> None:
        self._pages = pages
        self._titles = [_words_in(f"{page.layout.title} {page.declared.tag('og:title')}") for page in pages]
        if all(title == self._titles[0] for title in self._titles):
            # The title is the site's, so only the words of its address say what a page is.
            paths = (_words_in(unquote(page.address.path)) for page in pages)
            self._titles = [set(filter(str.isalpha, words)) for words in paths]
        spread = Counter(word for title in self._titles for word in title)
        self._constant = {word for word, count in spread.items() if count > max(1, _USUAL * len(pages))}
        self._declared = [
            folded(page.declared.text(page.things, "headline", "name", "title")) for page in pages
        ]

    def _evidence(self, number: int, text: str) -> float:
        words, title = _words_in(text), self._titles[number]
        telling = title - self._constant
        agreement = len(words & title) / max(1, len(words))
        agreement *= 0.6 + 0.4 * len(words & telling) / max(1, len(telling))
        is_declared = folded(text) == self._declared[number]
        return agreement**2 + 0.4 * is_declared + 0.3 * (text == self._pages[number].layout.name)

    def merit(self, column: Column) -> float:
        shown = list(filter(_is_shown, column.every))
        said = fmean(self._evidence(n, values[0]) for n, values in enumerate(column.values) if values)
        words = map(_words_in, column.firsts)
        boilerplate = fmean(len(self._constant & found) / max(1, len(found)) for found in words)
        plainness = (0.8 if column.view else 1) if shown else 0.5
        variety = sqrt(column.variety / len(column.firsts))
        return column.fill * variety * (said + (_prominence(shown) or -boilerplate)) * plainness


def _heading_alone(name: Column, columns: Sequence[Column]) -> Column:
    """What a heading holds after its own text, such as a year or a format, is another field."""
    slots = {twin.slot for twin in name.every}
    rests = (c for c in columns if any(twin.form is Form.REST and twin.slot in slots for twin in c.every))
    return next((rest for rest in rests if _starts(rest, name)), name)


def _first_own_line(columns: Sequence[Column], judge: Judge) -> Column | None:
    """Return the first text of the pages that varies, if it is in words and differs on each."""
    varying = (column for column in columns if judge.extents.of_column(column))
    first = min(varying, key=lambda column: (judge.extents.start_of(column), column.size), default=None)
    if not first or first.variety < NEARLY_ALL * len(first.values) or first.label:
        return None
    return first if share(text[0].isalpha() for text in first.firsts) >= NEARLY_ALL else None


def name_column(
    columns: Sequence[Column], pages: Sequence[Subject], judge: Judge, locale: str
) -> Column | None:
    """Return what differs on each page, and what its title, heading and metadata agree on."""
    merit, lines = _Titles(pages).merit, list(filter(_may_be_a_name, columns))
    likeliest = sorted(lines, key=merit, reverse=True)[:_CUT_NAMES]
    cuts = (cut for line in likeliest for cut in cuts_of(line, locale) if cut.view in (View.CORE, View.PART))
    best = max([*likeliest, *filter(_may_be_a_name, cuts)], key=merit, default=None)
    if best and merit(best) > _LEAST_NAME_MERIT:
        return _heading_alone(best, lines)
    return _first_own_line([line for line in lines if line.fill >= NEARLY_ALL], judge)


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


def lines_of_the_template(texts: Iterable[str]) -> list[str]:
    """Return the lines that nearly every body starts or ends with, such as "Share this"."""
    bodies = [text.split("\n") for text in texts]
    spread = Counter(line for lines in bodies for line in set(lines))
    edges = (
        takewhile(lambda line: spread[line] > _USUAL * len(bodies), end)
        for lines in bodies
        for end in (lines, lines[::-1])
    )
    return sorted({line for edge in edges for line in edge})
