"""Choosing the features that a crawl's settings ask for. A crawl that needs none is spared their imports."""

from sitecluster.crawl.extension import CrawlExtension
from sitecluster.inputs.keywords import read_keywords
from sitecluster.steering.config import Config, naming_setting
from sitecluster.steering.hooks import Hooks
from sitecluster.store.base import Store


def check_files(config: Config) -> None:
    """Read the files that the features will need, so that a fault shows before the crawl and not after it."""
    if config.examples_file or config.wrapper_file:
        from sitecluster.records.examples import read_examples
        from sitecluster.records.file import load_wrappers

        for name, path, read in (
            ("EXAMPLES", config.examples_file, read_examples),
            ("WRAPPER", config.wrapper_file, load_wrappers),
        ):
            with naming_setting(name):
                if path:
                    read(path)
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

        features.append(RowCrawl(store, is_forced=bool(config.rows)))
    return features


def attach(extension: CrawlExtension) -> list[Hooks]:
    features = features_for(extension.config, extension.store, not extension.access.is_own_spider)
    if extension.config.search:
        from sitecluster.addon.search.in_crawl import CrawlSearch

        features.append(CrawlSearch(extension))
    return features
