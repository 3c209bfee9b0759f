"""Reading a folder of labelled sites, and scoring with its own scorer."""

import json
import lzma
import random
import re
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any
from urllib.parse import unquote

OUT = Path(__file__).parent / "out"


def lines(path: Path) -> list[dict[str, Any]]:
    with lzma.open(path) as file:
        return list(map(json.loads, file))


def write_lines(path: Path, rows: Any) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def score(corpus: Path, script: str, *arguments: object, records: Iterable[Any]) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        written = write_lines(Path(scratch, "records"), records)
        return json.loads(
            subprocess.check_output([sys.executable, corpus / "bin" / script, *arguments, written])
        )


def load_script(path: Path) -> ModuleType:
    module = ModuleType(path.name)
    exec(compile(path.read_text(), path, "exec"), module.__dict__)
    return module


@dataclass
class Site:
    folder: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return Site, (self.folder,)

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def scorer(self) -> ModuleType:
        return load_script(self.folder.parent.parent / "bin" / "score")

    @cached_property
    def about(self) -> dict[str, Any]:
        return json.loads((self.folder / "site.json").read_text())

    @cached_property
    def truth(self) -> dict[str, str]:
        return self.scorer.read_truth(self.folder)

    @cached_property
    def entities(self) -> dict[str, Any]:
        """The URLs of the wanted pages, each with its entity."""
        identity = re.compile(self.about["identity"])
        pages = (url for url, script in self.truth.items() if script == self.about["entities"][0])
        return {url: found.groups() for url in pages if (found := identity.search(url))}

    def example(self, seed: int) -> str:
        """An entity's plainest URL, drawn at random."""
        plainest = sorted(self.entities, key=lambda url: (url.count("?") + url.count("&"), url))
        return random.Random(seed).choice(plainest[: len(set(self.entities.values()))])

    def score_crawl(self, requests: list[str]) -> dict[str, float]:
        spellings = {unquote(url): url for url in self.truth}
        return self.scorer.crawl(
            self.truth, self.about, [spellings.get(unquote(url), url) for url in requests]
        )

    def records(self, name: str = "pages") -> list[dict[str, Any]]:
        path = self.folder / f"{name}.jsonl.xz"
        return lines(path) if path.exists() else []

    def pages(self) -> list[tuple[str, str]]:
        return [(record["url"], record["html"]) for record in self.records() if record["url"] in self.truth]

    def score(self, templates: dict[str, Any], subset: bool = False) -> tuple[float, float]:
        """Entity F1 and B-cubed F1."""
        lines = ["url\ttemplate", *(f"{url}\t{template}" for url, template in templates.items())]
        figures = (self.scorer.subset if subset else self.scorer.clusters)(self.truth, self.about, lines)
        return figures["entity_f"], figures["bcubed_f"]


def labelled_sites(corpus: Path, kind: str = "sites", only: list[str] | None = None) -> list[Site]:
    folders = sorted(path.parent for path in (corpus / kind).glob("*/site.json"))
    return [Site(folder) for folder in folders if not only or folder.name in only]


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |", flush=True)
