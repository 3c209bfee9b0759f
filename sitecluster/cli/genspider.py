"""sitecluster genspider"""

from __future__ import annotations

from pathlib import Path

import click

from sitecluster.cli.extract import examples_option, wrapper_option
from sitecluster.errors import InputError
from sitecluster.output.console import say


@click.command("genspider", epilog="Example: sitecluster genspider run --out shop")
@click.argument("source", metavar="DIR")
@click.option(
    "-o", "--out", "output", metavar="PROJECT", required=True, type=Path, help="A new or empty folder."
)
@examples_option
@wrapper_option
@click.option(
    "--template", "names", metavar="ID", multiple=True, help="Only this template, by its id or name."
)
@click.option("--page-objects", is_flag=True, help="Put the selectors in web-poet page objects.")
def command(
    source: str,
    output: Path,
    examples: Path | None,
    wrapper: Path | None,
    names: tuple[str, ...],
    page_objects: bool,
) -> None:
    """Write an ordinary Scrapy project from a crawl. It runs without sitecluster."""
    from sitecluster.cli.sources import crawl_in
    from sitecluster.output.project.writing import write_project
    from sitecluster.output.records.of_crawl import crawl_extraction
    from sitecluster.output.records.options import teaching_from
    from sitecluster.output.results import Results

    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} exists and is not an empty folder; name another")
    with crawl_in(source) as snapshot:
        if snapshot is None:
            raise InputError(f"{source} is not a crawl's folder; make one with sitecluster crawl")
        results = Results(snapshot)
        if results.summary.change_counts:
            raise InputError(
                f"the last run in {source} was a refresh, which follows few links; use a whole crawl's folder"
            )
        with crawl_extraction(results, teaching_from(examples, wrapper, Path(source)), names) as extraction:
            notes = write_project(output, results, extraction, page_objects)
    if not snapshot.conclusion.is_finished:
        notes.append("the crawl is not finished, so the link rules may miss ways that it has not come to")
    for note in notes:
        say(f"warning: {note}")
    say(f"wrote {output}; its README.md says how to run it")
