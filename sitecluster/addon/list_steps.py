"""One step through a list, for the built-in spider. All that it knows travels with the request, so it survives a kill."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from scrapy import Request
from scrapy.http import Response, TextResponse

from sitecluster.crawl.extension import page_of
from sitecluster.crawl.requests import JSON_KEY, PART_KEY, is_json_answer, text_of_headers
from sitecluster.page.html import MAX_PAGE_BYTES
from sitecluster.page.json import parsed
from sitecluster.page.page import Page
from sitecluster.page.paging.answers import Ask, ListPage
from sitecluster.page.paging.in_pages import list_of
from sitecluster.page.paging.progress import Progress
from sitecluster.page.paging.ways import late_start

# Some servers choose by the type alone and ignore its weight, so no other type is named.
ACCEPT_JSON = "application/json, */*;q=0.8"
_REFUSALS = [400, 401, 403, 404, 405, 410, 416, 422]
# A cursor may have thousands of characters.
_SHOWN_LENGTH = 200

State = dict[str, Any]
"""The `progress` through a list, the `url` of its last page, whether it `is_whole`, which is read from its start, and whether it `is_html`."""


def readable_text(response: Response) -> str:
    is_readable = response.status < 300 and len(response.body) <= MAX_PAGE_BYTES
    return response.text if isinstance(response, TextResponse) and is_readable else ""


def _page_of(response: Response, is_html: bool, path: Sequence[str]) -> ListPage:
    """A piece of HTML with more of a list is read as the list of its links."""
    if is_html and response.status < 300 and (whole := page_of(response)):
        return list_of(whole, path)
    text, body = (
        readable_text(response),
        response.request.body.decode(errors="replace") if response.request else None,
    )
    page = ListPage(response.url, parsed(text), text_of_headers(response.headers), body)
    if not page.rows and "<a " in text:
        page.rows = [{"url": link} for _, link in Page.parse(response.url, text).anchors]
    return page


def headers_for(body: str | None) -> dict[str, str]:
    kind = (
        "application/json" if (body or "").lstrip().startswith("{") else "application/x-www-form-urlencoded"
    )
    return {"Accept": ACCEPT_JSON} | ({"Content-Type": kind} if body else {})


def ask_for(ask: Ask, callback: Any, state: State) -> Request:
    # A browser would wrap the JSON in a page.
    meta = {JSON_KEY: True, "handle_httpstatus_list": _REFUSALS, "playwright": False}
    headers = {} if state.get("is_html") else headers_for(ask.body)
    headers |= {ask.header[0]: ask.header[1]} if ask.header else {}
    # A cursor may stay the same, while the server keeps the place in the list.
    is_repeated = ask.url == state.get("url") and not ask.body
    meta |= {PART_KEY: state.get("step", 0)} if ask.body or is_repeated else {}
    method, arguments = "POST" if ask.body else "GET", {"state": state}
    return Request(
        ask.url, callback, method, headers, ask.body, meta=meta, cb_kwargs=arguments, dont_filter=is_repeated
    )


def _progress_in(state: State) -> Progress:
    """A request that version 3 of the state queued has its count and total beside the other keys."""
    return msgspec.convert(state.get("progress", state), Progress)


class ListStep:
    """What one answer adds, and where to go on."""

    def __init__(self, response: Response, before: State, cause: str) -> None:
        self.progress = _progress_in(before)
        page = _page_of(response, "is_html" in before, self.progress.path)
        was_a_try = bool(self.progress.tries)
        self.has_news, self.next = self.progress.take(page), self.progress.next
        self.was_wrong = was_a_try and not self.has_news
        self._is_unread = is_json_answer(response) and response.status < 300 and not page.is_read
        self.late_start = late_start(page) if page.rows else ""
        refusal = f" It refused the next with status {response.status}." * (response.status >= 400)
        self._refusal = f" The next page was not read: {cause}." if cause else refusal
        self.state: State = {key: before[key] for key in ("link", "is_html") if key in before} | {
            "progress": msgspec.to_builtins(self.progress),
            "step": before.get("step", 0) + 1,
            "url": response.url if self.has_news else before.get("url", response.url),
            "is_whole": before.get("is_whole", True),
        }
        key, start, end = before.get("link") or ("", "", "")
        self.links = [f"{start}{row[key]}{end}" for row in page.rows if key in row]
        """Those that the page's scripts would have made of the records."""

    def doubts(self, url: str) -> Iterator[str]:
        progress = self.progress
        if self._is_unread:
            yield (
                f"The JSON at {url} is damaged, larger than {MAX_PAGE_BYTES >> 20} MB or nested too deep, and was not "
                "read. Ask the API for smaller pages."
            )
        elif progress.lack and self.state.get("is_html"):
            yield (
                f"The list at {self.state['url']} {progress.lack}, and gave {progress.count:,}. To get what its "
                "scripts would load, add --browser (SITECLUSTER_BROWSER)."
            )
        # A list that a page's script goes on with may have begun in the page, so its count and size say nothing.
        elif progress.lack and (self.state["is_whole"] or progress.is_sure):
            advice = self._refusal if progress.way or progress.is_sure else ""
            yield (
                f"The API {progress.lack}, and gave {progress.count:,} up to {self.state['url']:.{_SHOWN_LENGTH}}."
                + (
                    advice
                    or " If it has a parameter for its pages, put that into the start URL or the query."
                )
            )
