"""Deciding which finished requests call for a second fetch: for an outage, for noise, or for a redesign."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sitecluster.recent import Recent
from sitecluster.steering.checks.outages import OutageCheck
from sitecluster.steering.flight import Flight
from sitecluster.steering.policy.noise import differences, section_of
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import FEW_ROWS, Finding, Obstacle, Onward, Purpose, Visit
from sitecluster.steering.policy.yields import Reward
from sitecluster.steering.queue.links import Lease
from sitecluster.steering.rechecks import Likeness, Rechecks, Sighting, compare
from sitecluster.steering.state import Component, CrawlState
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.secrets import without_tokens
from sitecluster.urls.tokens import is_opaque, without_numbers

# A block page has few words. A page with more that are new to the crawl is taken at its word.
_BLOCK_PAGE_WORDS = 150
# An advert or a counter has fewer words than this.
_NOISE_WORDS = 30
# A site gets a few rechecks that find no noise, and one more for every so many pages.
_FEW_QUIET, _PAGES_PER_QUIET = 3, 200
# After so many other pages in a row where targets were, and then each time that has grown as many times, a target is
# fetched again.
_STRANGERS = 4
# It stands for a title that came twice. Such markup is a notice's, and the site may use it for its block page too.
_A_NOTICE = "\0"


def _as_recheck(lease: Lease) -> Visit:
    return Visit(lease.entry.url, lease.site, lease.bucket, Finding.STALE, purpose=Purpose.RECHECK)


def _section(url: Url) -> object:
    """An example has no session id, though all links may."""
    return section_of(without_tokens(url))


def _noise_may_decide_a_skip(policy: SitePolicy, visit: Visit, reward: Reward) -> bool:
    """It may in a chain or a maze, in an index, among filters, and under a session id."""
    has_token = visit.is_near_duplicate and any(is_opaque(value) for _, value in split_url(visit.url).params)
    is_bare = visit.words < _NOISE_WORDS and not (reward.found and policy.mode.seeks_targets)
    is_of_many = not visit.rows or (reward.pays and policy.bucket(visit.bucket).filters > 0)
    return any(
        (has_token, visit.lists_only_new_links, visit.onward is Onward.IN_A_CHAIN, is_bare and is_of_many)
    )


class Checker(Component):
    """Sees each finished request of a crawl that wants every page of a kind."""

    def __init__(self, state: CrawlState, clock: Callable[[], float]) -> None:
        super().__init__(state)
        self.rechecks = Rechecks(clock)
        self._outages = OutageCheck(state, self.rechecks)
        self._titles: Recent[tuple[int, int], str] = Recent(20_000)
        self._quiet: Counter[str] = Counter()
        self._targets: dict[str, tuple[Lease, Sighting]] = {}
        self._strangers: Counter[str] = Counter()
        self._ask_at: dict[str, int] = {}
        self._unchecked: set[str] = set()

    def is_blocked(self, site: str, flight: Flight) -> bool:
        """Whether a request was answered by an outage that is known to be going on."""
        signature = self._outages.signature_of_outage(site)
        return signature is not None and signature == flight.sighting().signature

    def watch(self, lease: Lease, flight: Flight, visit: Visit | None, reward: Reward) -> None:
        """See a request that may be sent again. `visit` is None for a redirect that was followed."""
        # A block page is never JSON, and no skip depends on the noise of an API.
        if flight.visit.obstacle is Obstacle.REFUSAL or flight.is_json:
            return
        sighting, leads_on = (
            flight.sighting(),
            bool(self._sites.owner(lease.bucket).judge.leads(flight.links.new)),
        )
        self._outages.note_answer(lease, sighting, self._is_doubtful(visit, sighting, leads_on), leads_on)
        if visit and visit.is_answered and not self._outages.signature_of_outage(lease.site):
            if any((leads_on, reward.found, lease.link.start)) and not lease.link.is_moved:
                self._outages.note_good(lease, sighting)
            self._watch_answer(lease, flight, sighting, reward)

    def _watch_answer(self, lease: Lease, flight: Flight, sighting: Sighting, reward: Reward) -> None:
        policy = self._sites.owner(lease.bucket)
        if self._may_owe_its_news_to_noise(policy, flight.visit, reward) and policy.judge.noise.count_news(
            flight.url
        ):
            self._quiet[lease.site] += 1
            self.rechecks.ask(lease, partial(self._hear_again, lease, sighting))
        if policy.mode.seeks_targets:
            self._watch_for_redesign(lease, flight.visit, sighting, reward)

    def _is_doubtful(self, visit: Visit | None, sighting: Sighting, leads_on: bool) -> bool:
        """A bare answer is, unless its bucket gives its markup under ever other titles, as a template does."""
        if visit is None or not visit.is_answered:
            return True
        if (
            not visit.is_page
            or visit.words > _BLOCK_PAGE_WORDS
            or visit.rows + leads_on * visit.new_links > FEW_ROWS
        ):
            return False
        markup = visit.bucket, sum(sighting.terms)
        earlier, title = self._titles.get(markup), without_numbers(sighting.heading)
        self._titles[markup] = title if earlier is None else _A_NOTICE if earlier == title else earlier
        return earlier in (None, title, _A_NOTICE) or not visit.is_useful

    def _may_owe_its_news_to_noise(self, policy: SitePolicy, visit: Visit, reward: Reward) -> bool:
        if visit.finding is not Finding.FRESH:
            return False
        # Records and refreshes must know the noise of the wanted pages, which steering seldom needs.
        if reward.found and (self._config.records or self._config.refresh):
            return True
        has_room = self._quiet[visit.site] < _FEW_QUIET + policy.growth.pages // _PAGES_PER_QUIET
        return has_room and _noise_may_decide_a_skip(policy, visit, reward)

    def _hear_again(self, lease: Lease, first: Sighting, second: Sighting) -> Visit | None:
        likeness = compare(first, second)
        if likeness is Likeness.DIFFERENT and lease.stored and not lease.link.again:
            # One of the two answers was an outage's.
            self._outages.note_answer(lease, first, is_doubtful=True)
        noise = sorted(differences(first.facts, second.facts)) if likeness is Likeness.SAME else []
        self._quiet[lease.site] -= self._sites.owner(lease.bucket).judge.noise.is_new(lease.url, noise)
        return replace(_as_recheck(lease), noise=noise) if noise else None

    def _watch_for_redesign(self, lease: Lease, visit: Visit, sighting: Sighting, reward: Reward) -> None:
        """After a run of other pages at URLs like the targets', a target is fetched again."""
        site = lease.site
        if reward.found:
            self._strangers[site] = 0
            self._unchecked.add(site)
            # An early model may take another kind of page for a target, so an example is best.
            if sighting.own_values and (site not in self._targets or visit.is_example):
                self._targets[site] = lease, sighting._replace(facts=[], values=set())
        elif (
            site in self._targets
            and visit.is_useful
            and _section(lease.url) == _section(self._targets[site][0].url)
        ):
            self._strangers[site] += 1
            if self._strangers[site] >= self._ask_at.get(site, _STRANGERS):
                self._ask_at[site] = _STRANGERS * self._strangers[site]
                self._ask_target(site)

    def settle(self) -> bool:
        """With nothing left to fetch, look for an outage or a redesign once more. Returns whether there is work in that."""
        # A new model may rest a bucket at once, so that no run of other pages comes about.
        for site in {self._sites.owner(lane.bucket).site for lane in self._frontier.parked} & self._unchecked:
            if self._strangers[site]:
                self._ask_target(site)
        return self._outages.settle() or self.rechecks.has_work

    def _ask_target(self, site: str) -> None:
        self._unchecked.discard(site)
        self.rechecks.ask(self._targets[site][0], partial(self._hear_target, *self._targets[site]))

    def _hear_target(self, lease: Lease, first: Sighting, second: Sighting) -> Visit | None:
        """A target's new template inherits its role."""
        if compare(first, second) is not Likeness.REDESIGNED:
            return None
        visit = replace(_as_recheck(lease), purpose=Purpose.REDESIGN, template=second.template)
        return replace(visit, is_page=True, fits_no_template=True)
