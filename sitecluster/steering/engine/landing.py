"""The end of a flight: reading its reply, judging it, and acknowledging it."""

from collections.abc import Sequence
from dataclasses import replace

from sitecluster.errors import LimitError
from sitecluster.page.saved import SavedPage
from sitecluster.page.terms import Terms
from sitecluster.steering.checks.checker import Checker
from sitecluster.steering.engine.news import News
from sitecluster.steering.flight import Flight
from sitecluster.steering.hooks import Hooks
from sitecluster.steering.logins import LoginWatch
from sitecluster.steering.policy.judge import Outcome
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Finding, Obstacle, Visit
from sitecluster.steering.policy.yields import Reward
from sitecluster.steering.queue.lanes import LOGIN_LOST, LOGIN_WALL, Kind, Placement, Reason
from sitecluster.steering.queue.links import Label, Lease, Reply
from sitecluster.steering.state import Component, CrawlState
from sitecluster.store.kept_pages import Keeper


class Landing(Component):
    """Passes each answer to the parts of a crawl, in the order that they need."""

    def __init__(
        self, state: CrawlState, checker: Checker, logins: LoginWatch, news: News, features: Sequence[Hooks]
    ) -> None:
        super().__init__(state)
        self._checker, self._logins, self._news, self._features = checker, logins, news, features
        self._keeper = Keeper(state.store, state.config.keep_pages, state.secret_log.secrets)
        self._only_observes = not (state.config.mode.steers or state.config.keep_pages or state.config.search)

    def read(self, lease: Lease, flight: Flight, reply: Reply) -> Label:
        counts, label = self._state.counts, self._read_within_limits(flight, reply)
        if lease.recheck:
            if flight.page and self._keeper.keeps_all:
                self._keeper.keep(self._keeper.masked(reply.saved), None, is_recheck=True)
            return label
        for feature in self._features:
            label = feature.read(lease, reply, flight, label)
        counts["answers"] += reply.status < 400
        counts["other_responses"] += reply.page is None
        # A login page that stands in for another page must not pass for that one.
        if not (flight.meets_login and (lease.link.is_moved or lease.link.example)):
            counts["pages"] += label.is_page
            if flight.page:
                self._store_page(lease, flight, reply, flight.page.outline.terms)
        return label

    def _read_within_limits(self, flight: Flight, reply: Reply) -> Label:
        try:
            return flight.read(reply, self._only_observes)
        except LimitError:
            self._state.counts["over_limit"] += 1
            flight.visit.obstacle = Obstacle.LIMIT
            return Label()
        except Exception:
            # A fault of ours must not be taken for the site's outage.
            flight.refuse()
            raise

    def _store_page(self, lease: Lease, flight: Flight, reply: Reply, terms: Terms) -> None:
        visit, pattern = flight.visit, self._sites.owner(lease.bucket).pattern_of(lease.bucket)
        self._state.terms.offer(
            lease.site, reply.url, terms, None if visit.fits_no_template else pattern, visit.is_example
        )
        if not flight.meets_login and self._keeper.makes_room(
            visit.template or pattern, terms, flight.seems_a_copy
        ):
            flight.kept_page = reply.saved

    def _reason_to_wait(self, lease: Lease, flight: Flight, may_repeat: bool) -> Reason | None:
        if flight.postponed or not (self._logins.is_watching or flight.meets_login):
            return flight.postponed
        may_be_a_canary = may_repeat and flight.page is not None and not lease.link.follow_up
        return LOGIN_LOST if self._logins.holds(lease, flight.login_sign, may_be_a_canary) else None

    def finish(self, lease: Lease, flight: Flight) -> None:
        policy, entry = self._sites.owner(lease.bucket), lease.entry
        if lease.recheck:
            self._finish_recheck(lease, flight, policy)
            return
        policy.yields.shift(lease.bucket, flying=-1)
        may_repeat = (
            lease.link.repeatable
            and entry.request is not None
            and self._state.may_send(entry.url, lease.link)
        )
        if reason := self._reason_to_wait(lease, flight, may_repeat):
            self._hold(lease, reason)
            return
        for feature in self._features:
            feature.finish(lease, flight)
        try:
            if flight.kept_page:
                self._keep(self._keeper.masked(flight.kept_page), flight)
        finally:
            # A feature's fault must cost neither the page nor the request.
            if flight.must_wait_for_login:
                self._frontier.give_back(
                    entry, self._frontier.beside(lease, Placement(Kind.HELD, LOGIN_WALL))
                )
                self._state.counts["walled"] += 1
            else:
                self._acknowledge(lease, flight, policy, may_check=may_repeat and self._sites.is_steering)

    def _keep(self, page: SavedPage, flight: Flight) -> None:
        try:
            for feature in self._features:
                feature.keep(page, flight)
        finally:
            self._keeper.keep(page, flight.visit.template)

    def _acknowledge(self, lease: Lease, flight: Flight, policy: SitePolicy, may_check: bool) -> None:
        visit = None
        try:
            visit = self._judge(lease, flight, policy, may_check)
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
            self._frontier.give_back(lease.entry, self._frontier.beside(lease, Placement(Kind.HELD, reason)))

    def _judge(self, lease: Lease, flight: Flight, policy: SitePolicy, may_check: bool) -> Visit | None:
        outcome, reward = flight.outcome(), Reward(False)
        if outcome:
            if self._checker.is_blocked(lease.site, flight):
                # The visit teaches nothing.
                outcome = Outcome(replace(outcome.visit, finding=Finding.FAILED, is_page=False), outcome.url)
            changes = policy.record(outcome)
            self._news.of_visit(policy, outcome.visit, changes)
            reward = changes.reward
        if policy.mode.checks and may_check and (outcome or (flight.is_redirected and not flight.is_walled)):
            self._checker.watch(lease, flight, outcome.visit if outcome else None, reward)
        return outcome.visit if outcome else None

    def _finish_recheck(self, lease: Lease, flight: Flight, policy: SitePolicy) -> None:
        if visit := self._checker.rechecks.finish(lease, flight.sighting()):
            if visit.is_example and flight.page:
                self._state.terms.offer(
                    lease.site, visit.url, flight.page.outline.terms, None, is_example=True
                )
            self._log.append(visit)
            self._news.of_visit(policy, visit, policy.replay(visit))
