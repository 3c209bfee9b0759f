"""Which columns are fit for a client's table: those that are one value each of the page's own entity."""

from __future__ import annotations

from unicodedata import category

from sitecluster.page.html import HEADINGS
from sitecluster.page.sections import LONGEST_LABEL
from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form, fixtures_of
from sitecluster.records.slots.features import Features, aside_share
from sitecluster.records.slots.places import share
from sitecluster.records.subject.article import date_in

LEAST_FILL = 0.1
ENTRIES_OF_A_TEXT = ("p", "div", "ul", "ol", "section", "table")
"""Siblings with these tags are the paragraphs of one text sooner than a list."""
_MOST = 0.8
# A text without a label is no single value if this share of it is in smaller blocks of the template.
_BLOCKS_OF_A_TEXT = 0.1
# A button or a caption comes in so few wordings, and an icon in so few states.
_WORDINGS, _STATES_OF_AN_ICON = 3, 6
_WORDS_OF_A_VALUE = 5


def _is_a_block(column: Column, features: Features) -> bool:
    """Whether a column has several of the template's values."""
    if features["labelled"]:
        has_lines = column.is_a_list or share("\n" in text for text in column.firsts) > LEAST_FILL
        return has_lines and max(features["composite"], features["in sections"]) > 0.5
    is_composite = features["composite"] > _BLOCKS_OF_A_TEXT and not _is_of_entries(column)
    return _is_of_fields(column) or features["holds labels"] > 0.5 or is_composite


def _is_of_entries(column: Column) -> bool:
    return column.is_a_list and column.step is not None and column.step.is_an_entry


def _is_of_fields(column: Column) -> bool:
    """Whether a list's entries are slots of their own, or are paragraphs of which the template wrote one."""
    if not column.slot or not column.step or not column.step.is_a_list:
        return False
    is_mixed = column.slot.first.tag == "p" and column.has_a_fixed_end
    return is_mixed or (column.step.is_of_fields and not column.twins)


def _is_a_badge(column: Column, features: Features) -> bool:
    """Whether a text that never varies says something by standing on some pages only."""
    is_marked = features["named"] and column.form is Form.TEXT and column.fill < _MOST
    controls = column.slot.first.iter("a", "button", *HEADINGS) if column.slot else ()
    return bool(is_marked) and not list(controls) and features["template text"] <= _MOST


def _is_a_label_or_a_mark(column: Column, features: Features) -> bool:
    """Whether a column's few texts are the labels of other values, or only the punctuation between them."""
    is_punctuation = all(category(char)[0] in "PZ" for text in column.firsts for char in text[:_WORDINGS])
    return (
        column.variety <= _WORDINGS
        and not features["labelled"]
        and bool(features["is a label"] or is_punctuation)
    )


def _is_the_templates(column: Column, features: Features) -> bool:
    """A text that hardly varies is a value only if a label, the title or its absence elsewhere makes it one."""
    has_a_label = features["labelled"] and column.is_a_line and not features["is a label"]
    if column.variety == 1:
        return _is_an_idle_constant(column, features, bool(has_a_label))
    has_few_wordings = column.variety <= _WORDINGS or not column.is_a_line
    return (
        features["template text"] > _MOST and has_few_wordings and not (has_a_label or features["in title"])
    )


def _is_a_help_text(constant: Column) -> bool:
    """Whether a text that never varies is a sentence under a control's label."""
    slot = constant.slot
    if not slot or not slot.heading or next(iter(slot.heading.labels.values())).holder.tag != "label":
        return False
    return len(constant.firsts[0].split()) > _WORDS_OF_A_VALUE


def _is_an_idle_constant(column: Column, features: Features, has_a_label: bool) -> bool:
    if aside_share(features) > 0.5 or not column.is_a_line or _is_a_help_text(column):
        return True
    return not (has_a_label and column.locator.tag not in HEADINGS) and not _is_a_badge(column, features)


def _steps_on(column: Column) -> bool:
    """Whether a column is another pair of links on each page, or has one that its markup calls the previous or the next."""
    links = column.slot.first.iter("a") if column.slot else ()
    is_a_pair = (
        column.is_a_list and max(map(len, column.values)) == 2 and column.variety > _MOST * len(column.firsts)
    )
    return is_a_pair or any(link.get("rel") in ("prev", "next") for link in links)


