"""Records against true values, beside autoscraper and Scrapling: python -m benchmarks.records CORPUS"""

import argparse
import hashlib
import json
import lzma
import random
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any

from lxml import etree

from benchmarks.corpus import load_script, print_table, write_lines
from sitecluster.page.html import parse_html
from sitecluster.page.text import text_of
from sitecluster.records.file import load_wrappers
from sitecluster.records.subject.subject import Subject

Pages = dict[str, str]
# Under today's figures by a margin, so that CI fails on a real loss and not on rounding.
FLOORS = {"example": 0.95, "best": 0.9, "named": 0.85}


def redesigned(html: str, seed: int) -> str:
    """Every class and id gets another name, and a third of the kinds of element get a new parent."""
    root = parse_html(html)
    for element in list(root.iterfind("body//*")):
        kind = f"{seed} {element.tag} {element.get('class')}"
        for name in {"class", "id"} & set(element.attrib):
            words = (
                hashlib.md5(f"{seed}{word}".encode()).hexdigest()[:6] for word in element.get(name).split()
            )
            element.set(name, " ".join("x" + word for word in words))
        if (
            element.tag in ("div", "span", "p", "h1", "h2", "ul", "table")
            and random.Random(kind).random() < 1 / 3
        ):
            parent = etree.Element("span" if element.tag == "span" else "div")
            element.addprevious(parent)
            parent.tail, element.tail = element.tail, None
            parent.append(element)
    return etree.tostring(root, method="html", encoding="unicode")


class FieldSet:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.scratch = folder, scratch
        self._script = folder.parent.parent / "bin" / "score-fields"
        self._scorer = load_script(self._script)
        with lzma.open(folder / "pages.jsonl.xz") as lines:
            self.pages: Pages = {row["url"]: row["html"] for row in map(json.loads, lines)}
        self.example = self._run("show")
        self.values = {name: value for name, value in self.example.items() if name != "url"}

    def _run(self, kind: str, *paths: Path) -> dict[str, Any]:
        return json.loads(subprocess.check_output([sys.executable, self._script, kind, self.folder, *paths]))

    def score(self, kind: str, records: list[dict[str, Any]]) -> dict[str, Any]:
        return self._run(kind, write_lines(self.scratch / "scored.jsonl", records))

    def extract(self, pages: Pages, *options: object) -> list[dict[str, Any]]:
        feed = write_lines(
            self.scratch / "pages.jsonl", ({"url": url, "html": html} for url, html in pages.items())
        )
        command = [
            sys.executable,
            "-m",
            "sitecluster",
            "extract",
            feed,
            "-o",
            self.scratch / "out.jsonl",
            "--raw",
            *options,
        ]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return list(map(json.loads, (self.scratch / "out.jsonl").read_bytes().splitlines()))

    def autoscraper(self) -> list[dict[str, Any]]:
        from autoscraper import AutoScraper

        scraper = AutoScraper()
        scraper.build(
            html=self.pages[self.example["url"]], wanted_dict={n: [v] for n, v in self.values.items()}
        )
        found = {
            url: scraper.get_result_similar(html=html, group_by_alias=True)
            for url, html in self.pages.items()
        }
        exact = {
            url: scraper.get_result_exact(html=html, group_by_alias=True) for url, html in self.pages.items()
        }
        both = [
            [{"url": u, **{n: v[0] for n, v in own.items() if v}} for u, own in way.items()]
            for way in (found, exact)
        ]
        return max(both, key=lambda records: self.score("example", records)["f1"])

    def kept(self, before: list[dict[str, Any]], after: list[dict[str, Any]]) -> float:
        fold, later = self._scorer.folded, {record["url"]: record for record in after}
        same = [
            fold(record[name], name) == fold(later.get(record["url"], {}).get(name), name)
            for record in before
            for name in self.values
            if record.get(name)
        ]
        return mean(same) if same else 0.0

    def scrapling_kept(self, records: list[dict[str, Any]], changed: Pages) -> float | None:
        """It saves the example's elements, and finds their like on five changed pages. Only whole elements count."""
        from scrapling import Selector

        old = Selector(self.pages[self.example["url"]])
        elements = {
            text_of(element._root): element._root for element in old.css("body *") if len(element._root) < 3
        }
        same = []
        for record in records[:5]:
            new = Selector(changed[record["url"]])
            for name, shown in self.values.items():
                if shown in elements and isinstance(record.get(name), str):
                    found = new.relocate(elements[shown])
                    same.append(bool(found) and text_of(found[0]) == record[name])
        return mean(same) if same else None

    def cost(self, wrapper_file: Path) -> float:
        """The time to apply a wrapper to a parsed page, over the time to parse it. The median of five pairs."""
        wrapper, ratios = load_wrappers(wrapper_file)[0], []
        for _ in range(5):
            began = time.process_time()
            roots = {url: etree.HTML(html.encode()) for url, html in self.pages.items()}
            parsed = time.process_time()
            for url, root in roots.items():
                wrapper.record(wrapper.read(Subject(url, root)))
            ratios.append((time.process_time() - parsed) / (parsed - began))
        return median(ratios)


def measure(folder: Path, with_peers: bool) -> dict[str, float | None]:
    with TemporaryDirectory() as name:
        own, scratch = FieldSet(folder, Path(name)), Path(name)
        examples = write_lines(scratch / "example.jsonl", [own.example])
        taught = own.extract(own.pages, "--examples", examples, "--save-wrapper", scratch / "taught.toml")
        untaught = own.extract(own.pages, "--save-wrapper", scratch / "untaught.toml")
        best = own.score("best", untaught)
        row = {
            "example": own.score("example", taught)["f1"],
            "best": best["f1"],
            "fields": best["fields"],
            "named": own.score("named", untaught)["f1"],
        }
        if with_peers:
            designs = [{url: redesigned(html, seed) for url, html in own.pages.items()} for seed in range(3)]
            row |= {
                "example: autoscraper": own.score("example", own.autoscraper())["f1"],
                "kept": mean(
                    own.kept(taught, own.extract(p, "--wrapper", scratch / "taught.toml")) for p in designs
                ),
                "kept: Scrapling": own.scrapling_kept(taught, designs[0]),
                "cost: example": own.cost(scratch / "taught.toml"),
                "cost: no labels": own.cost(scratch / "untaught.toml"),
            }
        print(folder.name, row, file=sys.stderr, flush=True)
        return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--check", action="store_true", help="skip the peers, and fail under the floors")
    args = parser.parse_args()
    folders = sorted((args.corpus / "fields").glob("*/"))
    with ProcessPoolExecutor(2) as pool:
        rows = dict(
            zip(
                (f.name for f in folders),
                pool.map(partial(measure, with_peers=not args.check), folders),
                strict=True,
            )
        )
    columns = list(rows[folders[0].name])
    rows["**mean**"] = {c: mean(row[c] for row in rows.values() if row[c] is not None) for c in columns}
    table = [
        [name, *("" if row[c] is None else f"{row[c]:.3g}" for c in columns)] for name, row in rows.items()
    ]
    print_table("Records", ["set", *columns], table)
    if low := [name for name, floor in FLOORS.items() if rows["**mean**"][name] < floor]:
        sys.exit(f"under the floor: {', '.join(low)}")


if __name__ == "__main__":
    main()
