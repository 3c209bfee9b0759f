"""The end of a crawl: the last things to try, and then the verdicts as they stood."""

from __future__ import annotations

import logging
from collections import Counter
from dataclasses import dataclass
from typing import Any

from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import Cause, Lane, Reason
from sitecluster.policy.site import SitePolicy
from sitecluster.steering.config import Config
from sitecluster.steering.sites import Sites
from sitecluster.store.visit_log import VisitLog
from sitecluster.urls.parsing import split_url
from sitecluster.verify.audits import Auditor

logger = logging.getLogger("sitecluster")

CONCLUSION = "conclusion"
# Requests that a dry run releases in one go.
_DRY_RUN_SLICE = 1000


@dataclass(frozen=True)
class Conclusion:
    reasons: dict[int, Reason]
    """Why each parked lane is parked."""
    is_finished: bool = True
    short_of_recall: tuple[str, ...] = ()
    """The sites whose audit gave up before it had shown the recall that was asked for."""

    def as_json(self) -> dict[str, Any]:
        reasons = {lane: reason.sentence for lane, reason in self.reasons.items()}
        return {"reasons": reasons, "short_of_recall": self.short_of_recall}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Conclusion:
        reasons = {int(lane): Reason.decode(sentence) for lane, sentence in values["reasons"].items()}
        return cls(reasons, True, tuple(values.get("short_of_recall", ())))


def reason_against(policy: SitePolicy, bucket: int) -> Reason | None:
    if grounds := policy.grounds(bucket):
        like = policy.pattern_for(split_url(policy.example_of(bucket))).text
        return Reason.of(
            Cause.SAMPLED if grounds.has_enough else Cause.LEARNED, f"links like {like} {grounds.sentence}"
        )
    return None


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
        self._counts["audits"] += sent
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
            if (
                reason
                and reason.cause not in (Cause.LOGIN_WALL, Cause.OUTAGE, Cause.CONTROL)
                and sent < _DRY_RUN_SLICE
            ):
                for entry in self._frontier.last(lane, _DRY_RUN_SLICE - sent):
                    if self._auditor.release(entry, lane):
                        self._log.drop(entry.url, f"dry run, fetched anyway: {reason.sentence}")
                        sent += 1
        self._counts["would_skip"] += sent
        return sent > 0

    def conclusion(self, is_finished: bool = True) -> Conclusion:
        reasons = {lane.id: reason for lane in self._frontier.parked if (reason := self._reason_of(lane))}
        short = tuple(p.site for p in self._sites if is_finished and self._auditor.lacking_for_recall(p))
        return Conclusion(reasons, is_finished, short)
