"""Learning a template's wrapper from a sample of its pages, with examples or without."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sitecluster.errors import InputError
from sitecluster.model.templates import Template
from sitecluster.page.embedded import json_paths, json_values
from sitecluster.page.json import is_json, listed
from sitecluster.records.by_example import Teacher
from sitecluster.records.entity_fields import EntityFields
from sitecluster.records.locators import Locator
from sitecluster.records.of_data import api_fields
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.rows.scopes import Entry, rows_at
from sitecluster.records.slots.sample import Sample
from sitecluster.records.subject.subject import SPECS, Subject
from sitecluster.records.values.comparing import KNOWN_LENGTH, closeness
from sitecluster.records.wrapper import Field, Value, Values, Wrapper
from sitecluster.work import report

if TYPE_CHECKING:
    from sitecluster.records.asking.language_model import LanguageModel
    from sitecluster.records.asking.schema import Wish

# Pages to learn from. Twice as many found the same fields.
SAMPLE = 30
# Pages whose values a wrapper keeps, to mend itself by.
_KNOWN_PAGES, _KNOWN_ENTRIES = 6, 5
_BODIES = ("description", "articleBody")


@dataclass(frozen=True)
class Wishes:
    """What the user asked of the records."""

    rows: bool | None = None
    """Whether a page gives a record for each of its rows. By default, a list does."""
    markdown: bool = False
    all_columns: bool = False
    fields: tuple[Wish, ...] = ()
    key: tuple[str, ...] = ()
    """The fields that tell entities apart."""
    model: LanguageModel | None = None
    files: tuple[str, ...] = ()
    """The fields whose files are saved."""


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
    report(f"learning the columns of {template.name or template.id}")
    locale, patterns = locale_of(pages), [match.pattern for match in template.patterns]
    wrapper = Wrapper(template.id, [], patterns, locale, {}, template.name, template.site, bool(examples))
    finder = finder or RowFinder(pages, locale)
    if is_json(pages[0].root):
        wrapper.rows, wrapper.fields = api_fields(pages, wishes.rows)
        wrapper.fields = _chosen_by_example(wrapper, pages, examples) if examples else wrapper.fields
    elif examples:
        teacher = Teacher(pages, finder, locale)
        wrapper.rows, wrapper.fields = teacher.list_rows(examples, wishes.rows)
        wrapper.fields, wrapper.doubts = wrapper.fields or teacher.entity_fields(examples), teacher.doubts
    else:
        wrapper.rows, wrapper.fields = _unaided(finder, pages, locale, wishes, in_lists or {})
    if wishes.markdown:
        wrapper.fields = list(map(_as_markdown, wrapper.fields))
    remember(wrapper, pages)
    return wrapper


def _unaided(
    finder: RowFinder, pages: Sequence[Subject], locale: str, wishes: Wishes, in_lists: Mapping[str, Values]
) -> tuple[list[Locator], list[Field]]:
    are_lists = wishes.rows or (wishes.rows is None and finder.are_lists)
    rows, fields = finder.list_rows(wishes.all_columns) if are_lists else ([], [])
    if rows or wishes.rows:
        return rows, fields
    sample = Sample(pages, locale, finder.like_pages)
    return [], EntityFields(sample, finder, in_lists).fields(wishes.all_columns)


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
            name: [path for path, text in leaves if closeness(str(listed(value)[0]), text, "en")]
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
