"""The wrapper file. docs/records.md has the format."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable, Container, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, Literal

import msgspec
import tomli_w
from cssselect import SelectorError
from lxml import etree
from parsel.csstranslator import css2xpath

from sitecluster.errors import InputError
from sitecluster.files import read_small_text, replacing, version_of
from sitecluster.page.json import listed, objects_in
from sitecluster.page.xpaths import compiled
from sitecluster.records.locators import KINDS, Locator
from sitecluster.records.naming import RESERVED
from sitecluster.records.subject.subject import READERS
from sitecluster.records.wrapper import TO_PAY, TYPES, Field, Values, Wrapper
from sitecluster.urls.patterns import parse_pattern

FORMAT = "sitecluster-wrapper"
VERSION = 3
_HEADER = """\
# Fields may be renamed, removed or added. The first entry of `find` that finds something decides:
# `css`, an `xpath`, the `section` under a label, the text after a `label`, a path into embedded `json`, or what the page
# shows of its `subject`. `entry`, `regex`, `cuts` and `split` take a part of what it finds.
"""


_OF_A_FIELD = ("many", "repeats", "decimal", "order", "without", "pick", "null", "true", "false")
_OF_A_TABLE = ("kind", "columns", "required", "key_fields", "asked", "chosen_by")
_SUBJECTS = {*READERS, "telephone", "email", "reviewBody"}


class _FieldError(InputError):
    def __init__(self, name: str, entry: Any, cause: Exception) -> None:
        super().__init__(f"the field {name!r}: {cause}")
        self.name: str = getattr(cause, "name", name)
        self.entry = getattr(cause, "entry", entry)
        """These two are of the innermost field."""


class _SavedField(msgspec.Struct, forbid_unknown_fields=True):
    find: list[dict[str, Any]]
    type: str = "text"
    many: bool = False
    repeats: bool = False
    decimal: Literal["", ".", ","] = ""
    order: str = ""
    without: list[str] = []
    pick: str = ""
    null: list[str] = []
    true: list[str] = []
    false: list[str] = []
    hidden: bool = False
    fill: float = 0.0
    fields: dict[str, Any] = {}


class _SavedTemplate(msgspec.Struct):
    fields: dict[str, Any]
    id: str = ""
    name: str = ""
    site: str = ""
    patterns: list[str] = []
    locale: str = "en"
    by_example: bool = False
    rows: list[dict[str, Any]] = []
    key: str = ""
    known: dict[str, dict[str, Any]] = {}
    columns: list[str] = []
    required: list[str] = []
    key_fields: list[str] = []
    kind: str = ""
    asked: str = ""
    chosen_by: str = ""


def encode_locators(locators: Sequence[Locator]) -> list[dict[str, Any]]:
    return [
        ({} if locator.css else {locator.kind: locator.text})
        | {
            key: list(v) if key == "cuts" else v
            for key, v in locator._asdict().items()
            if v and key not in ("kind", "text")
        }
        for locator in locators
    ]


def _encode_fields(fields: Sequence[Field]) -> dict[str, Any]:
    return {
        field.name: {"type": field.type}
        | {key: value for key in _OF_A_FIELD if (value := getattr(field, key))}
        | ({"hidden": True} if field.is_hidden else {})
        | {"fill": field.fill, "find": encode_locators(field.locators)}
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
            **({"rows": encode_locators(wrapper.rows), "key": wrapper.key} if wrapper.rows else {}),
            **{key: value for key in _OF_A_TABLE if (value := getattr(wrapper, key))},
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


def _check_syntax(locator: Locator) -> None:
    for xpath in filter(None, (locator.text * (locator.kind == "xpath"), locator.within, locator.omit)):
        try:
            compiled(xpath)(etree.Element("html"))
        except (etree.XPathError, ValueError) as error:
            raise InputError(f"bad XPath {xpath!r}: {error}") from None
    for regex in (*locator.cuts, locator.split):
        try:
            re.compile(regex)
        except re.error as error:
            raise InputError(f"bad regex {regex!r}: {error}") from None


def _spelled_out(entry: dict[str, Any]) -> dict[str, Any]:
    """Return an entry with its `css` as an XPath, and its `regex` as the last of its cuts."""
    entry = dict(entry)
    if "regex" in entry:
        entry["cuts"] = [*listed(entry.get("cuts")), entry.pop("regex")]
    if "css" in entry and entry.keys().isdisjoint(KINDS):
        try:
            # All of an element's text is read anyway.
            entry["xpath"] = css2xpath(re.sub(r" ?::text\b", "", str(entry["css"])))
        except SelectorError as error:
            raise InputError(f"bad CSS selector {entry['css']!r}: {error}") from None
    return entry


def _decode_locator(given: dict[str, Any]) -> Locator:
    entry = _spelled_out(given)
    kinds = entry.keys() - set(Locator._fields[2:])
    if len(kinds) != 1 or (kind := kinds.pop()) not in KINDS:
        raise InputError(
            f"each entry of 'find' needs one of css, {', '.join(KINDS)}, not {', '.join(given) or 'none'}"
        )
    parts = (entry.get(key, default) for key, default in Locator._field_defaults.items())
    _check_syntax(locator := msgspec.convert((kind, entry[kind], *parts), Locator))
    if kind == "subject" and locator.text.partition(".")[0] not in _SUBJECTS:
        raise InputError(f"the subject {locator.text!r} is none of {', '.join(sorted(_SUBJECTS))}")
    return locator._replace(siblings=max(0, locator.siblings), up=max(0, locator.up))


def _decode_field(name: str, entry: Any, reserved: Container[str] = ()) -> Field:
    try:
        saved = msgspec.convert(entry, _SavedField)
        kind, order, locators = (
            saved.type.lower(),
            saved.order.upper(),
            list(map(_decode_locator, saved.find)),
        )
        for key, value, choices in (("type", kind, TYPES), ("order", order, ("", "DMY", "MDY", "YMD"))):
            if value not in choices:
                raise InputError(f"its {key} {value!r} is none of {' '.join(choices).strip()}")
        if name in reserved or not locators:
            raise InputError("every record has that name already" if locators else "its 'find' is empty")
        inner = list(starmap(_decode_field, saved.fields.items()))
        if saved.pick and saved.pick not in saved.fields:
            raise InputError(f"it picks {saved.pick!r}, which is none of its fields")
    except ValueError as error:
        raise _FieldError(name, entry, error) from None
    given: dict[str, Any] = {key: getattr(saved, key) for key in _OF_A_FIELD} | {
        "order": order,
        "is_hidden": saved.hidden,
    }
    return Field(name, locators, kind, fill=min(1.0, saved.fill), fields=inner, **given)


def _upgrade_price(field: Field) -> None:
    """Version 1 took whatever stood at a price's place. Its price is now checked against what the page shows."""
    if not any(way.before or way.after for way in field.locators):
        shown = (way for way in field.locators if way.kind == "xpath" and "/@" not in way.text)
        ways = [way._replace(text=way.text.partition("/text()")[0]) for way in shown]
        field.locators = [*ways, TO_PAY, *(way for way in field.locators if way.kind == "label")]


