"""scrapy crawl site -a url=https://example.com/"""

from sitecluster.addon import spider


class SiteSpider(spider.SiteSpider):
    """The spider behind `sitecluster crawl`, listed here so that Scrapy finds it."""
