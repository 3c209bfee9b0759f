"""Finding the parameters that name a script, as in index.php?route=product."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from math import log2
from typing import NamedTuple

from sitecluster.learn.routes.siblings import MANY, is_script_file
from sitecluster.urls.acting import DISPATCHERS
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import kind

# Three levels of dispatch, as in ?option=&view=&layout=, are the most that was seen.
_MAX_DISPATCHERS = 3
# How much of the other parameters a value must predict: a front script is expected to dispatch.
_TELLING_ON_FRONT, _TELLING_ELSEWHERE = 0.5, 0.8
# Bits. Less than this is what chance gives on a few dozen URLs.
_CHANCE = 0.1


def _entropy(values: Sequence[Hashable]) -> float:
    return sum(n * log2(len(values) / n) for n in Counter(values).values()) / len(values)


class _Path(NamedTuple):
    """What a path says of the script behind it."""

    is_script: bool
    serves_the_site: bool
    is_front: bool
    """It is a front controller, whose parameters choose the script."""

    @classmethod
    def of(cls, url: Url, site_share: float) -> _Path:
        last = url.segments[-1].lower() if url.segments else "index."
        serves_the_site = site_share > (0.5 if is_script_file(last) else 0.9)
        return cls(
            is_script_file(last), serves_the_site, serves_the_site or last.startswith(("index.", "default."))
        )


def _next_steps(
    group: list[dict[str, str]], path: _Path, is_first: bool, is_default: bool
) -> tuple[list[str], bool]:
    """Return the step that each URL's parameters add to its route, and whether a dispatcher made them."""
    steps = _script_values(group, path.is_front, is_first=is_first)
    if not steps and (path.is_front or path.is_script):
        steps = _action_values(group, by_name_only=not is_first or is_default or not path.serves_the_site)
    if not steps and path.is_front and is_first:
        return _exclusive_ids(group, beside_common=is_default) or [], False
    return steps or [], bool(steps)


def split_by_parameters(urls: Sequence[Url], site_share: float) -> list[tuple[str, ...]]:
    """Return what their parameters add to the route of some URLs. Only a fixed path can dispatch on them."""
    scripts: list[tuple[str, ...]] = [()] * len(urls)
    if len({url.segments for url in urls}) > 2:
        return scripts
    values, path = [dict(url.params) for url in urls], _Path.of(urls[0], site_share)
    stack = [(list(range(len(urls))), False)]
    while stack:
        rows, is_default = stack.pop()
        used = {step[1:].partition("=")[0] for step in scripts[rows[0]]}
        group = [{name: value for name, value in values[row].items() if name not in used} for row in rows]
        steps, is_dispatch = _next_steps(group, path, not used, is_default)
        if len(used) < _MAX_DISPATCHERS and any(steps):
            parts = defaultdict(list)
            for row, step in zip(rows, steps, strict=True):
                scripts[row] += (step,) if step else ()
                parts[step].append(row)
            stack.extend((part, not step) for step, part in parts.items() if step or is_dispatch)
    return scripts


def _common_words(group: list[dict[str, str]], name: str) -> Counter[str]:
    counts = Counter(params[name] for params in group if name in params)
    enough = 3 if len(counts) <= 4 * MANY else max(MANY, counts.total() / 50)
    return Counter({value: n for value, n in counts.items() if n >= enough and value and not kind(value)})


def _steps(group: list[dict[str, str]], name: str, words: Counter[str]) -> list[str]:
    return [f"?{name}={params[name]}" if params.get(name) in words else "" for params in group]


def _script_values(group: list[dict[str, str]], is_front: bool, is_first: bool) -> list[str] | None:
    """Each URL's value of the parameter whose few words best predict the other parameters."""
    best, best_steps = 0.0, None
    for name, present in Counter(name for params in group for name in params).most_common(MANY):
        common = _common_words(group, name)
        if present < len(group) / 2 or common.total() < present / 4:
            continue
        steps = _steps(group, name, common)
        others = [frozenset(params.keys() - {name}) for params in group]
        doubt = _entropy(others)
        told = doubt + _entropy(steps) - _entropy(list(zip(steps, others, strict=True)))
        share = told / min(doubt, _entropy(steps)) if told > _CHANCE else 0.0
        # With nothing to predict, a later parameter is as likely to name a project as a view.
        may_dispatch = is_front and (is_first or name.lower() in DISPATCHERS)
        if may_dispatch and len(common) > 1 and present > len(group) * 0.9 and not doubt:
            share = _TELLING_ON_FRONT
        if share >= (_TELLING_ON_FRONT if is_front else _TELLING_ELSEWHERE) and share > best:
            best, best_steps = share, steps
    return best_steps


def _action_values(group: list[dict[str, str]], by_name_only: bool) -> list[str] | None:
    """The same where every action takes the same parameters, so that none predicts the others.

    Such a parameter has a small closed set of words. It is known by its name, or by being on most URLs
    of the one script that serves a whole site.
    """
    for name, present in Counter(name for params in group for name in params).most_common(MANY):
        words = _common_words(group, name)
        is_closed = len(words) <= 4 * MANY and words.total() >= 0.9 * sum(bool(p.get(name)) for p in group)
        is_leading = not by_name_only and present >= len(group) / 2 and len(words) >= MANY / 2
        if words and is_closed and (is_leading or name.lower() in DISPATCHERS):
            return _steps(group, name, words)
    return None


def _exclusive_ids(group: list[dict[str, str]], beside_common: bool) -> list[str] | None:
    """Each URL's identifying parameter, where there are several and none has two: ?p=, ?cat=.

    Among the URLs that name no action, one that stands beside the common parameter chooses the view.
    """
    distinct = Counter(name for name, _ in {pair for params in group for pair in params.items()})
    names: set[str] = set()
    for name, n in distinct.most_common(MANY):
        if beside_common and sum(name in params for params in group) > 0.9 * len(group):
            continue
        if n >= 3 and not any(name in params and names & params.keys() for params in group):
            names.add(name)
    steps = ["".join(f"?{name}" for name in names & params.keys()) for params in group]
    return steps if len(set(steps)) > 1 else None
