"""What a report shows."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sitecluster.frontier.coverage import Coverage
from sitecluster.model.model import Model

if TYPE_CHECKING:
    from sitecluster.wrappers.fields import Field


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
    suggested: dict[str, list["Field"]] = field(default_factory=dict)
    learned_skips: list[str] = field(default_factory=list)
