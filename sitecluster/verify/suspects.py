"""Suspects: requests whose answers may have been an outage's, kept so that they can be queued again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sitecluster.frontier.links import Lease
from sitecluster.policy.visits import Visit
from sitecluster.store.base import Store
from sitecluster.verify.cases import Case, Suspect, sort_out
from sitecluster.verify.outage_watch import OutageWatch, Witness
from sitecluster.verify.rechecks import Rechecks, as_example
from sitecluster.verify.sightings import Sighting

if TYPE_CHECKING:
    from sitecluster.engine.sites import Sites

_LOG, _CLEARED, _SETTLING = "suspects", "suspects cleared", "settling"
# A request is queued again this often at most, in case a site never answers the same way twice.
_MAX_AGAIN = 3


class Suspects:
    """Owns the log of suspects, and the round of rechecks that clears them when nothing else is left."""

    def __init__(
        self,
        store: Store,
        sites: Sites,
        rechecks: Rechecks,
        outages: OutageWatch,
        requeue: Callable[[Lease], None],
    ) -> None:
        self._store = store
        self._sites = sites
        self._rechecks = rechecks
        self._outages = outages
        self._requeue = requeue
        self._round_ends_at = 0
        self._open_cases = 0
        self._cleared: dict[tuple[str, int], Case] = defaultdict(list)
        """By site and look. A look that proves to be an outage's was cleared while that went on."""
        self._untried: dict[str, list[Suspect]] = {}
        """Repeated looks where nothing has paid so far. An audit may yet show that something does."""
        self._distrusted: dict[str, set[int]] = defaultdict(set)
        self._replacements: set[tuple[str, int]] = set()
        """The looks that came in place of others in this round. Either one may be the outage's."""

    def add(self, lease: Lease, sighting: Sighting, led_on: bool) -> None:
        suspect = Suspect(lease, sighting.look, sum(sighting.terms), sighting.own_values, led_on)
        self._store.append(_LOG, suspect.encode())

    def distrust(self, site: str, *looks: int) -> None:
        """One URL has shown each of these looks, so their cases are tried whatever else is known."""
        self._distrusted[site].update(looks)

    def settle(self) -> bool:
        """Recheck one suspect of each case that matters. Returns whether there is work in that."""
        if self._open_cases or not self._store.try_lock(_SETTLING):
            return True
        self._round_ends_at = self._store.length(_LOG)
        by_site, self._untried = defaultdict(list, self._untried), {}
        for suspect in map(Suspect.decode, self._store.records(_LOG, self._store.get_json(_CLEARED) or 0)):
            by_site[suspect.lease.site].append(suspect)
        for site, suspects in by_site.items():
            if self._sites.is_down(site):
                self._requeue_all([s for s in suspects if s.look == self._outages.look_of_outage(site)])
                continue
            to_try, self._untried[site] = sort_out(suspects, self._sites.open(site), self._distrusted[site])
            for case in to_try:
                self._open_cases += 1
                self._rechecks.ask(case[0].lease, partial(self._hear_suspect, case))
        self._close_round()
        return self._open_cases > 0

    def _hear_suspect(self, case: Case, answer: Sighting, is_site_up: bool = False) -> Visit | None:
        lease, look, markup, values, _ = case[0]
        # The outage may not be over: the last few requests of a crawl make no streak.
        may_go_on = (
            not is_site_up and answer.look == look and self._outages.streak(lease.site).ended_with(look)
        )
        if may_go_on and (witness := self._outages.witness_for(lease.site, lease.bucket, look)):
            self._rechecks.ask(witness.lease, partial(self._hear_witness, case, witness))
            return None
        # What a crawl's first pages have of their own is mostly the site's frame, which a block page has too.
        is_first = lease.link.example or lease.link.start
        is_same = bool(values) and answer.holds(values) and not (is_first and sum(answer.terms) != markup)
        was_outage = answer.look != look and not is_same
        if was_outage:
            self._requeue_all(case + self._cleared.pop((lease.site, look), []))
            self._replacements.add((lease.site, answer.look))
        elif answer.look == look and not is_site_up:
            self._cleared[lease.site, look] += case
        self._close_case()
        return as_example(lease, answer) if was_outage and lease.link.example and answer.terms else None

    def _hear_witness(self, case: Case, witness: Witness, answer: Sighting) -> Visit | None:
        lesson = self._outages.hear(witness, case[0].look, answer)
        if self._outages.look_of_outage(witness.lease.site):
            self._reopen(case)
            self._close_case()
        else:
            # The outage may have ended between the two rechecks.
            self._rechecks.ask(case[0].lease, partial(self._hear_suspect, case, is_site_up=True))
        return lesson

    def _reopen(self, case: Case) -> None:
        for suspect in case:
            self._store.append(_LOG, suspect.encode())

    def _requeue_all(self, case: Case) -> None:
        for lease in {
            suspect.lease.entry.url: suspect.lease for suspect in case if suspect.lease.stored
        }.values():
            if lease.link.again < _MAX_AGAIN or self._sites.is_down(lease.site):
                self._requeue(lease)

    def _close_case(self) -> None:
        self._open_cases -= 1
        self._close_round()

    def _close_round(self) -> None:
        if not self._open_cases:
            for site_and_look in sorted(self._replacements):
                self._reopen(self._cleared.pop(site_and_look, []))
            self._replacements.clear()
            self._store.put_json(_CLEARED, self._round_ends_at)
            self._store.unlock(_SETTLING)
