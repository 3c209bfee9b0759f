"""sitecluster report"""

from __future__ import annotations

from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sitecluster.errors import InputError
from sitecluster.files import check_writable
from sitecluster.output.console import say

if TYPE_CHECKING:
    from sitecluster.steering.engine.snapshot import Snapshot


def _all_columns(snapshot: Snapshot, folder: Path) -> dict[str, list[dict[str, Any]]]:
    """A crawl does not work these out for its own report, since that takes a few seconds."""
    from sitecluster.api.extracting import table_of_crawl
    from sitecluster.output.records.options import teaching_from
    from sitecluster.records.overview import SHOWN_COLUMNS

    with (
        suppress(InputError),
        table_of_crawl(snapshot, folder, teaching_from(None, None, folder), (), True) as table,
    ):
        by_template = groupby(table.columns(), itemgetter("template"))
        return {name: list(columns)[:SHOWN_COLUMNS] for name, columns in by_template}
    return {}


@click.command("report", epilog="Example: sitecluster report run -o report.html")
@click.argument("source", metavar="DIR_OR_MODEL")
@click.option(
    "-o", "--out", "output", metavar="REPORT.html", required=True, type=Path, help="Where to write it."
)
def command(source: str, output: Path) -> None:
    """Write what a crawl or a model has learned as one HTML file."""
    from sitecluster.cli.sources import crawl_in, load_model
    from sitecluster.output.report.crawl_report import write_crawl_report
    from sitecluster.output.report.html import write_report
    from sitecluster.output.results import Results
    from sitecluster.output.summary import Summary

    check_writable(output, [source])
    with crawl_in(source) as snapshot:
        if snapshot is None:
            write_report(Summary(load_model(source)), output)
        else:
            results = Results(snapshot)
            if table := results.summary.table:
                table.columns = table.columns or _all_columns(snapshot, Path(source))
            write_crawl_report(results, output, Path(source))
    say(f"wrote {output}")
