"""What a browser saw of lists that scripts load: their JSON endpoints, and those that were cut off."""

import json
from collections.abc import Iterator
from typing import TypedDict

from sitecluster.store.base import Store

_LOG = "scripted"


class Seen(TypedDict):
    page: str
    endpoints: list[str]
    """Each is a method and a URL."""
    is_cut_off: bool


def log_seen(store: Store, seen: Seen) -> None:
    store.append(_LOG, json.dumps(seen).encode())


def logged_seen(store: Store) -> Iterator[Seen]:
    return map(json.loads, store.records(_LOG, 0))
