"""The outage check: telling a site that is down or blocks us from pages that really are bare.

1. After a run of doubtful answers with one signature, a canary is fetched again: a page that was good. If it has that
   signature too, the site waits until it has not.
2. When nothing else is left, one page of each doubtful signature is fetched again. If it is another page now, all
   requests that got that signature are queued again.
"""

from __future__ import annotations

import json
import logging
from base64 import b64decode, b64encode
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from sitecluster.recent import Recent
from sitecluster.steering.queue.lanes import Kind, Placement
from sitecluster.steering.queue.links import Lease, Link
from sitecluster.steering.rechecks import Likeness, Rechecks, Sighting, compare
from sitecluster.steering.state import Component, CrawlState
from sitecluster.store.base import Entry
from sitecluster.urls.parsing import split_url

logger = logging.getLogger("sitecluster")

_LOG, _SETTLED, _SETTLED_BEFORE, _LOCK = "suspects", "signatures settled", "suspects cleared", "settling"
# A canary is fetched after a run this long, and then each time that the run has grown as many times.
_RUN = 4
# An outage shows within this many answers of its first.
_TRUSTED = 64
_SIGNATURES = 2000
# In an outage only the canary goes out, each time a little later. A hundred tries take about two minutes.
_FIRST_WAIT, _WAIT_GROWTH, _TRIES = 0.1, 1.04, 100
# A request is queued again this often at most, in case a site never answers the same way twice.
_MAX_AGAIN = 3
# A crawl tries a few signatures in vain, and one more for every so many pages.
_FEW_TRIES, _PAGES_PER_TRY = 5, 200
# Markup that has more headings than this is a template's, and no block page's.
_HEADINGS_OF_A_BLOCK_PAGE = 3


class Suspect(NamedTuple):
    """A request whose answer may have been an outage's."""

    lease: Lease
    signature: int
    markup: int
    """A number for its terms; 0 if it was no page."""
    own_values: list[int]
    title: str = ""
    led_on: bool = False
    """It had a new link, which a block page seldom has."""

    def encode(self) -> bytes:
        lease = self.lease
        entry = [*lease.entry[:-1], b64encode(lease.entry.request or b"").decode()]
        return json.dumps([entry, lease.site, lease.bucket, lease.slot, lease.stored, *self[1:]]).encode()

    @classmethod
    def decode(cls, record: bytes) -> Suspect:
        (rank, priority, url, link, request), site, bucket, slot, stored, *answer = json.loads(record)
        if answer[3:] and not isinstance(answer[3], str):
            # A state of version 2 has no titles.
            answer.insert(3, "")
        entry = Entry(rank, priority, url, link, b64decode(request))
        return cls(Lease(entry, split_url(url), Link.decode(link), site, bucket, slot, stored), *answer)


@dataclass
class _Watch:
    """One site's latest answers."""

    canaries: dict[object, tuple[Lease, Sighting]] = field(default_factory=dict)
    """By family of buckets, the latest good page. The first of all stays too."""
    latest: deque[int] = field(default_factory=lambda: deque(maxlen=_RUN))
    trusted: Recent[int, list[Suspect]] = field(default_factory=lambda: Recent(_TRUSTED))
    """The latest answers that raised no doubt, by signature."""
    met_at: Recent[int, int] = field(default_factory=lambda: Recent(_SIGNATURES))
    """The number of the answer that first had each signature."""
    answers: int = 0
    run: int = 0
    ask_at: dict[int, int] = field(default_factory=dict)
    outage: int | None = None
    block_title: str = ""
    of_outages: set[int] = field(default_factory=set)
    """The signatures that a canary has shown to be an outage's."""
    tried: int = 0
    markups: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    """The signatures of the suspects with each markup."""


