"""The log of visits: the only evidence, from which every run and worker rebuilds its verdicts."""

import json
import secrets
import sys
from collections.abc import Iterator
from dataclasses import fields
from enum import StrEnum
from itertools import compress
from operator import attrgetter
from typing import Any

from sitecluster.steering.policy.visits import Finding, Novelty, Obstacle, Onward, Purpose, Visit
from sitecluster.store.base import VISITS, Store

_CLASSES: dict[str, type[StrEnum]] = {
    "purpose": Purpose,
    "obstacle": Obstacle,
    "novelty": Novelty,
    "onward": Onward,
}
_STORED_AS = {
    "fits_no_template": "stranger",
    "is_near_duplicate": "twinned",
    "is_stock_page": "is_stock",
    "shows_known_entity": "repeats",
    "has_own_url": "lone",
    "lists_only_new_links": "breeds",
    "lists_other_rows": "reads_on",
    "stale_depth": "dry",
}
_FIELDS = {
    _STORED_AS.get(field.name, field.name): field.name
    for field in fields(Visit)
    if field.name not in _CLASSES
}
_VALUES, _CLASS_VALUES = attrgetter(*_FIELDS.values()), attrgetter(*_CLASSES)
_DROPPED, _DOUBTS = "dropped", "doubts"
# Records read in one go, which keeps the event loop's stalls short.
_BATCH = 500


def _decode(record: dict[str, Any]) -> Visit:
    visit = Visit(**{_FIELDS[key]: record[key] for key in record.keys() & _FIELDS})
    for name, choices in _CLASSES.items():
        setattr(visit, name, [choice for choice in choices if record.keys() >= set(choice.split())][-1])
    visit.finding, visit.trail = Finding[record["finding"]], tuple(visit.trail)
    # The account holds all visits at once.
    visit.site = sys.intern(visit.site)
    visit.template, visit.parent = (name and sys.intern(name) for name in (visit.template, visit.parent))
    return visit


class VisitLog:
    """Stores visits and dropped URLs, and reads those of earlier runs and other workers."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._worker = secrets.token_hex(4)
        self._position = 0

    def encode(self, visit: Visit) -> bytes:
        values = _VALUES(visit)
        record = dict(compress(zip(_FIELDS, values, strict=True), values))
        record |= dict.fromkeys(" ".join(_CLASS_VALUES(visit)).split(), True)
        record |= {"finding": visit.finding.name, "by": self._worker}
        return json.dumps(record, separators=(",", ":")).encode()

    def append(self, visit: Visit) -> None:
        self._store.append(VISITS, self.encode(visit))

    def announce_model(self, site: str) -> None:
        self._store.announce(json.dumps({"by": self._worker, "model": site}).encode())

    def read_on(self) -> list[Visit | str] | None:
        """The next visits of other workers and earlier runs, and sites that got a new model. None at the end."""
        batch = self._store.visits_of_others(self._position, _BATCH)
        self._position += len(batch)
        records = [record for record in map(json.loads, batch) if record["by"] != self._worker]
        return [record.get("model") or _decode(record) for record in records] if batch else None

    def __len__(self) -> int:
        return self._store.length(VISITS)

    def __iter__(self) -> Iterator[Visit]:
        return (_decode(record) for record in map(json.loads, self._store.records(VISITS)) if "url" in record)

    def drop(self, url: str, reason: str) -> None:
        """List a URL in skipped.tsv that is not, or no longer, in the frontier."""
        self._store.append(_DROPPED, json.dumps([url, reason]).encode())

    def dropped(self) -> Iterator[tuple[str, str]]:
        return ((url, reason) for url, reason in map(json.loads, self._store.records(_DROPPED)))

    def doubt(self, site: str, sentence: str) -> None:
        self._store.append(_DOUBTS, json.dumps([site, sentence]).encode())

    def doubts(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(map(tuple, map(json.loads, self._store.records(_DOUBTS)))))
