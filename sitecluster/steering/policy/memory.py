"""What a crawl has read, for all its sites within one bound, and finding the earlier page that a page repeats."""

from collections import Counter
from collections.abc import Collection, Set
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from sitecluster.recent import Recent

Owner = TypeVar("Owner")


class Twin(NamedTuple, Generic[Owner]):
    owner: Owner
    shared: int
    """How many of the twin's own values the page has."""
    size: int
    """How many values the twin had of its own."""

    @property
    def share(self) -> float:
        return self.shared / self.size


class Likeness(Generic[Owner]):
    """Finds the earlier pages that a page repeats, by the first page that had each value."""

    def __init__(self, size: int) -> None:
        self._first_on: Recent[int, tuple[Owner, frozenset[int]]] = Recent(size)

    def add(self, owner: Owner, own_values: Collection[int]) -> None:
        page = owner, frozenset(own_values)
        self._first_on.update(dict.fromkeys(self._first_on.missing(set(own_values)), page))

    def clear(self) -> None:
        self._first_on.clear()

    def nearest(self, values: Set[int]) -> list[Twin[Owner]]:
        """The three pages that a set of values has most from, the first of them most."""
        pages = Counter(self._first_on.found(values))
        return [Twin(owner, len(theirs & values), len(theirs)) for (owner, theirs), _ in pages.most_common(3)]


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

    def clear(self) -> None:
        for part in vars(self).values():
            part.clear()
