"""Behaving under Scrapy's own commands: staying out of those that only look, and failing with one line."""

import logging

from scrapy.commands import check, fetch, parse, shell

from sitecluster.crawl.compat import running_command

logger = logging.getLogger("sitecluster")


def is_only_looking() -> bool:
    """Whether this is `shell`, `fetch`, `view`, `parse` or `check`, which must not touch a crawl's state."""
    return isinstance(running_command(), shell.Command | fetch.Command | parse.Command | check.Command)


def fail_command() -> None:
    """Have `scrapy crawl` end with status 1."""
    if command := running_command():
        command.exitcode = 1


def refuse_to_start(error: Exception) -> None:
    """Under a `scrapy` command, show an error that the user can mend as one line. The caller still raises it."""

    def is_other_news(record: logging.LogRecord) -> bool:
        return not (record.exc_info and record.exc_info[1] is error)

    if running_command():
        logger.error("Cannot start: %s", error)
        for handler in logging.getLogger().handlers:
            handler.addFilter(is_other_news)
        fail_command()
