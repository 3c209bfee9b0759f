"""The list that an HTML page holds, in its markup or its data, read as an API's answer is."""

from typing import Any

from sitecluster.page.frameworks import of_frameworks
from sitecluster.page.json import containers_in
from sitecluster.page.page import Page
from sitecluster.page.paging.answers import ListPage, records_in
from sitecluster.page.scripted import is_growing
from sitecluster.page.text import line_of


def _list_in_data(page: Page) -> ListPage | None:
    """The largest list in a framework's data, with what stands beside it."""
    found = [(data, *rows) for data in of_frameworks(page.data) if (rows := records_in(data))]
    if not found:
        return None
    data, path, _ = max(found, key=lambda one: len(str(one[2])))
    holders: dict[tuple[str, ...], Any] = dict(containers_in(data, entries=0))
    around = (holders.get(path[:depth]) for depth in reversed(range(len(path))))
    return ListPage(page.url, next((holder for holder in around if isinstance(holder, dict)), data), {})


def list_of(page: Page) -> ListPage:
    """Return the list in a page's data if that tells of its length, and else the page's longest list of links or table rows."""
    in_data = _list_in_data(page)
    if in_data and (in_data.total or in_data.has_more is not None):
        return in_data
    rows = [{"url": link} for link in max(page.lists, key=len, default={})]
    table = [{"text": line_of(row)} for row in page.root.iterfind(".//tr[td]")]
    rows = max(rows, table, key=len)
    return ListPage(page.url, {"rows": rows} | ({"more": True} if is_growing(page.root) else {}), {})
