"""A crawl without Scrapy: offer it links, take its next request, and tell it what came back."""

import time
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from sitecluster.model.model import Model
from sitecluster.steering.checks.checker import Checker
from sitecluster.steering.checks.ending import CONCLUSION, Conclusion, Ending
from sitecluster.steering.config import Config
from sitecluster.steering.engine.apply_rules import RuleKeeper
from sitecluster.steering.engine.landing import Landing
from sitecluster.steering.engine.learner import Learned
from sitecluster.steering.engine.news import News
from sitecluster.steering.engine.placing import Described, Placer, parts_of
from sitecluster.steering.engine.recluster_schedule import Schedule
from sitecluster.steering.engine.snapshot import Snapshot
from sitecluster.steering.flight import Flight, timeless
from sitecluster.steering.hooks import Hooks
from sitecluster.steering.link_guard import LinkGuard
from sitecluster.steering.logins import LoginWatch
from sitecluster.steering.policy.rules import Rules, UrlRule, first_match
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Purpose, Visit
from sitecluster.steering.queue.lanes import LOGIN_LOST, OUTAGE, Cause, Kind, Placement, Reason, rank_of
from sitecluster.steering.queue.links import Label, Lease, Offer, Reply
from sitecluster.steering.sites import Sites
from sitecluster.steering.state import Component, CrawlState
from sitecluster.store.base import Entry, Store
from sitecluster.urls.parsing import Url
from sitecluster.urls.secrets import Secrets

# Requests that one call of `next` may turn back before it lets the event loop run.
_MAX_REFUSALS = 400


