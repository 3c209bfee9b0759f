"""Plain data from the forms in which frameworks write theirs: React's flight rows, devalue, turbo-stream and Astro's props."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

_FLIGHT_CHUNK = re.compile(r'__next_f\.push\(\[1,\s*(?=")')
_FLIGHT_ROW = re.compile(rb"([0-9a-f]*):(?:T([0-9a-f]+),)?")
_REFERENCE = re.compile(r"\$[@QW]?([0-9a-f]+)((?::[^:]+)*)")
_PLACES_IN_AN_ELEMENT = {"type": 1, "key": 2, "props": 3}
_DEEPEST = 40


def moment_of(value: Any) -> Any:
    """Return the time that JavaScript gives as milliseconds."""
    with suppress(ValueError, OverflowError, OSError, TypeError):
        return datetime.fromtimestamp(value / 1000, UTC).isoformat()
    return value


def _flight_rows(stream: bytes, decoder: json.JSONDecoder) -> Iterator[tuple[str, Any]]:
    at = 0
    while found := _FLIGHT_ROW.match(stream, at):
        # A row of text has its length in bytes, and no line end.
        at = found.end() + int(found[2], 16) if found[2] else (stream.find(b"\n", at) + 1 or len(stream))
        text = stream[found.end() : at].decode(errors="replace")
        with suppress(ValueError):
            yield found[1].decode(), "$" * text.startswith("$") + text if found[2] else decoder.decode(text)


def _part_of(value: Any, key: str) -> Any:
    if isinstance(value, list):
        at = int(key) if key.isdecimal() else _PLACES_IN_AN_ELEMENT.get(key, len(value))
        return value[at] if at < len(value) else None
    return value.get(key) if isinstance(value, dict) else None


class _Flight:
    """In a row, `$` starts a reference to another row or a value that JSON lacks."""

    def __init__(self, rows: dict[str, Any]) -> None:
        self._rows, self._referred = rows, dict[str, Any]()

    def _referred_to(self, mark: str, depth: int) -> Any:
        if mark not in self._referred and (found := _REFERENCE.fullmatch(mark)):
            # A value that holds itself is null there.
            self._referred[mark], value = None, self._rows.get(found[1])
            for key in found[2].split(":")[1:]:
                value = _part_of(self.plain(value, depth + 1) if isinstance(value, str) else value, key)
            self._referred[mark] = self.plain(value, depth + 1)
        return self._referred.get(mark)

    def plain(self, value: Any, depth: int = 0) -> Any:
        if isinstance(value, str) and value.startswith("$"):
            is_a_value = value[1:2] in ("$", "D", "n")
            return (
                value[1:].removeprefix("D").removeprefix("n")
                if is_a_value
                else self._referred_to(value, depth)
            )
        if isinstance(value, dict | list) and depth > 4 * _DEEPEST:
            return None
        if isinstance(value, dict):
            return {key: self.plain(inner, depth + 1) for key, inner in value.items()}
        return [self.plain(inner, depth + 1) for inner in value] if isinstance(value, list) else value


def flight_rows(code: str, decoder: json.JSONDecoder) -> list[Any]:
    """Return the JSON rows of React's server components, which Next.js pushes in chunks."""
    chunks = (decoder.raw_decode(code, found.end())[0] for found in _FLIGHT_CHUNK.finditer(code))
    flight = _Flight(rows := dict(_flight_rows("".join(chunks).encode(errors="replace"), decoder)))
    return [flight.plain(row) for row in rows.values() if isinstance(row, dict | list)]


class _Flattened:
    """One array, whose objects refer to its entries by number. An array that starts with a text is of that type."""

    def __init__(self, values: list[Any], has_numbered_keys: bool) -> None:
        self._values, self._has_numbered_keys, self._built = values, has_numbered_keys, dict[int, Any]()

    def _key(self, key: Any) -> str:
        is_numbered = type(key) is int or (self._has_numbered_keys and key[1:].isdecimal())
        return str(self.at(int(str(key).lstrip("_")), _DEEPEST) if is_numbered else key)

    def _typed(self, kind: str, parts: list[Any], depth: int) -> Any:
        if kind in ("Date", "D", "BigInt", "B", "URL", "U"):
            return moment_of(parts[0]) if parts else None
        if kind in ("Map", "M", "null"):
            return {
                self._key(key): self.at(inner, depth)
                for key, inner in zip(parts[::2], parts[1::2], strict=False)
            }
        entries = [self.at(inner, depth) for inner in parts]
        return entries if kind in ("Set", "S") else next(iter(entries), None)

    def _build(self, value: Any, depth: int) -> Any:
        if isinstance(value, dict):
            return {self._key(key): self.at(inner, depth) for key, inner in value.items()}
        if not isinstance(value, list):
            return value
        is_typed = value and isinstance(value[0], str)
        return (
            self._typed(value[0], value[1:], depth)
            if is_typed
            else [self.at(inner, depth) for inner in value]
        )

    def at(self, index: Any, depth: int = 0) -> Any:
        if type(index) is not int or not 0 <= index < len(self._values) or depth > _DEEPEST:
            return None
        if index not in self._built:
            # A value that holds itself is null there.
            self._built[index] = None
            self._built[index] = self._build(self._values[index], depth + 1)
        return self._built[index]


def unflattened(values: list[Any], has_numbered_keys: bool = False) -> Any:
    """Read devalue's form, as Nuxt and SvelteKit write it. React Router's turbo-stream numbers the keys too."""
    return _Flattened(values, has_numbered_keys).at(0)


def astro_value(typed: Any) -> Any:
    """Astro writes each value as its type's number and itself: 0 for a plain one, 1 for an array and 5 for a set."""
    kind, value = [*typed, None, None][:2] if isinstance(typed, list) else (0, typed)
    if isinstance(value, dict):
        return {key: astro_value(inner) for key, inner in value.items()}
    return list(map(astro_value, value)) if kind in (1, 5) and isinstance(value, list) else value
