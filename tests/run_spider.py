"""Runs one spider from an unguarded script, as users do, and writes its items and stats."""

import json
import sys
from pathlib import Path

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess, CrawlerProcess
from scrapy.utils.misc import load_object

name, url, settings, result = sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), Path(sys.argv[4])
process = (CrawlerProcess if settings.get("TWISTED_REACTOR_ENABLED", True) else AsyncCrawlerProcess)(settings)
crawler = process.create_crawler(load_object(name if "." in name else f"tests.spiders.{name}"))
items = []


def keep(item):
    items.append(ItemAdapter(item).asdict())


crawler.signals.connect(keep, signals.item_scraped)
process.crawl(crawler, start_urls=url.split())
process.start()
result.write_text(json.dumps({"items": items, "stats": crawler.stats.get_stats()}, default=str))
