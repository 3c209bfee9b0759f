"""A request from the moment it leaves the queue until its callback has finished."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sitecluster.frontier.links import Label, Lease, Link, Reply
from sitecluster.hashing import text_number
from sitecluster.pages.html import check_size
from sitecluster.pages.outline import Outline, read_outline
from sitecluster.pages.page import Page
from sitecluster.policy.buckets import Origin
from sitecluster.policy.judge import Outcome, Reading
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Finding, Visit
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.paging import is_next_page
from sitecluster.urls.parsing import Url, check_limits, split_url
from sitecluster.urls.tokens import extension

# How many of the pages that led to a request can get credit for it.
_TRAIL = 3
# A pattern with this many URLs and less confidence than this does not tell a page's template.
_MANY_URLS, _TELLING = 8, 0.8
_MAX_FIELDS = 100


class Flight:
    """Owns what one leased request brings, as it comes: the reply, then the callback's links and items."""

    def __init__(self, lease: Lease, policy: SitePolicy) -> None:
        link = lease.link
        self._lease = lease
        self._policy = policy
        self._url = lease.url
        self._visit = Visit(
            lease.entry.url, lease.site, lease.bucket, Finding.FAILED, tuple(link.trail), link.parent
        )
        self._visit.listed_with, self._visit.example = link.listed_with, bool(link.example)
        self._outline: Outline | None = None
        self._reading: Reading | None = None
        self._kept: Page | None = None
        self._new_links: Counter[int] = Counter()
        self._source: int | None = None
        self._fits = self._answered = self._continued = self._walled = False

    @property
    def awaits_answer(self) -> bool:
        return not self._answered and not self._continued

    @property
    def is_page(self) -> bool:
        return self._outline is not None

    @property
    def is_walled(self) -> bool:
        return self._walled

    @property
    def must_wait_for_login(self) -> bool:
        # The login page at the end of a redirect is not worth keeping; the request that led there is.
        return self._walled and self._lease.stored and not (self._lease.link.follow_up and self._answered)

    @property
    def template(self) -> str | None:
        return self._visit.template

    @property
    def kept_page(self) -> Page | None:
        return self._kept

    def read(self, reply: Reply) -> Label:
        """Learn from the reply. Raises LimitError for a page that is too large to look at."""
        self._answered = True
        if reply.root is None:
            self._read_other(reply.status)
            return Label()
        check_limits(reply.url)
        check_size(len(reply.body))
        policy, visit, link = self._policy, self._visit, self._lease.link
        outline = self._outline = read_outline(reply.root, with_text=policy.mode.steers)
        if reply.url != visit.url:
            visit.url, self._url = reply.url, split_url(reply.url)
        if outline.has_password and (link.follow_up or not looks_like_login(self._url)):
            self._meet_login(certain=link.follow_up)
        if self._walled:
            return Label()
        if outline.has_password and link.follow_up:
            policy.walls.note_form(self._url)
        visit.is_page = True
        if policy.model:
            visit.template, self._fits = policy.model.template_of(self._url, outline.terms)
        visit.stranger = not self._fits
        self._reading = policy.read(visit, self._url, outline, bool(link.exempt))
        pattern = (
            policy.model.pattern_of(self._url, visit.template) if policy.model and visit.template else None
        )
        return Label(visit.template, pattern, True, outline.has_password)

    def _read_other(self, status: int) -> None:
        if 200 <= status < 300:
            self._visit.finding = Finding.FILE
        elif status in (404, 410):
            self._visit.finding = Finding.DEAD
        elif status in (401, 403):
            self._meet_login(certain=status == 401)

    def _meet_login(self, certain: bool) -> None:
        self._visit.login = True
        self._walled = self._policy.walls.is_new(self._lease.bucket, certain)

    @property
    def page(self) -> tuple[Visit, Outline] | None:
        """The visit so far and the outline, if the reply was a good page."""
        return (replace(self._visit), self._outline) if self._outline and self._visit.is_page else None

    def keep(self, reply: Reply) -> None:
        self._kept = Page(reply.url, reply.body, reply.status, reply.content_type)

    def redirect(self, to: str, followed: bool) -> None:
        """A redirect is not followed if its end was requested before."""
        target = split_url(to)
        if self._policy.walls.leads_to_login(self._url, target):
            self._meet_login(certain=True)
        if not followed:
            self._visit.finding = self._policy.judge_redirect(target)

    def hand_over(self) -> None:
        """A redirect or retry takes over, and will report in this one's place."""
        self._continued = True

    def add_item(self, item: Mapping[str, Any]) -> None:
        visit = self._visit
        visit.items += 1
        counts = visit.fields = visit.fields or {}
        for name in map(str, item):
            if name in counts or len(counts) < _MAX_FIELDS:
                counts[name] = counts.get(name, 0) + 1
        if self._kept:
            self._kept.items.append(dict(item))
        visit.new_items += self._policy.judge_item(visit, self._url, item, bool(self._lease.link.exempt))

    def add_link(self, context: int) -> None:
        self._new_links[context] += 1

    def link_to(self, context: int, exempt: bool) -> Link:
        # However many requests build an item, the credit goes to the page where it began.
        own = self._lease.link
        builds_item = exempt and own.exempt and own.trail
        trail = own.trail if builds_item else (self._lease.bucket, *own.trail)[:_TRAIL]
        return Link(trail, self._visit.template, self._new_links[context], exempt)

    def context_of(self, url: str) -> int:
        """A number for where a link stood. If this page's URL does not tell its template, that counts too."""
        if self._source is None:
            self._source = text_number(self._source_name())
        return (self._outline.context_of(url) if self._outline else 0) ^ self._source

    def _source_name(self) -> str:
        url, policy = self._url, self._policy
        if (
            not url.params
            and extension(url.path)
            and policy.bucket(self._lease.bucket).shape.steps == url.segments
        ):
            # Index pages often share their markup, and list different things.
            return url.path
        match = policy.model.match(url) if policy.model else None
        is_vague = match is not None and match.confidence < _TELLING and match.urls >= _MANY_URLS
        return self._visit.template or "" if is_vague else ""

    def origin_of(self, url: Url) -> Origin:
        if self._reading and self._reading.is_stale and not self._visit.new_items:
            return Origin.STALE
        return Origin.PAGING if is_next_page(self._url, url) else Origin.PLAIN

    def outcome(self) -> Outcome | None:
        """All that the request brought, or None if another request or a later run will tell."""
        if self._continued or self._walled:
            return None
        return Outcome(replace(self._visit, new_links=self._new_links.total()), self._url, self._reading)
