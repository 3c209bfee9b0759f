"""The list that an HTML page holds, in its markup or its data, read as an API's answer is."""

from collections.abc import Sequence
from typing import Any

from sitecluster.page.frameworks import of_frameworks
from sitecluster.page.html import Element
from sitecluster.page.json import containers_in
from sitecluster.page.page import Page
from sitecluster.page.paging.answers import ListPage, records_in
from sitecluster.page.scripted import buttons_for_more, is_growing
from sitecluster.page.text import line_of

_FEWEST_ROWS = 3


def _list_in_data(page: Page) -> ListPage | None:
    """The largest list in a framework's data, with what stands beside it."""
    found = [(data, *rows) for data in of_frameworks(page.data) if (rows := records_in(data))]
    if not found:
        return None
    data, path, _ = max(found, key=lambda one: len(str(one[2])))
    holders: dict[tuple[str, ...], Any] = dict(containers_in(data, entries=0))
    around = (holders.get(path[:depth]) for depth in reversed(range(len(path))))
    return ListPage(page.url, next((holder for holder in around if isinstance(holder, dict)), data), {})


def _lists_by_place(page: Page) -> dict[str, dict[str, Element]]:
    """Each row is known by its link, or in a table by its text."""
    lists = {str(page.place_of(next(iter(links.values())))): links for links in page.lists}
    return lists | {"table": {line_of(row): row for row in page.root.iterfind(".//tr[td]")}}


def _list_in_markup(page: Page, place: str) -> ListPage:
    """A menu may be the longest list. So the list is that which stands nearest to the button for more."""
    lists, button = _lists_by_place(page), next(buttons_for_more(page.root), None)
    around = set() if button is None else set(button.iterancestors())

    def merit(place: str) -> tuple[int, ...]:
        rows = list(lists[place].values())
        is_a_list = len(rows) >= _FEWEST_ROWS and not page.layout.is_in_frame(rows[-1])
        return (len(around.intersection(rows[-1].iterancestors())), len(rows)) if is_a_list else ()

    place = place or max(lists, key=merit)
    rows = [{"url": name} for name in lists.get(place, ())]
    return ListPage(page.url, {place: rows} | ({"more": True} if is_growing(page.root) else {}), {})


def list_of(page: Page, path: Sequence[str] = ()) -> ListPage:
    """Return the list in a page's data if that tells of its length, and else one in its markup. `path` is where an earlier page had it."""
    in_data = _list_in_data(page)
    if in_data and (in_data.path == tuple(path) if path else in_data.total or in_data.has_more is not None):
        return in_data
    return _list_in_markup(page, "".join(path[:1]))
