"""Cutting a WARC file into records. warcio trusts each length, and so loses all that follows a short record."""

import re
from collections.abc import Iterator
from typing import IO

from sitecluster.inputs.gunzip import WARC_START
from sitecluster.inputs.streams import DAMAGE
from sitecluster.page.html import MAX_PAGE_BYTES

_BLOCK = 1 << 20
_START = re.compile(rb"WARC/(?:1\.\d|0\.\d\d)\r?\n")
_HEADER_END = re.compile(rb"\r?\n\r?\n")
_LENGTH = re.compile(rb"(?im)^Content-Length: *(\d{1,15})")
# Of a longer record, such as a film, only the start is kept.
_LONGEST = MAX_PAGE_BYTES + 2 * _BLOCK


def records_in(stream: IO[bytes]) -> Iterator[bytes | None]:
    """Each record, or None for one that is cut short or damaged."""
    data = bytearray()

    def fill(size: int) -> bool:
        try:
            while len(data) < size and (block := stream.read(_BLOCK)):
                data.extend(block)
        except DAMAGE:
            return False
        return len(data) >= size

    while fill(_BLOCK) or data.strip():
        del data[: len(data[:64]) - len(data[:64].lstrip())]
        header = _HEADER_END.search(data, 0, _BLOCK) if _START.match(data) else None
        length = _LENGTH.search(data, 0, header.end()) if header else None
        if header and length and not _START.search(data, 1, header.end()):
            end = header.end() + int(length[1])
            start = b""
            while end > _LONGEST and fill(_LONGEST):
                start = start or bytes(data[:_LONGEST])
                del data[: _LONGEST - _BLOCK]
                end -= _LONGEST - _BLOCK
            fill(end + 64)
            after = bytes(data[end : end + 64]).lstrip()
            if len(data) >= end and (WARC_START.startswith(after) or _START.match(after)):
                yield start or bytes(data[:end])
                del data[:end]
                continue
        yield None
        while not (found := _START.search(data, 1)):
            del data[:-16]
            if not fill(len(data) + 1):
                return
        del data[: found.start()]
