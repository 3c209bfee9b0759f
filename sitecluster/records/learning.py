"""Learning a template's wrapper from a sample of its pages, with examples or without."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from sitecluster.errors import InputError
from sitecluster.model.templates import Template
from sitecluster.page.embedded import json_values
from sitecluster.page.json import is_json, listed
from sitecluster.page.text import folded
from sitecluster.records.fields.by_example import KNOWN_LENGTH, is_same, learn_field
from sitecluster.records.fields.candidates import Candidates, json_paths
from sitecluster.records.fields.known import (
    FEWEST_TO_COMPARE,
    known_fields,
    labelled_fields,
    price_field,
    subject_field,
)
from sitecluster.records.fields.naming import RESERVED, name_for_label
from sitecluster.records.fields.of_data import api_fields, framework_fields
from sitecluster.records.fields.surroundings import Surroundings
from sitecluster.records.fields.unlabelled import MAX_FIELDS, THREADS_WITH_POSTS, find_fields, is_within
from sitecluster.records.locators import Locator
from sitecluster.records.rows.by_example import list_by_example, nested_by_example
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.rows.scopes import Entry, rows_at
from sitecluster.records.subject.subject import SPECS, Subject
from sitecluster.records.wrapper import Field, Value, Values, Wrapper

# Pages to learn from. Twice as many found the same fields.
SAMPLE = 30
# Pages whose values a wrapper keeps, to mend itself by.
_KNOWN_PAGES, _KNOWN_ENTRIES = 6, 5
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
_BODIES = ("description", "articleBody")


@dataclass(frozen=True)
class Wishes:
    """What the user asked of the records."""

    rows: bool | None = None
    """Whether a page gives a record for each of its rows. By default, a list does."""
    markdown: bool = False


def locale_of(pages: Sequence[Subject]) -> str:
    return Counter(page.locale for page in pages).most_common(1)[0][0]


def learn_wrapper(
    template: Template,
    pages: Sequence[Subject],
    examples: Mapping[str, list[Values]] | None = None,
    wishes: Wishes = Wishes(),
    in_lists: Mapping[str, Values] | None = None,
    finder: RowFinder | None = None,
) -> Wrapper:
    """`examples` are by URL, and their pages are in the sample. Raises InputError if one's value is not on its page.

    `in_lists` has the name and the price that lists show for some of the pages.
    """
    locale, patterns = locale_of(pages), [match.pattern for match in template.patterns]
    wrapper = Wrapper(template.id, [], patterns, locale, {}, template.name, template.site, bool(examples))
    finder = finder or RowFinder(pages, locale)
    if is_json(pages[0].root):
        wrapper.rows, wrapper.fields = api_fields(pages, wishes.rows)
        wrapper.fields = _chosen_by_example(wrapper, pages, examples) if examples else wrapper.fields
    elif examples:
        wrapper.rows, wrapper.fields = list_by_example(finder, pages, examples, locale, wishes.rows)
        wrapper.fields = wrapper.fields or _from_examples(finder, pages, examples, locale)
    else:
        wrapper.rows, wrapper.fields = _unaided(finder, pages, locale, wishes, in_lists or {})
    if wishes.markdown:
        wrapper.fields = list(map(_as_markdown, wrapper.fields))
    remember(wrapper, pages)
    return wrapper


def _unaided(
    finder: RowFinder, pages: Sequence[Subject], locale: str, wishes: Wishes, in_lists: Mapping[str, Values]
) -> tuple[list[Locator], list[Field]]:
    rows, fields = (
        finder.list_rows() if wishes.rows or (wishes.rows is None and finder.are_lists) else ([], [])
    )
    return (rows, fields) if rows or wishes.rows else ([], entity_fields(pages, locale, finder, in_lists))


def _chosen_by_example(
    wrapper: Wrapper, pages: Sequence[Subject], examples: Mapping[str, list[Values]]
) -> list[Field]:
    """The values of an API's records that an example has, under the example's names."""
    url, (given, *_) = next(iter(examples.items()))
    page = next(page for page in pages if page.url == url)
    objects = [row.json for way in wrapper.rows for row in rows_at(page, way) if isinstance(row, Entry)] or [
        page.json
    ]
    wanted = {name: value for name, value in given.items() if name != "page"}

    def paths_in(thing: dict[str, object]) -> dict[str, str]:
        leaves = [(path, text) for path in json_paths(thing, "") for text in json_values(thing, path)]
        found = {
            name: [path for path, text in leaves if is_same(str(listed(value)[0]), text, url, "en")]
            for name, value in wanted.items()
        }
        return {
            name: min(paths, key=lambda path: (not path.endswith(name), len(path)))
            for name, paths in found.items()
            if paths
        }

    paths = max(map(paths_in, objects), key=len)
    if lacking := [name for name in wanted if name not in paths]:
        raise InputError(
            f"the example's {lacking[0]!r} is {wanted[lacking[0]]!r:.100}, which is in no record of {url} with its other values"
        )
    return [
        Field(name, [Locator("json", path)], "link" if name == "url" else "json", fill=0.9)
        for name, path in paths.items()
    ]


def _as_markdown(field: Field) -> Field:
    if field.name not in _BODIES and field.type != "prose":
        return field
    of_one_page = {"articleBody": "markdown", "description": "descriptionMarkdown"}
    locators = [
        way._replace(text=of_one_page.get(way.text, way.text)) if way.kind == "subject" else way
        for way in field.locators
    ]
    return replace(field, type="markdown", locators=locators)


def _said(field: Field, pages: Sequence[Subject]) -> set[tuple[int, str]]:
    values = (
        (number, field.typed(value, "en")) for number, page in enumerate(pages) for value in field.find(page)
    )
    return {
        (number, folded(str(value)).removesuffix(".0").removesuffix("t00:00:00")[:200])
        for number, value in values
    }


def _merged(candidates: Iterable[Field], pages: Sequence[Subject]) -> dict[str, Field]:
    """Return the fields by name. Equal columns are one, and of two with one name a much fuller later one wins."""
    fields: dict[str, Field] = {}
    said: dict[str, set[tuple[int, str]]] = {}
    for field in candidates:
        values = set() if field.type in ("records", SPECS, "stock") else _said(field, pages)
        if earlier := fields.get(field.name):
            is_taken = field.fill > earlier.fill + 0.2 and field.type != "records"
        else:
            is_taken = field.name in (*_FIRST, *_LAST) or _is_a_new_column(field.name, values, said)
        if is_taken:
            fields[field.name], said[field.name] = field, values
    return fields


def _is_a_new_column(name: str, values: set[tuple[int, str]], said: dict[str, set[tuple[int, str]]]) -> bool:
    is_repeated = values and any(is_within(values, other) for other in said.values())
    return name not in RESERVED and not is_repeated and len(said) < MAX_FIELDS


def _body_of_threads(pages: Sequence[Subject], posts: Field, text: Field) -> Field:
    """Return the field whose value is the text of all posts."""
    ways = [Locator("xpath", row.text + text.locators[0].text[1:]) for row in posts.locators]
    # The opening post may stand apart from its answers, with its text marked alike.
    named = re.search(r"/(\w+\[(?:has-class|@itemprop)[^/]*\])$", text.locators[0].text)
    if named and all(len(page.nodes(f"//{named[1]}")) <= len(page.nodes(ways[0].text)) + 1 for page in pages):
        ways = [Locator("xpath", f"//{named[1]}")]
    return Field("articleBody", ways, "prose", many=True)


def _body(pages: Sequence[Subject], has_price: bool, posts: Field | None, finder: RowFinder) -> Field | None:
    """Return the body field of a thread, or of a sample that is too small to compare."""
    # Every thread has a post, but not every article has a comment.
    if posts and posts.fill >= THREADS_WITH_POSTS and finder.are_threads and not posts.locators[0].siblings:
        for text in posts.fields:
            if text.name == "text":
                return _body_of_threads(pages, posts, text)
    name = "description" if has_price else "articleBody"
    return subject_field(name, pages) if len(pages) < FEWEST_TO_COMPARE else None


def _is_another_day(field: Field, labelled: Sequence[Field], pages: Sequence[Subject]) -> bool:
    """Whether the date by the heading has a label of its own, such as "Closes", and no metadata calls it that of the page."""
    if field.name != "datePublished" or any(page.declared.text(page.things, field.name) for page in pages):
        return False
    days = _said(field, pages)
    others = (other for other in labelled if other.type == "date" and other.name not in (field.name, "date"))
    return any(is_within(days, _said(other, pages)) for other in others)


def _contradicts(one: Field, other: Field, pages: Sequence[Subject]) -> bool:
    is_a_rival = one.name == other.name and one.fill > other.fill and not one.many
    return is_a_rival and not _said(one, pages) & _said(other, pages)


def _compared_fields(
    pages: Sequence[Subject], locale: str, finder: RowFinder, has_price: bool
) -> list[Field]:
    """Return the fields that only a comparison of the pages shows."""
    if len(pages) < FEWEST_TO_COMPARE:
        return []
    taken = {page.url: finder.posts_on(page) for page in pages}
    return find_fields(Candidates(pages), locale, taken, has_price=has_price)


def _without_repeats(compared: list[Field], pages: Sequence[Subject], has_price: bool) -> list[Field]:
    """Leave out what the price gives already, and the labels of few pages, which stand in `specs`."""
    labels = {name_for_label(label) for page in pages for label in page.read(SPECS)}
    common = (field for field in compared if field.fill > 0.5 or field.name not in labels)
    return [field for field in common if not (has_price and ".price." in field.locators[0].text)]


def _specs_field(pages: Sequence[Subject], labelled: list[Field], constant: list[str]) -> Field | None:
    """Return the field for the labelled values that have no column and are not the template's."""
    without = constant + [field.locators[0].text.partition(".")[2] for field in labelled]
    is_filled = any(page.read(SPECS).keys() - set(without) for page in pages)
    return Field(SPECS, [Locator("subject", SPECS)], SPECS, without=without, fill=0.0) if is_filled else None


