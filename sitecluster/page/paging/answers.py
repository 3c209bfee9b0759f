"""The answer of an API that gives a list: its records, what it says beside them, and the request that it answers."""

import json
import re
from collections.abc import Iterator, Mapping
from email.message import Message
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from w3lib.url import add_or_replace_parameter, url_query_cleaner

from sitecluster.page.json import containers_in, parsed

# One link of a Link header: its target, and its parameters, whose quoted values may hold any mark (RFC 8288).
_LINK = re.compile(r'<([^>]*)>((?:"[^"]*"|[^",<])*)')
_TOTAL = re.compile(
    r"(?i)(?:^|\.)(?:(?:x-(?:wp-)?)?total(?:[-_]?(?:count|results|items|records|entries|elements|hits|size)|\.value)?"
    r"|count|num_?found|(?:nb_?|\w+-)hits|number_?matched)$"
)
_MORE = re.compile(r"(?i)(?:more|next|exceeded|truncated)[^.]*$")
_LAST = re.compile(r"(?i)(?:^|\.)(?:is_?)?(?:last|end_?of|done)[^.]*$")
# Arrays that stand beside the records in common envelopes.
_BESIDE = frozenset(("included", "links", "facets", "filters", "errors", "aggregations", "breadcrumbs"))
_NO_TOTAL = re.compile(r"(?i)^header\.|(?:limit|size|per.?page)[^.]*$")
# From here on, a number is a time or an id.
_NO_COUNT = 10**9
IN_A_HEADER, IN_A_LINK = "header.", "link."
"""The starts of the keys under which an answer's headers stand, and its links by their relations."""


class Ask(NamedTuple):
    """A request for a page."""

    url: str
    body: str | None = None
    is_guess: bool = False
    header: tuple[str, ...] = ()
    """A name and a value."""


def _is_a_list_of_records(path: tuple[str, ...], value: Any) -> bool:
    is_beside = any(key in _BESIDE or "." in key for key in path)
    return not is_beside and isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


def _is_one_record(holder: dict[str, Any], key: str) -> bool:
    """A feed has an id and a title too, but nothing that its entries lack."""
    if holder[key] and holder.keys() - {key} <= holder[key][0].keys():
        return False
    return "id" in holder and bool(holder.keys() & {"name", "title"}) and not any(map(_TOTAL.search, holder))


def records_in(value: Any) -> tuple[tuple[str, ...], list[dict[str, Any]]] | None:
    """Return the path to a list's records, and those. None for an answer that is one record, whatever arrays it has."""
    parts = dict(containers_in(value, entries=0))
    arrays = (path for path in parts if _is_a_list_of_records(path, parts[path]))
    path = max(arrays, key=lambda path: len(str(parts[path])), default=None)
    if path is None or (path and _is_one_record(parts[path[:-1]], path[-1])):
        return None
    # GraphQL and search engines wrap each record.
    for key in ("node", "_source"):
        if {type(row.get(key)) for row in parts[path]} == {dict}:
            return (*path, key), [row[key] for row in parts[path]]
    return path, parts[path]


def _is_a_link(value: Any) -> bool:
    return isinstance(value, dict) and "rel" in value


