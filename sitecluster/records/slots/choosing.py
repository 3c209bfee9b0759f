"""Finding a field from its values in a few scopes. An example only chooses among the columns, or cuts one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from statistics import fmean

from sitecluster.page.html import Element, is_small
from sitecluster.page.shown import value_of
from sitecluster.page.text import text_of
from sitecluster.records.covering import ways_to
from sitecluster.records.locators import Locator, Markup, find
from sitecluster.records.slots.columns import Column, Form, View
from sitecluster.records.slots.cuts import all_cuts_of
from sitecluster.records.slots.example_cuts import cuts_to, splits_into
from sitecluster.records.slots.features import Judge, aside_share
from sitecluster.records.slots.fields import field_of, name_of
from sitecluster.records.slots.fitness import is_fit
from sitecluster.records.slots.places import share
from sitecluster.records.slots.ranking import score_of
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.told import letters_of
from sitecluster.records.subject.article import date_in
from sitecluster.records.values.comparing import KNOWN_LENGTH, closeness
from sitecluster.records.values.dates import spellings_of
from sitecluster.records.values.shapes import similarity
from sitecluster.records.wrapper import Field

_HOLDERS, _FINALISTS, _NEAREST, _PARTS_OF_A_VALUE = 8, 40, 3, 10
# How much each of these weighs beside the likeness of a column's other values to the example's.
_OF_BEING_RIGHT, _OF_RANK, _OF_NAME, _OF_VOTES, _OF_FITNESS = 4, 0.06, 0.3, 0.3, 0.25
# A cut may hold on the example alone, and most of all one that only the example suggests.
_COSTS = {
    View.CORE: 0.05,
    View.LIST: 0.05,
    View.ENTRY: 0.25,
    View.PART: 0.2,
    View.SHAPE: 0.3,
    View.PHRASE: 0.3,
    View.TAIL: 0.55,
}
# Columns whose merits differ by less are equally likely to be meant.
_TOO_CLOSE = 0.1
# A column fills in for another if they agree in this share of their scopes, and its further values are so like the example's.
_AGREEING, _ALIKE = 0.95, 0.5


def _words(text: str) -> set[str]:
    return {
        word.removesuffix("s")
        for word in re.findall(r"[^\W\d_]{2,}", re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower())
    }


def _names_of(column: Column, locale: str) -> set[str]:
    """Return the words that a person may call a column by. A page's main heading is its name or title."""
    is_the_heading = any(twin.slot and twin.slot.first.tag == "h1" for twin in column.every)
    return _words(name_of(column, locale) + " name title" * is_the_heading)


def _texts_of(element: Element) -> Iterator[tuple[str, str]]:
    """Yield an element's attributes and its text, each after the end of the XPath that finds it."""
    yield from ((f"/@{name}", text) for name, text in element.items() if name.replace("-", "").isalnum())
    if is_small(element, _PARTS_OF_A_VALUE):
        yield "", value_of(element)


def _ways_to_a_value(wanted: str, scope: Markup, locale: str) -> list[str]:
    """Return the XPaths to whatever has a value in a scope, the soundest first."""
    ways, top = dict[str, float](), None if scope.is_a_page else scope.top
    for element in scope.top.iter("*"):
        for ending, text in _texts_of(element):
            if text.strip() and (closeness(wanted, text, locale) or scope.absolute(text.strip()) == wanted):
                ways |= {way + ending: cost for way, cost in ways_to(element, top).items()}
    return sorted(ways, key=ways.__getitem__)


