"""The one line that a project adds."""

from functools import partial

from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from sitecluster.addon.features import check_files
from sitecluster.crawl.compat import check_scrapy
from sitecluster.crawl.components import is_only_looking, refusing_to_start
from sitecluster.crawl.cut_off import CutOffMiddleware
from sitecluster.crawl.feeds.storage import use_own_file_storage
from sitecluster.crawl.gate import install_gate
from sitecluster.crawl.middlewares import CallbackMiddleware, CollectorMiddleware, LinkMiddleware
from sitecluster.crawl.pipeline import TemplatePipeline
from sitecluster.crawl.repeats import RepeatMiddleware, order_for_repeats
from sitecluster.crawl.scheduler import Scheduler
from sitecluster.crawl.shared_pace import SharedPaceMiddleware
from sitecluster.crawl.switches import SwitchMiddleware
from sitecluster.crawl.user_components import REPLACED_SCHEDULER, uses_redis
from sitecluster.steering.config import Config, read_config

_ADDON_PRIORITY = 15
_LINK_ORDER = 10
# Nearer to the spider than all of Scrapy's middlewares, and behind only the one that drops repeats.
_CALLBACK_ORDER = 1090


class Addon:
    """Installs sitecluster: `ADDONS = {"sitecluster.Addon": 500}`. docs/settings.md has its settings."""

    def update_settings(self, settings: BaseSettings) -> None:
        if is_only_looking():
            if load_object(settings["SCHEDULER"]) is Scheduler:
                settings.set("SCHEDULER", StockScheduler, settings.getpriority("SCHEDULER") or 0)
            return
        with refusing_to_start():
            check_scrapy()
            check_files(config := read_config(settings))
            _install(settings, config)


def _install(settings: BaseSettings, config: Config) -> None:
    downloader = partial(settings.setdefault_in_component_priority_dict, "DOWNLOADER_MIDDLEWARES")
    spider = partial(settings.setdefault_in_component_priority_dict, "SPIDER_MIDDLEWARES")
    use_own_file_storage(settings)
    install_gate(settings)
    # Above the cookie jar, which so gets only the cookies that switch nothing.
    downloader(SwitchMiddleware, 710)
    # Below retries, redirects and decompression, so that only final responses are seen.
    downloader(CollectorMiddleware, 540)
    if config.mode.steers and settings.getbool("RETRY_ENABLED"):
        # Beside Scrapy's retries, and so after decompression.
        downloader(CutOffMiddleware, 549)
    # Next to the engine, so that requests are seen as the scheduler will get them.
    spider(LinkMiddleware, _LINK_ORDER)
    spider(CallbackMiddleware, _CALLBACK_ORDER)
    if (order := order_for_repeats(settings)) > _LINK_ORDER:
        spider(RepeatMiddleware, order)
    # First, so that a stamp is there for the user's pipelines.
    settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", TemplatePipeline, 1)
    if load_object(settings["SCHEDULER"]) is not Scheduler:
        settings.set(REPLACED_SCHEDULER, settings["SCHEDULER"], "addon")
        settings.set("SCHEDULER", Scheduler, max(settings.getpriority("SCHEDULER") or 0, _ADDON_PRIORITY))
    if uses_redis(settings) and config.shares_limits:
        # Behind the cache, since an answer from there is no load on the site.
        downloader(SharedPaceMiddleware, 990)
    if config.search:
        from sitecluster.addon.search.web import BUDGET_PRIORITY, BudgetMiddleware

        downloader(BudgetMiddleware, BUDGET_PRIORITY)
    if config.browser:
        from sitecluster.crawl.browser import configure_browser
        from sitecluster.crawl.rendering import RenderingMiddleware

        configure_browser(settings, config.browser_path)
        # Between retries and the collector, which so sees only the answer that counts.
        downloader(RenderingMiddleware, 545)
