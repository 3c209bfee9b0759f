"""The object that a page's scripts hold of its subject, and the pages that their data links to."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from sitecluster.pages.json_tree import ADDRESS_KEYS, is_address
from sitecluster.records.reading.embedded import objects_in, plain_text
from sitecluster.records.reading.frameworks import OF_A_FRAMEWORK
from sitecluster.records.values.shapes import folded

_NAME_KEYS = ("name", "title", "productName", "headline")
# An object under one of these keys is a part of the subject, and not all of it.
_PARTS = frozenset(("name", "title", "frontmatter", "meta", "metadata", "attributes", "fields", "snippet"))
_UNTELLING = re.compile(
    r"(?i)^_|^\$|typename|seo|yoast|related|similar|recommend|image|media|thumbnail|^html$|^code$(?<=body)|class_?name|children"
)
_MOST_OBJECTS, _DEEPEST, _MOST_ENTRIES, _LONGEST = 20_000, 3, 30, 2000


def of_frameworks(data: dict[str, Any]) -> list[Any]:
    return [value for key, value in data.items() if OF_A_FRAMEWORK.search(key)]


def object_named(data: Any, name: str) -> dict[str, Any]:
    """The fullest object that has a name, itself or in one of its parts."""
    wanted = folded(name)

    def is_named(thing: dict[str, Any], keys: Any = _NAME_KEYS) -> bool:
        return any(
            isinstance(said := thing.get(key), str) and len(said) < 300 and folded(said) == wanted
            for key in keys
        )

    named = (
        thing
        for _, thing in islice(objects_in(data), _MOST_OBJECTS)
        if is_named(thing)
        or any(
            isinstance(part := thing[key], dict) and is_named(part, part if key in _NAME_KEYS else _NAME_KEYS)
            for key in _PARTS & thing.keys()
        )
    )
    return max(named, key=lambda thing: len(flattened(thing)), default={}) if wanted else {}


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and depth <= _DEEPEST:
        for key, inner in value.items():
            yield from (
                ()
                if _UNTELLING.search(key)
                else _leaves(
                    inner, f"{path}.{key}".lstrip("."), depth + (key not in ("nodes", "edges", "node"))
                )
            )
    elif isinstance(value, list):
        for entry in value[:_MOST_ENTRIES]:
            # Of each object in a list, only the name stands in a column.
            yield from _leaves(
                entry.get("name", entry.get("node")) if isinstance(entry, dict) else entry, path, _DEEPEST + 1
            )
    elif (
        isinstance(value, str | int)
        and len(text := str(value)) < _LONGEST
        and not text.startswith("$u")
        and (text := plain_text(text))
    ):
        yield path, text


def flattened(thing: dict[str, Any]) -> dict[str, list[str]]:
    """An object's plain values by their paths."""
    values: dict[str, list[str]] = {}
    for path, text in _leaves(thing, "", 1):
        values.setdefault(path, []).append(text)
    return values


def addresses_in(data: dict[str, Any], beside: str = "") -> Iterator[str]:
    """The links in a framework's data. The entries of a list that only have slugs are taken to stand `beside` a known page."""
    for key, thing in islice(objects_in(of_frameworks(data)), _MOST_OBJECTS):
        named = [
            value for name, value in thing.items() if ADDRESS_KEYS.search(name) and is_address(name, value)
        ]
        yield from named
        slug = thing.get("slug", thing.get("handle"))
        if (
            beside
            and not named
            and isinstance(slug, str)
            and re.fullmatch(r"[\w-]+", slug)
            and re.search(r"(?:s|node|data|list)$|^$", key)
        ):
            yield f"{beside.rstrip('/').rpartition('/')[0]}/{slug}{'/' * beside.endswith('/')}"
