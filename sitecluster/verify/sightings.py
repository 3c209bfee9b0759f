"""Setting a recheck's answer against the first answer from its URL."""

from typing import NamedTuple

from sitecluster.pages.facts import Fact
from sitecluster.policy.judge import ALIKE
from sitecluster.policy.noise import differences
from sitecluster.policy.visits import LoginSign


class Sighting(NamedTuple):
    """An answer, as a recheck compares it with another."""

    look: int
    is_answered: bool = False
    terms: frozenset[int] = frozenset()
    facts: list[Fact] = []
    values: set[int] = set()
    own_values: list[int] = []
    heading: str = ""
    template: str | None = None
    links: frozenset[int] = frozenset()
    """Of a recheck, all its links. Of a witness, those that it was the first to show."""

    login_sign: LoginSign = LoginSign.NONE

    def holds(self, values: list[int]) -> bool:
        """Whether it has most of what another answer had of its own."""
        return self.is_answered and 2 * len(self.values.intersection(values)) >= len(values)

    def has_links_of(self, first: "Sighting") -> bool:
        """A page with no facts of its own is still known by where it leads, whatever its markup."""
        return bool(first.links) and first.links <= self.links

    def has_markup_of(self, other: "Sighting") -> bool:
        return bool(self.terms) and len(self.terms & other.terms) >= ALIKE * len(self.terms | other.terms)

    def is_redesign_of(self, first: "Sighting") -> bool:
        """It has the same facts in other markup."""
        return bool(first.own_values) and not first.has_markup_of(self) and self.holds(first.own_values)

    def is_same_page_as(self, first: "Sighting") -> bool:
        if first.has_markup_of(self):
            return self.look == first.look or self.holds(first.own_values)
        return self.is_redesign_of(first) or self.look == first.look

    def shows_noise_of(self, first: "Sighting") -> bool:
        """Whether what differs is noise. If the markup or the heading differs too, the site gave another page."""
        return first.has_markup_of(self) and (
            self.is_same_page_as(first) or first.heading in ("", self.heading)
        )

    def noise_since(self, first: "Sighting") -> list[int]:
        return sorted(differences(first.facts, self.facts)) if self.shows_noise_of(first) else []
