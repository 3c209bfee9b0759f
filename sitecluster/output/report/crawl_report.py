"""The report of a crawl, as opposed to that of a model alone."""

from __future__ import annotations

from collections import deque
from contextlib import closing, suppress
from pathlib import Path

from sitecluster.errors import InputError
from sitecluster.output.learned_rules import learned_skips
from sitecluster.output.results import Results
from sitecluster.page.saved import Spool
from sitecluster.records.overview import Overview

# The fields are learned from this many pages, which keeps a report to a second or two.
_LEARNED_FROM, _TEMPLATES = 10, 5


def _preview(results: Results, folder: Path | None) -> Overview | None:
    """The columns that a crawl with --records would have written."""
    from sitecluster.output.records.of_crawl import entity_templates
    from sitecluster.output.records.options import teaching_from
    from sitecluster.records.choosing import Teaching
    from sitecluster.records.extracting import Extraction

    templates = entity_templates(results)[:_TEMPLATES]
    urls: dict[str | None, list[str]] = {template.id: [] for template in templates}
    overview = Overview(names={template.id: template.name for template in templates})
    with closing(Spool()) as spool, suppress(InputError):
        for page, template in results.unmasked_pages():
            if template in urls and len(urls[template]) < _LEARNED_FROM:
                urls[template].append(page.url)
                spool.add(results.snapshot.without_secrets(page))
        template_of = {url: template for template, template_urls in urls.items() for url in template_urls}
        teaching = Teaching(wrappers=teaching_from(None, None, folder).wrappers)
        extraction = Extraction(templates, spool, template_of.get, teaching)
        deque(overview.watch(row.record() for row in extraction.rows()), 0)
        overview.ids = extraction.column_ids()
    return overview if overview.total else None


def write_crawl_report(results: Results, path: Path, folder: Path | None = None) -> None:
    """`folder` is the crawl's, whose wrapper is used if it has one."""
    # Imported here, because most crawls write no report and need not load Jinja.
    from sitecluster.output.report.html import write_report

    results.summary.preview = None if results.summary.table else _preview(results, folder)
    results.summary.learned_skips = [text for text, _, is_safe in learned_skips(results.snapshot) if is_safe]
    write_report(results.summary, path, results.snapshot.mask)
