"""From a column to a wrapper's field, with a name, a type and a spare locator."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile
from operator import itemgetter

from sitecluster.page.numbers import as_number
from sitecluster.page.text import line_of
from sitecluster.records.locators import Locator
from sitecluster.records.naming import name_for_label, name_for_markup, name_for_path, name_for_values, unused
from sitecluster.records.slots.aligning import Slot
from sitecluster.records.slots.clues import AS_A_PART, BY_MARKUP, BY_METADATA, Clue, clues_in_markup
from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form, View
from sitecluster.records.slots.cuts import SCHEMES, SHAPES
from sitecluster.records.values.columns import type_of
from sitecluster.records.wrapper import USUAL, Field

_NAME_OF_CUT = {cut: name for name, cut in (SHAPES | SCHEMES).items()}
_NAME_OF_FORM = {Form.ADDRESS: "link", Form.PICTURE: "image", Form.ICON: "icon"}
_TYPES_OF_NAMES = dict.fromkeys(("price", "regularPrice"), "price") | dict.fromkeys(
    ("ratingValue", "reviewCount"), "number"
)
_TYPES_OF_NAMES |= dict.fromkeys(("review", "comment", "offers"), "records")
_OF_LINES = ("author", "brand", "category", "sku")
_OF_PLAIN_VALUES = (*_OF_LINES, "image", "price", "description")
_NAMING_LEVELS, _WORDS_OF_A_NAME, _LOOKED_AT_TWINS = 3, 2, 12


def _metadata_name(column: Column) -> str:
    if column.locator.kind in ("json", "subject"):
        return name_for_path(column.locator.text)
    mark = column.slot.step.mark if column.slot and column.slot.step else None
    return (
        name_for_path(mark.word.replace(":", "."))
        if mark and (column.form is Form.METADATA or "@itemprop" in mark.test)
        else ""
    )


def _markup_names(slot: Slot) -> Iterator[str]:
    for outer in takewhile(lambda outer: outer.step, slot.lineage[:_NAMING_LEVELS]):
        # A wrapper's name is not that of each of its parts.
        if outer is not slot and len(outer.children) > 1:
            return
        yield from (name_for_markup(outer.step.mark.word) if outer.step else "",)
        yield {"address": "address", "time": "date"}.get(str(outer.first.tag), "")


def _label_of(column: Column) -> str:
    """Return the label that a column stands right under, or that was cut off its text."""
    is_direct = (
        column.slot is None
        or not column.slot.parent
        or column.slot.caption
        or (column.source and column.label != column.source.label)
    )
    return name_for_label(column.label) * bool(is_direct)


def _caption_under(column: Column) -> str:
    """Return the words that always follow a number in its block, and so say what it counts."""
    if not column.slot or column.is_a_list or any(as_number(text) is None for text in column.firsts):
        return ""
    blocks = (next(element.iterancestors(), element) for element in column.slot.all_elements)
    rests = {line_of(block).removeprefix(text) for block, text in zip(blocks, column.firsts, strict=False)}
    return (
        name_for_label(rests.pop()) if len(rests) == 1 and len(min(rests).split()) <= _WORDS_OF_A_NAME else ""
    )


def _whole_names(column: Column) -> Iterator[str]:
    """Yield what an uncut column may be called: by its label, its metadata and its markup, in that order."""
    every = [*column.every, *column.namesakes]
    yield from map(_label_of, every)
    yield from map(_metadata_name, every)
    yield from map(_caption_under, every)
    slots = [twin.slot for twin in every if twin.slot]
    yield from (
        name_for_label(slot.heading.text)
        for slot in slots
        if slot.heading and len(slot.parent.children if slot.parent else ()) == 1
    )
    yield from chain.from_iterable(map(_markup_names, slots))
    yield from (name_for_label(twin.label) for twin in every)


def _words_for(whole: Column) -> Iterator[Clue]:
    for twin in (*whole.every, *whole.namesakes)[:_LOOKED_AT_TWINS]:
        yield from ((name, 1) for name in (_label_of(twin), _caption_under(twin)))
        yield _metadata_name(twin), BY_METADATA
        yield from clues_in_markup(twin.slot) if twin.slot and twin.form is not Form.METADATA else ()
        is_all_of_it = twin.slot and twin.slot.lists[-1:] == [twin.slot]
        yield name_for_label(twin.label), BY_METADATA if is_all_of_it else AS_A_PART


def _clues_of(column: Column) -> dict[str, float]:
    """Return what the page calls a column, each with how surely."""
    if column.clues:
        return column.clues
    if source := column.source:
        kept = 1 if column.view in (View.CORE, View.LIST) else AS_A_PART
        words = [(name, trust * kept) for name, trust in _clues_of(source).items()]
        words += [(name_for_label(column.label), 1)] * (column.label != source.label)
        words += [(name_for_label(column.words), BY_MARKUP)] * (column.view is View.CORE)
        words += [(_NAME_OF_CUT.get(column.locator.cuts[-1], ""), AS_A_PART)] if column.locator.cuts else []
    else:
        words = [*_words_for(column), (_NAME_OF_FORM.get(column.form, ""), AS_A_PART)]
    column.clues = {name: trust for name, trust in sorted(words, key=itemgetter(1)) if name}
    return column.clues


def _kind_of(column: Column, locale: str) -> str:
    return _NAME_OF_FORM.get(column.form) or name_for_values(
        list(chain(*(found[:3] for found in column.values))), locale
    )


def _name_of_a_whole(column: Column, locale: str) -> str:
    name, kind = next(filter(None, _whole_names(column)), ""), _kind_of(column, locale)
    if name:
        return name if column.form not in _NAME_OF_FORM or kind in name else f"{name}_{kind}"
    if column.is_a_list:
        return kind or "list"
    return kind or ("description" if column.size > LONGEST_LINE else "text")


def _names_for(column: Column, locale: str) -> Iterator[str]:
    if column.source is None:
        yield _name_of_a_whole(column, locale)
    elif column.view in (View.CORE, View.LIST):
        yield _label_of(column) * (column.label != column.source.label)
        yield name_for_label(column.words) * (
            len(column.words.split()) <= _WORDS_OF_A_NAME and not column.label
        )
        yield name_of(column.source, locale)
    else:
        yield name_for_label(column.label) * (column.label != column.source.label)
        yield _NAME_OF_CUT.get("".join(column.locator.cuts[-1:])) or _kind_of(column, locale)
        # A class says what its element starts with.
        is_the_start = column.view is View.PART and _rank_of(column) == "1" and not column.label
        yield name_of(column.source, locale) + f"_{_rank_of(column)}" * (not is_the_start)


def _rank_of(part: Column) -> str:
    """Return the number of an entry or of a line's part, or `last`."""
    skipped = re.match(r"\^(\(\?>.*?\)(?:{(\d+)})?)?\(\.\*\?", "".join(part.locator.cuts[-1:]))
    rank = (
        part.locator.entry
        if part.view is View.ENTRY
        else 1 + int(skipped[2] or bool(skipped[1]))
        if skipped
        else -1
    )
    return str(rank) if rank > 0 else "last"


