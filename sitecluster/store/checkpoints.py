"""Copying SQLite's write-ahead log into its file in a thread, since waiting for the disk would stall the event loop."""

import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

_SECONDS = 0.25


class Checkpointer:
    def __init__(self, path: Path) -> None:
        self._has_ended = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(path,), daemon=True)
        self._thread.start()

    def _run(self, path: Path) -> None:
        # The crawl's own connection meets the same trouble, and names it.
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, isolation_level=None)) as db:
            while not self._has_ended.wait(_SECONDS):
                db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def stop(self) -> None:
        self._has_ended.set()
        self._thread.join()
