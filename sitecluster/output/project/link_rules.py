"""The link rules of a generated spider: the patterns of the entities, and of the pages that led to them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice

from sitecluster.output.results import Results
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Visit
from sitecluster.steering.queue.frontier import Frontier
from sitecluster.urls.parsing import split_url
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import SLUG

_URLS_OF_A_LANE = 20
_PLAINER = {
    "^(?:https?://[^/?#]+)?": "://[^/]+",
    "/?(?:[?#]|;[^/;=]+=[^/]*(?:[?#]|$)|$)": "/?([?;#]|$)",
    "[^/?#]": "[^/?]",
    "[0-9]": r"\d",
}


@dataclass
class LinkRules:
    start_urls: list[str]
    entities: dict[str, list[str]]
    """Regexes, by template."""
    paths: list[str]
    needless_parameters: str
    """A regex for the parameters that the crawl met and that no page on the way to an entity had: sorting, filters and traps."""
    sitemaps: list[str]
    """Those that led to entities."""
    out_of_reach: int
    """Entities that only other files led to."""


def _plainer(regex: str) -> str:
    """As a person would write it. A `LinkExtractor` sees only absolute URLs without fragments."""
    for exact, plain in _PLAINER.items():
        regex = regex.replace(exact, plain)
    return regex


def _regexes(visits: Iterable[tuple[SitePolicy, Visit]], is_one_site: bool) -> list[str]:
    found: dict[str, re.Pattern[str]] = {}
    for policy, visit in visits:
        if not any(regex.search(visit.url) for regex in found.values()):
            url = split_url(visit.url)
            learned = policy.model.first_pattern(url)[0] if policy.model else None
            if learned and len(learned.segments) > 1 and "|" in learned.segments[-1]:
                # A list of today's categories would leave out tomorrow's.
                learned = replace(learned, segments=(*learned.segments[:-1], SLUG))
            regex = (learned or Pattern(Shape.rough(url).steps)).regex("" if is_one_site else url.site)
            regex = plain if re.search(plain := _plainer(regex), visit.url) else regex
            found[regex] = re.compile(regex)
    return sorted(found)


def _leading_buckets(wanted: list[Visit], by_bucket: Mapping[int, list[Visit]]) -> set[int]:
    """Return the buckets whose pages led to wanted ones, at any distance."""
    leading: set[int] = set()
    waiting = list(wanted)
    while waiting:
        if (trail := waiting.pop().trail) and trail[0] not in leading:
            leading.add(trail[0])
            waiting += [visit for visit in by_bucket[trail[0]] if visit.new_links]
    return leading


def _start_urls(visits: Iterable[Visit], paths: list[Visit]) -> list[str]:
    starts = [visit for visit in visits if not visit.trail and visit.is_page]
    # A list that the crawl first met on an example may be out of the start pages' reach.
    openers = {visit.trail[0] for visit in paths if len(visit.trail) == 1}
    needed = [visit for visit in starts if not visit.is_example or visit.bucket in openers]
    return list(
        dict.fromkeys(visit.url for visit in sorted(needed or starts, key=lambda visit: visit.is_example))
    )


def _needless_parameters(frontier: Frontier, visits: Iterable[Visit], needed: list[Visit]) -> str:
    waiting = (
        entry.url for lane in frontier.waiting() for entry in islice(frontier.entries(lane), _URLS_OF_A_LANE)
    )
    met = {name for url in (*waiting, *(visit.url for visit in visits)) for name in split_url(url).names}
    needless = sorted(met.difference(*(split_url(visit.url).names for visit in needed)))
    spelled = "|".join(
        dict.fromkeys(re.sub(r"\d+", r"\\d+", re.escape(re.split(r"\[|%5B", name)[0])) for name in needless)
    )
    return spelled and rf"[?&](?:{spelled})(?:[=&\[]|%5B|$)"


def _sitemaps(wanted: list[Visit], by_bucket: Mapping[int, list[Visit]]) -> tuple[list[str], int]:
    """Return the sitemaps that led to entities, and how many entities only other files led to."""
    sitemaps, out_of_reach = list[str](), 0
    for bucket, count in Counter(visit.trail[0] for visit in wanted if visit.trail).items():
        if by_bucket[bucket] and not any(visit.is_page for visit in by_bucket[bucket]):
            found = [visit.url for visit in by_bucket[bucket] if split_url(visit.url).path.endswith(".xml")]
            sitemaps += found
            out_of_reach += 0 if found else count
    return sitemaps, out_of_reach


def link_rules(results: Results, entities: Collection[str], apis: Collection[str] = ()) -> LinkRules:
    """`apis` are the addresses, without a query, that the spider pages by other means."""
    policy_of: dict[Visit, SitePolicy] = {}
    by_bucket, by_template = defaultdict(list), defaultdict(list)
    for policy, visit in results.visits():
        if visit.is_answered and visit.url.partition("?")[0] not in apis:
            policy_of[visit] = policy
            by_bucket[visit.bucket].append(visit)
    wanted = [visit for visit in policy_of if visit.url in entities]
    for visit in wanted:
        by_template[visit.template or ""].append(visit)
    leading = _leading_buckets(wanted, by_bucket)
    others = (visit for visit in policy_of if visit.url not in entities)
    paths = [visit for visit in others if visit.bucket in leading and visit.is_page and visit.trail]
    is_one_site = len({visit.site for visit in wanted + paths}) == 1

    def regexes(visits: list[Visit]) -> list[str]:
        return _regexes(((policy_of[visit], visit) for visit in visits), is_one_site)

    return LinkRules(
        _start_urls(policy_of, paths),
        {template: regexes(visits) for template, visits in by_template.items()},
        regexes(paths),
        _needless_parameters(results.snapshot.frontier, policy_of, wanted + paths),
        *_sitemaps(wanted, by_bucket),
    )
