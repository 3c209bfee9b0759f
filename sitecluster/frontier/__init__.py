"""A crawl without Scrapy: its queue, its state, and the loop that the policies steer."""
