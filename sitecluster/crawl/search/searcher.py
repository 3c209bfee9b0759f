"""Finding a site's search, sampling hubs through it, and harvesting what it reaches."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from urllib.parse import urljoin

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.utils.asyncio import run_in_thread

from sitecluster.crawl.browser import browser_meta, render_in_browser, type_search
from sitecluster.crawl.requests import OWN_REQUEST
from sitecluster.frontier.config import Config
from sitecluster.model.templates import SiteModel
from sitecluster.search.forms import Search, find_searches, opensearch_links, read_opensearch
from sitecluster.search.results import Hub, HubLinks
from sitecluster.search.words import WordPicker
from sitecluster.urls.acting import acts, looks_like_login
from sitecluster.urls.parsing import site_of, split_url
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import SLUG, extension, kind

_NONSENSE = "zqxjkvwqzx"
_PAGES_TO_LOOK_AT = 12
_TRIES_PER_SEARCH = 14
_MIN_HUBS = 10
_CHECK_EVERY = 5
_BARREN_PAGES = 5
_DRY_WORDS = 40
_PAGE_ENDINGS = ("", ".html", ".htm", ".php", ".asp", ".aspx", ".jsp", ".do")


class SearchStopped(Exception):
    """The search cannot or need not go on. The message, if any, is for the user."""


class Searcher:
    """Its requests pass the downloader, with robots.txt and the throttle, but reach no callback."""

    def __init__(
        self, crawler: Crawler, config: Config, keywords: Sequence[str] | None, method: str = "default"
    ) -> None:
        self.requests = 0
        self.words = WordPicker(keywords)
        self.hubs: list[HubLinks] = []
        self.found: set[str] = set()
        self.search: Search | None = None
        self.model: SiteModel | None = None
        self.on_results: Callable[[list[str], HtmlResponse], None] = lambda links, hub: None
        self.may_go_on: Callable[[], bool] = lambda: True
        self._crawler = crawler
        self._config = config
        self._method = method
        self._furniture: set[str] = set()
        self._result_sets: set[frozenset[str]] = set()
        self._limit: float = config.search_budget
        self._trouble = ""
        self._is_forbidden = False
        self._unpaged: list[str] = []

    async def _download(self, request: Request) -> Response | None:
        if self.requests >= self._limit or not self.may_go_on():
            raise SearchStopped
        assert self._crawler.engine
        self.requests += 1
        request.meta[OWN_REQUEST] = True
        if self._config.browser:
            render_in_browser(request)
        forbidden = self._crawler.stats.get_value("robotstxt/forbidden")
        self._is_forbidden = False
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception as error:
            is_counted = self._crawler.stats.get_value("robotstxt/forbidden") != forbidden
            self._is_forbidden = isinstance(error, IgnoreRequest) and is_counted
            self._trouble = str(error).splitlines()[0] if str(error) else type(error).__name__
            return None
        self._trouble = "" if response.status == 200 else f"status {response.status}"
        return response

    async def page(self, url: str) -> HtmlResponse | None:
        response = await self._download(Request(url))
        return response if isinstance(response, HtmlResponse) and response.status == 200 else None

    def read_words(self, page: HtmlResponse) -> None:
        self.words.read(
            page.xpath("//body//text()[not(parent::script|parent::style)]").getall(), are_results=False
        )

    async def sample(self, start: str | HtmlResponse) -> None:
        """Search until the patterns stop changing. Raises SearchStopped if no hub with results was had."""
        first = await self.page(start) if isinstance(start, str) else start
        if first is None:
            raise SearchStopped(f"cannot fetch {start}: {self._trouble or 'it is not an HTML page'}")
        problems = []
        try:
            async for search in self._searches(first):
                try:
                    await self._sample_through(search, site_of(first.url))
                    break
                except SearchStopped as stop:
                    if not str(stop):
                        raise
                    problems.append(str(stop))
        except SearchStopped:
            problems.append(
                f"the search of {site_of(first.url)} found nothing within {self.requests} requests"
            )
        if not self.hubs:
            raise SearchStopped(problems[0] if problems else self._no_search(first.url))
        self.model = await self._learn(site_of(first.url))

    def _no_search(self, url: str) -> str:
        if self._config.search_form:
            return f"no search form matches {self._config.search_form!r} on {url} or the pages near it"
        hint = "" if self._config.browser else ", or use the browser if scripts build it"
        return f"found no search form on {url} or the pages near it; give the search's URL{hint}"

    async def _searches(self, first: HtmlResponse) -> AsyncIterator[Search]:
        """The searches of the first page, and then of a few pages near it."""
        config = self._config
        waiting: deque[tuple[str, int]] = deque()
        shapes: set[Shape] = set()
        tried: set[str] = set()
        page: HtmlResponse | None = first
        depth = 0
        for _ in range(_PAGES_TO_LOOK_AT):
            if page is not None:
                hub = Hub.read(page.url, page.text)
                self.read_words(page)
                if config.search_url:
                    yield Search(page.url, 0, page.encoding, urljoin(page.url, config.search_url))
                    return
                searches = find_searches(
                    page.text, page.url, page.encoding, config.search_form, config.browser
                )
                for link in set(opensearch_links(hub.root, page.url)[:1]) - tried if not searches else ():
                    tried.add(link)
                    description = await self._download(Request(link, meta={"playwright": False}))
                    searches += filter(
                        None, [read_opensearch(description.body, link) if description else None]
                    )
                for search in searches:
                    target = search.box_xpath or search.query(_NONSENSE).url
                    if (search.box_xpath or site_of(target) == site_of(page.url)) and target not in tried:
                        tried.add(target)
                        yield search
                self._note_links(hub, depth, waiting, shapes)
            if not waiting:
                return
            link, depth = waiting.popleft()
            page = await self.page(link)

    @staticmethod
    def _note_links(hub: Hub, depth: int, waiting: "deque[tuple[str, int]]", shapes: set[Shape]) -> None:
        for link in hub.anchors if depth < 3 else ():
            url = split_url(link)
            shape = Shape(
                tuple(kind(segment) or segment for segment in url.segments[:2])
                + (SLUG,) * len(url.segments[2:])
            )
            if (
                url.params
                or shape in shapes
                or acts(url)
                or looks_like_login(url)
                or extension(url.path) not in _PAGE_ENDINGS
            ):
                continue
            shapes.add(shape)
            (waiting.appendleft if "search" in link.lower() else waiting.append)((link, depth + 1))

    async def _ask(self, search: Search, word: str, all_pages: bool = False) -> list[HtmlResponse]:
        if search.box_xpath:
            return await self._type(search, word, all_pages)
        query = search.query(word)
        headers = query.headers | {"Referer": search.page_url}
        response = await self._download(
            Request(query.url, method=query.method, headers=headers, body=query.body)
        )
        if self._is_forbidden:
            raise SearchStopped(f"robots.txt forbids the search at {query.url.partition('?')[0]}")
        # Some sites answer a search without results with a 404.
        return [response] if isinstance(response, HtmlResponse) and response.status in (200, 404) else []

    async def _type(self, search: Search, word: str, all_pages: bool) -> list[HtmlResponse]:
        shown: list[tuple[str, str]] = []
        meta = browser_meta(type_search, search.box_xpath, word, all_pages, shown) | {"dont_cache": True}
        await self._download(Request(search.page_url, meta=meta))
        # The browser's own navigations pass no middleware.
        if shown and (robots := self._crawler.get_downloader_middleware(RobotsTxtMiddleware)):
            try:
                await robots.process_request(Request(shown[0][0]))
            except IgnoreRequest:
                raise SearchStopped(
                    f"robots.txt forbids the search at {shown[0][0].partition('?')[0]}"
                ) from None
        return [HtmlResponse(url, body=html, encoding="utf-8", request=Request(url)) for url, html in shown]

    async def _sample_through(self, search: Search, site: str) -> None:
        self.search, self._furniture = search, set()
        for response in await self._ask(search, _NONSENSE):
            empty = Hub.read(response.url, response.text, _NONSENSE)
            self._furniture = set(map(empty.without_word, empty.anchors))
        tried, fruitless, patterns = [], 0, None
        while word := self.words.pick():
            tried.append(word)
            before = len(self.hubs)
            try:
                await self._try(word, all_pages=False)
            except SearchStopped:
                if self.hubs:
                    return
                raise
            fruitless = 0 if len(self.hubs) > before else fruitless + 1
            if not self.hubs and fruitless >= _TRIES_PER_SEARCH and not self.words.are_given:
                break
            if len(self.hubs) > before and len(self.hubs) >= _MIN_HUBS and len(self.hubs) % _CHECK_EVERY == 0:
                learned = {
                    m.pattern for t in (await self._learn(site)).templates if t.entity for m in t.patterns
                }
                if learned == patterns:
                    return
                patterns = learned
        if not self.hubs:
            self.words.used.clear()
            why = f" (the last query failed: {self._trouble})" if self._trouble else ""
            raise SearchStopped(
                f"{search} found nothing for {len(tried)} words, such as {', '.join(tried[:3])}{why}"
            )

    async def _learn(self, site: str) -> SiteModel:
        def learn(hubs: list[HubLinks]) -> SiteModel:
            from sitecluster.search.hub_model import learn_from_hubs

            return learn_from_hubs(site, hubs, self._method)

        return await run_in_thread(learn, list(self.hubs))

    async def _try(self, word: str, all_pages: bool) -> int:
        """Search for a word, and return how many unseen results it brought."""
        assert self.search
        requests, known = self.requests, len(self.found)
        pages = deque(await self._ask(self.search, word, all_pages))
        visited = {page.url for page in pages}
        number, barren = 1, 0
        while pages:
            response = pages.popleft()
            hub = Hub.read(response.url, response.text, word)
            results = hub.results(self._furniture) if response.status == 200 else []
            barren = 0 if self._take(hub, results, response, is_first=number == 1) else barren + 1
            number += 1
            link = hub.next_page(number) if results and not pages and barren < _BARREN_PAGES else None
            if link and link not in visited and all_pages and not self.search.box_xpath:
                visited.add(link)
                pages.extend(filter(None, [await self.page(link)]))
            elif (link or self.search.box_xpath) and results and not all_pages:
                self._unpaged.append(word)
        self.words.report(len(self.found) - known, self.requests - requests)
        return len(self.found) - known

    def _take(self, hub: Hub, results: list[str], response: HtmlResponse, is_first: bool) -> bool:
        keys = {hub.without_word(link): link for link in results}
        if is_first and keys and frozenset(keys) not in self._result_sets and self.model is None:
            self._result_sets.add(frozenset(keys))
            self.hubs.append(hub.links())
        new = [link for key, link in keys.items() if key not in self.found]
        self.found.update(keys)
        self.words.read(map(hub.text_around, new))
        if new:
            self.on_results(new, response)
        return bool(new)

    async def harvest(self) -> None:
        """Go on past sampling, through every page of results, until the yield dries up."""
        self._limit = float("inf")
        recent: deque[int] = deque(maxlen=_DRY_WORDS)
        while word := (self._unpaged.pop() if self._unpaged else self.words.pick()):
            recent.append(await self._try(word, all_pages=True))
            if (
                len(recent) == _DRY_WORDS
                and sum(recent) <= len(self.found) / 2000
                and not self.words.are_given
            ):
                return
