"""The item pipeline that records which templates yield items."""

import logging
from typing import Any, Self

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler

from sitecluster.crawl.session import Session

logger = logging.getLogger("sitecluster")


class TemplatePipeline:
    def __init__(self, crawler: Crawler) -> None:
        self._session = Session.of(crawler)
        self._unstampable: set[type] = set()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        session = self._session
        fetch = session.item_sources.pop(id(item), None)
        if not is_item(item):
            return item
        with session.guard("recording an item"):
            adapter = ItemAdapter(item)
            if fetch:
                session.counts["items"] += 1
                session.observer.see_item(fetch, adapter.asdict() if fetch.page else dict(adapter))
            if session.config.stamp_field:
                self._stamp(adapter, session.config.stamp_field, fetch.visit.template if fetch else None)
        return item

    def _stamp(self, adapter: ItemAdapter, field: str, template: str | None) -> None:
        try:
            adapter[field] = template
        except (KeyError, AttributeError, TypeError, ValueError):
            kind = type(adapter.item)
            if kind not in self._unstampable:
                self._unstampable.add(kind)
                logger.warning("Cannot stamp %s items: they have no writable field %r", kind.__name__, field)
