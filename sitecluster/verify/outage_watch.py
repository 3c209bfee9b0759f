"""Noticing an outage while it goes on, and backing off until it is over."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from sitecluster.frontier.links import Lease
from sitecluster.policy.noise import section_of
from sitecluster.policy.visits import Visit
from sitecluster.verify.outages import Streak
from sitecluster.verify.rechecks import Rechecks, lesson_of, may_pass_on_its_role
from sitecluster.verify.sightings import Sighting

if TYPE_CHECKING:
    from sitecluster.engine.sites import Sites

logger = logging.getLogger("sitecluster")

# In an outage only rechecks go out, each a little later than the last. A hundred take about two minutes.
_FIRST_WAIT, _WAIT_GROWTH, _OUTAGE_RECHECKS = 0.1, 1.04, 100
_ANY_PATTERN, _FIRST = "latest", "first"


class Witness(NamedTuple):
    """A page that paid. If it now gives what the suspects gave, the site is down or blocks us."""

    lease: Lease
    sighting: Sighting


class OutageWatch:
    """Owns each site's streak of answers, its witnesses, and its outage if it has one."""

    def __init__(self, sites: Sites, rechecks: Rechecks) -> None:
        self._sites = sites
        self._rechecks = rechecks
        self._streaks: dict[str, Streak] = defaultdict(Streak)
        self._witnesses: dict[str, dict[str, Witness]] = defaultdict(dict)
        self._targets: dict[str, dict[Hashable, Witness]] = defaultdict(dict)
        self._looks: dict[str, int] = {}

    def streak(self, site: str) -> Streak:
        return self._streaks[site]

    def look_of_outage(self, site: str) -> int | None:
        return self._looks.get(site)

    def note_witness(self, lease: Lease, sighting: Sighting, is_target: bool) -> None:
        witness = Witness(lease, sighting._replace(facts=[], values=set()))
        pattern = self._sites.owner(lease.bucket).pattern_of(lease.bucket)
        self._streaks[lease.site].note_witness(sighting.look)
        self._witnesses[lease.site].setdefault(_FIRST, witness)
        self._witnesses[lease.site] |= {_ANY_PATTERN: witness, pattern: witness}
        if is_target and sighting.own_values:
            self._targets[lease.site][section_of(lease.url)] = witness

    def witness_of_redesign(self, lease: Lease) -> Witness | None:
        """A target that can be known again in other markup and pass on its role; best, one beside this page."""
        targets, policy = self._targets[lease.site], self._sites.open(lease.site)
        best_first = filter(None, (targets.get(section_of(lease.url)), *targets.values()))
        return next((w for w in best_first if may_pass_on_its_role(policy, w.lease.url)), None)

    def doubt_witnesses(self, site: str, look: int) -> None:
        """A page with this look was a mere copy, so a witness that has it may have been the first block page."""
        witnesses = self._witnesses[site]
        self._witnesses[site] = {
            name: witness
            for name, witness in witnesses.items()
            if name == _FIRST or witness.sighting.look != look
        }

    def dismiss(self, lease: Lease) -> None:
        """A page that has given two different answers is no witness: the first may have been a block page."""
        witnesses, targets = self._witnesses[lease.site], self._targets[lease.site]
        self._witnesses[lease.site] = {
            name: w for name, w in witnesses.items() if name == _FIRST or w.lease is not lease
        }
        self._targets[lease.site] = {section: w for section, w in targets.items() if w.lease is not lease}

    def witness_for(self, site: str, bucket: int, look: int) -> Witness | None:
        """A site may block only one kind of page, so a witness of the same pattern is best.

        One that had the suspects' look may itself have been the first block page. So may one that differs
        from a look that keeps paying, and only the site's first witness is asked about such a look.
        """
        witnesses = self._witnesses[site]
        if self._streaks[site].keeps_paying(look):
            witnesses = {_FIRST: witnesses[_FIRST]}
        best_first = (witnesses.get(self._sites.open(site).pattern_of(bucket)), witnesses.get(_ANY_PATTERN))
        return next((w for w in (*best_first, *witnesses.values()) if w and w.sighting.look != look), None)

    def hear(self, witness: Witness, look: int, answer: Sighting, rechecks: int = 0) -> Visit | None:
        """Take a witness's answer. While that has the suspects' look, the site waits and it is asked again."""
        lease, site = witness.lease, witness.lease.site
        if site in self._looks and not rechecks:
            return None
        if (
            answer.look != look
            or answer.is_same_page_as(witness.sighting)
            or answer.has_links_of(witness.sighting)
        ):
            if self._looks.pop(site, None):
                logger.warning("%s answers as before again; the blocked pages are fetched again", site)
                self._sites.go_on(site, self)
            return lesson_of(
                self._sites.open(site), lease, witness.sighting._replace(facts=answer.facts), answer
            )
        if not rechecks:
            logger.warning(
                "%s is down or blocks us: %s no longer gives its page. Backing off", site, lease.entry.url
            )
            self._looks[site] = look
            self._streaks[site].note_outage(look)
            self._sites.open(site).keys.doubt_copies()
            self._sites.halt(site, self)
        if rechecks < _OUTAGE_RECHECKS:
            then = partial(self.hear, witness, look, rechecks=rechecks + 1)
            self._rechecks.ask(lease, then, _FIRST_WAIT * _WAIT_GROWTH**rechecks)
        else:
            self._sites.give_up(site)
        return None
