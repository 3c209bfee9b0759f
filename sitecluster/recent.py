"""A mapping that forgets what has not been written for long, so that memory stays bounded."""

from collections.abc import Iterator, Set
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Recent(Generic[Key, Value]):
    """Keeps at least the last `size` keys written, and at most twice as many."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._young: dict[Key, Value] = {}
        self._old: dict[Key, Value] = {}

    def __contains__(self, key: Key) -> bool:
        return key in self._young or key in self._old

    def get(self, key: Key) -> Value | None:
        value = self._young.get(key)
        return self._old.get(key) if value is None else value

    def __setitem__(self, key: Key, value: Value) -> None:
        if len(self._young) >= self._size:
            self._young, self._old = {}, self._young
        self._young[key] = value

    def pop(self, key: Key) -> Value | None:
        old = self._old.pop(key, None)
        return self._young.pop(key, old)

    def clear(self) -> None:
        self._young, self._old = {}, {}

    def missing(self, keys: set[Key]) -> set[Key]:
        return keys.difference(self._young).difference(self._old)

    def found(self, keys: Set[Key]) -> Iterator[Value]:
        """The values of those keys that are there."""
        young, old = self._young, self._old
        return (
            young[key] if key in young else old[key] for key in (young.keys() & keys) | (old.keys() & keys)
        )

    def update(self, entries: dict[Key, Value]) -> None:
        if len(self._young) >= self._size:
            self._young, self._old = {}, self._young
        self._young.update(entries)
