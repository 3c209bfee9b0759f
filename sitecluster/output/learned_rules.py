"""A crawl's learned skips and ignorable parameters, as rules that the user can keep."""

from collections.abc import Iterator
from dataclasses import replace

from sitecluster.steering.engine.snapshot import Snapshot
from sitecluster.steering.policy.rules_file import format_rules
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.queue.lanes import Cause
from sitecluster.urls.parsing import Url, split_url

_MAX_SKIPS = 500


def _needed_urls(snapshot: Snapshot, policy: SitePolicy) -> Iterator[Url]:
    """The pages that a later crawl must not skip: those that were wanted, and those of buckets that led to them."""
    for visit in snapshot.log:
        if visit.site == policy.site and visit.is_answered and not visit.is_recheck:
            tally = policy.state(visit.bucket).tally
            is_wanted = policy.wanted.is_target(visit) if policy.mode.seeks_targets else visit.is_useful
            if is_wanted or not visit.trail or (tally.finds > tally.found and visit.new_links):
                yield split_url(visit.url)


def learned_skips(snapshot: Snapshot) -> list[tuple[str, str, bool]]:
    """Each skip's pattern and evidence, and whether the pattern spares every needed page that was seen."""
    frontier, sites = snapshot.frontier, snapshot.sites
    skips: dict[str, tuple[str, str, bool]] = {}
    needed: dict[str, list[Url]] = {}
    for lane in sorted(frontier.waiting(), key=lambda lane: (-frontier.size(lane), lane.id)):
        policy, reason = sites.owner(lane.bucket), snapshot.reason_of(lane)
        if reason and reason.cause is Cause.LEARNED and len(skips) < _MAX_SKIPS:
            pattern = policy.pattern_for(split_url(policy.example_of(lane.bucket)))
            text = replace(pattern, site=policy.site if len(sites) > 1 else "").text
            if policy.site not in needed:
                needed[policy.site] = list(_needed_urls(snapshot, policy))
            if text not in skips:
                skips[text] = text, reason.sentence, not any(map(pattern.matches, needed[policy.site]))
    return list(skips.values())


def learned_rules(snapshot: Snapshot) -> str:
    parameters = {
        ((policy.site if len(snapshot.sites) > 1 else "") + scope.partition("?")[0], what[1:])
        for policy in snapshot.sites
        for scope, what in policy.keys.ignored
        if what[1:] in policy.keys.ignored_everywhere
    }
    return format_rules(learned_skips(snapshot), sorted(parameters))