def _suits(name: str, column: Column, locale: str) -> bool:
    """A program takes some names to hold one type of value."""
    if name in _OF_LINES:
        return column.size <= LONGEST_LINE and not any("\n" in text for text in column.firsts[:3])
    if name == "image" or name not in _TYPES_OF_NAMES:
        return name != "image" or column.form is not Form.TEXT
    return not column.is_a_list and type_of(name, column.firsts, locale) == _TYPES_OF_NAMES[name]


def name_of(column: Column, locale: str) -> str:
    name = next(filter(None, _names_for(column, locale)))
    return name if _suits(name, column, locale) else f"{name}_text"


def _says_what_it_finds(column: Column) -> bool:
    way = column.locator
    steps = (
        way.within.count("/")
        if way.kind == "section"
        else way.text.partition("/@")[0].lstrip("./").count("/")
    )
    return (
        not steps
        and len(column.sources) <= 2
        and column.view in (None, View.CORE)
        and not (column.slot and column.slot.step and column.slot.step.is_ranked)
    )


def locators_of(column: Column) -> list[Locator]:
    """The second stands in where the first finds nothing, as after a redesign. So it goes by another kind of mark."""
    spares = (
        twin for twin in column.twins if (twin.locator.kind, twin.form) != (column.locator.kind, column.form)
    )
    return [column.locator, *[twin.locator for twin in spares if _says_what_it_finds(twin)][:1]]


