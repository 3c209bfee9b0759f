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
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from lxml import etree

import sitecluster
from benchmarks.corpus import labelled_sites
from benchmarks.replay import replaying, start_spider, usage_of
from sitecluster.model.templates import Match, SiteModel, Template
from sitecluster.urls.patterns import parse_pattern

PAIRS = 5
# A crawl stops after so many responses. Fixed costs weigh more in it than in a whole one.
PAGES = 1000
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
        pairs = [(*cluster(path), timed("-c", DRAIN3, path)[0]) for _ in range(PAIRS)]
        ours, memory, _ = map(median, zip(*pairs, strict=True))
        ratio = median(theirs / own for own, _, theirs in pairs)
        print(
            f"1,000,000 {name}: {ours:.1f} s, {memory:.0f} MB, {ratio:.2f} times Drain3's speed", flush=True
        )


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
    own_middleware = {"SPIDER_MIDDLEWARES": {"benchmarks.spiders.Passing": 500}}
    variants = {
        "plain": {},
        **{mode: ADDON | {"SITECLUSTER_MODE": mode} for mode in ("observe", "guard")},
        **{
            f"{mode} with a middleware": ADDON | own_middleware | {"SITECLUSTER_MODE": mode}
            for mode in ("observe", "guard")
        },
    }
    ratios: dict[str, list[float]] = {name: [] for name in variants}
    for site in labelled_sites(corpus) + labelled_sites(corpus, "mirrors"):
        with replaying(site) as replay:
            # All at once, so that the machine treats them alike.
            running = {
                n: replay.start_spider("Plain", own | {"CLOSESPIDER_PAGECOUNT": PAGES})
                for n, own in variants.items()
            }
            costs = {name: usage_of(p)[0] / int(p.stdout.read()) for name, p in running.items() if p.stdout}
        for name, own in ratios.items():
            own.append(costs[name] / costs["plain"])
        print(site.name, [f"{own[-1]:.2f}" for own in ratios.values()], file=sys.stderr, flush=True)
    for name, own in list(ratios.items())[1:]:
        print(f"CPU per page, {name}: median {median(own):.2f}, from {min(own):.2f} to {max(own):.2f}")


@contextmanager
def serving(corpus: Path, *scenario: object) -> Iterator[dict[str, Any]]:
    command = [sys.executable, *map(str, (corpus / "cases" / "honest.py", *scenario))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())
        finally:
            server.terminate()


def guard_against_plain(corpus: Path, scratch: Path, pairs: int, *scenario: object) -> None:
    with serving(corpus, *scenario) as about:
        command = [sys.executable, "-m", "scrapy", "runspider", (corpus / "cases" / "spider.py").resolve()]
        command += ["-a", "url=" + ",".join(about["starts"]), "-L", "ERROR"]
        guard = ["-s", f"ADDONS={json.dumps(ADDON['ADDONS'])}", "-s", "SITECLUSTER_MODE=guard"]
        ratios = []
        for _ in range(pairs):
            both = [subprocess.Popen(command + extra, cwd=scratch) for extra in ([], guard)]
            plain, ours = (usage_of(process)[0] for process in both)
            ratios.append(ours / plain)
    print(
        f"Guard's CPU on {' '.join(map(str, scenario))}: {median(ratios):.2f} times plain Scrapy's",
        flush=True,
    )


def small_sites(corpus: Path, scratch: Path) -> None:
    guard_against_plain(corpus, scratch, PAIRS, "control", "--n", 12, "--hosts", 200)
    guard_against_plain(corpus, scratch, 1, "control", "--n", 12, "--hosts", 1000)


def large_pages(corpus: Path, scratch: Path) -> None:
    guard_against_plain(corpus, scratch, PAIRS, "big")


def memory(corpus: Path, scratch: Path) -> None:
    peaks = []
    for size in (10_000, 100_000):
        with serving(corpus, "tree", "--n", size) as about:
            options = ["--target", about["example"], "--records", "--refresh", "-s", "AUTOTHROTTLE_ENABLED=0"]
            peaks.append(
                timed("-m", "sitecluster", "crawl", about["start"], "-o", scratch / str(size), *options)[1]
            )
    print(
        f"With records and refresh: {peaks[0]:.0f} MB for 10,000 products, and {peaks[1] / peaks[0]:.2f} times that for 100,000"
    )


def queue(corpus: Path, scratch: Path) -> None:
    canned = {"DOWNLOAD_HANDLERS": {"http": "benchmarks.spiders.Canned"}, "CONCURRENT_REQUESTS": 2}
    settings = canned | ADDON | {"SITECLUSTER_MODE": "guard"}
    process = start_spider("Flood", settings, scratch, total=1_000_000, hosts=1000)
    assert process.stdout
    ours = json.loads(process.stdout.readline())
    process.kill()
    process.communicate()
    print(
        f"1,000,000 queued on 1,000 hosts: {ours['memory']:.0f} MB; longest stall {ours['stall'] * 1000:.0f} ms, "
        f"and {ours['filling'] * 1000:.0f} ms while filling"
    )


PARTS = {
    part.__name__: part
    for part in (urls, one_url, pages, worst_cases, large_pages, small_sites, memory, queue, overhead)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    args = parser.parse_args()
    for name in args.parts or PARTS:
        # A child's peak memory starts at its parent's, so each part gets a process that is still small.
        with TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as process:
            process.submit(PARTS[name], args.corpus, Path(scratch)).result()


if __name__ == "__main__":
    main()
