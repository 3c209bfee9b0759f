"""Records before their values are typed, and telling which of them show the same thing."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from sitecluster.hashing import stable_number
from sitecluster.records.wrapper import Record, Values, Wrapper
from sitecluster.urls.paging import PAGE_NAMES, without_paging
from sitecluster.urls.parsing import key_of, split_url


class Row(NamedTuple):
    """One record, as its page words it."""

    url: str
    """That of its page."""
    template: str
    wrapper: Wrapper
    values: Values
    canonical: str = ""
    content: int = 0
    """A number for what its page says, whatever the chosen fields are."""
    fetched: str = ""

    def record(self, is_raw: bool = False) -> Record:
        fields = self.wrapper.record(self.values, is_raw) | (
            {"fetched": self.fetched} if self.fetched else {}
        )
        if self.wrapper.rows:
            return {"url": fields.get("url"), "template": self.template, "page": self.url} | fields
        return {"url": self.url, "template": self.template} | fields


class Waiting:
    """Rows that wait on disk, each to be read again by its place."""

    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115  (it lives as long as this object)
        self._wrappers: list[Wrapper] = []
        self._numbers: dict[int, int] = {}
        self.places: list[int] = []

    def add(self, row: Row) -> int:
        if id(row.wrapper) not in self._numbers:
            self._numbers[id(row.wrapper)] = len(self._wrappers)
            self._wrappers.append(row.wrapper)
        self.places.append(self._file.seek(0, 2))
        pickle.dump((*row[:2], self._numbers[id(row.wrapper)], *row[3:]), self._file)
        return self.places[-1]

    def at(self, place: int) -> Row:
        self._file.seek(place)
        url, template, number, *rest = pickle.load(self._file)
        return Row(url, template, self._wrappers[number], *rest)

    def __iter__(self) -> Iterator[Row]:
        return map(self.at, self.places)

    def close(self) -> None:
        self._file.close()


def identity_of(row: Row) -> int:
    """Equal for one entity under several URLs. It comes from the page, and never from the chosen fields."""
    return stable_number((key_of(row.canonical) if row.canonical else 0, row.content))


def row_key(row: Row) -> Any:
    """What tells a row of a list from the others: its key field, or else all of its values."""
    return row.values.get(row.wrapper.key) or row.values


def one_for_each_row(rows: Iterable[Row]) -> Iterator[Row]:
    """Lists overlap, and each of their rows is given once. Equal rows on one page are several."""
    seen: set[tuple[int, int]] = set()
    times: Counter[int] = Counter()
    page = ""
    for row in rows:
        if row.url != page:
            page, times = row.url, Counter()
        times[key := stable_number(str(row_key(row)))] += 1
        if (key, times[key]) not in seen:
            seen.add((key, times[key]))
            yield row


def one_for_each_entity(rows: Iterable[Row], copies: Collection[str]) -> Iterator[Row]:
    """Of the rows of one entity, that with the plainest URL."""
    best: dict[int, tuple[tuple[bool, bool, int], int, int]] = {}
    names: Counter[int] = Counter()
    waiting = Waiting()
    for row in rows:
        is_canonical = (
            bool(row.canonical) and split_url(row.canonical).identity[1:] == split_url(row.url).identity[1:]
        )
        name = hash(str(row.values.get("name") or row.url))
        names[name] += row.url not in copies
        entry = (not is_canonical, row.url in copies, len(row.url)), waiting.add(row), name
        best[identity_of(row)] = min(best.get(identity_of(row), entry), entry)
    for (is_other, is_copy, _), place, name in sorted(best.values(), key=lambda entry: entry[1]):
        if not (is_other and is_copy and names[name]):
            yield waiting.at(place)
    waiting.close()


def _first_page(row: Row) -> tuple[object, list[int]]:
    """What the pages of one thread share, and this page's place among them."""
    url = split_url(row.url)
    segments = without_paging(url.segments)
    last = segments[-1] if segments else ""
    is_numbered = (
        len(segments) > 1
        and last.rstrip("0123456789").rstrip("-_").lower() in ("page", "p")
        and last[-1].isdigit()
    )
    segments = segments[:-1] if is_numbered else segments
    paging = [
        (name, value)
        for name, value in url.params
        if name.lower() in PAGE_NAMES - {"p"} and value.isdecimal()
    ]
    numbers = [value for _, value in paging] + [
        "".join(filter(str.isdecimal, step)) for step in url.segments[len(segments) :]
    ]
    return (url.site, segments, frozenset(url.params).difference(paging)), [
        int(own[:18]) for own in numbers if own
    ]


def with_pages_joined(rows: Iterable[Row]) -> Iterator[Row]:
    """An entity that spans pages is one record, with the posts of all its pages in their order."""
    threads: dict[object, list[tuple[list[int], int]]] = {}
    waiting = Waiting()
    for row in rows:
        if row.wrapper.rows or not any(
            own.type == "records" and own.locators[0].kind == "xpath" for own in row.wrapper.fields
        ):
            yield row
        else:
            thread, order = _first_page(row)
            threads.setdefault(thread, []).append((order, waiting.add(row)))
    for pages in threads.values():
        first, *later = (waiting.at(place) for _, place in sorted(pages))
        values = dict(first.values)
        for own in first.wrapper.fields if later else ():
            parts = [row.values[own.name] for row in (first, *later) if own.name in row.values]
            if own.type == "records" and parts:
                values[own.name] = list({str(entry): entry for part in parts for entry in part}.values())
            elif own.type in ("prose", "markdown") and own.many and parts:
                values[own.name] = "\n\n".join(dict.fromkeys(parts))
        yield first._replace(values=values)
    waiting.close()
