"""Paging an API for the built-in spider. All that it knows travels with the request, so it survives a kill."""

from collections.abc import Iterator
from typing import Any

from scrapy import Request
from scrapy.http import Response, TextResponse

from sitecluster.crawl.requests import JSON_KEY, PART_KEY, is_json_answer, text_of_headers
from sitecluster.hashing import text_number
from sitecluster.page.api_pages import ApiPage, Ask
from sitecluster.page.html import MAX_PAGE_BYTES
from sitecluster.page.json import parsed
from sitecluster.page.page import Page

# Some servers choose by the type alone and ignore its weight, so no other type is named.
ACCEPT_JSON = "application/json, */*;q=0.8"
_REFUSALS = [400, 403, 404, 405, 410, 416, 422]
_MOST_GUESSES = 4

State = dict[str, Any]
"""`count` and `total` of the records, a digest of the `last` page's, and the `untried` ways to ask for the next."""


def readable_text(response: Response) -> str:
    is_readable = response.status < 300 and len(response.body) <= MAX_PAGE_BYTES
    return response.text if isinstance(response, TextResponse) and is_readable else ""


def _page_of(response: Response) -> ApiPage:
    """A piece of HTML with more of a list is read as the list of its links."""
    text, body = (
        readable_text(response),
        response.request.body.decode(errors="replace") if response.request else None,
    )
    page = ApiPage(response.url, parsed(text), text_of_headers(response.headers), body)
    if not page.rows and "<a " in text:
        page.rows = [{"url": link} for _, link in Page.parse(response.url, text).anchors]
    return page


def ask_for(ask: Ask, callback: Any, state: State) -> Request:
    # A browser would wrap the JSON in a page.
    meta = {JSON_KEY: True, "handle_httpstatus_list": _REFUSALS, "playwright": False}
    headers = {"Accept": ACCEPT_JSON}
    headers |= {"Content-Type": "application/json"} if ask.body else {}
    arguments = {"state": state | {"is_guess": ask.is_guess}}
    is_repeated = state.get("repeats", False)
    method = "POST" if ask.body else "GET"
    meta |= {PART_KEY: state.get("count", 0)} if ask.body or is_repeated else {}
    return Request(
        ask.url, callback, method, headers, ask.body, meta=meta, cb_kwargs=arguments, dont_filter=is_repeated
    )


class ApiStep:
    """What one answer adds, and where to go on. A guess was right if it brought other records."""

    def __init__(self, response: Response, before: State) -> None:
        page = _page_of(response)
        shown = text_number(str(page.rows[:1] + page.rows[-1:]))
        self.has_news = bool(page.rows) and shown not in before.get("last", ())
        self.count = before.get("count", 0) + len(page.rows) * self.has_news
        self.total = page.total or before.get("total")
        asks = (
            page.asks(self.count) if self.has_news else [Ask(*stored) for stored in before.get("untried", ())]
        )
        self.next = asks[0] if asks else None
        self._is_unread = is_json_answer(response) and response.status < 300 and not page.is_read
        self._was_refused = response.status >= 400 and not before.get("is_guess")
        last = [*before.get("last", ())[:1], shown] if self.has_news else before.get("last", [])
        self.state: State = {
            "count": self.count,
            "total": self.total,
            "last": last,
            "untried": list(map(list, asks[1:_MOST_GUESSES])),
            "is_whole": before.get("is_whole", True),
            # A cursor may stay the same, while the server keeps the place in the list.
            "repeats": bool(self.next and self.next.url == response.url and not self.next.body),
            "link": before.get("link"),
        }
        key, start, end = before.get("link") or ("", "", "")
        self.links = [f"{start}{row[key]}{end}" for row in page.rows if key in row]
        """Those that the page's scripts would have made of the records."""

    def doubts(self, url: str) -> Iterator[str]:
        if self._is_unread:
            yield (
                f"The JSON at {url} is damaged, larger than {MAX_PAGE_BYTES >> 20} MB or nested too deep, and was not "
                "read. Ask the API for smaller pages."
            )
        elif self.next is None and self.state["is_whole"] and self.total and self.count < self.total:
            advice = (
                "It refused that page."
                if self._was_refused
                else "If it has a parameter for its pages, put that into the start URL."
            )
            yield f"The API says that it has {self.total:,} records, and gave {self.count:,} up to {url}. {advice}"
        elif self._was_refused:
            yield f"The API named {url} as its next page, and refused it. The records from there on are missing."
