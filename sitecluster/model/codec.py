"""A site's model as plain JSON values, and back."""

from dataclasses import fields
from typing import Any

import msgspec

from sitecluster.model.ids import TEMPLATE_ID, is_template_name
from sitecluster.model.templates import Match, SiteModel, Template
from sitecluster.urls.patterns import Pattern, parse_pattern

_TEMPLATE_FIELDS = [field.name for field in fields(Template) if field.name not in ("site", "patterns")]


class _SavedSite(msgspec.Struct):
    site: str
    patterns: list[dict[str, Any]]
    templates: list[dict[str, Any]]
    terms: list[str]
    lessons: dict[str, Any]


def encode_site(model: SiteModel) -> dict[str, Any]:
    terms = sorted({term for template in model.templates for term in template.structure})
    number = {term: index for index, term in enumerate(terms)}
    templates = [
        {name: getattr(template, name) for name in _TEMPLATE_FIELDS}
        | {"structure": " ".join(f"{number[t]}:{round(p * 100)}" for t, p in template.structure.items())}
        for template in model.templates
    ]
    patterns = [
        {"pattern": pattern.text, "template": None} | (msgspec.to_builtins(match) if match else {})
        for pattern, match in model.ordered_patterns
    ]
    return msgspec.structs.asdict(_SavedSite(model.site, patterns, templates, terms, model.lessons))


def decode_site(data: Any) -> SiteModel:
    """Raises ValueError or LookupError if the values are not a site's model."""
    saved = msgspec.convert(data, _SavedSite)
    templates = [_decode_template(entry, saved.site, saved.terms) for entry in saved.templates]
    rules = [_decode_pattern(entry, saved.site) for entry in saved.patterns]
    return SiteModel(saved.site, templates, rules, saved.lessons)


def _decode_pattern(entry: dict[str, Any], site: str) -> tuple[Pattern, Match | None]:
    pattern = parse_pattern(msgspec.convert(entry["pattern"], str))
    if not pattern.is_linear:
        raise ValueError(f"{pattern.text!r} is not a pattern that sitecluster learns")
    if entry["template"] is None:
        return pattern, None
    match = msgspec.convert(entry | {"pattern": pattern.text, "regex": pattern.regex(site)}, Match)
    if not 0 <= match.confidence <= 1:
        raise ValueError(f"the confidence of {pattern.text!r} is not between 0 and 1")
    return pattern, match


def _decode_template(entry: dict[str, Any], site: str, terms: list[str]) -> Template:
    pairs = (pair.split(":") for pair in msgspec.convert(entry["structure"], str).split())
    structure = {terms[int(index)]: min(max(int(share), 0), 100) / 100 for index, share in pairs}
    template = msgspec.convert(entry | {"site": site, "patterns": [], "structure": structure}, Template)
    if not all(map(TEMPLATE_ID.fullmatch, (template.id, *template.aliases))):
        raise ValueError(f"{template.id!r} or one of its aliases is not a template id")
    if not all(map(is_template_name, template.known_as)):
        raise ValueError(f"a name of {template.id} is not a word in small letters")
    return template
