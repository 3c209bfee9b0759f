"""Requests whose answers may have been an outage's, kept so that they can be queued again."""

import json
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sitecluster.frontier.links import Lease
from sitecluster.frontier.store.base import Entry, Store

_LOG, _CLEARED = "suspects", "suspects cleared"


class Suspect(NamedTuple):
    look: int
    site: str
    bucket: int
    slot: str
    entry: Entry
    values: list[int]
    """What the page had of its own."""
    is_odd: bool
    """It is worth a recheck even if no other answer looked like it."""


class Suspects:
    """Owns the log of suspects. A suspect is cleared by a recheck of one that looked the same."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, lease: Lease, look: int, values: list[int], is_odd: bool) -> None:
        stored = [*lease.entry[:-1], b64encode(lease.entry.request or b"").decode()]
        record = [look, lease.site, lease.bucket, lease.slot, stored, values, is_odd]
        self._store.append(_LOG, json.dumps(record).encode())

    def _read(self, start: int) -> Iterator[Suspect]:
        for look, site, bucket, slot, (*entry, request), *rest in map(
            json.loads, self._store.records(_LOG, start)
        ):
            yield Suspect(look, site, bucket, slot, Entry(*entry, b64decode(request)), *rest)  # type: ignore[call-arg]

    def open_cases(self) -> tuple[list[list[Suspect]], int]:
        """The suspects that are not cleared, by site and look, the commonest first; and the mark for `clear`."""
        cases = defaultdict(list)
        start, end = self._store.get_json(_CLEARED) or 0, self._store.length(_LOG)
        for suspect in self._read(start):
            cases[suspect.site, suspect.look].append(suspect)
        return sorted(cases.values(), key=len, reverse=True), end

    def clear(self, mark: int) -> None:
        self._store.put_json(_CLEARED, mark)
