"""The structure terms that a crawl stores for reclustering: all of a pattern's first pages, ever fewer later."""

import json
from collections import Counter

from sitecluster.hashing import text_number
from sitecluster.page.terms import StructureReader, Terms
from sitecluster.recent import Recent
from sitecluster.store.base import Store

# A pattern's pages are all stored up to this number; pages that fit no template, three times as far.
_STORED_IN_FULL = 300
# A recluster reads the site's first and last pages, so that its cost is bounded and a redesign shows.
_FIRST_PAGES, _LAST_PAGES = 3000, 2000
_REMEMBERED_NAMES = 200_000


class TermLog:
    """Stores a sample of each site's pages as terms, for reclustering."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._named: Recent[int, bool] = Recent(_REMEMBERED_NAMES)
        self._offered: Counter[tuple[str, str | None]] = Counter()

    def offer(self, site: str, url: str, terms: Terms, pattern: str | None, is_example: bool) -> None:
        """`pattern` is None for a page that fits no template."""
        self._offered[site, pattern] += 1
        room = _STORED_IN_FULL if pattern else 3 * _STORED_IN_FULL
        if not is_example and text_number(url) % self._offered[site, pattern] >= room:
            return
        self._store.append(f"terms/{site}", url.encode(errors="replace") + b"\n" + terms.tobytes())
        salt = text_number(site)
        if unnamed := self._named.missing(set((terms ^ salt).tolist())):
            self._named.update(dict.fromkeys(unnamed, True))
            names = StructureReader.shared().names
            self._store.append(
                f"names/{site}", json.dumps([names.get(term ^ salt, "") for term in unnamed]).encode()
            )

    def terms(self, site: str) -> list[bytes]:
        log = f"terms/{site}"
        later = max(_FIRST_PAGES, self._store.length(log) - _LAST_PAGES)
        return self._store.read(log, 0, _FIRST_PAGES) + self._store.read(log, later, _LAST_PAGES)

    def names(self, site: str) -> list[bytes]:
        return self._store.read(f"names/{site}", 0, 4 * (_FIRST_PAGES + _LAST_PAGES))
