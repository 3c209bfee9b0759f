"""Rechecks: our own second fetches, which measure noise and tell outages and redesigns."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from sitecluster.frontier.flight import Flight, Sighting
from sitecluster.frontier.links import Lease, Link
from sitecluster.frontier.sites import Sites
from sitecluster.frontier.store.base import Store
from sitecluster.frontier.suspects import Suspect, Suspects
from sitecluster.policy.judge import ALIKE
from sitecluster.policy.noise import differences
from sitecluster.policy.outages import Answered, Streak
from sitecluster.policy.visits import Finding, Visit
from sitecluster.policy.yields import Reward
from sitecluster.urls.acting import acts
from sitecluster.urls.parsing import split_url

logger = logging.getLogger("sitecluster")

# In an outage only rechecks go out, each a little later than the last. A hundred take about two minutes.
_FIRST_WAIT, _WAIT_GROWTH, _OUTAGE_RECHECKS = 0.1, 1.04, 100
# A request is queued again this often at most, in case a site never answers the same way twice.
_MAX_AGAIN = 3
# A block page has few words. A page with more that are new to the crawl is taken at its word.
_BLOCK_PAGE_WORDS = 150
# Suspects that one round clears by a recheck each: a few, and one more for every so many pages.
_FEW_CASES, _PAGES_PER_CASE = 10, 100
_SETTLING = "settling"
_KIN = -1
"""In a streak, the look of any page that stands where the targets do and is none."""


class _Recheck(NamedTuple):
    lease: Lease
    then: Callable[[Lease, Sighting], Visit | None]
    not_before: float = 0.0


@dataclass
class _Outage:
    look: int
    rechecks: int = 0


def _compare(first: Sighting, second: Sighting) -> Answered:
    if first.terms and len(first.terms & second.terms) >= ALIKE * len(first.terms | second.terms):
        return (
            Answered.AS_BEFORE
            if _holds(first.own_values, second) or first.look == second.look
            else Answered.OTHERWISE
        )
    if first.terms:
        return (
            Answered.REDESIGNED
            if first.own_values and _holds(first.own_values, second)
            else Answered.OTHERWISE
        )
    return Answered.AS_BEFORE if first.look == second.look else Answered.OTHERWISE


def _holds(values: list[int], sighting: Sighting) -> bool:
    return sighting.is_answered and 2 * len(sighting.values.intersection(values)) >= len(values)


class Rechecker:
    """Owns the rechecks that are due or in flight, each site's last page that paid, and its outage if any."""

    def __init__(
        self, store: Store, sites: Sites, requeue: Callable[[Suspect, bool], None], clock: Callable[[], float]
    ) -> None:
        self._store = store
        self._sites = sites
        self._requeue = requeue
        self._clock = clock
        self._suspects = Suspects(store)
        self._due: deque[_Recheck] = deque()
        self._flying: dict[Lease, _Recheck] = {}
        self._streaks: dict[str, Streak] = defaultdict(Streak)
        self._witnesses: dict[str, dict[str, tuple[Lease, Sighting]]] = defaultdict(dict)
        self._outages: dict[str, _Outage] = {}
        self._given_up: dict[str, int] = {}
        self._open_mark: int | None = None
        self._open_cases = 0

    @property
    def has_work(self) -> bool:
        return bool(self._due)

    def is_blocked(self, site: str, flight: Flight) -> bool:
        """Whether a request was answered by an outage that is known to be going on."""
        return site in self._outages and self._outages[site].look == flight.sighting().look

    def _ask(self, lease: Lease, then: Callable[[Lease, Sighting], Visit | None], wait: float = 0.0) -> None:
        self._due.append(
            _Recheck(replace(lease, stored=False, recheck=True), then, self._clock() + wait if wait else 0)
        )

    def next(self) -> Lease | None:
        for recheck in self._due:
            if not recheck.not_before or recheck.not_before <= self._clock():
                self._due.remove(recheck)
                self._flying[recheck.lease] = recheck
                return recheck.lease
        return None

    def finish(self, lease: Lease, sighting: Sighting) -> Visit | None:
        """Take a recheck's answer. Gives a visit if it taught something that the log must keep."""
        return self._flying.pop(lease).then(lease, sighting)

    def watch(self, lease: Lease, flight: Flight, visit: Visit | None, reward: Reward) -> None:
        """See a finished request, and ask for the rechecks that it calls for. `visit` is None for a redirect."""
        policy, streak, sighting = (
            self._sites.owner(lease.bucket),
            self._streaks[lease.site],
            flight.sighting(),
        )
        if not lease.link.repeatable or lease.entry.request is None or acts(lease.url):
            return
        if visit and visit.words:
            streak.note_words(sighting.look)
        is_dead_end = visit is None or (not visit.new_links and visit.words <= _BLOCK_PAGE_WORDS)
        is_clear = visit is not None and (visit.finding is Finding.FILE or visit.refused)
        is_suspect = is_dead_end and not is_clear and not streak.is_real(sighting.look)
        if is_suspect and lease.stored:
            is_odd = visit is not None and (visit.stranger or not visit.is_page)
            self._suspects.add(lease, sighting.look, sighting.own_values, is_odd)
        if visit is None or lease.site in self._outages:
            return
        if (
            visit.finding is Finding.FRESH
            and (reward.pays or visit.goes_on)
            and policy.judge.noise.count_news(flight.url)
        ):
            self._ask(lease, lambda lease, second: self._measure(lease, visit, sighting, second))
        is_kin = reward.pays and not reward.found and policy.mode.seeks_targets
        look = sighting.look if is_suspect and not visit.words else _KIN if is_kin else None
        witnesses = self._witnesses[lease.site]
        if (
            look is None
            and (reward.found or visit.new_links)
            and not visit.example
            and not (is_suspect and visit.stranger)
        ):
            witnesses[""] = witnesses[policy.pattern_of(lease.bucket)] = (
                lease,
                sighting._replace(facts=[], values=set()),
            )
        if look is not None and not policy.pays_often(lease.bucket):
            return
        if (
            streak.add(look)
            and look
            and (witness := witnesses.get(policy.pattern_of(lease.bucket)) or witnesses.get(""))
        ):
            self._ask(witness[0], lambda lease, second: self._see_witness(lease, witness[1], second, look))

    def _measure(self, lease: Lease, visit: Visit, first: Sighting, second: Sighting) -> Visit | None:
        if second.is_answered and len(first.terms & second.terms) >= ALIKE * len(first.terms | second.terms):
            # Where the heading is another too, the site has answered with another page.
            is_same_page = first.look == second.look or _holds(first.own_values, second) or not first.heading
            is_same_page = is_same_page or first.heading == second.heading
            noise = sorted(differences(first.facts, second.facts)) if is_same_page else []
            return (
                Visit(visit.url, visit.site, visit.bucket, Finding.STALE, recheck=True, noise=noise)
                if noise
                else None
            )
        return self._see_redesign(lease, first, second)

    def _see_redesign(self, lease: Lease, first: Sighting, second: Sighting) -> Visit | None:
        """The new template of a target inherits its role, by way of one more example."""
        policy = self._sites.owner(lease.bucket)
        was_target = policy.wanted.is_target(
            Visit(lease.entry.url, lease.site, 0, Finding.FRESH, template=first.template, is_page=True)
        )
        if _compare(first, second) is not Answered.REDESIGNED or not was_target:
            return None
        visit = Visit(lease.entry.url, lease.site, lease.bucket, Finding.STALE, template=second.template)
        return replace(visit, is_page=True, stranger=True, example=True, recheck=True)

    def _see_witness(self, lease: Lease, first: Sighting, second: Sighting, look: int) -> Visit | None:
        site, outage = lease.site, self._outages.get(lease.site)
        if second.look != look or _compare(first, second) is not Answered.OTHERWISE:
            if self._outages.pop(site, None):
                logger.warning(
                    "%s answers as before again; the pages that were blocked are fetched again", site
                )
                self._sites.go_on(site, self)
            return self._see_redesign(lease, first, second)
        if outage is None:
            logger.warning(
                "%s is down or blocks us: %s no longer gives its page. Backing off", site, lease.entry.url
            )
            outage = self._outages[site] = _Outage(look)
            self._streaks[site].note_outage(look)
            self._sites.halt(site, self)
        outage.rechecks += 1
        if outage.rechecks < _OUTAGE_RECHECKS:
            wait = _FIRST_WAIT * _WAIT_GROWTH**outage.rechecks
            self._ask(lease, lambda lease, second: self._see_witness(lease, first, second, look), wait)
        else:
            self._given_up[site] = look
            self._sites.give_up(site)
        return None

    def settle(self) -> bool:
        """With nothing left to fetch, recheck one suspect of each look. Returns whether there is work in that."""
        if self._open_cases or not self._store.try_lock(_SETTLING):
            return True
        cases, self._open_mark = self._suspects.open_cases()
        taken: Counter[str] = Counter()
        for case in cases:
            first, policy = case[0], self._sites.open(case[0].site)
            if self._given_up.get(first.site) == first.look:
                self._requeue_all(case, for_a_later_run=True)
                continue
            links = [Link.decode(suspect.entry.link) for suspect in case]
            matters = any(
                link.start or link.example or policy.pays_often(s.bucket)
                for s, link in zip(case, links, strict=True)
            )
            is_worth_it = matters and (first.is_odd or len(case) > 1) and first.site not in self._given_up
            if is_worth_it and taken[first.site] < _FEW_CASES + policy.growth.pages // _PAGES_PER_CASE:
                taken[first.site] += 1
                self._open_cases += 1
                self._ask(_lease_of(first), lambda lease, second, case=case: self._see_suspect(case, second))  # type: ignore[misc]
        self._close_round()
        return self._open_cases > 0

    def _see_suspect(self, case: list[Suspect], second: Sighting) -> None:
        first = case[0]
        if (
            second.look != first.look
            and second.is_answered
            and not (first.values and _holds(first.values, second))
        ):
            self._requeue_all(case, for_a_later_run=False)
        elif second.look == first.look and (witness := self._witness_for(first)):
            # The outage may not be over: the last few requests of a crawl make no streak.
            self._ask(
                witness[0], lambda lease, answer: self._see_last_witness(case, lease, witness[1], answer)
            )
            return
        self._open_cases -= 1
        self._close_round()

    def _witness_for(self, suspect: Suspect) -> tuple[Lease, Sighting] | None:
        witnesses = self._witnesses[suspect.site]
        is_latest = self._streaks[suspect.site].last_look == suspect.look
        return (
            (witnesses.get(self._sites.open(suspect.site).pattern_of(suspect.bucket)) or witnesses.get(""))
            if is_latest
            else None
        )

    def _see_last_witness(self, case: list[Suspect], lease: Lease, first: Sighting, second: Sighting) -> None:
        self._see_witness(lease, first, second, case[0].look)
        if lease.site in self._outages:
            for suspect in case:
                self._suspects.add(_lease_of(suspect), suspect.look, suspect.values, suspect.is_odd)
        self._open_cases -= 1
        self._close_round()

    def _requeue_all(self, case: list[Suspect], for_a_later_run: bool) -> None:
        for suspect in {suspect.entry.url: suspect for suspect in case}.values():
            if for_a_later_run or Link.decode(suspect.entry.link).again < _MAX_AGAIN:
                self._requeue(suspect, for_a_later_run)

    def _close_round(self) -> None:
        if not self._open_cases and self._open_mark is not None:
            self._suspects.clear(self._open_mark)
            self._open_mark = None
            self._store.unlock(_SETTLING)


def _lease_of(suspect: Suspect) -> Lease:
    entry = suspect.entry
    return Lease(
        entry, split_url(entry.url), Link.decode(entry.link), suspect.site, suspect.bucket, suspect.slot
    )
