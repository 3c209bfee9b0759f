"""Pages as a Python caller gives them: URLs, pairs, mappings or responses."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sitecluster.errors import InputError
from sitecluster.files import printable
from sitecluster.page.saved import SavedPage
from sitecluster.urls.parsing import check_limits


def as_pages(entries: Iterable[Any]) -> Iterator[SavedPage]:
    if isinstance(entries, str | bytes):
        raise InputError("expected a list of URLs or pages, not a single string")
    for entry in entries:
        page = _as_page(entry)
        if not isinstance(page.url, str) or not page.url.strip():
            raise InputError(f"expected a URL or a page, not {entry!r:.100}")
        page.url = printable(page.url.strip())
        check_limits(page.url)
        yield page


def _as_page(entry: Any) -> SavedPage:
    if isinstance(entry, str):
        return SavedPage(entry)
    if isinstance(entry, Mapping):
        body = entry.get("html") or entry.get("body")
        return SavedPage(entry.get("url", ""), body, int(entry.get("status") or 200), entry.get("type") or "")
    if isinstance(entry, tuple | list) and len(entry) == 2:
        return SavedPage(*entry)
    headers = getattr(entry, "headers", None) or {}
    content_type = headers.get("Content-Type") or ""
    return SavedPage(
        getattr(entry, "url", ""),
        getattr(entry, "body", None) or getattr(entry, "text", None),
        getattr(entry, "status", None) or getattr(entry, "status_code", 200),
        content_type.decode("latin-1") if isinstance(content_type, bytes) else content_type,
    )
