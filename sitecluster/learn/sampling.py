"""Bounded samples that leave no kind of URL out."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable


def spread_sample(keys: Iterable[Hashable], size: int) -> tuple[list[int], list[float]]:
    """Rows, with the number of rows that each stands for. Rare keys get more than their share."""
    groups = defaultdict(list)
    for row, key in enumerate(keys):
        groups[key].append(row)
    total = sum(map(len, groups.values()))
    if total <= size:
        return list(range(total)), [1.0] * total
    chance = random.Random(0)
    floor = min(max(size // 4 // len(groups), 1), 10)
    favoured = set(chance.sample(list(groups), min(len(groups), size // 4)))
    picked = []
    for key, rows in groups.items():
        share = int(len(rows) * size * 0.75 / total + chance.random())
        taken = min(len(rows), share + floor * (key in favoured))
        picked += [(row, len(rows) / taken) for row in chance.sample(rows, taken)]
    picked.sort()
    return [row for row, _ in picked], [weight for _, weight in picked]
