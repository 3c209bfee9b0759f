"""What today's fetches showed, set against yesterday. It is rebuilt from a log, by every worker and after a kill."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any

from sitecluster.page.money import as_price
from sitecluster.page.teasers import SITEMAP
from sitecluster.records.wrapper import Wrapper
from sitecluster.refresh.yesterday import Yesterday, unpack_teasers
from sitecluster.store.base import Store
from sitecluster.urls.parsing import site_of

_LOG = "checks"
# Where these change on every page, the site has changed them.
_MEANT, _MEANT_TYPES = ("name", "sku", "availability"), ("price", "currency", "stock", "records")
# So many fetches must show that a list's prices are its entities', and that nothing else changes with them.
_PROVING_PRICES = 15
# So many audited pages must show that a field is volatile.
_FEW = 5
_MOST_REDIRECTS, _FAIR_TRIES = 5, 40


class Errand(IntEnum):
    """Why a refresh fetches a page. The numbers are stored."""

    NONE = 0
    COVER = 1
    UNSEEN = 2
    """No signal speaks of the entity today."""
    AUDIT = 3
    TURN = 4
    """A page that led to entities, and is fetched in its turn in case it leads to new ones."""
    TEXT = 5
    BLOCK = 6
    DATE = 7
    PART = 8
    """It holds the rest of an entity that is read today."""
    LIKELY = 9
    """No signal speaks of a change, but the entity has often changed without one."""
    MOVED = 10
    """An entity redirects to it."""
    AGAIN = 11
    """It answered 304, and that has proved to mean nothing."""


SIGNALS = (Errand.DATE, Errand.TEXT, Errand.BLOCK)
VALIDATORS = "VALIDATORS"


class State(StrEnum):
    OTHER = "other"
    """Not an entity that is remembered."""
    NEW = "new"
    """Not one, but it may be today."""
    READ = "read"
    """The entity's page; `differing` says what is not as it was."""
    REDESIGNED = "redesigned"
    STRANGE = "strange"
    """A page, but not the entity's."""
    MOVED = "moved"
    GONE = "gone"
    FAILED = "failed"


@dataclass(slots=True)
class Check:
    """One fetch."""

    url: str
    state: str = State.FAILED
    errand: int = Errand.NONE
    request: str = ""
    slot: str = ""
    teasers: str = ""
    is_index: bool = False
    validators: list[str] = field(default_factory=list)
    differing: list[str] = field(default_factory=list)
    moved_to: str = ""
    counted: dict[str, int] = field(default_factory=dict)
    """The differing fields in which only whole numbers differ, each with its new digest."""
    is_unread: bool = False
    """It answered 304."""
    items: list[dict[str, Any]] = field(default_factory=list)
    prices: list[tuple[int, str, int]] = field(default_factory=list)
    """Of a list: each linked page's key, its price there, and a digest of the rest of its row."""
    price: float | None = None
    wording: int = 0
    pager: list[int] = field(default_factory=list)
    """Of a thread's page: the keys of the pages that its pager leads to."""

    @property
    def is_of_entity(self) -> bool:
        return self.state in (State.READ, State.REDESIGNED)

    @property
    def is_unannounced(self) -> bool:
        """Whether the entity was read although no signal spoke of a change."""
        by_chance = self.errand in (Errand.AUDIT, Errand.UNSEEN, Errand.LIKELY, Errand.NONE)
        return self.state == State.READ and by_chance and not self.is_unread

    @property
    def is_answered(self) -> bool:
        """Whether the site gave the entity's page, or said where it is now."""
        return self.is_of_entity or self.state == State.MOVED


def _incidental_fields(wrapper: Wrapper) -> list[str]:
    return [
        field.name for field in wrapper.fields if field.name not in _MEANT and field.type not in _MEANT_TYPES
    ]


def _mostly_answered(checks: Collection[Check]) -> bool:
    return 2 * sum(check.is_answered for check in checks) > len(checks)


def log_check(store: Store, check: Check) -> None:
    store.append(
        _LOG,
        json.dumps({name: value for name, value in asdict(check).items() if value}, default=str).encode(),
    )


def logged_checks(store: Store, start: int = 0) -> Iterator[Check]:
    return (Check(**json.loads(record)) for record in store.records(_LOG, start))


