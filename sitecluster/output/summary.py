"""What a report shows."""

from dataclasses import dataclass, field
from typing import Any

from sitecluster.model.model import Model
from sitecluster.records.overview import Overview
from sitecluster.steering.checks.coverage import Coverage


@dataclass
class Skipped:
    """The requests that were skipped for one reason."""

    reason: str
    site: str
    cause: str | None = None
    """None for requests that were dropped, and so are not parked."""
    count: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class Summary:
    model: Model
    mode: str | None = None
    """None if there is only a model, and no crawl."""
    curve: list[tuple[int, int]] = field(default_factory=list)
    """Requests made, and entities fetched by then."""
    skipped: list[Skipped] = field(default_factory=list)
    coverage: Coverage | None = None
    is_finished: bool = True
    pages: int = 0
    """Distinct pages that were fetched."""
    table: Overview | None = None
    """The records that the crawl wrote."""
    preview: Overview | None = None
    """If it wrote none, those of a few of its pages."""
    history: list[dict[str, Any]] = field(default_factory=list)
    """The time and the counts of each remembered refresh."""
    change_counts: dict[str, int] = field(default_factory=dict)
    changes: list[dict[str, Any]] = field(default_factory=list)
    """The first few."""
    endpoints: dict[str, str] = field(default_factory=dict)
    """The JSON endpoints that lists came from, each with a page that called it."""
    learned_skips: list[str] = field(default_factory=list)

    @property
    def skipped_count(self) -> int:
        """The rows of skipped.tsv."""
        return sum(skipped.count for skipped in self.skipped)
