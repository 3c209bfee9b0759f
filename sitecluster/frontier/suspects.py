"""Suspects: requests whose answers may have been an outage's, kept so that they can be queued again."""

import json
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from sitecluster.frontier.links import Lease, Link
from sitecluster.frontier.outage_watch import OutageWatch, Witness
from sitecluster.frontier.rechecks import Rechecks, as_example
from sitecluster.frontier.sightings import Sighting
from sitecluster.frontier.sites import Sites
from sitecluster.frontier.store.base import Entry, Store
from sitecluster.policy.visits import Visit
from sitecluster.urls.parsing import split_url

_LOG, _CLEARED, _SETTLING = "suspects", "suspects cleared", "settling"
# A request is queued again this often at most, in case a site never answers the same way twice.
_MAX_AGAIN = 3
# Cases that one round clears by a recheck each: a few, and one more for every so many pages.
_FEW_CASES, _PAGES_PER_CASE = 10, 100

# A lone page is odd if so few others of its pattern have its markup.
_RARE_MARKUP = 3


class Suspect(NamedTuple):
    lease: Lease
    look: int
    markup: int
    """A number for its terms; 0 if it was no page."""
    values: list[int]
    """What the page had of its own."""
    led_on: bool = False
    """It had a new link, so it opens no case. It shares the fate of its look, since a block page may show some."""

    def encode(self) -> bytes:
        lease = self.lease
        entry = [*lease.entry[:-1], b64encode(lease.entry.request or b"").decode()]
        return json.dumps([entry, lease.site, lease.bucket, lease.slot, lease.stored, *self[1:]]).encode()

    @classmethod
    def decode(cls, record: bytes) -> "Suspect":
        (rank, priority, url, link, request), site, bucket, slot, stored, *rest = json.loads(record)
        entry = Entry(rank, priority, url, link, b64decode(request))
        return cls(Lease(entry, split_url(url), Link.decode(link), site, bucket, slot, stored), *rest)


Case = list[Suspect]
"""The suspects of one site that looked the same. One recheck speaks for them all."""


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
        self._replacements: set[tuple[str, int]] = set()
        """The looks that came in place of others in this round. Either one may be the outage's."""

    def add(self, lease: Lease, sighting: Sighting, led_on: bool) -> None:
        values = [] if led_on else sighting.own_values
        suspect = Suspect(lease, sighting.look, sum(sighting.terms), values, led_on)
        self._store.append(_LOG, suspect.encode())

    def settle(self) -> bool:
        """Recheck one suspect of each case that matters. Returns whether there is work in that."""
        if self._open_cases or not self._store.try_lock(_SETTLING):
            return True
        self._round_ends_at = self._store.length(_LOG)
        by_site: dict[str, list[Suspect]] = defaultdict(list)
        for suspect in map(Suspect.decode, self._store.records(_LOG, self._store.get_json(_CLEARED) or 0)):
            by_site[suspect.lease.site].append(suspect)
        for site, suspects in by_site.items():
            if self._sites.is_down(site):
                self._requeue_all([s for s in suspects if s.look == self._outages.look_of_outage(site)])
                continue
            for case in self._cases_to_try(site, suspects):
                self._open_cases += 1
                self._rechecks.ask(case[0].lease, partial(self._hear_suspect, case))
        self._close_round()
        return self._open_cases > 0

    def _cases_to_try(self, site: str, suspects: list[Suspect]) -> list[Case]:
        policy = self._sites.open(site)
        cases: dict[int, Case] = defaultdict(list)
        leading: dict[int, Case] = defaultdict(list)
        for suspect in suspects:
            (leading if suspect.led_on else cases)[suspect.look].append(suspect)
        markups = Counter(
            (case[0].markup, policy.pattern_of(case[0].lease.bucket)) for case in cases.values()
        )

        def matters(suspect: Suspect) -> bool:
            return (
                suspect.lease.link.start or suspect.lease.link.example or policy.may_pay(suspect.lease.bucket)
            )

        def oddness(case: Case) -> float:
            """Starts, then errors and looks that came often, then lone pages unlike those of their pattern."""
            lease, _, markup, values, _ = case[0]
            if any(s.lease.link.start or s.lease.link.example for s in case):
                return len(suspects) + 1
            if len(case) > 1 or not markup:
                return len(case)
            return (markups[markup, policy.pattern_of(lease.bucket)] <= _RARE_MARKUP) / (2 + len(values))

        def is_worth_a_recheck(case: Case) -> bool:
            """Among many entries of a sparse index, one may well pay."""
            is_sparse_run = len(case) > 1 and any(policy.has_ever_paid(s.lease.bucket) for s in case)
            return is_sparse_run or any(map(matters, case))

        chosen = [
            sorted(case, key=matters, reverse=True) for case in filter(is_worth_a_recheck, cases.values())
        ]
        chosen = sorted(filter(oddness, chosen), key=oddness, reverse=True)
        most = _FEW_CASES + policy.growth.pages // _PAGES_PER_CASE
        return [case + leading[case[0].look] for case in chosen[:most]]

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
