"""The kinds of record in a table of entities, and what their tables are called."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from sitecluster.records.entities import Row
from sitecluster.records.wrapper import Field, Wrapper
from sitecluster.urls.forms import shortened, without_index_file
from sitecluster.urls.parsing import split_url

_LOOKED_AT = 200


def _with_links_shown(fields: list[Field], hidden: set[str]) -> list[Field]:
    hidden.update(link.name for link in fields if link.is_hidden and link.type == "link")
    return [
        replace(f, is_hidden=f.is_hidden and f.type != "link", fields=_with_links_shown(f.fields, hidden))
        for f in fields
    ]


def parents_of(url: str) -> list[str]:
    """Return the URLs of the pages that one may be a sub-page of."""
    return [shorter.text for shorter in shortened(split_url(without_index_file(url)))]


@dataclass
class Kind:
    """The records that share a table."""

    fallback: str
    """The name of its first template."""
    count: int = 0
    has_rows: bool = False
    hidden_links: set[str] = field(default_factory=set)
    """The columns of links that only a key is made of."""
    _paths: list[tuple[str, ...]] = field(default_factory=list)
    _wrappers: dict[int, Wrapper] = field(default_factory=dict)

    def add(self, row: Row) -> Row:
        """Return the row with a wrapper that also shows its links."""
        self.count, self.has_rows = self.count + 1, self.has_rows or bool(row.wrapper.rows)
        if len(self._paths) < _LOOKED_AT:
            self._paths.append(split_url(without_index_file(row.url)).segments)
        if id(row.wrapper) not in self._wrappers:
            fields = _with_links_shown(row.wrapper.fields, self.hidden_links)
            self._wrappers[id(row.wrapper)] = replace(row.wrapper, fields=fields)
        return row._replace(wrapper=self._wrappers[id(row.wrapper)])

    @property
    def name(self) -> str:
        """The folder that its pages stand in, as `topic` in /forum/printers/topic/115/reply, or else its template's name."""
        if self.has_rows:
            return self.fallback
        steps = [set(step) for step in zip(*self._paths, strict=False)]
        varying = [at for at, step in enumerate(steps) if len(step) > 1]
        fixed = (
            PurePosixPath(min(step)).stem
            for step in steps[: max(varying, default=None)][::-1]
            if len(step) == 1
        )
        words = (word for word in fixed if re.fullmatch(r"[^\W\d_][^\W\d]{2,}(?:-\w+)*", word))
        return next(words, self.fallback)
