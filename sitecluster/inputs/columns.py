"""Finding the URL among a record's fields, and the page if it is there too."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from sitecluster.errors import InputError
from sitecluster.inputs.context import Context, NoColumnError, NoUrlsError, clean_url
from sitecluster.inputs.delimited import LOOKED_AT
from sitecluster.pages.page import Page

Record = tuple[int, Mapping[str, Any]]

_CERTAIN_NAMES = frozenset(("url", "urls", "address", "loc", "uri", "page url", "response url"))
_LIKELY_NAMES = frozenset(
    ("page", "pages", "top pages", "link", "links", "href", "landing page", "full url", "path")
)
_BODY_NAMES = ("html", "body", "raw html", "page html", "response body", "content", "source", "text", "page")
_ASSET = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg|css|js)(?:[?#]|$)", re.IGNORECASE)
_DOCUMENT = re.compile(r"<(?:!doctype|html|head|body)\b", re.IGNORECASE)
_MEDIA_TYPE = re.compile(r"(?:text|application|image|audio|video|font)/[\w.+-]+")


def plain_name(name: object) -> str:
    return " ".join(re.sub(r"[_\-\"'\ufeff]", " ", str(name)).lower().split())


def is_url_name(name: object) -> bool:
    return plain_name(name) in _CERTAIN_NAMES | _LIKELY_NAMES


def _scalar(value: Any) -> Any:
    """Item loaders wrap every value in a list."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _url_field(records: Sequence[Mapping[str, Any]], context: Context) -> str:
    names = list(dict.fromkeys(name for record in records for name in record))
    if context.url_column is not None:
        named = [name for name in names if plain_name(name) == plain_name(context.url_column)]
        if not named and context.url_column.isdecimal():
            named = names[int(context.url_column) - 1 :][:1] if int(context.url_column) else []
        if not named:
            raise NoColumnError(
                f"it has no column {context.url_column!r}; its columns are {', '.join(names[:12])}"
            )
        return named[0]
    ranks = {}
    for name in names:
        values = [value for record in records if (value := _scalar(record.get(name))) not in (None, "")]
        urls = [url for value in values if isinstance(value, str) and (url := clean_url(value[:2000]))]
        plain = plain_name(name)
        if urls and (len(urls) > len(values) / 2 or plain in _CERTAIN_NAMES):
            pages = sum(not _ASSET.search(url) for url in urls) > len(urls) / 2
            has_paths = sum("/" in url for url in urls) > len(urls) / 2
            full = len(urls) > len(records) / 2
            ranks[name] = (plain in _CERTAIN_NAMES, has_paths, pages, full, plain in _LIKELY_NAMES)
    if not ranks:
        raise NoUrlsError(f"none of its columns holds URLs ({', '.join(names[:12])})")
    best = [name for name, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise InputError(
            f"the columns {' and '.join(map(repr, best[:4]))} each hold URLs; choose one with --url-column"
        )
    return best[0]


def _body(record: Mapping[str, Any], by_name: Mapping[str, str]) -> str | bytes | None:
    for name in _BODY_NAMES:
        value = _scalar(record.get(by_name.get(name, "")))
        if isinstance(value, str | bytes):
            start = value[:2000] if isinstance(value, str) else value[:2000].decode("latin-1")
            # Only a field called html is trusted to be a page without looking like one.
            if _DOCUMENT.search(start) or ("html" in name and start.strip()):
                return value
    return None


def pages_from_records(records: Iterable[Record], context: Context, unit: str = "line") -> Iterator[Page]:
    records = iter(records)
    first = list(islice(records, LOOKED_AT))
    if not first:
        return
    url_field = _url_field([record for _, record in first], context)
    known: set[str] = set()
    by_name: dict[str, str] = {}
    for number, record in chain(first, records):
        if not known.issuperset(record):
            known.update(record)
            by_name |= {plain_name(name): name for name in record}
        value = _scalar(record.get(url_field))
        if url := context.url(value, number, unit):
            page = Page(url, _body(record, by_name))
            # Without a body to go with them, a status and a type may well be the item's own.
            if by_name.keys() & {"html", "body", "location"}:
                _describe(page, record, by_name)
            yield page


def _describe(page: Page, record: Mapping[str, Any], by_name: Mapping[str, str]) -> None:
    status = str(_scalar(record.get(by_name.get("status") or by_name.get("status code", ""))))
    media_type = str(_scalar(record.get(by_name.get("content type") or by_name.get("type", ""))))
    if re.fullmatch(r"[1-5][0-9][0-9]", status):
        page.status = int(status)
    if _MEDIA_TYPE.match(media_type):
        page.content_type = media_type
