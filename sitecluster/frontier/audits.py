"""Second thoughts: probing what was parked, and making sure before the crawl is let end."""

import logging
import random
from collections import Counter, defaultdict

from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import Cause, Kind, Lane, Placement
from sitecluster.frontier.links import Link
from sitecluster.frontier.sites import Sites
from sitecluster.frontier.snapshot import reason_of
from sitecluster.frontier.store.base import Entry
from sitecluster.frontier.visit_log import VisitLog
from sitecluster.policy.visits import Tally
from sitecluster.urls.acting import acts
from sitecluster.urls.parsing import split_url

logger = logging.getLogger("sitecluster")

_PROBE_EVERY = 100
_KEPT_FOR_THE_END = 2
_DUPLICATE_PROBES = 2
_DRY_RUN_SLICE = 1000


class Auditor:
    """Owns the probes of what was parked."""

    def __init__(self, frontier: Frontier, sites: Sites, log: VisitLog, counts: Counter[str]) -> None:
        self._frontier = frontier
        self._sites = sites
        self._log = log
        self._counts = counts
        self._chance = random.Random(0)
        self._since_probe = 0
        self._keys_changed = False
        self._duplicate_probes: Counter[object] = Counter()

    def note_keys_changed(self) -> None:
        self._keys_changed = True

    def take_keys_changed(self) -> bool:
        changed, self._keys_changed = self._keys_changed, False
        return changed

    def now_and_then(self) -> None:
        """Called once per request sent."""
        self._since_probe += 1
        if self._since_probe >= _PROBE_EVERY:
            self._since_probe = 0
            for tally, lanes in sorted(self._parked_groups().items(), key=lambda group: group[0].probes):
                if self._probe(tally, lanes, _KEPT_FOR_THE_END):
                    return

    def before_the_end(self, dry_run: bool) -> bool:
        """Called when nothing is ready or in flight. Returns whether it found more to do."""
        probed = [self._probe(tally, lanes, 0) for tally, lanes in self._parked_groups().items()]
        return (
            any(probed)
            or self._probe_duplicates()
            or self._widen_failed_focus()
            or (dry_run and self._end_dry_run())
        )

    def _parked_groups(self) -> dict[Tally, list[Lane]]:
        groups = defaultdict(list)
        for lane in self._frontier.parked:
            tally = self._frontier.parked_by(lane)
            if tally and self._sites.owner(lane.bucket).mode.audits:
                groups[tally].append(lane)
        return groups

    def _probe(self, tally: Tally, lanes: list[Lane], reserve: int) -> bool:
        # The more is parked, the more a wrong verdict would lose.
        sizes = [self._frontier.size(lane) for lane in lanes]
        if tally.probes >= 1 + sum(sizes).bit_length() // 2 + 2 * (tally.wins > 0) - reserve:
            return False
        tally.probes += 1
        fetches = [self._sites.owner(lane.bucket).fetches_of(lane.bucket) for lane in lanes]
        weights = [size**0.5 / (1 + fetched) + 1e-9 for size, fetched in zip(sizes, fetches, strict=True)]
        return self._try_one(self._chance.choices(lanes, weights)[0])

    def _try_one(self, lane: Lane) -> bool:
        # From the far end: the requests that earned the verdict stood at the near one.
        harmless = [entry for entry in self._frontier.last(lane, 50) if not acts(split_url(entry.url))]
        if not harmless:
            return False
        self._counts["probes"] += 1
        return self._send(self._chance.choice(harmless), lane)

    def _send(self, entry: Entry, lane: Lane) -> bool:
        link = Link.decode(entry.link)._replace(trial=True)
        exempt = self._frontier.lane(lane.bucket, lane.slot, Placement(Kind.EXEMPT))
        return self._frontier.move(entry._replace(link=link.encode()), lane, exempt)

    def _probe_duplicates(self) -> bool:
        probed = False
        for lane in sorted(self._frontier.waiting(), key=lambda lane: -self._frontier.size(lane)):
            policy, reason = self._sites.owner(lane.bucket), lane.placement.reason
            is_duplicate = reason is not None and reason.cause is Cause.DUPLICATE and policy.has_page_keys
            if is_duplicate and self._duplicate_probes[policy.site, reason] < _DUPLICATE_PROBES:
                self._duplicate_probes[policy.site, reason] += 1
                probed |= self._try_one(lane)
        return probed

    def _widen_failed_focus(self) -> bool:
        widened = False
        for policy in {self._sites.owner(lane.bucket) for lane in self._frontier.parked}:
            if buckets := policy.widen():
                logger.warning(
                    "No page of %(site)s has matched a target so far; crawling it as in guard mode until one does",
                    {"site": policy.site},
                )
                self._frontier.rescore(buckets)
                widened = True
        return widened

    def _end_dry_run(self) -> bool:
        sent = 0
        for lane in self._frontier.waiting():
            reason = reason_of(lane, self._frontier, self._sites)
            if reason and reason.cause is not Cause.LOGIN_WALL and sent < _DRY_RUN_SLICE:
                for entry in self._frontier.last(lane, _DRY_RUN_SLICE - sent):
                    if self._send(entry, lane):
                        self._log.drop(entry.url, f"dry run, fetched anyway: {reason.sentence}")
                        self._counts["would_skip"] += 1
                        sent += 1
        return sent > 0
