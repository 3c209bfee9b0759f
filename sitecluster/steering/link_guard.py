"""Holding back the links of a logged-in crawl until its pages show that they lead to content."""

import json
from collections.abc import Callable

from sitecluster.page.link_roles import ShownLink, shown_links
from sitecluster.page.page import Page
from sitecluster.steering.policy.link_evidence import Evidence, LinkEvidence
from sitecluster.steering.policy.rules import UrlRule
from sitecluster.steering.policy.targets import Targets
from sitecluster.store.base import Store
from sitecluster.urls.forms import address_of, without_parameters

_LOG = "links shown"


class LinkGuard:
    """Gathers the evidence on links, and shares it through the state with later runs and other workers."""

    def __init__(self, targets: Targets, is_logged_in: Callable[[], bool] = lambda: False) -> None:
        self.is_logged_in = is_logged_in
        self.evidence = LinkEvidence(targets)
        self._store: Store | None = None
        self._position = 0

    def keep_in(self, store: Store) -> None:
        self._store = store

    def catch_up(self) -> None:
        """Take in what was logged since the last call. Evidence that is known already changes nothing."""
        for record in self._store.records(_LOG, self._position) if self._store else ():
            self._position += 1
            entry = json.loads(record)
            self.evidence.add(entry.get("page", ""), (ShownLink(*link) for link in entry.get("links", ())))
            self.evidence.trust(map(tuple, entry.get("trusted", ())))

    def _log(self, **entry: object) -> None:
        if self._store:
            self._store.append(_LOG, json.dumps(entry, separators=(",", ":")).encode())

    def read(self, page: Page) -> None:
        """Take in a page before any of its links is offered."""
        if self.is_logged_in() and (news := self.evidence.add(page.url, shown_links(page))):
            self._log(page=page.url, links=news)

    def _evidence_on(self, url: str) -> Evidence | None:
        if not self.is_logged_in():
            return None
        if not self.evidence.links.sightings(url):
            self.catch_up()
        return self.evidence.evidence(url)

    def holds_back(self, url: str) -> bool:
        """Whether pages have shown a link, and none has shown that it leads to content."""
        return self._evidence_on(url) in (Evidence.CONTROL, Evidence.UNKNOWN)

    def is_meant_by(self, rule: UrlRule, spelled: str) -> bool:
        """Whether a keep rule that matches a link is meant for it, and not for the page that the link is a button of."""
        sightings = self.evidence.links.sightings(spelled) if rule.pattern else ()
        if not sightings:
            return True
        pages = {address_of(sighting.first_page) for sighting in sightings}
        plainer = (url for url in without_parameters(sightings[0].url) if rule.matches(url.text, url))
        return not any(address_of(url) in pages or self.evidence.links.sightings(url.text) for url in plainer)

    def is_control(self, url: str) -> bool:
        return self._evidence_on(url) is Evidence.CONTROL

    def weigh(self, frees_a_link: Callable[[], bool]) -> bool:
        """With no more pages to be seen, trust the unknown links, the safest first, until one may go.

        Return whether one may.
        """
        if not self.is_logged_in():
            return False
        self.catch_up()
        self.evidence.learn_forms()
        while not frees_a_link():
            if not (groups := self.evidence.next_to_trust()):
                return False
            self.evidence.trust(groups)
            self._log(trusted=groups)
        return True
