"""A crawl's records: which of its kept pages are entities, and one row for each."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

from sitecluster.errors import InputError
from sitecluster.hashing import stable_number
from sitecluster.inputs.examples import read_examples
from sitecluster.model.templates import Template
from sitecluster.output.results import Results
from sitecluster.pages.spool import Spool
from sitecluster.records.extracting import Extraction, Row, Teaching
from sitecluster.records.file import load_wrappers
from sitecluster.records.wrapper import Values
from sitecluster.store.kept_pages import refetched_pages
from sitecluster.urls.parsing import key_of, split_url

RECORDS_FILE, WRAPPER_FILE = "records.jsonl", "wrapper.toml"
# Fewer pages than this are no template of entities, unless the user says so.
_FEW_PAGES = 3


def teaching_from(examples: Path | None, wrapper: Path | None, folder: Path | None = None) -> Teaching:
    """What the user gave, or else the wrapper of a crawl's last run, so that the names stay."""
    if examples or wrapper:
        return Teaching(
            read_examples(examples) if examples else {}, load_wrappers(wrapper) if wrapper else (), True
        )
    earlier = load_wrappers(folder / WRAPPER_FILE) if folder and (folder / WRAPPER_FILE).is_file() else []
    return Teaching({}, earlier, any(own.is_by_example for own in earlier))


def named_templates(templates: list[Template], names: Collection[str]) -> list[Template]:
    if unknown := sorted(set(names) - {name for template in templates for name in template.known_as}):
        known = ", ".join(template.name or template.id for template in templates[:12])
        raise InputError(f"no template has the id or name {unknown[0]}; the largest are {known}")
    return [template for template in templates if not set(names).isdisjoint(template.known_as)]


def entity_templates(results: Results) -> list[Template]:
    """The targets. Where a site has none, its largest template is the best guess."""
    templates = results.summary.model.templates
    chosen = [template for template in templates if template.role == "target"]
    chosen = chosen or [template for template in templates if template.entity]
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


@contextmanager
def crawl_extraction(
    results: Results, teaching: Teaching, names: Collection[str] = ()
) -> Iterator[Extraction]:
    """Of the named templates, or else the entities'."""
    everything = results.summary.model.templates
    templates: dict[str, str | None] = {}
    with closing(Spool()) as spool:
        wanted = {t.id for t in (named_templates(everything, names) if names else entity_templates(results))}
        is_taught = bool(teaching.examples or teaching.wrappers) and teaching.is_closed and not names
        targets = set() if names else results.target_urls()
        for page, template in results.kept_pages():
            if is_taught or page.url in targets or (template in wanted and not targets):
                spool.add(page)
                templates[page.url] = template
        teaching.refetched = [
            page for page in refetched_pages(results.snapshot.store) if page.url in templates
        ]
        yield Extraction(everything, spool, templates.get, teaching)


def identity_of(url: str, canonical: str, values: Values) -> int:
    """Equal for one entity under several URLs. Variants that name one canonical page differ in price or code."""
    if canonical and "name" in values:
        return stable_number((key_of(canonical), *(values.get(name) for name in ("name", "price", "sku"))))
    return stable_number((canonical, values) if len(values) > 1 or (canonical and values) else url)


def one_for_each_entity(rows: Iterable[Row], copies: Collection[str]) -> Iterator[Row]:
    """Of the rows of one entity, that with the plainest URL. The rows wait on disk until all are known."""
    best: dict[int, tuple[tuple[bool, bool, int], int, int]] = {}
    names: Counter[int] = Counter()
    wrappers = {}
    with TemporaryFile() as waiting:
        for row in rows:
            wrappers[row.template] = row.wrapper
            is_canonical = (
                bool(row.canonical)
                and split_url(row.canonical).identity[1:] == split_url(row.url).identity[1:]
            )
            rank, name = (
                (not is_canonical, row.url in copies, len(row.url)),
                hash(str(row.values.get("name") or row.url)),
            )
            names[name] += row.url not in copies
            key = identity_of(row.url, row.canonical, row.values)
            best[key] = min(best.get(key, (rank, waiting.tell(), name)), (rank, waiting.tell(), name))
            pickle.dump((row.url, row.template, row.values, row.canonical), waiting)
        for (is_other, is_copy, _), start, name in sorted(best.values(), key=lambda entry: entry[1]):
            if not (is_other and is_copy and names[name]):
                waiting.seek(start)
                url, template, values, canonical = pickle.load(waiting)
                yield Row(url, template, wrappers[template], values, canonical)
