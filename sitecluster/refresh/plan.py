"""Choosing what a refresh fetches next: a cover, then what the signals point at, then an audit of the rest."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import filterfalse, islice

from sitecluster.hashing import stable_number
from sitecluster.page.teasers import SITEMAP
from sitecluster.refresh.today import SIGNALS, VALIDATORS, Check, Errand, State, Today, shows_change
from sitecluster.refresh.yesterday import Known, Yesterday, unpack_teasers
from sitecluster.urls.parsing import site_of

# So many fetches try a signal, or a site, before the rest are spent on it.
_TRIAL = 20
# A signal that points at more than this share of the entities, and is wrong in its trial, is noise.
_NOISY_SHARE = 0.1
# An audit takes this share of the entities, so each has its turn within 25 runs.
_AUDIT_SHARE, _SMALLEST_AUDIT = 0.04, 8
# Lists show less of an entity than a date can, so their audit is larger.
_FOR_LISTS = 2
# After one find the audit grows this many times. After two, no page of their templates is taken on trust.
_AFTER_A_FIND = 3

# An entity is read for its history if it is at least this likely to have changed.
_LEAST_CHANCE = 0.3

Errands = dict[int, Errand]
"""By the key of the page. The complement of a key asks for that page a second time."""


def _greedy_cover(links: dict[int, set[int]], left: set[int]) -> Iterator[int]:
    """Yield the page that links to most of what is left, for as long as one links to several."""
    heap = [(-len(covered), key) for key, covered in links.items() if len(covered) > 1]
    heapq.heapify(heap)
    while heap:
        promised, key = heapq.heappop(heap)
        links[key] &= left
        if len(links[key]) == -promised:
            yield key
            left -= links[key]
        elif len(links[key]) > 1:
            heapq.heappush(heap, (-len(links[key]), key))


class SitePlan:
    """One site's standing, worked out anew whenever the queue runs dry."""

    def __init__(
        self, pages: dict[int, Known], yesterday: Yesterday, today: Today, sent: Collection[int]
    ) -> None:
        self._pages, self._yesterday, self._today, self._sent = pages, yesterday, today, sent
        self._volatile = today.volatile()
        self._open = set(filterfalse(today.listed_price, pages.keys() - today.checks.keys() - set(sent)))
        self.entities = {key for key, page in pages.items() if page.template}
        self.checks = {key: today.checks[key] for key in filter(today.checks.__contains__, pages)}
        self.audits = {
            key: c for key, c in self.checks.items() if c.errand == Errand.AUDIT and c.state != State.FAILED
        }
        self.finds = {key for key, check in self.audits.items() if shows_change(check, self._volatile)}

    def _fetched_for(self, errand: Errand) -> list[Check]:
        return [check for check in self.checks.values() if check.errand == errand]

    def has_shown_change(self, signal: Errand) -> bool:
        flagged = self._today.flagged[signal] & self.checks.keys()
        return any(
            self.checks[key].state == State.READ and shows_change(self.checks[key], self._volatile)
            for key in flagged
        )

    def _is_noisy(self, signal: Errand) -> bool:
        tried = self._fetched_for(signal)
        right = sum(shows_change(check, self._volatile) for check in tried)
        is_loud = len(self._today.flagged[signal] & self.entities) > _NOISY_SHARE * len(self.entities)
        return is_loud and len(tried) >= _TRIAL and right < 2 * _NOISY_SHARE * len(tried)

    @cached_property
    def trusted(self) -> list[Errand]:
        """Dates that hid a change, today or before, give way to the lists."""
        dates_lie = Errand.DATE.name in self._yesterday.disproven or bool(
            self.finds & self._today.spoken[Errand.DATE]
        )
        return [s for s in SIGNALS if not self._is_noisy(s) and not (s is Errand.DATE and dates_lie)]

    @property
    def is_answering(self) -> bool:
        return self._today.is_answering(self.checks.values(), self.entities)

    @property
    def failed_lists(self) -> list[str]:
        return [
            check.url
            for key, check in self.checks.items()
            if key not in self.entities and check.state == State.FAILED
        ]

    @property
    def failed_additions(self) -> list[str]:
        sites, checks = {site_of(page.url) for page in islice(self._pages.values(), 1)}, self._today.checks
        failed = (
            checks[key].url
            for key in checks
            if checks[key].state == State.FAILED and key not in self._yesterday.pages
        )
        return [url for url in failed if site_of(url) in sites and self._yesterday.may_be_an_entity(url)]

    def next_errands(self) -> Errands:
        steps = (
            self._indexes, self._flagged, self._cover, self._arrivals, self._trial_of_validators, self._unseen, self._audit,
            self._likely, self._unread, self._turns,
        )  # fmt: skip
        return next(filter(None, (step() for step in steps)), {}) if self.is_answering else {}

    def _in_turn(self, keys: Iterable[int], count: int, errand: Errand) -> Errands:
        """Those that have waited longest, and among them a random few."""
        turn = heapq.nsmallest(
            count, keys, key=lambda key: (self._pages[key].checked, stable_number((key, self._yesterday.run)))
        )
        return dict.fromkeys(turn, errand)

    def _indexes(self) -> Errands:
        return {key: Errand.COVER for key in self._open if self._pages[key].is_index}

    def _flagged(self) -> Errands:
        errands: Errands = {}
        for signal in (s for s in SIGNALS if not self._is_noisy(s)):
            waiting = self._today.flagged[signal] & self._open
            errands |= self._in_turn(
                waiting, len(waiting) if len(self._fetched_for(signal)) >= _TRIAL else _TRIAL, signal
            )
        return errands

    @cached_property
    def _without_signal(self) -> set[int]:
        return (self.entities & self._open).difference(
            *(self._today.spoken[signal] for signal in self.trusted)
        )

    def _cover(self) -> Errands:
        """Greedily, the pages that linked to most of the entities of which nothing is known yet."""
        left, listed = set(self._without_signal), self._today.spoken[Errand.TEXT]
        tried = len(self._fetched_for(Errand.COVER))
        if not left or Errand.TEXT not in self.trusted or (tried >= _TRIAL and not listed & self.entities):
            return {}
        links = {key: left.intersection(self._linked_from(key)) for key in self._open}
        return dict.fromkeys(
            islice(_greedy_cover(links, left), None if tried or listed else _TRIAL), Errand.COVER
        )

    def _linked_from(self, key: int) -> list[int]:
        return [
            key,
            *(teaser.key for teaser in unpack_teasers(self._pages[key].teasers) if teaser.place != SITEMAP),
        ]

    def _arrivals(self) -> Errands:
        """Where entities redirect to, if a link has put that page among the skipped ones."""
        ends = {
            self._today.end_of(key)
            for key, check in self.checks.items()
            if check.moved_to and key in self.entities
        }
        return {key: Errand.MOVED for key in ends if key not in self._today.checks and key not in self._sent}

    @cached_property
    def trusts_validators(self) -> bool:
        """Not once a page has changed and kept its `ETag` and `Last-Modified`."""
        return VALIDATORS not in self._yesterday.disproven and not any(
            check.state == State.READ and check.validators and tuple(check.validators) == self._pages[key].validators
            and shows_change(check, self._volatile)
            for key, check in self.checks.items()
        )  # fmt: skip

    def _trial_of_validators(self) -> Errands:
        """A 304 is a signal like any other, so some of the pages that would give one are read."""
        waiting = (
            {key for key in self._without_signal if self._pages[key].validators}
            if self.trusts_validators
            else set()
        )
        return self._in_turn(waiting, self._audit_size - len(self._fetched_for(Errand.AUDIT)), Errand.AUDIT)

    def _unread(self) -> Errands:
        unread = (key for key, check in self.checks.items() if check.is_unread and ~key not in self._sent)
        return {} if self.trusts_validators else {~key: Errand.AGAIN for key in unread}

    def _likely(self) -> Errands:
        """By each entity's own history: how often it changed unannounced, and how long it has not been read."""
        pages, run = self._pages, self._yesterday.run + 1

        def chance(key: int) -> float:
            return pages[key].surprises / (pages[key].reads + 1) * (run - pages[key].checked)

        waiting = (key for key in self.entities & self._open if chance(key) >= _LEAST_CHANCE)
        return dict.fromkeys(
            heapq.nlargest(self._audit_size - len(self._fetched_for(Errand.LIKELY)), waiting, key=chance),
            Errand.LIKELY,
        )

    def _unseen(self) -> Errands:
        waiting = self._without_signal | {key for key in self._open if self._pages[key].is_due}
        is_tried = any(check.is_answered for check in self.checks.values())
        return self._in_turn(waiting, len(waiting) if is_tried else _TRIAL, Errand.UNSEEN)

    @property
    def _goes_by_dates(self) -> bool:
        return Errand.DATE in self.trusted and 2 * len(self._today.spoken[Errand.DATE] & self.entities) > len(
            self.entities
        )

    @property
    def _audit_size(self) -> int:
        size = max(_SMALLEST_AUDIT, _AUDIT_SHARE * len(self.entities)) * (
            1 if self._goes_by_dates else _FOR_LISTS
        )
        return round(size)

    def _audit(self) -> Errands:
        waiting = self.entities & self._open
        # A find that a list has shown by now was the dates' fault, and is mended.
        finds = self.finds.difference(*(self._today.flagged[signal] for signal in self.trusted))
        templates = {self._pages[key].template for key in finds} if len(finds) > 1 else set()
        if untrusted := [key for key in waiting if self._pages[key].template in templates]:
            return dict.fromkeys(untrusted, Errand.UNSEEN)
        lacking = self._audit_size * (_AFTER_A_FIND if finds else 1) - len(self._fetched_for(Errand.AUDIT))
        return self._in_turn(waiting, lacking, Errand.AUDIT)

    def _turns(self) -> Errands:
        """Other pages that led to entities, for as long as they lead to new ones. A sitemap lists those itself."""
        size = 1 if self._goes_by_dates else max(_SMALLEST_AUDIT // 2, _AUDIT_SHARE * len(self.entities))
        lacking = round(size * (1 + self._today.new_by_turns)) - len(self._fetched_for(Errand.TURN))
        return self._in_turn(self._open - self.entities, lacking, Errand.TURN)
