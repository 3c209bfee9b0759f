"""What Scrapy's components of one crawl share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from sitecluster.crawl.access import Access
from sitecluster.crawl.api_paging import JSON_KEY, PART_KEY, is_json_answer
from sitecluster.crawl.boundary import Boundary
from sitecluster.crawl.commands import refuse_to_start
from sitecluster.crawl.compat import check_scrapy
from sitecluster.crawl.feeds.keeper import FeedKeeper, check_feeds
from sitecluster.crawl.in_flight import InFlight
from sitecluster.crawl.meta_keys import MetaKeys
from sitecluster.crawl.redis_settings import join_redis
from sitecluster.crawl.requests import IS_WHOLE, META_KEY, serialise
from sitecluster.crawl.transport import Transports
from sitecluster.crawl.user_components import newest_first, uses_redis
from sitecluster.engine.crawl import Crawl
from sitecluster.engine.opening import choose_folder, load_saved_model, open_locally
from sitecluster.engine.rules_watcher import RulesWatcher
from sitecluster.errors import InputError, StateError
from sitecluster.features import features_for
from sitecluster.frontier.links import NOT_MODIFIED, Label, Lease, Offer, Reply
from sitecluster.hashing import text_number
from sitecluster.pages.html import MAX_PAGE_BYTES
from sitecluster.pages.json_tree import tree_of
from sitecluster.pages.scripted import ScriptHint
from sitecluster.recent import Recent
from sitecluster.steering.config import Config, read_config

_REMEMBERED_DROPS = 30_000
start_ended = object()
"""A signal, sent when the spider's `start` has yielded all it has."""


@contextmanager
def _naming(setting: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"SITECLUSTER_{setting}: {error}") from None


def _read_files(config: Config) -> list[str] | None:
    """The keywords. The other files are read too, so that a fault shows before the crawl and not after it."""
    # Most crawls name no file, and are spared these imports.
    from sitecluster.inputs.keywords import read_keywords
    from sitecluster.records.examples import read_examples
    from sitecluster.records.file import load_wrappers

    with _naming("EXAMPLES"):
        if config.examples_file:
            read_examples(config.examples_file)
    with _naming("WRAPPER"):
        if config.wrapper_file:
            load_wrappers(config.wrapper_file)
    with _naming("SEARCH_KEYWORDS"):
        return read_keywords(config.keywords_file) if config.keywords_file else None


def _header(response: Response, name: bytes) -> str:
    return (response.headers.get(name) or b"").decode("latin-1")


def _pass_over(response: Response, **arguments: Any) -> None:
    """The callback of an entity that is as it was."""


def reply_of(response: Response, url: str | None = None, reads_json: bool = False) -> Reply:
    root: Any = None
    content_type = ""
    if isinstance(response, HtmlResponse) and 200 <= response.status < 300 and response.body:
        # The spider gets this very tree, so a page is parsed only once.
        root, content_type = response.selector.root, f"text/html; charset={response.encoding}"
    if (
        reads_json
        and 200 <= response.status < 300
        and is_json_answer(response)
        and len(response.body) <= MAX_PAGE_BYTES
    ):
        root, content_type = tree_of(response.body.decode("utf-8-sig", "replace")), "application/json"
    return Reply(
        url or response.url,
        response.status,
        response.body,
        content_type,
        root if hasattr(root, "iter") else None,
        (_header(response, b"ETag"), _header(response, b"Last-Modified")),
    )


