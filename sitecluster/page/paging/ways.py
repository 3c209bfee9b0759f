"""The ways in which an API's list may go on. Any value may be tried, and usual names only order the tries."""

import json
import re
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from w3lib.url import add_or_replace_parameters

from sitecluster.page.json import is_scalar
from sitecluster.page.links import resolve
from sitecluster.page.paging.answers import IN_A_HEADER, IN_A_LINK, Ask, ListPage
from sitecluster.urls.paging import numbers_in
from sitecluster.urls.parsing import split_url

_PAGE = re.compile(r"(?i)[_$]*(?:current_?)?p(?:age|g)?(?:_?(?:no|num|number|index)|\[number\])?")
_OFFSET = re.compile(r"(?i).*(?:offset|skip)\]?|[_$]?start(?:_?(?:index|at))?")
_END = re.compile(r"(?i)[_$]?(?:end|stop)(?:_?index)?")
NEXT = re.compile(r"(?i)next|endcursor|after|cursor$|continu|scroll_?id|bookmark")
_BACK = re.compile(r"(?i)prev|before|first|last|self|start")
_USUAL_CURSORS = ("cursor", "after", "start_cursor", "starting_after")
_UNSET = (None, "", "*")
_SIZE = re.compile(r"(?i)(?:record)?count|limit|size|top")
_A_TOKEN = re.compile(r"(?=.*\d|.{12})\S{2,2000}")


class Way(NamedTuple):
    """`link`, `said` and `row` take the value at the key `source`. `page` and `offset` count on from the number `source`.

    `query` puts the parameters of the link at `source` on the list's own address, since a server may not know that.
    `without` leaves a parameter out: if that changes the rows, it is a filter.
    """

    kind: Literal["link", "query", "said", "row", "page", "offset", "without"]
    name: str = ""
    source: str = ""

    @property
    def is_told(self) -> bool:
        """Whether the answer calls it the way on."""
        return self.kind in ("link", "said") and bool(NEXT.search(self.source))

    @property
    def has_a_usual_name(self) -> bool:
        return bool(_PAGE.fullmatch(self.name) or _OFFSET.fullmatch(self.name))


def _link_at(page: ListPage, key: str) -> Ask | None:
    link = value if isinstance(value := page.said.get(key), dict) else {"href": value}
    address: Any = link.get("href", link.get("url"))
    body: Any = link.get("body")
    if not isinstance(address, str) or not (
        key.startswith(IN_A_LINK) or re.match(r"https?://|/|\S*\?\S+=", address)
    ):
        return None
    # Only what was sent as a POST is sent as one again.
    is_posted = page.json_body is not None and isinstance(body, dict)
    sent = json.dumps((page.json_body or {}) | body if "merge" in link else body) if is_posted else None
    return Ask(resolve(page.url, address), sent)


def _query_at(page: ListPage, key: str) -> Ask | None:
    link = _link_at(page, key)
    return link and link._replace(
        url=add_or_replace_parameters(page.url, dict(parse_qsl(urlsplit(link.url).query)))
    )


def _counted_on(way: Way, page: ListPage) -> Ask:
    """Where a request names the end of its rows too, both move."""
    at, step = str(page.asked.get(way.name)), 1 if way.kind == "page" else len(page.rows)
    ask = page.with_value(way.name, int(at if at.isdecimal() else way.source) + step)
    for name in filter(_END.fullmatch, page.asked if way.kind == "offset" and at.isdecimal() else ()):
        if str(page.asked[name]).isdecimal():
            ask = ListPage(ask.url, None, {}, ask.body).with_value(name, int(page.asked[name]) + step)
    return ask


def ask_by(way: Way, page: ListPage) -> Ask | None:
    """Return the request that a way makes of an answer, or None if the answer lacks what it needs."""
    if way.kind in ("link", "query"):
        return (_link_at if way.kind == "link" else _query_at)(page, way.source)
    if way.kind in ("page", "offset"):
        return _counted_on(way, page)
    if way.kind == "without":
        return page.with_value(way.name, None)
    if (
        not is_scalar(value := (page.rows[-1] if way.kind == "row" else page.said).get(way.source))
        or value == ""
    ):
        return None
    is_a_header = way.name.startswith(IN_A_HEADER)
    header = way.name.removeprefix(IN_A_HEADER), str(value)
    return Ask(page.url, page.body, header=header) if is_a_header else page.with_value(way.name, value)


def _links(page: ListPage) -> Iterator[Way]:
    """Of the addresses that are not called the next page, those of the same list with higher numbers may be."""
    here = split_url(page.url)
    asks = {key: ask for key in page.said if not _BACK.search(key) and (ask := _link_at(page, key))}
    for key in sorted(asks, key=lambda key: numbers_in(split_url(asks[key].url))):
        there = split_url(asks[key].url)
        is_next = key == f"{IN_A_LINK}next" if key.startswith(IN_A_LINK) else NEXT.search(key)
        if is_next or (there.segments == here.segments and set(there.params) - set(here.params)):
            yield Way("link", source=key)
            yield from [Way("query", source=key)] * (there.segments != here.segments and bool(there.params))


