"""A crawl by the built-in spider, in this process."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sitecluster.errors import InputError
from sitecluster.urls.parsing import site_of

if TYPE_CHECKING:
    from sitecluster.output.summary import Summary

# A few pages show a template, and an old feed's may be gone.
_EXAMPLES_AS_TARGETS = 3
# A sample keeps so many pages of a template anyway.
_USUALLY_KEPT = 100


@dataclass
class Crawled:
    """How a crawl went."""

    folder: Path
    summary: Summary | None
    stats: dict[str, Any]
    warnings: list[str]
    was_resumed: bool
    exit_status: int
    """Not 0 if an error was logged that the user must act on."""


def _implied_by_examples(path: Path, has_other_sites: bool) -> dict[str, Any]:
    """Their pages are the targets, and their names are the fields to look for on other sites."""
    from sitecluster.records.examples import read_examples

    examples = read_examples(path)
    by_site = groupby(sorted(examples, key=site_of), site_of)
    names = dict.fromkeys(name for rows in examples.values() for name in rows[0] if name != "page")
    targets = tuple(url for _, urls in by_site for url in islice(urls, _EXAMPLES_AS_TARGETS))
    return {"targets": targets, "fields": tuple(names) if has_other_sites else None}


def _as_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Some options imply others."""
    mode, per_template = options.get("mode"), options.get("per_template") or 0
    if options.get("examples") and mode in (None, "focus"):
        for name, value in _implied_by_examples(
            Path(options["examples"]), bool(options.get("sites"))
        ).items():
            options[name] = options.get(name) or value
    if per_template and not mode and not options.get("targets"):
        options["mode"] = "sample"
    if 2 * per_template > _USUALLY_KEPT:
        options["keep_pages"] = 2 * per_template
    return {
        f"SITECLUSTER_{name.upper()}": list(v) if isinstance(v, tuple) else v for name, v in options.items()
    }


def crawl_here(
    urls: Sequence[str],
    options: Mapping[str, Any],
    settings: Mapping[str, Any],
    show: Callable[[int, int], None],
    show_columns: Callable[[list[str]], None] = lambda lines: None,
) -> Crawled:
    """`options` are our settings without their prefix, `sitemaps`, `max_pages` and `data`. `show` gets the pages and URLs so far."""
    from sitecluster.addon.closing import RECORDS_FAILED, STOPPED
    from sitecluster.addon.running import run_spider
    from sitecluster.addon.spider import SiteSpider
    from sitecluster.crawl.extension import CrawlExtension

    options = dict(options)
    arguments = {name: options.pop(name, None) for name in ("sitemaps", "max_pages", "data")}
    crawler = run_spider(
        SiteSpider,
        _as_settings(options) | dict(settings),
        lambda running: show(
            running.stats.get_value("sitecluster/pages", 0), running.stats.get_value("scheduler/enqueued", 0)
        ),
        show_columns,
        url=urls,
        **arguments,
    )
    spider, stats, extension = crawler.spider, crawler.stats.get_stats(), CrawlExtension.of(crawler)
    assert isinstance(spider, SiteSpider)
    status = 1 if extension.boundary.failure else 2 if stats.get(STOPPED) or stats.get(RECORDS_FAILED) else 0
    failures = [f"cannot fetch {url}: {cause}" for url, cause in spider.failed_starts.items()]
    if failures and not status and not stats.get("sitecluster/answers"):
        raise InputError(failures[0])
    summary = spider.results.summary if spider.results else None
    return Crawled(extension.folder.path, summary, stats, failures, extension.store.resumed, status)
