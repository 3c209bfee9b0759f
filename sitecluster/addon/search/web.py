"""The web as a search sees it, through Scrapy's downloader."""

from collections.abc import Awaitable, Callable

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response, TextResponse
from scrapy.utils.asyncio import run_in_thread

from sitecluster.crawl.access import Access
from sitecluster.crawl.browser import browser_meta, render_in_browser
from sitecluster.crawl.browser_steps import type_search
from sitecluster.crawl.compat import is_closing
from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.extension import page_of
from sitecluster.crawl.gate import download
from sitecluster.search.forms.finding import Wishes
from sitecluster.search.web import Fetched, Query, SearchStopped, T
from sitecluster.steering.config import Config

_WEB_KEY = "_sitecluster_search"
BUDGET_PRIORITY = 990
"""Next to the download, where each redirect and retry passes again."""


def wishes_of(config: Config, method: str = "default") -> Wishes:
    return Wishes(config.search_url, config.search_form, config.browser, method)


def fetched_from(response: Response) -> Fetched:
    if not isinstance(response, TextResponse):
        return Fetched(
            response.url, response.status, response.body.decode("latin-1"), "latin-1", is_html=False
        )
    return Fetched(
        response.url, response.status, response.text, response.encoding, isinstance(response, HtmlResponse)
    )


class ScrapyWeb:
    """Sends a search's requests within its budget. They obey robots.txt and the throttle, and reach no callback."""

    def __init__(self, crawler: Crawler, config: Config, start: str) -> None:
        self._start = start
        self.requests = 0
        self.limit: float = config.search_budget
        self.trouble = ""
        self.may_go_on: Callable[[], bool] = lambda: True
        self.before_request: Callable[[], Awaitable[None]] | None = None
        self.as_spiders: Callable[[Request], Request] = lambda request: request
        self._crawler = crawler
        self._config = config
        self._was_stopped = False

    def spend(self) -> None:
        if self.requests >= self.limit:
            self._was_stopped = True
            raise IgnoreRequest("the search's budget is spent")
        self.requests += 1

    def _prepare(self, request: Request, is_search: bool) -> None:
        # An answer may depend on the session, so no cache must give it.
        request.meta.update({_WEB_KEY: self, "dont_cache": True})
        # The start URL may have moved to another host.
        request.meta["is_start_request"] = request.url == self._start and not is_search
        if self._config.browser and "Accept" not in request.headers:
            render_in_browser(request, self._config.browser_rounds)
        elif self._config.browser:
            request.meta["playwright"] = False

    async def _download(self, request: Request, is_search: bool) -> Response | None:
        if self.before_request:
            await self.before_request()
        if self.requests >= self.limit or not self.may_go_on():
            raise SearchStopped
        links = Access.of(self._crawler).gate.links
        if not is_search and request.url != self._start and links.is_control(request.url):
            self.trouble = "the link may change something"
            return None
        self._prepare(request, is_search)
        response = await self._send(request, is_search)
        if response is not None and (page := page_of(response)):
            links.read(page)
        return response

    async def _send(self, request: Request, is_search: bool) -> Response | None:
        forbidden, self._was_stopped = self._crawler.stats.get_value("robotstxt/forbidden"), False
        try:
            response = await download(self._crawler, self.as_spiders(request), self._start)
        except Exception as error:
            if self._was_stopped or is_closing(self._crawler):
                raise SearchStopped from None
            is_counted = self._crawler.stats.get_value("robotstxt/forbidden") != forbidden
            if is_search and isinstance(error, IgnoreRequest) and is_counted:
                raise _forbidden(request.url) from None
            self.trouble = str(error).partition("\n")[0] or type(error).__name__
            return None
        self.trouble = "" if response.status == 200 else f"status {response.status}"
        return response

    async def fetch(self, query: Query, is_search: bool = False) -> Fetched | None:
        request = Request(query.url, method=query.method, headers=query.headers, body=query.body)
        response = await self._download(request, is_search)
        return None if response is None else fetched_from(response)

    async def type_in(self, page_url: str, box_xpath: str, word: str, all_pages: bool) -> list[Fetched]:
        shown: list[tuple[str, str]] = []
        meta = browser_meta(type_search, box_xpath, word, self._config.browser_rounds * all_pages, shown)
        await self._download(Request(page_url, meta=meta), is_search=False)
        # The browser's own navigations pass no middleware.
        if shown and (robots := self._crawler.get_downloader_middleware(RobotsTxtMiddleware)):
            try:
                await robots.process_request(Request(shown[0][0]))
            except IgnoreRequest:
                raise _forbidden(shown[0][0]) from None
        return [Fetched(url, 200, html) for url, html in shown]

    async def compute(self, work: Callable[[], T]) -> T:
        return await run_in_thread(work)


def _forbidden(url: str) -> SearchStopped:
    return SearchStopped(f"robots.txt forbids the search at {url.partition('?')[0]}")


class BudgetMiddleware(ScrapyComponent):
    """Counts each request that a search causes. For a spider that only searches, that is all of them."""

    def process_request(self, request: Request) -> None:
        web = request.meta.get(_WEB_KEY) or getattr(self._crawler.spider, "sitecluster_web", None)
        if web:
            web.spend()
