"""The wrapper file. docs/records.md has the format."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any

import tomli_w
from lxml import etree

from sitecluster.errors import InputError
from sitecluster.files import read_small_text, replacing
from sitecluster.records.fields.naming import RESERVED
from sitecluster.records.subject.subject import READERS
from sitecluster.records.view import KINDS, Locator, compiled
from sitecluster.records.wrapper import TO_PAY, TYPES, Field, Wrapper
from sitecluster.urls.patterns import parse_pattern

FORMAT = "sitecluster-wrapper"
VERSION = 2
_HEADER = """\
# Fields may be renamed, removed or added. The first entry of `find` that finds something decides:
# an `xpath`, the text after a `label`, a path into embedded `json`, or what the page shows of its `subject`.
# `before` and `after` cut the value.
"""


_SUBJECTS = {*READERS, "telephone", "email", "reviewBody"}
_OPTIONAL = {"many": bool, "decimal": str, "order": str, "without": list}
_CHOICES = {"type": TYPES, "decimal": ("", ".", ","), "order": ("", "DMY", "MDY")}


def _encode_locators(locators: Sequence[Locator]) -> list[dict[str, Any]]:
    return [
        {locator.kind: locator.text}
        | {key: v for key, v in locator._asdict().items() if v and key not in ("kind", "text")}
        for locator in locators
    ]


def _encode_fields(fields: Sequence[Field]) -> dict[str, Any]:
    return {
        field.name: {"type": field.type}
        | {key: value for key in _OPTIONAL if (value := getattr(field, key))}
        | {"fill": field.fill, "find": _encode_locators(field.locators)}
        | ({"fields": _encode_fields(field.fields)} if field.fields else {})
        for field in fields
    }


def encode_wrappers(wrappers: Sequence[Wrapper]) -> dict[str, Any]:
    templates = [
        {
            "id": wrapper.template,
            "name": wrapper.name,
            "site": wrapper.site,
            "patterns": wrapper.patterns,
            "locale": wrapper.locale,
            "by_example": wrapper.is_by_example,
            **({"rows": _encode_locators(wrapper.rows), "key": wrapper.key} if wrapper.rows else {}),
            "fields": _encode_fields(wrapper.fields),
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
    kinds = entry.keys() - {"before", "after", "siblings"}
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
    if kind == "subject" and text.partition(".")[0] not in _SUBJECTS:
        raise InputError(f"the subject {text!r} is none of {', '.join(sorted(_SUBJECTS))}")
    return Locator(kind, text, before, after, max(0, _take(entry, "siblings", int, 0)))


def _decode_field(name: str, entry: Any, reserved: Container[str] = ()) -> Field:
    try:
        locators = list(map(_decode_locator, _take(entry, "find", list, None)))
        optional = {key: _take(entry, key, kind, kind()) for key, kind in _OPTIONAL.items()}
        field = Field(name, locators, _take(entry, "type", str, "text").lower(), **optional)
        field.fill, field.order = min(1.0, _take(entry, "fill", (int, float), 0.0)), field.order.upper()
        field.fields = [_decode_field(*pair) for pair in _take(entry, "fields", dict, {}).items()]
        if unknown := entry.keys() - {"find", "type", "fill", "fields", *_OPTIONAL}:
            raise InputError(f"{min(unknown)!r} is none of find, type, fill, fields, {', '.join(_OPTIONAL)}")
        for key, choices in _CHOICES.items():
            if getattr(field, key) not in choices:
                raise InputError(f"its {key} {getattr(field, key)!r} is none of {' '.join(choices).strip()}")
        if name in reserved or not locators:
            raise InputError("every record has that name already" if locators else "its 'find' is empty")
    except InputError as error:
        raise InputError(f"the field {name!r}: {error}") from None
    return field


def _upgrade(fields: list[Field]) -> None:
    """Version 1 took whatever stood at a price's place. Its price is now checked against what the page shows."""
    for field in fields:
        if field.name == "price" and field.type == "price" and not field.many:
            shown = [way for way in field.locators if way.kind == "xpath" and "/@" not in way.text]
            is_cut = any(way.before or way.after for way in field.locators)
            ways = [way._replace(text=way.text.partition("/text()")[0]) for way in shown]
            field.locators = (
                field.locators
                if is_cut
                else [*ways, TO_PAY, *(w for w in field.locators if w.kind == "label")]
            )


def decode_wrappers(document: Any) -> list[Wrapper]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError("it is not a sitecluster wrapper")
    if (version := _take(document, "version", int, None)) > VERSION:
        raise InputError(f"it is from a newer sitecluster (wrapper version {version}): upgrade sitecluster")
    wrappers = []
    for entry in _take(document, "templates", list, None):
        rows = list(map(_decode_locator, _take(entry, "rows", list, [])))
        reserved = {"template", "page"} if rows else RESERVED[:2]
        fields = [
            _decode_field(name, table, reserved) for name, table in _take(entry, "fields", dict, None).items()
        ]
        if version == 1:
            _upgrade(fields)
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
            Wrapper(
                _take(entry, "id", str, ""),
                fields,
                patterns,
                locale,
                known,
                name,
                site,
                by_example,
                rows,
                _take(entry, "key", str, ""),
            )
        )
    return wrappers


def load_wrappers(path: Path) -> list[Wrapper]:
    text = read_small_text(path, "wrapper")
    try:
        return decode_wrappers(json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot use the wrapper {path}: {error}") from None
