"""Lining up the cells of like rows, and naming the columns that they make."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, takewhile
from statistics import fmean, median

from sitecluster.page.html import HEADINGS, Element, first_class, lineage
from sitecluster.page.money import amounts_in
from sitecluster.page.text import INLINE, folded, line_of, share_of, text_of, words_about
from sitecluster.records.fields.covering import cover, names_of, ways_to_all
from sitecluster.records.fields.naming import name_for_label, name_for_markup, name_for_values, unused
from sitecluster.records.locators import Locator, find
from sitecluster.records.rows.scopes import READERS, ListRow
from sitecluster.records.subject.article import date_in
from sitecluster.records.values.columns import type_of
from sitecluster.records.values.dates import as_date
from sitecluster.records.wrapper import Field

Column = dict[int, Element]
"""A cell of each row that has one, by the row's number."""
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
_BLOCKS = ("div", "p", "section", "blockquote", "td", "article", "span", "dd")
# A text repeats another if it is a part of it this long, or has it with a label this short.
_SHORTEST_PART, _LONGEST_LABEL = 3, 25
_LEAST_FILL = 0.15
# Locators must give this share of a column's cells, or its values would slide where a cell is missing.
_EXACT = 0.9
_PROSE, _MOST_DETAILS = 60, 6


def _path(element: Element, row: Element) -> tuple[object, ...]:
    chain = takewhile(lambda element: element is not row, lineage(element))
    return tuple((element.tag, first_class(element)) for element in chain)


def _may_be_a_name(text: str) -> bool:
    return len(text) < 40 and not text.endswith(":") and not date_in(text) and any(map(str.isalpha, text))


