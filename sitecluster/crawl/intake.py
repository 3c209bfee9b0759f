"""Taking a Scrapy request into the frontier, and getting it back out."""

import logging
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any

from scrapy import Request
from scrapy.dupefilters import RFPDupeFilter

from sitecluster.crawl.exemptions import Exemptions
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.fingerprints import UrlShortcut
from sitecluster.crawl.login_on_resume import Logins
from sitecluster.crawl.requests import SKIP_FILTER_ONCE, deserialise, serialise
from sitecluster.crawl.user_components import takes_turns_by_host, uses_redis
from sitecluster.recent import Recent
from sitecluster.steering.queue.links import NOT_MODIFIED, Lease, Offer

logger = logging.getLogger("sitecluster")


_REMEMBERED_URLS = 30_000
_CONDITIONS = ("If-None-Match", "If-Modified-Since")


def _is_redirected_from(request: Request, lease: Lease) -> bool:
    return bool(request.meta.get("redirect_times")) and request.meta["redirect_urls"][-1:] == [
        lease.entry.url
    ]


class Intake:
    """Filters duplicates and stores requests. Those that cannot be serialised stay in memory."""

    def __init__(self, extension: CrawlExtension, dupefilter: Any, logins: Logins) -> None:
        crawler = extension.crawler
        self._logins = logins
        self._extension = extension
        self._crawl = extension.crawl
        self._stats = crawler.stats
        self._dupefilter = dupefilter
        self._exemptions = Exemptions(
            extension.config.steer, extension.config.mode.steers, extension.meta_keys
        )
        self.was_seen_elsewhere: Callable[[Request], bool] = lambda request: False
        """Tells what a job had seen before the add-on took it over."""
        self._duplicate_log = dupefilter or RFPDupeFilter(debug=crawler.settings.getbool("DUPEFILTER_DEBUG"))
        self._shortcut = UrlShortcut(crawler, has_custom_filter=dupefilter is not None)
        self._by_host = takes_turns_by_host(crawler.settings)
        # Without JOBDIR, Scrapy hands the very same objects back; spiders rely on that to share an item.
        self._keeps_objects = not crawler.settings["JOBDIR"] and not uses_redis(crawler.settings)
        self._seen_urls: Recent[str, bool] = Recent(_REMEMBERED_URLS)
        self._starts: Recent[bytes, int] = Recent(_REMEMBERED_URLS)
        self._live: dict[int, Request] = {}
        self._aside: list[tuple[int, int, Request]] = []
        self._seen_aside: set[bytes] = set()
        self._order = count()

    def refuse_if_repeated(self, request: Request, parent: Lease) -> bool:
        """Count a request as a duplicate if that is all that `accept` would do with it."""
        if (url := self._shortcut.url_of(request)) is None or url not in self._seen_urls:
            return False
        if self._logins.is_step(parent) or self._crawl.placer.is_badly_placed(request.url):
            return False
        self._duplicate_log.log(request, self._extension.spider)
        return True

    def describe(self, request: Request) -> Offer:
        parent, meta = self._extension.in_flight.take_parent(request), request.meta
        offer = Offer(request.url, "", request.priority, parent=parent)
        if parent is not None:
            self._extension.meta_keys.note_added(request)
            return offer
        offer.start = bool(meta.get("is_start_request"))
        for sent, lease in self._extension.in_flight.sources_of(request):
            if (flight := self._crawl.flights.get(lease)) and flight.awaits_answer:
                offer.continues = lease
                self._extension.meta_keys.note_added(request)
                if meta.get("redirect_times", 0) <= sent.meta.get("redirect_times", 0):
                    # Learning is about the URL that the spider asked for, whatever a middleware made of it.
                    offer.url = lease.entry.url
                    offer.rewritten = meta.get("retry_times", 0) <= sent.meta.get("retry_times", 0)
                return offer
        if offer.start:
            self._extension.meta_keys.note_added(request)
        self._extension.meta_keys.note_users(meta)
        self._extension.transports.note(request)
        return offer

    def _complete(self, request: Request, offer: Offer) -> None:
        offer.is_get = request.method == "GET" and not request.body
        offer.exempt = self._exemptions.is_exempt(
            request, self._crawl.flights.get(offer.parent) if offer.parent else None
        )
        if self._by_host and (engine := self._extension.crawler.engine):
            offer.slot = engine.downloader.get_slot_key(request)

    def accept(self, request: Request) -> bool:
        """Queue a request, unless it is a duplicate."""
        offer = self.describe(request)
        accepted = self._take(request, offer)
        if offer.start and accepted:
            self._logins.note_queued_start(request)
        elif offer.start and self._logins.take(request, offer, seen_before=True):
            return True
        if offer.continues and not offer.rewritten and _is_redirected_from(request, offer.continues):
            self._crawl.redirect(offer.continues, request.url, accepted)
        if not accepted:
            self._note_duplicate(request, offer)
        return accepted

    def _take(self, request: Request, offer: Offer) -> bool:
        plain = self._shortcut.url_of(request)
        is_filtered = not request.meta.pop(SKIP_FILTER_ONCE, False) and not request.dont_filter
        if self._logins.take(request, offer):
            self._complete(request, offer)
            return True
        # Most links are repeats, and their fingerprints are the dearest part of scheduling them.
        if plain and plain in self._seen_urls:
            return False
        accepted = self._accept_if_new(request, offer, is_filtered)
        if plain:
            self._seen_urls[plain] = True
        return accepted

    def _note_duplicate(self, request: Request, offer: Offer) -> None:
        self._duplicate_log.log(request, self._extension.spider)
        if offer.parent and self._crawl.placer.is_badly_placed(offer.url):
            self._complete(request, offer)
            self._crawl.offer_again(offer)

    def _accept_if_new(self, request: Request, offer: Offer, is_filtered: bool) -> bool:
        fingerprinter = self._extension.crawler.request_fingerprinter
        assert fingerprinter
        if is_filtered:
            was_seen = self.was_seen_elsewhere if self._dupefilter is None else self._dupefilter.request_seen
            if was_seen(request):
                return False
            offer.fingerprint = fingerprinter.fingerprint(request) if self._dupefilter is None else None
        elif offer.start and not offer.continues:
            # Numbered, so that a start URL given twice is fetched twice, but not again by each run or worker.
            fingerprint = fingerprinter.fingerprint(request)
            self._starts[fingerprint] = number = (self._starts.get(fingerprint) or 0) + 1
            offer.fingerprint = fingerprint + b"start%d" % number
        return self.store(request, offer)

    def store(self, request: Request, offer: Offer) -> bool:
        self._complete(request, offer)
        data, is_whole = serialise(request, self._extension.spider, offer.url)
        if not self._extension.store.can_hold(data):
            return self._keep_to_ourselves(request, offer)
        if (rank := self._crawl.offer(offer, data)) is None:
            return False
        if data is None:
            self._stats.inc_value("scheduler/unserializable")
        if data is None or (self._keeps_objects and not is_whole):
            self._live[rank] = request
        return True

    def _keep_to_ourselves(self, request: Request, offer: Offer) -> bool:
        """Queue a request that no other worker could run, unless it is a duplicate."""
        if offer.fingerprint and not self._extension.store.note_seen(offer.fingerprint):
            return False
        if reason := self._crawl.rule_against(offer):
            self._crawl.drop(request.url, reason.sentence)
        else:
            self._stats.inc_value("scheduler/unserializable")
            self.set_aside(request)
        return True

    def accept_plainly(self, request: Request, is_filtered: bool) -> bool:
        """Queue a request in memory, after a fault of ours kept it from the frontier."""
        if is_filtered and (fingerprinter := self._extension.crawler.request_fingerprinter):
            fingerprint = fingerprinter.fingerprint(request)
            if fingerprint in self._seen_aside:
                return False
            self._seen_aside.add(fingerprint)
        self.set_aside(request)
        return True

    def set_aside(self, request: Request) -> None:
        heappush(self._aside, (-request.priority, -next(self._order), request))

    def take_aside(self) -> Request | None:
        return heappop(self._aside)[-1] if self._aside else None

    @property
    def has_aside(self) -> bool:
        return bool(self._aside)

    def _as_errand(self, request: Request, lease: Lease) -> Request:
        """What a refresh asks for must come from the site, and may be conditional."""
        if lease.link.errand:
            request.meta["dont_cache"] = True
            for name, value in zip(_CONDITIONS, self._crawl.validators(lease) or ("", ""), strict=True):
                request.headers.pop(name, None)
                if value:
                    request.headers[name] = value
                    request.meta["handle_httpstatus_list"] = [*self._handled_statuses(request), NOT_MODIFIED]
        return request

    def _handled_statuses(self, request: Request) -> list[int]:
        """The key in meta takes the place of the spider's list, and that of the setting."""
        allowed = self._extension.crawler.settings.getlist("HTTPERROR_ALLOWED_CODES")
        of_spider = getattr(self._extension.spider, "handle_httpstatus_list", allowed)
        return list(map(int, request.meta.get("handle_httpstatus_list", of_spider)))

    def restore(self, lease: Lease) -> Request | None:
        """The request behind a lease, or None, with the loss listed, if it cannot be had."""
        entry = lease.entry
        if request := self._live.pop(entry.rank, None):
            return self._as_errand(request, lease)
        try:
            if entry.request is None:
                raise ValueError("it could not be serialised, and the run that held it has ended")
            request = deserialise(entry.request, entry.url, entry.priority, self._extension.spider)
            if lease.link.again:
                # The cache holds the outage's answer.
                request.meta["dont_cache"] = True
            return self._as_errand(request, lease)
        except Exception as error:
            # Unpickling the user's objects can raise anything.
            logger.warning("Cannot restore the request for %s: %s", entry.url, error)
            self._crawl.drop(entry.url, f"lost: {error}", "not_restorable")
            return None
