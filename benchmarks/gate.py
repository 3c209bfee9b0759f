"""What the gate and a login cost on the recorded sites: python -m benchmarks.gate CORPUS"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from urllib.parse import unquote

from benchmarks.corpus import Site, labelled_sites, print_table
from sitecluster.page.html import parse_html
from sitecluster.page.page import Page
from sitecluster.page.text import label_of
from sitecluster.urls.parsing import site_of
from tests.simulator.recording import Recording
from tests.simulator.run import Simulation


def refused_links(site: Site) -> tuple[int, dict[str, str]]:
    """How many links a site has, and those that any page shows to act."""
    seen, refused = set(), {}
    for url, html in site.pages():
        root = parse_html(html)
        page = Page(url, root)
        for anchor, link in page.anchors:
            if site_of(link) == site_of(url) and (link, label := label_of(anchor)) not in seen:
                seen.add((link, label))
                if page.actions.why_it_acts(link):
                    refused[link] = label
    return len({link for link, _ in seen}), refused


def focused(site: Site, is_logged_in: bool, seed: int) -> list[str]:
    """The recall, the requests and the status of a simulated crawl."""
    recording, settings = Recording(site.folder / "pages.jsonl.xz"), {"targets": [site.example(seed)]}
    simulation = Simulation(
        recording.answer,
        site.about["start"],
        settings,
        follows=recording.has,
        seed=seed,
        is_logged_in=is_logged_in,
    )
    status = simulation.run().account().status
    return [f"{site.score_crawl(simulation.requests)['recall']:.3f}", str(len(simulation.requests)), status]


def measure(site: Site, seed: int) -> tuple[list[str], dict[str, str]]:
    count, refused = refused_links(site)
    entities = set(map(unquote, site.entities))
    lost = sum(unquote(link) in entities for link in refused)
    crawls = [*focused(site, False, seed)[:2], *focused(site, True, seed)]
    return [site.name, *map(str, (count, len(refused), lost)), *crawls], refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sites", nargs="*")
    parser.add_argument("--seed", type=int, default=0, help="it draws the example")
    parser.add_argument("--list", action="store_true", help="show each refused link")
    args = parser.parse_args()
    sites = [site for kind in ("sites", "mirrors") for site in labelled_sites(args.corpus, kind, args.sites)]
    rows = []
    with ProcessPoolExecutor(2) as pool:
        for row, refused in pool.map(measure, sites, [args.seed] * len(sites)):
            rows.append(row)
            for link, label in refused.items() if args.list else ():
                print(row[0], link, repr(label))
    header = ["site", "links", "refused", "of those, entities", "recall", "requests"]
    print_table("The gate", [*header, "recall with a login", "its requests", "its status"], rows)


if __name__ == "__main__":
    main()
