"""A crawl's records: which of its kept pages are entities, and one row for each."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import chain
from operator import attrgetter
from pathlib import Path

from sitecluster.hashing import stable_number
from sitecluster.model.templates import Template
from sitecluster.output.records.options import WRAPPER_FILE, named_templates
from sitecluster.output.results import Results
from sitecluster.page.frameworks import page_of_data_file
from sitecluster.page.page import Page
from sitecluster.page.saved import SavedPage, Spool
from sitecluster.page.teasers import teasers_of
from sitecluster.records.accounting import Omission, Standing, Unrecorded
from sitecluster.records.aliases import aliases_in
from sitecluster.records.choosing import Teaching
from sitecluster.records.documents import document_rows
from sitecluster.records.entities import Row, Waiting, is_of_a_list
from sitecluster.records.extracting import Extraction
from sitecluster.records.identity import one_for_each_entity, one_for_each_row
from sitecluster.records.kinds import LikeExamples
from sitecluster.records.recording import early_wrappers
from sitecluster.records.subject.prices import prices_in
from sitecluster.records.table import StoredTable, load_table
from sitecluster.records.wrapper import Values
from sitecluster.refresh.yesterday import REFRESHES, Yesterday
from sitecluster.steering.identity import Identity
from sitecluster.steering.policy.visits import Visit
from sitecluster.store.base import Store
from sitecluster.store.kept_pages import refetched_pages
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.parsing import split_url
from sitecluster.work import report

# Fewer pages than this are no template of entities, unless the user says so.
_FEW_PAGES = 3
_LISTS_THAT_CHECK = 20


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
    pages = {page.url for page, _ in results.unmasked_pages() if "json" in page.content_type}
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


class CrawlExtraction(Extraction):
    """The records of a crawl's wanted pages. Each such page is a record, or stands in `unrecorded`."""

    def __init__(self, results: Results, spool: Spool, teaching: Teaching, names: Collection[str]) -> None:
        everything, self._results = results.summary.model.templates, results
        wanted = {t.id for t in (named_templates(everything, names) if names else entity_templates(results))}
        self._standings = _standings(results, wanted, teaching, are_named=bool(names))
        of_lists = {template.id for template in everything if not wanted.isdisjoint(template.links)}
        templates, lists = dict[str, str | None](), list[SavedPage]()
        for page, template in _with_api_pages_together(results, self._standings):
            report(f"gathered {len(templates):,} wanted pages")
            if page.url in self._standings or page.url in teaching.examples or page_of_data_file(page.url):
                spool.add(results.snapshot.without_secrets(page))
                templates[page.url] = template
            elif template in of_lists and len(lists) < _LISTS_THAT_CHECK:
                lists.append(results.snapshot.without_secrets(page))
        store = results.snapshot.store
        teaching.in_lists = _prices_in_lists(lists, templates)
        teaching.refetched = [page for page in refetched_pages(store) if page.url in templates]
        teaching.standing = standing_of_templates(templates, self._standings)
        teaching.lists = [url for url, about in results.row_lists().items() if not about.get("may_be_frame")]
        teaching.lists += results.examples() if teaching.wishes.rows else ()
        teaching.targets, teaching.early_wrappers = results.examples(), early_wrappers(store)
        teaching.aliases, teaching.merges_pages = dict(aliases_in(store)), True
        super().__init__(everything, spool, templates.get, teaching)
        self._documents = list(document_rows(results.documents()))
        self.wrappers += [row.wrapper for row in self._documents[:1]]

    def distinct_rows(self, identity: Identity) -> Iterator[Row]:
        """Yield one record for each entity, and one for each row though lists overlap."""
        unaccounted = self._standings
        with closing(Waiting()) as entities:
            of_lists = (row for row in self.rows() if is_of_a_list(row) or entities.add(row) < 0)
            for row in chain(
                one_for_each_row(of_lists, self.unrecorded),
                self._distinct_entities(entities, identity),
            ):
                unaccounted.pop(row.url, None)
                yield row
        yield from self._documents
        account_for(unaccounted, self._results, self.unrecorded)

    def _distinct_entities(self, rows: Iterable[Row], identity: Identity) -> Iterator[Row]:
        wanted = LikeExamples(rows, self._results.examples(), self.unrecorded)
        yield from one_for_each_entity(wanted, self._results.copies(), identity, self.unrecorded)


