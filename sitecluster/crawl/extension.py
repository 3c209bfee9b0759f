"""What Scrapy's components of one crawl share."""

from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.utils.misc import load_object

from sitecluster.crawl.access import Access
from sitecluster.crawl.boundary import Boundary
from sitecluster.crawl.compat import check_scrapy
from sitecluster.crawl.components import PerCrawler
from sitecluster.crawl.feeds.keeper import FeedKeeper, check_feeds
from sitecluster.crawl.in_flight import InFlight
from sitecluster.crawl.meta_keys import MetaKeys
from sitecluster.crawl.redis_settings import join_redis
from sitecluster.crawl.requests import IS_WHOLE, JSON_KEY, META_KEY, PART_KEY, is_json_answer, serialise
from sitecluster.crawl.transport import Transports
from sitecluster.crawl.user_components import newest_first, uses_redis
from sitecluster.errors import InputError
from sitecluster.hashing import text_number
from sitecluster.model.model import Model
from sitecluster.page.html import MAX_PAGE_BYTES, Element, parse_markup
from sitecluster.page.json import tree_of
from sitecluster.page.page import Page
from sitecluster.page.scripted import ScriptHint
from sitecluster.recent import Recent
from sitecluster.steering.config import naming_setting, read_config
from sitecluster.steering.engine.crawl import Crawl
from sitecluster.steering.engine.opening import choose_folder, load_saved_model, open_locally
from sitecluster.steering.engine.rules_watcher import RulesWatcher
from sitecluster.steering.hooks import Hooks
from sitecluster.steering.queue.links import NOT_MODIFIED, Label, Lease, Offer, Reply
from sitecluster.store.base import Store

_REMEMBERED_DROPS = 30_000
FEATURES, CONCLUDE = "sitecluster.addon.features.attach", "sitecluster.addon.closing.conclude"
"""The function that gives a crawl's hooks, and the one that ends it. They are loaded by name, as Scrapy's components are."""
start_ended = object()
"""A signal, sent when the spider's `start` has yielded all it has."""


def _header(response: Response, name: bytes) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")


def _url_of(lease: Lease, request: Request, response: Response) -> str:
    """Return the URL that the spider asked for, with a mark that tells apart the pages of an API that share it."""
    is_rewritten = response.url == request.url != lease.entry.url and "redirect_urls" not in request.meta
    url = lease.entry.url if is_rewritten else response.url
    if PART_KEY in request.meta:
        return f"{url}#{request.meta[PART_KEY]}"
    is_a_query = request.method == "POST" and is_json_answer(response)
    return f"{url}#{text_number(request.body.decode('latin-1')):x}" if is_a_query else url


def _pass_over(response: Response, **arguments: Any) -> None:
    """The callback of an entity that is as it was."""


_pages: WeakKeyDictionary[Response, Page | None] = WeakKeyDictionary()


def page_of(response: Response, shares_tree: bool = True) -> Page | None:
    """Return an HTML response as a page, parsed only once. The tree that a spider's selectors have is slower to walk."""
    if not isinstance(response, HtmlResponse) or not response.body:
        return None
    if response not in _pages:
        root = response.selector.root if shares_tree else parse_markup(response.text)
        is_a_tree = isinstance(root, Element)
        _pages[response] = (
            Page(response.url, root, response.encoding, len(response.body)) if is_a_tree else None
        )
    return _pages[response]


def reply_of(response: Response, url: str, reads_json: bool = False) -> Reply:
    validators = _header(response, b"ETag"), _header(response, b"Last-Modified")
    reply, is_good = (
        Reply(url, response.status, response.body, validators=validators),
        200 <= response.status < 300,
    )
    if is_good and reads_json and is_json_answer(response) and len(response.body) <= MAX_PAGE_BYTES:
        root = tree_of(response.body.decode("utf-8-sig", "replace"))
        return replace(reply, content_type="application/json", page=None if root is None else Page(url, root))
    if is_good and (page := page_of(response)):
        page = page if page.url == url else Page(url, page.root, page.encoding, len(response.body))
        return replace(reply, content_type=f"text/html; charset={page.encoding}", page=page)
    return reply


