"""Giving each fetched page of a site the number of its template."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from sitecluster.learn.matrix import Ints, filled_in_row, sum_by_label, term_matrix
from sitecluster.learn.options import Options
from sitecluster.learn.routes.trie import Route, find_routes
from sitecluster.learn.sampling import spread_sample
from sitecluster.learn.structure.mdl import split
from sitecluster.learn.structure.merge import SMALL_SITE, find_templates, steady_terms
from sitecluster.model.profiles import Profiles
from sitecluster.page.terms import Terms, term_ids
from sitecluster.urls.parsing import Url
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import SLUG, paper_url_terms

Structure = dict[str, float]

# Clustering is quadratic in its sample; these sizes keep it to about a second, and more gained nothing.
MAX_FIT_PAGES = 1200
MAX_ROUTE_URLS = 5000
_MAX_LATE_PAGES = 200
_MAX_STRUCTURE_TERMS = 1500
# A term on fewer of a template's pages than this is left out of its profile.
_RARE_TERM = 0.015
# The share of a route, or of a small input, that lets it stand for the whole.
_MOST = 0.8


def label_as_paper(urls: Sequence[Url], content: Sequence[Terms], options: Options) -> Ints:
    rows = list(content)
    if options.features != "content":
        by_url = [term_ids(paper_url_terms(url)) for url in urls]
        rows = [np.union1d(*pair) for pair in zip(by_url, content, strict=True)] if content else by_url
    # A term of a single page would make every wordy page a cluster of its own.
    return split(term_matrix(rows, min_pages=2)[0], options.costs)


class Routes:
    """The routes of a site's URLs, found for a wide sample at once since each needs the others."""

    def __init__(self, urls: Sequence[Url]) -> None:
        self._urls = urls
        self._context = spread_sample(map(Shape.rough, urls), MAX_ROUTE_URLS)[0]
        self.known: dict[int, Route] = {}

    def of(self, rows: Sequence[int]) -> list[Route]:
        if not self.known.keys() >= set(rows):
            wanted = sorted({*rows, *self._context, *self.known})
            self.known = dict(zip(wanted, find_routes([self._urls[row] for row in wanted]), strict=True))
        return [self.known[row] for row in rows]


def label_by_structure(
    urls: Sequence[Url], terms: Sequence[Terms], names: Mapping[int, str], routes: Routes, options: Options
) -> tuple[Ints, list[Structure]]:
    """Cluster a bounded sample, and give every other page the nearest template."""
    sample = spread_sample(map(Shape.rough, urls), MAX_FIT_PAGES)[0]
    for last_round in (False, True):
        matrix, vocabulary = term_matrix([terms[row] for row in sample])
        steady = steady_terms(matrix)
        witnesses = None if options.features == "content" else routes.of(sample)
        if witnesses and len(urls) <= SMALL_SITE:
            witnesses = _pool_rare_routes(urls, witnesses)
        found = find_templates(matrix, steady, witnesses, options.costs, options.limits)
        sizes = np.bincount(found)
        counts = sum_by_label(matrix, found)
        structures = []
        for label, size in enumerate(sizes):
            columns, filled = filled_in_row(counts, label)
            shares = filled / size
            kept = np.flatnonzero((shares >= _RARE_TERM) & (steady[columns] | (shares > 0.9)))
            kept = kept[np.lexsort((columns[kept], -shares[kept]))[:_MAX_STRUCTURE_TERMS]]
            pairs = zip(vocabulary[columns[kept]].tolist(), shares[kept].tolist(), strict=True)
            structures.append({names[term]: round(share, 2) for term, share in pairs if term in names})
        labels = np.full(len(urls), -1)
        labels[sample] = found
        expected = _usual_templates(routes, sample, found, len(urls)) if witnesses else {}
        strangers = _label_the_rest(labels, terms, expected, Profiles(structures, sizes.tolist()))
        if last_round or len(strangers) < 2:
            break
        # Pages unlike any in the sample may be a rare template: cluster again with them.
        sample = sorted(sample + strangers[:: 1 + len(strangers) // _MAX_LATE_PAGES])
    return labels, structures


def _pool_rare_routes(urls: Sequence[Url], routes: list[Route]) -> list[Route]:
    """A few URLs cannot show which words are data, so there only a word that most of them share names a script."""
    spread = Counter(step for url in urls for step in enumerate(reversed(url.segments)))

    def pool_of(url: Url, route: Route) -> Route:
        shared = [step[1] for step in enumerate(reversed(url.segments)) if spread[step] >= _MOST * len(urls)]
        if shared or set(route) == {SLUG}:
            return (*shared, SLUG)
        return (SLUG,) * len(url.segments) if url.segments else ()

    pools = list(map(pool_of, urls, routes))
    # Only a pool that holds most of the input is likely one script: a small site's odd pages are not.
    return [
        pool if pools.count(pool) >= _MOST * len(urls) and "?" not in "".join(route) else route
        for pool, route in zip(pools, routes, strict=True)
    ]


def _usual_templates(routes: Routes, sample: list[int], labels: Ints, pages: int) -> dict[int, int]:
    """For the pages whose route is known and nearly all of one template, that template."""
    usual = dominant_labels(labels.tolist(), routes.of(sample), _MOST)
    return {row: usual[route] for row, route in routes.known.items() if row < pages and route in usual}


def dominant_labels(labels: Sequence[int], routes: Sequence[Route], share: float) -> dict[Route, int]:
    sizes = Counter(routes)
    pairs = Counter(zip(routes, labels, strict=True))
    return {route: label for (route, label), count in pairs.items() if count >= share * sizes[route]}


def _label_the_rest(
    labels: Ints, terms: Sequence[Terms], expected: dict[int, int], profiles: Profiles
) -> list[int]:
    """Fill in the missing labels, and return the rows that fit no template."""
    strangers = []
    for row, label in enumerate(labels.tolist()):
        if label < 0 or expected.get(row, label) != label:
            judged, fits = profiles.judge(terms[row], expected.get(row))
            if label < 0 or (fits and judged == expected[row]):
                labels[row] = judged
            if label < 0 and not fits:
                strangers.append(row)
    return strangers
