"""Scrapy requests to bytes and back, and our keys in their meta."""

import json
import pickle
from collections.abc import Iterable
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Headers, Response, TextResponse
from scrapy.utils.request import request_from_dict

META_KEY = "sitecluster"
KEEP_KEY = "sitecluster_keep"
OWN_REQUEST = "_sitecluster_own"
GATED = "_sitecluster_gated"
"""It marks a request of ours, with a URL of the site that its headers are for."""
STEERABLE_KEY = "_sitecluster_steerable"
SENT_KEY = "_sitecluster_sent"
"""It marks a request that is out, so that one which a middleware makes of it can be told."""

SKIP_FILTER_ONCE = "skip_dupefilter_once"
"""Scrapy's mark for a request that passes the duplicate filter, while its redirects do not."""

FOUND_API = "_sitecluster_api"
"""The API that the browser saw a page's list come from, if plain requests can read the rest."""
IS_WHOLE = "sitecluster_whole"
"""In a request's meta, the browser must read all of its lists. Among a response's flags, it needs no browser."""

JSON_KEY = "sitecluster_json"
"""In a request's meta: if it gives JSON, that is a page."""
PART_KEY = "_sitecluster_part"
"""Where one URL gives all pages of a list, the number of records before this page."""
_PLAIN_TYPES = frozenset(("str", "int", "float", "bool", "NoneType", "_ElementUnicodeResult"))
_USUAL = {"method": "GET", "encoding": "utf-8", "dont_filter": False, "cb_kwargs": {}}
# What else this Scrapy keeps of a queued request, such as its `id`.
_OTHER_ATTRIBUTES = sorted(
    Request("data:,").to_dict().keys()
    - {"url", "priority", "meta", "callback", "errback", "headers", "body", "cookies", "flags"}
    - _USUAL.keys()
)


def text_of_headers(headers: Headers) -> dict[str, str]:
    """Return each header by its name in lower case, with its values joined."""
    return {
        name.decode("latin-1").lower(): b", ".join(values).decode("latin-1")
        for name, values in headers.items()
    }


def _is_plain(values: dict[Any, Any]) -> bool:
    return all(type(key) is str and type(value).__name__ in _PLAIN_TYPES for key, value in values.items())


def _method_name(spider: Spider, method: Any) -> str | None:
    name = getattr(method, "__name__", "")
    return (
        name
        if getattr(method, "__self__", None) is spider and getattr(spider, name, None) == method
        else None
    )


def serialise(request: Request, spider: Spider, known_url: str | None = None) -> tuple[bytes | None, bool]:
    """The request as bytes, or None if that cannot be; and whether the bytes say all there is to it."""
    values = _plain_values(request, spider)
    if values is not None:
        if known_url not in (None, request.url):
            values["url"] = request.url
        return json.dumps(values, separators=(",", ":")).encode(), True
    try:
        return pickle.dumps(request.to_dict(spider=spider), protocol=4), False
    except Exception:
        # Pickling the user's objects can raise anything.
        return None, False


def _without_our_keys(meta: dict[str, Any]) -> dict[str, Any]:
    """Most requests have neither key, and are spared the copy."""
    if META_KEY in meta or SENT_KEY in meta:
        return {key: value for key, value in meta.items() if key not in (META_KEY, SENT_KEY)}
    return meta


def _plain_values(request: Request, spider: Spider) -> dict[str, Any] | None:
    """Most requests are a URL, a callback and a few scalars. JSON for those is quick, and is not code."""
    if type(request) is not Request or any((request.body, request.cookies, request.flags)):
        return None
    meta = _without_our_keys(request.meta)
    values: dict[str, Any] = {name: getattr(request, name) for name in _OTHER_ATTRIBUTES}
    if not all(map(_is_plain, (meta, request.cb_kwargs, values))):
        return None
    values["meta"] = meta
    for role, method in (("callback", request.callback), ("errback", request.errback)):
        if method is not None:
            values[role] = _method_name(spider, method)
            if values[role] is None:
                return None
    if headers := dict.items(request.headers):
        values["headers"] = _as_text(headers)
    return values | _unusual(request)


def _as_text(headers: Iterable[tuple[bytes, list[bytes]]]) -> dict[str, list[str]]:
    return {name.decode("latin-1"): [line.decode("latin-1") for line in lines] for name, lines in headers}


def _unusual(request: Request) -> dict[str, Any]:
    return {name: value for name, usual in _USUAL.items() if (value := getattr(request, name)) != usual}


def deserialise(data: bytes, url: str, priority: int, spider: Spider) -> Request:
    if not data.startswith(b"{"):
        return request_from_dict(pickle.loads(data), spider=spider)
    values = json.loads(data)
    headers = values.pop("headers", {})
    values["headers"] = {
        name.encode("latin-1"): [v.encode("latin-1") for v in lines] for name, lines in headers.items()
    }
    return request_from_dict({"url": url, "priority": priority} | values, spider=spider)


def is_json_answer(response: Response) -> bool:
    is_typed = b"json" in (response.headers.get("Content-Type") or b"").lower()
    return isinstance(response, TextResponse) and is_typed and response.body.lstrip()[:1] in (b"{", b"[")


def first_url(message: Request | Response) -> str:
    """Return the URL that was asked for before any redirect."""
    return str(message.meta.get("redirect_urls", [message.url])[0])
