"""The refresh's side of a crawl: it checks each answer against yesterday, and says what to fetch next."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from sitecluster.frontier.links import NOT_MODIFIED, Label, Lease, Offer, Reply
from sitecluster.hashing import stable_number, text_number
from sitecluster.inputs.sitemaps import sitemap_dates
from sitecluster.pages.outline import Outline
from sitecluster.pages.teasers import SITEMAP, Teaser, addresses_of, teasers_of
from sitecluster.records.locators import View
from sitecluster.refresh.plan import Errands, SitePlan
from sitecluster.refresh.today import VALIDATORS, Check, Errand, State, Today, log_check
from sitecluster.refresh.yesterday import Known, Yesterday, digest_of, pack_teasers
from sitecluster.store.base import Store
from sitecluster.urls.parsing import key_of, site_of, split_url
from sitecluster.urls.patterns import parse_pattern

if TYPE_CHECKING:
    from sitecluster.engine.config import Config
    from sitecluster.engine.flight import Flight
    from sitecluster.engine.placing import Placer

_SENT = "errands"


def teaching_number(config: Config) -> int:
    """It differs once the user gives other examples or another wrapper."""
    paths = [path for path in (config.examples_file, config.wrapper_file) if path and Path(path).is_file()]
    return stable_number([path.read_bytes() for path in paths])


def pages_by_site(yesterday: Yesterday) -> dict[str, dict[int, Known]]:
    sites: dict[str, dict[int, Known]] = defaultdict(dict)
    for key, page in yesterday.pages.items():
        sites[site_of(page.url)][key] = page
    return sites


class Refresher:
    """Owns yesterday, today, and which remembered pages were sent for. On a first run it only logs."""

    def __init__(self, config: Config, store: Store) -> None:
        self._store = store
        Yesterday.pin(store)
        self._yesterday = Yesterday.load(store) or Yesterday()
        self._today = Today(store, self._yesterday)
        self._wrappers = {wrapper.template: wrapper for wrapper in self._yesterday.wrappers}
        self._patterns = [
            parse_pattern(text) for wrapper in self._yesterday.wrappers for text in wrapper.patterns
        ]
        self._checks: dict[Lease, Check] = {}
        self._sent: set[int] = set()
        self._sent_position = 0
        self._is_taught_anew = self._yesterday.teaching != teaching_number(config)
        for page in self._yesterday.pages.values() if self._is_taught_anew else ():
            page.is_due = bool(page.template)

    def is_known(self, url: str) -> bool:
        """Whether a link waits until the plan asks for it."""
        key, yesterday = key_of(url), self._yesterday
        return key in yesterday.pages or key in yesterday.met or key in yesterday.aliases

    def admits(self, offer: Offer) -> bool:
        """False for a link to a page that the plan has sent for already."""
        is_from_entity = offer.parent is not None and self._yesterday.entity_at(
            key_of(offer.parent.entry.url)
        )
        if offer.exempt and is_from_entity and key_of(offer.url) not in self._yesterday.pages:
            # It may fetch the rest of the entity's item, so it goes whenever the entity does.
            offer.errand = Errand.PART
        is_link = offer.parent is not None and offer.is_get and not offer.errand
        return not is_link or key_of(offer.url) not in self._sent

    def validators(self, lease: Lease) -> list[str]:
        """An audit is never conditional, since it is there to see whether they hold."""
        page = self._yesterday.pages.get(key_of(lease.entry.url))
        is_trusted = VALIDATORS not in self._yesterday.disproven and not self._is_taught_anew
        return page.validators if page and is_trusted and lease.link.errand == Errand.UNSEEN else []

    def _check_of(self, lease: Lease) -> Check:
        request = b64encode(lease.entry.request or b"").decode() if lease.link.repeatable else ""
        return self._checks.setdefault(
            lease, Check(lease.entry.url, State.FAILED, lease.link.errand, request, lease.slot)
        )

    def read(self, lease: Lease, reply: Reply, flight: Flight, label: Label) -> Label:
        check, outline = self._check_of(lease), flight.outline
        entity = self._yesterday.entity_at(key_of(lease.entry.url))
        check.validators = list(reply.validators) if any(reply.validators) else []
        if reply.status == NOT_MODIFIED and entity:
            check.state = State.READ
            # It says nothing about the site's templates or outages.
            flight.refuse()
            return label._replace(is_unchanged=True, is_needless=True)
        if reply.status in (404, 410):
            check.state = State.GONE
        elif outline is not None:
            check.teasers = pack_teasers(teasers_of(outline, reply.url))
            check.state = State.NEW if self._may_be_new(reply.url) else State.OTHER
            if entity:
                self._compare(check, self._yesterday.pages[entity], View(reply.url, outline.root))
        elif reply.status < 300:
            dates = sitemap_dates(reply.body, reply.url) if flight.is_sitemap else []
            check.state = State.OTHER
            check.teasers = pack_teasers(
                Teaser(key_of(url), SITEMAP, text_number(date), 0) for url, date in dates
            )
        is_unchanged = (
            check.state == State.READ
            and not self._is_taught_anew
            and set(check.differing) <= set(self._yesterday.volatile)
        )
        is_ours = bool(lease.link.errand or lease.link.example)
        is_needless = (
            is_unchanged and is_ours and outline is not None and not self._links_to_new(outline, reply.url)
        )
        return label._replace(is_unchanged=is_unchanged, is_needless=is_needless)

    def _may_be_new(self, url: str) -> bool:
        parts = split_url(url)
        return not self.is_known(url) and any(pattern.matches(parts) for pattern in self._patterns)

    def _links_to_new(self, outline: Outline, url: str) -> bool:
        return any(
            site_of(link) == site_of(url) and self._may_be_new(link) for _, link in addresses_of(outline, url)
        )

    def _compare(self, check: Check, known: Known, page: View) -> None:
        values = self._wrappers[known.template].read(page)
        digests = {name: digest_of(value) for name, value in values.items()}
        has_lost_name = "name" in known.digests and "name" not in digests
        if not has_lost_name and 2 * len(digests.keys() & known.digests.keys()) > len(known.digests) - (
            not known.digests
        ):
            check.state = State.READ
            check.differing = sorted(
                n for n in digests.keys() | known.digests.keys() if digests.get(n) != known.digests.get(n)
            )
            return
        shown = {digest_of(text) for text in page.texts} | set(digests.values())
        kept = [name for name, digest in known.digests.items() if digest in shown]
        check.state = (
            State.REDESIGNED if "name" in kept or 2 * len(kept) > len(known.digests) else State.STRANGE
        )

    def redirect(self, lease: Lease, to: str) -> None:
        if key_of(to) != key_of(lease.entry.url):
            check = self._check_of(lease)
            check.state, check.moved_to = State.MOVED, to

    def forget(self, lease: Lease) -> None:
        """A request will be sent again, and this answer says nothing of its page."""
        self._checks.pop(lease, None)

    def finish(self, lease: Lease, flight: Flight) -> None:
        if lease in self._checks or not flight.is_continued:
            check = self._check_of(lease)
            check.is_index = (
                check.state == State.OTHER
                and flight.outline is None
                and (flight.is_sitemap or bool(flight.new_links))
            )
            log_check(self._store, self._checks.pop(lease))

    def send_errands(self, placer: Placer, offer: Callable[[Offer, bytes], int | None]) -> bool:
        """With the queue dry, send for the next remembered pages. Returns whether there were any."""
        self._today.catch_up()
        for record in self._store.records(_SENT, self._sent_position):
            self._sent.update(json.loads(record))
            self._sent_position += 1
        errands: Errands = {}
        for pages in pages_by_site(self._yesterday).values():
            errands |= SitePlan(pages, self._yesterday, self._today, self._sent).next_errands()
        if not errands:
            return False
        # Today's request is the better one, since what it carries is of today.
        for key in sorted(errands.keys() - placer.release_unchanged(errands)):
            if (page := self._yesterday.pages[key]).request:
                stored = Offer(
                    page.url, page.slot, fingerprint=b"refresh%d" % key, exempt=True, errand=errands[key]
                )
                offer(stored, b64decode(page.request))
        self._store.append(_SENT, json.dumps(list(errands)).encode())
        self._sent.update(errands)
        return True
