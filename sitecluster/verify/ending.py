"""The end of a crawl: the last things to try, and then the verdicts and the coverage as they stood."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import Cause, Lane, Reason
from sitecluster.policy.site import SitePolicy
from sitecluster.store.visit_log import VisitLog
from sitecluster.verify.audits import Auditor
from sitecluster.verify.coverage import Coverage, site_coverage

if TYPE_CHECKING:
    from sitecluster.engine.config import Config
    from sitecluster.engine.sites import Sites

logger = logging.getLogger("sitecluster")

CONCLUSION = "conclusion"
# Requests that a dry run releases in one go.
_DRY_RUN_SLICE = 1000


@dataclass(frozen=True)
class Conclusion:
    reasons: dict[int, Reason]
    """Why each parked lane is parked."""
    coverage: Coverage | None
    """None in a mode that skips nothing of its own accord."""
    is_finished: bool = True

    def as_json(self) -> dict[str, Any]:
        reasons = {lane: reason.sentence for lane, reason in self.reasons.items()}
        return {"reasons": reasons, "coverage": self.coverage and self.coverage.as_json()}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Conclusion:
        reasons = {int(lane): Reason.decode(sentence) for lane, sentence in values["reasons"].items()}
        return cls(reasons, values["coverage"] and Coverage.from_json(values["coverage"]))


def reason_against(policy: SitePolicy, bucket: int) -> Reason | None:
    grounds = policy.grounds(bucket)
    return (
        Reason.of(Cause.SAMPLED if grounds.has_enough else Cause.LEARNED, grounds.sentence)
        if grounds
        else None
    )


class Ending:
    """Decides whether a crawl with an empty queue may end."""

    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        sites: Sites,
        auditor: Auditor,
        log: VisitLog,
        counts: Counter[str],
    ) -> None:
        self._config = config
        self._frontier = frontier
        self._sites = sites
        self._auditor = auditor
        self._log = log
        self._counts = counts

    def find_work(self) -> bool:
        """Widen a focus that found nothing, then audit, or fetch what a dry run parked."""
        owners = dict.fromkeys(self._sites.owner(lane.bucket) for lane in self._frontier.waiting())
        policies = [policy for policy in owners if not self._sites.is_down(policy.site)]
        if sum(map(self._widen, policies)):
            return True
        if self._config.dry_run:
            return self._release_all()
        sent = sum(self._auditor.send(policy) for policy in policies if policy.mode.checks)
        self._counts["probes"] += sent
        return sent > 0

    def _widen(self, policy: SitePolicy) -> bool:
        if buckets := policy.widen():
            logger.warning(
                "No page of %s has matched a target so far; crawling it as in guard mode until one does",
                policy.site,
            )
            self._frontier.rescore(buckets)
        return bool(buckets)

    def _reason_of(self, lane: Lane) -> Reason | None:
        if self._frontier.is_parked(lane):
            return reason_against(self._sites.owner(lane.bucket), lane.bucket)
        return lane.placement.reason

    def _release_all(self) -> bool:
        sent = 0
        for lane in self._frontier.waiting():
            reason = self._reason_of(lane)
            if reason and reason.cause not in (Cause.LOGIN_WALL, Cause.OUTAGE) and sent < _DRY_RUN_SLICE:
                for entry in self._frontier.last(lane, _DRY_RUN_SLICE - sent):
                    if self._auditor.release(entry, lane):
                        self._log.drop(entry.url, f"dry run, fetched anyway: {reason.sentence}")
                        sent += 1
        self._counts["would_skip"] += sent
        return sent > 0

    def conclusion(self, is_finished: bool = True) -> Conclusion:
        reasons = {lane.id: reason for lane in self._frontier.parked if (reason := self._reason_of(lane))}
        if not self._config.mode.steers:
            return Conclusion(reasons, None, is_finished)
        failed = self._failed()
        sites = {
            policy.site: site_coverage(
                policy, self._config, self._frontier, self._auditor, failed[policy.site], is_finished
            )
            for policy in self._sites
        }
        return Conclusion(reasons, Coverage.of_sites(self._config.mode.counted, sites), is_finished)

    def _failed(self) -> Counter[str]:
        """By site, the URLs that never got a proper answer, where wanted pages are."""
        failed: dict[str, str] = {}
        for visit in self._log:
            if visit.is_settled:
                failed.pop(visit.url, None)
            elif not visit.refused and self._sites.open(visit.site).pays_often(visit.bucket):
                failed[visit.url] = visit.site
        return Counter(failed.values())
