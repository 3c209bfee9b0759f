"""Every column of a template, each with an id and its values in a sample."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from sitecluster.hashing import stable_number
from sitecluster.page.json import listed
from sitecluster.records.locators import Locator
from sitecluster.records.naming import name_for_label, name_for_values, unused
from sitecluster.records.overview import sample_of
from sitecluster.records.rows.learning import sample_of_rows
from sitecluster.records.slots.clues import BY_MARKUP, BY_METADATA
from sitecluster.records.slots.told import letters_of
from sitecluster.records.subject.subject import SPECS, Subject
from sitecluster.records.values.dates import DAY_FIRST, as_date
from sitecluster.records.wrapper import USUAL, Field, Value, Values, Wrapper, read_fields

BY_THE_USER = 1.1
"""How surely a name that the user gave says what a column is. The page's own label has 1."""
_DIGITS, _SHOWN_VALUES, _MOST_ROWS = 5, 3, 200
_OF_AN_INNER_KEY, _LONGEST_MASKED = 0.85, 1000


def id_of(field: Field, digits: int = _DIGITS) -> str:
    """Return an id that comes from where a column is found, and so holds from run to run."""
    way = field.locators[0]
    parts = sorted((name, value) for name, value in way._asdict().items() if value)
    return (
        f"c{stable_number((parts, field.pick, field.type in ('stock', 'currency'))) % 10**digits:0{digits}}"
    )


@dataclass(eq=False)
class Candidate:
    """A column that a field may take."""

    field: Field
    values: list[Value | None]
    """One for each page or row of the sample."""
    is_default: bool
    id: str = ""
    is_a_part: bool = False
    """Whether it is cut from one of the default table's columns."""
    names: tuple[str, ...] = ()
    """Its name, and the names and ids of the columns with equal values."""

    @cached_property
    def texts(self) -> list[str]:
        """The first value of each page that has one."""
        return [str(listed(value)[0]) for value in self.values if listed(value)]

    @property
    def fill(self) -> float:
        return len(self.texts) / max(len(self.values), 1)

    @property
    def is_a_list(self) -> bool:
        return any(isinstance(value, list) for value in self.values)

    @property
    def type(self) -> str:
        return next(
            (inner.type for inner in self.field.fields if inner.name == self.field.pick), self.field.type
        )

    @cached_property
    def shape(self) -> str:
        """What it is by the look of its values, such as a date or an e-mail address, or nothing."""
        if self.type == "link":
            return "image" * any("image" in clue for clue in self.field.clues)
        return self.type if self.type in ("date", "price") else name_for_values(self.texts[:10], "en")

    @cached_property
    def letters(self) -> list[str]:
        return [letters_of("".join(map(str, listed(value)))) for value in self.values]

    def meets(self, other: Candidate) -> bool:
        """Whether pages have both of two columns, as opposed to one in place of the other."""
        return sum(map(all, zip(self.letters, other.letters, strict=True))) > 1

    def overlaps(self, other: Candidate, least: float = 0) -> bool:
        """Whether one of two columns mostly has the other's text, which is at least some share of its own."""
        pairs = [sorted(pair, key=len) for pair in zip(self.letters, other.letters, strict=True) if all(pair)]
        within = sum(short in long and len(short) >= least * len(long) for short, long in pairs)
        return 2 * within > len(pairs)

    def samples(self, mask: Callable[[str], str] = str, longest: int = 60) -> list[str]:
        """Secrets are masked before a value is cut short, since half of one would not be known."""
        shown = (
            sample_of(mask(sample_of(value, _LONGEST_MASKED)), longest)
            for value in self.values
            if value is not None
        )
        return list(dict.fromkeys(shown))[:_SHOWN_VALUES]

    def as_json(self, mask: Callable[[str], str] = str) -> dict[str, Any]:
        field = self.field
        about = {"id": self.id, "name": field.name, "label": field.label or None, "type": self.type}
        return about | {"fill": round(self.fill, 2), "values": self.samples(mask), "default": self.is_default}


def _values_by_key(whole: Candidate) -> Iterator[Candidate]:
    """Yield each labelled value in `specs`, and each value of an API's object."""
    field, found = whole.field, [value or {} for value in whole.values]
    for label in Counter(label for specs in found for label in specs) if field.type == SPECS else ():
        name, way = name_for_label(label), Locator("subject", f"{SPECS}.{label}")
        part = Field(name or SPECS, [way], label=label, clues={name: 1})
        yield Candidate(part, [specs.get(label) for specs in found], whole.is_default)
    objects = [value if isinstance(value, dict) else {} for value in found] if field.type == "json" else []
    for key in Counter(key for thing in objects for key in thing):
        name, way = f"{field.name}_{key}", Locator("json", f"{field.locators[0].text}.{key}")
        part = Field(name, [way], "json", clues={name: 1, key: _OF_AN_INNER_KEY})
        yield Candidate(part, [thing.get(key) for thing in objects], whole.is_default)


def _fields_of_entries(whole: Candidate) -> Iterator[Candidate]:
    """Yield each field of some nested records, as a list."""
    field, found = whole.field, [value or [] for value in whole.values]
    for inner in field.fields if not field.pick else ():
        name = f"{field.name}_{inner.name}"
        values = [
            [entry[inner.name] for entry in entries if inner.name in entry] or None for entries in found
        ]
        clues = {
            f"{outer}_{own}": 1.0
            for outer in (field.name, *field.clues)
            for own in (inner.name, *inner.clues)
            if own
        }
        clues |= {own: trust * _OF_AN_INNER_KEY for own, trust in inner.clues.items()}
        yield Candidate(replace(field, name=name, pick=inner.name, clues=clues), values, whole.is_default)


