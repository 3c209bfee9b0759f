"""What one page shows of the purpose of each of its links: its text, its place, and what it refers to."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from sitecluster.hashing import text_number
from sitecluster.page.html import Element, holds, is_in_frame
from sitecluster.page.text import label_of, spaced_text_of
from sitecluster.urls.acting import DISPATCHERS
from sitecluster.urls.forms import Form, Token, form_of, ids_of, is_id, is_year, tokens_of
from sitecluster.urls.paging import PAGE_NAMES, without_paging
from sitecluster.urls.parsing import MAX_URL_LENGTH, Url, split_url
from sitecluster.urls.shape import Shape
from sitecluster.urls.tokens import extension, is_opaque

if TYPE_CHECKING:
    from sitecluster.page.page import Page

_LONGEST_LABEL = 200
# The links of one row stand at most this far apart.
_ROW_LENGTH = 8
_FEWEST_ROWS = 3
_CELL_DEPTH = 3
# A list is not cut into pages of fewer rows than this.
_FULL_PAGE = 5
_NUMBER = re.compile(r"[0-9]{1,9}")
# The page itself, one before it and one after it.
_STEPS = 3
_FLAGS = ("0", "1")
_DIGITS = re.compile(r"\d+")


class Role(IntEnum):
    """The values are stored."""

    PLAIN = 0
    ATTACHED = 1
    """It refers to its page, or to what a link beside it leads to, as a button does."""
    OF_A_LIST = 2
    """It changes the query of a page with a list, as a filter does, and so may a button."""
    LIKE_A_PAGER = 3
    """The same, and it may be the pager of a list that shows no other."""
    FILTER = 4
    """The same, and it is one of several values that a list with a pager offers for its parameters."""
    PAGER = 5
    FRAME = 6
    """A browser loads it unasked."""


class ShownLink(NamedTuple):
    """A link as one page shows it. The order of the fields is stored."""

    url: str
    place: int
    label: str
    """Its text, without what only repeats the thing that it is attached to."""
    role: int


class _Anchor(NamedTuple):
    element: Element
    spelled: str
    url: Url
    label: str
    place: int


def _text_of(anchor: Element) -> str:
    """Return what a link shows. An icon shows no text, whatever its tooltip says, and a picture shows its `alt`."""
    is_an_icon = not spaced_text_of(anchor) and not holds(anchor, "img") and anchor.tag == "a"
    return "" if is_an_icon else label_of(anchor)[:_LONGEST_LABEL].casefold()


def _place_of(anchor: Element) -> int:
    """Return a number for a link's tag path, and its column in a table. Classes come and go with a row's state."""
    ancestors = list(anchor.iterancestors())
    cell = next((ancestor for ancestor in ancestors[:_CELL_DEPTH] if ancestor.tag == "td"), None)
    column = 0 if cell is None else sum(1 for _ in cell.itersiblings(preceding=True))
    return text_number(" ".join(str(ancestor.tag) for ancestor in ancestors), column)


def _refers_to(url: Url, other: Url) -> bool:
    """Whether a URL names the same thing as another, and is no plainer."""
    ours, theirs = tokens_of(url), tokens_of(other)
    if ours == theirs or len(ours) < len(theirs):
        return False
    adds_a_query = url.segments == other.segments and theirs < ours
    return adds_a_query or (bool(ids_of(url)) and ids_of(url) == ids_of(other))


def _is_a_position(value: str) -> bool:
    """Whether a value may be an offset or a cursor, as a flag and a year are not."""
    is_a_cursor = is_opaque(value) and not value.isalpha()
    return is_a_cursor or (is_id(value) and value not in _FLAGS and not is_year(value))


class _RoleReader:
    """Gives each link of one page its role."""

    def __init__(self, page: Page) -> None:
        self._page, self._url = page, page.address
        self._headlines = [spaced_text_of(heading).casefold() for heading in page.root.iter("h1")]
        self._anchors = [
            _Anchor(element, link, url, _text_of(element), _place_of(element))
            for element, link in page.anchors
            if (url := split_url(link[:MAX_URL_LENGTH])).site == self._url.site
        ]
        self._namesakes: dict[tuple[str, Form], set[Url]] = defaultdict(set)
        for anchor in self._anchors:
            self._namesakes[anchor.label, form_of(anchor.url)].add(anchor.url)
        self._links_at = Counter(anchor.place for anchor in self._anchors)
        self._pager_forms = {form_of(anchor.url) for anchor in self._anchors if self._is_a_pager(anchor)}

    def __iter__(self) -> Iterator[ShownLink]:
        for index, anchor in enumerate(self._anchors):
            owners = [] if self._asks_for_another_page(anchor) else self._owners(index)
            role = self._role(anchor, is_attached=bool(owners), is_of_a_row=self._is_of_a_row(index))
            label = self._added_word(anchor) or _own_text(anchor, owners)
            yield ShownLink(anchor.spelled, anchor.place, label, role)

    def _added_word(self, anchor: _Anchor) -> str | None:
        """Return the word by which a lone link extends its page's path. By it, "Add user" and "Add site" are one."""
        segments = anchor.url.segments
        is_below = len(segments) > 1 and segments[:-1] == self._url.segments and segments[-1].isalpha()
        return segments[-1].casefold() if is_below and self._links_at[anchor.place] == 1 else None

    def _count_namesakes(self, anchor: _Anchor) -> int:
        return len(self._namesakes[anchor.label, form_of(anchor.url)])

    def _role(self, anchor: _Anchor, is_attached: bool, is_of_a_row: bool) -> Role:
        if anchor.element.tag not in ("a", "area"):
            return Role.FRAME
        is_paging = form_of(anchor.url) in self._pager_forms
        if self._asks_for_another_page(anchor) and not is_paging:
            is_attached = is_of_a_row
        # An arrow may be the text of two links of a pager.
        elif self._count_namesakes(anchor) <= 2 and not is_of_a_row:
            if is_paging:
                return Role.PAGER
            if self._changes_a_lists_query(anchor.url):
                return self._role_in_a_list(anchor)
        return Role.ATTACHED if is_attached else Role.PLAIN

    def _changes_a_lists_query(self, url: Url) -> bool:
        return bool(url.params and url.segments == self._url.segments and self._list_sizes)

    def _asks_for_another_page(self, anchor: _Anchor) -> bool:
        """Whether a link gives another name to a script that serves all pages, as `index.php?id=about` does."""
        url, page = anchor.url, self._url
        if url.segments != page.segments or len(url.params) != 1 or url.names[0].lower() in DISPATCHERS:
            return False
        is_a_script = not page.segments or bool(extension(page.segments[-1]))
        is_one_of_several = len(self._other_values[url.names]) > 1
        return is_a_script and (url.names[0] in page.names or (not page.params and is_one_of_several))

    def _role_in_a_list(self, anchor: _Anchor) -> Role:
        """A filter offers several values, and a pager one on or one back."""
        change = self._change(anchor.url)
        others = self._other_values[anchor.url.names] - {anchor.url}
        if self._pager_forms:
            is_dispatched = any(str(name).lower() in DISPATCHERS for name, _ in change)
            return Role.FILTER if others and not is_dispatched else Role.OF_A_LIST
        is_lone = len(change) == 1 and len(others) < 2
        may_be_a_pager = is_lone and _is_a_position(change[0][1]) and self._follows_a_list(anchor)
        return Role.LIKE_A_PAGER if may_be_a_pager else Role.OF_A_LIST

    def _follows_a_list(self, anchor: _Anchor) -> bool:
        index = self._anchors.index(anchor)
        before = self._anchors[max(index - _ROW_LENGTH, 0) : index]
        return any(
            self._links_at[other.place] >= _FULL_PAGE and other.place != anchor.place for other in before
        )

    @cached_property
    def _other_values(self) -> dict[tuple[str, ...], set[Url]]:
        """The links to the page's own path, by the names of their parameters."""
        urls = defaultdict(set)
        for anchor in self._anchors:
            if anchor.url.segments == self._url.segments:
                urls[anchor.url.names].add(anchor.url)
        return urls

    def _around(self, index: int) -> list[_Anchor]:
        return self._anchors[max(index - _ROW_LENGTH, 0) : index + _ROW_LENGTH + 1]

    def _is_of_a_row(self, index: int) -> bool:
        """Whether a link to the page's own path names the id of a link next to it, as `?take=5` does."""
        anchor = self._anchors[index]
        ids = ids_of(anchor.url) - ids_of(self._url) if anchor.url.segments == self._url.segments else None
        row = self._around(index) if ids else ()
        parents = list(islice(anchor.element.iterancestors(), _CELL_DEPTH))
        return any(
            ids == ids_of(other.url)
            and other.url.segments != self._url.segments
            and not set(parents).isdisjoint(islice(other.element.iterancestors(), _CELL_DEPTH - 1))
            for other in row
        )

    def _owners(self, index: int) -> list[str]:
        """Return the names of the things that a link is attached to: its page, and the other links of its row."""
        url = self._anchors[index].url
        row = self._around(index) if ids_of(url) or url.params else ()
        owners = [
            other.label for other in row if _refers_to(url, other.url) and self._count_namesakes(other) == 1
        ]
        return [*owners, "", *self._headlines] if _refers_to(url, self._url) else owners

    @cached_property
    def _list_sizes(self) -> set[int]:
        """The numbers of rows in the page's lists."""
        groups: dict[object, set[Url]] = defaultdict(set)
        for anchor in self._anchors:
            is_about_the_page = _refers_to(anchor.url, self._url) and ids_of(anchor.url) == ids_of(self._url)
            if not is_about_the_page and not is_in_frame(anchor.element):
                groups[anchor.place, Shape.rough(anchor.url)].add(anchor.url)
        tables = (len(table.findall("tr")) for table in self._page.root.iter("tbody"))
        return {size for size in (*map(len, groups.values()), *tables) if size >= _FEWEST_ROWS}

    def _change(self, url: Url) -> list[Token]:
        """Return the tokens that a URL has and the page's lacks, with a tail such as /page/2 as one."""
        added = tokens_of(url) - tokens_of(self._url)
        if (stem := without_paging(url.segments)) != url.segments:
            added = frozenset(token for token in added if token[0] not in (len(stem), len(stem) + 1))
            added |= {("page", url.segments[-1])}
        return list(added)

    def _is_a_pager(self, anchor: _Anchor) -> bool:
        is_numbered = anchor.url.params or any(map(is_id, anchor.url.segments))
        if not is_numbered or self._count_namesakes(anchor) > 2 or not (change := self._change(anchor.url)):
            return False
        if len(change) == 1 and self._is_a_step(anchor.url, change[0]):
            return True
        return bool(self._list_sizes) and not self._is_a_scale(change[0]) and self._leads_on(anchor, change)

    def _is_a_step(self, url: Url, change: Token) -> bool:
        """With the page's own form, a link is as harmless as the page was."""
        has_its_form = form_of(url) == form_of(self._url) and bool(self._url.params)
        return str(change[0]).lower() in PAGE_NAMES or (
            has_its_form and len(self._other_values[url.names]) <= _STEPS
        )

    def _leads_on(self, anchor: _Anchor, change: list[Token]) -> bool:
        counts_on = any(map(self._counts_on, change))
        if len(change) == 1 and counts_on:
            return True
        # A list's first page may have a short address, and its pager spell out the whole query.
        is_cursor = len(change) == 1 and _is_a_position(change[0][1])
        has_a_name = any(str(name).lower() in PAGE_NAMES for name, _ in change)
        return (counts_on or is_cursor or has_a_name) and anchor.spelled in self._page.pager.pages

    def _counts_on(self, token: Token) -> bool:
        """Whether a token asks for the page after the present one, or for the rows after its rows."""
        at, value = token
        present = dict(tokens_of(self._url)).get(at, "")
        if not _NUMBER.fullmatch(value) or (present and not _NUMBER.fullmatch(present)):
            return False
        step = int(value) - int(present or 0)
        return step in self._list_sizes or step == (1 if present else 2)

    def _is_a_scale(self, token: Token) -> bool:
        """The stars of a rating count up too, but they begin with a link to 1."""
        is_first = token[0] not in dict(tokens_of(self._url))
        return is_first and any(self._change(anchor.url) == [(token[0], "1")] for anchor in self._anchors)


def _own_text(anchor: _Anchor, owners: list[str]) -> str:
    """Return a link's text without its owner's name or id, by which "Take Oak chair" would seem to vary."""
    label = anchor.label
    if not owners or label.lstrip("# ") in ids_of(anchor.url):
        return label
    for owner in owners:
        label = label if owner == label else f" {label} ".replace(f" {owner} ", " ")
    return _DIGITS.sub("", label).strip()


def shown_links(page: Page) -> list[ShownLink]:
    """Return a page's links to its own site."""
    return list(dict.fromkeys(_RoleReader(page)))
