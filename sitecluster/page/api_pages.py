"""The answer of an API that gives a list: where its records are, how many it says there are, and how to ask for more."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from email.message import Message
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from w3lib.url import add_or_replace_parameter

from sitecluster.page.json import containers_in, is_scalar
from sitecluster.page.links import resolve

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


def _relations(parameters: str) -> list[str]:
    link = Message()
    link["Link"] = f"link{parameters}"
    return str(link.get_param("rel", "", header="Link")).lower().split()


class Ask(NamedTuple):
    """A request for the next page."""

    url: str
    body: str | None = None
    is_guess: bool = False


def _is_a_list_of_records(path: tuple[str, ...], value: Any) -> bool:
    is_beside = any(key in _BESIDE or "." in key for key in path)
    return not is_beside and isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


def _is_one_record(holder: dict[str, Any]) -> bool:
    return (
        "id" in holder and bool(holder.keys() & {"name", "title"}) and not any(map(_TOTAL.fullmatch, holder))
    )


def records_in(value: Any) -> tuple[tuple[str, ...], list[dict[str, Any]]] | None:
    """Return the path to a list's records, and those. None for an answer that is one record, whatever arrays it has."""
    parts = dict(containers_in(value, entries=0))
    arrays = (path for path in parts if _is_a_list_of_records(path, parts[path]))
    path = max(arrays, key=lambda path: len(str(parts[path])), default=None)
    if path is None or (path and _is_one_record(parts[path[:-1]])):
        return None
    # GraphQL and search engines wrap each record.
    for key in ("node", "_source"):
        if {type(row.get(key)) for row in parts[path]} == {dict}:
            return (*path, key), [row[key] for row in parts[path]]
    return path, parts[path]


def _envelope(value: Any, records: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Yield what an answer says besides the records at a path, the outer values first."""
    for path, inner in containers_in(value, entries=0):
        for key, said in inner.items() if isinstance(inner, dict) else ():
            if isinstance(said, dict) or (*path, key) != records[: len(path) + 1]:
                yield key, said


def _likely_names(key: str, value: Any, is_a_count: bool) -> Iterable[str]:
    """Return the parameters that may take the value which an answer gives under a key such as `nextCursor`."""
    name = re.sub(r"(?i)^(?:x-)?(?:next|end)[-_]?", "", key)
    usual = (
        ("cursor", "after")
        if not is_a_count
        else ("page", "offset")
        if int(value) <= 2
        else ("offset", "page")
    )
    return dict.fromkeys(filter(None, (name[:1].lower() + name[1:], *usual)))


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
                {name: value} if self._variables is None else {"variables": self._variables | {name: value}}
            )
            return Ask(self._url, json.dumps(self._body | changed), is_guess)
        return Ask(add_or_replace_parameter(self._url, name, str(value)), None, is_guess)

    def _named(self, kind: re.Pattern[str]) -> str | None:
        return next(
            (name for name in self._asked if (kind.search if kind is _CURSOR else kind.fullmatch)(name)), None
        )

    def _next_links(self) -> Iterator[Any]:
        """Yield what the answer calls its next page: addresses, and objects that hold one."""
        for key, value in self._said:
            if isinstance(value, list):
                yield from (link for link in value if isinstance(link, dict) and link.get("rel") == "next")
            if _NEXT.search(key):
                yield value

    def _body_of(self, link: dict[str, Any]) -> str | None:
        # Only what was sent as a POST is sent as one again.
        if self._body is None or not (body := link.get("body")):
            return None
        return json.dumps(self._body | body if "merge" in link else body)

    def _links(self) -> Iterator[Ask]:
        for target, parameters in _LINK.findall(self._headers.get("link", "")):
            if "next" in _relations(parameters):
                yield Ask(resolve(self._url, target))
        for value in self._next_links():
            link = value if isinstance(value, dict) else {"href": value}
            address = link.get("href", link.get("url"))
            if isinstance(address, str) and address.startswith(("http://", "https://", "/", "?")):
                yield Ask(resolve(self._url, address), self._body_of(link))

    def _cursors(self) -> Iterator[Ask]:
        """Yield each value that says where to go on, in the parameter that the request has for it, or in likely ones."""
        for key, value in self._said:
            if _NEXT.search(key) and is_scalar(value) and value != "":
                is_a_count = str(value).isdecimal() and not _CURSOR.search(key)
                if used := self._named(_OFFSET) or self._named(_PAGE) if is_a_count else self._named(_CURSOR):
                    yield self._with(used, value)
                else:
                    yield from (
                        self._with(name, value, True) for name in _likely_names(key, value, is_a_count)
                    )

    def _counted(self, count: int) -> Iterator[Ask]:
        for kind, step in ((_OFFSET, len(self.rows)), (_PAGE, 1)):
            if (name := self._named(kind)) and str(self._asked[name]).isdecimal():
                yield self._with(name, int(self._asked[name]) + step, is_guess=True)
                return
        if (name := self._named(_CURSOR)) and "id" in self.rows[-1]:
            yield self._with(name, self.rows[-1]["id"], is_guess=True)
            return
        yield from self._guessed_counts(count)
        if "id" in self.rows[-1] and self._says_more(True):
            yield self._with("starting_after", self.rows[-1]["id"], is_guess=True)

    def _says_more(self, answer: bool) -> bool:
        return any(_MORE.fullmatch(key) and value is answer for key, value in self._said)

    def _guessed_counts(self, count: int) -> Iterator[Ask]:
        echoed = {key: value for key, value in reversed(self._said) if type(value) is int}
        for key in filter(_OFFSET.fullmatch, echoed):
            yield self._with(key, echoed[key] + len(self.rows), True)
        page = next(map(echoed.get, filter(_PAGE.fullmatch, echoed)), None)
        # Pages may count from 0. Where they count from 1, page 1 brings nothing new, and the next guess follows.
        pages = [self._with("page", number, True) for number in ((1, 2) if page is None else (page + 1,))]
        offsets = [self._with("offset", count, True)]
        yield from (*offsets, *pages) if page is None and "limit" in self._asked else (*pages, *offsets)

    def _says_it_is_the_last(self, count: int) -> bool:
        pages, page = (
            self._number(_PAGES),
            self._asked.get(self._named(_PAGE) or "", self._number(_PAGE) or 1),
        )
        if self._says_more(False):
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
