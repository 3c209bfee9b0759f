"""The records, the wrapper and the changes that a crawl leaves in its folder."""

import json
import logging
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain, filterfalse, islice, starmap
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from sitecluster.files import printable, replacing, write_tsv
from sitecluster.output.records.attachments import Attachments
from sitecluster.output.records.of_crawl import CrawlExtraction, crawl_extraction, digest_of_wrapper_file
from sitecluster.output.records.of_refresh import todays_extraction
from sitecluster.output.records.options import RECORDS_FILE, WRAPPER_FILE, masked, teaching_from, wishes_of
from sitecluster.output.results import CHANGES_FILE, IS_RUNNING, RECORDED, REFRESH_RESULT, TABLE, Results
from sitecluster.output.words import SHOWN_NOTES
from sitecluster.records.accounting import Unrecorded
from sitecluster.records.aliases import save_aliases
from sitecluster.records.asking.checks import TableCheck
from sitecluster.records.documents import document_rows
from sitecluster.records.entities import Row, Waiting, is_of_a_list
from sitecluster.records.extracting import Extraction
from sitecluster.records.file import save_wrappers
from sitecluster.records.identity import name_of
from sitecluster.records.overview import SHOWN_COLUMNS, SHOWN_TEMPLATES, Overview
from sitecluster.records.table import StoredTable, keep_table_in_force, save_table
from sitecluster.records.wrapper import Record, Wrapper
from sitecluster.records.writing import json_line
from sitecluster.refresh.comparison import Comparison, entity_of
from sitecluster.refresh.differences import ITEMS
from sitecluster.refresh.history import KINDS, Change, save_changes
from sitecluster.refresh.refresher import teaching_number
from sitecluster.refresh.remembering import judge_signals, refresh_coverage, remember_pages
from sitecluster.refresh.today import Today, logged_checks
from sitecluster.refresh.yesterday import Yesterday
from sitecluster.steering.checks.coverage import FILES_LACKING, INCOMPLETE, Coverage, Recorded
from sitecluster.steering.engine.gate import OFF_SITE
from sitecluster.steering.identity import Identity
from sitecluster.urls.parsing import key_of, site_of

logger = logging.getLogger("sitecluster")
UNRECORDED_FILE, PARTIAL_FILE = "unrecorded.tsv", "records.partial.jsonl"
FILE_FAILURES, _ANSWERS = "file failures", "answers of the model"
_SHOWN_CHANGES = 60
# An incomplete run with fewer records than this may have met only a block page, and teaches the next run nothing.
_FEWEST_TO_TEACH = 3


