"""A request from the moment it leaves the queue until its callback has finished."""

import time
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from sitecluster.frontier.lanes import Reason
from sitecluster.frontier.links import Label, Lease, Link, Reply
from sitecluster.hashing import text_number
from sitecluster.inputs.sitemaps import lists_pages
from sitecluster.model.templates import SiteModel
from sitecluster.pages.acting import PageLinks, acts, may_act
from sitecluster.pages.html import check_size
from sitecluster.pages.links import links_in
from sitecluster.pages.login import is_login_page, offers_login
from sitecluster.pages.outline import Outline, read_outline
from sitecluster.pages.page import Page
from sitecluster.policy.buckets import Origin
from sitecluster.policy.judge import Outcome, Reading, tokenless_key
from sitecluster.policy.site import TELLING, SitePolicy
from sitecluster.policy.visits import Finding, LoginSign, Visit
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.paging import is_next_page
from sitecluster.urls.parsing import Url, check_limits, split_url
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import extension
from sitecluster.verify.outages import look_of_page
from sitecluster.verify.sightings import Sighting

# How many of the pages that led to a request can get credit for it: enough for state, county, town and street.
_TRAIL = 5
# After this many pages in a row with nothing new, a link is taken to come from a trap until it proves otherwise.
_DRY_STEPS = 2
# With fewer URLs than this, a pattern's low confidence only means that little is known.
_MANY_URLS = 8
# A page breeds if this share of the links in one of its lists is new. On a finite site links soon repeat.
_NEARLY_ALL = 0.75
_MAX_FIELDS = 100
_MOMENT_SECONDS = 60
_MAX_LINKS_LOOKED_AT = 200


