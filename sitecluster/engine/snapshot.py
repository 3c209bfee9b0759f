"""A crawl as it stands, for those who only read it."""

from collections.abc import Iterator
from dataclasses import dataclass

from sitecluster.engine.apply_rules import RuleKeeper
from sitecluster.engine.link_guard import LinkGuard
from sitecluster.frontier.frontier import Frontier
from sitecluster.frontier.lanes import Lane, Reason
from sitecluster.pages.page import Page
from sitecluster.steering.config import Config
from sitecluster.steering.sites import Sites
from sitecluster.store.base import Store
from sitecluster.store.kept_pages import kept_pages, with_text
from sitecluster.store.secret_log import SecretLog
from sitecluster.store.visit_log import VisitLog
from sitecluster.verify.ending import Conclusion


@dataclass(frozen=True)
class Snapshot:
    config: Config
    store: Store
    log: VisitLog
    sites: Sites
    frontier: Frontier
    rules: RuleKeeper
    conclusion: Conclusion
    secret_log: SecretLog
    links: LinkGuard

    def mask(self, text: str) -> str:
        """Text as it may be written or shown: without passwords and tokens."""
        return self.secret_log.secrets.mask(text)

    def reason_of(self, lane: Lane) -> Reason | None:
        """Why a lane's requests are not being fetched, or None if they are."""
        return lane.placement.reason or self.conclusion.reasons.get(lane.id)

    def labels(self, site: str) -> dict[str, str]:
        """The templates of the pages that the site's last model was learned from."""
        labels: dict[str, str] = (self.store.get_json(f"model/{site}") or {}).get("labels", {})
        return labels

    def kept_pages(self) -> Iterator[tuple[Page, str | None]]:
        secrets = self.secret_log.secrets
        return ((with_text(page, secrets.mask_page), template) for page, template in kept_pages(self.store))
