"""A crawl's records: which of its kept pages are entities, and one row for each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import islice
from operator import attrgetter
from pathlib import Path

from sitecluster.errors import InputError
from sitecluster.model.templates import Template
from sitecluster.output.results import Results
from sitecluster.page.frameworks import page_of_data_file
from sitecluster.page.page import Page
from sitecluster.page.saved import SavedPage, Spool
from sitecluster.page.teasers import teasers_of
from sitecluster.records.entities import Row, Waiting, is_of_a_list
from sitecluster.records.examples import read_examples
from sitecluster.records.extracting import Extraction, Teaching
from sitecluster.records.file import load_wrappers
from sitecluster.records.identity import one_for_each_entity, one_for_each_row
from sitecluster.records.learning import SAMPLE, Wishes
from sitecluster.records.subject.prices import prices_in
from sitecluster.records.wrapper import Record, Values, Wrapper
from sitecluster.refresh.today import SIGNALS, State, Today
from sitecluster.refresh.yesterday import REFRESHES, Yesterday
from sitecluster.steering.config import Config
from sitecluster.steering.identity import Identity
from sitecluster.store.base import Store
from sitecluster.store.kept_pages import refetched_pages
from sitecluster.urls.parsing import split_url

RECORDS_FILE, WRAPPER_FILE = "records.jsonl", "wrapper.toml"
# Fewer pages than this are no template of entities, unless the user says so.
_FEW_PAGES = 3
_LISTS_THAT_CHECK = 20


def teaching_from(examples: Path | None, wrapper: Path | None, folder: Path | None = None) -> Teaching:
    """What the user gave, or else the wrapper of a crawl's last run, so that the names stay."""
    if examples or wrapper:
        return Teaching(
            read_examples(examples) if examples else {}, load_wrappers(wrapper) if wrapper else (), True
        )
    earlier = load_wrappers(folder / WRAPPER_FILE) if folder and (folder / WRAPPER_FILE).is_file() else []
    return Teaching({}, earlier, any(wrapper.is_by_example for wrapper in earlier))


def wishes_of(config: Config) -> Wishes:
    return Wishes(config.rows, config.markdown)


def named_templates(templates: list[Template], names: Collection[str]) -> list[Template]:
    if unknown := sorted(set(names) - {name for template in templates for name in template.known_as}):
        known = ", ".join(template.name or template.id for template in templates[:12])
        raise InputError(f"no template has the id or name {unknown[0]}; the largest are {known}")
    return [template for template in templates if not set(names).isdisjoint(template.known_as)]


def entity_templates(results: Results) -> list[Template]:
    """The targets. Where a site has none, its largest template is the best guess."""
    templates = results.summary.model.templates
    chosen = [template for template in templates if template.role == "target"]
    chosen = chosen or list(filter(attrgetter("entity"), templates))
    sites = {template.site for template in chosen}
    for template in templates:
        if (
            template.site not in sites
            and template.pages >= _FEW_PAGES
            and template.role not in ("trap", "duplicate")
        ):
            sites.add(template.site)
            chosen.append(template)
    return chosen


def _api_pages(results: Results) -> set[str]:
    """Those of a crawl that began at an API."""
    starts = {visit.url for visit in results.snapshot.log if not visit.trail}
    pages = {page.url for page, _ in results.snapshot.kept_pages() if "json" in page.content_type}
    return pages if pages & starts else set()


def _prices_in_lists(lists: Iterable[SavedPage], urls: Collection[str]) -> dict[str, Values]:
    identity = Identity()
    identity.learn_parameters((url, url) for url in urls)
    key_of = identity.key_of
    by_key, found = {key_of(url): url for url in urls}, dict[str, Values]()
    for page in lists:
        teasers = teasers_of(Page.parse(page.url, page.text()), key_of)
        found |= {by_key[key]: {"price": price} for key, price, _ in prices_in(teasers) if key in by_key}
    return found


@contextmanager
def crawl_extraction(
    results: Results, teaching: Teaching, names: Collection[str] = ()
) -> Iterator[Extraction]:
    """Of the named templates, or else the entities'."""
    everything = results.summary.model.templates
    wanted = {t.id for t in (named_templates(everything, names) if names else entity_templates(results))}
    of_lists = {template.id for template in everything if not wanted.isdisjoint(template.links)}
    templates, lists = dict[str, str | None](), list[SavedPage]()
    with closing(Spool()) as spool:
        for page, template, is_wanted in _sorted_pages(results, teaching, wanted, are_named=bool(names)):
            if is_wanted or page_of_data_file(page.url):
                spool.add(page)
                templates[page.url] = template
            elif template in of_lists and len(lists) < _LISTS_THAT_CHECK:
                lists.append(page)
        teaching.in_lists = _prices_in_lists(lists, templates)
        teaching.refetched = [
            page for page in refetched_pages(results.snapshot.store) if page.url in templates
        ]
        yield Extraction(everything, spool, templates.get, teaching)


