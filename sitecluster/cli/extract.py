"""sitecluster extract"""

from __future__ import annotations

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from sitecluster.cli.console import say
from sitecluster.cli.reading import input_options, jobs_option, spool_and_cluster
from sitecluster.errors import InputError
from sitecluster.files import check_writable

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
    explode: str | None,
    **reading: Any,
) -> None:
    """Write a record for every page or row, from a crawl's folder or any input that has HTML."""
    from sitecluster.cli.sources import crawl_in, say_if_pages_lack
    from sitecluster.output.records.of_crawl import (
        crawl_extraction,
        distinct_rows,
        masked,
        named_templates,
        remembered_rows,
        teaching_from,
    )
    from sitecluster.output.results import Results
    from sitecluster.records.extracting import Extraction
    from sitecluster.records.file import save_wrappers
    from sitecluster.records.learning import Wishes
    from sitecluster.records.overview import Overview
    from sitecluster.records.writing import check_suffix, exploded, write_records

    check_suffix(output)
    for path in filter(None, (output, save_wrapper)):
        check_writable(path, [*sources, str(examples)])
    overview = Overview()
    with ExitStack() as stack:
        snapshot = stack.enter_context(crawl_in(sources[0], others=sources[1:]))
        teaching = teaching_from(examples, wrapper, Path(sources[0]) if snapshot else None)
        teaching.wishes = Wishes(rows, markdown)
        mask = snapshot.mask if snapshot else str
        kept: Counter[str] = Counter()
        notes: list[str] = []
        table = snapshot and remembered_rows(snapshot.store)
        if snapshot and table and not (examples or wrapper or names or markdown or rows is not None):
            (wrappers, found), templates = table, Results(snapshot).summary.model.templates
        elif snapshot:
            results = Results(snapshot)
            if results.summary.change_counts:
                raise InputError(
                    f"the last run in {sources[0]} was a refresh, which keeps only the pages that it fetched; to change the "
                    "fields, give these options to sitecluster crawl"
                )
            extraction = stack.enter_context(crawl_extraction(results, teaching, names))
            templates, wrappers, notes = (
                results.summary.model.templates,
                extraction.wrappers,
                extraction.notes,
            )
            kept.update(template or "" for _, template in results.kept_pages())
            found = distinct_rows(extraction.rows(), results.copies())
        else:
            spool, clustering = stack.enter_context(spool_and_cluster(sources, **reading))
            templates = clustering.model.templates
            chosen = named_templates(templates, names) if names else templates
            extraction = Extraction(chosen, spool, clustering.assignments.templates().get, teaching)
            wrappers, notes, found = extraction.wrappers, extraction.notes, extraction.rows()
        if not wrappers:
            raise InputError(
                f"{sources[0]} has no kept page to extract from; crawl with --records to keep them all"
            )
        records = overview.watch(masked(row.record(raw), mask) for row in found)
        write_records(output, exploded(records, explode) if explode else records)
    if save_wrapper:
        save_wrappers(wrappers, save_wrapper, mask)
    for line in overview.lines({template.id: template.name for template in templates}):
        say(line)
    for note in notes[:_SHOWN_NOTES]:
        say(f"note: {note}")
    if snapshot:
        say_if_pages_lack([own for own in templates if own.id in overview.counts], kept)
    say(f"wrote {overview.counts.total():,} records to {output}")
