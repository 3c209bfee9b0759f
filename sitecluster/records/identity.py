"""Deciding which pages and rows show the same entity, for the records and the refresh alike.

Two records are merged only on evidence from their pages. A URL's spelling is never enough.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby

from sitecluster.hashing import stable_number
from sitecluster.pages.html import Element
from sitecluster.pages.pagers import pager_of
from sitecluster.records.entities import Paging, Row, Waiting
from sitecluster.records.reading.text import line_of
from sitecluster.records.view import View
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.urls.paging import numbers_in, without_page_number
from sitecluster.urls.parsing import key_of, site_of, split_url
from sitecluster.urls.secrets import session_names, without_session


class UrlKeys:
    """Gives a URL a key that stays the same when a site puts a new session id into its links.

    A parameter that looks like a session id is kept in the key once it has told two entities apart.
    """

    def __init__(self) -> None:
        self._naming: set[str] = set()

    def learn(self, entities: Iterable[tuple[str, Hashable]]) -> bool:
        """Take the URLs and names of one crawl's entities. Return whether any key changes."""
        first_names: dict[int, Hashable] = {}
        naming = set[str]()
        for url, name in entities:
            if (parameters := session_names(url)) and first_names.setdefault(self(url), name) != name:
                naming |= parameters
        is_changed = not naming <= self._naming
        self._naming |= naming
        return is_changed

    def __call__(self, url: str) -> int:
        return key_of(without_session(url, keep=self._naming))


def content_of(page: View, has_canonical: bool) -> int:
    """Return a digest of what a page says. Variants that name one canonical page differ in name, price or code."""
    subject = page.subject
    if has_canonical:
        return stable_number([subject.read(name) for name in ("name", "price", "sku")])
    blocks = (block for block in subject.layout.above_heading if block.tag in ("article", "main", "body"))
    main = next(blocks, page.root)
    pictures = [picture.get("src") for picture in main.iter("img")]
    has_scripts = page.root.find(".//script") is not None
    data = [subject.read(name) for name in ("name", "sku", "data")] if has_scripts else []
    # A page with no filled control keeps the digest that refresh memories hold for it.
    return stable_number((line_of(main), pictures, [*data, *_control_values(main)]))


def _control_values(block: Element) -> list[str]:
    """Return what a block's form controls show. Hidden fields hold tokens, which differ between two answers."""
    shown = ".//input[not(@type='hidden' or @type='submit')]/@value | .//textarea/text()"
    chosen = ".//option[@selected]/text() | .//input[@checked]/@name"
    return [str(value) for value in block.xpath(f"{shown} | {chosen}") if value.strip()]


def identity_of(row: Row) -> int:
    """Return a number that is equal for one entity under several URLs, whichever fields were chosen."""
    return stable_number((key_of(row.canonical) if row.canonical else 0, row.content))


def name_of(row: Row) -> Hashable:
    """Return what tells an entity from others even while its page changes."""
    return str(row.values.get("name") or identity_of(row))


def one_for_each_entity(rows: Iterable[Row], copies: Collection[str]) -> Iterator[Row]:
    """Yield, of the rows of one entity, that with the plainest URL."""
    best: dict[int, tuple[tuple[bool, bool, int], int, int]] = {}
    names: Counter[int] = Counter()
    with closing(Waiting()) as waiting:
        for row in rows:
            is_canonical = (
                bool(row.canonical)
                and split_url(row.canonical).identity[1:] == split_url(row.url).identity[1:]
            )
            name = hash(str(row.values.get("name") or row.url))
            names[name] += row.url not in copies
            entry = (not is_canonical, row.url in copies, len(row.url)), waiting.add(row), name
            best[identity_of(row)] = min(best.get(identity_of(row), entry), entry)
        for (is_other, is_copy, _), place, name in sorted(best.values(), key=lambda entry: entry[1]):
            if not (is_other and is_copy and names[name]):
                yield waiting.at(place)


