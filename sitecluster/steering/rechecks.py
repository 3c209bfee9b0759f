"""Rechecks: our own second fetches, which reach no callback, and the one comparison of two answers from one URL."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from sitecluster.hashing import text_number
from sitecluster.page.outline import Fact
from sitecluster.page.terms import Terms
from sitecluster.steering.policy.echoes import gist, url_tokens
from sitecluster.steering.policy.judge import ALIKE
from sitecluster.steering.policy.visits import LoginSign, Visit
from sitecluster.steering.queue.links import Lease
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import without_numbers


class Sighting(NamedTuple):
    """An answer, as far as it is needed to compare it with another."""

    signature: int
    terms: frozenset[int] = frozenset()
    """Empty if the answer was no page."""
    facts: list[Fact] = []
    values: set[int] = set()
    own_values: list[int] = []
    """The values that the page was the first to show."""
    heading: str = ""
    template: str | None = None
    login_sign: LoginSign = LoginSign.NONE


class Likeness(Enum):
    SAME = auto()
    """What differs, if anything, is noise."""
    REDESIGNED = auto()
    DIFFERENT = auto()


def signature_of(url: Url, terms: Terms, heading: str) -> int:
    """A number that every copy of one block page has, whatever incident id or URL it shows."""
    said = gist(without_numbers(heading), url_tokens(url)).replace("#", "").split()
    return text_number(" ".join(said), int(terms.sum()) & 0xFFFFFFFF)


def compare(first: Sighting, second: Sighting) -> Likeness:
    if first.signature == second.signature:
        return Likeness.SAME
    kept = len(second.values.intersection(first.own_values))
    has_its_values = 2 * kept >= len(first.own_values) > 0
    has_its_markup = len(first.terms & second.terms) >= ALIKE * len(first.terms | second.terms) > 0
    if has_its_markup:
        return Likeness.SAME if has_its_values or first.heading == second.heading else Likeness.DIFFERENT
    # A block page may have the site's title, but it has nothing of the page's own.
    is_redesigned = first.heading == second.heading and (kept > 0 or (first.terms and not first.own_values))
    return Likeness.REDESIGNED if is_redesigned else Likeness.DIFFERENT


Then = Callable[[Sighting], Visit | None]
"""What to do with a recheck's answer. It gives a visit if that taught something which the log must keep."""


class _Recheck(NamedTuple):
    lease: Lease
    then: Then
    not_before: float


class Rechecks:
    """Queues second fetches of our own, and hands their answers to whoever asked."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._due: deque[_Recheck] = deque()
        self._flying: dict[Lease, Then] = {}

    @property
    def has_work(self) -> bool:
        return bool(self._due)

    def ask(self, lease: Lease, then: Then, wait: float = 0.0) -> None:
        self._due.append(_Recheck(replace(lease, stored=False, recheck=True), then, self._clock() + wait))

    def next(self) -> Lease | None:
        for recheck in self._due:
            if recheck.not_before <= self._clock():
                self._due.remove(recheck)
                self._flying[recheck.lease] = recheck.then
                return recheck.lease
        return None

    def finish(self, lease: Lease, answer: Sighting) -> Visit | None:
        return self._flying.pop(lease)(answer)
