"""A crawl without Scrapy: its loop, one fetch, the gate, its settings and reclustering."""
