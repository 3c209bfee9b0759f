"""Running a spider from a command, with errors as one line."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from sitecluster.cli.console import progress, secrets
from sitecluster.errors import InputError

if TYPE_CHECKING:
    from scrapy import Spider
    from scrapy.crawler import Crawler

Command = TypeVar("Command", bound=Callable[..., Any])

setting_option = click.option(
    "-s",
    "--set",
    "overrides",
    metavar="NAME=VALUE",
    multiple=True,
    help="Set any Scrapy or sitecluster setting.",
)
browser_option = click.option(
    "--browser", is_flag=True, help="Render pages in a browser (the playwright extra)."
)


def login_options(command: Command) -> Command:
    for option in (
        click.option(
            "--header", metavar="'Name: value'", multiple=True, help="Send this header to the site."
        ),
        click.option(
            "--cookies", metavar="FILE", help="A browser's cookies.txt, or Playwright's storage state."
        ),
        click.option("--cookie", metavar="NAME=VALUE", multiple=True, help="Send this cookie to the site."),
    ):
        command = option(command)
    return command


_QUIET = {"LOG_LEVEL": "WARNING", "LOG_FORMAT": "%(levelname)s: %(message)s"}


def _is_for_the_user(record: logging.LogRecord) -> bool:
    """Scrapy logs each failed download with a traceback. The command sums them up instead."""
    return not record.name.endswith((".retry", ".robotstxt")) and not str(record.msg).startswith(
        "Error downloading"
    )


def run_spider(
    spider: type["Spider"],
    settings: Mapping[str, Any],
    overrides: Sequence[str],
    describe: Callable[["Crawler"], str],
    **arguments: Any,
) -> "Crawler":
    from scrapy import signals
    from scrapy.crawler import CrawlerProcess
    from scrapy.settings import Settings

    from sitecluster.crawl.access import Access

    combined = Settings(_QUIET, "command")
    combined.setdict({name: value for name, value in settings.items() if value not in (None, [])}, "cmdline")
    for override in overrides:
        name, equals, value = override.partition("=")
        if not equals or not name:
            raise InputError(f"-s {override}: write it as NAME=VALUE")
        combined.set(name.strip(), value, "cmdline")
    process = _process(combined, CrawlerProcess)
    if combined["LOG_LEVEL"] == "WARNING":
        for name in (
            "scrapy.core.scraper",
            "scrapy.downloadermiddlewares.retry",
            "scrapy.downloadermiddlewares.robotstxt",
        ):
            logging.getLogger(name).addFilter(_is_for_the_user)
    crawler: Crawler = process.create_crawler(spider)
    errors: list[BaseException] = []
    with progress() as show:

        def on_response() -> None:
            show(describe(crawler))

        crawler.signals.connect(on_response, signals.response_received)
        running = process.crawl(crawler, **arguments)
        if hasattr(running, "addErrback"):
            running.addErrback(lambda failure: errors.append(failure.value))
        else:
            running.add_done_callback(
                lambda task: errors.extend(filter(None, [task.cancelled() or task.exception()]))
            )
        if not errors:
            process.start()
    if access := Access.find(crawler):
        secrets.values |= access.secrets.values
        secrets.naming |= access.secrets.naming
    for error in errors:
        if isinstance(error, BaseException):
            raise error
    return crawler


def _process(settings: Any, with_reactor: Any) -> Any:
    if settings.getbool("TWISTED_REACTOR_ENABLED"):
        return with_reactor(settings)
    from scrapy.crawler import AsyncCrawlerProcess

    return AsyncCrawlerProcess(settings)
