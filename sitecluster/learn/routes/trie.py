"""Grouping URLs by route without seeing a page: which tokens name a script, and which are data."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from statistics import median

from sitecluster.learn.routes.parameters import split_by_parameters
from sitecluster.learn.routes.siblings import MANY, Branches, Path, data_words, floating_words
from sitecluster.urls.paging import without_paging
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import ANY_DEPTH, HEX, INT, SLUG, extension, form, kind, namespace

Route = tuple[str, ...]
"""Script words, and the forms of the data between them. Forms hold a brace; words never do."""

LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2,4})?")
# Free segments at this many depths are a hierarchy of any depth, not that many routes.
_VARYING_DEPTHS = 3
# A word twice in a path happens (/news/news-item/news); two repeats hardly do.
_LOOP_REPEATS = 2


@dataclass(frozen=True)
class _Node:
    """URLs that share a route so far."""

    rows: list[int]
    route: Route = ()
    in_tree: bool = False
    """Inside a tree of folders, whose names are data however often they recur."""


def is_data(step: str) -> bool:
    return "{" in step


def find_routes(urls: Sequence[Url]) -> list[Route]:
    """The route of each URL of one site."""
    paths = _without_filters(
        _without_loops(_without_languages([without_paging(url.segments) for url in urls]))
    )
    floating = floating_words(paths)
    ends: dict[Route, list[int]] = defaultdict(list)
    stack = [_Node(list(range(len(urls))))]
    while stack:
        node = stack.pop()
        depth = len(node.route)
        branches: dict[str, list[int]] = defaultdict(list)
        for row in node.rows:
            if paths[row] == (ANY_DEPTH,):
                ends[paths[row]].append(row)
            else:
                (branches[paths[row][depth]] if len(paths[row]) > depth else ends[node.route]).append(row)
        if branches:
            stack.extend(_children(node, Branches(paths, depth, branches), floating))
    groups = _join_optional_tails(
        _join_sections(_join_depths({r: rows for r, rows in ends.items() if rows})), urls
    )
    routes: list[Route] = [()] * len(urls)
    for route, rows in groups.items():
        scripts = split_by_parameters([urls[row] for row in rows], len(rows) / len(urls))
        for row, script in zip(rows, scripts, strict=True):
            routes[row] = route + script
    return routes


def _without_loops(paths: list[Path]) -> list[Path]:
    """Give one route to the paths that relative links pile up on a page that answers at any address.

    Such paths are made of a few words in every order, and some hold a word several times.
    """
    looping = [path for path in paths if len(path) - len(set(path)) >= _LOOP_REPEATS]
    spread = Counter(
        word for path in looping for word in set(path) if path.count(word) > 1 and not kind(word)
    )
    words = {word for word, n in spread.items() if n >= MANY}
    if not words or len(words) > MANY:
        return paths
    return [(ANY_DEPTH,) if sum(token in words for token in path) > 1 else path for path in paths]


def _without_filters(paths: list[Path]) -> list[Path]:
    """Cut off the filters that stack in a list's path. They show by standing in every order."""
    orders: dict[Path, set[Path]] = defaultdict(set)
    for path in paths:
        if len(path) > 2:
            orders[tuple(sorted(path))].add(path)
    firsts: dict[Path, list[str]] = defaultdict(list)
    for alike in (order for order in orders.values() if len(order) > 1):
        stem = tuple(
            steps[0] for steps in takewhile(lambda steps: len(set(steps)) == 1, zip(*alike, strict=True))
        )
        if stem and not any(kind(path[len(stem)]) for path in alike):
            firsts[stem] += [path[len(stem)] for path in alike]
    filters = {
        (*stem, word)
        for stem, first_words in firsts.items()
        if len(first_words) >= MANY
        for word in first_words
    }

    def cut(path: Path) -> Path:
        return next((path[: end - 1] for end in range(2, len(path) + 1) if path[:end] in filters), path)

    return list(map(cut, paths)) if filters else paths


