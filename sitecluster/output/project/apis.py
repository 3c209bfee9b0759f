"""How a generated spider pages an API, worked out from the answers that the crawl kept."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from sitecluster.output.project.columns import literal
from sitecluster.page.json import containers_in, is_scalar
from sitecluster.page.links import resolve
from sitecluster.page.paging.answers import records_in
from sitecluster.page.paging.calls import link_form
from sitecluster.page.saved import SavedPage

_COMPARED_ROWS = 30


@dataclass
class Api:
    """Each text is Python code."""

    first: SavedPage
    rows: str
    """It gives the records of `data`."""
    link: str
    """It gives the URL of a `row`'s page, if the rows led to wanted pages."""
    following: str
    """It sets `url` to that of the next answer. It is empty if the crawl read one answer."""
    is_whole: bool
    """False if the crawl went on in a way that the spider cannot."""


def _query(path: Iterable[str]) -> str:
    return literal(
        ".".join(key if key.isidentifier() and key.isascii() else json.dumps(key) for key in path) or "@"
    )


def _leaves(answer: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield the texts and numbers that stand outside every array, with their keys."""
    for path, inner in containers_in(answer, entries=0):
        if isinstance(inner, dict):
            yield from (((*path, key), str(value)) for key, value in inner.items() if is_scalar(value))


def _following(first: SavedPage, value: Any, count: int, later: str) -> str:
    said = list(_leaves(value))
    if path := next((path for path, text in said if text and resolve(first.url, text) == later), None):
        return f"if link := jmespath.search({_query(path)}, data):\n    url = response.urljoin(link)"
    before, after = (dict(parse_qsl(urlsplit(url).query)) for url in (first.url, later))
    changed = [name for name in after if after[name] != before.get(name)]
    if len(changed) != 1:
        return ""
    name, text = literal(changed[0]), after[changed[0]]
    for start, step, code in ((1, 1, "1"), (0, 1, "1"), (0, count, "len(rows)")):
        previous = before.get(changed[0], str(start))
        if text.isdecimal() and previous.isdecimal() and int(previous) + step == int(text):
            counted = f'following = int(url_query_parameter(response.url, {name}, "{start}")) + {code}'
            return f"{counted}\nurl = add_or_replace_parameter(response.url, {name}, str(following))"
    if path := next((path for path, shown in said if shown == text), None):
        return f"if cursor := jmespath.search({_query(path)}, data):\n    url = add_or_replace_parameter(response.url, {name}, str(cursor))"
    return ""


def apis_in(pages: Iterable[SavedPage], wanted: Collection[str]) -> Iterator[Api]:
    """`pages` are in the order of the crawl, and `wanted` are the URLs that records came from."""
    answers: dict[str, list[tuple[SavedPage, Any, Any]]] = defaultdict(list)
    # A POST, and a cursor that stays the same, ask for one URL again and again. A fragment tells their answers apart.
    repeating: set[str] = set()
    for page in (page for page in pages if "json" in page.content_type):
        address = re.split("[?#]", page.url)[0]
        repeating.update([address] * ("#" in page.url))
        if len(of_address := answers[address]) < 2:
            value = json.loads(page.text().lstrip("\ufeff"), strict=False)
            # A wrong guess gives the first records again.
            if (
                (found := records_in(value))
                and found[1]
                and not any(found == earlier for *_, earlier in of_address)
            ):
                of_address.append((page, value, found))
    for (first, value, (path, rows)), *later in filter(None, answers.values()):
        form = link_form(rows[:_COMPARED_ROWS], wanted)
        if (form or first.url in wanted) and "#" not in first.url:
            is_wrapped = path[-1:] in (("node",), ("_source",))
            query = (
                f"{_query(path[:-1])[:-1]}[].{path[-1]}{_query(path[:-1])[-1]}"
                if is_wrapped
                else _query(path)
            )
            parts = [literal(form[1]), f"str(row[{literal(form[0])}])", literal(form[2])] if form else []
            following = (
                _following(first, value, len(rows), later[0][0].url)
                if later and first.url.partition("?")[0] not in repeating
                else ""
            )
            link = " + ".join(part for part in parts if part != '""')
            yield Api(
                first, f"jmespath.search({query}, data) or []", link, following, bool(following or not later)
            )
