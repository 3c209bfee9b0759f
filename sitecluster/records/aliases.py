"""The other URLs of a crawl's pages: those that redirect to one, and those whose records were merged into another."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain

from sitecluster.steering.hooks import Hooks
from sitecluster.steering.queue.links import Lease
from sitecluster.store.base import LASTING, Store
from sitecluster.store.parts import read_part, write_part
from sitecluster.urls.parsing import key_of

_REDIRECTS, _SAVED = "redirects", f"{LASTING}/entities/aliases"


class RedirectLog(Hooks):
    def __init__(self, store: Store) -> None:
        self._store = store

    def redirect(self, lease: Lease, to: str) -> None:
        self._store.append(_REDIRECTS, json.dumps([key_of(lease.entry.url), to]).encode())


def aliases_in(store: Store, unrecorded: Iterable[tuple[str, str, str]] = ()) -> Iterator[tuple[int, str]]:
    """Yield a URL's key with the URL that it stands for. A later one overrules an earlier one."""
    merged = ((key_of(url), same_as) for url, _, same_as in unrecorded if same_as)
    pairs = chain(read_part(store, _SAVED), map(json.loads, store.records(_REDIRECTS)), merged)
    return ((key, url) for key, url in pairs)


def save_aliases(store: Store, unrecorded: Iterable[tuple[str, str, str]]) -> None:
    """They outlive the run, since a refresh fetches few of them again."""
    write_part(store, _SAVED, dict(aliases_in(store, unrecorded)).items())
