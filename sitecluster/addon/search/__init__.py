"""Search through Scrapy's downloader."""
