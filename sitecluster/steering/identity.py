"""Deciding which URLs show the same entity, for the account, the records and the refresh alike.

Two URLs are one entity only on evidence from the site. Their spelling is never enough.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from sitecluster.urls.forms import shortened
from sitecluster.urls.parsing import Url, key_of, split_url
from sitecluster.urls.secrets import session_names, without_session
from sitecluster.urls.tokens import HEX, kind


class Sameness(StrEnum):
    """The evidence that a URL shows the same entity as another. A page that redirects is known by its last URL."""

    CANONICAL = "it names the same canonical URL"
    CONTENT = "the pages are equal as a whole"
    VALUES = "it showed nothing new, and all its values are those of that page"
    KEY = "it has the same key and the same values"
    PAGER = "it is a further page of that one"
    TRANSLATION = "it is that page in another language than the examples'"


class Entity(NamedTuple):
    key: int
    """That of the entity's own URL."""
    reason: Sameness | None = None
    """Why the URL that was asked about belongs to it. None for the entity's own URL."""


class Identity:
    """Gives each URL a key, and the entity that it shows."""

    def __init__(self) -> None:
        self._naming: set[str] = set()
        self._joined: dict[int, Entity] = {}

    def key_of(self, url: str) -> int:
        """Return a key that stays the same when a site puts a new session id into its links."""
        return key_of(without_session(url, keep=self._naming))

    def learn_parameters(self, pages: Iterable[tuple[str, Hashable]]) -> bool:
        """Test what looks like a session id on the URLs and names of some pages. Return whether any key changes.

        A parameter that has told two names apart stays in the keys. Call it before `join`.
        """
        first_names: dict[int, Hashable] = {}
        naming = set[str]()
        for url, name in pages:
            if (parameters := session_names(url)) and first_names.setdefault(self.key_of(url), name) != name:
                naming |= parameters
        is_changed = not naming <= self._naming
        self._naming |= naming
        return is_changed

    def join(self, url: str, other: str, reason: Sameness) -> None:
        """Note that a URL, and all that were joined to it, show the entity at another URL."""
        ours, theirs = self.entity_of(url).key, self.entity_of(other).key
        if ours != theirs:
            self._joined[ours] = Entity(theirs, reason)

    def entity_of(self, url: str) -> Entity:
        return self._entity_at(self.key_of(url))

    def _entity_at(self, key: int) -> Entity:
        entity = self._joined.get(key, Entity(key))
        while joined := self._joined.get(entity.key):
            entity = self._joined[key] = entity._replace(key=joined.key)
        return entity

    @property
    def aliases(self) -> dict[int, int]:
        """The key of each joined URL's entity."""
        return {key: self._entity_at(key).key for key in list(self._joined)}


def marks_of_page(url: Url, canonical: Url | None, headline: str) -> tuple[list[int], list[int]]:
    """Return the numbers by which steering knows a page again as it is fetched, before there is any record.

    The first list has the sure ones. The second counts only for a page that also repeats an earlier one's text.
    """
    # A variant names its product as canonical too, but has parameters of its own.
    sure = [hash((url.site, (canonical or url).identity[1:], url.params, headline))]
    sure += [hash((url.site, value, headline)) for _, value in url.params if kind(value) == HEX][:1]
    # A translation may still be a copy, and is a page of its own.
    folder = url.segments[:1] if url.segments[1:] and not url.params else ()
    return sure, [hash((url.site, folder, headline)), hash((url.site, (), headline))]


def join_further_pages(identity: Identity, headings: Mapping[str, int]) -> None:
    """Join each page to the one with the same heading whose URL it extends. `headings` has a number for each URL's."""
    by_heading: dict[int, dict[object, str]] = defaultdict(dict)
    for url, heading in headings.items():
        by_heading[heading][split_url(url).identity] = url
    for url, heading in headings.items():
        parts, namesakes = split_url(url), by_heading[heading]
        shorter = (plainer for step in shortened(parts) for plainer in (*shortened(step), step))
        if first := next(filter(None, (namesakes.get(other.identity) for other in shorter)), None):
            identity.join(url, first, Sameness.PAGER)
