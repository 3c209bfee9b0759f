"""Choosing the features that a crawl's settings ask for. A crawl that needs none is spared their imports."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from sitecluster.crawl.extension import CrawlExtension
from sitecluster.files import printable
from sitecluster.inputs.keywords import read_keywords
from sitecluster.inputs.sites import read_sites
from sitecluster.output.results import IS_RUNNING, mark_unfinished
from sitecluster.records.overview import Overview
from sitecluster.steering.config import Config, naming_setting
from sitecluster.steering.hooks import Hooks
from sitecluster.store.base import LASTING, Store
from sitecluster.urls.secrets import Secrets

logger = logging.getLogger("sitecluster")
columns_learned = object()
"""A signal, sent with `lines` for the terminal as soon as a template's columns are known."""
_RUNNING = "The crawl is running, or was stopped before it could write its results. Run it again with the same folder to resume it."


def _check_teaching(config: Config) -> None:
    from sitecluster.output.records.options import teaching_from

    with naming_setting("EXAMPLES"):
        teaching_from(config.examples_file, None)
    with naming_setting("WRAPPER"):
        teaching_from(None, config.wrapper_file)
    if not (config.examples_file or config.wrapper_file):
        teaching_from(None, None, config.folder)


def check_files(config: Config) -> None:
    """Read the files that the features will need, so that a fault shows before the crawl and not after it."""
    if config.records:
        _check_teaching(config)
    if config.fields or config.llm or config.llm_model:
        from sitecluster.output.records.options import wishes_of

        wishes_of(config)
    with naming_setting("SITES"):
        read_sites(config.sites_file)
    with naming_setting("SEARCH_KEYWORDS"):
        read_keywords(config.keywords_file)


def features_for(config: Config, store: Store, has_own_items: bool = False) -> list[Hooks]:
    """Return the features that need no Scrapy."""
    features: list[Hooks] = []
    if config.refresh:
        from sitecluster.refresh.refresher import Refresher

        features.append(Refresher(config, store))
    may_want_rows = config.records and config.rows is not False and config.mode.seeks_targets
    if may_want_rows and not config.dry_run and not has_own_items:
        from sitecluster.records.rows.crawling import RowCrawl

        features.append(RowCrawl(store, bool(config.rows), config.targets.examples))
    return features


def begin_results(
    config: Config, store: Store, folder: Path, show: Callable[[Overview], None], secrets: Secrets
) -> list[Hooks]:
    """Mark a folder's results as unfinished, and return the features that make records."""
    mark_unfinished(config, folder, _RUNNING)
    if not config.records:
        return []
    from sitecluster.output.records.options import teaching_from, wishes_of
    from sitecluster.records.aliases import RedirectLog
    from sitecluster.records.asking.scouting import Scout
    from sitecluster.records.recording import Recorder
    from sitecluster.records.table import keep_table_in_force

    # A model is asked once, at the end.
    wishes = replace(wishes_of(config), model=None)
    teaching = teaching_from(config.examples_file, config.wrapper_file, folder, wishes)
    features: list[Hooks] = [RedirectLog(store), *[Scout(store, teaching)] * config.targets.fields]
    # A refresh reads its pages by yesterday's wrappers.
    if not (config.refresh and store.get_json(LASTING)):
        store.put_json(IS_RUNNING, True)
        keep_table_in_force(store, False)
        early = replace(teaching, wishes=replace(wishes, fields=(), key=())) if config.llm else teaching
        features.append(Recorder(store, early, config.targets.examples, show, secrets))
    return features


def attach(extension: CrawlExtension) -> list[Hooks]:
    def show(overview: Overview) -> None:
        lines = [extension.access.secrets.mask(printable(line)) for line in overview.lines()]
        logger.info("The first records:\n%s", "\n".join(lines))
        extension.crawler.signals.send_catch_log(columns_learned, lines=lines)

    features = features_for(extension.config, extension.store, not extension.access.is_own_spider)
    features += begin_results(
        extension.config, extension.store, extension.folder.path, show, extension.access.secrets
    )
    if extension.config.records:
        from sitecluster.addon.downloads import Downloads

        features.append(Downloads(extension))
    if extension.config.search:
        from sitecluster.addon.search.in_crawl import CrawlSearch

        features.append(CrawlSearch(extension))
    return features
