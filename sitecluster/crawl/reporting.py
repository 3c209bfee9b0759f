"""A crawl's kept pages by template, and its report."""

from collections.abc import Iterator
from pathlib import Path

from sitecluster.crawl.learned import learned_skips
from sitecluster.crawl.results import Results
from sitecluster.datasets.fields import suggest_for_report
from sitecluster.datasets.kept import kept_pages
from sitecluster.report.html import write_report
from sitecluster.terms.page import Page


def labelled_pages(results: Results) -> Iterator[tuple[Page, str | None]]:
    for page, template in kept_pages(results.store):
        yield page, results.template_of(page.url, template)


def write_crawl_report(results: Results, path: Path) -> None:
    results.summary.suggested = suggest_for_report(labelled_pages(results))
    results.summary.learned_skips = [text for text, _, is_safe in learned_skips(results.frontier) if is_safe]
    write_report(results.summary, path)
