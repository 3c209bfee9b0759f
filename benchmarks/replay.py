"""Serving a recorded site, and running a crawl against it in a child process."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from benchmarks.corpus import Site


@dataclass
class Replay:
    site: Site
    start: str
    scratch: Path
    _read: int = 0

    def local(self, url: str) -> str:
        return url.replace(urlsplit(url).netloc, urlsplit(self.start).netloc, 1)

    def new_requests(self) -> list[str]:
        """What was requested since the last call, as the recording spells it."""
        lines = (self.scratch / "requests.log").read_text().splitlines()
        new, self._read = lines[self._read :], len(lines)
        return new

    def crawl(self, name: str, *options: object) -> list[str]:
        """Run `sitecluster crawl`, with 8 requests at once and no throttle."""
        command = [
            sys.executable,
            "-m",
            "sitecluster",
            "crawl",
            self.start,
            "--out",
            self.scratch / name,
            *options,
        ]
        for setting in ("AUTOTHROTTLE_ENABLED", "SITECLUSTER_REPORT", "SITECLUSTER_KEEP_PAGES"):
            command += ["-s", f"{setting}=0"]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        return self.new_requests()

    def start_spider(
        self, spider: str, settings: dict[str, Any], **arguments: Any
    ) -> "subprocess.Popen[bytes]":
        return start_spider(spider, settings, self.scratch, start_urls=[self.start], **arguments)


def start_spider(
    spider: str, settings: dict[str, Any], folder: Path, **arguments: Any
) -> "subprocess.Popen[bytes]":
    command = [
        sys.executable,
        "-m",
        "benchmarks.spiders",
        spider,
        json.dumps(settings),
        json.dumps(arguments),
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent.parent)}
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE)


def usage_of(process: "subprocess.Popen[bytes]") -> tuple[float, float]:
    """Wait for a process. Returns its CPU seconds, with its children's, and its peak memory in MB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, process.args
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@contextmanager
def replaying(site: Site) -> Iterator[Replay]:
    with TemporaryDirectory() as scratch:
        script = site.folder.parent.parent / "bin" / "replay"
        command = [sys.executable, str(script), str(site.folder), "--log", f"{scratch}/requests.log"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                yield Replay(site, server.stdout.readline().strip(), Path(scratch))
            finally:
                server.terminate()
