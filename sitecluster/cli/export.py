"""sitecluster export"""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from sitecluster.cli.console import say
from sitecluster.cli.reading import cluster_records, input_options, jobs_option, read
from sitecluster.errors import InputError

_ROLES = ["target", "path", "duplicate", "trap", "other", "unknown"]


@click.command(
    "export", epilog="Example: sitecluster export run --out dataset --per-template 50 --role target"
)
@click.argument("sources", metavar="DIR_OR_INPUT...", nargs=-1, required=True)
@click.option(
    "-o", "--out", "output", metavar="DATASET", required=True, type=Path, help="The dataset's folder."
)
@click.option(
    "--per-template",
    type=click.IntRange(min=1),
    default=30,
    metavar="N",
    show_default=True,
    help="Pages of each template.",
)
@click.option(
    "--format", "file_format", type=click.Choice(["html", "warc"]), default="html", show_default=True
)
@click.option("--template", "templates", metavar="ID", multiple=True, help="Export only this template.")
@click.option(
    "--role", "roles", type=click.Choice(_ROLES), multiple=True, help="Export only templates with this role."
)
@click.option(
    "--test-share",
    type=click.FloatRange(0, 0.9),
    default=0.2,
    show_default=True,
    help="The test split's share.",
)
@click.option(
    "--seed", type=int, default=0, show_default=True, help="Seeds the choice of pages and the split."
)
@click.option("--overwrite", is_flag=True, help="Replace the dataset that is in the folder.")
@input_options
@jobs_option
def command(
    sources: tuple[str, ...],
    output: Path,
    url_column: str | None,
    base_url: str | None,
    jobs: int | None,
    **options: Any,
) -> None:
    """Write one clean dataset per template, from a crawl's folder or any input that has HTML."""
    from sitecluster.cli.sources import crawl_in
    from sitecluster.learn.options import Options
    from sitecluster.output.datasets.writing import Spool, Wishes, check_destination, write_dataset
    from sitecluster.output.results import Results
    from sitecluster.pages.page import Page

    wishes = Wishes(**options)
    check_destination(output, wishes.overwrite)

    def spooled() -> Iterator[Any]:
        for record in read(sources, url_column, base_url):
            if isinstance(record, Page):
                spool.add(record)
            yield record
        if not any(spool):
            raise InputError("the input has no HTML to export")

    with closing(Spool()) as spool, crawl_in(sources[0]) as snapshot:
        if snapshot is None:
            clustering = cluster_records(spooled(), Options(), (), jobs)
            model, templates = clustering.model, dict[str, str | None](clustering.assignments.templates())
        elif len(sources) > 1:
            raise InputError(f"{sources[0]} is a crawl's folder, which is exported on its own")
        else:
            results, templates = Results(snapshot), {}
            model = results.summary.model
            for page, template in results.kept_pages():
                spool.add(page)
                templates[page.url] = template
            if not templates:
                raise InputError(
                    f"the crawl in {sources[0]} kept no pages; set SITECLUSTER_KEEP_PAGES and crawl again"
                )
        index = write_dataset(output, model, spool, templates.get, wishes)
    for entry in index["templates"]:
        click.echo(
            f"{entry['id']}  {entry['pages']:>4} pages  {len(entry['fields']):>3} fields  {', '.join(entry['patterns'][:2])}"
        )
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in index["left_out"].items())
    count = len(index["templates"])
    say(f"wrote {count} template{'s' * (count > 1)} to {output}" + f"; left out: {left_out}" * bool(left_out))
