"""The real `Crawl` on a recorded or generated site, with no network and no Scrapy."""
