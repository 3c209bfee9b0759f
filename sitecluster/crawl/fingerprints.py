"""Telling when a request's URL alone decides its fingerprint, which need then not be computed."""

from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.request import RequestFingerprinter

from sitecluster.crawl.requests import SKIP_FILTER_ONCE

# It is not canonical, so an option that keeps a URL as it is shows too.
_PROBE_URL = "http://probe.invalid/?b=1&a=2"


class UrlShortcut:
    """Asks the fingerprinter itself, once for each key in meta, what a fingerprint depends on."""

    def __init__(self, crawler: Crawler, has_custom_filter: bool) -> None:
        assert crawler.request_fingerprinter
        self._fingerprinter = crawler.request_fingerprinter
        self._key_matters: dict[Any, bool] = {SKIP_FILTER_ONCE: True}
        self._is_usable = (
            not has_custom_filter
            and type(self._fingerprinter) is RequestFingerprinter
            and not self._changes_fingerprint(url=_PROBE_URL + "#a")
            and not self._changes_fingerprint(headers={"Accept": "a", "Referer": "a"}, cookies={"a": "a"})
        )

    def _changes_fingerprint(self, **attributes: Any) -> bool:
        plain = Request(_PROBE_URL)
        fingerprint = self._fingerprinter.fingerprint
        return fingerprint(plain.replace(**attributes)) != fingerprint(plain)

    def url_of(self, request: Request) -> str | None:
        """Return the URL without its fragment, if that alone tells whether the request is a duplicate."""
        if not self._is_usable or request.method != "GET" or request.body or request.dont_filter:
            return None
        for key in request.meta:
            if key not in self._key_matters:
                self._key_matters[key] = self._changes_fingerprint(meta={key: "probe"})
            if self._key_matters[key]:
                return None
        return request.url.partition("#")[0]
