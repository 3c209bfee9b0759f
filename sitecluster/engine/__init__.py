"""A crawl without Scrapy: the gate that its own requests pass, and the login that they carry."""
