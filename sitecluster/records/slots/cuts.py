"""The columns that can be cut from another: a list's entries, the parts of a line, and a list within one text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from statistics import median

from sitecluster.page.money import is_price
from sitecluster.page.numbers import locale_named
from sitecluster.page.shown import escaped
from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form, View
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.subject.article import DATE_IN_TEXT
from sitecluster.records.values.dates import DAY_FIRST, as_date

_LONGEST_ENTRY = 60
_MOST_CUTS, _MOST_PARTS = 3, 6
MOST_LEVELS = 7
"""A longer list is not given entry by entry."""
# The shares of a column's texts that must have the template's words, a separator, and a list's separator.
_USUAL, _OFTEN, _SOMETIMES = 0.8, 0.4, 0.05
PIECES = re.compile(r"\w+|\W")
_SEPARATORS = (
    (View.PART, re.compile(r"\n")),
    (View.PART, re.compile(r"(?=( [^\w\s&+]{1,2} |[|·•]))")),
    (View.PHRASE, re.compile(r"(?=( [^\W\d_]{1,9}[:.]? ))")),
    (View.PHRASE, re.compile(r"[,;:] |[，：/]")),
)
_CLOCK = r"\d\d?[:h]\d\d(?: ?[AaPp]\.?[Mm]\b\.?)?"
SHAPES = {
    "date": f"({DATE_IN_TEXT.pattern})",
    "time": rf"(?<![\d:])({_CLOCK})",
    "end_time": rf"{_CLOCK}.*?(?<![\d:])({_CLOCK})",
    "year": r"(?<!\d)((?:1[5-9]|20)\d\d)(?!\d)",
    "number": r"(\d+(?:[.,]\d+)*)",
    "words": r"^(\D+)\d",
    "note": r"\(([^()]+)\)",
    "text": r"^(.+?)(?: ?\(|$)",
}
"""The parts of a line that their form sets apart, by what they are."""
SCHEMES = {"email": "^mailto:([^?]+)", "telephone": "^tel:(.+)"}
# Babel knows these too, and takes 10 MB to load their languages.
_AND = ("and", "und", "et", "y", "e", "en", "i", "и", "ve", "och")
_LIST_MARKS = (", ", "; ", "、", "，", " / ", " & ", " | ", " · ")


def _usual_start(texts: Sequence[list[str]]) -> list[str]:
    start: list[str] = []
    while True:
        sharing = (pieces for pieces in texts if pieces[: len(start)] == start)
        following = Counter(pieces[len(start)] for pieces in sharing if len(pieces) > len(start) + 1)
        piece, count = following.most_common(1)[0] if following else ("", 0)
        if count < _USUAL * len(texts):
            return start
        start.append(piece)


def _affixes(texts: Sequence[str]) -> tuple[str, str]:
    """Return the whole words that most texts begin and end with."""
    before = "".join(_usual_start([PIECES.findall(text[:LONGEST_LINE]) for text in texts]))
    after = "".join(_usual_start([PIECES.findall(text[-LONGEST_LINE:])[::-1] for text in texts])[::-1])
    before, after = re.sub(r"[^\s：]*$", "", before), re.sub(r"^\S*", "", after)
    return before * bool(before.strip()), after * bool(after.strip())


def _cores(column: Column, texts: Sequence[str]) -> Iterator[Column]:
    before, after = _affixes(texts)
    if label := re.match(r".*?[:：]\s*", before, re.DOTALL):
        before = label[0]
    if before:
        name = label[0].strip().rpartition("\n")[2] if label else ""
        yield replace(
            column.cut(View.CORE, cut=f"^(?:{escaped(before)})?(.*)"),
            label=name or column.label,
            words=before,
        )
    elif after:
        yield replace(column.cut(View.CORE, cut=f"^(.*?)(?:{escaped(after)})?$"), words=after)


def skipping(separator: str, count: int) -> str:
    """Return a regex for all up to a separator's nth place. It never backtracks, so no page can make it slow."""
    return f"(?>.*?{escaped(separator)})" * bool(count) + f"{{{count}}}" * (count > 1)


def part_at(separator: str, rank: int) -> str:
    """Return the regex for one part of a text. A negative rank counts from the end."""
    mark = escaped(separator)
    if rank < 0:
        return f"^.*{mark}(.*)" + f"{mark}.*" * (-rank - 1)
    return f"^{skipping(separator, rank)}(.*?)(?:{mark}|$)"


def _separators(texts: Sequence[str]) -> Iterator[tuple[View, str]]:
    """Yield the separators that many texts have, up to the first that most have. The surest kind comes first."""
    for view, pattern in _SEPARATORS:
        found = Counter(mark for text in texts for mark in dict.fromkeys(pattern.findall(text)))
        for mark, count in found.most_common(1):
            if count >= (_USUAL if mark.strip().isalpha() else _OFTEN) * len(texts):
                yield view, mark
            if count >= _USUAL * len(texts):
                return


