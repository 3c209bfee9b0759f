"""Telling whether a link has switched what a site's pages show, such as their currency or language."""

from enum import IntEnum
from typing import NamedTuple

from sitecluster.page.html import Element
from sitecluster.page.outline import walk
from sitecluster.steering.policy.judge import ALIKE
from sitecluster.urls.forms import ANY
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.tokens import ANY_DEPTH


class Look(NamedTuple):
    """A page's markup, and its texts with their places."""

    terms: frozenset[int]
    texts: frozenset[tuple[int, str]]

    @classmethod
    def of(cls, root: Element) -> "Look":
        outline = walk(root)
        return cls(
            frozenset(outline.terms.tolist()), frozenset((path, text) for path, _, text in outline.shown)
        )

    def has_markup_of(self, other: "Look") -> bool:
        return len(self.terms & other.terms) >= ALIKE * len(self.terms | other.terms) > 0


class Effect(IntEnum):
    """What a cookie does to a page. Over several pages, the highest counts."""

    NONE = 0
    SWITCH = 1
    """It replaces texts that stay without it."""
    DOOR = 2
    """Another page comes with it, or without it, so it may be needed."""


def effect_of_cookie(before: Look, without: Look, with_cookie: Look) -> Effect:
    if not without.has_markup_of(with_cookie):
        return Effect.DOOR
    return Effect.SWITCH if (before.texts & without.texts) - with_cookie.texts else Effect.NONE


def has_switched(before: Look, after: Look, again: Look) -> bool:
    """Whether a text was replaced for good. Noise differs again at the next fetch."""
    replaced = {path for path, _ in before.texts - after.texts} & {
        path for path, _ in after.texts - before.texts
    }
    noisy = {path for path, _ in after.texts ^ again.texts}
    return before.has_markup_of(after) and bool(replaced - noisy)


def kind_of_switch(link: Url, page: Url) -> Pattern:
    """Return a pattern for the links that set the same thing as one on a page, to any value."""
    added = tuple((name, None) for name in link.names if (name, dict(link.params)[name]) not in page.params)
    if added and link.segments == page.segments:
        return Pattern((ANY_DEPTH,), added, site=link.site)
    if added or len(link.segments) < 2:
        return Pattern(link.segments, added, site=link.site)
    return Pattern((*link.segments[:-1], ANY), site=link.site)
