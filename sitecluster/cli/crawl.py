"""sitecluster crawl"""

from typing import TYPE_CHECKING, Any

import click

from sitecluster.cli.console import say, show_templates
from sitecluster.cli.extract import examples_option, markdown_option, rows_option, wrapper_option
from sitecluster.cli.running import browser_option, login_options, run_spider, setting_option
from sitecluster.errors import InputError

if TYPE_CHECKING:
    from scrapy.crawler import Crawler


# A few pages show a template, and an old feed's may be gone.
_EXAMPLES_AS_TARGETS = 3


def _describe(crawler: "Crawler") -> str:
    stats = crawler.stats.get_stats()
    return f"{stats.get('sitecluster/pages', 0):,} pages fetched, {stats.get('scheduler/enqueued', 0):,} URLs found"


@click.command(
    "crawl",
    epilog="Example: sitecluster crawl https://example.com/ --out run --target https://example.com/p/1",
)
@click.argument("urls", metavar="URL...", nargs=-1, required=True)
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
    help="Default: guard; focus with a target.",
)
@click.option(
    "--target",
    "targets",
    metavar="T",
    multiple=True,
    help="An example URL, pattern, template id or name, or auto.",
)
@click.option("--skip", metavar="P", multiple=True, help="A pattern or template id not to fetch.")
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
    help="Also start from the site's sitemaps. Default: those in robots.txt, if there is a target.",
)
@click.option("--search", is_flag=True, help="Also reach pages through the site's search.")
@click.option(
    "--recall",
    metavar="R",
    help="Such as 0.99: read every list to its end, and test more of the skipped links.",
)
@click.option("--records", is_flag=True, help="Write a record for each entity to DIR/records.jsonl.")
@examples_option
@wrapper_option
@rows_option
@markdown_option
@click.option(
    "--refresh",
    is_flag=True,
    help="Remember the entities; in a finished DIR, fetch only what may have changed.",
)
@click.option("--dry-run", is_flag=True, help="List what would be skipped, and skip nothing.")
@login_options
@browser_option
@setting_option
def command(
    urls: tuple[str, ...],
    max_pages: int | None,
    sitemaps: bool | None,
    overrides: tuple[str, ...],
    **options: Any,
) -> None:
    """Crawl a site without a project, and learn its templates.

    It stays on the site, obeys robots.txt and throttles itself. Ctrl-C writes the results so far.
    """
    from sitecluster.crawl.closing import RECORDS_FAILED, STOPPED
    from sitecluster.crawl.extension import CrawlExtension
    from sitecluster.crawl.spider import SiteSpider
    from sitecluster.inputs.examples import read_examples

    if options["examples"] and not options["targets"] and options["mode"] in (None, "focus"):
        options["targets"] = tuple(read_examples(options["examples"]))[:_EXAMPLES_AS_TARGETS]
    if options["per_template"] and not options["mode"] and not options["targets"]:
        options["mode"] = "sample"
    if options["per_template"] and options["per_template"] > 50:
        options["keep_pages"] = 2 * options["per_template"]
    settings = {
        f"SITECLUSTER_{name.upper()}": list(v) if isinstance(v, tuple) else v for name, v in options.items()
    }
    crawler = run_spider(
        SiteSpider, settings, overrides, _describe, url=urls, sitemaps=sitemaps, max_pages=max_pages
    )
    spider, stats, extension = crawler.spider, crawler.stats.get_stats(), CrawlExtension.of(crawler)
    assert isinstance(spider, SiteSpider)
    if extension.boundary.failure:
        raise click.exceptions.Exit(1)
    if stats.get(STOPPED):
        raise click.exceptions.Exit(2)
    failures = [f"cannot fetch {url}: {cause}" for url, cause in spider.failed_starts.items()]
    if failures and not stats.get("sitecluster/answers"):
        raise InputError(failures[0])
    for failure in failures:
        say(f"warning: {failure}")
    if spider.results:
        show_templates(spider.results.summary.model)
        for line in spider.results.summary.columns:
            say(line)
        for endpoint, page in spider.results.summary.endpoints.items():
            say(f"the list on {page} comes from {endpoint}")
    failed = f", {count:,} failed" if (count := stats.get("retry/max_reached")) else ""
    parked = f", {count:,} skipped (see skipped.tsv)" if (count := stats.get("sitecluster/parked")) else ""
    fetched = f"{stats.get('sitecluster/pages', 0):,} pages fetched{' in this run' if extension.store.resumed else ''}"
    say(f"{fetched}{failed}{parked}; results are in {extension.folder.path}")
    if "sitecluster/records" in stats:
        say(f"{stats['sitecluster/records']:,} records are in {extension.folder.path / 'records.jsonl'}")
    if counts := spider.results and spider.results.summary.change_counts:
        say(f"{', '.join(f'{count:,} {kind}' for kind, count in counts.items())} (see changes.jsonl)")
    if spider.results and spider.results.summary.coverage:
        say(spider.results.summary.coverage.sentence)
    if stats.get(RECORDS_FAILED):
        raise click.exceptions.Exit(2)
    if stats.get("finish_reason") != "finished":
        say("the crawl is not finished: the same command resumes it")
