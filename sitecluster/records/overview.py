"""What a user wants to see of a table after a run: its columns, how full each is, and a sample value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sitecluster.words import counted

SHOWN_TEMPLATES, SHOWN_COLUMNS = 5, 150
_SHOWN_RECORDS, _LONGEST_SAMPLE = 3, 60


def sample_of(value: object, longest: int = _LONGEST_SAMPLE) -> str:
    """A value as one short line."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = f"{len(value)} with {', '.join(value[0])}"
    elif isinstance(value, dict):
        value = [f"{name}: {inner}" for name, inner in value.items()]
    text = "; ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    text = " ".join(text[: 10 * longest].split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


@dataclass
class ColumnCounts:
    """Those of one template's records."""

    count: int = 0
    filled: dict[str, int] = field(default_factory=dict)
    samples: dict[str, list[str]] = field(default_factory=dict)
    """The first few values of each column."""

    def add(self, record: dict[str, Any]) -> None:
        self.count += 1
        for name, value in record.items():
            if name not in ("template", "page") and (name != "url" or value):
                has_value = value not in (None, "", [], {})
                self.filled[name] = self.filled.get(name, 0) + has_value
                if has_value and self.filled[name] <= _SHOWN_RECORDS:
                    self.samples.setdefault(name, []).append(sample_of(value))


@dataclass
class Overview:
    """Counts the records that pass through it, by template."""

    templates: dict[str, ColumnCounts] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """The templates', by id."""
    file: str = "records.jsonl"
    """The one in the crawl's folder that has the records."""
    ids: dict[str, dict[str, str]] = field(default_factory=dict)
    """By template, those of the table's columns."""
    columns: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """By template, all of its columns as `sitecluster columns` gives them, if they were worked out."""

    @property
    def total(self) -> int:
        return sum(columns.count for columns in self.templates.values())

    @property
    def largest(self) -> list[tuple[str, ColumnCounts]]:
        return sorted(self.templates.items(), key=lambda pair: -pair[1].count)[:SHOWN_TEMPLATES]

    def other_columns(self, template: str) -> list[dict[str, Any]]:
        """Return those of a template's columns that the table lacks."""
        taken = set(self.ids.get(template, {}).values())
        return [c for c in self.columns.get(template, ()) if c["id"] not in taken and c["name"] != "url"]

    def watch(self, records: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for record in records:
            self.templates.setdefault(record["template"], ColumnCounts()).add(record)
            yield record

    def lines(self) -> Iterator[str]:
        for template, columns in self.largest:
            yield (
                f"{template} {self.names.get(template, '')}".strip() + f": {counted(columns.count, 'record')}"
            )
            width = max(map(len, columns.filled), default=0)
            for name, filled in columns.filled.items():
                yield f"  {name:{width}}  {percent_of(filled, columns.count):>4}  {columns.samples.get(name, [''])[0]}".rstrip()
        if (others := len(self.templates) - SHOWN_TEMPLATES) > 0:
            yield f"and the records of {others:,} smaller templates"


def percent_of(filled: int, count: int) -> str:
    """A column with one gap is not 100% full, and one with one value is not 0%."""
    return f"{min(max(round(100 * filled / count), bool(filled)), 100 - (filled < count))}%"
