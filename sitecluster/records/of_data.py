"""The fields of an API's records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sitecluster.page.api_pages import records_in
from sitecluster.records.locators import Locator
from sitecluster.records.naming import unused
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Field

_DOCUMENT = "json"


def _as_they_are(objects: Sequence[dict[str, Any]], path: str, is_of_rows: bool) -> list[Field]:
    """An API has named and typed its values, so they stay as they are."""
    fields: dict[str, Field] = {}
    for key, count in Counter(key for own in objects for key in own).items():
        is_link = is_of_rows and key == "url" and all(isinstance(own.get(key), str | None) for own in objects)
        name = key if is_link else unused(key, fields)
        locator = Locator("json", path + key.replace(".", "\\."))
        fields[name] = Field(
            name, [locator], "link" if is_link else "json", fill=round(min(count / len(objects), 0.9), 2)
        )
    return list(fields.values())


def api_fields(pages: Sequence[Subject], wants_rows: bool | None) -> tuple[list[Locator], list[Field]]:
    """Where the rows of JSON pages are, if they are lists, and their fields."""
    documents = [page.json.get(_DOCUMENT) for page in pages]
    lists = [found for found in map(records_in, documents) if found] if wants_rows is not False else []
    if 2 * len(lists) >= len(pages):
        path = Counter(path for path, rows in lists if rows).most_common(1) or [((), 0)]
        rows = [row for own, found in lists if own == path[0][0] for row in found]
        return [Locator("json", ".".join((_DOCUMENT, *path[0][0])))], _as_they_are(rows, "", is_of_rows=True)
    objects, prefix = [own for own in documents if isinstance(own, dict)], f"{_DOCUMENT}."
    while len(keys := {key for own in objects for key in own}) == 1 and all(
        isinstance(own[min(keys)], dict) for own in objects if own
    ):
        objects, prefix = [own[min(keys)] for own in objects if own], f"{prefix}{min(keys)}."
    return [], _as_they_are(objects, prefix, is_of_rows=False)
