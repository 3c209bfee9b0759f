"""Learn a site's templates during a Scrapy crawl, and steer the crawl by them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sitecluster.addon.addon import Addon
    from sitecluster.api.extracting import Wrapper, extract
    from sitecluster.api.run import Run
    from sitecluster.api.scraping import scrape
    from sitecluster.crawl.link_extractor import LinkExtractor
    from sitecluster.learn.cluster import cluster
    from sitecluster.model.model import Model
    from sitecluster.model.templates import Match, Template
    from sitecluster.search.hubs.hub_model import cluster_hubs

__all__ = [
    "Addon",
    "LinkExtractor",
    "Match",
    "Model",
    "Run",
    "Template",
    "Wrapper",
    "cluster",
    "cluster_hubs",
    "extract",
    "scrape",
]

# Imported on first use, so that `sitecluster --help` loads neither Scrapy nor numpy.
_HOMES = {
    "Addon": "addon.addon",
    "LinkExtractor": "crawl.link_extractor",
    "Match": "model.templates",
    "Model": "model.model",
    "Run": "api.run",
    "Template": "model.templates",
    "Wrapper": "api.extracting",
    "cluster": "learn.cluster",
    "cluster_hubs": "search.hubs.hub_model",
    "extract": "api.extracting",
    "scrape": "api.scraping",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
