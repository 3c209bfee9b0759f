"""Writing the project. A site's text enters the code only as a string literal or a checked identifier."""

from __future__ import annotations

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sitecluster.errors import InputError
from sitecluster.files import replacing_folder
from sitecluster.output.beyond_links import search_tallies
from sitecluster.output.project import plain
from sitecluster.output.project.apis import Api, apis_in
from sitecluster.output.project.columns import Column, columns_of, identifier, literal, rows_in
from sitecluster.output.project.link_rules import LinkRules, link_rules
from sitecluster.output.project.sameness import same_entity
from sitecluster.output.project.saved_pages import only_what_is_read
from sitecluster.output.project.standalone import standalone_source
from sitecluster.output.records.of_crawl import CrawlExtraction
from sitecluster.output.results import Results
from sitecluster.page.html import Element
from sitecluster.page.links import ADDRESS_ATTRIBUTES, PAGING_RELS
from sitecluster.page.paging.answers import records_in
from sitecluster.page.saved import SavedPage, Spool
from sitecluster.records.entities import Row
from sitecluster.records.extracting import Extraction
from sitecluster.records.learning import SAMPLE
from sitecluster.records.locators import Locator
from sitecluster.records.naming import unused
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.stock import in_stock
from sitecluster.records.wrapper import Record
from sitecluster.steering.identity import Identity
from sitecluster.urls.parsing import split_url
from sitecluster.work import report

_SAVED_PAGES = 3
# Other pages only rank the fields that tell an entity. Every entity's page is read, since one without them would be lost.
_OTHER_PAGES_TO_TELL = 150


@dataclass
class _Entity:
    name: str
    class_name: str
    columns: list[Column]
    regexes: list[str]
    rows: str
    """The XPath of a list's rows."""
    saved: list[Row]
    required: list[str] = field(default_factory=list)
    joiner: str = "and"
    """The fields by which its pages are known: all of them, or with `or` any."""
    stock_words: dict[str, bool] = field(default_factory=dict)
    sharers: list[str] = field(default_factory=list)
    """Later kinds with pages at its URLs. Scrapy gives a link to the first rule that matches."""


def _filled(columns: Sequence[Column], page: SavedPage) -> set[str]:
    parsed = Subject.of(page)
    return {column.name for column in columns if column.source.find(parsed)}


def _choose_required(entity: _Entity, results: Results, urls: set[str]) -> None:
    """One or two fields that every entity has, and that the other pages at their URLs most often lack."""
    pattern, columns = (
        re.compile("|".join(entity.regexes)),
        [column for column in entity.columns if not column.inner][:8],
    )
    pages = (
        page for page, _ in results.unmasked_pages() if page.url not in urls and pattern.search(page.url)
    )
    others = [_filled(columns, page) for page in islice(pages, _OTHER_PAGES_TO_TELL)]
    always = {column.name for column in columns}
    for page, _ in results.unmasked_pages():
        report(f"choosing the fields that tell {entity.name} from other pages")
        always &= (
            _filled([column for column in columns if column.name in always], page)
            if page.url in urls
            else always
        )
    names = [column.name for column in columns if column.name in always]
    choices = (chosen for size in (1, 2) for chosen in combinations(names, size))
    best = min(choices, key=lambda chosen: sum(other.issuperset(chosen) for other in others), default=None)
    entity.required, entity.joiner = (
        (list(best), "and") if best else ([column.name for column in columns[:3]], "or")
    )


