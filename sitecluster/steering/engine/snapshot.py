"""A crawl as it stands, for those who only read it."""

from sitecluster.page.saved import SavedPage
from sitecluster.steering.checks.ending import Conclusion
from sitecluster.steering.engine.apply_rules import RuleKeeper
from sitecluster.steering.queue.lanes import Cause, Lane, Reason
from sitecluster.steering.state import CrawlState
from sitecluster.store.kept_pages import with_text


class Snapshot:
    def __init__(self, state: CrawlState, rules: RuleKeeper, conclusion: Conclusion) -> None:
        self.config, self.store, self.log, self.links = state.config, state.store, state.log, state.links
        self.sites, self.frontier, self.secret_log = state.sites, state.frontier, state.secret_log
        self.rules = rules
        self.conclusion = conclusion
        self.mask = state.secret_log.secrets.mask
        """Gives text as it may be written or shown: without passwords and tokens."""

    def reason_of(self, lane: Lane) -> Reason | None:
        """Why a lane's requests are not being fetched, or None if they are."""
        return lane.placement.reason or self.conclusion.reasons.get(lane.id)

    @property
    def is_blocked(self) -> bool:
        """Whether requests wait for a site that is down, or for a login."""
        return any(lane.cause in (Cause.OUTAGE, Cause.LOGIN_WALL) for lane in self.frontier.waiting())

    def labels(self, site: str) -> dict[str, str]:
        """The templates of the pages that the site's last model was learned from."""
        labels: dict[str, str] = (self.store.get_json(f"model/{site}") or {}).get("labels", {})
        return labels

    def without_secrets(self, page: SavedPage) -> SavedPage:
        return with_text(page, self.secret_log.secrets.mask_page)
