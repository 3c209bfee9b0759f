"""A crawl whose target is a list: it reads the lists to their ends, and none of the pages that their rows link to."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sitecluster.hashing import stable_number
from sitecluster.page.counts import count_of_list
from sitecluster.recent import Recent
from sitecluster.records.file import decode_wrappers, encode_wrappers
from sitecluster.records.rows.learning import RowFinder
from sitecluster.records.rows.scopes import ListRow, rows_at
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Wrapper
from sitecluster.steering.flight import Flight
from sitecluster.steering.hooks import Hooks, Queue
from sitecluster.steering.queue.lanes import OF_A_ROW, Cause, Kind, Placement
from sitecluster.steering.queue.links import Label, Lease, Link, Reply
from sitecluster.store.base import ROW_LISTS, Store
from sitecluster.urls.paging import without_paging
from sitecluster.urls.parsing import Url, key_of, split_url
from sitecluster.urls.shape import Shape

_REMEMBERED_URLS = 100_000
# A list is compared with so many other pages. A menu would be on them.
_COMPARED_PAGES = 3


def _form(url: Url) -> str:
    return str(Shape.rough(url._replace(segments=without_paging(url.segments)), with_forms=True))


class RowCrawl(Hooks):
    """Learns from each example whether it is a list. All workers share that."""

    def __init__(self, store: Store, is_forced: bool, examples: Iterable[str]) -> None:
        self._store = store
        self._wanted_forms = {_form(split_url(url)) for url in examples}
        self._is_forced = is_forced
        self._probes = 0
        self._lists: dict[str, dict[str, Any]] = {}
        self._wrappers: list[Wrapper] = []
        self._list_forms: set[str] = set()
        self._rows: Recent[int, bool] = Recent(_REMEMBERED_URLS)
        self._next_pages: Recent[int, bool] = Recent(_REMEMBERED_URLS)
        self._read: Recent[int, bool] = Recent(_REMEMBERED_URLS)
        self._pages: Recent[int, bool] = Recent(_REMEMBERED_URLS)
        self.catch_up()

    def catch_up(self) -> None:
        if (stored := self._store.get_json(ROW_LISTS) or {}) != self._lists:
            self._lists, self._list_forms = stored, {listing["form"] for listing in stored.values()}
            self._wrappers = [decode_wrappers(listing["wrapper"])[0] for listing in stored.values()]

    def place(self, spelled: str, url: Url, link: Link, may_hold: bool) -> Placement | None:
        if self._lists and key_of(spelled) in self._next_pages:
            return Placement(Kind.EXEMPT)
        if may_hold and not link.exempt and self._is_of_a_row(spelled, url):
            return Placement(Kind.HELD, OF_A_ROW)
        return None

    def read(self, lease: Lease, reply: Reply, flight: Flight, label: Label) -> Label:
        if not flight.page:
            return label
        # To read all rows of a very large list would stall the crawl. The rows that are left out cost a request at most.
        page = (whole := Subject(reply.url, flight.page.root)).abridged
        if lease.link.example and page.url not in self._lists:
            self._learn(page)
        if _form(lease.url) not in self._list_forms:
            self._compare_with_lists(page)
        elif self._read_rows(page, flight.is_filtered and page is whole):
            flight.visit.shows_known_entity = True
        return label

    def _compare_with_lists(self, page: Subject) -> None:
        """Rows that another kind of page shows too may be a menu. Their pages are then fetched, and all pages decide."""
        for (url, listing), wrapper in zip(self._lists.items(), self._wrappers, strict=True):
            if listing.get("compared", _COMPARED_PAGES) < _COMPARED_PAGES:
                is_shared = stable_number(wrapper.read_all(page)) == listing["rows"]
                self._update(
                    url, compared=listing["compared"] + 1, may_be_frame=listing["may_be_frame"] or is_shared
                )

    def _update(self, url: str, **facts: Any) -> None:
        stored = self._store.get_json(ROW_LISTS) or {}
        self._store.put_json(ROW_LISTS, stored | {url: stored.get(url, {}) | facts})
        self.catch_up()

    def find_work(self, queue: Queue) -> bool:
        """Let the rows' pages out, if they may be the site's menu. Where no other page can tell, one of them does."""
        if any(listing.get("may_be_frame") for listing in self._lists.values()):
            return queue.release_held(Cause.ROW) > 0
        is_uncompared = any(listing.get("compared") == 0 for listing in self._lists.values())
        self._probes += is_uncompared
        return is_uncompared and self._probes <= _COMPARED_PAGES and queue.release_held(Cause.ROW, most=1) > 0

    def _read_rows(self, page: Subject, is_filtered: bool) -> bool:
        """Return whether the page is a filtered list whose rows were all read before."""
        if not (rows := next(filter(None, (wrapper.read_all(page) for wrapper in self._wrappers)), [])):
            return False
        self._rows.update({key_of(row["url"]): True for row in rows if isinstance(row.get("url"), str)})
        unread = self._read.missing({hash(str(row)) for row in rows})
        self._read.update(dict.fromkeys(unread, True))
        is_needless, shown = is_filtered and not unread, hash(str(rows))
        # Past its end, a list may show its last page again and again.
        if not is_needless and shown not in self._pages and page.pager.next:
            self._next_pages[key_of(page.pager.next)] = True
        self._pages[shown] = True
        return is_needless

    def _list_on(self, page: Subject) -> Wrapper | None:
        """Return a wrapper for the links of a page's rows, if the page is a list."""
        finder = RowFinder([page], page.locale)
        locators, fields = finder.list_rows() if self._is_forced or finder.are_lists else ([], [])
        links = [field for field in fields if field.name == "url"]
        return Wrapper("", links or fields, rows=locators) if locators else None

    def _learn(self, page: Subject) -> None:
        if (wrapper := self._list_on(page)) is None:
            return
        form = _form(page.address)
        forms = {_form(split_url(row["url"])) for row in wrapper.read_all(page) if "url" in row}
        # A speaker's page lists talks. If a talk is a target too, both are wanted as pages.
        if (forms - {form}) & self._wanted_forms and not self._is_forced:
            return
        # An entity that was taken for a list would link to its like.
        if form not in forms or self._is_forced or page.pager.pages:
            rows = enumerate(rows_at(page, wrapper.rows[0]))
            count = count_of_list(
                page.root, {str(at): row.element for at, row in rows if isinstance(row, ListRow)}
            )
            self._update(
                page.url,
                wrapper=encode_wrappers([wrapper]),
                form=form,
                row_forms=sorted(forms - {form}),
                count=count.sure_entries,
                rows=stable_number(wrapper.read_all(page)),
                # A menu has no pager.
                compared=_COMPARED_PAGES if self._is_forced or page.pager.pages else 0,
                may_be_frame=False,
            )

    def _is_of_a_row(self, spelled: str, url: Url) -> bool:
        """Whether a URL is a row's own. At the top of a site, only a row that links to it can say so."""
        if all(listing.get("may_be_frame") for listing in self._lists.values()):
            return False
        if _form(url) in self._list_forms and len(url.segments) > 1:
            return False
        is_telling = len(url.segments) > 1 or bool(url.params)
        return key_of(spelled) in self._rows or (
            is_telling and any(_form(url) in listing["row_forms"] for listing in self._lists.values())
        )
