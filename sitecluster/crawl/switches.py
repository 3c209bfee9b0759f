"""Keeping a link that we follow from switching what the rest of the crawl sees."""

import logging
from collections import Counter
from typing import NamedTuple
from urllib.parse import urljoin
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import HtmlResponse, Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import DeferredLock

from sitecluster.crawl.compat import clear_cookies
from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.gate import download
from sitecluster.page.html import Element, parse_html
from sitecluster.recent import Recent
from sitecluster.steering.checks.switches import Effect, Look, effect_of_cookie, has_switched, kind_of_switch
from sitecluster.steering.queue.links import Lease
from sitecluster.urls.paging import step_between
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.patterns import Pattern, parse_pattern
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import fold_numbers

logger = logging.getLogger("sitecluster")

_LOG = "switches"
_REASON = "it is a switch, which changes what other pages show; a keep rule would follow it"
# A test costs a request or two for each witness, and some sites name a cookie after each page.
_MOST_TESTS = 30
# One link of a kind may set what is set already, and the next one something else.
_TESTS_OF_A_KIND = 3
_WITNESSES = 4
_REMEMBERED_SITES = 20

_Cookies = dict[str, str]


class _Witness(NamedTuple):
    """A page as it was before a link was followed."""

    url: str
    body: bytes
    encoding: str

    @property
    def root(self) -> Element:
        return parse_html(self.body.decode(self.encoding, "replace"))


def _cookies_in(pairs: list[bytes]) -> _Cookies:
    parts = (pair.decode("latin-1").partition("=") for pair in pairs)
    return {name.strip(): value.strip() for name, _, value in parts if name.strip()}


def _sent_and_new_cookies(request: Request, response: Response) -> tuple[_Cookies, _Cookies]:
    sent = _cookies_in((request.headers.get("Cookie") or b"").split(b";"))
    given = _cookies_in([line.partition(b";")[0] for line in response.headers.getlist("Set-Cookie")])
    return sent, {name: value for name, value in given.items() if sent.get(name) != value}


def _are_all_new(new: _Cookies, sent: _Cookies) -> bool:
    return bool(new) and sent.keys().isdisjoint(new)


def _leads_back(link: Url, page: Url, response: Response) -> bool:
    """Whether a link redirects to its own page or the home page, or is its page with more parameters."""
    if location := response.headers.get("Location"):
        end = split_url(urljoin(response.url, location.decode("latin-1")))
        return end.site == page.site and end.segments in (page.segments, ()) and end[:3] != link[:3]
    return link.segments == page.segments and step_between(page, link) == 0


