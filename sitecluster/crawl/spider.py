"""The spider behind `sitecluster crawl`: it follows every link of a site, politely."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, Self
from urllib.parse import urldefrag, urljoin

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object
from scrapy.utils.sitemap import sitemap_urls_from_robots
from twisted.python.failure import Failure

from sitecluster.crawl.addon import Addon
from sitecluster.crawl.closing import results_written
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.requests import STEERABLE_KEY
from sitecluster.errors import InputError
from sitecluster.frontier.config import read_config
from sitecluster.inputs.fetching import USER_AGENT
from sitecluster.inputs.sitemaps import MAX_NESTING, parse_sitemap_bytes
from sitecluster.output.results import Results
from sitecluster.recent import Recent
from sitecluster.urls.acting import acts
from sitecluster.urls.parsing import joined_site, site_of, split_url

POLITE_SETTINGS = {
    "USER_AGENT": USER_AGENT,
    "ROBOTSTXT_OBEY": True,
    "AUTOTHROTTLE_ENABLED": True,
    "AUTOTHROTTLE_START_DELAY": 0.5,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": 2.0,
    "CONCURRENT_REQUESTS": 8,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "DOWNLOAD_TIMEOUT": 60,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}


def full_url(text: str) -> str:
    """A start URL as a person types it."""
    text = text.strip()
    url = (
        text
        if "://" in text
        else ("http://" if text.startswith(("localhost", "127.")) else "https://") + text
    )
    if not url.lower().startswith(("http://", "https://")) or not site_of(url) or " " in site_of(url):
        raise InputError(f"{text!r} is not an http or https URL")
    return url


def cause_of(failure: Failure) -> str:
    if response := getattr(failure.value, "response", None):
        return f"it answered with status {response.status}"
    return str(failure.value).rstrip(".") or type(failure.value).__name__


class SiteSpider(Spider):
    """`scrapy crawl site -a url=URL [-a sitemaps=1] [-a max_pages=N]`"""

    name = "site"

    def __init__(
        self, url: str | Sequence[str] = (), sitemaps: object = False, max_pages: object = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.start_urls = [full_url(text) for text in (url.split() if isinstance(url, str) else url)]
        if not self.start_urls:
            raise InputError("the spider needs a start URL: -a url=https://example.com/")
        self.results: Results | None = None
        self.failed_starts: dict[str, str] = {}
        self.sitecluster_max_pages = int(str(max_pages)) if max_pages else None
        self._with_sitemaps = str(sitemaps).lower() in ("1", "true", "yes")
        self._extractor = LinkExtractor()
        self._followed: Recent[str, bool] = Recent(30_000)

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        own = {
            "SITECLUSTER_KEEP_PAGES": 100,
            "SITECLUSTER_REPORT": True,
            "SITECLUSTER_SEARCH_CALLBACK": "parse",
        }
        settings.setdict(POLITE_SETTINGS | own, "command")
        if not settings["SITECLUSTER_TARGETS"]:
            settings.set("SITECLUSTER_MODE", "guard", "command")
        addons = settings.getdict("ADDONS")
        if Addon not in map(load_object, addons):
            settings.set("ADDONS", addons | {"sitecluster.Addon": 500}, "cmdline")
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        config = read_config(crawler.settings)
        spider._joins = config.joins
        spider._examples = config.targets.examples
        spider._sites = {spider._site(url) for url in spider.start_urls}
        crawler.signals.connect(spider._stay_on_site, signals.request_scheduled)
        crawler.signals.connect(spider._keep_results, results_written)
        return spider

    _joins: tuple[str, ...]
    _examples: tuple[str, ...]
    _sites: set[str]

    def _site(self, url: str) -> str:
        return joined_site(site_of(url), self._joins)

    def _stay_on_site(self, request: Request) -> None:
        """A redirect may not lead off the site or to an action, unless it is a start URL's."""
        if "redirect_times" not in request.meta or request.callback != self.parse:
            return
        if request.meta.get("is_start_request"):
            self._sites.add(self._site(request.url))
        elif self._site(request.url) not in self._sites or acts(split_url(request.url)):
            self._drop(
                request.meta["redirect_urls"][0], "not followed: it redirects off the site or to an action"
            )
            raise IgnoreRequest

    def _drop(self, url: str, reason: str) -> None:
        extension = CrawlExtension.of(self.crawler)
        with extension.boundary.around("listing a link"):
            extension.crawl.drop(url, reason, "not_followed")

    def _keep_results(self, results: Results) -> None:
        self.results = results

    async def start(self) -> AsyncIterator[Request]:
        examples = [url for url in self._examples if self._site(url) in self._sites]
        for url in (*examples, *self.start_urls):
            yield Request(url, self.parse, errback=self._start_failed)
        for robots in dict.fromkeys(
            urljoin(url, "/robots.txt") for url in self.start_urls if self._with_sitemaps
        ):
            yield Request(robots, self._parse_robots, meta={"handle_httpstatus_all": True})

    def _start_failed(self, failure: Failure) -> None:
        request = failure.request  # type: ignore[attr-defined]
        self.failed_starts[request.meta.get("redirect_urls", [request.url])[0]] = cause_of(failure)

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Request]:
        if isinstance(response, HtmlResponse) and hasattr(response.selector.root, "iter"):
            yield from self._follow([link.url for link in self._extractor.extract_links(response)], {})

    def _follow(self, urls: Sequence[str], meta: dict[str, Any]) -> Iterator[Request]:
        crawl = CrawlExtension.of(self.crawler).crawl
        for url in urls:
            url = urldefrag(url).url if "#" in url else url
            if self._site(url) not in self._sites or not url.startswith("http"):
                continue
            harmless = self._followed.get(url)
            if harmless is None:
                harmless = self._followed[url] = not acts(split_url(url))
                if not harmless:
                    self._drop(url, "not followed: the link acts (it logs out, deletes or fills a basket)")
            elif not crawl.wants_again(url):
                # Most links are repeats, and a request for each would double the crawl's CPU.
                continue
            if harmless:
                yield Request(url, self.parse, meta=meta)

    def _parse_robots(self, response: Response) -> Iterator[Request]:
        named = (
            list(sitemap_urls_from_robots(response.body, base_url=response.url))
            if response.status == 200
            else []
        )
        for url in named or [response.urljoin("/sitemap.xml")]:
            yield Request(url, self._parse_sitemap, errback=self._sitemap_failed, cb_kwargs={"depth": 1})

    def _sitemap_failed(self, failure: Failure) -> None:
        self.logger.warning("Cannot read the sitemap %s: %s", failure.request.url, cause_of(failure))  # type: ignore[attr-defined]

    def _parse_sitemap(self, response: Response, depth: int) -> Iterator[Request]:
        try:
            pages, children = parse_sitemap_bytes(response.body, response.url)
        except InputError as error:
            self.logger.warning("%s", error)
            return
        for url in children if depth < MAX_NESTING else ():
            yield Request(
                url, self._parse_sitemap, errback=self._sitemap_failed, cb_kwargs={"depth": depth + 1}
            )
        yield from self._follow(pages, {STEERABLE_KEY: True})
