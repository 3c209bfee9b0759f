"""What today's fetches showed, set against yesterday. It is rebuilt from a log, by every worker and after a kill."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from enum import IntEnum, StrEnum

from sitecluster.pages.teasers import SITEMAP
from sitecluster.refresh.yesterday import Yesterday, unpack_teasers
from sitecluster.store.base import Store
from sitecluster.urls.parsing import key_of

_LOG = "checks"
# Where these change on every page, the site has changed them. Any other such field is a counter or an advert.
_MEANT = ("name", "price", "sku", "availability")
# So many audited pages must show that a field is volatile.
_FEW = 5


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

    @property
    def is_of_entity(self) -> bool:
        return self.state in (State.READ, State.REDESIGNED)


def log_check(store: Store, check: Check) -> None:
    store.append(_LOG, json.dumps({name: value for name, value in asdict(check).items() if value}).encode())


def logged_checks(store: Store, start: int = 0) -> Iterator[Check]:
    return (Check(**json.loads(record)) for record in store.records(_LOG, start))


class Today:
    """Owns each URL's last check, and what the signals say of each entity."""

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
        self.new_by_turns = 0
        self._has_turns = False

    def catch_up(self) -> None:
        for check in logged_checks(self._store, self._position):
            self._position += 1
            for key, place, text, block in unpack_teasers(check.teasers):
                if (entity := self._yesterday.entity_at(key)) and key != key_of(check.url):
                    self._note_teaser(entity, place, text, block)
            check.request = check.teasers = ""
            key = key_of(check.url)
            entity = self._yesterday.entity_at(key) if check.is_of_entity else None
            own = self.checks.get(entity or key)
            if entity and entity != key and not (own and own.state == State.MOVED):
                # Another URL of an entity may show it otherwise, so only its own can tell of a change.
                self.flagged[Errand.TEXT].update([entity] * bool(check.differing))
                self.checks[key if own or check.differing else entity] = replace(check, differing=[])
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

    def volatile(self) -> set[str]:
        """The fields that differ on most of their templates' pages, where no signal said that they would."""
        yesterday = self._yesterday
        if any(wrapper.is_by_example for wrapper in yesterday.wrappers):
            return set(yesterday.volatile)
        audits = {
            key: c
            for key, c in self.checks.items()
            if c.state == State.READ and c.errand in (Errand.AUDIT, Errand.UNSEEN) and key in yesterday.pages
        }
        per_template = Counter(yesterday.pages[key].template for key in audits)
        chances: Counter[str] = Counter()
        for wrapper in yesterday.wrappers:
            chances.update({own.name: per_template[wrapper.template] for own in wrapper.fields})
        changes = Counter(name for check in audits.values() for name in check.differing)

        def is_volatile(name: str) -> bool:
            was_volatile = name in yesterday.volatile
            if chances[name] < _FEW:
                return was_volatile
            # Once volatile, a field stays so while it changes on a tenth as many pages.
            return changes[name] >= chances[name] / (20 if was_volatile else 2)

        return {name for name in {*chances, *yesterday.volatile} if name not in _MEANT and is_volatile(name)}


def shows_change(check: Check, volatile: set[str]) -> bool:
    return check.state in (State.GONE, State.REDESIGNED) or not volatile.issuperset(check.differing)
