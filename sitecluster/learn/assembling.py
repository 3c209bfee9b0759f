"""Turning labels and fitted patterns into a site's model, with ids, counts and confidences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sitecluster.learn.matrix import Ints
from sitecluster.learn.naming import name_templates
from sitecluster.learn.patterns.fitting import UNKNOWN
from sitecluster.model.ids import inherit_ids, new_id
from sitecluster.model.templates import Match, SiteModel, Template
from sitecluster.urls.first_matches import NO_MATCH, Urls, first_matches, picked
from sitecluster.urls.patterns import Pattern

_EXAMPLES = 5
_MAX_ALIASES = 50
_UNCHECKED_CONFIDENCE = 0.8
"""The most that a pattern gets when no page's content has confirmed it."""


@dataclass
class Evidence:
    urls: Urls
    patterns: list[tuple[Pattern, int]]
    matches: Ints
    """For each URL, the first pattern that matches."""
    labels: Ints
    """The labels of the first URLs. The others take their pattern's."""
    pages: int = 0
    """How many of the first URLs had content."""
    structures: Sequence[dict[str, float]] = ()
    old_ids: Sequence[str | None] = ()
    """Those pages' templates in the previous model."""


def assemble(
    site: str, evidence: Evidence, previous: SiteModel | None = None
) -> tuple[SiteModel, Ints, Ints]:
    """The model, and for each URL the index of its template and of its rule, or -1."""
    pattern_labels = np.array([label for _, label in evidence.patterns] + [UNKNOWN])
    labels = pattern_labels[evidence.matches]
    agreeing = labels[: evidence.pages] == evidence.labels[: evidence.pages]
    labels[: len(evidence.labels)] = evidence.labels
    templates = _templates(site, evidence, labels)
    carried = _give_ids(site, templates, evidence, labels, previous)

    def count(matches: Ints) -> list[int]:
        return list(np.bincount(matches[matches != NO_MATCH], minlength=len(evidence.patterns)).tolist())

    checked = evidence.matches[: evidence.pages]
    counts = zip(count(evidence.matches), count(checked), count(checked[agreeing]), strict=True)
    rules: list[tuple[Pattern, Match | None]] = []
    positions = []
    rows = np.flatnonzero(labels == pattern_labels[evidence.matches])[::-1]
    first_rows = np.full(len(pattern_labels), -1)
    first_rows[evidence.matches[rows]] = rows
    for (pattern, label), (urls, tried, right), row in zip(
        evidence.patterns, counts, first_rows, strict=False
    ):
        positions.append(len(rules))
        if label in templates:
            confidence = round(_confidence(urls, tried, right), 3)
            example = picked(evidence.urls, [row])[0] if row >= 0 else ""
            match = Match(templates[label].id, pattern.text, pattern.regex(site), confidence, urls, example)
            rules.append((pattern, match))
        elif label == UNKNOWN:
            rules.append((pattern, None))
    first, last = _carried_rules(previous, carried, evidence) if previous else ([], [])
    order = sorted(templates, key=lambda label: (-templates[label].urls, templates[label].id))
    index_of = np.full(max(labels.max(initial=0), pattern_labels.max()) + 2, -1)
    index_of[order] = np.arange(len(order))
    lessons = previous.lessons if previous else {}
    model = SiteModel(site, [templates[label] for label in order] + carried, first + rules + last, lessons)
    name_templates(model.templates)
    rule_of = np.array([position + len(first) for position in positions] + [NO_MATCH])
    return model, index_of[labels], rule_of[evidence.matches]


def _confidence(urls: int, tried: int, right: int) -> float:
    if tried:
        return (right + 0.5) / (tried + 1)
    return _UNCHECKED_CONFIDENCE * urls / (urls + 1)


def _templates(site: str, evidence: Evidence, labels: Ints) -> dict[int, Template]:
    templates = {}
    by_label = np.argsort(
        labels.astype(np.int16 if labels.max(initial=0) < 1 << 15 else np.int64), kind="stable"
    )
    for rows in np.split(by_label, np.flatnonzero(np.diff(labels[by_label])) + 1):
        if not len(rows) or (label := int(labels[rows[0]])) == UNKNOWN:
            continue
        fetched = rows[rows < evidence.pages]
        shown = fetched if len(fetched) else rows
        spread = picked(evidence.urls, shown[:: 1 + len(shown) // 40])
        # Short URLs first: they are the ones without tracking and sorting parameters.
        plain = sorted(spread, key=lambda url: ("?" in url, len(url) // 16, url))
        structure = evidence.structures[label] if label < len(evidence.structures) else {}
        templates[label] = Template(
            "", site, len(fetched), len(rows), examples=plain[:_EXAMPLES], structure=structure
        )
    return templates


def _give_ids(
    site: str, templates: dict[int, Template], evidence: Evidence, labels: Ints, previous: SiteModel | None
) -> list[Template]:
    """Give the templates their ids, and return the previous templates that no page here speaks of."""
    taken = set(previous.by_id) if previous else set()
    carried = []
    if previous:
        old_matches = first_matches(
            [pattern for pattern, _ in previous.ordered_patterns], evidence.urls[evidence.pages :]
        )
        old_rules = [match and match.template for _, match in previous.ordered_patterns] + [None]
        old_ids = [*evidence.old_ids, *(old_rules[index] for index in old_matches.tolist())]
        old_ids = [
            old if label in templates else None for old, label in zip(old_ids, labels.tolist(), strict=True)
        ]
        weights = [1.0] * evidence.pages + [1 / len(labels)] * len(old_matches)
        inherited, absorbed = inherit_ids(labels.tolist(), old_ids, weights)
        for label, old_id in inherited.items():
            old, new = previous.by_id[old_id], templates[label]
            new.id, new.aliases, new.entity = old.id, list(old.aliases), old.entity
            new.name, new.former_names = old.name, list(old.former_names)
            new.structure = new.structure or old.structure
        for old_id, label in absorbed.items():
            aliases = [*templates[label].aliases, old_id, *previous.by_id[old_id].aliases]
            templates[label].aliases = aliases[-_MAX_ALIASES:]
            templates[label].former_names += [
                *previous.by_id[old_id].former_names,
                previous.by_id[old_id].name,
            ]
        spoken_of = {*inherited.values(), *absorbed}
        unseen = (t for t in previous.templates if t.id not in spoken_of and (t.structure or t.entity))
        carried = [replace(template, pages=0, urls=0, items=0, fields={}, links={}) for template in unseen]
    seeds = {label: pattern.text for pattern, label in reversed(evidence.patterns)}
    for label, template in sorted(templates.items(), key=lambda pair: (-pair[1].urls, pair[1].examples)):
        template.id = template.id or new_id(f"{site}{seeds.get(label, '')}", taken)
        taken.add(template.id)
    return carried


def _carried_rules(
    previous: SiteModel, carried: list[Template], evidence: Evidence
) -> tuple[list[tuple[Pattern, Match | None]], list[tuple[Pattern, Match | None]]]:
    """The carried templates' rules: those that can go before the new ones, and those that must follow."""
    ids = {template.id for template in carried}
    rules = [
        (pattern, replace(m, urls=0)) for pattern, m in previous.ordered_patterns if m and m.template in ids
    ]
    first: list[tuple[Pattern, Match | None]] = []
    last: list[tuple[Pattern, Match | None]] = []
    for pattern, match in rules:
        competes = (first_matches([pattern], evidence.urls) != NO_MATCH).any()
        (last if competes else first).append((pattern, match))
    return first, last
