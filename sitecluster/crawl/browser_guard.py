"""The gate inside the browser, whose redirects and clicks pass no middleware of Scrapy's.

It uses Chromium's DevTools protocol, because Playwright's own routes do not see redirects.
"""

import json
from contextlib import suppress
from enum import Enum, auto
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request

from sitecluster.crawl.access import Access
from sitecluster.crawl.requests import text_of_headers
from sitecluster.steering.credentials import HARMLESS_HEADERS
from sitecluster.steering.engine.gate import Reach

NEEDLESS = ("image", "media", "font")
_HTML = [{"name": "Content-Type", "value": "text/html"}]
_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_NO_SERVICE_WORKERS = """if (self.ServiceWorkerContainer)
    ServiceWorkerContainer.prototype.register = () => Promise.reject(new DOMException("blocked", "SecurityError"));"""
_FILL_STORAGE = """for (const [name, value] of Object.entries(%s[location.origin] || {}))
    if (localStorage.getItem(name) === null) localStorage.setItem(name, value);"""

_guards: "WeakKeyDictionary[Any, PageGuard]" = WeakKeyDictionary()
_logged_in: "WeakKeyDictionary[Any, set[str]]" = WeakKeyDictionary()


class Press(Enum):
    """What we are doing on a page."""

    SEARCH = auto()
    MORE = auto()
    NEXT = auto()


def guard_of(request_or_page: Any) -> "PageGuard | None":
    return _guards.get(request_or_page)


def _address(url: str) -> str:
    return url.partition("#")[0].partition("?")[0]


async def _keep_headers(route: Any) -> None:
    """scrapy-playwright's route would replace the headers that the guard gives, and send them past redirects."""
    await (route.fallback() if route.request.resource_type in NEEDLESS else route.continue_())


class PageGuard:
    """Checks each request of one browser page, and gives those for the user's site their credentials."""

    def __init__(self, request: Request, access: Access, is_ours: bool) -> None:
        self.refused_redirect = ""
        self._url = request.url
        self._access = access
        self._is_ours = is_ours
        self._may_move = bool(request.meta.get("is_start_request")) and access.is_own_spider
        self._headers: dict[str, str] = {}
        self._usual = text_of_headers(request.headers)
        self._press: Press | None = None
        self._posted_to: set[str] = set()
        self._forms: set[str] = set()

    @classmethod
    def attach(cls, request: Request, access: Access, is_ours: bool) -> None:
        # The browser logs in at its proxy itself, and would send this on to the site.
        request.headers.pop("Proxy-Authorization", None)
        guard = _guards[request] = cls(request, access, is_ours)
        # The browser would send these on to wherever a redirect leads.
        for name, value in text_of_headers(request.headers).items() if is_ours else ():
            if name not in (*HARMLESS_HEADERS, "referer"):
                guard._headers[name] = value
                del request.headers[name]

    async def watch(self, page: Any) -> None:
        """Call it before the page loads."""
        _guards[page] = self
        await self._log_in(page)
        session = await page.context.new_cdp_session(page)
        top = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]

        async def on_request(paused: dict[str, Any]) -> None:
            from playwright.async_api import Error

            # The page may have closed meanwhile.
            with suppress(Error):
                command, arguments = self._decide(paused, paused["frameId"] == top)
                await session.send(command, {"requestId": paused["requestId"], **arguments})

        # A service worker would fetch for the page, where this session cannot see it.
        await page.add_init_script(_NO_SERVICE_WORKERS)
        await session.send("Network.enable")
        await session.send("Network.setBypassServiceWorker", {"bypass": True})
        session.on("Fetch.requestPaused", on_request)
        await session.send("Fetch.enable")
        await page.route(lambda url: bool(self._secret_headers(url)), _keep_headers)

    def _secret_headers(self, url: str) -> dict[str, str]:
        credentials = self._access.credentials
        of_request = (
            self._headers if self._headers and credentials.may_get_credentials(url, self._url) else {}
        )
        return of_request | credentials.headers_for(url)

    async def _log_in(self, page: Any) -> None:
        credentials, origin = self._access.credentials, "/".join(self._url.split("/")[:3])
        if storage := credentials.local_storage(self._url):
            await page.add_init_script(_FILL_STORAGE % json.dumps(storage))
        # Once only, since the site may replace a cookie.
        if origin not in (done := _logged_in.setdefault(page.context, set())):
            cookies = [
                {"name": c.name, "value": c.value, "domain": c.domain, "path": c.path, "secure": c.is_secure}
                for c in credentials.browser_cookies(self._url)
            ]
            await page.context.add_cookies(cookies)
            done.add(origin)

    def is_on_site(self, url: str) -> bool:
        return self._access.gate.why_not(url) is None

    def start_pressing(self, press: Press, forms: list[str]) -> None:
        """From now on the page's requests are our doing. `forms` are the addresses of forms that must not be sent."""
        self._press, self._forms = press, set(map(_address, forms))

    def _may_go(self, url: str, is_document: bool, is_navigation: bool) -> bool:
        if not (self._press or (self._is_ours and is_document)) or url in self._access.named_urls:
            return True
        stays = is_navigation and (self._press or not self._may_move)
        return not self._access.gate.why_not(url, Reach.SITE if stays else Reach.ANYWHERE)

    def _may_post(self, address: str, is_document: bool) -> bool:
        """A list's further pages come from where its first one did, unless that came with the page."""
        if self._press is None or (self._press is Press.SEARCH and address not in self._forms):
            self._posted_to.add(address)
        is_free = self._press is Press.MORE and not is_document and address not in self._forms
        return is_free or address in self._posted_to

    def _decide(self, paused: dict[str, Any], is_top: bool) -> tuple[str, dict[str, Any]]:
        request, is_document = paused["request"], paused["resourceType"] == "Document"
        url, is_navigation = request["url"], is_top and is_document
        is_loading = is_navigation and not self._press
        may_go = self._may_go(url, is_document, is_navigation)
        if not (
            may_go and (request["method"] in _READING_METHODS or self._may_post(_address(url), is_document))
        ):
            if is_loading:
                self.refused_redirect = url
                return "Fetch.fulfillRequest", {"responseCode": 200, "responseHeaders": _HTML, "body": ""}
            # This reason alone leaves the page as it is.
            return "Fetch.failRequest", {"errorReason": "Aborted"}
        if is_loading and self._may_move:
            self._access.gate.open_site(url)
        return "Fetch.continueRequest", self._with_secret_headers(request, is_document)

    def _with_secret_headers(self, request: dict[str, Any], is_document: bool) -> dict[str, Any]:
        if not (given := self._secret_headers(request["url"])):
            return {}
        given = {
            name: value for name, value in self._usual.items() if is_document or name == "user-agent"
        } | given
        headers = {name.lower(): value for name, value in (*request["headers"].items(), *given.items())}
        return {"headers": [{"name": n, "value": v} for n, v in headers.items()]}