def _envelope(value: Any, records: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Yield what an answer says besides the records at a path, the outer values first."""
    for path, inner in containers_in(value, entries=0):
        if isinstance(inner, dict):
            yield from (
                (".".join((*path, key)), v) for key, v in inner.items() if not isinstance(v, dict | list)
            )
        elif path != records[: len(path)]:
            yield from ((f"{IN_A_LINK}{link['rel']}", link) for link in inner if _is_a_link(link))
        elif (*path, "node") == records:
            # Each edge of a GraphQL connection may have the cursor that leads on from it.
            yield "edge.cursor", inner[-1].get("cursor")


def _in_headers(headers: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name, text in headers.items():
        yield (key := IN_A_HEADER + name.lower()), text
        yield from ((f"{key}.{inner}", value) for inner, value in _envelope(parsed(text), ()))
        if name.lower() == "content-range":
            yield f"{key}.total", text.rpartition("/")[2]
        for target, parameters in _LINK.findall(text) if name.lower() == "link" else ():
            link = Message()
            link["Link"] = f"link{parameters}"
            relations = str(link.get_param("rel", "", header="Link")).lower().split()
            yield from ((IN_A_LINK + relation, target) for relation in relations)


def _is_graphql(body: dict[str, Any]) -> bool:
    return "variables" in body or (isinstance(query := body.get("query"), str) and "{" in query)


def _parameters_in(text: str, body: dict[str, Any] | None) -> dict[str, Any]:
    """GraphQL has them under `variables`, and its query declares those that have no value yet."""
    if body is None or not _is_graphql(body):
        return dict(parse_qsl(text, True)) if body is None else body
    given = variables if isinstance(variables := body.get("variables"), dict) else {}
    return dict.fromkeys(re.findall(r"\$(\w+)\s*:", str(body.get("query")))) | given


class ListPage:
    """One answer, with the request that it answers."""

    def __init__(self, url: str, value: Any, headers: Mapping[str, str], body: str | None = None) -> None:
        self.url, self.body, self.is_read = url, body or None, value is not None
        self.path, self.rows = (found := records_in(value)) or ((), [])
        self.is_empty = found is not None and not self.rows
        self.said = dict((*_envelope(value, self.path), *_in_headers(headers)))
        """By keys such as `meta.total`."""
        self.json_body = sent if isinstance(sent := parsed(body or ""), dict) else None
        self._in_body = _parameters_in(body or "", self.json_body)
        self.asked = dict(parse_qsl(urlsplit(url).query, True)) | self._in_body

    @property
    def total(self) -> int | None:
        """A `count` that is no larger than the page may be that of the page."""
        numbers = (
            int(text)
            for key, value in self.said.items()
            if _TOTAL.search(key) and (text := str(value)).isdecimal() and len(text) < 18
            if int(text) >= len(self.rows) + key.endswith("count")
        )
        return max(numbers, default=None)

    @property
    def has_more(self) -> bool | None:
        """What a flag of the answer says, if it has one."""
        flags = [(key, value) for key, value in self.said.items() if isinstance(value, bool)]
        return next(
            (
                value == bool(_MORE.search(key))
                for key, value in flags
                if _MORE.search(key) or _LAST.search(key)
            ),
            None,
        )

    @property
    def unexplained(self) -> dict[str, int]:
        """The body's numbers that are no page's size and no filter. One may be the total, whatever its name."""
        shared = (
            value for row in self.rows[:1] for key, value in row.items() if self.rows[-1].get(key) == value
        )
        known = {*self.numbers_asked, *map(str, shared)}
        numbers = {key: value for key, value in self.said.items() if type(value) is int and value < _NO_COUNT}
        return {key: n for key, n in numbers.items() if str(n) not in known and not _NO_TOTAL.search(key)}

    @property
    def numbers_asked(self) -> list[str]:
        return re.findall(r"\d+", f"{unquote(urlsplit(self.url)._replace(netloc='').geturl())} {self.body}")

    @property
    def is_cut_short(self) -> bool:
        """Whether it says that the list has more rows than these."""
        return bool(self.has_more) or (self.total or 0) > len(self.rows)

    def takes(self, name: str) -> bool:
        """A GraphQL query takes only the variables that it declares."""
        return name in self.asked or not _is_graphql(self.json_body or {})

    def _body_with(self, name: str, value: object) -> str:
        sent = {key: one for key, one in (self._in_body | {name: value}).items() if one is not None}
        if self.json_body is None:
            return urlencode(sent)
        return json.dumps(self.json_body | {"variables": sent} if _is_graphql(self.json_body) else sent)

    def with_value(self, name: str, value: object) -> Ask:
        """Return the same request with another value for a parameter, or without the parameter for None."""
        if self.body and (name in self._in_body or name not in self.asked):
            return Ask(self.url, self._body_with(name, value))
        if value is None:
            return Ask(url_query_cleaner(self.url, [name], remove=True, unique=False), self.body)
        return Ask(add_or_replace_parameter(self.url, name, str(value)), self.body)