class Concluding:
    """Writes the files. Each takes the place of yesterday's only once it is whole."""

    def __init__(self, results: Results, folder: Path) -> None:
        self._results = results
        self._snapshot = results.snapshot
        self._store, self._config = results.snapshot.store, results.snapshot.config
        self._folder = folder
        self._files, self._attachments = ExitStack(), Attachments(folder, self._config.files)
        self._time = datetime.now(UTC).isoformat(timespec="seconds")
        self._ids: dict[str, dict[str, str]] = {}
        self._others: dict[str, list[dict[str, Any]]] = {}
        self.counts: Counter[str] = Counter()
        """By the names of the stats."""
        self.has_kept_earlier_results = False

    def write(self, is_over: bool) -> None:
        yesterday = Yesterday.load(self._store) if self._config.refresh else None
        with self._files:
            if yesterday and is_over:
                self._write_changes(yesterday)
            elif not yesterday and (self._config.records or is_over):
                self._write_first(is_over)
        self._store.put_json(IS_RUNNING, False)
        self._results.update_account()

    def _gather(self, rows: Iterable[Row], extraction: Extraction) -> tuple[Waiting, Recorded]:
        """Set a table's rows aside and count them, since what is written depends on the whole."""
        waiting, counts, of_lists = self._files.enter_context(closing(Waiting())), Counter[str](), 0
        check = TableCheck()
        for row in rows:
            waiting.add(row)
            check.add(row)
            counts[site_of(row.url)] += 1
            of_lists += is_of_a_list(row)
        unrecorded = extraction.unrecorded
        lines = (map(self._snapshot.mask, line) for line in unrecorded)
        write_tsv(self._folder / UNRECORDED_FILE, ("url", "reason", "same_as"), lines)
        self.counts["unrecorded"] = len(unrecorded.lost_urls)
        extraction.notes += check.warnings()
        self._note_columns(extraction)
        save_aliases(self._store, unrecorded)
        has_files = self._config.files or self._results.documents()
        of_files = self._doubts_of_files(waiting, check.names) if has_files and self._config.records else ()
        doubts = [*unrecorded.doubts(), *check.doubts(), *of_files]
        missing = {site: sorted(names) for site, names in check.missing.items()}
        return waiting, Recorded(
            dict(counts), doubts, 0 < of_lists == counts.total(), extraction.layouts, missing
        )

    def _note_columns(self, extraction: Extraction) -> None:
        """Keep the ids of the table's columns, and any further columns that were worked out, for the report."""
        self._ids = extraction.column_ids()
        catalogues = islice(extraction.asking.catalogues.items(), SHOWN_TEMPLATES)
        self._others = {
            name: [c.as_json(self._snapshot.mask) for c in columns[:SHOWN_COLUMNS]]
            for name, columns in catalogues
        }

    def _write_records(self, rows: Iterable[Row], name: str = RECORDS_FILE) -> None:
        if not self._config.records:
            return
        overview = Overview(names={t.id: t.name for t in self._results.summary.model.templates})
        records = overview.watch(
            masked(self._attachments.with_paths(row.record()), self._snapshot.mask) for row in rows
        )
        with replacing(self._folder / name) as file:
            file.writelines(map(json_line, records))
        if name == RECORDS_FILE:
            (self._folder / PARTIAL_FILE).unlink(missing_ok=True)
        self.counts["records"] = overview.total
        self._store.put_json(TABLE, asdict(replace(overview, file=name, ids=self._ids, columns=self._others)))

    def _log_notes(self, extraction: Extraction) -> None:
        for note in extraction.notes[:SHOWN_NOTES]:
            logger.warning("Records: %s", printable(note))

    def _save_wrappers(self, wrappers: Iterable[Wrapper]) -> None:
        if distinct := list({id(wrapper): wrapper for wrapper in wrappers}.values()):
            save_wrappers(distinct, self._folder / WRAPPER_FILE, self._snapshot.mask)

    def _account_with(self, recorded: Recorded) -> Coverage:
        self._store.put_json(RECORDED, asdict(recorded))
        return self._results.account()

    def _earlier_records(self) -> int:
        if not (path := self._folder / RECORDS_FILE).is_file():
            return 0
        with path.open("rb") as lines:
            return sum(1 for _ in lines)

    def _would_spoil_the_table(self, account: Coverage, is_over: bool) -> bool:
        """Whether a run that was blocked has less than the table in the folder. One that the user paused is not meant."""
        if (account.found and account.status != INCOMPLETE) or not (is_over or self._snapshot.is_blocked):
            return False
        return (2 if is_over else 1) * account.found < self._earlier_records()

    @contextmanager
    def _first_extraction(self) -> Iterator[CrawlExtraction]:
        config, wishes = self._config, wishes_of(self._config, self._snapshot.mask)
        teaching = teaching_from(config.examples_file, config.wrapper_file, self._folder, wishes)
        answers = self._store.get_json(_ANSWERS) or {}
        if wishes.model:
            wishes.model.answers = answers
        with crawl_extraction(self._results, teaching) as extraction:
            self._store.put_json(_ANSWERS, answers)
            yield extraction

    def _todays_extraction(self, yesterday: Yesterday, today: Today) -> AbstractContextManager[Extraction]:
        config = self._config
        is_taught_anew = teaching_number(config) != yesterday.teaching
        files = config.examples_file, config.wrapper_file
        given = teaching_from(*files, wishes=wishes_of(config)) if is_taught_anew else None
        return todays_extraction(self._results, yesterday, today, given)

    def records_so_far(self) -> Iterator[Record]:
        """Yield today's records, and yesterday's if this is a refresh. Nothing is written."""
        if not (yesterday := Yesterday.load(self._store) if self._config.refresh else None):
            with self._first_extraction() as first:
                yield from (row.record() for row in first.distinct_rows(Identity()))
            return
        (today := Today(self._store, yesterday)).catch_up()
        with self._todays_extraction(yesterday, today) as extraction:
            rows = chain(
                extraction.rows(), document_rows(self._results.documents()), yesterday.rows(self._store)
            )
            yield from (row.record() for row in rows)

    def _doubts_of_files(self, rows: Iterable[Row], names: set[str]) -> Iterator[tuple[str, str]]:
        """`names` are those of the table's columns."""
        site, failures = next(iter(self._snapshot.sites)).site, self._store.get_json(FILE_FAILURES) or {}
        if unknown := set(self._config.files) - names:
            yield (
                site,
                f"--files {min(unknown)}: no record has such a field. They have {', '.join(sorted(names)):.300}.",
            )
        urls = dict.fromkeys(self._attachments.addresses_in(row.record() for row in rows))
        if not urls and not unknown:
            yield (
                site,
                f"--files {','.join(self._config.files)}: it holds no links. sitecluster columns shows those that do.",
            )
        if lacking := list(filterfalse(self._attachments.path_of, urls)):
            example = next(filter(failures.__contains__, lacking), lacking[0])
            cause = failures.get(example, "the crawl ended first")
            rule = shlex.quote(f"re:^https?://([^/]+\\.)?{re.escape(site_of(example))}/")
            remedy = (
                f"To fetch from there, add --keep {rule}" if cause == OFF_SITE else "The next run asks again"
            )
            yield site, f"{len(lacking):,} of the {FILES_LACKING}, such as {example}: {cause}. {remedy}."

    def _write_first(self, is_over: bool) -> None:
        config, identity = self._config, Identity()
        with self._first_extraction() as extraction:
            waiting, recorded = self._gather(extraction.distinct_rows(identity), extraction)
        self._log_notes(extraction)
        account = self._account_with(recorded)
        if self._would_spoil_the_table(account, is_over):
            self._keep_earlier_results(waiting, recorded)
            return
        if not account.found:
            logger.warning("No page gave a record. Name a page that you want in SITECLUSTER_TARGETS")
        # A wrapper from the first few pages of a paused crawl must not bind the rest.
        teaches = is_over and account.found >= (_FEWEST_TO_TEACH if account.status == INCOMPLETE else 1)
        if teaches:
            self._save_wrappers(extraction.wrappers)
        if teaches and config.refresh:
            self._remember_first(waiting, identity, account, extraction.unrecorded)
            return
        self._write_records(waiting)
        keep_table_in_force(self._store, False)
        if teaches:
            file = digest_of_wrapper_file(self._folder)
            save_table(self._store, StoredTable(extraction.wrappers, waiting, extraction.notes, file))

    def _keep_earlier_results(self, rows: Iterable[Row], recorded: Recorded) -> None:
        self._write_records(rows, PARTIAL_FILE)
        keep_table_in_force(self._store)
        self.has_kept_earlier_results = True
        doubt = (
            f"This run has far fewer records than the last, as when a site blocks a crawl. So {RECORDS_FILE} is still that of "
            f"the last run, with {self._earlier_records():,} records, and this run's are in {PARTIAL_FILE}."
        )
        self._account_with(
            replace(recorded, doubts=[*recorded.doubts, (next(iter(self._snapshot.sites)).site, doubt)])
        )

    def _remember_first(
        self, rows: Waiting, identity: Identity, account: Coverage, unrecorded: Unrecorded
    ) -> None:
        tomorrow = Yesterday(1, teaching=teaching_number(self._config), identity=identity)
        items = {
            key_of(check.url): {ITEMS: check.items} for check in logged_checks(self._store) if check.items
        }
        wrappers: dict[str, Wrapper] = {}

        def entered() -> Iterator[Row]:
            for row in rows:
                wrappers[row.template] = row.wrapper
                row = row._replace(values=row.values | items.get(key_of(row.url), {}), fetched=self._time)
                if not is_of_a_list(row):
                    tomorrow.pages[tomorrow.key_of(row.url)] = entity_of(row, tomorrow.key_of)
                yield row

        self._write_records(row._replace(fetched=self._time) for row in rows)
        count = tomorrow.save_rows(self._store, entered())
        tomorrow.wrappers = [replace(wrapper, template=name) for name, wrapper in wrappers.items()]
        remember_pages(self._snapshot, Yesterday(), tomorrow, identity.aliases, unrecorded.lost_urls)
        tomorrow.carry_doubts(Yesterday(), account.doubts_by_site())
        tomorrow.save(self._store)
        logger.warning(
            "No earlier run is remembered in %s, so this was a whole crawl. Its %d records are remembered for the next",
            self._folder,
            count,
        )

    def _write_changes(self, yesterday: Yesterday) -> None:
        config, store, results = self._config, self._store, self._results
        today = Today(store, yesterday)
        today.catch_up()
        tomorrow = Yesterday(yesterday.run + 1, teaching=teaching_number(config), identity=yesterday.identity)
        extraction = self._files.enter_context(self._todays_extraction(yesterday, today))
        lines = self._files.enter_context(TemporaryFile())  # noqa: SIM115
        shown: list[Change] = []

        def report(change: Change) -> None:
            lines.write(line := self._snapshot.mask(json_line(change).decode()).encode())
            shown.extend([json.loads(line)] if len(shown) < _SHOWN_CHANGES else ())

        rows = self._files.enter_context(closing(Waiting()))
        for row in chain(extraction.rows(), document_rows(results.documents())):
            rows.add(row)
        if yesterday.learn_keys((row.url, name_of(row)) for row in rows if not row.wrapper.rows):
            today = Today(store, yesterday)
            today.catch_up()
        is_whole = results.account().status != INCOMPLETE and not extraction.unrecorded.lost_urls
        comparison = Comparison(yesterday, today, self._time, report, extraction.unrecorded)
        table = comparison.table(partial(yesterday.rows, store), rows, results.copies(), is_whole)
        waiting, recorded = self._gather(table, extraction)
        self._write_records(waiting)
        tomorrow.save_rows(store, waiting)
        tomorrow.pages = comparison.entities
        tomorrow.wrappers = list(starmap(self._with_todays_patterns, comparison.wrappers.items()))
        remember_pages(
            self._snapshot, yesterday, tomorrow, comparison.aliases, extraction.unrecorded.lost_urls
        )
        judge_signals(yesterday, today, tomorrow)
        coverage = refresh_coverage(yesterday, today, tomorrow, comparison, self._account_with(recorded))
        lines.seek(0)
        save_changes(store, tomorrow.run, self._time, map(json.loads, lines))
        tomorrow.save(store)
        self._save_wrappers(comparison.wrappers.values())
        lines.seek(0)
        with replacing(self._folder / CHANGES_FILE) as file:
            file.writelines(lines)
        counts = {kind: sum(of_site[kind] for of_site in comparison.counts.values()) for kind in KINDS}
        self.counts.update({f"changes/{kind}": count for kind, count in counts.items()})
        store.put_json(REFRESH_RESULT, {"coverage": coverage.as_json(), "counts": counts, "changes": shown})
        extraction.notes += comparison.notes()
        self._log_notes(extraction)

    def _with_todays_patterns(self, name: str, wrapper: Wrapper) -> Wrapper:
        """Entities may have moved to other URLs."""
        heirs = (template for template in self._results.summary.model.templates if name in template.known_as)
        patterns = (match.pattern for heir in heirs for match in heir.patterns)
        return replace(wrapper, template=name, patterns=list(dict.fromkeys((*wrapper.patterns, *patterns))))
