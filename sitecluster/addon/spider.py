"""The spider behind `sitecluster crawl`: it follows every link of a site, politely."""

from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import chain
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object
from twisted.python.failure import Failure
from w3lib.url import safe_url_string

from sitecluster.addon.addon import Addon
from sitecluster.addon.api_views import MAY_BE_JSON, ApiViewMiddleware
from sitecluster.addon.closing import results_written
from sitecluster.addon.following import cause_of
from sitecluster.addon.list_steps import headers_for
from sitecluster.addon.lists import ListFollower
from sitecluster.addon.sitemaps import SitemapFollower
from sitecluster.crawl.access import Access
from sitecluster.crawl.extension import page_of
from sitecluster.crawl.manners import RobotsUnreadError
from sitecluster.crawl.requests import (
    JSON_KEY,
    KEEP_KEY,
    first_url,
    is_json_answer,
)
from sitecluster.errors import InputError
from sitecluster.inputs.fetching import USER_AGENT
from sitecluster.inputs.sites import full_url, read_sites
from sitecluster.output.results import Results
from sitecluster.page.frameworks import addresses_in, addresses_like, data_file_of, may_hold_data
from sitecluster.page.links import resolve
from sitecluster.page.page import Page
from sitecluster.steering.config import read_config

POLITE_SETTINGS = {
    "USER_AGENT": USER_AGENT,
    "ROBOTSTXT_OBEY": True,
    "AUTOTHROTTLE_ENABLED": True,
    "AUTOTHROTTLE_START_DELAY": 0.5,
    "AUTOTHROTTLE_TARGET_CONCURRENCY": 2.0,
    "CONCURRENT_REQUESTS": 8,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "DOWNLOAD_TIMEOUT": 60,
    "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}


# Each site still gets only as many as POLITE_SETTINGS allow.
_REQUESTS_TO_MANY_SITES = 32
# Breaking off a download costs the connection, which is dearer than a file this small.
_SMALL_FILE = 64 << 10


def start_with(access: Access, urls: Sequence[str]) -> list[str]:
    """Give the start URLs' sites their credentials, and the URLs back without them."""
    plain = [safe_url_string(access.add_start(url)) for url in urls]
    access.named_urls.update(plain)
    if why := access.credentials.why_unusable(plain[0]):
        raise InputError(f"the cookie file is of no use: {why}; log in again, and save it anew")
    return plain


class SiteSpider(ListFollower, SitemapFollower):
    """`scrapy crawl site -a url=URL [-a sitemaps=1|0] [-a max_pages=N] [-a data=BODY]`"""

    name = "site"
    sitecluster_is_own = True

    def __init__(
        self,
        url: str | Sequence[str] = (),
        sitemaps: object = None,
        max_pages: object = None,
        data: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.start_urls = [full_url(text) for text in (url.split() if isinstance(url, str) else url)]
        self._body = data
        self.results: Results | None = None
        self.failed_starts: dict[str, str] = {}
        self.sitecluster_max_pages = int(str(max_pages)) if max_pages else None
        self._sitemaps = None if sitemaps is None else str(sitemaps).lower() in ("1", "true", "yes")

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        required = {
            "SITECLUSTER_KEEP_PAGES": 100,
            "SITECLUSTER_REPORT": True,
            "SITECLUSTER_SEARCH_CALLBACK": "parse",
        }
        settings.setdict(POLITE_SETTINGS | required, "command")
        if not settings["SITECLUSTER_TARGETS"] and not settings["SITECLUSTER_FIELDS"]:
            settings.set("SITECLUSTER_MODE", "guard", "command")
        if settings["SITECLUSTER_SITES"]:
            settings.set("CONCURRENT_REQUESTS", _REQUESTS_TO_MANY_SITES, "command")
        # Beside Scrapy's retries, and so before the crawl sees an answer.
        middlewares = {ApiViewMiddleware: 548} | settings.getdict("DOWNLOADER_MIDDLEWARES")
        settings.set("DOWNLOADER_MIDDLEWARES", middlewares, "cmdline")
        addons = settings.getdict("ADDONS")
        if Addon not in map(load_object, addons):
            settings.set("ADDONS", addons | {"sitecluster.Addon": 500}, "cmdline")
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        access = spider._access = Access.of(crawler)
        config = read_config(crawler.settings)
        listed = read_sites(config.sites_file, spider.logger.warning)
        if not (urls := list(dict.fromkeys((*spider.start_urls, *listed)))):
            raise InputError("the spider needs a start URL: -a url=https://example.com/")
        spider.start_urls = start_with(access, urls)
        spider._only_pages_apis = config.records and (
            not config.mode.seeks_targets or set(config.targets.examples) <= set(spider.start_urls)
        )
        # A refresh compares a page as it comes, before its data file could.
        spider._wants_data_files = config.records and not config.refresh
        spider._examples = config.targets.examples
        spider._with_sitemaps = config.mode.seeks_targets if spider._sitemaps is None else spider._sitemaps
        crawler.signals.connect(spider._spare_large_files, signals.headers_received)
        crawler.signals.connect(spider._keep_results, results_written)
        return spider

    _with_sitemaps: bool
    _wants_data_files: bool

    def _spare_large_files(self, headers: Headers, body_length: object, request: Request) -> None:
        """Only the response's type tells a file from a page, and a file's body is of no use here."""
        kind = (headers.get("Content-Type") or b"html").lower()
        is_page = b"html" in kind or (
            MAY_BE_JSON.search(kind) and request.meta.keys() & {JSON_KEY, "is_start_request"}
        )
        is_small = isinstance(body_length, int) and 0 <= body_length < _SMALL_FILE
        if request.callback == self.parse and not is_page and not is_small:
            raise StopDownload(fail=False)

    def _keep_results(self, results: Results) -> None:
        self.results = results

    async def start(self) -> AsyncIterator[Request]:
        examples = [url for url in self._examples if self._access.gate.is_on_site(url)]
        starts = set(self.start_urls)
        for url in dict.fromkeys((*examples, *self.start_urls)):
            is_home = self._with_sitemaps and url in starts
            request = Request(url, self._parse_start if is_home else self.parse, errback=self._start_failed)
            is_posted = self._body and url in starts
            yield (
                request.replace(method="POST", body=self._body, headers=headers_for(self._body))
                if is_posted
                else request
            )

    def _parse_start(self, response: Response) -> Iterator[Request]:
        """The sitemaps are looked for only now, when it is known where the site has moved to."""
        yield from self.parse(response)
        yield from self._look_for_sitemaps(response.url)

    def _start_failed(self, failure: Failure) -> Iterator[Request]:
        request = failure.request  # type: ignore[attr-defined]
        if isinstance(failure.value, RobotsUnreadError):
            return
        self.failed_starts[first_url(request)] = cause_of(failure)
        if self._with_sitemaps and hasattr(failure.value, "response"):
            yield from self._look_for_sitemaps(request.url)

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Request]:
        if is_json_answer(response) and (
            response.meta.get("is_start_request") or response.meta.get(JSON_KEY)
        ):
            yield from self._parse_api(response)
        elif page := page_of(response):
            yield from self._follow_page(response, page)
            yield from self._follow_api(response, page)
            if b"__VIEWSTATE" in response.body:
                yield from self._follow_postback(page, **kwargs)

    def _follow_page(self, response: Response, page: Page) -> Iterator[Request]:
        yield from self._follow(page.links, {}, page.actions)
        if may_hold_data(response.body):
            yield from self._follow_data(response, page)

    def _follow_data(self, response: Response, page: Page) -> Iterator[Request]:
        """Follow the links in a framework's data, and ask for a target's data file."""
        # Where a page links to entities itself, the slugs in its data are no guide.
        folders = ((url, url.rpartition("/")[0].split("/", 3)[-1] + "/") for url in self._examples)
        beside = next((url for url, folder in folders if folder.encode() not in response.body), "")
        found = chain(
            addresses_in(page.data, beside), *(addresses_like(page.data, url) for url in self._examples)
        )
        links = (resolve(page.url, address.partition("#")[0]) for address in found)
        yield from self._follow(filter(self._access.gate.is_on_site, filter(None, links)), {})
        if (
            self._wants_data_files
            and (flight := self._flight_of(response))
            and flight.may_be_a_target
            and (file := data_file_of(page.root, page.url))
        ):
            yield from self._follow([file], {JSON_KEY: True, KEEP_KEY: True})
