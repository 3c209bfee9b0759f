"""Speed and memory, as ratios within one run: python -m benchmarks.speed CORPUS [PART...]"""

import argparse
import json
import random
import re
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from lxml import etree

import sitecluster
from benchmarks import peers
from benchmarks.corpus import OUT, labelled_sites
from benchmarks.drain import drain3
from benchmarks.replay import replaying, start_spider, usage_of
from sitecluster.model.templates import Match, SiteModel, Template
from sitecluster.urls.patterns import parse_pattern

ADDON = {"ADDONS": {"sitecluster.Addon": 500}}
DRAIN3 = "import sys; from benchmarks.drain import drain3; drain3(open(sys.argv[1]).read().split())"


def word(number: int) -> str:
    return "".join(chr(97 + int(digit)) for digit in str(number * 7919 % 10_000_019))


def url_lists(corpus: Path) -> dict[str, Callable[[int], Iterator[str]]]:
    (site,) = labelled_sites(corpus, "urls", ["movie-douban"])
    pieces = [re.split(r"(\d{4,})", url, maxsplit=1) for url in site.truth if re.search(r"\d{4,}", url)]
    return {
        "ids": lambda n: (f"{a}{1_000_000 + i}{b}" for i, (a, _, b) in enumerate(islice(cycle(pieces), n))),
        "slugs": lambda n: (
            f"https://x.example/{('blog', 'shop', 'wiki')[i % 3]}/{word(i)}-{word(i + 1)}-{word(i % 977)}"
            for i in range(n)
        ),
        "queries": lambda n: (
            f"https://x.example/index.php?do={('view', 'edit')[i % 2]}&{('id', 'rev')[i % 2]}={i}&s={word(i)}"
            for i in range(n)
        ),
    }


