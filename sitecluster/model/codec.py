"""A site's model as plain JSON values, and back."""

from typing import Any

from sitecluster.model.ids import TEMPLATE_ID, is_template_name
from sitecluster.model.templates import Match, SiteModel, Template
from sitecluster.urls.patterns import parse_pattern

_TEMPLATE_FIELDS = {
    "id": str,
    "aliases": list,
    "role": str,
    "entity": bool,
    "pages": int,
    "urls": int,
    "examples": list,
    "items": int,
    "fields": dict,
    "links": dict,
}


def encode_site(model: SiteModel) -> dict[str, Any]:
    terms = sorted({term for template in model.templates for term in template.structure})
    number = {term: index for index, term in enumerate(terms)}
    templates = [
        {name: getattr(template, name) for name in (*_TEMPLATE_FIELDS, "name", "former_names")}
        | {"structure": " ".join(f"{number[t]}:{round(p * 100)}" for t, p in template.structure.items())}
        for template in model.templates
    ]
    patterns = [
        {"pattern": pattern.text, "template": match and match.template}
        | (
            {
                "regex": match.regex,
                "confidence": match.confidence,
                "urls": match.urls,
                "example": match.example,
            }
            if match
            else {}
        )
        for pattern, match in model.ordered_patterns
    ]
    return {
        "site": model.site,
        "patterns": patterns,
        "templates": templates,
        "terms": terms,
        "lessons": model.lessons,
    }


def typed(data: Any, name: str, kind: Any) -> Any:
    if not isinstance(data, dict) or not isinstance(data.get(name), kind):
        raise ValueError(f"{name!r} is missing or has the wrong type")
    return data[name]


def decode_site(data: Any) -> SiteModel:
    """Raises ValueError or LookupError if the values are not a site's model."""
    site, terms = typed(data, "site", str), list(map(str, typed(data, "terms", list)))
    templates = [_decode_template(entry, site, terms) for entry in typed(data, "templates", list)]
    rules = []
    for entry in typed(data, "patterns", list):
        pattern = parse_pattern(typed(entry, "pattern", str))
        if not pattern.is_linear:
            raise ValueError(f"{pattern.text!r} is not a pattern that sitecluster learns")
        match = None
        if entry["template"] is not None:
            counts = (
                typed(entry, "confidence", (int, float)),
                typed(entry, "urls", int),
                typed(entry, "example", str),
            )
            if not 0 <= counts[0] <= 1:
                raise ValueError(f"the confidence of {pattern.text!r} is not between 0 and 1")
            match = Match(typed(entry, "template", str), pattern.text, pattern.regex(site), *counts)
        rules.append((pattern, match))
    return SiteModel(site, templates, rules, typed(data, "lessons", dict))


def _decode_template(entry: Any, site: str, terms: list[str]) -> Template:
    template = Template(
        site=site, **{name: typed(entry, name, kind) for name, kind in _TEMPLATE_FIELDS.items()}
    )
    if not all(
        isinstance(name, str) and TEMPLATE_ID.fullmatch(name) for name in (template.id, *template.aliases)
    ):
        raise ValueError(f"{template.id!r} or one of its aliases is not a template id")
    if not all(isinstance(count, int) for count in (*template.fields.values(), *template.links.values())):
        raise ValueError(f"a count of {template.id} is not a number")
    # Models from before templates had names lack these two.
    template.name, template.former_names = (
        str(entry.get("name", "")),
        list(map(str, entry.get("former_names") or ())),
    )
    if not all(map(is_template_name, template.known_as)):
        raise ValueError(f"a name of {template.id} is not a word in small letters")
    template.examples = list(map(str, template.examples))
    pairs = (pair.split(":") for pair in typed(entry, "structure", str).split())
    template.structure = {terms[int(index)]: min(max(int(share), 0), 100) / 100 for index, share in pairs}
    return template
