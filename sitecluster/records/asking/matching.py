"""Which column a name means, by the words that the page has for it and by the look of its values."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from statistics import fmean

from sitecluster.page.json import listed
from sitecluster.records.asking.candidates import Candidate
from sitecluster.records.asking.schema import Wish
from sitecluster.records.naming import FORMS, name_for_label
from sitecluster.records.slots.told import letters_of
from sitecluster.records.values.shapes import similarity

CLEAR, WORTH_A_LOOK = 0.6, 0.2
"""The evidence that fills a field, and the evidence that suggests a column."""
# A column must lead one with other values by this much.
_LEAD = 0.08
# What each kind of evidence is worth beside a label with just the field's name.
_BY_A_STEM, _IN_A_LONGER_LABEL, _BY_THE_LAST_WORD, _BY_DESCRIPTION = 0.9, 0.8, 0.55, 0.7
_BY_SHAPE, _BY_KNOWN_VALUES, _BY_LIKE_VALUES = 0.72, 0.8, 0.3
_OF_FURTHER_EVIDENCE = 0.15
# What is taken off the evidence for a column.
_OUTSIDE_THE_TABLE, _WITH_A_LABEL = 0.4, 0.2
_FOR_DATA, _FOR_A_CONSTANT, _FOR_GAPS, _FOR_A_LIST = 0.05, 0.1, 0.3, 0.15
_SHORTEST_STEM, _LONGEST_ENDING = 5, 2
_OF_THE_BODY = frozenset((word,) for word in ("description", "body", "text", "content"))
# These say in what form a value is wanted, and not which.
_OF_A_FORM = frozenset(("name", "url", "link", "text", "list", "value", "number", "of", "the"))
_A_PATH = re.compile(r"\S*/\S*")
_OF_A_NUMBER = ("number", "count")
_SHAPES = {"date", "price", "image", *FORMS}
_SHAPE_OF_FORMAT = {"date": "date", "date-time": "date", "time": "time", "email": "email"}
_TYPES = {"number": ("number", "price"), "integer": ("number", "price"), "object": ("records",)}


@lru_cache(maxsize=1 << 14)
def words_of(name: str) -> tuple[str, ...]:
    """Return a name's words, without accents and plural endings."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKD", name)).casefold()
    words = re.findall(r"[^\W\d_]+", re.sub("[\u0300-\u036f]", "", spaced))
    return tuple(re.sub("ies$", "y", word).removesuffix("s") or word for word in words)


def _word_likeness(one: str, other: str) -> float:
    stem = max(_SHORTEST_STEM, min(len(one), len(other)) - _LONGEST_ENDING)
    return 1 if one == other else _BY_A_STEM * (one[:stem] == other[:stem])


def _share_among(words: Sequence[str], others: Sequence[str]) -> float:
    """Return how surely all of some words are among others."""
    return min(
        (max((_word_likeness(word, other) for other in others), default=0) for word in words), default=0
    )


@lru_cache(maxsize=1 << 16)
def likeness(name: str, clue: str) -> float:
    """Return how surely a field's name and a page's word for a value mean the same, from 0 to 1."""
    ours, theirs = words_of(name), words_of(clue)
    if ours and ("".join(ours) == "".join(theirs) or name_for_label(name) == name_for_label(clue)):
        return 1
    ours = tuple(word for word in ours if word not in _OF_A_FORM) or ours
    within, around = _share_among(ours, theirs), _share_among(theirs, ours)
    is_its_kind = around and _share_among(ours[-1:], theirs)
    return min(within, around) or within * _IN_A_LONGER_LABEL or is_its_kind * _BY_THE_LAST_WORD


def _shape_asked(wish: Wish) -> str:
    words = [name_for_label(word) for word in words_of(wish.name)]
    return _SHAPE_OF_FORMAT.get(wish.format) or next(
        (word for word in reversed(words) if word in _SHAPES), ""
    )


def suits(wish: Wish, column: Candidate) -> bool:
    """Whether a column's values are of the type that a field was given."""
    if column.type == "json" or (column.type in ("records", "specs") and not wish.type):
        return True
    if wish.type == "boolean":
        return column.type in ("stock", "boolean", "flag") or len(set(column.texts)) <= 2
    kinds = _TYPES.get(wish.type) or (("date",) if wish.format in ("date", "date-time") else ())
    return column.type in kinds if kinds else column.type not in ("records", "specs")


