"""The `sitecluster` command. Each command imports what it needs when it runs, so `--help` is quick."""

import gc
import io
import os
import sys

import click

from sitecluster.cli import (
    classify,
    cluster,
    columns,
    crawl,
    demo,
    diff,
    explain,
    export,
    extract,
    genspider,
    history,
    hubs,
    report,
)
from sitecluster.errors import InputError, StateError
from sitecluster.output.console import say, showing_progress
from sitecluster.work import OBJECTS_BETWEEN_COLLECTIONS, on_all_cores

_INTERRUPTED, _PIPE_CLOSED = 130, 141
_EXAMPLES = """\b
Examples:
  sitecluster demo
  sitecluster crawl https://example.com/ --out run --max-pages 300
  sitecluster explain run https://example.com/shop?page=7
  sitecluster report run -o report.html
  sitecluster columns run
  sitecluster extract run --out records.csv --fields name,price
  sitecluster history run --field price
  sitecluster genspider run --out project
  sitecluster export run --out dataset
  sitecluster diff yesterday.json run/model.json
  sitecluster cluster urls.csv -o model.json
  sitecluster classify model.json more-urls.txt
  sitecluster hubs https://example.com/ -o model.json"""


@click.group(
    epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="sitecluster")
def commands() -> None:
    """Learn which template made each page of a site, and which URL patterns lead there."""


for module in (
    classify,
    cluster,
    columns,
    crawl,
    demo,
    diff,
    explain,
    export,
    extract,
    genspider,
    history,
    hubs,
    report,
):
    commands.add_command(module.command)


def _run() -> int:
    try:
        with (
            commands.make_context("sitecluster", sys.argv[1:]) as context,
            showing_progress(),
            on_all_cores(),
        ):
            commands.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        say(f"error: {' '.join(error.format_message().split())} (see --help)")
        return 2
    except (InputError, StateError) as error:
        say(f"error: {error}")
        return 2 if isinstance(error, InputError) else 1
    return 0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        status = _run()
    except (KeyboardInterrupt, click.Abort):
        status = _INTERRUPTED
    except OSError as error:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _PIPE_CLOSED if isinstance(error, BrokenPipeError) else 1
        if status == 1:
            say(f"error: {error}")
    # Python would look for cycles once more as it exits.
    gc.freeze()
    sys.exit(status)
