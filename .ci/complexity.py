"""Fails if functions have grown more branched, as `radon cc` counts it. `make lint` runs it."""

import sys
from pathlib import Path

from radon.complexity import cc_visit
from radon.visitors import Function

HIGHEST = 20
COMPLEX = 10
# Scrapy, which is of about this size, has 44.
MOST_COMPLEX_FUNCTIONS = 150

paths = sorted(Path("sitecluster").rglob("*.py"))
found = [
    (block.complexity, f"{path}:{block.lineno} {block.fullname}")
    for path in paths
    for block in cc_visit(path.read_text(encoding="utf-8"))
    if isinstance(block, Function) and block.complexity > COMPLEX
]
faults = [
    f"{place} has complexity {score}, and the limit is {HIGHEST}" for score, place in found if score > HIGHEST
]
if len(found) > MOST_COMPLEX_FUNCTIONS:
    faults.append(
        f"{len(found)} functions are above complexity {COMPLEX}, and the limit is {MOST_COMPLEX_FUNCTIONS}"
    )
print(*faults or [f"{len(found)} functions are above complexity {COMPLEX}"], sep="\n")
sys.exit(bool(faults))
