"""A request from the moment it leaves the queue until its callback has finished."""

import re
import time
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from sitecluster.frontier.lanes import Reason
from sitecluster.frontier.links import Label, Lease, Link, Reply
from sitecluster.hashing import text_number
from sitecluster.inputs.sitemaps import lists_pages
from sitecluster.model.templates import SiteModel
from sitecluster.pages.acting import PageLinks, acts, may_act
from sitecluster.pages.html import check_size
from sitecluster.pages.json_tree import is_json
from sitecluster.pages.links import links_in
from sitecluster.pages.login import is_login_page, offers_login
from sitecluster.pages.outline import Outline, has_password_box, read_outline
from sitecluster.pages.page import Page
from sitecluster.policy.buckets import MOST_FILTERS, Origin
from sitecluster.policy.judge import Outcome, Reading
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Finding, LoginSign, Visit
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.paging import (
    added_filters,
    added_steps,
    is_next_page,
    is_view_of,
    paging_parameters,
    step_between,
)
from sitecluster.urls.parsing import Url, check_limits, key_of, split_url
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import fold_numbers
from sitecluster.verify.compare import Sighting, signature_of
from sitecluster.verify.counts import stated_count

# How many of the pages that led to a request can get credit for it: enough for state, county, town and street.
_TRAIL = 5
# A page breeds if this share of the links in one of its lists is new. On a finite site links soon repeat.
_NEARLY_ALL = 0.75
_MAX_FIELDS = 100
_MOMENT_SECONDS = 60
_MAX_LINKS_LOOKED_AT = 200
_LONGEST_LABEL = 60
# A page with fewer new links is no list whose count is worth reading.
_FEWEST_ROWS = 5
# After so many pages in a row without a count, the others of their bucket are not searched for one.
_LISTS_WITHOUT_A_COUNT = 5
_UNTELLING = re.compile(r"[\d\s]")


def timeless(item: Mapping[str, Any]) -> dict[str, Any]:
    """An item without the fields that hold the time of the crawl, by which every item would be new."""
    now = time.time()
    days = {day.date().isoformat() for day in (datetime.now(), datetime.now(UTC))}

    def is_now(value: Any) -> bool:
        if isinstance(value, int | float):
            return abs(value - now) < _MOMENT_SECONDS or abs(value - 1000 * now) < 1000 * _MOMENT_SECONDS
        return isinstance(value, str | datetime) and str(value)[:10] in days

    return {name: value for name, value in item.items() if not is_now(value)}


def _keys_of_links(outline: Outline, url: str) -> set[int]:
    return set(map(key_of, links_in(outline.root, url)))


def _extends(url: Url, page: Url) -> bool:
    """Whether a URL is a page's own with more segments or parameters."""
    is_below = bool(page.segments) and url.segments[: len(page.segments)] == page.segments
    return is_below and set(page.params) <= set(url.params) and url[1:3] != page[1:3]


