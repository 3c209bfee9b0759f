"""From the table of entities to a table for each kind, with what lists and sub-pages add to its records."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from sitecluster.output.database.joining import Joiner
from sitecluster.output.database.kinds import Kind, parents_of
from sitecluster.output.database.splitting import Splitter, Table, Tables
from sitecluster.output.database.staging import Target
from sitecluster.records.entities import Row
from sitecluster.records.naming import unused
from sitecluster.records.wrapper import Record
from sitecluster.urls.parsing import is_an_address

_LOOKED_AT = 500
_OWN_LINKS = _PARENT, _LINK = "_parent", "_link"


class Builder:
    """`add` the rows, `offer` those of other lists, and `finish`."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._staging = tables, tables.staging
        self._kinds: dict[str, Kind] = {}

    def add(self, rows: Iterable[Row], record_of: Callable[[Row], Record], names: Mapping[str, str]) -> None:
        """`names` are those of the templates."""
        for row in rows:
            name = row.wrapper.kind or row.wrapper.template
            kind = self._kinds.setdefault(name, Kind(names.get(row.template) or row.wrapper.name))
            self._staging.put(name, record := record_of(kind.add(row)))
            if not row.wrapper.rows:
                self._staging.add_entity(row.url, Target(name, record["url"]))

    def offer(self, shelf: str, rows: Iterable[Record]) -> None:
        """Offer the values of a list's rows to the entities that they link to."""
        for row in rows:
            if is_an_address(row.get("url")) and (target := self._staging.target_of(row["url"])):
                self._staging.put(f"offer {shelf}", row, target.url)

    def _parent_of(self, record: Record, kind: str) -> str | None:
        parents = map(self._staging.target_of, parents_of(record.get("page") or record["url"]))
        return next((parent.url for parent in parents if parent and parent.kind != kind), None)

    def _are_sub_pages(self, kind: str) -> bool:
        """Whether a kind's pages mostly stand under other entities' URLs, one under each."""
        sample = list(islice(self._staging.on(kind), _LOOKED_AT))
        parents = list(filter(None, (self._parent_of(record, kind) for record in sample)))
        return not self._kinds[kind].has_rows and len(sample) / 2 < len(set(parents)) == len(parents)

    def _needs_a_table(self, kind: str) -> bool:
        """Offer a kind's values to the entities that it is a list or the sub-pages of. Return whether any are left."""
        hidden = self._kinds[kind].hidden_links
        shown = (
            {name: record[name] for name in record if name not in hidden} for record in self._staging.on(kind)
        )
        if not self._are_sub_pages(kind):
            self.offer(kind, shown if self._kinds[kind].has_rows else ())
            return True
        has_orphans = False
        for record in shown:
            self._staging.put(f"offer {kind}", record, parent := self._parent_of(record, kind))
            has_orphans |= parent is None
        return has_orphans

    def _fill(self, table: Table, kind: str) -> None:
        splitter = Splitter(self._tables, {*self._kinds[kind].hidden_links, *_OWN_LINKS})
        for record in Joiner(self._staging, kind):
            # A record refers to the entity that its page stands under, and a row to the one that it links to.
            record |= {
                _PARENT: self._parent_of(record, kind),
                _LINK: record["url"] if "page" in record else None,
            }
            self._staging.put(f"joined {kind}", record)
            splitter.survey(record)
        table.key = (unused("id", splitter.names) if self._staging.has_repeats(kind, "url") else "url",)
        splitter.lay_out(table)
        for number, record in enumerate(self._staging.on(f"joined {kind}"), 1):
            splitter.put({table.key[0]: number} | record)

    def finish(self) -> None:
        largest = sorted(self._kinds, key=lambda kind: -self._kinds[kind].count)
        for kind in filter(self._needs_a_table, largest):
            self._tables.of_kind[kind] = self._tables.new(self._kinds[kind].name)
        for kind, table in self._tables.of_kind.items():
            self._fill(table, kind)
