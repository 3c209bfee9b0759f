"""A feed's local file: written item by item, and spared or continued on a resume."""

import csv
import io
import logging
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

logger = logging.getLogger("sitecluster")


class ItemFile(io.FileIO):
    """It has no buffer, so a kill cannot tear an item. It tells of a write that failed, which Scrapy only logs."""

    def __init__(self, path: Path, mode: str, on_failure: Callable[[OSError], None]) -> None:
        super().__init__(path, mode)
        self._on_failure = on_failure

    def write(self, data: Any) -> int:
        whole, written = memoryview(data).cast("B"), 0
        try:
            while written < len(whole):
                written += super().write(whole[written:])
        except OSError as error:
            with suppress(OSError):
                self.truncate(self.seek(-written, io.SEEK_CUR))
            self._on_failure(error)
            raise
        return written


def spare(path: Path) -> None:
    """Move a feed aside. It holds the items of earlier runs, which are not fetched again."""
    names = (path.with_name(f"{path.stem}.earlier-{number}{path.suffix}") for number in count(1))
    spared = path.rename(next(name for name in names if not name.exists()))
    logger.warning("The feed %s is written anew, so its earlier items are now in %s", path, spared)


def continue_table(path: Path, options: dict[str, Any]) -> None:
    """Have a CSV feed go on under the header that it has."""
    export = options["item_export_kwargs"] = dict(options["item_export_kwargs"])
    if not options["fields"] and export.get("include_headers_line", True):
        dialect = {name: export[name] for name in ("dialect", "delimiter", "quotechar") if name in export}
        with path.open(encoding=options["encoding"] or "utf-8", errors="replace", newline="") as file:
            options["fields"] = next(csv.reader(file, **dialect))
    export["include_headers_line"] = False
