"""The Scrapy adapters. The crawl itself is in `frontier`."""
