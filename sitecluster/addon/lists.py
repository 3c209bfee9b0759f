"""How the built-in spider reads a list to its end where no link leads on: through an API, by trying, or by postbacks."""

from abc import abstractmethod
from collections.abc import Iterator
from http import HTTPStatus

from scrapy import Request
from scrapy.http import Response
from twisted.python.failure import Failure

from sitecluster.addon.following import LinkFollower, cause_of
from sitecluster.addon.list_steps import ListStep, State, ask_for, readable_text
from sitecluster.addon.postbacks import postback_for
from sitecluster.crawl.extension import CrawlExtension, page_of
from sitecluster.crawl.requests import (
    FOUND_API,
    IS_WHOLE,
    JSON_KEY,
    STEERABLE_KEY,
)
from sitecluster.hashing import text_number
from sitecluster.page.frameworks import addresses_like, may_hold_data, page_of_data_file
from sitecluster.page.page import Page
from sitecluster.page.paging.answers import Ask
from sitecluster.page.paging.in_pages import list_of
from sitecluster.page.scripted import endpoints_in, is_shell, loads_its_list
from sitecluster.page.text import spaced_text_of
from sitecluster.store.base import ROW_LISTS
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape

# A site's lists share their scripts. A few that no try goes on with tell the user enough, and a few more end the tries.
_NAMED_LISTS, _TRIED_LISTS = 2, 10


def _note_api_step(extension: CrawlExtension, response: Response, step: ListStep, state: State) -> None:
    is_wrong = response.status >= 400 or step.was_wrong
    if is_wrong and (lease := extension.in_flight.lease_behind(response)):
        # A wrong guess is no failure of the site's, and its rows are none of the list's.
        extension.crawl.refuse(lease, None)
    if "is_html" in state or (step.has_news and "page" in state):
        extension.script_hint.explain(state.get("page", response.url))


