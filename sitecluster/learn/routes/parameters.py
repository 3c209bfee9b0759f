"""Finding the parameters that name a script, as in index.php?route=product."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from math import log2

from sitecluster.learn.routes.siblings import MANY
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import kind


def _entropy(values: Sequence[Hashable]) -> float:
    return sum(n * log2(len(values) / n) for n in Counter(values).values()) / len(values)


def split_by_parameters(urls: Sequence[Url]) -> list[tuple[str, ...]]:
    """For URLs of one route, what their parameters add to it. Only a fixed path can dispatch on them."""
    scripts: list[tuple[str, ...]] = [()] * len(urls)
    if len({url.segments for url in urls}) > 2:
        return scripts
    values = [dict(url.params) for url in urls]
    front = not urls[0].segments or urls[0].segments[-1].lower().startswith(("index.", "default."))
    stack = [list(range(len(urls)))]
    while stack:
        rows = stack.pop()
        used = {step[1:].partition("=")[0] for step in scripts[rows[0]]}
        group = [{name: value for name, value in values[row].items() if name not in used} for row in rows]
        steps = _script_values(group, front) or (_exclusive_ids(group) if front and not used else None)
        if steps and len(used) < 3:
            parts = defaultdict(list)
            for row, step in zip(rows, steps, strict=True):
                scripts[row] += (step,) if step else ()
                parts[step].append(row)
            stack.extend(parts.values())
    return scripts


def _script_values(group: list[dict[str, str]], front: bool) -> list[str] | None:
    """Each URL's value of the parameter whose few words best predict the other parameters."""
    best, best_steps = 0.0, None
    for name, present in Counter(name for params in group for name in params).most_common(MANY):
        counts = Counter(params[name] for params in group if name in params)
        enough = 3 if len(counts) <= 4 * MANY else max(MANY, present / 50)
        common = {value for value, n in counts.items() if n >= enough and value and not kind(value)}
        if present < len(group) / 2 or sum(counts[value] for value in common) < present / 4:
            continue
        steps = [f"?{name}={params[name]}" if params.get(name) in common else "" for params in group]
        others = [frozenset(params.keys() - {name}) for params in group]
        doubt = _entropy(others)
        told = doubt + _entropy(steps) - _entropy(list(zip(steps, others, strict=True)))
        share = told / min(doubt, _entropy(steps)) if told > 0.1 else 0.0
        if front and len(common) > 1 and present > len(group) * 0.9 and not doubt:
            share = 0.5
        if share >= (0.5 if front else 0.8) and share > best:
            best, best_steps = share, steps
    return best_steps


def _exclusive_ids(group: list[dict[str, str]]) -> list[str] | None:
    """Each URL's identifying parameter, where there are several and none has two: ?p=, ?cat=."""
    distinct = Counter(name for name, _ in {pair for params in group for pair in params.items()})
    names: set[str] = set()
    for name, n in distinct.most_common(MANY):
        if n >= 3 and not any(name in params and names & params.keys() for params in group):
            names.add(name)
    if not names:
        return None
    steps = ["".join(f"?{name}" for name in names & params.keys()) for params in group]
    return steps if len(set(steps)) > 1 else None
