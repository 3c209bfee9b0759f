"""The release's names, and the check of Scrapy's private API."""

import subprocess
import sys

import pytest
from scrapy.core import engine
from scrapy.settings import Settings
from scrapy.utils.misc import load_object

import sitecluster
from sitecluster.crawl.user_components import REPLACED_SCHEDULER
from tests.conftest import ENVIRONMENT
from tests.sites import catalogue

KEPT_PATHS = [
    "crawl.scheduler.Scheduler",
    "crawl.middlewares.CollectorMiddleware",
    "crawl.middlewares.LinkMiddleware",
    "crawl.repeats.RepeatMiddleware",
    "crawl.pipeline.TemplatePipeline",
    "crawl.browser.settle",
]


@pytest.mark.parametrize(
    "name", [*KEPT_PATHS, "Addon", "Match", "Model", "Template", "cluster", "cluster_hubs"]
)
def test_a_released_name_can_be_loaded(name):
    assert load_object(f"sitecluster.{name}").__name__ == name.rpartition(".")[2]


def test_a_scrapy_that_lacks_what_we_use_is_named_before_anything_is_built(monkeypatch):
    class Slot:
        def __init__(self):
            self.closing = self.nextcall = None

    monkeypatch.setattr(engine, "_Slot", Slot)
    with pytest.raises(ValueError, match=r"lacks the engine's _slot\.inprogress, which"):
        sitecluster.Addon().update_settings(Settings())


def test_our_scheduler_named_by_its_path_is_not_wrapped_in_itself():
    settings = Settings({"SCHEDULER": "sitecluster.crawl.scheduler.Scheduler"})
    sitecluster.Addon().update_settings(settings)
    assert settings[REPLACED_SCHEDULER] is None


def test_the_components_work_when_listed_by_hand(serve, crawl, tmp_path):
    run = crawl(
        serve(catalogue(20)),
        addon=False,
        dir=tmp_path / "job",
        SCHEDULER="sitecluster.crawl.scheduler.Scheduler",
        DOWNLOADER_MIDDLEWARES={"sitecluster.crawl.middlewares.CollectorMiddleware": 540},
        SPIDER_MIDDLEWARES={"sitecluster.crawl.middlewares.LinkMiddleware": 10},
    )
    assert (len(run.items), run.model.classify("/p/1").pattern) == (20, "/p/{int}")


def test_a_small_crawl_imports_neither_pyarrow_nor_scipy(serve, tmp_path):
    code = f"""
import sys
from sitecluster.api.crawling import crawl_here
crawl_here([{serve(catalogue(40)).url!r}], {{"dir": "run", "report": False}}, {{"AUTOTHROTTLE_ENABLED": False}}, lambda *counts: None)
assert not (heavy := {{"pyarrow", "scipy", "trafilatura"}} & sys.modules.keys()), heavy
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=ENVIRONMENT, check=True)
    assert (tmp_path / "run" / "model.json").is_file()
