"""What a finished crawl remembers for the next. It outlives the state that it is kept in."""

from __future__ import annotations

import struct
import sys
from array import array
from base64 import b64decode, b64encode
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import starmap
from typing import Any, NamedTuple

from sitecluster.errors import StateError
from sitecluster.page.teasers import Teaser
from sitecluster.records.entities import Row
from sitecluster.records.file import decode_wrappers, encode_wrappers
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.refresh.differences import digests_of
from sitecluster.steering.checks.coverage import LASTING_DOUBTS, is_of_the_table
from sitecluster.steering.identity import Identity
from sitecluster.store.base import LASTING, Store
from sitecluster.store.parts import read_part, write_part
from sitecluster.urls.parsing import split_url

VERSION = 3
REFRESHES = "refresh/base"
"""Set in the state of a run that refreshes: the memory that it compares with."""
_OF_THE_HEAD = (
    "teaching",
    "volatile",
    "proven",
    "disproven",
    "sweeping",
    "doubts",
    "doubted_since",
    "lost_fields",
)
# While doubts stand, the site is crawled whole after 1, 2 and 4 runs, and then once in so many.
_RUNS_BETWEEN_WHOLE_CRAWLS = 7
_TEASER = struct.Struct("<QIII")


def pack_teasers(teasers: Iterable[Teaser]) -> str:
    return b64encode(b"".join(_TEASER.pack(*teaser) for teaser in teasers)).decode()


def unpack_teasers(packed: str) -> Iterator[Teaser]:
    return map(Teaser._make, _TEASER.iter_unpack(b64decode(packed)))


class Stored(NamedTuple):
    """A row of the table of entities."""

    url: str
    values: Values
    fetched: str = ""
    template: str = ""
    """Only a row of a list has it here, and `url` is then that of its page."""


@lru_cache(maxsize=1024)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    return names


