"""The item pipeline that records which templates yield items."""

import logging
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler

from sitecluster.crawl.components import ScrapyComponent
from sitecluster.crawl.extension import CrawlExtension

logger = logging.getLogger("sitecluster")


class TemplatePipeline(ScrapyComponent):
    """Credits each item to its page, and stamps it if the user asked for that."""

    def __init__(self, crawler: Crawler) -> None:
        self._extension = CrawlExtension.of(crawler)
        self._unstampable: set[type] = set()

    def process_item(self, item: Any) -> Any:
        extension = self._extension
        lease = extension.in_flight.take_source(item)
        if not is_item(item):
            return item
        with extension.boundary.around("recording an item"):
            adapter, flight = ItemAdapter(item), extension.crawl.flights.get(lease) if lease else None
            if lease and flight:
                extension.crawl.credit(lease, adapter.asdict() if flight.kept_page else dict(adapter))
            if extension.config.stamp_field:
                self._stamp(adapter, extension.config.stamp_field, flight.visit.template if flight else None)
        return item

    def _stamp(self, adapter: ItemAdapter, field: str, template: str | None) -> None:
        try:
            adapter[field] = template
        except (KeyError, AttributeError, TypeError, ValueError):
            kind = type(adapter.item)
            if kind not in self._unstampable:
                self._unstampable.add(kind)
                logger.warning("Cannot stamp %s items: they have no writable field %r", kind.__name__, field)