@contextmanager
def crawl_extraction(
    results: Results, teaching: Teaching, names: Collection[str] = ()
) -> Iterator[CrawlExtraction]:
    """Of the named templates, or else the entities'."""
    with closing(Spool()) as spool:
        yield CrawlExtraction(results, spool, teaching, names)


def _standings(
    results: Results, wanted: set[str], teaching: Teaching, are_named: bool
) -> dict[str, Standing]:
    """Return the pages that should give records: those of the named templates, the targets, or the `wanted` ones."""
    if not are_named and ((standings := results.standings()) or results.documents()):
        return standings
    templates = results.templates_of_pages()
    chosen = {url for url, template in templates.items() if template in wanted}
    if are_named:
        return dict.fromkeys(chosen, Standing.TARGET)
    if teaching.is_closed or teaching.wishes.fields:
        # Without a target, the examples, the wrapper or the fields say which templates are wanted.
        teaching.chooses_templates = not teaching.is_closed
        return dict.fromkeys(templates, Standing.POSSIBLE if teaching.is_closed else Standing.TARGET)
    return results.standings(chosen) | dict.fromkeys(_api_pages(results), Standing.TARGET)


def standing_of_templates(
    templates: Mapping[str, str | None], standings: Mapping[str, Standing]
) -> dict[str, Standing]:
    """Return the standing of each template that has no target among its pages. `templates` are by URL."""
    pairs = {
        (template, standings[url]) for url, template in templates.items() if template and url in standings
    }
    best = dict(sorted(pairs, key=lambda pair: -pair[1].value))
    return {template: standing for template, standing in best.items() if standing is not Standing.TARGET}


def _with_api_pages_together(
    results: Results, wanted: Container[str]
) -> Iterator[tuple[SavedPage, str | None]]:
    """Yield each kept page with its template. The last page of an API's list may look unlike the others."""
    of_endpoint: dict[object, str | None] = {}
    for page, template in results.unmasked_pages():
        if "json" in page.content_type and page.url in wanted:
            template = of_endpoint.setdefault(split_url(page.url).segments, template)
        yield page, template


def account_for(pages: Mapping[str, Standing], results: Results, unrecorded: Unrecorded) -> None:
    """Give a reason to each of some wanted pages that have no record and no reason yet."""
    left = pages.keys() - unrecorded.urls
    for visit in results.snapshot.log if left else ():
        if visit.url in left and visit.is_page and not page_of_data_file(visit.url):
            unrecorded.leave_out(visit.url, _why_unread(visit, pages[visit.url]))


def _why_unread(visit: Visit, standing: Standing) -> Omission:
    if not standing.is_sure:
        return Omission.OTHER_KIND
    if visit.meets_login:
        return Omission.LOGIN
    # The site's own login page is never kept, and may stand at a URL like the targets'.
    is_the_login_page = standing is not Standing.TARGET and looks_like_login(split_url(visit.url))
    return Omission.OTHER_KIND if is_the_login_page else Omission.UNKEPT


def digest_of_wrapper_file(folder: Path) -> int:
    path = folder / WRAPPER_FILE
    return stable_number(path.read_bytes()) if path.is_file() else 0


def stored_table(store: Store, folder: Path) -> StoredTable | None:
    """Return the table of entities that a crawl wrote its records from, unless the folder's wrapper was edited since."""
    if store.get_json(REFRESHES) is not None and (memory := Yesterday.load(store, latest=True)):
        return StoredTable(memory.wrappers, memory.rows(store), [], 0)
    table = load_table(store)
    return table if table and table.wrapper_file == digest_of_wrapper_file(folder) else None
