"""sitecluster export"""

import sys
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from sitecluster.cli.reading import input_options, jobs_option, spool_and_cluster
from sitecluster.errors import InputError
from sitecluster.output.console import say
from sitecluster.words import counted

_ROLES = ["target", "path", "duplicate", "trap", "other", "unknown"]


def _count_or_all(context: click.Context, option: click.Parameter, text: Any) -> int:
    return sys.maxsize if text.lower() == "all" else int(click.IntRange(min=1).convert(text, option, context))


@click.command(
    "export", epilog="Example: sitecluster export run --out dataset --per-template 50 --role target"
)
@click.argument("sources", metavar="DIR_OR_INPUT...", nargs=-1, required=True)
@click.option(
    "-o", "--out", "output", metavar="DATASET", required=True, type=Path, help="The dataset's folder."
)
@click.option(
    "--per-template",
    callback=_count_or_all,
    default="30",
    metavar="N|all",
    show_default=True,
    help="Pages of each template.",
)
@click.option(
    "--format", "file_format", type=click.Choice(["html", "warc"]), default="html", show_default=True
)
@click.option(
    "--template",
    "templates",
    metavar="ID",
    multiple=True,
    help="Export only this template, by its id or name.",
)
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
    **options: Any,
) -> None:
    """Write one clean dataset per template, from a crawl's folder or any input that has HTML."""
    from sitecluster.cli.sources import crawl_in
    from sitecluster.output.datasets.writing import Wishes, check_destination, write_dataset
    from sitecluster.output.results import Results
    from sitecluster.output.words import unkept_warnings
    from sitecluster.page.saved import Spool

    wishes = Wishes(**options)
    check_destination(output, wishes.overwrite)

    with ExitStack() as stack:
        snapshot = stack.enter_context(crawl_in(sources[0], others=sources[1:]))
        if snapshot is None:
            spool, clustering = stack.enter_context(spool_and_cluster(sources, url_column, base_url))
            model, templates = clustering.model, dict[str, str | None](clustering.assignments.templates())
        else:
            spool, results, templates = stack.enter_context(closing(Spool())), Results(snapshot), {}
            model = results.summary.model
            for page, template in results.kept_pages():
                url = snapshot.mask(page.url)
                spool.add(replace(page, url=url))
                templates[url] = template
            # Its pages show what only the user may see.
            wishes = replace(wishes, is_private=snapshot.secret_log.had_login)
            if not templates:
                raise InputError(
                    f"the crawl in {sources[0]} kept no pages; set SITECLUSTER_KEEP_PAGES and crawl again"
                )
        index = write_dataset(output, model, spool, templates.get, wishes)
    kept = Counter(filter(None, templates.values()))
    written = {entry["id"]: entry["pages"] for entry in index["templates"]}
    if any(pages == wishes.per_template < kept[name] for name, pages in written.items()):
        say(
            f"note: each template gave at most {wishes.per_template:,} pages; --per-template all exports every one"
        )
    if snapshot:
        short = [t for t in model.templates if written.get(t.id, wishes.per_template) < wishes.per_template]
        for warning in unkept_warnings(short, kept):
            say(f"warning: {warning}")
    for entry in index["templates"]:
        click.echo(
            f"{entry['id']}  {entry['name']:<16}{entry['pages']:>4} pages  {len(entry['fields']):>3} fields  {', '.join(entry['patterns'][:2])}"
        )
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in index["left_out"].items())
    count = len(index["templates"])
    say(f"wrote {counted(count, 'template')} to {output}" + f"; left out: {left_out}" * bool(left_out))
