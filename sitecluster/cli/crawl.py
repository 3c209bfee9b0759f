"""sitecluster crawl"""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from sitecluster.cli.extract import (
    all_columns_option,
    examples_option,
    field_options,
    markdown_option,
    rows_option,
    wrapper_option,
)
from sitecluster.cli.running import browser_option, login_options, setting_option, settings_in
from sitecluster.output.console import say
from sitecluster.output.words import SHOWN_DOUBTS, site_lines
from sitecluster.words import counted

if TYPE_CHECKING:
    from sitecluster.api.crawling import Crawled
    from sitecluster.output.summary import Summary


@click.command(
    "crawl",
    epilog="Example: sitecluster crawl https://example.com/ --out run --target https://example.com/p/1",
)
@click.argument("urls", metavar="URL...", nargs=-1)
@click.option("--sites", metavar="FILE", help="Further start URLs, in any list or table.")
@click.option("--data", metavar="BODY", help="Send the start URLs as a POST with this JSON or form body.")
@click.option(
    "-o",
    "--out",
    "dir",
    metavar="DIR",
    required=True,
    help="The crawl's folder. An unfinished one is resumed.",
)
@click.option(
    "--mode",
    type=click.Choice(["observe", "guard", "focus", "sample"]),
    help="observe only learns; guard skips traps; focus seeks the target; sample takes a few of each template. "
    "Default: focus with a target, else guard.",
)
@click.option(
    "--target",
    "targets",
    metavar="T",
    multiple=True,
    help="The URL of one page that you want; or a URL pattern, a template, or auto.",
)
@click.option("--skip", metavar="P", multiple=True, help="A pattern or template id not to fetch.")
@click.option(
    "--keep",
    metavar="P",
    multiple=True,
    help="A pattern or template id to fetch, whatever speaks against it.",
)
@click.option("--prioritize", metavar="P", multiple=True, help="A pattern or template id to fetch first.")
@click.option("--rules", metavar="FILE.toml", help="A rules file, reread during the crawl.")
@click.option("--model", metavar="MODEL.json", help="Start from a saved model.")
@click.option("--max-pages", type=click.IntRange(min=1), metavar="N", help="Stop this run after N responses.")
@click.option(
    "--per-template", type=click.IntRange(min=1), metavar="N", help="Sample N pages of each template."
)
@click.option(
    "--sitemaps/--no-sitemaps",
    default=None,
    help="Also start from the site's sitemaps. Default: with a target, those in robots.txt or /sitemap.xml.",
)
@click.option("--search", is_flag=True, help="Also reach pages through the site's search.")
@click.option(
    "--recall",
    metavar="R",
    help="Such as 0.99: read every list to its end, and test more of the skipped links.",
)
@click.option(
    "--records",
    is_flag=True,
    help="Write a record for each wanted page, or each row of a list, to DIR/records.jsonl.",
)
@field_options
@click.option(
    "--files", metavar="FIELD", multiple=True, help="Save the documents or pictures that a field links to."
)
@examples_option
@wrapper_option
@rows_option
@markdown_option
@all_columns_option
@click.option(
    "--refresh",
    is_flag=True,
    help="Remember the records. When run again in DIR, fetch only what may have changed.",
)
@click.option("--dry-run", is_flag=True, help="List what would be skipped, and skip nothing.")
@login_options
@browser_option
@click.option("--browser-always", is_flag=True, help="Use the browser for every page.")
@setting_option
def command(urls: tuple[str, ...], overrides: tuple[str, ...], **options: Any) -> None:
    """Crawl a site without a project, and learn its templates.

    It stays on the site, obeys robots.txt and throttles itself. Ctrl-C writes the results so far.
    """
    from sitecluster.api.crawling import crawl_here
    from sitecluster.api.progress import report_pages

    if not urls and not options["sites"]:
        raise click.UsageError("Missing argument 'URL...', or --sites.")
    crawled = crawl_here(urls, options, settings_in(overrides), report_pages, _show_columns)
    for line in _what_happened(crawled) if crawled.summary or not crawled.exit_status else ():
        say(line)
    raise click.exceptions.Exit(crawled.exit_status)


def _show_columns(lines: list[str]) -> None:
    for line in (
        "The first records have these columns. Ctrl-C stops the crawl, if they are not what you want.",
        *lines,
    ):
        say(line)


def _what_happened(crawled: Crawled) -> Iterator[str]:
    yield from (f"warning: {warning}" for warning in crawled.warnings[:SHOWN_DOUBTS])
    if (summary := crawled.summary) is None:
        return
    yield from summary.table.lines() if summary.table else ()
    yield from (f"The list on {page} comes from {endpoint}" for endpoint, page in summary.endpoints.items())
    stats, folder = crawled.stats, crawled.folder
    this_run = f" ({stats.get('sitecluster/pages', 0):,} in this run)" * crawled.was_resumed
    failed = f", {count:,} failed" if (count := stats.get("retry/max_reached")) else ""
    skipped = f", {counted(summary.skipped_count, 'URL')} skipped (see skipped.tsv)" * bool(summary.skipped)
    yield f"{counted(summary.pages, 'page')} fetched{this_run}{failed}{skipped}. The results are in {folder}"
    if summary.table:
        yield f"Wrote {counted(summary.table.total, 'record')} to {folder / summary.table.file}"
    if summary.change_counts:
        yield f"{', '.join(f'{count:,} {kind}' for kind, count in summary.change_counts.items())} (see changes.jsonl)"
    if summary.coverage:
        yield from site_lines(summary.coverage)
        yield summary.coverage.brief
        yield from (f"warning: {doubt}" for doubt in summary.coverage.doubts[:SHOWN_DOUBTS])
    yield from _what_comes_next(summary, shlex.quote(str(folder)))


def _what_comes_next(summary: Summary, folder: str) -> Iterator[str]:
    templates = sorted(summary.model.templates, key=lambda t: (t.role != "target", not t.entity, -t.pages))
    if summary.table and summary.coverage and summary.coverage.doubts:
        yield f"Next: do what the warning says, or take what is there with sitecluster extract {folder} --out table.xlsx"
    elif summary.table and summary.table.total:
        yield f"Next: sitecluster extract {folder} --out table.xlsx, or sitecluster columns {folder} for the other columns"
    elif example := next(
        (url for template in templates if template.pages for url in template.examples), None
    ):
        yield f"Found {counted(len(templates), 'template')}, which report.html shows."
        yield f"Next: for a table of pages like this one, crawl with --records --target {shlex.quote(example)}"
