"""A crawl's folder: its lock, and the state in it or the way to the state in Redis."""

import json
import logging
import os
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sitecluster.errors import InputError, StateError, missing_extra
from sitecluster.store.base import Store
from sitecluster.store.redis import RedisStore
from sitecluster.store.sqlite import FILE_NAME, SqliteStore

logger = logging.getLogger("sitecluster")
_POINTER = "redis.json"
_POINTER_VERSION = 1
_PREVIOUS = "state.previous.sqlite"


def file_name_of(spider: str) -> str:
    return "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in spider)


@contextmanager
def closing_store(store: Store) -> Iterator[Store]:
    try:
        yield store
    finally:
        store.close(finished=False)


class Folder:
    """A crawl's folder, locked for one crawl at a time. The lock goes with the process, however that ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.began_anew = False
        self._lock = FileLock(path / ".lock", mode=0o600, thread_local=False)

    def for_spider(self, spider: str) -> "Folder":
        """This folder, or a part of it while it holds another spider's crawl."""
        part = Folder(self.path / file_name_of(spider))
        if has_state(part.path):
            return part
        if not (self.path / FILE_NAME).is_file():
            return self
        with suppress(StateError), closing_store(SqliteStore(self.path / FILE_NAME, read_only=True)) as store:
            if (owner := store.get_json("spider")) not in (None, spider) and not store.get("finished"):
                logger.warning(
                    "%s holds a crawl of the spider %r, so this one uses %s", self.path, owner, part.path
                )
                return part
        return self

    def _make(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to the folder {self.path}: {error.strerror}") from error

    def open_sqlite(self) -> SqliteStore:
        """The state to resume, or a new one if there is none or its crawl had finished."""
        self._make()
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise StateError(
                f"another crawl is using {self.path}; wait for it or name another folder"
            ) from None
        except OSError as error:
            raise InputError(f"cannot write to the folder {self.path}: {error.strerror}") from error
        try:
            store = SqliteStore(self.path / FILE_NAME)
            if store.get("finished"):
                store.close(finished=True)
                (self.path / FILE_NAME).replace(self.path / _PREVIOUS)
                self.began_anew = True
                store = SqliteStore(self.path / FILE_NAME)
            if not store.resumed and (self.path / _PREVIOUS).is_file():
                with closing_store(earlier := SqliteStore(self.path / _PREVIOUS, read_only=True)):
                    store.inherit(earlier)
        except StateError:
            self.release()
            raise
        (self.path / _POINTER).unlink(missing_ok=True)
        return store

    @property
    def is_held(self) -> bool:
        """Whether the state is in the folder, and this crawl has it open."""
        return self._lock.is_locked

    def undo_new_state(self) -> None:
        """A new crawl that fetched nothing leaves the folder as it found it."""
        with suppress(OSError):
            (self.path / FILE_NAME).unlink()
            if self.began_anew:
                (self.path / _PREVIOUS).replace(self.path / FILE_NAME)

    def point_to_redis(self, connection: dict[str, Any], prefix: str, client: str | None) -> None:
        self._make()
        # It may hold Redis's password.
        with open(os.open(self.path / _POINTER, os.O_CREAT | os.O_WRONLY | os.O_TRUNC, 0o600), "w") as file:
            json.dump(
                {"version": _POINTER_VERSION, "connection": connection, "prefix": prefix, "client": client},
                file,
            )

    def release(self) -> None:
        self._lock.release()


def has_state(path: Path) -> bool:
    return (path / FILE_NAME).is_file() or (path / _POINTER).is_file()


def read_state(path: Path) -> Store:
    """Open a crawl's state to look at it, also while the crawl runs."""
    if not (path / _POINTER).is_file():
        return SqliteStore(path / FILE_NAME, read_only=True)
    try:
        import redis
    except ImportError:
        raise missing_extra("redis", "reading a shared crawl") from None
    try:
        pointer = json.loads((path / _POINTER).read_bytes())
        options, prefix = pointer["connection"], pointer["prefix"]
        kind = pkgutil.resolve_name(pointer["client"]) if pointer.get("client") else redis.Redis
        client = kind.from_url(options.pop("url"), **options) if "url" in options else kind(**options)
    except (ImportError, AttributeError, OSError, ValueError, LookupError, TypeError) as error:
        raise StateError(f"cannot read {path / _POINTER}: {type(error).__name__}") from None
    store = RedisStore(client, prefix)
    if not store.resumed:
        raise StateError(f"Redis no longer holds the crawl {prefix} that {path} points to")
    return store
