"""The table of entities of the last whole run, as the state holds it. A crawl that refreshes has it in its memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sitecluster.records.entities import Row
from sitecluster.records.file import decode_wrappers, encode_wrappers
from sitecluster.records.wrapper import Wrapper
from sitecluster.store.base import LASTING, Store
from sitecluster.store.parts import read_part, write_part

VERSION = 1
_HEAD, _ROWS = f"{LASTING}/entities", f"{LASTING}/entities/rows"
_IN_FORCE = "entities in force"


class StoredTable(NamedTuple):
    wrappers: Sequence[Wrapper]
    rows: Iterable[Row]
    notes: list[str]
    wrapper_file: int
    """A digest of the file that its wrappers were saved to, by which an edit shows."""


def save_table(store: Store, table: StoredTable) -> None:
    """The head comes last, so a table that was cut short is not found."""
    numbers = {id(wrapper): number for number, wrapper in enumerate(table.wrappers)}
    store.put_json(_HEAD, None)
    write_part(store, _ROWS, ((r.url, r.template, numbers[id(r.wrapper)], r.values) for r in table.rows))
    head = {"wrappers": encode_wrappers(table.wrappers), "notes": table.notes, "file": table.wrapper_file}
    store.put_json(_HEAD, head | {"version": VERSION})
    keep_table_in_force(store)


def keep_table_in_force(store: Store, is_in_force: bool = True) -> None:
    """Let the stored table stand for this run. Until then, its records are made from the pages that it has so far."""
    store.put_json(_IN_FORCE, is_in_force)


def load_table(store: Store) -> StoredTable | None:
    if not (head := store.get_json(_IN_FORCE) and store.get_json(_HEAD)) or head["version"] > VERSION:
        return None
    wrappers = decode_wrappers(head["wrappers"])

    def rows() -> Iterator[Row]:
        for url, template, number, values in read_part(store, _ROWS):
            yield Row(url, template, wrappers[number], values)

    return StoredTable(wrappers, rows(), head["notes"], head["file"])
