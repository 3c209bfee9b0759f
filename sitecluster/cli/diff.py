"""sitecluster diff"""

import click

from sitecluster.files import printable


@click.command("diff", epilog="Example: sitecluster diff yesterday.json run/model.json --fail-on-change")
@click.argument("old", metavar="OLD.json")
@click.argument("new", metavar="NEW.json")
@click.option("--fail-on-change", is_flag=True, help="Exit with status 1 if anything changed.")
def command(old: str, new: str, fail_on_change: bool) -> None:
    """Name the templates and patterns that appeared, vanished or changed structure."""
    from sitecluster.cli.sources import load_model
    from sitecluster.output.diff import changes

    found = changes(load_model(old), load_model(new))
    several_sites = len({change.site for change in found}) > 1
    for change in found:
        click.echo(
            printable(
                f"{change.kind}: {change.template} {(change.site + ' ') * several_sites}{change.detail}"
            )
        )
    if not found:
        click.echo("no change")
    elif fail_on_change:
        raise click.exceptions.Exit(1)
