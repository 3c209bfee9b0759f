"""The HTML report: one file that needs no network, and runs no script but its own."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Callable
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sitecluster.files import printable, replacing
from sitecluster.model.model import site_models
from sitecluster.model.templates import SiteModel, Template
from sitecluster.output.report.drawing import changes_chart, link_graph, progress_chart
from sitecluster.output.summary import Summary
from sitecluster.records.overview import percent_of, sample_of
from sitecluster.words import counted

_TERMS = 6
# The templates after the first few are folded away, as far as each holds under this share of the site.
_ALWAYS_SHOWN, _TINY = 8, 0.01


def distinguishing_terms(site: SiteModel) -> dict[str, list[str]]:
    """For each template, the terms that its pages always have and the other templates' seldom do."""
    spread: Counter[str] = Counter()
    for template in site.templates:
        spread.update(template.structure)
    terms = {}
    # One other template may share a term, unless that is the only other.
    elsewhere = 1.5 if len(site.templates) > 2 else 0.5
    for template in site.templates:
        distinctive = [
            term
            for term, share in template.structure.items()
            if share >= 0.9 and spread[term] - share < elsewhere
        ]
        distinctive.sort(
            key=lambda term: (round(spread[term] - template.structure[term]), ">" in term, len(term), term)
        )
        spelled = [term for term in distinctive if ">" not in term] or distinctive
        # Terms have their digits folded to 0, so one with a 0 is shown as the selector that finds it.
        terms[template.id] = [term for term in spelled if not _has_folded_digits(term)][:_TERMS] or list(
            map(_as_prefix_selector, spelled[:_TERMS])
        )
    return terms


def _has_folded_digits(term: str) -> bool:
    return "0" in term


def _as_prefix_selector(term: str) -> str:
    for mark, attribute in ((".", "class*"), ("#", "id^")):
        tag, found, name = term.partition(mark)
        if found and "[" not in tag:
            start = name.partition("0")[0]
            return f'{tag}[{attribute}="{start}"]' if start else f"{tag}[{attribute[:-1]}]"
    return term.partition("[")[0]


def tail_of(templates: list[Template]) -> list[Template]:
    total, start = sum(template.urls for template in templates), len(templates)
    while (
        start > _ALWAYS_SHOWN
        and templates[start - 1].urls < _TINY * total
        and templates[start - 1].role != "target"
    ):
        start -= 1
    return templates[start:] if len(templates) - start > 1 else []


def _wanted(site: SiteModel) -> list[Template]:
    return [t for t in site.templates if t.role == "target" or t.entity] or site.templates[:1]


def _python_list(entries: list[str]) -> str:
    return "[\n" + "".join(f"    {json.dumps(entry)},\n" for entry in entries) + "]" if entries else "[]"


def settings_to_paste(summary: Summary) -> str:
    sites = list(site_models(summary.model).values())
    examples = [
        url
        for site in sites[:20]
        for t in _wanted(site)[:3]
        for url in t.examples[:1]
        if url.startswith("http")
    ]
    lines = ['ADDONS = {"sitecluster.Addon": 500}', f"SITECLUSTER_TARGETS = {_python_list(examples)}"]
    if summary.learned_skips:
        lines.append(f"SITECLUSTER_SKIP = {_python_list(summary.learned_skips[:20])}")
    return "\n".join(lines)


def _regexes(templates: list[Template]) -> str:
    regexes = [match.regex for template in templates for match in template.patterns[:6]]
    literals = (
        repr(regex) if "'" in regex or not regex.isprintable() else f"r'{regex}'" for regex in regexes
    )
    return "[\n" + "".join(f"        {literal},\n" for literal in literals) + "    ]"


def rules_to_paste(site: SiteModel) -> str:
    paths = [template for template in site.templates if template.role == "path"]
    rules = [
        f'    Rule(LinkExtractor(allow={_regexes(_wanted(site))}), callback="parse_item", follow=True),\n'
    ]
    rules.append(
        f"    Rule(LinkExtractor(allow={_regexes(paths)})),\n" if paths else "    Rule(LinkExtractor()),\n"
    )
    return f"rules = [\n{''.join(rules)}]"


def _shown(value: object) -> object:
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value


def write_report(summary: Summary, path: Path, mask: Callable[[str], str] = str) -> None:
    environment = Environment(
        loader=PackageLoader("sitecluster.output.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = "{:,}".format
    environment.tests["web"] = lambda url: url.lower().startswith(("http://", "https://"))
    sites = sorted(site_models(summary.model).values(), key=lambda site: -sum(t.urls for t in site.templates))
    script = files(__package__).joinpath("templates", "picker.js").read_text(encoding="utf-8")
    page = environment.get_template("report.html").render(
        summary=summary,
        script=Markup(script),
        script_hash=f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}",
        sites=sites,
        templates=summary.model.templates,
        chart=progress_chart(summary.curve),
        bars=changes_chart(summary.history),
        counted=counted,
        percent_of=percent_of,
        sample_of=sample_of,
        settings=settings_to_paste(summary),
        link_graph=link_graph,
        tail_of=tail_of,
        distinguishing_terms=distinguishing_terms,
        rules_to_paste=rules_to_paste,
    )
    with replacing(path) as file:
        file.write(mask(page).encode(errors="replace"))
