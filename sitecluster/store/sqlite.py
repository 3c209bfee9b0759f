"""A crawl's state in one SQLite file, which stays consistent whenever the process is killed."""

import os
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sitecluster.errors import StateError
from sitecluster.store.base import LASTING, VERSION, VISITS, Entry, Head, LaneNews, Store

FILE_NAME = "state.sqlite"
IN_MEMORY = Path(":memory:")

# After so many changed rows, and with a log of so many pages of 4 kB.
_LARGE_CRAWL, _LONGEST_LOG = 50_000, 16_000
_CHECKPOINT_SECONDS = 0.25
_SCHEMA = f"""
BEGIN;
CREATE TABLE seen (fingerprint BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE lanes (lane INTEGER PRIMARY KEY, description TEXT NOT NULL);
-- A leased request has its lane negated.
CREATE TABLE requests (
    rank INTEGER PRIMARY KEY, priority INTEGER NOT NULL, url TEXT NOT NULL, link TEXT NOT NULL,
    request BLOB, lane INTEGER NOT NULL
);
CREATE INDEX requests_by_lane ON requests (lane, priority, rank);
CREATE TABLE logs (log TEXT NOT NULL, number INTEGER NOT NULL, record BLOB NOT NULL, UNIQUE (log, number));
CREATE TABLE named (name TEXT PRIMARY KEY, value BLOB NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_FIRST = "FROM requests WHERE lane = ? ORDER BY priority DESC, rank DESC"
_CAUSES = {
    "SQLITE_FULL": "the disk is full",
    "SQLITE_IOERR": "it cannot be written; the disk may be full",
    "SQLITE_BUSY": "another program has it locked",
    "SQLITE_LOCKED": "another program has it locked",
    "SQLITE_CORRUPT": "it is damaged; move it away to start again",
    "SQLITE_NOTADB": "it is damaged; move it away to start again",
}


class SqliteStore(Store):
    """A crawl's state in a file. All changes are in one open transaction, which `commit` renews."""

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.title = f"the crawl in {path.parent}"
        self._path = path
        self._read_only = read_only
        self._lengths: dict[str, int] = {}
        self._reported = False
        self._failure: StateError | None = None
        self._checkpointer: Checkpointer | None = None
        try:
            if not read_only and path != IN_MEMORY:
                # Requests can hold credentials. SQLite gives its side files the same mode.
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            self._db = sqlite3.connect(path, timeout=2, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise StateError(
                f"cannot open the crawl state {path}: {getattr(error, 'strerror', error)}"
            ) from error
        try:
            self._prepare()
            self._earlier_visits = self.length(VISITS)
        except StateError:
            self._db.close()
            raise

    def _prepare(self) -> None:
        version = self._rows("PRAGMA user_version")[0][0]
        if version > VERSION:
            raise StateError(f"{self._path} is from a newer sitecluster (state version {version}): upgrade")
        if not version and (self._read_only or self._rows("SELECT 1 FROM sqlite_master")):
            raise StateError(f"{self._path} is not a sitecluster crawl state")
        if self._read_only:
            self._rows("BEGIN")
            self.resumed = True
            return
        self._begin_writing(version)

    def _begin_writing(self, version: int) -> None:
        if version and self._rows("PRAGMA quick_check(1)") != [("ok",)]:
            raise StateError(f"cannot use the crawl state {self._path}: {_CAUSES['SQLITE_CORRUPT']}")
        for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "cache_size = -8000"):
            self._rows(f"PRAGMA {pragma}")
        if not version:
            try:
                self._db.executescript(_SCHEMA)
            except sqlite3.Error as error:
                raise self._explain(error) from error
        self._rows("BEGIN IMMEDIATE")
        self._rows(f"PRAGMA user_version = {VERSION}")
        self.resumed = bool(self._rows("SELECT 1 FROM lanes LIMIT 1"))
        self._rows("UPDATE requests SET lane = -lane WHERE lane < 0")
        self._number = int(self.get("number") or 0)

    def _explain(self, error: sqlite3.Error) -> StateError:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        self._failure = StateError(f"cannot use the crawl state {self._path}: {_CAUSES.get(code, error)}")
        return self._failure

    def _run(self, sql: str, values: Sequence[object] = ()) -> sqlite3.Cursor:
        # After a failure SQLite may have rolled back: a later write would be stored without the earlier ones.
        if self._failure:
            raise self._failure
        try:
            return self._db.execute(sql, values)
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def _rows(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        try:
            return self._run(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def new_number(self) -> int:
        self._number += 1
        return self._number

    def define_lane(self, lane: int, description: str) -> None:
        self._run("INSERT OR IGNORE INTO lanes VALUES (?, ?)", (lane, description))

    def lane_news(self) -> list[LaneNews]:
        if self._reported:
            return []
        self._reported = True
        counts = dict(self._rows("SELECT lane, count(*) FROM requests GROUP BY lane"))
        lanes = self._rows("SELECT lane, description FROM lanes")
        return [LaneNews(lane, text, counts.get(lane, 0), self.head(lane)) for lane, text in lanes]

    def note_seen(self, fingerprint: bytes) -> bool:
        return bool(self._run("INSERT OR IGNORE INTO seen VALUES (?)", (fingerprint,)).rowcount)

    def push(self, lane: int, entry: Entry, fingerprint: bytes | None) -> bool:
        if fingerprint and not self.note_seen(fingerprint):
            return False
        self._run("INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?)", (*entry, lane))
        return True

    def lease(self, lane: int) -> tuple[Entry | None, Head | None]:
        rows = self._rows(f"SELECT rank, priority, url, link, request {_FIRST} LIMIT 2", (lane,))
        if not rows:
            return None, None
        self._run("UPDATE requests SET lane = -lane WHERE rank = ?", (rows[0][0],))
        return Entry(*rows[0]), (rows[1][1], rows[1][0]) if rows[1:] else None

    def acknowledge(self, rank: int, visit: bytes | None) -> None:
        self._run("DELETE FROM requests WHERE rank = ?", (rank,))
        if visit:
            self.append(VISITS, visit)

    def give_back(self, entry: Entry, lane: int) -> None:
        self._run("UPDATE requests SET lane = ? WHERE rank = ?", (lane, entry.rank))

    def move(self, entry: Entry, source: int, lane: int) -> bool:
        sql = "UPDATE requests SET lane = ?, link = ? WHERE rank = ? AND lane = ?"
        return bool(self._run(sql, (lane, entry.link, entry.rank, source)).rowcount)

    def head(self, lane: int) -> Head | None:
        rows = self._rows(f"SELECT priority, rank {_FIRST} LIMIT 1", (lane,))
        return rows[0] if rows else None

    def scan(self, lane: int, after: Head | None, limit: int) -> list[Entry]:
        select = "SELECT rank, priority, url, link FROM requests WHERE lane = ?"
        priority, rank = after or (-(1 << 63), 0)
        # Two steps, because one condition on both columns would not seek by rank.
        rows = self._rows(
            f"{select} AND priority = ? AND rank > ? ORDER BY rank LIMIT ?", (lane, priority, rank, limit)
        )
        rest = f"{select} AND priority > ? ORDER BY priority, rank LIMIT ?"
        return [Entry(*row) for row in rows + self._rows(rest, (lane, priority, limit - len(rows)))]

    def append(self, log: str, record: bytes) -> None:
        number = self.length(log)
        self._run("INSERT INTO logs VALUES (?, ?, ?)", (log, number, record))
        self._lengths[log] = number + 1

    def read(self, log: str, start: int, limit: int) -> list[bytes]:
        sql = "SELECT record FROM logs WHERE log = ? AND number >= ? ORDER BY number LIMIT ?"
        return [record for (record,) in self._rows(sql, (log, start, limit))]

    def visits_of_others(self, start: int, limit: int) -> list[bytes]:
        left = self._earlier_visits - start
        return self.read(VISITS, start, min(limit, left)) if left > 0 else []

    def length(self, log: str) -> int:
        if log not in self._lengths:
            last = self._rows("SELECT max(number) FROM logs WHERE log = ?", (log,))[0][0]
            self._lengths[log] = 0 if last is None else last + 1
        return self._lengths[log]

    def get(self, name: str) -> bytes | None:
        rows = self._rows("SELECT value FROM named WHERE name = ?", (name,))
        return rows[0][0] if rows else None

    def put(self, name: str, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO named VALUES (?, ?)", (name, value))

    def inherit(self, earlier: "SqliteStore") -> None:
        for name, value in earlier._run("SELECT name, value FROM named WHERE name LIKE ?", (f"{LASTING}%",)):
            self.put(name, value)

    def commit(self) -> None:
        self.put("number", str(self._number).encode())
        self._run("COMMIT")
        if self._checkpointer is None and self._db.total_changes > _LARGE_CRAWL and self._path != IN_MEMORY:
            self._checkpointer = Checkpointer(self._path)
            # Only the writer can start the log anew. By then little of it is left to copy.
            self._rows(f"PRAGMA wal_autocheckpoint = {_LONGEST_LOG}")
        self._run("BEGIN IMMEDIATE")

    def close(self, finished: bool) -> None:
        try:
            if not self._read_only and not self._failure:
                if finished:
                    self.put("finished", b"1")
                self.commit()
        finally:
            if self._checkpointer:
                self._checkpointer.stop()
            with suppress(sqlite3.Error):
                self._db.close()


class Checkpointer:
    """Copies the write-ahead log into the file in a thread, since waiting for the disk would stall the event loop."""

    def __init__(self, path: Path) -> None:
        self._has_ended = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(path,), daemon=True)
        self._thread.start()

    def _run(self, path: Path) -> None:
        # The crawl's own connection meets the same trouble, and names it.
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, isolation_level=None)) as db:
            while not self._has_ended.wait(_CHECKPOINT_SECONDS):
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def stop(self) -> None:
        self._has_ended.set()
        self._thread.join()
