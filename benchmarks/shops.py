"""Generated shops, refreshed for a month through bad days, in the simulator: python -m benchmarks.shops"""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import print_table
from tests.simulator.shop_days import Tally, run_days


def measure(seed: int, days: int) -> Tally:
    logging.disable()
    with TemporaryDirectory() as folder:
        tally = run_days(seed, days, Path(folder))
    for line in (*tally.faults, *tally.false_alarms):
        print(line[:200], flush=True)
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--shops", type=int, default=50)
    parser.add_argument("--days", type=int, default=30)
    args = parser.parse_args()
    with ProcessPoolExecutor(2) as pool:
        tallies = list(pool.map(partial(measure, days=args.days), range(args.first, args.first + args.shops)))
    row = {
        "days": sum(own.days for own in tallies),
        "with a fault and no warning": sum(len(own.faults) for own in tallies),
        "without an outage": sum(own.calm_days for own in tallies),
        "of those, called incomplete": sum(len(own.false_alarms) for own in tallies),
        "rows": sum(own.rows for own in tallies),
        "stale rows": sum(own.stale for own in tallies),
    }
    print_table("Shops", list(row), [[f"{value:,}" for value in row.values()]])


if __name__ == "__main__":
    main()