def _names_for(key: str, page: ListPage) -> Iterator[str]:
    """Yield the parameters that may take a value. One that the user gave a value is only used if it is named alike."""
    own = key.rpartition(".")[2]
    bare = re.sub(r"(?i)^(?:x-)?(?:next|end)[-_]?", "", own)
    bare = bare[:1].lower() + bare[1:]
    names = [bare, own, *(_USUAL_CURSORS if NEXT.search(key) else ())]
    yield from (name for name, value in page.asked.items() if name in names or value in _UNSET)
    yield from filter(None, (*names[:1], *[key] * key.startswith(IN_A_HEADER), *names[1:]))


def _may_be_a_cursor(key: str, value: Any) -> bool:
    if key.startswith(IN_A_LINK) or _BACK.match(key.rpartition(".")[2]):
        return False
    is_a_token = isinstance(value, str) and _A_TOKEN.fullmatch(value) and not key.startswith(IN_A_HEADER)
    return bool(is_a_token or (NEXT.search(key) and is_scalar(value)))


def _cursors(page: ListPage) -> Iterator[Way]:
    for key, value in page.said.items():
        if _may_be_a_cursor(key, value) and not _link_at(page, key):
            ways = (Way("said", name, key) for name in _names_for(key, page))
            # A guess must not change a parameter that the user gave.
            yield from (way for way in ways if way.is_told or page.asked.get(way.name) in _UNSET)


def _counters_of(name: str, value: Any, is_sent: bool) -> Iterator[Way]:
    """A number with no usual name is a place in the list only if it is its start. One more shows whether it counts rows."""
    text = str(value)
    if (name, text) == ("from", "0"):
        # With any other number, this word is a filter as often.
        yield Way("offset", name, text)
    elif text.isdecimal() and (_PAGE.fullmatch(name) or _OFFSET.fullmatch(name)):
        # What a first answer says may be the place of the next one.
        start = text if is_sent or int(text) <= 1 else str(int(bool(_PAGE.fullmatch(name))))
        yield Way("page" if _PAGE.fullmatch(name) else "offset", name, start)
    elif text in ("0", "1"):
        yield from (Way("without", name), Way("page", name, text), Way("offset", name, text))[not is_sent :]


def _counters(page: ListPage) -> Iterator[Way]:
    for name, value in page.asked.items():
        yield from _counters_of(name, value, is_sent=True)
    for key, value in page.said.items():
        if (name := key.rpartition(".")[2]) not in page.asked and not key.startswith(IN_A_HEADER):
            yield from _counters_of(name, value, is_sent=False)


def late_start(page: ListPage) -> str:
    """Return what shows that an answer is not a list's first, such as `page=3`."""
    places = (way for name, value in page.asked.items() for way in _counters_of(name, value, is_sent=True))
    # A longer number is a time.
    signs = [f"{way.name}={way.source}" for way in places if len(way.source) < 8 and int(way.source or 0) > 1]
    flags = [f"{key}: true" for key, value in page.said.items() if value is True and "prev" in key.lower()]
    return next(iter(signs + flags), "")


def _usual_ways(page: ListPage) -> Iterator[Way]:
    """An offset is named in the style of the page's size, as `$offset` is beside `$limit`, and a page in that of any parameter."""
    for name, word in product(filter(_SIZE.search, page.asked), ("offset", "skip", "start")):
        yield Way("offset", _SIZE.sub(word.title() if re.search("[a-z][A-Z]", name) else word, name), "0")
    # Pages may count from 0. Where they count from 1, page 1 brings nothing new.
    marks = dict.fromkeys(name.removesuffix(name.lstrip("_$")) for name in (*page.asked, ""))
    yield from (Way("page", f"{mark}page", first) for mark, first in product(marks, "01"))
    yield from (Way("offset", name, "0") for name in ("offset", "$skip", "skip"))
    yield from (Way("row", name, "id") for name in _USUAL_CURSORS if name in page.asked or page.has_more)


def _rank(way: Way, page: ListPage) -> int:
    is_used = way.name in page.asked or way.kind == "link"
    signs = (
        way.is_told and is_used,
        way.has_a_usual_name and is_used,
        way.is_told,
        way.has_a_usual_name,
        is_used,
        True,
    )
    return signs.index(True)


def ways_on(page: ListPage) -> list[Way]:
    """Return the ways to try after a list's first page, the likeliest first."""
    own = sorted((*_links(page), *_counters(page), *_cursors(page)), key=lambda way: _rank(way, page))
    usual = (way for way in _usual_ways(page) if way.name not in page.asked or way.kind == "row")
    by_ask: dict[Ask | None, Way] = {}
    for way in (*own, *usual):
        if way.kind == "link" or page.takes(way.name):
            by_ask.setdefault(ask_by(way, page), way)
    return [way for ask, way in by_ask.items() if ask]
