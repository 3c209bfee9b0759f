"""Numbers for values that are the same in every process and run. Stored formats depend on both."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import repeat
from zlib import crc32


def text_number(text: str, salt: int = 0) -> int:
    """32 bits, and quick: for the terms and facts of a page."""
    return crc32(text.encode(errors="replace"), salt)


def text_numbers(texts: Iterable[str], salt: int) -> list[int]:
    """The same for many texts from lxml, which can all be encoded, with no Python code run for each."""
    return list(map(crc32, map(str.encode, texts), repeat(salt)))


def stable_number(value: object) -> int:
    """A positive number of 56 bits, for ids that must not collide: buckets and lanes."""
    return int.from_bytes(blake2b(repr(value).encode(), digest_size=7).digest()) + 1
