"""A crawl whose target is a list: it reads the lists to their ends, and none of the pages that their rows link to."""

from __future__ import annotations

from typing import Any

from sitecluster.engine.hooks import Hooks
from sitecluster.frontier.lanes import OF_A_ROW, Kind, Placement
from sitecluster.frontier.links import Label, Lease, Link, Reply
from sitecluster.pages.list_counts import count_beside
from sitecluster.pages.pagers import pager_of
from sitecluster.recent import Recent
from sitecluster.records.file import decode_wrappers, encode_wrappers
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.rows.scopes import Row, rows_at
from sitecluster.records.view import View
from sitecluster.records.wrapper import Wrapper
from sitecluster.steering.flight import Flight
from sitecluster.store.base import ROW_LISTS, Store
from sitecluster.urls.paging import without_paging
from sitecluster.urls.parsing import Url, key_of, split_url
from sitecluster.urls.shape import Shape

_REMEMBERED_URLS = 100_000


def _form(url: Url) -> str:
    return str(Shape.rough(url._replace(segments=without_paging(url.segments)), with_forms=True))


class RowCrawl(Hooks):
    """Learns from each example whether it is a list. All workers share that."""

    def __init__(self, store: Store, is_forced: bool) -> None:
        self._store = store
        self._is_forced = is_forced
        self._lists: dict[str, dict[str, Any]] = {}
        self._wrappers: list[Wrapper] = []
        self._rows: Recent[int, bool] = Recent(_REMEMBERED_URLS)
        self._next_pages: Recent[int, bool] = Recent(_REMEMBERED_URLS)
        self._read: Recent[int, bool] = Recent(_REMEMBERED_URLS)
        self._pages: Recent[int, bool] = Recent(_REMEMBERED_URLS)
        self.catch_up()

    def catch_up(self) -> None:
        if (stored := self._store.get_json(ROW_LISTS) or {}) != self._lists:
            self._lists = stored
            self._wrappers = [decode_wrappers(listing["wrapper"])[0] for listing in stored.values()]

    def place(self, spelled: str, url: Url, link: Link, may_hold: bool) -> Placement | None:
        if self._lists and key_of(spelled) in self._next_pages:
            return Placement(Kind.EXEMPT)
        if may_hold and not link.exempt and self._is_of_a_row(spelled, url):
            return Placement(Kind.HELD, OF_A_ROW)
        return None

    def read(self, lease: Lease, reply: Reply, flight: Flight, label: Label) -> Label:
        if flight.outline and self._read_rows(lease, reply, flight.is_filtered) and flight.is_filtered:
            flight.note_repeat()
        return label

    def _read_rows(self, lease: Lease, reply: Reply, is_filtered: bool) -> bool:
        """Return whether the page is a list whose rows were all read before."""

        assert reply.root is not None
        if lease.link.example and reply.url not in self._lists:
            self._learn(reply)
        if _form(lease.url) not in {listing["form"] for listing in self._lists.values()}:
            return False
        page = View(reply.url, reply.root)
        rows = next(filter(None, (wrapper.read_all(page) for wrapper in self._wrappers)), [])
        self._rows.update({key_of(row["url"]): True for row in rows if isinstance(row.get("url"), str)})
        unread = self._read.missing({hash(str(row)) for row in rows})
        self._read.update(dict.fromkeys(unread, True))
        # Past its end, a list may show its last page again and again.
        shown = hash(str(rows))
        if (
            rows
            and shown not in self._pages
            and (unread or not is_filtered)
            and (following := pager_of(reply.root, reply.url).next)
        ):
            self._next_pages[key_of(following)] = True
        self._pages[shown] = True
        return bool(rows) and not unread

    def _learn(self, reply: Reply) -> None:

        assert reply.root is not None
        page = View(reply.url, reply.root)
        finder = RowFinder([page], page.subject.locale)
        locators, fields = finder.list_rows() if self._is_forced or finder.are_lists else ([], [])
        wrapper = Wrapper("", [field for field in fields if field.name == "url"] or fields, rows=locators)
        links = [split_url(row["url"]) for row in wrapper.read_all(page) if "url" in row] if locators else []
        list_form, forms = _form(split_url(reply.url)), set(map(_form, links))
        # An entity that was taken for a list would link to its like.
        if locators and (list_form not in forms or self._is_forced or pager_of(reply.root, reply.url).pages):
            entry: dict[str, Any] = {
                "wrapper": encode_wrappers([wrapper]),
                "form": list_form,
                "row_forms": sorted(forms - {list_form}),
            }
            rows = [row.element for row in rows_at(page, locators[0]) if isinstance(row, Row)]
            entry["count"] = count_beside(reply.root, set(rows), len(rows))
            self._store.put_json(ROW_LISTS, (self._store.get_json(ROW_LISTS) or {}) | {reply.url: entry})
            self.catch_up()

    def _is_of_a_row(self, spelled: str, url: Url) -> bool:
        """Whether a URL is a row's own. At the top of a site, only a row that links to it can say so."""
        if not self._lists or (
            _form(url) in {listing["form"] for listing in self._lists.values()} and len(url.segments) > 1
        ):
            return False
        is_telling = len(url.segments) > 1 or bool(url.params)
        return key_of(spelled) in self._rows or (
            is_telling and any(_form(url) in listing["row_forms"] for listing in self._lists.values())
        )
