"""What a finished run hands to the next, and how complete its refresh was."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

from sitecluster.engine.snapshot import Snapshot
from sitecluster.output.records.changes import Comparison
from sitecluster.policy.visits import Finding
from sitecluster.refresh.plan import SitePlan
from sitecluster.refresh.refresher import pages_by_site
from sitecluster.refresh.today import (
    SIGNALS,
    VALIDATORS,
    Errand,
    State,
    Today,
    logged_checks,
    shows_change,
)
from sitecluster.refresh.yesterday import Known, Yesterday, pack_teasers, unpack_teasers
from sitecluster.urls.parsing import key_of
from sitecluster.verify.bounds import most_missed
from sitecluster.verify.coverage import Coverage, NotFollowed

# A URL that no link has named for this many runs is forgotten, so that the memory does not grow.
_FORGOTTEN_AFTER = 5
KINDS = ("added", "changed", "removed")


def remember_pages(
    snapshot: Snapshot, yesterday: Yesterday, tomorrow: Yesterday, aliases: Mapping[int, int]
) -> None:
    """`tomorrow` has its entities. Give it their requests and teasers, the pages that lead to them, and all other URLs."""
    pages, store = tomorrow.pages, snapshot.store
    moves = {key_of(c.url): key_of(c.moved_to) for c in logged_checks(store) if c.moved_to}
    others = {**yesterday.aliases, **aliases, **moves}
    tomorrow.aliases = {
        key: end
        for key, to in others.items()
        if key not in pages and (end := others.get(to, to) if to not in pages else to) in pages
    }
    pages |= {key: page for key, page in yesterday.pages.items() if not page.template and key not in pages}

    def of_entities(packed: str, own: int) -> str:
        teasers = (
            t._replace(key=entity)
            for t in unpack_teasers(packed)
            if (entity := tomorrow.entity_at(t.key)) and entity != own
        )
        return pack_teasers(dict.fromkeys(teasers))

    for check in logged_checks(store):
        key = key_of(check.url)
        page = pages.get(key)
        if check.state in (State.GONE, State.MOVED) and page and not page.template:
            del pages[key]
        elif check.state in (State.OTHER, State.NEW) or check.is_of_entity:
            teasers = of_entities(check.teasers, key)
            # A list that shows nothing today may be a block page.
            if page is None and not teasers and not check.is_index:
                continue
            page = page or Known(check.url, "")
            pages[key] = replace(
                page,
                request=check.request or page.request,
                slot=check.slot,
                checked=tomorrow.run,
                teasers=teasers or page.teasers,
                is_index=check.is_index or page.is_index,
                validators=check.validators or page.validators,
            )
    _remember_paths(snapshot, tomorrow)
    for key, page in list(pages.items()):
        pages[key] = replace(page, teasers=of_entities(page.teasers, key))
    tomorrow.met = {key: run for key, run in yesterday.met.items() if run > tomorrow.run - _FORGOTTEN_AFTER}
    waiting = (
        entry.url
        for lane in snapshot.frontier.waiting()
        if lane.placement.reason is None or lane.placement.reason.cause != "rule"
        for entry in snapshot.frontier.entries(lane)
    )
    # What was not there today may be tomorrow.
    answered = (visit.url for visit in snapshot.log if visit.is_answered or visit.finding is Finding.COPY)
    removed = {key for key, page in yesterday.pages.items() if page.template}
    tomorrow.met |= {
        key: tomorrow.run
        for urls in (waiting, answered)
        for url in urls
        if (key := key_of(url)) not in pages and key not in removed
    }


def _remember_paths(snapshot: Snapshot, tomorrow: Yesterday) -> None:
    """Add the pages that first linked to a list, such as an index of categories: a new list will show there."""
    lists = {key for key, page in tomorrow.pages.items() if not page.template}
    for check in logged_checks(snapshot.store):
        linked = lists.intersection(teaser.key for teaser in unpack_teasers(check.teasers))
        if linked and check.state == State.OTHER:
            lists -= linked
            tomorrow.pages.setdefault(
                key_of(check.url), Known(check.url, check.request, check.slot, tomorrow.run)
            )


def judge_signals(yesterday: Yesterday, today: Today, tomorrow: Yesterday) -> None:
    volatile = today.volatile()
    proven, disproven = set(yesterday.proven), set(yesterday.disproven)
    for pages in pages_by_site(yesterday).values():
        plan = SitePlan(pages, yesterday, today, ())
        proven |= {
            signal.name for signal in SIGNALS if plan.has_shown_change(signal) and signal in plan.trusted
        }
        for key, check in plan.checks.items():
            if check.state == State.READ and shows_change(check, volatile):
                if check.validators and check.validators == pages[key].validators:
                    disproven.add(VALIDATORS)
                if key in today.spoken[Errand.DATE] - today.flagged[Errand.DATE]:
                    disproven.add(Errand.DATE.name)
    tomorrow.proven, tomorrow.disproven, tomorrow.volatile = (
        sorted(proven - disproven),
        sorted(disproven),
        sorted(volatile),
    )


def refresh_coverage(
    yesterday: Yesterday, today: Today, tomorrow: Yesterday, comparison: Comparison
) -> Coverage:
    sites = {}
    for site, pages in pages_by_site(yesterday).items():
        plan, counts = SitePlan(pages, yesterday, today, ()), comparison.counts.get(site, Counter())
        skipped = len(plan.entities - plan.checks.keys())
        audited = sum(check.is_of_entity or check.state == State.GONE for check in plan.audits.values())
        coverage = sites[site] = Coverage(
            "changes", sum(counts[kind] for kind in KINDS), skipped, 0, audited, len(plan.finds)
        )
        if skipped:
            example = pages[min(plan.entities - plan.checks.keys())]
            patterns = (
                text
                for own in yesterday.wrappers
                if own.template == example.template
                for text in own.patterns
            )
            coverage.not_followed = [NotFollowed(next(patterns, "/{**}"), skipped, audited, example.url)]
        coverage.doubts = list(_doubts(plan, skipped, counts["unsettled"], tomorrow, comparison))
        if plan.is_answering and 2 * counts["unsettled"] <= len(plan.entities & plan.checks.keys()):
            coverage.bound = (
                most_missed(skipped, audited, min(len(plan.finds), audited)) + counts["unsettled"]
            )
    return Coverage.of_sites("changes", sites)


def _doubts(
    plan: SitePlan, skipped: int, unsettled: int, tomorrow: Yesterday, comparison: Comparison
) -> Iterator[str]:
    settle = "To fetch every entity, add its pattern to SITECLUSTER_KEEP."
    if unsettled or not plan.is_answering:
        yield (
            f"{unsettled:,} entities answered with an error or another page, as in an outage or a block. Their records "
            "are kept as they were, and the next run asks again. A longer DOWNLOAD_DELAY may help."
        )
    elif skipped and plan.finds:
        yield f"The audit found {len(plan.finds):,} change that no signal had shown, so there may be more. {settle}"
    elif skipped and not set(tomorrow.proven) & {signal.name for signal in plan.trusted}:
        yield f"No change has yet shown in a list or a sitemap date, so it is not known that one would. {settle}"
    for names, why in (
        (comparison.volatile, "change on most pages from run to run, as counters do"),
        (comparison.lost_fields, "can no longer be found as they were"),
    ):
        if names:
            yield f"The fields {', '.join(sorted(names))} {why}, so they count as no change. Name the wanted fields in SITECLUSTER_EXAMPLES."
