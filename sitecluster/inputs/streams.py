"""Bytes as they were before compression, and text whatever its encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zlib
from typing import IO, Any

from sitecluster.errors import InputError
from sitecluster.files import text_encoding

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)

_HEAD = 1 << 16
_MAX_LAYERS = 3
_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return bytes(error.object[error.start : error.end]).decode("cp1252", errors="replace"), error.end


codecs.register_error("sitecluster-cp1252", _as_windows_1252)


class _Rejoined(io.RawIOBase):
    """A stream whose first bytes were read already. Pipes cannot seek back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = memoryview(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head[: len(buffer)] if self._head else self._rest.read(len(buffer))
        self._head = self._head[len(data) :]
        buffer[: len(data)] = data
        return len(data)


def unpacked(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """The first bytes of a stream's content, and all of it, with any compression undone."""
    for _ in range(_MAX_LAYERS + 1):
        head = stream.read(_HEAD)
        stream = io.BufferedReader(_Rejoined(head, stream), 1 << 20)
        opener = next((opener for magic, opener in _OPENERS.items() if head.startswith(magic)), None)
        if opener is None:
            return head, stream
        stream = opener(stream)
    raise InputError(f"it is compressed more than {_MAX_LAYERS} times over")


def as_text(head: bytes, stream: IO[bytes]) -> tuple[str, IO[str]]:
    """The same as text. Bytes that are not UTF-8 are read as Windows-1252."""
    encoding = text_encoding(head)
    errors = "sitecluster-cp1252" if encoding == "utf-8-sig" else "strict"
    return head.decode(encoding, errors="replace"), io.TextIOWrapper(stream, encoding, errors)
