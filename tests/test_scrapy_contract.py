"""What sitecluster assumes of Scrapy beyond its documented API. A release that breaks an assumption fails here."""

import asyncio
import json
import re
import tomllib
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest
import scrapy
from packaging.requirements import Requirement
from scrapy import Request, Spider, dupefilters
from scrapy.core.scheduler import Scheduler
from scrapy.extensions.feedexport import FileFeedStorage
from scrapy.http import HtmlResponse
from scrapy.spiders import CrawlSpider, Rule
from scrapy.utils.request import RequestFingerprinter

from sitecluster.crawl import compat
from sitecluster.crawl.fingerprints import UrlShortcut
from sitecluster.crawl.meta_keys import is_option
from sitecluster.crawl.requests import deserialise, serialise
from sitecluster.errors import InputError
from tests.conftest import ROOT
from tests.sites import catalogue

URL = "http://shop.example/a"
# Scrapy's source names these too, but no spider sets them on a request for a page.
NOT_OPTIONS_OF_A_PAGE = {"body_file", "cached_response", "is_secure", "site", "is_robotstxt_request"}


def test_the_installed_scrapy_is_in_the_stated_range():
    requirements = map(
        Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
    (stated,) = (own.specifier for own in requirements if own.name == "scrapy")
    assert {own.operator for own in stated} == {">=", "<"}
    assert version("scrapy") in stated


def test_every_key_that_scrapy_reads_in_meta_is_known_as_its_own():
    reading = re.compile(r'meta(?:\.(?:get|pop|setdefault)\(|\[)"(\w+)"|"(\w+)" (?:not )?in [\w.]*meta\b')
    sources = (path.read_text() for path in Path(scrapy.__file__).parent.rglob("*.py"))
    keys = {"".join(groups) for source in sources for groups in reading.findall(source)}
    assert {"dont_redirect", "proxy"} <= keys
    assert (
        not {key for key in keys - compat.keys_of_stock_requests() if not is_option(key)}
        - NOT_OPTIONS_OF_A_PAGE
    )


def test_the_rules_of_a_crawl_spider_give_requests_with_only_stock_keys():
    page = HtmlResponse(URL, body=b'<a href="/b">b</a>', encoding="utf-8", request=Request(URL))
    (request,) = compat.requests_by_rules(CrawlSpider("rules", rules=[Rule()]), page)
    assert request.url == "http://shop.example/b"
    assert {"rule"} <= request.meta.keys() <= compat.keys_of_stock_requests()


@pytest.mark.parametrize("meta", [{"a": 1}, {"a": [1]}])
def test_a_stored_request_keeps_all_that_scrapys_queues_keep(meta):
    spider = Spider("any")
    request = Request(URL, spider.parse, meta=meta, headers={"x-key": "1"}, priority=3).replace()
    restored = deserialise(serialise(request, spider)[0], URL, 3, spider)
    assert restored.to_dict(spider=spider) == request.to_dict(spider=spider)


@pytest.mark.parametrize(
    "meta", [{}, {"depth": 1}, {"verbatim_url": True}, {"download_handler": "other"}, {"of_tomorrow": 1}]
)
def test_the_url_decides_what_is_a_duplicate_only_where_the_fingerprinter_agrees(meta, monkeypatch):
    today = RequestFingerprinter.fingerprint
    monkeypatch.setattr(
        RequestFingerprinter,
        "fingerprint",
        lambda self, request: today(self, request) + str(request.meta.get("of_tomorrow")).encode(),
    )
    fingerprinter, url = RequestFingerprinter(), URL + "?b=1&a=2"
    shortcut = UrlShortcut(SimpleNamespace(request_fingerprinter=fingerprinter), has_custom_filter=False)
    is_same = fingerprinter.fingerprint(Request(url, meta=meta)) == fingerprinter.fingerprint(Request(url))
    assert shortcut.url_of(Request(url + "#top", meta=meta)) == (url if is_same else None)


@pytest.mark.parametrize("name", ["RFPDupeFilter", "DiskDupeFilter"])
def test_the_fingerprints_of_a_paused_job_are_read(tmp_path, name):
    if not hasattr(dupefilters, name):
        pytest.skip(f"this Scrapy has no {name}")
    paused = getattr(dupefilters, name)(str(tmp_path))
    paused.request_seen(Request(URL))
    paused.close("shutdown")
    assert list(compat.fingerprints_in(tmp_path)) == [RequestFingerprinter().fingerprint(Request(URL))]


def test_a_filter_that_remembers_elsewhere_is_refused(monkeypatch):
    compat.check_diverting()
    seen = set()
    monkeypatch.setattr(
        dupefilters.RFPDupeFilter,
        "request_seen",
        lambda self, request: request.url in seen or seen.add(request.url),
    )
    with pytest.raises(InputError, match="DUPEFILTER_CLASS where a resumed crawl would lose pages"):
        compat.check_diverting()


def test_only_the_class_that_queues_can_promise_to_skip_the_filter_once():
    class Inheriting(Scheduler):
        pass

    class Overriding(Scheduler):
        def enqueue_request(self, request):
            return False

    is_supported = getattr(Scheduler, "supports_skip_dupefilter_once", False)
    assert compat.skips_filter_once(Inheriting(None)) is is_supported
    assert not compat.skips_filter_once(Overriding(None))


def test_a_local_feed_names_its_path_and_its_mode():
    storage = FileFeedStorage("file:///tmp/a.json", feed_options={"overwrite": True})
    assert (storage.path, storage.write_mode, FileFeedStorage("a.json").write_mode) == (
        "/tmp/a.json",
        "wb",
        "ab",
    )


class Inspecting(Spider):
    """Reports what compat.py sees of a running engine."""

    name = "inspecting"

    def report(self, name, value):
        self.crawler.stats.set_value(f"seen/{name}", value)

    def on_idle(self):
        self.crawler.stats.inc_value("seen/idle")

    async def parse(self, response):
        crawler = self.crawler
        self.request = response.request
        self.report("in progress", self.request in compat.requests_in_progress(crawler))
        self.report("closing early", compat.is_closing(crawler))
        crawler.signals.connect(self.on_idle, scrapy.signals.spider_idle)
        self.report("listener", self.on_idle in list(compat.listeners(crawler, scrapy.signals.spider_idle)))

        first, second = compat.feed_slots(crawler)
        taken = [slot.uri async for slot, _ in compat.export_to(crawler, first.uri_template, [{"a": 1}])]
        self.report("exported", [taken == [first.uri], first.itemcount, second.itemcount])
        self.report("unopened", compat.unopened_feeds(crawler))

        asked = []
        crawler.signals.connect(count := lambda: asked.append(1), scrapy.signals.scheduler_empty)
        await asyncio.sleep(0.2)
        asked.clear()
        compat.wake_engine(crawler)
        await asyncio.sleep(0.2)
        self.report("woken", bool(asked and count))

        key, slot = compat.download_limits(crawler, self.request)
        self.report("limits", [key, slot.concurrency, 0 < slot.download_delay() < 0.002])
        await crawler.engine.download_async(Request(response.url, cookies={"a": "1"}))
        compat.clear_cookies(crawler)
        self.report(
            "cookies",
            "Cookie" in (await crawler.engine.download_async(Request(response.url))).request.headers,
        )

        compat.pause_download_slot(crawler, self.request, 1)
        before = asyncio.get_running_loop().time()
        await crawler.engine.download_async(Request(response.url))
        self.report("paused", asyncio.get_running_loop().time() - before > 0.9)

    def closed(self, reason):
        self.report("in progress late", self.request in compat.requests_in_progress(self.crawler))
        self.report("closing late", compat.is_closing(self.crawler))


def test_a_running_engine_is_as_compat_takes_it_to_be(serve, crawl, tmp_path):
    feeds = {name: {"format": "json"} for name in ("first.json", "second.json")}
    run = crawl(
        serve(catalogue(10)), f"{__name__}.Inspecting", addon=False, FEEDS=feeds, DOWNLOAD_DELAY=0.001
    )
    assert {name[5:]: value for name, value in run.stats.items() if name.startswith("seen/")} == {
        "in progress": True,
        "closing early": False,
        "listener": True,
        "exported": [True, 1, 0],
        "unopened": [],
        "woken": True,
        "limits": ["127.0.0.1", 8, True],
        "cookies": False,
        "paused": True,
        "idle": 1,
        "in progress late": False,
        "closing late": True,
    }
    assert [json.loads((tmp_path / name).read_text()) for name in feeds] == [[{"a": 1}], []]
