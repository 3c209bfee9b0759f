"""The records of a refresh: which of the pages that it fetched are known entities, or new ones."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from itertools import islice

from sitecluster.model.templates import Template
from sitecluster.output.records.of_crawl import standing_of_templates
from sitecluster.output.records.options import wishes_of
from sitecluster.output.results import Results
from sitecluster.page.saved import Spool
from sitecluster.records.choosing import Teaching
from sitecluster.records.entities import is_of_a_list
from sitecluster.records.extracting import Extraction
from sitecluster.records.learning import SAMPLE
from sitecluster.refresh.today import SIGNALS, State, Today
from sitecluster.refresh.yesterday import Yesterday
from sitecluster.store.kept_pages import refetched_pages
from sitecluster.urls.parsing import split_url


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
            if is_of_a_list(row) or _should_be_as_it_was(yesterday, today, row.url)
        )
        teaching = given or Teaching({}, yesterday.wrappers, False, dict(islice(unchanged, SAMPLE)))
        teaching.wishes = wishes_of(results.snapshot.config, results.snapshot.mask)
        teaching.merges_pages = True
        teaching.refetched = [page for page in refetched_pages(store) if page.url in template_of]
        standing = standing_of_templates(template_of, homes.standings)
        known = {wrapper.template for wrapper in yesterday.wrappers}
        teaching.standing = {name: standing[name] for name in standing.keys() - known}
        yield Extraction(homes.templates(), spool, template_of.get, teaching)


class _Homes:
    """Tells which of yesterday's templates a page of today belongs to."""

    def __init__(self, results: Results, yesterday: Yesterday, today: Today) -> None:
        self._yesterday, self._today, self.standings = yesterday, today, results.standings()
        self._targets = {url for url, standing in self.standings.items() if standing.is_sure}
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
        self._of_threads = today.pages_of_threads()
        self._is_redesigned = any(check.state == State.REDESIGNED for check in today.checks.values())

    def of(self, url: str, template: str | None) -> str | None:
        yesterday, key = self._yesterday, self._yesterday.key_of(url)
        if entity := yesterday.entity_at(key) or yesterday.threads.get(key):
            check = self._today.checks.get(entity)
            return yesterday.pages[entity].template if check and check.is_of_entity else None
        if key in yesterday.pages and key not in self._of_threads and not yesterday.needs_a_whole_crawl:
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


def _should_be_as_it_was(yesterday: Yesterday, today: Today, url: str) -> bool:
    """Whether a page should show its record's values today. The first page of a long thread shows only some."""
    check = today.checks.get(key := yesterday.key_of(url))
    is_read = check is not None and check.is_of_entity and check.errand not in SIGNALS
    return is_read and not yesterday.pages[key].parts
