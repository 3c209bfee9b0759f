"""sitecluster extract"""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from sitecluster.cli.reading import input_options, jobs_option, spool_and_cluster
from sitecluster.files import check_writable
from sitecluster.output.console import say
from sitecluster.output.words import counted

_SHOWN_NOTES = 20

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
    help="A .jsonl, .csv, .xlsx or .parquet file.",
)
@examples_option
@wrapper_option
@click.option("--save-wrapper", metavar="FILE", type=Path, help="Write the wrapper, to edit and keep.")
@click.option(
    "--template", "names", metavar="ID", multiple=True, help="Only this template, by its id or name."
)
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
    rows: bool | None,
    markdown: bool,
    all_columns: bool,
    explode: str | None,
    **reading: Any,
) -> None:
    """Write a record for every page or row, from a crawl's folder or any input that has HTML."""
    from sitecluster.api.extracting import table_of_crawl, table_of_pages
    from sitecluster.cli.sources import crawl_in
    from sitecluster.output.records.of_crawl import teaching_from
    from sitecluster.records.file import save_wrappers
    from sitecluster.records.learning import Wishes
    from sitecluster.records.overview import Overview
    from sitecluster.records.writing import check_suffix, exploded, write_records

    check_suffix(output)
    for path in filter(None, (output, save_wrapper)):
        check_writable(path, [*sources, str(examples)])
    with ExitStack() as stack:
        snapshot, folder = stack.enter_context(crawl_in(sources[0], others=sources[1:])), Path(sources[0])
        teaching = teaching_from(examples, wrapper, folder if snapshot and not all_columns else None)
        teaching.wishes = Wishes(rows, markdown, all_columns)
        if snapshot:
            is_changed = bool(examples or wrapper or names or markdown or all_columns or rows is not None)
            table = stack.enter_context(table_of_crawl(snapshot, folder, teaching, names, is_changed))
        else:
            table = table_of_pages(
                *stack.enter_context(spool_and_cluster(sources, **reading)), teaching, names
            )
        overview = Overview(names={template.id: template.name for template in table.templates})
        records = overview.watch(table.records(raw))
        write_records(output, exploded(records, explode) if explode else records)
    if save_wrapper:
        save_wrappers(table.wrappers, save_wrapper, table.mask)
    for line in overview.lines():
        say(line)
    for note in table.notes[:_SHOWN_NOTES]:
        say(f"note: {note}")
    for warning in table.lacking(overview.templates):
        say(f"warning: {warning}")
    say(f"wrote {counted(overview.total, 'record')} to {output}")
