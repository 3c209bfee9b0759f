"""Ordinary spiders and components that know nothing of sitecluster."""

import threading
import time
from dataclasses import dataclass
from urllib.parse import quote

import attrs
import scrapy
from scrapy.core.scheduler import Scheduler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.exceptions import DontCloseSpider
from scrapy.extensions.feedexport import BlockingFeedStorage, FeedExporter
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider
from scrapy.utils.asyncio import create_looping_call

from sitecluster.addon.spider import SiteSpider
from sitecluster.demo.server import Asked
from sitecluster.demo.shop import Shop
from sitecluster.steering.engine import learner


def products_of(response):
    return [{"name": name} for name in response.css("article.product h1::text").getall()]


class Follow(scrapy.Spider):
    name = "follow"

    def parse(self, response):
        if hasattr(response, "xpath"):
            yield from products_of(response)
            yield from response.follow_all(response.css("a::attr(href)").getall(), self.parse)


class BuiltIn(SiteSpider):
    def __init__(self, start_urls):
        super().__init__(url=start_urls)


class LearnsInAProcess(Follow):
    """As if its site were too large to be learned in a thread."""

    def __init__(self, **arguments):
        super().__init__(**arguments)
        learner._SMALL_SITE = 0


class LinksOnly(Follow):
    def parse(self, response):
        yield from response.follow_all(response.css("a.product::attr(href)").getall(), self.product)

    def product(self, response):
        yield from products_of(response)


class Priced(Follow):
    def parse(self, response):
        for item in products_of(response):
            yield item | {"price": response.css("article.product .price::text").get()}
        yield from response.follow_all(response.css("a::attr(href)").getall())


class Everything(Follow):
    """Yields an item for every page."""

    def parse(self, response):
        yield {
            "url": response.url,
            "seen": response.meta.get("sitecluster"),
            "title": response.css("h1::text").get(),
        }
        yield from response.follow_all(response.css("a::attr(href)").getall())


class Priorities(Follow):
    def parse(self, response):
        for href in response.css("a::attr(href)").getall():
            if "memory" in href:
                yield response.follow(
                    href, lambda response: {"live": response.url}, meta={"lock": threading.Lock()}
                )
            else:
                yield response.follow(
                    href, priority=100 if "urgent" in href else 0, dont_filter="again" in href
                )


class SharedItem(Follow):
    """Two requests fill one item, which works only if both get the very same object."""

    def parse(self, response):
        item = {"parts": []}
        for number in (1, 2):
            yield response.follow(f"/p/{number}", self.part, cb_kwargs={"item": item})

    def part(self, response, item):
        item["parts"].append(1)
        if len(item["parts"]) == 2:
            yield item


class Login(Follow):
    async def start(self):
        yield scrapy.Request(self.start_urls[0] + "login", self.sign_in)

    def sign_in(self, response):
        yield scrapy.FormRequest(response.url, formdata={"password": "open"}, callback=self.parse)


class ThreeSteps(Follow):
    def parse(self, response):
        for item in products_of(response):
            yield response.follow(
                f"/step/{response.url.split('/')[-1]}/1", self.step, cb_kwargs={"item": item}
            )
        yield from response.follow_all(response.css("a::attr(href)").getall())

    def step(self, response, item):
        yield response.follow(response.url[:-1] + "2", self.last, meta={"item": item})

    def last(self, response):
        yield response.meta["item"] | {"done": True}


class Api(Follow):
    def parse(self, response):
        yield response.follow("/api?page=1", self.api)
        yield from super().parse(response)

    def api(self, response):
        yield from response.json()["rows"]
        if onward := response.json()["next"]:
            yield response.follow(onward, self.api)


class Rules(CrawlSpider):
    name = "rules"
    rules = (Rule(LinkExtractor(allow=r"/p/\d+"), "parse_product", follow=True), Rule(LinkExtractor()))

    def parse_product(self, response):
        yield from products_of(response)


class Sitemap(SitemapSpider):
    name = "sitemap"

    def __init__(self, start_urls):
        super().__init__(sitemap_urls=[start_urls[0] + "sitemap.xml"])

    def parse(self, response):
        yield from products_of(response)


class Rendering(Follow):
    """Uses scrapy-playwright on its own."""

    async def start(self):
        yield scrapy.Request(self.start_urls[0], meta={"playwright": True})

    def parse(self, response):
        yield from products_of(response)
        yield from response.follow_all(response.css("a::attr(href)").getall(), meta={"playwright": True})


class ScrapyItem(scrapy.Item):
    name = scrapy.Field()
    template = scrapy.Field()


@dataclass
class DataItem:
    price: int
    template: str | None = None


@attrs.define
class AttrsItem:
    stock: int


class ItemKinds(Follow):
    def parse(self, response):
        if products_of(response):
            yield from ({"plain": 1}, ScrapyItem(name="x"), DataItem(3), AttrsItem(4))
        yield from response.follow_all(response.css("a::attr(href)").getall())


class Listening(Follow):
    """Counts the requests that the scheduler refuses."""

    async def start(self):
        self.crawler.signals.connect(self.refused, scrapy.signals.request_dropped)
        yield scrapy.Request(self.start_urls[0])

    def refused(self):
        self.crawler.stats.inc_value("own/refused")


class OwnScheduler(Scheduler):
    def enqueue_request(self, request):
        self.stats.inc_value("own/enqueued")
        return super().enqueue_request(request)


class PathOnlyFilter(RFPDupeFilter):
    def request_seen(self, request):
        return super().request_seen(request.replace(url=request.url.partition("?")[0]))


