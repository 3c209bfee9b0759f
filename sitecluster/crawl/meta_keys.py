"""Telling the user's data in a request's meta from the keys of Scrapy and its plug-ins."""

from collections.abc import Iterable
from typing import Any

from itemadapter import is_item
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.misc import load_object

from sitecluster.crawl.compat import keys_of_stock_requests
from sitecluster.crawl.transport import TRANSPORT_PREFIXES
from sitecluster.store.base import Store

# Options that a spider sets for Scrapy or a plug-in. One that is missing here only keeps its requests from
# being skipped, and the log names it.
_OPTIONS = frozenset((
    "ajax_crawlable", "allow_offsite", "cache_timestamp", "delay", "delayed", "depth", "depth_reset", "frozen_time",
    "give_up_log_level", "inject", "is_start_request", "is_unverifiable", "max_retry_times", "priority_adjust",
    "referrer_policy", "skip_dupefilter_once", "verbatim_url",
))  # fmt: skip
_OPTION_PREFIXES = (
    "_", "autothrottle_", "deltafetch_", "dont_", "download_", "ftp_", "handle_httpstatus_", "redirect_", "retry_",
    "sitecluster", *TRANSPORT_PREFIXES,
)  # fmt: skip
_STORED_AS = "framework_meta_keys"


def is_option(key: object) -> bool:
    return key in _OPTIONS or str(key).startswith(_OPTION_PREFIXES)


def _has_project_middleware(crawler: Crawler) -> bool:
    project = crawler.spidercls.__module__.partition(".")[0]
    orders = crawler.settings.getwithbase("SPIDER_MIDDLEWARES").items()
    modules = (load_object(name).__module__ for name, order in orders if order is not None)
    return any(module.partition(".")[0] == project for module in modules)


class MetaKeys:
    """Learns who sets each key in meta: a key belongs to whoever was first seen to use it.

    Keys that a callback sets are the user's. Keys that appear on a request's way to the scheduler, or on its
    way back to the spider, are the framework's. A key of unknown origin counts as the user's.
    """

    def __init__(self, crawler: Crawler, store: Store) -> None:
        self._store = store
        self._is_users: dict[Any, bool] = dict.fromkeys(keys_of_stock_requests(), False)
        self._has_project_middleware = _has_project_middleware(crawler)
        self._sees_callbacks = False

    def note_users(self, keys: Iterable[Any]) -> None:
        for key in keys:
            if key not in self._is_users:
                self._is_users[key] = not is_option(key)

    def note_queued(self, request: Request) -> None:
        """Take in a request from the queue, where an earlier run or another worker may have put it."""
        if not request.meta.keys() <= self._is_users.keys():
            self._is_users = dict.fromkeys(self._store.get_json(_STORED_AS) or (), False) | self._is_users
            self.note_users(request.meta)

    def watch_callbacks(self) -> None:
        """Promise that `note_users` gets all that the spider yields. Until then, every key is of unknown origin."""
        self._sees_callbacks = True

    def note_added(self, request: Request) -> None:
        """Give the framework the keys that no callback has set."""
        new = request.meta.keys() - self._is_users.keys()
        if not new or not self._sees_callbacks:
            return
        for key in new:
            # A middleware of the user's may hand an item on to another request.
            is_handed_on = self._has_project_middleware and is_item(request.meta[key])
            self._is_users[key] = is_handed_on and not is_option(key)
        added = [key for key, is_users in self._is_users.items() if not is_users and isinstance(key, str)]
        self._store.put_json(_STORED_AS, added)

    def users_keys(self, request: Request) -> list[str]:
        """Return the keys in a request's meta that may hold the user's data."""
        self.note_users(request.meta)
        return [str(key) for key in request.meta if self._is_users[key]]
