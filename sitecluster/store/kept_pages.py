"""The page bodies that a crawl keeps for export. No header but the content type is stored."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from isal import isal_zlib as zlib

from sitecluster.hashing import text_number
from sitecluster.page.saved import SavedPage
from sitecluster.page.terms import Terms
from sitecluster.recent import Recent
from sitecluster.store.base import Store
from sitecluster.urls.secrets import Secrets

_LOG, _REFETCHED = "pages", "refetched"
_EVERY_PAGE = 1 << 40


def with_text(page: SavedPage, change: Callable[[str], str]) -> SavedPage:
    """A page after a change to its ASCII, which leaves every other byte as it is."""
    body = page.body or ""
    changed = change(body.decode("latin-1")).encode("latin-1") if isinstance(body, bytes) else change(body)
    return page if changed == body else replace(page, body=changed)


class Keeper:
    """Chooses the pages to keep. Half of a template's room goes to its first pages, and half to those that show something unseen."""

    def __init__(self, store: Store, per_template: int, secrets: Secrets) -> None:
        self._secrets = secrets
        self._store = store
        self._room = per_template
        self._kept: Counter[str] = Counter(store.get_json("kept") or {})
        self._offered: Counter[str] = Counter()
        self._shown: Recent[int, bool] = Recent(200_000)
        self._unsaved = 0

    @property
    def keeps_all(self) -> bool:
        return self._room >= _EVERY_PAGE

    def makes_room(self, group: str, terms: Terms, is_copy: bool) -> bool:
        """Give a page a part of its template's room, if it deserves one."""
        if self.keeps_all:
            return True
        if is_copy or self._kept[group] >= self._room:
            return False
        self._offered[group] += 1
        unseen = self._shown.missing(set((terms ^ text_number(group)).tolist()))
        overdue = self._offered[group] >= 8 * self._kept[group]
        if self._kept[group] * 2 >= self._room and not unseen and not overdue:
            return False
        self._shown.update(dict.fromkeys(unseen, True))
        self._kept[group] += 1
        return True

    def masked(self, page: SavedPage) -> SavedPage:
        """Return a page as it may be stored: without the values of the user's login."""
        return with_text(page, self._secrets.mask_values) if self._secrets.values else page

    def keep(self, page: SavedPage, template: str | None, is_recheck: bool = False) -> None:
        """Store a page that `masked` gave."""
        about = {"url": page.url, "type": page.content_type, "template": template, "items": page.items}
        about |= {"reading": page.reading} if page.reading else {}
        body = page.body.encode() if isinstance(page.body, str) else page.body or b""
        try:
            head = json.dumps(about, default=str, skipkeys=True)
        except (ValueError, RecursionError):
            head = json.dumps(about | {"items": []})
        self._store.append(_REFETCHED if is_recheck else _LOG, zlib.compress(head.encode() + b"\n" + body, 1))
        self._unsaved += 1
        if self._unsaved > len(self._kept) // 10:
            self._unsaved = 0
            self._store.put_json("kept", self._kept)


def refetched_pages(store: Store) -> Iterator[SavedPage]:
    """The answers to rechecks, which show a page's noise."""
    return (page for page, _ in kept_pages(store, _REFETCHED))


def kept_pages(store: Store, log: str = _LOG) -> Iterator[tuple[SavedPage, str | None]]:
    """Each kept page, with the template that it was given when it was fetched."""
    for record in store.records(log):
        head, _, body = zlib.decompress(record).partition(b"\n")
        about = json.loads(head)
        yield (
            SavedPage(about["url"], body, 200, about["type"], about["items"], about.get("reading")),
            about["template"],
        )
