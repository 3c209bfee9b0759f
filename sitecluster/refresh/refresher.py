"""The refresh's side of a crawl: it checks each answer against yesterday, and says what to fetch next."""

from __future__ import annotations

import json
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sitecluster.hashing import stable_number, text_number
from sitecluster.inputs.sitemaps import sitemap_dates
from sitecluster.page.money import as_price
from sitecluster.page.page import Page
from sitecluster.page.teasers import SITEMAP, Teaser, teasers_of
from sitecluster.records.asking.schema import read_wishes
from sitecluster.records.identity import joined_fields, reads_posts
from sitecluster.records.subject.prices import prices_in
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.refresh.differences import FORM, ITEMS, digest_of, digest_of_posts, digests_of
from sitecluster.refresh.plan import SitePlan
from sitecluster.refresh.rewording import wording_of
from sitecluster.refresh.today import Check, Errand, State, Today, log_check
from sitecluster.refresh.yesterday import Known, Yesterday, pack_teasers
from sitecluster.steering.config import Config
from sitecluster.steering.flight import Flight
from sitecluster.steering.hooks import Hooks, Queue
from sitecluster.steering.policy.visits import Obstacle
from sitecluster.steering.queue.lanes import UNCHANGED, Kind, Placement
from sitecluster.steering.queue.links import NOT_MODIFIED, Label, Lease, Link, Offer, Reply
from sitecluster.store.base import Store
from sitecluster.urls.parsing import Url, site_of

_SENT = "errands"
# The items of a page that has more are not compared.
_MOST_ITEMS = 200


def teaching_number(config: Config) -> int:
    """It differs once the user gives other examples, fields or another wrapper."""
    paths = [path for path in (config.examples_file, config.wrapper_file) if path and Path(path).is_file()]
    asked = [read_wishes(config.fields)] if config.fields else []
    return stable_number([*(path.read_bytes() for path in paths), *asked, *config.key])


def pages_by_site(yesterday: Yesterday) -> dict[str, dict[int, Known]]:
    sites: dict[str, dict[int, Known]] = defaultdict(dict)
    for key, page in yesterday.pages.items():
        sites[site_of(page.url)][key] = page
    return sites


def _lists_pages(flight: Flight) -> bool:
    """Whether an answer is a sitemap, a feed or another file with links."""
    return flight.is_sitemap or ((flight.page is None or flight.is_json) and bool(flight.links.new))


def _names(digests: Mapping[str, int]) -> set[str]:
    return {name for name in digests if not name.endswith(FORM)}


def _reads_as_before(before: Mapping[str, int], after: Mapping[str, int]) -> bool:
    """A notice has a heading too, so a page with another name must have most of the other fields."""
    old, new = _names(before), _names(after)
    is_renamed = before.get("name") != after.get("name") and len(old) > 1
    has_fields = 2 * len(new & old - {"name"}) >= len(old - {"name"}) + is_renamed
    return has_fields and ("name" in new or "name" not in old) and bool(new or not old)


def _shows_old_values(before: Mapping[str, int], shown: set[int]) -> bool:
    kept = [name for name in _names(before) if before[name] in shown]
    return "name" in kept or 2 * len(kept) > len(_names(before))


def _digests_of_entity(known: Known, wrapper: Wrapper, values: Values) -> dict[str, int]:
    """Return those of a page's values. If it has the posts that it had, its thread's stand for them."""
    digests = digests_of(wrapper, values)
    if known.parts and known.had_posts(digest_of_posts(wrapper, values)):
        digests |= {name: known.digests[name] for name in joined_fields(wrapper) & known.digests.keys()}
    return digests