def _is_of_other_pages(column: Column, features: Features) -> bool:
    """A labelled link to a like page says what an entity belongs to, unless it is another page each time, as the next is."""
    is_a_relation = features["labelled"] and (column.size > LONGEST_LABEL or features["variety"] < _MOST)
    is_of_neighbours = features.get("of neighbours", 0) > 0.5 and (not is_a_relation or _steps_on(column))
    return features["leads on"] > 0.5 or is_of_neighbours


def _is_only_a_caption(column: Column) -> bool:
    """Whether a column only goes with another value, as the text of a picture or a tooltip does."""
    if column.form is Form.PICTURE and column.slot and column.slot.first.get("alt"):
        # An icon's caption says what it shows, and its address does not.
        return 1 < column.variety <= _STATES_OF_AN_ICON < len(column.firsts) / 2
    if column.form is Form.ICON:
        return column.variety > _STATES_OF_AN_ICON and not column.label
    return column.locator.text.endswith("@title") and not date_in(column.firsts[0])


def _is_fit_data(column: Column, features: Features) -> bool:
    if column.form is Form.SCRIPT:
        # With several, they may be of other entities.
        return not column.is_a_list and features["variety"] > _MOST
    return column.variety > 1 and (column.form is not Form.METADATA or bool(features["of the subject"]))


def is_fit(column: Column, features: Features) -> bool:
    if column.fill < LEAST_FILL or column.locator.text == "//title":
        return False
    if not column.slot or column.form is Form.METADATA:
        return _is_fit_data(column, features)
    faults = (_is_of_other_pages, _is_a_block, _is_the_templates, _is_a_label_or_a_mark)
    return not (
        features["one of many"] or _is_only_a_caption(column) or any(has(column, features) for has in faults)
    )


def _is_a_list_within(inner: Column, outer: Column, share_of_outer: float) -> bool:
    """Whether a list is most of a text, or stands in one that has no label to say what it is."""
    assert inner.slot
    if share_of_outer > _MOST:
        return not outer.is_a_list or any("\n" in text for text in outer.firsts)
    return inner.slot.first.tag == "li" and not outer.label and not outer.is_a_list


def _is_a_part_within(inner: Column, outer: Column, features: Features) -> bool:
    """Whether a column is a part of each entry of a list, a part of a line, or a marked part of a text."""
    assert inner.slot
    if outer.is_a_list or inner.is_a_list:
        return (
            _is_a_fixture(inner)
            and outer.is_a_list
            and inner.slot.count >= _MOST * sum(map(len, outer.values))
        )
    is_marked = _is_a_fixture(inner) and features["named"]
    return not features["in an entry"] and (outer.size <= LONGEST_LINE or bool(is_marked))


def _is_a_fixture(column: Column) -> bool:
    slot = column.slot
    return (
        column.form is Form.TEXT
        and slot is not None
        and slot.parent is not None
        and slot in fixtures_of(slot.parent)
    )


def _is_labelled_within(inner: Column, outer: Column, share_of_outer: float) -> bool:
    """An author's own text may have a label on a few pages. Nearly all of a section is that section again."""
    is_the_same = inner.label == outer.label and share_of_outer > _MOST and inner.is_a_list <= outer.is_a_list
    return not is_the_same and (inner.fill >= 0.5 or outer.size <= LONGEST_LINE)


def is_fit_within(inner: Column, outer: Column, features: Features, share_of_outer: float) -> bool:
    """Whether a column is worth having beside one that holds it: it has a label, or is a steady part of the template."""
    if features["labelled"] or not inner.slot or not (step := inner.step):
        return _is_labelled_within(inner, outer, share_of_outer)
    if inner.fill < _MOST * outer.fill or features["constant"] or inner.form is Form.LEAD:
        return False
    if step.is_a_list and step.is_an_entry and inner.slot.first.tag not in ENTRIES_OF_A_TEXT:
        return _is_a_list_within(inner, outer, share_of_outer)
    return _is_a_part_within(inner, outer, features)