def timed(*command: object) -> tuple[float, float]:
    """A whole process's seconds and peak MB."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    memory = usage_of(process)[1]
    return time.perf_counter() - began, memory


def cluster(path: Path, *options: object) -> tuple[float, float]:
    return timed("-m", "sitecluster", "cluster", path, "-o", path.with_suffix(".model"), *options)


def seconds(work: Callable[[], object]) -> float:
    return timeit.timeit(work, number=1)


def each(work: Callable[[str], object], listed: list[str]) -> None:
    for url in listed:
        work(url)


def write_lines(path: Path, lines: Iterator[str]) -> Path:
    with path.open("w") as file:
        file.writelines(line + "\n" for line in lines)
    return path


def urls(corpus: Path, scratch: Path) -> None:
    for name, make in url_lists(corpus).items():
        path = write_lines(scratch / "urls.txt", make(1_000_000))
        (ours, memory), theirs = cluster(path), timed("-c", DRAIN3, path)[0]
        bulk = timed("-m", "sitecluster", "classify", path.with_suffix(".model"), path)[0]
        print(
            f"1,000,000 {name}: {ours:.1f} s, {memory:.0f} MB, {theirs / ours:.1f} times Drain3's speed; classify takes {bulk / ours:.2f} of that"
        )
        if name == "ids":
            large, memory = cluster(write_lines(path, make(10_000_000)))
            print(f"10,000,000 {name}: {large / ours:.1f} times the time, {memory:.0f} MB")


def one_url(corpus: Path, scratch: Path) -> None:
    listed = [
        f"https://x.example/{word(n % 200)}/{n * 7 % 4999}" + "/edit" * (n % 2) for n in range(1, 20_000)
    ]
    shapes = dict.fromkeys(re.sub(r"/\d+", "/{int}", urlsplit(url).path) for url in listed)
    rules = [(parse_pattern(shape), Match("t-0000", shape, "", 1, 1)) for shape in shapes]
    model = sitecluster.Model([SiteModel("x.example", [Template("t-0000", "x.example")], list(rules))])
    assert all(map(model.classify, listed))
    patterns = sum(len(template.patterns) for template in model.templates)
    best = [
        min(seconds(partial(each, work, listed)) for _ in range(7))
        for work in (model.classify, urlsplit.__wrapped__)
    ]
    print(f"Model.classify with {patterns} patterns: {best[0] / best[1]:.2f} times an uncached urlsplit")


def pages(corpus: Path, scratch: Path) -> None:
    ratios = {}
    parser = etree.HTMLParser()
    for site in labelled_sites(corpus):
        own = site.pages()
        parsing = seconds(lambda: [etree.fromstring(html.encode(), parser) is None for _, html in own])  # noqa: B023
        ratios[site.name] = seconds(lambda: sitecluster.cluster(own)), parsing  # noqa: B023
    by_site = ", ".join(f"{name} {ours / parsing:.1f}" for name, (ours, parsing) in ratios.items())
    total = sum(ours for ours, _ in ratios.values()) / sum(parsing for _, parsing in ratios.values())
    print(f"Clustering with content: {total:.1f} times parsing alone over all sites ({by_site})")


def streams(corpus: Path, scratch: Path) -> None:
    def feed(name: str, count: int) -> Path:
        recorded = islice(cycle(labelled_sites(corpus, only=[name])[0].pages()), count)
        records = (
            {"url": f"{url}{'&' if '?' in url else '?'}copy={n}", "html": html}
            for n, (url, html) in enumerate(recorded)
        )
        return write_lines(scratch / "pages.jsonl", map(json.dumps, records))

    path = feed("gitea", 12_000)
    print(f"Two cores: {cluster(path, '--jobs', 1)[0] / cluster(path, '--jobs', 2)[0]:.2f} times one")
    small, (large, memory) = cluster(feed("wagtail", 30_000))[0], cluster(feed("wagtail", 300_000))
    print(f"300,000 pages: {large / small:.1f} times the time of 30,000, {memory:.0f} MB")


def worst_cases(corpus: Path, scratch: Path) -> None:
    cases: dict[str, tuple[int, Callable[[int], str]]] = {
        "every segment unique": (
            50_000,
            lambda n: f"https://x.example/{word(n)}/{word(n + 1)}/{word(n + 2)}",
        ),
        "thousands of parameter names": (
            50_000,
            lambda n: f"https://x.example/s?{word(n % 5003)}=1&{word(n % 4999)}={n}",
        ),
        "every page of a different structure": (
            2000,
            lambda n: json.dumps(
                {
                    "url": f"https://x.example/{n}",
                    "html": "".join(
                        f"<div class='{word(k)}'>" for k in random.Random(n).sample(range(3000), 30)
                    ),
                }
            ),
        ),
    }
    for name, (size, line) in cases.items():
        small, large = (
            cluster(write_lines(scratch / "worst", map(line, range(n))))[0] for n in (size, 10 * size)
        )
        print(f"{name}: {small:.1f} s for {size:,}, and {large / small:.1f} times that for ten times as many")


def overhead(corpus: Path, scratch: Path) -> None:
    ratios: dict[str, list[float]] = {"observe": [], "guard": []}
    for site in labelled_sites(corpus):
        with replaying(site) as replay:
            # Whole crawls, all at once, so that the machine treats them alike.
            running = {
                mode: replay.start_spider("Plain", ADDON | {"SITECLUSTER_MODE": mode} if mode else {})
                for mode in (None, *ratios)
            }
            costs = {
                mode: usage_of(process)[0] / int(process.stdout.read())
                for mode, process in running.items()
                if process.stdout
            }
        for mode, own in ratios.items():
            own.append(costs[mode] / costs[None])
        print(
            f"  {site.name}: {costs[None] * 1000:.0f} ms a page plain, "
            + ", ".join(f"{m} {r[-1]:.2f}" for m, r in ratios.items()),
            flush=True,
        )
    print(
        "CPU per page against plain Scrapy, mean: "
        + ", ".join(f"{mode} {mean(own):.2f}" for mode, own in ratios.items())
    )


def queue(corpus: Path, scratch: Path) -> None:
    canned = {"DOWNLOAD_HANDLERS": {"http": "benchmarks.spiders.Canned"}, "CONCURRENT_REQUESTS": 2}
    for total, hosts in ((1_000_000, 1), (1_000_000, 1000)):
        running = [
            start_spider("Flood", canned | extra, scratch, total=total, hosts=hosts)
            for extra in ({}, ADDON | {"SITECLUSTER_MODE": "guard"})
        ]
        plain, ours = (json.loads(process.stdout.readline()) for process in running if process.stdout)
        for process in running:
            process.kill()
            process.communicate()
        stalls = ", ".join(
            f"{label} {ours[name] * 1000:.0f} ms against {plain[name] * 1000:.0f} ms"
            for name, label in (("stall", "longest stall"), ("filling", "while filling"))
        )
        print(
            f"{total:,} queued on {hosts:,} hosts: {ours['memory']:.0f} MB against plain Scrapy's {plain['memory']:.0f} MB; {stalls}",
            flush=True,
        )


def plot(corpus: Path, scratch: Path) -> None:
    from matplotlib.figure import Figure

    make, recorded = url_lists(corpus)["ids"], labelled_sites(corpus, only=["cgit"])[0].pages()
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    by_url, by_content = figure.subplots(1, 2)
    panels = (
        (by_url, "URLs", [list(make(n)) for n in (3000, 10_000, 30_000, 100_000)], "Drain3", drain3),
        (by_content, "pages", [recorded[:n] for n in (250, 1000, 2000, 4000)], "CP-SL", peers.cp_sl),
    )
    for axes, unit, inputs, peer, run_peer in panels:
        methods = {
            "default": sitecluster.cluster,
            "paper": lambda given: sitecluster.cluster(given, method="paper"),
            peer: run_peer,
        }
        for name, method in methods.items():
            axes.loglog(
                list(map(len, inputs)),
                [seconds(partial(method, given)) for given in inputs],
                marker="o",
                label=name,
            )
        axes.set(xlabel=unit, ylabel="seconds")
        axes.minorticks_off()
        axes.legend()
    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "speed.png", dpi=90)
    print(f"Drew {OUT / 'speed.png'}")


PARTS = {part.__name__: part for part in (urls, one_url, pages, streams, worst_cases, overhead, queue, plot)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    args = parser.parse_args()
    for name in args.parts or PARTS:
        with TemporaryDirectory() as scratch:
            PARTS[name](args.corpus, Path(scratch))
        sys.stdout.flush()


if __name__ == "__main__":
    main()
