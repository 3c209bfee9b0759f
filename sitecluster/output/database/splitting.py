"""Making flat tables of one kind's records: nested records and lists of links get tables of their own."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field

from sitecluster.output.database.staging import Staging
from sitecluster.page.json import listed
from sitecluster.records.naming import RESERVED, unused
from sitecluster.records.wrapper import Record
from sitecluster.records.writing import ColumnTypes
from sitecluster.urls.parsing import is_an_address

_POSITION, _ADDRESS = "position", "address"
# A column with fewer links to records holds other addresses, such as web sites.
_SHARE_OF_KEYS = 0.25
# A workbook's sheet has no longer name, with a number after it.
_LONGEST_NAME = 28
_FORM_OF_A_LINK = re.compile(r"(?:^|_)(?:link|url|parent)(?:_\d+)?$")


@dataclass
class Table:
    name: str
    key: tuple[str, ...] = ()
    refers_to: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By column, the table and the column that it is a foreign key to."""
    types: ColumnTypes = field(default_factory=ColumnTypes)


class Tables(dict[str, Table]):
    """A site's tables by name. Their rows wait on disk."""

    def __init__(self, staging: Staging, mask: Callable[[str], str]) -> None:
        self.staging, self.mask = staging, mask
        self.of_kind: dict[str, Table] = {}

    def new(self, wish: str) -> Table:
        # SQLite keeps this prefix for itself.
        name = (
            re.sub(r"\W+", "_", wish.lower()).strip("_").replace("sqlite_", "sqlite")[:_LONGEST_NAME]
            or "records"
        )
        name = unused(name, self) if name in self else name
        return self.setdefault(name, Table(name))

    def put(self, table: Table, row: Record) -> None:
        table.types.add(row)
        self.staging.put(f"table {table.name}", row)

    def rows(self, table: Table) -> Iterator[Record]:
        return self.staging.on(f"table {table.name}")


def _is_nested(value: object) -> bool:
    return isinstance(value, list) and any(isinstance(entry, dict) for entry in value)


def _entries_of(value: object) -> Iterator[Record]:
    return (entry if isinstance(entry, dict) else {"value": entry} for entry in listed(value))


class Splitter:
    """It is shown all records with `survey`, and then gets them again with `put`."""

    def __init__(self, tables: Tables, hidden: Container[str]) -> None:
        """Of the `hidden` columns, only keys are made."""
        self._tables, self._hidden = tables, hidden
        self.names: set[str] = set()
        self._nested: dict[str, Splitter] = {}
        self._leads: dict[str, Counter[str]] = defaultdict(Counter)
        self._several: set[str] = set()
        self._kinds: dict[str, str] = {}
        self._columns: dict[str, tuple[str, str]] = {}
        self._link_tables: dict[str, Table] = {}

    def survey(self, record: Record, is_nested: bool = False) -> None:
        self.names.update(record)
        for name, value in record.items():
            if _is_nested(value) and not is_nested:
                for entry in _entries_of(value):
                    self._nested.setdefault(name, Splitter(self._tables, self._hidden)).survey(entry, True)
            elif is_nested or name not in RESERVED:
                own = None if is_nested or "page" in record else record["url"]
                self._survey_links(name, list(filter(is_an_address, listed(value))), own)

    def _survey_links(self, name: str, links: list[str], own: str | None) -> None:
        """A link to the record's `own` page, such as a button's, is no sign of a relation."""
        targets = [self._tables.staging.target_of(link) for link in links]
        self._leads[name].update(target.kind if target and target.url != own else "" for target in targets)
        if len({target or link for target, link in zip(targets, links, strict=True)}) > 1:
            self._several.add(name)

    def _kind_of(self, name: str) -> str | None:
        """Return the kind that a column's links refer to."""
        leads = self._leads[name]
        kind = max(leads.keys() & self._tables.of_kind.keys(), key=leads.__getitem__, default=None)
        return (
            kind if kind and (name in self._hidden or leads[kind] >= _SHARE_OF_KEYS * leads.total()) else None
        )

    def _new_column(self, wish: str) -> str:
        self.names.add(name := unused(wish, self.names))
        return name

    def _lay_out_link(self, name: str, target: Table, is_nested: bool) -> None:
        table, word = self._table, _FORM_OF_A_LINK.sub("", name)
        # A link's own name is a guess from the markup, and is needed only to tell two links to one table apart.
        is_only = list(self._kinds.values()).count(self._kinds[name]) == 1
        if not word or (is_only and name in self._hidden and word not in self.names - {name}):
            word = target.name
        if name not in self._several:
            key = self._new_column(f"{word}_url") if name in self._hidden else name
            self._columns[name] = key, self._new_column(f"{word}_{_ADDRESS}")
            table.refers_to[key] = target.name, "url"
        elif not is_nested:
            links = self._link_tables[name] = self._tables.new(f"{table.name}_{word}")
            owner = f"{table.name}_{table.key[0]}"
            links.key = owner, _POSITION
            links.refers_to = {
                owner: (table.name, table.key[0]),
                unused(f"{target.name}_url", [owner]): (target.name, "url"),
            }

    def lay_out(self, table: Table, is_nested: bool = False) -> None:
        self._table = table
        self._kinds = {name: kind for name in self._leads if (kind := self._kind_of(name))}
        for name, kind in self._kinds.items():
            self._lay_out_link(name, self._tables.of_kind[kind], is_nested)
        for name, inner in self._nested.items():
            child = self._tables.new(f"{table.name}_{name}")
            child.key = inner._new_column(f"{table.name}_{table.key[0]}"), inner._new_column(_POSITION)
            child.refers_to[child.key[0]] = table.name, table.key[0]
            inner.lay_out(child, is_nested=True)

    def _references(self, name: str, value: object) -> list[tuple[str | None, str | None]]:
        """Return, for each link, the URL of its record or else its own address."""
        targets = (
            (self._tables.staging.target_of(link) if is_an_address(link) else None, link)
            for link in listed(value)
        )
        pairs = (
            (target.url, None)
            if target and target.kind == self._kinds[name]
            else (None, self._tables.mask(str(link)))
            for target, link in targets
        )
        return list(dict.fromkeys(pairs))

    def _cells(self, name: str, value: object, owner: object) -> Mapping[str, object]:
        """Write what a value puts into other tables, and return what is left for its own."""
        if inner := self._nested.get(name):
            for position, entry in enumerate(_entries_of(value), 1):
                inner.put(dict(zip(inner._table.key, (owner, position), strict=True)) | entry)
            return {}
        references = self._references(name, value) if name in self._kinds else []
        if links := self._link_tables.get(name):
            columns = (*links.key, list(links.refers_to)[1], _ADDRESS)
            for position, reference in enumerate(references, 1):
                self._tables.put(links, dict(zip(columns, (owner, position, *reference), strict=True)))
        if name in self._columns:
            return dict(zip(self._columns[name], next(iter(references), (None, None)), strict=True))
        is_dropped = links or (name in self._hidden and name not in self._kinds)
        return {} if is_dropped else {name: value}

    def put(self, record: Record) -> None:
        row: Record = {}
        for name, value in record.items():
            row |= self._cells(name, value, record[self._table.key[0]])
        self._tables.put(self._table, row)
