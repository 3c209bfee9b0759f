"""What today's fetches showed, set against yesterday. It is rebuilt from a log, by every worker and after a kill."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any

from sitecluster.pages.teasers import SITEMAP
from sitecluster.records.values.money import as_price
from sitecluster.refresh.yesterday import Yesterday, unpack_teasers
from sitecluster.store.base import Store

_LOG = "checks"
# Where these change on every page, the site has changed them.
_MEANT, _MEANT_TYPES = ("name", "sku", "availability"), ("price", "currency", "stock", "records")
# So many fetches must show that a list's prices are its entities', and that nothing else changes with them.
_PROVING_PRICES = 15
# So many audited pages must show that a field is volatile.
_FEW = 5
_MOST_REDIRECTS = 5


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

    @property
    def is_of_entity(self) -> bool:
        return self.state in (State.READ, State.REDESIGNED)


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
            key = self._yesterday.key_of(check.url)
            entity = self._yesterday.entity_at(key) if check.is_of_entity else None
            earlier = self.checks.get(entity or key)
            if entity and entity != key and not (earlier and earlier.state == State.MOVED):
                # Another URL of an entity may show it otherwise, so only its own can tell of a change.
                self.flagged[Errand.TEXT].update([entity] * bool(check.differing))
                self.checks[key if earlier or check.differing else entity] = replace(check, differing=[])
            else:
                self.checks[entity or key] = check
            self._has_turns |= check.errand == Errand.TURN
            self.new_by_turns += self._has_turns and check.state == State.NEW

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
            tried = [
                (c, price)
                for k, c in self.checks.items()
                if k in self._yesterday.pages and (price := self._price_in_list(k))
            ]
            is_right = all(c.differing == ["price"] and c.price == as_price(price) for c, price in tried)
            self._are_prices_proven = is_right and len(tried) >= _PROVING_PRICES
        return self._price_in_list(key) if self._are_prices_proven else ""

    def sweeping(self) -> dict[str, list[Check]]:
        """The fields that differ on most of their templates' pages, where no signal said that they would."""
        yesterday = self._yesterday
        unannounced = (Errand.AUDIT, Errand.UNSEEN, Errand.LIKELY, Errand.NONE)
        audits = {
            key: c
            for key, c in self.checks.items()
            if c.state == State.READ
            and c.errand in unannounced
            and key in yesterday.pages
            and not c.is_unread
        }
        per_template = Counter(yesterday.pages[key].template for key in audits)
        chances: Counter[str] = Counter()
        for wrapper in yesterday.wrappers:
            fields = (
                field
                for field in wrapper.fields
                if field.name not in _MEANT and field.type not in _MEANT_TYPES
            )
            chances.update({field.name: per_template[wrapper.template] for field in fields})
        changed = {name: [check for check in audits.values() if name in check.differing] for name in chances}

        def is_sweeping(name: str) -> bool:
            # Once volatile, a field stays so while it changes on a tenth as many pages.
            was_volatile = name in yesterday.volatile
            return (
                was_volatile
                if chances[name] < _FEW
                else len(changed[name]) >= chances[name] / (20 if was_volatile else 2)
            )

        return {name: checks for name, checks in changed.items() if is_sweeping(name)}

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
