"""Every column of a template, each with an id and its values in a sample."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, product

from sitecluster.records.asking.candidates import ID_DIGITS, Candidate, id_of
from sitecluster.records.asking.relations import note_excerpts, note_media, note_spans, note_title
from sitecluster.records.locators import Locator
from sitecluster.records.naming import name_for_label, unused
from sitecluster.records.rows.learning import sample_of_rows
from sitecluster.records.subject.subject import SPECS, Subject
from sitecluster.records.wrapper import Field, Values, Wrapper, read_fields

_MOST_ROWS = 200
# How surely the name of a part says what it is, without that of its whole.
_WITHOUT_ITS_WHOLE = 0.85


def _at_key(field: Field, key: str) -> Field:
    if field.type == SPECS:
        name = name_for_label(key)
        return Field(name or SPECS, [Locator("subject", f"{SPECS}.{key}")], label=key, clues={name: 1})
    name, way = f"{field.name}_{key}", Locator("json", f"{field.locators[0].text}.{key}")
    return Field(name, [way], "json", clues={name: 1, key: _WITHOUT_ITS_WHOLE})


def _values_by_key(whole: Candidate) -> Iterator[Candidate]:
    """Yield each labelled value in `specs`, and each value of an API's object."""
    objects = [value if isinstance(value, dict) else {} for value in whole.values]
    for key in dict.fromkeys(chain(*objects)):
        yield Candidate(_at_key(whole.field, key), [thing.get(key) for thing in objects], whole.is_default)


def _fields_of_entries(whole: Candidate) -> Iterator[Candidate]:
    """Yield each field of some nested records, as a list."""
    field = whole.field
    for inner in () if field.pick else field.fields:
        names = product((field.name, *field.clues), filter(None, (inner.name, *inner.clues)))
        clues = dict.fromkeys(map("_".join, names), 1.0)
        clues |= {name: trust * _WITHOUT_ITS_WHOLE for name, trust in inner.clues.items()}
        part = replace(field, name=f"{field.name}_{inner.name}", pick=inner.name, clues=clues)
        yield Candidate(part, [part.picked(entries) or None for entries in whole.values], whole.is_default)


def _read(wrapper: Wrapper, fields: Sequence[Field], pages: Sequence[Subject]) -> list[Values]:
    if wrapper.rows and not wrapper.reads_an_api:
        return [read_fields(fields, row) for row in sample_of_rows(wrapper.rows, pages)]
    reader = replace(wrapper, fields=list(fields))
    return [values for page in pages for values in reader.read_all(page)][:_MOST_ROWS]


def _uncut(field: Field) -> Locator:
    return field.locators[0]._replace(cuts=(), split="")


def _candidates(wrapper: Wrapper, others: Sequence[Field], pages: Sequence[Subject]) -> Iterator[Candidate]:
    fields: dict[str, Field] = {}
    for field in (*wrapper.fields, *others):
        name = field.name if field.name == "url" and "url" not in fields else unused(field.name, fields)
        fields[name] = replace(field, name=name, clues=field.clues or {field.name: 1})
    read, wholes = _read(wrapper, list(fields.values()), pages), set(map(_uncut, wrapper.fields))
    for rank, field in enumerate(fields.values()):
        whole = Candidate(
            field, [field.picked(found.get(field.name)) for found in read], rank < len(wrapper.fields)
        )
        whole.is_a_part = not field.locators[0].is_whole and _uncut(field) in wholes
        yield from (whole, *_values_by_key(whole), *_fields_of_entries(whole))


def _distinct(candidates: Iterable[Candidate]) -> Iterator[Candidate]:
    """Yield one of the columns with equal values. It is known by what any column with its letters is called."""
    firsts, in_letters = dict[object, Candidate](), dict[object, Candidate]()
    # The table has a column for a sale's price although the sample has no sale.
    for column in (c for c in candidates if c.texts or (c.is_default and c.type == "price")):
        kind = column.type in ("stock", "currency") and column.type
        first = firsts.setdefault((str(column.values), kind), column)
        first.names += (column.field.name, id_of(column.field))
        for like in (first, in_letters.setdefault((*column.letters, kind), column)):
            like.add_clues(column.field.clues, column.field.label)
        if first is column:
            yield column


def catalogue_of(wrapper: Wrapper, others: Sequence[Field], pages: Sequence[Subject]) -> list[Candidate]:
    """Return a wrapper's own columns, and then those of `others` that say something else."""
    by_id: dict[str, Candidate] = {}
    for column in _distinct(_candidates(wrapper, others, pages)):
        ids = (id_of(column.field, digits) for digits in range(ID_DIGITS, 2 * ID_DIGITS))
        if free := next((one for one in ids if one not in by_id), ""):
            column.id, by_id[free] = free, column
    columns = list(by_id.values())
    note_title(columns, [] if wrapper.rows else pages)
    note_spans(columns)
    note_excerpts(columns)
    note_media(columns)
    return columns
