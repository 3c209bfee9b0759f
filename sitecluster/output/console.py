"""Talking to the user on standard error, and showing progress."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sitecluster.files import printable
from sitecluster.urls.secrets import Secrets
from sitecluster.work import listeners

if TYPE_CHECKING:
    from sitecluster.model.model import Model

_SECONDS_ON_A_TERMINAL, _SECONDS_IN_A_LOG = 0.2, 3.0
_CLEAR_LINE = "\r\x1b[K"


secrets = Secrets()
"""What the terminal must not show. A command that crawls adds those of its crawl."""


def say(message: str) -> None:
    print(_CLEAR_LINE * sys.stderr.isatty() + printable(secrets.mask(message)), file=sys.stderr, flush=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the state of long work: in place on a terminal, now and then in a log."""
    in_place = sys.stderr.isatty()
    interval = _SECONDS_ON_A_TERMINAL if in_place else _SECONDS_IN_A_LOG
    last = time.monotonic()

    def show(state: str) -> None:
        nonlocal last
        if time.monotonic() - last >= interval:
            last = time.monotonic()
            print(
                _CLEAR_LINE * in_place + printable(state),
                end="" if in_place else "\n",
                file=sys.stderr,
                flush=True,
            )

    listeners.append(show)
    try:
        yield
    finally:
        listeners.remove(show)
        print(_CLEAR_LINE * in_place, end="", file=sys.stderr)


def show_templates(model: "Model") -> None:
    from rich.console import Console

    from sitecluster.output.table import print_templates, table_text

    print(_CLEAR_LINE * sys.stderr.isatty(), end="", file=sys.stderr, flush=True)
    text = table_text(model)
    if sys.stdout.isatty() and secrets.mask(text) == text:
        print_templates(model, Console())
    else:
        print(secrets.mask(text), flush=True)
