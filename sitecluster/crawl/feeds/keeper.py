"""Deciding how each feed is kept whole."""

import logging
import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter, FileFeedStorage, StdoutFeedStorage
from scrapy.utils.misc import load_object

from sitecluster.crawl.boundary import Boundary
from sitecluster.crawl.commands import fail_command
from sitecluster.crawl.compat import export_to, feed_slots
from sitecluster.crawl.feeds.journal import UNSTORED, Journal
from sitecluster.crawl.feeds.local_files import ItemFile, continue_table, spare
from sitecluster.errors import InputError, StateError

logger = logging.getLogger("sitecluster")
# A file in one of these formats is whole after each item, and can be added to.
_ITEM_BY_ITEM = frozenset(("jsonlines", "jsonl", "jl", "csv", "marshal", "pickle"))


def _grows_by_item(options: dict[str, Any]) -> bool:
    return options["format"] in _ITEM_BY_ITEM and not options.get("postprocessing")


def _is_fragile(slot: Any) -> bool:
    """Whether a feed is whole only once it is closed: one document, compressed, or uploaded."""
    if isinstance(slot.storage, StdoutFeedStorage):
        return False
    return not isinstance(slot.storage, FileFeedStorage) or not _grows_by_item(slot.feed_options)


def check_feeds(crawler: Crawler) -> None:
    """Scrapy only logs a feed that it cannot set up, and every page would then be marked done without it."""
    extensions = crawler.settings.getwithbase("EXTENSIONS").items()
    is_enabled = any(order is not None and load_object(name) is FeedExporter for name, order in extensions)
    if crawler.settings["FEEDS"] and is_enabled and crawler.get_extension(FeedExporter) is None:
        raise InputError(
            "a feed in FEEDS cannot be written (Scrapy has logged why), so its items would be lost"
        )


class FeedKeeper:
    """Keeps the user's feeds whole through kills. A page is done only once `flush` has returned."""

    def __init__(self, crawler: Crawler, boundary: Boundary, folder: Path | None) -> None:
        """`folder` is None for a crawl that no command would resume."""
        self._crawler = crawler
        self._boundary = boundary
        self._folder = folder
        self._journal: Journal | None = None
        self._rewritten: set[str] = set()
        self._is_resumed = self._is_finished = False
        self._failures = 0
        crawler.signals.connect(self._open, signals.spider_opened)
        crawler.signals.connect(self._note_stored, signals.feed_slot_closed)
        crawler.signals.connect(self._close, signals.feed_exporter_closed)

    def expect_earlier_items(self) -> None:
        self._is_resumed = True

    def note_finished(self) -> None:
        self._is_finished = True

    def _fail(self, name: object, error: OSError) -> None:
        self._boundary.report("", StateError(f"cannot write the feed {name}: {error.strerror or error}"))

    def _open(self) -> None:
        fragile = list(filter(_is_fragile, feed_slots(self._crawler)))
        if not fragile or self._folder is None:
            return
        try:
            self._journal = Journal(self._folder, self._is_resumed)
            self._journal.note(UNSTORED, False)
            for slot in fragile:
                self._replay(slot, self._journal)
        except Exception as error:
            # Unpickling the user's objects can raise anything.
            self._boundary.report(
                "", StateError(f"cannot use the journal of items in {self._folder}: {error}")
            )
        self._crawler.signals.connect(self._add, signals.item_scraped)

    def _replay(self, slot: Any, journal: Journal) -> None:
        """A feed with the same name is written again whole. One with a new name gets what the old one lacks."""
        template = slot.uri_template
        if journal.recall(f"first {template}") == slot.uri:
            journal.note(f"stored {template}", 0)
        elif (
            self._is_resumed
            and not journal.recall(f"first {template}")
            and not isinstance(slot.storage, FileFeedStorage)
        ):
            logger.warning(
                "The items of earlier runs are not in the %s feed that this run stores", slot.format
            )
        journal.note(f"first {template}", slot.uri)
        self._rewritten.add(template)
        stored = journal.recall(f"stored {template}") or 0
        export_to(self._crawler, template, islice(filter(slot.filter.accepts, journal.items()), stored, None))

    def _add(self, item: Any) -> None:
        assert self._journal
        try:
            self._journal.add(item)
        except OSError as error:
            self._fail("journal", error)

    def open_file(self, path: Path, options: dict[str, Any]) -> IO[bytes]:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._prepare(path, options)
            file = ItemFile(
                path, "w" if options.get("overwrite") else "a", lambda error: self._fail(path, error)
            )
        except OSError as error:
            self._fail(path, error)
            raise
        return cast("IO[bytes]", file)

    def _prepare(self, path: Path, options: dict[str, Any]) -> None:
        journal = None if _grows_by_item(options) else self._journal
        size = path.stat().st_size if path.is_file() else 0
        if journal and (before := journal.recall(f"size {path}")) is not None:
            # The journal gives this crawl's items again.
            if size > before:
                os.truncate(path, before)
            return
        if size and self._is_resumed:
            if options.get("overwrite") or options["batch_item_count"] or not _grows_by_item(options):
                spare(path)
                size = 0
            elif options["format"] == "csv":
                continue_table(path, options)
        if journal:
            journal.note(f"size {path}", size)

    def flush(self) -> None:
        files = [slot.file for slot in feed_slots(self._crawler) if slot.file and not _is_fragile(slot)]
        try:
            for file in filter(None, (*files, self._journal)):
                file.flush()
        except OSError as error:
            self._fail("or its journal", error)

    def _note_stored(self, slot: Any) -> None:
        stats = self._crawler.stats.get_stats()
        self._failures = sum(
            count for name, count in stats.items() if name.startswith("feedexport/failed_count/")
        )
        if self._journal and not self._failures and slot.uri_template in self._rewritten:
            name = f"stored {slot.uri_template}"
            with suppress(InputError):
                self._journal.note(name, (self._journal.recall(name) or 0) + slot.itemcount)

    def _close(self) -> None:
        if self._failures:
            fail_command()
            advice = "; its items are kept, and the same command stores them" if self._journal else ""
            logger.error("A feed could not be stored%s", advice)
        if self._journal:
            with suppress(InputError):
                self._journal.note(UNSTORED, self._failures > 0)
            self._journal.close(is_needed=not self._is_finished or self._failures > 0)
