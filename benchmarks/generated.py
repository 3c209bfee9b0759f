"""Completeness and the honesty of its statement, on generated sites: python -m benchmarks.generated"""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.corpus import print_table
from tests.simulator.generated import Traits
from tests.simulator.trials import Trial, trial

# The 500 seeds from here on were not used in tuning.
FIRST_SEED = 17200
# As in a real crawl, all the requests in flight are answered while a model is learned.
LEARNER_STEPS = 8


def run(seed: int, mode: str) -> Trial:
    logging.disable(logging.WARNING)
    return trial(Traits.mixed(seed), mode, seed, with_items=seed % 2 == 0, learner_steps=LEARNER_STEPS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=FIRST_SEED)
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--list", action="store_true", help="show each site that went wrong")
    args = parser.parse_args()
    seeds, rows = range(args.first, args.first + args.sites), []
    for mode in ("guard", "focus"):
        with ProcessPoolExecutor(2) as pool:
            trials = dict(zip(seeds, pool.map(partial(run, mode=mode), seeds), strict=True))
        traits = {seed: Traits.mixed(seed) for seed in seeds}
        whole = [seed for seed, t in trials.items() if t.missed <= t.entities / 100]
        calm = [s for s, t in trials.items() if not t.missed and not traits[s].is_troubled]
        doubted = [seed for seed in calm if trials[seed].coverage.doubts]
        broken = [t for t in trials.values() if t.is_untrue]
        unended = [seed for seed, t in trials.items() if len(t.requests) >= 5000]
        rows.append([
            mode,
            f"{len(whole)} of {len(trials)}",
            str(len(broken)),
            f"{max((t.missed / t.entities for t in trials.values()), default=0):.0%}",
            f"{len(doubted)} of {len(calm)}",
            str(len(unended)),
            f"{sum(len(t.requests) for t in trials.values()) / sum(t.entities for t in trials.values()):.2f}",
        ])  # fmt: skip
        for seed in (
            sorted({*seeds} - {*whole} | {*doubted, *unended, *(s for s, t in trials.items() if t.is_untrue)})
            if args.list
            else ()
        ):
            print(
                mode,
                seed,
                f"{trials[seed].missed} of {trials[seed].entities}",
                trials[seed].coverage.status,
                len(trials[seed].requests),
                traits[seed],
                trials[seed].coverage.doubts,
            )
    header = ["mode", "99% fetched", "account untrue", "largest loss"]
    print_table(
        "Generated sites",
        [*header, "incomplete, of calm and whole crawls", "did not end", "requests per entity"],
        rows,
    )


if __name__ == "__main__":
    main()
