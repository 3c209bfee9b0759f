"""The spider behind `sitecluster crawl`: it follows every link of a site, politely."""

from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, Self
from urllib.parse import urljoin

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Headers, HtmlResponse, Response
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
from sitecluster.pages.links import links_in, resolve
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


_USUAL_SITEMAPS = (
    "/sitemap.xml",
    "/sitemap_index.xml",
    "/sitemap-index.xml",
    "/sitemap.xml.gz",
    "/sitemap.txt",
)
# Breaking off a download costs the connection, which is dearer than a file this small.
_SMALL_FILE = 64 << 10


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
    sitecluster_is_own = True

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
        crawler.signals.connect(spider._spare_large_files, signals.headers_received)
        crawler.signals.connect(spider._keep_results, results_written)
        return spider

    _joins: tuple[str, ...]
    _examples: tuple[str, ...]
    _sites: set[str]

    def _site(self, url: str) -> str:
        return joined_site(site_of(url), self._joins)

    def _why_not_follow(self, url: str) -> str | None:
        extension = CrawlExtension.find(self.crawler)
        if self._site(url) not in self._sites:
            return (
                None if extension and extension.crawl.is_kept(url, by_host=True) else "it is on another site"
            )
        if acts(split_url(url)) and not (extension and extension.crawl.is_kept(url)):
            return "the link acts (it logs out, deletes or fills a basket); a keep rule would follow it"
        return None

    def _stay_on_site(self, request: Request) -> None:
        """A redirect may not lead off the site or to an action, unless it is a start URL's."""
        if "redirect_times" not in request.meta or request.callback not in (self.parse, self._parse_start):
            return
        if request.meta.get("is_start_request"):
            self._sites.add(self._site(request.url))
        elif reason := self._why_not_follow(request.url):
            self._list(request.meta["redirect_urls"][0], "it redirects off the site or to an action")
            self._list(request.url, reason)
            raise IgnoreRequest

    def _list(self, url: str, reason: str) -> None:
        if extension := CrawlExtension.find(self.crawler):
            extension.list_unfollowed(url, reason)

    def _spare_large_files(self, headers: Headers, body_length: object, request: Request) -> None:
        """Only the response's type tells a file from a page, and a file's body is of no use here."""
        is_page = b"html" in (headers.get("Content-Type") or b"html").lower()
        is_small = isinstance(body_length, int) and 0 <= body_length < _SMALL_FILE
        if request.callback == self.parse and not is_page and not is_small:
            raise StopDownload(fail=False)

    def _keep_results(self, results: Results) -> None:
        self.results = results

    async def start(self) -> AsyncIterator[Request]:
        examples = [url for url in self._examples if self._site(url) in self._sites]
        for url in dict.fromkeys((*examples, *self.start_urls)):
            is_home = self._with_sitemaps and url in self.start_urls
            yield Request(url, self._parse_start if is_home else self.parse, errback=self._start_failed)

    def _parse_start(self, response: Response) -> Iterator[Request]:
        """The sitemaps are looked for only now, when it is known where the site has moved to."""
        yield from self.parse(response)
        yield self._ask_for_robots(response.url)

    def _start_failed(self, failure: Failure) -> Iterator[Request]:
        request = failure.request  # type: ignore[attr-defined]
        self.failed_starts[request.meta.get("redirect_urls", [request.url])[0]] = cause_of(failure)
        if self._with_sitemaps and hasattr(failure.value, "response"):
            yield self._ask_for_robots(request.url)

    def parse(self, response: Response, **kwargs: Any) -> Iterator[Request]:
        if isinstance(response, HtmlResponse) and hasattr(root := response.selector.root, "iter"):
            yield from self._follow(list(dict.fromkeys(links_in(root, response.url, response.encoding))), {})

    def _follow(self, urls: Sequence[str], meta: dict[str, Any]) -> Iterator[Request]:
        extension = CrawlExtension.find(self.crawler)
        for url in urls:
            is_followed = self._followed.get(url)
            if is_followed is None:
                if reason := self._why_not_follow(url):
                    self._list(url, reason)
                is_followed = self._followed[url] = reason is None
            elif not (extension and extension.crawl.wants_again(url)):
                # Most links are repeats, and a request for each would double the crawl's CPU.
                continue
            if is_followed:
                yield Request(url, self.parse, meta=meta)

    def _ask_for_robots(self, url: str) -> Request:
        return Request(urljoin(url, "/robots.txt"), self._parse_robots, errback=self._guess_sitemap)

    def _parse_robots(self, response: Response) -> Iterator[Request]:
        named = list(sitemap_urls_from_robots(response.body, base_url=response.url))
        for url in named:
            yield Request(url, self._parse_sitemap, errback=self._sitemap_failed, cb_kwargs={"depth": 1})
        if not named:
            yield from self._guess_after(response.meta.get("redirect_urls", [response.url])[0])

    def _guess_sitemap(self, failure: Failure) -> Iterator[Request]:
        request = failure.request  # type: ignore[attr-defined]
        return self._guess_after(request.meta.get("redirect_urls", [request.url])[0])

    def _guess_after(self, tried: str) -> Iterator[Request]:
        """Ask for the next of the usual names."""
        names, path = ("/robots.txt", *_USUAL_SITEMAPS), split_url(tried).path
        for name in names[names.index(path) + 1 :][:1]:
            arguments = {"depth": 1, "is_guess": True}
            yield Request(
                urljoin(tried, name), self._parse_sitemap, errback=self._guess_sitemap, cb_kwargs=arguments
            )
        if path == names[-1]:
            self.logger.warning(
                "Found no sitemap: robots.txt names none, and %s are none", ", ".join(_USUAL_SITEMAPS)
            )

    def _sitemap_failed(self, failure: Failure) -> None:
        self.logger.warning("Cannot read the sitemap %s: %s", failure.request.url, cause_of(failure))  # type: ignore[attr-defined]

    def _parse_sitemap(self, response: Response, depth: int, is_guess: bool = False) -> Iterator[Request]:
        try:
            pages, children = parse_sitemap_bytes(response.body, response.url)
        except InputError as error:
            if not is_guess or not isinstance(response, HtmlResponse):
                self.logger.warning("%s", error)
            if is_guess:
                yield from self._guess_after(response.meta.get("redirect_urls", [response.url])[0])
            return
        for url in children:
            if depth < MAX_NESTING:
                yield Request(
                    url, self._parse_sitemap, errback=self._sitemap_failed, cb_kwargs={"depth": depth + 1}
                )
            else:
                self._list(url, f"sitemaps are nested more than {MAX_NESTING} deep")
        pages = list(filter(None, (resolve(response.url, url.partition("#")[0]) for url in pages)))
        if elsewhere := [url for url in pages if self._site(url) not in self._sites]:
            self.logger.warning(
                "The sitemap %s lists %d pages on another site, such as %s. They are in skipped.tsv; to fetch "
                "them, give that site as a start URL too",
                response.url,
                len(elsewhere),
                elsewhere[0],
            )
        yield from self._follow(pages, {STEERABLE_KEY: True})
