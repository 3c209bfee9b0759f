"""sitecluster extract"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from sitecluster.cli.console import say
from sitecluster.cli.reading import input_options, jobs_option, spool_and_cluster
from sitecluster.errors import InputError
from sitecluster.files import check_writable

examples_option = click.option(
    "--examples", metavar="FEED", type=Path, help="A page's URL and the values that you want of it, by name."
)
wrapper_option = click.option("--wrapper", metavar="FILE", type=Path, help="A saved wrapper to apply.")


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
    help="A .jsonl, .csv or .parquet file.",
)
@examples_option
@wrapper_option
@click.option("--save-wrapper", metavar="FILE", type=Path, help="Write the wrapper, to edit and keep.")
@click.option(
    "--template", "names", metavar="ID", multiple=True, help="Only this template, by its id or name."
)
@click.option("--raw", is_flag=True, help="Keep prices, numbers and dates as the page words them.")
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
    **reading: Any,
) -> None:
    """Write a record for every page, from a crawl's folder or any input that has HTML."""
    from sitecluster.cli.sources import crawl_in, say_if_pages_lack
    from sitecluster.output.records.of_crawl import crawl_extraction, named_templates, teaching_from
    from sitecluster.output.results import Results
    from sitecluster.records.extracting import Extraction
    from sitecluster.records.file import save_wrappers
    from sitecluster.records.writing import check_suffix, record_of, write_records

    check_suffix(output)
    for path in filter(None, (output, save_wrapper)):
        check_writable(path, [*sources, str(examples)])
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        snapshot = stack.enter_context(crawl_in(sources[0], others=sources[1:]))
        teaching = teaching_from(examples, wrapper, Path(sources[0]) if snapshot else None)
        mask = snapshot.mask if snapshot else str
        if snapshot:
            results = Results(snapshot)
            extraction = stack.enter_context(crawl_extraction(results, teaching, names))
            templates = results.summary.model.templates
        else:
            spool, clustering = stack.enter_context(spool_and_cluster(sources, **reading))
            templates = clustering.model.templates
            chosen = named_templates(templates, names) if names else templates
            extraction = Extraction(chosen, spool, clustering.assignments.templates().get, teaching)
        if not extraction.wrappers:
            raise InputError(
                f"{sources[0]} has no kept page to extract from; crawl with --records to keep them all"
            )

        def records() -> Iterator[dict[str, Any]]:
            for row in extraction.rows():
                counts[row.template] += 1
                yield record_of(row._replace(url=mask(row.url)), raw)

        write_records(output, records(), extraction.wrappers)
    if save_wrapper:
        save_wrappers(extraction.wrappers, save_wrapper, mask)
    for template in [template for template in templates if counts[template.id]][:30]:
        used = extraction.wrapper_of(template.id)
        fields = ", ".join(own.name for own in used.fields) if used else ""
        say(f"{template.id} {template.name}: {counts[template.id]:,} records with {fields or 'no field'}")
    for note in extraction.notes:
        say(f"note: {note}")
    if snapshot:
        say_if_pages_lack(templates, counts)
    say(f"wrote {counts.total():,} records to {output}")
