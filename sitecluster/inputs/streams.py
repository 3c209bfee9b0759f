"""Bytes as they were before compression, and text whatever its encoding."""

import bz2
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

from sitecluster.errors import InputError
from sitecluster.files import text_stream
from sitecluster.inputs.gunzip import GZIP_START, gunzip

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)

_HEAD = 1 << 16
# A block is copied several times, which is quick while it fits the processor's cache.
_BLOCK = 1 << 16
_MAX_LAYERS = 3
_OPENERS: dict[bytes, Any] = {
    GZIP_START[:2]: lambda stream: _rejoined(b"", gunzip(_blocks(stream))),
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
}


class _Blocks(io.RawIOBase):
    """A stream of given blocks. Pipes cannot seek back, so what was read to look at is given again."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._left = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._left = self._left or memoryview(next(filter(None, self._blocks), b""))
        data, self._left = self._left[: len(buffer)], self._left[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)


def _rejoined(head: bytes, rest: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Blocks(chain([head], rest)), _BLOCK)


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, _BLOCK), b"")


def unpacked(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """The first bytes of a stream's content, and all of it, with any compression undone."""
    for _ in range(_MAX_LAYERS + 1):
        head = stream.read(_HEAD)
        stream = _rejoined(head, _blocks(stream))
        opener = next((opener for magic, opener in _OPENERS.items() if head.startswith(magic)), None)
        if opener is None:
            return head, stream
        stream = opener(stream)
    raise InputError(f"it is compressed more than {_MAX_LAYERS} times over")


def as_text(stream: IO[bytes]) -> tuple[str, IO[str]]:
    """The start of a stream as text, and all of it."""
    head = stream.read(_HEAD)
    return text_stream(head, io.BytesIO(head)).read(), text_stream(head, _rejoined(head, _blocks(stream)))
