"""Giving a search's results to the callback that the spider would have given them to."""

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.spiders import CrawlSpider
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter

from sitecluster.crawl.compat import requests_by_rules
from sitecluster.crawl.extension import CrawlExtension, page_of
from sitecluster.recent import Recent
from sitecluster.steering.queue.lanes import NO_EVIDENCE
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape

logger = logging.getLogger("sitecluster")

_REMEMBERED_SHAPES = 5000


class Habit(NamedTuple):
    """How the spider asks for URLs of one shape."""

    callback: Callable[..., Any] | None
    errback: Callable[..., Any] | None
    needs_context: bool
    """Whether the callback is told something that only the page with the link knows."""
    referer: str


def _shape(spelled: str) -> tuple[str, Shape]:
    url = split_url(spelled)
    return url.site, Shape.rough(url, with_forms=True)


class Callbacks:
    """Finds the callback for a search result, from how the spider treated URLs of the same shape."""

    def __init__(self, extension: CrawlExtension) -> None:
        self._extension = extension
        self._spider = extension.spider
        self._habits: Recent[tuple[str, Shape], Habit] = Recent(_REMEMBERED_SHAPES)
        self._guessed = self._refused = 0
        name = extension.config.search_callback
        self._named = getattr(self._spider, name) if name else None

    def note(self, request: Request) -> None:
        if (
            self._named is None
            and request.method == "GET"
            and (shape := _shape(request.url)) not in self._habits
        ):
            has_meta = bool(self._extension.meta_keys.users_keys(request))
            needs_context = has_meta or (bool(request.cb_kwargs) and not self._runs_bare(request.callback))
            referer = (request.headers.get("Referer") or b"").decode("latin-1")
            self._habits[shape] = Habit(request.callback, request.errback, needs_context, referer)

    def _runs_bare(self, callback: Callable[..., Any] | None) -> bool:
        parameters = list(inspect.signature(callback or self._spider.parse).parameters.values())[1:]
        return all(parameter.default is not parameter.empty for parameter in parameters)

    def _harmless(self, links: list[str], hub: HtmlResponse) -> Iterator[str]:
        gate, page = self._extension.access.gate, page_of(hub)
        for link in links:
            if page and link in page.links:
                gate.read_link(page.actions, link)
            is_control = gate.links.is_control(link) and not self._extension.crawl.is_kept(link)
            if reason := gate.why_it_acts(link) or NO_EVIDENCE.sentence * is_control:
                self._extension.list_unfollowed(link, reason)
            else:
                yield link

    async def requests_for(self, links: list[str], hub: HtmlResponse) -> list[Request]:
        wanted = {split_url(link).identity: link for link in self._harmless(links, hub)}
        if self._named is not None:
            return [Request(link, self._named, encoding=hub.encoding) for link in wanted.values()]
        if isinstance(self._spider, CrawlSpider):
            return [r for r in requests_by_rules(self._spider, hub) if split_url(r.url).identity in wanted]
        return await self._by_habit(wanted, hub)

    async def _by_habit(self, wanted: Mapping[Any, str], hub: HtmlResponse) -> list[Request]:
        requests, needy = [], {}
        for identity, link in wanted.items():
            habit = self._habits.get(_shape(link)) or Habit(None, None, False, "")
            if habit.needs_context:
                needy[identity] = habit.referer
            else:
                self._guessed += habit.callback is None
                requests.append(Request(link, habit.callback, errback=habit.errback, encoding=hub.encoding))
        for referer in set(needy.values()):
            made = await self._as_a_list(hub, referer)
            requests += [
                request for request in made if needy.pop(split_url(request.url).identity, None) is not None
            ]
        for identity in needy:
            self._refused += 1
            self._extension.list_unfollowed(
                wanted[identity], "the spider's callback for it needs cb_kwargs or meta"
            )
        return requests

    async def _as_a_list(self, hub: HtmlResponse, referer: str) -> list[Request]:
        """The requests that the spider makes of a hub, if it reads it as the list that it knows."""
        habit = self._habits.get(_shape(referer)) if referer else None
        if habit is None or habit.needs_context:
            return []
        try:
            made = (habit.callback or self._spider.parse)(hub)
            made = await made if inspect.iscoroutine(made) else made
            made = made if inspect.isasyncgen(made) else arg_to_iter(made)
            return [request async for request in as_async_generator(made) if isinstance(request, Request)]
        except Exception as error:
            # It was not written for this page, so the fault is not the spider's.
            logger.debug("The callback for %s cannot read the results at %s: %r", referer, hub.url, error)
            return []

    def warn(self) -> None:
        if self._guessed and not self._extension.crawl.counts.get("items"):
            logger.warning(
                "%d search results went to the spider's parse method, and it yielded no item; if another "
                "method reads such pages, name it in SITECLUSTER_SEARCH_CALLBACK",
                self._guessed,
            )
        if self._refused:
            logger.warning(
                "%d search results were not fetched, because their callback needs cb_kwargs or meta (see skipped.tsv). "
                "Name a method that needs neither in SITECLUSTER_SEARCH_CALLBACK",
                self._refused,
            )
