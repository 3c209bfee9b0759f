"""Guard: fetch whatever is new, and leave only what is endless or repeats other pages."""

from math import sqrt

from sitecluster.policy.modes.base import Grounds, Load, Mode, Pace, Verdict
from sitecluster.policy.visits import FEW_ROWS, Finding, Visit
from sitecluster.policy.yields import BucketState, Reward
from sitecluster.urls.paging import is_dated
from sitecluster.urls.parsing import split_url

# Pages with new content may be made up without end. A chain or maze of them is cut after this many steps without
# an item. A chain is cut far later if the spider's items do not tell what it is after.
_BARREN_STEPS, _STEPS_WITHOUT_ITEMS = 200, 5000
# Each filter puts a list this far back, so that plain lists are read first and filters show only what those lack.
_PER_FILTER = 0.01


def _only_counts_anew(visit: Visit, state: BucketState) -> bool:
    """A filtered list of known things still has numbers of its own, such as its count."""
    filters = state.bucket.filters
    is_a_list = filters > 1 or (filters == 1 and visit.rows > FEW_ROWS and not visit.twinned)
    return is_a_list and visit.is_page and not visit.words and not visit.new_items


def _shows_its_parent(visit: Visit) -> bool:
    """A page to print has the values of the page that links to it, in other markup."""
    return visit.is_view and not (
        visit.has_values or visit.new_items or visit.nth or visit.finding is not Finding.FRESH
    )


class Guard(Mode):
    name = "guard"
    pace = Pace(first=6, growth=3.5, surprised_growth=2.5)
    counted = "distinct pages"
    _lacking = "showed nothing new"

    def reward(self, visit: Visit, state: BucketState) -> Reward:
        if not (visit.has_values or visit.new_items) and visit.is_page and is_dated(split_url(visit.url)):
            # A calendar has a page for every day, be it empty or a list of known things.
            return Reward(False)
        if visit.is_useful and not _only_counts_anew(visit, state) and not _shows_its_parent(visit):
            # An echo earns its list nothing, or a calendar's days would keep its months alive.
            return Reward(True, 1.0, found=True, credits=visit.finding is not Finding.DISTINCT)
        # The links of pages with something new are finite. They are all followed, but for views of those pages.
        is_no_stock_page = not visit.is_stock and (visit.twinned or visit.finding is Finding.STALE)
        is_elsewhere = not (visit.is_view or visit.login) and (visit.is_listed or is_no_stock_page)
        # The pages of a list of pictures may differ in nothing but their links.
        lists_news = state.bucket.is_a_step and not state.bucket.filters and visit.new_links > FEW_ROWS
        is_copy = visit.twinned and visit.repeats and not lists_news
        return Reward(False, is_miss=visit.dry > 0 or not is_elsewhere, is_copy=is_copy)

    def _is_endless(self, state: BucketState, ahead: int = 0) -> bool:
        family = state.family
        limit = _BARREN_STEPS if self._wanted.has_items else _STEPS_WITHOUT_ITEMS
        return family.barren >= limit or family.bred + ahead * bool(family.bred) >= _BARREN_STEPS

    def _patience(self, state: BucketState) -> float:
        return state.patience

    def _rests(self, state: BucketState, ahead: int = 0) -> bool:
        """With `ahead`, whether it would once so many more of its requests have missed too."""
        run = state.own.run
        return run + ahead * bool(run) >= self._patience(state) or self._is_endless(state, ahead)

    def _verdict_with(self, state: BucketState, score: float) -> Verdict:
        """A bucket waits for the answers that may rest it, or a trap would cost more the faster the crawl."""
        return Verdict(score, parked=self._rests(state), wait=self._rests(state, state.flying))

    def verdict(self, state: BucketState, load: Load) -> Verdict:
        # Untried buckets go first, so that a crawl cut short has seen every kind of page.
        familiarity = (1 + state.own.fetched + state.flying) * (1 + state.own.run) ** 2
        return self._verdict_with(state, _PER_FILTER**state.bucket.filters / sqrt(familiarity))

    def grounds(self, state: BucketState) -> Grounds | None:
        if self._is_endless(state):
            return Grounds("seem to have no end: each led only to more like it")
        if self._rests(state):
            return Grounds(f"were tried, and {state.own.run} in a row {self._lacking}")
        return None
