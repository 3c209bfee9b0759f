"""The end of a crawl: the last things to try, and then the verdicts as they stood."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any

from sitecluster.steering.checks.audits import Auditor
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.queue.lanes import Cause, Lane, Reason
from sitecluster.store.base import ROW_LISTS
from sitecluster.urls.parsing import split_url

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


class Ending(Auditor):
    """Decides whether a crawl with an empty queue may end, after its audit."""

    def find_work(self) -> bool:
        """Widen a focus that found nothing, then audit, or fetch what a dry run parked."""
        owners = dict.fromkeys(self._sites.owner(lane.bucket) for lane in self._frontier.waiting())
        policies = [policy for policy in owners if policy.site not in self._sites.down]
        if sum(map(self._widen, policies)):
            return True
        if self._config.dry_run:
            return self._release_all()
        sent = sum(self.send(policy) for policy in policies if policy.mode.checks)
        self._state.counts["audits"] += sent
        return sent > 0

    def _widen(self, policy: SitePolicy) -> bool:
        # A list of rows may be the only page of its kind.
        if (buckets := policy.widen()) and not self._store.get(ROW_LISTS):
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
            if reason and not lane.awaits_next_run and reason.cause is not Cause.CONTROL:
                for entry in self._frontier.last(lane, _DRY_RUN_SLICE - sent):
                    if self._frontier.release(entry, lane, trial=True):
                        self._log.drop(entry.url, f"dry run, fetched anyway: {reason.sentence}")
                        sent += 1
        self._state.counts["would_skip"] += sent
        return sent > 0

    def conclusion(self, is_finished: bool = True) -> Conclusion:
        reasons = {lane.id: reason for lane in self._frontier.parked if (reason := self._reason_of(lane))}
        short = tuple(p.site for p in self._sites if is_finished and self.lacking_for_recall(p))
        return Conclusion(reasons, is_finished, short)
