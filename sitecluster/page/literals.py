"""Reading the JavaScript that the devalue library writes, as Nuxt 2 and SvelteKit do.

Data with shared parts has the form `(function(a,b){a.x=1;return {y:a,z:b}}({},"text"))`. It is parsed and never run.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from sitecluster.page.payloads import moment_of

_TOKEN = re.compile(r'\s*("(?:[^"\\]++|\\.)*+"|-?\.?\d[\w.+-]*|[\w$]+|\S)', re.DOTALL)
# JavaScript has more escapes than JSON.
_ESCAPE = re.compile(r'(\\["\\bfnrtu])|\\(.)')
_WORDS = {"true": True, "false": False, "null": None, "undefined": None, "NaN": None}


@dataclass
class _Parameter:
    """A name in the function's body. Its value stands after the body."""

    name: str


@dataclass
class _Call:
    assignments: list[tuple[str, Any, Any]] = field(default_factory=list)
    places: list[tuple[Any, Any]] = field(default_factory=list)
    """The containers and keys at which a parameter stands."""


class _Reader:
    def __init__(self, code: str, at: int, decoder: json.JSONDecoder) -> None:
        self._tokens = (found[1] for found in _TOKEN.finditer(code, at))
        self._decoder = decoder
        self._call = _Call()
        self._next = next(self._tokens, "")

    def _take(self, *expected: str) -> str:
        token, self._next = self._next, next(self._tokens, "")
        if not token or (expected and token not in expected):
            raise ValueError(f"{token!r} is not data")
        return token

    def _text(self, token: str) -> Any:
        return self._decoder.decode(
            _ESCAPE.sub(lambda found: found[1] or (r"\u00" if found[2] == "x" else found[2]), token)
        )

    def _entries(self, end: str) -> Iterator[None]:
        while self._next != end:
            yield
            if self._next != end:
                self._take(",")
        self._take()

    def _put(self, holder: Any, key: Any) -> None:
        holder[key] = value = self.value()
        if isinstance(value, _Parameter):
            self._call.places.append((holder, key))

    def _list(self, end: str) -> list[Any]:
        entries: list[Any] = []
        for _ in self._entries(end):
            entries.append(None)
            if self._next != ",":
                self._put(entries, len(entries) - 1)
        return entries

    def _object(self) -> dict[str, Any]:
        thing: dict[str, Any] = {}
        for _ in self._entries("}"):
            key = self._take()
            self._take(":")
            self._put(thing, self._text(key) if key[0] == '"' else key)
        return thing

    def _function(self) -> Any:
        self._take("function")
        self._take("(")
        names = [self._take() for _ in self._entries(")")]
        self._take("{")
        call = self._call = _Call()
        while (name := self._take()) != "return":
            key = self._take() if self._take(".", "[") == "." else self._list("]")[0]
            self._take("=")
            call.assignments.append((name, key, self.value()))
            self._take(";")
        result = self.value()
        self._take("}")
        self._take("(")
        arguments = dict(zip(names, self._list(")"), strict=False))
        self._take(")")

        def known(value: Any) -> Any:
            return arguments.get(value.name) if isinstance(value, _Parameter) else value

        for holder, key in call.places:
            holder[key] = known(holder[key])
        for name, key, value in call.assignments:
            if isinstance(part := arguments.get(name), list):
                part.append(known(value))
            elif isinstance(part, dict):
                part[str(key)] = known(value)
        return known(result)

    def value(self) -> Any:
        token = self._take()
        if token in ("{", "[", "("):
            return self._object() if token == "{" else self._list("]") if token == "[" else self._function()
        if token[0] == '"':
            return self._text(token)
        if token[0] in "-.0123456789":
            return (
                int(token[:-1])
                if token[-1] == "n"
                else self._decoder.decode(re.sub(r"^(-?)\.", r"\g<1>0.", token))
            )
        return self._name_or_call(token)

    def _name_or_call(self, token: str) -> Any:
        if token in ("void", "new"):
            token = self._take()
        while self._next == ".":
            token += self._take() + self._take()
        if self._next != "(":
            return None if token == "0" else _WORDS.get(token, _Parameter(token))
        self._take()
        return _made_by(token, [*self._list(")"), None][0])


def _made_by(function: str, argument: Any) -> Any:
    """`Array(3)` and `Object.create(null)` are filled later. A set stands for what it is made from."""
    if function == "Map" and isinstance(argument, list):
        return {str(pair[0]): pair[-1] for pair in argument if isinstance(pair, list) and pair}
    empty: dict[str, Any] = {"Array": [], "Object.create": {}}
    return empty.get(function, moment_of(argument) if function == "Date" else argument)


def read_call(code: str, at: int, decoder: json.JSONDecoder) -> Any:
    """The data that starts at a place in a script. Raises ValueError if that is other code."""
    return _without_cycles(_Reader(code, at, decoder).value(), {})


def _without_cycles(value: Any, done: dict[int, Any]) -> Any:
    """A value that holds itself is null there."""
    if not isinstance(value, dict | list):
        return None if isinstance(value, _Parameter) else value
    if id(value) not in done:
        done[id(value)] = None
        done[id(value)] = (
            {key: _without_cycles(inner, done) for key, inner in value.items()}
            if isinstance(value, dict)
            else [_without_cycles(inner, done) for inner in value]
        )
    return done[id(value)]