class Refresher(Hooks):
    """Checks each answer against yesterday, and sends for what the plan wants. On a first run it only logs."""

    def __init__(self, config: Config, store: Store) -> None:
        self._store = store
        Yesterday.pin(store)
        self._yesterday = Yesterday.load(store) or Yesterday()
        self._key_of = self._yesterday.key_of
        self._today = Today(store, self._yesterday)
        self._checks: dict[Lease, Check] = {}
        self._sent: set[int] = set()
        self._sent_position = 0
        self._is_taught_anew = self._yesterday.teaching != teaching_number(config)
        # Chromium fails on a 304 for a page that it does not have.
        self._may_ask_conditionally = not (self._is_taught_anew or config.browser)
        self._is_whole = self._yesterday.needs_a_whole_crawl
        self._distrusted: set[str] = set()
        for page in self._yesterday.pages.values() if self._is_taught_anew or self._is_whole else ():
            page.is_due = bool(page.template)

    def release(self) -> None:
        del self._yesterday, self._today, self._key_of

    def place(self, spelled: str, url: Url, link: Link, may_hold: bool) -> Placement | None:
        return Placement(Kind.HELD, UNCHANGED) if may_hold and self._is_known(spelled) else None

    def _is_known(self, url: str) -> bool:
        """Whether a link waits until the plan asks for it."""
        key, yesterday = self._key_of(url), self._yesterday
        return not self._is_whole and (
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
        # A thread's first page cannot speak for the others.
        is_unseen = page is not None and not page.parts and lease.link.errand == Errand.UNSEEN
        return list(page.validators) if page and is_trusted and is_unseen else []

    def _check_of(self, lease: Lease) -> Check:
        request = b64encode(lease.entry.request or b"").decode() if lease.link.repeatable else ""
        return self._checks.setdefault(
            lease, Check(lease.entry.url, State.FAILED, lease.link.errand, request, lease.slot)
        )

    def read(self, lease: Lease, reply: Reply, flight: Flight, label: Label) -> Label:
        check, entity = self._check_of(lease), self._yesterday.entity_at(self._key_of(lease.entry.url))
        check.validators = list(reply.validators) if any(reply.validators) else []
        if reply.status == NOT_MODIFIED and entity:
            check.state, check.is_unread = State.READ, True
            # It says nothing about the site's templates or outages.
            flight.refuse()
            return label._replace(is_needless=True)
        if flight.page is None:
            self._read_other_answer(check, reply, flight)
            return label
        self._read_page(check, reply, flight.page, entity)
        check.wording = wording_of(flight.page) if entity or flight.may_be_a_target else 0
        is_ours = bool(lease.link.errand or lease.link.example)
        return label._replace(is_needless=is_ours and self._has_no_news(check, flight.page))

    def _has_no_news(self, check: Check, page: Page) -> bool:
        """A thread's further pages may have some, and are joined to this one."""
        return self._is_unchanged(check) and not check.pager and not self._links_to_new(page)

    def _read_other_answer(self, check: Check, reply: Reply, flight: Flight) -> None:
        if reply.status in (404, 410):
            check.state = State.GONE
        elif reply.status < 300 and flight.visit.obstacle is not Obstacle.LIMIT:
            dates = sitemap_dates(reply.body, reply.url) if flight.is_sitemap else []
            check.state = State.OTHER
            check.teasers = pack_teasers(
                Teaser(self._key_of(url), SITEMAP, text_number(date), 0) for url, date in dates
            )

    def _read_page(self, check: Check, reply: Reply, page: Page, entity: int | None) -> None:
        teasers = teasers_of(page, self._key_of)
        check.teasers = pack_teasers(teaser for teaser, _ in teasers)
        yesterday = self._yesterday
        if entity:
            self._compare(check, yesterday.pages[entity], Subject.of(reply.saved))
        else:
            check.prices = prices_in(teasers)
            check.state = State.NEW if self._may_be_new(reply.url) else State.OTHER
        if thread := yesterday.threads.get(self._key_of(reply.url)):
            self._compare_posts(check, yesterday.pages[thread], Subject.of(reply.saved))
        if self._may_be_of_a_thread(check, entity or thread):
            check.pager = list(map(self._key_of, page.pager.pages))

    def _may_be_of_a_thread(self, check: Check, entity: int | None) -> bool:
        yesterday = self._yesterday
        if entity:
            return reads_posts(yesterday.wrapper_of(yesterday.pages[entity].template))
        is_wanted = check.state == State.NEW or check.errand == Errand.PART
        return is_wanted and any(map(reads_posts, yesterday.wrappers))

    def _compare_posts(self, check: Check, thread: Known, page: Subject) -> None:
        wrapper = self._yesterday.wrapper_of(thread.template)
        if not thread.had_posts(digest_of_posts(wrapper, wrapper.read(page))):
            check.differing = sorted(joined_fields(wrapper))

    def _is_unchanged(self, check: Check) -> bool:
        is_read_alike = check.state == State.READ and not self._is_taught_anew
        return is_read_alike and set(check.differing) <= set(self._yesterday.volatile)

    def _may_be_new(self, url: str) -> bool:
        return not self._is_known(url) and self._yesterday.may_be_an_entity(url)

    def _links_to_new(self, page: Page) -> bool:
        return any(site_of(link) == page.address.site and self._may_be_new(link) for link in page.links)

    def _compare(self, check: Check, known: Known, page: Subject) -> None:
        wrapper = self._yesterday.wrapper_of(known.template)
        values = wrapper.read(page)
        before, after = known.digests, _digests_of_entity(known, wrapper, values)
        if _reads_as_before(before, after):
            check.state, check.price = State.READ, as_price(str(values.get("price")))
            check.differing = sorted(
                name for name in _names(before) | _names(after) if after.get(name) != before.get(name)
            )
            counted = (
                name for name in check.differing if after.get(name + FORM, 0) == before.get(name + FORM)
            )
            check.counted = {name: after[name] for name in counted}
        else:
            shown = {*map(digest_of, page.texts), *after.values()}
            check.state = State.REDESIGNED if _shows_old_values(before, shown) else State.STRANGE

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
            check.is_index = check.state == State.OTHER and _lists_pages(flight)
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
        errands = dict.fromkeys(
            self._today.pages_of_threads() - self._today.checks.keys() - self._sent, Errand.PART
        )
        for site, pages in () if errands else pages_by_site(self._yesterday).items():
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