def _contradicts_its_name(wish: Wish, column: Candidate) -> bool:
    shape, is_a_link = _shape_asked(wish), column.type == "link"
    last = "".join(words_of(wish.name)[-1:])
    if shape == "image" or wish.format in ("uri", "url") or last in ("url", "link"):
        return not is_a_link and not any(_A_PATH.fullmatch(text) for text in column.texts)
    has_digits = 2 * sum(any(map(str.isdigit, text)) for text in column.texts) >= len(column.texts)
    needs_digits = shape in ("date", "time", "year", "price", "telephone") or last in _OF_A_NUMBER
    return needs_digits and (is_a_link or not has_digits)


def _by_role(wish: Wish, column: Candidate) -> float:
    is_the_body = column.is_default and column.field.name in ("description", "articleBody")
    return _BY_SHAPE * (is_the_body and words_of(wish.name) in _OF_THE_BODY)


def _by_shape(wish: Wish, column: Candidate) -> float:
    """A name that says more than the shape, as "start date" does, may mean another value of that shape."""
    if not (shape := _shape_asked(wish)) or shape != column.shape:
        return 0
    if len(words_of(wish.name)) > 1:
        return _BY_THE_LAST_WORD
    # A plain "time" is a span's start.
    return _BY_SHAPE * (f"end_{shape}" not in column.field.clues)


def _by_values(wish: Wish, column: Candidate) -> float:
    if not (wish.examples and column.texts):
        return 0
    known, entries = set(map(letters_of, wish.examples)), [str(e) for v in column.values for e in listed(v)]
    if 2 * sum(letters_of(entry) in known for entry in entries) > len(entries):
        return _BY_KNOWN_VALUES
    likest = (max(similarity(text, example) for example in wish.examples[:8]) for text in column.texts[:8])
    return _BY_LIKE_VALUES * fmean(likest) ** 4


def _by_words(wish: Wish, column: Candidate) -> float:
    names = [(wish.name, 1.0), *((alias, _BY_A_STEM) for alias in wish.aliases)]
    clues, said = column.field.clues.items(), words_of(wish.description)
    by_name = (likeness(name, clue) * trust * worth for name, worth in names for clue, trust in clues)
    by_description = (_share_among(words_of(clue), said) * trust * _BY_DESCRIPTION for clue, trust in clues)
    return max((*by_name, *by_description), default=0)


def _drawbacks(wish: Wish, column: Candidate) -> float:
    """The default table leaves out what a visitor does not see and what is about other things."""
    wants_many = wish.many or (not wish.type and wish.name.lower().endswith("s"))
    several = sum(len(listed(value)) > 1 for value in column.values) / max(len(column.texts), 1)
    has_many = several if wants_many else several > 0.5 or bool(column.field.pick)
    return (
        (_WITH_A_LABEL if column.field.label or column.is_a_part else _OUTSIDE_THE_TABLE)
        * (not column.is_default)
        + _FOR_DATA * (column.field.locators[0].kind == "json")
        + _FOR_A_CONSTANT * (len(set(column.texts)) == 1)
        + _FOR_GAPS * (1 - column.fill)
        + _FOR_A_LIST * has_many * (-1 if wants_many else 1)
    )


def may_mean(wish: Wish, column: Candidate) -> bool:
    return suits(wish, column) and not _contradicts_its_name(wish, column)


def evidence(wish: Wish, column: Candidate) -> float:
    if not may_mean(wish, column):
        return 0
    kinds = (by(wish, column) for by in (_by_words, _by_role, _by_shape, _by_values))
    best, *further = sorted(kinds, reverse=True)
    return best + _OF_FURTHER_EVIDENCE * sum(further) - _drawbacks(wish, column)


class Match:
    """The columns that a field may mean, the likeliest first."""

    def __init__(self, wish: Wish, columns: Iterable[Candidate]) -> None:
        self.scores = {column: evidence(wish, column) for column in columns}
        likely = (column for column, score in self.scores.items() if score >= WORTH_A_LOOK)
        self.ranked = sorted(likely, key=lambda column: -self.scores[column])

    @property
    def score(self) -> float:
        return self.scores[self.ranked[0]] if self.ranked else 0

    @property
    def clear(self) -> Candidate | None:
        """The column that the evidence is strong for, if it is not nearly as strong for a different one."""
        if self.score < CLEAR:
            return None
        best, *others = (column for column in self.ranked if self.scores[column] > self.score - _LEAD)
        rivals = (other for other in others if other.is_default >= best.is_default and other.meets(best))
        return best if all(map(best.overlaps, rivals)) else None