def _parts(column: Column, texts: Sequence[str]) -> Iterator[Column]:
    for view, mark in _separators(texts):
        counts = [text.count(mark) + 1 for text in texts]
        size = max(int(median(counts)), 2)
        ranks = [*range(min(size, _MOST_PARTS)), *[-1, -2][: (size - 1) * (len(set(counts) - {1}) > 1)]]
        yield from (replace(column.cut(view, cut=part_at(mark, rank)), words=mark) for rank in ranks)
        if max(counts) > 2:
            yield column.cut(View.TAIL, cut=f"^.*?{escaped(mark)}(.*)")


def _shapes(column: Column, texts: Sequence[str]) -> Iterator[Column]:
    for shape in SHAPES.values():
        found = [match for text in texts if (match := re.search(shape, text)) and match[1] != text]
        if len(found) >= _OFTEN * len(texts):
            yield column.cut(View.SHAPE, cut=shape)


@cache
def _conjunctions(locale: str) -> frozenset[str]:
    """Return the words that end a list in the common languages and a page's own."""
    own = locale_named(locale).list_patterns["standard"]["end"].format("", "").strip(" ,")
    return frozenset(f" {word} " for word in (own, *_AND) if word)


def list_marks(texts: Sequence[str], locale: str) -> str:
    """Return a regex for what separates the entries of the lists in some texts."""
    marks = [mark for mark in _LIST_MARKS if any(mark in text for text in texts)]
    counts = Counter(word for word in sorted(_conjunctions(locale)) for text in texts if word in text)
    words = [f",?{word}" for word, _ in counts.most_common(1)]
    return "|".join((*words, *map(escaped, marks)))


def _lists(column: Column, texts: Sequence[str], locale: str) -> Iterator[Column]:
    for marks in filter(None, (r"\n" * any("\n" in text for text in texts), list_marks(texts, locale))):
        entries = [re.split(marks, text) for text in texts]
        sizes = Counter(map(len, entries))
        is_uneven = sizes.most_common(1)[0][1] < len(texts) and sizes[1] <= (1 - _SOMETIMES) * len(texts)
        are_short = (
            marks == r"\n" or median(len(entry) for found in entries for entry in found) <= _LONGEST_ENTRY
        )
        if is_uneven and are_short:
            yield column.cut(View.LIST, split=marks)


def _entries(column: Column) -> Iterator[Column]:
    """Yield a list's first and last entries. Siblings that have marks of their own go by those, and not by their rank."""
    are_fields = column.step is not None and column.step.is_of_fields and not column.step.is_an_entry
    if column.is_a_list and not column.source and not are_fields:
        sizes = [len(values) for values in column.values if values]
        is_even, size = Counter(sizes).most_common(1)[0][1] >= NEARLY_ALL * len(sizes), int(median(sizes))
        for rank in (*range(1, min(size, MOST_LEVELS) + 1), *[-1, -2][: size * (not is_even)]):
            yield column.cut(View.ENTRY, entry=rank)


def _is_one_value(text: str, locale: str) -> bool:
    return bool(
        is_price(text) or as_date(text, DAY_FIRST, locale) or text.startswith(("http://", "https://"))
    )


def _of_addresses(column: Column, texts: Sequence[str]) -> Iterator[Column]:
    for cut in SCHEMES.values():
        if any(re.match(cut, text) for text in texts):
            yield column.cut(View.SHAPE, cut=cut)


def _of_texts(column: Column, texts: Sequence[str], locale: str) -> Iterator[Column]:
    if (
        column.form is Form.PICTURE
        or len(texts) < 2
        or all(_is_one_value(text, locale) for text in texts[:5])
    ):
        return
    yield from (cores := list(_cores(column, texts)))
    if not column.is_a_list and all(core.label == column.label for core in cores):
        yield from _lists(column, texts, locale)
        yield from (*_parts(column, texts), *_shapes(column, texts)) if column.size <= LONGEST_LINE else ()


def cuts_of(column: Column, locale: str) -> list[Column]:
    """Return the columns that one cut makes of a column."""
    if column.view in (View.LIST, View.SHAPE) or len(column.locator.cuts) >= _MOST_CUTS:
        return []
    texts = list(dict.fromkeys(text for values in column.values for text in values[:3]))
    parts = _of_addresses(column, texts) if column.form is Form.ADDRESS else _of_texts(column, texts, locale)
    views = (*_entries(column), *parts)
    return [view for view in views if view.firsts and view.values != column.values]


def all_cuts_of(column: Column, locale: str, depth: int = _MOST_CUTS) -> Iterator[Column]:
    """Yield the columns that can be cut from one, and from those in turn."""
    for view in cuts_of(column, locale) if depth else ():
        yield view
        yield from all_cuts_of(view, locale, depth - 1)
