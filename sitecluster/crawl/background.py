"""Work beside the crawl: reclustering, commits, the rules file, examples and other workers' news."""

import logging
import time
from collections.abc import Coroutine
from typing import Any

from scrapy.utils.asyncio import create_looping_call, run_in_thread
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred

from sitecluster.crawl.examples import Examples
from sitecluster.crawl.reclustering import LOCK, Schedule, Worker
from sitecluster.crawl.searching import CrawlSearch
from sitecluster.crawl.session import Session
from sitecluster.errors import StateError
from sitecluster.policy.site import SitePolicy

logger = logging.getLogger("sitecluster")

_TICK_SECONDS = 0.2
_SHARED_TICK_SECONDS = 0.05


class Background:
    def __init__(self, session: Session) -> None:
        self.others_are_busy = session.store.shared
        self.has_local_work = True
        self._session = session
        self._frontier = session.frontier
        self._schedule = Schedule(session.frontier)
        self._worker = Worker()
        self._examples = Examples(session)
        self._tasks: dict[str, Deferred[None]] = {}
        self._ticker = create_looping_call(self._tick)
        self._closing = False
        self.search = CrawlSearch(session, self.spawn) if session.config.search else None

    def start(self) -> None:
        if self._session.config.mode != "observe":
            with self._session.guard("starting the recluster worker"):
                self._worker.start()
        self._ticker.start(_SHARED_TICK_SECONDS if self._session.store.shared else _TICK_SECONDS, now=False)

    def spawn(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            try:
                with self._session.guard(name):
                    await work
            finally:
                del self._tasks[name]
                self._session.wake_engine()

        done: Deferred[None] = Deferred()
        self._tasks[name] = done
        deferred_from_coro(run()).chainDeferred(done)

    @property
    def is_busy(self) -> bool:
        return bool(self._tasks)

    @property
    def holds_the_queue(self) -> bool:
        """Examples go before everything."""
        if self._examples.are_due and "fetching the examples" not in self._tasks:
            self.spawn("fetching the examples", self._examples.fetch())
        return "fetching the examples" in self._tasks

    def _tick(self) -> None:
        session = self._session
        with session.guard("keeping the state"):
            if session.rules.has_changed():
                session.store.put_json("rules", session.rules.text)
                self._frontier.set_rules(session.rules.current)
            self.check_in()
            session.store.commit()
            self._frontier.work_a_little()
            self.recluster_if_due()
            for name, count in session.counts.items():
                session.crawler.stats.set_value(f"sitecluster/{name}", count)
        session.wake_engine()

    def check_in(self) -> None:
        store, flying = self._session.store, self._frontier.flying
        if store.shared:
            busy = self.has_local_work or bool(flying or self._tasks)
            # Asked first: whatever an idle worker added before it fell idle is then in the news.
            self.others_are_busy = store.check_in(
                busy, [fetch.entry.rank for fetch in flying if fetch.leased]
            )
            self._frontier.catch_up()

    def recluster_if_due(self, idle: bool = False) -> bool:
        policy = self._schedule.next_site(idle)
        if (
            policy
            and not self._closing
            and "reclustering" not in self._tasks
            and self._session.store.try_lock(LOCK)
        ):
            self.spawn("reclustering", self._recluster(policy))
        return policy is not None

    async def _recluster(self, policy: SitePolicy, last: bool = False) -> None:
        answer = None
        try:
            answer = await run_in_thread(self._worker.run, self._schedule.order(policy, last))
        except StateError:
            raise
        except Exception as error:
            self._session.counts["recluster_failures"] += 1
            logger.error("Reclustering %s failed, so its last model stays: %s", policy.site, error)
        finally:
            self._schedule.done(policy, answer)
            self._session.store.unlock(LOCK)

    async def finish(self) -> None:
        """Wait for what is running, and recluster each site once more."""
        self._closing = True
        try:
            if self.search:
                self.search.stop()
            for task in list(self._tasks.values()):
                await maybe_deferred_to_future(task)
            self._examples.warn()
            self.has_local_work = False
            for policy in self._schedule.unfinished() if self._session.failure is None else ():
                with self._session.guard("reclustering"):
                    await self._recluster_last(policy)
        finally:
            if self._ticker.running:
                self._ticker.stop()
            self._worker.stop()

    async def _recluster_last(self, policy: SitePolicy) -> None:
        store = self._session.store
        while not store.try_lock(LOCK):
            await run_in_thread(time.sleep, _SHARED_TICK_SECONDS)
        self.check_in()
        if store.shared and policy.pages <= policy.pages_at_recluster and store.get(f"final/{policy.site}"):
            store.unlock(LOCK)
            return
        store.put(f"final/{policy.site}", b"1")
        await self._recluster(policy, last=True)
