"""Each of Scrapy's spider classes, in a project that `scrapy startproject` made, keeps its items and saves requests."""

import json

import pytest

from sitecluster.demo.server import Answer
from tests.conftest import ENVIRONMENT, run_module
from tests.saved_files import sitemap
from tests.sites import catalogue

PRODUCTS, NOTES = 60, 6
SPIDERS = """
from scrapy import Request, Spider
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, CSVFeedSpider, Rule, SitemapSpider, XMLFeedSpider

HOME = {home!r}


class Pages:
    def product(self, response):
        if "/p/" in response.url:
            yield {{"url": response.url}}

    def page(self, response):
        yield from self.product(response)
        yield from response.follow_all(css="a", callback=self.page)


class Plain(Pages, Spider):
    name, start_urls, parse = "Spider", [HOME + "/"], Pages.page


class Crawl(Pages, CrawlSpider):
    name, start_urls = "CrawlSpider", [HOME + "/"]
    rules = [Rule(LinkExtractor(allow="/p/"), "product", follow=True), Rule()]


class Sitemap(Pages, SitemapSpider):
    name, sitemap_urls, sitemap_rules = "SitemapSpider", [HOME + "/sitemap.xml"], [("", "page")]


class Xml(Pages, XMLFeedSpider):
    name, start_urls, itertag = "XMLFeedSpider", [HOME + "/feed.xml"], "link"

    def parse_node(self, response, node):
        return Request(HOME + node.xpath("text()").get(), self.page)


class Csv(Pages, CSVFeedSpider):
    name, start_urls = "CSVFeedSpider", [HOME + "/feed.csv"]

    def parse_row(self, response, row):
        return Request(HOME + row["link"], self.page)
"""
# A later Scrapy and a plug-in, each with keys that no list knows.
TOMORROW = """
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.spiders import CrawlSpider

build = CrawlSpider._build_request
CrawlSpider._build_request = lambda *arguments: (own := build(*arguments)).replace(meta=own.meta | {"lineage": 1})


class Tracing(BaseSpiderMiddleware):
    def get_processed_request(self, request, response):
        return request.replace(meta=request.meta | {"trace": {"span": request.url}, "job": "one"})
"""


@pytest.fixture
def project(serve, tmp_path):
    """Run a spider of a new project, and give the number of its distinct items and of its requests."""
    paths = [f"/p/{n}" for n in range(PRODUCTS)]

    def typed(kind, text):
        return lambda: Answer(text(), headers={"Content-Type": kind})

    feeds = {
        "/sitemap.xml": typed("text/xml", lambda: sitemap(server.url + path for path in paths)),
        "/feed.xml": typed(
            "text/xml", lambda: f"<all>{''.join(f'<link>{path}</link>' for path in paths)}</all>"
        ),
        "/feed.csv": typed("text/csv", lambda: "\n".join(["link", *paths])),
    }
    server = serve(catalogue(PRODUCTS, notes=NOTES, routes=feeds))
    assert run_module("scrapy", ["startproject", "shop", "."], tmp_path).returncode == 0
    (tmp_path / "shop" / "spiders" / "all.py").write_text(SPIDERS.format(home=server.url))
    (tmp_path / "tomorrow.py").write_text(TOMORROW)
    with (tmp_path / "shop" / "settings.py").open("a") as settings:
        settings.write(
            'ADDONS = {"sitecluster.Addon": 500}\nSITECLUSTER_TARGETS = "items"\nDOWNLOAD_DELAY = 0\n'
        )
        settings.write("TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False\n")

    def run(spider, *options):
        server.log.clear()
        done = run_module("scrapy", ["crawl", spider, "-o", "items.json", *options], tmp_path, ENVIRONMENT)
        assert done.returncode == 0, done.stderr[-3000:]
        assert not [line for line in done.stderr.splitlines() if "Traceback" in line or "Warning:" in line]
        return len({item["url"] for item in json.loads((tmp_path / "items.json").read_text())}), len(
            server.log
        )

    return run


def assert_whole_in_under_half(items, requests):
    assert items == PRODUCTS
    assert requests < PRODUCTS * (1 + NOTES) / 2


@pytest.mark.parametrize(
    "spider", ["Spider", "CrawlSpider", "SitemapSpider", "XMLFeedSpider", "CSVFeedSpider"]
)
def test_a_spider_class_is_steered(project, spider):
    assert_whole_in_under_half(*project(spider))


def test_keys_that_a_later_scrapy_or_a_plug_in_adds_are_not_the_users(project):
    options = ("-s", 'SPIDER_MIDDLEWARES={"tomorrow.Tracing": 500}', "-s", "SITECLUSTER_DIR=job")
    _, before_the_pause = project("CrawlSpider", *options, "-s", "CLOSESPIDER_PAGECOUNT=8")
    items, requests = project("CrawlSpider", *options)
    assert_whole_in_under_half(items, before_the_pause + requests)
