"""The recordings in the simulator, which is how steering is tuned: python -m benchmarks.simulated CORPUS"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.corpus import Site, labelled_sites, print_table
from tests.simulator.recording import Recording
from tests.simulator.run import Simulation


def measure(site: Site, mode: str, seeds: list[int]) -> dict[str, float]:
    recording = Recording(site.folder / "pages.jsonl.xz")
    runs = []
    for seed in seeds:
        settings = {"mode": mode, "targets": [site.example(seed)] * (mode == "focus")}
        simulation = Simulation(
            recording.answer, site.about["start"], settings, follows=recording.has, seed=seed
        )
        simulation.run()
        runs.append(site.score_crawl(simulation.requests))
    return {name: mean(run[name] for run in runs) for name in ("harvest", "recall", "requests")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--kind", default="sites", choices=["sites", "mirrors"])
    parser.add_argument("--mode", default="focus")
    parser.add_argument("--seeds", nargs="*", type=int, default=[0], help="each draws an example")
    parser.add_argument("--sites", nargs="*")
    args = parser.parse_args()
    sites, began = labelled_sites(args.corpus, args.kind, args.sites), time.monotonic()
    with ProcessPoolExecutor(2) as pool:
        rows = list(pool.map(partial(measure, mode=args.mode, seeds=args.seeds), sites))
    table = [
        [name, *(f"{value:.4g}" for value in (*(row[name] for row in rows), mean(row[name] for row in rows)))]
        for name in rows[0]
    ]
    print_table(
        f"Simulated in {time.monotonic() - began:.0f} s", ["", *(site.name for site in sites), "mean"], table
    )


if __name__ == "__main__":
    main()
