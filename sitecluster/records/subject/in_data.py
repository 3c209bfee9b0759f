"""The object that a page's scripts hold of its subject, and the pages that their data links to."""

import re
from collections.abc import Iterable, Iterator
from itertools import filterfalse, islice, starmap
from typing import Any

from sitecluster.page.embedded import plain_text
from sitecluster.page.json import objects_in
from sitecluster.page.text import folded

_NAME_KEYS = ("name", "title", "productName", "headline")
# An object under one of these keys is a part of the subject, and not all of it.
_PARTS = frozenset(("name", "title", "frontmatter", "meta", "metadata", "attributes", "fields", "snippet"))
_UNTELLING = re.compile(
    r"(?i)^_|^\$|typename|seo|yoast|related|similar|recommend|image|media|thumbnail|^html$|^code$(?<=body)|class_?name|children"
)
_MOST_OBJECTS, _DEEPEST, _MOST_ENTRIES, _LONGEST = 20_000, 3, 30, 2000


def object_named(data: Any, name: str) -> dict[str, Any]:
    """Return the fullest object that has a name, itself or in one of its parts."""
    wanted = folded(name)

    def is_named(thing: Any, keys: Iterable[str] = _NAME_KEYS) -> bool:
        said = map(thing.get, keys) if isinstance(thing, dict) else ()
        return any(isinstance(text, str) and len(text) < 300 and folded(text) == wanted for text in said)

    def has_the_name(thing: dict[str, Any]) -> bool:
        parts = (
            (thing[key], thing[key] if key in _NAME_KEYS else _NAME_KEYS) for key in _PARTS & thing.keys()
        )
        return is_named(thing) or any(starmap(is_named, parts))

    named = filter(has_the_name, islice(objects_in(data), _MOST_OBJECTS)) if wanted else ()
    return max(named, key=lambda thing: len(flattened(thing)), default={})


def _leaves(value: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and depth <= _DEEPEST:
        for key in filterfalse(_UNTELLING.search, value):
            is_a_level = key not in ("nodes", "edges", "node")
            yield from _leaves(value[key], f"{path}.{key}".lstrip("."), depth + is_a_level)
    elif isinstance(value, list):
        for entry in value[:_MOST_ENTRIES]:
            # Of each object in a list, only the name stands in a column.
            name = entry.get("name", entry.get("node")) if isinstance(entry, dict) else entry
            yield from _leaves(name, path, _DEEPEST + 1)
    elif isinstance(value, str | int):
        yield path, str(value)


def flattened(thing: dict[str, Any]) -> dict[str, list[str]]:
    """An object's plain values by their paths."""
    values: dict[str, list[str]] = {}
    for path, text in _leaves(thing, "", 1):
        if len(text) < _LONGEST and not text.startswith("$u") and (text := plain_text(text)):
            values.setdefault(path, []).append(text)
    return values
