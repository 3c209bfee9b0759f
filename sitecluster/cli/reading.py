"""What the commands that read inputs share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from sitecluster.errors import InputError
from sitecluster.output.console import say
from sitecluster.work import on_all_cores

if TYPE_CHECKING:
    from sitecluster.learn.all_sites import Clustering
    from sitecluster.learn.options import Options
    from sitecluster.page.saved import Spool

Command = TypeVar("Command", bound=Callable[..., Any])


def input_options(command: Command) -> Command:
    column = click.option(
        "--url-column", metavar="NAME", help="The column or field with the URLs, by name or number."
    )
    base = click.option("--base-url", metavar="URL", help="The address of a mirror folder, or of bare paths.")
    return column(base(command))


jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    expose_value=False,
    callback=lambda context, option, jobs: context.with_resource(on_all_cores(jobs)),
    help="Processes to use. Default: every core, for large inputs.",
)


def read(sources: Sequence[str], url_column: str | None, base_url: str | None) -> Iterator[Any]:
    from sitecluster.inputs.context import Context
    from sitecluster.inputs.reading import read_inputs

    if base_url and not base_url.lower().startswith(("http://", "https://")):
        raise InputError(f"--base-url {base_url} must start with http:// or https://")
    return read_inputs(sources, Context(url_column, base_url, lambda message: say(f"note: {message}")))


def cluster_records(records: Iterator[Any], options: "Options", joins: Sequence[str] = ()) -> "Clustering":
    from sitecluster.learn.all_sites import cluster_corpus
    from sitecluster.learn.corpus import read_corpus

    corpus = read_corpus(records, options)
    content = f", {len(corpus.pages):,} with HTML" * bool(corpus.pages)
    rejected = f"; {len(corpus.rejected):,} error pages, redirects and files get no template" * bool(
        corpus.rejected
    )
    if len(corpus.urls) and (corpus.pages or options.features in (None, "url")):
        say(f"clustering {len(corpus.urls):,} URLs{content}{rejected}")
    return cluster_corpus(corpus, options, joins)


@contextmanager
def spool_and_cluster(
    sources: Sequence[str], url_column: str | None, base_url: str | None
) -> Iterator[tuple["Spool", "Clustering"]]:
    """An input's pages, and their templates."""
    from sitecluster.api.extracting import spooled
    from sitecluster.learn.options import Options
    from sitecluster.page.saved import Spool

    with closing(Spool()) as spool:
        yield spool, cluster_records(spooled(read(sources, url_column, base_url), spool), Options())
