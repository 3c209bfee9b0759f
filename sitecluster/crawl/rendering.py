"""The downloader middleware that sends a page through the browser, if pages like it need one."""

from asyncio import Lock
from collections import defaultdict

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK

from sitecluster.crawl.browser import is_for_a_page, render_in_browser, seen_in_browser
from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.gate import RefusedError, download
from sitecluster.crawl.requests import FOUND_API, IS_WHOLE, SENT_KEY
from sitecluster.errors import LimitError
from sitecluster.page.outline import walk
from sitecluster.page.page import Page
from sitecluster.page.scripted import is_shell, loads_its_list, runs_scripts
from sitecluster.steering.policy.rendering import PageKind, Rendering
from sitecluster.store.base import ROW_LISTS
from sitecluster.store.scripted import RENDERING, log_seen
from sitecluster.urls.parsing import site_of, split_url
from sitecluster.urls.shape import Shape

# A site may give these to every client but a browser.
_CHALLENGES = (403, 503)


def _form(url: str) -> str:
    return str(Shape.rough(split_url(url), with_forms=True))


def _shown_by(response: HtmlResponse) -> set[int]:
    page = Page(response.url, response.selector.root)
    words = (word for _, _, text in page.outline.shown for word in text.split())
    pictures = (picture.get("src") for picture in page.root.iter("img") if picture.get("alt"))
    return set(map(hash, (*words, *pictures, *page.links)))


class RenderingMiddleware(ScrapyComponent):
    """A page is fetched plainly first. A few of each kind are rendered too, and what that adds decides for the rest."""

    def __init__(self, crawler: Crawler) -> None:
        self._extension = CrawlExtension.of(crawler)
        self._sites: dict[str, Rendering] = {}
        self._trying: dict[PageKind, Lock] = defaultdict(Lock)

    def _rendering(self, url: str) -> Rendering:
        if (site := site_of(url)) not in self._sites:
            stored = self._extension.store.get_json(RENDERING + site)
            self._sites[site] = Rendering(
                stored or self._extension.crawl.state.sites.saved_lesson(site, "browser")
            )
        return self._sites[site]

    def _send_to_browser(self, request: Request) -> None:
        config = self._extension.config
        # Plain requests go on with a list's links, and do not give its rows.
        wants_rows = request.url in config.targets.examples or self._extension.store.get(ROW_LISTS)
        hands_over = self._extension.access.is_own_spider and not (config.browser_always or wants_rows)
        render_in_browser(request, config.browser_rounds, hands_over and not request.meta.get(IS_WHOLE))

    def process_request(self, request: Request) -> None:
        is_asked_for = self._extension.config.browser_always or request.meta.get(IS_WHOLE)
        if is_asked_for or self._rendering(request.url).renders_at_once(_form(request.url)):
            self._send_to_browser(request)

    async def process_response(self, request: Request, response: Response) -> Response:
        extension = self._extension
        if seen := seen_in_browser(request):
            request.meta[FOUND_API] = seen.pop("api", None)
            with extension.boundary.around("noting a list"):
                log_seen(extension.store, seen)
        if "playwright" in response.flags or not is_for_a_page(request):
            return response
        if response.status in _CHALLENGES:
            return await self._rendered(request) or response
        if not isinstance(response, HtmlResponse) or response.status != 200:
            return response
        root, rendering = response.selector.root, self._rendering(request.url)
        try:
            kind = rendering.kind_of(walk(root, with_facts=False).terms.tolist(), loads_its_list(root))
        except (LimitError, AttributeError):
            return response
        answer = await self._better_of(request, response, kind) if runs_scripts(root) else response
        rendering.note_form(_form(request.url), answer is not response)
        return answer

    async def _better_of(self, request: Request, plain: HtmlResponse, kind: PageKind) -> Response:
        rendering = self._rendering(request.url)
        # The others of its kind wait, since a page that is passed on too early is lost.
        async with self._trying[kind]:
            if not rendering.is_settled(kind) and not rendering.needs_browser(kind):
                return await self._try(request, plain, kind)
        if not rendering.needs_browser(kind):
            plain.flags.append(IS_WHOLE)
            return plain
        if len(kind.gains) < 2:
            return await self._try(request, plain, kind)
        return await self._rendered(request) or self._without_browser(plain)

    async def _try(self, request: Request, plain: HtmlResponse, kind: PageKind) -> Response:
        if (rendered := await self._rendered(request)) is None:
            return self._without_browser(plain) if kind.gains or is_shell(plain.selector.root) else plain
        rendering, gain = self._rendering(request.url), frozenset(_shown_by(rendered) - _shown_by(plain))
        rendering.add_trial(kind, request.url, gain)
        with self._extension.boundary.around("noting what needs a browser"):
            self._extension.store.put_json(RENDERING + site_of(request.url), rendering.as_json())
        plain.flags.append(IS_WHOLE)
        return rendered if rendering.is_content(gain) else plain

    async def _rendered(self, request: Request) -> HtmlResponse | None:
        """None if the browser failed, which teaches nothing."""
        meta = {key: value for key, value in request.meta.items() if key not in (SENT_KEY, "retry_times")}
        again = request.replace(callback=NO_CALLBACK, errback=None, meta=meta | {"dont_cache": True})
        self._send_to_browser(again)
        try:
            response = await download(self._extension.crawler, again)
        except RefusedError:
            return None
        except Exception:
            self._extension.count("browser/failed")
            return None
        if not isinstance(response, HtmlResponse) or response.status != 200:
            return None
        request.meta[FOUND_API] = (response.request or again).meta.get(FOUND_API)
        return response.replace(request=request)

    def _without_browser(self, plain: HtmlResponse) -> HtmlResponse:
        plain.flags.append(IS_WHOLE)
        self._extension.crawl.state.log.doubt(
            site_of(plain.url),
            f"The browser failed on {plain.url}, so what its scripts show is missing. Crawl again, perhaps with a "
            "longer PLAYWRIGHT_DEFAULT_NAVIGATION_TIMEOUT.",
        )
        return plain
