"""A request from the moment it leaves the queue until its callback has finished."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

from sitecluster.frontier.lanes import Reason
from sitecluster.frontier.links import Label, Lease, Reply
from sitecluster.hashing import text_number
from sitecluster.inputs.sitemaps import lists_pages
from sitecluster.model.templates import SiteModel
from sitecluster.pages.html import check_size
from sitecluster.pages.json_tree import is_json
from sitecluster.pages.links import links_in
from sitecluster.pages.list_counts import stated_count
from sitecluster.pages.login import offers_login
from sitecluster.pages.outline import Outline, has_password_box, read_outline
from sitecluster.pages.page import Page
from sitecluster.policy.buckets import Origin
from sitecluster.policy.judge import Outcome, Reading
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Finding, LoginSign, Visit
from sitecluster.steering.outlinks import Outlinks
from sitecluster.steering.sightings import Sighting, signature_of
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.paging import (
    is_next_page,
    is_view_of,
    paging_parameters,
)
from sitecluster.urls.parsing import Url, check_limits, key_of, split_url
from sitecluster.urls.shape import Shape

# A page breeds if this share of the links in one of its lists is new. On a finite site links soon repeat.
_NEARLY_ALL = 0.75
_MAX_FIELDS = 100
_MOMENT_SECONDS = 60
# A page with fewer new links is no list whose count is worth reading.
_FEWEST_ROWS = 5
# After so many pages in a row without a count, the others of their bucket are not searched for one.
_LISTS_WITHOUT_A_COUNT = 5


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


def _is_a_sitemap(reply: Reply) -> bool:
    # A sitemap may be served as HTML.
    return (reply.root is None or b"<loc>" in reply.body[:2000]) and lists_pages(reply.body)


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
        self._answer = "no answer"
        self._meets_login = self.is_json = False
        self.postponed: Reason | None = None
        """Why the request was not sent, and must wait for a later run."""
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
    def was_held_back(self) -> bool:
        """Whether the request was refused or postponed, and so never sent."""
        return self._visit.refused or self.postponed is not None

    @property
    def outline(self) -> Outline | None:
        """That of a good HTML page."""
        return self._outline

    @property
    def is_continued(self) -> bool:
        return self._is_continued

    @property
    def is_filtered(self) -> bool:
        """Whether the URL adds filters to that of a list."""
        return self._policy.bucket(self._lease.bucket).filters > 0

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
        policy, visit = self._policy, self._visit
        self._read_status(reply.status)
        self._is_sitemap = visit.finding is Finding.FILE and _is_a_sitemap(reply)
        self.is_json = reply.root is not None and is_json(reply.root)
        if reply.root is None or self._is_sitemap:
            if visit.finding is Finding.FILE and self._is_judged:
                visit.twinned = policy.judge.is_repeated_file(self._url, reply.body)
            return Label()
        check_limits(reply.url)
        check_size(len(reply.body))
        if reply.url != visit.url:
            visit.url, self._url = reply.url, split_url(reply.url)
        match = (
            policy.model.match(self._url)
            if may_sample and policy.model and not self._lease.link.follow_up
            else None
        )
        if match and policy.settled.may_skip(match, len(reply.body)) and not has_password_box(reply.root):
            visit.is_page, visit.finding, visit.template = True, Finding.DISTINCT, match.template
            return Label(match.template, match.pattern, True)
        outline = read_outline(reply.root, policy.mode.steers, len(reply.body))
        self._look_for_login(outline)
        if self._is_walled:
            return Label()
        label = self._read_page(outline)
        if match:
            policy.settled.note(match, None if visit.stranger else visit.template, len(reply.body))
        return label

    @property
    def _is_judged(self) -> bool:
        """Whether the answer is compared with earlier ones, to tell what is new in it."""
        return self._policy.mode.steers and not self._lease.recheck

    def _look_for_login(self, outline: Outline) -> None:
        walls, link = self._policy.walls, self._lease.link
        self._meets_login = outline.has_password and walls.pages.is_wall(
            outline.root, self._url, link.is_diverted
        )
        if self._stands_for_another_page:
            self._meet_login(certain=link.is_moved)
        if self._meets_login and link.is_moved and not self._is_walled:
            walls.note_form(self._url)

    @property
    def _stands_for_another_page(self) -> bool:
        """Whether a login was asked for, although the request was not for the login page."""
        return self._meets_login and (self._lease.link.is_moved or not looks_like_login(self._url))

    def _read_page(self, outline: Outline) -> Label:
        visit, model = self._visit, self._policy.model
        self._outline, visit.is_page, visit.finding = outline, True, Finding.DISTINCT
        self._classify(outline)
        if self._is_judged:
            self._reading = self._policy.judge.read(visit, self._url, outline)
        pattern = model.pattern_of(self._url, visit.template) if model and visit.template else None
        return Label(visit.template, pattern, True, outline.has_password)

    def _read_status(self, status: int) -> None:
        self._visit.status = status * (status >= 300)
        if 200 <= status < 300:
            self._visit.finding = Finding.FILE
        elif status in (404, 410):
            self._visit.finding = Finding.DEAD
        elif status in (401, 403):
            self._meets_login = status == 401
            self._meet_login(certain=status == 401)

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

    @cached_property
    def links(self) -> Outlinks:
        """Ask only once the answer is there."""
        bucket = self._policy.bucket(self._lease.bucket)
        return Outlinks(
            self._lease, bucket, self._visit, self._url, self._outline, self._reading, self._is_sitemap
        )

    @property
    def new_links(self) -> list[Url]:
        return list(self.links.new)

    def outcome(self) -> Outcome | None:
        """Return all that the request brought, or None if another request or a later run will tell."""
        if self._is_walled or (self._is_continued and not self._meets_login):
            return None
        visit = self._visit
        # Under session ids, even the links of the site's frame are new on every page.
        met = set(filter(self._policy.keys.is_other_address, self.links.new))
        if self._stands_for_another_page:
            visit.status = 401
        visit.new_links = self.links.per_context.total() - len(met)
        if self._outline and self._policy.model is not self._classified_by:
            # A model that came while the callback ran may have split the page's template.
            self._classify(self._outline)
        if self._reading is None or self._outline is None:
            return Outcome(visit, self._url)
        return self._outcome_of_page(self._outline, self._reading, met)

    def _outcome_of_page(self, outline: Outline, reading: Reading, met: set[Url]) -> Outcome:
        """`met` are the new links that are only other addresses of known pages."""
        visit, url, link = self._visit, self._url, self._lease.link
        shape = Shape.rough(url)
        alike = [to for to in self.links.new if is_next_page(url, to) or Shape.rough(to) == shape]
        visit.goes_on = bool(alike)
        unmet = [self.links.new[to] for to in alike if to not in met]
        visit.breeds = len(unmet) > 1 and len(unmet) >= _NEARLY_ALL * outline.links_beside(unmet[-1])
        is_view = link.same_path or (visit.template is not None and visit.template == visit.parent)
        canonical = split_url(address) if (address := outline.canonical) else None
        visit.is_view = link.same_path or link.parent_key in reading.sources
        visit.heading = text_number(outline.headline)
        pagers = tuple({name: None for to in alike for name in paging_parameters(url, to)})
        if len(self.links.new) >= _FEWEST_ROWS and not self._policy.wanted.is_target(visit):
            self._read_count(outline)
        links = partial(_keys_of_links, outline, visit.url)
        return Outcome(
            visit, url, reading, canonical, tuple(self.links.new), is_view, outline.heading, links, pagers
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
