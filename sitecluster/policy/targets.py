"""What a focused crawl is after, and which templates that is on a site."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import log1p
from statistics import mean

from sitecluster.model.ids import TEMPLATE_ID
from sitecluster.model.templates import SiteModel
from sitecluster.policy.rules import UrlRule, parse_rule
from sitecluster.policy.visits import Finding, Visit

_NEAR = 0.7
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


def near_templates(model: SiteModel, wanted: Collection[str]) -> set[str]:
    """Templates so like a wanted one that they may be the same entity in another dress."""
    scripts = {t.id: {term for term, share in t.structure.items() if share >= 0.9} for t in model.templates}
    scripts = {template: terms for template, terms in scripts.items() if terms}
    spread: dict[str, int] = defaultdict(int)
    for terms in scripts.values():
        for term in terms:
            spread[term] += 1
    own = {
        t: {term for term in terms if spread[term] <= max(2, len(scripts) / 3)}
        for t, terms in scripts.items()
    }
    return {
        other
        for other, terms in own.items()
        for template in wanted
        if other not in wanted
        and len(terms & own.get(template, set())) > _NEAR * max(len(own.get(template, ())), 5)
    }


def entity_templates(visits: Sequence[Visit], known_urls: Mapping[str, int]) -> set[str]:
    """Templates with many pages that each have text of their own, a URL of their own, and a list above."""
    by_template = defaultdict(list)
    for visit in visits:
        if visit.template and visit.is_page and visit.finding not in (Finding.COPY, Finding.WALL):
            by_template[visit.template].append(visit)
    scores = {}
    for template, pages in by_template.items():
        number = max(len(pages), known_urls.get(template, 0))
        own = [visit for visit in pages if visit.finding in (Finding.FRESH, Finding.DISTINCT)]
        if number < _MIN_ENTITY_PAGES or len(own) < 2:
            continue
        content = mean(visit in own for visit in pages[:50]) * (1 + log1p(mean(visit.words for visit in own)))
        lone = mean(visit.lone for visit in own)
        listed = mean(visit.listed_with > 0 and visit.parent != template for visit in own)
        scores[template] = log1p(number) * content * (0.2 + lone) * (0.3 + listed)
    best = max(scores.values(), default=0)
    return {template for template, score in scores.items() if score >= best * 0.45}
