"""Which texts are a template's labels. Labels stand side by side on a page, while values take each other's place."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median_low
from typing import NamedTuple
from unicodedata import category

from sitecluster.page.html import HEADINGS, first_class, lineage
from sitecluster.page.sections import SPELLINGS, Label, places_after, section_at
from sitecluster.page.text import INLINE
from sitecluster.records.locators import Locator, Markup
from sitecluster.records.slots.steps import NEARLY_ALL

_CAPTIONS = frozenset((*HEADINGS[1:], "dt", "th", "label", "legend", "caption", "summary"))
_STRESSES = frozenset(("b", "strong"))
_MOST_WORDS, _OPENING_BRACKET = 7, "Ps"
# A caption on this share of the pages may be that of an optional field.
_OPTIONAL = 0.25
# Two labels that never share a page are spellings of one, such as "Author" and "Authors", if they start so alike.
_SAME_START, _ENDING = 0.75, 3
_LOOKED_AT_SCOPES, _COMPARED_ANCESTORS = 9, 2


class Heading(NamedTuple):
    """A label of the template, and its first place in each scope that has it."""

    locator: Locator
    labels: dict[int, Label]

    @property
    def text(self) -> str:
        return self.locator.text.partition(SPELLINGS)[0]


def _tags_around(label: Label) -> list[str]:
    """Return the tags of a label's inline holders, and that of its block."""
    holders = lineage(label.holder, 3)
    inline = list(takewhile(lambda holder: holder.tag in INLINE, holders))
    return [str(holder.tag) for holder in holders[: len(inline) + 1]]


def _markup_of(label: Label) -> object:
    is_first = label.previous is None, label.holder.tag == "td" and label.holder.getprevious() is None
    return is_first, *((holder.tag, first_class(holder)) for holder in lineage(label.holder, 1))


def _may_be_a_label(label: Label) -> bool:
    is_short = len(label.text.split()) <= _MOST_WORDS and SPELLINGS not in label.text
    is_whole = any(map(str.isalpha, label.text)) and category(label.text[-1]) != _OPENING_BRACKET
    return is_short and is_whole and "button" not in _tags_around(label)


