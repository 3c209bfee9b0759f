"""The next day's crawl on aged recordings, in the simulator: python -m benchmarks.refresh CORPUS"""

import argparse
import csv
import json
import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from benchmarks.corpus import Site, labelled_sites, print_table
from sitecluster.simulator.recording import Recording
from sitecluster.simulator.run import Simulation, daily_run

Changes = set[tuple[str, object]]
"""Each is a kind of change and an entity."""
Figures = list[float]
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
        found = len(self.true & said) / len(self.true) if self.true else 1.0
        return [found, len(said - self.true) / max(1, len(said)), requests / first_requests]

    def refreshed(self) -> tuple[Changes, list[int]]:
        """What a refresh reports, and each day's requests."""
        settings = {"targets": self.targets, "refresh": True, "records": True}
        runs = [
            daily_run(
                day.answer, self.site.about["start"], self.folder, settings, follows=self.has, seed=self.seed
            )
            for day in self.recordings
        ]
        with (self.folder / "changes.jsonl").open() as file:
            said = {(change["change"], self.entity(change["url"])) for change in map(json.loads, file)}
        return said, [len(simulation.requests) for simulation, _ in runs]

    def recrawled(self, day: Recording) -> tuple[dict[object, set[str]], list[str]]:
        """A focused crawl from nothing: each entity's headings, and the requests."""
        headings: dict[object, set[str]] = {}

        def note(reply):
            if reply.root is not None and reply.url in self.site.entities:
                text = " ".join(
                    str(part) for part in reply.root.xpath("//title//text() | //h1//text() | //h2//text()")
                )
                headings.setdefault(self.entity(reply.url), set()).add(text)
            return ()

        start = self.site.about["start"]
        simulation = Simulation(day.answer, start, {"targets": self.targets}, note, self.has, seed=self.seed)
        simulation.run()
        return headings, simulation.requests


def measure(job: tuple[Site, int, bool]) -> Figures:
    site, seed, with_peers = job
    with TemporaryDirectory() as scratch:
        days = Days(site, seed, Path(scratch))
        said, (first, second) = days.refreshed()
        figures = days.figures(said, second, first)
        if not with_peers:
            return figures
        # Both peers are told which pages are entities, and the whole recrawl is told what a change looks like.
        (before, _), (after, requests) = map(days.recrawled, days.recordings)
        added = {("added", entity) for entity in after.keys() - before.keys()}
        removed = {("removed", entity) for entity in before.keys() - after.keys()}
        changed = {("changed", e) for e in before.keys() & after.keys() if ("changed", e) in days.true}
        unseen = [url for url in requests if not (url in site.entities and days.entity(url) in before)]
        return (
            figures
            + days.figures(added, len(unseen), first)
            + days.figures(added | removed | changed, len(requests), first)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    sites = [site for kind in ("sites", "mirrors") for site in labelled_sites(args.corpus, kind, args.only)]
    jobs = [(site, seed, not args.no_peers) for site in sites for seed in range(args.seeds)]
    with ProcessPoolExecutor(2) as pool:
        runs = list(pool.map(measure, jobs))
    rows = {
        site.name: list(map(mean, zip(*runs[n * args.seeds : (n + 1) * args.seeds], strict=True)))
        for n, site in enumerate(sites)
    }
    rows["**mean**"] = list(map(mean, zip(*rows.values(), strict=True)))
    crawlers = ("",) if args.no_peers else ("", "deltafetch's rule: ", "whole recrawl: ")
    print_table(
        "Refresh",
        ["site", *(crawler + name for crawler in crawlers for name in ("found", "false", "requests"))],
        [[name, *(f"{value:.1%}" for value in row)] for name, row in rows.items()],
    )


if __name__ == "__main__":
    main()
