"""Adding to an entity what only a list or one of its sub-pages shows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from sitecluster.output.database.staging import Staging
from sitecluster.page.json import listed
from sitecluster.records.naming import RESERVED, unused
from sitecluster.records.slots.told import letters_of
from sitecluster.records.wrapper import Record

# A list may cut a text short, so only its start is looked for.
_COMPARED_LETTERS = 40
# A shorter value stands within other values by chance.
_FEWEST_LETTERS = 5
# A schedule may have a few talks twice.
_SHARE_WITH_SEVERAL = 0.25
Source = tuple[str, str]
"""A shelf, and one of its columns."""


def _letters(value: object) -> str:
    return letters_of("".join(map(str, listed(value))))


def _stands_in(letters: str, texts: Collection[str]) -> bool:
    start = letters[:_COMPARED_LETTERS]
    return letters in texts or (len(start) >= _FEWEST_LETTERS and any(start in text for text in texts))


class Joiner:
    """Compares the values that others have for one kind's records with those that the records have themselves."""

    def __init__(self, staging: Staging, kind: str) -> None:
        self._staging, self._kind = staging, kind
        self._seen, self._known, self._several = Counter[Source](), Counter[Source](), Counter[Source]()
        self._equals: dict[Source, Counter[str]] = defaultdict(Counter)
        self._unlike: dict[Source, Counter[str]] = defaultdict(Counter)
        names: dict[str, None] = {}
        for record in staging.on(kind):
            names |= dict.fromkeys(record)
            self._compare(record)
        self._names: dict[Source, str] = {}
        # Rows that say several things of one entity are of something else, such as its posts.
        others = {s[0] for s, count in self._several.items() if count > _SHARE_WITH_SEVERAL * self._seen[s]}
        for source in self._seen:
            if source[0] not in others and (name := self._name_for(source, names)):
                self._names[source], names[name] = name, None

    def _offered(self, record: Record) -> Iterator[tuple[Source, object]]:
        for shelf, values in self._staging.owned_by(record["url"]):
            yield from (
                ((shelf, name), v) for name, v in values.items() if name not in RESERVED and listed(v)
            )

    def _compare(self, record: Record) -> None:
        offered: dict[Source, set[str]] = defaultdict(set)
        for source, value in self._offered(record):
            offered[source].add(_letters(value))
        own = {name: letters for name, value in record.items() if offered and (letters := _letters(value))}
        for source, values in offered.items():
            self._seen[source] += 1
            self._several[source] += len(values) > 1
            self._known[source] += all(_stands_in(letters, own.values()) for letters in values)
            for name, letters in own.items():
                (self._equals if letters in values else self._unlike)[source][name] += 1

    def _name_for(self, source: Source, names: dict[str, None]) -> str:
        """Return the column that a source fills: one that it agrees with, or else a new one unless it says nothing new."""
        for name, count in self._equals[source].most_common(1):
            if count > self._unlike[source][name] and name not in RESERVED:
                return name
        return "" if 2 * self._known[source] > self._seen[source] else unused(source[1], names)

    def __iter__(self) -> Iterator[Record]:
        """Yield the kind's records. Where lists give an entity several values for a column, it has them all."""
        for record in self._staging.on(self._kind):
            added: dict[str, dict[str, object]] = {name: {} for name in self._names.values()}
            for source, value in self._offered(record):
                if source in self._names:
                    added[self._names[source]][str(value)] = value
            for name, values in added.items():
                if not listed(record.get(name)):
                    record[name] = (
                        list(values.values()) if len(values) > 1 else next(iter(values.values()), None)
                    )
            yield record
