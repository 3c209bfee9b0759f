"""Wording that the terminal, the log and the report share."""

from collections.abc import Iterable, Iterator, Mapping

from sitecluster.model.templates import Template

SHOWN_DOUBTS = 20


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def unkept_warnings(templates: Iterable[Template], kept: Mapping[str, int]) -> Iterator[str]:
    for template in templates:
        if 0 < kept.get(template.id, 0) < template.pages:
            yield (
                f"the crawl fetched {template.pages:,} pages of {template.name or template.id}, but kept {kept[template.id]:,}; "
                "crawl with --records, or SITECLUSTER_KEEP_PAGES=all, to keep them all"
            )