class Today:
    """Each URL's last check, and what the signals say of each entity."""

    def __init__(self, store: Store, yesterday: Yesterday) -> None:
        self._store = store
        self._yesterday = yesterday
        self._position = 0
        self._said: set[int] = set()
        self._places: set[tuple[int, int]] = set()
        for page in yesterday.pages.values():
            for key, place, text, block in unpack_teasers(page.teasers):
                self._places.add((key, place))
                self._said.update((hash((key, place, text)), hash((key, place, text, block))))
        self.checks: dict[int, Check] = {}
        """Without their requests and teasers. An entity's is under its own key, whichever of its URLs answered."""
        self.spoken: dict[Errand, set[int]] = defaultdict(set)
        """The entities of which each signal said anything."""
        self.flagged: dict[Errand, set[int]] = defaultdict(set)
        """Those of which it said something new."""
        self.listed: set[int] = set()
        self.prices: dict[int, tuple[str, int]] = {}
        self._are_prices_proven: bool | None = None
        self._changed_threads: dict[int, list[str]] = {}
        self.new_by_turns = 0
        self._has_turns = False

    def catch_up(self) -> None:
        for check in logged_checks(self._store, self._position):
            self._position += 1
            for key, place, text, block in unpack_teasers(check.teasers):
                if (entity := self._yesterday.entity_at(key)) and key != self._yesterday.key_of(check.url):
                    self._note_teaser(entity, place, text, block)
            self.prices |= {
                self._yesterday.entity_at(key) or key: (price, rest) for key, price, rest in check.prices
            }
            check.request, check.teasers, check.prices, self._are_prices_proven = "", "", [], None
            self._enter(check)
            self._note_further_page(check)
            self._has_turns |= check.errand == Errand.TURN
            self.new_by_turns += self._has_turns and check.state == State.NEW

    def _enter(self, check: Check) -> None:
        key = self._yesterday.key_of(check.url)
        entity = (check.is_of_entity and self._yesterday.entity_at(key)) or key
        earlier = self.checks.get(entity)
        if entity == key or (earlier and earlier.state == State.MOVED):
            self.checks[entity] = check
            return
        # Another URL of an entity may show it otherwise, so only its own can tell of a change.
        if check.differing:
            self.flagged[Errand.TEXT].add(entity)
        self.checks[key if earlier or check.differing else entity] = replace(check, differing=[])

    def _note_further_page(self, check: Check) -> None:
        """A change on a thread's further page is one of the thread, whichever of the two is read first."""
        key = self._yesterday.key_of(check.url)
        thread = self._yesterday.threads.get(key, key)
        if thread != key and check.differing:
            self._changed_threads[thread] = check.differing
        if thread in self._changed_threads and (first := self.checks.get(thread)):
            first.differing = sorted({*first.differing, *self._changed_threads[thread]})

    def pages_of_threads(self) -> set[int]:
        """Return all pages of the threads that are read today, as far as their pagers are known."""
        yesterday = self._yesterday
        waiting = [
            key for key, check in self.checks.items() if check.pager and check.state != State.OTHER
        ] + list(self._changed_threads)
        pages = set(waiting)
        for key in waiting:
            linked = set(self.checks[key].pager if key in self.checks else ()) - yesterday.entity_keys
            waiting += (new := {*linked, yesterday.threads.get(key, key)} - pages)
            pages |= new
        return pages

    def _note_teaser(self, entity: int, place: int, text: int, block: int) -> None:
        self.listed.add(entity)
        if (entity, place) not in self._places:
            return
        by_text = Errand.DATE if place == SITEMAP else Errand.TEXT
        self.spoken[by_text].add(entity)
        if hash((entity, place, text)) not in self._said:
            self.flagged[by_text].add(entity)
        elif hash((entity, place, text, block)) not in self._said:
            self.flagged[Errand.BLOCK].add(entity)

    def trusts_removals(self, site: str) -> bool:
        """While the entities that nothing spoke against fail too, the site is down or blocking, whatever its status."""
        entity_at, key_of = self._yesterday.entity_at, self._yesterday.key_of
        checks = [
            check for key, check in self.checks.items() if entity_at(key) and site_of(check.url) == site
        ]
        controls = [
            check for check in checks if key_of(check.url) in self.listed or check.errand == Errand.AUDIT
        ]
        return _mostly_answered(controls or checks)

    def closed(self) -> set[int]:
        """Return the entities that have left every list, and whose pages say something else now, as a closed job's does."""
        pages = self._yesterday.pages
        read = {key for key, check in self.checks.items() if check.state == State.READ and check.wording}
        read = {key for key in read & self._yesterday.entity_keys if pages[key].wording}
        reworded = {key for key in read if self.checks[key].wording != pages[key].wording}
        # Where the listed pages say something else too, the site has changed or its pages always do.
        if not (unlisted := reworded - self.listed) or 2 * len(reworded & self.listed) > len(
            read & self.listed
        ):
            return set()
        left, still_unread = set[int](), set[int]()
        for key, page in pages.items():
            check = self.checks.get(key)
            was_read = (
                check is not None and check.state not in (State.FAILED, State.STRANGE) and not check.is_unread
            )
            (left if was_read else still_unread).update(
                unlisted.intersection(t.key for t in unpack_teasers(page.teasers))
            )
        return left - still_unread

    def is_answering(self, checks: Collection[Check], entities: set[int]) -> bool:
        """False if a site gave nothing that it gave yesterday, in a fair number of tries."""
        return (
            len(checks) < _FAIR_TRIES
            or bool(self.listed & entities)
            or any(check.is_answered for check in checks)
        )

    def end_of(self, key: int) -> int:
        """Where a URL's redirects lead."""
        for _ in range(_MOST_REDIRECTS):
            if (check := self.checks.get(key)) and check.moved_to:
                key = self._yesterday.key_of(check.moved_to)
        return key

    def _price_in_list(self, key: int) -> str:
        """An entity's new price, if nothing else in its row has changed."""
        price, rest = self.prices.get(key, ("", 0))
        is_only_change = key in self.flagged[Errand.BLOCK] or key in self.flagged[Errand.TEXT]
        return price if is_only_change and rest and self._yesterday.pages[key].listed == rest else ""

    def listed_price(self, key: int) -> str:
        """The same, once enough pages have shown today that their list's price is all that changed on them."""
        if self._are_prices_proven is None:
            known = (key for key in self.checks if key in self._yesterday.pages)
            tried = [(self.checks[key], price) for key in known if (price := self._price_in_list(key))]
            is_right = all(c.differing == ["price"] and c.price == as_price(price) for c, price in tried)
            self._are_prices_proven = is_right and len(tried) >= _PROVING_PRICES
        return self._price_in_list(key) if self._are_prices_proven else ""

    def sweeping(self) -> dict[str, list[Check]]:
        """The fields that differ on most of their templates' pages, where no signal said that they would."""
        yesterday = self._yesterday
        read, chances, changed = Counter[str](), Counter[str](), defaultdict(list)
        for key, check in self.checks.items():
            if key in yesterday.pages and check.is_unannounced:
                read[yesterday.pages[key].template] += 1
                for name in check.differing:
                    changed[name].append(check)
        for wrapper in yesterday.wrappers:
            chances.update(dict.fromkeys(_incidental_fields(wrapper), read[wrapper.template]))

        def is_sweeping(name: str) -> bool:
            # Once volatile, a field stays so while it changes on a tenth as many pages.
            was_volatile = name in yesterday.volatile
            least = chances[name] / (20 if was_volatile else 2)
            return was_volatile if chances[name] < _FEW else len(changed[name]) >= least

        return {name: changed[name] for name in filter(is_sweeping, chances)}

    def volatile(self) -> set[str]:
        """Those of them that count by themselves, or that did the same in the last run. A site may change any field once."""
        yesterday = self._yesterday
        if any(wrapper.is_by_example for wrapper in yesterday.wrappers):
            return set()
        return {
            name
            for name, checks in self.sweeping().items()
            if name in (*yesterday.volatile, *yesterday.sweeping)
            or 2 * len({check.counted[name] for check in checks if name in check.counted}) > len(checks)
        }


def shows_change(check: Check, volatile: set[str]) -> bool:
    return check.state in (State.GONE, State.REDESIGNED) or not volatile.issuperset(check.differing)
