"""Running a generated project."""

import json
import subprocess
import sys

from tests.conftest import ENVIRONMENT, QUICK, run_module

RUFF = ["ruff", "check", "--isolated", "--select", "E,F,I,B,UP", "--line-length", "120"]


def run_in(project, *words):
    done = subprocess.run(
        [sys.executable, "-m", *words], cwd=project, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def items_scraped_by(project):
    spider = next(path.stem for path in project.glob("*/spiders/[a-z]*.py"))
    quick = [*QUICK, "-s", "DOWNLOAD_DELAY=0"]
    done = run_module("scrapy", ["crawl", spider, "-O", "items.jsonl", *quick], project)
    assert done.returncode == 0, done.stderr
    return list(map(json.loads, (project / "items.jsonl").read_text().splitlines()))
