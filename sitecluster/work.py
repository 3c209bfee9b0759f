"""Long work: telling how far it is, and sharing it among the cores. A command turns both on, and a library call leaves them off."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")
Pool = Callable[[bool], Executor | None]
"""Given whether the work is large, it returns the executor to do it on, or None to do it here."""

OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""For our own processes. A page's thousands of objects live only as long as it does, so sooner they are walked for nothing."""
_JOBS_AHEAD = 8
_pool: ContextVar[Pool] = ContextVar("pool", default=lambda is_large: None)
listeners: list[Callable[[str], None]] = []
"""Each is told the state of long work, such as "read 120 of 300 pages"."""


def report(state: str) -> None:
    for listener in listeners:
        listener(state)


@contextmanager
def using(pool: Pool) -> Iterator[None]:
    token = _pool.set(pool)
    try:
        yield
    finally:
        _pool.reset(token)


def _end_with(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def on_all_cores(most: int | None = None) -> Iterator[None]:
    """Processes start only once the work has proved large."""
    count = most or (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    started: list[Executor] = []

    def pool(is_large: bool) -> Executor | None:
        if is_large and count > 1 and not started:
            from concurrent.futures import ProcessPoolExecutor
            from multiprocessing import get_context

            started.append(ProcessPoolExecutor(count, get_context("spawn"), _end_with, (os.getpid(),)))
            stack.callback(started[0].shutdown, cancel_futures=True)
        return started[0] if started else None

    with ExitStack() as stack, using(pool):
        yield


def has_other_cores() -> bool:
    """Ask only before large work."""
    return _pool.get()(True) is not None


def in_order(work: Callable[[Job], Result], jobs: Iterable[Job], large_after: float = 0) -> Iterator[Result]:
    """Yield each job's result. The work counts as large once it has taken `large_after` seconds in this process."""
    pending: deque[Future[Result]] = deque()
    seconds = 0.0
    for job in jobs:
        if (executor := _pool.get()(seconds >= large_after)) is None:
            began, result = time.monotonic(), work(job)
            seconds += time.monotonic() - began
            yield result
            continue
        pending.append(executor.submit(work, job))
        if len(pending) > max(_JOBS_AHEAD, 2 * (os.cpu_count() or 1)):
            yield pending.popleft().result()
    yield from (future.result() for future in pending)
