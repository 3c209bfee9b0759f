"""The refresh's side of a crawl: it checks each answer against yesterday, and says what to fetch next."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sitecluster.engine.hooks import Hooks, Queue
from sitecluster.frontier.lanes import UNCHANGED, Kind, Placement
from sitecluster.frontier.links import NOT_MODIFIED, Label, Lease, Link, Offer, Reply
from sitecluster.hashing import stable_number, text_number
from sitecluster.inputs.sitemaps import sitemap_dates
from sitecluster.pages.outline import Outline
from sitecluster.pages.page import Page
from sitecluster.pages.teasers import SITEMAP, Teaser, addresses_of, teasers_of
from sitecluster.records.values.money import as_price
from sitecluster.records.view import View, view_of
from sitecluster.refresh.differences import FORM, ITEMS, digest_of, digests_of
from sitecluster.refresh.list_prices import prices_in
from sitecluster.refresh.plan import Errands, SitePlan
from sitecluster.refresh.today import Check, Errand, State, Today, log_check
from sitecluster.refresh.yesterday import Known, Yesterday, pack_teasers
from sitecluster.steering.config import Config
from sitecluster.steering.flight import Flight
from sitecluster.store.base import Store
from sitecluster.urls.parsing import Url, site_of, split_url
from sitecluster.urls.patterns import parse_pattern

_SENT = "errands"
# The items of a page that has more are not compared.
_MOST_ITEMS = 200


def teaching_number(config: Config) -> int:
    """It differs once the user gives other examples or another wrapper."""
    paths = [path for path in (config.examples_file, config.wrapper_file) if path and Path(path).is_file()]
    return stable_number([path.read_bytes() for path in paths])


def pages_by_site(yesterday: Yesterday) -> dict[str, dict[int, Known]]:
    sites: dict[str, dict[int, Known]] = defaultdict(dict)
    for key, page in yesterday.pages.items():
        sites[site_of(page.url)][key] = page
    return sites


class Refresher(Hooks):
    """Checks each answer against yesterday, and sends for what the plan wants. On a first run it only logs."""

    def __init__(self, config: Config, store: Store) -> None:
        self._store = store
        Yesterday.pin(store)
        self._yesterday = Yesterday.load(store) or Yesterday()
        self._key_of = self._yesterday.key_of
        self._today = Today(store, self._yesterday)
        self._wrappers = {wrapper.template: wrapper for wrapper in self._yesterday.wrappers}
        self._patterns = [
            parse_pattern(text) for wrapper in self._yesterday.wrappers for text in wrapper.patterns
        ]
        self._checks: dict[Lease, Check] = {}
        self._sent: set[int] = set()
        self._sent_position = 0
        self._is_taught_anew = self._yesterday.teaching != teaching_number(config)
        # Chromium fails on a 304 for a page that it does not have.
        self._may_ask_conditionally = not (self._is_taught_anew or config.browser)
        self._distrusted: set[str] = set()
        for page in (
            self._yesterday.pages.values() if self._is_taught_anew or self._yesterday.has_lists else ()
        ):
            page.is_due = bool(page.template)

    def place(self, spelled: str, url: Url, link: Link, may_hold: bool) -> Placement | None:
        return Placement(Kind.HELD, UNCHANGED) if may_hold and self._is_known(spelled) else None

    def _is_known(self, url: str) -> bool:
        """Whether a link waits until the plan asks for it."""
        key, yesterday = self._key_of(url), self._yesterday
        return not yesterday.has_lists and (
            key in yesterday.pages or key in yesterday.met or key in yesterday.aliases
        )

    def admits(self, offer: Offer) -> bool:
        """False for a link to a page that the plan has sent for already."""
        is_from_entity = offer.parent is not None and self._yesterday.entity_at(
            self._key_of(offer.parent.entry.url)
        )
        if offer.exempt and is_from_entity and self._key_of(offer.url) not in self._yesterday.pages:
            # It may fetch the rest of the entity's item, so it goes whenever the entity does.
            offer.errand = Errand.PART
        is_link = offer.parent is not None and offer.is_get and not offer.errand
        return not is_link or self._key_of(offer.url) not in self._sent

    def validators(self, lease: Lease) -> list[str]:
        """An audit is never conditional, since it is there to see whether they hold."""
        page = self._yesterday.pages.get(self._key_of(lease.entry.url))
        is_trusted = self._may_ask_conditionally and lease.site not in self._distrusted
        return page.validators if page and is_trusted and lease.link.errand == Errand.UNSEEN else []

    def _check_of(self, lease: Lease) -> Check:
        request = b64encode(lease.entry.request or b"").decode() if lease.link.repeatable else ""
        return self._checks.setdefault(
            lease, Check(lease.entry.url, State.FAILED, lease.link.errand, request, lease.slot)
        )

    def read(self, lease: Lease, reply: Reply, flight: Flight, label: Label) -> Label:
        check, outline = self._check_of(lease), flight.outline
        entity = self._yesterday.entity_at(self._key_of(lease.entry.url))
        check.validators = list(reply.validators) if any(reply.validators) else []
        if reply.status == NOT_MODIFIED and entity:
            check.state, check.is_unread = State.READ, True
            # It says nothing about the site's templates or outages.
            flight.refuse()
            return label._replace(is_needless=True)
        if reply.status in (404, 410):
            check.state = State.GONE
        elif outline is not None and not flight.is_sitemap:
            teasers = teasers_of(outline, reply.url, self._key_of)
            check.teasers = pack_teasers(teaser for teaser, _ in teasers)
            check.prices = [] if entity else prices_in(teasers)
            check.state = State.NEW if self._may_be_new(reply.url) else State.OTHER
            if entity:
                self._compare(
                    check,
                    self._yesterday.pages[entity],
                    view_of(Page(reply.url, reply.body, content_type=reply.content_type)),
                )
        elif reply.status < 300 and not flight.is_over_limit:
            dates = sitemap_dates(reply.body, reply.url) if flight.is_sitemap else []
            check.state = State.OTHER
            check.teasers = pack_teasers(
                Teaser(self._key_of(url), SITEMAP, text_number(date), 0) for url, date in dates
            )
        is_unchanged = self._is_unchanged(check)
        is_ours = bool(lease.link.errand or lease.link.example)
        is_needless = (
            is_unchanged and is_ours and outline is not None and not self._links_to_new(outline, reply.url)
        )
        return label._replace(is_needless=is_needless)

    def _is_unchanged(self, check: Check) -> bool:
        is_read_alike = check.state == State.READ and not self._is_taught_anew
        return is_read_alike and set(check.differing) <= set(self._yesterday.volatile)

    def _may_be_new(self, url: str) -> bool:
        parts = split_url(url)
        return not self._is_known(url) and any(pattern.matches(parts) for pattern in self._patterns)

    def _links_to_new(self, outline: Outline, url: str) -> bool:
        return any(
            site_of(link) == site_of(url) and self._may_be_new(link) for _, link in addresses_of(outline, url)
        )

    def _compare(self, check: Check, known: Known, page: View) -> None:
        wrapper = self._wrappers[known.template]
        values = wrapper.read(page)
        digests = digests_of(wrapper, values)
        ours, theirs = (
            {name for name in of_day if not name.endswith(FORM)} for of_day in (digests, known.digests)
        )
        differing = sorted(name for name in ours | theirs if digests.get(name) != known.digests.get(name))
        # A notice has a heading too, so a page with another name must have most of the other fields.
        has_fields = 2 * len(ours & theirs - {"name"}) >= len(theirs - {"name"}) + (
            "name" in differing and len(theirs) > 1
        )
        if has_fields and ("name" in ours or "name" not in theirs) and (ours or not theirs):
            check.state, check.differing, check.price = (
                State.READ,
                differing,
                as_price(str(values.get("price"))),
            )
            forms = (
                name for name in differing if digests.get(name + FORM, 0) == known.digests.get(name + FORM)
            )
            check.counted = {name: digests[name] for name in forms}
            return
        shown = {digest_of(text) for text in page.texts} | set(digests.values())
        kept = [name for name in theirs if known.digests[name] in shown]
        check.state = State.REDESIGNED if "name" in kept or 2 * len(kept) > len(theirs) else State.STRANGE

    def admits_item(self, lease: Lease, item: Mapping[str, Any]) -> bool:
        """Note an item of the user's spider. False if the last run made the same of a page that is as it was."""
        if (check := self._checks.get(lease)) is None:
            return True
        check.items += [json.loads(json.dumps(item, default=str, skipkeys=True))][
            : _MOST_ITEMS - len(check.items)
        ]
        known = self._yesterday.pages.get(self._yesterday.entity_at(self._key_of(check.url)) or 0)
        if known is None or not self._is_unchanged(check) or len(check.items) >= _MOST_ITEMS:
            return True
        # A memory of version 1 has no items.
        return bool(known.items) and digest_of(check.items[-1]) not in known.items

    def redirect(self, lease: Lease, to: str) -> None:
        if self._key_of(to) != self._key_of(lease.entry.url):
            check = self._check_of(lease)
            check.state, check.moved_to = State.MOVED, to

    def forget(self, lease: Lease) -> None:
        """A request will be sent again, and this answer says nothing of its page."""
        self._checks.pop(lease, None)

    def finish(self, lease: Lease, flight: Flight) -> None:
        if lease in self._checks or not flight.is_continued:
            check = self._check_of(lease)
            check.is_index = check.state == State.OTHER and (
                flight.is_sitemap or ((flight.outline is None or flight.is_json) and bool(flight.new_links))
            )
            known = self._yesterday.pages.get(self._key_of(check.url))
            if known and known.items and check.state == State.READ and not check.is_unread:
                check.differing += [ITEMS] * (sorted(map(digest_of, check.items)) != sorted(known.items))
            log_check(self._store, self._checks.pop(lease))

    def find_work(self, queue: Queue) -> bool:
        """With the queue dry, send for the next remembered pages. Returns whether there were any."""
        self._today.catch_up()
        for record in self._store.records(_SENT, self._sent_position):
            self._sent.update(json.loads(record))
            self._sent_position += 1
        errands: Errands = {}
        for site, pages in pages_by_site(self._yesterday).items():
            plan = SitePlan(pages, self._yesterday, self._today, self._sent)
            errands |= plan.next_errands()
            self._distrusted.update([site] * (not plan.trusts_validators))
        if not errands:
            return False
        # Today's request is the better one, since what it carries is of today.
        for key in sorted(errands.keys() - queue.release_skipped(errands, self._key_of)):
            page = self._yesterday.pages.get(~key if errands[key] is Errand.AGAIN else key)
            if page and page.request:
                stored = Offer(
                    page.url, page.slot, fingerprint=b"refresh%d" % key, exempt=True, errand=errands[key]
                )
                queue.offer(stored, b64decode(page.request))
        self._store.append(_SENT, json.dumps(list(errands)).encode())
        self._sent.update(errands)
        return True
