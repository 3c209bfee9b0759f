"""A crawl as it stands, for those who only read it."""

from collections.abc import Iterator
from dataclasses import dataclass

from sitecluster.frontier.apply_rules import RuleKeeper
from sitecluster.frontier.config import Config
from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.kept_pages import kept_pages
from sitecluster.frontier.lanes import Cause, Lane, Reason
from sitecluster.frontier.sites import Sites
from sitecluster.frontier.store.base import Store
from sitecluster.frontier.visit_log import VisitLog
from sitecluster.pages.page import Page


def reason_of(lane: Lane, frontier: Frontier, sites: Sites) -> Reason | None:
    """Why a lane's requests are not being fetched, or None if they are."""
    if not frontier.is_parked(lane):
        return lane.placement.reason
    return reason_against(lane.bucket, sites)


def reason_against(bucket: int, sites: Sites) -> Reason | None:
    verdict = sites.verdict(bucket)
    if verdict is None or not verdict.parked:
        return None
    return Reason.of(
        Cause.SAMPLED if verdict.has_enough else Cause.LEARNED, sites.owner(bucket).explain(bucket)
    )


@dataclass(frozen=True)
class Snapshot:
    config: Config
    store: Store
    log: VisitLog
    sites: Sites
    frontier: Frontier
    rules: RuleKeeper

    def reason_of(self, lane: Lane) -> Reason | None:
        return reason_of(lane, self.frontier, self.sites)

    def labels(self, site: str) -> dict[str, str]:
        """The templates of the pages that the site's last model was learned from."""
        labels: dict[str, str] = (self.store.get_json(f"model/{site}") or {}).get("labels", {})
        return labels

    def kept_pages(self) -> Iterator[tuple[Page, str | None]]:
        return kept_pages(self.store)
