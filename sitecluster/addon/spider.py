"""The spider behind `sitecluster crawl`: it follows every link of a site, politely."""

import re
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, Self
from urllib.parse import urljoin

from protego import Protego
from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object
from twisted.python.failure import Failure
from w3lib.url import safe_url_string

from sitecluster.addon.addon import Addon
from sitecluster.addon.api_paging import ACCEPT_JSON, ApiStep, State, ask_for, headers_for, readable_text
from sitecluster.addon.api_views import MAY_BE_JSON, ApiViewMiddleware
from sitecluster.addon.closing import results_written
from sitecluster.addon.postbacks import postback_for
from sitecluster.crawl.access import Access
from sitecluster.crawl.extension import CrawlExtension, page_of
from sitecluster.crawl.gate import ANYWHERE
from sitecluster.crawl.manners import MannersMiddleware, RobotsUnreadError
from sitecluster.crawl.requests import (
    FOUND_API,
    IS_WHOLE,
    JSON_KEY,
    KEEP_KEY,
    STEERABLE_KEY,
    first_url,
    is_json_answer,
)
from sitecluster.errors import InputError
from sitecluster.hashing import text_number
from sitecluster.inputs.fetching import USER_AGENT
from sitecluster.inputs.sitemaps import MAX_NESTING, parse_sitemap_bytes
from sitecluster.inputs.sites import full_url, read_sites
from sitecluster.output.results import Results
from sitecluster.page.acting import Actions
from sitecluster.page.api_pages import Ask
from sitecluster.page.frameworks import addresses_in, addresses_like, data_file_of, page_of_data_file
from sitecluster.page.links import resolve
from sitecluster.page.page import Page
from sitecluster.page.scripted import endpoints_in, loads_its_list
from sitecluster.page.text import spaced_text_of
from sitecluster.recent import Recent
from sitecluster.steering.config import read_config
from sitecluster.urls.parsing import site_of, split_url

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
}


_USUAL_SITEMAPS = (
    "/sitemap.xml",
    "/sitemap_index.xml",
    "/sitemap-index.xml",
    "/sitemap.xml.gz",
    "/sitemap.txt",
)
# Each site still gets only as many as POLITE_SETTINGS allow.
_REQUESTS_TO_MANY_SITES = 32
# Breaking off a download costs the connection, which is dearer than a file this small.
_SMALL_FILE = 64 << 10
_MAY_NAME_AN_API = re.compile(
    rb"fetch\(|hx-get|\.ajax\(|axios|\.getJSON|data-[\w-]*(?:url|href|endpoint|api|next)"
)
_HAS_FRAMEWORK_DATA = re.compile(
    rb"__(?:NEXT_DATA|next_f|NUXT|[A-Z_]{3,20}STATE|[A-Z_]{3,20}DATA|remix|reactRouter|sveltekit|_gatsby)|<astro-island|ng-state"
)


def start_with(access: Access, urls: Sequence[str]) -> list[str]:
    """Give the start URLs' sites their credentials, and the URLs back without them."""
    plain = [safe_url_string(access.add_start(url)) for url in urls]
    access.named_urls.update(plain)
    if why := access.credentials.why_unusable(plain[0]):
        raise InputError(f"the cookie file is of no use: {why}; log in again, and save it anew")
    return plain


def cause_of(failure: Failure) -> str:
    if response := getattr(failure.value, "response", None):
        return f"it answered with status {response.status}"
    return str(failure.value).rstrip(".") or type(failure.value).__name__


def _note_api_step(extension: CrawlExtension, response: Response, step: ApiStep, state: State) -> None:
    is_wrong = response.status >= 400 or (step.was_a_try and not step.has_news)
    if is_wrong and (lease := extension.in_flight.lease_behind(response)):
        # A wrong guess is no failure of the site's, and its rows are none of the list's.
        extension.crawl.refuse(lease, None)
    if step.has_news and "page" in state:
        extension.script_hint.explain(state["page"])


