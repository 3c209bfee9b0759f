"""Links as foreign keys: python -m benchmarks.relations CORPUS OUT

Each mirror with a `links.tsv` is crawled with the two pages of its first pair as targets, and written as OUT/NAME.sqlite.
"""

import argparse
import csv
import sqlite3
import subprocess
import sys
from contextlib import closing
from json import loads
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from benchmarks.corpus import print_table


def pairs_in(database: Path) -> set[tuple[str, str]]:
    """Return the paths of each two records that one row of the database joins."""
    pairs = set()
    with closing(sqlite3.connect(database)) as db:
        assert not db.execute("PRAGMA foreign_key_check").fetchall()
        for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            keys = {row[3] for row in db.execute(f'PRAGMA foreign_key_list("{table}")')}
            keys |= {"url"} & {row[1] for row in db.execute(f'PRAGMA table_info("{table}")')}
            for row in db.execute(f'SELECT {", ".join(keys)} FROM "{table}"'):
                paths = [urlsplit(url).path for url in row if isinstance(url, str)]
                pairs |= {(one, other) for one in paths for other in paths if one != other}
    return pairs


def score(corpus: Path, mirror: Path, out: Path) -> list[str]:
    with (mirror / "links.tsv").open() as file:
        true = [
            (urlsplit(row["from"]).path, urlsplit(row["to"]).path)
            for row in csv.DictReader(file, delimiter="\t")
        ]
    start = urlsplit(loads((mirror / "site.json").read_text())["start"]).path
    command, database = [sys.executable, "-m", "sitecluster"], out / f"{mirror.name}.sqlite"
    with subprocess.Popen(
        [sys.executable, corpus / "bin" / "replay", mirror], stdout=subprocess.PIPE, text=True
    ) as server:
        root = server.stdout.readline().strip()
        targets = [f"--target={urljoin(root, path)}" for path in true[0]]
        options = ["--records", "--out", out / mirror.name, "-s", "AUTOTHROTTLE_ENABLED=0"]
        crawl = subprocess.run([*command, "crawl", urljoin(root, start), *targets, *options], check=False)
        server.kill()
    crawl.check_returncode()
    subprocess.run([*command, "extract", out / mirror.name, "--out", database], check=True)
    found = {pair for pair in pairs_in(database) if pair[0] in dict(true)}
    right = len(found.intersection(true))
    return [mirror.name, str(len(true)), f"{right / len(true):.3f}", str(len(found) - right)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    lists = sorted((args.corpus / "kinds" / "mirrors").glob("*/links.tsv"))
    rows = [score(args.corpus, links.parent, args.out) for links in lists]
    print_table("links as keys", ["site", "true pairs", "that are keys", "other pairs"], rows)


if __name__ == "__main__":
    main()
