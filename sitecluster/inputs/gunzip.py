"""Undoing gzip as it is really served. The `gzip` module gives up at a comment after the stream, or a bad member."""

import zlib
from collections.abc import Iterator

GZIP_START = b"\x1f\x8b\x08"
WARC_START = b"WARC/1."
_PIECE = 1 << 20
# A damaged member is searched for the start of the next one only this far back.
_KEPT_OF_A_MEMBER = 64 << 20


def gunzip(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """In a WARC file, a damaged member leaves a broken record in its place, and reading goes on."""
    data, is_warc = b"", None
    while True:
        while len(data) < len(GZIP_START) and (block := next(blocks, b"")):
            data += block
        if not data or not (is_warc or GZIP_START.startswith(data[: len(GZIP_START)])):
            return
        member, kept, size = zlib.decompressobj(zlib.MAX_WBITS | 16), [data], 0
        try:
            while not member.eof:
                piece = member.decompress(data, _PIECE if is_warc is not None else len(WARC_START))
                is_warc = piece.startswith(WARC_START) if is_warc is None and piece else is_warc
                yield piece
                data = member.unconsumed_tail
                if not data and not piece and not member.eof:
                    if not (data := next(blocks, b"")):
                        raise EOFError("the compressed data ends too soon")
                    size += len(data)
                    kept = [*kept, data] if size < _KEPT_OF_A_MEMBER else [data]
            data = member.unused_data
        except (zlib.error, EOFError):
            if not is_warc:
                raise
            yield b"\n" + WARC_START + b"0\r\n\r\n"
            data = _next_member(b"".join(kept)[1:], blocks)


def _next_member(data: bytes, blocks: Iterator[bytes]) -> bytes:
    """Read on to the start of a member, and return the bytes from there on."""
    while GZIP_START not in data and (block := next(blocks, b"")):
        data = data[-len(GZIP_START) :] + block
    return data[data.index(GZIP_START) :] if GZIP_START in data else b""
