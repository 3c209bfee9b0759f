"""Drawing up one site's account: every URL that was met is found, left for a reason, or known to be lacking."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from itertools import islice

from sitecluster.steering.checks.controls import ControlAccount
from sitecluster.steering.checks.coverage import (
    CLAIMS_MORE,
    IN_ANOTHER_LAYOUT,
    Coverage,
    NotFollowed,
    Recorded,
)
from sitecluster.steering.engine.snapshot import Snapshot
from sitecluster.steering.identity import Identity, join_further_pages
from sitecluster.steering.policy.buckets import Origin
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Finding, Obstacle, Purpose, Visit
from sitecluster.steering.queue.lanes import ACTS, ROBOTS_UNREAD, Cause, Lane
from sitecluster.store.base import WENT_BACK
from sitecluster.urls.paging import without_paging
from sitecluster.urls.parsing import key_of, site_of, split_url
from sitecluster.urls.shape import Shape
from sitecluster.words import counted

# Of a longer lane, so many URLs are matched to patterns, and the rest are taken to be like the last.
_MATCHED_PER_LANE = 2000
# Any site has a few dead links. More than both of these say that something is wrong.
_FEW_DEAD_LINKS, _SHARE_OF_DEAD_LINKS = 3, 0.1
# Block pages differ in so many words at most, such as a time and a reference number.
_WORDS_OF_A_REFERENCE = 5
_SITEMAP_ENDINGS = (".xml", ".xml.gz")
_NO_TARGET = "No page matched the targets, any example aside. Check --target (SITECLUSTER_TARGETS)."
_ONLY_THE_EXAMPLE = (
    "The example gave the only record. If it shows a list of what you want, add --rows. If scripts build the list or "
    "its links, add --browser."
)
_NO_FIELDS = "No template with several pages was found to look for the fields in. Name a page with --target."
_LOGIN = "Give a login with --cookie, --cookies or --header, or log in from your spider's start requests"


def _pages(visits: Sequence[Visit]) -> str:
    return f"{counted(len(visits), 'page')}, such as {visits[0].url},"


def _is_a_sure_count(listing: Visit, found: int) -> bool:
    """A number of unclear meaning is believed only if the list ended on a full page, as a capped list does."""
    return not listing.page_size or (found > listing.page_size and found % listing.page_size == 0)


def count_entities(targets: Sequence[Visit]) -> int:
    """Count the entities on one site's wanted pages. One entity may have later pages, tabs and copies."""
    identity, pages = Identity(), [visit for visit in targets if visit.is_page or not visit.is_near_duplicate]
    identity.learn_parameters((visit.url, visit.heading) for visit in pages)
    # Nearly all pages have a heading of their own, and need no comparing.
    headings = Counter(visit.heading for visit in pages)
    alone = {identity.key_of(v.url) for v in pages if headings[v.heading] == 1 and not v.shows_known_entity}
    pages = [
        visit for visit in pages if headings[visit.heading] > 1 and identity.key_of(visit.url) not in alone
    ]
    join_further_pages(identity, {visit.url: visit.heading for visit in pages})
    # One script may take several kinds of id for an entity, as a forum shows a thread by any of its posts.
    by_id: dict[object, Counter[tuple[str, ...]]] = defaultdict(Counter)
    entities = {identity.entity_of(visit.url).key for visit in pages if not visit.shows_known_entity}
    for key, visit in {identity.key_of(visit.url): visit for visit in pages}.items():
        url = split_url(visit.url)
        by_id[url.segments, visit.heading][url.names] += key in entities
    return len(alone) + sum(kinds[max(+kinds, key=len, default=())] for kinds in by_id.values())


