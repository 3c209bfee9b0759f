"""What a finished crawl remembers for the next. It outlives the state that it is kept in."""

from __future__ import annotations

import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sitecluster.errors import StateError
from sitecluster.hashing import text_number
from sitecluster.pages.teasers import Teaser
from sitecluster.records.file import decode_wrappers, encode_wrappers
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.store.base import LASTING, Store
from sitecluster.urls.parsing import key_of

VERSION = 1
_CHUNK = 200
_TEASER = struct.Struct("<QIII")
_BASE = "refresh/base"


def pack_teasers(teasers: Iterable[Teaser]) -> str:
    return b64encode(b"".join(_TEASER.pack(*teaser) for teaser in teasers)).decode()


def unpack_teasers(packed: str) -> Iterator[Teaser]:
    return map(Teaser._make, _TEASER.iter_unpack(b64decode(packed)))


def digest_of(value: object) -> int:
    """The order of a list is no change."""
    return text_number(" ".join(str(sorted(value) if isinstance(value, list) else value).split()))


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
    digests: dict[str, int] = field(default_factory=dict)
    identity: int = 0
    validators: list[str] = field(default_factory=list)
    """`ETag` and `Last-Modified`."""
    is_due: bool = False
    """Something spoke of a change, and no fetch has settled it."""


@dataclass
class Yesterday:
    """Owns the memory of the last finished run. Two sides take turns, so one is whole while the other is written."""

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

    @classmethod
    def load(cls, store: Store) -> Yesterday | None:
        head = store.get_json(_BASE)
        head = store.get_json(LASTING) if head is None else head
        if not head:
            return None
        if head["version"] > VERSION:
            raise StateError(f"{store.title} remembers a run of a newer sitecluster: upgrade")
        run = head["run"]
        pages = (Known(*values) for values in _read(store, run, "pages"))
        return cls(
            run,
            {key_of(page.url): page for page in pages},
            dict(_read(store, run, "aliases")),
            dict(_read(store, run, "met")),
            decode_wrappers(head["wrappers"]),
            *(head[name] for name in ("teaching", "volatile", "proven", "disproven")),
        )

    @staticmethod
    def pin(store: Store) -> None:
        """Have this run compare with what is remembered now, even if it is resumed after it wrote its own."""
        if store.get_json(_BASE) is None:
            store.put_json(_BASE, store.get_json(LASTING) or {})

    def entity_at(self, key: int) -> int | None:
        key = self.aliases.get(key, key)
        return key if key in self.pages and self.pages[key].template else None

    def values(self, store: Store) -> Iterator[tuple[str, Values]]:
        """Each entity's URL and values, which are too large to hold in memory."""
        return ((url, values) for url, values in _read(store, self.run, "values"))

    def save(self, store: Store, values: Iterable[tuple[str, Values]]) -> None:
        """`values` is read first, so it may still add to the pages."""
        _write(store, self.run, "values", values)
        _write(
            store,
            self.run,
            "pages",
            ([getattr(page, name) for name in Known.__slots__] for page in self.pages.values()),
        )
        _write(store, self.run, "aliases", self.aliases.items())
        _write(store, self.run, "met", self.met.items())
        head = {name: getattr(self, name) for name in ("run", "teaching", "volatile", "proven", "disproven")}
        store.put_json(LASTING, head | {"version": VERSION, "wrappers": encode_wrappers(self.wrappers)})


def _read(store: Store, run: int, part: str) -> Iterator[Any]:
    number = 0
    while chunk := store.get_json(f"{LASTING}/{run % 2}/{part}/{number}"):
        yield from chunk
        number += 1


def _write(store: Store, run: int, part: str, entries: Iterable[Any]) -> None:
    entries, number = iter(entries), 0
    # An empty chunk ends the part. Those of an earlier, longer one are emptied too.
    while (chunk := list(islice(entries, _CHUNK))) or store.get_json(f"{LASTING}/{run % 2}/{part}/{number}"):
        store.put_json(f"{LASTING}/{run % 2}/{part}/{number}", chunk)
        number += 1
