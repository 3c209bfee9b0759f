"""The geometry of the report's two pictures. The template turns it into SVG."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, log10, sqrt
from typing import Any

from sitecluster.model.templates import Template

_NODES = 18
_BOX_WIDTH, _BOX_HEIGHT, _COLUMN, _ROW = 216, 44, 276, 58
_LABEL = 29
_DAY_LABELS = 8


@dataclass
class Node:
    template: Template
    label: str
    x: int
    y: int


@dataclass
class Graph:
    nodes: list[Node]
    edges: list[tuple[str, float, str]]
    """Each edge's path, width and description."""
    width: int
    height: int
    hidden: int
    box = _BOX_WIDTH, _BOX_HEIGHT


def _levels(templates: dict[str, Template]) -> dict[str, int]:
    """Each template's distance from the start, along the strongest links."""
    incoming = {
        name: sum(t.links.get(name, 0) for t in templates.values() if t.id != name) for name in templates
    }
    levels: dict[str, int] = {}
    while len(levels) < len(templates):
        reachable = [
            (t.links[to], -levels[name], to)
            for name in levels
            for t in [templates[name]]
            for to in t.links
            if to in templates and to not in levels
        ]
        if reachable:
            _, above, name = max(reachable)
            levels[name] = min(1 - above, 3)
        else:
            left = (name for name in templates if name not in levels)
            levels[
                min(
                    left,
                    key=lambda name: (incoming[name] / templates[name].pages, -len(templates[name].links)),
                )
            ] = 0
    return levels


def _edges(nodes: dict[str, Node]) -> Iterator[tuple[str, float, str]]:
    """Yield each edge's path, width and description."""
    most = max(count for node in nodes.values() for count in node.template.links.values())
    for name, node in nodes.items():
        sources = [other for other in nodes.values() if other is not node and name in other.template.links]
        sources.sort(key=lambda other: (other.x >= node.x, -other.template.links[name]))
        # The way in from the left, and one more if it matters: every link would be a thicket.
        for rank, source in enumerate(sources[:2]):
            count = source.template.links[name]
            if not rank or count >= node.template.pages / 5:
                description = f"{source.label} led to {count:,} new pages of {node.label}"
                yield _edge(source, node), round(1 + 4 * sqrt(count / most), 1), description


def link_graph(templates: list[Template]) -> Graph | None:
    fetched = [template for template in templates if template.pages]
    ranked = sorted(
        fetched, key=lambda t: (t.role not in ("target", "path"), -t.pages - sum(t.links.values()))
    )
    shown = {template.id: template for template in ranked[:_NODES]}
    if not any(set(template.links) & shown.keys() - {template.id} for template in shown.values()):
        return None
    levels = _levels(shown)
    nodes: dict[str, Node] = {}
    for name, level in levels.items():
        pattern = shown[name].patterns[0].pattern if shown[name].patterns else name
        label = pattern if len(pattern) <= _LABEL else "…" + pattern[1 - _LABEL :]
        row = sum(node.x == 4 + level * _COLUMN for node in nodes.values())
        nodes[name] = Node(shown[name], label, 4 + level * _COLUMN, 4 + row * _ROW)
    width, height = max(n.x for n in nodes.values()) + _COLUMN - 24, max(n.y for n in nodes.values()) + _ROW
    return Graph(list(nodes.values()), list(_edges(nodes)), width, height, len(fetched) - len(nodes))


def _edge(source: Node, target: Node) -> str:
    y1, y2 = source.y + _BOX_HEIGHT // 2, target.y + _BOX_HEIGHT // 2
    if source.x < target.x:
        x1, x2 = source.x + _BOX_WIDTH, target.x - 2
        return f"M{x1} {y1}C{x1 + 34} {y1} {x2 - 34} {y2} {x2} {y2}"
    x1, x2 = source.x + _BOX_WIDTH * (source.x == target.x), target.x + _BOX_WIDTH + 2
    return f"M{x1} {y1 + 10}C{x1 + (36 if source.x == target.x else -36)} {y1 + 10} {x2 + 36} {y2 + 10} {x2} {y2 + 10}"


@dataclass
class Chart:
    points: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    left, top, right, bottom = 52, 10, 540, 200


def _ticks(largest: int) -> list[int]:
    magnitude = 10 ** max(0, int(log10(max(largest, 1) / 4 + 1e-9)))
    step = next(factor * magnitude for factor in (1, 2, 5, 10, 20) if largest <= 5 * factor * magnitude)
    return [step * index for index in range(max(1, ceil(largest / step)) + 1)]


def progress_chart(curve: list[tuple[int, int]]) -> Chart | None:
    if not curve or not curve[-1][1]:
        return None
    xs, ys = _ticks(curve[-1][0]), _ticks(curve[-1][1])

    def x(value: int) -> float:
        return round(Chart.left + (Chart.right - Chart.left) * value / xs[-1], 1)

    def y(value: int) -> float:
        return round(Chart.bottom - (Chart.bottom - Chart.top) * value / ys[-1], 1)

    points = " ".join(f"{x(requests)},{y(found)}" for requests, found in curve)
    return Chart(points, [(x(tick), f"{tick:,}") for tick in xs], [(y(tick), f"{tick:,}") for tick in ys])


@dataclass
class Bars:
    bars: list[tuple[str, float, float, float, str]]
    """Each bar's kind of change, x, y, height and description."""
    width: float
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    left, top, right, bottom = Chart.left, Chart.top, Chart.right, Chart.bottom


def changes_chart(runs: list[dict[str, Any]]) -> Bars | None:
    """A stack of bars for each day with a refresh."""
    days: dict[str, Counter[str]] = defaultdict(Counter)
    for run in runs:
        days[run["time"][:10]].update({kind: run[kind] for kind in ("added", "changed", "removed")})
    if len(days) < 2:
        return None
    ticks, step = (
        _ticks(max(of_day.total() for of_day in days.values())),
        (Bars.right - Bars.left) / len(days),
    )
    scale, bars = (Bars.bottom - Bars.top) / ticks[-1], []
    for at, (day, counts) in enumerate(days.items()):
        y = float(Bars.bottom)
        for kind, count in (+counts).items():
            y -= count * scale
            bars.append(
                (
                    kind,
                    round(Bars.left + (at + 0.15) * step, 1),
                    round(y, 1),
                    round(count * scale, 1),
                    f"{day}: {count:,} {kind}",
                )
            )
    labels = [(round(Bars.left + (at + 0.5) * step, 1), day[5:]) for at, day in enumerate(days)]
    heights = [(round(Bars.bottom - tick * scale, 1), f"{tick:,}") for tick in ticks]
    return Bars(bars, round(0.7 * step, 1), labels[:: ceil(len(days) / _DAY_LABELS)], heights)
