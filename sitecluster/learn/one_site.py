"""Learning one site's model from its fetched pages and the URLs that were only seen."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from sitecluster.learn.assembling import Evidence, assemble
from sitecluster.learn.matrix import Ints
from sitecluster.learn.options import Options
from sitecluster.learn.patterns.fitting import fit_patterns
from sitecluster.learn.routes.trie import Route
from sitecluster.learn.sampling import spread_sample
from sitecluster.learn.structure.labelling import (
    Routes,
    Structure,
    dominant_labels,
    label_as_paper,
    label_by_structure,
)
from sitecluster.model.templates import SiteModel
from sitecluster.page.terms import Terms
from sitecluster.urls.first_matches import NO_MATCH, Matched, Urls, joined, matched_again, picked
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.patterns import Pattern

MAX_SEEN_URLS = 10_000
_MAX_PATTERN_URLS = 2500
_MAX_ROUTES = 300
_LATE_URLS = 2000
_GUESS_WEIGHT = 0.05


@dataclass
class SiteJob:
    """All that is needed to learn one site, so that any process can do it."""

    site: str
    pages: Sequence[str] = ()
    terms: Sequence[Terms] = ()
    names: Mapping[int, str] = field(default_factory=dict)
    seen: Urls = field(default_factory=list)
    """URLs without content."""
    options: Options = field(default_factory=Options)
    previous: SiteModel | None = None
    ignored: frozenset[str] = frozenset()
    """Parameters that are known not to change a page, and so belong in no pattern."""

    def split(self, spelled: str) -> Url:
        url = split_url(spelled)
        return (
            url._replace(params=tuple(p for p in url.params if p[0] not in self.ignored))
            if self.ignored
            else url
        )

    @cached_property
    def page_urls(self) -> list[Url]:
        return list(map(self.split, self.pages))


@dataclass
class SiteResult:
    model: SiteModel
    templates: Ints
    """For the pages and then the seen URLs, an index into the model's templates, or -1."""
    rules: Ints
    """Likewise, the first of the model's rules that matches."""


@cache
def _thread_pools() -> Any:
    """Finding them takes longer than learning a small site."""
    return ThreadpoolController()


def learn_site(job: SiteJob) -> SiteResult:
    # The matrices are small: more threads only spin, and would make sums depend on the machine.
    with _thread_pools().limit(limits=1):
        model, templates, rules = assemble(job.site, _gather_evidence(job), job.previous)
    return SiteResult(model, templates, rules)


def _gather_evidence(job: SiteJob) -> Evidence:
    by_paper = job.options.method == "paper"
    everything = joined(job.pages, job.seen)
    seen = list(range(len(job.seen))) if by_paper and not job.pages else _draw(len(job.seen), MAX_SEEN_URLS)
    labels: Ints | None = None
    structures: list[Structure] = []
    earlier: Matched | None = None
    for last_round in (False, False, True):
        urls = job.page_urls + [job.split(url) for url in picked(job.seen, seen)]
        routes = Routes(urls)
        if labels is None and by_paper:
            labels = label_as_paper(job.page_urls or urls, job.terms, job.options)
        elif labels is None and job.pages:
            labels, structures = label_by_structure(job.page_urls, job.terms, job.names, routes, job.options)
        known = np.empty(0, np.int64) if labels is None else labels
        patterns = _fit(urls, known, routes)
        earlier = matched_again(earlier, [pattern for pattern, _ in patterns], everything)
        matches = earlier.matches
        # A rare route can escape the sample: it shows as URLs that no pattern matches.
        missed = np.setdiff1d(np.flatnonzero(matches[len(job.pages) :] == NO_MATCH), seen)
        if last_round or len(missed) < 3:
            break
        seen = sorted(seen + missed[_draw(len(missed), _LATE_URLS)].tolist())
    return Evidence(everything, patterns, matches, known, len(job.pages), structures, _old_ids(job))


def _draw(population: int, size: int) -> list[int]:
    return sorted(random.Random(0).sample(range(population), min(population, size)))


def _fit(urls: list[Url], labels: Ints, routes: Routes) -> list[tuple[Pattern, int]]:
    """Fit patterns to the labelled URLs, which come first, and to guesses for the others."""
    keys = zip(labels.tolist(), (url.names for url in urls), strict=False)
    rows, weights = spread_sample(keys, _MAX_PATTERN_URLS)
    others = range(len(labels), len(urls))
    found = routes.of([*rows, *others])
    row_labels, row_routes, other_routes = labels[rows].tolist(), found[: len(rows)], found[len(rows) :]
    guesses = _guess_labels(row_labels, row_routes, other_routes, int(labels.max(initial=-1)) + 1)
    guessed = [(row, route) for row, route in zip(others, other_routes, strict=True) if route in guesses]
    keys_of_guessed = ((route, len(urls[row].segments)) for row, route in guessed)
    for index, weight in zip(*spread_sample(keys_of_guessed, _MAX_PATTERN_URLS), strict=True):
        row, route = guessed[index]
        rows.append(row)
        row_labels.append(guesses[route])
        row_routes.append(route)
        weights.append(weight * _GUESS_WEIGHT if len(labels) else weight)
    return fit_patterns([urls[row] for row in rows], np.array(row_labels), row_routes, np.array(weights))


def _guess_labels(
    labels: list[int], routes: list[Route], others: list[Route], first_free: int
) -> dict[Route, int]:
    """A route takes the template of its fetched pages if they agree, and is one itself if it has none."""
    fetched = set(routes)
    sizes = Counter(route for route in others if route not in fetched)
    largest = sorted(sizes, key=lambda route: (-sizes[route], route))[:_MAX_ROUTES]
    return dominant_labels(labels, routes, 0.9) | {
        route: first_free + number for number, route in enumerate(largest)
    }


def _old_ids(job: SiteJob) -> Sequence[str | None]:
    if job.previous is None:
        return []
    return [
        job.previous.template_of(url, terms)[0] for url, terms in zip(job.page_urls, job.terms, strict=True)
    ]
