"""Records of pages that are at hand: in a crawl's folder, in a list, or in a spider's callback."""

from __future__ import annotations

import json
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from sitecluster.api.records import Records
from sitecluster.errors import InputError, StateError
from sitecluster.model.templates import Template
from sitecluster.output.words import SHOWN_NOTES, unkept_warnings
from sitecluster.page.given import as_pages
from sitecluster.page.saved import SavedPage
from sitecluster.records.applying import Applier
from sitecluster.records.asking.checks import TableCheck
from sitecluster.records.entities import Row
from sitecluster.records.file import load_wrappers, save_wrappers
from sitecluster.records.wrapper import Record
from sitecluster.records.wrapper import Wrapper as TemplateWrapper
from sitecluster.steering.config import PREFIX, read_config
from sitecluster.steering.identity import Identity
from sitecluster.urls.secrets import Secrets

if TYPE_CHECKING:
    from sitecluster.learn.all_sites import Clustering
    from sitecluster.output.database.splitting import Tables
    from sitecluster.output.results import Results
    from sitecluster.page.saved import Spool
    from sitecluster.records.choosing import Teaching
    from sitecluster.records.extracting import Extraction
    from sitecluster.records.learning import Wishes
    from sitecluster.steering.engine.snapshot import Snapshot

logger = logging.getLogger("sitecluster")
Examples = str | PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]
Fields = str | PathLike[str] | Sequence[str] | Mapping[str, Any]


class Wrapper:
    """The fields of a site's templates. It reads one page at a time, so it fits into any Scrapy callback."""

    def __init__(self, wrappers: list[TemplateWrapper]) -> None:
        self._wrappers = wrappers
        self._applier = Applier(wrappers)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Wrapper:
        """From a file that `--save-wrapper` wrote, or from a crawl's folder."""
        path = Path(path).expanduser()
        return cls(load_wrappers(path / "wrapper.toml" if path.is_dir() else path))

    def save(self, path: str | PathLike[str]) -> None:
        save_wrappers(self._wrappers, Path(path).expanduser())

    def extract(self, url: Any, html: str | bytes | None = None) -> Records:
        """The records of a response, or of a URL and its HTML. A page of another template has none."""
        if isinstance(url, str) and html is None:
            raise InputError("extract needs a response, or a URL and the page's HTML; it fetches nothing")
        page = next(as_pages([url if html is None else (url, html)]))
        return Records(
            row.record() for row in (self._applier.rows_of(page) if page.is_good and page.body else ())
        )


class Extracted(Records):
    """Records, with the wrapper that read them."""

    wrapper: Wrapper


