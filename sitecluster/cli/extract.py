"""sitecluster extract"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sitecluster.cli.reading import Command, input_options, jobs_option, spool_and_cluster
from sitecluster.files import check_writable
from sitecluster.output.console import say
from sitecluster.output.words import SHOWN_NOTES
from sitecluster.records.overview import Overview
from sitecluster.words import counted

if TYPE_CHECKING:
    from sitecluster.api.extracting import Table
    from sitecluster.records.choosing import Teaching

examples_option = click.option(
    "--examples", metavar="FEED", type=Path, help="A page's URL and the values that you want of it, by name."
)
wrapper_option = click.option("--wrapper", metavar="FILE", type=Path, help="A saved wrapper to apply.")
rows_option = click.option(
    "--rows/--no-rows",
    default=None,
    help="A record for each row of a page, or for each page. Default: rows for lists.",
)
markdown_option = click.option(
    "--markdown", is_flag=True, help="Keep a body's headings, links, lists, tables and code."
)
all_columns_option = click.option(
    "--all-columns", is_flag=True, help="Every column that the pages have, and not only the best 30."
)
template_option = click.option(
    "--template", "names", metavar="ID", multiple=True, help="Only this template, by its id or name."
)


def field_options(command: Command) -> Command:
    for option in (
        click.option("--llm-model", metavar="NAME", help="The model to ask there."),
        click.option(
            "--llm", metavar="URL", help="An OpenAI-compatible endpoint that chooses the fields' columns."
        ),
        click.option("--key", metavar="NAME,...", help="The fields that tell entities apart."),
        click.option(
            "--fields",
            metavar="SPEC",
            help="The columns that you want: names such as title,company,room=c12345, or a JSON Schema file.",
        ),
    ):
        command = option(command)
    return command


@contextmanager
def open_table(
    sources: Sequence[str], teaching: Teaching, names: Sequence[str], is_changed: bool, **reading: Any
) -> Iterator[Table]:
    """Give the table of a crawl's folder, or of any inputs."""
    from sitecluster.api.extracting import table_of_crawl, table_of_pages
    from sitecluster.cli.sources import crawl_in

    with ExitStack() as stack:
        if snapshot := stack.enter_context(crawl_in(sources[0], others=sources[1:])):
            yield stack.enter_context(table_of_crawl(snapshot, Path(sources[0]), teaching, names, is_changed))
        else:
            yield table_of_pages(*stack.enter_context(spool_and_cluster(sources, **reading)), teaching, names)


def _write_one_table(table: Table, output: Path, is_raw: bool, explode: str | None) -> Overview:
    from sitecluster.records.writing import exploded, write_records

    overview = Overview(names={template.id: template.name for template in table.templates})
    records = overview.watch(table.records(is_raw))
    write_records(output, exploded(records, explode) if explode else records)
    return overview


def _write_tables(table: Table, output: Path, is_raw: bool) -> Overview:
    from sitecluster.output.database.writing import write_tables

    overview = Overview()
    with table.related(is_raw) as tables:
        write_tables(output, tables)
        for name, found in tables.items():
            deque(overview.watch(row | {"template": name} for row in tables.rows(found)), 0)
    return overview


@click.command(
    "extract", epilog="Example: sitecluster extract run --out products.csv --examples one-product.json"
)
@click.argument("sources", metavar="DIR_OR_INPUT...", nargs=-1, required=True)
@click.option(
    "-o",
    "--out",
    "output",
    metavar="RECORDS",
    required=True,
    type=Path,
    help="A .jsonl, .csv or .parquet file; or .sqlite or .xlsx, with a table for each kind.",
)
@field_options
@examples_option
@wrapper_option
@click.option("--save-wrapper", metavar="FILE", type=Path, help="Write the wrapper, to edit and keep.")
@template_option
@click.option("--raw", is_flag=True, help="Keep prices, numbers and dates as the page words them.")
@rows_option
@markdown_option
@all_columns_option
@click.option("--explode", metavar="FIELD", help="A record for each entry of this field, such as offers.")
@input_options
@jobs_option
def command(
    sources: tuple[str, ...],
    output: Path,
    examples: Path | None,
    wrapper: Path | None,
    save_wrapper: Path | None,
    names: tuple[str, ...],
    raw: bool,
    explode: str | None,
    **options: Any,
) -> None:
    """Write a record for every page or row, from a crawl's folder or any input that has HTML."""
    from sitecluster.api.extracting import wishes_from
    from sitecluster.output.records.options import teaching_from
    from sitecluster.records.file import save_wrappers
    from sitecluster.records.learning import Wishes
    from sitecluster.records.writing import DATABASE_SUFFIXES, check_suffix

    check_suffix(output, () if explode else DATABASE_SUFFIXES)
    for path in filter(None, (output, save_wrapper)):
        check_writable(path, [*sources, str(examples)])
    reading = {name: options.pop(name) for name in ("url_column", "base_url")}
    wishes = wishes_from(**options)
    teaching = teaching_from(examples, wrapper, None if wishes.all_columns else Path(sources[0]), wishes)
    is_changed = bool(examples or wrapper or names) or wishes != Wishes()
    with open_table(sources, teaching, names, is_changed, **reading) as table:
        is_related = output.suffix.lower() in (*DATABASE_SUFFIXES, ".xlsx") and not explode
        overview = (
            _write_tables(table, output, raw) if is_related else _write_one_table(table, output, raw, explode)
        )
    if save_wrapper:
        save_wrappers(table.wrappers, save_wrapper, table.mask)
    notes = (f"note: {note}" for note in table.notes[:SHOWN_NOTES])
    for line in (
        *overview.lines(),
        *notes,
        *(f"warning: {text}" for text in table.warnings()),
    ):
        say(line)
    say(f"wrote {counted(overview.total, 'record')} to {output}")
