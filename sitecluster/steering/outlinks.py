"""The links that one response gives: where each stood, and how its URL relates to the page's."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from sitecluster.hashing import text_number
from sitecluster.page.acting import acts, may_act
from sitecluster.page.page import Page
from sitecluster.steering.policy.buckets import MOST_FILTERS, Bucket, Origin
from sitecluster.steering.policy.judge import Reading
from sitecluster.steering.policy.visits import Visit
from sitecluster.steering.queue.links import Lease, Link
from sitecluster.urls.paging import added_filters, added_steps, step_between
from sitecluster.urls.parsing import Url, key_of, split_url
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import fold_numbers

# How many of the pages that led to a request can get credit for it: enough for state, county, town and street.
_TRAIL = 5
_MAX_LINKS_LOOKED_AT = 200
_LONGEST_LABEL = 60
_UNTELLING = re.compile(r"[\d\s]")


def _extends(url: Url, page: Url) -> bool:
    """Whether a URL is a page's own with more segments or parameters."""
    is_below = bool(page.segments) and url.segments[: len(page.segments)] == page.segments
    return is_below and set(page.params) <= set(url.params) and url[1:3] != page[1:3]


@dataclass
class Outlinks:
    """Describes each link of a page as it is offered, and keeps those that were new."""

    _lease: Lease
    _bucket: Bucket
    _visit: Visit
    _url: Url
    _page: Page | None
    _reading: Reading | None
    _is_sitemap: bool
    new: dict[Url, str] = field(default_factory=dict)
    """The first of the new links, each as it was spelled."""
    per_context: Counter[int] = field(default_factory=Counter)

    def add(self, spelled: str, url: Url, context: int) -> None:
        self.per_context[context] += 1
        if len(self.new) < _MAX_LINKS_LOOKED_AT:
            self.new[url] = spelled

    def acts(self, spelled: str, url: Url, is_wanted: Callable[[str, Url], bool]) -> bool:
        """Whether the page shows that one of its links changes something."""
        if self._page is None or (anchor := self._page.anchor_of(spelled)) is None:
            return acts(url) and not is_wanted(spelled, url)
        is_in_doubt = may_act(anchor, url) and spelled in self._page.links
        return is_in_doubt and self._page.actions.why_it_acts(spelled, is_wanted(spelled, url)) is not None

    def link_to(self, url: Url, place: int, context: int, exempt: bool) -> Link:
        parent, visit, reading = self._lease.link, self._visit, self._reading
        # However many requests build an item, the credit goes to the page where it began.
        builds_item = exempt and parent.exempt and parent.trail and not parent.follow_up
        nth = self.per_context[context]
        return Link(
            parent.trail if builds_item else (self._lease.bucket, *parent.trail)[:_TRAIL],
            visit.template,
            nth * (reading is None or bool(reading.own_facts or visit.new_items)),
            exempt,
            stale_depth=parent.stale_depth + 1 if self._is_stale else 0,
            same_path=url.segments == self._url.segments,
            nth=nth,
            parent_key=key_of(visit.url),
            narrowed_at=self._narrowed_at(url, place),
        )

    @property
    def _is_stale(self) -> bool:
        reading = self._reading
        return reading is not None and not (reading.words or self._visit.new_items or self._has_own_values)

    def _narrowed_at(self, url: Url, place: int) -> int:
        if url.segments == self._url.segments:
            return self._lease.link.narrowed_at
        added = added_steps(self._url, url)
        return place if added > 0 or (added and place == self._lease.link.narrowed_at) else 0

    @property
    def _has_own_values(self) -> bool:
        """A filtered list's numbers do not count."""
        return self._reading is not None and bool(self._reading.own_values) and not self._bucket.filters

    def origin_of(self, url: Url, seeks_targets: bool) -> Origin:
        if step := step_between(self._url, url):
            return Origin.PAGING if step > 0 else Origin.BACK
        # The months of a calendar's year go the way that the year does.
        if self._bucket.is_a_step and _extends(url, self._url) and not self._has_own_values:
            return self._bucket.origin
        is_home = self._lease.link.start and not self._visit.is_example
        return Origin.HUB if is_home and seeks_targets else Origin.PLAIN

    def filters_of(self, url: Url, place: int) -> int:
        """How many filters a link's page would have, beyond those of the plain list that it came from."""
        filters_here, here = self._bucket.filters, self._url
        if url.segments == here.segments:
            is_a_start = not here.params and not self._lease.link.trail
            return 0 if is_a_start else max(0, min(filters_here + added_filters(here, url), MOST_FILTERS))
        if filters_here and step_between(here, url):
            return filters_here
        # Filters in the path: the place whose link made this URL longer makes it longer again.
        added = added_steps(here, url) if place and place == self._lease.link.narrowed_at else 0
        is_filtered = added and not step_between(here, url)
        return max(0, min(max(filters_here, 1) + added, MOST_FILTERS)) if is_filtered else 0

    def place_of(self, url: str) -> tuple[int, str]:
        """A number for where a link stood, and its text."""
        anchor = self._page.anchor_of(url) if self._page else None
        if self._page is not None and anchor is not None:
            text = "".join(map(str, anchor.itertext())) if len(anchor) else anchor.text or ""
            return self._page.place_of(anchor), _UNTELLING.sub("", text[:_LONGEST_LABEL])
        if self._is_sitemap:
            # A sitemap has no places, and often a file for each kind of page.
            return text_number(f"{fold_numbers(self._url.path)} {Shape.rough(split_url(url))}"), ""
        return 0, ""
