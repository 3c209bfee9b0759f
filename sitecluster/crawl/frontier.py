"""The frontier: push, lease, acknowledge, park and release, steered by the sites' policies."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from sitecluster.crawl.fetch import Fetch
from sitecluster.crawl.lanes import Kind, Lane, Lanes
from sitecluster.crawl.placing import DUPLICATE, WALLED, Link, Placer
from sitecluster.crawl.sites import Sites
from sitecluster.policy.buckets import Origin
from sitecluster.policy.groups import BucketState
from sitecluster.policy.recent import Recent
from sitecluster.policy.rules import Rules
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Finding, Visit
from sitecluster.store.base import Entry, Store
from sitecluster.terms.urls import MAX_URL_LENGTH, Url, split_url

_AFTER_ALL_OTHERS = 1 << 50
_SLICE = 1200
_MAX_REFUSALS = 400


@dataclass(slots=True)
class Offer:
    """A request that asks to be queued."""

    url: str
    slot: str = ""
    priority: int = 0
    fingerprint: bytes | None = None
    parent: Fetch | None = None
    """The fetch whose response made it."""
    continues: Fetch | None = None
    """The fetch that it redirects or retries."""
    exempt: bool = False
    start: bool = False


def _parts(url: str) -> Url:
    return split_url(url[:MAX_URL_LENGTH])


class Frontier:
    def __init__(self, store: Store, sites: Sites, rules: Rules, newest_first: bool = True) -> None:
        self.store = store
        self.sites = sites
        self.lanes = Lanes(store, sites)
        self.placer = Placer(rules)
        self.flying: set[Fetch] = set()
        self.counts: Counter[str] = Counter()
        self._newest_first = newest_first and not self.lanes.steering
        self._examples = set(map(_parts, sites.config.targets.examples))
        # Rank, priority and lane. Plain tuples of numbers cost the garbage collector nothing.
        self._waiting: Recent[str, tuple[int, int, int]] = Recent(30_000)
        self._failed = False
        self._rescan: Iterator[None] | None = None

    def resume(self) -> None:
        self.lanes.catch_up()
        while records := self.sites.unread(500):
            self.sites.replay(records)
        self.sites.finish_resuming()

    def catch_up(self) -> None:
        # In this order, every visit's bucket is known by the time the visit is counted.
        records = self.sites.unread(500)
        self.lanes.catch_up()
        self.sites.replay(records)

    def _describe(self, offer: Offer, url: Url, learn: bool) -> tuple[SitePolicy, BucketState, Link]:
        policy, parent, before = self.sites.get(url.site), offer.parent, offer.continues
        example = url in self._examples
        if before and before.policy is policy:
            return policy, before.state, before.link._replace(exempt=True, follow_up=True, start=offer.start)
        if parent is None:
            link = Link(
                exempt=offer.exempt,
                start=offer.start,
                example=example or bool(before and before.link.example),
            )
            return policy, policy.bucket_for(offer.url, url, 0, Origin.PLAIN, learn), link
        # A place on another site says little here, and there is no end of such places.
        context = parent.context_of(offer.url) if parent.policy is policy else 0
        state = policy.bucket_for(offer.url, url, context, parent.origin_of(url), learn)
        return policy, state, parent.link_to(context, offer.exempt)._replace(example=example)

    def push(self, offer: Offer, request: bytes | None) -> int | None:
        """Queue a request and return its rank, or None if its fingerprint was seen."""
        url = _parts(offer.url)
        policy, state, link = self._describe(offer, url, learn=True)
        number = self.store.new_number()
        rank = -number - _AFTER_ALL_OTHERS if offer.start else number if self._newest_first else -number
        lane = self.lanes.get(
            policy, state, offer.slot, *self.placer.place(policy, state, offer.url, url, link)
        )
        entry = Entry(rank, offer.priority, offer.url, link.encode(), request)
        if not self.store.push(lane.id, entry, offer.fingerprint):
            return None
        self.lanes.added(lane, (entry.priority, rank))
        state.note_url(offer.url)
        if lane.kind is Kind.NORMAL and self.lanes.steering:
            self._waiting[offer.url] = rank, entry.priority, lane.id
        if offer.continues:
            offer.continues.continued = True
        elif offer.parent:
            offer.parent.new_links[state.bucket.context] += 1
        return rank

    def skip_reason(self, offer: Offer) -> str:
        """The user's rule against a request that will not pass through a lane, or ""."""
        url = _parts(offer.url)
        policy, state, link = self._describe(offer, url, learn=False)
        return "" if policy.dry_run else self.placer.place(policy, state, offer.url, url, link)[1]

    def might_move(self, url: str) -> bool:
        """Whether a duplicate's first request waits in a lane that it may never leave."""
        waiting = self._waiting.get(url)
        if waiting is None:
            return False
        lane = self.lanes.by_id[waiting[2]]
        return bool(lane.parked_by) or lane.state.bucket.origin is Origin.STALE

    def seen_again(self, offer: Offer) -> None:
        """A second link to a waiting request may stand in a better place than the first."""
        waiting = self._waiting.get(offer.url)
        assert waiting
        lane = self.lanes.by_id[waiting[2]]
        url = _parts(offer.url)
        policy, state, link = self._describe(offer, url, learn=False)
        if state is lane.state or state.bucket.origin is Origin.STALE:
            return
        if offer.exempt or not lane.parked_by or state.chain[2].hits > 0.5:
            better = self.lanes.get(
                policy, state, lane.slot, *self.placer.place(policy, state, offer.url, url, link)
            )
            self.move(Entry(*waiting[:2], offer.url, link.encode()), lane, better)

    def move(self, entry: Entry, source: Lane, lane: Lane) -> bool:
        self._waiting.pop(entry.url)
        if not self.store.move(entry, source.id, lane.id):
            return False
        source.count -= 1
        if source.head == (entry.priority, entry.rank):
            self.lanes.set_head(source, self.store.head(source.id))
        self.lanes.added(lane, (entry.priority, entry.rank))
        return True

    def lease(self) -> Fetch | None:
        """The next request to send. None can also mean "not yet": see `has_work`."""
        self.work_a_little()
        for _ in range(_MAX_REFUSALS):
            lane = self.lanes.choose()
            if lane is None:
                return None
            entry, head = self.store.lease(lane.id)
            lane.count -= 1
            self.lanes.set_head(lane, head)
            if entry is None:
                continue
            try:
                fetch = self._admit(entry, lane)
            except Exception:
                self._give_back(entry, lane)
                raise
            if fetch:
                return fetch
        return None

    def _admit(self, entry: Entry, lane: Lane) -> Fetch | None:
        self._waiting.pop(entry.url)
        if self._failed:
            return self.begin(entry, lane.policy, lane.state, lane.slot)
        url, link, policy = _parts(entry.url), Link.decode(entry.link), lane.policy
        state = lane.state if link.follow_up else policy.refine(lane.state, entry.url, url)
        kind, reason = self.placer.place(policy, state, entry.url, url, link)
        if kind is not Kind.HELD and (state is lane.state or not self.lanes.steering):
            reason = self.placer.refusal(policy, state, entry.url, url, link, kind)
            if not reason:
                return self.begin(entry, policy, state, lane.slot)
            kind = Kind.HELD
        self._give_back(entry, self.lanes.get(policy, state, lane.slot, kind, reason))
        return None

    def _give_back(self, entry: Entry, lane: Lane) -> None:
        self.store.give_back(entry, lane.id)
        self.lanes.added(lane, (entry.priority, entry.rank))

    def begin(self, entry: Entry, policy: SitePolicy, state: BucketState, slot: str) -> Fetch:
        link = Link.decode(entry.link)
        visit = Visit(entry.url, policy.site, state.id, Finding.FAILED, tuple(link.trail), link.parent)
        visit.listed_with, visit.example = link.listed_with, bool(link.example)
        fetch = Fetch(entry, _parts(entry.url), link, policy, state, slot, visit)
        fetch.exploring = state.chain[-2].hits < 0.5 and not link.exempt
        self._fly(fetch, 1)
        self.flying.add(fetch)
        return fetch

    def begin_unqueued(self, offer: Offer) -> Fetch:
        """Follow a request that goes out at once, without a place in the store."""
        policy, state, link = self._describe(offer, _parts(offer.url), learn=True)
        self.lanes.get(policy, state, offer.slot, Kind.START)
        fetch = self.begin(Entry(0, offer.priority, offer.url, link.encode()), policy, state, offer.slot)
        fetch.leased = False
        return fetch

    def _fly(self, fetch: Fetch, change: int) -> None:
        fetch.policy.fly(fetch.state, change)
        fetch.policy.exploring += change * fetch.exploring
        self.lanes.flying[fetch.slot] += change

    def acknowledge(self, fetch: Fetch) -> None:
        """Finish a request. All that its callback made is in the store by now."""
        self.flying.remove(fetch)
        self._fly(fetch, -1)
        visit = fetch.visit
        # The login page at the end of a redirect is not worth keeping; the request that led there is.
        if fetch.walled and fetch.leased and not (fetch.link.follow_up and fetch.answered):
            lane = self.lanes.get(fetch.policy, fetch.state, fetch.slot, Kind.HELD, WALLED)
            self._give_back(fetch.entry, lane)
            self.counts["walled"] += 1
            return
        visit.new_links = fetch.new_links.total()
        if visit.finding is Finding.WALL and visit.new_links:
            visit.finding = Finding.COPY
        if visit.finding is Finding.FAILED and not fetch.continued:
            fetch.policy.keys.release(fetch.url)
            self.sites.keys_changed = True
        record = None if fetch.continued or fetch.walled else self.sites.record(visit, **fetch.extras)
        if fetch.leased:
            self.store.acknowledge(fetch.entry.rank, record)
        elif record:
            self.store.append("visits", record)

    def note_dropped(self, url: str, reason: str) -> None:
        """List a request in skipped.tsv that is not, or no longer, parked."""
        self.store.append("dropped", json.dumps([url, reason]).encode())

    def judge_all(self) -> None:
        for lane in self.lanes.by_id.values():
            self.lanes.rejudge(lane)

    def stop_steering(self) -> None:
        """After a fault of ours: release what learning parked, and serve the queue as it stands."""
        self._failed, self._rescan = True, None
        self.lanes.steering = False
        self.judge_all()

    def set_rules(self, rules: Rules) -> None:
        caps_changed = rules.caps != self.placer.rules.caps
        self.placer.rules = rules
        if caps_changed:
            self.count_towards_caps()
        self.rescan()

    def count_towards_caps(self) -> None:
        def fetched() -> Iterator[str]:
            yield from (fetch.entry.url for fetch in self.flying)
            yield from filter(
                None, (json.loads(record).get("url") for record in self.store.records("visits"))
            )

        self.placer.count_fetched(
            (self.sites.get((url := _parts(text)).site), text, url) for text in fetched()
        )

    def rescan(self, only_duplicates: bool = False, release_walled: bool = False) -> None:
        """Place every waiting request again, a slice at a time."""
        lanes = [
            lane
            for lane in self.lanes.by_id.values()
            if lane.head and (release_walled or lane.reason != WALLED)
        ]
        earlier = self._rescan
        chosen = [lane for lane in lanes if lane.reason.startswith(DUPLICATE)] if only_duplicates else lanes
        self._rescan = self._replace_all(chosen, earlier)

    def _replace_all(self, lanes: list[Lane], earlier: Iterator[None] | None) -> Iterator[None]:
        yield from earlier or ()
        for lane in lanes:
            policy, state = lane.policy, lane.state
            for entry in self.store.entries(lane.id):
                place = self.placer.place(
                    policy, state, entry.url, _parts(entry.url), Link.decode(entry.link)
                )
                if place != (lane.kind, lane.reason):
                    self.move(entry, lane, self.lanes.get(policy, state, lane.slot, *place))
                if len(state.urls) < 12 and entry.url not in state.urls:
                    state.note_url(entry.url)
                yield

    def work_a_little(self) -> None:
        if self.sites.remodelled:
            self.sites.remodelled = False
            if self.placer.rules.ids:
                self.rescan()
        for _ in range(_SLICE if self._rescan else 0):
            if self._rescan is None or next(self._rescan, False) is False:
                self._rescan = None
                break
        self.lanes.refresh()

    @property
    def has_work(self) -> bool:
        """Whether a request is ready or may soon be. Parked requests do not count."""
        return self.lanes.has_ready or self.lanes.is_refreshing or self._rescan is not None
