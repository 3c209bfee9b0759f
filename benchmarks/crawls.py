"""Real crawls of the recorded sites in each mode, beside the baselines: python -m benchmarks.crawls CORPUS"""

import argparse
import csv
import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any
from urllib.parse import unquote

from benchmarks.accuracy import read, run
from benchmarks.corpus import OUT, Site, labelled_sites, print_table
from benchmarks.replay import Replay, replaying

EXAMPLES = 3
COLOURS = {"Scrapy's order": "#8a8f98", "tag-path bandit": "#3f7fc4", "focus": "#17753a"}
Logs = dict[str, list[str]]


def templates_in(replay: Replay, name: str) -> dict[str, str]:
    """By the URL as the recording spells it."""
    spellings = {unquote(replay.local(url)): url for url in replay.site.truth}
    with (replay.scratch / name / "assignments.tsv").open(newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {spellings[url]: row["template"] for row in rows if (url := unquote(row["url"])) in spellings}


def entities_in(replay: Replay, feed: Path) -> set[Any]:
    """Those that have a record with a value."""
    entity_of = {unquote(replay.local(url)): entity for url, entity in replay.site.entities.items()}
    records = (r for r in map(json.loads, feed.read_bytes().splitlines()) if sum(map(bool, r.values())) > 2)
    return {entity_of.get(unquote(record["url"])) for record in records} - {None}


def record_shares(replay: Replay, reachable: set[Any]) -> dict[str, float]:
    project, python = replay.scratch / "project", [sys.executable, "-m"]
    subprocess.run(
        [*python, "sitecluster", "genspider", replay.scratch / "records", "-o", project],
        check=True,
        capture_output=True,
    )
    spider = next(path.stem for path in project.glob("*/spiders/[a-z]*.py"))
    quick = [
        "-s",
        "AUTOTHROTTLE_ENABLED=0",
        "-s",
        "DOWNLOAD_DELAY=0",
        "-s",
        "CONCURRENT_REQUESTS_PER_DOMAIN=8",
    ]
    subprocess.run(
        [*python, "scrapy", "crawl", spider, "-O", "items.jsonl", *quick],
        cwd=project,
        check=True,
        capture_output=True,
    )
    feeds = {
        "--records": replay.scratch / "records" / "records.jsonl",
        "generated spider": project / "items.jsonl",
    }
    shares = {
        f"entities with a record: {name}": len(entities_in(replay, feed) & reachable) / len(reachable)
        for name, feed in feeds.items()
    }
    records, items = (
        {own["url"]: own for own in map(json.loads, feed.read_bytes().splitlines())}
        for feed in feeds.values()
    )
    pairs = [(record, items[url]) for url, record in records.items() if url in items]
    values = [
        (name, value, item)
        for record, item in pairs
        for name, value in record.items()
        if value and name != "template"
    ]
    return shares | {
        "generated spider: values that it reads": mean(name in item for name, _, item in values),
        "of those, equal to the record's": mean(
            item[name] == value for name, value, item in values if name in item
        ),
    }


def measure(site: Site) -> tuple[dict[str, float], Logs]:
    has_records, logs = site.folder.parent.name == "mirrors", Logs()
    with replaying(site) as replay:
        (replay.scratch / "entities").write_text("\n".join(map(replay.local, site.entities)))
        for name, spider in (("Scrapy's order", "Lean"), ("tag-path bandit", "Bandit")):
            replay.start_spider(spider, {}, entities_file="entities").communicate()
            logs[name] = replay.new_requests()
        focused = [
            replay.crawl(f"focus{n}", "--target", replay.local(site.example(n))) for n in range(EXAMPLES)
        ]
        logs["focus"], focus = focused[0], list(map(site.score_crawl, focused))
        plain, guard = site.score_crawl(logs["Scrapy's order"]), site.score_crawl(replay.crawl("guard"))
        sample = replay.crawl("sample", "--mode", "sample", "--per-template", 30)
        crawled, html = templates_in(replay, "guard"), dict(site.pages())
        types = [script for script, count in Counter(site.truth.values()).items() if count >= 20]
        sampled = {site.truth.get(url) for url in sample}
        reachable = {site.entities.get(url) for url in logs["Scrapy's order"]} - {None}
        accounts = [
            json.loads((replay.scratch / f"focus{n}" / "coverage.json").read_text()) for n in range(EXAMPLES)
        ]
        figures = {
            "harvest: Scrapy's order": plain["harvest"],
            "harvest: tag-path bandit": site.score_crawl(logs["tag-path bandit"])["harvest"],
            "harvest: focus": mean(one["harvest"] for one in focus),
            "focus: entities": mean(one["recall"] for one in focus) / plain["recall"],
            "focus: entities, worst example": min(one["recall"] for one in focus) / plain["recall"],
            "focus: losses under `complete`": sum(
                account["status"] == "complete" and one["recall"] < plain["recall"]
                for account, one in zip(accounts, focus, strict=True)
            ),
            "focus: `found` against entities": mean(own["found"] for own in accounts) / len(reachable),
            "focus: requests": mean(one["requests"] for one in focus) / plain["requests"],
            "guard: entities": guard["recall"] / plain["recall"],
            "guard: requests": guard["requests"] / plain["requests"],
            "sample: page types": mean(script in sampled for script in types),
            "sample: requests": len(sample) / plain["requests"],
            "entity F1: guard's model": site.score(crawled, subset=True)[0],
            "entity F1: cluster, same pages": site.score(
                run(read([(u, html[u]) for u in crawled])).assignments.templates(), subset=True
            )[0],
        }
        if has_records:
            # Records may need further requests, such as a framework's data files, which are no part of steering.
            with_records = replay.crawl("records", "--target", replay.local(site.example(0)), "--records")
            figures["focus: requests with --records"] = len(with_records) / plain["requests"]
            figures |= record_shares(replay, reachable)
    print(site.name, figures, file=sys.stderr, flush=True)
    return figures, logs


def draw(sites: list[Site], results: list[Logs]) -> None:
    from matplotlib.figure import Figure

    rows = -(-len(sites) // 4)
    figure = Figure(figsize=(11, 2.1 * rows), layout="constrained")
    for number, (site, logs) in enumerate(zip(sites, results, strict=True), 1):
        axes = figure.add_subplot(rows, 4, number)
        for name, colour in COLOURS.items():
            found: set[Any] = set()
            curve = [
                len(found) - (None in found) for url in logs[name] if not found.add(site.entities.get(url))
            ]
            axes.plot(curve, color=colour, linewidth=2.4 if name == "focus" else 1.2, label=name)
        axes.set_title(site.name, fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel("requests")
    figure.supylabel("entities")
    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "focus.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sites", nargs="*")
    args = parser.parse_args()
    kinds = {kind: labelled_sites(args.corpus, kind, args.sites) for kind in ("mirrors", "sites")}
    everything = [site for sites in kinds.values() for site in sites]
    with ProcessPoolExecutor(2) as pool:
        results = dict(zip((site.name for site in everything), pool.map(measure, everything), strict=True))
    for kind, sites in kinds.items():
        rows = [results[site.name][0] for site in sites]
        table = [
            [
                name,
                *(
                    f"{value:.3f}"
                    for value in (*(row[name] for row in rows), mean(row[name] for row in rows))
                ),
            ]
            for name in (rows[0] if rows else ())
        ]
        print_table(kind, ["", *(site.name for site in sites), "mean"], table)
    draw(everything, [logs for _, logs in results.values()])


if __name__ == "__main__":
    main()
