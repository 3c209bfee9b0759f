"""Telling a real change in a long text from what moves by itself: counters, teasers of other entities, and the order of words."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

from sitecluster.page.money import amounts_in
from sitecluster.page.page import Page
from sitecluster.records.wrapper import Field
from sitecluster.refresh.differences import WHOLE_NUMBERS, digest_of, timeless
from sitecluster.urls.tokens import without_numbers

# A counter has moved on so many entities since the last run, and stands with so many different numbers.
_FEWEST_MOVES = _FEWEST_NUMBERS = 3
# A number that also falls may be a stock, unless it moves on most pages and on so many.
_FEWEST_WITH_FALLS = 20
# A text of fewer lines is one value, and is judged as a whole.
_FEWEST_LINES = 3
_LONGEST_COUNTER, _LONGEST_TEASER = 80, 200
_WORD = re.compile(r"\w+")


def wording_of(page: Page) -> int:
    """Return a digest of what a page says of its own subject, without numbers and ages."""
    texts = (text for text, element in page.layout.texts if page.layout.is_own(element))
    return digest_of(sorted({without_numbers(timeless(text)) for text in texts}))


def _lines_of(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, inner in value.items():
            lines = list(_lines_of(inner))
            yield from lines if lines[1:] else (f"{name}: {line}" for line in lines)
    elif isinstance(value, list):
        yield from (line for entry in value for line in _lines_of(entry))
    elif value is not None:
        yield from filter(None, map(timeless, str(value).splitlines()))


def _counts_by_form(lines: list[str]) -> dict[str, list[int]]:
    """Return the whole numbers of the short lines, by their lines without them. An amount of money is no counter."""
    counts: dict[str, list[int]] = defaultdict(list)
    for line in lines if len(lines) >= _FEWEST_LINES else ():
        if (
            len(line) <= _LONGEST_COUNTER
            and (numbers := WHOLE_NUMBERS.findall(line))
            and not amounts_in(line)
        ):
            counts[WHOLE_NUMBERS.sub("#", line)] += [int(re.sub(r"\D", "", number)) for number in numbers]
    return counts


def _is_reordered(old: list[str], new: list[str]) -> bool:
    """Numbers must keep their order, as those of a score do."""
    before, after = (_WORD.findall(" ".join(lines)) for lines in (old, new))
    has_same_numbers = list(filter(str.isdecimal, before)) == list(filter(str.isdecimal, after))
    return sorted(old) == sorted(new) or (
        before != after and sorted(before) == sorted(after) and has_same_numbers
    )


class Rewording:
    """Learns the counters from all of a day's differences, and then judges each."""

    def __init__(self, names: Container[int]) -> None:
        """`names` are the digests of the entities' names."""
        self._names = names
        self._shown: Counter[str] = Counter()
        self._moves: Counter[str] = Counter()
        self._falls: set[str] = set()
        self._numbers: dict[str, set[int]] = defaultdict(set)

    def learn(self, old: Any, new: Any) -> None:
        """Take in one entity's text of yesterday and of today."""
        before, after = (_counts_by_form(list(_lines_of(value))) for value in (old, new))
        for form in before.keys() & after.keys():
            self._shown[form] += 1
            if before[form] != after[form] and len(before[form]) == len(after[form]):
                self._moves[form] += 1
                self._falls.update([form] * (sum(after[form]) < sum(before[form])))
                self._numbers[form].update((*before[form], *after[form])[: 4 * _FEWEST_NUMBERS])

    @cached_property
    def counters(self) -> set[str]:
        """The lines that count by themselves, with "#" for their numbers. They only rise, or move on most pages."""
        return {
            form
            for form, moves in self._moves.items()
            if moves >= _FEWEST_MOVES and len(self._numbers[form]) >= _FEWEST_NUMBERS
            if form not in self._falls or (2 * moves > self._shown[form] and moves >= _FEWEST_WITH_FALLS)
        }

    def is_a_counter(self, field: Field) -> bool:
        """Whether a field holds the number of a counter's line, whose label is its name."""
        labels = ("_".join(_WORD.findall(form.lower())) for form in self.counters)
        return field.type == "number" and field.name in labels

    def _are_teasers(self, lines: list[str]) -> bool:
        """A teaser begins with its entity's name."""
        return not lines or (self._names_among(lines[:1]) > 0 and max(map(len, lines)) <= _LONGEST_TEASER)

    def _names_among(self, lines: list[str]) -> int:
        return sum(digest_of(line) in self._names for line in lines)

    def is_a_change(self, field: Field, old: Any, new: Any) -> bool:
        counters = self.counters
        before, after = (
            [
                form if (form := WHOLE_NUMBERS.sub("#", line)) in counters else line
                for line in _lines_of(value)
            ]
            for value in (old, new)
        )
        if _is_reordered(before, after):
            return False
        if not field.is_prose or min(map(self._names_among, (before, after))) < 2:
            return True
        steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        return not all(
            kind == "equal" or (self._are_teasers(before[a:b]) and self._are_teasers(after[c:d]))
            for kind, a, b, c, d in steps
        )
