"""A crawl's folder, read from Python."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from sitecluster.api.records import Records
from sitecluster.errors import InputError
from sitecluster.files import read_small_text
from sitecluster.model.model import Model
from sitecluster.steering.checks.coverage import Coverage

if TYPE_CHECKING:
    import pyarrow


def _lines_of(path: Path) -> Records:
    try:
        with path.open("rb") as lines:
            return Records(json.loads(line) for line in lines if line.strip())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


@dataclass
class Run:
    """The results of a crawl, be it one of `scrape`, of the command or of your own spider."""

    folder: Path

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Run:
        path = Path(folder).expanduser()
        if not any((path / name).is_file() for name in ("coverage.json", "model.json")):
            raise InputError(
                f"{path} holds no crawl's results; name the folder that --out or SITECLUSTER_DIR named"
            )
        return cls(path)

    @cached_property
    def model(self) -> Model:
        """The site's templates and URL patterns."""
        return Model.load(self.folder / "model.json")

    @cached_property
    def coverage(self) -> Coverage:
        """Whether the crawl is complete, and what it left: the contents of coverage.json."""
        path = self.folder / "coverage.json"
        try:
            return Coverage.from_json(json.loads(read_small_text(path, "account")))
        except (LookupError, TypeError, json.JSONDecodeError) as error:
            raise InputError(f"{path} is damaged: {error}") from None

    def records(self) -> Records:
        """Of a crawl that is running or was killed, those so far. If it wrote none, those of the pages that it kept."""
        from sitecluster.api.extracting import has_written_records, records_of_crawl

        path = self.folder / "records.jsonl"
        return (
            _lines_of(path)
            if path.is_file() and has_written_records(self.folder)
            else records_of_crawl(self.folder)
        )

    def columns(self) -> Records:
        """Every column of the wanted pages, the best first: its id, name, label, type, fill and a few values."""
        from sitecluster.api.extracting import table_in

        with table_in(self.folder, is_changed=True) as table:
            return Records(table.columns())

    def changes(self) -> Records:
        """What the last refresh found added, changed or removed."""
        path = self.folder / "changes.jsonl"
        if not path.is_file():
            raise InputError(f"{self.folder} holds no refresh; crawl twice with refresh=True in one folder")
        return _lines_of(path)

    def to_arrow(self) -> pyarrow.Table:
        """The records as a typed table."""
        return self.records().to_arrow()

    def tables(self) -> dict[str, pyarrow.Table]:
        """The site as related tables, by name: one for each kind of entity, for its nested records and for its links."""
        from sitecluster.api.extracting import table_in
        from sitecluster.records.writing import arrow_table

        with table_in(self.folder) as table, table.related() as tables:
            return {name: arrow_table(tables.rows(found)) for name, found in tables.items()}

    def _repr_html_(self) -> str:
        said = "".join(f"<p>{escape(text)}</p>" for text in (self.coverage.sentence, *self.coverage.doubts))
        return said + (self.records()._repr_html_() if (self.folder / "records.jsonl").is_file() else "")
