"""A model from search hubs alone: patterns for links that were never fetched."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from numpy.typing import NDArray

from sitecluster.errors import InputError
from sitecluster.learn.assembling import Evidence, assemble
from sitecluster.learn.options import Options
from sitecluster.learn.patterns.fitting import fit_patterns
from sitecluster.learn.routes.trie import Route, is_data
from sitecluster.model.model import Model
from sitecluster.model.templates import SiteModel
from sitecluster.page.given import as_pages
from sitecluster.page.page import Page
from sitecluster.search.hubs.hub import TITLE, Hub, HubLinks
from sitecluster.search.hubs.hub_routes import fold_literals, hub_routes
from sitecluster.urls.columns import strings
from sitecluster.urls.first_matches import first_matches
from sitecluster.urls.parsing import Url, site_of, split_url

_MAX_LINKS = 20_000


def cluster_hubs(hubs: Iterable[Any], *, method: str = "default") -> Model:
    """Learn URL patterns from saved search-result pages, without fetching a result.

    Hubs are given as pages are to `cluster`; a mapping may name the word searched for as `query`.
    The templates whose links are the results have `entity` set.
    """
    Options(method)
    models: list[SiteModel] = []
    for site, pages in sorted(_by_site(hubs).items()):
        guesses = _guess_words([page.url for page, _ in pages])
        read = (Hub(page, word or guess) for (page, word), guess in zip(pages, guesses, strict=True))
        model = learn_from_hubs(site, [hub.links() for hub in read], method)
        models.append(model.avoiding({name for other in models for name in other.by_id}))
    if not any(model.templates for model in models):
        raise InputError("the hubs have no links; each needs a URL and its HTML")
    return Model(models)


def _by_site(hubs: Iterable[Any]) -> dict[str, list[tuple[Page, str]]]:
    """Return each site's hubs, with the words that were given for them."""
    by_site = defaultdict(list)
    for entry in hubs:
        saved, word = next(as_pages([entry])), str(entry.get("query", "")) if isinstance(entry, dict) else ""
        if saved.is_good and saved.body:
            by_site[site_of(saved.url)].append((Page.parse(saved.url, saved.text()), word))
    return by_site


def _guess_words(urls: list[str]) -> list[str]:
    """The word of each hub, taken to be the parameter whose value differs most among them."""
    params = [dict(parse_qsl(urlsplit(url).query)) for url in urls]
    spread = Counter(name for name, _ in {pair for param in params for pair in param.items()})
    name = max(sorted(spread), key=spread.__getitem__, default="")
    return [param.get(name, "") for param in params]


def _script(route: Route, url: Url, may_be_result: bool) -> Route:
    """What of a route names its template. Parameters count where one path serves many scripts."""
    path, query = route[: len(url.segments)], route[len(url.segments) :]
    if not may_be_result:
        return ("", *path)
    if not path or path[-1].startswith(("index.", "default.")):
        return route
    return (*path, *(step for step in query if "=" in step and not is_data(path[-1])))


def _hubs_of_links(hubs: Sequence[HubLinks]) -> dict[str, set[int]]:
    """Return the numbers of the hubs that show each link."""
    hubs_of: dict[str, set[int]] = defaultdict(set)
    for number, hub in enumerate(hubs):
        for link in hub:
            if link in hubs_of or len(hubs_of) < _MAX_LINKS:
                hubs_of[link].add(number)
    return hubs_of


def learn_from_hubs(site: str, hubs: Sequence[HubLinks], method: str = "default") -> SiteModel:
    distinct = list({frozenset(link for link, may in hub.items() if may): hub for hub in hubs}.values())
    hubs_of = _hubs_of_links(distinct)
    links = sorted(hubs_of)
    if not links:
        return SiteModel(site, [], [])
    urls = [split_url(link) for link in links]
    weights: Counter[str] = Counter()
    for hub in distinct:
        weights |= Counter(hub)
    routes = hub_routes(urls, [hubs_of[link] for link in links], len(distinct), method == "paper")
    if method != "paper":
        routes = fold_literals(urls, routes, [weights[link] >= TITLE for link in links])
    numbers: dict[tuple[str, ...], int] = {}
    keys = (
        _script(route, url, link in weights) for link, route, url in zip(links, routes, urls, strict=True)
    )
    labels = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    patterns = fit_patterns(urls, labels, routes, np.ones(len(urls)))
    column = strings(links)
    evidence = Evidence(column, patterns, first_matches([p for p, _ in patterns], column), labels)
    model, templates, _ = assemble(site, evidence)
    spread = np.array([len(hubs_of[link]) for link in links])
    # Results differ from hub to hub; navigation is the same on all.
    evidence_of_links = (
        (spread < max(2, len(distinct) * 0.9)) * np.array([weights[link] for link in links]) / spread**0.5
    )
    _mark_results(model, np.bincount(templates + 1, evidence_of_links, len(model.templates) + 1)[1:])
    return model


def _mark_results(model: SiteModel, evidence: NDArray[Any]) -> None:
    for template, weight in zip(model.templates, evidence, strict=True):
        template.entity = bool(weight >= max(2, 0.6 * evidence.max()))
        template.role = "target" if template.entity else "other"
