"""Real crawls of the recorded sites in each mode, beside the baselines: python -m benchmarks.crawls CORPUS"""

import argparse
import csv
import json
import random
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks.corpus import OUT, Site, labelled_sites, print_table
from benchmarks.replay import Replay, replaying
from sitecluster import Model

BREADTH_FIRST = {"DEPTH_PRIORITY": 1, "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue"}
CURVES = ("Scrapy's order", "breadth first", "tag-path bandit", "focus")
RUNS = (*CURVES, "second run", "auto", "guard", "sample", "links")


def read_column(path: Path) -> dict[str, str]:
    with path.open(newline="") as file:
        return {
            row["url"]: row["template"]
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        }


def run(replay: Replay, name: str) -> Any:
    site = replay.site
    entities = sorted(site.entities, key=lambda url: (url.count("?") + url.count("&"), url))
    example = replay.local(random.Random(0).choice(entities[: len(set(site.entities.values()))]))
    if name in CURVES[:3]:
        (replay.scratch / "entities").write_text("\n".join(map(replay.local, entities)))
        spider, settings = (
            "Bandit" if "bandit" in name else "Lean",
            BREADTH_FIRST if "breadth" in name else {},
        )
        replay.start_spider(spider, settings, entities_file="entities").communicate()
        return replay.new_requests()
    if name == "auto":
        replay.crawl(name, "--target", "auto", "--max-pages", 500)
        targets = {
            t.id for t in Model.load(replay.scratch / name / "model.json").templates if t.role == "target"
        }
        fetched = read_column(replay.scratch / name / "assignments.tsv")
        found = Counter(fetched[url] for url in map(replay.local, entities) if url in fetched)
        return bool(found) and found.most_common(1)[0][0] in targets
    if name == "links":
        replay.crawl(name, "--max-pages", 300)
        return site.score(read_column(replay.scratch / name / "unfetched.tsv"), subset=True)[0]
    options: dict[str, tuple[object, ...]] = {
        "focus": ("--target", example),
        "second run": ("--target", example, "--model", replay.scratch / "focus" / "model.json"),
        "guard": (),
        "sample": ("--mode", "sample", "--per-template", 30),
    }
    return replay.crawl(name, *options[name])


def measure(site: Site, names: list[str]) -> dict[str, Any]:
    """Each run's requests or figure. They are kept, so that some runs can be repeated without the others."""
    path = OUT / f"crawls-{site.name}.json"
    results = json.loads(path.read_text()) if path.exists() else {}
    if names:
        with replaying(site) as replay:
            results |= {name: run(replay, name) for name in names}
        path.write_text(json.dumps(results))
    return results


def figures(site: Site, results: dict[str, Any]) -> dict[str, float]:
    scores = {
        n: site.scorer.crawl(site.truth, site.about, log)
        for n, log in results.items()
        if isinstance(log, list)
    }
    plain = scores[CURVES[0]]
    sampled = Counter(site.truth.get(url) for url in results["sample"])
    types = [script for script, count in Counter(site.truth.values()).items() if count >= 20]
    return {
        **{f"harvest: {name}": scores[name]["harvest"] for name in (*CURVES, "second run")},
        "focus: entities": scores["focus"]["recall"],
        "focus: requests": scores["focus"]["requests"] / plain["requests"],
        "focus: auto finds them": float(results["auto"]),
        "guard: entities": min(1, scores["guard"]["recall"] / plain["recall"]),
        "guard: requests": scores["guard"]["requests"] / plain["requests"],
        "sample: entity pages": sampled[site.about["entities"][0]],
        "sample: page types": mean(script in sampled for script in types),
        "sample: requests": scores["sample"]["requests"] / plain["requests"],
        "unfetched links: entity F1": results["links"],
    }


def draw(sites: list[Site], results: list[dict[str, Any]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 2.4 * -(-len(sites) // 3)), layout="constrained")
    for number, (site, logs) in enumerate(zip(sites, results, strict=True), 1):
        axes, entity_of = figure.add_subplot(-(-len(sites) // 3), 3, number), site.entities
        for name, colour in zip(CURVES, ("#8a8f98", "#d08a1d", "#3f7fc4", "#17753a"), strict=True):
            found: set[Any] = set()
            curve = [len(found) - (None in found) for url in logs[name] if not found.add(entity_of.get(url))]
            axes.plot(curve, color=colour, linewidth=2.4 if name == "focus" else 1.2, label=name)
        axes.set_title(site.name, fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.supxlabel("requests")
    figure.supylabel("entities")
    figure.savefig(OUT / "focus.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=RUNS, help="repeat only these")
    parser.add_argument("--sites", nargs="*")
    args = parser.parse_args()
    OUT.mkdir(exist_ok=True)
    sites = labelled_sites(args.corpus, only=args.sites)
    with ProcessPoolExecutor(2) as pool:
        results = list(pool.map(measure, sites, [list(args.runs)] * len(sites)))
    if any(set(RUNS) - result.keys() for result in results):
        return
    rows = [figures(site, result) for site, result in zip(sites, results, strict=True)]
    table = [
        [name, *(f"{value:.3g}" for value in (*(row[name] for row in rows), mean(row[name] for row in rows)))]
        for name in rows[0]
    ]
    print_table("Crawls", ["", *(site.name for site in sites), "mean"], table)
    draw(sites, results)


if __name__ == "__main__":
    main()
