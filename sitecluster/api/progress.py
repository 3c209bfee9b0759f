"""Showing how far a crawl is: as a bar in a notebook, and else as a line on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sitecluster.output.console import showing_progress
from sitecluster.work import report


def _in_words(pages: int, urls: int) -> str:
    return f"{pages:,} pages fetched, {urls:,} URLs found"


def report_pages(pages: int, urls: int) -> None:
    report(_in_words(pages, urls))


@contextmanager
def crawl_progress(is_shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Gives a function that takes the numbers of pages and of URLs."""
    ipython = sys.modules.get("IPython")
    if not is_shown:
        yield lambda pages, urls: None
    elif ipython and hasattr(ipython.get_ipython(), "kernel"):
        bar = sys.modules["IPython.display"].display({"text/plain": "Crawling"}, raw=True, display_id=True)

        def show(pages: int, urls: int) -> None:
            html = (
                f'<progress value="{pages}" max="{max(urls, pages, 1)}"></progress> {_in_words(pages, urls)}'
            )
            bar.update({"text/html": html, "text/plain": _in_words(pages, urls)}, raw=True)

        try:
            yield show
        finally:
            bar.update({"text/plain": ""}, raw=True)
    else:
        with showing_progress():
            yield report_pages
