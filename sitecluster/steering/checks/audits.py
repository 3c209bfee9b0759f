"""Audits: fetching some of what was skipped, before a crawl ends. A find wakes its bucket."""

from __future__ import annotations

import random
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from math import exp, lgamma

from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Purpose, Visit
from sitecluster.steering.queue.lanes import Cause, Lane
from sitecluster.steering.queue.links import Link
from sitecluster.steering.state import Component, CrawlState
from sitecluster.store.base import Entry
from sitecluster.urls.parsing import split_url

# By default the audits of a crawl are this share of its other pages, within these bounds.
_SHARE, _FEWEST, _MOST = 0.06, 20, 300
CONFIDENCE = 0.95
# A bucket that holds no wanted pages itself gets no more audits than this since its last find.
_TRIES_OF_A_BUCKET = 3
_LOOKED_AT = 500
# With a recall to show, it gives up at this many times the other pages: a trap may grow as it is audited.
_MOST_FOR_RECALL, _LEAST_FOR_RECALL = 10, 2000


def _section(url: str) -> tuple[str, ...]:
    return split_url(url).segments[:-1][:1]


class Auditor(Component):
    """Chooses the skipped requests to fetch all the same."""

    def __init__(self, state: CrawlState) -> None:
        super().__init__(state)
        self._recall = state.config.recall
        self._audited: Counter[str] = Counter()
        self._since_find: Counter[str] = Counter()
        self._of_bucket: Counter[int] = Counter()
        self._of_section: Counter[tuple[int, tuple[str, ...]]] = Counter()

    def count(self, visit: Visit, is_find: bool) -> None:
        if visit.purpose is Purpose.AUDIT:
            self._audited[visit.site] += 1
            self._since_find[visit.site] += visit.is_settled
            self._of_bucket[visit.bucket] += 1
            self._of_section[visit.bucket, _section(visit.url)] += 1
        if is_find:
            for bucket in visit.trail[:1]:
                self._of_bucket.pop(bucket, None)
            self._since_find[visit.site] = 0

    def _skipped(self, policy: SitePolicy) -> list[Lane]:
        lanes = self._frontier.waiting(policy.buckets)
        return sorted(
            lane for lane in lanes if self._frontier.is_parked(lane) or lane.cause is Cause.DUPLICATE
        )

    def lacking_for_recall(self, policy: SitePolicy) -> int:
        """How many more skipped links must bring nothing, to show that few enough of them lead to a new target."""
        if self._recall is None:
            return 0
        skipped, tried = sum(map(self._frontier.size, self._skipped(policy))), self._since_find[policy.site]
        allowed, more = policy.found * (1 - self._recall), 0
        while more < skipped and most_missed(skipped - more, tried + more, 0) >= max(allowed, 1):
            more = min(skipped, more + 1 + more // 8)
        return more

    def send(self, policy: SitePolicy) -> int:
        """Release the next round of a site's audit, and return how many requests that is."""
        spent = self._audited[policy.site]
        choose = self._for_recall if self._recall else self._evenly
        drawn = choose(policy, policy.growth.pages - spent, spent, random.Random(spent))
        return sum(self._frontier.release(entry, lane, trial=True) for entry, lane in drawn)

    def _for_recall(
        self, policy: SitePolicy, pages: int, spent: int, chance: random.Random
    ) -> list[tuple[Entry, Lane]]:
        lanes, most = self._skipped(policy), max(_MOST_FOR_RECALL * pages, _LEAST_FOR_RECALL)
        size, sizes = (
            min(self.lacking_for_recall(policy), most - spent),
            list(map(self._frontier.size, lanes)),
        )
        shares = Counter(chance.sample(lanes, size, counts=sizes) if size > 0 else ())
        return [(entry, lane) for lane, count in shares.items() for entry in self._draw(lane, count, chance)]

    def _evenly(
        self, policy: SitePolicy, pages: int, spent: int, chance: random.Random
    ) -> list[tuple[Entry, Lane]]:
        """Return one request of each lane that was audited least, so that a wide trap cannot use up the audit."""
        lanes = [
            lane
            for lane in self._skipped(policy)
            if self._of_bucket[lane.bucket] < _TRIES_OF_A_BUCKET or policy.state(lane.bucket).tally.found
        ]
        chance.shuffle(lanes)
        lanes.sort(key=lambda lane: self._of_bucket[lane.bucket])
        size = max(int(min(max(pages * _SHARE, _FEWEST), _MOST)) - spent, 0)
        return [(entry, lane) for lane in lanes[:size] for entry in self._rarest(lane, chance)]

    def _rarest(self, lane: Lane, chance: random.Random) -> list[Entry]:
        """One request of the section that was audited least. Two lists may share their markup, and the short one lead on."""
        sections: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for entry in self._draw(lane, _LOOKED_AT, chance):
            sections[_section(entry.url)].append(entry)
        rarest = sorted(
            sections, key=lambda section: (self._of_section[lane.bucket, section], len(sections[section]))
        )
        return [chance.choice(sections[section]) for section in rarest[:1]]

    def _draw(self, lane: Lane, count: int, chance: random.Random) -> Iterator[Entry]:
        """A uniform sample, whatever the priorities, of the requests that do not act."""
        harmless = (
            entry
            for entry in self._frontier.entries(lane)
            if self._state.may_send(entry.url, Link.decode(entry.link))
        )
        sample = list(islice(harmless, count))
        for seen, entry in enumerate(harmless, count + 1):
            if (place := chance.randrange(seen)) < count:
                sample[place] = entry
        return iter(sample)


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _chance_of_so_few(found: int, drawn: int, wanted: int, total: int) -> float:
    """The hypergeometric chance of at most `found` wanted ones in a draw."""
    counts = range(max(0, drawn - (total - wanted)), min(found, wanted) + 1)
    ways = (_log_choose(wanted, k) + _log_choose(total - wanted, drawn - k) for k in counts)
    return sum(exp(way - _log_choose(total, drawn)) for way in ways)


def most_missed(skipped: int, audited: int, found: int) -> int:
    """The most wanted ones among `skipped` that a random audit with so few finds leaves plausible."""

    def is_implausible(missed: int) -> bool:
        return _chance_of_so_few(found, audited, found + missed, skipped + audited) <= 1 - CONFIDENCE

    return bisect_left(range(skipped + 1), True, key=is_implausible) - 1