def _timeless(item: Mapping[str, Any]) -> dict[str, Any]:
    """An item without the fields that hold the time of the crawl, by which every item would be new."""
    now = time.time()
    days = {day.date().isoformat() for day in (datetime.now(), datetime.now(UTC))}

    def is_now(value: Any) -> bool:
        if isinstance(value, int | float):
            return abs(value - now) < _MOMENT_SECONDS or abs(value - 1000 * now) < 1000 * _MOMENT_SECONDS
        return isinstance(value, str | datetime) and str(value)[:10] in days

    return {name: value for name, value in item.items() if not is_now(value)}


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
        self._visit.listed_with, self._visit.example, self._visit.audit = (
            link.listed_with,
            bool(link.example),
            bool(link.trial),
        )
        self._outline: Outline | None = None
        self._classified_by: SiteModel | None = None
        self._reading: Reading | None = None
        self._kept: Page | None = None
        self._per_context: Counter[int] = Counter()
        self._new_links: dict[Url, str] = {}
        self._source: int | None = None
        self._answer = "no answer"
        self._meets_login = False
        self.postponed: Reason | None = None
        """Why the request was not sent, and must wait for a later run."""
        self._page_links: PageLinks | None = None
        self._is_answered = self._is_continued = self._is_walled = self._is_redirected = self._is_sitemap = (
            False
        )

    @property
    def url(self) -> Url:
        return self._url

    @property
    def awaits_answer(self) -> bool:
        return not self._is_answered and not self._is_continued

    @property
    def outline(self) -> Outline | None:
        """That of a good HTML page."""
        return self._outline

    @property
    def is_continued(self) -> bool:
        return self._is_continued

    @property
    def is_sitemap(self) -> bool:
        return self._is_sitemap

    @property
    def is_walled(self) -> bool:
        return self._is_walled

    @cached_property
    def login_sign(self) -> LoginSign:
        """Ask only once the answer is there."""
        if self._meets_login:
            return LoginSign.WALL
        return LoginSign.OFFER if self._outline and offers_login(self._outline.root) else LoginSign.NONE

    @property
    def meets_login(self) -> bool:
        return self._meets_login

    def link_acts(self, spelled: str, url: Url, is_logged_in: bool) -> bool:
        """Whether the page shows that one of its links changes something."""
        anchor = self._outline.anchor_of(spelled) if self._outline else None
        if self._outline and anchor is not None and may_act(anchor, url):
            self._page_links = self._page_links or PageLinks(self._outline.root, self._visit.url)
            if spelled in self._page_links:
                return self._page_links.why_it_acts(spelled, is_logged_in) is not None
        return anchor is None and acts(url, is_logged_in)

    @property
    def is_redirected(self) -> bool:
        return self._is_redirected

    @property
    def must_wait_for_login(self) -> bool:
        # The login page at the end of a redirect is not worth keeping; the request that led there is.
        return (
            self._is_walled and self._lease.stored and not (self._lease.link.is_moved and self._is_answered)
        )

    @property
    def template(self) -> str | None:
        return self._visit.template

    @property
    def is_stranger(self) -> bool:
        return self._visit.stranger

    @property
    def seems_a_copy(self) -> bool:
        reading = self._reading
        return (
            reading is not None
            and not reading.own_facts
            and (reading.is_bare or reading.twin_length is not None)
        )

    @property
    def kept_page(self) -> Page | None:
        return self._kept

    def read(self, reply: Reply) -> Label:
        """Learn from the reply. Raises LimitError for a page that is too large to look at."""
        self._is_answered, self._answer = True, f"status {reply.status}"
        policy, visit, link = self._policy, self._visit, self._lease.link
        if 200 <= reply.status < 300:
            visit.finding = Finding.FILE
        elif reply.status in (404, 410):
            visit.finding = Finding.DEAD
        elif reply.status in (401, 403):
            self._meets_login = reply.status == 401
            self._meet_login(certain=reply.status == 401)
        if reply.root is None:
            self._is_sitemap = visit.finding is Finding.FILE and lists_pages(reply.body)
            if visit.finding is Finding.FILE and policy.mode.steers and not self._lease.recheck:
                visit.twinned = policy.judge.is_repeated_file(self._url, reply.body)
            return Label()
        check_limits(reply.url)
        check_size(len(reply.body))
        outline = read_outline(reply.root, policy.mode.steers, len(reply.body))
        if reply.url != visit.url:
            visit.url, self._url = reply.url, split_url(reply.url)
        has_password = outline.has_password
        self._meets_login = has_password and is_login_page(reply.root, self._url)
        if has_password and (link.is_moved or not looks_like_login(self._url)):
            self._meet_login(certain=link.is_moved)
        if self._is_walled:
            return Label()
        if has_password and link.is_moved:
            policy.walls.note_form(self._url)
        self._outline, visit.is_page, visit.finding = outline, True, Finding.DISTINCT
        self._classify(outline)
        if policy.mode.steers and not self._lease.recheck:
            self._reading = policy.judge.read(visit, self._url, outline)
        pattern = (
            policy.model.pattern_of(self._url, visit.template) if policy.model and visit.template else None
        )
        return Label(visit.template, pattern, True, has_password)

    def _classify(self, outline: Outline) -> None:
        model = self._classified_by = self._policy.model
        self._visit.template, fits = model.template_of(self._url, outline.terms) if model else (None, False)
        self._visit.stranger = not fits

    def _meet_login(self, certain: bool) -> None:
        self._visit.login = True
        self._is_walled = not self._lease.recheck and self._policy.walls.is_new(self._lease.bucket, certain)

    def keep(self, reply: Reply) -> None:
        self._kept = Page(reply.url, reply.body, reply.status, reply.content_type)

    def redirect(self, to: str, followed: bool) -> None:
        """A redirect is not followed if its end was requested before."""
        target = split_url(to)
        self._is_redirected, self._answer = True, f"redirect to {target.path}"
        if self._policy.walls.leads_to_login(self._url, target):
            self._meets_login = True
            self._meet_login(certain=True)
        if not followed:
            self._visit.finding = Finding.COPY

    def refuse(self) -> None:
        self._visit.refused, self._answer = True, "refused"

    def hand_over(self) -> None:
        """A redirect or retry takes over, and will report in this one's place."""
        self._is_continued = True

    def add_item(self, item: Mapping[str, Any]) -> None:
        visit = self._visit
        visit.items += 1
        counts = visit.fields = visit.fields or {}
        for name in map(str, item):
            if name in counts or len(counts) < _MAX_FIELDS:
                counts[name] = counts.get(name, 0) + 1
        if self._kept:
            self._kept.items.append(dict(item))
        if self._policy.mode.steers:
            visit.new_items += self._policy.judge.judge_item(_timeless(item), visit, self._url, self._reading)

    def add_link(self, spelled: str, url: Url, context: int) -> None:
        self._per_context[context] += 1
        if len(self._new_links) < _MAX_LINKS_LOOKED_AT:
            self._new_links[url] = spelled

    @property
    def new_links(self) -> list[Url]:
        return list(self._new_links)

    @property
    def _has_news(self) -> bool:
        return self._reading is None or bool(self._reading.own_facts or self._visit.new_items)

    def link_to(self, url: Url, context: int, exempt: bool) -> Link:
        # However many requests build an item, the credit goes to the page where it began.
        own = self._lease.link
        builds_item = exempt and own.exempt and own.trail and not own.follow_up
        trail = own.trail if builds_item else (self._lease.bucket, *own.trail)[:_TRAIL]
        listed_with, dry = (self._per_context[context], 0) if self._has_news else (0, own.dry + 1)
        return Link(
            trail,
            self._visit.template,
            listed_with,
            exempt,
            dry=dry,
            same_path=url.segments == self._url.segments,
        )

    def origin_of(self, url: Url) -> Origin:
        if not self._has_news and self._lease.link.dry + 1 >= _DRY_STEPS:
            return Origin.STALE
        return Origin.PAGING if is_next_page(self._url, url) else Origin.PLAIN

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
        is_vague = match is not None and match.confidence < TELLING and match.urls >= _MANY_URLS
        return self._visit.template or "" if is_vague else ""

    def outcome(self) -> Outcome | None:
        """All that the request brought, or None if another request or a later run will tell."""
        if self._is_continued or self._is_walled:
            return None
        visit, url, link = self._visit, self._url, self._lease.link
        # Under session ids, even the links of the site's frame are new on every page.
        met = set(filter(self._policy.keys.is_other_address, self._new_links))
        visit.new_links = self._per_context.total() - len(met)
        if self._outline and self._policy.model is not self._classified_by:
            # A model that came while the callback ran may have split the page's template.
            self._classify(self._outline)
        if self._reading is None or self._outline is None:
            return Outcome(visit, url)
        shape = Shape.rough(url)
        alike = [to for to in self._new_links if is_next_page(url, to) or Shape.rough(to) == shape]
        visit.goes_on = bool(alike)
        unmet = [self._new_links[to] for to in alike if to not in met]
        visit.breeds = len(unmet) > 1 and len(unmet) >= _NEARLY_ALL * self._outline.links_beside(unmet[-1])
        is_view = link.same_path or (visit.template is not None and visit.template == visit.parent)
        canonical = split_url(address) if (address := self._outline.canonical) else None
        return Outcome(
            visit, url, self._reading, canonical, tuple(self._new_links), is_view, self._outline.heading
        )

    def sighting(self) -> Sighting:
        outline, reading = self._outline, self._reading
        if outline is None or self._is_redirected:
            return Sighting(
                text_number(self._answer),
                self._visit.finding is Finding.FILE and not self._is_redirected,
                login_sign=self.login_sign,
            )
        values = reading.values if reading else self._policy.judge.values_of(outline)
        own_values, heading = reading.own_values if reading else [], outline.heading
        terms = frozenset(outline.terms.tolist())
        look = look_of_page(self._url, outline.terms, heading)
        links = links_in(outline.root, self._visit.url) if self._lease.recheck else ()
        keys = frozenset(tokenless_key(split_url(link)) for link in links)
        return Sighting(
            look,
            True,
            terms,
            outline.facts,
            values,
            own_values,
            heading,
            self._visit.template,
            keys,
            self.login_sign if self._lease.recheck else LoginSign.NONE,
        )
