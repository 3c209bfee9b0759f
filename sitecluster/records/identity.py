"""The evidence in records that two pages or rows show one entity, and making one record of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import filterfalse, groupby
from typing import NamedTuple

from sitecluster.hashing import stable_number
from sitecluster.page.html import Element, holds
from sitecluster.page.text import line_of
from sitecluster.page.xpaths import nodes_at
from sitecluster.records.accounting import Omission, Unrecorded
from sitecluster.records.entities import Paging, Row, Waiting
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.steering.identity import Identity, Sameness
from sitecluster.urls.paging import numbers_in, without_page_number
from sitecluster.urls.parsing import Url, is_an_address, key_of, site_of, split_url
from sitecluster.urls.secrets import session_names, without_session

# A notice has a heading and a text.
_FIELDS_OF_A_NOTICE = 2
_WORDLESS = ("link", "number")
_OF_A_VARIANT = ("name", "price", "sku")
# A page with less text may have all that is its own in its scripts.
_LITTLE_TEXT = 100
_SHOWN_IN_A_CONTROL = (
    "self::input[not(@type='hidden' or @type='submit')]/@value | self::textarea/text()"
    " | self::option[@selected]/text() | self::input[@checked]/@name"
)


def content_of(page: Subject, has_canonical: bool) -> int:
    """Return a digest of what a page says. Variants that name one canonical page differ in name, price or code."""
    if has_canonical:
        return stable_number([page.read(name) for name in _OF_A_VARIANT])
    blocks = (block for block in page.layout.above_heading if block.tag in ("article", "main", "body"))
    main = next(blocks, page.root)
    pictures = [picture.get("src") for picture in main.iter("img")]
    has_scripts = holds(page.root, "script")
    data = [page.read(name) for name in ("name", "sku", "data")] if has_scripts else []
    if len(text := line_of(main)) < _LITTLE_TEXT and has_scripts:
        data += [script.text for script in page.root.iter("script") if script.text]
    # A page with no filled control keeps the digest that refresh memories hold for it.
    return stable_number((text, pictures, [*data, *_control_values(main)]))


def _control_values(block: Element) -> list[str]:
    """Return what a block's form controls show. Hidden fields hold tokens, which differ between two answers."""
    controls = (
        e for e in block.iter("input", "textarea", "option") if e.tag != "option" or "selected" in e.attrib
    )
    return [
        value for control in controls for value in nodes_at(control, _SHOWN_IN_A_CONTROL) if value.strip()
    ]


def _as_keyed(row: Row) -> str:
    """Records with one key are one only if they agree in all that they show, so that a wrong key loses nothing."""
    return str((site_of(row.url), [row.values.get(field.name) for field in row.wrapper.shown]))


def reason_of(row: Row) -> Sameness:
    """Return why other pages have a row's identity."""
    if row.wrapper.key_in(row.values):
        return Sameness.KEY
    return Sameness.CANONICAL if row.canonical else Sameness.CONTENT


def identity_of(row: Row) -> int:
    """Return a number that is equal for one entity under several URLs, whichever fields were chosen."""
    if row.wrapper.key_in(row.values):
        return stable_number(_as_keyed(row))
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


def _is_a_notice(row: Row, urls: Iterable[str]) -> bool:
    """Whether a page stands in for others: URLs that name different things give it, and it lacks most fields."""
    named = {(url.segments[-1:], url.params) for url in map(split_url, map(without_session, urls))}
    return (
        len(named) > 1 and not row.wrapper.is_filled_by(row.values) and len(row.values) <= _FIELDS_OF_A_NOTICE
    )


class _Entities:
    """Groups rows by their entities. The rows wait on disk."""

    def __init__(self, waiting: Waiting, copies: Collection[str]) -> None:
        self._waiting, self._copies = waiting, copies
        self._pages: dict[int, list[_Candidate]] = defaultdict(list)
        self._places_by_values: dict[int, int] = {}
        self._places_by_url: dict[int, int] = {}
        self.names: list[tuple[str, Hashable]] = []

    def add(self, row: Row) -> None:
        is_copy, place = row.url in self._copies, self._waiting.add(row)
        self._pages[identity_of(row)].append(
            _Candidate(not _is_canonical(row), is_copy, len(row.url), place, row.url)
        )
        if session_names(row.url):
            self.names.append((row.url, name_of(row)))
        if not row.canonical:
            self._places_by_url[key_of(row.url)] = place
        if not is_copy and row.wrapper.is_filled_by(row.values) and len(row.values) > _FIELDS_OF_A_NOTICE:
            self._places_by_values[_digest_of(row)] = place

    def __iter__(self) -> Iterator[tuple[Row, list[str]]]:
        """Yield each entity's best row, with the URLs of its other pages."""
        for pages in self._pages.values():
            best, *others = sorted(pages)
            yield self._waiting.at(best.place), [other.url for other in others]

    def original_of(self, row: Row) -> tuple[str, Sameness] | None:
        """Return the page that a row repeats, although their contents differ."""
        if _is_canonical(row):
            return None
        if row.canonical and (place := self._places_by_url.get(key_of(row.canonical))) is not None:
            named = self._waiting.at(place)
            if all(row.values.get(name) == named.values.get(name) for name in _OF_A_VARIANT):
                return named.url, Sameness.CANONICAL
        place = self._places_by_values.get(_digest_of(row)) if row.url in self._copies else None
        return None if place is None else (self._waiting.at(place).url, Sameness.VALUES)


