"""sitecluster report"""

from pathlib import Path

import click

from sitecluster.files import check_writable
from sitecluster.output.console import say


@click.command("report", epilog="Example: sitecluster report run -o report.html")
@click.argument("source", metavar="DIR_OR_MODEL")
@click.option(
    "-o", "--out", "output", metavar="REPORT.html", required=True, type=Path, help="Where to write it."
)
def command(source: str, output: Path) -> None:
    """Write what a crawl or a model has learned as one HTML file."""
    from sitecluster.cli.sources import crawl_in, load_model
    from sitecluster.output.report.crawl_report import write_crawl_report
    from sitecluster.output.report.html import write_report
    from sitecluster.output.results import Results
    from sitecluster.output.summary import Summary

    check_writable(output, [source])
    with crawl_in(source) as snapshot:
        if snapshot is None:
            write_report(Summary(load_model(source)), output)
        else:
            write_crawl_report(Results(snapshot), output, Path(source))
    say(f"wrote {output}")