def _sample_of(rows: list[Row]) -> list[str]:
    """Return some of the rows' URLs. Those with the rarest fields come first, so that each form of a field is there."""
    spread, urls = (
        Counter(key for row in rows for key in row.values),
        list(dict.fromkeys(row.url for row in rows)),
    )
    rarest = sorted(rows, key=lambda row: min(map(spread.__getitem__, row.values)))[: SAMPLE // 3]
    return list(dict.fromkeys((*(row.url for row in rarest), *urls[:: 1 + len(urls) // SAMPLE])))


def _entity(name: str, rows: list[Row], regexes: list[str], spool: Spool) -> _Entity:
    wrapper = rows[0].wrapper
    pages = [Subject.of(spool.get(url)) for url in _sample_of(rows)]
    scopes = rows_in(wrapper.rows[0], pages) if wrapper.rows else pages
    columns = columns_of(wrapper.shown, scopes, wrapper.locale) if scopes else []
    firsts = list({row.url: row for row in reversed(rows)}.values())
    saved = sorted(firsts, key=lambda row: -len(row.values))[:_SAVED_PAGES]
    return _Entity(
        name,
        name.title().replace("_", "") + "Item",
        columns,
        regexes,
        wrapper.rows[0].text if wrapper.rows else "",
        saved,
    )


def _stock_words(rows: list[Row]) -> dict[str, bool]:
    """What each wording of the site's availability means, with N for any number but 0."""
    texts = {wording for row in rows for wording in [row.values.get("inStock")] if isinstance(wording, str)}
    return {
        re.sub(r"[1-9]\d*", "N", text): said for text in sorted(texts) if (said := in_stock(text)) is not None
    }


def _entities(
    results: Results, extraction: Extraction, records: list[Row]
) -> tuple[list[_Entity], LinkRules, list[Api]]:
    rows: dict[int, list[Row]] = defaultdict(list)
    for row in records:
        rows[id(row.wrapper)].append(row)
    wanted = {row.url for of_entity in rows.values() for row in of_entity}
    answers = (page for page, _ in results.unmasked_pages() if "json" in page.content_type)
    apis = list(apis_in(map(results.snapshot.without_secrets, answers), wanted))
    rules = link_rules(results, wanted, {api.first.url.partition("?")[0] for api in apis})
    entities: list[_Entity] = []
    for of_entity in rows.values():
        urls = {row.url for row in of_entity}
        regexes = sorted({regex for row in of_entity for regex in rules.entities.get(row.template, ())})
        wish = identifier(of_entity[0].wrapper.name.encode("ascii", "ignore").decode(), "entity").lower()
        name = unused(wish, {"start_url", "with_rules", *(entity.name for entity in entities)})
        if regexes and (entity := _entity(name, of_entity, regexes, extraction.spool)).columns:
            _choose_required(entity, results, urls)
            entity.stock_words = _stock_words(of_entity)
            for earlier in entities:
                earlier.sharers += [name] * any(map(re.compile("|".join(earlier.regexes)).search, urls))
            entities.append(entity)
    return entities, rules, [api for api in apis if api.link or not entities]


def _notes(results: Results, entities: list[_Entity], rules: LinkRules, apis: list[Api]) -> Iterator[str]:
    for api in (api for api in apis if not api.is_whole):
        yield f"the spider reads only the first page of {api.first.url}, since it cannot ask for the next as the crawl did"
    for entity in entities:
        given = {column.source.name for column in entity.columns}
        if lacking := [
            field.name for field in entity.saved[0].wrapper.shown if field.name not in given and field.fill
        ]:
            yield (
                f"no plain selector gives {', '.join(lacking)} of {entity.name}, so the spider leaves that out; "
                "sitecluster.Wrapper reads every field in any spider"
            )
    if rules.out_of_reach:
        yield f"{rules.out_of_reach:,} wanted pages were listed only in files or APIs, which the spider does not read"
    if results.snapshot.secret_log.had_login:
        yield "the crawl had a login, and the project holds none: add it to the project's settings"
    if search_tallies(results.snapshot.store):
        yield "the spider sends no search, so it misses the pages that the crawl found only that way"


def _have_distinct_values(records: list[Row], entities: list[_Entity]) -> bool:
    names = {column.source.name for entity in entities for column in entity.columns}
    return len({str([row.values.get(name) for name in names]) for row in records}) == len(records)


def write_project(
    folder: Path, results: Results, extraction: CrawlExtraction, page_objects: bool
) -> list[str]:
    """Returns notes for the user."""
    records = list(extraction.distinct_rows(Identity()))
    entities, rules, apis = _entities(results, extraction, records)
    same = same_entity(records, extraction.unrecorded)
    same.has_copies &= _have_distinct_values(records, entities)
    if not (entities and rules.start_urls) and not apis:
        raise InputError(
            "the crawl kept no page that plain selectors can read; crawl with --records and a --target"
        )
    if page_objects and any(entity.rows for entity in entities):
        raise InputError("a page object gives one item, and these pages are lists; leave out --page-objects")
    package = identifier(folder.resolve().name.encode("ascii", "ignore").decode(), "project").lower()
    package += "_spider" * (
        package in sys.stdlib_module_names or package in ("scrapy", "tests", "parsel", "lxml")
    )
    sites = {
        split_url(url).site
        for url in (*rules.start_urls, *(row.url for entity in entities for row in entity.saved))
    }
    context = {
        "package": package,
        "spider": entities[0].name if entities else "api",
        "apis": apis,
        "entities": entities,
        "rules": rules,
        "same": same,
        "hosts": sorted({site.rpartition(":")[0] or site for site in sites}),
        "addresses": ADDRESS_ATTRIBUTES,
        "paging": PAGING_RELS,
        "page_objects": page_objects,
    }
    files = _files(context, entities) | _saved_pages(
        entities, extraction.spool, results.snapshot.secret_log.had_login
    )
    files |= {} if entities else _saved_answer(apis[0].first, results.snapshot.secret_log.had_login)
    with replacing_folder(folder, "project") as draft:
        for path, text in files.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_text(results.snapshot.mask(text), "utf-8", "replace")
    return list(_notes(results, entities, rules, apis))


def _functions_called_by(entities: list[_Entity]) -> set[str]:
    code = "\n".join(column.code("page", 0) for entity in entities for column in entity.columns)
    return set(
        re.findall(r"\b(\w+)[(,]", re.sub(r"""r"[^"]*"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "", code))
    )


def _files(context: dict[str, Any], entities: list[_Entity]) -> dict[str, str]:
    environment = Environment(
        loader=PackageLoader("sitecluster.output.project", "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["literal"] = literal
    called = _functions_called_by(entities)
    context["readers"] = sorted(
        called & {"every", "first", "distinct", "prose", "section", "omitting", "linked_data"}
    )
    context["typers"] = sorted(called & {"absolute", "as_amount", "as_date", "as_number", "in_stock"})
    context["stock_words"] = {
        words: said for entity in entities for words, said in entity.stock_words.items()
    }
    package = context["package"]
    names = {
        "README.md": "README.md",
        "scrapy.cfg": "scrapy.cfg",
        "requirements.txt": "requirements.txt",
        f"{package}/settings.py": "settings.py",
        f"{package}/items.py": "items.py",
        f"{package}/fields.py": "fields.py",
        f"{package}/exporters.py": "exporters.py",
        f"{package}/spiders/{context['spider']}.py": "spider.py",
        "tests/test_spider.py": "test_spider.py",
    } | ({f"{package}/pages.py": "pages.py"} if context["page_objects"] else {})
    if context["same"].has_plain_urls or context["same"].has_copies:
        names[f"{package}/identity.py"] = "identity.py"
    if not entities:
        names = {
            path: name for path, name in names.items() if name not in ("items.py", "fields.py", "pages.py")
        }
        names |= {f"{package}/spiders/api.py": "api_spider.py", "tests/test_spider.py": "test_api_spider.py"}
    files = {path: environment.get_template(f"{name}.jinja").render(context) for path, name in names.items()}
    files |= dict.fromkeys(
        (f"{package}/__init__.py", f"{package}/spiders/__init__.py", "tests/__init__.py"), ""
    )
    return files | (
        {f"{package}/reading.py": standalone_source(plain, context["readers"])} if entities else {}
    )


def _item_of(columns: Sequence[Column], record: Record) -> Record:
    return {
        column.name: [_item_of(column.inner, entry) for entry in value] if column.inner and value else value
        for column in columns
        for value in [record[column.source.name]]
    }


def _selected(entity: _Entity, root: Element) -> object:
    """All that the spider's selectors find on a page."""
    page = Subject("", root)
    scopes = rows_in(Locator("xpath", entity.rows), [page])[:1] if entity.rows else [page]
    return [column.source.find(scope) for scope in scopes for column in entity.columns]


def _saved_pages(entities: list[_Entity], spool: Spool, is_private: bool) -> dict[str, str]:
    files = {}
    for entity in entities:
        for number, row in enumerate(entity.saved, 1):
            page = spool.get(row.url)
            # A thread's record also has what its further pages gave.
            values = row.wrapper.read(Subject.of(page)) if row.paging else row.values
            item = {"page" if entity.rows else "url": row.url} | _item_of(
                entity.columns, row.wrapper.record(values)
            )
            html = only_what_is_read(page, partial(_selected, entity)) if is_private else page.text()
            files[f"tests/pages/{entity.name}-{number}.html"] = html
            files[f"tests/pages/{entity.name}-{number}.json"] = (
                json.dumps(item, indent=2, ensure_ascii=False) + "\n"
            )
    return files


def _saved_answer(page: SavedPage, is_private: bool) -> dict[str, str]:
    """After a login, only the keys of an API's answer are saved."""

    def without_values(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_values(inner) for key, inner in value.items()}
        return list(map(without_values, value[:1])) if isinstance(value, list) else None

    answer = json.loads(page.text().lstrip("\ufeff"), strict=False)
    answer = without_values(answer) if is_private else answer
    saved = {"answer": answer, "record": (records_in(answer) or ((), [{}]))[1][0]}
    return {f"tests/pages/{name}.json": json.dumps(items, indent=2) + "\n" for name, items in saved.items()}
