"""Second thoughts: probing what was parked, and making sure before the crawl is let end."""

import logging
import random
from collections import Counter, defaultdict

from sitecluster.crawl.frontier import Frontier
from sitecluster.crawl.lanes import Kind, Lane
from sitecluster.crawl.placing import DUPLICATE, WALLED, Link
from sitecluster.policy.acting import acts
from sitecluster.policy.focus import Focus
from sitecluster.policy.visits import Tally
from sitecluster.store.base import Entry
from sitecluster.terms.urls import split_url

logger = logging.getLogger("sitecluster")

_PROBE_EVERY = 100
_KEPT_FOR_THE_END = 2
_DUPLICATE_PROBES = 2
_DRY_RUN_SLICE = 1000


def reason_of(lane: Lane) -> str:
    """Why a lane's requests are not being fetched, or "" if they are."""
    tally = lane.parked_by
    if lane.kind is Kind.HELD or tally is None:
        return lane.reason
    return lane.policy.goal.explain(tally)


class Prober:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._chance = random.Random(0)
        self._since_probe = 0
        self._duplicate_probes: Counter[tuple[str, str]] = Counter()

    def now_and_then(self) -> None:
        """Called once per request sent."""
        self._since_probe += 1
        if self._since_probe >= _PROBE_EVERY:
            self._since_probe = 0
            groups = sorted(self._parked_groups().items(), key=lambda group: group[0].probes)
            any(self._probe(tally, lanes, _KEPT_FOR_THE_END) for tally, lanes in groups)

    def before_the_end(self) -> bool:
        """Called when nothing is ready or in flight. Returns whether it found more to do."""
        frontier = self._frontier
        for lane in list(frontier.lanes.parked):
            frontier.lanes.rejudge(lane)
        if frontier.sites.keys_changed:
            frontier.sites.keys_changed = False
            frontier.rescan(only_duplicates=True)
        if frontier.has_work:
            return True
        probed = [self._probe(tally, lanes, 0) for tally, lanes in self._parked_groups().items()]
        return any(probed) or self._probe_duplicates() or self._widen_failed_focus() or self._end_dry_run()

    def _parked_groups(self) -> dict[Tally, list[Lane]]:
        groups = defaultdict(list)
        for lane in sorted(self._frontier.lanes.parked, key=lambda lane: lane.id):
            if lane.parked_by and lane.policy.mode != "sample":
                groups[lane.parked_by].append(lane)
        return groups

    def _probe(self, tally: Tally, lanes: list[Lane], reserve: int) -> bool:
        # The more is parked, the more a wrong verdict would lose.
        budget = 1 + sum(lane.count for lane in lanes).bit_length() // 2 + 2 * (tally.wins > 0)
        if tally.probes >= budget - reserve:
            return False
        tally.probes += 1
        weights = [lane.count**0.5 / (1 + lane.state.chain[-1].fetched) + 1e-9 for lane in lanes]
        return self._try_one(self._chance.choices(lanes, weights)[0])

    def _try_one(self, lane: Lane) -> bool:
        # From the far end: the requests that earned the verdict stood at the near one.
        entries = self._frontier.store.scan(lane.id, None, 50)
        harmless = [entry for entry in entries if not acts(split_url(entry.url))]
        if not harmless:
            return False
        self._frontier.counts["probes"] += 1
        return self._send(self._chance.choice(harmless), lane)

    def _send(self, entry: Entry, lane: Lane) -> bool:
        link = Link.decode(entry.link)._replace(trial=True)
        exempt = self._frontier.lanes.get(lane.policy, lane.state, lane.slot, Kind.EXEMPT)
        return self._frontier.move(entry._replace(link=link.encode()), lane, exempt)

    def _probe_duplicates(self) -> bool:
        probed = False
        lanes = [
            lane
            for lane in self._frontier.lanes.by_id.values()
            if lane.head and lane.reason.startswith(DUPLICATE)
        ]
        for lane in sorted(lanes, key=lambda lane: -lane.count):
            key = lane.policy.site, lane.reason
            if lane.policy.keys.ignored and self._duplicate_probes[key] < _DUPLICATE_PROBES:
                self._duplicate_probes[key] += 1
                probed |= self._try_one(lane)
        return probed

    def _widen_failed_focus(self) -> bool:
        """A focus that has found no target has no grounds for skipping anything."""
        widened = False
        for policy in {lane.policy for lane in self._frontier.lanes.parked}:
            if isinstance(policy.goal, Focus) and not policy.target_pages:
                logger.warning(
                    "No page of %(site)s has matched a target so far; crawling it as in guard mode until one does",
                    {"site": policy.site},
                )
                policy.switch_goal("guard")
                self._frontier.sites.improved.add(policy)
                widened = True
        return widened

    def _end_dry_run(self) -> bool:
        frontier = self._frontier
        sent = 0
        for lane in list(frontier.lanes.by_id.values()) if frontier.sites.config.dry_run else ():
            if lane.head and (reason := reason_of(lane)) and reason != WALLED:
                for entry in frontier.store.scan(lane.id, None, _DRY_RUN_SLICE - sent):
                    if self._send(entry, lane):
                        frontier.note_dropped(entry.url, f"dry run, fetched anyway: {reason}")
                        frontier.counts["would_skip"] += 1
                        sent += 1
                if sent >= _DRY_RUN_SLICE:
                    break
        return sent > 0