class Choice:
    """The columns that have an example's values, the likeliest first."""

    def __init__(
        self, name: str, wanted: Mapping[int, list[str]], is_a_list: bool, sample: Sample, judge: Judge
    ) -> None:
        """`wanted` has the values by the number of their scope."""
        self._name, self._wanted, self._is_a_list = name, wanted, is_a_list
        self._sample, self._judge = sample, judge
        self._models = [value for values in wanted.values() for value in values[:2]][:4]
        merits = {
            column: _OF_BEING_RIGHT * right + self._likelihood(column)
            for column in self._candidates()
            if (right := self._rightness(column))
        }
        finalists = sorted(merits, key=lambda column: -merits[column])[:_FINALISTS]
        support = _support({column: merits[column] for column in finalists})
        self._merits = {column: merits[column] + _OF_VOTES * support[column] for column in finalists}
        self.columns = sorted(finalists, key=lambda column: -self._merits[column])

    def _candidates(self) -> list[Column]:
        distinct = {
            column.values: column for column in reversed([*self._sample.columns, *self._cut_columns()])
        }
        return list(filter(self._rightness, distinct.values())) or self._found_in_place()

    def _closeness(self, number: int, found: Sequence[str], is_an_address: bool) -> float:
        wanted, scope, locale = self._wanted[number], self._sample.scopes[number], self._sample.locale
        found = list(map(scope.absolute, found)) if is_an_address and wanted[0].startswith("http") else found
        if not found or (len(found) > 1 and not self._is_a_list) or len(found) > 3 * len(wanted) + 2:
            return 0
        each = [max(closeness(entry, text, locale) for text in found) for entry in wanted]
        return (
            fmean(each) * min(len(wanted) / len(set(found)), 1) ** 2 if 2 * each.count(0) < len(each) else 0
        )

    def _rightness(self, column: Column) -> float:
        is_an_address = column.form is not Form.TEXT
        return fmean(self._closeness(number, column.values[number], is_an_address) for number in self._wanted)

    def _holders(self, number: int, text: str) -> list[Column]:
        """Return the columns with the least text around a value, and such ones that most scopes have."""
        letters, locale = letters_of(text[:KNOWN_LENGTH]), self._sample.locale
        day = "" if not spellings_of(text) else text

        def holds(value: str) -> bool:
            return letters in letters_of(value) or bool(
                day and closeness(day, date_in(value, locale), locale)
            )

        columns = (column for column in self._sample.columns if any(map(holds, column.values[number])))
        by_size = sorted(columns, key=lambda column: sum(map(len, column.values[number])))
        return list(dict.fromkeys((*by_size[: _HOLDERS // 2], *(c for c in by_size if c.fill > 0.5))))[
            :_HOLDERS
        ]

    def _cut_columns(self) -> Iterator[Column]:
        number, wanted = max(self._wanted.items(), key=lambda pair: len(pair[1]))
        holders = self._holders(number, wanted[0])
        usual = [cut for holder in holders for cut in all_cuts_of(holder, self._sample.locale)]
        yield from (cut for cut in usual if self._is_a_list or cut.view is not View.LIST)
        for holder in (*holders, *(cut for cut in usual if cut.view is View.ENTRY and cut.values[number])):
            yield from self._cut_as_in_the_example(holder, number)

    def _cut_as_in_the_example(self, holder: Column, number: int) -> Iterator[Column]:
        wanted = self._wanted[number]
        for cut in cuts_to(wanted[: 1 if holder.is_a_list else None], holder.values[number][0]):
            yield (part := holder.cut(View.TAIL, cut=cut) if cut else holder)
            if self._is_a_list and part.values[number]:
                splits = splits_into(wanted, part.values[number][0], part.firsts, self._sample.locale)
                yield from (part.cut(View.LIST, split=split) for split in sorted(splits))

    def _found_in_place(self) -> list[Column]:
        """Return the columns of an element or an attribute that has a value, where no slot has it apart from others."""
        number, (wanted, *_) = next(iter(self._wanted.items()))
        scopes, columns = self._sample.scopes, []
        for xpath in _ways_to_a_value(wanted, scopes[number], self._sample.locale)[:_FINALISTS]:
            way, form = (
                Locator("xpath", xpath),
                Form.ADDRESS if xpath.endswith(("href", "src")) else Form.ATTRIBUTE,
            )
            columns.append(Column(way, tuple(tuple(find(scope, way)) for scope in scopes), form))
        return columns

    def _likeness(self, values: Sequence[str]) -> float:
        return fmean(
            max(similarity(model[:KNOWN_LENGTH], value[:KNOWN_LENGTH]) for model in self._models)
            for value in values[:3]
        )

    def _likelihood(self, column: Column) -> float:
        """Return how likely a column is to be meant, by its other values, its place, its name and its cuts."""
        features = self._judge.features(column)
        is_named = not _words(self._name).isdisjoint(_names_of(column, self._sample.locale))
        is_shown = column.form not in (Form.METADATA, Form.DATA, Form.SCRIPT)
        fitness = is_fit(column.sources[-1], features) + 2 * is_shown - 2 * aside_share(features)
        return float(
            fmean(map(self._likeness, filter(None, column.values))) * column.fill**0.3
            + _OF_RANK * score_of(features)
            + _OF_NAME * (is_named + (self._is_a_list == column.is_a_list) / 2)
            + _OF_FITNESS * fitness
            - sum(map(self._cost_of_cut, column.sources))
        )

    def _cost_of_cut(self, column: Column) -> float:
        if not column.source or not column.view:
            return _COSTS[View.PART] * (column.form in (Form.LEAD, Form.REST))
        # A wanted list that is all of its block on the example's page is all such blocks on the others.
        is_alone = self._is_a_list and all(len(column.source.values[n]) == 1 for n in self._wanted)
        return _COSTS[column.view] + _COSTS[View.TAIL] * (column.view is View.ENTRY and is_alone)

    def _fills_in_for(self, other: Column, best: Column) -> bool:
        """Whether a column has the best one's values, and like ones where a page has another form."""
        further = [
            theirs for ours, theirs in zip(best.values, other.values, strict=True) if theirs and not ours
        ]
        is_own = aside_share(self._judge.features(other)) < 0.5 and len(set(further)) > len(further) / 2
        # What is cut out by its rank is something else on a page that lacks the value.
        is_by_rank = any(source.view in (View.ENTRY, View.TAIL) for source in other.sources)
        is_sound = is_own and not is_by_rank and _agrees_with(other, best)
        is_alike = is_sound and fmean(map(self._likeness, further)) > _ALIKE
        return is_alike and not self._strays_from(other, best)

    def _strays_from(self, other: Column, best: Column) -> bool:
        """Whether a column's further values stand under another label, which pages have beside the best one's."""
        lacking = [n for n, values in enumerate(best.values) if other.values[n] and not values]
        rivals = (
            rival
            for rival in self._sample.columns
            if best.label and rival.label not in ("", best.label) and not _agrees_with(rival, best)
        )
        return any(share(rival.values[n] == other.values[n] for n in lacking) > 0.5 for rival in rivals)

    def field(self) -> Field | None:
        if not self.columns:
            return None
        best = self.columns[0]
        field = field_of(best, self._name, self._sample.locale)
        for other in islice((c for c in self.columns if self._fills_in_for(c, best)), 1):
            field = replace(field, locators=[best.locator, other.locator], fill=round(other.fill, 2))
        return replace(field, many=field.many or self._is_a_list)

    def doubt(self) -> str:
        """Return a sentence if another column fits the example as well, and has other values elsewhere."""
        best, *others = self.columns
        for other in others:
            pairs = enumerate(zip(best.values, other.values, strict=True))
            differing = [
                (n, ours[0], theirs[0])
                for n, (ours, theirs) in pairs
                if ours and theirs and _are_unlike(ours[0], theirs[0])
            ]
            if self._merits[best] - self._merits[other] < _TOO_CLOSE and differing:
                number, ours, theirs = differing[0]
                return (
                    f"the example's {self._name!r} fits several columns: on {self._sample.scopes[number].url} it is taken to be "
                    f"{ours!r:.60}, and could be {theirs!r:.60}; give that page as a second example"
                )
        return ""


def _agrees_with(column: Column, other: Column) -> bool:
    """Whether a column has nearly all of another's values."""
    pairs = (pair for pair in zip(column.values, other.values, strict=True) if pair[1])
    return (
        share(list(map(letters_of, ours)) == list(map(letters_of, theirs)) for ours, theirs in pairs)
        >= _AGREEING
    )


def _are_unlike(one: str, other: str) -> bool:
    return letters_of(one) not in letters_of(other) and letters_of(other) not in letters_of(one)


def _support(merits: Mapping[Column, float]) -> dict[Column, float]:
    """Return how far the other good columns agree with each one. Where one slips on an odd page, they outvote it."""
    top, votes, totals = (
        max(merits.values(), default=0),
        defaultdict[object, float](float),
        defaultdict[int, float](float),
    )
    said = {
        column: [(n, tuple(map(letters_of, values))) for n, values in enumerate(column.values) if values]
        for column in merits
    }
    for column, merit in merits.items():
        for vote in said[column]:
            votes[vote] += (weight := 20 ** (merit - top))
            totals[vote[0]] += weight
    return {
        column: sum(votes[vote] / totals[vote[0]] for vote in said[column]) / len(column.values)
        for column in merits
    }


def nearest_texts(value: object, scope: Markup) -> str:
    """Return the end of a sentence that names the texts most like a value that a scope lacks."""
    lines = {line[:KNOWN_LENGTH] for line in text_of(scope.top).split("\n")}
    lines |= {label.text for label, *_ in scope.labels.by_key.values()}
    nearest = get_close_matches(str(value)[:KNOWN_LENGTH], sorted(lines), _NEAREST, cutoff=0)
    return (
        f"the nearest texts are {', '.join(f'{text!r:.80}' for text in nearest)}"
        if nearest
        else "it shows no text"
    )