class ListFollower(LinkFollower):
    _only_pages_apis: bool
    _stuck_lists = 0
    _examples: tuple[str, ...]

    @abstractmethod
    def _follow_page(self, response: Response, page: Page) -> Iterator[Request]:
        """Follow the links in a page's markup and data."""

    def _follow_postback(self, page: Page, number: int = 1, before: int = 0) -> Iterator[Request]:
        """`before` is a digest of the last page's text."""
        shown = text_number(spaced_text_of(page.root))
        arguments = {"number": number + 1, "before": shown}
        request = postback_for(
            page, number + 1, callback=self.parse, errback=self._postback_failed, cb_kwargs=arguments
        )
        if shown == before:
            self._doubt(
                f"The pager of {page.url} gave page {number - 1} again, so the list was not read to its end."
            )
        elif request:
            yield request

    def _postback_failed(self, failure: Failure) -> None:
        request = failure.request  # type: ignore[attr-defined]
        self._doubt(
            f"Page {request.cb_kwargs['number']} of the list at {request.url} was not read: {cause_of(failure)}."
        )

    def _follow_api(self, response: Response, page: Page) -> Iterator[Request]:
        """Ask the API that a page's scripts load its list from."""
        if found := response.meta.get(FOUND_API):
            link = [found["key"], found["before"], found["after"]]
            state = {"is_whole": False, "link": link, "rendered": response.url}
            yield from self._ask_api(Ask(found["url"], found["body"], is_guess=True), state)
        elif "playwright" not in response.flags and not self._is_an_entity(response, page):
            yield from self._follow_scripts(response, page)

    def _follow_scripts(self, response: Response, page: Page) -> Iterator[Request]:
        is_loaded = loads_its_list(page.root)
        # An API's answer gives links to follow, but not the rows of the page that called it.
        if urls := is_loaded and not self._has_wanted_rows(page) and endpoints_in(page):
            for url in urls:
                yield from self._ask_api(Ask(url, is_guess=True), {"is_whole": False, "page": response.url})
        elif (is_loaded or may_hold_data(response.body)) and self._is_an_open_list(response, page):
            yield from self._parse_api(response, {"is_html": True})

    def _is_an_entity(self, response: Response, page: Page) -> bool:
        """What a target's own page would load hides no other target, unless the page is empty without it."""
        flight = self._flight_of(response)
        is_a_target = self._examples and flight and (flight.is_wanted or page.url in self._examples)
        return bool(is_a_target) and not self._is_a_wanted_list(response, page) and not is_shell(page.root)

    def _is_a_wanted_list(self, response: Response, page: Page) -> bool:
        if not self._examples or not self._extension:
            return bool(response.meta.get("is_start_request"))
        return self._has_wanted_rows(page)

    def _has_wanted_rows(self, page: Page) -> bool:
        lists = (self._extension and self._extension.store.get_json(ROW_LISTS)) or {}
        return any(Shape.rough(split_url(url)) == Shape.rough(page.address) for url in lists)

    def _is_an_open_list(self, response: Response, page: Page) -> bool:
        """Whether a page lists what is wanted, says that there is more, and has no link to that."""
        is_wanted = self._is_a_wanted_list(response, page)
        may_list = self._may_list_targets(page) and self._stuck_lists < _TRIED_LISTS
        if not (is_wanted or may_list) or page.pager.pages:
            return False
        listed = list_of(page)
        leads_on = (next(addresses_like({"rows": listed.rows}, url), "") for url in self._examples)
        return listed.is_cut_short and (is_wanted or any(leads_on))

    def _may_list_targets(self, page: Page) -> bool:
        forms = {Shape.rough(split_url(url)) for url in self._examples}
        return bool(forms) and Shape.rough(page.address) not in forms

    def _ask_api(self, ask: Ask, state: State) -> Iterator[Request]:
        request = ask_for(ask, self._parse_api, state).replace(errback=self._api_failed)
        if reason := self._access.gate.why_not(ask.url):
            self._list(ask.url, reason)
            yield from self._go_on_without(request, reason)
        else:
            yield request

    def _go_on_without(self, request: Request, cause: str) -> Iterator[Request]:
        no_answer = Response(request.url, status=HTTPStatus.SERVICE_UNAVAILABLE, request=request)
        return self._parse_api(no_answer, request.cb_kwargs["state"], cause)

    def _api_failed(self, failure: Failure) -> Iterator[Request]:
        """A try may break the server, and the next one work."""
        request = failure.request  # type: ignore[attr-defined]
        if response := getattr(failure.value, "response", None):
            return self._parse_api(response, **request.cb_kwargs)
        return self._go_on_without(request, cause_of(failure))

    def _parse_api(
        self, response: Response, state: State | None = None, cause: str = ""
    ) -> Iterator[Request]:
        """`cause` says why there was no answer, where the response only stands for one."""
        step = ListStep(response, state := state or {}, cause)
        if self._extension:
            _note_api_step(self._extension, response, step, state)
        if "rendered" in state and not step.links:
            # The API answers only the page's own scripts.
            yield Request(state["rendered"], self.parse, meta={IS_WHOLE: True}, dont_filter=True)
        yield from self._follow(step.links, {STEERABLE_KEY: True})
        self._note_doubts(step, response)
        if step.next and (state or not (response.meta.get(JSON_KEY) and step.next.is_guess)):
            yield from self._ask_api(step.next, step.state)
        yield from self._follow_answer(response, step)

    def _note_doubts(self, step: ListStep, response: Response) -> None:
        if step.late_start and response.meta.get("is_start_request") and "is_html" not in step.state:
            self._doubt(
                f"The start URL is not the first page of its list ({step.late_start}), so the records before it are "
                "missing. Start from the first page."
            )
        for doubt in step.doubts(response.url):
            self._stuck_lists += "is_html" in step.state
            if "is_html" not in step.state or self._stuck_lists <= _NAMED_LISTS:
                self._doubt(doubt)

    def _follow_answer(self, response: Response, step: ListStep) -> Iterator[Request]:
        """Follow the links in an answer but for its next page. A crawl for an API's rows needs none."""
        if step.was_wrong or page_of_data_file(response.url):
            return
        if page := step.state.get("is_html") and page_of(response):
            yield from self._follow_page(response, page)
        elif not (self._only_pages_apis and step.state["is_whole"] and step.progress.count):
            others = dict(Page.parse(response.url, readable_text(response)).links)
            others.pop(step.next.url if step.next else "", None)
            yield from self._follow(others, {STEERABLE_KEY: True, JSON_KEY: True})
