"""The error boundary: a fault of ours never stops a crawl, and a state that cannot be written always does."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro

from sitecluster.crawl.components import fail_command
from sitecluster.errors import StateError

logger = logging.getLogger("sitecluster")

STATE_FAILED = "sitecluster_state_failed"


class Boundary:
    """Logs a fault of ours once, and lets the crawl go on unless its state has failed."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._reported: set[str] = set()
        self.failure: StateError | None = None

    @contextmanager
    def around(self, task: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.report(task, error)

    def report(self, task: str, error: Exception) -> None:
        """A fault is logged once for each task."""
        if isinstance(error, StateError):
            self._stop(error)
            return
        self._crawler.stats.inc_value("sitecluster/errors")
        if task not in self._reported:
            self._reported.add(task)
            logger.error("sitecluster failed while %s; the crawl goes on", task, exc_info=error)

    def _stop(self, error: StateError) -> None:
        # To go on would lose requests. What was committed is consistent, and a later run resumes from it.
        if self.failure is None:
            self.failure = error
            logger.error("Stopping: %s. What was stored is intact; run again to resume", error)
            fail_command()
            engine = self._crawler.engine
            if engine and engine.spider:
                deferred_from_coro(engine.close_spider_async(reason=STATE_FAILED))
