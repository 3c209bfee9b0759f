"""Signs in a whole table that a column is wrong, or that a required field is missing."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from sitecluster.hashing import stable_number
from sitecluster.page.json import listed
from sitecluster.records.entities import Row
from sitecluster.records.known import FEWEST_TO_COMPARE
from sitecluster.records.overview import sample_of
from sitecluster.records.values.columns import kind_of_value
from sitecluster.records.wrapper import Field, Wrapper
from sitecluster.steering.checks.coverage import LACKS_A_FIELD
from sitecluster.urls.parsing import site_of

# The kinds of value are counted in so many records, and two kinds are mixed if each has this share of them.
_LOOKED_AT, _SHARE_OF_A_KIND = 500, 0.15
_LABEL = re.compile(r"[^\W\d_][^:：\n]{0,30}[:：](?=\s|$)")
_PLAIN_TYPES = ("text", "number", "price", "date")
_KINDS = {
    "text": "texts",
    "code": "numbers",
    "number": "numbers",
    "price": "numbers",
    "date": "dates",
    "link": "links",
}


@dataclass
class _Values:
    """What one column's values have shown."""

    first: object = None
    count: int = 0
    varies: bool = False
    labels: Counter[str] = field(default_factory=Counter)
    kinds: Counter[str] = field(default_factory=Counter)
    example_of: dict[str, str] = field(default_factory=dict)

    def add(self, value: object, locale: str) -> None:
        self.first, self.count = self.first or value, self.count + 1
        self.varies |= value != self.first
        if self.count <= _LOOKED_AT and isinstance(text := listed(value)[0], str):
            self.labels.update(found[0] for found in [_LABEL.match(text)] if found)
            self.kinds[kind := _KINDS[kind_of_value(text, locale)]] += 1
            self.example_of.setdefault(kind, text)

    def faults(self, is_asked_for: bool) -> Iterator[str]:
        """A table that nobody chose may well have a constant, such as the one brand of a shop."""
        if not self.varies and is_asked_for:
            yield f'is "{sample_of(self.first, 40)}" in all {self.count:,} records that have it'
        for label, count in self.labels.most_common(1):
            if 2 * count > self.kinds.total():
                yield f'holds the label "{label}"'
        mixed = [
            kind for kind, count in self.kinds.most_common() if count >= _SHARE_OF_A_KIND * self.kinds.total()
        ]
        if len(mixed) > 1:
            yield "mixes " + " and ".join(
                f'{kind} ("{sample_of(self.example_of[kind], 30)}")' for kind in mixed
            )


class TableCheck:
    """Watches a table's rows pass."""

    def __init__(self) -> None:
        self._wrappers: dict[int, tuple[Wrapper, list[Field]]] = {}
        self._values: dict[tuple[int, str], _Values] = defaultdict(_Values)
        self._keys: set[int] = set()
        self._lacking: dict[tuple[str, str], list[str]] = {}
        self._counts = Counter[tuple[str, str]]()
        self._keyless = Counter[str]()
        self.templates: set[str] = set()
        self.missing: dict[str, set[str]] = {}
        """By site, the fields that were asked for and that no record has."""

    @property
    def names(self) -> set[str]:
        return {name for wrapper, _ in self._wrappers.values() for name in wrapper.record({})}

    def add(self, row: Row) -> None:
        wrapper, site = row.wrapper, site_of(row.url)
        self.templates.add(row.template)
        if id(wrapper) not in self._wrappers:
            self._wrappers[id(wrapper)] = wrapper, [f for f in wrapper.shown if f.type in _PLAIN_TYPES]
        for plain in self._wrappers[id(wrapper)][1]:
            if (value := row.values.get(plain.name)) not in (None, "", []):
                self._values[id(wrapper), plain.name].add(value, wrapper.locale)
        if wrapper.columns:
            self._note_gaps(row, site)
        if key := wrapper.key_in(row.values):
            if (number := stable_number((site, key))) in self._keys:
                self._note(
                    site,
                    f"repeat the key ({', '.join(wrapper.key_fields)}) of another, such as {sample_of(key)} at",
                    row.url,
                )
            self._keys.add(number)
        elif wrapper.key_fields:
            self._keyless[site] += 1

    def _note_gaps(self, row: Row, site: str) -> None:
        record = row.wrapper.record(row.values, is_raw=True)
        absent = {name for name in row.wrapper.columns if record[name] in (None, [])}
        self.missing[site] = self.missing.get(site, absent) & absent
        for name in filter(absent.__contains__, row.wrapper.required):
            self._note(site, f"{LACKS_A_FIELD} {name!r}, such as", row.url)

    def _note(self, site: str, fault: str, url: str) -> None:
        kind = site, fault.partition(", such as")[0]
        self._counts[kind] += 1
        self._lacking.setdefault(kind, [fault, url])

    def _sentences(self, start: str) -> Iterator[tuple[str, str]]:
        for (site, kind), (fault, url) in self._lacking.items():
            if kind.startswith(start):
                yield site, f"{self._counts[site, kind]:,} of the records {fault} {url}"

    def doubts(self) -> Iterator[tuple[str, str]]:
        """Yield a site and a sentence for each required field that is missing."""
        advice = "sitecluster columns shows the columns that the pages have"
        return ((site, f"{sentence}. {advice}.") for site, sentence in self._sentences(LACKS_A_FIELD))

    def _gaps(self) -> Iterator[str]:
        for number, (wrapper, plain) in self._wrappers.items():
            for name in (f.name for f in plain if wrapper.columns and (number, f.name) not in self._values):
                yield f"the column {name!r} of {wrapper.title} is empty: its entry in the wrapper finds nothing"
        for site, count in self._keyless.items():
            yield f"{count:,} of the records of {site} have no value for the key, and are told apart by their URLs"

    def warnings(self) -> Iterator[str]:
        for (number, name), values in self._values.items():
            wrapper = self._wrappers[number][0]
            faults = values.faults(bool(wrapper.columns or wrapper.is_by_example))
            for fault in faults if values.count >= FEWEST_TO_COMPARE else ():
                yield f"the column {name!r} of {wrapper.title} {fault}"
        yield from self._gaps()
        yield from (f"{sentence}; all are kept" for _, sentence in self._sentences("repeat"))
