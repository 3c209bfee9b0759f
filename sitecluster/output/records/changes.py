"""Setting today's records against yesterday's: the changes, today's whole table, and tomorrow's memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from sitecluster.model.templates import Template
from sitecluster.output.records.of_crawl import identity_of, one_for_each_entity
from sitecluster.output.results import Results
from sitecluster.pages.spool import Spool
from sitecluster.records.extracting import Extraction, Row, Teaching
from sitecluster.records.learning import SAMPLE
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.refresh.today import Errand, State, Today
from sitecluster.refresh.yesterday import Known, Yesterday, digest_of
from sitecluster.store.kept_pages import refetched_pages
from sitecluster.urls.parsing import key_of, site_of, split_url
from sitecluster.urls.patterns import parse_pattern

Change = dict[str, Any]


@contextmanager
def todays_extraction(
    results: Results, yesterday: Yesterday, today: Today, given: Teaching | None
) -> Iterator[Extraction]:
    """Of the remembered entities that answered as themselves, and of new ones. `given` is a new teaching."""
    store, targets = results.snapshot.store, results.target_urls()
    old = {wrapper.template: wrapper for wrapper in yesterday.wrappers}
    templates = {t.id: t for t in results.summary.model.templates}
    heirs = {t.id: name for t in templates.values() for name in t.known_as if name in old}
    patterns = [(parse_pattern(text), name) for name, wrapper in old.items() for text in wrapper.patterns]
    known_elsewise = {
        name for name, t in templates.items() if name not in heirs and t.pages < t.urls / 2 and t.structure
    }
    template_of: dict[str, str] = {}
    with closing(Spool()) as spool:
        for page, template in results.kept_pages():
            key, url = key_of(page.url), split_url(page.url)
            if entity := yesterday.entity_at(key):
                is_read = entity in today.checks and today.checks[entity].is_of_entity
                home = yesterday.pages[entity].template if is_read else None
            elif key in yesterday.pages:
                home = None
            else:
                matched = next((name for pattern, name in patterns if pattern.matches(url)), None)
                is_alike = (
                    template in heirs
                    or page.url in targets
                    or (_is_redesigned(today) and template not in known_elsewise)
                )
                home = (
                    heirs.get(template or "", matched or (template if page.url in targets else None))
                    if is_alike
                    else None
                )
            if home:
                spool.add(page)
                template_of[page.url] = home
        for name, wrapper in old.items():
            templates[name] = Template(
                name,
                wrapper.site,
                name=wrapper.name,
                patterns=templates[name].patterns if name in templates else [],
            )
        unchanged = (pair for pair in yesterday.values(store) if _is_witness(today, pair[0]))
        teaching = given or Teaching({}, yesterday.wrappers, False, dict(islice(unchanged, SAMPLE)))
        teaching.refetched = [page for page in refetched_pages(store) if page.url in template_of]
        yield Extraction(templates.values(), spool, template_of.get, teaching)


def _is_redesigned(today: Today) -> bool:
    return any(check.state == State.REDESIGNED for check in today.checks.values())


def _is_witness(today: Today, url: str) -> bool:
    """Whether yesterday's values can be expected on today's page."""
    check = today.checks.get(key_of(url))
    return (
        check is not None
        and check.is_of_entity
        and check.errand not in (Errand.TEXT, Errand.BLOCK, Errand.DATE)
    )


class Comparison:
    """Owns which entities were added, changed and removed. `table` finds out, as it gives today's rows."""

    def __init__(self, yesterday: Yesterday, today: Today, extraction: Extraction, copies: set[str]) -> None:
        self._yesterday = yesterday
        self._today = today
        self._extraction = extraction
        self._copies = copies
        self._old_wrappers = {wrapper.template: wrapper for wrapper in yesterday.wrappers}
        self.volatile = today.volatile()
        self.entities: dict[int, Known] = {}
        """Today's, with what is known of them so far."""
        self.wrappers: dict[str, Wrapper] = {}
        self.counts: dict[str, Counter[str]] = {}
        """By site: the changes of each kind, and the entities whose answers were of no use."""
        self.lost_fields: set[str] = set()

    def _count(self, url: str, kind: str) -> None:
        self.counts.setdefault(site_of(url), Counter())[kind] += 1

    def _trusts_removals(self, site: str) -> bool:
        """While the entities that nothing spoke against fail too, the site is down or blocking, whatever its status."""
        checks = [
            c
            for key, c in self._today.checks.items()
            if site_of(c.url) == site and self._yesterday.entity_at(key)
        ]
        controls = [c for c in checks if c.errand == Errand.AUDIT] or checks
        return 2 * sum(check.is_of_entity for check in controls) > len(controls)

    def _is_removed(self, key: int, renamed: set[int]) -> bool:
        check = self._today.checks[key]
        if check.state == State.GONE:
            return True
        # A stranger at its URL may be a passing block. It counts only if no list names the entity any more.
        is_soft = check.state == State.STRANGE or (check.state == State.MOVED and key not in renamed)
        is_blocking = any(
            c.state == State.STRANGE and other in self._today.listed
            for other, c in self._today.checks.items()
        )
        return is_soft and key not in self._today.listed and not is_blocking

    def table(
        self, old_values: Callable[[], Iterable[tuple[str, Values]]], report: Callable[[Change], None]
    ) -> Iterator[Row]:
        yesterday, today = self._yesterday, self._today
        fresh, unknown = self._todays_rows()
        moved = {
            key_of(c.moved_to): key
            for key, c in today.checks.items()
            if c.moved_to and yesterday.entity_at(key)
        }
        for row in unknown:
            if (old := moved.get(key_of(row.url))) and digest_of(row.values.get("name")) == yesterday.pages[
                old
            ].digests.get("name", digest_of(None)):
                fresh[old] = row
        self._find_lost_fields(fresh)
        trusts = {
            site: self._trusts_removals(site)
            for site in {site_of(page.url) for page in yesterday.pages.values()}
        }
        for url, values in old_values():
            key = key_of(url)
            known, check = yesterday.pages[key], today.checks.get(key)
            if key in fresh:
                row = fresh[key] if check and check.moved_to else fresh[key]._replace(url=url)
                fields = self._differences(known, values, row)
                if check and check.state == State.READ:
                    # What yesterday's wrapper reads as it was has not changed, whatever a mended one finds.
                    fields = {name: pair for name, pair in fields.items() if name in check.differing}
                if fields:
                    self._count(url, "changed")
                    report({"change": "changed", "url": row.url, "fields": fields})
                kept = {name: values[name] for name in self.lost_fields & values.keys()}
                yield self._keep(row._replace(values=kept | row.values), known)
            elif check and trusts[site_of(url)] and self._is_removed(key, set(fresh)):
                self._count(url, "removed")
                report({"change": "removed", "url": url})
            else:
                is_unsettled = check is not None and not check.is_of_entity
                if is_unsettled:
                    self._count(url, "unsettled")
                is_flagged = check is None and key in today.flagged[Errand.TEXT]
                wrapper = self._extraction.wrapper_of(known.template) or self._old_wrappers[known.template]
                self.wrappers.setdefault(known.template, wrapper)
                self.entities[key] = replace(
                    known, is_due=is_unsettled or is_flagged or (known.is_due and check is None)
                )
                yield Row(url, known.template, wrapper, values, "")
        identities = {known.identity for known in self.entities.values()}
        for row in one_for_each_entity(unknown, self._copies):
            if (
                key_of(row.url) not in self.entities
                and identity_of(row.url, row.canonical, row.values) not in identities
                and _is_an_entitys(row)
            ):
                self._count(row.url, "added")
                report({"change": "added", "url": row.url})
                yield self._keep(row, None)

    def _todays_rows(self) -> tuple[dict[int, Row], list[Row]]:
        fresh, unknown = {}, []
        for row in self._extraction.rows():
            key = key_of(row.url)
            if (entity := self._yesterday.entity_at(key)) is None:
                unknown.append(row)
            elif entity in self._today.checks and key_of(self._today.checks[entity].url) == key:
                fresh[entity] = row
        return fresh, unknown

    def _find_lost_fields(self, fresh: dict[int, Row]) -> None:
        """After a redesign, a field that could not be mended differs everywhere, and that is no change."""
        redesigned = {
            key: row
            for key, row in fresh.items()
            if key in self._today.checks and self._today.checks[key].state == State.REDESIGNED
        }
        had, lacks, differs = Counter[str](), Counter[str](), Counter[str]()
        for key, row in fresh.items():
            for name, digest in self._yesterday.pages[key].digests.items():
                had[name] += 1
                lacks[name] += name not in row.values
                differs[name] += key in redesigned and digest_of(row.values.get(name)) != digest
        self.lost_fields = {
            n
            for n in had
            if had[n] >= 3 and (2 * lacks[n] > had[n] or 2 * differs[n] > max(2, len(redesigned)))
        }

    def _differences(self, known: Known, values: Values, row: Row) -> dict[str, list[Any]]:
        old, new = self._old_wrappers[known.template].record(values), row.wrapper.record(row.values)
        names = (
            name for name in new if name in old and name not in self.volatile and name not in self.lost_fields
        )
        return {
            name: [old[name], new[name]]
            for name in names
            if digest_of(old[name]) != digest_of(new[name])
            and digest_of(values.get(name)) != digest_of(row.values.get(name))
        }

    def _keep(self, row: Row, known: Known | None) -> Row:
        self.wrappers[row.template] = row.wrapper
        self.entities[key_of(row.url)] = entity_of(row, known)
        return row


def _is_an_entitys(row: Row) -> bool:
    """A refresh sees too few other pages for its model to tell them, so a new page must also read like one."""
    is_full = 2 * len(row.values) > sum(own.fill for own in row.wrapper.fields)
    url = split_url(row.url)
    return is_full or (
        bool(row.values) and any(parse_pattern(text).matches(url) for text in row.wrapper.patterns)
    )


def entity_of(row: Row, known: Known | None = None) -> Known:
    digests = {name: digest_of(value) for name, value in row.values.items()}
    identity = identity_of(row.url, row.canonical, row.values)
    return replace(
        known or Known("", ""),
        url=row.url,
        template=row.template,
        digests=digests,
        identity=identity,
        is_due=False,
    )
