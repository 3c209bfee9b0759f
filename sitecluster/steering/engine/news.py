"""Passing on what a visit or a new model changes, be it this worker's, another's or an earlier run's."""

from sitecluster.steering.checks.audits import Auditor
from sitecluster.steering.engine.placing import Placer
from sitecluster.steering.engine.recluster_schedule import Schedule
from sitecluster.steering.policy.site import Changes, SitePolicy
from sitecluster.steering.policy.visits import Visit
from sitecluster.steering.queue.lanes import Cause, Kind, Lane
from sitecluster.steering.state import Component, CrawlState


class News(Component):
    """Brings the queue, the audits and the recluster schedule up to date with what the crawl has learned."""

    def __init__(self, state: CrawlState, placer: Placer, auditor: Auditor, schedule: Schedule) -> None:
        super().__init__(state)
        self._placer, self._auditor, self._schedule = placer, auditor, schedule
        self._keys_changed = False

    def read_on(self, from_earlier_runs: bool) -> bool:
        """Take in the next part of the log that others wrote. Returns whether there was any."""
        # In this order, every visit's bucket is known by the time the visit is counted.
        entries = self._log.read_on()
        self._frontier.catch_up()
        for entry in entries or ():
            if isinstance(entry, str):
                self.of_model(self._sites.load_model(self._sites.open(entry)))
            else:
                policy = self._sites.open(entry.site)
                self.of_visit(policy, entry, policy.replay(entry), from_earlier_runs)
        return entries is not None

    def of_visit(self, policy: SitePolicy, visit: Visit, changes: Changes, is_earlier: bool = False) -> None:
        self._sites.walls[policy.site].note(visit, is_earlier)
        self._frontier.rescore(changes.buckets)
        self._keys_changed |= changes.keys
        self._auditor.count(visit, changes.reward.found)
        self._schedule.note_visit(policy)

    def of_model(self, buckets: set[int]) -> None:
        self._frontier.rescore(buckets)
        if self._placer.rules.rules.ids:
            self._placer.rescan(lambda lane: not lane.awaits_next_run)
        elif self._config.mode.seeks_targets:
            self._placer.rescan(self._may_hide_targets)

    def _may_hide_targets(self, lane: Lane) -> bool:
        policy = self._sites.owner(lane.bucket)
        return lane.placement.kind is Kind.NORMAL and policy.may_hide_targets(lane.bucket)

    def review_duplicates(self) -> None:
        """Place the requests that are held as duplicates again, if a visit has put that in doubt."""
        if self._keys_changed:
            self._keys_changed = False
            self._placer.rescan(lambda lane: lane.cause is Cause.DUPLICATE)
