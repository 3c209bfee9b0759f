"""Audits: fetching some of what was skipped, before a crawl ends. A find wakes its bucket."""

from __future__ import annotations

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import Cause, Kind, Lane, Placement
from sitecluster.frontier.links import Link
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Visit
from sitecluster.store.base import Entry
from sitecluster.urls.parsing import split_url
from sitecluster.verify.bounds import most_missed

# By default the audits of a crawl are this share of its other pages, within these bounds.
_SHARE, _FEWEST, _MOST = 0.06, 20, 300
# A bucket that holds no wanted pages itself gets no more audits than this since its last find.
_TRIES_OF_A_BUCKET = 3
_LOOKED_AT = 500
# With a recall to show, it gives up at this many times the other pages: a trap may grow as it is audited.
_MOST_FOR_RECALL, _LEAST_FOR_RECALL = 10, 2000


def _section(url: str) -> tuple[str, ...]:
    return split_url(url).segments[:-1][:1]


class Auditor:
    """Chooses the skipped requests to fetch all the same."""

    def __init__(
        self, frontier: Frontier, recall: float | None, may_send: Callable[[str, Link], bool]
    ) -> None:
        self._may_send = may_send
        self._frontier = frontier
        self._recall = recall
        self._audited: Counter[str] = Counter()
        self._since_find: Counter[str] = Counter()
        self._of_bucket: Counter[int] = Counter()
        self._of_section: Counter[tuple[int, tuple[str, ...]]] = Counter()

    def count(self, visit: Visit, is_find: bool) -> None:
        if visit.audit and not visit.recheck:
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
        """Release the next round of a site's audit, and say how many requests that is."""
        lanes, spent = self._skipped(policy), self._audited[policy.site]
        pages, chance = policy.growth.pages - spent, random.Random(spent)
        if self._recall:
            size = min(
                self.lacking_for_recall(policy), max(_MOST_FOR_RECALL * pages, _LEAST_FOR_RECALL) - spent
            )
            sizes = list(map(self._frontier.size, lanes))
            shares = Counter(chance.sample(lanes, size, counts=sizes) if size > 0 else ())
            drawn = [
                (entry, lane) for lane, count in shares.items() for entry in self._draw(lane, count, chance)
            ]
        else:
            lanes = [
                lane
                for lane in lanes
                if self._of_bucket[lane.bucket] < _TRIES_OF_A_BUCKET or policy.state(lane.bucket).own.found
            ]
            size = int(min(max(pages * _SHARE, _FEWEST), _MOST)) - spent
            drawn = [
                (entry, lane)
                for lane in self._evenly(lanes, size, chance)
                for entry in self._rarest(lane, chance)
            ]
        return sum(self.release(entry, lane) for entry, lane in drawn)

    def _evenly(self, lanes: list[Lane], size: int, chance: random.Random) -> list[Lane]:
        """One request for each of the lanes that were audited least, so that a wide trap cannot use up the audit."""
        chance.shuffle(lanes)
        lanes.sort(key=lambda lane: self._of_bucket[lane.bucket])
        return lanes[: max(size, 0)]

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
            if self._may_send(entry.url, Link.decode(entry.link))
        )
        sample = list(islice(harmless, count))
        for seen, entry in enumerate(harmless, count + 1):
            if (place := chance.randrange(seen)) < count:
                sample[place] = entry
        return iter(sample)

    def release(self, entry: Entry, lane: Lane) -> bool:
        """Have one parked request fetched all the same."""
        link = Link.decode(entry.link)._replace(trial=True)
        exempt = self._frontier.lane(lane.bucket, lane.slot, Placement(Kind.EXEMPT))
        return self._frontier.move(entry._replace(link=link.encode()), lane, exempt)