def _sorted_pages(
    results: Results, teaching: Teaching, wanted: set[str], are_named: bool
) -> Iterator[tuple[SavedPage, str | None, bool]]:
    """Yield each kept page with its template, and whether it should give records."""
    is_taught = bool(teaching.examples or teaching.wrappers) and teaching.is_closed and not are_named
    targets = set() if are_named else results.target_urls()
    api, api_templates = set() if targets or are_named else _api_pages(results), dict[object, str | None]()
    for page, template in results.kept_pages():
        if page.url in api:
            # The last page of an API's list may look unlike the others.
            yield page, api_templates.setdefault(split_url(page.url).segments, template), True
        else:
            # Without a target, the examples or the wrapper say which templates are wanted.
            is_wanted = page.url in targets if targets else is_taught or template in wanted
            yield page, template, is_wanted or (is_taught and page.url in teaching.examples)


def masked(record: Record, mask: Callable[[str], str]) -> Record:
    """Without the secrets in its URLs."""
    return record | {key: mask(record[key]) for key in ("url", "page") if isinstance(record.get(key), str)}


def distinct_rows(rows: Iterable[Row], copies: Collection[str], identity: Identity) -> Iterator[Row]:
    """Yield a crawl's records: one for each entity, and one for each row though lists overlap."""
    with closing(Waiting()) as entities:
        yield from one_for_each_row(row for row in rows if is_of_a_list(row) or entities.add(row) < 0)
        yield from one_for_each_entity(entities, copies, identity)


def remembered_rows(store: Store) -> tuple[list[Wrapper], Iterator[Row]] | None:
    """The table of entities, if the crawl is one that refreshes."""
    if (memory := Yesterday.load(store, latest=True)) is None or not store.get_json(REFRESHES):
        return None
    return memory.wrappers, memory.rows(store)


@contextmanager
def todays_extraction(
    results: Results, yesterday: Yesterday, today: Today, given: Teaching | None
) -> Iterator[Extraction]:
    """Of the remembered entities that answered as themselves, and of new ones. `given` is a new teaching."""
    store, homes = results.snapshot.store, _Homes(results, yesterday, today)
    template_of: dict[str, str] = {}
    with closing(Spool()) as spool:
        for page, template in results.kept_pages():
            if home := homes.of(page.url, template):
                spool.add(page)
                template_of[page.url] = home
        unchanged = (
            (row.url, row.values)
            for row in yesterday.rows(store)
            if is_of_a_list(row) or _should_be_as_it_was(today, yesterday.key_of(row.url))
        )
        teaching = given or Teaching({}, yesterday.wrappers, False, dict(islice(unchanged, SAMPLE)))
        teaching.wishes = wishes_of(results.snapshot.config)
        teaching.refetched = [page for page in refetched_pages(store) if page.url in template_of]
        yield Extraction(homes.templates(), spool, template_of.get, teaching)


class _Homes:
    """Tells which of yesterday's templates a page of today belongs to."""

    def __init__(self, results: Results, yesterday: Yesterday, today: Today) -> None:
        self._yesterday, self._today, self._targets = yesterday, today, results.target_urls()
        self._old = {wrapper.template: wrapper for wrapper in yesterday.wrappers}
        self._templates = {template.id: template for template in results.summary.model.templates}
        self._heirs: dict[str | None, str] = {
            t.id: name for t in self._templates.values() for name in t.known_as if name in self._old
        }
        self._arrivals = {
            today.end_of(key): yesterday.pages[key].template
            for key in yesterday.entity_keys
            if today.end_of(key) != key
        }
        self._is_redesigned = any(check.state == State.REDESIGNED for check in today.checks.values())

    def of(self, url: str, template: str | None) -> str | None:
        yesterday, key = self._yesterday, self._yesterday.key_of(url)
        if entity := yesterday.entity_at(key):
            check = self._today.checks.get(entity)
            return yesterday.pages[entity].template if check and check.is_of_entity else None
        if key in yesterday.pages and not yesterday.has_lists:
            return None
        return self._of_new_page(url, template)

    def _of_new_page(self, url: str, template: str | None) -> str | None:
        matched = self._matching(url)
        by_url = matched or self._arrivals.get(self._yesterday.key_of(url))
        if template in self._heirs or url in self._targets or (by_url and self._is_unknown(template)):
            return self._heirs.get(template) or by_url or template
        return matched if matched and self._old[matched].rows else self._of_api

    def _matching(self, url: str) -> str | None:
        return next((name for name, wrapper in self._old.items() if wrapper.matches(split_url(url))), None)

    def _is_unknown(self, name: str | None) -> bool:
        """After a redesign the model knows no page by its markup, unless today's crawl has met that before."""
        template = self._templates.get(name or "")
        return self._is_redesigned and not (
            template and template.pages < template.urls / 2 and template.structure
        )

    @cached_property
    def _of_api(self) -> str | None:
        return next((name for name, wrapper in self._old.items() if wrapper.reads_an_api), None)

    def templates(self) -> list[Template]:
        patterns = {name: self._templates[name].patterns for name in self._old if name in self._templates}
        old = {
            name: Template(name, wrapper.site, name=wrapper.name, patterns=patterns.get(name, []))
            for name, wrapper in self._old.items()
        }
        return list((self._templates | old).values())


def _should_be_as_it_was(today: Today, key: int) -> bool:
    check = today.checks.get(key)
    return check is not None and check.is_of_entity and check.errand not in SIGNALS