def _blocks_left(labels: dict[int, Label], scopes: Sequence[Markup]) -> int | None:
    """Return how many blocks around a label its value usually stands outside of, or None if it introduces nothing."""
    found = []
    for number, label in list(labels.items())[:: 1 + len(labels) // _LOOKED_AT_SCOPES]:
        *_, place = places_after(label, scopes[number].top)
        section = section_at(label, place)
        if len(section) or (section.text or "").strip(" :\t\r\n"):
            found.append(place.blocks_left)
    return median_low(found) if found else None


def _starts_its_block(label: Label) -> bool:
    inline = takewhile(lambda holder: holder.tag in INLINE, lineage(label.holder))
    before = (e.getprevious() for e in inline)
    return label.previous is None and all(
        e is None or e.tag == "br" or not (e.tail or "").strip() for e in before
    )


def _mostly_recur(shares: list[float], least: float) -> bool:
    """Whether the texts that stand in at least some share of the scopes make up most of all that stand there."""
    return 2 * sum(share for share in shares if share >= least) > sum(shares)


class _Texts:
    """The short texts of a sample, with the scopes that have each."""

    def __init__(self, scopes: Sequence[Markup]) -> None:
        self._scopes = scopes
        self.places: dict[tuple[str, str], dict[int, Label]] = defaultdict(dict)
        self.repeats = Counter[tuple[str, str]]()
        for number, scope in enumerate(scopes):
            for key, labels in scope.labels.by_key.items():
                self.places[key][number] = labels[0]
                self.repeats[key] += len(labels) > 1
        self.by_markup: dict[object, list[dict[int, Label]]] = defaultdict(list)
        for places in self.places.values():
            self.by_markup[_markup_of(next(iter(places.values())))].append(places)

    def is_a_label(self, labels: dict[int, Label]) -> bool:
        label, scopes = next(iter(labels.values())), len(self._scopes)
        if len(labels) < min(2, scopes) or not _may_be_a_label(label):
            return False
        if label.text.endswith(":"):
            return 2 * len(labels) > scopes or not any(map(str.isdigit, label.text))
        tags = _tags_around(label)
        if ("a" in tags and _CAPTIONS.isdisjoint(tags)) or not _starts_its_block(label):
            return False
        if not _CAPTIONS.isdisjoint(tags) and len(labels) >= NEARLY_ALL * scopes:
            return True
        return self._is_among_labels(labels, is_a_caption=not (_CAPTIONS | _STRESSES).isdisjoint(tags))

    def _is_among_labels(self, labels: dict[int, Label], is_a_caption: bool) -> bool:
        """Whether the texts in like markup are the template's: few in all, and several on a page."""
        label = next(iter(labels.values()))
        like = self.by_markup[_markup_of(label)]
        if len(like) == 1:
            return is_a_caption and label.holder.tag not in _STRESSES
        common = [other for other in like if 2 * len(other) >= len(self._scopes)]
        if not any(other is not labels and other.keys() & labels.keys() for other in common or like):
            return False
        return self._are_a_fixed_set(label, [len(other) / len(self._scopes) for other in like], is_a_caption)

    def _are_a_fixed_set(self, label: Label, shares: list[float], is_a_caption: bool) -> bool:
        """`shares` say, for each text in a label's markup, how many of the scopes have it."""
        if label.holder.tag in HEADINGS:
            return max(shares) >= 0.5 or median_low(shares) * len(self._scopes) > 1
        if label.holder.tag == "td" and label.holder.getprevious() is not None:
            return False
        if is_a_caption:
            return max(shares) >= NEARLY_ALL or _mostly_recur(shares, _OPTIONAL)
        return max(shares) >= NEARLY_ALL and _mostly_recur(shares, 0.5)


def _is_a_spelling(text: str, other: str) -> bool:
    """Whether two labels differ only in the ending of their last word."""
    shorter = min(text, other, key=len).rstrip(":")
    start = max(round(_SAME_START * len(shorter)), shorter.rfind(" ") + 1 + _ENDING)
    return text[:start].casefold() == other[:start].casefold() and abs(len(text) - len(other)) <= _ENDING


def _joined(heading: Heading, other: Heading) -> Heading | None:
    ours, theirs = heading.locator, other.locator
    is_apart = heading.labels.keys().isdisjoint(other.labels)
    if (
        is_apart
        and (ours.tag, ours.up) == (theirs.tag, theirs.up)
        and _is_a_spelling(heading.text, other.text)
    ):
        locator = ours._replace(text=ours.text + SPELLINGS + theirs.text)
        return heading._replace(locator=locator, labels=dict(sorted((heading.labels | other.labels).items())))
    return None


def _keeps_its_place(labels: dict[int, Label]) -> bool:
    """Where a page lacks a label that teasers have too, the first one that it shows is another entity's."""
    places = Counter(
        tuple(map(first_class, lineage(label.holder, _COMPARED_ANCESTORS))) for label in labels.values()
    )
    return places.most_common(1)[0][1] >= NEARLY_ALL * len(labels)


def _with_rare_spellings(heading: Heading, texts: _Texts) -> Heading:
    """A text that is too rare to show itself a label is one if it has a label's markup and nearly its words."""
    first = next(iter(heading.labels.values()))
    for labels in texts.by_markup[_markup_of(first)]:
        other = Heading(heading.locator._replace(text=next(iter(labels.values())).text), labels)
        joined = other.text.endswith(":") == first.text.endswith(":") and _joined(heading, other)
        heading = joined if joined and not texts.is_a_label(labels) else heading
    return heading


def _spellings(texts: _Texts, scopes: Sequence[Markup]) -> Iterator[Heading]:
    for key, labels in sorted(texts.places.items(), key=lambda pair: -len(pair[1])):
        if texts.is_a_label(labels) and (up := _blocks_left(labels, scopes)) is not None:
            locator = Locator("section", next(iter(labels.values())).text, tag=key[1], up=up)
            if texts.repeats[key] < (1 - NEARLY_ALL) * len(labels) or _keeps_its_place(labels):
                yield Heading(locator, labels)


def headings_of(scopes: Sequence[Markup]) -> list[Heading]:
    """Return the labels of some pages or rows, the most widespread first."""
    headings, texts = list[Heading](), _Texts(scopes)
    for spelling in _spellings(texts, scopes):
        for at, heading in enumerate(headings):
            if joined := _joined(heading, spelling):
                headings[at] = joined
                break
        else:
            headings.append(spelling)
    return [_with_rare_spellings(heading, texts) for heading in headings]