class OutageCheck(Component):
    def __init__(self, state: CrawlState, rechecks: Rechecks) -> None:
        super().__init__(state)
        self._rechecks = rechecks
        self._watches: dict[str, _Watch] = defaultdict(_Watch)
        self._settled: dict[str, int] = {}
        self._open = 0
        self._has_requeued = False

    def signature_of_outage(self, site: str) -> int | None:
        return self._watches[site].outage

    def note_good(self, lease: Lease, answer: Sighting) -> None:
        watch, canary = self._watches[lease.site], (lease, answer._replace(facts=[], values=set()))
        watch.canaries.setdefault("first", canary)
        watch.canaries[self._sites.owner(lease.bucket).bucket(lease.bucket).family] = canary

    def note_answer(self, lease: Lease, answer: Sighting, is_doubtful: bool, led_on: bool = False) -> None:
        watch, signature = self._watches[lease.site], answer.signature
        watch.run = watch.run + 1 if list(watch.latest)[-1:] == [signature] else 1
        watch.latest.append(signature)
        watch.answers += 1
        watch.met_at[signature] = watch.met_at.get(signature) or watch.answers
        suspect = Suspect(lease, signature, sum(answer.terms), answer.own_values, answer.heading, led_on)
        earlier = watch.trusted.get(signature) or []
        if not is_doubtful:
            watch.trusted[signature] = [*earlier[-_RUN:], suspect]
            return
        # The first copies of a block page look like news, and are known only by the later ones.
        for logged in (*earlier, suspect):
            self._store.append(_LOG, logged.encode())
        watch.trusted[signature] = []
        is_due = watch.run >= watch.ask_at.get(signature, _RUN) and watch.outage is None
        if is_due and self._sites.owner(lease.bucket).pays_often(lease.bucket):
            watch.ask_at[signature] = _RUN * watch.run
            self._ask_canary(lease, signature, lambda: None)

    def _ask_canary(self, suspect: Lease, signature: int, then: Callable[[], None]) -> None:
        """A site may block only one kind of page, so a canary of the suspect's family is best."""
        watch = self._watches[suspect.site]
        of_family = watch.canaries.get(self._sites.owner(suspect.bucket).bucket(suspect.bucket).family)
        # A page that came after the signature did may itself have been the block page.
        met = watch.met_at.get(signature) or 0
        others = (
            canary
            for canary in (of_family, *watch.canaries.values())
            if canary and (watch.met_at.get(canary[1].signature) or 0) < met
        )
        if canary := next(others, None):
            self._rechecks.ask(canary[0], partial(self._hear_canary, canary, signature, then, 0))
        else:
            then()

    def _hear_canary(
        self,
        canary: tuple[Lease, Sighting],
        signature: int,
        then: Callable[[], None],
        tries: int,
        answer: Sighting,
    ) -> None:
        lease, site, watch = canary[0], canary[0].site, self._watches[canary[0].site]
        # A block page may change its markup while it stands.
        is_blocked = answer.signature == signature or (tries > 0 and answer.heading == watch.block_title)
        is_down = is_blocked and compare(canary[1], answer) is Likeness.DIFFERENT
        watch.of_outages.update([answer.signature] * is_down)
        if not is_down or (watch.outage is not None and not tries):
            if tries:
                logger.warning("%s answers as before again; the blocked pages are fetched again", site)
                watch.outage = None
                self._sites.go_on(site, self)
            then()
        elif tries >= _TRIES:
            self._sites.give_up(site)
            then()
        else:
            if not tries:
                logger.warning(
                    "%s is down or blocks us: %s no longer gives its page. Backing off",
                    site,
                    lease.entry.url,
                )
                watch.outage, watch.block_title = signature, answer.heading
                watch.ask_at.pop(signature, None)
                self._sites.open(site).keys.doubt_copies()
                self._sites.halt(site, self)
            hear = partial(self._hear_canary, canary, signature, then, tries + 1)
            self._rechecks.ask(lease, hear, _FIRST_WAIT * _WAIT_GROWTH**tries)

    def _unsettled(self) -> dict[tuple[str, int], list[Suspect]]:
        start = self._store.get_json(_SETTLED_BEFORE) or 0
        self._settled = self._store.get_json(_SETTLED) or {}
        cases = defaultdict(list)
        for position, suspect in enumerate(map(Suspect.decode, self._store.records(_LOG, start)), start):
            self._watches[suspect.lease.site].markups[suspect.markup].add(suspect.signature)
            if position >= self._settled.get(f"{suspect.lease.site} {suspect.signature}", 0):
                cases[suspect.lease.site, suspect.signature].append(suspect)
        return cases

    def settle(self) -> bool:
        """With nothing left to fetch, try the doubtful signatures. Returns whether there is work in that."""
        if self._open or not self._store.try_lock(_LOCK):
            return True
        self._open, self._has_requeued, end = 1, False, self._store.length(_LOG)
        cases = [sorted(case, key=self._stake, reverse=True) for case in self._unsettled().values()]
        for case in sorted(cases, key=self._urgency, reverse=True):
            (lease, signature, *_), watch = case[0], self._watches[case[0].lease.site]
            if lease.site in self._sites.down or signature in watch.of_outages:
                self._open += 1
                self._close(case, end, was_outage=signature in watch.of_outages)
            elif self._is_worth_a_try(case):
                self._open, watch.tried = self._open + 1, watch.tried + 1
                ask = partial(self._rechecks.ask, lease, partial(self._hear_suspect, case, end))
                # The outage may not be over: the last few requests of a crawl make no run.
                if signature in watch.latest:
                    self._ask_canary(lease, signature, ask)
                else:
                    ask()
        return self._leave() > 0 or self._has_requeued

    def _stake(self, suspect: Suspect) -> int:
        """Return 2 for a start URL or a link of a kind that often gives targets, 1 if it may lead to some, and else 0."""
        policy, link = self._sites.open(suspect.lease.site), suspect.lease.link
        state = policy.state(suspect.lease.bucket)
        if link.start or link.example or policy.pays_often(state.id):
            return 2
        is_a_step = state.bucket.is_a_step and not policy.grounds(state.id)
        return int(is_a_step or state.family.finds > 0 or len(link.trail) <= 2)

    def _is_odd(self, suspect: Suspect) -> bool:
        headings = self._watches[suspect.lease.site].markups[suspect.markup]
        return not suspect.markup or len(headings) <= _HEADINGS_OF_A_BLOCK_PAGE

    def _urgency(self, case: list[Suspect]) -> tuple[int, ...]:
        """The tries are few, so they go first to what looks most like a block page and may have cost most."""
        first, stake = case[0], self._stake(case[0])
        is_a_dead_end = stake > 0 and not any(suspect.led_on for suspect in case)
        return self._is_odd(first), is_a_dead_end, stake, len(case) > 1, -len(first.lease.link.trail)

    def _is_worth_a_try(self, case: list[Suspect]) -> bool:
        site = case[0].lease.site
        has_room = (
            self._watches[site].tried < _FEW_TRIES + self._sites.open(site).growth.pages // _PAGES_PER_TRY
        )
        return has_room and (self._is_odd(case[0]) or len(case) > 1)

    def _hear_suspect(self, case: list[Suspect], end: int, answer: Sighting) -> None:
        first = Sighting(case[0].signature, own_values=case[0].own_values, heading=case[0].title)
        watch = self._watches[case[0].lease.site]
        if was_outage := first.signature in watch.of_outages or compare(first, answer) is Likeness.DIFFERENT:
            watch.tried = 0
        self._close(case, end, was_outage)

    def _close(self, case: list[Suspect], end: int, was_outage: bool) -> None:
        leases = {suspect.lease.entry.url: suspect.lease for suspect in case if suspect.lease.stored}
        for lease in leases.values() if was_outage else ():
            if lease.link.again < _MAX_AGAIN or lease.site in self._sites.down:
                self._requeue(lease)
                self._has_requeued = lease.site not in self._sites.down
        self._settled[f"{case[0].lease.site} {case[0].signature}"] = end
        self._leave()

    def _leave(self) -> int:
        self._open -= 1
        if not self._open:
            self._store.put_json(_SETTLED, self._settled)
            self._store.unlock(_LOCK)
        return self._open

    def _requeue(self, lease: Lease) -> None:
        link = lease.link._replace(again=lease.link.again + 1)
        reason = self._sites.down.get(lease.site)
        placement = Placement(Kind.HELD, reason) if reason else Placement(Kind.EXEMPT)
        entry = lease.entry._replace(rank=-self._store.new_number(), link=link.encode())
        self._frontier.push(self._frontier.beside(lease, placement), entry, None)
        self._state.counts["requeued"] += 1
