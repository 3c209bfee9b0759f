"""Records that wait on disk while they are made into tables, and the record that a link leads to."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from sitecluster.records.wrapper import Record
from sitecluster.records.writing import json_line
from sitecluster.urls.parsing import key_of
from sitecluster.urls.secrets import without_session

_MOST_REDIRECTS, _REMEMBERED_LINKS = 5, 10_000
_SCHEMA = """
CREATE TABLE entity (key INTEGER PRIMARY KEY, kind, url);
CREATE TABLE alias (key INTEGER PRIMARY KEY, url);
CREATE TABLE record (shelf, owner, json);
CREATE INDEX by_shelf ON record (shelf);
CREATE INDEX by_owner ON record (owner) WHERE owner IS NOT NULL;
"""


class Target(NamedTuple):
    kind: str
    url: str
    """That of its record."""


class Staging:
    """Holds records on named shelves, in a temporary database."""

    def __init__(self, plain: Callable[[str], str] = str) -> None:
        """`plain` gives a URL without the parameters that were shown not to change its page."""
        self._db, self._plain = sqlite3.connect(""), plain
        self._db.executescript(_SCHEMA)
        self.target_of = lru_cache(_REMEMBERED_LINKS)(self._target_of)

    def add_entity(self, address: str, target: Target) -> None:
        keys = {key_of(address), key_of(self._plain(address))}
        self._db.executemany(
            "INSERT OR IGNORE INTO entity VALUES (?, ?, ?)", ((key, *target) for key in keys)
        )

    def add_aliases(self, aliases: Iterable[tuple[int, str]]) -> None:
        self._db.executemany("INSERT OR REPLACE INTO alias VALUES (?, ?)", aliases)

    def _target_of(self, url: str) -> Target | None:
        for _ in range(_MOST_REDIRECTS):
            keys = [key_of(form) for form in (url, without_session(url), self._plain(url))]
            if entity := self._first("SELECT kind, url FROM entity WHERE key = ?", keys):
                return Target(*entity)
            if not (alias := self._first("SELECT url FROM alias WHERE key = ?", keys)):
                break
            url = alias[0]
        return None

    def _first(self, query: str, keys: list[int]) -> tuple[str, ...] | None:
        return next(filter(None, (self._db.execute(query, [key]).fetchone() for key in keys)), None)

    def put(self, shelf: str, record: Record, owner: str | None = None) -> None:
        """`owner` is the URL of the record that it adds values to."""
        self._db.execute("INSERT INTO record VALUES (?, ?, ?)", (shelf, owner, json_line(record)))

    def on(self, shelf: str) -> Iterator[Record]:
        found = self._db.execute("SELECT json FROM record WHERE shelf = ? ORDER BY rowid", [shelf])
        return (json.loads(text) for (text,) in found)

    def owned_by(self, url: str) -> Iterator[tuple[str, Record]]:
        found = self._db.execute("SELECT shelf, json FROM record WHERE owner = ? ORDER BY rowid", [url])
        return ((shelf, json.loads(text)) for shelf, text in found)

    def has_repeats(self, shelf: str, name: str) -> bool:
        """Whether some records on a shelf lack a value, or share one."""
        query = "SELECT count(*) - count(DISTINCT json_extract(CAST(json AS TEXT), ?)) FROM record WHERE shelf = ?"
        return bool(self._db.execute(query, [f"$.{name}", shelf]).fetchone()[0])

    def close(self) -> None:
        self._db.close()
