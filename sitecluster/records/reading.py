"""Reading one page with a wrapper, without reading again what an earlier wrapper found while the crawl ran."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from sitecluster.errors import LimitError
from sitecluster.page.saved import SavedPage
from sitecluster.page.scripted import awaits_its_content
from sitecluster.records.entities import Paging, Profile, Row
from sitecluster.records.identity import content_of, paging_of, reads_posts
from sitecluster.records.kinds import profile_of
from sitecluster.records.layouts import is_a_block_page
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import USUAL, Field, Values, Wrapper, read_fields, sift_rows
from sitecluster.urls.parsing import split_url


class PageValues(NamedTuple):
    """What a wrapper found on a page. It is stored with the page, as JSON."""

    values: list[Values]
    """Those of the page, or of each of its rows."""
    canonical: str = ""
    content: int = 0
    paging: Paging | None = None
    profile: Profile = Profile()
    other_blocks: int = 0
    """How many blocks among its rows are no rows."""

    @classmethod
    def from_json(cls, stored: list[Any]) -> "PageValues":
        reading = cls(*stored)
        return reading._replace(
            paging=reading.paging and Paging(*reading.paging), profile=Profile(*reading.profile)
        )

    def rows(self, url: str, template: str, wrapper: Wrapper) -> list[Row]:
        return [
            Row(
                url,
                template,
                wrapper,
                values,
                self.canonical,
                self.content,
                paging=self.paging,
                profile=self.profile,
            )
            for values in self.values
        ]


def read_page(page: Subject, wrapper: Wrapper, with_identity: bool = True) -> PageValues:
    """`with_identity` adds what tells the page's entity from others, which takes a fifth of the time."""
    if wrapper.rows:
        rows, other_blocks = sift_rows(wrapper.rows, wrapper.fields, page)
        return PageValues(rows, page.canonical, other_blocks=other_blocks)
    # Some sites name their home page as canonical everywhere.
    canonical = page.canonical if any(split_url(page.canonical).identity[1:]) else ""
    values = wrapper.read(page)
    content, profile = (
        (content_of(page, bool(canonical)), profile_of(page)) if with_identity else (0, Profile())
    )
    has_values = values.keys() - {"name"} or (values and not awaits_its_content(page.root))
    has_values = has_values and not is_a_block_page(page, wrapper, values)
    return PageValues([values] if has_values else [], canonical, content, paging_of(page, wrapper), profile)


def read_pages(
    wrapper: Wrapper, with_identity: bool, pages: list[SavedPage | None]
) -> list[PageValues | None]:
    """Any process can do this. A page that needs a closer look, such as one with a login box, gets None."""

    def read(saved: SavedPage) -> PageValues | None:
        with suppress(LimitError):
            return (
                None
                if (page := Subject.of(saved)).password_boxes
                else read_page(page, wrapper, with_identity)
            )
        return None

    return [read(saved) if saved else None for saved in pages]


def _way_of(field: Field) -> Field:
    """Return a field without what only types its values or counts them. Rows are sifted by their usual fields."""
    inner = [replace(_way_of(nested), fill=nested.fill > USUAL) for nested in field.fields]
    return replace(field, fill=0, decimal="", order="", fields=inner)


class Rereading:
    """Turns an earlier wrapper's readings into a later one's. Only the fields that differ are read again."""

    def __init__(self, earlier: Wrapper, wrapper: Wrapper) -> None:
        self._wrapper = wrapper
        ways = [_way_of(field) for field in earlier.fields]
        self._changed = [field for field in wrapper.fields if _way_of(field) not in ways]
        self._same = {field.name for field in wrapper.fields} - {field.name for field in self._changed}
        lists = (_way_of(Field("", w.rows, fields=w.fields)) for w in (earlier, wrapper))
        self._is_of_use = next(lists) == next(lists) if earlier.rows or wrapper.rows else True

    def read(self, reading: PageValues, parse: Callable[[], Subject]) -> PageValues | None:
        """Return None if the whole page must be read again."""
        wrapper = self._wrapper
        if wrapper.rows or not self._is_of_use or not reading.values:
            return reading if self._is_of_use and wrapper.rows else None
        values = {name: value for name, value in reading.values[0].items() if name in self._same}
        paging = reading.paging if reads_posts(wrapper) else None
        if self._changed:
            values, paging = read_fields(self._changed, page := parse(), values), paging_of(page, wrapper)
        return reading._replace(values=[values], paging=paging) if values.keys() - {"name"} else None
