"""A crawl's learned skips and ignorable parameters, as rules that the user can keep."""

from dataclasses import replace

from sitecluster.engine.snapshot import Snapshot
from sitecluster.frontier.lanes import Cause
from sitecluster.policy.rules_file import format_rules
from sitecluster.urls.parsing import Url, split_url

_MAX_SKIPS = 500


def learned_skips(snapshot: Snapshot) -> list[tuple[str, str, bool]]:
    """Each skip's pattern and evidence, and whether the pattern spares every useful page that was seen."""
    frontier, sites = snapshot.frontier, snapshot.sites
    skips: dict[str, tuple[str, str, bool]] = {}
    paying: dict[str, list[Url]] = {}
    for lane in sorted(frontier.waiting(), key=lambda lane: (-frontier.size(lane), lane.id)):
        policy, reason = sites.owner(lane.bucket), snapshot.reason_of(lane)
        pattern = policy.narrow_pattern_of(lane.bucket)
        text = replace(pattern, site=policy.site if len(sites) > 1 else "").text
        if reason and reason.cause is Cause.LEARNED and text not in skips and len(skips) < _MAX_SKIPS:
            if policy.site not in paying:
                paying[policy.site] = list(map(split_url, policy.paying_urls()))
            skips[text] = text, reason.sentence, not any(map(pattern.matches, paying[policy.site]))
    return list(skips.values())


def learned_rules(snapshot: Snapshot) -> str:
    parameters = [
        ((policy.site if len(snapshot.sites) > 1 else "") + scope, what[1:])
        for policy in snapshot.sites
        for scope, what in policy.keys.ignored
        if what.startswith("?")
    ]
    return format_rules(learned_skips(snapshot), parameters)
