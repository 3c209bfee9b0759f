"""The records, the wrapper and the changes that a crawl leaves in its folder."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from sitecluster.files import printable, replacing
from sitecluster.output.records.changes import Change, Comparison, entity_of, todays_extraction
from sitecluster.output.records.of_crawl import (
    RECORDS_FILE,
    WRAPPER_FILE,
    crawl_extraction,
    identity_of,
    one_for_each_entity,
    teaching_from,
)
from sitecluster.output.records.remembering import KINDS, judge_signals, refresh_coverage, remember_pages
from sitecluster.output.results import REFRESH_RESULT, Results
from sitecluster.records.extracting import Extraction, Row
from sitecluster.records.file import save_wrappers
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.records.writing import json_line, record_of
from sitecluster.refresh.refresher import teaching_number
from sitecluster.refresh.today import Today
from sitecluster.refresh.yesterday import Yesterday
from sitecluster.urls.parsing import key_of

logger = logging.getLogger("sitecluster")
CHANGES_FILE = "changes.jsonl"
_SHOWN_CHANGES = 60


class Concluding:
    """Owns the writing. Each file takes the place of yesterday's only once it is whole."""

    def __init__(self, results: Results, folder: Path) -> None:
        self._results = results
        self._snapshot = results.snapshot
        self._config = results.snapshot.config
        self._folder = folder
        self._files = ExitStack()
        self.counts: Counter[str] = Counter()
        """By the names of the stats."""

    def write(self, is_over: bool) -> None:
        yesterday = Yesterday.load(self._snapshot.store) if self._config.refresh else None
        with self._files:
            if yesterday and is_over:
                self._write_changes(yesterday)
            elif not yesterday and (self._config.records or is_over):
                self._write_first(is_remembered=self._config.refresh and is_over)

    def _recorded(self, rows: Iterable[Row]) -> Iterator[tuple[str, Values]]:
        file = (
            self._files.enter_context(replacing(self._folder / RECORDS_FILE))
            if self._config.records
            else None
        )
        for row in rows:
            if file:
                file.write(json_line(record_of(row._replace(url=self._snapshot.mask(row.url)))))
                self.counts["records"] += 1
            yield row.url, row.values

    def _finish(self, extraction: Extraction, wrappers: list[Wrapper], is_over: bool) -> None:
        for note in extraction.notes:
            logger.log(
                logging.INFO if "other templates" in note else logging.WARNING, "Records: %s", printable(note)
            )
        # A wrapper from the first few pages of a paused crawl must not bind the rest.
        if wrappers and is_over:
            save_wrappers(wrappers, self._folder / WRAPPER_FILE, self._snapshot.mask)

    def _write_first(self, is_remembered: bool) -> None:
        config, store = self._config, self._snapshot.store
        teaching = teaching_from(config.examples_file, config.wrapper_file, self._folder)
        extraction = self._files.enter_context(crawl_extraction(self._results, teaching))
        tomorrow, identities = Yesterday(1, teaching=teaching_number(config)), dict[int, int]()

        def noted(rows: Iterable[Row]) -> Iterator[Row]:
            for row in rows:
                identities[key_of(row.url)] = identity_of(row.url, row.canonical, row.values)
                yield row

        def remembered(rows: Iterable[Row]) -> Iterator[tuple[str, Values]]:
            def entered() -> Iterator[Row]:
                for row in rows:
                    if is_remembered and key_of(row.url) not in tomorrow.pages:
                        tomorrow.pages[key_of(row.url)] = entity_of(row)
                    elif is_remembered:
                        continue
                    yield row

            yield from self._recorded(entered())
            if is_remembered:
                by_identity = {page.identity: key for key, page in tomorrow.pages.items()}
                templates = dict.fromkeys(page.template for page in tomorrow.pages.values())
                tomorrow.wrappers = [
                    replace(w, template=name) for name in templates if (w := extraction.wrapper_of(name))
                ]
                aliases = {key: by_identity[own] for key, own in identities.items() if own in by_identity}
                remember_pages(self._snapshot, Yesterday(), tomorrow, aliases)

        values = remembered(one_for_each_entity(noted(extraction.rows()), self._results.copies()))
        if is_remembered and extraction.wrappers:
            tomorrow.save(store, values)
            self._files.enter_context(replacing(self._folder / CHANGES_FILE))
            logger.warning(
                "No earlier run is remembered in %s, so this was a whole crawl. Its %d entities are remembered for the next",
                self._folder,
                sum(bool(page.template) for page in tomorrow.pages.values()),
            )
        elif not sum(1 for _ in values):
            logger.warning(
                "No page is an entity's, so there are no records. Name one such page in SITECLUSTER_TARGETS"
            )
        self._finish(extraction, extraction.wrappers, self._snapshot.conclusion.is_finished)

    def _write_changes(self, yesterday: Yesterday) -> None:
        config, store = self._config, self._snapshot.store
        today = Today(store, yesterday)
        today.catch_up()
        tomorrow = Yesterday(yesterday.run + 1, teaching=teaching_number(config))
        is_taught_anew = tomorrow.teaching != yesterday.teaching
        given = teaching_from(config.examples_file, config.wrapper_file) if is_taught_anew else None
        extraction = self._files.enter_context(todays_extraction(self._results, yesterday, today, given))
        comparison = Comparison(yesterday, today, extraction, self._results.copies())
        file, shown = self._files.enter_context(replacing(self._folder / CHANGES_FILE)), list[Change]()

        def report(change: Change) -> None:
            file.write(self._snapshot.mask(json_line(change).decode()).encode())
            shown.extend([change][: _SHOWN_CHANGES - len(shown)])

        def values() -> Iterator[tuple[str, Values]]:
            yield from self._recorded(comparison.table(lambda: yesterday.values(store), report))
            tomorrow.pages = comparison.entities
            tomorrow.wrappers = [
                replace(wrapper, template=name) for name, wrapper in comparison.wrappers.items()
            ]
            remember_pages(self._snapshot, yesterday, tomorrow, {})
            judge_signals(yesterday, today, tomorrow)

        tomorrow.save(store, values())
        counts = {kind: sum(own[kind] for own in comparison.counts.values()) for kind in KINDS}
        self.counts.update({f"changes/{kind}": count for kind, count in counts.items()})
        coverage = refresh_coverage(yesterday, today, tomorrow, comparison)
        store.put_json(REFRESH_RESULT, {"coverage": coverage.as_json(), "counts": counts, "changes": shown})
        self._results.take_refresh_result()
        self._finish(
            extraction, list({id(w): w for w in comparison.wrappers.values()}.values()), is_over=True
        )