class SiteAccount:
    """`targets` are the URLs of the wanted pages: a focused crawl's targets, or else the site's entities."""

    def __init__(
        self, snapshot: Snapshot, policy: SitePolicy, visits: list[Visit], targets: Set[str]
    ) -> None:
        self._snapshot = snapshot
        self._policy = policy
        self._visits = visits
        self._targets = [visit for visit in visits if visit.url in targets and visit.is_answered]
        self._lanes = snapshot.frontier.waiting(policy.buckets)
        self._held: Counter[Cause] = Counter()
        for lane in self._lanes:
            if reason := snapshot.reason_of(lane):
                self._held[reason.cause] += snapshot.frontier.size(lane)

    def coverage(self, forbidden: Set[str], has_rows: bool, recorded: Recorded | None) -> Coverage:
        """`forbidden` are the URLs that robots.txt kept the crawl from. `has_rows` says that a target is a list."""
        mode, held = self._policy.mode, self._held
        coverage = Coverage(mode.counted, skipped_by_rule=held[Cause.RULE], not_followed=self._not_followed())
        coverage.skipped = held[Cause.LEARNED] + held[Cause.SAMPLED] + held[Cause.DUPLICATE]
        coverage.doubts = [
            *self._why_it_ended_early(has_rows),
            *self._other_doubts(),
            *self._what_is_lacking(forbidden),
        ]
        self._count_finds(coverage)
        if recorded:
            self._count_records(coverage, recorded)
        self._account_for_controls(coverage)
        if mode.checks and self._snapshot.conclusion.is_finished and not (recorded and recorded.are_rows):
            self._check_against_the_sites_count(coverage)
        if mode.seeks_targets and self._snapshot.conclusion.is_finished:
            is_shown = self._policy.site not in self._snapshot.conclusion.short_of_recall
            coverage.recall_shown = self._snapshot.config.recall if is_shown else None
        return coverage

    def _count_finds(self, coverage: Coverage) -> None:
        mode, found = self._policy.mode, {visit.url for visit in self._targets}
        if not mode.seeks_targets:
            found = {
                visit.url for visit in self._visits if visit.is_useful or (visit.is_page and not mode.checks)
            }
        coverage.found = count_entities(self._targets) if mode.seeks_targets else len(found)
        for visit in self._visits:
            is_an_audit = visit.purpose is Purpose.AUDIT
            coverage.audited += is_an_audit
            coverage.audit_finds += is_an_audit and visit.url in found
            coverage.dead_links += visit.finding is Finding.DEAD

    def _is_ours(self, site: str) -> bool:
        return self._snapshot.sites.find(site) is self._policy

    def _count_records(self, coverage: Coverage, recorded: Recorded) -> None:
        """Where records are made, they are what was found."""
        coverage.found = sum(count for site, count in recorded.counts.items() if self._is_ours(site))
        coverage.counted = (
            "rows" if recorded.are_rows else "targets" if self._policy.mode.seeks_targets else "records"
        )
        coverage.doubts += [doubt for site, doubt in recorded.doubts if self._is_ours(site)]
        coverage.doubts += [_ONLY_THE_EXAMPLE] * (not coverage.doubts and self._is_only_the_example(coverage))
        missing = recorded.missing_fields.items()
        coverage.missing_fields = next((names for site, names in missing if self._is_ours(site)), [])
        examples = {self._pattern(url): url for url in recorded.layouts if self._is_ours(site_of(url))}
        coverage.doubts += [
            f"Pages such as {examples[kind.pattern]} {IN_ANOTHER_LAYOUT}, and {kind.count:,} links like "
            "them were not followed. Give that page as a further target."
            for kind in coverage.not_followed
            if kind.pattern in examples
        ]

    def _is_only_the_example(self, coverage: Coverage) -> bool:
        """An example stands for many pages or rows. If it gives one record, scripts or a layout may have hidden them."""
        is_alone = coverage.counted == "targets" and coverage.found == len(self._policy.wanted.examples) == 1
        return is_alone and not self._snapshot.config.refresh

    def _refused_links(self) -> Iterator[str]:
        """Yield the site's links that the gate took for commands, and that were never fetched."""
        fetched = {visit.url for visit in self._visits}
        for url, reason in self._snapshot.log.dropped():
            if ACTS in reason and url not in fetched and self._is_ours(site_of(url)):
                yield url

    def _account_for_controls(self, coverage: Coverage) -> None:
        snapshot, wanted = self._snapshot, self._policy.wanted
        snapshot.links.catch_up()
        evidence = snapshot.links.evidence
        evidence.learn_forms()
        lanes = (lane for lane in self._lanes if lane.cause is Cause.CONTROL)
        held = [entry.url for lane in lanes for entry in snapshot.frontier.entries(lane)]
        account = ControlAccount(evidence, held, self._refused_links())
        if snapshot.conclusion.is_finished:
            # A refresh reads few lists, and so need not meet a link to an example.
            examples = () if snapshot.config.refresh else list(wanted.examples)
            doubts = list(account.doubts(examples, bool(self._policy.mode.seeks_targets and self._targets)))
            coverage.doubts += doubts
            coverage.controls = account.kinds if held or doubts else []

    def _pattern(self, url: str) -> str:
        return self._policy.pattern_for(split_url(url)).text

    def _not_followed(self) -> list[NotFollowed]:
        kinds: dict[str, NotFollowed] = {}
        for url, count, last_url, led_to_finds in self._left():
            pattern = self._pattern(url)
            kind = kinds.setdefault(pattern, NotFollowed(pattern, 0, 0, url))
            kind.count, kind.last_url = kind.count + count, kind.last_url or last_url
            kind.led_to_finds |= led_to_finds
        for visit in self._visits if kinds else ():
            if kind_tried := kinds.get(self._pattern(visit.url)):
                kind_tried.tried += 1
        return sorted(kinds.values(), key=lambda kind: (-kind.count, kind.pattern))

    def _left(self) -> Iterator[tuple[str, int, str | None, bool]]:
        """Each URL that was left, how many it stands for, the page before it in a list, and whether its like led to finds."""
        frontier = self._snapshot.frontier
        for lane in self._lanes:
            reason = self._snapshot.reason_of(lane)
            if reason and reason.cause in (Cause.LEARNED, Cause.SAMPLED):
                urls = [entry.url for entry in islice(frontier.entries(lane), _MATCHED_PER_LANE)]
                about = self._cut_off_after(lane), self._policy.state(lane.bucket).tally.finds > 0
                yield from ((url, 1, *about) for url in urls)
                yield from ((url, frontier.size(lane) - len(urls), *about) for url in urls[-1:])
        yield from ((visit.url, 1, None, False) for visit in self._failed if not self._is_a_loss(visit))

    def _cut_off_after(self, lane: Lane) -> str | None:
        state = self._policy.state(lane.bucket)
        is_a_list = state.bucket.is_a_step and not state.bucket.filters
        return (state.tally.last_url or None) if is_a_list else None

    @cached_property
    def _unanswered(self) -> list[Visit]:
        """The last visit to each URL that never gave its page."""
        last: dict[str, Visit] = {}
        for visit in self._visits:
            if visit.url not in last or not last[visit.url].is_page:
                last[visit.url] = visit
        return [visit for visit in last.values() if not visit.is_page or visit.status]

    @cached_property
    def _failed(self) -> list[Visit]:
        """Those that the site did not answer, or answered with an error of its own or a refusal to serve more."""
        failed = (
            visit
            for visit in self._unanswered
            if not visit.is_settled and visit.obstacle is not Obstacle.REFUSAL
        )
        return [visit for visit in failed if not 0 < visit.status < 429 or self._is_wanted(visit)]

    @cached_property
    def _wanted_places(self) -> tuple[set[int], dict[Shape, Counter[str]]]:
        """The buckets that mostly gave wanted pages, and the paths of those pages by their forms."""
        shown = [visit for visit in self._targets if not visit.status]
        found = Counter(visit.bucket for visit in shown if visit.trail)
        pages = Counter(visit.bucket for visit in self._visits if visit.is_page and not visit.status)
        paths: dict[Shape, Counter[str]] = defaultdict(Counter)
        for url in (split_url(visit.url) for visit in shown):
            paths[Shape.rough(url, with_forms=True)][url.path] += 1
        return {bucket for bucket, count in found.items() if 2 * count > pages[bucket]}, dict(paths)

    def _is_wanted(self, visit: Visit) -> bool:
        """Whether a URL that gave no page has the form of the wanted ones. At the top of a site, that is not enough."""
        buckets, by_form = self._wanted_places
        url = split_url(visit.url)
        if visit.is_example or self._policy.wanted.matches(visit.url, url):
            return True
        paths = by_form.get(Shape.rough(url, with_forms=True))
        # Where a few paths serve all the pages, they name scripts, and another path is another script.
        if not paths or (url.path not in paths and 2 * len(paths) < paths.total()):
            return False
        return len(url.segments) > 1 or bool(url.params) or visit.bucket in buckets

    @cached_property
    def _gone(self) -> list[Visit]:
        """The wanted pages that a link named and that do not exist."""
        dead = (visit for visit in self._unanswered if visit.finding is Finding.DEAD and visit.trail)
        return list(filter(self._is_wanted, dead))

    def _is_a_loss(self, visit: Visit) -> bool:
        """Whether a page that failed was wanted, or would probably have led to wanted ones."""
        if not self._policy.mode.seeks_targets or not visit.trail or visit.url.endswith(_SITEMAP_ENDINGS):
            return True
        state, above = self._policy.state(visit.bucket), self._policy.state(visit.trail[0])
        is_next_page = state.bucket.origin is Origin.PAGING and above.tally.finds > 0
        return (
            self._is_wanted(visit)
            or is_next_page
            or 2 * state.tally.gain > state.tally.fetched - state.tally.run > 0
        )

    def _why_it_lacks(self, visit: Visit, forbidden: Set[str]) -> str | None:
        """Return the end of a sentence on why a wanted URL gave no page."""
        if visit.url in forbidden:
            return "may not be fetched under the site's robots.txt. Ask its owner for them."
        if visit.status == 401 and visit.trail:
            return f"asked for a login. {_LOGIN}."
        too_large = "could not be read within the limits on a page's size and depth, and gave no record."
        return too_large if visit.obstacle is Obstacle.LIMIT else None

    def _remedy_for(self, failed: list[Visit]) -> str:
        is_down = not self._targets and not any(visit.status for visit in failed)
        return "Check that the site can be reached" if is_down else "Raise RETRY_TIMES or DOWNLOAD_DELAY"

    def _what_is_lacking(self, forbidden: Set[str]) -> Iterator[str]:
        if failed := [visit for visit in filter(self._is_a_loss, self._failed) if visit.status != 401]:
            yield f"{_pages(failed)} failed for good. {self._remedy_for(failed)}, and crawl again."
        if len(gone := self._gone) > max(
            _FEW_DEAD_LINKS, _SHARE_OF_DEAD_LINKS * (len(gone) + len(self._targets))
        ):
            yield (
                f"{_pages(gone)} are listed like the wanted ones, and answered that they do not exist. A site may answer so "
                "when it blocks a crawl. Crawl again later; not-pages.tsv lists them."
            )
        lacking = defaultdict(list)
        for visit in self._unanswered:
            if (self._is_wanted(visit) or not visit.trail) and (why := self._why_it_lacks(visit, forbidden)):
                lacking[why].append(visit)
        yield from (f"{_pages(visits)} {why}" for why, visits in lacking.items())

    def _why_it_ended_early(self, has_rows: bool) -> Iterator[str]:
        held, conclusion = self._held, self._snapshot.conclusion
        if any(lane.placement.reason == ROBOTS_UNREAD for lane in self._lanes):
            yield "The site's robots.txt answered with a server error, which forbids every page. Run the same crawl again later."
        elif count := held[Cause.OUTAGE]:
            yield (
                f"The site was down or blocked the crawl, and did not come back: {count:,} requests are kept. Run the "
                "same crawl again later, perhaps with a longer DOWNLOAD_DELAY."
            )
        elif count := held[Cause.LOGIN_WALL]:
            yield f"A login is missing or has expired, and {count:,} requests wait for it. {_LOGIN}. Then run the same crawl again."
        elif not conclusion.is_finished:
            yield "The crawl is not finished. Run it again with the same folder (SITECLUSTER_DIR) to resume it."
        elif not has_rows and self._met_only_one_page():
            yield "Every address gave the same page. The site may have blocked the crawl, or may need --browser."
        elif not has_rows and self._found_no_target():
            yield self._advice_on_targets

    @property
    def _advice_on_targets(self) -> str:
        targets = self._policy.wanted.targets
        return _NO_FIELDS if targets.fields and not targets.examples else _NO_TARGET

    def _other_doubts(self) -> Iterator[str]:
        snapshot = self._snapshot
        if self._policy.site in snapshot.conclusion.short_of_recall:
            yield (
                f"A recall of {snapshot.config.recall:g} could not be shown, since the skipped links kept growing "
                "or must not be followed. Name the trap in SITECLUSTER_SKIP."
            )
        yield from (text for site, text in snapshot.log.doubts() if self._is_ours(site))
        if snapshot.store.get(WENT_BACK):
            yield (
                "Redis came back with an older state than it had, so pages may be missing. Give it appendonly yes, and "
                "start anew with SCHEDULER_FLUSH_ON_START."
            )

    def _met_only_one_page(self) -> bool:
        pages = {visit.url: visit for visit in reversed(self._visits) if visit.is_page}.values()
        if len(pages) < 2 or not self._policy.wanted.examples or self._snapshot.config.refresh:
            return False
        distinct = sum(visit.words > _WORDS_OF_A_REFERENCE or visit.new_items > 0 for visit in pages)
        return distinct <= 1 and len({visit.heading for visit in pages}) == 1

    def _found_no_target(self) -> bool:
        policy = self._policy
        return policy.wanted.has_failed or bool(
            policy.mode.seeks_targets and not self._targets and policy.growth.pages
        )

    def _check_against_the_sites_count(self, coverage: Coverage) -> None:
        """The largest count of a list of targets. A smaller one is of a part of the site, and says nothing."""
        lists, seeks_targets = self._counted_lists(), self._policy.mode.seeks_targets
        found = coverage.found if seeks_targets else self._pages_like_rows(lists)
        lists = [visit for visit in lists if _is_a_sure_count(visit, found)]
        largest = max(lists, key=lambda visit: visit.count, default=None)
        if largest is None or largest.count < found:
            return
        is_exact = seeks_targets and not largest.page_size
        coverage.site_count = largest.count if is_exact else None
        if largest.count > self._accounted_for(found) + coverage.skipped_by_rule:
            is_the_gap = is_exact and self._counts_everything(largest, lists)
            coverage.bound = largest.count - found if is_the_gap else None
            coverage.doubts.append(
                f"The list at {largest.url} {CLAIMS_MORE} {largest.count:,} entries, and {found:,} were "
                "found. Try --search or --recall 0.99, or --browser if scripts load the list."
            )

    def _counted_lists(self) -> list[Visit]:
        keys = {key_of(visit.url) for visit in self._targets}
        return [visit for visit in self._visits if visit.count and key_of(visit.first_row) in keys]

    def _accounted_for(self, found: int) -> int:
        """A list may count an entity's several pages, and entries that are gone."""
        return max(found, sum(not visit.is_copy for visit in self._targets)) + len(self._gone)

    def _pages_like_rows(self, lists: list[Visit]) -> int:
        """Count the pages that may be the lists' entities, for a crawl that has only guessed which pages are."""
        forms = {Shape.rough(split_url(visit.first_row)) for visit in lists}
        useful = {visit.url for visit in self._visits if visit.is_useful}
        return sum(Shape.rough(split_url(url)) in forms for url in useful)

    def _counts_everything(self, largest: Visit, lists: list[Visit]) -> bool:
        """Whether a list is the site's whole one, as opposed to the largest of its sections."""
        list_path = without_paging(split_url(largest.url).segments)
        return all(without_paging(split_url(visit.url).segments) == list_path for visit in lists)
