"""The fields of an entity's pages with no example: the named ones first, and then the best other columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from statistics import fmean

from sitecluster.page.html import Element, first_class
from sitecluster.page.sections import LONGEST_LABEL
from sitecluster.records.known import FEWEST_TO_COMPARE, known_fields, price_field, subject_field
from sitecluster.records.locators import Locator
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.slots.columns import LONGEST_LINE, Column
from sitecluster.records.slots.features import Judge, aside_share
from sitecluster.records.slots.fields import field_of, fields_of, name_of
from sitecluster.records.slots.ranking import Ranking
from sitecluster.records.slots.roles import body_column, lines_of_the_template, name_column
from sitecluster.records.slots.sample import Sample
from sitecluster.records.slots.steps import NEARLY_ALL
from sitecluster.records.slots.told import Told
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


def _body_of_threads(pages: Sequence[Subject], posts: Field, text: Field) -> Field:
    """Return the field whose value is the text of all posts."""
    inner = text.locators[0]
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
        is_product = fmean(page.is_product for page in self._pages) > 0.3
        self._price = price_field(self._pages, in_lists) if is_product else None
        self._posts = finder.posts()
        self._taken: list[Column] = []
        self._is_comparable = len(self._pages) >= FEWEST_TO_COMPARE

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self._sample)

    @cached_property
    def _in_posts(self) -> set[Element]:
        posts = (post for page in self._pages for post in self._finder.posts_on(page) if self._posts)
        return {part for post in posts for part in post.iter()}

    def _is_in_posts(self, column: Column) -> bool:
        slot = column.slot
        return slot is not None and 3 * sum(slot.place_in(n) in self._in_posts for n in slot.elements) > len(
            slot.elements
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
        if types := {kind for page in self._pages for kind in page.types if not kind.endswith("Page")} - {
            "Person"
        }:
            return any(kind.endswith(("Article", "BlogPosting")) for kind in types)
        if (
            not (body := self._main_text)
            or body.label
            or self._judge.extents.labels_in(body) >= _LABELS_OF_A_RECORD
        ):
            return False
        labelled = [
            c
            for c in self._ranking.fit
            if self._judge.features(c).get("labelled") and c.fill > 0.5 and c.variety > 1
        ]
        is_dated = self._is_dated
        shown = (
            (text, e, page)
            for page in self._pages
            for text, e in page.layout.texts
            if e not in self._in_posts
        )
        own = sum(len(text) for text, element, page in shown if page.layout.is_own(element))
        size = sum(map(len, body.firsts))
        return len(labelled) < _LABELS_OF_A_RECORD + is_dated and size > (0.3 if is_dated else 0.6) * own

    @cached_property
    def _is_dated(self) -> bool:
        return fmean(bool(page.read("datePublished")) for page in self._pages) > NEARLY_ALL

    def _body(self) -> Field | None:
        pages, posts = self._pages, self._posts
        for text in posts.fields if posts and self._are_threads and not posts.locators[0].siblings else ():
            if posts and text.name == "text" and text.locators[0].kind == "xpath":
                return _body_of_threads(pages, posts, text)
        name = "articleBody" if self._are_articles else "description"
        if not self._is_comparable:
            return subject_field(name, pages)
        if not (column := self._main_text) or not (self._price or self._are_articles):
            return subject_field(name, pages, 0.5) if self._price else None
        self._taken.append(column)
        return replace(
            field_of(column, name, self._locale), type="prose", without=lines_of_the_template(column)
        )

    def _is_of_the_pages_kind(self, field: Field) -> bool:
        """A byline and a day of publishing are read off the page only where it is an article."""
        if field.name in ("author", "datePublished") and not self._are_articles:
            return any(page.declared.text(page.things, field.name) for page in self._pages)
        if field.name == "category" and self._is_comparable and not self._price:
            return (
                1
                < len(set(map(tuple, values := self._values_of(field))) - {()})
                < NEARLY_ALL * sum(map(bool, values))
            )
        return True

    def _values_of(self, field: Field) -> list[list[str]]:
        return [[value for value in field.find(page) if isinstance(value, str)] for page in self._pages]

    def _is_overruled(self, field: Field) -> bool:
        """Whether a label that a visitor sees gives a named field other values, or gives its day another name."""
        told = Told(self._locale)
        told.add(self._values_of(field))
        is_declared = any(page.declared.text(page.things, field.name) for page in self._pages)
        for column in self._ranking.fit[: 2 * MOST_COLUMNS] if self._is_comparable else ():
            if (
                column.label
                and column.fill >= field.fill - 0.1
                and not column.locator.within
                and column.size <= LONGEST_LABEL
                and column.variety > 1
            ):
                name, is_a_copy = name_of(column, self._locale), told.has_a_copy_of(column.values)
                if (
                    name == field.name
                    and not is_a_copy
                    and field.name in ("author", "category", "datePublished", "brand")
                ):
                    return True
                if (
                    field.name == "datePublished"
                    and is_a_copy
                    and name not in (field.name, "date")
                    and not is_declared
                ):
                    return True
        return False

    def _named(self) -> Iterator[Field]:
        yield from filter(None, (self._name(), self._price, self._body(), self._posts))
        known = known_fields(self._pages, self._price is not None)
        yield from (
            field for field in known if self._is_of_the_pages_kind(field) and not self._is_overruled(field)
        )

    def fields(self, wants_all: bool = False) -> list[Field]:
        named = list({field.name: field for field in reversed(list(self._named()))}.values())[::-1]
        told = Told(self._locale)
        for values in ([[page.url] for page in self._pages], *map(self._values_of, named)):
            told.add(values)
        room = MOST_COLUMNS - _UNSEEN_LABELS - sum(len(field.fields) or 1 for field in named if field.fill)
        best = self._ranking.best(self._taken, told, room) if len(self._pages) > 1 else []
        best = best if self._is_comparable else list(filter(partial(self._is_evident, named=named), best))
        rare = list(filter(self._stands_in_specs, best))
        columns = [column for column in best if column not in rare]
        columns += Ranking(self._sample.columns, self._judge, self._locale).others(best) if wants_all else ()
        others = fields_of(columns, (*(field.name for field in named), SPECS), self._locale)
        return sorted((*named, *others, *self._specs(told, rare, room - len(best))), key=_place_in_table)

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

    def _stands_in_specs(self, column: Column) -> bool:
        label = column.label.rstrip(":")
        said = ((page.read(SPECS).get(label),) for page in self._pages)
        return (
            self._price is not None
            and 2 * column.fill <= 1
            and all(ours == theirs for ours, theirs in zip(column.values, said, strict=True) if ours)
        )

    def _specs(self, told: Told, rare: list[Column], room: int) -> list[Field]:
        """Return the field for the labelled values that have no column, as far as the table has room for the common ones."""
        specs = [page.read(SPECS) for page in self._pages]
        kept, common = {column.label.rstrip(":") for column in rare}, list[str]()
        without = []
        for label, count in Counter(label for found in specs for label in found).most_common():
            values = [[found[label]] if label in found else [] for found in specs]
            is_constant = (
                self._is_comparable and count > 0.9 * len(specs) and len({*map(tuple, values)} - {()}) == 1
            )
            if label not in kept and len(specs) > 1 and (is_constant or told.has_a_copy_of(values)):
                without.append(label)
            elif label not in kept and count > 1 and self._is_comparable:
                common.append(label)
        without += islice(common, max(room, 0), None)
        is_filled = any(found.keys() - set(without) for found in specs) and (self._price or len(specs) > 1)
        is_filled = is_filled and (rare or not self._is_comparable or self._has_rare_labels())
        return [Field(SPECS, [Locator("subject", SPECS)], SPECS, without=without, fill=0.0)] * bool(is_filled)

    def _has_rare_labels(self) -> bool:
        """Whether a label of few pages has the markup of the common ones. A colon in a title or a sentence does not."""
        pairs = [
            (label, (pair.element.tag, first_class(pair.element)))
            for page in self._pages
            for label, pair in page.pairs.items()
        ]
        spread = Counter(label for label, _ in pairs)
        of_common = {markup for label, markup in pairs if 2 * spread[label] > len(self._pages)}
        of_headings = {heading.text.rstrip(":") for heading in self._sample.alignment.headings}
        rare = ((label, markup) for label, markup in pairs if 2 * spread[label] <= len(self._pages))
        return any(
            markup in of_common and (spread[label] == 1 or label in of_headings) for label, markup in rare
        )
