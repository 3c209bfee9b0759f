"""What one fetch showed, and the running tallies of such visits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

_FADE = 0.8


class Finding(StrEnum):
    """What a response added to the crawl."""

    FRESH = "new content"
    DISTINCT = "a page of its own"
    NEXT = "a further page of a list"
    STALE = "nothing new"
    COPY = "a copy"
    WALL = "the same bare page"
    DEAD = "not found"
    FILE = "not HTML"
    FAILED = "failed"


USEFUL = frozenset((Finding.FRESH, Finding.DISTINCT, Finding.NEXT, Finding.FILE))
COPIES = frozenset((Finding.COPY, Finding.WALL))


@dataclass(slots=True, eq=False)
class Visit:
    """One finished request. The log of visits is all that is needed to rebuild the verdicts."""

    url: str
    site: str
    bucket: int
    finding: Finding
    trail: tuple[int, ...] = ()
    """The buckets of the pages that led here, the nearest first."""
    parent: str | None = None
    """The template of the page that linked here."""
    template: str | None = None
    is_page: bool = False
    """A good HTML page, as opposed to an error or a file."""
    words: int = 0
    """How many words of new text it had."""
    lone: bool = False
    """Whether its URL is no variant of another: it has no parameters but an id."""
    new_links: int = 0
    items: int = 0
    new_items: int = 0
    fields: dict[str, int] | None = None
    example: bool = False
    login: bool = False
    """It was answered with a login form, or sent to one."""
    listed_with: int = 0
    """How many new links stood before its own in the same list."""
    stranger: bool = False
    """It fitted no template."""
    learned: Sequence[int] = ()
    keys: list[Any] | None = None

    @property
    def is_answered(self) -> bool:
        return self.is_page or self.finding is Finding.FILE

    @property
    def is_copy(self) -> bool:
        return self.finding in COPIES


@dataclass(slots=True, eq=False)
class Tally:
    """What a group of buckets has yielded. Rates fade, so that they follow the recent yield."""

    label: str
    fetched: int = 0
    wins: int = 0
    """Fetches that brought what the mode wants, or led to it."""
    streak: float = 0.0
    """Fruitless fetches since the last win; a copy counts for more than one."""
    fruitless: int = 0
    gap: float = 0.0
    """The longest streak that a win ended."""
    weight: float = 0.0
    hits: float = 0.0
    leads: float = 0.0
    all_hits: float = 0.0
    all_leads: float = 0.0
    flying: int = 0
    probes: int = 0
    findings: Counter[Finding] = field(default_factory=Counter)
    """Since the last win."""
    templates: Counter[str] = field(default_factory=Counter)
    led_to: set[str] = field(default_factory=set)
    members: list[int] = field(default_factory=list)

    def count(self, hit: float, miss: float, visit: Visit) -> None:
        self.fetched += 1
        self.weight = self.weight * _FADE + 1
        self.hits = self.hits * _FADE + hit
        self.leads *= _FADE
        self.all_hits += hit
        if visit.template:
            self.templates[visit.template] += 1
        if hit:
            self._win(0)
        else:
            self.streak += miss
            self.fruitless += 1
            self.findings[visit.finding] += 1

    def credit(self, value: float, template: str | None) -> None:
        self.leads += value
        self.all_leads += value
        if template:
            self.led_to.add(template)
        if self.fruitless or not self.wins:
            self._win(1)

    def _win(self, own_miss: int) -> None:
        self.gap = max(self.gap, self.streak - own_miss)
        self.wins += 1
        self.streak, self.fruitless, self.probes = 0.0, 0, 0
        self.findings.clear()