def _read(wrapper: Wrapper, fields: Sequence[Field], pages: Sequence[Subject]) -> list[Values]:
    if wrapper.rows and not wrapper.reads_an_api:
        return [read_fields(fields, row) for row in sample_of_rows(wrapper.rows, pages)]
    reader = replace(wrapper, fields=list(fields))
    return [values for page in pages for values in reader.read_all(page)][:_MOST_ROWS]


def _lend_clues(lender: Candidate, column: Candidate) -> None:
    ours, theirs = column.field.clues, lender.field.clues
    clues = {name: max(ours.get(name, 0), theirs.get(name, 0)) for name in ours | theirs}
    column.field = replace(column.field, clues=clues, label=column.field.label or lender.field.label)


def _distinct(candidates: list[Candidate]) -> Iterator[Candidate]:
    """Yield one of the columns with equal values. It is known by what any of them is called."""
    firsts, in_letters = dict[object, Candidate](), dict[object, Candidate]()
    for candidate in filter(lambda candidate: candidate.texts, candidates):
        kind = candidate.type in ("stock", "currency") and candidate.type
        first = firsts.setdefault((str(candidate.values), kind), candidate)
        _lend_clues(candidate, in_letters.setdefault((*candidate.letters, kind), candidate))
        first.names += (candidate.field.name, id_of(candidate.field))
        if first is candidate:
            yield candidate
        else:
            _lend_clues(candidate, first)


def _note_title(columns: Sequence[Candidate], pages: Sequence[Subject]) -> None:
    """Where a page's heading and its title in the browser name two things, such as a firm and a job, the longer is the title."""
    headings = [letters_of(" ".join((page.layout.title, *page.nodes("//h1//text()")))) for page in pages]

    def size(column: Candidate) -> float:
        texts = zip(
            (letters_of(v) if isinstance(v, str) else "" for v in column.values), headings, strict=False
        )
        shown = [len(text) for text, heading in texts if text and text in heading]
        return sum(shown) * (len(shown) > USUAL * len(pages) and len(set(column.texts)) > len(shown) / 2)

    name = next((column for column in columns if column.field.name == "name"), None)
    others = (c for c in columns if c.is_default and name and not c.overlaps(name) and size(c) > size(name))
    if title := max(others, key=size, default=name):
        title.field = replace(title.field, clues={"title": BY_METADATA} | title.field.clues)


def _note_spans(columns: Sequence[Candidate]) -> None:
    """Where a table has just two days or two times of day, and one is never before the other, they are a start and an end."""
    for shape in ("date", "time"):
        pair = [column for column in columns if column.is_default and column.shape == shape]
        read = (map(partial(_moment_of, column=column), column.values) for column in pair)
        both = [moments for moments in zip(*read, strict=True) if all(moments)] if len(pair) == 2 else []
        if both and (all(start <= end for start, end in both) or all(start >= end for start, end in both)):
            ordered = pair if any(first < second for first, second in both) else pair[::-1]
            for word, column in zip(("start", "end"), ordered, strict=True):
                column.field = replace(
                    column.field, clues={f"{word}_{shape}": BY_MARKUP} | column.field.clues
                )


def _moment_of(value: Value, column: Candidate) -> str:
    """Return a day or a time of day in a form that sorts."""
    if not isinstance(value, str):
        return ""
    return (
        as_date(f"2000-01-01 {value}" if column.shape == "time" else value, column.field.order or DAY_FIRST)
        or ""
    )


def catalogue_of(wrapper: Wrapper, others: Sequence[Field], pages: Sequence[Subject]) -> list[Candidate]:
    """Return a wrapper's own columns, and then those of `others` that say something else."""
    fields: dict[str, Field] = {}
    for field in (*wrapper.fields, *others):
        name = field.name if field.name == "url" and "url" not in fields else unused(field.name, fields)
        fields[name] = replace(field, name=name, clues=field.clues or {field.name: 1})
    read, candidates = _read(wrapper, list(fields.values()), pages), list[Candidate]()
    for rank, field in enumerate(fields.values()):
        values = [field.picked(found.get(field.name)) for found in read]
        whole = Candidate(field, values, rank < len(wrapper.fields))
        candidates += (whole, *_values_by_key(whole), *_fields_of_entries(whole))
    by_id: dict[str, Candidate] = {}
    for candidate in _distinct(candidates):
        ids = (id_of(candidate.field, digits) for digits in range(_DIGITS, _DIGITS + 3))
        candidate.id = next((one for one in ids if one not in by_id), "")
        by_id.setdefault(candidate.id, candidate)
    found = [candidate for candidate in by_id.values() if candidate.id]
    wholes = {field.locators[0]._replace(cuts=(), split="") for field in wrapper.fields}
    for candidate in found:
        way = candidate.field.locators[0]
        candidate.is_a_part = not way.is_whole and way._replace(cuts=(), split="") in wholes
    _note_title(found, [] if wrapper.rows else pages)
    _note_spans(found)
    return found
