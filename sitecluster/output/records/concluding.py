"""The records, the wrapper and the changes that a crawl leaves in its folder."""

from __future__ import annotations

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryFile

from sitecluster.files import printable, replacing
from sitecluster.output.records.of_crawl import (
    RECORDS_FILE,
    WRAPPER_FILE,
    crawl_extraction,
    distinct_rows,
    masked,
    teaching_from,
    todays_extraction,
    wishes_of,
)
from sitecluster.output.results import REFRESH_RESULT, ROWS_FOUND, TABLE, Results
from sitecluster.records.entities import Row, is_of_a_list
from sitecluster.records.extracting import Extraction
from sitecluster.records.file import save_wrappers
from sitecluster.records.identity import name_of
from sitecluster.records.overview import Overview
from sitecluster.records.wrapper import Wrapper
from sitecluster.records.writing import json_line
from sitecluster.refresh.comparison import Comparison, entity_of
from sitecluster.refresh.differences import ITEMS
from sitecluster.refresh.history import KINDS, Change, save_changes
from sitecluster.refresh.refresher import teaching_number
from sitecluster.refresh.remembering import judge_signals, refresh_coverage, remember_pages
from sitecluster.refresh.today import Today, logged_checks
from sitecluster.refresh.yesterday import Yesterday
from sitecluster.steering.checks.coverage import INCOMPLETE
from sitecluster.steering.identity import Identity
from sitecluster.urls.parsing import key_of, site_of

logger = logging.getLogger("sitecluster")
CHANGES_FILE = "changes.jsonl"
_SHOWN_CHANGES, _SHOWN_NOTES = 60, 20