class Columns:
    """Chooses the fields of a sample of rows."""

    def __init__(self, rows: Sequence[ListRow], locale: str) -> None:
        self._rows = rows
        self._locale = locale
        self.fields: dict[str, Field] = {}
        self._said: list[list[str]] = [[] for _ in rows]

    def _aligned(self, elements_of: Callable[[ListRow], Iterator[Element]]) -> list[Column]:
        columns: dict[object, Column] = defaultdict(dict)
        for number, row in enumerate(self._rows):
            ranks = Counter[object]()
            for element in islice(elements_of(row), 200):
                ranks[path := _path(element, row.element)] += 1
                columns[path, ranks[path]][number] = element
        return [column for column in columns.values() if len(column) >= _LEAST_FILL * len(self._rows)]

    @cached_property
    def _texts(self) -> list[Column]:
        """The innermost elements with text. A link or a stress in a sentence is a part of it."""

        def cells(row: ListRow) -> Iterator[Element]:
            holders = dict.fromkeys(element for _, element in row.texts)
            return (
                holder
                for holder in holders
                if holder.tag not in INLINE or holder.get("class") or holder.getparent() not in holders
            )

        return self._aligned(cells)

    def _variety(self, values: Sequence[str]) -> float:
        """Lists overlap, so values are compared within each page."""
        return len(set(zip(values, self._pages, strict=False)) - {("", page) for page in self._pages}) / len(
            self._rows
        )

    @cached_property
    def _pages(self) -> list[str]:
        return [row.page.url for row in self._rows]

    def _values(self, column: Column, read: Callable[[Element], str] = line_of) -> list[str]:
        return [read(column[number]) if number in column else "" for number in range(len(self._rows))]

    def _located(self, column: Column, ending: str = "") -> tuple[list[Locator], float]:
        rows = self._rows
        ways = ways_to_all((element, rows[number].element) for number, element in column.items())
        wanted = self._values(
            column, (lambda element: text_of(element.get(ending[2:], ""))) if ending else text_of
        )
        found, share = cover(
            ways, list(wanted), lambda way, n: "".join(find(rows[n], Locator("xpath", way + ending)))
        )
        return [Locator("xpath", way + ending) for way in found], share

    def _add(self, name: str, locators: list[Locator], kind: str = "") -> Field | None:
        field = Field(name, locators, kind or "text")
        values = ["".join(field.find(row)) for row in self._rows] if locators else []
        if not any(values) or name in self.fields:
            return None
        field.type = kind or type_of(name, locators[0].text, list(filter(None, values)), self._locale)
        field.fill = round(fmean(map(bool, values)), 2)
        self.fields[name] = field
        for said, value in zip(self._said, values, strict=True):
            said += (
                [folded(value), folded(as_date(value, "DMY", self._locale) or "")]
                if field.type == "date"
                else [folded(value)]
            )
        return field

    def _is_said(self, values: Sequence[str]) -> bool:
        """Whether other fields have these values, or all but their labels."""

        def repeats(text: str, other: str) -> bool:
            shorter, longer = sorted((text, other), key=len)
            is_a_part = len(shorter) > _SHORTEST_PART and shorter in longer
            return text == other or (is_a_part and len(text) < len(other) + _LONGEST_LABEL)

        texts = (folded(as_date(value, "DMY", self._locale) or value) for value in values)
        found = [
            any(repeats(text, earlier) for earlier in said)
            for text, said in zip(texts, self._said, strict=True)
            if text
        ]
        return 2 * sum(found) >= len(found)

    def _is_titled(self, element: Element, row: ListRow) -> float:
        chain = [element, *takewhile(lambda element: element is not row.element, element.iterancestors())][:3]
        chain += islice(element.iterdescendants("*"), 8) if element.tag == "a" else ()
        return max(
            any(element.tag in HEADINGS for element in chain),
            0.8 * any(_CALLED_TITLE.search(words_about(element)) for element in chain),
        )

    def _titled_share(self, column: Column) -> float:
        return fmean(self._is_titled(element, self._rows[number]) for number, element in column.items())

    def add_link(self) -> None:
        """The row's own link differs from row to row, is its title, and is often on its picture too."""
        columns = self._aligned(lambda row: filter(row.page.layout.leads_away, row.element.iter("a")))

        def merit(column: Column) -> float:
            hrefs = self._values(column, lambda element: element.get("href", "").partition("#")[0])
            texts = self._values(column)
            repeats = fmean(
                sum(a.get("href") == element.get("href") for a in self._rows[n].element.iter("a")) > 1
                for n, element in column.items()
            )
            titled = self._titled_share(column)
            return self._variety(hrefs) * (
                1 + titled + 0.5 * repeats + self._variety(texts) * min(fmean(map(len, texts)), 40) / 80
            )

        if (best := max(columns, key=merit, default=None)) and merit(best) > 0.5:
            self._add("url", self._located(self._completed(best, columns), "/@href")[0], "link")

    def _completed(self, best: Column, columns: list[Column]) -> Column:
        """With the cells of another form of row, which has none in the best column."""
        whole = dict(best)
        for column in sorted(columns, key=self._titled_share, reverse=True):
            if whole.keys().isdisjoint(column) and self._titled_share(column) > 0.5:
                whole |= column
        return whole

    def _name_merit(self, element: Element, row: ListRow, url: str) -> float:
        """Return how much a cell looks like the name of a row that links to `url`."""
        text = line_of(element)
        if not any(map(str.isalpha, text)) or amounts_in(text) or date_in(text) or len(text) >= 250:
            return 0
        anchor = next(chain((e for e in lineage(element) if e.tag == "a"), element.iter("a")), None)
        is_linked = anchor is not None and row.absolute(anchor.get("href", "").strip()) == url
        captions = (picture.get("alt", "") for picture in row.element.iter("img"))
        echo = max((share_of(text, caption) * share_of(caption, text) for caption in captions), default=0)
        return 0.2 + self._is_titled(element, row) + 0.7 * is_linked + echo + 0.5 * share_of(text, url)

    def add_name(self) -> None:
        link = self.fields.get("url")
        urls = [(link and link.read(row)) or "" for row in self._rows]
        headings = self._aligned(lambda row: row.element.iter(*HEADINGS, "a"))
        plain = (c for c in headings if all(len(e) < 4 and "\n" not in text_of(e) for e in c.values()))

        def merit(column: Column) -> float:
            scores = (self._name_merit(element, self._rows[n], urls[n]) for n, element in column.items())
            return self._variety(self._values(column)) * fmean(scores)

        if (best := max([*self._texts, *plain], key=merit, default=None)) and merit(best) > 0.15:
            column = self._completed(best, self._texts)
            self._add("name", [*self._uncut(column), *self._located(column)[0]], "text")

    def _uncut(self, column: Column) -> list[Locator]:
        """Where long names are cut off, their link's title or their picture's text has them whole."""
        cut = {number for number, element in column.items() if line_of(element).endswith(("...", "…"))}
        for name in ("title", "aria-label", "alt") if cut else ():
            holders: Column = {}
            for number, element in column.items():
                for other in self._rows[number].element.iter("*"):
                    if other.get(name, "").startswith(line_of(element).rstrip(" .…")):
                        holders.setdefault(number, other)
            if cut <= holders.keys():
                return self._located(holders, f"/@{name}")[0]
        return []

    def add_known(self, *names: str) -> None:
        """The fields that one row shows by itself."""
        for name in names:
            values = [READERS[name](row) for row in self._rows]
            is_common = sum(map(bool, values)) >= _LEAST_FILL * len(values) or name in (
                "regularPrice",
                "availability",
            )
            is_new = name in ("priceCurrency", "regularPrice") or not self._is_said(values)
            if is_common and is_new and (name != "image" or len(set(values) - {""}) > 1):
                self._add(name, [Locator("subject", name)], _TYPES.get(name, "text"))
        if availability := self.fields.get("availability"):
            self._add("inStock", availability.locators, "stock")

    def add_cells(self) -> None:
        """Add the columns under the headings of a table."""
        for label in dict.fromkeys(
            label for row in self._rows for label in list(row.cells) or list(row.labelled)[::-1]
        ):
            name = unused(name_for_label(label) or "number", self.fields)
            self._add(name, [Locator("subject", f"specs.{label}")])

    def add_labelled(self) -> None:
        """Add the values that have labels in a card."""
        for label in dict.fromkeys(label for row in self._rows for label in reversed(row.labelled)):
            values = [row.labelled.get(label, "") for row in self._rows]
            if sum(map(bool, values)) >= max(2, _LEAST_FILL * len(values)) and not self._is_said(values):
                self._add(name_for_label(label) or "number", [Locator("subject", f"specs.{label}")])

    def add_author(self) -> None:
        def merit(column: Column) -> float:
            texts, cell = list(filter(None, self._values(column))), next(iter(column.values()))
            markup = (words_about(e) + e.get("rel", "") + e.get("href", "") for e in lineage(cell, 2))
            called = max(bool(_CALLED_AUTHOR.search(words)) / rank for rank, words in enumerate(markup, 1))
            signs = (1 + (cell.tag == "a")) * (1 + (len(set(texts)) > 1)) / 4
            return called * fmean(map(_may_be_a_name, texts or [":"])) * len(column) / len(self._rows) * signs

        if (best := max(self._texts, key=merit, default=None)) and merit(best) > 0.15:
            self._add("author", self._located(best)[0], "text")

    def add_text(self, name: str) -> None:
        """The block with most of what a post says, and least of its byline, its signature and its buttons."""
        columns = self._aligned(lambda row: row.element.iterdescendants(*_BLOCKS))

        def merit(column: Column) -> float:
            lines = {number: text_of(element).split("\n") for number, element in column.items()}
            spread = Counter(line for row_lines in lines.values() for line in set(row_lines))
            total = 0.0
            for number, element in column.items():
                said = sum(len(line) for line in lines[number] if spread[line] <= max(1, len(column) / 5))
                start = folded(" ".join(lines[number])[:80])
                has_author = any(len(said) > 2 and said in start for said in self._said[number])
                has_byline = has_author or element.find(".//time") is not None
                nesting = len(list(islice(element.iterdescendants("div", "li"), 20)))
                purity = said / max(1, sum(map(len, lines[number])))
                total += said**0.5 * purity * (0.5 if has_byline else 1) * 0.97**nesting
            return total * (1.3 if _CALLED_TEXT.search(words_about(next(iter(column.values())))) else 1)

        if best := max(columns, key=merit, default=None):
            self._add(name, self._located(best)[0], "text")

    def _is_new(self, values: list[str]) -> bool:
        filled = list(filter(None, values))
        if len(set(filled)) < 2 or self._is_said(values):
            return False
        are_amounts = fmean(bool(amounts_in(value)) for value in filled) > 0.5
        return not (are_amounts and "price" in self.fields)

    def _name_for(self, cell: Element, values: list[str]) -> str:
        """Return an unused name from a column's markup or from the form of its values, or ""."""
        hints = (hint for element in lineage(cell, 1) for *_, hint in names_of(element))
        name = next(filter(None, map(name_for_markup, hints)), "address" * (cell.tag == "address"))
        is_prose = median(map(len, values)) > _PROSE
        name = name or name_for_values(values, self._locale) or "description" * is_prose
        return "" if name in self.fields else name

    def add_others(self) -> None:
        """Add the other columns that vary. One that nothing names becomes a numbered detail."""
        details = 0
        for column in self._texts:
            if not self._is_new(values := self._values(column)):
                continue
            filled = list(filter(None, values))
            name = self._name_for(next(iter(column.values())), filled)
            if name or (details < _MOST_DETAILS and len(filled) > len(values) / 2):
                locators, share = self._located(column)
                if share >= _EXACT and self._add(name or f"detail{details + 1}", locators):
                    details += not name


def list_fields(rows: Sequence[ListRow], locale: str) -> list[Field]:
    columns = Columns(rows, locale)
    columns.add_link()
    if any(row.cells for row in rows):
        columns.add_cells()
        columns.add_known("image")
        return list(columns.fields.values())
    columns.add_name()
    columns.add_known("price", "regularPrice", "priceCurrency", "availability")
    columns.add_labelled()
    columns.add_known("datePublished", "ratingValue", "telephone", "email")
    columns.add_author()
    columns.add_others()
    columns.add_known("image")
    return list(columns.fields.values())


def post_fields(rows: Sequence[ListRow], locale: str, text_name: str) -> list[Field]:
    columns = Columns(rows, locale)
    columns.add_author()
    columns.add_known("datePublished", *["ratingValue"] * (text_name == "reviewBody"))
    columns.add_text(text_name)
    return list(columns.fields.values())
