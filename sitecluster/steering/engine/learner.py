"""The child process that reclusters for a crawl, seen from the crawl."""

import json
import os
import pickle
import subprocess
import sys
import zlib
from contextlib import suppress
from typing import Any, NamedTuple

from sitecluster.model.codec import decode_site
from sitecluster.model.templates import SiteModel

# A site of so many pages is learned in the calling thread, in less time than a process takes to start.
_SMALL_SITE, _URLS_PER_PAGE = 1300, 10


class Learned(NamedTuple):
    model: SiteModel
    labels: dict[str, str]
    """The template of each page that it was learned from."""
    pages: int
    packed: bytes
    """All of the above, as the store keeps it."""


def read_learned(line: bytes) -> Learned:
    values = json.loads(line)
    if "error" in values:
        raise RuntimeError(values["error"])
    model = decode_site(values["model"])
    model.warm_up()
    return Learned(model, values["labels"], values["pages"], zlib.compress(line, 1))


class Learner:
    """Reclusters off the event loop, in a plain child process: multiprocessing fails in an unguarded script and in a daemon."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def _start(self) -> "subprocess.Popen[bytes]":
        if self._process is None:
            threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
            environment = os.environ | threads | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
            command = [sys.executable, "-P", "-m", "sitecluster.learn.learner_process"]
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                start_new_session=True,
            )
        return self._process

    def run(self, order: dict[str, Any]) -> Learned:
        """Blocks, so call it in a thread."""
        is_small = len(order["terms"]) + len(order["seen"]) / _URLS_PER_PAGE <= _SMALL_SITE
        # A site's last model is learned when no request waits for the event loop.
        if self._process is None and (is_small or order["is_last"]):
            from sitecluster.learn.learner_process import recluster

            return read_learned(json.dumps(recluster(order)).encode())
        process = self._start()
        assert process.stdin and process.stdout
        line = b""
        with suppress(OSError, ValueError):
            pickle.dump(order, process.stdin)
            process.stdin.flush()
            line = process.stdout.readline()
        if not line.endswith(b"\n"):
            self.stop()
            raise ChildProcessError(f"the learner's process died (exit status {process.returncode})")
        return read_learned(line)

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()
