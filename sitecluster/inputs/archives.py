"""Stored responses: WARC files and Scrapy's HTTP cache."""

import ast
import gzip
import io
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from w3lib.http import headers_raw_to_dict

from sitecluster.errors import InputError, LimitError
from sitecluster.inputs.context import Context
from sitecluster.inputs.streams import unpacked
from sitecluster.pages.html import MAX_PAGE_BYTES, check_size
from sitecluster.pages.page import Page

_REVISIT_MEMORY = 128 << 20


def _read_body(stream: IO[bytes], url: str) -> bytes:
    body = stream.read(MAX_PAGE_BYTES + 1)
    try:
        check_size(len(body))
    except LimitError as error:
        raise LimitError(f"{url[:200]}: {error}") from None
    return body


def _decoded(body: bytes, encoding: str, url: str) -> bytes:
    """Undo a Content-Encoding."""
    from warcio.bufferedreaders import BufferedReader

    encoding = encoding.strip().lower()
    if encoding in BufferedReader.get_supported_decompressors() and encoding != "gzip":
        return _read_body(BufferedReader(io.BytesIO(body), decomp_type=encoding), url)
    if encoding == "br":
        raise InputError(f"{url[:200]} is compressed with Brotli: run pip install brotli")
    return _read_body(unpacked(io.BytesIO(body))[1], url) if encoding else body


class _Strict:
    """warcio takes a stream that breaks off for one that has ended."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.tail = b""

    def read(self, size: int = -1) -> bytes:
        try:
            data = self._stream.read(size)
        except EOFError:
            raise InputError("it is cut short") from None
        self.tail = (self.tail + data[-4:])[-4:]
        return data


def read_warc(stream: IO[bytes], context: Context) -> Iterator[Page]:
    from warcio.archiveiterator import ArchiveIterator
    from warcio.bufferedreaders import ChunkedDataReader
    from warcio.exceptions import ArchiveLoadFailed

    earlier: OrderedDict[str, Page] = OrderedDict()
    remembered = 0
    source = _Strict(stream)
    try:
        for number, record in enumerate(ArchiveIterator(source), 1):
            header, http = record.rec_headers.get_header, record.http_headers
            address = (header("WARC-Target-URI") or "").strip("<>")
            if record.rec_type not in ("response", "revisit", "resource") or not address.lower().startswith(
                "http"
            ):
                continue
            if not (url := context.url(address, number, "record")):
                continue
            status = http.get_statuscode() if http else "200"
            media_type = (
                http.get_header("Content-Type")
                if http
                else record.rec_type == "resource" and record.content_type
            )
            page = Page(url, None, int(status) if status.isdecimal() else 0, media_type or "")
            digest = header("WARC-Payload-Digest") or url
            if record.rec_type == "revisit":
                first = earlier.get(digest) or earlier.get(header("WARC-Refers-To-Target-URI") or url)
                page = Page(url, first.body, 200, first.content_type) if first else page
            elif page.is_good:
                chunked = http and "chunked" in (http.get_header("Transfer-Encoding") or "").lower()
                body = _read_body(ChunkedDataReader(record.raw_stream) if chunked else record.raw_stream, url)
                page.body = _decoded(body, (http and http.get_header("Content-Encoding")) or "", url)
                earlier[digest] = earlier[url] = page
                remembered += 2 * len(page.body)
                while remembered > 2 * _REVISIT_MEMORY and earlier:
                    remembered -= len(earlier.popitem(last=False)[1].body or b"")
            while record.raw_stream.read(1 << 20):
                pass
            if getattr(record.raw_stream, "limit", 0) > 0:
                raise InputError(f"it is cut short in record {number}")
            yield page
    except (ArchiveLoadFailed, AttributeError) as error:
        raise InputError(f"the WARC file is cut short or damaged: {str(error).strip()[:100]}") from None
    if not source.tail.endswith(b"\n"):
        raise InputError("it is cut short")


def is_cache_entry(names: list[str]) -> bool:
    return {"meta", "response_body", "response_headers"} <= set(names)


def read_cache_entry(folder: Path, context: Context) -> Iterator[Page]:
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
        page = Page(url, None, status, headers.get(b"content-type", ""))
        if page.is_good:
            page.body = _decoded(read("response_body"), headers.get(b"content-encoding", ""), url)
        yield page
