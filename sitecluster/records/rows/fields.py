"""The fields of like rows: a list's link and name, a post's author and text, and the best other columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, takewhile
from statistics import fmean

from sitecluster.page.html import HEADINGS, Element, holds, lineage
from sitecluster.page.money import amounts_in
from sitecluster.page.text import folded, line_of, share_of, words_about
from sitecluster.records.locators import Locator, find
from sitecluster.records.naming import name_for_label, name_for_values, unused
from sitecluster.records.rows.scopes import ListRow
from sitecluster.records.slots.columns import LONGEST_LINE, Column, Form
from sitecluster.records.slots.cuts import cuts_of
from sitecluster.records.slots.features import Judge
from sitecluster.records.slots.fields import fields_of
from sitecluster.records.slots.ranking import Ranking
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.slots.told import Told
from sitecluster.records.subject.article import date_in
from sitecluster.records.values.columns import type_of
from sitecluster.records.wrapper import Field

_TYPES = {
    "price": "price",
    "regularPrice": "price",
    "image": "link",
    "datePublished": "date",
    "ratingValue": "number",
}
_CALLED_TITLE = re.compile(r"title|(?<!user)(?<!brand.)(?<!author.)name|headline|heading|subject")
_CALLED_AUTHOR = re.compile(r"author|user-?name|byline|poster|creator|reviewer|nick|member|user\b")
_CALLED_TEXT = re.compile(r"content|body|text|message|comment|cooked|\bmd\b|entry")
_ABOVE_A_GROUP = (
    "preceding-sibling::tr[not(*[2])][1]",
    "ancestor::table[1]/caption",
    *(f"preceding::{tag}[1]" for tag in (*reversed(HEADINGS), "dt", "summary")),
)
_LEAST_FILL, _LEAST_MERIT = 0.15, 0.15
_MOST_OTHER_COLUMNS = 12
_LONGEST_NAME = 40


def _may_be_a_name(text: str) -> bool:
    return (
        len(text) < _LONGEST_NAME
        and not text.endswith(":")
        and not date_in(text)
        and any(map(str.isalpha, text))
    )


class RowFields:
    """Chooses the fields of a sample of rows."""

    def __init__(self, rows: Sequence[ListRow], locale: str) -> None:
        self._rows, self._locale = rows, locale
        self._sample = Sample(rows, locale)
        self._told = Told(locale)
        self._taken: list[Column] = []
        self.fields: dict[str, Field] = {}

    def _in_markup(self, *forms: Form) -> Iterator[Column]:
        """Yield each way to a whole value in the rows' own markup."""
        columns = (twin for column in self._sample.columns for twin in column.every)
        return (
            c for c in columns if c.form in forms and c.slot and not c.slot.heading and c.fill >= _LEAST_FILL
        )

    def _cells(self, column: Column) -> list[tuple[ListRow, Element, str]]:
        assert column.slot
        return [
            (self._rows[n], found[0], column.values[n][0])
            for n, found in column.slot.elements.items()
            if column.values[n]
        ]

    def _variety(self, column: Column) -> float:
        """Lists overlap, so values are compared within each page."""
        return len({(row.url, value.partition("#")[0]) for row, _, value in self._cells(column)}) / len(
            self._rows
        )

    def _add(self, name: str, locators: list[Locator], kind: str = "") -> None:
        field = Field(name, locators)
        values = [field.find(row) for row in self._rows]
        if any(values) and name not in self.fields:
            field.type = kind or type_of(name, list(chain(*values)), self._locale)
            field.fill = round(fmean(map(bool, values)), 2)
            self.fields[name] = field
            self._told.add(values)

    def _add_best(
        self, name: str, kind: str, columns: list[Column], merit: Callable[[Column], float], least: float
    ) -> None:
        merits = {column: merit(column) for column in columns}
        if not columns or merits[best := max(columns, key=merits.__getitem__)] <= least:
            return
        others = (
            sorted(columns, key=lambda column: -merits[column] / column.fill)
            if name in ("url", "name")
            else []
        )
        ways = [best.locator, *self._in_other_forms(best, others)]
        self._add(name, [*self._uncut(best), *ways] if name == "name" else ways, kind)
        self._taken.append(best)

    def _in_other_forms(self, best: Column, others: list[Column]) -> Iterator[Locator]:
        """Yield the locators of the titles in rows that lack a column."""
        filled = {number for number, values in enumerate(best.values) if values}
        for other in others:
            numbers = {number for number, values in enumerate(other.values) if values}
            agrees = all(best.values[n][:1] in ((), other.values[n][:1]) for n in numbers)
            if numbers - filled and agrees and self._titled_share(other) > 0.5:
                yield other.locator
                filled |= numbers

    def _titled_share(self, column: Column) -> float:
        return fmean(_is_titled(element, row) for row, element, _ in self._cells(column))

    def add_link(self) -> None:
        """The row's own link differs from row to row, is its title, and is often on its picture too."""

        def merit(column: Column) -> float:
            cells = [cell for cell in self._cells(column) if cell[0].page.layout.leads_away(cell[1])]
            if 2 * len(cells) <= len(column.firsts):
                return 0
            repeats = fmean(
                sum(a.get("href") == link.get("href") for a in row.element.iter("a")) > 1
                for row, link, _ in cells
            )
            texts = [line_of(link) for _, link, _ in cells]
            wording = (
                len(set(texts))
                / len(self._rows)
                * min(fmean(map(len, texts)), _LONGEST_NAME)
                / (2 * _LONGEST_NAME)
            )
            return self._variety(column) * (1 + self._titled_share(column) + 0.5 * repeats + wording)

        self._add_best("url", "link", list(self._in_markup(Form.ADDRESS)), merit, 0.5)

    def add_name(self) -> None:
        link = self.fields.get("url")
        urls = {row: (link and link.read(row)) or "" for row in self._rows}

        def merit(column: Column) -> float:
            return self._variety(column) * fmean(
                _name_merit(*cell, urls[cell[0]]) for cell in self._cells(column)
            )

        self._add_best("name", "text", list(self._in_markup(Form.TEXT, Form.REST)), merit, _LEAST_MERIT)

    def _uncut(self, names: Column) -> list[Locator]:
        """Where long names are cut off, their link's title or their picture's text has them whole."""
        cut = {
            n: values[0].rstrip(" .…")
            for n, values in enumerate(names.values)
            if values and values[0].endswith(("...", "…"))
        }
        columns = self._in_markup(Form.ICON, Form.ATTRIBUTE) if cut else ()
        return [
            c.locator
            for c in columns
            if all("".join(c.values[n][:1]).startswith(start) for n, start in cut.items())
        ][:1]

    def add_known(self, *names: str) -> None:
        """Add the fields that one row shows by itself."""
        for name in names:
            values = [find(row, Locator("subject", name)) for row in self._rows]
            is_common = fmean(map(bool, values)) >= _LEAST_FILL or name in ("regularPrice", "availability")
            is_new = name in ("priceCurrency", "regularPrice") or not self._told.has_a_copy_of(values)
            if is_common and is_new and (name != "image" or len(set(chain(*values))) > 1):
                self._add(name, [Locator("subject", name)], _TYPES.get(name, "text"))
        if availability := self.fields.get("availability"):
            self._add("inStock", availability.locators, "stock")

    def add_cells(self) -> None:
        """Add the columns under the headings of a table."""
        for label in dict.fromkeys(label for row in self._rows for label in row.cells):
            self._add(
                unused(name_for_label(label) or "number", self.fields), [Locator("subject", f"specs.{label}")]
            )

    def _group_headings(self, xpath: str) -> list[str]:
        """Return what an XPath finds above the rows, if that puts them into several groups on a page."""
        tops, found = (
            {row.element for row in self._rows},
            [(row, node) for row in self._rows for node in row.nodes(xpath)],
        )
        texts = {(row.url, line_of(node)) for row, node in found}
        is_a_group = len(dict(texts)) < len(texts) < len(found) > len(self._rows) / 2
        return (
            [text for _, text in texts]
            if is_a_group and not any(_is_in_a_row(node, tops) for _, node in found)
            else []
        )

    def add_group(self) -> None:
        """Add the heading that several rows stand under, if a page has several such."""
        for xpath in _ABOVE_A_GROUP:
            if texts := self._group_headings(xpath):
                self._add(
                    unused(name_for_values(texts, self._locale) or "group", self.fields),
                    [Locator("xpath", xpath)],
                )
                return

    def add_labelled_author(self) -> None:
        """A label says more surely who wrote a post than its markup does."""
        labelled = (
            twin
            for column in self._sample.columns
            for twin in column.every
            if twin.form is Form.TEXT and twin.is_a_line and name_for_label(twin.label) == "author"
        )
        # A byline may go on with the day.
        wholes = sorted(labelled, key=lambda column: len(column.locator.within))
        for column in chain(wholes, *(cuts_of(whole, self._locale) for whole in wholes)):
            if column.fill > 0.5 and fmean(map(_may_be_a_name, column.firsts)) > NEARLY_ALL:
                self._add("author", [column.locator])

    def add_author(self) -> None:
        def merit(column: Column) -> float:
            cell = self._cells(column)[0][1]
            markup = (words_about(e) + e.get("rel", "") + e.get("href", "") for e in lineage(cell, 2))
            called = max(bool(_CALLED_AUTHOR.search(words)) / rank for rank, words in enumerate(markup, 1))
            signs = (1 + (cell.tag == "a")) * (1 + (column.variety > 1)) / 4
            return called * fmean(map(_may_be_a_name, column.firsts)) * column.fill * signs

        innermost = (
            c
            for c in self._in_markup(Form.TEXT, Form.REST)
            if c.slot and (c.form is Form.REST or not any(line_of(s.first) for s in c.slot.children))
        )
        self._add_best("author", "text", list(innermost), merit, _LEAST_MERIT)

    def add_text(self, name: str) -> None:
        """Add the block with most of what a post says, and least of its byline, its signature and its buttons."""
        authors = [
            folded("".join(self.fields["author"].find(row))) if "author" in self.fields else ""
            for row in self._rows
        ]
        author_of = dict(zip(self._rows, authors, strict=True))

        def merit(column: Column) -> float:
            spread = Counter(line for text in column.firsts for line in set(text.split("\n")))
            total = 0.0
            for row, element, text in self._cells(column):
                said = sum(
                    len(line) for line in text.split("\n") if spread[line] <= max(1, len(column.firsts) / 5)
                )
                is_whole = column.form is Form.TEXT
                has_byline = (len(author_of[row]) > 2 and author_of[row] in folded(text[:80])) or (
                    is_whole and holds(element, "time")
                )
                nesting = len(list(islice(element.iterdescendants("div", "li"), 20)))
                total += said**0.5 * said / len(text) * (0.5 if has_byline else 1) * 0.97**nesting
            return total * (1.3 if _CALLED_TEXT.search(words_about(self._cells(column)[0][1])) else 1)

        columns = [
            c
            for c in self._in_markup(Form.TEXT, Form.REST)
            if not (c.is_a_list and c.slot and c.slot.first.tag == "p")
        ]
        self._add_best(name, "text", columns, merit, 0)

    def add_others(self, wants_all: bool) -> None:
        def is_new(column: Column) -> bool:
            """A table's cells and a row's amounts have their fields."""
            are_amounts = fmean(bool(amounts_in(text)) for text in column.firsts) > 0.5
            is_in_a_cell = bool(self._rows[0].cells) and column.form in (Form.TEXT, Form.REST)
            return not is_in_a_cell and not (are_amounts and "price" in self.fields and not column.label)

        columns = [column for column in self._sample.columns if wants_all or is_new(column)]
        ranking = Ranking(columns, Judge(self._sample), self._locale)
        chosen = ranking.best(self._taken, self._told, _MOST_OTHER_COLUMNS)
        chosen += ranking.others(chosen) if wants_all else ()
        for field in fields_of(chosen, self.fields, self._locale):
            self.fields[field.name] = field


