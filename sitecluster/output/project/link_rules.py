"""The link rules of a generated spider: the patterns of the entities, and of the pages that led to them."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import islice

from sitecluster.output.results import Results
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Visit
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


def link_rules(results: Results, entities: Collection[str], apis: Collection[str] = ()) -> LinkRules:
    """`apis` are the addresses, without a query, that the spider pages by other means."""
    answered = ((policy, visit) for policy, visit in results.visits() if visit.is_answered)
    visits = [(policy, visit) for policy, visit in answered if visit.url.partition("?")[0] not in apis]
    by_bucket = defaultdict(list)
    for _, visit in visits:
        by_bucket[visit.bucket].append(visit)
    wanted = [(policy, visit) for policy, visit in visits if visit.url in entities]
    leading: set[int] = set()
    waiting = [visit for _, visit in wanted]
    while waiting:
        if (trail := waiting.pop().trail) and trail[0] not in leading:
            leading.add(trail[0])
            waiting += [visit for visit in by_bucket[trail[0]] if visit.new_links]
    paths = [
        (p, v) for p, v in visits if v.bucket in leading and v.is_page and v.trail and v.url not in entities
    ]
    starts = [visit for _, visit in visits if not visit.trail and visit.is_page]
    # A list that the crawl first met on an example may be out of the start pages' reach.
    openers = {visit.trail[0] for _, visit in paths if len(visit.trail) == 1}
    needed = [visit for visit in starts if not visit.example or visit.bucket in openers]
    is_one_site = len({visit.site for _, visit in wanted + paths}) == 1
    by_template = defaultdict(list)
    for policy, visit in wanted:
        by_template[visit.template or ""].append((policy, visit))
    frontier = results.snapshot.frontier
    waiting_urls = (
        entry.url for lane in frontier.waiting() for entry in islice(frontier.entries(lane), _URLS_OF_A_LANE)
    )
    met = {
        name for url in (*waiting_urls, *(visit.url for _, visit in visits)) for name in split_url(url).names
    }
    needless = sorted(met - {name for _, visit in wanted + paths for name in split_url(visit.url).names})
    spelled = "|".join(
        dict.fromkeys(re.sub(r"\d+", r"\\d+", re.escape(re.split(r"\[|%5B", name)[0])) for name in needless)
    )
    files = {bucket: own for bucket, own in by_bucket.items() if not any(visit.is_page for visit in own)}
    listing = Counter(visit.trail[0] for _, visit in wanted if visit.trail and visit.trail[0] in files)
    sitemaps = [
        visit.url
        for bucket in listing
        for visit in files[bucket]
        if split_url(visit.url).path.endswith(".xml")
    ]
    return LinkRules(
        list(dict.fromkeys(visit.url for visit in sorted(needed or starts, key=lambda v: v.example))),
        {template: _regexes(own, is_one_site) for template, own in by_template.items()},
        _regexes(paths, is_one_site),
        spelled and rf"[?&](?:{spelled})(?:[=&\[]|%5B|$)",
        sitemaps,
        sum(
            count
            for bucket, count in listing.items()
            if not any(visit.url in sitemaps for visit in files[bucket])
        ),
    )
