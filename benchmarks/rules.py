"""What each rule of the steering is worth, on generated sites and recordings: python -m benchmarks.rules CORPUS"""

import argparse
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from benchmarks.corpus import Site, labelled_sites, print_table
from benchmarks.generated import run
from benchmarks.simulated import measure

# No rule was chosen on the seeds from here on.
FIRST_SEED, BATCH = 15000, 50
# A rule has shown its worth once so many more sites lose entities without it, or it saves this share of the requests.
MORE_LOSSES, SAVING = 2, 0.02
# Each draws the example of a crawl of a recording.
EXAMPLES = [0, 1]
# For each rule, the values under `sitecluster` that turn it off.
REMOVALS: dict[str, dict[str, object]] = {
    "Credit for the pages that led to a find": {"policy.yields.Tally.credit": lambda *_: None},
    "More patience after a find": {"policy.yields._MISSES_PER_FIND": 0},
    "More patience for a large group": {"policy.yields._SHARE_OF_ROOT": 0},
    "More patience for empty pages": {
        "policy.yields._RUN_OF_AN_INDEX": 3,
        "policy.yields._RUN_OF_A_CHAIN": 3,
    },
    "Still more for a sparse index": {"policy.yields._RUN_OF_A_SPARSE_INDEX": 40},
    "A pager is read while it lists other entries": {"policy.listings._FEWEST_UNLISTED": 10**9},
    "Groups by a link's label": {"policy.site._RECURRING_LABEL": 10**9},
    "Groups by a target's name and the model": {
        "policy.site.SitePolicy.refine": lambda _, bucket, *rest: bucket
    },
    "Plain lists before filters": {
        "policy.modes.guard._PER_FILTER": 1,
        "policy.modes.focus._FIRST_FILTER": 1,
        "policy.modes.focus._PER_FURTHER_FILTER": 1,
    },
    "Parameters that change nothing are ignored": {"policy.page_keys.PageKeys.experiment": lambda *_: ()},
    "The audit": {"verify.audits._MOST": 0},
}


@contextmanager
def removed(rule: str) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in REMOVALS.get(rule, {}).items():
            stack.enter_context(patch(f"sitecluster.{name}", value))
        yield


def outcome(seed: int, rule: str) -> tuple[bool, int]:
    """Whether entities were lost, and the requests. The seeds take turns in guard and focus mode."""
    with removed(rule):
        trial = run(seed, "guard" if seed // 2 % 2 else "focus")
    return trial.missed > 0, len(trial.requests)


def on_generated_sites(pool: Executor, seeds: range) -> list[str]:
    """Gives the rules that have not shown their worth. The run of each stops once it has."""
    with_all, rows, unproven = list(pool.map(partial(outcome, rule=""), seeds)), [], []
    for rule in REMOVALS:
        without: list[tuple[bool, int]] = []
        has_shown = False
        while len(without) < len(seeds) and not has_shown:
            without += pool.map(partial(outcome, rule=rule), seeds[len(without) :][:BATCH])
            (lost, requests), (lost_before, requests_before) = (
                map(sum, zip(*own, strict=True)) for own in (without, with_all[: len(without)])
            )
            more_lost, cost = lost - lost_before, requests / requests_before
            has_shown = more_lost >= MORE_LOSSES or (more_lost >= 0 and cost >= 1 + SAVING)
        rows.append([rule, str(len(without)), f"{more_lost:+d}", f"{cost:.1%}"])
        unproven += [rule] * (not has_shown)
    print(f"With every rule, {sum(lost for lost, _ in with_all)} of {len(seeds)} sites lose an entity.")
    print_table("Generated sites", ["removed", "sites run", "sites with a loss", "requests"], rows)
    return unproven


def focused(site: Site, rule: str) -> dict[str, float]:
    with removed(rule):
        return measure(site, "focus", EXAMPLES)


def on_recordings(pool: Executor, sites: list[Site], rules: list[str]) -> None:
    with_all, rows = list(pool.map(partial(focused, rule=""), sites)), []
    for rule in rules:
        pairs = list(zip(pool.map(partial(focused, rule=rule), sites), with_all, strict=True))
        rows.append([
            rule,
            f"{min(own['recall'] / usual['recall'] for own, usual in pairs):.1%}",
            f"{mean(own['harvest'] - usual['harvest'] for own, usual in pairs):+.3f}",
            f"{mean(own['requests'] / usual['requests'] for own, usual in pairs):.1%}",
        ])  # fmt: skip
    print_table("Recordings", ["removed", "entities, worst site", "harvest", "requests"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sites", type=int, default=500, help="how many to generate")
    args = parser.parse_args()
    with ProcessPoolExecutor(2) as pool:
        unproven = on_generated_sites(pool, range(FIRST_SEED, FIRST_SEED + args.sites))
        on_recordings(pool, labelled_sites(args.corpus) + labelled_sites(args.corpus, "mirrors"), unproven)


if __name__ == "__main__":
    main()
