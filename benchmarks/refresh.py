"""The next day's crawl on aged recordings, in the simulator: python -m benchmarks.refresh CORPUS"""

import argparse
import csv
import json
import re
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import zip_longest
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.corpus import Site, labelled_sites, print_table
from tests.simulator.recording import Recording
from tests.simulator.run import Simulation, daily_run

Changes = set[tuple[str, object]]
"""Each is a kind of change and an entity."""
Figures = list[float | None]
"""The share of changes found, the share of reports that are false, and requests as a share of day one's."""


class Days:
    """Two days of a site, and what changed between them."""

    def __init__(self, site: Site, seed: int, folder: Path) -> None:
        age = site.folder.parent.parent / "bin" / "age"
        subprocess.run([sys.executable, age, site.folder, folder, str(seed)], check=True, capture_output=True)
        self.site, self.seed, self.folder = site, seed, folder / "run"
        self.recordings = [Recording(folder / day / "pages.jsonl.xz") for day in ("day1", "day2")]
        for day, other in (self.recordings, self.recordings[::-1]):
            day.unlink([url for url in other.urls if not day.has(url)])
        self._identity = re.compile(site.about["identity"])
        with (folder / "changes.tsv").open() as file:
            self.true = {(r["change"], self.entity(r["url"])) for r in csv.DictReader(file, delimiter="\t")}
        examples = (site.example(seed + 3 * draw) for draw in range(100))
        self.targets = [next(url for url in examples if all(day.has(url) for day in self.recordings))]

    def entity(self, url: str) -> object:
        return found.groups() if (found := self._identity.search(url)) else url

    def has(self, url: str) -> bool:
        return any(day.has(url) for day in self.recordings)

    def figures(self, said: Changes, requests: int, first_requests: int) -> Figures:
        found = len(self.true & said) / len(self.true) if self.true else None
        return [found, len(said - self.true) / max(1, len(said)), requests / first_requests]

    def refreshed(self) -> tuple[Changes, list[list[str]]]:
        """What a refresh reports, and each day's requests."""
        settings = {"targets": self.targets, "refresh": True, "records": True}
        start = self.site.about["start"]
        requests = [
            daily_run(day.answer, start, self.folder, settings, follows=self.has, seed=self.seed)[0].requests
            for day in self.recordings
        ]
        with (self.folder / "changes.jsonl").open() as file:
            return {(c["change"], self.entity(c["url"])) for c in map(json.loads, file)}, requests

    def recrawled(self) -> list[str]:
        """The requests of a focused crawl of day two, from nothing."""
        answer, start = self.recordings[1].answer, self.site.about["start"]
        simulation = Simulation(answer, start, {"targets": self.targets}, follows=self.has, seed=self.seed)
        simulation.run()
        return simulation.requests

    def entities_in(self, requests: list[str]) -> set[object]:
        return {self.entity(url) for url in requests if url in self.site.entities}


def measure(job: tuple[Site, int]) -> Figures:
    """Ours and, for the first seed, the peers'. They are told which pages are entities and what has changed."""
    site, seed = job
    with TemporaryDirectory() as scratch:
        days = Days(site, seed, Path(scratch))
        said, (first, second) = days.refreshed()
        figures = days.figures(said, len(second), len(first))
        if seed == 0:
            whole = days.recrawled()
            before, after = days.entities_in(first), days.entities_in(whole)
            added = {("added", entity) for entity in after - before} & days.true
            noticed = {change for change in days.true if change[1] in before}
            unseen = [url for url in whole if url not in site.entities or days.entity(url) not in before]
            figures += days.figures(added, len(unseen), len(first))[::2]
            figures += days.figures(added | noticed, len(whole), len(first))[::2]
        print(site.name, seed, figures, file=sys.stderr, flush=True)
        return figures


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return mean(known) if known else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    sites = [site for kind in ("sites", "mirrors") for site in labelled_sites(args.corpus, kind, args.only)]
    jobs = [(site, seed) for seed in range(args.seeds) for site in sites]
    with ProcessPoolExecutor(2) as pool:
        runs = list(pool.map(measure, jobs))
    rows = {
        site.name: list(map(mean_of, zip_longest(*runs[n :: len(sites)]))) for n, site in enumerate(sites)
    }
    rows["**mean**"] = list(map(mean_of, zip(*rows.values(), strict=True)))
    peers = [f"{peer}: {name}" for peer in ("deltafetch", "whole recrawl") for name in ("found", "requests")]
    table = [
        [name, *("" if value is None else f"{value:.1%}" for value in row)] for name, row in rows.items()
    ]
    print_table("Refresh", ["site", "found", "false", "requests", *peers], table)


if __name__ == "__main__":
    main()
