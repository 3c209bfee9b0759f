"""The fields of an entity's pages with no example: the named ones first, and then the best other columns."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from itertools import filterfalse
from operator import or_
from statistics import fmean

from sitecluster.page.html import Element
from sitecluster.page.json import listed
from sitecluster.page.sections import LONGEST_LABEL
from sitecluster.records.known import FEWEST_TO_COMPARE, known_fields, price_field, subject_field
from sitecluster.records.locators import Locator
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.slots.columns import LONGEST_LINE, Column
from sitecluster.records.slots.extents import share_within
from sitecluster.records.slots.features import Judge, aside_share
from sitecluster.records.slots.fields import field_of, fields_of, name_of
from sitecluster.records.slots.ranking import Ranking
from sitecluster.records.slots.roles import body_column, lines_of_the_template, name_column
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.slots.told import Told
from sitecluster.records.specs import Specs
from sitecluster.records.subject.subject import SPECS, Subject
from sitecluster.records.wrapper import Field, Values

MOST_COLUMNS = 30
"""The default table has no more, counting those inside `specs` and nested records."""
# A sample may have missed so many labels that a tenth of all pages have.
_UNSEEN_LABELS = 2
# Every thread has a post, but not every article has a comment.
_THREADS_WITH_POSTS = 0.9
# With so many labelled values, a page is a record with a text, and no article.
_LABELS_OF_A_RECORD = 2
# The columns that a person looks for first, and the bulky ones that come last.
_FIRST = (
    "name", "price", "regularPrice", "priceCurrency", "availability", "inStock", "sku", "gtin", "mpn", "brand", "author",
    "datePublished", "category",
)  # fmt: skip
_LAST = (
    "ratingValue",
    "reviewCount",
    "image",
    "description",
    "articleBody",
    SPECS,
    "offers",
    "review",
    "comment",
)


def _place_in_table(field: Field) -> int:
    if field.name in _FIRST:
        return _FIRST.index(field.name) - len(_FIRST)
    return _LAST.index(field.name) + 1 if field.name in _LAST else 0


def _body_of_threads(pages: Sequence[Subject], posts: Field) -> Field | None:
    """Return the field whose value is the text of all posts, if one XPath can find that."""
    inner = next((field.locators[0] for field in posts.fields if field.name == "text"), None)
    if not inner or inner.kind != "xpath" or posts.locators[0].siblings:
        return None
    ways = [inner._replace(text=row.text + inner.text[1:]) for row in posts.locators]
    # The opening post may stand apart from its answers, with its text marked alike.
    named = re.search(r"/(\w+\[(?:has-class|@itemprop)[^/]*\])$", inner.text)
    if named and all(len(page.nodes(f"//{named[1]}")) <= len(page.nodes(ways[0].text)) + 1 for page in pages):
        ways = [inner._replace(text=f"//{named[1]}")]
    return Field("articleBody", ways, "prose", many=True)


class EntityFields:
    """Learns the table of a sample of one template's pages."""

    def __init__(self, sample: Sample, finder: RowFinder, in_lists: Mapping[str, Values]) -> None:
        """`in_lists` has the prices that lists show for some of the pages."""
        self._sample, self._pages, self._locale, self._finder = sample, sample.pages, sample.locale, finder
        self._is_comparable = len(self._pages) >= FEWEST_TO_COMPARE
        # Among a few pages, one may name an amount by chance.
        is_product = fmean(page.is_product for page in self._pages) > (0.3 if self._is_comparable else 0.4)
        self._price = price_field(self._pages, in_lists) if is_product else None
        self._posts = finder.posts()
        self._taken: list[Column] = []

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self._sample)

    @cached_property
    def _in_posts(self) -> set[Element]:
        posts = (post for page in self._pages for post in self._finder.posts_on(page) if self._posts)
        return {part for post in posts for part in post.iter()}

    @cached_property
    def _extent_of_posts(self) -> int:
        return reduce(or_, map(self._judge.extents.of_element, self._in_posts), 0)

    def _is_in_posts(self, column: Column) -> bool:
        if not (slot := column.slot) or not self._posts:
            return False
        is_within = 3 * sum(slot.place_in(number) in self._in_posts for number in slot.elements) > len(
            slot.elements
        )
        return is_within or (
            bool(slot.heading)
            and share_within(self._judge.extents.of_slot(slot), self._extent_of_posts) > 0.5
        )

    def _holds_posts(self, column: Column) -> bool:
        """Whether a column has the posts' text, which their own field gives."""
        firsts = {
            number: posts[0]
            for number, page in enumerate(self._pages)
            if self._posts and (posts := self._finder.posts_on(page))
        }
        texts = (
            (n, max(map(str.strip, map(str, post.itertext())), key=len, default=""))
            for n, post in firsts.items()
        )
        return (
            2 * sum(" ".join(text.split()) in " ".join(column.values[n]) for n, text in texts)
            > len(firsts)
            > 0
        )

    @cached_property
    def _columns(self) -> list[Column]:
        return [column for column in self._sample.columns if not self._is_in_posts(column)]

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self._columns, self._judge, self._locale)

    def _name(self) -> Field | None:
        of_subject = subject_field("name", self._pages)
        if not self._is_comparable or not (
            column := name_column(self._columns, self._pages, self._judge, self._locale)
        ):
            return of_subject
        self._taken.append(column)
        ways = [column.locator, Locator("subject", "name")]
        return Field("name", ways, fill=max(round(column.fill, 2), of_subject.fill if of_subject else 0))

    @cached_property
    def _main_text(self) -> Column | None:
        columns = (
            column for column in self._columns if column.size > LONGEST_LINE / 2 and not column.is_a_list
        )
        return body_column((column for column in columns if not self._holds_posts(column)), self._judge)

    @cached_property
    def _are_threads(self) -> bool:
        return bool(self._posts and self._posts.fill >= _THREADS_WITH_POSTS and self._finder.are_threads)

    @cached_property
    def _are_articles(self) -> bool:
        """Whether the pages say so, or are little more than one text each. A ticket or a course is no article."""
        if self._price or not self._is_comparable or self._are_threads:
            return not self._price
        types = {kind for page in self._pages for kind in page.types if not kind.endswith("Page")} - {
            "Person"
        }
        return (
            any(kind.endswith(("Article", "BlogPosting")) for kind in types)
            if types
            else self._are_one_text()
        )

    def _are_one_text(self) -> bool:
        body, is_dated = self._main_text, self._is_dated
        if not body or body.label or self._judge.extents.labels_in(body) >= _LABELS_OF_A_RECORD:
            return False
        labels = {column.label for column in self._ranking.fit if self._is_a_labelled_value(column)}
        if len(labels) >= _LABELS_OF_A_RECORD + is_dated:
            return False
        return sum(map(len, body.firsts)) > (0.3 if is_dated else 0.6) * sum(map(self._size_of, self._pages))

    def _is_a_labelled_value(self, column: Column) -> bool:
        return bool(self._judge.features(column).get("labelled")) and column.fill > 0.5 and column.variety > 1

    def _size_of(self, page: Subject) -> int:
        """Return the length of a page's own text, without its posts."""
        texts = page.layout.texts
        return sum(
            len(text) for text, holder in texts if holder not in self._in_posts and page.layout.is_own(holder)
        )

    @cached_property
    def _is_dated(self) -> bool:
        return fmean(bool(page.read("datePublished")) for page in self._pages) > NEARLY_ALL

    def _body(self) -> Field | None:
        pages = self._pages
        if self._posts and self._are_threads and (body := _body_of_threads(pages, self._posts)):
            return body
        name = "articleBody" if self._are_articles else "description"
        if not self._is_comparable:
            return subject_field(name, pages)
        if not (column := self._main_text) or not (self._price or self._are_articles):
            return self._short_body(name) if self._price else None
        self._taken.append(column)
        return replace(
            field_of(column, name, self._locale), type="prose", without=lines_of_the_template(column.firsts)
        )

    def _short_body(self, name: str) -> Field | None:
        """Return what each page itself takes for its text. Where that is empty, only the template's heading is left of it."""
        if not (field := subject_field(name, self._pages, 0.5)):
            return None
        without = lines_of_the_template(values[0] for values in self._values_of(field) if values)
        field = replace(field, type="prose", without=without) if without else field
        return replace(field, fill=round(fmean(bool(field.read(page)) for page in self._pages), 2))

    def _is_of_the_pages_kind(self, field: Field) -> bool:
        """A byline and a day of publishing are read off the page only where it is an article."""
        if field.name in ("author", "datePublished") and not self._are_articles:
            return self._is_declared(field)
        if field.name == "category" and self._is_comparable and not self._price:
            return (
                1
                < len(set(map(tuple, values := self._values_of(field))) - {()})
                < NEARLY_ALL * sum(map(bool, values))
            )
        return True

    def _values_of(self, field: Field) -> list[list[str]]:
        found = (listed(field.read(page)) if field.is_prose else field.find(page) for page in self._pages)
        return [[value for value in values if isinstance(value, str)] for values in found]

    @cached_property
    def _labelled_lines(self) -> list[Column]:
        best = self._ranking.fit[: 2 * MOST_COLUMNS] if self._is_comparable else []
        return [
            c for c in best if c.label and not c.locator.within and c.size <= LONGEST_LABEL and c.variety > 1
        ]

    def _is_overruled(self, field: Field) -> bool:
        """Whether a label that a visitor sees gives a named field other values, or gives its day another name."""
        if field.name not in ("author", "category", "datePublished", "brand"):
            return False
        told, copies, others = Told(self._locale, [self._values_of(field)]), set[str](), set[str]()
        for column in self._labelled_lines:
            if column.fill >= field.fill - 0.1:
                (copies if told.has_a_copy_of(column.values) else others).add(name_of(column, self._locale))
        is_another_day = field.name == "datePublished" and bool(copies - {field.name, "date"})
        return field.name in others or (is_another_day and not self._is_declared(field))

    def _is_declared(self, field: Field) -> bool:
        return any(page.declared.text(page.things, field.name) for page in self._pages)

    def _named(self) -> Iterator[Field]:
        yield from filter(None, (self._name(), self._price, self._body(), self._posts))
        known = known_fields(self._pages, self._price is not None)
        yield from (
            field for field in known if self._is_of_the_pages_kind(field) and not self._is_overruled(field)
        )

    def _best(self, named: list[Field], told: Told, room: int) -> list[Column]:
        best = self._ranking.best(self._taken, told, room) if len(self._pages) > 1 else []
        return [column for column in best if self._is_comparable or self._is_evident(column, named)]

    def fields(self, wants_all: bool = False) -> list[Field]:
        named = list({field.name: field for field in reversed(list(self._named()))}.values())[::-1]
        addresses = ([[page.url] for page in self._pages], [[page.canonical] for page in self._pages])
        told = Told(self._locale, (*addresses, *map(self._values_of, named)))
        room = MOST_COLUMNS - _UNSEEN_LABELS - sum(len(field.fields) or 1 for field in named if field.fill)
        best, specs = (
            self._best(named, told, room),
            Specs(self._sample, is_of_products=self._price is not None),
        )
        columns = list(filterfalse(specs.takes, best))
        columns += Ranking(self._sample.columns, self._judge, self._locale).others(best) if wants_all else ()
        others = fields_of(columns, (*(field.name for field in named), SPECS), self._locale)
        return sorted((*named, *others, *specs.fields(told, room - len(best))), key=_place_in_table)

    def _is_evident(self, column: Column, named: list[Field]) -> bool:
        """Among a few pages much varies by chance. So a column must be on all, stand by the heading, and not be in the body."""
        features = self._judge.features(column)
        bodies = (
            self._values_of(field)[0] for field in named if field.name in ("articleBody", "description")
        )
        is_in_the_body = len(column.firsts[0]) > LONGEST_LABEL and any(
            column.firsts[0][:LONGEST_LABEL] in "".join(body) for body in bodies
        )
        is_placed = (
            features.get("labelled")
            or not column.slot
            or (features.get("close", 0) > 0.5 and not aside_share(features))
        )
        return column.fill > 0.5 and bool(is_placed) and not is_in_the_body
