"""Child processes that are forked from one which has imported everything, and so start a second sooner."""

import gc
import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import traceback
import warnings
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

from sitecluster.urls.acting import command_in


def _modules_in(package):
    found = walk_packages(import_module(package).__path__, package + ".")
    return [own.name for own in found if not own.name.endswith(("__main__", "browser"))]


# None of these installs Twisted's reactor or starts a thread. One that is not installed is passed over.
_PRELOADED = [
    "aiohttp.web",
    "dateparser.date",
    "jinja2",
    "pandas",
    "platformdirs",
    "pyarrow.compute",
    "pyarrow.parquet",
    "rich._emoji_codes",
    "rich.progress",
    "scrapy.core.downloader.handlers.http11",
    "scrapy.core.engine",
    *_modules_in("scrapy.downloadermiddlewares"),
    *_modules_in("scrapy.extensions"),
    *_modules_in("scrapy.spidermiddlewares"),
    *_modules_in("sitecluster"),
    "scrapy_redis.scheduler",
    "tests.forking",
    "tests.spiders",
    "trafilatura",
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
    # Python hides most of its own warnings. Scrapy's are shown, and the tests look for them in the log.
    warnings.filterwarnings("error", category=DeprecationWarning, module="sitecluster")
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
