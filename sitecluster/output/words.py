"""Wording that the terminal, the log and the report share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitecluster.model.templates import Template
    from sitecluster.steering.checks.coverage import Coverage

SHOWN_DOUBTS = SHOWN_NOTES = _SHOWN_SITES = 20


def site_lines(coverage: Coverage) -> Iterator[str]:
    """Yield a line for each site of a crawl of several, the worst first."""
    sites = sorted(
        coverage.sites.items(), key=lambda pair: (not pair[1].doubts, -len(pair[1].missing_fields))
    )
    for name, site in sites[:_SHOWN_SITES] if len(sites) > 1 else ():
        yield f"{name}: {site.headline}" + f" Not found: {', '.join(site.missing_fields)}." * bool(
            site.missing_fields
        )
    if len(sites) > _SHOWN_SITES:
        yield f"and {len(sites) - _SHOWN_SITES:,} more sites, which report.html and coverage.json have"


def unkept_warnings(templates: Iterable[Template], kept: Mapping[str, int]) -> Iterator[str]:
    for template in templates:
        if 0 < kept.get(template.id, 0) < template.pages:
            yield (
                f"the crawl fetched {template.pages:,} pages of {template.name or template.id}, but kept {kept[template.id]:,}; "
                "crawl with --records, or SITECLUSTER_KEEP_PAGES=all, to keep them all"
            )
