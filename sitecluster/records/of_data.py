"""The fields of an API's records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from statistics import fmean
from typing import Any

from sitecluster.page.paging.answers import records_in
from sitecluster.records.locators import Locator
from sitecluster.records.naming import unused
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field

_DOCUMENT = "json"


def _as_they_are(objects: Sequence[dict[str, Any]], path: str, is_of_rows: bool) -> list[Field]:
    """An API has named and typed its values, so they stay as they are."""
    fields: dict[str, Field] = {}
    for key in dict.fromkeys(chain(*objects)):
        is_link = (
            is_of_rows and key == "url" and all(isinstance(thing.get(key), str | None) for thing in objects)
        )
        name = key if is_link else unused(key, fields)
        locator = Locator("json", path + key.replace(".", "\\."))
        fill = fmean(thing.get(key) not in (None, "", [], {}) for thing in objects)
        fields[name] = Field(name, [locator], "link" if is_link else "json", fill=round(min(fill, 0.9), 2))
    return list(fields.values())


def _fields_of_lists(lists: list[tuple[tuple[str, ...], list[Any]]]) -> tuple[list[Locator], list[Field]]:
    path, _ = (Counter(path for path, rows in lists if rows).most_common(1) or [((), 0)])[0]
    rows = [row for place, found in lists if place == path for row in found]
    return [Locator("json", ".".join((_DOCUMENT, *path)))], _as_they_are(rows, "", is_of_rows=True)


def _fields_of_objects(objects: list[dict[str, Any]], prefix: str) -> list[Field]:
    """An object with one key that holds another is only its envelope."""
    keys, filled = set(chain(*objects)), list(filter(None, objects))
    if len(keys) == 1 and all(isinstance(thing[min(keys)], dict) for thing in filled):
        return _fields_of_objects([thing[min(keys)] for thing in filled], f"{prefix}{min(keys)}.")
    return _as_they_are(objects, prefix, is_of_rows=False)


def api_fields(pages: Sequence[Subject], wants_rows: bool | None) -> tuple[list[Locator], list[Field]]:
    """Return where the rows of JSON pages are, if they are lists, and their fields."""
    documents = [page.json.get(_DOCUMENT) for page in pages]
    lists = [found for found in map(records_in, documents) if found] if wants_rows is not False else []
    if 2 * len(lists) >= len(pages):
        return _fields_of_lists(lists)
    return [], _fields_of_objects([thing for thing in documents if isinstance(thing, dict)], f"{_DOCUMENT}.")
