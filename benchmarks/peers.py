"""Other ways to cluster, as baselines."""

import multiprocessing

import numpy as np
from scipy.sparse.csgraph import connected_components

from sitecluster.learn.matrix import dense, term_matrix
from sitecluster.page.html import parse_html
from sitecluster.page.terms import term_ids


def _urlclustering(urls: list[str]) -> dict[str, str]:
    import urlclustering

    found = urlclustering.cluster(urls, 10)["clusters"]
    return {url: str(pattern) for pattern, members in found.items() for url in members}


def urlclustering(urls: list[str], seconds: float = 60) -> dict[str, str] | None:
    """None if it does not end in time, or trips over a URL."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            found = pool.apply_async(_urlclustering, (urls,)).get(seconds)
        except (multiprocessing.TimeoutError, ValueError):
            return None
    return {url: found.get(url, "") for url in urls}


def cp_sl(pages: list[tuple[str, str]], cut: float = 0.1) -> dict[str, int]:
    """The Jaccard distance between pages' sets of tag paths, with single linkage."""
    rows = []
    for _, html in pages:
        paths: dict[object, str] = {}
        for element in parse_html(html).iter("*"):
            paths[element] = f"{paths.get(element.getparent(), '')}/{element.tag}"
        rows.append(term_ids(set(paths.values())))
    matrix = term_matrix(rows)[0]
    common = dense(matrix @ matrix.T)
    sizes = np.diag(common)
    near = common / (sizes[:, None] + sizes[None, :] - common) >= 1 - cut
    return dict(zip((url for url, _ in pages), connected_components(near)[1].tolist(), strict=True))
