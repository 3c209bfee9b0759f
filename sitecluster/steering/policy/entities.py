"""Telling a site's entity templates from its lists and views, for `auto` and the role `target`."""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from itertools import chain
from math import log1p
from statistics import mean, median

from sitecluster.steering.policy.visits import Visit
from sitecluster.urls.parsing import split_url
from sitecluster.urls.tokens import HEX, kind

_MIN_PAGES = 5
# A template is an entity if it scores this share of the best.
_NEAR_THE_BEST = 0.45
# What is left of a score when one of its signs is wholly missing.
_FLOOR = 0.2


def _views(pages: Sequence[Visit]) -> set[Visit]:
    """Pages about the page that links to them, such as its history or its edit form."""
    urls = {visit: split_url(visit.url) for visit in pages}
    named = {
        (v.template, u.segments[-1])
        for v, u in urls.items()
        if u.segments and not u.params and not kind(u.segments[-1])
    }

    def is_view(visit: Visit) -> bool:
        values = [value for _, value in urls[visit].params]
        if any((visit.parent, value) in named for value in values):
            return True
        repeats_name = any((visit.parent, name) in named for name in urls[visit].segments[-1:])
        return (len(values) > 1 or repeats_name) and not any(map(kind, values))

    return {visit for visit in pages if visit.parent != visit.template and is_view(visit)}


def _has_own_url(visit: Visit) -> bool:
    """A template's links to itself with parameters are its filters and pages."""
    values = [value for _, value in split_url(visit.url).params]
    return not values or (visit.parent != visit.template and (visit.has_own_url or HEX in map(kind, values)))


def _entity_score(pages: list[Visit], known_urls: int, views: Container[Visit]) -> float | None:
    """Return how much one template's pages look like entities, or None if they are too few to tell."""
    number, useful = max(len(pages), known_urls), [visit for visit in pages if visit.is_useful]
    if number < _MIN_PAGES or len(useful) < 2:
        return None
    content = len(useful) / len(pages) * (1 + log1p(median(visit.words for visit in useful)))
    listed = mean(visit.listed_with > 0 and visit.parent != visit.template for visit in useful)
    signs = (_FLOOR + mean(map(_has_own_url, useful))) * (_FLOOR + listed)
    return log1p(number) * content * signs * (_FLOOR + mean(visit not in views for visit in pages))


def _pages_by_template(visits: Sequence[Visit]) -> dict[str, list[Visit]]:
    pages: dict[str, list[Visit]] = defaultdict(list)
    for visit in visits:
        if visit.template and visit.is_page and not visit.is_copy and len(pages[visit.template]) < 200:
            pages[visit.template].append(visit)
    return pages


def _best_scored(pages: dict[str, list[Visit]], known_urls: Mapping[str, int]) -> set[str]:
    views = _views(list(chain(*pages.values())))
    scored = ((name, _entity_score(pages[name], known_urls.get(name, 0), views)) for name in pages)
    scores = {name: score for name, score in scored if score is not None}
    best = max(scores.values(), default=0)
    return {name for name, score in scores.items() if score >= best * _NEAR_THE_BEST}


def entity_templates(visits: Sequence[Visit], known_urls: Mapping[str, int]) -> set[str]:
    """Return the templates with many pages that each have words of their own, a URL of their own, and a list above."""
    pages = _pages_by_template(visits)
    chosen = _best_scored(pages, known_urls)
    # A list's words are new only while it is the first to show them, and then it leads to their pages.
    children = Counter(
        v.parent for v in visits if v.template in chosen and v.parent != v.template and v.is_listed
    )
    largest = max(chosen, key=lambda template: known_urls.get(template, 0), default=None)
    return {name for name in chosen if name == largest or children[name] < len(pages[name]) / 2}