class Digests(Mapping[str, int]):
    """The digests of an entity's fields, in a fifth of the memory of a dict."""

    __slots__ = ("_names", "_numbers")

    def __init__(self, digests: Mapping[str, int]) -> None:
        self._names, self._numbers = _shared(tuple(digests)), array("Q", digests.values())

    def __getitem__(self, name: str) -> int:
        if name not in self._names:
            raise KeyError(name)
        return self._numbers[self._names.index(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(slots=True)
class Known:
    """An entity's page, or a page that led to entities."""

    url: str
    request: str
    """As it was stored, in Base64."""
    slot: str = ""
    checked: int = 0
    """The last run that fetched it."""
    teasers: str = ""
    """Packed: those of entities."""
    is_index: bool = False
    """A sitemap, a feed or another file that lists pages, which every run reads."""
    template: str = ""
    """Only an entity has this and the rest."""
    digests: Mapping[str, int] = field(default_factory=dict)
    identity: int = 0
    validators: Sequence[str] = ()
    """`ETag` and `Last-Modified`."""
    is_due: bool = False
    """Something spoke of a change, and no fetch has settled it."""
    items: Sequence[int] = ()
    """Digests of the items that the user's spider made of it."""
    reads: int = 0
    surprises: int = 0
    """How often a refresh has read it, and how often that showed a change which nothing had announced."""
    failures: int = 0
    """Runs in a row in which it did not give its page."""
    listed: int = 0
    """A digest of its row in a list without the price, if that row showed its own price."""
    wording: int = 0
    """A digest of all that its page says of it, be that in a field or not."""
    parts: Sequence[Sequence[int]] = ()
    """Of a thread with several pages: the key of each, and a digest of its posts."""

    def __post_init__(self) -> None:
        """Take little memory, since a run holds one for each entity."""
        self.digests = self.digests if isinstance(self.digests, Digests) else Digests(self.digests)
        self.slot, self.template = sys.intern(self.slot), sys.intern(self.template)
        self.validators, self.items, self.parts = tuple(self.validators), tuple(self.items), tuple(self.parts)

    def had_posts(self, digest: int) -> bool:
        return any(digest == posts for _, posts in self.parts)

    def as_json(self) -> list[Any]:
        return [dict(self.digests) if name == "digests" else getattr(self, name) for name in self.__slots__]


@dataclass
class Yesterday:
    """The memory of the last finished run. Two sides take turns, so one is whole while the other is written."""

    run: int = 0
    pages: dict[int, Known] = field(default_factory=dict)
    """By the key of the URL, as are `aliases` and `met`."""
    aliases: dict[int, int] = field(default_factory=dict)
    """Other URLs of entities."""
    met: dict[int, int] = field(default_factory=dict)
    """Every other URL, with the last run that met a link to it."""
    wrappers: list[Wrapper] = field(default_factory=list)
    teaching: int = 0
    """A number for the examples or wrapper that the user gave."""
    volatile: list[str] = field(default_factory=list)
    """Fields that change on nearly every page from day to day."""
    proven: list[str] = field(default_factory=list)
    """Signals that have shown a change."""
    disproven: list[str] = field(default_factory=list)
    """Signals that have hidden one."""
    sweeping: list[str] = field(default_factory=list)
    """Fields that changed on most pages in that run."""
    doubts: list[tuple[str, str]] = field(default_factory=list)
    """Those of the last whole crawl, each with its site. Only another whole crawl can settle them."""
    doubted_since: int = 0
    """The first of the runs in a row that left doubts."""
    lost_fields: list[str] = field(default_factory=list)
    """Fields that the pages no longer show as they did."""
    identity: Identity = field(default_factory=Identity)
    """It is not stored, since the entities' URLs and names give it again."""

    def key_of(self, url: str) -> int:
        return self.identity.key_of(url)

    @classmethod
    def load(cls, store: Store, latest: bool = False) -> Yesterday | None:
        """The memory that this run compares with; with `latest`, the one that it has left, if it has."""
        head = None if latest else store.get_json(REFRESHES)
        head = store.get_json(LASTING) if head is None else head
        if not head:
            return None
        if head["version"] > VERSION:
            raise StateError(f"{store.title} remembers a run of a newer sitecluster: upgrade")
        run = head["run"]
        memory = cls(
            run,
            {},
            dict(_read(store, run, "aliases")),
            dict(_read(store, run, "met")),
            decode_wrappers(head["wrappers"]),
        )
        vars(memory).update((name, head[name]) for name in _OF_THE_HEAD if name in head)
        memory._enter(list(starmap(Known, _read(store, run, "pages"))))
        if head["version"] == 1:
            # Version 1 took digests of the wording, and not of the meaning.
            for row in memory.rows(store):
                memory.pages[memory.key_of(row.url)].digests = digests_of(row.wrapper, row.values)
        return memory

    def _enter(self, pages: list[Known]) -> None:
        self.identity.learn_parameters(
            (page.url, page.digests.get("name", page.identity)) for page in pages if page.template
        )
        self.pages = {self.key_of(page.url): page for page in pages}

    @staticmethod
    def pin(store: Store) -> None:
        """Have this run compare with what is remembered now, even if it is resumed after it wrote its own."""
        if store.get_json(REFRESHES) is None:
            store.put_json(REFRESHES, store.get_json(LASTING) or {})

    def learn_keys(self, entities: Iterable[tuple[str, Hashable]]) -> bool:
        """Take the URLs and names of today's entities. Return whether the pages got other keys."""
        if is_changed := self.identity.learn_parameters(entities):
            self.pages = {self.key_of(page.url): page for page in self.pages.values()}
            self.__dict__.pop("entity_keys", None)
        return is_changed

    def entity_at(self, key: int) -> int | None:
        key = self.aliases.get(key, key)
        return key if key in self.pages and self.pages[key].template else None

    @cached_property
    def entity_keys(self) -> set[int]:
        return {key for key, page in self.pages.items() if page.template}

    @cached_property
    def threads(self) -> dict[int, int]:
        """The key of each thread, by those of its further pages."""
        return {part: key for key, page in self.pages.items() for part, _ in page.parts if part != key}

    @property
    def has_lists(self) -> bool:
        """Rows move from page to page, so lists that give records are read whole on every run."""
        return any(wrapper.rows for wrapper in self.wrappers)

    @property
    def needs_a_whole_crawl(self) -> bool:
        """Whether the next run follows every link again, to read lists of rows or to settle doubts."""
        age = self.run + 1 - self.doubted_since
        may_pass = not all(any(words in doubt for words in LASTING_DOUBTS) for _, doubt in self.doubts)
        is_due = (may_pass and age in (1, 2, 4)) or age % _RUNS_BETWEEN_WHOLE_CRAWLS == 0
        return self.has_lists or (bool(self.doubts) and is_due)

    def carry_doubts(self, yesterday: Yesterday, doubts: list[tuple[str, str]]) -> None:
        self.doubts = [(site, doubt) for site, doubt in doubts if not is_of_the_table(doubt)]
        self.doubted_since = yesterday.doubted_since if yesterday.doubts else self.run

    def wrapper_of(self, template: str) -> Wrapper:
        return next(wrapper for wrapper in self.wrappers if wrapper.template == template)

    def may_be_an_entity(self, url: str) -> bool:
        return any(wrapper.matches(split_url(url)) for wrapper in self.wrappers)

    def rows(self, store: Store) -> Iterator[Row]:
        """Yield the table of entities, which is too large to hold in memory."""
        for stored in starmap(Stored, _read(store, self.run, "values")):
            template = stored.template or self.pages[self.key_of(stored.url)].template
            yield Row(stored.url, template, self.wrapper_of(template), stored.values, fetched=stored.fetched)

    def save_rows(self, store: Store, rows: Iterable[Row]) -> int:
        stored = (
            Stored(row.url, row.values, row.fetched, row.template if row.wrapper.rows else "") for row in rows
        )
        return write_part(store, _part(self.run, "values"), stored)

    def save(self, store: Store) -> None:
        """Once its values are saved. The head comes last, so a kill leaves the other side in force."""
        pages = map(Known.as_json, self.pages.values())
        for part, entries in (("pages", pages), ("aliases", self.aliases.items()), ("met", self.met.items())):
            write_part(store, _part(self.run, part), entries)
        head = {name: getattr(self, name) for name in ("run", *_OF_THE_HEAD)}
        store.put_json(LASTING, head | {"version": VERSION, "wrappers": encode_wrappers(self.wrappers)})


def _part(run: int, name: str) -> str:
    return f"{LASTING}/{run % 2}/{name}"


def _read(store: Store, run: int, part: str) -> Iterator[Any]:
    return read_part(store, _part(run, part))