class SiteSpider(Spider):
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
        self._followed: Recent[str, bool] = Recent(30_000)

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

    _access: Access
    _with_sitemaps: bool
    _only_pages_apis: bool
    _wants_data_files: bool
    _examples: tuple[str, ...]

    @property
    def _extension(self) -> CrawlExtension | None:
        return CrawlExtension.find(self.crawler)

    def _list(self, url: str, reason: str) -> None:
        if self._extension:
            self._extension.list_unfollowed(url, reason)

    def _doubt(self, sentence: str) -> None:
        if extension := CrawlExtension.find(self.crawler):
            extension.crawl.state.log.doubt(site_of(self.start_urls[0]), sentence)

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
            yield from self._follow(page.links, {}, page.actions)
            if _HAS_FRAMEWORK_DATA.search(response.body):
                yield from self._follow_data(response, page)
            yield from self._follow_api(response, page)
            if b"__VIEWSTATE" in response.body:
                yield from self._follow_postback(page, **kwargs)

    def _follow_postback(self, page: Page, number: int = 1, before: int = 0) -> Iterator[Request]:
        """`before` is a digest of the last page's text."""
        shown = text_number(spaced_text_of(page.root))
        arguments = {"number": number + 1, "before": shown}
        request = postback_for(
            page, number + 1, callback=self.parse, errback=self._postback_failed, cb_kwargs=arguments
        )
        if shown == before:
            self._doubt(
                f"The pager of {page.url} gave page {number - 1} again, so the list was not read to its end."
            )
        elif request:
            yield request

    def _postback_failed(self, failure: Failure) -> None:
        request = failure.request  # type: ignore[attr-defined]
        self._doubt(
            f"Page {request.cb_kwargs['number']} of the list at {request.url} was not read: {cause_of(failure)}."
        )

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
            and self._is_a_target(response)
            and (file := data_file_of(page.root, page.url))
        ):
            yield from self._follow([file], {JSON_KEY: True, KEEP_KEY: True})

    def _follow_api(self, response: Response, page: Page) -> Iterator[Request]:
        """Ask the API that a page's scripts load its list from."""
        if found := response.meta.get(FOUND_API):
            link = [found["key"], found["before"], found["after"]]
            state = {"is_whole": False, "link": link, "rendered": response.url}
            yield from self._ask_api(Ask(found["url"], found["body"], is_guess=True), state)
        elif "playwright" not in response.flags and _MAY_NAME_AN_API.search(response.body):
            for url in endpoints_in(page) if loads_its_list(page.root) else ():
                yield from self._ask_api(Ask(url, is_guess=True), {"is_whole": False, "page": response.url})

    def _is_a_target(self, response: Response) -> bool:
        extension = CrawlExtension.find(self.crawler)
        lease = extension and extension.in_flight.lease_behind(response)
        flight = extension and lease and extension.crawl.flights.get(lease)
        return bool(flight and flight.may_be_a_target)

    def _ask_api(self, ask: Ask, state: State) -> Iterator[Request]:
        if reason := self._access.gate.why_not(ask.url):
            self._list(ask.url, reason)
        else:
            yield ask_for(ask, self._parse_api, state).replace(errback=self._api_failed)

    def _api_failed(self, failure: Failure) -> Iterator[Request]:
        """A try may break the server, and the next one work."""
        request = failure.request  # type: ignore[attr-defined]
        no_answer = Response(request.url, status=503, request=request)
        return self._parse_api(getattr(failure.value, "response", no_answer), **request.cb_kwargs)

    def _parse_api(self, response: Response, state: State | None = None) -> Iterator[Request]:
        step = ApiStep(response, state := state or {})
        if self._extension:
            _note_api_step(self._extension, response, step, state)
        if "rendered" in state and not step.links:
            # The API answers only the page's own scripts.
            yield Request(state["rendered"], self.parse, meta={IS_WHOLE: True}, dont_filter=True)
        yield from self._follow(step.links, {STEERABLE_KEY: True})
        for doubt in step.doubts(response.url):
            self._doubt(doubt)
        if step.next and (state or not (response.meta.get(JSON_KEY) and step.next.is_guess)):
            yield from self._ask_api(step.next, step.state)
        yield from self._follow(self._other_links_of(response, step), {STEERABLE_KEY: True, JSON_KEY: True})

    def _other_links_of(self, response: Response, step: ApiStep) -> list[str]:
        """Return the links in an API's answer but for its next page. A crawl for its rows needs none."""
        is_for_rows = self._only_pages_apis and step.state["is_whole"] and step.progress.count
        if is_for_rows or (step.was_a_try and not step.has_news) or page_of_data_file(response.url):
            return []
        links = Page.parse(response.url, readable_text(response)).links
        return [link for link in links if not step.next or link != step.next.url]

    def _follow(
        self, urls: Iterable[str], meta: dict[str, Any], page: Actions | None = None
    ) -> Iterator[Request]:
        extension, gate = CrawlExtension.find(self.crawler), self._access.gate
        headers = {"Accept": ACCEPT_JSON} if JSON_KEY in meta else None
        for url in urls:
            if url in self._followed:
                # Most links are repeats, and a request for each would double the crawl's CPU.
                if extension and extension.crawl.placer.is_badly_placed(url):
                    yield Request(url, self.parse, headers=headers, meta=meta)
                continue
            if page and gate.is_on_site(url):
                gate.read_link(page, url)
            if reason := gate.why_not(url):
                self._list(url, reason)
            else:
                self._followed[url] = True
                yield Request(url, self.parse, headers=headers, meta=meta)

    def _look_for_sitemaps(self, url: str) -> Iterator[Request]:
        robots = urljoin(url, "/robots.txt")
        manners = self.crawler.get_downloader_middleware(MannersMiddleware)
        if manners and (body := manners.robots_of(url)) is not None:
            yield from self._sitemaps_in(body, robots)
        else:
            yield Request(robots, self._parse_robots, errback=self._guess_sitemap, meta={ANYWHERE: True})

    def _ask_for_sitemap(self, url: str, depth: int, is_guess: bool = False) -> Request:
        errback = self._guess_sitemap if is_guess else self._sitemap_failed
        arguments = {"depth": depth, "is_guess": is_guess}
        return Request(url, self._parse_sitemap, errback=errback, cb_kwargs=arguments, meta={ANYWHERE: True})

    def _parse_robots(self, response: Response) -> Iterator[Request]:
        return self._sitemaps_in(response.body, first_url(response))

    def _sitemaps_in(self, robots: bytes, url: str) -> Iterator[Request]:
        named = [
            urljoin(url, sitemap) for sitemap in Protego.parse(robots.decode("utf-8-sig", "ignore")).sitemaps
        ]
        yield from (self._ask_for_sitemap(sitemap, 1) for sitemap in named)
        if not named:
            yield from self._guess_after(url)

    def _guess_sitemap(self, failure: Failure) -> Iterator[Request]:
        request = failure.request  # type: ignore[attr-defined]
        return self._guess_after(first_url(request))

    def _guess_after(self, tried: str) -> Iterator[Request]:
        """Ask for the next of the usual names. Only the first is tried, unless the user has asked for sitemaps."""
        names, path = (
            ("/robots.txt", *_USUAL_SITEMAPS[: None if self._sitemaps else 1]),
            split_url(tried).path,
        )
        for name in names[names.index(path) + 1 :][:1]:
            yield self._ask_for_sitemap(urljoin(tried, name), 1, is_guess=True)
        if self._sitemaps and path == names[-1]:
            self.logger.warning(
                "Found no sitemap: robots.txt names none, and %s are none", ", ".join(_USUAL_SITEMAPS)
            )

    def _sitemap_failed(self, failure: Failure) -> None:
        problem = f"Cannot read the sitemap {failure.request.url}: {cause_of(failure)}."  # type: ignore[attr-defined]
        # One that is gone lists nothing, and the account names one that failed.
        (self._doubt if type(failure.value) is IgnoreRequest else self.logger.warning)(problem)

    def _parse_sitemap(self, response: Response, depth: int, is_guess: bool = False) -> Iterator[Request]:
        pages, children, problem = parse_sitemap_bytes(response.body, response.url)
        if problem and (not is_guess or not isinstance(response, HtmlResponse)):
            self._doubt(f"{problem[0].upper()}{problem[1:]}. The pages that only it lists are missing.")
        if problem and is_guess and not (pages or children):
            yield from self._guess_after(first_url(response))
        for url in children:
            if depth < MAX_NESTING:
                yield self._ask_for_sitemap(url, depth + 1)
            else:
                self._list(url, f"sitemaps are nested more than {MAX_NESTING} deep")
        yield from self._follow_listed(response, pages)

    def _follow_listed(self, response: Response, listed: Iterable[str]) -> Iterator[Request]:
        pages = list(filter(None, (resolve(response.url, url.partition("#")[0]) for url in listed)))
        if elsewhere := [url for url in pages if not self._access.gate.is_on_site(url)]:
            self.logger.warning(
                "The sitemap %s lists %d pages on another site, such as %s. They are in skipped.tsv; to fetch "
                "them, give that site as a start URL too",
                response.url,
                len(elsewhere),
                elsewhere[0],
            )
        yield from self._follow(pages, {STEERABLE_KEY: True})