@dataclass
class Table:
    """Records that are still to be read, and what is known of them."""

    rows: Iterator[Row]
    wrappers: list[TemplateWrapper]
    templates: list[Template]
    notes: list[str] = field(default_factory=list)
    """They are whole once the rows have been read."""
    mask: Callable[[str], str] = str
    kept: Counter[str] = field(default_factory=Counter)
    """How many pages of each template a crawl has kept."""
    extraction: Extraction | None = None
    """None for a table that was stored."""
    results: Results | None = None
    """Those of the crawl that it is of."""
    with_paths: Callable[[Record], Record] = dict
    _check: TableCheck = field(default_factory=TableCheck)

    def _record_of(self, row: Row, is_raw: bool) -> Record:
        from sitecluster.output.records.options import masked

        return masked(self.with_paths(row.record(is_raw)), self.mask)

    def _checked_rows(self) -> Iterator[Row]:
        for row in self.rows:
            self._check.add(row)
            yield row

    def records(self, is_raw: bool = False) -> Iterator[Record]:
        return (self._record_of(row, is_raw) for row in self._checked_rows())

    @property
    def _are_fields_named(self) -> bool:
        """The user then wants those fields, and none from lists."""
        return any(wrapper.columns or wrapper.is_by_example for wrapper in self.wrappers)

    @contextmanager
    def related(self, is_raw: bool = False) -> Iterator[Tables]:
        """Give the records as a table for each kind, joined by keys."""
        from sitecluster.output.database.building import Builder
        from sitecluster.output.database.lists import rows_of_lists
        from sitecluster.output.database.splitting import Tables
        from sitecluster.output.database.staging import Staging
        from sitecluster.records.aliases import aliases_in

        results, record_of = self.results, partial(self._record_of, is_raw=is_raw)
        with closing(Staging(results.without_idle_parameters if results else str)) as staging:
            builder = Builder(tables := Tables(staging, self.mask))
            builder.add(
                self._checked_rows(), record_of, {template.id: template.name for template in self.templates}
            )
            if results:
                staging.add_aliases(
                    aliases_in(results.snapshot.store, self.extraction.unrecorded if self.extraction else ())
                )
            if results and not self._are_fields_named:
                wanted = {wrapper.template for wrapper in self.wrappers}
                for row in rows_of_lists(results, staging.target_of, wanted):
                    builder.offer(row.template, [record_of(row)])
            builder.finish()
            yield tables

    def warnings(self) -> Iterator[str]:
        """Once the records have been read."""
        yield from unkept_warnings(
            [template for template in self.templates if template.id in self._check.templates], self.kept
        )
        yield from (self.mask(doubt) for _, doubt in self._check.doubts())
        warnings = map(self.mask, islice(self._check.warnings(), SHOWN_NOTES))
        yield from (warning for warning in warnings if warning not in self.notes)

    def columns(self) -> list[dict[str, Any]]:
        """Return every column of each template, the best first."""
        assert self.extraction
        catalogues = ((w.template, self.extraction.asking.catalogue(w)) for w in self.wrappers)
        found = [
            {"template": name} | column.as_json(self.mask)
            for name, columns in catalogues
            for column in columns
        ]
        return [column for column in found if column["name"] != "url"]


def _with_losses_noted(rows: Iterable[Row], extraction: Extraction) -> Iterator[Row]:
    yield from rows
    extraction.notes += extraction.unrecorded.notes()


def _refused_after_a_refresh(folder: Path) -> Iterator[Row]:
    """Its pages still show the columns, and so only reading the rows fails."""
    yield from ()
    raise InputError(
        f"the last run in {folder} was a refresh, which keeps only the pages that it fetched; to change the "
        "fields, give these options to sitecluster crawl"
    )


@contextmanager
def table_of_crawl(
    snapshot: Snapshot,
    folder: Path,
    teaching: Teaching,
    names: Collection[str] = (),
    is_changed: bool = False,
) -> Iterator[Table]:
    """`is_changed` says that other fields are asked for than the crawl had."""
    from sitecluster.output.records.attachments import Attachments
    from sitecluster.output.records.of_crawl import crawl_extraction, stored_table
    from sitecluster.output.results import Results

    results = Results(snapshot)
    known = results.summary.model.templates
    table = partial(
        Table,
        mask=snapshot.mask,
        results=results,
        with_paths=Attachments(folder, snapshot.config.files).with_paths,
    )
    if not is_changed and (stored := stored_table(snapshot.store, folder)):
        yield table(iter(stored.rows), list(stored.wrappers), known, stored.notes)
        return
    if model := teaching.wishes.model:
        model.mask = snapshot.mask
    with crawl_extraction(results, teaching, names) as extraction:
        if not extraction.wrappers:
            raise InputError(
                f"{folder} has no kept page to extract from; crawl with --records to keep them all"
            )
        kept = Counter(template or "" for _, template in results.unmasked_pages())
        rows = _with_losses_noted(extraction.distinct_rows(Identity()), extraction)
        rows = _refused_after_a_refresh(folder) if results.summary.change_counts else rows
        yield table(rows, extraction.wrappers, known, extraction.notes, kept=kept, extraction=extraction)


def table_of_pages(
    spool: Spool, clustering: Clustering, teaching: Teaching, names: Collection[str] = ()
) -> Table:
    from sitecluster.output.records.options import named_templates
    from sitecluster.records.extracting import Extraction

    known = clustering.model.templates
    chosen = named_templates(known, names) if names else known
    teaching.chooses_templates = not (names or teaching.is_closed)
    extraction = Extraction(chosen, spool, clustering.assignments.templates().get, teaching)
    if not extraction.wrappers:
        raise InputError("the input has no page to extract from")
    rows = _with_losses_noted(extraction.rows(), extraction)
    return Table(rows, extraction.wrappers, known, extraction.notes, extraction=extraction)


