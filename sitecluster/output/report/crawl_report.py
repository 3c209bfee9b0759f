"""The report of a crawl, as opposed to that of a model alone."""

from pathlib import Path

from sitecluster.output.learned_rules import learned_skips
from sitecluster.output.results import Results


def write_crawl_report(results: Results, path: Path) -> None:
    # Imported here, because most crawls write no report and need not load Jinja.
    from sitecluster.output.report.html import write_report
    from sitecluster.wrappers.fields import suggest_for_report

    results.summary.suggested = suggest_for_report(results.kept_pages())
    results.summary.learned_skips = [text for text, _, is_safe in learned_skips(results.snapshot) if is_safe]
    write_report(results.summary, path)
