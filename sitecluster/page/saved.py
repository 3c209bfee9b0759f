"""A page as it was saved, before it is parsed."""

import os
import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from tempfile import TemporaryFile
from typing import Any

from isal import isal_zlib as zlib

from sitecluster.page.html import decode_html


@dataclass
class SavedPage:
    """A URL, with the body that it answered with if that is known."""

    url: str
    body: str | bytes | None = None
    status: int = 200
    content_type: str = "text/html"
    items: list[dict[str, Any]] = field(default_factory=list)
    reading: list[Any] | None = None
    """What a crawl read from it as it came, as JSON: the wrapper's number, the `digest` of what was read, and the values."""

    @property
    def digest(self) -> int:
        return zlib.crc32(self.body if isinstance(self.body, bytes) else self.text().encode(errors="replace"))

    @property
    def is_good(self) -> bool:
        """False for error pages, redirects and files, which must not become templates."""
        return self.may_be_good and (bool(self.body) or "json" not in self.content_type.lower())

    @property
    def may_be_good(self) -> bool:
        """Whether its body is worth reading."""
        kind = self.content_type.lower()
        return 200 <= self.status < 300 and ("html" in kind or not kind or "json" in kind)

    def text(self) -> str:
        if isinstance(self.body, bytes) and "json" in self.content_type:
            return self.body.decode(errors="replace")
        if isinstance(self.body, bytes):
            return decode_html(self.body, self.content_type)[1]
        return self.body or ""


class Spool:
    """Pages set aside on disk, because their templates are known only once all have been read.

    Of two answers from one URL the later one counts, since a page is fetched again when its first answer was bad.
    """

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115
        self._places: dict[str, int] = {}
        self.with_readings: set[str] = set()

    def add(self, page: SavedPage) -> None:
        if not page.body or not page.is_good or self._would_lose_items(page):
            return
        if isinstance(page.body, str):
            # Text has lost its first encoding; a byte order mark outranks whatever the markup claims.
            claims_another = decode_html(page.body[:4096].encode(errors="replace"))[0] != "utf-8"
            body = page.body.encode("utf-8-sig" if claims_another else "utf-8", errors="replace")
            page = replace(page, body=body, content_type="text/html; charset=utf-8")
        assert isinstance(page.body, bytes)
        if page.reading:
            self.with_readings.add(page.url)
        self._places[page.url] = self._file.seek(0, os.SEEK_END)
        pickle.dump(replace(page, body=zlib.compress(page.body, 1)), self._file)

    def _would_lose_items(self, page: SavedPage) -> bool:
        return page.url in self._places and not page.items and bool(self.get(page.url).items)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def get(self, url: str) -> SavedPage:
        self._file.seek(self._places[url])
        page = pickle.load(self._file)
        saved: SavedPage = replace(page, body=zlib.decompress(page.body))
        return saved

    def close(self) -> None:
        self._file.close()
        self._places.clear()
