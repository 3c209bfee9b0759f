"""sitecluster classify"""

import sys

import click

from sitecluster.cli.reading import input_options, read
from sitecluster.output.console import say


@click.command("classify", epilog="Example: sitecluster classify model.json urls.txt > templates.tsv")
@click.argument("model_path", metavar="MODEL.json")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@input_options
def command(model_path: str, inputs: tuple[str, ...], url_column: str | None, base_url: str | None) -> None:
    """Tell each URL's template by the URL alone, as TSV on standard output."""
    from sitecluster.cli.sources import load_model
    from sitecluster.learn.corpus import read_corpus
    from sitecluster.learn.options import Options
    from sitecluster.model.assignments import Assignments
    from sitecluster.page.saved import SavedPage

    model = load_model(model_path)
    records = (
        SavedPage(r.url) if isinstance(r, SavedPage) else r for r in read(inputs, url_column, base_url)
    )
    assignments = Assignments.by_url(model, read_corpus(records, Options(features="url")).urls)
    assignments.write(sys.stdout.buffer)
    sys.stdout.buffer.flush()
    if assignments.unknown == len(assignments.urls):
        sites = ", ".join(sorted({template.site for template in model.templates})[:3])
        say(f"note: the model knows none of these URLs; it was learned on {sites or 'bare paths'}")