def _type_of(column: Column, name: str, locale: str) -> str:
    if column.form in (Form.ADDRESS, Form.PICTURE) and not column.locator.cuts:
        return "link"
    kind = type_of(name, [value for found in column.values for value in found[:3]], locale)
    is_prose = column.size > LONGEST_LINE and not column.is_a_list and column.slot
    return "prose" if kind == "text" and is_prose else kind


def field_of(column: Column, name: str, locale: str) -> Field:
    kind, many = _type_of(column, name, locale), column.is_a_list or bool(column.locator.split)
    field = Field(
        name, locators_of(column), kind, many, round(column.fill, 2), repeats=many and kind != "link"
    )
    return replace(field, label=column.label.rstrip(":"), clues=_clues_of(column) or {"": 0})


def _list_around(column: Column) -> Slot | None:
    """Return the list whose entries each have one of a column's values, as a part."""
    slot = column.slot
    if not slot or not column.is_a_list or column.locator.split or not slot.lists or slot.lists[0] is slot:
        return None
    return slot.lists[0] if slot.count <= slot.lists[0].count else None


def _in_entry(column: Column, entries: Slot, name: str, locale: str) -> Field:
    assert column.slot
    inner = takewhile(lambda slot: slot is not entries, column.slot.lineage)
    steps = [slot.step.xpath for slot in inner if slot.step][::-1]
    last = (column.locator.within or column.locator.text).rpartition("/")[2]
    way = Locator("xpath", "/".join((".", *steps, *[last] * last.startswith("@"))))
    way = way._replace(omit=column.locator.omit, cuts=column.locator.cuts)
    # No field is demanded of an entry, since one that lacks it would be dropped.
    fill = min(round(column.slot.count / entries.count, 2), USUAL)
    return replace(field_of(column, name, locale), locators=[way], many=False, repeats=False, fill=fill)


def _records(entries: Slot, columns: list[Column], locale: str) -> Field:
    fields: dict[str, Field] = {}
    for column in columns:
        name = unused(
            name_of(replace(column, label="", twins=[]) if entries.heading else column, locale), fields
        )
        fields[name] = _in_entry(column, entries, name, locale)
    label = name_for_label(entries.heading.text) if entries.heading else ""
    name = next(filter(None, (label, *_markup_names(entries))), "entries")
    name += "_list" * (name in _OF_PLAIN_VALUES)
    fill = round(max(column.fill for column in columns), 2)
    return Field(name, [entries.locator], "records", fill=fill, fields=list(fields.values()))


def fields_of(columns: Sequence[Column], taken: Iterable[str], locale: str) -> list[Field]:
    """Return a field with an unused name for each column. Parts of one list's entries become a list of records."""
    groups: dict[object, list[Column]] = defaultdict(list)
    for column in columns:
        groups[_list_around(column) or column].append(column)
    fields, names = list[Field](), set(taken)
    for key, group in groups.items():
        if isinstance(key, Slot) and len(group) > 1:
            field = _records(key, group, locale)
            field.name = unused(field.name, names)
        else:
            field = field_of(group[0], unused(name_of(group[0], locale), names), locale)
        names.add(field.name)
        fields.append(field)
    return fields
