"""Pages set aside on disk."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from tempfile import TemporaryFile

from sitecluster.pages.html import decode_html
from sitecluster.pages.page import Page


class Spool:
    """Pages set aside on disk, because their templates are known only once all have been read."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._places: dict[str, tuple[int, int, Page]] = {}

    def add(self, page: Page) -> None:
        if not page.body or not page.is_good or (page.url in self._places and not page.items):
            return
        if isinstance(page.body, str):
            # Text has lost its first encoding; a byte order mark outranks whatever the markup claims.
            claims_another = decode_html(page.body[:4096].encode(errors="replace"))[0] != "utf-8"
            body = page.body.encode("utf-8-sig" if claims_another else "utf-8", errors="replace")
            page = replace(page, body=body, content_type="text/html; charset=utf-8")
        assert isinstance(page.body, bytes)
        packed = zlib.compress(page.body, 1)
        self._places[page.url] = self._file.seek(0, os.SEEK_END), len(packed), replace(page, body=None)
        self._file.write(packed)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def get(self, url: str) -> Page:
        start, size, page = self._places[url]
        self._file.seek(start)
        return replace(page, body=zlib.decompress(self._file.read(size)))

    def close(self) -> None:
        self._file.close()
