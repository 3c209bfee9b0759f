"""The JSON in a page's scripts."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from lxml import etree

from sitecluster.page.frameworks import OF_A_FRAMEWORK, decoded
from sitecluster.page.html import Element
from sitecluster.page.json import json_at, listed
from sitecluster.page.literals import read_call
from sitecluster.page.payloads import astro_value, flight_rows, unflattened
from sitecluster.page.text import text_of

_ASSIGNED = re.compile(r"""=\s*(?:(JSON\.parse\()(?=")|(?=\{\s*(?:"|\w+\s*:)|\(function\())""")
_VARIABLE_BACKWARDS = re.compile(r"""\s*["'\]]*([\w$]{3,})""")
_LONGEST_VARIABLE = 200
# A longer script is a program, and no data.
_LONGEST_CODE = 2_000_000
_CONTENT_KEYS = ("itemListElement", "text", "name", "value", "@value", "item", "contentUrl", "url")
_ENTRIES_WITH_PATHS, _DEEPEST_PATH = 5, 7
_ROUTER_STREAM = re.compile(r'streamController\.enqueue\((?="\[)')
_START = re.compile(r"""\{\s*"|\[\s*\{""")
_LAST_COMMA = re.compile(r",(\s*[}\]])")


class Fraction(str):
    """A number with a decimal point, as JSON wrote it."""


DECODER = json.JSONDecoder(strict=False, parse_float=Fraction)


def _documents(code: str) -> Iterator[Any]:
    """Sites wrap JSON-LD in comments, put several objects in one script, and leave a comma at the end of a list."""
    at, code = 0, code.replace("<![CDATA[", "")
    while found := _START.search(code, at):
        try:
            value, at = DECODER.raw_decode(code, found.start())
        except (ValueError, RecursionError):
            if (mended := _LAST_COMMA.sub(r"\1", code[found.start() :])) != code[found.start() :]:
                yield from _documents(mended)
            return
        yield value


def _with_parts(value: Any) -> Iterator[dict[str, Any]]:
    for thing in listed(value):
        if isinstance(thing, dict):
            yield thing
            yield from _with_parts([*listed(thing.get("@graph")), *listed(thing.get("mainEntity"))])


def linked_things(root: Element) -> list[dict[str, Any]]:
    """Return the JSON-LD nodes that a page declares. Those with one `@id` and type are one node."""
    scripts = (script for script in root.iter("script") if "ld+json" in script.get("type", "").lower())
    nodes: dict[object, dict[str, Any]] = {}
    for thing in (
        t for script in scripts for value in _documents(script.text or "") for t in _with_parts(value)
    ):
        key = (str(thing["@id"]), str(thing.get("@type"))) if thing.get("@id") else len(nodes)
        nodes[key] = thing | nodes[key] if key in nodes else thing
    return list(nodes.values())


def types_of(thing: dict[str, Any]) -> list[str]:
    return [kind.rpartition("/")[2] for kind in listed(thing.get("@type")) if isinstance(kind, str)]


def _literal(code: str, at: int) -> Any:
    try:
        return DECODER.raw_decode(code, at)[0]
    except ValueError:
        with suppress(ValueError):
            return read_call(code, at, DECODER)
        import chompjs

        return chompjs.parse_js_object(
            code[at:].replace(":void 0", ":null"), loader_kwargs={"parse_float": Fraction, "strict": False}
        )


def _assignments(code: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield the variables that are given an object. To search for the equals sign first is many times faster."""
    for found in _ASSIGNED.finditer(code):
        before = code[max(0, found.start() - _LONGEST_VARIABLE) : found.start()]
        if name := _VARIABLE_BACKWARDS.match(before[::-1]):
            yield name[1][::-1], found


def _in_code(code: str) -> Iterator[tuple[str, Any]]:
    if found := "enqueue" in code and _ROUTER_STREAM.search(code):
        with suppress(ValueError, RecursionError):
            values = DECODER.raw_decode(DECODER.raw_decode(code, found.end())[0])[0]
            yield "router", unflattened(listed(values), has_numbered_keys=True)
    for name, found in _assignments(code):
        with suppress(ValueError, RecursionError):
            if found[1]:
                yield name, DECODER.decode(DECODER.raw_decode(code, found.end())[0])
            elif OF_A_FRAMEWORK.search(name):
                yield name, _literal(code, found.end())
            else:
                yield name, DECODER.raw_decode(code, found.end())[0]
    if "kit.start(" in code and (found_data := re.search(r"\bdata(?::| =) (?=\[)", code)):
        with suppress(ValueError, RecursionError):
            yield "sveltekit", _literal(code, found_data.end())


def script_data(root: Element) -> dict[str, Any]:
    """A page's other JSON, by its script's id, and the objects in its code, by their variable."""
    data: dict[str, Any] = {}
    flight = []
    for script in root.iter("script"):
        code, kind = (script.text or "").strip(), script.get("type", "").lower()
        if "__next_f" in code[:100]:
            flight.append(code)
        elif "json" not in kind:
            data = dict(reversed(list(_in_code(code)))) | data if len(code) < _LONGEST_CODE else data
        elif "ld+" not in kind:
            with suppress(ValueError, RecursionError):
                data.setdefault(
                    re.sub(r"[-_]?\d+", "", script.get("id") or "json"), decoded(DECODER.decode(code))
                )
    with suppress(ValueError, RecursionError):
        data |= {"flight": flight_rows("".join(flight), DECODER)} if flight else {}
    for island in root.iter("astro-island"):
        with suppress(ValueError, RecursionError):
            data.setdefault("astro", []).append(astro_value(DECODER.decode(island.get("props", ""))))
    return data


def as_native(value: Any) -> Any:
    """Return JSON with its fractions as numbers."""
    if isinstance(value, dict):
        return {key: as_native(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(as_native, value))
    return float(value) if isinstance(value, Fraction) else value


def _content_of(value: Any) -> Iterator[Any]:
    """Yield what a value says. A schema.org thing says its entries, or else its text or its name."""
    if isinstance(value, list):
        yield from chain.from_iterable(map(_content_of, value))
    elif isinstance(value, dict) and "@type" in value:
        yield from _content_of(next(filter(None, map(value.get, _CONTENT_KEYS)), None))
    elif isinstance(value, str | int):
        yield value


def json_values(value: Any, path: str) -> list[str]:
    """Return the texts at a path."""
    return [plain_text(str(leaf)) for leaf in _content_of(json_at(value, path))]


def json_paths(value: Any, path: str) -> Iterator[str]:
    """Yield the paths that have texts, some of them several times."""
    if isinstance(value, list):
        for entry in value[:_ENTRIES_WITH_PATHS]:
            yield from () if isinstance(entry, list) else json_paths(entry, path)
    elif isinstance(value, dict) and path.count(".") < _DEEPEST_PATH:
        yield from [path] * ("." in path and "@type" in value)
        for key, inner in value.items():
            if "." not in key and not key.startswith("@"):
                yield from json_paths(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, str | int):
        yield path


def plain_text(text: str) -> str:
    """JSON often holds HTML, or its entities."""
    if "&" not in text and "</" not in text:
        return text_of(text)
    root = etree.HTML(f"<div>{text}</div>".encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
    return text_of(text if root is None else root)