def _column_rank(field: Field) -> int:
    if field.name in _FIRST:
        return _FIRST.index(field.name) - len(_FIRST)
    return _LAST.index(field.name) + 1 if field.name in _LAST else 0


def entity_fields(
    pages: Sequence[Subject], locale: str, finder: RowFinder, in_lists: Mapping[str, Values]
) -> list[Field]:
    """Known names first; then labelled values; then what only a comparison of the pages shows."""
    is_product = fmean(page.is_product for page in pages) > 0.3
    price, posts = price_field(pages, in_lists) if is_product else None, finder.posts()
    compared = _compared_fields(pages, locale, finder, price is not None)
    price = price or next((field for field in compared if field.name == "price"), None)
    has_price = price is not None
    labelled, constant = labelled_fields(pages, locale)
    compared = _without_repeats(compared, pages, has_price)
    # A label may also stand in a box of other entities. The comparison weighs where a value stands.
    labelled = [
        field for field in labelled if not any(_contradicts(other, field, pages) for other in compared)
    ]
    leading = [field for field in compared if field.name in ("name", *_BODIES)]
    tiers = [
        *(price, _body(pages, has_price, posts, finder), *leading, subject_field("name", pages), posts),
        *(field for field in known_fields(pages, has_price) if not _is_another_day(field, labelled, pages)),
        subject_field("description", pages, 0.5) if price else None,
        *labelled,
        *framework_fields(pages, locale, has_price),
        *compared,
    ]
    fields = _merged(filter(None, tiers), pages)
    if (specs := _specs_field(pages, labelled, constant)) and (price or len(pages) > 1):
        fields[SPECS] = specs
    return sorted(fields.values(), key=_column_rank)


