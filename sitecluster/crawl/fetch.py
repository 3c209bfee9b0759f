"""A request from the moment it leaves the queue until its callback has finished."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sitecluster.crawl.placing import Link
from sitecluster.policy.buckets import Origin, is_next_page
from sitecluster.policy.groups import BucketState
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Visit
from sitecluster.store.base import Entry
from sitecluster.terms.html import term_id
from sitecluster.terms.outline import Outline
from sitecluster.terms.page import Page
from sitecluster.terms.tokens import extension
from sitecluster.terms.urls import Url

_TRAIL = 3
_MANY_URLS = 8


@dataclass(eq=False)
class Fetch:
    entry: Entry
    url: Url
    link: Link
    policy: SitePolicy
    state: BucketState
    slot: str
    visit: Visit
    leased: bool = True
    """False for a request that never was in the store."""
    exploring: bool = False
    continued: bool = False
    """A redirect or retry took over, and will report."""
    answered: bool = False
    walled: bool = False
    stale: bool = False
    may_drop_repeats: bool | None = None
    outline: Outline | None = None
    page: Page | None = None
    """The response, if it is to be kept."""
    extras: dict[str, Any] = field(default_factory=dict)
    new_links: Counter[int] = field(default_factory=Counter)
    _source: int | None = None

    def link_to(self, context: int, exempt: bool) -> Link:
        # However many requests build an item, the credit goes to the page where it began.
        in_chain = exempt and self.link.exempt and self.link.trail
        trail = self.link.trail if in_chain else (self.state.id, *self.link.trail)[:_TRAIL]
        return Link(trail, self.visit.template, self.new_links[context], exempt)

    def context_of(self, url: str) -> int:
        """Where a link stood. If this page's URL does not tell its template, that template counts too."""
        context = self.outline.context_of(url) if self.outline else 0
        if self._source is None:
            match = self.policy.model.match(self.url) if self.policy.model else None
            is_vague = match is not None and match.confidence < 0.8 and match.urls >= _MANY_URLS
            # Index pages often share their markup, and list different things.
            is_index = (
                self.state.bucket.shape == self.url.path
                and extension(self.url.path) != ""
                and not self.url.params
            )
            self._source = term_id(
                self.url.path if is_index else (self.visit.template or "") if is_vague else ""
            )
        return context ^ self._source

    def origin_of(self, url: Url) -> Origin:
        if self.stale:
            return Origin.STALE
        return Origin.PAGING if is_next_page(self.url, url) else Origin.PLAIN
