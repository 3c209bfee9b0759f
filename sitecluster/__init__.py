"""Learn a site's templates during a Scrapy crawl, and steer the crawl by them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sitecluster.crawl.addon import Addon
    from sitecluster.learn.cluster import cluster
    from sitecluster.model.model import Model
    from sitecluster.model.templates import Match, Template
    from sitecluster.search.hubs.hub_model import cluster_hubs

__all__ = ["Addon", "Match", "Model", "Template", "cluster", "cluster_hubs"]

# Imported on first use, so that `sitecluster --help` loads neither Scrapy nor numpy.
_HOMES = {
    "Addon": "crawl.addon",
    "Match": "model.templates",
    "Model": "model.model",
    "Template": "model.templates",
    "cluster": "learn.cluster",
    "cluster_hubs": "search.hubs.hub_model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
