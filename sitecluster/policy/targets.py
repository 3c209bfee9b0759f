"""What a focused crawl is after, and which templates that is on a site."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import log1p
from statistics import mean

from sitecluster.model.ids import TEMPLATE_ID
from sitecluster.model.templates import SiteModel, Template
from sitecluster.policy.rules import UrlRule, parse_rule
from sitecluster.policy.visits import Finding, Visit
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.tokens import HEX, kind

_NEAR, _KIN = 0.8, 0.3
_NEAR_WORTH, KIN_WORTH = 0.05, 0.5
_MIN_ENTITY_PAGES = 5


@dataclass(frozen=True)
class Targets:
    examples: tuple[str, ...] = ()
    patterns: tuple[UrlRule, ...] = ()
    ids: tuple[str, ...] = ()
    items: bool = False
    auto: bool = False

    @classmethod
    def parse(cls, entries: Sequence[str]) -> "Targets":
        examples = tuple(entry for entry in entries if entry.lower().startswith(("http://", "https://")))
        ids = tuple(entry for entry in entries if TEMPLATE_ID.fullmatch(entry))
        patterns = (parse_rule(entry) for entry in entries if entry not in (*examples, *ids, "items", "auto"))
        return cls(examples, tuple(patterns), ids, "items" in entries, "auto" in entries)


def near_templates(model: SiteModel, wanted: Collection[str]) -> dict[str, float]:
    """Templates that may be a wanted one in another dress, with what a page of each is worth."""
    seen = [template for template in model.templates if template.structure]
    spread: Counter[str] = Counter()
    for template in seen:
        spread.update(template.structure)

    def likeness(ours: Template, theirs: Template) -> float:
        """How much of our markup they have, the site's frame aside."""
        shared = total = 0.0
        for term, share in ours.structure.items():
            their_share = theirs.structure.get(term, 0)
            elsewhere = (spread[term] - share - their_share) / max(1, len(seen) - 2)
            weight = share * (1 - elsewhere) ** 2 * (share >= 0.5)
            shared, total = shared + weight * min(1, their_share / max(share, 0.01)), total + weight
        return shared / total if total else 0.0

    def carved_from(ours: Template, theirs: Template) -> bool:
        patterns = [
            pattern for pattern, match in model.ordered_patterns if match and match.template == theirs.id
        ]
        return any(pattern.matches(split_url(url)) for url in ours.examples for pattern in patterns)

    targets = [template for template in seen if template.id in wanted]
    others = [template for template in seen if template.id not in wanted]
    # A few pages can split a template. If the example fell in the smaller part, the rest is wanted too.
    kin = [
        other
        for other in others
        if 2 * other.pages >= sum(target.pages for target in targets)
        and any(carved_from(target, other) and likeness(target, other) >= _KIN for target in targets)
    ]
    near = {
        other.id: _NEAR_WORTH
        for other in others
        if any(
            max(likeness(t, other), likeness(other, t) * (other.pages >= 3)) >= _NEAR
            for t in (*targets, *kin)
        )
    }
    return near | {template.id: KIN_WORTH for template in kin}


def _views(pages: Sequence[Visit]) -> set[Visit]:
    """Pages about the page that links to them, such as its history or its edit form."""
    urls = [split_url(visit.url) for visit in pages]
    named = {
        (visit.template, url.segments[-1])
        for visit, url in zip(pages, urls, strict=True)
        if url.segments and not url.params and not kind(url.segments[-1])
    }

    def is_view(visit: Visit, url: Url) -> bool:
        values = [value for _, value in url.params]
        if visit.parent == visit.template:
            return False
        if any((visit.parent, value) in named for value in values):
            return True
        repeats_name = any((visit.parent, name) in named for name in url.segments[-1:])
        return (len(values) > 1 or repeats_name) and not any(map(kind, values))

    return {visit for visit, url in zip(pages, urls, strict=True) if is_view(visit, url)}


def _has_own_url(visit: Visit) -> bool:
    """A template's links to itself with parameters are its filters and pages."""
    values = [value for _, value in split_url(visit.url).params]
    return not values or (visit.parent != visit.template and (visit.lone or HEX in map(kind, values)))


def entity_templates(visits: Sequence[Visit], known_urls: Mapping[str, int]) -> set[str]:
    """Templates with many pages that each have text of their own, a URL of their own, and a list above."""
    by_template = defaultdict(list)
    for visit in visits:
        if visit.template and visit.is_page and visit.finding not in (Finding.COPY, Finding.WALL):
            by_template[visit.template].append(visit)
    views = _views([visit for pages in by_template.values() for visit in pages[:200]])
    scores = {}
    for template, pages in by_template.items():
        number = max(len(pages), known_urls.get(template, 0))
        own = [visit for visit in pages if visit.finding in (Finding.FRESH, Finding.DISTINCT)]
        if number < _MIN_ENTITY_PAGES or len(own) < 2:
            continue
        content = mean(visit in own for visit in pages[:50]) * (1 + log1p(mean(visit.words for visit in own)))
        lone = mean(map(_has_own_url, own[:200]))
        listed = mean(visit.listed_with > 0 and visit.parent != template for visit in own)
        scores[template] = log1p(number) * content * (0.2 + lone) * (0.3 + listed)
        scores[template] *= 1 - 0.8 * mean(visit in views for visit in pages[:200])
    best = max(scores.values(), default=0)
    return {template for template, score in scores.items() if score >= best * 0.45}
