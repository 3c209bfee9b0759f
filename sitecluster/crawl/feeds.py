"""Feeds: flushing them before a page counts as done, and sparing their items on a resume."""

import logging
import os
from itertools import count
from pathlib import Path

from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitecluster.crawl.compat import feed_slots

logger = logging.getLogger("sitecluster")


def flush_feeds(crawler: Crawler) -> None:
    """A page must not be marked done while its items are only in a feed's buffer."""
    for slot in feed_slots(crawler):
        if slot.file and not slot.file.closed:
            slot.file.flush()


def spare_overwritten_feeds(settings: BaseSettings) -> None:
    """A resumed run with -O would wipe the items of the runs before it, which are not fetched again."""
    for uri, options in settings.getdict("FEEDS").items():
        path = Path(str(uri).removeprefix("file://"))
        if options.get("overwrite") and os.path.isfile(path) and path.stat().st_size:
            names = (path.with_name(f"{path.stem}.earlier-{number}{path.suffix}") for number in count(1))
            spared = path.rename(next(name for name in names if not name.exists()))
            logger.warning("The feed %s is overwritten, so its earlier items are now in %s", path, spared)