class CrawlExtension:
    """Opens one crawler's `Crawl` with its folder, and shares it among Scrapy's components.

    Its attributes are those parts, set once. The scheduler, middlewares and pipeline each get it by `of`.
    """

    # It lives as long as a component holds it, and it holds its crawler, whose id so stays in use.
    _of_crawler: "WeakValueDictionary[int, CrawlExtension]" = WeakValueDictionary()

    @classmethod
    def of(cls, crawler: Crawler) -> "CrawlExtension":
        extension = cls._of_crawler.get(id(crawler))
        if extension is None:
            try:
                extension = cls._of_crawler[id(crawler)] = cls(crawler)
            except (InputError, StateError) as error:
                refuse_to_start(error)
                raise
        return extension

    @classmethod
    def find(cls, crawler: Crawler) -> "CrawlExtension | None":
        """None under a command that only looks."""
        return cls._of_crawler.get(id(crawler))

    def __init__(self, crawler: Crawler) -> None:
        check_scrapy()
        spider, settings = crawler.spider, crawler.settings
        assert spider
        self.crawler = crawler
        self.spider = spider
        config = self.config = read_config(settings)
        with _naming("MODEL"):
            saved = load_saved_model(config.model_file) if config.model_file else None
        with _naming("RULES"):
            self.rules = RulesWatcher(config.rules, config.rules_file)
        has_files = config.keywords_file or config.examples_file or config.wrapper_file
        self.keywords = _read_files(config) if has_files else None
        if config.search_callback and not callable(getattr(spider, config.search_callback, None)):
            raise InputError(
                f"SITECLUSTER_SEARCH_CALLBACK: the spider has no method {config.search_callback!r}"
            )
        check_feeds(crawler)
        self.access = Access.of(crawler)
        self.folder = choose_folder(config, settings["JOBDIR"], spider.name)
        if uses_redis(settings):
            self.store, earlier = join_redis(config, settings, self.folder, spider.name)
        else:
            if not getattr(spider, "sitecluster_is_own", False):
                self.folder = self.folder.for_spider(spider.name)
            self.store, earlier = open_locally(self.folder, spider.name, config.refresh)
        self.crawl = Crawl(
            config,
            self.store,
            self.rules.current,
            saved or earlier,
            newest_first(settings),
            secrets=self.access.secrets,
            has_own_items=not self.access.is_own_spider,
            links=self.access.gate.links,
            features=features_for(config, self.store, has_own_items=not self.access.is_own_spider),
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
        self._pages_left: float = getattr(spider, "sitecluster_max_pages", None) or float("inf")
        self._page_listeners: list[Callable[[Lease, HtmlResponse], None]] = []
        self._refuse_if_repeated: Callable[[Request, Lease], bool] = lambda request, parent: False
        self._take_example: Callable[[str], Response | None] = lambda url: None

    def connect(
        self,
        refuse_if_repeated: Callable[[Request, Lease], bool],
        take_example: Callable[[str], Response | None],
    ) -> None:
        """The scheduler, which Scrapy builds last, gives the middlewares what they need of it."""
        self._refuse_if_repeated, self._take_example = refuse_if_repeated, take_example

    def refuse_if_repeated(self, request: Request, parent: Lease) -> bool:
        return self._refuse_if_repeated(request, parent)

    def take_example(self, url: str) -> Response | None:
        return self._take_example(url)

    @property
    def has_pages_left(self) -> bool:
        return self._pages_left > 0

    def spend_a_page(self) -> None:
        self._pages_left -= 1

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

    def on_page(self, listener: Callable[[Lease, HtmlResponse], None]) -> None:
        self._page_listeners.append(listener)

    def read(self, lease: Lease, request: Request, response: Response) -> Label:
        is_rewritten = response.url == request.url != lease.entry.url and "redirect_urls" not in request.meta
        # A site may offer each of its pages as JSON too, and the built-in spider takes those for files.
        reads_json = not self.access.is_own_spider or bool(
            request.meta.get(JSON_KEY) or lease.link.start or lease.link.example
        )
        url = lease.entry.url if is_rewritten else response.url
        if PART_KEY in request.meta:
            url += f"#{request.meta[PART_KEY]}"
        elif request.method == "POST" and is_json_answer(response):
            url += f"#{text_number(request.body.decode('latin-1')):x}"
        label = self.crawl.read(lease, reply_of(response, url, reads_json))
        self.crawl.secret_log.note_login(self.access.gate.is_logged_in)
        request.meta[META_KEY] = {"template": label.template, "pattern": label.pattern}
        # Only its callback can tell whether the items of the user's spider have changed.
        if label.is_needless and (self.access.is_own_spider or response.status == NOT_MODIFIED):
            request.callback = _pass_over
        if label.is_page and isinstance(response, HtmlResponse):
            if not {"playwright", IS_WHOLE}.intersection(response.flags):
                flight = self.crawl.flight(lease)
                self.script_hint.look_at(
                    response.url, response.selector.root, bool(flight and flight.may_be_a_target)
                )
            for listener in self._page_listeners:
                listener(lease, response)
        return label

    def read_unqueued(self, request: Request, response: Response, asked_for: str | None = None) -> Label:
        """Learn from a response that did not come through the scheduler."""
        # Only an example is ours to recheck.
        stored = serialise(request, self.spider)[0] if asked_for else None
        lease = self.crawl.send_at_once(Offer(asked_for or request.url, exempt=True), stored)
        try:
            return self.read(lease, request, response)
        finally:
            self.crawl.finish(lease)
