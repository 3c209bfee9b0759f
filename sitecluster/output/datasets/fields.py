"""A dataset's `fields.json`: the fields of a template's records, each with one plain selector."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from sitecluster.model.templates import Template
from sitecluster.output.project.selectors import Way, plain_ways
from sitecluster.records.learning import SAMPLE, Wishes, learn_wrapper
from sitecluster.records.subject.subject import Subject

_EXAMPLES, _LONGEST_EXAMPLE = 3, 200


class SuggestedField(NamedTuple):
    name: str
    way: Way
    many: bool

    def read(self, page: Subject) -> str | list[str] | None:
        values = self.way.read(page.root)
        return values if self.many else next(iter(values), None)

    def as_json(self, pages: Sequence[Subject]) -> dict[str, Any]:
        found = [self.way.read(page.root) for page in pages]
        selector, _, attribute = (
            self.way.selector.rpartition("/@")
            if re.search(r"/@[\w-]+$", self.way.selector)
            else (self.way.selector, "", "")
        )
        return {
            "name": self.name,
            "selector": Way(selector).css or selector,
            "type": "css" if Way(selector).css else "xpath",
            "value": f"@{attribute}" if attribute else "text",
            "repeated": self.many,
            "coverage": round(sum(map(bool, found)) / len(pages), 2),
            "examples": [
                value[:_LONGEST_EXAMPLE] for value in dict.fromkeys(texts[0] for texts in found if texts)
            ][:_EXAMPLES],
            "strip": [re.sub(r"\\(.)", r"\1", self.way.pattern.removesuffix(r"\s*(.+)")), ""],
        }


def suggest_fields(template: Template, pages: Sequence[Subject]) -> list[SuggestedField]:
    """Those that the markup shows. Of a field with several forms, the commonest."""
    sample = pages[:SAMPLE]
    fields = learn_wrapper(template, sample, None, Wishes(rows=False)).fields if sample else []
    found = (
        (field, plain_ways(field, sample, with_linked_data=False))
        for field in fields
        if field.name not in ("split", "inStock")
    )
    return [SuggestedField(field.name, ways[0], field.many) for field, ways in found if ways]
