"""Running one of our spiders in this process, which can be done once."""

import ctypes
import gc
import logging
import platform
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from scrapy import Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler, CrawlerProcess
from scrapy.exceptions import ScrapyDeprecationWarning
from scrapy.settings import Settings

from sitecluster.addon.features import columns_learned
from sitecluster.crawl.access import Access
from sitecluster.output.console import secrets
from sitecluster.work import OBJECTS_BETWEEN_COLLECTIONS

_QUIET = {"LOG_LEVEL": "WARNING", "LOG_FORMAT": "%(levelname)s: %(message)s"}
_M_ARENA_MAX = -8
_LOGGERS_OF_FAILURES = (
    "scrapy.core.scraper",
    "scrapy.downloadermiddlewares.retry",
    "scrapy.downloadermiddlewares.robotstxt",
)


def _is_for_the_user(record: logging.LogRecord) -> bool:
    """Scrapy logs each failed download with a traceback. The account sums them up instead."""
    return not record.name.endswith((".retry", ".robotstxt")) and not str(record.msg).startswith(
        "Error downloading"
    )


def _tune_memory() -> None:
    """This process is ours. In a user's process, the add-on leaves the collector and the allocator alone."""
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if platform.libc_ver()[0] == "glibc":
        # With one heap for all threads, the records are made in the memory that the crawl has freed.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def run_spider(
    spider: type[Spider],
    settings: Mapping[str, Any],
    on_response: Callable[[Crawler], None],
    on_columns: Callable[[list[str]], None] = lambda lines: None,
    **arguments: Any,
) -> Crawler:
    """Raises what kept the spider from starting."""
    combined = Settings(_QUIET, "command")
    combined.setdict({name: value for name, value in settings.items() if value not in (None, [])}, "cmdline")
    has_reactor = combined.getbool("TWISTED_REACTOR_ENABLED")
    process: Any = CrawlerProcess(combined) if has_reactor else AsyncCrawlerProcess(combined)
    for name in _LOGGERS_OF_FAILURES if combined["LOG_LEVEL"] == "WARNING" else ():
        logging.getLogger(name).addFilter(_is_for_the_user)
    # The command's user cannot mend the browser's plug-in.
    warnings.filterwarnings("ignore", category=ScrapyDeprecationWarning, module="scrapy_playwright")
    crawler: Crawler = process.create_crawler(spider)
    errors: list[Any] = []

    def note_response() -> None:
        on_response(crawler)

    crawler.signals.connect(note_response, signals.response_received)
    crawler.signals.connect(on_columns, columns_learned)
    running = process.crawl(crawler, **arguments)
    if has_reactor:
        running.addErrback(lambda failure: errors.append(failure.value))
    else:
        running.add_done_callback(lambda task: errors.append(not task.cancelled() and task.exception()))
    if not any(errors):
        _tune_memory()
        process.start()
    if access := Access.find(crawler):
        secrets.values |= access.secrets.values
        secrets.naming |= access.secrets.naming
    for error in filter(None, errors):
        raise error
    return crawler
