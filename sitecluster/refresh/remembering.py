"""What a finished run hands to the next, and how complete its refresh was."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from sitecluster.page.money import as_price
from sitecluster.refresh.comparison import Comparison
from sitecluster.refresh.differences import digest_of
from sitecluster.refresh.history import KINDS
from sitecluster.refresh.plan import SitePlan
from sitecluster.refresh.refresher import pages_by_site
from sitecluster.refresh.today import (
    SIGNALS,
    VALIDATORS,
    Check,
    Errand,
    State,
    Today,
    logged_checks,
    shows_change,
)
from sitecluster.refresh.yesterday import Known, Yesterday, pack_teasers, unpack_teasers
from sitecluster.steering.checks.audits import most_missed
from sitecluster.steering.checks.coverage import REFRESHED, Coverage, NotFollowed, is_of_the_table
from sitecluster.steering.engine.snapshot import Snapshot
from sitecluster.steering.policy.visits import Finding, Obstacle
from sitecluster.steering.queue.lanes import Cause
from sitecluster.store.base import Store

# A URL that no link has named for this many runs is forgotten, so that the memory does not grow.
_FORGOTTEN_AFTER = 5


def remember_pages(
    snapshot: Snapshot,
    yesterday: Yesterday,
    tomorrow: Yesterday,
    aliases: Mapping[int, int],
    lost: Iterable[str],
) -> None:
    """`tomorrow` has its entities. Give it their requests and teasers, the pages that lead to them, and all other URLs.

    `lost` are the wanted pages that gave no record.
    """
    pages, store = tomorrow.pages, snapshot.store
    _remember_aliases(store, tomorrow, {**yesterday.aliases, **aliases})
    pages |= {key: page for key, page in yesterday.pages.items() if not page.template and key not in pages}
    # While entities fail, a list that fails is no more gone than they are.
    is_a_bad_day = any(page.failures for page in pages.values())
    new = set(map(tomorrow.key_of, lost))
    for check in logged_checks(store):
        if check.state == State.NEW:
            new.add(tomorrow.key_of(check.url))
        _remember_check(check, tomorrow, is_a_bad_day)
        _remember_listed_prices(check, tomorrow)
    _remember_paths(snapshot, tomorrow)
    for key, page in pages.items():
        pages[key] = replace(page, teasers=_teasers_of_entities(page.teasers, key, tomorrow))
    # A new link that looks like an entity's and gave none may have met a block page, so it is asked for again.
    _remember_other_urls(snapshot, yesterday, tomorrow, in_doubt=new - tomorrow.aliases.keys())


def _remember_aliases(store: Store, tomorrow: Yesterday, aliases: dict[int, int]) -> None:
    """Keep the aliases and today's redirects that end at an entity, within two steps."""
    key_of, pages = tomorrow.key_of, tomorrow.pages
    aliases |= {key_of(check.url): key_of(check.moved_to) for check in logged_checks(store) if check.moved_to}
    ends = {key: to if to in pages else aliases.get(to, to) for key, to in aliases.items()}
    tomorrow.aliases = {key: end for key, end in ends.items() if key not in pages and end in pages}


def _remember_listed_prices(check: Check, tomorrow: Yesterday) -> None:
    for key, price, rest in check.prices:
        if entity := tomorrow.entity_at(key):
            page = tomorrow.pages[entity]
            page.listed = rest * (page.digests.get("price") == digest_of(as_price(price)))


def _teasers_of_entities(packed: str, page_key: int, tomorrow: Yesterday) -> str:
    teasers = (
        teaser._replace(key=entity)
        for teaser in unpack_teasers(packed)
        if (entity := tomorrow.entity_at(teaser.key)) and entity != page_key
    )
    return pack_teasers(dict.fromkeys(teasers))


def _remember_check(check: Check, tomorrow: Yesterday, is_a_bad_day: bool) -> None:
    key = tomorrow.key_of(check.url)
    page = tomorrow.pages.get(key)
    if check.state in (State.GONE, State.MOVED):
        if page and not page.template and not is_a_bad_day:
            del tomorrow.pages[key]
    elif check.state not in (State.STRANGE, State.FAILED):
        teasers = _teasers_of_entities(check.teasers, key, tomorrow)
        if page or teasers or check.is_index:
            tomorrow.pages[key] = _updated(page or Known(check.url, ""), check, teasers, tomorrow.run)


def _updated(page: Known, check: Check, teasers: str, run: int) -> Known:
    # A list that shows nothing today may be a block page, so what it lacks today stays as it was.
    todays = {
        "request": check.request,
        "teasers": teasers,
        "is_index": check.is_index,
        "validators": check.validators,
        "wording": check.wording,
    }
    given: dict[str, Any] = {name: value for name, value in todays.items() if value}
    return replace(page, slot=check.slot, checked=run, **given)


def _remember_other_urls(
    snapshot: Snapshot, yesterday: Yesterday, tomorrow: Yesterday, in_doubt: set[int]
) -> None:
    """Note the URLs that were met and give no record, so that the next run knows them from new ones."""
    waiting = (
        entry.url
        for lane in snapshot.frontier.waiting()
        if lane.cause not in (Cause.RULE, Cause.OUTAGE, Cause.LOGIN_WALL, Cause.CONTROL)
        for entry in snapshot.frontier.entries(lane)
    )
    # What was not there today may be tomorrow.
    answered = (
        visit.url
        for visit in snapshot.log
        if (visit.is_answered and visit.obstacle is not Obstacle.LIMIT) or visit.finding is Finding.COPY
    )
    met = set(map(tomorrow.key_of, chain(waiting, answered)))
    met.difference_update(tomorrow.pages, yesterday.entity_keys, in_doubt)
    recent = {key: run for key, run in yesterday.met.items() if run > tomorrow.run - _FORGOTTEN_AFTER}
    tomorrow.met = recent | dict.fromkeys(met, tomorrow.run)


