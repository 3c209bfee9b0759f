"""Taking a Scrapy request into the frontier, and getting it back out."""

import logging
from heapq import heappop, heappush
from itertools import count
from typing import Any

from scrapy import Request
from scrapy.dupefilters import RFPDupeFilter
from scrapy.utils.request import RequestFingerprinter

from sitecluster.crawl.fetch import Fetch
from sitecluster.crawl.frontier import Offer
from sitecluster.crawl.reentry import Reentry
from sitecluster.crawl.requests import STEERABLE_KEY, deserialise, is_exempt, serialise
from sitecluster.crawl.session import Session
from sitecluster.crawl.wrapping import takes_turns_by_host
from sitecluster.policy.recent import Recent

logger = logging.getLogger("sitecluster")


class Intake:
    def __init__(self, session: Session, dupefilter: Any) -> None:
        crawler = session.crawler
        self.reentry = Reentry(session)
        self._session = session
        self._frontier = session.frontier
        self._stats = crawler.stats
        self._dupefilter = dupefilter
        self._duplicate_log = dupefilter or RFPDupeFilter(debug=crawler.settings.getbool("DUPEFILTER_DEBUG"))
        self._url_is_enough = (
            dupefilter is None and type(crawler.request_fingerprinter) is RequestFingerprinter
        )
        self._by_host = takes_turns_by_host(crawler.settings)
        # Without JOBDIR, Scrapy hands the very same objects back; spiders rely on that to share an item.
        self._keeps_objects = not crawler.settings["JOBDIR"] and not session.store.shared
        self._seen_urls: Recent[str, bool] = Recent(30_000)
        self._starts: Recent[bytes, int] = Recent(30_000)
        self._live: dict[int, Request] = {}
        self._aside: list[tuple[int, int, Request]] = []
        self._seen_aside: set[bytes] = set()
        self._order = count()
        session.refuse_if_repeated = self._refuse_if_repeated

    def _plain_url(self, request: Request) -> str | None:
        """The URL without its fragment, if that alone tells whether the request is a duplicate."""
        if not self._url_is_enough or request.method != "GET" or request.body or request.dont_filter:
            return None
        return None if request.meta.get("verbatim_url") else request.url.partition("#")[0]

    def _refuse_if_repeated(self, request: Request, parent: Fetch) -> bool:
        """Count a request as a duplicate if that is all that `accept` would do with it."""
        if (url := self._plain_url(request)) is None or url not in self._seen_urls:
            return False
        if parent in self.reentry.flying or self._frontier.might_move(request.url):
            return False
        self._duplicate_log.log(request, self._session.spider)
        return True

    def describe(self, request: Request) -> Offer:
        parent, meta = self._session.parents.pop(request, None), request.meta
        offer = Offer(request.url, "", request.priority, parent=parent)
        if parent is None:
            offer.continues = self._continued_by(request)
            offer.start = bool(meta.get("is_start_request"))
        return offer

    def _complete(self, request: Request, offer: Offer) -> None:
        from_page = offer.parent is not None and offer.parent.outline is not None
        offer.exempt = not (from_page or request.meta.get(STEERABLE_KEY)) or is_exempt(request)
        if self._by_host and (engine := self._session.crawler.engine):
            offer.slot = engine.downloader.get_slot_key(request)

    def _continued_by(self, request: Request) -> Fetch | None:
        """The fetch that a request redirects or retries. Meta alone cannot tell: spiders copy it."""
        earlier = request.meta.get("redirect_urls", ())[-1:]
        for sent, fetch in self._session.fetches.items() if earlier or "retry_times" in request.meta else ():
            retried = (
                request.meta.get("retry_times", 0) > sent.meta.get("retry_times", 0)
                and sent.url == request.url
            )
            if (retried or sent.url in earlier) and not fetch.continued and not fetch.answered:
                return fetch
        return None

    def accept(self, request: Request) -> bool:
        """Queue a request, unless it is a duplicate."""
        offer = self.describe(request)
        plain = self._plain_url(request)
        if self.reentry.takes(request, offer):
            self._complete(request, offer)
            accepted = True
        elif plain and plain in self._seen_urls:
            # Most links are repeats, and their fingerprints are the dearest part of scheduling them.
            accepted = False
        else:
            accepted = self._accept_if_new(request, offer)
            if plain:
                self._seen_urls[plain] = True
        if accepted and offer.start:
            self.reentry.note_queued_start(request)
        if not accepted and offer.start and self.reentry.takes(request, offer, seen_before=True):
            return True
        if (
            offer.continues
            and request.meta.get("redirect_times", 0)
            and request.meta["redirect_urls"][-1:] == [offer.continues.entry.url]
        ):
            self._note_redirect(offer.continues, request, accepted)
        if not accepted:
            self._duplicate_log.log(request, self._session.spider)
            if offer.parent and self._frontier.might_move(offer.url):
                self._complete(request, offer)
                self._frontier.seen_again(offer)
        return accepted

    def _note_redirect(self, fetch: Fetch, request: Request, followed: bool) -> None:
        self._session.observer.see_redirect(fetch, request.url, followed)
        if not followed and not fetch.walled:
            to = "itself" if request.url == fetch.entry.url else request.url
            self._session.counts["dropped/redirect_to_seen"] += 1
            self._frontier.note_dropped(
                fetch.entry.url, f"duplicate filter: it redirects to {to}, which was requested before"
            )

    def _accept_if_new(self, request: Request, offer: Offer) -> bool:
        fingerprinter = self._session.crawler.request_fingerprinter
        assert fingerprinter
        if not request.dont_filter and self._dupefilter is None:
            offer.fingerprint = fingerprinter.fingerprint(request)
        elif not request.dont_filter and self._dupefilter.request_seen(request):
            return False
        elif request.dont_filter and offer.start and not offer.continues:
            # Numbered, so that a start URL given twice is fetched twice, but not again by each run or worker.
            fingerprint = fingerprinter.fingerprint(request)
            self._starts[fingerprint] = number = (self._starts.get(fingerprint) or 0) + 1
            offer.fingerprint = fingerprint + b"start%d" % number
        return self.store(request, offer)

    def store(self, request: Request, offer: Offer) -> bool:
        self._complete(request, offer)
        data, is_whole = serialise(request, self._session.spider)
        if data is None and self._session.store.shared:
            # No other worker could run it.
            is_new = not offer.fingerprint or self._session.store.note_seen(offer.fingerprint)
            if is_new and (reason := self._frontier.skip_reason(offer)):
                self._frontier.note_dropped(request.url, reason)
            elif is_new:
                self._stats.inc_value("scheduler/unserializable")
                self.set_aside(request)
            return is_new
        rank = self._frontier.push(offer, data)
        if rank is not None and data is None:
            self._stats.inc_value("scheduler/unserializable")
        if rank is not None and (data is None or (self._keeps_objects and not is_whole)):
            self._live[rank] = request
        return rank is not None

    def accept_plainly(self, request: Request) -> bool:
        """Queue a request in memory, after a fault of ours kept it from the frontier."""
        if not request.dont_filter and (fingerprinter := self._session.crawler.request_fingerprinter):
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

    def restore(self, fetch: Fetch) -> Request | None:
        """The request behind a lease, or None, with the loss listed, if it cannot be had."""
        entry = fetch.entry
        if request := self._live.pop(entry.rank, None):
            return request
        try:
            if entry.request is None:
                raise ValueError("it could not be serialised, and the run that held it has ended")
            return deserialise(entry.request, entry.url, entry.priority, self._session.spider)
        except Exception as error:
            # Unpickling the user's objects can raise anything.
            logger.warning("Cannot restore the request for %s: %s", entry.url, error)
            self._session.counts["dropped/not_restorable"] += 1
            self._frontier.note_dropped(entry.url, f"lost: {error}")
            return None