class Flight:
    """Collects what one request brings, as it comes: the reply, then the callback's links and items."""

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
        self._visit.nth, self._visit.dry = link.nth, link.dry
        self._outline: Outline | None = None
        self._classified_by: SiteModel | None = None
        self._reading: Reading | None = None
        self._kept: Page | None = None
        self._per_context: Counter[int] = Counter()
        self._new_links: dict[Url, str] = {}
        self._answer = "no answer"
        self._meets_login = self.is_json = False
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
    def may_be_a_target(self) -> bool:
        """Before there is a model, any page may be."""
        return (
            self._visit.template is None
            or not self._policy.mode.seeks_targets
            or self._policy.wanted.is_target(self._visit)
        )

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

    def read(self, reply: Reply, may_sample: bool = False) -> Label:
        """Learn from the reply. Raises LimitError for a page that is too large to look at.

        With `may_sample`, most pages at a settled URL pattern get its template unread.
        """
        self._is_answered, self._answer = True, f"status {reply.status}"
        policy, visit, link = self._policy, self._visit, self._lease.link
        visit.status = reply.status * (reply.status >= 300)
        if 200 <= reply.status < 300:
            visit.finding = Finding.FILE
        elif reply.status in (404, 410):
            visit.finding = Finding.DEAD
        elif reply.status in (401, 403):
            self._meets_login = reply.status == 401
            self._meet_login(certain=reply.status == 401)
        # A sitemap may be served as HTML.
        self._is_sitemap = (
            visit.finding is Finding.FILE
            and (reply.root is None or b"<loc>" in reply.body[:2000])
            and lists_pages(reply.body)
        )
        self.is_json = reply.root is not None and is_json(reply.root)
        if reply.root is None or self._is_sitemap:
            if visit.finding is Finding.FILE and policy.mode.steers and not self._lease.recheck:
                visit.twinned = policy.judge.is_repeated_file(self._url, reply.body)
            return Label()
        check_limits(reply.url)
        check_size(len(reply.body))
        if reply.url != visit.url:
            visit.url, self._url = reply.url, split_url(reply.url)
        match = policy.model.match(self._url) if may_sample and policy.model and not link.follow_up else None
        if match and policy.settled.may_skip(match, len(reply.body)) and not has_password_box(reply.root):
            visit.is_page, visit.finding, visit.template = True, Finding.DISTINCT, match.template
            return Label(match.template, match.pattern, True)
        outline = read_outline(reply.root, policy.mode.steers, len(reply.body))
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
        if match:
            policy.settled.note(match, None if visit.stranger else visit.template, len(reply.body))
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
            # A permalink leads back to its own page. The empty entries of an index lead elsewhere.
            self._visit.is_view = is_view_of(self._url, target) and len(target.segments) > 1
            self._visit.repeats = self._visit.is_view or key_of(to) == self._lease.link.parent_key

    @property
    def is_over_limit(self) -> bool:
        return self._visit.over_limit

    def note_over_limit(self) -> None:
        self._visit.over_limit = True

    def note_repeat(self) -> None:
        self._visit.repeats = True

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
            visit.new_items += self._policy.judge.judge_item(timeless(item), visit, self._url, self._reading)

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

    def link_to(self, url: Url, place: int, context: int, exempt: bool) -> Link:
        # However many requests build an item, the credit goes to the page where it began.
        own = self._lease.link
        builds_item = exempt and own.exempt and own.trail and not own.follow_up
        trail = own.trail if builds_item else (self._lease.bucket, *own.trail)[:_TRAIL]
        nth = self._per_context[context]
        is_dry = self._reading is not None and not self._reading.words and not self._visit.new_items
        return Link(
            trail,
            self._visit.template,
            nth * self._has_news,
            exempt,
            dry=own.dry + 1 if is_dry and not self._has_own_values else 0,
            same_path=url.segments == self._url.segments,
            nth=nth,
            parent_key=key_of(self._visit.url),
            narrowed_at=self._narrowed_at(url, place),
        )

    def _narrowed_at(self, url: Url, place: int) -> int:
        if url.segments == self._url.segments:
            return self._lease.link.narrowed_at
        added = added_steps(self._url, url)
        return place if added > 0 or (added and place == self._lease.link.narrowed_at) else 0

    @property
    def _has_own_values(self) -> bool:
        """A filtered list's numbers do not count."""
        is_filtered = self._policy.bucket(self._lease.bucket).filters > 0
        return self._reading is not None and bool(self._reading.own_values) and not is_filtered

    def origin_of(self, url: Url) -> Origin:
        own, step = self._policy.bucket(self._lease.bucket).origin, step_between(self._url, url)
        if step:
            return Origin.PAGING if step > 0 else Origin.BACK
        # The months of a calendar's year go the way that the year does.
        is_a_part = (
            own in (Origin.PAGING, Origin.BACK) and _extends(url, self._url) and not self._has_own_values
        )
        is_home = self._lease.link.start and not self._visit.example and self._policy.mode.seeks_targets
        return own if is_a_part else Origin.HUB if is_home else Origin.PLAIN

    def filters_of(self, url: Url, place: int) -> int:
        """How many filters a link's page would have, beyond those of the plain list that it came from."""
        own, here = self._policy.bucket(self._lease.bucket).filters, self._url
        if url.segments == here.segments:
            is_a_start = not here.params and not self._lease.link.trail
            return 0 if is_a_start else max(0, min(own + added_filters(here, url), MOST_FILTERS))
        if step_between(here, url):
            return own
        # Filters in the path: the place whose link made this URL longer makes it longer again.
        added = added_steps(here, url) if place and place == self._lease.link.narrowed_at else 0
        return max(0, min(max(own, 1) + added, MOST_FILTERS)) if added else 0

    def place_of(self, url: str) -> tuple[int, str]:
        """A number for where a link stood, and its text."""
        anchor = self._outline.anchor_of(url) if self._outline else None
        if self._outline is not None and anchor is not None:
            text = "".join(map(str, anchor.itertext()))[:_LONGEST_LABEL]
            return self._outline.context_of(anchor), _UNTELLING.sub("", text)
        # A sitemap has no places, and often a file for each kind of page.
        return self._is_sitemap * text_number(
            f"{fold_numbers(self._url.path)} {Shape.rough(split_url(url))}"
        ), ""

    def outcome(self) -> Outcome | None:
        """All that the request brought, or None if another request or a later run will tell."""
        if self._is_walled or (self._is_continued and not self._meets_login):
            return None
        visit, url, link = self._visit, self._url, self._lease.link
        # Under session ids, even the links of the site's frame are new on every page.
        met = set(filter(self._policy.keys.is_other_address, self._new_links))
        visit.status = (
            401 if self._meets_login and not (looks_like_login(url) and not link.is_moved) else visit.status
        )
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
        visit.is_view = link.same_path or link.parent_key in self._reading.sources
        visit.heading = text_number(self._outline.headline)
        pagers = tuple({name: None for to in alike for name in paging_parameters(url, to)})
        if len(self._new_links) >= _FEWEST_ROWS and not self._policy.wanted.is_target(visit):
            self._read_count(self._outline)
        heading, links = self._outline.heading, partial(_keys_of_links, self._outline, visit.url)
        return Outcome(
            visit, url, self._reading, canonical, tuple(self._new_links), is_view, heading, links, pagers
        )

    def _read_count(self, outline: Outline) -> None:
        visit, state = self._visit, self._policy.state(self._lease.bucket)
        if state.uncounted < _LISTS_WITHOUT_A_COUNT or state.bucket.origin is Origin.HUB:
            visit.count, visit.first_row, visit.page_size = stated_count(outline, visit.url)
            state.uncounted = 0 if visit.count and not visit.page_size else state.uncounted + 1

    def sighting(self) -> Sighting:
        outline, reading = self._outline, self._reading
        if outline is None or self._is_redirected:
            return Sighting(text_number(self._answer), login_sign=self.login_sign)
        heading = outline.heading
        return Sighting(
            signature_of(self._url, outline.terms, heading),
            frozenset(outline.terms.tolist()),
            outline.facts,
            reading.values if reading else self._policy.judge.values_of(outline),
            reading.own_values if reading else [],
            outline.title,
            self._visit.template,
            self.login_sign if self._lease.recheck else LoginSign.NONE,
        )