def _is_in_a_row(heading: Element, rows: set[Element]) -> bool:
    """The sample lacks some rows, so a sibling with their tag counts as one."""
    first = next(iter(rows))
    return any(
        e in rows
        or (
            e is not heading
            and e.tag == first.tag
            and e.get("class") == first.get("class")
            and len(lineage(e)) == len(lineage(first))
        )
        for e in lineage(heading)
    )


def _is_titled(element: Element, row: ListRow) -> float:
    around = [element, *takewhile(lambda above: above is not row.element, element.iterancestors())][:3]
    around += islice(element.iterdescendants("*"), 8) if element.tag == "a" else ()
    return max(
        any(e.tag in HEADINGS for e in around),
        0.8 * any(_CALLED_TITLE.search(words_about(e)) for e in around),
    )


def _may_be_a_title(text: str) -> bool:
    is_a_line = "\n" not in text and len(text) < LONGEST_LINE
    return is_a_line and any(map(str.isalpha, text)) and not amounts_in(text) and not date_in(text)


def _name_merit(row: ListRow, element: Element, text: str, url: str) -> float:
    """Return how much a cell looks like the name of a row that links to `url`."""
    if not _may_be_a_title(text):
        return 0
    anchor = next(chain((e for e in lineage(element) if e.tag == "a"), element.iter("a")), None)
    is_linked = anchor is not None and row.absolute(anchor.get("href", "").strip()) == url
    is_all_linked = is_linked and anchor is not None and len(line_of(anchor)) >= len(text)
    captions = (picture.get("alt", "") for picture in row.element.iter("img"))
    echo = max((share_of(text, caption) * share_of(caption, text) for caption in captions), default=0)
    return 0.2 + _is_titled(element, row) + 0.7 * is_all_linked + echo + 0.5 * share_of(text, url)


def list_fields(rows: Sequence[ListRow], locale: str, wants_all: bool = False) -> list[Field]:
    found = RowFields(rows, locale)
    found.add_link()
    if any(row.cells for row in rows):
        found.add_cells()
    else:
        found.add_name()
        found.add_known(
            "price",
            "regularPrice",
            "priceCurrency",
            "availability",
            "datePublished",
            "ratingValue",
            "telephone",
            "email",
        )
        found.add_author()
    found.add_group()
    found.add_known("image")
    found.add_others(wants_all)
    return sorted(found.fields.values(), key=lambda field: field.name == "image")


def post_fields(rows: Sequence[ListRow], locale: str, text_name: str) -> list[Field]:
    found = RowFields(rows, locale)
    found.add_labelled_author()
    found.add_author()
    found.add_known("datePublished", *["ratingValue"] * (text_name == "reviewBody"))
    found.add_text(text_name)
    return list(found.fields.values())
