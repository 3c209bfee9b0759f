"""Rechecks: our own second fetches, which reach no callback."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sitecluster.frontier.links import Lease
from sitecluster.policy.visits import Visit
from sitecluster.steering.sightings import Sighting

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
