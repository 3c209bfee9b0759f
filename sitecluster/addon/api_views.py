"""Getting plain JSON from an API that sends it in another form, or shows it to a browser in a page."""

import json
import re
from typing import Any

from scrapy import Request
from scrapy.http import Response, TextResponse
from w3lib.encoding import html_to_unicode

from sitecluster.addon.list_steps import ACCEPT_JSON, readable_text
from sitecluster.crawl.extension import page_of
from sitecluster.crawl.requests import JSON_KEY, OWN_REQUEST, is_json_answer
from sitecluster.page.html import MAX_PAGE_BYTES
from sitecluster.page.json import containers_in, objects_in, parsed

MAY_BE_JSON = re.compile(rb"(?i)json|script|text/plain")
_LINES_OR_CELLS = re.compile(rb"\}\s*\n\{|:\s*\[\s*\[")
_CALL = re.compile(r"(?s)(?:/\*\*/)?\s*[\w$.]+\s*\((.*)\);?")
_SHOWN_KEYS = "_sitecluster_shown_keys"
_FROM_A_LINE_OF_JSON = re.compile(r"(?ms)^\s*[\[{].*")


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


def _in_plain_form(response: Response) -> Response:
    kind, body = response.headers.get("Content-Type") or b"", response.body
    is_plain = is_json_answer(response) and not _LINES_OR_CELLS.search(body)
    if is_plain or response.status >= 300 or not MAY_BE_JSON.search(kind) or len(body) > MAX_PAGE_BYTES:
        return response
    value = _as_json(html_to_unicode(kind.decode("latin-1"), body)[1])
    if not isinstance(value, dict | list):
        return response
    for holder in [inner for _, inner in containers_in(value, entries=0) if isinstance(inner, dict)]:
        _name_cells(holder)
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
