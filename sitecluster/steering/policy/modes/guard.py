"""Guard: fetch whatever is new, and leave only what is endless or repeats other pages."""

from math import sqrt

from sitecluster.steering.policy.buckets import Bucket
from sitecluster.steering.policy.modes.base import Grounds, Load, Mode, Pace, Verdict
from sitecluster.steering.policy.visits import FEW_ROWS, Finding, Visit
from sitecluster.steering.policy.yields import BucketState, Reward
from sitecluster.urls.paging import is_dated
from sitecluster.urls.parsing import split_url

# Pages with new content may be made up without end. A chain or maze of them is cut after this many steps without
# an item. A chain is cut far later if the spider's items do not tell what it is after.
_DEEPEST_CHAIN, _STEPS_WITHOUT_ITEMS = 200, 5000
# Each filter puts a list this far back, so that plain lists are read first and filters show only what those lack.
_PER_FILTER = 0.01


def _only_counts_anew(visit: Visit, filters: int) -> bool:
    """A filtered list of known things still has numbers of its own, such as its count."""
    is_a_list = filters > 1 or (filters == 1 and visit.rows > FEW_ROWS and not visit.is_near_duplicate)
    return is_a_list and visit.is_page and not visit.words and not visit.new_items


def _is_new_content(visit: Visit, bucket: Bucket) -> bool:
    # A page to print has the values of the page that links to it, in other markup.
    shows_its_parent = (
        visit.is_view and visit.finding is Finding.FRESH and not (visit.has_own_content or visit.nth)
    )
    return visit.is_useful and not shows_its_parent and not _only_counts_anew(visit, bucket.filters)


def _is_a_miss(visit: Visit) -> bool:
    """The links of pages with something new are finite, so they are all followed, but for views of those pages."""
    if visit.stale_depth or visit.is_view or visit.meets_login:
        return True
    is_no_stock_page = not visit.is_stock_page and (visit.is_near_duplicate or visit.finding is Finding.STALE)
    return not (visit.is_listed or is_no_stock_page)


class Guard(Mode):
    name = "guard"
    pace = Pace(first=6, growth=3.5, surprised_growth=2.5)
    counted = "distinct pages"
    _lacking = "showed nothing new"

    def reward(self, visit: Visit, state: BucketState) -> Reward:
        bucket = state.bucket
        if not visit.has_own_content and visit.is_page and is_dated(split_url(visit.url)):
            # A calendar has a page for every day, be it empty or a list of known things.
            return Reward(False)
        if _is_new_content(visit, bucket):
            # Do not credit the parent of a page that only repeats its URL, or a calendar's days would keep its months alive.
            return Reward(True, 1.0, found=True, credits=visit.finding is not Finding.DISTINCT)
        # The pages of a list of pictures may differ in nothing but their links.
        lists_news = bucket.is_a_step and not bucket.filters and visit.new_links > FEW_ROWS
        is_copy = visit.is_near_duplicate and visit.shows_known_entity and not lists_news
        return Reward(False, is_miss=_is_a_miss(visit), is_copy=is_copy)

    def _is_endless(self, state: BucketState, pending: int = 0) -> bool:
        family = state.family
        limit = _DEEPEST_CHAIN if self._wanted.has_items else _STEPS_WITHOUT_ITEMS
        return (
            family.chain_depth >= limit
            or family.maze_depth + pending * bool(family.maze_depth) >= _DEEPEST_CHAIN
        )

    def _patience(self, state: BucketState) -> float:
        return state.patience

    def _rests(self, state: BucketState, pending: int = 0) -> bool:
        """Return whether to skip a bucket if `pending` more of its requests miss too."""
        run = state.tally.run
        return run + pending * bool(run) >= self._patience(state) or self._is_endless(state, pending)

    def _verdict_with(self, state: BucketState, score: float) -> Verdict:
        """A bucket waits for the answers that may rest it, or a trap would cost more the faster the crawl."""
        return Verdict(score, parked=self._rests(state), wait=self._rests(state, state.flying))

    def verdict(self, state: BucketState, load: Load) -> Verdict:
        # Untried buckets go first, so that a crawl cut short has seen every kind of page.
        familiarity = (1 + state.tally.fetched + state.flying) * (1 + state.tally.run) ** 2
        return self._verdict_with(state, _PER_FILTER**state.bucket.filters / sqrt(familiarity))

    def grounds(self, state: BucketState) -> Grounds | None:
        if self._is_endless(state):
            return Grounds("seem to have no end: each led only to more like it")
        if self._rests(state):
            return Grounds(f"were tried, and {state.tally.run} in a row {self._lacking}")
        return None
