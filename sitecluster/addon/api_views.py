"""Asking an API for JSON when it has answered with a page that shows the JSON to a browser."""

import re
from typing import Any

from scrapy import Request
from scrapy.http import Response

from sitecluster.addon.api_paging import ACCEPT_JSON, readable_text
from sitecluster.crawl.extension import page_of
from sitecluster.crawl.requests import JSON_KEY, OWN_REQUEST
from sitecluster.page.json import objects_in, parsed

_SHOWN_KEYS = "_sitecluster_shown_keys"
_FROM_A_LINE_OF_JSON = re.compile(r"(?ms)^\s*[\[{].*")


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
