"""Being built by Scrapy: staying out of the commands that only look, and failing with one line."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self
from weakref import WeakValueDictionary

from scrapy.crawler import Crawler

from sitecluster.crawl.compat import running_command
from sitecluster.errors import InputError, StateError

logger = logging.getLogger("sitecluster")
# By name, since to import them takes a fifth of a second.
_COMMANDS_THAT_LOOK = [f"scrapy.commands.{name}" for name in ("shell", "fetch", "parse", "check")]


def is_only_looking() -> bool:
    """Whether this is `shell`, `fetch`, `view`, `parse` or `check`, which must not touch a crawl's state."""
    return any(kind.__module__ in _COMMANDS_THAT_LOOK for kind in type(running_command()).__mro__)


def fail_command() -> None:
    """Have `scrapy crawl` end with status 1."""
    if command := running_command():
        command.exitcode = 1


@contextmanager
def refusing_to_start() -> Iterator[None]:
    """Under a `scrapy` command, show an error that the user can mend as one line. It is still raised."""
    try:
        yield
    except (InputError, StateError) as error:
        if running_command():
            shown = error
            logger.error("Cannot start: %s", error)
            for handler in logging.getLogger().handlers:
                handler.addFilter(lambda record: not (record.exc_info and record.exc_info[1] is shown))
            fail_command()
        raise


class PerCrawler:
    """Something that all components of one crawler share."""

    # It lives as long as a component holds it, and it holds its crawler, whose id so stays in use.
    _instances: "WeakValueDictionary[tuple[type, int], Any]" = WeakValueDictionary()

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def find(cls, crawler: Crawler) -> Self | None:
        """Return None under a command that only looks."""
        return cls._instances.get((cls, id(crawler)))

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        if (instance := cls.find(crawler)) is None:
            with refusing_to_start():
                instance = cls._instances[cls, id(crawler)] = cls(crawler)
        return instance


class ScrapyComponent:
    """A middleware, pipeline or scheduler that Scrapy builds from its crawler."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
