"""A request from the moment it leaves the queue until its callback has finished."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from sitecluster.hashing import text_number
from sitecluster.inputs.sitemaps import lists_pages
from sitecluster.model.templates import SiteModel
from sitecluster.page.html import check_size
from sitecluster.page.json import is_json
from sitecluster.page.login import offers_login
from sitecluster.page.page import Page
from sitecluster.page.saved import SavedPage
from sitecluster.page.terms import Terms
from sitecluster.steering.logins import LoginWalls
from sitecluster.steering.outlinks import Outlinks
from sitecluster.steering.policy.buckets import Origin
from sitecluster.steering.policy.judge import Outcome, Reading
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Finding, LoginSign, Obstacle, Onward, Purpose, Visit
from sitecluster.steering.queue.lanes import Reason
from sitecluster.steering.queue.links import Label, Lease, Reply
from sitecluster.steering.rechecks import Sighting, signature_of
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.paging import (
    is_next_page,
    is_view_of,
    paging_parameters,
    without_page_number,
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


def _is_a_sitemap(reply: Reply) -> bool:
    # A sitemap may be served as HTML.
    return (reply.page is None or b"<loc>" in reply.body[:2000]) and lists_pages(reply.body)


class Flight:
    """Collects what one request brings, as it comes: the reply, then the callback's links and items."""

    def __init__(self, lease: Lease, policy: SitePolicy, walls: LoginWalls) -> None:
        self._lease, self._policy, self._walls, link = lease, policy, walls, lease.link
        purpose = Purpose.EXAMPLE if link.example else Purpose.AUDIT if link.trial else Purpose.LINK
        visit = Visit(
            lease.entry.url, lease.site, lease.bucket, Finding.FAILED, tuple(link.trail), link.parent, purpose
        )
        visit.listed_with, visit.nth, visit.stale_depth = link.listed_with, link.nth, link.stale_depth
        self.visit = visit
        self.url = lease.url
        self.page: Page | None = None
        """The answer, if it is a good page that was read."""
        self.kept_page: SavedPage | None = None
        self.postponed: Reason | None = None
        """Why the request was not sent, and must wait for a later run."""
        self.is_continued = False
        """A redirect or retry has taken over, and will report in this one's place."""
        self.is_walled = self.meets_login = self.is_redirected = self.is_sitemap = self.is_json = False
        self._is_answered = False
        self._answer = "no answer"
        self._classified_by: SiteModel | None = None
        self._reading: Reading | None = None

    @property
    def awaits_answer(self) -> bool:
        return not self._is_answered and not self.is_continued

    @property
    def was_held_back(self) -> bool:
        """Whether the request was refused or postponed, and so never sent."""
        return self.visit.obstacle is Obstacle.REFUSAL or self.postponed is not None

    @property
    def is_filtered(self) -> bool:
        """Whether the URL adds filters to that of a list."""
        return self._policy.bucket(self._lease.bucket).filters > 0

    @cached_property
    def login_sign(self) -> LoginSign:
        """Ask only once the answer is there."""
        if self.meets_login:
            return LoginSign.WALL
        return LoginSign.OFFER if self.page and offers_login(self.page) else LoginSign.NONE

    @property
    def must_wait_for_login(self) -> bool:
        # The login page at the end of a redirect is not worth keeping; the request that led there is.
        return self.is_walled and self._lease.stored and not (self._lease.link.is_moved and self._is_answered)

    @property
    def may_be_a_target(self) -> bool:
        """Before there is a model, any page may be."""
        policy, visit = self._policy, self.visit
        return visit.template is None or not policy.mode.seeks_targets or policy.wanted.is_target(visit)

    @property
    def is_wanted(self) -> bool:
        """Whether the page is a target or, in a crawl without targets, one of the site's entities."""
        return self._policy.is_wanted(self.visit)

    @property
    def seems_a_copy(self) -> bool:
        reading = self._reading
        return bool(
            reading and not reading.own_facts and (reading.is_bare or reading.twin_length is not None)
        )

    def read(self, reply: Reply, may_sample: bool = False) -> Label:
        """Learn from the reply. Raises LimitError for a page that is too large to look at.

        With `may_sample`, most pages at a settled URL pattern get its template unread.
        """
        self._is_answered, self._answer = True, f"status {reply.status}"
        self._read_status(reply.status)
        is_a_file = self.visit.finding is Finding.FILE
        self.is_sitemap = is_a_file and _is_a_sitemap(reply)
        if reply.page is None or self.is_sitemap:
            if is_a_file and self._is_judged:
                self.visit.is_near_duplicate = self._policy.judge.is_repeated_file(self.url, reply.body)
            return Label()
        self.is_json = is_json(reply.page.root)
        check_limits(reply.url)
        check_size(len(reply.body))
        if reply.url != self.visit.url:
            self.visit.url, self.url = reply.url, reply.page.address
        if may_sample and not self._lease.link.follow_up:
            return self._sample(reply.page, len(reply.body))
        return self._read_page(reply.page)

    def _sample(self, page: Page, size: int) -> Label:
        visit, model, settled = self.visit, self._policy.model, self._policy.settled
        match = model and model.match(self.url)
        if match and settled.may_skip(match, size) and not page.password_boxes:
            visit.is_page, visit.finding, visit.template = True, Finding.DISTINCT, match.template
            return Label(match.template, match.pattern, True)
        label = self._read_page(page)
        if match and label.is_page:
            settled.note(match, None if visit.fits_no_template else visit.template, size)
        return label

    @property
    def _is_judged(self) -> bool:
        """Whether the answer is compared with earlier ones, to tell what is new in it."""
        return self._policy.mode.steers and not self._lease.recheck

    def _look_for_login(self, page: Page) -> None:
        link = self._lease.link
        self.meets_login = self._walls.pages.is_wall(page, link.is_diverted)
        if self._stands_for_another_page:
            self._meet_login(certain=link.is_moved)
        if self.meets_login and link.is_moved and not self.is_walled:
            self._walls.note_form(self.url)

    @property
    def _stands_for_another_page(self) -> bool:
        """Whether a login was asked for, although the request was not for the login page."""
        return self.meets_login and (self._lease.link.is_moved or not looks_like_login(self.url))

    def _read_page(self, page: Page) -> Label:
        visit, model = self.visit, self._policy.model
        page.reads_facts = self._policy.mode.steers
        terms = page.outline.terms
        self._look_for_login(page)
        if self.is_walled:
            return Label()
        self.page, visit.is_page, visit.finding = page, True, Finding.DISTINCT
        self._classify(terms)
        if self._is_judged:
            self._reading = self._policy.judge.read(visit, self.url, page)
        pattern = model.pattern_of(self.url, visit.template) if model and visit.template else None
        return Label(visit.template, pattern, True, bool(page.password_boxes))

    def _read_status(self, status: int) -> None:
        self.visit.status = status * (status >= 300)
        if 200 <= status < 300:
            self.visit.finding = Finding.FILE
        elif status in (404, 410):
            self.visit.finding = Finding.DEAD
        elif status in (401, 403):
            self.meets_login = status == 401
            self._meet_login(certain=status == 401)

    def _classify(self, terms: Terms) -> None:
        model = self._classified_by = self._policy.model
        self.visit.template, fits = model.template_of(self.url, terms) if model else (None, False)
        self.visit.fits_no_template = not fits

    def _meet_login(self, certain: bool) -> None:
        self.visit.obstacle = Obstacle.LOGIN
        self.is_walled = not self._lease.recheck and self._walls.is_new(self._lease.bucket, certain)

    def redirect(self, to: str, followed: bool) -> None:
        """A redirect is not followed if its end was requested before."""
        target = split_url(to)
        self.is_redirected, self._answer = True, f"redirect to {target.path}"
        if self._walls.leads_to_login(self.url, target):
            self.meets_login = True
            self._meet_login(certain=True)
        if not followed:
            self.visit.finding = Finding.COPY
            # A permalink leads back to its own page. The empty entries of an index lead elsewhere.
            self.visit.is_view = is_view_of(self.url, target) and len(target.segments) > 1
            self.visit.shows_known_entity = self.visit.is_view or key_of(to) == self._lease.link.parent_key

    def refuse(self) -> None:
        if self.page:
            self.page = self.kept_page = self.visit.template = None
            self.visit.is_page, self.visit.finding = False, Finding.STALE
        self.visit.obstacle, self._answer = Obstacle.REFUSAL, "refused"

    def add_item(self, item: Mapping[str, Any]) -> None:
        visit = self.visit
        visit.items += 1
        counts = visit.fields = visit.fields or {}
        for name in map(str, item):
            if name in counts or len(counts) < _MAX_FIELDS:
                counts[name] = counts.get(name, 0) + 1
        if self.kept_page:
            self.kept_page.items.append(dict(item))
        if self._policy.mode.steers:
            visit.new_items += self._policy.judge.judge_item(timeless(item), visit, self.url, self._reading)

    @cached_property
    def links(self) -> Outlinks:
        """Ask only once the answer is there."""
        bucket = self._policy.bucket(self._lease.bucket)
        return Outlinks(self._lease, bucket, self.visit, self.url, self.page, self._reading, self.is_sitemap)

    def outcome(self) -> Outcome | None:
        """Return all that the request brought, or None if another request or a later run will tell."""
        if self.is_walled or (self.is_continued and not self.meets_login):
            return None
        visit = self.visit
        # Under session ids, even the links of the site's frame are new on every page.
        met = set(filter(self._policy.keys.is_other_address, self.links.new))
        if self._stands_for_another_page:
            visit.status = 401
        visit.new_links = self.links.per_context.total() - len(met)
        if self.page and self._policy.model is not self._classified_by:
            # A model that came while the callback ran may have split the page's template.
            self._classify(self.page.outline.terms)
        if self._reading is None or self.page is None:
            return Outcome(visit, self.url)
        return self._outcome_of_page(self.page, self._reading, met)

    def _read_onward_links(self, page: Page, met: set[Url]) -> list[Url]:
        """Return the new links to pages like this one. `met` are those that are only other addresses of known pages."""
        shape, new = Shape.rough(self.url), self.links.new
        alike = [to for to in new if is_next_page(self.url, to) or Shape.rough(to) == shape]
        self.visit.onward = Onward.YES if alike else Onward.NO
        if len(unmet := [new[to] for to in alike if to not in met]) > 1:
            self.visit.lists_only_new_links = len(unmet) >= _NEARLY_ALL * page.links_beside(unmet[-1])
        return alike

    def _outcome_of_page(self, page: Page, reading: Reading, met: set[Url]) -> Outcome:
        visit, url, link = self.visit, self.url, self._lease.link
        pagers = {
            name: None for to in self._read_onward_links(page, met) for name in paging_parameters(url, to)
        }
        is_view = link.same_path or (visit.template is not None and visit.template == visit.parent)
        visit.is_view = link.same_path or link.parent_key in reading.sources
        visit.heading = text_number(without_page_number(page.headline))
        if len(self.links.new) >= _FEWEST_ROWS and not self._policy.wanted.is_target(visit):
            self._read_count(page)
        return Outcome(visit, url, reading, page, tuple(self.links.new), is_view, tuple(pagers))

    def _read_count(self, page: Page) -> None:
        visit, state = self.visit, self._policy.state(self._lease.bucket)
        if state.uncounted < _LISTS_WITHOUT_A_COUNT or state.bucket.origin is Origin.HUB:
            visit.count, visit.first_row, visit.page_size = page.count
            state.uncounted = 0 if visit.count and not visit.page_size else state.uncounted + 1

    def sighting(self) -> Sighting:
        page, reading = self.page, self._reading
        if page is None or self.is_redirected:
            return Sighting(text_number(self._answer), login_sign=self.login_sign)
        outline = page.outline
        return Sighting(
            signature_of(self.url, outline.terms, page.heading),
            frozenset(outline.terms.tolist()),
            outline.facts,
            reading.values if reading else self._policy.judge.values_of(outline),
            reading.own_values if reading else [],
            page.title,
            self.visit.template,
            self.login_sign if self._lease.recheck else LoginSign.NONE,
        )
