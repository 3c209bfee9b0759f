"""sitecluster columns"""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import click

from sitecluster.cli.extract import open_table, rows_option, template_option
from sitecluster.cli.reading import input_options, jobs_option
from sitecluster.files import printable
from sitecluster.output.console import say

_LONGEST_NAME, _LONGEST_VALUE = 28, 34


def _lines(columns: list[dict[str, Any]]) -> Iterator[str]:
    for template, found in groupby(columns, itemgetter("template")):
        yield f"{template}\n  {'id':9} {'name':{_LONGEST_NAME}} {'label':16} {'type':8} fill  values"
        for column in found:
            name, mark = (
                f"{column['name']:{_LONGEST_NAME}.{_LONGEST_NAME}}",
                "*" if column["default"] else " ",
            )
            values = " | ".join(f"{value:.{_LONGEST_VALUE}}" for value in column["values"])
            about = f"{column['label'] or '':16.16} {column['type']:8} {column['fill']:4.0%}"
            yield printable(f"{mark} {column['id']:9} {name} {about}  {values}")


@click.command("columns", epilog="Example: sitecluster columns run")
@click.argument("sources", metavar="DIR_OR_INPUT...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print them as a JSON list.")
@template_option
@rows_option
@input_options
@jobs_option
def command(
    sources: tuple[str, ...], as_json: bool, names: tuple[str, ...], rows: bool | None, **reading: Any
) -> None:
    """Show every column of the wanted pages with a few values, to choose --fields from."""
    from sitecluster.output.records.options import teaching_from
    from sitecluster.records.learning import Wishes

    teaching = teaching_from(None, None, Path(sources[0]), Wishes(rows))
    with open_table(sources, teaching, names, is_changed=True, **reading) as table:
        columns = table.columns()
    click.echo(json.dumps(columns, indent=1) if as_json else "\n".join(_lines(columns)))
    if not as_json:
        say(
            "The default table has those with a *. To name your own, give extract or crawl --fields NAME=ID,..."
        )