class SwitchMiddleware(ScrapyComponent):
    """Tests each new cookie on pages that the crawl has seen, before the cookie jar gets it."""

    def __init__(self, crawler: Crawler) -> None:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        extension = self._extension = CrawlExtension.of(crawler)
        self._kinds = [parse_pattern(record.decode()) for record in extension.store.records(_LOG)]
        self._witnesses: Recent[str, dict[Shape | None, _Witness]] = Recent(_REMEMBERED_SITES)
        self._tests: Counter[object] = Counter()
        self._effects: dict[tuple[str, ...], Effect] = {}
        self._testing = DeferredLock()
        self._session = 0
        self._session_of: WeakKeyDictionary[Request, int] = WeakKeyDictionary()
        extension.page_listeners.append(self._note_page)

    def _note_page(self, lease: Lease, response: HtmlResponse) -> None:
        """Keep an example and the latest page of each shape, since any of them may show the prices."""
        may_repeat = lease.link.repeatable and self._extension.crawl.state.may_send(
            lease.entry.url, lease.link
        )
        if may_repeat and "playwright" not in response.flags:
            witnesses = self._witnesses[lease.site] = self._witnesses.get(lease.site) or {}
            key = None if lease.link.example else Shape.rough(lease.url)
            witnesses.pop(key, None)
            witnesses[key] = _Witness(response.url, response.body, response.encoding)
            if len(witnesses) > _WITNESSES:
                del witnesses[next(shape for shape in witnesses if shape)]

    def _followed_link(self, request: Request) -> Lease | None:
        """Return the lease of a link that goes out on our account. The requests of the user's spider are the user's."""
        extension = self._extension
        lease = extension.in_flight.lease_of(request)
        is_ours = lease and lease.link.trail and (extension.access.is_own_spider or lease.link.is_ours)
        return lease if is_ours and not extension.crawl.is_kept(request.url) else None

    def process_request(self, request: Request) -> None:
        if lease := self._followed_link(request):
            self._session_of[request] = self._session
            if any(kind.matches(lease.url) for kind in self._kinds):
                raise IgnoreRequest(_REASON)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if request not in self._session_of or (lease := self._extension.in_flight.lease_of(request)) is None:
            return response
        if not (self._testing.locked or "Set-Cookie" in response.headers or "Location" in response.headers):
            return response if self._session_of[request] == self._session else self._again(request)
        await maybe_deferred_to_future(self._testing.acquire())
        try:
            if self._session_of[request] != self._session:
                return self._again(request)
            is_switch = False
            with self._extension.boundary.around("testing a link that may be a switch"):
                is_switch = await self._examine(lease, request, response)
        finally:
            self._testing.release()
        if is_switch:
            self._extension.crawl.refuse(lease, _REASON)
            raise IgnoreRequest(_REASON)
        return response

    @staticmethod
    def _again(request: Request) -> Request:
        """Retry a request that went out with the session that a switch had changed."""
        tries = request.meta.get("retry_times", 0) + 1
        return request.replace(
            dont_filter=True, meta=request.meta | {"retry_times": tries, "dont_cache": True}
        )

    async def _examine(self, lease: Lease, request: Request, response: Response) -> bool:
        """Undo what a link has switched, and return whether it is nothing but a switch."""
        sent, new = _sent_and_new_cookies(request, response)
        page = split_url((request.headers.get("Referer") or b"").decode("latin-1"))
        kind = kind_of_switch(lease.url, page) if _leads_back(lease.url, page, response) else None
        effect = await self._effect_of_cookies(lease, sent, new, kind) if new else Effect.NONE
        # A link that only leads back has nothing to give, and its cookie may switch pages that are yet to come.
        only_leads_back = kind is not None and "Location" in response.headers
        is_needless = only_leads_back and effect is Effect.NONE and _are_all_new(new, sent)
        if effect is Effect.SWITCH or is_needless:
            del response.headers["Set-Cookie"]
        if kind and effect is Effect.SWITCH:
            self._leave(kind, f"Its cookie {min(new)} was not kept")
            return True
        return await self._examine_session(lease, kind if only_leads_back else None, bool(sent))

    async def _examine_session(self, lease: Lease, kind: Pattern | None, has_cookies: bool) -> bool:
        has_session = has_cookies or self._extension.access.gate.is_logged_in
        if kind and has_session and await self._has_switched(lease, kind):
            self._undo_session(lease, kind)
            return True
        return False

    async def _effect_of_cookies(
        self, lease: Lease, sent: _Cookies, new: _Cookies, kind: Pattern | None
    ) -> Effect:
        """Try new cookies on known pages. Those that pages set in passing are tried once."""
        names = (lease.site, *map(fold_numbers, new))
        known = self._effects.get(names)
        if known or (known is not None and not kind):
            return known
        effect = Effect.NONE
        for witness in self._witnesses_for(lease.site, kind or names):
            with_new = await self._look(witness, sent | new)
            before = Look.of(witness.root)
            if with_new and with_new != before and (without := await self._look(witness, sent)):
                effect = max(effect, effect_of_cookie(before, without, with_new))
        if effect is Effect.SWITCH and not kind:
            logger.warning(
                "The cookie %s of %s changes what other pages show, and is not kept",
                min(new),
                lease.entry.url,
            )
        self._effects[names] = effect
        return effect

    async def _has_switched(self, lease: Lease, kind: Pattern) -> bool:
        """Whether the site has noted a switch in the session, where no cookie shows it."""
        for witness in self._witnesses_for(lease.site, kind):
            before, after = Look.of(witness.root), await self._look(witness)
            if (
                after
                and after != before
                and (again := await self._look(witness))
                and has_switched(before, after, again)
            ):
                return True
        return False

    def _witnesses_for(self, site: str, subject: object) -> list[_Witness]:
        """Return the pages to make a test on, or none if there have been enough tests."""
        if self._tests[subject] >= _TESTS_OF_A_KIND or self._tests.total() >= _MOST_TESTS:
            return []
        self._tests[subject] += 1
        return list((self._witnesses.get(site) or {}).values())

    async def _look(self, witness: _Witness, cookies: _Cookies | None = None) -> Look | None:
        """Fetch a page again, with the jar's cookies or else with just these."""
        request = Request(witness.url, NO_CALLBACK, meta={"dont_cache": True, "playwright": False})
        request = self._extension.transports.as_spiders(request)
        if cookies is not None:
            request.meta["dont_merge_cookies"] = True
            request.headers["Cookie"] = ["; ".join(map("=".join, cookies.items()))] if cookies else []
        self._extension.count("switch_tests")
        try:
            response = await download(self._extension.crawler, request)
        except Exception:
            # No answer shows no change.
            return None
        return (
            Look.of(response.selector.root) if isinstance(response, HtmlResponse) and response.body else None
        )

    def _undo_session(self, lease: Lease, kind: Pattern) -> None:
        extension = self._extension
        self._witnesses.pop(lease.site)
        if extension.access.is_own_spider and not extension.access.gate.is_logged_in:
            clear_cookies(extension.crawler)
            self._session += 1
            self._leave(kind, "The crawl went on with a new session")
            return
        self._leave(kind, "That cannot be undone")
        extension.crawl.state.log.doubt(
            lease.site,
            f"The link {lease.entry.url} changed what the site shows in this session, so pages that were fetched before "
            f"and after it differ. Set that back on the site, and crawl again with --skip '{kind.text}'.",
        )

    def _leave(self, kind: Pattern, remedy: str) -> None:
        if kind not in self._kinds:
            self._kinds.append(kind)
            self._extension.store.append(_LOG, kind.text.encode())
            logger.warning(
                "Links like %s switch what the site's pages show, and are left. %s", kind.text, remedy
            )
