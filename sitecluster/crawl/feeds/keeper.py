"""Deciding how each feed is kept whole."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FileFeedStorage, StdoutFeedStorage
from scrapy.utils.misc import load_object

from sitecluster.crawl.boundary import Boundary
from sitecluster.crawl.compat import feed_slots, unopened_feeds, withdraw_feeds
from sitecluster.crawl.components import fail_command
from sitecluster.crawl.feeds.journal import UNSTORED, Journal
from sitecluster.crawl.feeds.local_files import ItemFile, continue_table, spare
from sitecluster.crawl.feeds.rewriting import RewrittenFeed, target_of
from sitecluster.errors import InputError, StateError

logger = logging.getLogger("sitecluster")
# A file in one of these formats is whole after each item, and can be added to.
_ITEM_BY_ITEM = frozenset(("jsonlines", "jsonl", "jl", "csv", "marshal", "pickle"))
_CREATE, _OVERWRITE = "xb", "wb"


def _grows_by_item(options: dict[str, Any]) -> bool:
    return options["format"] in _ITEM_BY_ITEM and not options.get("postprocessing")


def _is_local(slot: FeedSlot) -> bool:
    return isinstance(slot.storage, FileFeedStorage)


def _refusal_to_replace(path: str) -> str:
    return (
        f"the feed {path} exists and its mode is 'create', so the items would be lost: move it away, or overwrite "
        "it with -O"
    )


def _is_fragile(slot: FeedSlot) -> bool:
    """Whether a feed is whole only once it is closed: one document, compressed, or uploaded."""
    if isinstance(slot.storage, StdoutFeedStorage):
        return False
    return not _is_local(slot) or not _grows_by_item(slot.feed_options)


def _goes_on(path: Path, write_mode: str, options: dict[str, Any]) -> bool:
    """Ready an earlier run's file to be added to, or else move it aside. Return whether it is added to."""
    goes_on = write_mode != _OVERWRITE and not options["batch_item_count"] and _grows_by_item(options)
    if not goes_on:
        spare(path)
    elif options["format"] == "csv":
        continue_table(path, options)
    return goes_on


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
        self._rewritten: dict[str, RewrittenFeed] = {}
        self._is_resumed = self._is_finished = False
        self._failures = 0
        # Only by then has Scrapy taken the numbers of a resumed job's batches from JOBDIR.
        crawler.signals.connect(self._open, signals.engine_started)
        crawler.signals.connect(self._note_stored, signals.feed_slot_closed)
        crawler.signals.connect(self._close, signals.feed_exporter_closed)

    def expect_earlier_items(self) -> None:
        self._is_resumed = True

    def note_finished(self) -> None:
        self._is_finished = True

    def _fail(self, name: object, error: OSError) -> None:
        self._boundary.report("", StateError(f"cannot write the feed {name}: {error.strerror or error}"))

    async def _open(self) -> None:
        try:
            await self._open_feeds(feed_slots(self._crawler))
        except Exception as error:
            # Unpickling the user's objects can raise anything.
            is_ours = isinstance(error, InputError)
            cause = str(error) if is_ours else f"cannot use the journal of items in {self._folder}: {error}"
            withdraw_feeds(self._crawler)
            self._boundary.report("", StateError(cause))

    async def _open_feeds(self, slots: list[FeedSlot]) -> None:
        if unopened := unopened_feeds(self._crawler):
            raise InputError(f"the feed {unopened[0]} cannot be opened (Scrapy has logged why)")
        created = [slot for slot in slots if getattr(slot.storage, "write_mode", None) == _CREATE]
        fragile = list(filter(_is_fragile, slots))
        if self._folder and (fragile or created):
            self._journal = Journal(self._folder, self._is_resumed)
        for slot in created:
            if self._is_in_the_way(Path(target_of(slot))):
                raise InputError(_refusal_to_replace(target_of(slot)))
        if self._journal and fragile:
            await self._rewrite(fragile, self._journal)

    async def _rewrite(self, slots: list[FeedSlot], journal: Journal) -> None:
        for slot in slots:
            if self._is_resumed and not journal.is_continued and not _is_local(slot):
                logger.warning(
                    "The items of earlier runs are not in the %s feed that this run stores", slot.format
                )
            feed = self._rewritten[slot.uri_template] = RewrittenFeed(self._crawler, slot, journal)
            await feed.replay()
        self._crawler.signals.connect(self._add, signals.item_scraped)

    def _is_in_the_way(self, path: Path) -> bool:
        """Whether a file exists that this crawl did not create."""
        return path.exists() and not (self._journal and self._journal.recall(f"size {path}") is not None)

    def _add(self, item: Any) -> None:
        assert self._journal
        for feed in self._rewritten.values():
            feed.expect(item)
        try:
            self._journal.add(item)
        except OSError as error:
            self._fail("journal", error)

    def open_file(self, path: Path, write_mode: str, options: dict[str, Any]) -> IO[bytes]:
        try:
            if write_mode == _CREATE and self._is_in_the_way(path):
                self._boundary.report("", StateError(_refusal_to_replace(str(path))))
                raise FileExistsError(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            self._prepare(path, write_mode, options)
            file = ItemFile(
                path, "w" if write_mode == _OVERWRITE else "a", lambda error: self._fail(path, error)
            )
        except OSError as error:
            self._fail(path, error)
            raise
        return cast("IO[bytes]", file)

    def _prepare(self, path: Path, write_mode: str, options: dict[str, Any]) -> None:
        """Leave in a file only what this run is to write after, and note where that ends."""
        journal, is_rewritten = self._journal, not _grows_by_item(options)
        size = path.stat().st_size if path.is_file() else 0
        if journal and is_rewritten and (before := journal.recall(f"size {path}")) is not None:
            # The journal gives this crawl's items again.
            if size > before:
                os.truncate(path, before)
            return
        if size and self._is_resumed and not _goes_on(path, write_mode, options):
            size = 0
        if journal and (is_rewritten or write_mode == _CREATE):
            journal.note(f"size {path}", size)

    def flush(self) -> None:
        files = [slot.file for slot in feed_slots(self._crawler) if slot.file and not _is_fragile(slot)]
        try:
            for file in filter(None, (*files, self._journal)):
                file.flush()
        except OSError as error:
            self._fail("or its journal", error)

    def _note_stored(self, slot: FeedSlot) -> None:
        """Scrapy sends the signal whether or not it could store the slot, and counts a failure just before."""
        stats = self._crawler.stats.get_stats()
        self._failures = sum(
            count for name, count in stats.items() if name.startswith("feedexport/failed_count/")
        )
        if not self._failures and (feed := self._rewritten.get(slot.uri_template)):
            with suppress(InputError):
                feed.note_stored(slot)

    def _close(self) -> None:
        for slot in feed_slots(self._crawler):
            if feed := self._rewritten.get(slot.uri_template):
                feed.note_last(slot)
        short = [feed for feed in self._rewritten.values() if feed.missing and not self._boundary.failure]
        if self._failures:
            advice = "; its items are kept, and the same command stores them" if self._rewritten else ""
            logger.error("A feed could not be stored%s", advice)
        if self._failures or short:
            fail_command()
        if self._journal:
            self._close_journal(self._journal, short)

    def _close_journal(self, journal: Journal, short: list[RewrittenFeed]) -> None:
        for feed in () if self._failures else short:
            logger.error(
                "The feed %s lacks %d of its items. They are kept in %s",
                feed.name,
                feed.missing,
                journal.path,
            )
        if not self._boundary.failure:
            with suppress(InputError):
                journal.note(UNSTORED, bool(self._failures and self._rewritten))
        journal.close(is_needed=bool(not self._is_finished or self._failures or short))
