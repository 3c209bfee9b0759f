"""The data that web frameworks embed in a page or keep in a file beside it. No script is ever run."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from sitecluster.page.html import Element
from sitecluster.page.json import ADDRESS_KEYS, containers_in, is_address, json_at, objects_in
from sitecluster.page.links import resolve
from sitecluster.page.payloads import unflattened

FILE = "dataFile"
"""The key of a page's data file among its data."""
OF_A_FRAMEWORK = re.compile(
    rf"^__\w*(?:DATA|STATE|NUXT|APOLLO|CONTEXT)|(?i:initial_?(?:state|data|props)|remixContext)|^(?:flight|sveltekit|router|astro|ng-state|{FILE})$"
)
_DATA_FILE = re.compile(
    r"/(?:__data|_payload)\.json(?:\?.*)?$|/page-data(/.*)/page-data\.json$|/_next/data/[^/]+(/.*)\.json(?:\?.*)?$"
)
_NAME_OF_DATA = re.compile(
    rb"__(?:NEXT_DATA|next_f|NUXT|[A-Z_]{3,20}STATE|[A-Z_]{3,20}DATA|remix|reactRouter|sveltekit|_gatsby)"
)
_MOST_OBJECTS = 40_000


def may_hold_data(body: bytes) -> bool:
    """A quick test that spares most pages the reading of their scripts."""
    return b"<astro-island" in body or b"ng-state" in body or _NAME_OF_DATA.search(body) is not None


def _is_nuxts(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and len(value) > 1 else None
    if isinstance(first, dict):
        return bool(first.keys() & {"data", "state"}) and set(map(type, first.values())) == {int}
    return isinstance(first, list) and first[1:] == [1]


def _angulars_answers(value: Any) -> list[Any]:
    """Angular keeps each answer of an API under a hash of its URL."""
    answers = value.values() if isinstance(value, dict) else ()
    return [one["b"] for one in answers if isinstance(one, dict) and one.keys() >= {"b", "s"}]


def decoded(value: Any) -> Any:
    """Return a script's or a file's JSON as plain data."""
    if isinstance(value, dict) and value.get("type") == "data" and isinstance(value.get("nodes"), list):
        return [unflattened(data) for data in json_at(value, "nodes.data") if isinstance(data, list)]
    return unflattened(value) if _is_nuxts(value) else _angulars_answers(value) or value


def page_of_data_file(url: str) -> str | None:
    """The URL, without its last slash, of the page that a data file belongs to."""
    found = _DATA_FILE.search(url)
    return found and (url[: found.start()] + (found[1] or found[2] or "")).removesuffix("/index")


def data_file_of(root: Element, url: str) -> str | None:
    """The file that a page's scripts would load its data from, if the page does not hold that."""
    if (script := root.find('.//script[@id="__NUXT_DATA__"][@data-src]')) is not None:
        return resolve(url, script.get("data-src", ""))
    if root.find('.//div[@id="___gatsby"]') is None:
        return None
    paths = (re.search(r'pagePath\s*=\s*"([^"]*)"', element.text or "") for element in root.iter("script"))
    path, page_url = (
        next((found[1].strip("/") for found in paths if found), None),
        url.partition("?")[0].rstrip("/"),
    )
    if path is None or not page_url.endswith(path):
        return None
    return f"{page_url.removesuffix(path).rstrip('/')}/page-data/{path or 'index'}/page-data.json"


def of_frameworks(data: dict[str, Any]) -> list[Any]:
    return [value for key, value in data.items() if OF_A_FRAMEWORK.search(key)]


def addresses_in(data: dict[str, Any], beside: str = "") -> Iterator[str]:
    """Yield the links in a framework's data. A list's entries that only have slugs are taken to stand `beside` a known page."""
    for path, thing in islice(containers_in(of_frameworks(data)), _MOST_OBJECTS):
        if not isinstance(thing, dict):
            continue
        named = [value for key, value in thing.items() if ADDRESS_KEYS.search(key) and is_address(key, value)]
        yield from named
        if beside and not named and (slug := _slug_of(thing, "".join(path[-1:]))):
            yield f"{beside.rstrip('/').rpartition('/')[0]}/{slug}{'/' * beside.endswith('/')}"


def _texts_in(data: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for thing in islice(objects_in(data), _MOST_OBJECTS):
        yield from ((key, value) for key, value in thing.items() if isinstance(value, str))


def addresses_like(data: dict[str, Any], example: str) -> Iterator[str]:
    """Yield the links in a page's data that have an example's form, whatever their keys.

    They are the paths in its folder, and the values of a key that also has the last step of the example's path.
    """
    folder, _, last = urlsplit(example).path.rstrip("/").rpartition("/")
    texts = list(_texts_in(data))
    # Any key may hold a small number by chance.
    slug_keys = {key for key, value in texts if value == last and value.strip("0123456789")}
    in_folder = re.compile(rf"(?:https?://[^/]+)?{re.escape(folder)}/[^/?]+/?")
    for key, value in texts:
        if folder and in_folder.fullmatch(value) and is_address("url", value):
            yield value
        elif key in slug_keys and re.fullmatch(r"[\w.-]+", value):
            yield value.join(example.rpartition(last)[::2])


def _slug_of(thing: dict[str, Any], key: str) -> str:
    """Return an object's slug, if the key that it stands under is that of a list."""
    slug, is_listed = thing.get("slug", thing.get("handle")), re.search(r"(?:s|node|data|list)$|^$", key)
    return slug if is_listed and isinstance(slug, str) and re.fullmatch(r"[\w-]+", slug) else ""