class CrawlExtension(PerCrawler):
    """Opens one crawler's `Crawl` with its folder, and shares it among Scrapy's components.

    Its attributes are those parts, set once. The scheduler, middlewares and pipeline each get it by `of`.
    """

    def __init__(self, crawler: Crawler) -> None:
        check_scrapy()
        spider, settings = crawler.spider, crawler.settings
        assert spider
        super().__init__(crawler)
        self.spider = spider
        config = self.config = read_config(settings)
        with naming_setting("MODEL"):
            saved = load_saved_model(config.model_file) if config.model_file else None
        with naming_setting("RULES"):
            self.rules = RulesWatcher(config.rules, config.rules_file)
        if config.search_callback and not callable(getattr(spider, config.search_callback, None)):
            raise InputError(
                f"SITECLUSTER_SEARCH_CALLBACK: the spider has no method {config.search_callback!r}"
            )
        check_feeds(crawler)
        self.access = Access.of(crawler)
        self.folder = choose_folder(config, settings["JOBDIR"], spider.name)
        self.store, earlier = self._open_store()
        self.features: list[Hooks] = load_object(FEATURES)(self)
        self.crawl = Crawl(
            config,
            self.store,
            self.rules.current,
            saved or earlier,
            newest_first(settings),
            secrets=self.access.secrets,
            has_own_items=not self.access.is_own_spider,
            links=self.access.gate.links,
            features=self.features,
        )
        self.access.is_kept = self.crawl.is_kept
        self.crawl.logins.is_logged_in = lambda: self.access.gate.is_logged_in and config.mode.steers
        self.crawl.logins.starts_need_no_login = self.access.is_own_spider
        self.access.mask_the_log()
        self.boundary = Boundary(crawler)
        self.in_flight = InFlight()
        self.transports = Transports()
        self.meta_keys = MetaKeys(crawler, self.store)
        self.script_hint = ScriptHint()
        is_named = bool(config.folder or settings["JOBDIR"])
        self.feeds = FeedKeeper(crawler, self.boundary, self.folder.path if is_named else None)
        self._listed: Recent[str, bool] = Recent(_REMEMBERED_DROPS)
        self.pages_left: float = getattr(spider, "sitecluster_max_pages", None) or float("inf")
        self.page_listeners: list[Callable[[Lease, HtmlResponse], None]] = []

    # The scheduler, which Scrapy builds last, sets these three.
    refuse_if_repeated: Callable[[Request, Lease], bool]
    take_example: Callable[[str], Response | None]
    spawn: Callable[[str, Coroutine[Any, Any, None]], None]

    def _open_store(self) -> tuple[Store, Model | None]:
        if uses_redis(self.crawler.settings):
            return join_redis(self.config, self.crawler.settings, self.folder, self.spider.name)
        if not self.access.is_own_spider:
            self.folder = self.folder.for_spider(self.spider.name)
        return open_locally(self.folder, self.spider.name, self.config.refresh)

    def count(self, stat: str, amount: int = 1) -> None:
        self.crawler.stats.inc_value(f"sitecluster/{stat}", amount)

    def publish_counts(self) -> None:
        for name, count in self.crawl.counts.items():
            self.crawler.stats.set_value(f"sitecluster/{name}", count)

    def list_unfollowed(self, url: str, reason: str) -> None:
        """Give a link that never came to the frontier its row, once."""
        if url not in self._listed:
            self._listed[url] = True
            with self.boundary.around("listing a link"):
                self.crawl.drop(url, f"not followed: {reason}", "not_followed")

    def read(self, lease: Lease, request: Request, response: Response) -> Label:
        # A site may offer each of its pages as JSON too, and the built-in spider takes those for files.
        reads_json = not self.access.is_own_spider or any(
            (request.meta.get(JSON_KEY), lease.link.start, lease.link.example)
        )
        page = page_of(response, not self.access.is_own_spider) if response.status < 300 else None
        label = self.crawl.read(lease, reply_of(response, _url_of(lease, request, response), reads_json))
        self.crawl.state.secret_log.note_login(self.access.gate.is_logged_in)
        request.meta[META_KEY] = {"template": label.template, "pattern": label.pattern}
        # Only its callback can tell whether the items of the user's spider have changed.
        if label.is_needless and (self.access.is_own_spider or response.status == NOT_MODIFIED):
            request.callback = _pass_over
        if label.is_page and page and isinstance(response, HtmlResponse):
            self._show(lease, response, page)
        return label

    def _show(self, lease: Lease, response: HtmlResponse, page: Page) -> None:
        if not {"playwright", IS_WHOLE}.intersection(response.flags):
            self.script_hint.look_at(response.url, page.root, self.crawl.flights[lease].may_be_a_target)
        for listener in self.page_listeners:
            listener(lease, response)

    def read_unqueued(self, request: Request, response: Response, asked_for: str | None = None) -> Label:
        """Learn from a response that did not come through the scheduler."""
        # Only an example is ours to recheck.
        stored = serialise(request, self.spider)[0] if asked_for else None
        lease = self.crawl.send_at_once(Offer(asked_for or request.url, exempt=True), stored)
        try:
            return self.read(lease, request, response)
        finally:
            self.crawl.finish(lease)
