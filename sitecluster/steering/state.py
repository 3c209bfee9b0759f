"""What the parts of a crawl share."""

from collections import Counter

from sitecluster.steering.config import Config
from sitecluster.steering.link_guard import LinkGuard
from sitecluster.steering.queue.frontier import Frontier
from sitecluster.steering.queue.links import Link
from sitecluster.steering.sites import Sites
from sitecluster.steering.visit_log import VisitLog
from sitecluster.store.base import Store
from sitecluster.store.secret_log import SecretLog
from sitecluster.store.term_log import TermLog
from sitecluster.urls.secrets import Secrets


class CrawlState:
    """A crawl's settings, its store, and all that is rebuilt from the store."""

    def __init__(
        self, config: Config, store: Store, sites: Sites, secrets: Secrets, links: LinkGuard
    ) -> None:
        self.config = config
        self.store = store
        self.sites = sites
        self.links = links
        self.frontier = Frontier(store, sites)
        self.log = VisitLog(store)
        self.terms = TermLog(store)
        self.secret_log = SecretLog(store, secrets)
        self.counts: Counter[str] = Counter()
        """What this run has done, by the names of the stats."""
        links.keep_in(store)

    def may_send(self, url: str, link: Link) -> bool:
        """Whether we may send a request of our own accord, as an audit or a second time."""
        return not link.acts and (link.start or link.example or not self.links.holds_back(url))


class Component:
    """A part of a crawl, with short names for the state that it works on."""

    def __init__(self, state: CrawlState) -> None:
        self._state, self._config, self._store = state, state.config, state.store
        self._sites, self._frontier, self._log = state.sites, state.frontier, state.log