def one_for_each_entity(
    rows: Iterable[Row], copies: Collection[str], identity: Identity, unrecorded: Unrecorded
) -> Iterator[Row]:
    """Yield, of the rows of one entity, that with the plainest URL. The other URLs are joined to it in `identity`.

    `copies` are the pages that showed the crawl nothing new. Such a page is another's if all their values agree.
    """

    def merge(url: str, same_as: str, evidence: Sameness) -> None:
        identity.join(url, same_as, evidence)
        unrecorded.merge(url, same_as, evidence)

    with closing(Waiting()) as waiting:
        entities = _Entities(waiting, copies)
        for row in rows:
            entities.add(row)
        identity.learn_parameters(entities.names)
        for row, others in entities:
            if others and _is_a_notice(row, [row.url, *others]):
                for url in (row.url, *others):
                    unrecorded.leave_out(url, Omission.NOTICE)
                continue
            for url in others:
                merge(url, row.url, reason_of(row))
            original = entities.original_of(row)
            if original and identity.entity_of(original[0]).key != identity.entity_of(row.url).key:
                merge(row.url, *original)
            else:
                yield row


def _digest_of(row: Row) -> int:
    return stable_number(sorted((name, str(value)) for name, value in row.values.items()))


def _without_carried_parameters(rows: Sequence[Row]) -> list[Values]:
    """Return the values of one page's rows. A parameter that all links of a column share names no row."""
    plain, columns = [dict(row.values) for row in rows], defaultdict[str, dict[int, Url]](dict)
    for at, values in enumerate(plain):
        for name, value in values.items():
            if is_an_address(value):
                columns[name][at] = split_url(value)
    for name, links in columns.items():
        vary = len(set(links.values())) > 1
        carried = set.intersection(*(set(link.params) for link in links.values())) if vary else set()
        for at, link in links.items():
            plain[at][name] = link._replace(params=tuple(filterfalse(carried.__contains__, link.params))).text
    return plain


def _marks_of(row: Row, plain: Values) -> list[object]:
    """Return the signs by which a row is known on another page. Any one of them is enough."""
    if row.wrapper.key_in(row.values):
        return [_as_keyed(row)]
    site, key = site_of(row.url), row.values.get(row.wrapper.key)
    if is_an_address(key):
        return [(site, plain), key]
    # Two lists may number their rows alike, so a key counts only together with the row's longest other value.
    others = (str(value) for name, value in plain.items() if name != row.wrapper.key)
    return [(site, key, max(others, key=len, default="")) if key else (site, plain)]


def one_for_each_row(rows: Iterable[Row], unrecorded: Unrecorded) -> Iterator[Row]:
    """Yield each row once, though lists overlap. Equal rows on one page are several."""
    record_of: dict[int, str] = {}
    for _, grouped in groupby(rows, key=lambda row: row.url):
        page, times = list(grouped), Counter[int]()
        for row, plain in zip(page, _without_carried_parameters(page), strict=True):
            digests = [stable_number(str(mark)) for mark in _marks_of(row, plain)]
            times.update(digests)
            marks = [hash((digest, times[digest])) for digest in digests]
            if earlier := next(filter(None, map(record_of.get, marks)), None):
                unrecorded.leave_out(row.url, Omission.REPEATED_ROW, same_as=earlier)
            else:
                yield row
            link = str(row.values.get("url"))
            record_of |= dict.fromkeys(marks, earlier or (link if is_an_address(link) else row.url))


def reads_posts(wrapper: Wrapper) -> bool:
    """Posts have words. A carousel's slides, which have only pictures and numbers, are none."""
    lists = (f for f in wrapper.fields if f.type == "records" and f.locators[0].kind == "xpath")
    return not wrapper.rows and any(part.type not in _WORDLESS for field in lists for part in field.fields)


def joined_fields(wrapper: Wrapper) -> set[str]:
    """Return the names of the fields that run on from one page of a thread to the next."""
    running = (
        field for field in wrapper.fields if field.type == "records" or (field.is_prose and field.many)
    )
    return {field.name for field in running} if reads_posts(wrapper) else set()


def paging_of(page: Subject, wrapper: Wrapper) -> Paging | None:
    """Return what joins a page to the other pages of its thread, or None if its wrapper reads no posts."""
    if not reads_posts(wrapper):
        return None
    # A product's variants may be numbered as pages are. An amount in an article or a post tells no pages apart.
    is_a_text = {field.name for field in wrapper.fields} & {"articleBody", "price"} == {"articleBody"}
    price, sku = ("", "") if is_a_text else (page.read("price"), page.read("sku"))
    subject = stable_number((without_page_number(str(page.read("name"))), price, sku))
    return Paging(subject, page.pager.pages)


def with_pages_joined(rows: Iterable[Row], unrecorded: Unrecorded) -> Iterator[Row]:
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
            for url in in_order[1:]:
                unrecorded.merge(url, in_order[0], Sameness.PAGER)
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
    first, parts = pages[0], [(page.url, page.values) for page in pages]
    if not (pages[1:] and first.paging):
        return first
    names = sorted(joined_fields(first.wrapper))
    values = {name: value for name in names if (value := _joined_value(pages, name))}
    links = dict.fromkeys(link for page in pages if page.paging for link in page.paging.pages)
    return first._replace(
        values=first.values | values, paging=Paging(first.paging.subject, list(links), parts)
    )


def _joined_value(pages: Sequence[Row], name: str) -> str | list[Values]:
    """Return each post once, though pages overlap. Equal posts on one page are several."""
    parts, posts = [page.values[name] for page in pages if name in page.values], {}
    if parts and isinstance(parts[0], str):
        return "\n\n".join(dict.fromkeys(parts))
    for part in parts:
        times = Counter[str]()
        for post in part:
            times[text := str(post)] += 1
            posts[text, times[text]] = post
    return list(posts.values())
