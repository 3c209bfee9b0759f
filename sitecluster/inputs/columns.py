"""Finding the URL among a record's fields, and the page if it is there too."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, islice
from typing import Any

from sitecluster.errors import InputError
from sitecluster.inputs.context import Context, NoColumnError, NoUrlsError, clean_url
from sitecluster.inputs.delimited import LOOKED_AT
from sitecluster.page.saved import SavedPage

Record = tuple[int, Mapping[str, Any]]

# Names are compared in lower case and without their separators.
_CERTAIN_NAMES = frozenset(("url", "urls", "address", "loc", "uri", "pageurl", "responseurl"))
_LIKELY_NAMES = frozenset(
    (
        "page",
        "pages",
        "toppages",
        "link",
        "links",
        "href",
        "landingpage",
        "fullurl",
        "path",
        "original",
        "sourceurl",
        "endpoint",
    )
)
_BODY_NAMES = (
    "rawhtml",
    "html",
    "body",
    "pagehtml",
    "browserhtml",
    "responsebody",
    "content",
    "source",
    "text",
    "page",
)
_STATUS_NAMES = ("status", "statuscode", "httpstatus", "httpstatuscode", "responsestatus", "responsecode")
_TYPE_NAMES = ("contenttype", "mimetype", "mime", "respheaderscontenttype", "type")
_STATUS = re.compile(r"([1-5][0-9][0-9])(?:\.0)?")
_TAG = re.compile(r"<[A-Za-z!]")
_ASSET = re.compile(r"\.(?:jpe?g|png|gif|webp|avif|svg|css|js)(?:[?#]|$)", re.IGNORECASE)
_DOCUMENT = re.compile(r"<(?:!doctype|html|head|body)\b", re.IGNORECASE)
_MEDIA_TYPE = re.compile(r"(?:text|application|image|audio|video|font)/[\w.+-]+")


def plain_name(name: object) -> str:
    return "".join(re.sub(r"[_\-\"'\ufeff]", " ", str(name)).lower().split())


@lru_cache(maxsize=1 << 10)
def is_url_name(name: object) -> bool:
    return plain_name(name) in _CERTAIN_NAMES | _LIKELY_NAMES


def _scalar(value: Any) -> Any:
    """Item loaders wrap every value in a list."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _chosen_field(names: list[str], chosen: str) -> str:
    """Return the column that the user gave by its name or its number."""
    if named := [name for name in names if plain_name(name) == plain_name(chosen)]:
        return named[0]
    if chosen.isdecimal() and 1 <= int(chosen) <= len(names):
        return names[int(chosen) - 1]
    raise NoColumnError(f"it has no column {chosen!r}; its columns are {', '.join(names[:12])}")


def _rank_as_urls(name: str, records: Sequence[Mapping[str, Any]]) -> tuple[bool, ...]:
    """Return the signs that a column holds the pages' URLs, the strongest first. It has none if it holds no URLs."""
    values = [value for record in records if (value := _scalar(record.get(name))) not in (None, "")]
    urls = [url for value in values if isinstance(value, str) and (url := clean_url(value[:2000]))]
    plain = plain_name(name)
    if not urls or (len(urls) <= len(values) / 2 and plain not in _CERTAIN_NAMES):
        return ()
    are_pages = sum(not _ASSET.search(url) for url in urls) > len(urls) / 2
    has_paths = sum("/" in url for url in urls) > len(urls) / 2
    is_full = len(urls) > len(records) / 2
    return plain in _CERTAIN_NAMES, has_paths, are_pages, is_full, plain in _LIKELY_NAMES


def _url_field(records: Sequence[Mapping[str, Any]], context: Context) -> str:
    names = list(dict.fromkeys(name for record in records for name in record))
    if context.url_column is not None:
        return _chosen_field(names, context.url_column)
    ranks = {name: rank for name in names if (rank := _rank_as_urls(name, records))}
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
            if _DOCUMENT.search(start) or (
                "html" in name and (_TAG.search(start) or start.lstrip()[:1] in ("{", "["))
            ):
                return value
    return None


def _with_metadata(record: Mapping[str, Any]) -> Mapping[str, Any]:
    """A record with no URL of its own may keep that, and its status, in an object."""
    if any(value for name, value in record.items() if is_url_name(name)):
        return record
    inner = next((v for v in record.values() if isinstance(v, dict) and any(map(is_url_name, v))), {})
    return (
        {**inner, **{name: value for name, value in record.items() if value is not None}} if inner else record
    )


def pages_from_records(
    records: Iterable[Record], context: Context, unit: str = "line"
) -> Iterator[SavedPage]:
    records = ((number, _with_metadata(record)) for number, record in records)
    first = list(islice(records, LOOKED_AT))
    if not first:
        return
    url_field = _url_field([record for _, record in first], context)
    status_field = _status_field([record for _, record in first])
    known: set[str] = set()
    by_name: dict[str, str] = {}
    for number, record in chain(first, records):
        if not known.issuperset(record):
            known.update(record)
            by_name |= {plain_name(name): name for name in record}
        value = _scalar(record.get(url_field))
        if url := context.url(value, number, unit):
            page = SavedPage(url, _body(record, by_name))
            if status_field or by_name.keys() & {"html", "body", "location"}:
                _describe(page, record, by_name, status_field)
            yield page


def _status_field(records: Sequence[Mapping[str, Any]]) -> str:
    """Without a body to go with it, a status may be the item's own. HTTP's are told by their values."""
    for name in dict.fromkeys(
        name for record in records for name in record if plain_name(name) in _STATUS_NAMES
    ):
        values = [str(_scalar(one[name])) for one in records if one.get(name) not in (None, "", "-", "0", 0)]
        if any(value.startswith("200") for value in values) and all(map(_STATUS.fullmatch, values)):
            return name
    return ""


def describe(page: SavedPage, status: object, media_type: object) -> SavedPage:
    """Give a page the status and type that a row has for it, if they are such."""
    if found := _STATUS.fullmatch(str(status)):
        page.status = int(found[1])
    if _MEDIA_TYPE.match(str(media_type)):
        page.content_type = str(media_type)
    return page


def _describe(
    page: SavedPage, record: Mapping[str, Any], by_name: Mapping[str, str], status_field: str
) -> None:
    def first_of(names: Sequence[str]) -> object:
        return next((_scalar(record.get(by_name[name])) for name in names if name in by_name), None)

    describe(page, _scalar(record.get(status_field)) or first_of(_STATUS_NAMES), first_of(_TYPE_NAMES))
