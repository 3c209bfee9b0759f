"""When each site is reclustered, and the child process that does it."""

import json
import os
import pickle
import subprocess
import sys
import zlib
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from sitecluster.crawl.frontier import Frontier
from sitecluster.model.codec import decode_site
from sitecluster.model.templates import SiteModel
from sitecluster.policy.site import SitePolicy

LOCK = "recluster"

# The first recluster, and the growth that brings the next. Steering needs a model early.
_SCHEDULES = {"observe": (10, 4.0), "guard": (6, 2.6), "focus": (2, 1.8), "sample": (2, 1.6)}
_PAUSE_UP_TO = 300
_FIRST_PAGES, _LAST_PAGES = 3000, 2000
_MAX_SEEN = 6000
_MAX_SEEN_AT_THE_END = 30_000


class Answer(NamedTuple):
    model: SiteModel
    labels: dict[str, str]
    pages: int
    packed: bytes


def read_answer(line: bytes) -> Answer:
    values = json.loads(line)
    if "error" in values:
        raise RuntimeError(values["error"])
    model = decode_site(values["model"])
    model.warm_up()
    return Answer(model, values["labels"], values["pages"], zlib.compress(line, 1))


class Worker:
    """A plain subprocess: multiprocessing fails in an unguarded script and inside a daemon."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> "subprocess.Popen[bytes]":
        if self._process is None:
            threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
            environment = os.environ | threads | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
            command = [sys.executable, "-P", "-m", "sitecluster.learning.worker"]
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                start_new_session=True,
            )
        return self._process

    def run(self, order: dict[str, Any]) -> Answer:
        """Blocks, so call it in a thread."""
        process = self.start()
        assert process.stdin and process.stdout
        line = b""
        with suppress(OSError, ValueError):
            pickle.dump(order, process.stdin)
            process.stdin.flush()
            line = process.stdout.readline()
        if not line.endswith(b"\n"):
            self.stop()
            raise ChildProcessError(f"the recluster worker died (exit status {process.returncode})")
        return read_answer(line)

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()


class Schedule:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._sites = frontier.sites
        self._store = frontier.store
        self._first, self._growth = _SCHEDULES[frontier.sites.config.mode]
        self._due: dict[SitePolicy, None] = {}

    def _is_due(self, policy: SitePolicy, idle: bool) -> bool:
        pages, last = policy.pages, policy.pages_at_recluster
        if pages <= last:
            return False
        if policy.started_from_saved and not last:
            # A saved model is better than one from a few pages, until pages stop fitting it.
            return policy.strangers >= max(self._first, pages / 5) or pages >= _PAUSE_UP_TO
        if idle:
            return policy.strangers > 0 or policy.unmatched_urls > 0 or pages > 1.1 * last
        surprised = policy.mode != "observe" and max(policy.unmatched_urls / 8, policy.strangers) >= 5
        # A recluster costs more as the crawl grows, and a guard has less need of it than a focus.
        least = 1.25 if pages < _PAUSE_UP_TO / 3 or policy.mode != "guard" else 1.8
        return pages >= max(self._first, last * self._growth) or (surprised and pages >= least * last + 1)

    def next_site(self, idle: bool = False) -> SitePolicy | None:
        """A site that is due. When idle, also one whose parked requests a new model might release."""
        candidates = {lane.policy for lane in self._frontier.lanes.parked} if idle else self._sites.stirred
        for policy in candidates:
            if self._is_due(policy, idle):
                self._due[policy] = None
                # Early requests are the dearest to waste, and early reclusters are quick.
                policy.paused = (
                    policy.mode != "observe" and policy.pages < _PAUSE_UP_TO and not self._store.shared
                )
        self._sites.stirred.clear()
        if self._store.shared:
            # Another worker may have done it meanwhile.
            self._due = {policy: None for policy in self._due if self._is_due(policy, idle)}
        return next(iter(self._due), None)

    def unfinished(self) -> list[SitePolicy]:
        return [policy for policy in self._sites.by_name.values() if policy.pages]

    def order(self, policy: SitePolicy, last: bool = False) -> dict[str, Any]:
        store, site = self._store, policy.site
        sampled = store.length(f"terms/{site}")
        terms = store.read(f"terms/{site}", 0, _FIRST_PAGES)
        terms += store.read(f"terms/{site}", max(_FIRST_PAGES, sampled - _LAST_PAGES), _LAST_PAGES)
        if last:
            lanes = [
                lane for state in policy.states for lane in self._frontier.lanes.of_bucket(state) if lane.head
            ]
            each = 1 + _MAX_SEEN_AT_THE_END // max(len(lanes), 1)
            seen = [entry.url for lane in lanes for entry in store.scan(lane.id, None, each)]
        else:
            seen = list(
                islice(chain.from_iterable(state.urls for state in policy.states.values()), _MAX_SEEN)
            )
        others = (other.model for other in self._sites.by_name.values() if other is not policy)
        policy.pages_at_recluster, policy.strangers = policy.pages, 0
        return {
            "site": site,
            "pages": policy.pages,
            "terms": terms,
            "names": store.read(f"names/{site}", 0, 4 * (_FIRST_PAGES + _LAST_PAGES)),
            "seen": [url for url in seen if len(url) < 2000],
            "ignored": policy.keys.ignored_everywhere,
            "previous": policy.model,
            "taken": {name for model in others if model for name in model.by_id},
        }

    def done(self, policy: SitePolicy, answer: Answer | None) -> None:
        """Take the new model, or go on with the old one if there is none."""
        self._due.pop(policy, None)
        policy.paused = False
        if answer:
            self._sites.announce_model(policy.site, answer.packed)
            self._sites.adopt(policy, answer.model, answer.labels, answer.pages)
            self._frontier.counts["reclusters"] += 1
