"""The next day's crawl on aged recordings: python -m benchmarks.refresh CORPUS"""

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
from sitecluster.simulator.run import daily_run


def score(site: Site, aged: Path, reported: list[dict[str, str]]) -> tuple[float, float, set, set]:
    """The share of changes found, the share of reports that are false, and those two sets' rest."""
    identity = re.compile(site.about["identity"])

    def entity(url: str) -> object:
        return found.groups() if (found := identity.search(url)) else url

    with (aged / "changes.tsv").open() as file:
        true = {(row["change"], entity(row["url"])) for row in csv.DictReader(file, delimiter="\t")}
    said = {(change["change"], entity(change["url"])) for change in reported}
    return (
        len(true & said) / len(true) if true else 1.0,
        len(said - true) / max(1, len(said)),
        true - said,
        said - true,
    )


def measure(job: tuple[Site, int, bool]) -> list[float]:
    site, seed, is_verbose = job
    with TemporaryDirectory() as scratch:
        aged, folder = Path(scratch), Path(scratch, "run")
        subprocess.run(
            [sys.executable, site.folder.parent.parent / "bin" / "age", site.folder, aged, str(seed)],
            check=True,
        )
        days = [Recording(aged / day / "pages.jsonl.xz") for day in ("day1", "day2")]
        example = next(
            url for n in range(100) if all(day.has(url := site.example(seed + 3 * n)) for day in days)
        )
        settings = {"targets": [example], "refresh": True, "records": True}
        counts = []
        for day in days:
            simulation, results = daily_run(
                day.answer, site.about["start"], folder, settings, follows=day.has, seed=seed
            )
            counts.append(len(simulation.requests))
        reported = list(map(json.loads, (folder / "changes.jsonl").open()))
        found, false, missed, invented = score(site, aged, reported)
        if is_verbose:
            fields = [
                str(c.get("fields"))[:200]
                for c in reported
                if (
                    c["change"],
                    re.search(site.about["identity"], c["url"])
                    and re.search(site.about["identity"], c["url"]).groups(),
                )
                in invented
            ]
            print(
                site.name,
                seed,
                counts,
                f"{found:.2f} {false:.2f}",
                list(missed)[:3],
                list(invented)[:3],
                fields[:2],
                results.summary.coverage.doubts,
                flush=True,
            )
        return [found, false, counts[1] / counts[0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    sites = [site for kind in ("sites", "mirrors") for site in labelled_sites(args.corpus, kind, args.only)]
    with ProcessPoolExecutor(2) as pool:
        runs = list(
            pool.map(measure, [(site, seed, args.verbose) for site in sites for seed in range(args.seeds)])
        )
    rows = {
        site.name: list(map(mean, zip(*runs[n * args.seeds : (n + 1) * args.seeds], strict=True)))
        for n, site in enumerate(sites)
    }
    rows["**mean**"] = list(map(mean, zip(*rows.values(), strict=True)))
    print_table(
        "Refresh",
        ["site", "found", "false", "requests"],
        [[name, *(f"{v:.1%}" for v in row)] for name, row in rows.items()],
    )


if __name__ == "__main__":
    main()