class ShopHandler:
    """Answers any host as the demo shop, for stored crawls, whose URLs cannot know a test's port."""

    lazy = False
    shop = Shop(30)

    @classmethod
    def from_crawler(cls, crawler):
        return cls()

    async def download_request(self, request):
        html = self.shop.answer(Asked("/" + request.url.split("/", 3)[3]))
        return HtmlResponse(request.url, status=200 if html else 404, body=html or "", encoding="utf-8")

    async def close(self):
        pass


class PathOnlyFingerprinter:
    def fingerprint(self, request):
        return request.url.partition("?")[0].encode()


class Faulty(Follow):
    """Breaks the function of sitecluster that the setting FAULT names, after its first few calls."""

    async def start(self):
        owner, _, name = self.settings["FAULT"].rpartition(".")
        owner = scrapy.utils.misc.load_object(owner)
        working, calls = getattr(owner, name), iter(range(5))

        def failing(*args, **kwargs):
            if next(calls, None) is None:
                raise ZeroDivisionError("a fault put in by the test")
            return working(*args, **kwargs)

        setattr(owner, name, failing)
        yield scrapy.Request(self.start_urls[0])


class Ticking(Follow):
    """Measures the longest stall of the event loop."""

    async def start(self):
        self.last = time.monotonic()
        create_looping_call(self.tick).start(0.02)
        yield scrapy.Request(self.start_urls[0], dont_filter=True)

    def tick(self):
        self.crawler.stats.max_value("own/longest_stall", time.monotonic() - self.last)
        self.last = time.monotonic()


class Other(Follow):
    name = "other"


class Fenced(Follow):
    allowed_domains = ["127.0.0.1"]


class Idling(Follow):
    """Stays open for two seconds after its last request."""

    async def start(self):
        self.crawler.signals.connect(self.idle, scrapy.signals.spider_idle)
        yield scrapy.Request(self.start_urls[0])

    def idle(self):
        self.crawler.stats.inc_value("own/idle")
        self.since = getattr(self, "since", time.monotonic())
        if time.monotonic() - self.since < 2:
            raise DontCloseSpider


class Carrying(Follow):
    """Gives every request the arguments in the setting CARRY."""

    async def start(self):
        yield scrapy.Request(self.start_urls[0], **self.settings.getdict("CARRY"))

    def parse(self, response, **kwargs):
        yield from products_of(response)
        yield from response.follow_all(
            response.css("a::attr(href)").getall(), **self.settings.getdict("CARRY")
        )


class Gateway:
    """Sends each request through /gateway, and gives the spider the URL that it asked for."""

    def process_request(self, request):
        if "/gateway?" not in request.url:
            address = "/".join(request.url.split("/")[:3]) + "/gateway?url=" + quote(request.url, safe="")
            return request.replace(url=address, meta=request.meta | {"asked": request.url})
        return None

    def process_response(self, request, response):
        return response.replace(url=request.meta["asked"])


class Uploaded(BlockingFeedStorage):
    """Stores a feed at its end, over any earlier one, as S3 does."""

    supported_modes = frozenset(("create", "overwrite"))

    def __init__(self, uri, *, feed_options=None):
        self.path = uri.removeprefix("upload://")
        self.mode = "xb" if feed_options.get("mode") == "create" else "wb"

    def _store_in_thread(self, file):
        file.seek(0)
        with open(self.path, self.mode) as stored:
            stored.write(file.read())


def twice(item):
    return [item, item]


class Unexported(Follow):
    """As under a Scrapy whose exporter no longer writes an item when it is called as today."""

    @classmethod
    def update_settings(cls, settings):
        FeedExporter.item_scraped = lambda self, item, spider: None


class OneUnfit(Follow):
    def parse(self, response):
        yield from super().parse(response)
        if response.url.endswith("/about"):
            yield {"name": b"JSON holds no bytes"}


class Again(Follow):
    """Asks for each product a second time, with the meta in the setting AGAIN."""

    def parse(self, response):
        yield from super().parse(response)
        if products_of(response):
            yield scrapy.Request(response.url, self.product, meta=self.settings.getdict("AGAIN"))

    def product(self, response):
        yield from products_of(response)


if hasattr(scrapy.dupefilters, "DiskDupeFilter"):

    class PathOnlyDiskFilter(scrapy.dupefilters.DiskDupeFilter):
        def request_seen(self, request):
            return super().request_seen(request.replace(url=request.url.partition("#")[0]))


class WithKwargs(Follow):
    """Its list tells each product's callback something."""

    def parse(self, response):
        for link in response.css("a"):
            if "/p/" in link.attrib["href"]:
                yield self.ask(response, link)
            else:
                yield response.follow(link)

    def ask(self, response, link):
        return response.follow(link, self.product, cb_kwargs={"teaser": link.css("::text").get()})

    def product(self, response, teaser):
        yield {"url": response.url, "teaser": teaser}


class WithMeta(WithKwargs):
    def ask(self, response, link):
        return response.follow(link, self.product, meta={"item": {"teaser": link.css("::text").get()}})

    def product(self, response):
        yield response.meta["item"] | {"url": response.url}


class LinksToP(Follow):
    """Yields each link to a product, and fetches none."""

    def parse(self, response):
        yield from ({"url": href} for href in response.css('a[href*="/p/"]::attr(href)').getall())


class Counting(BaseSpiderMiddleware):
    def get_processed_request(self, request, response):
        self.crawler.stats.inc_value("own/requests")
        return request
