"""What a crawl has read, for all its sites within one bound."""

from dataclasses import dataclass, field
from typing import Any

from sitecluster.pages.likeness import Likeness
from sitecluster.recent import Recent

# About 40 MB when full. A fact that is forgotten counts as new again, which costs requests and loses no page.
_FACTS = 200_000


@dataclass(frozen=True)
class Memory:
    facts: Recent[int, bool] = field(default_factory=lambda: Recent(_FACTS))
    likeness: Likeness[tuple[int, int]] = field(default_factory=lambda: Likeness(_FACTS // 4))
    """The owner of a value is its page: the length of the URL, and its key."""
    claims: Recent[int, bool] = field(default_factory=lambda: Recent(_FACTS // 2))
    """The page keys of what was fetched."""
    sketches: Recent[int, Any] = field(default_factory=lambda: Recent(_FACTS // 20))
    """The first page under each key that an experiment may use."""
    identities: Recent[int, bool] = field(default_factory=lambda: Recent(_FACTS))
