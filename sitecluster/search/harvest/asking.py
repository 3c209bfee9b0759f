"""Putting one query to a search: its tokens, its pages and its postbacks."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from sitecluster.page.page import Page
from sitecluster.page.paging.answers import ListPage
from sitecluster.page.paging.progress import Progress
from sitecluster.search.forms.controls import Controls, Value, Values
from sitecluster.search.forms.paging import hidden_values, paging_buttons, paging_postbacks
from sitecluster.search.forms.searches import Search, find_searches
from sitecluster.search.harvest.answers import Answers
from sitecluster.search.harvest.listings import Listing, ListReader
from sitecluster.search.hubs.hub import Hub
from sitecluster.search.web import Fetched, Query, Web

NONSENSE = "zqxjkvwqzx"
# A hidden field this short is a page number or a state of the last query, and no token.
_STATE = re.compile(r"\d{0,4}|true|false", re.IGNORECASE)
# Pages in a row that show no row for the first time: the list has begun to repeat itself.
_REPEATING_PAGES = 2
# Where only new results count, paging ends after so many pages in a row without one.
_BARREN_PAGES = 5


@dataclass(frozen=True)
class Part:
    """A share of all that a search can give: a word and some values, or a list's URL."""

    word: str = ""
    values: tuple[tuple[str, Value], ...] = ()
    url: str = ""

    def narrowed(self, values: Values) -> Part:
        return replace(self, values=tuple(sorted((dict(self.values) | values).items())))


Taker = Callable[[Hub, list[str], Fetched, bool], bool]
"""It is given each page, its results and whether it is a first page, and says whether any result was new."""


def _is_a_new_token(first: Value, now: Value) -> bool:
    return (
        any(first or ()) and now != first and not all(map(_STATE.fullmatch, (*(first or ()), *(now or ()))))
    )


