"""The spider behind `sitecluster hubs`: it only samples a site's search."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitecluster.addon.search.web import BUDGET_PRIORITY, BudgetMiddleware, ScrapyWeb, wishes_of
from sitecluster.addon.spider import POLITE_SETTINGS, start_with
from sitecluster.crawl.access import Access
from sitecluster.crawl.browser import configure_browser
from sitecluster.crawl.gate import install_gate
from sitecluster.errors import InputError
from sitecluster.inputs.keywords import read_keywords
from sitecluster.inputs.sites import full_url
from sitecluster.search.harvest.searcher import Searcher
from sitecluster.search.web import SearchStopped
from sitecluster.steering.config import read_config


class HubSpider(Spider):
    name = "hubs"
    sitecluster_is_own = True
    url: str
    method: str
    access: Access
    searcher: Searcher
    sitecluster_web: ScrapyWeb
    problem = ""

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.setdict(POLITE_SETTINGS, "command")

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.access = Access.of(crawler)
        [spider.url] = start_with(spider.access, [full_url(spider.url)])
        spider.access.mask_the_log()
        install_gate(crawler.settings)
        config = read_config(crawler.settings)
        keywords = read_keywords(config.keywords_file)
        spider.sitecluster_web = ScrapyWeb(crawler, config, spider.url)
        spider.searcher = Searcher(spider.sitecluster_web, wishes_of(config, spider.method), keywords)
        crawler.settings.setdefault_in_component_priority_dict(
            "DOWNLOADER_MIDDLEWARES", BudgetMiddleware, BUDGET_PRIORITY
        )
        if config.browser:
            configure_browser(crawler.settings, config.browser_path)
        return spider

    async def start(self) -> AsyncIterator[Any]:
        try:
            await self.searcher.sample(self.url)
        except (SearchStopped, InputError) as stop:
            self.problem = str(stop)
        return
        yield
