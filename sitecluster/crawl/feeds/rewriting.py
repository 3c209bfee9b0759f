"""Writing a feed again from the journal, and counting what it is seen to hold."""

import logging
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedSlot, FileFeedStorage, ItemFilter
from scrapy.utils.misc import build_from_crawler, load_object

from sitecluster.crawl.compat import export_to, unfit_scrapy
from sitecluster.crawl.feeds.journal import Journal

logger = logging.getLogger("sitecluster")


def target_of(slot: FeedSlot) -> str:
    """Return the path or URI that a slot writes to."""
    return str(Path(slot.storage.path)) if isinstance(slot.storage, FileFeedStorage) else slot.uri


class RewrittenFeed:
    """One feed that is whole only once it is stored. Its positions count the entries of all runs and batches."""

    def __init__(self, crawler: Crawler, first: FeedSlot, journal: Journal) -> None:
        self._crawler = crawler
        self._first = first
        self._journal = journal
        self._stored_note = f"stored {first.uri_template}"
        processor = first.feed_options.get("item_processor")
        self._processor = load_object(processor) if processor else None
        # The user's own filter or processor may have a memory, so only Scrapy may show it an item.
        self._is_predictable = type(first.filter) is ItemFilter and not processor
        self._start = self._stored = self._expected = 0
        self._stored_batches: dict[int, int] = {}

    @property
    def name(self) -> str:
        return self._first.uri_template

    @property
    def missing(self) -> int:
        """The number of entries that the feed was given, and that no stored batch was seen to hold."""
        return max(self._expected - self._stored, 0)

    async def replay(self) -> None:
        """Write the items of earlier runs. A target of theirs is written again whole; a new one gets the rest."""
        self._start, rest = self._items_from(self._rewind())
        self._stored = self._expected = self._start
        self._journal.note(self._stored_note, self._start)
        self._journal.note(f"start {target_of(self._first)}", self._start)
        slots: set[FeedSlot] = set()
        async for slot, error in export_to(self._crawler, self.name, map(self.expect, rest)):
            slots.add(slot)
            if error:
                self._expected -= self._is_predictable
                logger.error("An item of an earlier run does not fit the feed %s: %s", self.name, error)
        taken, given = sum(slot.itemcount for slot in slots), self._expected - self._start
        if taken < given:
            raise unfit_scrapy(f"wrote {taken} of the {given} items of earlier runs to the feed {self.name}")
        self._expected = self._start + taken

    def _rewind(self) -> int:
        """Return the position at which this run's first batch begins."""
        slot = self._first
        start: int | None = self._journal.recall(f"start {target_of(slot)}")
        is_uploaded = not isinstance(slot.storage, FileFeedStorage)
        mode = slot.feed_options.get("mode")
        if start is None or (is_uploaded and mode == "append"):
            return self._journal.recall(self._stored_note) or 0
        if is_uploaded and mode == "create":
            # It was this crawl that created the target.
            slot.feed_options.update(mode="overwrite", overwrite=True)
            storage: Any = type(slot.storage)
            slot.storage = build_from_crawler(
                storage, self._crawler, slot.uri, feed_options=slot.feed_options
            )
        return start

    def _items_from(self, position: int) -> tuple[int, Iterator[Any]]:
        """Return the items that have an entry at or after a position, and the position of the first entry."""
        passed, items = 0, self._journal.items()
        while passed < position and (item := next(items, None)) is not None:
            if self._first.filter.accepts(item):
                entries = len(list(self._processor(item))) if self._processor else 1
                if passed + entries > position:
                    return passed, chain([item], items)
                passed += entries
        return passed, items

    def expect(self, item: Any) -> Any:
        """Count an item that Scrapy is to write, and return it."""
        self._expected += self._is_predictable and self._first.filter.accepts(item)
        return item

    def note_stored(self, slot: FeedSlot) -> None:
        batch_size = slot.feed_options["batch_item_count"] or 0
        start = self._start + (slot.batch_id - self._first.batch_id) * batch_size
        self._journal.note(f"start {target_of(slot)}", start)
        self._stored_batches[start] = slot.itemcount
        # Uploads can end in any order.
        while entries := self._stored_batches.pop(self._stored, 0):
            self._stored += entries
        self._journal.note(self._stored_note, self._stored)

    def note_last(self, slot: FeedSlot) -> None:
        """Expect what Scrapy itself has counted, up to the feed's last batch."""
        before = (slot.batch_id - self._first.batch_id) * (slot.feed_options["batch_item_count"] or 0)
        self._expected = max(self._expected, self._start + before + slot.itemcount)
