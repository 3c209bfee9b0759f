"""Scrapy's side of the gate. Every request that we make is sent from here, and checked here at every redirect."""

from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Headers, Response
from scrapy.settings import BaseSettings

from sitecluster.crawl.access import Access
from sitecluster.crawl.browser_guard import PageGuard, guard_of
from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.manners import MannersMiddleware
from sitecluster.crawl.requests import GATED, OWN_REQUEST, first_url
from sitecluster.steering.credentials import HARMLESS_HEADERS
from sitecluster.steering.engine.gate import Reach

_PASSED = "_sitecluster_passed"
"""The number of redirects, and the URL, with which a request last passed."""
ANYWHERE = "_sitecluster_anywhere"
"""It marks a request for a sitemap, which may stand on another host."""


class RefusedError(IgnoreRequest):
    """The gate did not let a request out."""

    def __init__(self, request: Request, reason: str) -> None:
        self.urls: list[str] = [*request.meta.get("redirect_urls", ()), request.url]
        super().__init__(reason if len(self.urls) == 1 else f"a redirect leads here, but {reason}")


def install_gate(settings: BaseSettings) -> None:
    # Before robots.txt is asked for, which for another host would already be a request.
    settings.setdefault_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", GateMiddleware, 90)
    # Above retries, so that it sees the answer that asks for a pause.
    settings.setdefault_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", MannersMiddleware, 560)
    # Last of all, so that it sees every header, and no cache or queue sees the credentials.
    settings.setdefault_in_component_priority_dict("DOWNLOADER_MIDDLEWARES", CredentialsMiddleware, 995)


def as_ours(request: Request, site_url: str | None = None) -> Request:
    """Have a request pass the gate. Its headers are for the site of `site_url`, or else for its own."""
    request.meta.setdefault(GATED, site_url or first_url(request))
    return request


async def download(crawler: Crawler, request: Request, site_url: str | None = None) -> Response:
    """Send a request of ours that reaches no callback."""
    assert crawler.engine
    request.meta[OWN_REQUEST] = True
    return await crawler.engine.download_async(as_ours(request, site_url))


def schedule(crawler: Crawler, request: Request) -> None:
    """Queue a request of ours for one of the spider's callbacks."""
    assert crawler.engine
    crawler.engine.crawl(as_ours(request))


def _is_rerouted(request: Request) -> bool:
    """Whether a middleware of the user's sends a request that has passed another way, as through a gateway."""
    passed = request.meta.get(_PASSED, "")
    redirects = f"{request.meta.get('redirect_times', 0)} "
    return bool(passed.startswith(redirects) and passed != redirects + request.url)


def _add_cookies(request: Request, cookies: list[tuple[str, str]], is_rendered: bool = False) -> None:
    sent = (request.headers.get("Cookie") or b"").decode("latin-1")
    # A cookie that the site has set since is newer than the one that was given.
    names = {pair.partition("=")[0].strip() for pair in sent.split(";")}
    given = [f"{name}={value}" for name, value in cookies if name not in names]
    if given and is_rendered:
        # The browser has the given cookies, and a header would take their place.
        request.headers.pop("Cookie", None)
    elif given:
        request.headers["Cookie"] = "; ".join([*given, *filter(None, [sent])])


class _Middleware(ScrapyComponent):
    def __init__(self, crawler: Crawler) -> None:
        self._access = Access.of(crawler)

    def _is_ours(self, request: Request) -> bool:
        return (self._access.is_own_spider or GATED in request.meta) and not _is_rerouted(request)


class GateMiddleware(_Middleware):
    """Refuses a request of ours that would act or leave the site. The user's own requests pass untouched."""

    def process_request(self, request: Request) -> None:
        gate, meta = self._access.gate, request.meta
        if not self._is_ours(request):
            self._access.note_users_request(request)
            return
        if GATED in meta:
            gate.open_site(meta[GATED])
        may_move = self._access.is_own_spider and meta.get("is_start_request")
        is_free = may_move or meta.get(ANYWHERE) or meta.get("dont_obey_robotstxt")
        if reason := gate.why_not(request.url, Reach.ANYWHERE if is_free else Reach.SITE):
            if request.url not in self._access.named_urls:
                raise RefusedError(request, reason)
        elif may_move:
            gate.open_site(request.url)
        meta[_PASSED] = f"{meta.get('redirect_times', 0)} {request.url}"

    def process_response(self, request: Request, response: Response) -> Response:
        self._unmark(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._unmark(request)

    @staticmethod
    def _unmark(request: Request) -> None:
        """Spiders copy meta into their next requests, which are their own."""
        request.meta.pop(GATED, None)
        request.meta.pop(_PASSED, None)


class CredentialsMiddleware(_Middleware):
    """Lends a request the user's login for the time of its download, and keeps ours from taking headers abroad."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._has_jar = crawler.settings.getbool("COOKIES_ENABLED")
        self._lent: WeakKeyDictionary[Request, Headers] = WeakKeyDictionary()

    def process_request(self, request: Request) -> None:
        credentials, is_ours = self._access.credentials, self._is_ours(request)
        for cookie in request.headers.getlist("Cookie"):
            credentials.note_header("Cookie", cookie.decode("latin-1"))
        headers = credentials.headers_for(request.url)
        cookies = credentials.cookies_for(request.url)
        is_rendered_by_us = str(request.meta.get("playwright_page_init_callback")).startswith("sitecluster.")
        if not any((is_ours, headers, cookies, is_rendered_by_us)):
            return
        self._lent[request] = request.headers.copy()
        given_for = None if self._access.is_own_spider else request.meta.get(GATED)
        if is_ours and not credentials.may_get_credentials(request.url, given_for):
            self._strip(request)
        if is_rendered_by_us:
            _add_cookies(request, cookies, is_rendered=True)
            PageGuard.attach(request, self._access, is_ours)
            return
        request.headers.update(headers)
        _add_cookies(request, cookies)

    def _strip(self, request: Request) -> None:
        # A site that the start URL moved to may set cookies of its own, and the jar gives it no others.
        is_moved_to = self._access.gate.is_on_site(request.url) and not self._access.is_downgrade(request.url)
        keeps_jar = is_moved_to and self._has_jar and not request.meta.get("dont_merge_cookies")
        for name in list(request.headers):
            if name.decode().lower() not in HARMLESS_HEADERS and not (
                keeps_jar and name.lower() == b"cookie"
            ):
                del request.headers[name]

    def process_response(self, request: Request, response: Response) -> Response:
        self._take_back(request)
        return self._as_redirect(request) or response

    def process_exception(self, request: Request, exception: Exception) -> Response | None:
        self._take_back(request)
        return self._as_redirect(request)

    @staticmethod
    def _as_redirect(request: Request) -> Response | None:
        """A redirect that the browser was kept from following goes Scrapy's way, where the gate lists it."""
        guard = guard_of(request)
        to = guard and guard.refused_redirect
        return Response(request.url, status=302, headers={"Location": to}) if to else None

    def _take_back(self, request: Request) -> None:
        if (headers_before := self._lent.pop(request, None)) is not None:
            request.headers = headers_before
