"""The end of a flight: reading its reply, judging it, and acknowledging it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sitecluster.engine.hooks import Hooks
from sitecluster.errors import LimitError
from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import LOGIN_LOST, LOGIN_WALL, Kind, Placement, Reason
from sitecluster.frontier.links import Label, Lease, Link, Reply
from sitecluster.pages.page import Page
from sitecluster.policy.judge import Outcome
from sitecluster.policy.site import Changes, SitePolicy
from sitecluster.policy.visits import Finding, Visit
from sitecluster.policy.yields import Reward
from sitecluster.steering.flight import Flight
from sitecluster.steering.sites import Sites
from sitecluster.store.kept_pages import Keeper
from sitecluster.store.term_log import TermLog
from sitecluster.store.visit_log import VisitLog
from sitecluster.verify.checker import Checker
from sitecluster.verify.login_watch import LoginWatch


@dataclass
class Landing:
    """Passes each answer to the parts of a crawl, in the order that they need."""

    _sites: Sites
    _frontier: Frontier
    _log: VisitLog
    _terms: TermLog
    _keeper: Keeper
    _checker: Checker
    _logins: LoginWatch
    _features: Sequence[Hooks]
    _counts: Counter[str]
    _apply: Callable[[SitePolicy, Visit, Changes], None]
    _may_send: Callable[[str, Link], bool]
    _only_observes: bool
    """Nothing but its template is wanted of a page."""

    def read(self, lease: Lease, flight: Flight, reply: Reply) -> Label:
        try:
            label = flight.read(reply, self._only_observes)
        except LimitError:
            self._counts["over_limit"] += 1
            flight.note_over_limit()
            label = Label()
        except Exception:
            # A fault of ours must not be taken for the site's outage.
            flight.refuse()
            raise
        if lease.recheck:
            if flight.outline and self._keeper.keeps_all:
                self._keeper.keep(
                    Page(reply.url, reply.body, reply.status, reply.content_type), None, is_recheck=True
                )
            return label
        for feature in self._features:
            label = feature.read(lease, reply, flight, label)
        self._counts["answers"] += reply.status < 400
        self._counts["other_responses"] += reply.root is None
        if flight.meets_login and (lease.link.is_moved or lease.link.example):
            # It stands in for another page, and must not pass for that one.
            return label
        self._counts["pages"] += label.is_page
        if outline := flight.outline:
            pattern = self._sites.owner(lease.bucket).pattern_of(lease.bucket)
            self._terms.offer(
                lease.site,
                reply.url,
                outline.terms,
                None if flight.is_stranger else pattern,
                lease.link.example,
            )
            group = flight.template or pattern
            if not flight.meets_login and self._keeper.makes_room(group, outline.terms, flight.seems_a_copy):
                flight.keep(reply)
        return label

    def finish(self, lease: Lease, flight: Flight, may_check: bool) -> None:
        policy = self._sites.owner(lease.bucket)
        if lease.recheck:
            self._finish_recheck(lease, flight, policy)
            return
        policy.fly(lease.bucket, -1)
        may_repeat = (
            lease.link.repeatable
            and lease.entry.request is not None
            and self._may_send(lease.entry.url, lease.link)
        )
        if reason := flight.postponed or (self._logins.holds(lease, flight, may_repeat) and LOGIN_LOST):
            self._hold(lease, reason)
            return
        for feature in self._features:
            feature.finish(lease, flight)
        if page := flight.kept_page:
            self._keeper.keep(page, flight.template)
        if flight.must_wait_for_login:
            lane = self._frontier.lane(lease.bucket, lease.slot, Placement(Kind.HELD, LOGIN_WALL))
            self._frontier.give_back(lease.entry, lane)
            self._counts["walled"] += 1
            return
        visit = None
        try:
            visit = self._judge(lease, flight, policy, may_check and may_repeat)
        finally:
            # Even after a fault of ours: the spider has had the response.
            if lease.stored:
                self._frontier.acknowledge(lease.entry, self._log.encode(visit) if visit else None)
            elif visit:
                self._log.append(visit)

    def _hold(self, lease: Lease, reason: Reason) -> None:
        """Keep a request for later, as if it had not been sent."""
        self._sites.owner(lease.bucket).keys.release(lease.url)
        for feature in self._features:
            feature.forget(lease)
        if lease.stored:
            lane = self._frontier.lane(lease.bucket, lease.slot, Placement(Kind.HELD, reason))
            self._frontier.give_back(lease.entry, lane)

    def _judge(self, lease: Lease, flight: Flight, policy: SitePolicy, may_check: bool) -> Visit | None:
        outcome, reward = flight.outcome(), Reward(False)
        if outcome:
            if self._checker.is_blocked(lease.site, flight):
                # The visit teaches nothing.
                outcome = Outcome(replace(outcome.visit, finding=Finding.FAILED, is_page=False), outcome.url)
            changes = policy.record(outcome)
            self._apply(policy, outcome.visit, changes)
            reward = changes.reward
        if policy.mode.checks and may_check and (outcome or (flight.is_redirected and not flight.is_walled)):
            self._checker.watch(lease, flight, outcome.visit if outcome else None, reward)
        return outcome.visit if outcome else None

    def _finish_recheck(self, lease: Lease, flight: Flight, policy: SitePolicy) -> None:
        if visit := self._checker.rechecks.finish(lease, flight.sighting()):
            if visit.example and flight.outline:
                self._terms.offer(lease.site, visit.url, flight.outline.terms, None, is_example=True)
            self._log.append(visit)
            self._apply(policy, visit, policy.replay(visit))
