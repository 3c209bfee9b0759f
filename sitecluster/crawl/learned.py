"""A crawl's learned skips and ignorable parameters, as rules that the user can keep."""

from sitecluster.crawl.frontier import Frontier
from sitecluster.crawl.probing import reason_of
from sitecluster.errors import InputError
from sitecluster.model.patterns import Pattern, parse_pattern
from sitecluster.policy.groups import BucketState
from sitecluster.policy.keys import ANYWHERE
from sitecluster.policy.rules_file import format_rules
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import USEFUL
from sitecluster.terms.tokens import INT
from sitecluster.terms.urls import Url, split_url

_MAX_SKIPS = 500


def _pattern_text(state: BucketState, site: str) -> str:
    named = state.pattern.partition("?")[2]
    names = [name.replace(INT, "*") for name in state.bucket.names if name not in named]
    return site + state.pattern + ("&" if named and names else "?" if names else "") + "&".join(names)


def _spares_the_useful(pattern: Pattern, policy: SitePolicy, urls: list[Url]) -> bool:
    visits = [visit for visit, url in zip(policy.visits, urls, strict=True) if pattern.matches(url)]
    if policy.mode != "focus":
        return sum(visit.finding in USEFUL for visit in visits) <= max(1, len(visits) / 8)
    states = (policy.states[visit.bucket] for visit in visits if visit.bucket in policy.states)
    return not any(state.chain[-1].all_hits or state.chain[-1].all_leads for state in states)


def learned_skips(frontier: Frontier) -> list[tuple[str, str, bool]]:
    """Each skip's pattern and evidence, and whether the pattern spares every useful page that was seen."""
    policies = frontier.sites.by_name.values()
    skips: dict[str, tuple[str, str, bool]] = {}
    urls: dict[str, list[Url]] = {}
    for lane in sorted(frontier.lanes.parked, key=lambda lane: (-lane.count, lane.id)):
        policy = lane.policy
        text = _pattern_text(lane.state, policy.site if len(policies) > 1 else "")
        if text in skips or policy.mode == "sample" or len(skips) >= _MAX_SKIPS:
            continue
        try:
            pattern = parse_pattern(text)
        except InputError:
            continue
        if policy.site not in urls:
            urls[policy.site] = [split_url(visit.url) for visit in policy.visits]
        skips[text] = text, reason_of(lane), _spares_the_useful(pattern, policy, urls[policy.site])
    return list(skips.values())


def learned_rules(frontier: Frontier) -> str:
    policies = frontier.sites.by_name.values()
    parameters = [
        ((policy.site if len(policies) > 1 else "") + scope, what[1:])
        for policy in policies
        for scope, what in policy.keys.ignored
        if what.startswith("?") and (scope == ANYWHERE or what[1:] not in policy.keys.ignored_everywhere)
    ]
    return format_rules(learned_skips(frontier), parameters)
