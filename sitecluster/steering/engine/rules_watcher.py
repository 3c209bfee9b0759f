"""Rereading the rules file while the crawl runs."""

import logging
from pathlib import Path

from sitecluster.errors import InputError
from sitecluster.files import read_small_text
from sitecluster.steering.policy.rules import Rules
from sitecluster.steering.policy.rules_file import parse_rules

logger = logging.getLogger("sitecluster")


class RulesWatcher:
    """Rereads the rules file, and keeps the last good rules if an edit is broken."""

    def __init__(self, from_settings: Rules, path: Path | None) -> None:
        self._from_settings = from_settings
        self._path = path
        self._read = self._last_seen = self._stamp()
        self.text = read_small_text(path, "rules file") if path else ""
        self.current = from_settings + parse_rules(self.text, path)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat() if self._path else None
        except OSError:
            return None
        return status and (status.st_mtime_ns, status.st_size)

    def reread(self) -> bool:
        """Reread the file if it was edited, and say whether the rules changed. A broken edit is reported, and the old rules stay."""
        stamp, before = self._stamp(), self._last_seen
        self._last_seen = stamp
        # An editor empties the file before it writes it: wait until it has stood still for one look.
        if self._path is None or stamp == self._read or stamp != before:
            return False
        self._read = stamp
        try:
            text = read_small_text(self._path, "rules file")
            self.current, self.text = self._from_settings + parse_rules(text, self._path), text
        except InputError as error:
            logger.error("The old rules stay: %s", error)
            return False
        logger.info("Reread the rules in %s", self._path)
        return True
