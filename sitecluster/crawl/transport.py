"""The keys in a request's meta that choose how it is sent, and lending them to our own requests."""

from typing import Any

from scrapy import Request

from sitecluster.recent import Recent
from sitecluster.urls.parsing import site_of

# Scrapy's own, and those of plug-ins for proxies, browsers and fingerprints.
TRANSPORT_PREFIXES = (
    "bindaddress", "cookiejar", "crawlera", "curl_", "download_handler", "http_auth", "http_pass", "http_user",
    "impersonate", "playwright", "proxy", "selenium", "splash", "zyte_",
)  # fmt: skip
# These are about one page, and another would wait for them in vain.
_OF_ONE_PAGE = frozenset(("playwright_include_page", "playwright_page", "playwright_page_methods"))
_HEADERS_OF_ONE_REQUEST = frozenset(
    (b"referer", b"content-type", b"content-length", b"accept", b"x-requested-with")
)
_REMEMBERED_SITES = 2000


def transport_of(request: Request) -> dict[str, Any]:
    meta = request.meta
    return {
        key: meta[key] for key in meta if str(key).startswith(TRANSPORT_PREFIXES) and key not in _OF_ONE_PAGE
    }


class Transports:
    """Lets our own requests use the proxy, headers and cookies of the spider's first request to a site."""

    def __init__(self) -> None:
        self._of_site: Recent[str, tuple[dict[str, Any], dict[bytes, Any], Any]] = Recent(_REMEMBERED_SITES)
        self._latest: dict[str, Any] | None = None

    def __bool__(self) -> bool:
        return self._latest is not None

    def note(self, request: Request) -> None:
        if (site := site_of(request.url)) not in self._of_site:
            headers = {
                name: value
                for name, value in request.headers.items()
                if name.lower() not in _HEADERS_OF_ONE_REQUEST
            }
            self._latest = transport_of(request)
            self._of_site[site] = self._latest, headers, request.cookies

    def as_spiders(self, request: Request) -> Request:
        """A request sent as the spider would. Headers and cookies may be secrets, and stay on their site."""
        elsewhere = {key: value for key, value in (self._latest or {}).items() if not key.startswith("http_")}
        meta, headers, cookies = self._of_site.get(site_of(request.url)) or (elsewhere, {}, None)
        return request.replace(
            meta=meta | request.meta,
            headers={name: value for name, value in headers.items() if name not in request.headers}
            | dict(request.headers),
            cookies=request.cookies or cookies,
        )
