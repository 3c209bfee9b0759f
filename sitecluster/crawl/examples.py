"""Fetching the example URLs before anything else. The spider gets them only if it asks for them."""

import logging

from scrapy import Request
from scrapy.http import HtmlResponse, Response
from w3lib.url import safe_url_string

from sitecluster.crawl.extension import CrawlExtension, page_of, start_ended
from sitecluster.crawl.gate import download
from sitecluster.crawl.requests import is_json_answer
from sitecluster.page.links import resolve
from sitecluster.page.login import LoginPages
from sitecluster.page.page import Page
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.forms import is_elsewhere
from sitecluster.urls.paging import is_view_of
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape

logger = logging.getLogger("sitecluster")

# An example behind a login works only once the spider has logged in.
_TRIES_AT_PAGES = (0, 4, 20)


def _is_a_login_page(page: Page, is_diverted: bool) -> bool:
    return (is_diverted and looks_like_login(page.address)) or LoginPages().is_wall(page, is_diverted)


class Examples:
    """Fetches the example URLs first, and keeps their responses until the spider asks for them."""

    def __init__(self, extension: CrawlExtension) -> None:
        self._extension = extension
        config = extension.config
        wanted = config.targets.examples if config.mode.seeks_targets else ()
        have = extension.crawl.fetched_examples
        self._problems = dict.fromkeys((url for url in wanted if url not in have), "")
        self._tries = 0
        self._has_started = False
        extension.crawler.signals.connect(self._note_start, start_ended)
        # None stands for a response that another worker may have left in the store.
        self._ready: dict[str, Response | None] = dict.fromkeys(map(safe_url_string, wanted))

    def _note_start(self) -> None:
        self._has_started = True

    @property
    def are_due(self) -> bool:
        if not self._problems or self._tries >= len(_TRIES_AT_PAGES):
            return False
        if not self._extension.transports and not self._has_started:
            # The spider's first request shows how to send one.
            return False
        return self._extension.crawl.counts.get("pages", 0) >= _TRIES_AT_PAGES[self._tries]

    async def fetch(self) -> None:
        self._tries += 1
        for url in list(self._problems):
            # Among workers, the first to come fetches an example for all.
            is_ours = self._tries > 1 or self._extension.store.try_lock(f"example/{url}")
            if is_ours and (problem := await self._fetch(url)):
                self._problems[url] = problem
            else:
                del self._problems[url]

    async def _fetch(self, url: str) -> str:
        extension = self._extension
        try:
            request = extension.transports.as_spiders(Request(url, meta={"allow_offsite": True}))
            response = await download(extension.crawler, request)
        except Exception as error:
            return str(error) or type(error).__name__
        if response.status != 200:
            return f"it answered with status {response.status}"
        if (page := page_of(response)) is None:
            return self._take_file(request, response)
        is_moved = bool(response.request and response.request.meta.get("redirect_urls"))
        if _is_a_login_page(page, is_diverted=is_moved and is_elsewhere(split_url(url), page.address)):
            return f"it {'redirects to' if is_moved else 'is'} a login page"
        label = extension.read_unqueued(
            request, response if is_moved else response.replace(url=request.url), asked_for=url
        )
        # A page seen before the login may lack what the spider is after.
        self._keep(request, response, may_lack_something=label.has_password or self._tries > 1)
        if label.is_page:
            await self._add_original(page)
        return ""

    def _take_file(self, request: Request, response: Response) -> str:
        """A document stands for the files like it. The built-in spider asks for its examples itself, and reads JSON."""
        if not self._extension.access.is_own_spider:
            if is_json_answer(response):
                return "it is not an HTML page"
            self._extension.read_unqueued(request, response, asked_for=request.url)
        return ""

    def _keep(self, request: Request, response: Response, may_lack_something: bool) -> None:
        if response.request and response.request.url == request.url and not may_lack_something:
            # Scrapy slows the crawl while responses that it has downloaded are held. A copy does not count.
            self._ready[request.url] = response.copy()
            self._extension.store.share(f"example/{request.url}", response.text)

    async def _add_original(self, copy: Page) -> None:
        """A page to print or a short link may get a template of its own, and the user is after the page that it repeats."""
        extension, url = self._extension, resolve(copy.url, copy.canonical)
        here, there = copy.address, split_url(url)
        has_another_form = (
            there.site == here.site and there.segments and Shape.rough(there) != Shape.rough(here)
        )
        if not (has_another_form or is_view_of(here, there)):
            return
        request = extension.transports.as_spiders(Request(url, meta={"allow_offsite": True}))
        try:
            response = await download(extension.crawler, request)
        except Exception as error:
            logger.warning("The example %s repeats %s, which could not be fetched: %s", copy.url, url, error)
            return
        # A careless canonical names a section or the home page, whose title is another.
        original = page_of(response) if response.status == 200 else None
        if original and (original.title == copy.title or original.headline == copy.headline):
            extension.crawl.placer.examples.add(split_url(url))
            extension.read_unqueued(request, response, asked_for=url)

    def take_response(self, url: str) -> Response | None:
        """An example's response, which this worker or another fetched before the spider asked for it."""
        if url not in self._ready:
            return None
        if ready := self._ready.pop(url):
            return ready
        text = self._extension.store.get_json(f"example/{url}")
        headers = {"Content-Type": "text/html; charset=utf-8"}
        return None if text is None else HtmlResponse(url, headers=headers, body=text, encoding="utf-8")

    def forget_responses(self) -> None:
        self._ready.clear()

    def warn(self) -> None:
        for url, problem in () if self._extension.crawl.closed_sites else self._problems.items():
            logger.warning("The example %s could not be used: %s", url, problem or "the crawl ended first")
