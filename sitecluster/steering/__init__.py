"""A crawl without Scrapy and without features: its policy, queue, checks and account."""
