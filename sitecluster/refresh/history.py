"""The changes of the last runs, kept in the state beside the table of entities."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sitecluster.refresh.yesterday import Yesterday, read_part, write_part
from sitecluster.store.base import LASTING, Store

KEPT_RUNS = 90
KINDS = ("added", "changed", "removed")
Change = dict[str, Any]
"""A line of changes.jsonl."""


def _place(run: int) -> str:
    return f"history/{run % KEPT_RUNS}"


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


def history_in(store: Store, url: str | None = None, field: str | None = None) -> Iterator[dict[str, Any]]:
    """A row for each changed field, and for each entity that came or went. An entity is followed through its moves."""
    runs = [head["run"] for head in runs_in(store)]
    key_of = (Yesterday.load(store, latest=True) or Yesterday()).key_of
    keys = {key_of(url)} if url else set()
    for _ in range(2 * bool(url)):
        for change in (change for run in runs for change in read_part(store, _place(run))):
            moved = set(map(key_of, filter(None, change.get("fields", {}).get("url", ()))))
            keys |= moved if moved & keys else set()
    for change in (change for run in runs for change in read_part(store, _place(run))):
        if url and key_of(change["url"] or change["page"]) not in keys:
            continue
        record, kind = change.get("record", {}), change["change"]
        value = record.get(field or "name")
        fields = change.get("fields") or {
            field or "name": [None, value] if kind == "added" else [value, None]
        }
        for name, (old, new) in fields.items():
            if field in (None, name) and (field is None or old is not None or new is not None):
                row = {"time": change["time"], "change": kind, "url": change["url"] or change["page"]}
                yield row | {"field": name, "old": old, "new": new}
