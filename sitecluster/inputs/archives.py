"""Stored responses: WARC and ARC files, and Scrapy's HTTP cache."""

import ast
import gzip
import io
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import brotli
from w3lib.http import headers_raw_to_dict

from sitecluster.errors import InputError, LimitError
from sitecluster.inputs.context import Context
from sitecluster.inputs.streams import DAMAGE, unpacked
from sitecluster.inputs.warc_records import records_in
from sitecluster.page.html import MAX_PAGE_BYTES, check_size
from sitecluster.page.saved import SavedPage

_REVISIT_MEMORY = 128 << 20


def _read_body(stream: IO[bytes], url: str) -> bytes:
    body = stream.read(MAX_PAGE_BYTES + 1)
    try:
        check_size(len(body))
    except LimitError as error:
        raise LimitError(f"{url[:200]}: {error}") from None
    return body


def _decoded(body: bytes, encoding: str, url: str) -> bytes:
    """Undo a Content-Encoding. Some tools store the body decoded and leave the header."""
    from warcio.bufferedreaders import BufferedReader

    encoding = encoding.strip().lower()
    if encoding == "br":
        with suppress(brotli.error):
            body = brotli.Decompressor().process(body, output_buffer_limit=MAX_PAGE_BYTES + 1) or body
        return _read_body(io.BytesIO(body), url)
    if encoding == "deflate":
        return _read_body(BufferedReader(io.BytesIO(body), decomp_type=encoding), url)
    return _read_body(unpacked(io.BytesIO(body))[1], url) if encoding else body


class _Responses:
    """Keeps the latest pages of an archive, whose bodies its revisit records refer to."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._earlier: OrderedDict[str, SavedPage] = OrderedDict()
        self._remembered = 0

    def read(self, record: Any, number: int) -> SavedPage | None:
        header, http = record.rec_headers.get_header, record.http_headers
        address = (header("WARC-Target-URI") or "").strip("<>")
        if record.rec_type not in ("response", "revisit", "resource") or not address.lower().startswith(
            "http"
        ):
            return None
        if not (url := self._context.url(address, number, "record")):
            return None
        status = http.get_statuscode() if http else "200"
        media_type = (
            http.get_header("Content-Type") if http else record.rec_type == "resource" and record.content_type
        )
        page = SavedPage(url, None, int(status) if status.isdecimal() else 0, media_type or "")
        digest = header("WARC-Payload-Digest") or url
        if record.rec_type == "revisit":
            first = self._earlier.get(digest) or self._earlier.get(header("WARC-Refers-To-Target-URI") or url)
            return SavedPage(url, first.body, 200, first.content_type) if first else page
        if page.may_be_good:
            page.body = _body_of(record, url)
            self._remember(page, digest)
        return page

    def _remember(self, page: SavedPage, digest: str) -> None:
        """Keep a page for the revisit records that may name it."""
        self._earlier[digest] = self._earlier[page.url] = page
        self._remembered += 2 * len(page.body or b"")
        while self._remembered > 2 * _REVISIT_MEMORY and self._earlier:
            self._remembered -= len(self._earlier.popitem(last=False)[1].body or b"")


def _body_of(record: Any, url: str) -> bytes:
    from warcio.bufferedreaders import ChunkedDataReader

    http = record.http_headers
    is_chunked = http and "chunked" in (http.get_header("Transfer-Encoding") or "").lower()
    body = _read_body(ChunkedDataReader(record.raw_stream) if is_chunked else record.raw_stream, url)
    return _decoded(body, (http and http.get_header("Content-Encoding")) or "", url)


def read_warc(stream: IO[bytes], context: Context) -> Iterator[SavedPage]:
    """A record that is cut short or damaged costs that record, and is counted in a note."""
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.recordloader import ArcWarcRecordLoader

    responses, loader = _Responses(context), ArcWarcRecordLoader(verify_http=False)
    pages, damaged = 0, list[int]()
    for number, data in enumerate(records_in(stream), 1):
        page = None
        try:
            if data is None:
                raise EOFError
            page = responses.read(loader.parse_record_stream(io.BytesIO(data), known_format="warc"), number)
        except (ArchiveLoadFailed, AttributeError, *DAMAGE):
            damaged.append(number)
        if page:
            pages += 1
            yield page
    if damaged and not pages:
        raise InputError("the WARC file is cut short or damaged")
    if damaged:
        context.note(
            f"{context.name}: it is cut short or damaged at record {damaged[0]:,}; the whole records were read"
        )


def read_arc(stream: IO[bytes], context: Context) -> Iterator[SavedPage]:
    from warcio.archiveiterator import ArchiveIterator
    from warcio.exceptions import ArchiveLoadFailed

    responses = _Responses(context)
    try:
        for number, record in enumerate(ArchiveIterator(stream, arc2warc=True), 1):
            if page := responses.read(record, number):
                yield page
    except (ArchiveLoadFailed, AttributeError, *DAMAGE):
        context.note(f"{context.name}: it is cut short or damaged; the records before that were read")


def is_cache_entry(names: list[str]) -> bool:
    return {"meta", "response_body", "response_headers"} <= set(names)


def read_cache_entry(folder: Path, context: Context) -> Iterator[SavedPage]:
    """One response of Scrapy's file cache. Its pickled metadata is never loaded."""
    is_zipped = (folder / "meta").read_bytes().startswith(b"\x1f\x8b")

    def read(name: str) -> bytes:
        with (folder / name).open("rb") as file:
            return _read_body(cast("IO[bytes]", gzip.open(file)) if is_zipped else file, str(folder))

    try:
        meta = ast.literal_eval(read("meta").decode())
        address, status = meta.get("response_url") or meta["url"], int(meta["status"])
    except (ValueError, SyntaxError, LookupError, AttributeError, TypeError):
        raise InputError(f"the cache entry {folder} is damaged") from None
    raw = headers_raw_to_dict(read("response_headers")) or {}
    headers = {name.lower(): b"".join(values[-1:]).decode("latin-1") for name, values in raw.items()}
    if url := context.url(address, 1, f"{folder.name}, entry"):
        page = SavedPage(url, None, status, headers.get(b"content-type", ""))
        if page.may_be_good:
            page.body = _decoded(read("response_body"), headers.get(b"content-encoding", ""), url)
        yield page
