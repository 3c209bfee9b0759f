"""Cases: suspects that looked the same, and which of them are worth a recheck."""

import json
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Set
from typing import NamedTuple

from sitecluster.frontier.links import Lease, Link
from sitecluster.policy.site import SitePolicy
from sitecluster.store.base import Entry
from sitecluster.urls.parsing import split_url

# Cases that one round clears by a recheck each: a few, and one more for every so many pages.
_FEW_CASES, _PAGES_PER_CASE = 10, 100

# A lone page is odd if so few others of its pattern have its markup.
_RARE_MARKUP = 3


class Suspect(NamedTuple):
    lease: Lease
    look: int
    markup: int
    """A number for its terms; 0 if it was no page."""
    values: list[int]
    """What the page had of its own."""
    led_on: bool = False
    """It had a new link, so it opens no case. It shares the fate of its look, since a block page may show some."""

    def encode(self) -> bytes:
        lease = self.lease
        entry = [*lease.entry[:-1], b64encode(lease.entry.request or b"").decode()]
        return json.dumps([entry, lease.site, lease.bucket, lease.slot, lease.stored, *self[1:]]).encode()

    @classmethod
    def decode(cls, record: bytes) -> "Suspect":
        (rank, priority, url, link, request), site, bucket, slot, stored, *rest = json.loads(record)
        entry = Entry(rank, priority, url, link, b64decode(request))
        return cls(Lease(entry, split_url(url), Link.decode(link), site, bucket, slot, stored), *rest)


Case = list[Suspect]
"""The suspects of one site that looked the same. One recheck speaks for them all."""


def _grouped(suspects: list[Suspect], distrusted: Set[int]) -> tuple[dict[int, Case], dict[int, Case]]:
    """By look: the cases, and the suspects that only share their fate."""
    cases: dict[int, Case] = defaultdict(list)
    leading: dict[int, Case] = defaultdict(list)
    for suspect in suspects:
        only_follows = suspect.led_on and suspect.look not in distrusted
        (leading if only_follows else cases)[suspect.look].append(suspect)
    return cases, leading


def sort_out(
    suspects: list[Suspect], policy: SitePolicy, distrusted: Set[int]
) -> tuple[list[Case], list[Suspect]]:
    """The cases to try in this round, and the suspects to look at again in the next."""
    cases, leading = _grouped(suspects, distrusted)
    markups = Counter((case[0].markup, policy.pattern_of(case[0].lease.bucket)) for case in cases.values())

    def is_urgent(suspect: Suspect) -> bool:
        return suspect.lease.link.start or suspect.lease.link.example or suspect.look in distrusted

    def matters(suspect: Suspect) -> bool:
        return is_urgent(suspect) or policy.may_pay(suspect.lease.bucket)

    def oddness(case: Case) -> float:
        """Urgent ones, then errors and looks that came often, then lone pages unlike those of their pattern."""
        lease, _, markup, values, _ = case[0]
        if any(map(is_urgent, case)):
            return len(suspects) + 1
        if len(case) > 1 or not markup:
            return len(case)
        return (markups[markup, policy.pattern_of(lease.bucket)] <= _RARE_MARKUP) / (2 + len(values))

    chosen: list[Case] = []
    untried: list[Suspect] = []
    for case in cases.values():
        # Among many entries of a sparse index, one may well pay.
        is_sparse_run = len(case) > 1 and any(policy.has_ever_paid(s.lease.bucket) for s in case)
        if is_sparse_run or any(map(matters, case)):
            chosen.append(sorted(case, key=matters, reverse=True))
        elif len(case) > 1:
            untried += case
    chosen = sorted(filter(oddness, chosen), key=oddness, reverse=True)
    most = _FEW_CASES + policy.growth.pages // _PAGES_PER_CASE
    return [case + leading[case[0].look] for case in chosen[:most]], untried
