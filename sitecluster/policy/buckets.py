"""Buckets: queued requests that look alike, and the URL shapes that they are told by."""

from collections import Counter
from enum import StrEnum
from hashlib import blake2b
from typing import NamedTuple

from sitecluster.terms.tokens import INT, SLUG, extension, fold_numbers, form, kind, namespace, words
from sitecluster.terms.urls import Url

_FEW = 8
_RECURRING = 4
_WORDS_PER_PLACE = 40
_MAX_COUNTED = 5000
_MAX_STEPS = 10


class Origin(StrEnum):
    """What kind of link brought a request."""

    PLAIN = "plain"
    PAGING = "paging"
    """The next page of the page that it stood on."""
    STALE = "stale"
    """From a page that showed nothing new."""


class Bucket(NamedTuple):
    site: str
    shape: str
    names: tuple[str, ...]
    context: int
    origin: Origin
    part: str = ""
    """Sets apart the URLs of a bucket that proved mixed."""


def stable_number(value: object) -> int:
    """The same positive number for a value in every worker and run."""
    return int.from_bytes(blake2b(repr(value).encode(), digest_size=7).digest()) + 1


def is_next_page(parent: Url, url: Url) -> bool:
    """Whether a URL is its parent with one number changed or added, and no other parameter."""
    if len(url.params) > 1 or (url.params and url.segments != parent.segments):
        return False
    if url.params:
        ((name, value),) = url.params
        return parent.names in ((), (name,)) and (
            kind(value) is not None or (parent.names == (name,) and len(value) > 15)
        )
    if parent.params or not url.segments or INT not in fold_numbers(url.segments[-1]):
        return False
    if len(url.segments) == len(parent.segments):
        ours, theirs = url.segments[-1], parent.segments[-1]
        return url.segments[:-1] == parent.segments[:-1] and fold_numbers(ours) == fold_numbers(theirs)
    added = url.segments[len(parent.segments) :]
    return (
        url.segments[: len(parent.segments)] == parent.segments
        and words(added[-1])[-1:] == ["2"]
        and len(added) <= 2
    )


class Shapes:
    """Gives a site's URLs a shape that keeps recurring words and types the rest."""

    def __init__(self) -> None:
        self._words: dict[str, set[str]] = {}
        self._counts: Counter[tuple[str, str]] = Counter()

    def of(self, url: Url, learn: bool) -> str:
        shape = ""
        for segment in url.segments[:_MAX_STEPS]:
            shape += "/" + self._step(shape, segment, learn)
        if len(url.segments) > _MAX_STEPS:
            shape += "/{**}"
        path = shape
        for name, value in sorted(dict(url.params[:_MAX_STEPS]).items()):
            step = self._step(f"{path}?{name}", value, learn, few=0)
            if not step.startswith("{"):
                shape += f"?{fold_numbers(name)}={step}"
        return shape or "/"

    def _step(self, place: str, token: str, learn: bool, few: int = _FEW) -> str:
        known = self._words.get(place, ())
        if token in known:
            return token
        if typed := kind(token):
            return typed
        shape = form(token)
        wordy = INT not in shape and len(token) <= 32
        if wordy and learn and (known or len(self._words) < _MAX_COUNTED):
            if len(self._counts) >= _MAX_COUNTED:
                self._counts.clear()
            self._counts[place, token] += 1
            count = self._counts[place, token]
            first_few = len(known) < few and len(words(token)) <= 2
            if first_few or count >= _RECURRING * (1 + 5 * (len(known) // _WORDS_PER_PLACE)):
                self._words.setdefault(place, set()).add(token)
                return token
        return (
            shape
            if SLUG not in shape or namespace(token) or shape.startswith(SLUG)
            else SLUG + extension(token)
        )
