"""The cost of the job from a URL to a table, against a hand-written spider: python -m benchmarks.job CORPUS [--pairs N] [SITE...]"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from lxml import etree
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor

import sitecluster
from benchmarks.corpus import Site, labelled_sites, print_table, write_lines
from benchmarks.replay import Replay, replaying, usage_of

ADDON = {"ADDONS": {"sitecluster.Addon": 500}}
EXTRACTOR_OPTIONS = [
    {},
    {"allow": r"\d", "deny": r"\?", "deny_extensions": []},
    {"allow_domains": "example", "deny_domains": "cdn.example", "canonicalize": True},
    {"restrict_css": ["main", "nav", "li"], "restrict_text": "e"},
    {"restrict_xpaths": "//div[@id]", "unique": False, "strip": False},
    {"tags": ["img", "link", "a"], "attrs": ["src", "href"], "process_value": str.lower},
]
_COMPARED_PAGES = 150


def command(folder: Path, *arguments: object) -> tuple[float, float]:
    words = [sys.executable, "-m", "sitecluster", *map(str, arguments)]
    return usage_of(subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))


def by_hand(replay: Replay, settings: dict[str, object], **arguments: object) -> float:
    wanted = replay.scratch / "wanted.txt"
    wanted.write_text("\n".join(map(replay.local, replay.site.entities)))
    feed = {"FEEDS": {"by-hand.jsonl": {"format": "jsonlines", "overwrite": True}}}
    return usage_of(replay.start_spider("ByHand", feed | settings, wanted_file=str(wanted), **arguments))[0]


def crawl_costs(replay: Replay, seed: int) -> Iterator[tuple[str, float]]:
    """The spider runs before and after, since the machine's speed drifts."""
    site, folder = replay.site, replay.scratch

    def crawl(name: str, *options: object) -> tuple[float, float]:
        target = ["--target", replay.local(site.example(seed)), "--records"]
        return command(
            folder, "crawl", replay.start, "-o", name, *target, *options, "-s", "AUTOTHROTTLE_ENABLED=0"
        )

    for name in ("first", "saved", "daily"):
        shutil.rmtree(folder / name, ignore_errors=True)
    before = by_hand(replay, {})
    first, memory = crawl("first")
    saved = crawl("saved", "--wrapper", "first/wrapper.toml", "--model", "first/model.json")[0]
    between = by_hand(replay, {})
    observing = by_hand(replay, ADDON, is_ours=True)
    crawl("daily", "--refresh", "--wrapper", "first/wrapper.toml", "--model", "first/model.json")
    refresh = crawl("daily", "--refresh", "--wrapper", "first/wrapper.toml")[0]
    records = sitecluster.Run.open(folder / "first").records()
    entities = {replay.local(url): entity for url, entity in site.entities.items()}
    urls = (json.loads(line)["url"] for line in (folder / "by-hand.jsonl").open())
    assert len(records) >= 0.95 * len(set(map(entities.get, urls))) > 0, (
        f"{site.name}: only {len(records)} records"
    )
    yield "First crawl", 2 * first / (before + between)
    yield "Saved wrapper and model", 2 * saved / (before + between)
    yield "Refresh", refresh / between
    yield "Peak MB", memory
    yield "Observing with our extractor", observing / between
    yield "extract DIR, seconds", command(folder, "extract", "first", "-o", "first.csv")[0]


def extract_cost(site: Site, folder: Path) -> float:
    pages = [(url, html) for url, html in site.pages() if url in site.entities]
    write_lines(folder / "pages.jsonl", ({"url": url, "html": html} for url, html in pages))
    if not (folder / "pages.toml").exists():
        command(folder, "extract", "pages.jsonl", "-o", "learned.jsonl", "--save-wrapper", "pages.toml")
    began = time.process_time()
    for line in (folder / "pages.jsonl").open():
        etree.HTML(json.loads(line)["html"].encode())
    parsing = time.process_time() - began
    return (
        command(folder, "extract", "pages.jsonl", "-o", "read.jsonl", "--wrapper", "pages.toml")[0] / parsing
    )


def extractor_gain(site: Site) -> float:
    """Fails if any option gives other links than Scrapy's extractor does."""
    pages = site.pages()
    responses = [
        HtmlResponse(url, body=html, encoding="utf-8")
        for url, html in pages[:: 1 + len(pages) // _COMPARED_PAGES]
    ]
    assert all(response.selector.root is not None for response in responses)
    gains = []
    for options in EXTRACTOR_OPTIONS:
        links, seconds = [], []
        for extractor in (LinkExtractor(**options), sitecluster.LinkExtractor(**options)):
            began = time.process_time()
            links.append(list(map(extractor.extract_links, responses)))
            seconds.append(time.process_time() - began)
        assert links[0] == links[1], (site.name, options)
        gains.append(seconds[0] / seconds[1])
    return gains[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sites", nargs="*")
    parser.add_argument("--pairs", type=int, default=1)
    args = parser.parse_intermixed_args()
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for site in labelled_sites(args.corpus.resolve(), "mirrors", args.sites):
        with replaying(site) as replay:
            for seed in range(args.pairs):
                for name, value in crawl_costs(replay, seed):
                    figures[name][site.name].append(value)
        print(
            site.name,
            {name: by_site[site.name] for name, by_site in figures.items()},
            file=sys.stderr,
            flush=True,
        )
    # These come last, since a child's peak memory starts at its parent's.
    for site in labelled_sites(args.corpus.resolve(), "mirrors", args.sites):
        with TemporaryDirectory() as scratch:
            figures["extract, against parsing"][site.name] += (
                extract_cost(site, Path(scratch)) for _ in range(args.pairs)
            )
        figures["Our extractor's speed"][site.name].append(extractor_gain(site))
    medians = {name: [median(values) for values in by_site.values()] for name, by_site in figures.items()}
    rows = [
        [name, *(f"{value:.2f}" for value in (median(values), *values))] for name, values in medians.items()
    ]
    print_table("The whole job", ["", "Median", *figures["First crawl"]], rows)


if __name__ == "__main__":
    main()
