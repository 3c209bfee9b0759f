"""The process in which `scrape` crawls. Twisted's reactor runs once in a process, and not inside another event loop."""

import json
import os
import pickle
import signal
import sys
import threading
import time
from typing import Any

from sitecluster.errors import InputError, StateError
from sitecluster.files import printable
from sitecluster.output.words import SHOWN_DOUBTS

EVENT = "\0"
"""It starts a line of output that is for the parent, and not for the user."""
_SECONDS_BETWEEN_EVENTS = 0.2


def _tell(**event: Any) -> None:
    print(f"\n{EVENT}{json.dumps(event)}", flush=True)


def _stop_with_the_parent() -> None:
    """The parent closes our input to interrupt us, and so does its death."""
    while os.read(sys.stdin.fileno(), 1):
        pass
    signal.raise_signal(signal.SIGINT)


def main() -> None:
    from sitecluster.api.crawling import crawl_here
    from sitecluster.output.console import secrets

    sys.path[:] = pickle.load(sys.stdin.buffer)
    last = 0.0

    def show(pages: int, urls: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_EVENTS:
            last = time.monotonic()
            _tell(pages=pages, urls=urls)

    try:
        urls, options, settings = pickle.load(sys.stdin.buffer)
    except (AttributeError, ImportError) as error:
        _tell(
            error=f"the crawl runs in a process of its own, so a class in its settings must stand in a module: {error}"
        )
        return
    threading.Thread(target=_stop_with_the_parent, daemon=True).start()
    try:
        crawled = crawl_here(urls, options, settings, show)
    except (InputError, StateError) as error:
        _tell(error=secrets.mask(str(error)), is_of_state=isinstance(error, StateError))
        return
    coverage = crawled.summary and crawled.summary.coverage
    for warning in (*crawled.warnings, *(coverage.doubts[:SHOWN_DOUBTS] if coverage else ())):
        print(printable(secrets.mask(f"WARNING: {warning}")))
    _tell(folder=str(crawled.folder), exit_status=crawled.exit_status)
