"""Giving each request its lane, and another when the rules, the model or a better link ask for it."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from sitecluster.page.acting import acts
from sitecluster.recent import Recent
from sitecluster.steering.engine.apply_rules import RuleKeeper
from sitecluster.steering.flight import Flight
from sitecluster.steering.outlinks import Outlinks
from sitecluster.steering.policy.buckets import Origin
from sitecluster.steering.policy.page_keys import describe
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.queue.lanes import LOGIN_LOST, Cause, Kind, Lane, Placement, Reason
from sitecluster.steering.queue.links import Lease, Link, Offer
from sitecluster.steering.state import Component, CrawlState
from sitecluster.store.base import Entry
from sitecluster.urls.forms import is_elsewhere
from sitecluster.urls.parsing import MAX_URL_LENGTH, Url, split_url

# Requests that are placed again in one go, which keeps the event loop's stalls short.
_SLICE = 1200
_REMEMBERED_REQUESTS = 30_000


def parts_of(url: str) -> Url:
    return split_url(url[:MAX_URL_LENGTH])


class Described(NamedTuple):
    """An offer, as the crawl sees it."""

    policy: SitePolicy
    bucket: int
    url: Url
    link: Link


def _follow_up(before: Lease, offer: Offer, url: Url) -> Link:
    """Return the link of a redirect or a retry that stays on its site."""
    return before.link._replace(
        exempt=True,
        follow_up=True,
        start=offer.start,
        repeatable=offer.is_get or (offer.rewritten and before.link.repeatable),
        rewritten=offer.rewritten,
        is_diverted=before.link.is_diverted or (before.url != url and is_elsewhere(before.url, url)),
        acts=before.link.acts or acts(url),
    )


def _led_abroad(link: Link, before: Lease, offer: Offer) -> Link:
    """Return the link of a request that a redirect or a middleware has led to another site."""
    return link._replace(
        example=link.example or before.link.example, acts=link.acts or not (offer.start or offer.rewritten)
    )


class Placer(Component):
    """Puts each request into its lane, and moves it when the rules or the model change."""

    def __init__(self, state: CrawlState, rules: RuleKeeper) -> None:
        super().__init__(state)
        self.rules = rules
        self.examples = set(map(parts_of, state.config.targets.examples))
        # Rank, priority and lane. Plain tuples of numbers cost the garbage collector nothing.
        self._waiting: Recent[str, tuple[int, int, int]] = Recent(_REMEMBERED_REQUESTS)
        self._rescan: Iterator[bool] | None = None

    def describe(self, offer: Offer, parent: Flight | None, is_new: bool) -> Described:
        url = parts_of(offer.url)
        policy, before = self._sites.open(url.site), offer.continues
        if before and before.site == policy.site:
            return Described(policy, before.bucket, url, _follow_up(before, offer, url))
        if parent is None or offer.parent is None:
            bucket, link = (
                policy.bucket_for(offer.url, url, 0, Origin.PLAIN),
                Link(exempt=offer.exempt, start=offer.start),
            )
        else:
            bucket, link = self._describe_link(policy, offer, url, offer.parent, parent.links)
        if is_new:
            policy.note_link(url)
        link = link._replace(example=url in self.examples, repeatable=offer.is_get, errand=offer.errand)
        return Described(
            policy,
            self._sites.enrol(policy, bucket),
            url,
            _led_abroad(link, before, offer) if before else link,
        )

    def _describe_link(
        self, policy: SitePolicy, offer: Offer, url: Url, parent: Lease, links: Outlinks
    ) -> tuple[int, Link]:
        """Return the bucket and the link of a request that a page's callback made."""
        if not policy.mode.steers:
            return policy.bucket_for(offer.url, url, 0, Origin.PLAIN), links.link_to(url, 0, 0, offer.exempt)
        # A place on another site says little here, and there is no end of such places.
        place, text = links.place_of(offer.url) if parent.site == policy.site else (0, "")
        origin, filters = links.origin_of(url, policy.mode.seeks_targets), links.filters_of(url, place)
        context = policy.label_of(place, text, parent.entry.rank) if place and not filters else place
        link = links.link_to(url, place, context, offer.exempt)
        if links.acts(offer.url, url, self._config.targets.has_form):
            link = link._replace(acts=True)
        return policy.bucket_for(offer.url, url, context, origin, filters), link

    def lane_for(self, spelled: str, slot: str, described: Described) -> Lane:
        policy, bucket, url, link = described
        return self._frontier.lane(bucket, slot, self.rules.place(policy, bucket, spelled, url, link))

    def note_queued(self, entry: Entry, lane: Lane) -> None:
        if lane.placement.kind is Kind.NORMAL or lane.cause is Cause.CONTROL:
            self._waiting[entry.url] = entry.rank, entry.priority, lane.id

    def is_badly_placed(self, url: str) -> bool:
        """Whether a URL waits in a lane that it may never leave."""
        waiting = self._waiting.get(url)
        if waiting is None:
            return False
        lane = self._frontier.by_id(waiting[2])
        # A link that was met as a control belongs where it was shown to be content.
        return (
            not self.rules.holds_back(url) if lane.cause is Cause.CONTROL else self._frontier.is_parked(lane)
        )

    def place_again(self, offer: Offer, described: Described) -> None:
        """A second link to a waiting request may stand in a better place than the first."""
        waiting = self._waiting.get(offer.url)
        if waiting is None:
            return
        lane = self._frontier.by_id(waiting[2])
        policy, bucket, _, link = described
        if bucket == lane.bucket or link.stale_depth:
            return
        if offer.exempt or not self._frontier.is_parked(lane) or policy.is_promising(bucket):
            entry = Entry(*waiting[:2], offer.url, link.encode())
            self._move(entry, lane, self.lane_for(offer.url, lane.slot, described))

    def _move(self, entry: Entry, source: Lane, lane: Lane) -> None:
        self._waiting.pop(entry.url)
        self._frontier.move(entry, source, lane)

    def admit(self, lane: Lane, entry: Entry) -> Lease | Lane:
        """The last look at a leased request: its lease if it may go, or else the lane that it belongs in."""
        self._waiting.pop(entry.url)
        url, link, policy = parts_of(entry.url), Link.decode(entry.link), self._sites.owner(lane.bucket)
        if not self._sites.is_steering:
            return Lease(entry, url, link, policy.site, lane.bucket, lane.slot)
        bucket = self._refined(policy, lane, entry.url, url, link)
        placement = self.rules.place(policy, bucket, entry.url, url, link)
        if (reason := self._sites.down.get(policy.site)) and placement.kind is not Kind.HELD:
            placement = Placement(Kind.HELD, reason)
        if placement.kind is Kind.HELD or (bucket != lane.bucket and policy.mode.steers):
            return self._frontier.lane(bucket, lane.slot, placement)
        if not link.follow_up:
            reason = self.rules.full_cap(policy, bucket, entry.url, url, link)
            if reason := reason or self._claim(policy, url, placement.kind):
                return self._frontier.lane(bucket, lane.slot, Placement(Kind.HELD, reason))
            self.rules.count(policy, bucket, entry.url, url)
        return Lease(entry, url, link, policy.site, bucket, lane.slot)

    def _refined(self, policy: SitePolicy, lane: Lane, spelled: str, url: Url, link: Link) -> int:
        return (
            lane.bucket
            if link.follow_up
            else self._sites.enrol(policy, policy.refine(lane.bucket, spelled, url))
        )

    def _claim(self, policy: SitePolicy, url: Url, kind: Kind) -> Reason | None:
        by_rule = self.rules.rules.ignore_parameters
        parts = policy.keys.claim(url, by_rule) if policy.mode.steers or by_rule else []
        if parts and kind in (Kind.NORMAL, Kind.WANTED):
            is_by_rule = any(name in url.names and where.matches(url) for where, name in by_rule)
            return Reason.of(
                Cause.RULE if is_by_rule else Cause.DUPLICATE, f"{describe(parts)} does not change the page"
            )
        return None

    def release_skipped(self, errands: Mapping[int, int], key_of: Callable[[str], int]) -> set[int]:
        """Let out the skipped requests that a refresh wants after all, and give their keys."""
        released = set()
        for entry, lane in self._frontier.requests(
            lambda lane: lane.cause in (Cause.UNCHANGED, Cause.DUPLICATE, None)
        ):
            if (key := key_of(entry.url)) in errands and key not in released:
                self._waiting.pop(entry.url)
                self._frontier.release(entry, lane, errand=errands[key])
                released.add(key)
        return released

    def release_controls(self) -> bool:
        """Place the links that waited for evidence and have it now. Return whether there were any."""
        waiting = self._frontier.requests(lambda lane: lane.cause is Cause.CONTROL)
        freed = [(entry, lane) for entry, lane in waiting if not self._state.links.holds_back(entry.url)]
        for entry, lane in freed:
            self._place_again(entry, lane)
        return bool(freed)

    def release_walled(self) -> None:
        """Send the requests that waited for a login again. Whatever they meet then is their answer."""
        for entry, lane in self._frontier.requests(lambda lane: lane.placement.reason == LOGIN_LOST):
            self._frontier.release(entry, lane, again=1)

    def rescan(self, is_chosen: Callable[[Lane], bool]) -> None:
        """Have the requests of the chosen lanes placed again, by the next calls of `work_a_little`."""
        self._rescan = self._place_all(list(filter(is_chosen, self._frontier.waiting())), self._rescan)

    def _place_all(self, lanes: list[Lane], earlier: Iterator[bool] | None) -> Iterator[bool]:
        yield from earlier or ()
        for lane in lanes:
            for entry in self._frontier.entries(lane):
                self._place_again(entry, lane)
                yield True

    def _place_again(self, entry: Entry, lane: Lane) -> None:
        policy, url, link = self._sites.owner(lane.bucket), parts_of(entry.url), Link.decode(entry.link)
        described = Described(policy, self._refined(policy, lane, entry.url, url, link), url, link)
        if (better := self.lane_for(entry.url, lane.slot, described)) != lane:
            self._move(entry, lane, better)

    def work_a_little(self) -> None:
        for _ in range(_SLICE):
            if self._rescan is None or not next(self._rescan, False):
                self._rescan = None
                return

    def stop_rescan(self) -> None:
        self._rescan = None

    @property
    def is_rescanning(self) -> bool:
        return self._rescan is not None
