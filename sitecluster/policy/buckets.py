"""Buckets: queued requests that look alike."""

from enum import StrEnum
from typing import NamedTuple

from sitecluster.hashing import stable_number
from sitecluster.urls.shape import Shape


class Origin(StrEnum):
    """What kind of link brought a request."""

    PLAIN = "plain"
    PAGING = "paging"
    """The next page of the page that it stood on."""
    STALE = "stale"
    """From a page that showed nothing new."""


class Bucket(NamedTuple):
    """The order of the fields is stored."""

    site: str
    shape: Shape
    names: tuple[str, ...]
    context: int
    origin: Origin
    part: str = ""
    """Sets apart the URLs of a bucket that proved mixed."""

    @property
    def id(self) -> int:
        return stable_number(tuple(map(str, self)))
