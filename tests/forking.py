"""Child processes that are forked from one which has imported everything, and so start a second sooner."""

import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

from sitecluster.urls.acting import command_in

# None of these installs Twisted's reactor or starts a thread.
_PRELOADED = [
    "aiohttp.web",
    "dateparser.date",
    "jinja2",
    "pyarrow.compute",
    "pyarrow.parquet",
    "rich.progress",
    "scrapy.core.downloader.handlers.http11",
    "scrapy.core.engine",
    "scrapy.downloadermiddlewares.cookies",
    "scrapy.downloadermiddlewares.robotstxt",
    "scrapy.extensions.feedexport",
    "scrapy.extensions.telnet",
    "sitecluster.api.crawling",
    "sitecluster.api.extracting",
    "sitecluster.crawl.running",
    "sitecluster.cli",
    "sitecluster.crawl.spider",
    "sitecluster.learn.learner_process",
    "sitecluster.output.records.concluding",
    "sitecluster.output.report.html",
    "tests.forking",
    "tests.spiders",
    "trafilatura",
    *["pandas"] * bool(find_spec("pandas")),
]
# Its word lists are compiled on first use, which the server so does once for all.
command_in("log out")
# The server starts in whatever folder a test is in, and another package may be called `tests` too.
os.environ["PYTHONPATH"] = str(Path(__file__).parent.parent)
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(_PRELOADED)


def calm_collector():
    """Looking for garbage among the imported objects takes time, and in a fork it copies all of their memory."""
    gc.freeze()
    gc.set_threshold(20_000)


def _run(module, arguments, cwd, environment, outputs):
    calm_collector()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND), number)
    sys.argv, sys.path[0:0] = [module, *arguments], [str(cwd)]
    status = 0
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except Exception:
        traceback.print_exc()
        status = 1
    # As at an interpreter's end, when Twisted shows the errors that nobody asked for.
    gc.collect()
    sys.exit(status)


class Forked:
    """`python -m MODULE`, with as much of `Popen`'s interface as the tests use."""

    def __init__(self, module, arguments, cwd, environment, stdout, stderr):
        for path in (stdout, stderr):
            open(path, "w").close()
        arguments = (module, list(map(str, arguments)), cwd, environment, (stdout, stderr))
        self._process = _CONTEXT.Process(target=_run, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            self.kill()
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)
