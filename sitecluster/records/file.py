"""The wrapper file. docs/records.md has the format."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import tomli_w
from lxml import etree

from sitecluster.errors import InputError
from sitecluster.files import read_small_text, replacing
from sitecluster.records.locators import KINDS, Locator, compiled
from sitecluster.records.wrapper import RESERVED, TYPES, Field, Wrapper
from sitecluster.urls.patterns import parse_pattern

FORMAT = "sitecluster-wrapper"
VERSION = 1
_HEADER = """\
# Fields may be renamed, removed or added. The first entry of `find` that finds something decides:
# an `xpath`, the text after a `label`, or a path into embedded `json`. `before` and `after` cut the value.
"""


def encode_wrappers(wrappers: Sequence[Wrapper]) -> dict[str, Any]:
    def encode(own: Field) -> dict[str, Any]:
        find = [
            {kind: text} | {key: mark for key, mark in (("before", before), ("after", after)) if mark}
            for kind, text, before, after in own.locators
        ]
        return {"type": own.type, **({"many": True} if own.many else {}), "fill": own.fill, "find": find}

    templates = [
        {
            "id": wrapper.template,
            "name": wrapper.name,
            "site": wrapper.site,
            "patterns": wrapper.patterns,
            "locale": wrapper.locale,
            "by_example": wrapper.is_by_example,
            "fields": {own.name: encode(own) for own in wrapper.fields},
            "known": wrapper.known,
        }
        for wrapper in wrappers
    ]
    return {"format": FORMAT, "version": VERSION, "templates": templates}


def save_wrappers(wrappers: Sequence[Wrapper], path: Path, mask: Callable[[str], str] = str) -> None:
    document = encode_wrappers(wrappers)
    is_json = path.suffix.lower() == ".json"
    text = (
        json.dumps(document, indent=1, ensure_ascii=False) + "\n"
        if is_json
        else _HEADER + tomli_w.dumps(document)
    )
    with replacing(path) as file:
        file.write(mask(text).encode(errors="replace"))


def _take(entry: Any, key: str, kind: Any, default: Any) -> Any:
    if not isinstance(entry, dict):
        raise InputError(f"{entry!r:.60} stands where a table should")
    if not isinstance(value := entry.get(key, default), kind):
        raise InputError(f"{key!r} is missing or has the wrong type")
    return value


def _decode_locator(entry: Any) -> Locator:
    before, after = _take(entry, "before", str, ""), _take(entry, "after", str, "")
    kinds = entry.keys() - {"before", "after"}
    if len(kinds) != 1 or (kind := kinds.pop()) not in KINDS:
        raise InputError(
            f"each entry of 'find' needs one of {', '.join(KINDS)}, not {', '.join(entry) or 'none'}"
        )
    text = _take(entry, kind, str, None)
    if kind == "xpath":
        try:
            compiled(text)(etree.Element("html"))
        except (etree.XPathError, ValueError) as error:
            raise InputError(f"bad XPath {text!r}: {error}") from None
    return Locator(kind, text, before, after)


def _decode_field(name: str, entry: Any) -> Field:
    try:
        locators = list(map(_decode_locator, _take(entry, "find", list, None)))
        own = Field(
            name, locators, _take(entry, "type", str, "text").lower(), _take(entry, "many", bool, False)
        )
        own.fill = min(1.0, _take(entry, "fill", (int, float), 0.0))
        if unknown := entry.keys() - {"find", "type", "many", "fill"}:
            raise InputError(f"{min(unknown)!r} is none of find, type, many and fill")
        if own.type not in TYPES:
            raise InputError(f"its type {own.type!r} is none of {', '.join(TYPES)}")
        if name in RESERVED or not locators:
            raise InputError("every record has that name already" if locators else "its 'find' is empty")
    except InputError as error:
        raise InputError(f"the field {name!r}: {error}") from None
    return own


def decode_wrappers(document: Any) -> list[Wrapper]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("it is not a sitecluster wrapper")
    if (version := _take(document, "version", int, None)) > VERSION:
        raise InputError(f"it is from a newer sitecluster (wrapper version {version}): upgrade sitecluster")
    wrappers = []
    for entry in _take(document, "templates", list, None):
        fields = [_decode_field(name, own) for name, own in _take(entry, "fields", dict, None).items()]
        patterns = [parse_pattern(str(text)).text for text in _take(entry, "patterns", list, [])]
        known = {
            url: {
                name: list(map(str, v)) if isinstance(v, list) else str(v)
                for name, v in _take({url: values}, url, dict, None).items()
            }
            for url, values in _take(entry, "known", dict, {}).items()
        }
        name, site, locale = (
            _take(entry, "name", str, ""),
            _take(entry, "site", str, ""),
            _take(entry, "locale", str, "en"),
        )
        by_example = _take(entry, "by_example", bool, False)
        wrappers.append(
            Wrapper(_take(entry, "id", str, ""), fields, patterns, locale, known, name, site, by_example)
        )
    return wrappers


def load_wrappers(path: Path) -> list[Wrapper]:
    text = read_small_text(path, "wrapper")
    try:
        return decode_wrappers(json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot use the wrapper {path}: {error}") from None
