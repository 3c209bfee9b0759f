"""Cutting an example's value out of a longer text, in ways that may hold on other pages."""

import re
from collections.abc import Iterator, Sequence

from sitecluster.page.shown import escaped, tidy
from sitecluster.records.slots.columns import LONGEST_LINE
from sitecluster.records.slots.cuts import PIECES, list_marks, skipping

# A value is not found by counting more separators than this, nor by the form of more pieces.
_MOST_PARTS = 6


def _starts(before: str) -> Iterator[str]:
    """Yield regexes for what stands before a value: its last words, or so many separators."""
    if not before.strip():
        yield "^"
        return
    pieces = PIECES.findall(before[-LONGEST_LINE:])
    marks = {"".join(pieces[-count:]) for count in (1, 2, 3, 4, 6)}
    for mark in (mark for mark in marks if before.count(mark) <= _MOST_PARTS):
        yield from (f"^{skipping(mark, before.count(mark))}", f"^(?>.*{escaped(mark)})")


def _ends(value: str, after: str) -> Iterator[str]:
    """Yield regexes that take a value: up to the next words, over so many separators, or up to the last one."""
    if not after.strip():
        yield "(.*)"
        return
    pieces = PIECES.findall(after[:LONGEST_LINE])
    for mark in ("".join(pieces[:count]) for count in (1, 2, 3, 4)):
        yield f"(.*){escaped(mark)}"
        if value.count(mark) <= _MOST_PARTS:
            yield f"({skipping(mark, value.count(mark))}.*?)(?:{escaped(mark)}|$)"


def _form_of(value: str) -> str:
    """Return a regex for texts with the same runs of digits and letters."""
    runs = re.findall(r"(\d+)|([^\W\d_]+)|(\s+)|(.)", value)
    return "".join(
        r"\d++" if digits else r"[^\W\d_]++" if word else r"\s*" if gap else escaped(mark)
        for digits, word, gap, mark in runs
    )


def _spelled(words: Sequence[str]) -> str:
    return r"\s*".join(map(re.escape, words))


def _span_of(values: Sequence[str], text: str) -> tuple[int, int] | None:
    """Return where a stretch with some values starts and ends in a text, whatever its spaces and its letter case."""
    first, last = (re.findall(r"\w+|[^\w\s]", value) for value in (values[0], values[-1]))
    start, end = _spelled(first[: 2 * _MOST_PARTS]), _spelled(last[-2 * _MOST_PARTS :])
    # Words of Chinese or Japanese have no spaces between them.
    for before, after in ((r"(?<!\w)", r"(?!\w)"), ("(?<![a-z])", "(?![a-z])")):
        opening = re.search(before + start + after, text, re.IGNORECASE)
        if closing := opening and re.compile(end + after, re.IGNORECASE).search(text, opening.start()):
            return opening.start(), closing.end()
    return None


def _cuts_between(before: str, value: str, after: str) -> set[str]:
    cuts = {start + end for start in _starts(before) for end in _ends(value, after)}
    has_a_form = len(value.split()) < _MOST_PARTS and re.search(r"\d", value)
    return (
        cuts | {f"({_form_of(value)})"}
        if has_a_form and len(before + value + after) <= LONGEST_LINE
        else cuts
    )


def cuts_to(values: Sequence[str], text: str) -> Iterator[str]:
    """Yield the regexes that cut the stretch with some values out of a text. An empty one stands for all of the text."""
    if not (span := _span_of(values, text)):
        return
    before, value, after = text[: span[0]], text[slice(*span)], text[span[1] :]
    for cut in sorted(_cuts_between(before, value, after), key=lambda cut: (len(cut), cut)):
        if (found := re.search(cut, text, re.DOTALL)) and tidy(found[1]) == tidy(value):
            yield "" if cut == "^(.*)" else cut


def splits_into(entries: Sequence[str], text: str, others: Sequence[str], locale: str) -> set[str]:
    """Return regexes for the separators of a list that a text holds: its own, and those that the other texts have too."""
    gaps = re.split("|".join(map(re.escape, sorted(entries, key=len, reverse=True))), text)[1:-1]
    own = "|".join(map(escaped, sorted(set(filter(None, gaps)), key=len, reverse=True)))
    usual = list_marks(others, locale)
    return {own, usual, "|".join(filter(None, (own, usual)))} - {""}
