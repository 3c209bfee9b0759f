"""The Python entry point for clustering."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

from sitecluster.errors import InputError
from sitecluster.files import printable
from sitecluster.learn.all_sites import cluster_corpus
from sitecluster.learn.corpus import read_corpus
from sitecluster.learn.options import Options
from sitecluster.model.model import Model
from sitecluster.page.saved import SavedPage
from sitecluster.urls.parsing import check_joins, check_limits
from sitecluster.work import using


def cluster(
    urls_or_pages: Iterable[Any],
    *,
    method: str = "default",
    features: str | None = None,
    alpha: float | None = None,
    cost: float | None = None,
    k_max: int | None = None,
    script_constraint: bool = False,
    join_sites: Sequence[str] = (),
    executor: Executor | None = None,
) -> Model:
    """Learn the templates of one or more sites.

    Each entry is a URL, a `(url, html)` pair, a mapping with `url` and `html`, or a response with
    `url` and `body`. With an `executor`, pages are read and sites are clustered on it.
    """
    options = Options(method, features, alpha, cost, k_max, script_constraint)
    with using(lambda is_large: executor):
        return cluster_corpus(
            read_corpus(as_pages(urls_or_pages), options), options, check_joins(join_sites)
        ).model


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
