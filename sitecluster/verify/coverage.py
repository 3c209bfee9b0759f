"""The statement of completeness: what was found, what was skipped, and how much may have been missed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import Cause
from sitecluster.policy.site import SitePolicy
from sitecluster.verify.audits import Auditor
from sitecluster.verify.bounds import CONFIDENCE

if TYPE_CHECKING:
    from sitecluster.engine.config import Config

FORMAT = "sitecluster-coverage"
VERSION = 1
_SHOWN_CHAINS = 5


@dataclass
class Coverage:
    counted: str
    """What `found` counts."""
    found: int = 0
    skipped: int = 0
    skipped_by_rule: int = 0
    audited: int = 0
    audit_finds: int = 0
    missed_estimate: int = 0
    missed_at_most: int | None = 0
    doubts: list[str] = field(default_factory=list)
    reached: int = 0
    reported: int = 0
    """The results that the site's searches say they have, of which `reached` were shown."""
    sites: dict[str, Coverage] = field(default_factory=dict)

    @classmethod
    def of_sites(cls, counted: str, sites: dict[str, Coverage]) -> Coverage:
        whole = cls(counted, sites=sites)
        for name in (
            "found",
            "skipped",
            "skipped_by_rule",
            "audited",
            "audit_finds",
            "missed_estimate",
            "reached",
            "reported",
        ):
            setattr(whole, name, sum(getattr(site, name) for site in sites.values()))
        bounds = [site.missed_at_most for site in sites.values()]
        whole.missed_at_most = None if None in bounds else sum(filter(None, bounds))
        doubts = (
            f"{name}: {doubt}" if len(sites) > 1 else doubt
            for name, site in sites.items()
            for doubt in site.doubts
        )
        whole.doubts = list(doubts)
        return whole

    def as_json(self) -> dict[str, Any]:
        values = asdict(self)
        for site in values["sites"].values():
            del site["sites"]
        return {"format": FORMAT, "version": VERSION, **values}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Coverage:
        sites = {name: cls(**site) for name, site in values["sites"].items()}
        return cls.of_sites(values["counted"], sites)

    @property
    def sentence(self) -> str:
        searched = f"; the search reached {self.reached:,} of the {self.reported:,} that the site reports"
        return self._of_links() + searched * bool(self.reported)

    def _of_links(self) -> str:
        skipped = (
            f"{self.skipped:,} request{'' if self.skipped == 1 else 's'} skipped"
            if self.skipped
            else "nothing skipped"
        )
        by_rule = f", besides {self.skipped_by_rule:,} by your rules" if self.skipped_by_rule else ""
        said = f"{self.found:,} {self.counted} found, {skipped}{by_rule}"
        if self.missed_at_most is None:
            return f"{said}; no bound can be given on what was missed"
        if not self.skipped:
            return said
        fate = "" if self.counted == "changes" else ", whose like were then fetched"
        finds = f"{self.audit_finds:,}{fate}" if self.audit_finds else "none"
        audit = f"an audit of {self.audited:,} found {finds}, so " if self.audited else ""
        if not self.missed_at_most:
            return f"{said}; {audit}none were missed ({CONFIDENCE:.0%})"
        return f"{said}; {audit}at most {self.missed_at_most:,} were missed ({CONFIDENCE:.0%})"


def site_coverage(
    policy: SitePolicy, config: Config, frontier: Frontier, auditor: Auditor, failed: int, is_finished: bool
) -> Coverage:
    """`failed` counts the requests that ended in an error where wanted pages are."""
    audit, lanes = auditor.standing(policy), frontier.waiting(policy.buckets)
    held: Counter[Cause] = Counter()
    for lane in lanes:
        if lane.placement.reason:
            held[lane.placement.reason.cause] += frontier.size(lane)
    coverage = Coverage(policy.mode.counted, policy.found, audit.skipped + audit.in_chains, held[Cause.RULE])
    coverage.audited, coverage.audit_finds = auditor.total(policy.site)
    coverage.missed_estimate, coverage.missed_at_most = audit.estimate + failed, audit.at_most() + failed
    if unbounded := list(_why_no_bound(policy, held, is_finished)):
        coverage.missed_at_most, coverage.doubts = None, unbounded
        return coverage
    parked = (lane.bucket for lane in lanes if frontier.is_parked(lane))
    chains = {
        policy.narrow_pattern_of(b).text: g for b in parked if (g := policy.grounds(b)) and g.is_doubtful
    }
    for pattern, grounds in list(chains.items())[:_SHOWN_CHAINS]:
        coverage.doubts.append(
            f"Pages that only lead to more of their like were cut off: {grounds.sentence}. The bound does not cover "
            f"what lies beyond. To follow them to their end, add {pattern} to SITECLUSTER_KEEP."
        )
    if failed:
        coverage.doubts.append(
            f"{failed:,} requests failed for good where wanted pages are, and the bound does not cover their links. "
            "Raise RETRY_TIMES or DOWNLOAD_DELAY, and crawl again."
        )
    if config.recall and policy.found < config.recall * (policy.found + coverage.missed_at_most):
        coverage.doubts.append(
            f"A recall of {config.recall:g} could not be shown: what is skipped kept growing, or cannot be sampled. "
            "Name the trap in SITECLUSTER_SKIP, or the wanted pages in SITECLUSTER_KEEP."
        )
    return coverage


def _why_no_bound(policy: SitePolicy, held: Counter[Cause], is_finished: bool) -> Iterator[str]:
    if not policy.mode.checks:
        yield "A sample leaves pages out on purpose. Set SITECLUSTER_MODE to guard or focus to get them all."
    elif not is_finished:
        yield "The crawl is not finished. Run it again with the same SITECLUSTER_DIR to resume it."
    elif policy.wanted.has_failed or (
        policy.mode.seeks_targets and not policy.found and policy.growth.pages > 1
    ):
        yield "No page matched the targets, any example aside, so none could be counted. Check SITECLUSTER_TARGETS."
    if count := held[Cause.OUTAGE]:
        yield (
            f"The site was down or blocked the crawl, and did not come back: {count:,} requests are kept. Run it "
            "again later with the same SITECLUSTER_DIR, perhaps with a longer DOWNLOAD_DELAY."
        )
    if count := held[Cause.LOGIN_WALL]:
        yield (
            f"A login is missing or has expired, and {count:,} requests wait for it. Give it with --cookie, --cookies "
            "or --header, or log in from your spider's start requests, and run the same crawl again."
        )
