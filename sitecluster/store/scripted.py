"""What a browser saw of lists that scripts load: their JSON endpoints, and those that were cut off."""

import json
from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

from sitecluster.store.base import Store

_LOG = "scripted"
RENDERING = "rendering/"
"""With a site's name, the key of what is known of its pages' need for a browser."""


class Seen(TypedDict):
    page: str
    endpoints: list[str]
    """Each is a method and a URL."""
    is_cut_off: bool
    api: NotRequired[Any]
    """For the spider alone, and never logged."""


def log_seen(store: Store, seen: Seen) -> None:
    store.append(_LOG, json.dumps(seen).encode())


def logged_seen(store: Store) -> Iterator[Seen]:
    return map(json.loads, store.records(_LOG, 0))
