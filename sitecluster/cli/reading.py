"""What the commands that read inputs share."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from sitecluster.errors import InputError
from sitecluster.output.console import progress, say

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from sitecluster.learn.all_sites import Clustering
    from sitecluster.learn.corpus import Corpus, Pool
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
    help="Processes to use. Default: every core, for large inputs.",
)


def read(sources: Sequence[str], url_column: str | None, base_url: str | None) -> Iterator[Any]:
    from sitecluster.inputs.context import Context
    from sitecluster.inputs.reading import read_inputs

    if base_url and not base_url.lower().startswith(("http://", "https://")):
        raise InputError(f"--base-url {base_url} must start with http:// or https://")
    return read_inputs(sources, Context(url_column, base_url, lambda message: say(f"note: {message}")))


def _watch_parent(parent: int) -> None:
    import signal
    import threading
    import time

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def process_pool(jobs: int | None) -> Iterator["Pool"]:
    """Processes start only once the work has proved large."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    count = jobs or (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    started: list[Executor] = []
    with ExitStack() as stack:

        def pool(is_large: bool) -> "Executor | None":
            if is_large and count > 1 and not started:
                started.append(
                    ProcessPoolExecutor(count, get_context("spawn"), _watch_parent, (os.getpid(),))
                )
                stack.callback(started[0].shutdown, cancel_futures=True)
            return started[0] if started else None

        yield pool


def gather(records: Iterator[Any], options: "Options", pool: "Pool") -> "Corpus":
    from sitecluster.learn.corpus import read_corpus

    total = 0
    with progress() as show:

        def advance(count: int) -> None:
            nonlocal total
            total += count
            show(f"read {total:,} URLs")

        return read_corpus(records, options, pool, advance)


def cluster_records(
    records: Iterator[Any], options: "Options", joins: Sequence[str], jobs: int | None
) -> "Clustering":
    from sitecluster.learn.all_sites import cluster_corpus

    with process_pool(jobs) as pool:
        corpus = gather(records, options, pool)
        content = f", {len(corpus.pages):,} with HTML" * bool(corpus.pages)
        rejected = f"; {len(corpus.rejected):,} error pages, redirects and files get no template" * bool(
            corpus.rejected
        )
        if len(corpus.urls) and (corpus.pages or options.features in (None, "url")):
            say(f"clustering {len(corpus.urls):,} URLs{content}{rejected}")
        return cluster_corpus(corpus, options, joins, pool)


@contextmanager
def spool_and_cluster(
    sources: Sequence[str], url_column: str | None, base_url: str | None, jobs: int | None
) -> Iterator[tuple["Spool", "Clustering"]]:
    """An input's pages, and their templates."""
    from sitecluster.api.extracting import spooled
    from sitecluster.learn.options import Options
    from sitecluster.page.saved import Spool

    with closing(Spool()) as spool:
        yield spool, cluster_records(spooled(read(sources, url_column, base_url), spool), Options(), (), jobs)