def _from_examples(
    finder: RowFinder, pages: Sequence[Subject], examples: Mapping[str, list[Values]], locale: str
) -> list[Field]:
    candidates = Candidates(pages)
    urls, columns = [page.url for page in pages], defaultdict[str, dict[int, Value]](dict)
    for url, (values, *_) in examples.items():
        for name, value in values.items():
            columns[name][urls.index(url)] = value
    around, fields = Surroundings(candidates), []
    for name, given in columns.items():
        page, value = next(iter(given.items()))
        if isinstance(value, dict):
            is_shown = value.keys() <= pages[page].read(SPECS).keys()
            found = Field(name, [Locator("subject", SPECS)], SPECS, fill=0) if is_shown else None
        elif isinstance(value, list) and isinstance(value[0], dict):
            found = nested_by_example(name, finder, pages, pages[page], value, locale)
        else:
            found = learn_field(name, given, candidates, around, locale)
        if found is None:
            raise InputError(
                f"the example's {name!r} is {value!r:.100}, which is not on its page {pages[page].url}; "
                "copy it as the page words it"
            )
        fields.append(found)
    return fields


def _shortened(value: Value) -> Value:
    return value[:KNOWN_LENGTH] if isinstance(value, str) else list(map(_shortened, value[:_KNOWN_ENTRIES]))


def remember(wrapper: Wrapper, pages: Sequence[Subject]) -> None:
    """Keep the values of a few pages, between them with every field."""
    plain = {field.name for field in wrapper.fields if field.type not in ("records", "json", SPECS)}
    read = {page.url: {k: v for k, v in wrapper.read(page).items() if k in plain} for page in pages}
    wrapper.known, times = {}, Counter[str]()
    for _ in range(min(len(read), _KNOWN_PAGES)):
        url = max(read, key=lambda url: sum(1 / (1 + times[name]) ** 2 for name in read[url]))
        times.update(read[url].keys())
        wrapper.known[url] = {name: _shortened(value) for name, value in read.pop(url).items()}