def _as_texts(values: dict[str, Any]) -> Values:
    return {
        name: list(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in values.items()
    }


def _decode_template(saved: _SavedTemplate, version: int) -> Wrapper:
    reserved = {"template", "page"} if saved.rows else RESERVED[:2]
    fields = [_decode_field(name, table, reserved) for name, table in saved.fields.items()]
    for field in fields:
        if version == 1 and field.name == field.type == "price" and not field.many:
            _upgrade_price(field)
    patterns = [parse_pattern(text).text for text in saved.patterns]
    known = {url: _as_texts(values) for url, values in saved.known.items()}
    about = saved.name, saved.site, saved.by_example, list(map(_decode_locator, saved.rows)), saved.key
    asking = {key: getattr(saved, key) for key in _OF_A_TABLE}
    return Wrapper(saved.id, fields, patterns, saved.locale, known, *about, **asking)


def decode_wrappers(document: Any) -> list[Wrapper]:
    version = version_of(document, FORMAT, VERSION)
    templates = msgspec.convert(document.get("templates"), list[_SavedTemplate])
    return [_decode_template(saved, version) for saved in templates]


def _line_of(fault: _FieldError, document: Any, text: str) -> str:
    """Return the line at which a field begins. Several templates may have a field of that name."""
    holders = (inner["fields"] for inner in objects_in(document) if isinstance(inner.get("fields"), dict))
    rank = [fields[fault.name] is fault.entry for fields in holders if fault.name in fields].index(True)
    name = re.escape(fault.name)
    starts = list(re.finditer(rf"""(?m)fields\.["']?{name}["']?\]|^[ \t]*["']?{name}["']? *[:=] *{{""", text))
    return f", line {text.count(chr(10), 0, starts[rank].start()) + 1}" if rank < len(starts) else ""


def _field_before(error: Exception, text: str) -> str:
    """Return the field in whose table the syntax of a file breaks."""
    line = re.search(r"line (\d+)", str(error))
    names = re.findall(
        r"(?m)^\[+.*fields\.([^.\]]+)", "\n".join(text.split("\n")[: int(line[1]) if line else None])
    )
    return f", near the field {names[-1]!r}" if names else ""


def load_wrappers(path: Path) -> list[Wrapper]:
    text, document = read_small_text(path, "wrapper"), None
    try:
        document = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
        return decode_wrappers(document)
    except _FieldError as error:
        raise InputError(f"cannot use the wrapper {path}{_line_of(error, document, text)}: {error}") from None
    except (ValueError, RecursionError) as error:
        place = _field_before(error, text) if document is None else ""
        raise InputError(f"cannot use the wrapper {path}{place}: {error}") from None
