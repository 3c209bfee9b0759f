"""What changed between two models of a site. Ids and the wording of patterns do not count."""

from collections.abc import Iterator
from typing import NamedTuple

from sitecluster.model.model import Model, site_models
from sitecluster.model.templates import SiteModel, Template
from sitecluster.urls.parsing import split_url

_ALWAYS, _HARDLY = 0.97, 0.03
_MIN_URLS = 3
_SHOWN_TERMS = 4


class Change(NamedTuple):
    kind: str
    site: str
    template: str
    detail: str


def _present(site: SiteModel) -> list[Template]:
    """A model carries over the templates that its crawl never met; they have no URLs."""
    return [template for template in site.templates if template.urls]


def _script(template: Template) -> set[str]:
    return {term for term, share in template.structure.items() if share >= _ALWAYS}


def _knowing(url: str, site: SiteModel) -> list[Template]:
    """The templates that a URL could be of: all whose patterns match it."""
    parts = split_url(url)
    names = {match.template for pattern, match in site.ordered_patterns if match and pattern.matches(parts)}
    return [template for template in _present(site) if template.id in names]


def _counterparts(template: Template, other: SiteModel) -> list[Template]:
    urls = [*template.examples, *(match.example for match in template.patterns if match.example)]
    found = {known.id: known for url in urls for known in _knowing(url, other)}
    script = _script(template)
    for known in _present(other) if script and not found else ():
        if len(script & _script(known)) >= 0.9 * len(script | _script(known)):
            found[known.id] = known
    return list(found.values())


def _lost_terms(template: Template, others: list[Template]) -> list[str]:
    """What every page of a template has and, of the others, not even the most like it."""
    seen = [other for other in others if other.pages]
    if not template.pages or not seen or (template.pages < _MIN_URLS and template.urls > template.pages):
        return []
    lost = [[term for term in _script(template) if other.structure.get(term, 0) <= _HARDLY] for other in seen]
    nearest = seen[lost.index(min(lost, key=len))]
    everywhere = set.intersection(*map(set, lost))
    if nearest.pages < _MIN_URLS and nearest.urls > nearest.pages:
        return []
    # Two crawls may cut one template differently; a term that a sibling has is not lost.
    terms = min(lost, key=len) if len(min(lost, key=len)) > len(_script(template)) / 3 else everywhere
    return sorted(terms, key=lambda term: (">" in term, len(term), term))


def _one_way(ours: SiteModel, theirs: SiteModel, word: str, verb: str) -> Iterator[Change]:
    for template in _present(ours):
        patterns = ", ".join(match.pattern for match in template.patterns[:3])
        others = _counterparts(template, theirs)
        if not others:
            yield Change(f"template {word}", ours.site, template.id, f"{patterns} ({template.urls:,} URLs)")
            continue
        for match in template.patterns:
            if (
                match.example
                and match.urls >= min(_MIN_URLS, template.urls)
                and not _knowing(match.example, theirs)
            ):
                yield Change(
                    f"pattern {word}", ours.site, template.id, f"{match.pattern} ({match.urls:,} URLs)"
                )
        if lost := _lost_terms(template, others):
            more = f" and {len(lost) - _SHOWN_TERMS} more" * (len(lost) > _SHOWN_TERMS)
            yield Change(
                "structure changed",
                ours.site,
                template.id,
                f"{patterns} {verb} {', '.join(lost[:_SHOWN_TERMS])}{more}",
            )


def changes(old: Model, new: Model) -> list[Change]:
    before, after = site_models(old), site_models(new)
    if len(before) == len(after) == 1:
        # A site that moved to another host or port is still the one that the user means.
        before = dict(zip(after, before.values(), strict=True))
    found: list[Change] = []
    for site in sorted(before.keys() | after.keys()):
        was, now = (models.get(site, SiteModel(site, [], [])) for models in (before, after))
        found += [*_one_way(was, now, "vanished", "lost"), *_one_way(now, was, "appeared", "gained")]
    return found
