"""Records of single pages, lists, pagers, apps and APIs: python -m benchmarks.pages CORPUS [PART...]"""

import argparse
import json
import logging
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import extruct
import trafilatura
from lxml import etree
from parsel import Selector

import sitecluster
from benchmarks.corpus import labelled_sites, lines, load_script, print_table, score
from sitecluster.model.templates import Template
from sitecluster.page.html import parse_html
from sitecluster.page.page import Page
from sitecluster.page.text import text_of
from sitecluster.records.learning import learn_wrapper
from sitecluster.records.subject.subject import Subject

# Model-labelled: where each mirror's articles have their text.
BODIES = {
    "cdar": ".field-name-body",
    "freepress": ".td-post-content",
    "topallenatori": ".the_content_wrapper",
}
Figures = dict[str, Any]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def singles(folder: Path) -> Figures:
    pages = [(own["url"], own["html"]) for own in lines(folder / "pages.jsonl.xz")]
    records, ours = timed(lambda: sitecluster.extract(pages))
    figures = score(
        folder.parents[1], "score-singles", "named", folder, records=(r for r in records if "page" not in r)
    )
    figures["taken for lists"] = len({own["page"] for own in records if "page" in own})
    if folder.name == "articles":
        figures["CPU against trafilatura"] = (
            ours / timed(lambda: [trafilatura.extract(html) for _, html in pages])[1]
        )
    if folder.name == "products":
        figures["CPU against extruct"] = (
            ours / timed(lambda: [extruct.extract(html, url, errors="ignore") for url, html in pages])[1]
        )
    return figures


def lists(folder: Path) -> Figures:
    pages = [(own["url"], own["html"]) for own in lines(folder / "pages.jsonl.xz")]
    figures = score(
        folder.parents[1],
        "score-rows",
        "named",
        folder,
        records=(r for r in sitecluster.extract(pages) if "page" in r),
    )
    wrapper = learn_wrapper(
        Template("t-0000", ""), [Subject(url, parse_html(html)) for url, html in pages[:30]]
    )
    if wrapper.rows and folder.name != "many-hosts":
        roots, parsing = timed(lambda: [(url, etree.HTML(html.encode())) for url, html in pages])
        reading = timed(
            lambda: [list(map(wrapper.record, wrapper.read_all(Subject(*pair)))) for pair in roots]
        )[1]
        figures["cost against parsing"] = reading / parsing
    return figures


def apps(folder: Path) -> Figures:
    pages = [own | {"type": own.get("type") or ""} for own in lines(folder / "pages.jsonl.xz")]
    # A list's rows have the URLs of the entities too.
    records = (own for own in sitecluster.extract(pages, raw=True) if "page" not in own)
    return score(folder.parents[1], "score-fields", "best", folder, records=records)


def pagers(folder: Path) -> Figures:
    found = (
        (own["url"], Page.parse(own["url"], own["html"]).pager) for own in lines(folder / "pages.jsonl.xz")
    )
    return score(
        folder.parent, "score-pagers", folder, records=({"url": url, **own._asdict()} for url, own in found)
    )


def apis(folder: Path) -> Figures:
    """A real crawl. A set is whole if it gave all its recorded records. One whose recording stops early ends `incomplete`."""
    body, status = lines(folder / "responses.jsonl.xz")[0]["request_body"], "failed"
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        script = next(filter(Path.exists, (above / "bin" / "replay-api" for above in folder.parents)))
        command = [sys.executable, script, folder, "--log", log]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                start = server.stdout.readline().strip()
                run = sitecluster.scrape(
                    start, out=Path(scratch, "run"), data=body, settings={"AUTOTHROTTLE_ENABLED": False}
                )
                records, status = run.records(), run.coverage.status
            except ValueError:
                records = []
            finally:
                server.terminate()
        # One refusal is that of robots.txt.
        refused = log.read_text().split().count("-") - 1
    return {
        "records": len(records),
        "of": json.loads((folder / "site.json").read_text())["rows"],
        "refused requests": refused,
        "incomplete": status == "incomplete",
    }


def bodies(folder: Path) -> Figures:
    (site,) = labelled_sites(folder.parents[1], "mirrors", [folder.name])
    pages = [(url, html) for url, html in site.pages() if url in site.entities][:150]
    truth = {
        url: text_of(found[0].root)
        for url, html in pages
        if (found := Selector(html).css(BODIES[folder.name]))
    }
    found = {
        "sitecluster": {own["url"]: own for own in sitecluster.extract(pages)},
        "trafilatura": {url: {"articleBody": trafilatura.extract(html)} for url, html in pages},
    }
    scorer = load_script(folder.parents[1] / "bin" / "score-singles")
    return {
        name: scorer.body_f1(
            [({"articleBody": [text]}, own.get(url, {})) for url, text in truth.items() if text],
            "shingles",
            False,
        )
        for name, own in found.items()
    }


def long_list(folder: Path) -> Figures:
    def seconds(size: int) -> float:
        rows = "".join(f"<li><a href='/p/{n}'>Thing number {n}</a> <b>${n}.50</b></li>" for n in range(size))
        records, spent = timed(
            lambda: sitecluster.extract([("https://a.example/all", f"<h1>All</h1><ul>{rows}</ul>")])
        )
        assert len(records) == size
        return spent

    seconds(100)
    return {"10,000 rows against 1,000": seconds(10_000) / seconds(1000)}


def sets_of(corpus: Path) -> dict[Callable[[Path], Figures], list[Path]]:
    folders = {part: sorted((corpus / part.__name__).glob("*/")) for part in (singles, lists, apps, apis)}
    return folders | {
        pagers: [corpus / "pagers"],
        bodies: [corpus / "mirrors" / name for name in BODIES],
        long_list: [corpus],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART")
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    with ProcessPoolExecutor(2) as pool:
        for part, folders in sets_of(args.corpus).items():
            if part.__name__ in (args.parts or [part.__name__]):
                rows = {
                    own.name: figures for own, figures in zip(folders, pool.map(part, folders), strict=True)
                }
                names = list(
                    {
                        name: None
                        for own in rows.values()
                        for name, value in own.items()
                        if isinstance(value, int | float)
                    }
                )
                rows["mean"] = {
                    name: mean(own[name] for own in rows.values() if own.get(name) is not None)
                    for name in names
                }
                table = [
                    [key, *("" if own.get(name) is None else f"{own[name]:.3g}" for name in names)]
                    for key, own in rows.items()
                ]
                print_table(part.__name__, ["set", *names], table)


if __name__ == "__main__":
    main()
