"""Long lists among a state's named values, which are written and read a chunk at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from sitecluster.store.base import Store

_CHUNK = 200


def read_part(store: Store, part: str) -> Iterator[Any]:
    number = 0
    while chunk := store.get_json(f"{part}/{number}"):
        yield from chunk
        number += 1


def write_part(store: Store, part: str, entries: Iterable[Any]) -> int:
    """Return how many entries there were."""
    entries, number, count = iter(entries), 0, 0
    # An empty chunk ends the part. Those of an earlier, longer one are emptied too.
    while (chunk := list(islice(entries, _CHUNK))) or store.get_json(f"{part}/{number}"):
        store.put_json(f"{part}/{number}", chunk)
        number, count = number + 1, count + len(chunk)
    return count