class Concluding:
    """Writes the files. Each takes the place of yesterday's only once it is whole."""

    def __init__(self, results: Results, folder: Path) -> None:
        self._results = results
        self._snapshot = results.snapshot
        self._config = results.snapshot.config
        self._folder = folder
        self._files = ExitStack()
        self._time = datetime.now(UTC).isoformat(timespec="seconds")
        self._overview = Overview(
            names={template.id: template.name for template in results.summary.model.templates}
        )
        self._rows: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        """By the names of the stats."""

    def write(self, is_over: bool) -> None:
        yesterday = Yesterday.load(self._snapshot.store) if self._config.refresh else None
        if yesterday and not is_over:
            forget_changes(self._folder)
            return
        with self._files:
            if yesterday:
                self._write_changes(yesterday)
            elif self._config.records or is_over:
                self._write_first(is_remembered=self._config.refresh and is_over)
        if self._config.records:
            self._snapshot.store.put_json(TABLE, asdict(self._overview))
        self._results.update_account()

    def _recorded(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Pass the rows on, and write their records if those are wanted."""
        if not self._config.records:
            yield from rows
            return
        file = self._files.enter_context(replacing(self._folder / RECORDS_FILE))
        for row in rows:
            file.writelines(map(json_line, self._overview.watch([masked(row.record(), self._snapshot.mask)])))
            self.counts["records"] += 1
            self._rows[site_of(row.url)] += is_of_a_list(row)
            yield row

    def _finish(self, extraction: Extraction, wrappers: Iterable[Wrapper], is_over: bool) -> None:
        for note in extraction.notes[:_SHOWN_NOTES]:
            logger.log(
                logging.INFO if "other templates" in note else logging.WARNING, "Records: %s", printable(note)
            )
        # A wrapper from the first few pages of a paused crawl must not bind the rest.
        if (distinct := list({id(wrapper): wrapper for wrapper in wrappers}.values())) and is_over:
            save_wrappers(distinct, self._folder / WRAPPER_FILE, self._snapshot.mask)

    def _write_first(self, is_remembered: bool) -> None:
        config = self._config
        teaching = teaching_from(config.examples_file, config.wrapper_file, self._folder)
        teaching.wishes = wishes_of(config)
        extraction = self._files.enter_context(crawl_extraction(self._results, teaching))
        if is_remembered and extraction.wrappers:
            self._remember_first(extraction)
        elif not sum(
            1 for _ in self._recorded(distinct_rows(extraction.rows(), self._results.copies(), Identity()))
        ):
            logger.warning("No page gave a record. Name a page that you want in SITECLUSTER_TARGETS")
        self._finish(extraction, extraction.wrappers, self._snapshot.conclusion.is_finished)
        if 0 < self._rows.total() == self.counts["records"]:
            self._snapshot.store.put_json(ROWS_FOUND, self._rows)

    def _remember_first(self, extraction: Extraction) -> None:
        store = self._snapshot.store
        tomorrow = Yesterday(1, teaching=teaching_number(self._config))
        items = {key_of(check.url): {ITEMS: check.items} for check in logged_checks(store) if check.items}
        wrappers: dict[str, Wrapper] = {}

        def entered() -> Iterator[Row]:
            for row in distinct_rows(extraction.rows(), self._results.copies(), tomorrow.identity):
                key, wrappers[row.template] = tomorrow.key_of(row.url), row.wrapper
                if is_of_a_list(row):
                    yield row._replace(fetched=self._time)
                elif key not in tomorrow.pages:
                    row = row._replace(values=row.values | items.get(key_of(row.url), {}), fetched=self._time)
                    tomorrow.pages[key] = entity_of(row)
                    yield row

        count = tomorrow.save_rows(store, self._recorded(entered()))
        tomorrow.wrappers = [replace(wrapper, template=name) for name, wrapper in wrappers.items()]
        remember_pages(self._snapshot, Yesterday(), tomorrow, tomorrow.identity.aliases)
        tomorrow.save(store)
        forget_changes(self._folder)
        logger.warning(
            "No earlier run is remembered in %s, so this was a whole crawl. Its %d records are remembered for the next",
            self._folder,
            count,
        )

    def _write_changes(self, yesterday: Yesterday) -> None:
        config, store, results = self._config, self._snapshot.store, self._results
        today = Today(store, yesterday)
        today.catch_up()
        tomorrow = Yesterday(yesterday.run + 1, teaching=teaching_number(config), identity=yesterday.identity)
        is_taught_anew = tomorrow.teaching != yesterday.teaching
        given = teaching_from(config.examples_file, config.wrapper_file) if is_taught_anew else None
        extraction = self._files.enter_context(todays_extraction(results, yesterday, today, given))
        lines = self._files.enter_context(TemporaryFile())  # noqa: SIM115
        shown: list[Change] = []

        def report(change: Change) -> None:
            lines.write(line := self._snapshot.mask(json_line(change).decode()).encode())
            shown.extend([json.loads(line)] if len(shown) < _SHOWN_CHANGES else ())

        rows = list(extraction.rows())
        if yesterday.learn_keys((row.url, name_of(row)) for row in rows if not row.wrapper.rows):
            today = Today(store, yesterday)
            today.catch_up()
        account, comparison = results.account(), Comparison(yesterday, today, self._time, report)
        table = comparison.table(
            partial(yesterday.rows, store), rows, results.copies(), account.status != INCOMPLETE
        )
        tomorrow.save_rows(store, self._recorded(table))
        tomorrow.pages = comparison.entities
        tomorrow.wrappers = list(starmap(self._with_todays_patterns, comparison.wrappers.items()))
        remember_pages(self._snapshot, yesterday, tomorrow, comparison.aliases)
        judge_signals(yesterday, today, tomorrow)
        lines.seek(0)
        save_changes(store, tomorrow.run, self._time, map(json.loads, lines))
        lines.seek(0)
        self._files.enter_context(replacing(self._folder / CHANGES_FILE)).writelines(lines)
        tomorrow.save(store)
        counts = {kind: sum(of_site[kind] for of_site in comparison.counts.values()) for kind in KINDS}
        self.counts.update({f"changes/{kind}": count for kind, count in counts.items()})
        coverage = refresh_coverage(yesterday, today, comparison, account)
        store.put_json(REFRESH_RESULT, {"coverage": coverage.as_json(), "counts": counts, "changes": shown})
        if comparison.volatile:
            extraction.notes.append(
                f"{', '.join(sorted(comparison.volatile))} changes on most pages from run to run, as a counter does, so that "
                "is not reported. To watch such a field, name it in SITECLUSTER_EXAMPLES"
            )
        self._finish(extraction, comparison.wrappers.values(), is_over=True)

    def _with_todays_patterns(self, name: str, wrapper: Wrapper) -> Wrapper:
        """Entities may have moved to other URLs."""
        heirs = (template for template in self._results.summary.model.templates if name in template.known_as)
        patterns = (match.pattern for heir in heirs for match in heir.patterns)
        return replace(wrapper, template=name, patterns=list(dict.fromkeys((*wrapper.patterns, *patterns))))


def forget_changes(folder: Path) -> None:
    """A run that found no changes, be it because it failed, must not leave the last run's as if they were its own."""
    with replacing(folder / CHANGES_FILE):
        pass
