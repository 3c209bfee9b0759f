"""Audits: fetching a random sample of what was parked, to learn what the skips cost."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import ceil
from typing import TYPE_CHECKING

from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import Cause, Kind, Lane, Placement
from sitecluster.frontier.links import Link
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Visit
from sitecluster.store.base import Entry
from sitecluster.verify.bounds import most_missed

if TYPE_CHECKING:
    from sitecluster.engine.sites import Sites

# By default an audit takes this share of the pages fetched, within these bounds.
_AUDIT_SHARE, _SMALLEST_AUDIT, _LARGEST_AUDIT = 0.08, 20, 300
# While more may have been missed than was found, it goes on up to this size. A trap then costs under 250 requests.
_AUDIT_OF_A_POOR_CRAWL = 80
# A default audit ends early once it has shown this recall.
_ENOUGH_RECALL = 0.995
# With a recall to show, it gives up at this many times the other pages: a trap may grow as it is audited.
_MOST_FOR_RECALL, _LEAST_FOR_RECALL = 10, 2000


@dataclass
class Audit:
    """Where one site's audit stands."""

    lanes: dict[int, list[Lane]] = field(default_factory=lambda: defaultdict(list))
    """What can be sampled, by bucket."""
    skipped: int = 0
    in_chains: int = 0
    """Further requests that were skipped and cannot be sampled."""
    audited: int = 0
    """Audits of the buckets that are still skipped."""
    finds: int = 0
    weight: float = 0.0
    """The wanted pages behind the skipped requests, if every one of them paid."""

    def _pages(self, requests: float) -> float:
        return requests * self.weight / self.skipped if self.skipped else 0.0

    @property
    def estimate(self) -> int:
        return round(self._pages(self.skipped * self.finds / max(self.audited, 1)))

    def at_most(self, more_audits: int = 0) -> int:
        """The bound, or what it would be after further audits without a find."""
        missed = most_missed(self.skipped - more_audits, self.audited + more_audits, self.finds)
        return ceil(self._pages(missed)) + self.in_chains


class Auditor:
    """Owns how many requests of each bucket were audited, and how many of those paid."""

    def __init__(self, frontier: Frontier, sites: Sites, recall: float | None) -> None:
        self._frontier = frontier
        self._sites = sites
        self._recall = recall
        self._audited: dict[str, Counter[int]] = defaultdict(Counter)
        self._finds: dict[str, Counter[int]] = defaultdict(Counter)
        self._duplicates: set[int] = set()

    def count(self, visit: Visit, paid: bool) -> None:
        if visit.audit and visit.is_settled:
            self._audited[visit.site][visit.bucket] += 1
            self._finds[visit.site][visit.bucket] += paid

    def total(self, site: str) -> tuple[int, int]:
        """All of a site's audits, and their finds."""
        return self._audited[site].total(), self._finds[site].total()

    def standing(self, policy: SitePolicy) -> Audit:
        audit = Audit()
        for lane in self._frontier.waiting(policy.buckets):
            reason, size = lane.placement.reason, self._frontier.size(lane)
            grounds = policy.grounds(lane.bucket) if self._frontier.is_parked(lane) else None
            if grounds and grounds.is_chain:
                audit.in_chains += size
            elif grounds or (reason and reason.cause is Cause.DUPLICATE):
                audit.lanes[lane.bucket].append(lane)
                audit.skipped += size
                audit.weight += size * (policy.pages_per_win(lane.bucket) if grounds else 1)
        for bucket, count in self._audited[policy.site].items():
            if bucket in audit.lanes or policy.grounds(bucket):
                audit.audited += count
                audit.finds += self._finds[policy.site][bucket]
        return audit

    def send(self, policy: SitePolicy) -> int:
        """Release the next round of a site's audit, and say how many requests that is."""
        audit = self.standing(policy)
        size = self._wanted_size(policy, audit)
        if not audit.skipped or size <= 0:
            return 0
        share = min(1.0, size / (audit.skipped + audit.audited))
        audited = self._audited[policy.site]
        # Systematic sampling: every bucket gets its share, and what is left over goes by chance.
        sent, due = 0, random.Random(audited.total()).random()
        for bucket, lanes in sorted(audit.lanes.items(), key=lambda pair: policy.pattern_of(pair[0])):
            waiting = sum(map(self._frontier.size, lanes))
            lacking = max(0.0, share * (waiting + audited[bucket]) - audited[bucket])
            for lane in lanes:
                due += lacking * self._frontier.size(lane) / waiting
                sent += sum(self.release(entry, lane) for entry in self._draw(lane, int(due)))
                due %= 1
        return sent

    def _wanted_size(self, policy: SitePolicy, audit: Audit) -> int:
        """How large the audit of what is skipped now should be; 0 if it is large enough."""
        spent, finds = self.total(policy.site)
        pages, recall = policy.growth.pages - spent, self._recall or _ENOUGH_RECALL
        # A little to spare, since the last model may count the found pages differently.
        allowed = 0.9 * policy.found * (1 - recall) / recall
        usual = min(max(int(pages * _AUDIT_SHARE), _SMALLEST_AUDIT), _LARGEST_AUDIT)
        more = 0
        while more < audit.skipped and audit.at_most(more) - audit.in_chains > allowed:
            more = min(audit.skipped, more + 1 + more // 8)
        if self._recall and more:
            left = max(_MOST_FOR_RECALL * pages, _LEAST_FOR_RECALL) - spent
            return audit.audited + min(more, left) if left > 0 else 0
        if audit.at_most() - audit.in_chains > policy.found and spent < _AUDIT_OF_A_POOR_CRAWL and more:
            return audit.audited + min(more, _SMALLEST_AUDIT)
        # Each find has released a group and so changed what is skipped, which is worth another round.
        is_spent = spent >= usual * (1.5 + finds) or audit.audited >= 0.8 * usual
        return 0 if is_spent or not more else min(audit.audited + more, usual)

    def _draw(self, lane: Lane, count: int) -> list[Entry]:
        # A lane is in random order, so any of its requests are a fair sample.
        entries = self._frontier.last(lane, 2 * count + 8) if count else []
        return [entry for entry in entries if not Link.decode(entry.link).acts][:count]

    def release(self, entry: Entry, lane: Lane) -> bool:
        """Have one parked request fetched all the same."""
        link = Link.decode(entry.link)._replace(trial=True)
        exempt = self._frontier.lane(lane.bucket, lane.slot, Placement(Kind.EXEMPT))
        return self._frontier.move(entry._replace(link=link.encode()), lane, exempt)
