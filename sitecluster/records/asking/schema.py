"""The fields that a user asks for: names with commas between them, or a JSON Schema."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sitecluster.errors import InputError
from sitecluster.files import read_small_text
from sitecluster.records.naming import RESERVED

MOST_FIELDS = 200
_LONGEST_NAME, _MOST_STEPS = 100, 10
_TYPES = ("", "string", "number", "integer", "boolean", "array", "object")


class Wish(NamedTuple):
    """One field that is asked for."""

    name: str
    column: str = ""
    """The id or the name of the column that the user chose, or those for several templates with bars between them."""
    description: str = ""
    type: str = ""
    """JSON Schema's, or empty. Of an array, that of its entries."""
    format: str = ""
    many: bool = False
    is_required: bool = False
    examples: tuple[str, ...] = ()
    """Values that it may have."""
    fields: tuple[Wish, ...] = ()
    """Those of its nested records."""
    aliases: tuple[str, ...] = ()
    """What other sites call it."""


def _from_names(text: str) -> Iterator[Wish]:
    for entry in filter(str.strip, re.split("[,\n]", text)):
        name, equals, column = (part.strip() for part in entry.partition("="))
        if not name or (equals and not column):
            raise InputError(f"{entry.strip()!r} is neither NAME nor NAME=COLUMN")
        yield Wish(name, column)


def _step_into(schema: dict[str, Any], root: Any) -> Any:
    """Return the schema that another refers to, or the first of its alternatives that is not null."""
    if "$ref" not in schema:
        choices = next((schema[key] for key in ("anyOf", "oneOf", "allOf") if key in schema), ())
        return next((choice for choice in choices if choice != {"type": "null"}), None)
    if not str(schema["$ref"]).startswith("#"):
        raise InputError(f"$ref {schema['$ref']} leads out of the file")
    for key in schema["$ref"].split("/")[1:]:
        root = root[key]
    return root


def _resolved(schema: Any, root: Any) -> dict[str, Any]:
    for _ in range(_MOST_STEPS):
        if not isinstance(schema, dict) or (inner := _step_into(schema, root)) is None:
            return schema if isinstance(schema, dict) else {}
        schema = inner | {
            key: v for key, v in schema.items() if key not in ("$ref", "anyOf", "oneOf", "allOf")
        }
    raise InputError("its $ref leads in a circle")


def _type_of(schema: dict[str, Any], name: str) -> str:
    given = schema.get("type", "object" * ("properties" in schema))
    kinds = [kind for kind in (given if isinstance(given, list) else [given]) if kind != "null"]
    if unknown := [kind for kind in kinds if kind not in _TYPES]:
        raise InputError(
            f"the type of {name!r} is {unknown[0]!r}, which is none of {' '.join(_TYPES).strip()}"
        )
    return str(kinds[0]) if len(kinds) == 1 else ""


def _wish_of(name: str, schema: dict[str, Any], root: Any, is_nested: bool) -> Wish:
    many = _type_of(schema, name) == "array"
    entry = _resolved(schema.get("items"), root) if many else schema
    if (kind := _type_of(entry, name)) == "array" or (kind == "object" and (is_nested or not many)):
        raise InputError(
            f"{name!r} is nested too deep: a field is a value, a list of values or a list of records"
        )
    examples = (*entry.get("enum", ()), *entry.get("examples", ()))
    return Wish(
        name,
        str(schema.get("x-column", "")),
        str(schema.get("description", "")),
        kind,
        str(entry.get("format", "")),
        many,
        examples=tuple(str(value) for value in examples if isinstance(value, str | int | float)),
        fields=tuple(_properties(entry, root, is_nested=True)) if kind == "object" else (),
    )


def _properties(schema: dict[str, Any], root: Any, is_nested: bool = False) -> Iterator[Wish]:
    properties, required = schema.get("properties", {}), schema.get("required", ())
    if unknown := [name for name in required if name not in properties]:
        raise InputError(f"it requires {unknown[0]!r}, which is none of its properties")
    for name, inner in properties.items():
        yield _wish_of(name, _resolved(inner, root), root, is_nested)._replace(is_required=name in required)


def _from_schema(text: str) -> list[Wish]:
    try:
        schema = _resolved(root := json.loads(text), root)
        schema = _resolved(schema["items"], root) if "items" in schema else schema
        if "properties" not in schema:
            raise InputError('it is no JSON Schema of a record, since it has no "properties"')
        return list(_properties(schema, root))
    except json.JSONDecodeError as error:
        raise InputError(f"it is not JSON at line {error.lineno}: {error.msg}") from None
    except (TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InputError(f"it is no valid JSON Schema ({error!r:.100})") from None


def _checked(wishes: list[Wish]) -> tuple[Wish, ...]:
    if not 0 < len(wishes) <= MOST_FIELDS:
        raise InputError(f"it names {len(wishes):,} fields, and must name from 1 to {MOST_FIELDS}")
    for name, count in Counter(wish.name for wish in wishes).items():
        if count > 1 or name in RESERVED[1:]:
            raise InputError(
                f"{name!r} is named twice" if count > 1 else f"every record has {name!r} already"
            )
        if not (name.isprintable() and 0 < len(name) <= _LONGEST_NAME):
            raise InputError(f"{name!r:.40} is no name: give up to {_LONGEST_NAME} printable characters")
    return tuple(wishes)


def read_wishes(spec: str) -> tuple[Wish, ...]:
    """`spec` is names, a JSON Schema, or the path of a file with either."""
    is_a_path = not spec.lstrip().startswith("{") and re.search(r"(?i)\.(json|txt)$|^[~.]*/", spec)
    text = read_small_text(Path(spec).expanduser(), "schema") if is_a_path else spec
    try:
        return _checked(
            _from_schema(text) if text.lstrip().startswith(("{", "[")) else list(_from_names(text))
        )
    except InputError as error:
        raise InputError(f"the fields {spec:.60}: {error}") from None
