"""Buckets: links that are alike in where they stood and in the form of their URLs, and so are judged together."""

from enum import StrEnum
from typing import NamedTuple

from sitecluster.hashing import stable_number
from sitecluster.urls.parsing import Url
from sitecluster.urls.secrets import without_tokens
from sitecluster.urls.shape import Shape, parameter_names
from sitecluster.urls.tokens import INT, SLUG, kind

# Forms are capped, so that a trap which keeps adding steps or parameters cannot make endless buckets.
_MAX_STEPS, _MAX_NAMES = 6, 3
_MANY_NAMES = ("*", "*", "*")


class Origin(StrEnum):
    """How a link's URL relates to its page and to the targets."""

    PLAIN = "plain"
    PAGING = "paging"
    """Its page's URL with a higher number or another cursor, or a part of such a page."""
    BACK = "back"
    """The same with a lower number. A calendar's past and its future are judged apart."""
    TWIN = "twin"
    """It ends in the name of a target that was found, as that target's copies and tabs do."""
    LIKELY = "likely"
    """By its URL, the model takes it for a target."""
    NAMESAKE = "namesake"
    """Both: it is a found target under another path, or another target of the same name."""
    HUB = "hub"
    """Where a site usually lists its targets: the start page links to it, or it is a found target's folder."""
    STALE = "stale"
    """Only in states of versions 1 and 2."""


class Bucket(NamedTuple):
    """The order of the fields is stored."""

    site: str
    shape: Shape
    names: tuple[str, ...]
    context: int
    """A number for where the link stood."""
    origin: Origin
    part: str = ""
    """One `FILTER` for each filter that its pages add to a plain list."""

    @classmethod
    def of(cls, site: str, url: Url, context: int, origin: Origin, filters: int) -> "Bucket":
        names = parameter_names(without_tokens(url))
        steps = tuple(
            INT if kind(step.partition(".")[0]) == INT else SLUG for step in url.segments[:_MAX_STEPS]
        )
        if filters > 1 and len(steps) > 1:
            # Filters belong to one list, and a tree of categories must not be judged with another list's.
            steps = (Shape.rough(url).steps[0], *steps[1:])
        is_many = len(names) > _MAX_NAMES or filters > 1
        return cls(
            site, Shape(steps), _MANY_NAMES if is_many and names else names, context, origin, FILTER * filters
        )

    @property
    def id(self) -> int:
        return stable_number(tuple(map(str, self)))

    @property
    def filters(self) -> int:
        return len(self.part) if self.part[:1] == FILTER else 0

    @property
    def is_a_step(self) -> bool:
        return self.origin in (Origin.PAGING, Origin.BACK)

    @property
    def family(self) -> tuple[object, ...]:
        """Equal for buckets that differ only in where their links stood."""
        return self.shape, self.names, self.origin, self.part


FILTER = "+"
MOST_FILTERS = 4
