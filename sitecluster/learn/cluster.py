"""The Python entry point for clustering."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from typing import Any

from sitecluster.learn.all_sites import cluster_corpus
from sitecluster.learn.corpus import read_corpus
from sitecluster.learn.options import Options
from sitecluster.model.model import Model
from sitecluster.page.given import as_pages
from sitecluster.urls.parsing import check_joins
from sitecluster.work import using


def cluster(
    urls_or_pages: Iterable[Any],
    *,
    method: str = "default",
    features: str | None = None,
    alpha: float | None = None,
    cost: float | None = None,
    k_max: int | None = None,
    script_constraint: bool = False,
    join_sites: Sequence[str] = (),
    executor: Executor | None = None,
) -> Model:
    """Learn the templates of one or more sites.

    Each entry is a URL, a `(url, html)` pair, a mapping with `url` and `html`, or a response with
    `url` and `body`. With an `executor`, pages are read and sites are clustered on it.
    """
    options = Options(method, features, alpha, cost, k_max, script_constraint)
    with using(lambda is_large: executor):
        return cluster_corpus(
            read_corpus(as_pages(urls_or_pages), options), options, check_joins(join_sites)
        ).model
