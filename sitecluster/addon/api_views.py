"""Getting plain JSON from an API that sends it in another form, or shows it to a browser in a page."""

import json
import re
from collections import Counter
from itertools import chain
from typing import Any

from scrapy import Request
from scrapy.http import Response, TextResponse
from w3lib.encoding import html_to_unicode

from sitecluster.addon.list_steps import ACCEPT_JSON, readable_text
from sitecluster.crawl.extension import page_of
from sitecluster.crawl.requests import JSON_KEY, OWN_REQUEST, is_json_answer
from sitecluster.page.frameworks import page_of_data_file
from sitecluster.page.html import MAX_PAGE_BYTES
from sitecluster.page.json import containers_in, objects_in, parsed
from sitecluster.page.paging.answers import records_in
from sitecluster.records.naming import unused
from sitecluster.urls.tokens import kind as token_kind

MAY_BE_JSON = re.compile(rb"(?i)json|script|text/plain")
_CALL = re.compile(r"(?s)(?:/\*\*/)?\s*[\w$.]+\s*\((.*)\);?")
_SHOWN_KEYS = "_sitecluster_shown_keys"
_FROM_A_LINE_OF_JSON = re.compile(r"(?ms)^\s*[\[{].*")
# Two alike objects may be a billing and a shipping address.
_FEWEST_NAMED_ROWS = 3
# As in `result.data`.
_DEEPEST_ROWS = 2


def _as_json(text: str) -> Any:
    """Return the value of JSON, JSONP or JSON Lines."""
    call = _CALL.fullmatch(text := text.strip())
    if not call and not text.startswith(("{", "[")):
        return None
    value = parsed(call[1] if call else text)
    lines = filter(str.strip, text.split("\n"))
    return parsed(f"[{','.join(lines)}]") if value is None and text.startswith("{") else value


def _is_a_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(entry, kind) for entry in value)


def _name_cells(holder: dict[str, Any]) -> None:
    """Rows that are arrays become objects, if one array of names with their length stands beside them."""
    headings = [names for names in holder.values() if _is_a_list_of(str, names)]
    for key, rows in holder.items():
        lengths = set(map(len, rows)) if _is_a_list_of(list, rows) else ()
        if len(fitting := {tuple(names) for names in headings if {len(names)} == lengths}) == 1:
            holder[key] = [dict(zip(min(fitting), row, strict=True)) for row in rows]


def _are_keyed_rows(holder: dict[str, Any]) -> bool:
    """Whether an object's values are alike objects, and either many or filed under ids."""
    if not _is_a_list_of(dict, rows := list(holder.values())):
        return False
    are_alike = all(2 * len(row.keys() & rows[0].keys()) > min(len(row), len(rows[0])) for row in rows)
    # HAL files its links under their relations.
    are_many = len(rows) >= _FEWEST_NAMED_ROWS and "href" not in rows[0]
    return are_alike and (are_many or all(map(token_kind, holder)))


def _with_keyed_rows_listed(value: Any, depth: int = 0) -> Any:
    """Rows that are filed under their keys become an array, if they are most of the answer."""
    if not isinstance(value, dict) or not value or depth > _DEEPEST_ROWS:
        return value
    if _are_keyed_rows(value):
        name = unused("key", set(chain(*value.values())))
        has_its_key = all(key in map(str, row.values()) for key, row in value.items())
        return [row if has_its_key else {name: key} | row for key, row in value.items()]
    sizes = Counter({key: len(str(inner)) for key, inner in value.items()})
    ((largest, size),) = sizes.most_common(1)
    return (
        value | {largest: _with_keyed_rows_listed(value[largest], depth + 1)}
        if 2 * size > sizes.total()
        else value
    )


def _with_rows_as_objects(value: Any) -> Any:
    for holder in [inner for _, inner in containers_in(value, entries=0) if isinstance(inner, dict)]:
        _name_cells(holder)
    listed = _with_keyed_rows_listed(value)
    return listed if records_in(listed) else value


def _in_plain_form(response: Response) -> Response:
    kind, body = response.headers.get("Content-Type") or b"", response.body
    if response.status >= 300 or not MAY_BE_JSON.search(kind) or len(body) > MAX_PAGE_BYTES:
        return response
    value = _as_json(text := html_to_unicode(kind.decode("latin-1"), body)[1])
    if not isinstance(value, dict | list):
        return response
    value = value if page_of_data_file(response.url) else _with_rows_as_objects(value)
    if is_json_answer(response) and value == parsed(text):
        return response
    headers = response.headers.copy()
    headers["Content-Type"] = "application/json"
    return response.replace(
        cls=TextResponse, body=json.dumps(value).encode(), headers=headers, encoding="utf-8"
    )


def _keys_of(value: Any) -> str:
    return " ".join(sorted(next(objects_in(value), {})))


def _keys_shown_in(response: Response) -> str:
    page = page_of(response) if b"<pre" in response.body else None
    blocks = page.root.iter("pre") if page else ()
    texts = (_FROM_A_LINE_OF_JSON.search("".join(map(str, block.itertext()))) for block in blocks)
    return max((_keys_of(parsed(found[0])) for found in texts if found), key=len, default="")


class ApiViewMiddleware:
    """Repeats a start request with another `Accept`. If that gives other data than the page showed, the page stands."""

    def process_response(self, request: Request, response: Response) -> Request | Response:
        shown = request.meta.get(_SHOWN_KEYS)
        is_named = request.meta.keys() & {"is_start_request", JSON_KEY, OWN_REQUEST}
        response = _in_plain_form(response) if is_named else response
        if shown is None and is_named and request.method == "GET" and (keys := _keys_shown_in(response)):
            return self._again(request, keys, ACCEPT_JSON)
        answer = parsed(readable_text(response)) if shown else None
        if answer is not None and _keys_of(answer) != shown:
            return self._again(request, "", "text/html")
        return response

    def _again(self, request: Request, keys: str, accept: str) -> Request:
        again = request.replace(dont_filter=True)
        again.headers["Accept"] = accept
        again.meta.update({_SHOWN_KEYS: keys, "dont_cache": True})
        return again
