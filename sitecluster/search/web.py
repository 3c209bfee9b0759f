"""What a search needs of the web. Scrapy gives it in a crawl."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, TypeVar

from sitecluster.page.page import Page

T = TypeVar("T")


class SearchStopped(Exception):
    """The search cannot or need not go on. The message, if any, is for the user."""


class NoSearchError(SearchStopped):
    """A form's answers have shown that it is no search."""


@dataclass
class Query:
    url: str
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass
class Fetched:
    url: str
    status: int
    text: str
    encoding: str = "utf-8"
    is_html: bool = True

    @property
    def is_good(self) -> bool:
        return self.status == 200 and self.is_html

    @cached_property
    def page(self) -> Page:
        return Page.parse(self.url, self.text, self.encoding)


class Web(Protocol):
    requests: int
    """How many were sent, redirects and retries included."""
    limit: float
    trouble: str
    """Why the last request gave no page."""

    async def fetch(self, query: Query, is_search: bool = False) -> Fetched | None:
        """Raises SearchStopped at the limit, and if robots.txt forbids a search."""

    async def type_in(self, page_url: str, box_xpath: str, word: str, all_pages: bool) -> list[Fetched]:
        """The result pages of a search that only a browser can make."""

    async def compute(self, work: Callable[[], T]) -> T:
        """Do long work without stalling the crawl."""
