"""Scrapy requests to bytes and back, and which of them learning must leave alone."""

import json
import pickle
from typing import Any

from scrapy import Request, Spider
from scrapy.utils.request import request_from_dict

META_KEY = "sitecluster"
KEEP_KEY = "sitecluster_keep"
OWN_REQUEST = "_sitecluster_own"
STEERABLE_KEY = "_sitecluster_steerable"

_PLAIN_TYPES = frozenset(("str", "int", "float", "bool", "NoneType", "_ElementUnicodeResult"))
_SCRAPY_KEYS = frozenset((
    "allow_offsite", "bindaddress", "cookiejar", "depth", "http_pass", "http_user", "is_start_request",
    "link_text", "max_retry_times", "priority_adjust", "proxy", "referrer_policy", "rule", "verbatim_url",
))  # fmt: skip
_SCRAPY_PREFIXES = (
    "_", "autothrottle_", "dont_", "download_", "handle_httpstatus_", "http_auth", "playwright", "redirect_",
    "retry_", "sitecluster", "splash", "zyte_",
)  # fmt: skip
_DATA_ENDINGS = (".json", ".xml", ".xml.gz", ".rss", ".atom")


def is_exempt(request: Request) -> bool:
    """Whether a request is more than a plain GET of a page, or asks to be kept."""
    meta = request.meta
    if request.method != "GET" or request.body or request.cb_kwargs or meta.get(KEEP_KEY):
        return True
    if any(key not in _SCRAPY_KEYS and not str(key).startswith(_SCRAPY_PREFIXES) for key in meta):
        return True
    if request.url.partition("?")[0].endswith(_DATA_ENDINGS):
        return True
    headers = request.headers
    if len(headers) <= (b"Referer" in headers):
        return False
    accepts = headers.get(b"Accept") or b"html"
    return b"html" not in accepts or b"X-Requested-With" in headers


def _is_plain(values: dict[Any, Any]) -> bool:
    return all(type(key) is str and type(value).__name__ in _PLAIN_TYPES for key, value in values.items())


def _method_name(spider: Spider, method: Any) -> str | None:
    name = getattr(method, "__name__", "")
    return (
        name
        if getattr(method, "__self__", None) is spider and getattr(spider, name, None) == method
        else None
    )


def serialise(request: Request, spider: Spider) -> tuple[bytes | None, bool]:
    """The request as bytes, or None if that cannot be; and whether the bytes say all there is to it."""
    values = _plain_values(request, spider)
    if values is not None:
        return json.dumps(values, separators=(",", ":")).encode(), True
    try:
        return pickle.dumps(request.to_dict(spider=spider), protocol=4), False
    except Exception:
        # Pickling the user's objects can raise anything.
        return None, False


def _plain_values(request: Request, spider: Spider) -> dict[str, Any] | None:
    """Most requests are a URL, a callback and a few scalars. JSON for those is quick, and is not code."""
    meta = request.meta
    if META_KEY in meta:
        meta = {key: value for key, value in meta.items() if key != META_KEY}
    if type(request) is not Request or request.body or request.cookies or request.flags:
        return None
    if not (_is_plain(meta) and _is_plain(request.cb_kwargs)):
        return None
    values: dict[str, Any] = {"meta": meta}
    for role, method in (("callback", request.callback), ("errback", request.errback)):
        if method is not None:
            values[role] = _method_name(spider, method)
            if values[role] is None:
                return None
    if headers := dict.items(request.headers):
        values["headers"] = {
            name.decode("latin-1"): [v.decode("latin-1") for v in own] for name, own in headers
        }
    for name, usual in (("method", "GET"), ("encoding", "utf-8"), ("dont_filter", False), ("cb_kwargs", {})):
        if getattr(request, name) != usual:
            values[name] = getattr(request, name)
    return values


def deserialise(data: bytes, url: str, priority: int, spider: Spider) -> Request:
    if not data.startswith(b"{"):
        return request_from_dict(pickle.loads(data), spider=spider)
    values = json.loads(data)
    headers = values.pop("headers", {})
    values["headers"] = {
        name.encode("latin-1"): [v.encode("latin-1") for v in own] for name, own in headers.items()
    }
    return request_from_dict(values | {"url": url, "priority": priority}, spider=spider)
