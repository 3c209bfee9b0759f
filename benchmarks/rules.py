"""What each rule of the steering is worth, on generated sites: python -m benchmarks.rules"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from unittest.mock import patch

from benchmarks.corpus import print_table
from benchmarks.generated import run

# No seed from here on was used in tuning.
FIRST_SEED, BATCH = 15000, 50
# A rule has shown its worth once so many more sites lose entities without it, or it saves this share of the requests.
MORE_LOSSES, SAVING = 2, 0.02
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


def outcome(seed: int, rule: str) -> tuple[bool, int]:
    """Whether entities were lost, and the requests. The seeds take turns in guard and focus mode."""
    with ExitStack() as stack:
        for name, value in REMOVALS.get(rule, {}).items():
            stack.enter_context(patch(f"sitecluster.{name}", value))
        trial = run(seed, "guard" if seed // 2 % 2 else "focus")
    return trial.missed > 0, len(trial.requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=500)
    seeds, rows = range(FIRST_SEED, FIRST_SEED + parser.parse_args().sites), []
    with ProcessPoolExecutor(2) as pool:
        with_all = list(pool.map(partial(outcome, rule=""), seeds))
        for rule in REMOVALS:
            without: list[tuple[bool, int]] = []
            more_lost, cost = 0, 1.0
            while (
                len(without) < len(seeds) and more_lost < MORE_LOSSES and (more_lost < 0 or cost < 1 + SAVING)
            ):
                without += pool.map(partial(outcome, rule=rule), seeds[len(without) :][:BATCH])
                (lost, requests), (lost_before, requests_before) = (
                    map(sum, zip(*own, strict=True)) for own in (without, with_all[: len(without)])
                )
                more_lost, cost = lost - lost_before, requests / requests_before
            rows.append([rule, str(len(without)), f"{more_lost:+d}", f"{cost:.1%}"])
            print(rows[-1], flush=True)
    print(f"With every rule, {sum(lost for lost, _ in with_all)} of {len(seeds)} sites lose an entity.")
    print_table("Rules", ["removed", "sites run", "sites with a loss", "requests"], rows)


if __name__ == "__main__":
    main()
