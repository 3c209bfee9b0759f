"""sitecluster cluster"""

import gc
import os
from contextlib import ExitStack
from typing import Any

import click

from sitecluster.cli.reading import cluster_records, input_options, jobs_option, read
from sitecluster.files import check_writable, replacing
from sitecluster.output.console import say, show_templates

_OBJECTS_BETWEEN_COLLECTIONS = 500_000


@click.command(
    "cluster", epilog="Example: sitecluster cluster pages.jsonl -o model.json --assignments pages.tsv"
)
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--out", "output", metavar="MODEL.json", required=True, help="Where to write the model.")
@click.option("--assignments", metavar="FILE.tsv", help="Also write each URL's template and pattern.")
@click.option(
    "--features", type=click.Choice(["url", "content", "both"]), help="Default: both where there is HTML."
)
@click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="paper: plain MDL clustering.",
)
@click.option(
    "--alpha", type=float, metavar="A", help="MDL bits for a data term. Default: 0.6; 2 for the paper."
)
@click.option("--cost", type=float, metavar="C", help="MDL bits for a cluster. Default: 10.")
@click.option("--k-max", type=int, metavar="K", help="The most parts of one split. Default: 32.")
@click.option("--script-constraint", is_flag=True, help="Apply the paper's script-term constraint (Eq. 9).")
@click.option("--join-sites", metavar="*.HOST", multiple=True, help="Treat these subdomains as one site.")
@input_options
@jobs_option
def command(
    inputs: tuple[str, ...],
    output: str,
    assignments: str | None,
    join_sites: tuple[str, ...],
    url_column: str | None,
    base_url: str | None,
    **method: Any,
) -> None:
    """Learn templates and patterns from URLs or pages.

    INPUT is a URL list, table, feed, sitemap, WARC or CDX file, a folder, a sitemap's URL, or - for
    standard input.
    """
    # Nothing here makes cycles worth collecting, and looking for them costs a tenth of the time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Learning uses one thread of it, and the others would spin while Arrow needs the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from sitecluster.learn.options import Options
    from sitecluster.urls.parsing import check_joins

    options, joins = Options(**method), check_joins(join_sites)
    for path in filter(None, (output, assignments)):
        check_writable(path, inputs)
    clustering = cluster_records(read(inputs, url_column, base_url), options, joins)
    with ExitStack() as stack:
        if assignments:
            clustering.assignments.write(stack.enter_context(replacing(assignments)))
        clustering.model.save(output)
    say(f"wrote {' and '.join(filter(None, (output, assignments)))}")
    if "/dev/stdout" not in (output, assignments):
        show_templates(clustering.model)
