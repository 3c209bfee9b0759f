"""The answer of an API that gives a list: where its records are, how many it says there are, and how to ask for more."""

import json
import re
from collections.abc import Iterator, Mapping
from email.message import Message
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from w3lib.url import add_or_replace_parameter

from sitecluster.pages.links import resolve

# One link of a Link header: its target, and its parameters, whose quoted values may hold any mark (RFC 8288).
_LINK = re.compile(r'<([^>]*)>((?:"[^"]*"|[^",<])*)')
_PAGE = re.compile(r"(?i)(?:current_?)?p(?:age|g)?(?:_?(?:no|num|number|index)|\[number\])?")
_OFFSET = re.compile(r"(?i)\$?(?:offset|skip|start(?:_?(?:index|at))?|from|page\[offset\])")
_CURSOR = re.compile(r"(?i)cursor|token$|^(?:page\[)?(?:starting_?)?after|continu|scroll|marker|bookmark")
_NEXT = re.compile(r"(?i)next|endcursor|^after$|^cursor$|continu|scroll_?id|bookmark")
_MORE = re.compile(r"(?i)(?:has_?)?(?:more|next)(?:_?(?:pages?|results|items))?")
_TOTAL = re.compile(
    r"(?i)(?:x-(?:wp-)?)?total(?:[-_]?(?:count|results|items|records|entries|elements|hits|size))?|(?:@odata\.)?count|num_?found|nb_?hits|number_?matched"
)
_PAGES = re.compile(r"(?i)(?:x-(?:wp-)?)?(?:total|nb|num|last)[-_]?pages?|pages|page_?count")
# Arrays that stand beside the records in common envelopes.
_BESIDE = frozenset(("included", "links", "facets", "filters", "errors", "aggregations", "breadcrumbs"))
_DEEPEST = 6


def _relations(parameters: str) -> list[str]:
    link = Message()
    link["Link"] = f"link{parameters}"
    return str(link.get_param("rel", "", header="Link")).lower().split()


class Ask(NamedTuple):
    """A request for the next page."""

    url: str
    body: str | None = None
    is_guess: bool = False


