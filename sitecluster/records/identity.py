"""The evidence in records that two pages or rows show one entity, and making one record of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, filterfalse, groupby
from typing import NamedTuple

from sitecluster.hashing import stable_number
from sitecluster.page.html import Element
from sitecluster.page.text import line_of
from sitecluster.records.entities import Paging, Row, Waiting
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.steering.identity import Identity, Sameness
from sitecluster.urls.paging import numbers_in, without_page_number
from sitecluster.urls.parsing import Url, key_of, site_of, split_url


def content_of(page: Subject, has_canonical: bool) -> int:
    """Return a digest of what a page says. Variants that name one canonical page differ in name, price or code."""
    if has_canonical:
        return stable_number([page.read(name) for name in ("name", "price", "sku")])
    blocks = (block for block in page.layout.above_heading if block.tag in ("article", "main", "body"))
    main = next(blocks, page.root)
    pictures = [picture.get("src") for picture in main.iter("img")]
    has_scripts = page.root.find(".//script") is not None
    data = [page.read(name) for name in ("name", "sku", "data")] if has_scripts else []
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


class _Candidate(NamedTuple):
    """One of an entity's pages. The smallest gives its record."""

    is_not_canonical: bool
    is_copy: bool
    url_length: int
    place: int
    url: str


def _is_canonical(row: Row) -> bool:
    return bool(row.canonical) and split_url(row.canonical).identity[1:] == split_url(row.url).identity[1:]


def one_for_each_entity(rows: Iterable[Row], copies: Collection[str], identity: Identity) -> Iterator[Row]:
    """Yield, of the rows of one entity, that with the plainest URL. The other URLs are joined to it in `identity`."""
    pages, names = defaultdict[int, list[_Candidate]](list), dict[str, Hashable]()
    with closing(Waiting()) as waiting:
        for row in rows:
            page = _Candidate(
                not _is_canonical(row), row.url in copies, len(row.url), waiting.add(row), row.url
            )
            pages[identity_of(row)].append(page)
            names[row.url] = name_of(row)
        identity.learn_parameters(names.items())
        originals = {name: url for url, name in names.items() if url not in copies}
        for best, *others in sorted(map(sorted, pages.values()), key=lambda same: same[0].place):
            row = waiting.at(best.place)
            for other in others:
                identity.join(other.url, row.url, Sameness.CANONICAL if row.canonical else Sameness.CONTENT)
            if best.is_copy and best.is_not_canonical and (original := originals.get(names[row.url])):
                identity.join(row.url, original, Sameness.CONTENT)
            else:
                yield row


def _is_link(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://"))


def _without_carried_parameters(rows: Sequence[Row]) -> list[Values]:
    """Return the values of one page's rows. A parameter that all links of a column share names no row."""
    plain, columns = [dict(row.values) for row in rows], defaultdict[str, dict[int, Url]](dict)
    for at, values in enumerate(plain):
        for name, value in values.items():
            if _is_link(value):
                columns[name][at] = split_url(value)
    for name, links in columns.items():
        carried = set.intersection(*(set(link.params) for link in links.values()))
        for at, link in links.items() if len(set(links.values())) > 1 else ():
            plain[at][name] = link._replace(params=tuple(filterfalse(carried.__contains__, link.params))).text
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


def paging_of(page: Subject, wrapper: Wrapper) -> Paging | None:
    """Return what joins a page to the other pages of its thread, or None if its wrapper reads no posts."""
    has_posts = any(field.type == "records" and field.locators[0].kind == "xpath" for field in wrapper.fields)
    if wrapper.rows or not has_posts:
        return None
    name, price, sku = (page.read(name) for name in ("name", "price", "sku"))
    subject = stable_number((without_page_number(str(name)), price, sku))
    return Paging(subject, page.pager.pages)


def with_pages_joined(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows, with one for each thread. Pages are one thread if a pager links them and their subjects agree."""
    pages: dict[str, tuple[int, Paging]] = {}
    with closing(Waiting()) as waiting:
        for row in rows:
            if row.paging:
                pages[row.url] = waiting.add(row), row.paging
            else:
                yield row
        for urls in _threads({url: paging for url, (_, paging) in pages.items()}):
            in_order = sorted(urls, key=lambda url: numbers_in(split_url(url)))
            yield _joined([waiting.at(pages[url][0]) for url in in_order])


def _threads(pages: dict[str, Paging]) -> Iterable[list[str]]:
    """Return the URLs of each thread's pages."""
    identity, threads = Identity(), defaultdict(list)
    identity.learn_parameters((url, paging.subject) for url, paging in pages.items())
    subjects = {identity.key_of(url): paging.subject for url, paging in pages.items()}
    for url, paging in pages.items():
        for link in paging.pages:
            if subjects.get(identity.key_of(link)) == paging.subject:
                identity.join(link, url, Sameness.PAGER)
    for url, paging in pages.items():
        threads[identity.entity_of(url).key, paging.subject].append(url)
    return threads.values()


def _joined(pages: Sequence[Row]) -> Row:
    """Return the first page's row, with the posts and the text of all the pages."""
    first, values = pages[0], dict(pages[0].values)
    for field in first.wrapper.fields if pages[1:] else ():
        if not (parts := [page.values[field.name] for page in pages if field.name in page.values]):
            continue
        if field.type == "records":
            values[field.name] = list({str(entry): entry for entry in chain(*parts)}.values())
        elif field.is_prose and field.many:
            values[field.name] = "\n\n".join(dict.fromkeys(parts))
    return first._replace(values=values)
