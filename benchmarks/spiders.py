"""The spiders that the benchmarks run, each in a process of its own."""

import asyncio
import json
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterator
from math import log, sqrt
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.exceptions import CloseSpider
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import IGNORED_EXTENSIONS, LinkExtractor
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.spiders import CrawlSpider, Rule
from scrapy.utils.asyncio import create_looping_call

import sitecluster

SELECTORS = {
    "title": "title::text",
    "image": "meta[property='og:image']::attr(content)",
    "summary": "meta[name=description]::attr(content)",
}
BLOCKS = {"name": "h1", "price": ".price", "text": "article, .product-description"}


class Plain(Spider):
    """Follows every link, as spiders usually do."""

    name = "plain"
    extractor = LinkExtractor(allow=r"^http://127\.0\.0\.1:")

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Request]:
        if isinstance(response, HtmlResponse):
            yield from response.follow_all(self.extractor.extract_links(response))

    def closed(self, reason: str) -> None:
        print(self.crawler.stats.get_value("downloader/response_count"))


class ByHand(CrawlSpider):
    """What a person would write for a table: one rule for all links, and six selectors. A file stands for their regex."""

    name = "by-hand"
    allowed_domains = ("127.0.0.1",)

    def __init__(self, wanted_file: str, is_ours: bool = False, **arguments: Any) -> None:
        extractor = sitecluster.LinkExtractor() if is_ours else LinkExtractor()
        self.rules, self.wanted = (
            [Rule(extractor, self.read, follow=True)],
            set(Path(wanted_file).read_text().splitlines()),
        )
        super().__init__(**arguments)

    def read(self, response: Response) -> Iterator[dict[str, Any]]:
        if isinstance(response, HtmlResponse) and not self.wanted.isdisjoint(
            (response.url, unquote(response.url))
        ):
            yield (
                {"url": response.url}
                | {name: response.css(css).get() for name, css in SELECTORS.items()}
                | {
                    name: " ".join(response.css(css)[:1].xpath(".//text()").getall())
                    for name, css in BLOCKS.items()
                }
            )


class Lean(Spider):
    """Makes the same requests in the same order as Plain, without paying for each repeated link."""

    name = "lean"
    endings = tuple(f".{ending}" for ending in IGNORED_EXTENSIONS)

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.seen: set[str] = set()
        self.resolved: dict[tuple[str, str], str] = {}

    def new_links(self, response: Response) -> Iterator[tuple[str, Any]]:
        for anchor in response.selector.root.iter("a", "area") if isinstance(response, HtmlResponse) else ():
            href = anchor.get("href", "").strip().partition("#")[0]
            key = ("" if href.startswith(("/", "http")) else response.url, href)
            if key not in self.resolved:
                self.resolved[key] = urldefrag(urljoin(response.url, href)).url
            url = self.resolved[key]
            if (
                url not in self.seen
                and url.startswith("http://127.0.0.1:")
                and not url.partition("?")[0].lower().endswith(self.endings)
            ):
                self.seen.add(url)
                yield url, anchor

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Request]:
        return (Request(url) for url, _ in self.new_links(response))


class Bandit(Lean):
    """A sleeping bandit over the links' tag paths, after SB-CLASSIFIER. It is told which URLs are entities."""

    name = "bandit"
    entities_file: str

    async def start(self) -> AsyncIterator[Request]:
        self.entities = set(Path(self.entities_file).read_text().split())
        self.arms: dict[str, list[str]] = defaultdict(list)
        self.pulls: Counter[str] = Counter()
        self.rewards: Counter[str] = Counter()
        self.flying, self.chance = 1, random.Random(0)
        yield self.request(self.start_urls[0], "")

    def request(self, url: str, arm: str) -> Request:
        return Request(
            url, self.answered, errback=lambda failure: self.go_on(), cb_kwargs={"arm": arm}, dont_filter=True
        )

    def answered(self, response: Response, arm: str) -> Iterator[Request]:
        for url, anchor in self.new_links(response):
            if url in self.entities:
                self.rewards[arm] += 1
                self.flying += 1
                yield self.request(url, "")
            else:
                steps = [anchor, *anchor.iterancestors()]
                self.arms["/".join(f"{step.tag}.{step.get('class', '')}" for step in steps[:6])].append(url)
        yield from self.go_on()

    def go_on(self) -> Iterator[Request]:
        self.flying -= 1
        while self.flying < 8 and (awake := [arm for arm, urls in self.arms.items() if urls]):
            time_so_far = log(self.pulls.total() + 2)
            arm = max(
                awake,
                key=lambda a: (
                    self.rewards[a] / (self.pulls[a] + 1e-6)
                    + 2 * sqrt(2 * time_so_far / (self.pulls[a] + 1e-6))
                ),
            )
            self.pulls[arm] += 1
            self.flying += 1
            yield self.request(self.arms[arm].pop(self.chance.randrange(len(self.arms[arm]))), arm)


class Flood(Spider):
    """Queues many requests, keeps crawling, and prints its memory and the event loop's longest stall."""

    name = "flood"
    total: int
    hosts: int

    async def start(self) -> AsyncIterator[Request]:
        self.queued = self.after = 0
        self.stall, self.last = 0.0, time.perf_counter()
        create_looping_call(self.beat).start(0.002)
        yield Request("http://host0.test/")

    def beat(self) -> None:
        self.stall, self.last = max(self.stall, time.perf_counter() - self.last), time.perf_counter()

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Request]:
        self.after += self.queued >= self.total
        if self.after == 5:
            self.filling, self.stall = self.stall, 0.0
        if self.after == 2000:
            memory = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
            print(json.dumps({"filling": self.filling, "stall": self.stall, "memory": memory}), flush=True)
            raise CloseSpider
        for number in range(self.queued, min(self.queued + 100, self.total)):
            yield Request(
                f"http://host{number % self.hosts}.test/{('item', 'user', 'tag')[number % 3]}/{number}"
            )
        self.queued += 100


class Passing(BaseSpiderMiddleware):
    """A spider middleware of the user's that does nothing."""


class Latency:
    """A downloader middleware that makes every request take longer."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    @classmethod
    def from_crawler(cls, crawler: Any) -> "Latency":
        return cls(crawler.settings.getfloat("LATENCY"))

    async def process_request(self, request: Request) -> None:
        await asyncio.sleep(self.seconds)


class Canned:
    """A download handler with no network, which leaves only the engine's and the scheduler's cost."""

    lazy = False

    @classmethod
    def from_crawler(cls, crawler: Any) -> "Canned":
        return cls()

    async def download_request(self, request: Request) -> Response:
        kind = request.url.split("/")[3]
        words = "".join(chr(97 + int(digit)) for digit in request.url if digit.isdigit())
        return HtmlResponse(
            request.url, body=f"<div class='{kind}'><p>One more {kind} called x{words}</p></div>".encode()
        )

    async def close(self) -> None:
        pass


if __name__ == "__main__":
    quiet = {"LOG_LEVEL": "ERROR", "TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
    process = CrawlerProcess(quiet | {"CONCURRENT_REQUESTS": 8} | json.loads(sys.argv[2]))
    process.crawl(globals()[sys.argv[1]], **json.loads(sys.argv[3]))
    process.start()
