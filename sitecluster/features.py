"""Choosing the features that a crawl's settings ask for."""

from sitecluster.engine.hooks import Hooks
from sitecluster.steering.config import Config
from sitecluster.store.base import Store


def features_for(config: Config, store: Store, has_own_items: bool = False) -> list[Hooks]:
    """Return their hooks. A crawl that needs none is spared their imports."""
    features: list[Hooks] = []
    if config.refresh:
        from sitecluster.refresh.refresher import Refresher

        features.append(Refresher(config, store))
    may_want_rows = config.records and config.rows is not False and config.mode.seeks_targets
    if may_want_rows and not config.dry_run and not has_own_items:
        from sitecluster.records.rows.crawling import RowCrawl

        features.append(RowCrawl(store, is_forced=bool(config.rows)))
    return features
