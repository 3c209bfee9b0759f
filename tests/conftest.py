import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import tldextract
from hypothesis import settings
from scrapy import version_info as scrapy_version

from sitecluster import Model
from sitecluster.demo.server import Server
from tests.forking import Forked, calm_collector

ROOT = Path(__file__).parent.parent
# Scrapy's cookie handling would otherwise download the public suffix list. It reads this on import, so the fork
# server needs it too.
SUFFIXES = Path(tldextract.__file__).with_name(".tld_set_snapshot").as_uri()
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = SUFFIXES
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
PASSWORD = "not-for-logs"
OVERWRITE = {"mode": "overwrite"} if scrapy_version >= (2, 20) else {"overwrite": True}
QUICK = ["-s", "AUTOTHROTTLE_ENABLED=0"]

settings.register_profile("seeded", derandomize=True, max_examples=120, deadline=None, database=None)
settings.load_profile("seeded")


def read_tsv(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def assert_nothing_deprecated(log):
    """Warnings that name neither our code nor our components are a plug-in's, or the test's."""
    assert not [line for line in log.splitlines() if "DeprecationWarning" in line and "sitecluster" in line]


def since_scrapy(*first):
    return pytest.mark.skipif(scrapy_version < first, reason=f"it needs Scrapy {first}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Run:
    """A crawl in a child process."""

    def __init__(self, arguments, folder, scratch):
        self.folder = Path(folder)
        self._log, self._result = scratch.with_suffix(".log"), scratch.with_suffix(".json")
        self.process = Forked(
            "tests.run_spider", [*arguments, self._result], scratch.parent, ENVIRONMENT, os.devnull, self._log
        )

    def wait(self, clean=True):
        self.process.wait(180)
        if clean:
            assert "Traceback" not in self.log, self.log[-4000:]
            assert_nothing_deprecated(self.log)
        if self._result.exists():
            result = json.loads(self._result.read_text())
            self.items, self.stats = result["items"], result["stats"]
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def model(self):
        return Model.load(self.folder / "model.json")

    def rows(self, name):
        return read_tsv(self.folder / f"{name}.tsv")


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda site: stack.enter_context(Server(site))


@pytest.fixture
def start(tmp_path):
    """Start a spider of tests/spiders.py. Lower-case settings are sitecluster's."""
    runs, numbers = [], count()

    def start(url, spider="Follow", addon=True, **chosen):
        name = f"run{next(numbers)}"
        values = {"LOG_LEVEL": "INFO", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
        values["FEED_MODE"] = "append"
        if addon:
            values |= {"ADDONS": {"sitecluster.Addon": 500}, "SITECLUSTER_DIR": str(tmp_path / name)}
        values |= {
            key if key.isupper() else f"SITECLUSTER_{key.upper()}": value for key, value in chosen.items()
        }
        url = url if isinstance(url, str) else url.url + "/"
        arguments = [spider, url, json.dumps(values, default=str)]
        runs.append(Run(arguments, values.get("SITECLUSTER_DIR") or tmp_path, tmp_path / name))
        return runs[-1]

    yield start
    for run in runs:
        run.kill()


@pytest.fixture
def crawl(start):
    return lambda *args, clean=True, **kwargs: start(*args, **kwargs).wait(clean)


def run_module(module, arguments, cwd, environment=ENVIRONMENT):
    with TemporaryDirectory() as scratch:
        outputs = Path(scratch, "out"), Path(scratch, "err")
        status = Forked(module, arguments, cwd, environment, *outputs).wait(240)
        return subprocess.CompletedProcess(arguments, status, *(path.read_text() for path in outputs))


def run_command(*arguments, cwd, status=0, **kwargs):
    """With any of `subprocess.run`'s options, it gets a fresh interpreter."""
    if kwargs:
        command = [sys.executable, "-m", "sitecluster", *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=cwd, timeout=240, **{"env": ENVIRONMENT} | kwargs
        )
    else:
        done = run_module("sitecluster", arguments, cwd)
    assert "Traceback" not in done.stderr, done.stderr
    assert_nothing_deprecated(done.stderr)
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture
def cli(tmp_path):
    return lambda *arguments, **kwargs: run_command(*arguments, cwd=tmp_path, **kwargs)


_PROJECT = """
from tests import spiders

ADDONS = {"sitecluster.Addon": 500}
SITECLUSTER_DIR = "job"
SPIDER_MODULES = ["project"]
FEED_MODE = "append"
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False


class Follow(spiders.Follow):
    def __init__(self, start_urls=""):
        super().__init__(start_urls=start_urls.split())
"""


@pytest.fixture
def scrapy(tmp_path):
    """Run a `scrapy` command in a project whose one spider is `follow`, and whose folder is `job`."""
    (tmp_path / "project.py").write_text(_PROJECT)
    environment = ENVIRONMENT | {"SCRAPY_SETTINGS_MODULE": "project"}

    def scrapy(*arguments, status=0):
        done = run_module("scrapy", arguments, tmp_path, environment)
        assert done.returncode == status, done.stderr[-3000:]
        assert_nothing_deprecated(done.stderr)
        return done

    return scrapy


def needed_program(*names):
    """CI installs these, and must not pass without them."""
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")
    return found


@pytest.fixture
def chromium():
    pytest.importorskip("scrapy_playwright")
    return needed_program("chromium", "chromium-browser", "google-chrome")


class RedisServer:
    def __init__(self, folder):
        self.redis = pytest.importorskip("redis")
        self.port, self.folder = free_port(), folder
        self.client = self.redis.Redis(port=self.port, password=PASSWORD, retry=None)
        self.settings = {
            "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
            "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
            "REDIS_URL": f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0",
            "worker_timeout": 4,
        }

    def start(self, appendonly="yes"):
        options = {
            "port": self.port,
            "bind": "127.0.0.1",
            "dir": self.folder,
            "appendonly": appendonly,
            "requirepass": PASSWORD,
        }
        arguments = [str(part) for name, value in options.items() for part in (f"--{name}", value)]
        self.process = subprocess.Popen(
            [needed_program("redis-server"), *arguments], stdout=subprocess.DEVNULL
        )
        wait_for(self._answers)

    def _answers(self):
        try:
            return self.client.ping()
        except self.redis.RedisError:
            return False

    def stop(self):
        self.process.terminate()
        self.process.wait()


@pytest.fixture
def shared(tmp_path):
    server = RedisServer(tmp_path)
    server.start()
    yield server
    server.stop()


_SLOW_FIXTURES = {"serve", "start", "cli", "scrapy", "shared", "chromium"}
# These crawl in the simulator.
_SLOW_FILES = {
    "test_unrecorded",
    "test_audits",
    "test_completeness",
    "test_traps",
    "test_steering",
    "test_refresh",
    "test_refresh_threads",
    "test_bad_days",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    calm_collector()
    for item in items:
        if _SLOW_FIXTURES.isdisjoint(item.fixturenames) and item.path.stem not in _SLOW_FILES:
            item.add_marker("quick")