def _remember_paths(snapshot: Snapshot, tomorrow: Yesterday) -> None:
    """Add the pages that first linked to a list, such as an index of categories: a new list will show there."""
    lists = {key for key, page in tomorrow.pages.items() if not page.template}
    for check in logged_checks(snapshot.store):
        linked = lists.intersection(teaser.key for teaser in unpack_teasers(check.teasers))
        if linked and check.state == State.OTHER:
            lists -= linked
            tomorrow.pages.setdefault(
                tomorrow.key_of(check.url), Known(check.url, check.request, check.slot, tomorrow.run)
            )


def judge_signals(yesterday: Yesterday, today: Today, tomorrow: Yesterday) -> None:
    volatile = today.volatile()
    proven, disproven = set(yesterday.proven), set(yesterday.disproven)
    for pages in pages_by_site(yesterday).values():
        plan = SitePlan(pages, yesterday, today, ())
        proven |= {
            signal.name for signal in SIGNALS if plan.has_shown_change(signal) and signal in plan.trusted
        }
        disproven.update([VALIDATORS] * (not plan.trusts_validators))
        for key, check in plan.checks.items():
            if (
                check.state == State.READ
                and shows_change(check, volatile)
                and key in today.spoken[Errand.DATE] - today.flagged[Errand.DATE]
            ):
                disproven.add(Errand.DATE.name)
    tomorrow.sweeping = sorted(today.sweeping())
    tomorrow.proven, tomorrow.disproven, tomorrow.volatile = map(
        sorted, (proven - disproven, disproven, volatile)
    )


def _of_unread_pages(plan: SitePlan, yesterday: Yesterday, today: Today) -> Coverage:
    unread = plan.entities - {key for key, check in plan.checks.items() if not check.is_unread}
    audited = sum(check.is_of_entity or check.state == State.GONE for check in plan.audits.values())
    if any(map(today.listed_price, unread)):
        # The pages that proved the lists' prices are the sample of those that took them.
        audited += sum(check.errand in SIGNALS for check in plan.checks.values())
    coverage = Coverage(REFRESHED, skipped=len(unread), audited=audited, audit_finds=len(plan.finds))
    if unread:
        example = yesterday.pages[min(unread)]
        pattern = next(iter(yesterday.wrapper_of(example.template).patterns), "/{**}")
        coverage.not_followed = [NotFollowed(pattern, len(unread), audited, example.url)]
    return coverage


def _add_from_the_crawl(coverage: Coverage, of_crawl: Coverage) -> None:
    coverage.controls, coverage.missing_fields = of_crawl.controls, of_crawl.missing_fields
    coverage.doubts += filter(is_of_the_table, of_crawl.doubts)


def refresh_coverage(
    yesterday: Yesterday, today: Today, tomorrow: Yesterday, comparison: Comparison, account: Coverage
) -> Coverage:
    """Return a refresh's account, and give `tomorrow` the doubts that stand.

    The bound is on stale records of known entities. The crawl's own `account` speaks of what may be new.
    """
    sites, pages_of = {}, pages_by_site(yesterday)
    lasting = (
        account.doubts_by_site()
        if yesterday.needs_a_whole_crawl
        else [*yesterday.doubts, *comparison.unrecorded.doubts()]
    )
    tomorrow.carry_doubts(yesterday, list(dict.fromkeys((site, doubt) for site, doubt in lasting)))
    tomorrow.lost_fields = sorted(comparison.lost_fields)
    for site in {**pages_of, **comparison.counts, **dict(tomorrow.doubts)}:
        plan, counts = SitePlan(pages_of.get(site, {}), yesterday, today, ()), comparison.counts[site]
        coverage = sites[site] = _of_unread_pages(plan, yesterday, today)
        coverage.found, coverage.changes = counts["records"], sum(counts[kind] for kind in KINDS)
        coverage.doubts = [
            *_doubts(plan, counts["unsettled"], comparison),
            *(doubt for of_site, doubt in tomorrow.doubts if of_site == site),
        ]
        _add_from_the_crawl(coverage, account.sites.get(site, Coverage(REFRESHED)))
        if not coverage.doubts:
            coverage.bound = most_missed(
                coverage.skipped, coverage.audited, min(len(plan.finds), coverage.audited)
            )
    return Coverage.of_sites(REFRESHED, sites)


def _doubts(plan: SitePlan, unsettled: int, comparison: Comparison) -> Iterator[str]:
    if unsettled or not plan.is_answering:
        yield (
            f"{unsettled:,} records could not be checked, since their pages answered with an error or another page, as in "
            "an outage or a block. They are kept as they were, and the next run asks again. A longer DOWNLOAD_DELAY may help."
        )
    elif failed := plan.failed_lists:
        yield f"{len(failed):,} lists, such as {failed[0]}, could not be read, so new pages may be missing. Run the crawl again."
    if failed := plan.failed_additions:
        yield f"{len(failed):,} new pages, such as {failed[0]}, failed or were too large to read, and have no record. The next run asks again."
    if names := ", ".join(sorted(comparison.lost_fields)):
        yield f"The pages no longer show {names} as they did, so those values are null. Give new values in SITECLUSTER_EXAMPLES."
