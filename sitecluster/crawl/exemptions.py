"""Which requests learning must leave alone, and telling the user when that is most of them."""

import logging
from collections import Counter
from collections.abc import Collection

from scrapy import Request

from sitecluster.crawl.meta_keys import MetaKeys
from sitecluster.crawl.requests import KEEP_KEY, STEERABLE_KEY
from sitecluster.steering.flight import Flight

logger = logging.getLogger("sitecluster")
_DATA_ENDINGS = (".json", ".xml", ".xml.gz", ".rss", ".atom")
_CAUSES = {
    "cb_kwargs": "have cb_kwargs",
    "meta": "have keys of your own in meta ({keys})",
    "sitemaps": "come from sitemaps",
}
# Enough requests to tell what a spider mostly makes.
_ENOUGH_TO_TELL = 30


def _asks_for_a_page(request: Request) -> bool:
    if request.method != "GET" or request.body or request.url.partition("?")[0].endswith(_DATA_ENDINGS):
        return False
    headers = request.headers
    return not headers or (
        b"html" in (headers.get(b"Accept") or b"html") and b"X-Requested-With" not in headers
    )


class Exemptions:
    """Decides which requests learning may never skip, and says so once if that is most of them."""

    def __init__(self, steered: Collection[str], is_steering: bool, meta_keys: MetaKeys) -> None:
        self._meta_keys = meta_keys
        self._users_keys: set[str] = set()
        self._steered = steered
        self._counts: Counter[str] = Counter()
        self._requests = 0
        self._may_tell = is_steering

    def is_exempt(self, request: Request, parent: Flight | None) -> bool:
        is_linked = request.meta.get(STEERABLE_KEY) or (parent and parent.page and not parent.is_json)
        is_listed = bool(not is_linked and parent and parent.is_sitemap)
        may_steer = (is_linked or is_listed) and not request.meta.get(KEEP_KEY) and _asks_for_a_page(request)
        return not may_steer or self._has_a_cause(request, is_listed)

    def _has_a_cause(self, request: Request, is_listed: bool) -> bool:
        users_keys = self._meta_keys.users_keys(request)
        applies = {"cb_kwargs": request.cb_kwargs, "meta": users_keys, "sitemaps": is_listed}
        causes = [cause for cause, holds in applies.items() if holds and cause not in self._steered]
        if self._may_tell:
            self._users_keys.update(users_keys)
            self._count(causes)
        return bool(causes)

    def _count(self, causes: list[str]) -> None:
        self._requests += 1
        self._counts.update([*causes, "any"] if causes else ())
        if self._requests >= _ENOUGH_TO_TELL and self._counts["any"] > self._requests / 2:
            self._may_tell = False
            common = [cause for cause in _CAUSES if self._counts[cause] > self._counts["any"] / 10]
            logger.warning(
                "Most requests %s, so they are exempt: sitecluster orders them but skips none. If none of them "
                "completes an item that another began, set SITECLUSTER_STEER = %s",
                " or ".join(_CAUSES[cause] for cause in common).format(
                    keys=", ".join(sorted(self._users_keys))
                ),
                str([*self._steered, *common]).replace("'", '"'),
            )
