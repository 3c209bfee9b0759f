"""Telling that a target's page shows an entity which an earlier URL has shown."""

from sitecluster.policy.judge import Outcome
from sitecluster.urls.tokens import HEX, kind


def identities_of(outcome: Outcome) -> tuple[list[int], list[int]]:
    """Numbers that say which entity a page shows: those that it answers to, and those that it claims to repeat."""
    url, visit, canonical = outcome.url, outcome.visit, outcome.canonical
    name = next((value for _, value in url.params if kind(value) == HEX), "")
    # A variant names its product as canonical too, but has parameters of its own.
    by_canonical = hash((url.site, (canonical or url).identity[1:], url.params, visit.heading))
    by_id = hash((url.site, name, visit.heading)) if name else by_canonical
    # A translation may still be a copy, and is a page of its own.
    by_heading = hash(
        (url.site, url.segments[:1] if url.segments[1:] and not url.params else (), visit.heading)
    )
    is_a_copy = visit.twinned and not visit.is_useful
    everywhere = hash((url.site, (), visit.heading))
    return [by_canonical, by_id, by_heading, everywhere], [by_canonical, by_id, *[by_heading] * is_a_copy]