class Asker:
    """Sends one search's queries, with the tokens of the last page that it showed."""

    def __init__(self, web: Web, search: Search, take: Taker, selector: str | None = None) -> None:
        self.search = search
        self.reader = ListReader()
        self.failures = 0
        self._web = web
        self._take = take
        self._selector = selector
        self._tokens: Values = {}
        self._needs_fresh_form = False
        self._futile_retries = 0
        self._tries_may_work = True
        self._last: tuple[Hub, Search | None] | None = None
        self._typed: list[Fetched] = []
        self._answers = Answers(search)

    async def learn_furniture(self, form_page: Hub | None) -> None:
        """From a search without results, or else from the form's page, unless that is a list itself."""
        self._answers.note_form_page(form_page)
        if self.search.takes_words:
            if page := await self._send(Part(NONSENSE).narrowed(self.search.controls.widest), False):
                self.reader.learn_furniture(Hub(page.page, NONSENSE))
        elif form_page and not form_page.next_page() and not self._shows_a_list(form_page):
            self.reader.learn_furniture(form_page)

    def _shows_a_list(self, hub: Hub) -> bool:
        reader = ListReader()
        rows = reader.rows(hub, reader.results(hub))
        return len(rows) >= 2 * _BARREN_PAGES and reader.count(hub, rows) is not None

    async def ask(self, part: Part, all_pages: bool = False) -> Listing:
        """The first page. `page_on` gets the others, and must come before the next query."""
        self._last = None
        page = await self._send(part, all_pages)
        if page is None or page.status != 200:
            # Some sites answer a search without results with a 404, and one that they will not make with a 400.
            has_failed = page is None or page.status not in (400, 404, 422)
            self.failures += has_failed
            return Listing(has_failed=has_failed, is_paged=True)
        hub = Hub(page.page, part.word)
        results = self.reader.results(hub)
        rows = self.reader.rows(hub, results)
        self._take(hub, results, page, True)
        shown = self._search_in(page)
        self._last = hub, shown
        listing = Listing(set(map(hub.without_word, rows)), self.reader.count(hub, rows))
        listing.controls, listing.facets = (
            shown.controls if shown else Controls(),
            self.reader.facets(hub, rows),
        )
        has_no_way_on = not (self.search.box_xpath or self._next_query(2) or self._may_try(listing))
        listing.is_paged = not results or has_no_way_on
        return listing

    def _may_try(self, listing: Listing) -> bool:
        """Whether a list counts more than it shows, and its URL may take a parameter that no link shows."""
        is_short = not listing.is_paged and (listing.exact_count or 0) > len(listing.rows)
        return is_short and self._tries_may_work and not (self.search.box_xpath or self.search.is_post)

    def _as_a_list(self, hub: Hub, total: int | None) -> ListPage:
        rows = [{"url": hub.without_word(link)} for link in self.reader.rows(hub, self.reader.results(hub))]
        return ListPage(hub.url, {"rows": rows, "total": total}, {})

    async def _try_on(self, hub: Hub, listing: Listing) -> None:
        """Read on as in an API. If no way works for one query, none is tried for the next."""
        (progress := Progress()).take(self._as_a_list(hub, listing.exact_count))
        while ask := progress.next:
            page = await self._web.fetch(Query(ask.url, headers={"Referer": hub.url}))
            later = Hub(page.page if page and page.status == 200 else Page.parse(ask.url, ""), hub.word)
            if progress.take(shown := self._as_a_list(later, listing.exact_count)) and page:
                listing.rows.update(row["url"] for row in shown.rows)
                self._take(later, self.reader.results(later), page, False)
        self._tries_may_work = progress.way is not None

    async def page_on(self, listing: Listing, only_for_new: bool = False) -> None:
        if self._last and self._may_try(listing) and not self._next_query(2):
            await self._try_on(self._last[0], listing)
        else:
            await self._follow_pager(listing, only_for_new)
        listing.is_paged = True

    async def _follow_pager(self, listing: Listing, only_for_new: bool) -> None:
        visited: set[tuple[str, bytes]] = set()
        number, repeating, barren = 2, 0, 0
        while self._last and not listing.is_paged and repeating < _REPEATING_PAGES and barren < _BARREN_PAGES:
            if (page := await self._next_page(number, visited)) is None:
                break
            hub = Hub(page.page, self._last[0].word)
            results, known = self.reader.results(hub), len(listing.rows)
            listing.rows.update(map(hub.without_word, self.reader.rows(hub, results)))
            is_new = self._take(hub, results, page, False)
            repeating = 0 if is_new or len(listing.rows) > known else repeating + 1
            barren = 0 if is_new or not only_for_new else barren + 1
            self._last, number = (hub, self._search_in(page)), number + 1

    async def _next_page(self, number: int, visited: set[tuple[str, bytes]]) -> Fetched | None:
        if self.search.box_xpath:
            return self._typed.pop(0) if self._typed else None
        if (query := self._next_query(number)) is None or (query.url, query.body) in visited:
            return None
        # A site that keeps the place in the session is asked the same again and again.
        if query.method == "GET":
            visited.add((query.url, query.body))
        status = page.status if (page := await self._web.fetch(query)) else 500
        self.failures += status >= 500
        return page if status == 200 else None

    def _search_in(self, page: Fetched) -> Search | None:
        """The same form as a page shows it. Its tokens are the ones to send next."""
        if self.search.form is None or "<form" not in page.text.lower():
            return None
        searches = find_searches(page.text, page.url, page.encoding, self._selector)
        shown = next((search for search in searches if search.signature == self.search.signature), None)
        if shown:
            first, now = hidden_values(self.search.form), hidden_values(shown.form)
            self._tokens = {
                name: value for name, value in now.items() if _is_a_new_token(first.get(name), value)
            }
        return shown

    async def _send(self, part: Part, all_pages: bool) -> Fetched | None:
        search = self.search
        if part.url:
            return await self._web.fetch(Query(part.url))
        if search.box_xpath:
            self._typed = await self._web.type_in(search.page_url, search.box_xpath, part.word, all_pages)
            return self._typed.pop(0) if self._typed else None
        if self._needs_fresh_form:
            await self._fetch_form()
        page, sent = await self._submit(part), hidden_values(search.form) | self._tokens
        may_retry = sent and not self._needs_fresh_form and self._futile_retries < _REPEATING_PAGES
        return await self._retry(part, page, sent) if self._may_be_refused(page, part) and may_retry else page

    def _may_be_refused(self, page: Fetched | None, part: Part) -> bool:
        """Without its form an answer brings no new token, and a site may refuse the old one with any status."""
        lacks_the_form = page is None or self._search_in(page) is None
        return (
            page is None
            or page.status not in (200, 404)
            or (lacks_the_form and not self._has_results(page, part))
        )

    async def _retry(self, part: Part, page: Fetched | None, sent: Values) -> Fetched | None:
        """Send a query again, if the form's page has other tokens now."""
        await self._fetch_form()
        if hidden_values(self.search.form) | self._tokens == sent:
            self._futile_retries += 1
        elif (page := await self._submit(part)) and page.status == 200 and self._has_results(page, part):
            self._needs_fresh_form = self._search_in(page) is None
        return page

    def _has_results(self, page: Fetched, part: Part) -> bool:
        return bool(self.reader.results(Hub(page.page, part.word))) and part.word != NONSENSE

    async def _fetch_form(self) -> None:
        if page := await self._web.fetch(Query(self.search.page_url, headers={"Cache-Control": "no-cache"})):
            self._search_in(page)

    async def _submit(self, part: Part) -> Fetched | None:
        query = self.search.query(part.word, self._tokens | dict(part.values))
        query.headers["Referer"] = self.search.page_url
        page = await self._web.fetch(query, is_search=True)
        if page is None or not page.is_html:
            return None
        self._answers.check(page, part, part.word)
        return page

    def _next_query(self, number: int) -> Query | None:
        assert self._last
        hub, shown = self._last
        if link := hub.next_page():
            return Query(link, headers={"Referer": hub.url})
        if shown is None or shown.form is None:
            return None
        if postbacks := list(paging_postbacks(hub.page.root, number)):
            _, target, argument = max(postbacks)
            return shown.submission({"__EVENTTARGET": target, "__EVENTARGUMENT": argument}, None)
        onward = (button for button in paging_buttons(shown.form, number) if button is not shown.button)
        return next((shown.submission({}, button) for button in onward), None)
