"""A crawl's learned skips and ignorable parameters, as rules that the user can keep."""

from dataclasses import replace

from sitecluster.frontier.lanes import Cause
from sitecluster.frontier.snapshot import Snapshot
from sitecluster.policy.rules_file import format_rules

_MAX_SKIPS = 500


def learned_skips(snapshot: Snapshot) -> list[tuple[str, str, bool]]:
    """Each skip's pattern and evidence, and whether the pattern spares every useful page that was seen."""
    frontier, sites = snapshot.frontier, snapshot.sites
    skips: dict[str, tuple[str, str, bool]] = {}
    for lane in sorted(frontier.parked, key=lambda lane: -frontier.size(lane)):
        policy, reason = sites.owner(lane.bucket), snapshot.reason_of(lane)
        pattern = policy.narrow_pattern_of(lane.bucket)
        text = replace(pattern, site=policy.site if len(sites) > 1 else "").text
        if reason and reason.cause is Cause.LEARNED and text not in skips and len(skips) < _MAX_SKIPS:
            skips[text] = text, reason.sentence, policy.spares_the_useful(pattern)
    return list(skips.values())


def learned_rules(snapshot: Snapshot) -> str:
    parameters = [
        ((policy.site if len(snapshot.sites) > 1 else "") + scope, name)
        for policy in snapshot.sites
        for scope, name in policy.ignored_parameters
    ]
    return format_rules(learned_skips(snapshot), parameters)
