"""The storage that takes the place of Scrapy's for local feeds."""

from pathlib import Path
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions.feedexport import FileFeedStorage
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from sitecluster.crawl.compat import unfit_scrapy
from sitecluster.crawl.extension import CrawlExtension


def use_own_file_storage(settings: BaseSettings) -> None:
    storages = settings.getwithbase("FEED_STORAGES")
    stock = [
        name for name in ("", "file") if storages.get(name) and load_object(storages[name]) is FileFeedStorage
    ]
    combined = settings.getdict("FEED_STORAGES") | dict.fromkeys(stock, KeptFileStorage)
    settings.set("FEED_STORAGES", combined, settings.getpriority("FEED_STORAGES") or "addon")


class KeptFileStorage(FileFeedStorage):
    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._options = feed_options or {}
        if self.write_mode not in ("ab", "wb", "xb"):
            raise unfit_scrapy(f"opens the feed {uri} in the mode {self.write_mode!r}, which is new")

    def open(self, spider: Spider) -> IO[bytes]:
        feeds = CrawlExtension.of(spider.crawler).feeds
        return feeds.open_file(Path(self.path), self.write_mode, self._options)


# Scrapy names its `feedexport/` stats after the class.
KeptFileStorage.__name__ = FileFeedStorage.__name__
