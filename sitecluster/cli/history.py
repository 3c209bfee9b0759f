"""sitecluster history"""

from __future__ import annotations

import json
from pathlib import Path

import click

from sitecluster.errors import InputError
from sitecluster.files import check_writable, printable
from sitecluster.output.console import say


@click.command("history", epilog="Example: sitecluster history run --field price --out prices.csv")
@click.argument("source", metavar="DIR")
@click.option("--url", metavar="URL", help="Only the changes of the record with this URL.")
@click.option("--field", metavar="NAME", help="Only the changes of this field.")
@click.option(
    "-o", "--out", "output", metavar="TABLE", type=Path, help="A .jsonl, .csv, .xlsx or .parquet file."
)
def command(source: str, url: str | None, field: str | None, output: Path | None) -> None:
    """List the changes that the last 90 refreshes of a folder found."""
    from sitecluster.cli.sources import crawl_in
    from sitecluster.records.writing import check_suffix, write_records
    from sitecluster.refresh.history import history_in, runs_in

    if output:
        check_suffix(output)
        check_writable(output, [source])
    with crawl_in(source) as snapshot:
        if snapshot is None or not (runs := runs_in(snapshot.store)):
            raise InputError(
                f"{source} holds no refresh; run sitecluster crawl with --refresh twice in one folder"
            )
        rows = list(history_in(snapshot.store, url, field))
    if output:
        write_records(output, rows)
    else:
        print("time\tchange\turl\tfield\told\tnew")
        for row in rows:
            cells = (
                cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False) * (cell is not None)
                for cell in row.values()
            )
            print("\t".join(printable(" ".join(cell.split())) for cell in cells))
    say(f"{len(rows):,} changes in {len(runs):,} refreshes since {runs[0]['time'][:10]}")
