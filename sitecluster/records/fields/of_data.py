"""The fields of JSON: the records of an API, and what a framework's data says of a page's subject."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sitecluster.page.api_pages import records_in
from sitecluster.records.fields.naming import name_for_label, unused
from sitecluster.records.locators import Locator
from sitecluster.records.subject.subject import Subject
from sitecluster.records.values.columns import type_of
from sitecluster.records.wrapper import Field

_DOCUMENT = "json"
_GENERIC = ("name", "value", "nodes", "edges", "node", "text", "rendered")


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


def framework_fields(pages: Sequence[Subject], locale: str, has_price: bool) -> Iterator[Field]:
    found = [
        {
            path: own
            for path, own in page.read("data").items()
            if not (has_price and path.startswith("price."))
        }
        for page in pages
    ]
    names: set[str] = set()
    for path, count in sorted(
        Counter(path for own in found for path in own).items(), key=lambda pair: pair[0].count(".")
    ):
        lists = [own[path] for own in found if path in own]
        values = [value for own in lists for value in own]
        steps = [step for step in path.split(".") if step not in _GENERIC] or [path]
        name = name_for_label(steps[-1])
        name = name_for_label(" ".join(steps[-2:])) if name in names else name
        if (
            2 * count > len(pages)
            and (len(pages) == 1 or len(set(values)) > 1)
            and name
            and name not in names
        ):
            names.add(name)
            many, fill = any(len(own) > 1 for own in lists), round(count / len(pages), 2)
            yield Field(
                name, [Locator("subject", f"data.{path}")], type_of(name, "", values, locale), many, fill
            )
