"""The changes of the last runs, kept in the state beside the table of entities."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sitecluster.refresh.yesterday import Yesterday
from sitecluster.store.base import LASTING, Store
from sitecluster.store.parts import read_part, write_part

KEPT_RUNS = 90
KINDS = ("added", "changed", "removed")
Change = dict[str, Any]
"""A line of changes.jsonl."""


def _place(run: int) -> str:
    return f"{LASTING}/history/{run % KEPT_RUNS}"


def save_changes(store: Store, run: int, time: str, changes: Iterator[Change]) -> None:
    """They take the place of those of the oldest run."""
    counts = Counter(dict.fromkeys(KINDS, 0))

    def counted() -> Iterator[Change]:
        for change in changes:
            counts[change["change"]] += 1
            yield change

    write_part(store, _place(run), counted())
    store.put_json(f"{LASTING}/{_place(run)}/head", {"run": run, "time": time, **counts})


def runs_in(store: Store) -> list[dict[str, Any]]:
    """Each remembered refresh with its time and its counts, the oldest first."""
    last = (store.get_json(LASTING) or {}).get("run", 0)
    heads = (
        (run, store.get_json(f"{LASTING}/{_place(run)}/head"))
        for run in range(max(2, last - KEPT_RUNS + 1), last + 1)
    )
    return [head for run, head in heads if head and head["run"] == run]


def _keys_through_moves(key: int, moves: list[set[int]]) -> set[int]:
    """Return the keys of all the URLs that an entity has had."""
    keys = {key}
    # Forwards for its later URLs, and backwards for its earlier ones.
    for move in (*moves, *reversed(moves)):
        if move & keys:
            keys |= move
    return keys


def _rows_of(change: Change, field: str | None) -> Iterator[dict[str, Any]]:
    row = {"time": change["time"], "change": change["change"], "url": change["url"] or change["page"]}
    value = change.get("record", {}).get(field or "name")
    came_or_went = {field or "name": [None, value] if change["change"] == "added" else [value, None]}
    for name, (old, new) in (change.get("fields") or came_or_went).items():
        if field is None or (field == name and (old, new) != (None, None)):
            yield row | {"field": name, "old": old, "new": new}


def history_in(store: Store, url: str | None = None, field: str | None = None) -> Iterator[dict[str, Any]]:
    """Yield a row for each changed field, and for each entity that came or went. An entity is followed through its moves."""

    def changes() -> Iterator[Change]:
        return (change for head in runs_in(store) for change in read_part(store, _place(head["run"])))

    chosen = changes()
    if url:
        key_of = (Yesterday.load(store, latest=True) or Yesterday()).key_of
        moves = [
            set(map(key_of, filter(None, urls)))
            for change in changes()
            if (urls := change.get("fields", {}).get("url"))
        ]
        keys = _keys_through_moves(key_of(url), moves)
        chosen = (change for change in chosen if key_of(change["url"] or change["page"]) in keys)
    return (row for change in chosen for row in _rows_of(change, field))