def _is_link(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://"))


def _without_carried_parameters(rows: Sequence[Row]) -> list[Values]:
    """Return the values of one page's rows. A parameter that all links of a column share names no row."""
    plain = [dict(row.values) for row in rows]
    for name in {name for values in plain for name, value in values.items() if _is_link(value)}:
        links = {at: split_url(values[name]) for at, values in enumerate(plain) if _is_link(values.get(name))}
        if len(set(links.values())) > 1:
            carried = set.intersection(*(set(link.params) for link in links.values()))
            for at, link in links.items():
                plain[at][name] = link._replace(params=tuple(p for p in link.params if p not in carried)).text
    return plain


def _marks_of(row: Row, plain: Values) -> list[object]:
    """Return the signs by which a row is known on another page. Any one of them is enough."""
    site, key = site_of(row.url), row.values.get(row.wrapper.key)
    if _is_link(key):
        return [(site, plain), key]
    # Two lists may number their rows alike, so a key counts only together with the row's longest other value.
    others = (str(value) for name, value in plain.items() if name != row.wrapper.key)
    return [(site, key, max(others, key=len, default="")) if key else (site, plain)]


def one_for_each_row(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield each row once, though lists overlap. Equal rows on one page are several."""
    seen: set[tuple[int, int]] = set()
    for _, grouped in groupby(rows, key=lambda row: row.url):
        page, times = list(grouped), Counter[int]()
        for row, plain in zip(page, _without_carried_parameters(page), strict=True):
            digests = [stable_number(str(mark)) for mark in _marks_of(row, plain)]
            times.update(digests)
            marks = {(digest, times[digest]) for digest in digests}
            if seen.isdisjoint(marks):
                yield row
            seen |= marks


def paging_of(page: View, wrapper: Wrapper) -> Paging | None:
    """Return what joins a page to the other pages of its thread, or None if its wrapper reads no posts."""
    has_posts = any(field.type == "records" and field.locators[0].kind == "xpath" for field in wrapper.fields)
    if wrapper.rows or not has_posts:
        return None
    name, price, sku = (page.subject.read(name) for name in ("name", "price", "sku"))
    subject = stable_number((without_page_number(str(name)), price, sku))
    return Paging(subject, pager_of(page.root, page.url).pages)


def with_pages_joined(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows, with one for each thread. Pages are one thread if a pager links them and their subjects agree."""
    keys = UrlKeys()
    pages: dict[int, tuple[str, Paging]] = {}
    with closing(Waiting()) as waiting:
        for row in rows:
            if row.paging:
                pages[waiting.add(row)] = row.url, row.paging
            else:
                yield row
        keys.learn((url, paging.subject) for url, paging in pages.values())
        for places in _threads(pages, keys):
            in_order = sorted(places, key=lambda place: numbers_in(split_url(pages[place][0])))
            yield _joined([waiting.at(place) for place in in_order])


def _threads(pages: dict[int, tuple[str, Paging]], keys: UrlKeys) -> Iterator[set[int]]:
    """Yield the places of each thread's pages."""
    place_of = {(keys(url), paging.subject): place for place, (url, paging) in pages.items()}
    neighbours: dict[int, set[int]] = defaultdict(set)
    for place, (_, paging) in pages.items():
        for link in paging.pages:
            if (other := place_of.get((keys(link), paging.subject))) is not None:
                neighbours[place].add(other)
                neighbours[other].add(place)
    joined: set[int] = set()
    for place in (place for place in pages if place not in joined):
        thread, edge = set[int](), {place}
        while edge:
            thread |= edge
            edge = {other for page in edge for other in neighbours[page]} - thread
        joined |= thread
        yield thread


def _joined(pages: Sequence[Row]) -> Row:
    """Return the first page's row, with the posts and the text of all the pages."""
    first, values = pages[0], dict(pages[0].values)
    for field in first.wrapper.fields if pages[1:] else ():
        parts = [page.values[field.name] for page in pages if field.name in page.values]
        if field.type == "records" and parts:
            values[field.name] = list({str(entry): entry for part in parts for entry in part}.values())
        elif field.type in ("prose", "markdown") and field.many and parts:
            values[field.name] = "\n\n".join(dict.fromkeys(parts))
    return first._replace(values=values)