class Crawl(Component):
    """The scheduler's logic without Scrapy: it queues links, chooses the next request and learns from the answers.

    A request's way is `offer`, `next`, `read` and `finish`. Between the last two, its callback offers
    links and credits items. Reclustering happens elsewhere: `schedule` says when, and `adopt` takes the model.
    """

    def __init__(
        self,
        config: Config,
        store: Store,
        rules: Rules,
        saved: Model | None = None,
        newest_first: bool = False,
        with_lessons: bool = True,
        clock: Callable[[], float] = time.monotonic,
        secrets: Secrets | None = None,
        has_own_items: bool = False,
        links: LinkGuard | None = None,
        features: Sequence[Hooks] = (),
    ) -> None:
        """`has_own_items` says that the spider is the user's, whose items may come from any page."""
        sites = Sites(config, store, saved, with_lessons)
        state = self.state = CrawlState(
            config, store, sites, secrets or Secrets(), links or LinkGuard(config.targets)
        )
        super().__init__(state)
        self.counts = state.counts
        self._newest_first = newest_first
        self._features = features
        self._rules = RuleKeeper(rules, config.dry_run, features, None if has_own_items else state.links)
        self.placer, self.schedule = Placer(state, self._rules), Schedule(state)
        self._checker, self._ending = Checker(state, clock), Ending(state)
        lose = partial(sites.give_up, reason=LOGIN_LOST)
        self.logins = LoginWatch(store, self._checker.rechecks, lose, self.placer.release_walled)
        self._news = News(state, self.placer, self._ending, self.schedule)
        self._landing = Landing(state, self._checker, self.logins, self._news, features)
        self.flights: dict[Lease, Flight] = {}
        """The requests that have left the queue and are not finished."""

    @property
    def fetched_examples(self) -> set[str]:
        return {url for policy in self._sites for url in policy.wanted.examples}

    def __len__(self) -> int:
        """How many requests are ready."""
        return self._frontier.ready_count

    def replay(self) -> None:
        """Take in all that the store holds, without changing it."""
        while self._news.read_on(from_earlier_runs=True):
            pass
        for policy in self._sites:
            self._frontier.rescore(policy.finish_resuming())

    def resume(self) -> None:
        """Go on from what the store holds, under today's rules."""
        self._store.put_json(CONCLUSION, None)
        self.replay()
        self._rules.adopt(self._rules.rules, self._fetched())
        self.placer.rescan(lambda lane: True)

    def check_in(self, is_busy: bool) -> bool:
        """Exchange news with the other workers. Returns whether any of them may still add work."""
        leased = [lease.entry.rank for lease in self.flights if lease.stored]
        # Asked first: whatever an idle worker added before it fell idle is then in the news.
        others_are_busy = self._store.check_in(is_busy or bool(self.flights), leased)
        self._news.read_on(from_earlier_runs=False)
        for feature in self._features:
            feature.catch_up()
        return others_are_busy

    def _fetched(self) -> Iterator[tuple[SitePolicy, str, Url]]:
        for urls in (
            (lease.entry.url for lease in self.flights),
            (v.url for v in self._log if not v.is_recheck),
        ):
            yield from ((self._sites.open((url := parts_of(text)).site), text, url) for text in urls)

    def set_rules(self, rules: Rules) -> None:
        self._rules.adopt(rules, self._fetched())
        self.placer.rescan(lambda lane: not lane.awaits_next_run)

    def add_targets(self, site: str, patterns: Sequence[UrlRule]) -> None:
        """Take the patterns of a site's search results as targets, if the crawl is to find its own."""
        self._frontier.rescore(self._sites.open(site).add_targets(patterns))

    def _describe(self, offer: Offer, is_new: bool) -> Described:
        parent = self.flights.get(offer.parent) if offer.parent else None
        return self.placer.describe(offer, parent, is_new)

    def offer(self, offer: Offer, request: bytes | None) -> int | None:
        """Queue a request and return its rank, or None if its fingerprint was seen."""
        if self._features and not all(feature.admits(offer) for feature in self._features):
            return None
        described = self._describe(offer, is_new=True)
        rank = rank_of(
            self._store.new_number(), described.url, described.link, self._config.mode, self._newest_first
        )
        lane = self.placer.lane_for(offer.url, offer.slot, described)
        entry = Entry(rank, offer.priority, offer.url, described.link.encode(), request)
        if not self._frontier.push(lane, entry, offer.fingerprint):
            return None
        self._state.secret_log.note_url(offer.url)
        self.schedule.note_queued(described.bucket, offer.url)
        if self._config.mode.steers:
            self.placer.note_queued(entry, lane)
        if offer.continues:
            self.flights[offer.continues].is_continued = True
        elif offer.parent in self.flights:
            self.flights[offer.parent].links.add(
                offer.url, described.url, described.policy.bucket(described.bucket).context
            )
        return rank

    def release_skipped(self, errands: Mapping[int, int], key_of: Callable[[str], int]) -> Collection[int]:
        """Queue the skipped links whose keys have an errand. Return those keys."""
        return self.placer.release_skipped(errands, key_of)

    def release_held(self, cause: Cause, most: int | None = None) -> int:
        """Queue the requests that a feature has held back, or the first few. Return how many that were."""
        held = list(islice(self._frontier.requests(lambda lane: lane.cause is cause), most))
        return sum(self._frontier.release(entry, lane, trial=True) for entry, lane in held)

    def parked_urls(self) -> Iterator[str]:
        return (entry.url for entry, _ in self._frontier.requests(self._frontier.is_parked))

    def release_parked(self, urls: Container[str]) -> int:
        chosen = [pair for pair in self._frontier.requests(self._frontier.is_parked) if pair[0].url in urls]
        return sum(self._frontier.release(entry, lane, trial=True) for entry, lane in chosen)

    def sites_without_target(self) -> list[SitePolicy]:
        return [policy for policy in self._sites if policy.wanted.is_unknown]

    def take_as_example(self, visit: Visit) -> None:
        """Make the pages like one that was fetched the targets of its site."""
        self._log.append(chosen := replace(visit, purpose=Purpose.CHOICE))
        policy = self._sites.open(visit.site)
        self._news.of_visit(policy, chosen, policy.replay(chosen))
        self._news.of_model(set(policy.buckets))

    def offer_again(self, offer: Offer) -> None:
        """Take another link to a request that `placer.is_badly_placed`."""
        self.placer.place_again(offer, self._describe(offer, is_new=False))

    def rule_against(self, offer: Offer) -> Reason | None:
        """The user's rule against a request that will not pass through a lane."""
        policy, bucket, url, link = self._describe(offer, is_new=False)
        return (
            None if self._config.dry_run else self._rules.place(policy, bucket, offer.url, url, link).reason
        )

    def is_kept(self, url: str, by_host: bool = False) -> bool:
        """Whether a `keep` rule names a URL; with `by_host`, one that names its host too."""
        parts = parts_of(url)
        rules = (
            rule
            for rule in self._rules.rules.keep
            if (
                parts.site in rule.text.replace("\\", "")
                if by_host
                else self._state.links.is_meant_by(rule, url)
            )
        )
        return first_match(rules, url, parts) is not None

    def drop(self, url: str, reason: str, stat: str | None = None) -> None:
        """List a URL that was met and will not be fetched."""
        self._log.drop(url, reason)
        self._state.secret_log.note_url(f"{url} {reason}")
        if stat:
            self.counts[f"dropped/{stat}"] += 1

    def work_a_little(self) -> None:
        self.placer.work_a_little()
        self._frontier.work_a_little()

    @property
    def has_work(self) -> bool:
        """Whether a request is ready or may soon be. Parked requests do not count."""
        return self._frontier.has_work or self.placer.is_rescanning or self._checker.rechecks.has_work

    @property
    def has_waiting(self) -> bool:
        """Whether any request is left, be it parked."""
        return bool(self._frontier.waiting())

    def next(self) -> Lease | None:
        """The next request to send. None can also mean "not yet": see `has_work`."""
        self.work_a_little()
        if recheck := self._checker.rechecks.next():
            self.counts["rechecks"] += 1
            return self._depart(recheck)
        for _ in range(_MAX_REFUSALS):
            leased = self._frontier.lease()
            if leased is None:
                return None
            lane, entry = leased
            try:
                admitted = self.placer.admit(lane, entry)
            except Exception:
                self._frontier.give_back(entry, lane)
                raise
            if isinstance(admitted, Lease):
                return self._depart(admitted)
            self._frontier.give_back(entry, admitted)
        return None

    def send_at_once(self, offer: Offer, request: bytes | None = None) -> Lease:
        """Follow a request that goes out without a place in the store."""
        policy, bucket, url, link = self._describe(offer, is_new=True)
        # Other workers and later runs know a bucket only by its lanes.
        self._frontier.lane(bucket, offer.slot, Placement(Kind.START))
        entry = Entry(0, offer.priority, offer.url, link.encode(), request)
        return self._depart(Lease(entry, url, link, policy.site, bucket, offer.slot, stored=False))

    def _depart(self, lease: Lease) -> Lease:
        policy = self._sites.owner(lease.bucket)
        self.flights[lease] = Flight(lease, policy, self._sites.walls[policy.site])
        self._frontier.fly(lease.slot, 1)
        if not lease.recheck:
            policy.yields.shift(lease.bucket, flying=1)
        return lease

    def read(self, lease: Lease, reply: Reply) -> Label:
        """Learn from a final response, before its callback runs."""
        flight = self.flights[lease]
        if reply.page and not lease.recheck:
            self._state.links.read(reply.page)
        label = self._landing.read(lease, flight, reply)
        if flight.page and not lease.recheck:
            self.schedule.note_page(self._sites.owner(lease.bucket), reply.url, flight.page.outline.terms)
        return label

    def redirect(self, lease: Lease, to: str, followed: bool) -> None:
        flight = self.flights[lease]
        flight.redirect(to, followed)
        for feature in () if lease.recheck else self._features:
            feature.redirect(lease, to)
        if not followed and not flight.is_walled and not lease.recheck:
            end = "itself" if to == lease.entry.url else to
            reason = f"duplicate filter: it redirects to {end}, which was requested before"
            self.drop(lease.entry.url, reason, "redirect_to_seen")

    def validators(self, lease: Lease) -> list[str]:
        """The `ETag` and `Last-Modified` that make a request conditional, or none."""
        return [validator for feature in self._features for validator in feature.validators(lease)]

    def refuse(self, lease: Lease, cause: str | None) -> None:
        """A request was not sent. Without a cause, it is listed already."""
        self.flights[lease].refuse()
        if cause:
            self.drop(lease.entry.url, f"not sent: {cause}", "refused")

    def postpone(self, lease: Lease, reason: Reason) -> None:
        """A request was not sent, and neither it nor any other of its site can be in this run."""
        self.flights[lease].postponed = reason
        self._sites.give_up(lease.site, reason)

    @property
    def closed_sites(self) -> dict[str, Reason]:
        """Those that this run may not crawl on, as opposed to those that are down."""
        return {site: reason for site, reason in self._sites.down.items() if reason != OUTAGE}

    def admits_item(self, lease: Lease, item: Mapping[str, Any]) -> bool:
        """False for an item that a refresh has found to be as it was."""
        return all(feature.admits_item(lease, timeless(item)) for feature in self._features)

    def credit(self, lease: Lease, item: Mapping[str, Any]) -> None:
        """Note an item that a request's callback made."""
        self.counts["items"] += 1
        self.flights[lease].add_item(item)

    def stayed_on_site(self, lease: Lease) -> bool:
        """Whether the pages that led to a request were all of its own site."""
        return all(self._sites.owner(bucket).site == lease.site for bucket in lease.link.trail)

    def finish(self, lease: Lease) -> None:
        """Acknowledge a request. All that its callback made is in the store by now."""
        self._frontier.fly(lease.slot, -1)
        flight = self.flights.pop(lease)
        self._state.secret_log.note_links(flight.links.new)
        self._landing.finish(lease, flight)

    def adopt(self, site: str, learned: Learned) -> None:
        """Take a site's new model. The queue stays as it is: only the verdicts change."""
        self._store.put(f"model/{site}", learned.packed)
        self._log.announce_model(site)
        self.counts["reclusters"] += 1
        labels = self.schedule.late_labels(learned.model) | learned.labels
        self._news.of_model(self._sites.open(site).adopt(learned.model, labels, learned.pages))

    def reconsider(self) -> bool:
        """With nothing ready or in flight, look again at what was parked. Returns whether that found work."""
        self._frontier.rescore_now(self._frontier.parked)
        self._news.review_duplicates()
        if self.has_work or not self._sites.is_steering:
            return self.has_work
        while self._state.links.weigh(self.placer.release_controls):
            if self.has_work:
                return True
        if any(feature.find_work(self) for feature in self._features):
            return True
        is_checking = self._config.mode.checks and self._checker.settle()
        return is_checking or self.has_work or self._ending.find_work()

    def stop_steering(self) -> None:
        """After a fault of ours: release what learning parked, and serve the queue as it stands."""
        self._sites.is_steering = False
        self.placer.stop_rescan()
        self._frontier.rescore_now(self._frontier.waiting())

    def conclude(self) -> None:
        """Nothing is left to do. Fix the verdicts as they are, so that the last model cannot unsettle them."""
        self._frontier.rescore_now(self._frontier.waiting())
        self._store.put_json(CONCLUSION, self._ending.conclusion().as_json())

    def release(self) -> None:
        """Free what only steering needs, so that writing the results of a large crawl takes no further memory."""
        self._sites.memory.clear()
        for feature in self._features:
            feature.release()

    def snapshot(self) -> Snapshot:
        """The crawl as it stands, or as it was concluded."""
        self._frontier.rescore_now(self._frontier.waiting())
        stored = self._store.get_json(CONCLUSION)
        conclusion = Conclusion.from_json(stored) if stored else self._ending.conclusion(is_finished=False)
        self._state.secret_log.catch_up()
        self._state.secret_log.secrets.sites.update(policy.site for policy in self._sites)
        return Snapshot(self._state, self._rules, conclusion)
