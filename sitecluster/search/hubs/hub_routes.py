"""Routes from the links of search hubs, after Hernández, Rivero, Ruiz and Corchuelo."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import sqrt
from statistics import mean, pstdev

from sitecluster.learn.routes.siblings import MANY
from sitecluster.learn.routes.trie import Route
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import INT, SLUG, extension, kind, namespace

# By Cantelli's inequality, at most 5% of any distribution lies this many deviations above its mean.
_OUTLIER = sqrt((1 - 0.05) / 0.05)
_LONGEST_WORD = 40


def _tokens(url: Url) -> list[str]:
    """Segments, then each parameter's name and value."""
    return [*url.segments, *(token for name, value in sorted(url.params) for token in ("?" + name, value))]


def token_values(
    branches: Mapping[str, Sequence[int]], hubs_of: Sequence[set[int]], hubs: int
) -> dict[str, float]:
    """For each token, the share of hubs that have a link with the same prefix up to it."""
    return {
        token: len(set().union(*(hubs_of[row] for row in rows))) / hubs for token, rows in branches.items()
    }


def hub_routes(urls: Sequence[Url], hubs_of: Sequence[set[int]], hubs: int, statistical: bool) -> list[Route]:
    """Each link's tokens, with those that do not stand out among their siblings made wildcards."""
    tokens = [_tokens(url) for url in urls]
    routes: list[Route] = [()] * len(urls)
    stack: list[tuple[Route, list[int]]] = [((), list(range(len(urls))))]
    while stack:
        route, rows = stack.pop()
        branches = defaultdict(list)
        for row in rows:
            if len(tokens[row]) > len(route):
                branches[tokens[row][len(route)]].append(row)
            else:
                routes[row] = route
        children: dict[str, list[int]] = defaultdict(list)
        values = token_values(branches, hubs_of, hubs)
        for token, step in _steps(values, branches, urls, route, statistical):
            children[step] += branches[token]
        stack.extend(((*route, step), branch) for step, branch in children.items())
    return routes


def _steps(
    values: dict[str, float],
    branches: Mapping[str, Sequence[int]],
    urls: Sequence[Url],
    route: Route,
    statistical: bool,
) -> Iterator[tuple[str, str]]:
    """Yield each token that follows a route, with itself or a wildcard as its step."""
    cut = mean(values.values()) + _OUTLIER * pstdev(values.values()) - 1e-9 if values else 0
    follows_a_name = "".join(route[-1:]).startswith("?") and "=" not in route[-1]
    for token, value in values.items():
        if token.startswith("?"):
            step = token
        elif statistical:
            step = token if value >= cut else SLUG
        else:
            is_leaf = max(len(urls[row].segments) for row in branches[token]) <= len(route) + 1
            step = _step(token, _stands_out(value, cut, len(values), is_leaf))
        yield token, f"{route[-1]}={token}" if follows_a_name and step == token else step


def _stands_out(value: float, cut: float, siblings: int, is_leaf: bool) -> bool:
    # The outlier test cannot fire among few siblings, so an absolute share decides too. A popular
    # result is on many hubs as well; only navigation is on nearly all.
    if is_leaf:
        return value >= (0.9 if siblings >= MANY else 0.5)
    return value >= 0.5 or (value >= cut and siblings > 1)


def _step(token: str, stands_out: bool) -> str:
    if typed := kind(token):
        # A hex id is sometimes all digits.
        return INT if len(token) < 7 and typed == INT else "{hex}"
    if len(token) > _LONGEST_WORD and "%20" in token:
        return SLUG
    return token if stands_out else _wildcard(token)


def _wildcard(token: str) -> str:
    ending = extension(token)
    return namespace(token) + SLUG + (ending if ending in (".html", ".htm", ".php") else "")


def fold_literals(urls: Sequence[Url], routes: Sequence[Route], are_titles: Sequence[bool]) -> list[Route]:
    """Make wildcards of the last words that are on every hub and yet are data: a tag cloud, recent posts."""
    folded = [
        (*route[:-1], _wildcard(route[-1]))
        if route and route[-1:] == url.segments[-1:] and not url.params
        else route
        for url, route in zip(urls, routes, strict=True)
    ]
    sizes, existing = Counter(folded), set(routes)
    titled = {route for route, is_title in zip(folded, are_titles, strict=True) if is_title}

    def should_fold(wide: Route, is_title: bool) -> bool:
        if wide in titled:
            return is_title and wide in existing
        return len(wide) > 1 and sizes[wide] >= 2 * MANY

    return [
        wide if should_fold(wide, is_title) else route
        for route, wide, is_title in zip(routes, folded, are_titles, strict=True)
    ]
