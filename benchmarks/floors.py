"""Fails if a headline figure of the benchmarks is worse than its floor: python -m benchmarks.floors CORPUS

The figures for templates and for fields have theirs in `accuracy --check` and `records --check`.
"""

import argparse
import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

import sitecluster
from benchmarks import refresh, simulated
from benchmarks.corpus import labelled_sites, lines, score

Figures = dict[str, float]


def singles(corpus: Path, name: str) -> Figures:
    folder = corpus / "singles" / name
    records = sitecluster.extract([(page["url"], page["html"]) for page in lines(folder / "pages.jsonl.xz")])
    of_pages = (record for record in records if "page" not in record)
    return score(corpus, "score-singles", "named", folder, records=of_pages)


def crawls(corpus: Path, kind: str) -> Figures:
    sites = labelled_sites(corpus, kind, CRAWLED)
    runs = [simulated.measure(site, "focus", [0]) for site in sites]
    return {
        "harvest": mean(run["harvest"] for run in runs),
        "recall": min(run["recall"] for run in runs),
        "requests saved": 1 - sum(run["requests"] for run in runs) / sum(len(site.truth) for site in sites),
    }


def refreshes(corpus: Path, kind: str) -> Figures:
    runs = [refresh.measure((site, 1)) for site in labelled_sites(corpus, kind, REFRESHED)]
    found, false, requests = map(mean, zip(*runs, strict=True))
    return {"changes found": found, "true reports": 1 - false, "requests saved": 1 - requests}


# All sixteen recordings would take CI ten minutes more, so a few stand for them, in the simulator.
CRAWLED = ["gitea", "oscar", "wordpress", "cdar", "topallenatori"]
REFRESHED = ["mediawiki", "oscar", "wordpress"]
# Each floor is at most 0.01 below what was measured.
FLOORS = {
    (refreshes, "sites"): {"changes found": 0.95, "true reports": 0.99, "requests saved": 0.815},
    (crawls, "sites"): {"harvest": 0.73, "recall": 0.99, "requests saved": 0.59},
    (crawls, "mirrors"): {"harvest": 0.78, "recall": 0.998, "requests saved": 0.54},
    (singles, "products"): {"price": 0.90, "sku": 0.93},
    (singles, "articles"): {"articleBody": 0.965},
    (singles, "wcxb-forum"): {"articleBody": 0.75},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus, has_fallen = parser.parse_args().corpus, False
    with ProcessPoolExecutor(2, initializer=logging.disable, initargs=[logging.WARNING]) as pool:
        runs = {(measure, name): pool.submit(measure, corpus, name) for measure, name in FLOORS}
        for (measure, name), run in runs.items():
            for figure, floor in FLOORS[measure, name].items():
                print(
                    f"{measure.__name__} of {name}, {figure}: {run.result()[figure]:.3f}; its floor is {floor}"
                )
                has_fallen |= run.result()[figure] < floor
    sys.exit(has_fallen)


if __name__ == "__main__":
    main()
