"""sitecluster explain"""

import click

from sitecluster.errors import InputError
from sitecluster.files import printable


@click.command("explain", epilog="Example: sitecluster explain run 'https://example.com/forum?page=7'")
@click.argument("source", metavar="DIR_OR_MODEL")
@click.argument("url")
def command(source: str, url: str) -> None:
    """Say which template a URL has, and why the crawl fetched or skipped it."""
    from sitecluster.cli.sources import crawl_in, load_model
    from sitecluster.inputs.context import clean_url
    from sitecluster.output.explain import explain_by_crawl, explain_by_model

    cleaned = clean_url(url)
    if cleaned is None:
        raise InputError(f"{url!r} is not a URL or a path")
    with crawl_in(source) as snapshot:
        lines = (
            explain_by_crawl(snapshot, cleaned) if snapshot else explain_by_model(load_model(source), cleaned)
        )
    for label, text in lines:
        click.echo(f"{label + ':':<10}{printable(text)}")