def _arrays(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        yield path, value
    elif isinstance(value, dict) and len(path) < _DEEPEST:
        for key, inner in value.items():
            yield from () if key in _BESIDE or "." in key else _arrays(inner, (*path, key))


def records_in(value: Any) -> tuple[tuple[str, ...], list[dict[str, Any]]] | None:
    """The path to a list's records, and those. None for an answer that is one record, whatever arrays that has."""
    path, rows = max(_arrays(value, ()), key=lambda found: len(str(found[1])), default=((), None))
    holder = value
    for key in path[:-1]:
        holder = holder[key]
    is_one_record = (
        path
        and "id" in holder
        and any(key in holder for key in ("name", "title"))
        and not any(map(_TOTAL.fullmatch, holder))
    )
    if rows is None or is_one_record:
        return None
    # GraphQL and search engines wrap each record.
    wrapping = next(
        (key for key in ("node", "_source") if rows and all(isinstance(row.get(key), dict) for row in rows)),
        None,
    )
    return ((*path, wrapping), [row[wrapping] for row in rows]) if wrapping else (path, rows)


def _envelope(value: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[tuple[str, Any]]:
    """What an answer says besides its records, the outer values first."""
    pairs = (
        [pair for pair in value.items() if pair[0] not in path[:1] or isinstance(pair[1], dict)]
        if isinstance(value, dict)
        else []
    )
    yield from pairs
    for key, inner in pairs if depth < _DEEPEST else ():
        yield from _envelope(inner, path[1:] if key in path[:1] else (), depth + 1)


class ApiPage:
    """One answer, with the request that it answers."""

    def __init__(self, url: str, value: Any, headers: Mapping[str, str], body: str | None = None) -> None:
        self._url, self._headers = url, {name.lower(): text for name, text in headers.items()}
        self.is_read = value is not None
        path, self.rows = records_in(value) or ((), [])
        self._said = [*_envelope(value, path), *self._headers.items()]
        self._body = json.loads(body) if body and body.startswith("{") else None
        # GraphQL has a request's parameters under `variables`.
        self._variables = (
            variables if isinstance(variables := (self._body or {}).get("variables"), dict) else None
        )
        in_url = dict(parse_qsl(urlsplit(url).query, keep_blank_values=True))
        self._asked: dict[str, Any] = in_url | (self._variables or self._body or {})

    def _number(self, name: re.Pattern[str]) -> int | None:
        numbers = (
            str(value) for key, value in self._said if name.fullmatch(key) and not isinstance(value, bool)
        )
        return max(
            (int(number) for number in numbers if number.isdecimal() and len(number) < 18), default=None
        )

    @property
    def total(self) -> int | None:
        """A `count` that is no larger than the page may be that of the page."""
        total = self._number(_TOTAL)
        is_sure = any(_TOTAL.fullmatch(key) and key != "count" for key, _ in self._said)
        return total if total and (is_sure or total > len(self.rows)) else None

    def _with(self, name: str, value: object, is_guess: bool = False) -> Ask:
        if self._body is not None:
            changed = (
                {"variables": self._variables | {name: value}}
                if self._variables is not None
                else {name: value}
            )
            return Ask(self._url, json.dumps(self._body | changed), is_guess)
        return Ask(add_or_replace_parameter(self._url, name, str(value)), None, is_guess)

    def _named(self, kind: re.Pattern[str]) -> str | None:
        return next(
            (name for name in self._asked if (kind.search if kind is _CURSOR else kind.fullmatch)(name)), None
        )

    def _links(self) -> Iterator[Ask]:
        for target, parameters in _LINK.findall(self._headers.get("link", "")):
            if "next" in _relations(parameters):
                yield Ask(resolve(self._url, target))
        for key, value in self._said:
            related = (
                (link for link in value if isinstance(link, dict) and link.get("rel") == "next")
                if isinstance(value, list)
                else ()
            )
            for link in (*related, *[value] * bool(_NEXT.search(key))):
                address = link.get("href", link.get("url")) if isinstance(link, dict) else link
                if isinstance(address, str) and address.startswith(("http://", "https://", "/", "?")):
                    # Only what was sent as a POST is sent as one again.
                    body = link.get("body") if isinstance(link, dict) and self._body is not None else None
                    merged = (self._body or {}) | body if body and "merge" in link else body
                    yield Ask(resolve(self._url, address), json.dumps(merged) if merged else None)

    def _cursors(self) -> Iterator[Ask]:
        """A value that says where to go on, in the parameter that the request has for it, or in a likely one."""
        for key, value in self._said:
            if (
                not _NEXT.search(key)
                or isinstance(value, bool)
                or not isinstance(value, str | int)
                or value == ""
            ):
                continue
            cursor_name = re.sub(r"(?i)^(?:x-)?(?:next|end)[-_]?", "", key)
            cursor_name = cursor_name[:1].lower() + cursor_name[1:]
            counts = ("page", "offset") if str(value).isdecimal() and not _CURSOR.search(key) else ()
            used = self._named(_CURSOR) if not counts else self._named(_OFFSET) or self._named(_PAGE)
            names = (
                [used]
                if used
                else [
                    cursor_name,
                    *(counts[:: 1 if int(value) <= 2 else -1] if counts else ("cursor", "after")),
                ]
            )
            yield from (self._with(name, value, not used) for name in dict.fromkeys(filter(None, names)))

    def _counted(self, count: int) -> Iterator[Ask]:
        for kind, step in ((_OFFSET, len(self.rows)), (_PAGE, 1)):
            if (name := self._named(kind)) and str(self._asked[name]).isdecimal():
                yield self._with(name, int(self._asked[name]) + step, is_guess=True)
                return
        if (name := self._named(_CURSOR)) and "id" in self.rows[-1]:
            yield self._with(name, self.rows[-1]["id"], is_guess=True)
            return
        echoed = [(key, value) for key, value in self._said if type(value) is int]
        yield from (
            self._with(key, value + len(self.rows), True) for key, value in echoed if _OFFSET.fullmatch(key)
        )
        page = next((value for key, value in echoed if _PAGE.fullmatch(key)), None)
        # Pages may count from 0. Where they count from 1, page 1 brings nothing new, and the next guess follows.
        pages = [self._with("page", number, True) for number in ((1, 2) if page is None else (page + 1,))]
        offsets = [self._with("offset", count, True)]
        yield from (*offsets, *pages) if page is None and "limit" in self._asked else (*pages, *offsets)
        if "id" in self.rows[-1] and any(_MORE.fullmatch(key) and value is True for key, value in self._said):
            yield self._with("starting_after", self.rows[-1]["id"], is_guess=True)

    def _says_it_is_the_last(self, count: int) -> bool:
        pages, page = (
            self._number(_PAGES),
            self._asked.get(self._named(_PAGE) or "", self._number(_PAGE) or 1),
        )
        if any(_MORE.fullmatch(key) and value is False for key, value in self._said):
            return True
        return count >= self.total if self.total else bool(pages and str(page) == str(pages))

    def asks(self, count: int) -> list[Ask]:
        """The ways to ask for the next page, the surest first. `count` is the number of records so far."""
        if not self.rows or (links := list(self._links())):
            return links[:1] if self.rows else []
        if self._says_it_is_the_last(count):
            return []
        has_no_next = "link" in self._headers or any(
            _NEXT.search(key) and not value for key, value in self._said
        )
        cursors = list(self._cursors())
        return list(dict.fromkeys(cursors if cursors or has_no_next else self._counted(count)))
