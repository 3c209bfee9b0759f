"""The journal of items, from which a feed that a kill would spoil is written again."""

import json
import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from itemadapter import ItemAdapter

from sitecluster.errors import InputError
from sitecluster.files import replacing

VERSION = 2
UNSTORED = "unstored"
"""A note that a feed could not be stored, so that even a new crawl keeps the journal."""
_LENGTH_BYTES = 4


def _upgraded(notes: dict[str, Any]) -> dict[str, Any]:
    """Version 1 did not note where each file begins, so all of them are written from the first item."""
    files = [name.removeprefix("size ") for name in notes if name.startswith("size ")]
    first_uris = [uri for name, uri in notes.items() if name.startswith("first ")]
    return notes | {f"start {target}": 0 for target in (*files, *first_uris)} | {"version": VERSION}


class Journal:
    """Records one worker's items, and how far each feed has got. Workers may share a folder."""

    def __init__(self, folder: Path, is_resumed: bool) -> None:
        for number in count(1):
            self.path = folder / f"feed-items-{number}"
            self._lock = FileLock(folder / f".feed-items-{number}.lock", mode=0o600, thread_local=False)
            with suppress(Timeout):
                self._lock.acquire(timeout=0)
                break
        self._notes_path = self.path.with_suffix(".json")
        notes = json.loads(self._notes_path.read_bytes()) if self._notes_path.is_file() else {}
        self.is_continued = bool(notes and (is_resumed or notes.get(UNSTORED)))
        self._notes: dict[str, Any] = notes if self.is_continued else {"version": VERSION}
        if self._notes["version"] > VERSION:
            raise InputError(f"{self._notes_path} is from a newer sitecluster: upgrade")
        if self._notes["version"] < VERSION:
            self._notes = _upgraded(self._notes)
        # Items may be private, as requests may.
        self._file = open(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600), "r+b")  # noqa: SIM115
        # A kill may have torn the last item, whose page was then not acknowledged.
        end = sum(_LENGTH_BYTES + len(record) for record in self._records()) if self.is_continued else 0
        self._file.truncate(end)
        self._file.seek(end)

    def _records(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            while length := int.from_bytes(file.read(_LENGTH_BYTES)):
                if len(record := file.read(length)) < length:
                    return
                yield record

    def items(self) -> Iterator[Any]:
        return map(pickle.loads, self._records())

    def add(self, item: Any) -> None:
        try:
            record = pickle.dumps(item, protocol=4)
        except Exception:
            # Pickling the user's objects can raise anything.
            record = pickle.dumps(json.loads(json.dumps(ItemAdapter(item).asdict(), default=str)), protocol=4)
        self._file.write(len(record).to_bytes(_LENGTH_BYTES) + record)

    def flush(self) -> None:
        self._file.flush()

    def recall(self, name: str) -> Any:
        return self._notes.get(name)

    def note(self, name: str, value: Any) -> None:
        self._notes[name] = value
        with replacing(self._notes_path) as file:
            file.write(json.dumps(self._notes).encode())

    def close(self, is_needed: bool) -> None:
        with suppress(OSError):
            self._file.close()
        if not is_needed:
            self._notes_path.unlink(missing_ok=True)
            self.path.unlink()
        self._lock.release()