def _without_languages(paths: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Drop a leading language code, where what follows it is found elsewhere on the site too."""
    followers: dict[str, Counter[str]] = defaultdict(Counter)
    for path in paths:
        prefix = path[0] if path and LANGUAGE.fullmatch(path[0]) else ""
        rest = path[1:] if prefix else path
        if rest:
            followers[prefix][rest[0] if len(rest) > 1 and not kind(rest[0]) else ""] += 1
    spread = Counter(word for words in followers.values() for word in words if word)
    languages = {
        prefix
        for prefix, words in followers.items()
        if prefix and sum(n for word, n in words.items() if spread[word] > 1) >= words.total() / 4
    }
    return [path[1:] if path and path[0] in languages else path for path in paths]


def _children(node: _Node, branches: Branches, floating: set[str]) -> list[_Node]:
    texts = [token for token in branches.rows if not kind(token)]
    after_data = bool(node.route) and is_data(node.route[-1])
    in_tree = node.in_tree or ((after_data or len(texts) >= MANY) and branches.is_folder_tree(floating))
    if in_tree:
        data = set(texts) - floating
    elif after_data:
        data = branches.tied_to_parent(texts)
    else:
        data = data_words(branches, texts)
    forms = _data_forms([token for token in texts if token in data])
    # A few numbers among many names are names too: a film called 300.
    stray = len(branches.rows) - len(texts) < len(data) / 50
    children: dict[str, list[int]] = defaultdict(list)
    for token, rows in branches.rows.items():
        typed = kind(token)
        if typed and stray and len(rows) < MANY:
            typed = SLUG
        children[typed or forms.get(token, token)] += rows
    if len(children.get(INT, ())) < len(children.get(HEX, ())) / 4:
        children[HEX] += children.pop(INT, [])
    base = replace(node, in_tree=in_tree)
    return [replace(base, rows=rows, route=(*node.route, step)) for step, rows in children.items()]


def _data_forms(tokens: list[str]) -> dict[str, str]:
    """Tell data tokens apart by the script words inside them, where those are the site's habit."""
    plain = {token: SLUG + extension(token) for token in tokens}
    endings = Counter(plain.values())
    counts = Counter(map(form, tokens))
    marked = {shape for shape, n in counts.items() if n >= 3 and shape not in endings}
    habit = sum(counts[shape] for shape in marked) >= len(tokens) / 2
    usual = max(marked, key=lambda shape: (counts[shape], shape)) if habit and marked else ""
    # Where most tokens end in an id, so do those that happen to begin like a script word.
    ending = re.escape(usual.removeprefix(SLUG)).replace(re.escape(INT), "[0-9]+")
    ends_in_id = re.compile(ending + "$") if usual.startswith(SLUG) else None
    forms = {}
    for token in tokens:
        shape = form(token)
        if ends_in_id and SLUG in shape and shape not in marked and ends_in_id.search(token):
            forms[token] = usual
        elif shape in marked and (habit or namespace(token) or (SLUG not in shape and counts[shape] >= MANY)):
            forms[token] = shape
        else:
            forms[token] = plain[token] if endings[plain[token]] >= len(tokens) / 4 else SLUG
    return forms


def _join_depths(groups: dict[Route, list[int]]) -> dict[Route, list[int]]:
    """Join routes that differ only in how many free segments stand in one place."""
    families: dict[Route, list[Route]] = defaultdict(list)
    for route in groups:
        steps = zip(route, (*route[1:], ""), strict=False)
        families[tuple(step for step, after in steps if step != SLUG or not is_data(after))].append(route)
    joined: dict[Route, list[int]] = {}
    for routes in families.values():
        sizes = [len(groups[route]) for route in routes]
        usual = sum(size >= median(sizes) / 20 and size >= sum(sizes) / 200 for size in sizes)
        for route in routes:
            key = min(routes) if usual >= _VARYING_DEPTHS else route
            joined.setdefault(key, []).extend(groups[route])
    return joined


def _join_sections(groups: dict[Route, list[int]]) -> dict[Route, list[int]]:
    """Join routes with one start and one telling end, such as a date and a slug, whatever lies between."""
    joined: dict[Route, list[int]] = defaultdict(list)
    first: dict[Route, Route] = {}
    for route in sorted(groups):
        typed = next((i for i, step in enumerate(route) if INT in step), len(route))
        ending = route[typed:]
        telling = (
            all(map(is_data, ending)) and sum(s.count(INT) + (s not in (INT, SLUG)) for s in ending) >= 2
        )
        key = (
            first.setdefault((route[0], *ending), route)
            if telling and typed and set(ending) != {INT}
            else route
        )
        joined[key] += groups[route]
    return joined


def _usual_names(rows: list[int], urls: Sequence[Url]) -> set[str]:
    """The parameters that most of these URLs have, and that identify something."""
    pairs = [pair for row in rows for pair in urls[row].params if kind(pair[1])]
    return {name for name, n in Counter(name for name, _ in pairs).items() if n > len(rows) / 2}


def _larger(route: Route, other: Route, groups: dict[Route, list[int]]) -> bool:
    return len(groups.get(route, ())) > len(groups[other])


def _join_optional_tails(groups: dict[Route, list[int]], urls: Sequence[Url]) -> dict[Route, list[int]]:
    """Join /script?id= with /script/some/path?id=, and /item/{int} with /item/{int}/{slug}."""
    names = {route: _usual_names(rows, urls) for route, rows in groups.items()}
    joined: dict[Route, list[int]] = defaultdict(list)
    for route, rows in groups.items():
        stems = (route[:length] for length in range(1, len(route)) if not is_data(route[length - 1]))
        stem = next((stem for stem in stems if names[route] & names.get(stem, set())), route)
        while (
            stem[-1:] == (INT,)
            and INT in stem[:-1]
            and is_data(stem[-2])
            and _larger(stem[:-1], stem, groups)
        ):
            stem = stem[:-1]
        if stem[-2:] == (INT, SLUG) and len(stem) > 2 and not is_data(stem[-3]) and stem[:-1] in groups:
            stem = stem[:-1]
        joined[stem] += rows
    return joined
