"""Work beside the crawl: reclustering, commits, the rules file, examples and other workers' news."""

import logging
import time
from collections.abc import Coroutine
from typing import Any

from scrapy.utils.asyncio import create_looping_call, run_in_thread
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred

from sitecluster.crawl.compat import wake_engine
from sitecluster.crawl.examples import Examples
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.errors import StateError
from sitecluster.steering.engine.learner import Learner

logger = logging.getLogger("sitecluster")

_FETCHING_EXAMPLES = "fetching the examples"


class Background:
    """Runs the periodic work and the tasks beside a crawl."""

    def __init__(self, extension: CrawlExtension, examples: Examples) -> None:
        self._extension = extension
        self._crawl = extension.crawl
        self._boundary = extension.boundary
        self._examples = examples
        self._learner = Learner()
        self._tasks: dict[Deferred[None], str] = {}
        self._ticker = create_looping_call(self._tick)
        self._is_closing = self._others_are_busy = False
        self.is_idle = False
        """An idle engine is woken only for news, since each waking sends `spider_idle`."""
        self.has_local_work = True
        """What to tell the other workers."""

    def start(self) -> None:
        self._ticker.start(self._extension.store.poll_seconds, now=False)

    def spawn(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            try:
                with self._boundary.around(name):
                    await work
            finally:
                del self._tasks[done]
                self._wake()

        done: Deferred[None] = Deferred()
        self._tasks[done] = name
        deferred_from_coro(run()).chainDeferred(done)

    def _wake(self) -> None:
        wake_engine(self._extension.crawler)

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    @property
    def holds_the_queue(self) -> bool:
        """Examples go before everything."""
        return _FETCHING_EXAMPLES in self._tasks.values()

    def start_what_is_due(self) -> None:
        if not self._is_closing and (order := self._crawl.schedule.start_next()):
            self.spawn("reclustering", self._recluster(order))
        if self._examples.are_due and not self.holds_the_queue:
            self.spawn(_FETCHING_EXAMPLES, self._examples.fetch())

    def check_in(self) -> bool:
        """Exchange news with the other workers. Returns whether any of them may still add work."""
        self._others_are_busy = self._crawl.check_in(self.has_local_work or self.is_busy)
        return self._others_are_busy

    def _tick(self) -> None:
        extension, others_were_busy = self._extension, self._others_are_busy
        with self._boundary.around("keeping the state"):
            if extension.rules.reread():
                extension.store.put_json("rules", extension.rules.text)
                self._crawl.set_rules(extension.rules.current)
            self.check_in()
            extension.store.commit()
            self._crawl.work_a_little()
            extension.publish_counts()
        if not self.is_idle or self._crawl.has_work or (others_were_busy and not self._others_are_busy):
            self._wake()

    async def _recluster(self, order: dict[str, Any]) -> None:
        try:
            self._crawl.adopt(order["site"], await run_in_thread(self._learner.run, order))
        except StateError:
            raise
        except Exception as error:
            self._extension.count("recluster_failures")
            logger.error("Reclustering %s failed, so its last model stays: %s", order["site"], error)
        finally:
            self._crawl.schedule.done()

    async def finish(self) -> None:
        """Wait for what is running, and recluster each site once more."""
        self._is_closing = True
        try:
            for feature in self._extension.features:
                feature.close()
            for task in list(self._tasks):
                await maybe_deferred_to_future(task)
            self._examples.warn()
            self.has_local_work = False
            for site in self._crawl.schedule.unfinished() if self._boundary.failure is None else ():
                with self._boundary.around("reclustering"):
                    await self._recluster_last(site)
        finally:
            if self._ticker.running:
                self._ticker.stop()
            self._learner.stop()

    async def _recluster_last(self, site: str) -> None:
        schedule = self._crawl.schedule
        while not schedule.try_lock():
            await run_in_thread(time.sleep, self._extension.store.poll_seconds)
        self.check_in()
        if order := schedule.start_last(site):
            await self._recluster(order)
        else:
            schedule.done()
