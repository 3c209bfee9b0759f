"""Rechecks: our own second fetches, and what they say of noise and redesigns."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sitecluster.frontier.links import Lease
from sitecluster.policy.noise import section_of
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Finding, Visit
from sitecluster.urls.parsing import Url, split_url
from sitecluster.verify.sightings import Sighting

Then = Callable[[Sighting], Visit | None]
"""What to do with a recheck's answer. It gives a visit if that taught something which the log must keep."""


class _Recheck(NamedTuple):
    lease: Lease
    then: Then
    not_before: float


class Rechecks:
    """Owns the rechecks that are due or in flight."""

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


def _visit(lease: Lease) -> Visit:
    return Visit(lease.entry.url, lease.site, lease.bucket, Finding.STALE, recheck=True)


def as_example(lease: Lease, answer: Sighting) -> Visit:
    return replace(_visit(lease), template=answer.template, is_page=True, stranger=True, example=True)


def may_pass_on_its_role(policy: SitePolicy, target: Url) -> bool:
    """An early model may have taken another kind of page for the examples' own, and that must not last."""
    sections = {section_of(split_url(url)) for url in policy.wanted.example_urls}
    return not sections or section_of(target) in sections


def lesson_of(policy: SitePolicy, lease: Lease, first: Sighting, second: Sighting) -> Visit | None:
    """The noise that two answers show. After a redesign, a target's new template inherits its role."""
    if first.facts and first.facts is not second.facts and second.shows_noise_of(first):
        policy.judge.noise.note_measured(lease.url, second.facts)
    if noise := second.noise_since(first):
        return replace(_visit(lease), noise=noise)
    was_target = policy.wanted.is_target(replace(_visit(lease), template=first.template, is_page=True))
    is_heir = was_target and may_pass_on_its_role(policy, lease.url)
    return as_example(lease, second) if is_heir and second.is_redesign_of(first) else None
