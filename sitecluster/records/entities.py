"""Records before their values are typed."""

from __future__ import annotations

import pickle
from array import array
from collections.abc import Iterator, MutableMapping, Sequence
from tempfile import TemporaryFile
from typing import NamedTuple

from sitecluster.records.wrapper import Record, Values, Wrapper


class Paging(NamedTuple):
    """What joins a page to the other pages of its thread."""

    subject: int
    """A digest of its name, price and code."""
    pages: list[str]
    """The URLs that its pager leads to. Once a thread's pages are joined, those of them all."""
    parts: Sequence[tuple[str, Values]] = ()
    """The URL and the values of each page, once several are joined."""


class Profile(NamedTuple):
    """What tells a page's kind and language."""

    types: Sequence[str] = ()
    """Those of schema.org."""
    sections: Sequence[int] = ()
    """Digests of the headings in its own content."""
    language: str = ""
    translations: Sequence[str] = ()
    """The URLs that may show it in other languages."""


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
    paging: Paging | None = None
    profile: Profile = Profile()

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
        self.places = array("q")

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


class WaitingByKey(MutableMapping[int, Row]):
    """Rows that wait on disk, each under a key."""

    def __init__(self, waiting: Waiting) -> None:
        self._waiting = waiting
        self._places: dict[int, int] = {}

    def __getitem__(self, key: int) -> Row:
        return self._waiting.at(self._places[key])

    def __setitem__(self, key: int, row: Row) -> None:
        self._places[key] = self._waiting.add(row)

    def __delitem__(self, key: int) -> None:
        del self._places[key]

    def __iter__(self) -> Iterator[int]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def is_of_a_list(row: Row) -> bool:
    return bool(row.wrapper.rows)
