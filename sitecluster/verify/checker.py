"""Deciding which finished requests call for a recheck, now or at the end."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import Kind, Placement
from sitecluster.frontier.links import Lease
from sitecluster.policy.visits import Finding, Visit
from sitecluster.policy.yields import Reward
from sitecluster.store.base import Store
from sitecluster.verify.outage_watch import OutageWatch
from sitecluster.verify.outages import Streak
from sitecluster.verify.rechecks import Rechecks, lesson_of
from sitecluster.verify.sightings import Sighting
from sitecluster.verify.suspects import Suspects

if TYPE_CHECKING:
    from sitecluster.engine.flight import Flight
    from sitecluster.engine.sites import Sites

# A block page has few words. A page with more that are new to the crawl is taken at its word.
_BLOCK_PAGE_WORDS = 150
# An advert or a counter has fewer words than this.
_TERSE_WORDS = 30
_KIN = -1
"""In a streak, the look of any page that stands where the targets do and is none."""


def _may_owe_its_news_to_noise(visit: Visit, reward: Reward) -> bool:
    """Only where that matters: an empty entry of an index must not pass for an unwanted page."""
    is_terse_entry = visit.is_listed and visit.words < _TERSE_WORDS
    return visit.finding is Finding.FRESH and (reward.pays or visit.goes_on or is_terse_entry)


class Checker:
    """Owns the rechecks, the outage watch, the suspects, and each site's run of pages that are nearly targets."""

    def __init__(
        self, store: Store, sites: Sites, frontier: Frontier, counts: Counter[str], clock: Callable[[], float]
    ) -> None:
        self._store = store
        self._sites = sites
        self._frontier = frontier
        self._counts = counts
        self._kin: dict[str, Streak] = defaultdict(Streak)
        self.rechecks = Rechecks(clock)
        self._outages = OutageWatch(sites, self.rechecks)
        self._suspects = Suspects(store, sites, self.rechecks, self._outages, self._requeue)

    def is_blocked(self, site: str, flight: Flight) -> bool:
        """Whether a request was answered by an outage that is known to be going on."""
        look = self._outages.look_of_outage(site)
        return look is not None and look == flight.sighting().look

    def watch(self, lease: Lease, flight: Flight, visit: Visit | None, reward: Reward) -> None:
        """See a finished request. `visit` is None for a redirect that was followed."""
        if not lease.link.repeatable or lease.entry.request is None or lease.link.acts:
            return
        policy, streak, sighting = (
            self._sites.owner(lease.bucket),
            self._outages.streak(lease.site),
            flight.sighting(),
        )
        has_words = bool(visit and visit.words) and policy.judge.noise.is_measured(flight.url, sighting.facts)
        streak.note_answer(flight.url, sighting.look, has_words)
        leads = policy.judge.leads(flight.new_links)
        # On the first pages even the links of the site's frame are new.
        leads_on = bool(leads) and policy.growth.pages > 2
        is_terse = visit is None or (
            visit.words <= _BLOCK_PAGE_WORDS and visit.finding is not Finding.FILE and not visit.refused
        )
        may_be_block_page = is_terse and not streak.is_real(sighting.look)
        is_suspect = may_be_block_page and (visit is None or not leads_on)
        if may_be_block_page:
            self._suspects.add(lease, sighting, led_on=not is_suspect)
        if self._outages.look_of_outage(lease.site):
            return
        if is_suspect and visit and visit.is_copy:
            self._outages.doubt_witnesses(lease.site, sighting.look)
        if visit and _may_owe_its_news_to_noise(visit, reward) and policy.judge.noise.count_news(flight.url):
            self.rechecks.ask(lease, partial(self._hear_again, lease, sighting))
        is_kin = visit is not None and self._watch_for_redesign(lease, visit, reward)
        look = sighting.look if is_suspect and not has_words else None
        is_plain = look is None and not is_kin
        has_paid = visit is not None and (
            leads_on or (reward.found and not visit.stranger and not visit.example)
        )
        # An early outage finds no other witness than the start page, whose noise is not measured yet.
        is_sound_start = lease.link.start and (is_plain or bool(visit and visit.words))
        if ((is_plain and has_paid) or is_sound_start) and sighting.is_answered and not lease.link.is_moved:
            known_by = sighting._replace(links=leads) if leads_on else sighting
            self._outages.note_witness(lease, known_by, is_target=reward.found and policy.mode.seeks_targets)
        if look is not None and not policy.pays_often(lease.bucket):
            return
        if streak.add(look) and look:
            self._ask_witness(lease, look)

    def _hear_again(self, lease: Lease, first: Sighting, second: Sighting) -> Visit | None:
        """A recheck for noise may show quite another page. One of the two was then an outage's."""
        if not second.is_same_page_as(first) and not second.shows_noise_of(first):
            self._suspects.distrust(lease.site, first.look, second.look)
            self._outages.dismiss(lease)
        return lesson_of(self._sites.owner(lease.bucket), lease, first, second)

    def _watch_for_redesign(self, lease: Lease, visit: Visit, reward: Reward) -> bool:
        """After a run of pages that stand where the targets do and are none, a target is fetched again.

        Returns whether this is such a page. A redesign moves the links too, so its URL alone may show that.
        """
        policy = self._sites.owner(lease.bucket)
        if not policy.mode.seeks_targets:
            return False
        is_among_targets = visit.is_page and visit.is_useful and policy.has_found_in_pattern(lease.bucket)
        is_kin = not reward.found and (reward.pays or is_among_targets)
        if (is_kin or reward.found) and self._kin[lease.site].add(_KIN if is_kin else None):
            self._ask_witness(lease, _KIN)
        return is_kin

    def _ask_witness(self, lease: Lease, look: int) -> None:
        target = self._outages.witness_of_redesign(lease) if look == _KIN else None
        if witness := target or self._outages.witness_for(lease.site, lease.bucket, look):
            self.rechecks.ask(witness.lease, partial(self._outages.hear, witness, look))

    def settle(self) -> bool:
        """With nothing left to fetch, clear the suspects. Returns whether there is work in that."""
        return self._suspects.settle()

    def _requeue(self, lease: Lease) -> None:
        link = lease.link._replace(again=lease.link.again + 1)
        reason = self._sites.why_down(lease.site)
        placement = Placement(Kind.HELD, reason) if reason else Placement(Kind.EXEMPT)
        entry = lease.entry._replace(rank=-self._store.new_number(), link=link.encode())
        self._frontier.push(self._frontier.lane(lease.bucket, lease.slot, placement), entry, None)
        self._counts["requeued"] += 1