def wishes_from(**options: Any) -> Wishes:
    """Check the options of `extract` as the settings of the same names are checked."""
    from sitecluster.output.records.options import wishes_of

    return wishes_of(
        read_config({PREFIX + name.upper(): value for name, value in options.items()}), Secrets().mask
    )


def _read(table: Table, is_raw: bool = False) -> Extracted:
    records = Extracted(table.records(is_raw))
    records.wrapper = Wrapper(table.wrappers)
    for note in (*table.notes, *table.warnings()):
        logger.log(logging.INFO if "other templates" in note else logging.WARNING, "%s", note)
    return records


def has_written_records(folder: Path) -> bool:
    """Return False if the crawl in a folder has got further than its records.jsonl, which an earlier run wrote."""
    from sitecluster.output.results import IS_RUNNING
    from sitecluster.store.folder import closing_store, read_state

    with suppress(StateError), closing_store(read_state(folder)) as store:
        return not store.get_json(IS_RUNNING)
    return True


@contextmanager
def table_in(folder: Path, is_changed: bool = False) -> Iterator[Table]:
    from sitecluster.output.records.options import teaching_from
    from sitecluster.steering.engine.opening import look_at

    snapshot = look_at(folder)
    try:
        with table_of_crawl(snapshot, folder, teaching_from(None, None, folder), (), is_changed) as table:
            yield table
    finally:
        snapshot.store.close(finished=False)


def records_of_crawl(folder: Path) -> Records:
    with table_in(folder) as table:
        return _read(table)


@contextmanager
def as_files(
    examples: Examples | None, wrapper: str | PathLike[str] | Wrapper | None
) -> Iterator[tuple[Path | None, Path | None]]:
    """Examples and a wrapper that are given as objects are checked as their files would be."""
    with TemporaryDirectory() as scratch:
        if examples is not None and not isinstance(examples, str | PathLike):
            rows = [examples] if isinstance(examples, Mapping) else list(examples)
            (examples := Path(scratch, "examples")).write_text(json.dumps(rows, default=str, indent=1))
        if isinstance(wrapper, Wrapper):
            wrapper.save(saved := Path(scratch, "wrapper.toml"))
            wrapper = saved
        yield (
            Path(examples).expanduser() if examples else None,
            Path(wrapper).expanduser() if wrapper else None,
        )


def extract(
    pages: Iterable[Any],
    examples: Examples | None = None,
    wrapper: str | PathLike[str] | Wrapper | None = None,
    *,
    rows: bool | None = None,
    markdown: bool = False,
    all_columns: bool = False,
    raw: bool = False,
    fields: Fields | None = None,
    key: str | Sequence[str] | None = None,
    llm: str | None = None,
    llm_model: str | None = None,
) -> Extracted:
    """A record for each page, or for each row of a list. `pages` are as for `cluster`, with their HTML.

    `fields` are the names of the columns that you want, a JSON Schema, or its file.
    `examples` are dicts with a page's `url` and the values that you want of it, or a file of those.
    """
    from sitecluster.learn.all_sites import cluster_corpus
    from sitecluster.learn.corpus import read_corpus
    from sitecluster.learn.options import Options
    from sitecluster.output.records.options import teaching_from
    from sitecluster.page.saved import Spool

    asked = {"fields": fields, "key": key, "llm": llm, "llm_model": llm_model}
    wishes = wishes_from(rows=rows, markdown=markdown, all_columns=all_columns, **asked)
    with as_files(examples, wrapper) as files:
        teaching = teaching_from(*files, wishes=wishes)
    with closing(Spool()) as spool:
        clustering = cluster_corpus(read_corpus(spooled(as_pages(pages), spool), Options()), Options())
        return _read(table_of_pages(spool, clustering, teaching), raw)


def spooled(records: Iterable[Any], spool: Spool) -> Iterator[Any]:
    """Keep the pages of an input on disk as they pass."""
    for record in records:
        if isinstance(record, SavedPage):
            spool.add(record)
        yield record
    if not any(spool):
        raise InputError("the input has no HTML, only URLs")
