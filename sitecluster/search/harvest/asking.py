"""Putting one query to a search: its tokens, its pages and its postbacks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from sitecluster.pages.html import Element, spaced_text_of
from sitecluster.search.forms.as_a_browser import POSTBACK
from sitecluster.search.forms.controls import Value, Values
from sitecluster.search.forms.purpose import buttons_of, type_of
from sitecluster.search.forms.searches import Search, find_searches
from sitecluster.search.harvest.answers import Answers
from sitecluster.search.results.hub import NEXT_WORDS, Hub
from sitecluster.search.results.listings import Listing, ListReader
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


def _hidden(form: Element | None) -> Values:
    fields: dict[str, tuple[str, ...]] = {}
    for field in () if form is None else form.iter("input"):
        if type_of(field) == "hidden" and (name := field.get("name")):
            fields[name] = (*fields.get(name, ()), field.get("value", ""))
    return dict(fields)


def _is_state(*values: Value) -> bool:
    return all(_STATE.fullmatch(text) for value in values for text in value or ())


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
        self._last: tuple[Hub, Search | None] | None = None
        self._typed: list[Fetched] = []
        self._answers = Answers(search)

    async def learn_furniture(self, form_page: Hub | None) -> None:
        """From a search without results, or else from the form's page, unless that is a list itself."""
        self._answers.note_form_page(form_page)
        if self.search.takes_words:
            if page := await self._send(Part(NONSENSE).narrowed(self.search.controls.widest), False):
                self.reader.learn_furniture(Hub.read(page.url, page.text, NONSENSE))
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
        hub = Hub.read(page.url, page.text, part.word)
        results = self.reader.results(hub)
        rows = self.reader.rows(hub, results)
        self._take(hub, results, page, True)
        shown = self._search_in(page)
        self._last = hub, shown
        listing = Listing(set(map(hub.without_word, rows)), self.reader.count(hub, rows))
        listing.controls, listing.facets = shown.controls if shown else None, self.reader.facets(hub, rows)
        listing.is_paged = not results or not (self.search.box_xpath or self._next_query(2))
        return listing

    async def page_on(self, listing: Listing, only_for_new: bool = False) -> None:
        visited: set[tuple[str, bytes]] = set()
        number, repeating, barren = 2, 0, 0
        while self._last and not listing.is_paged and repeating < _REPEATING_PAGES and barren < _BARREN_PAGES:
            word = self._last[0].word
            if self.search.box_xpath:
                page = self._typed.pop(0) if self._typed else None
            elif (query := self._next_query(number)) and (query.url, query.body) not in visited:
                # A site that keeps the place in the session is asked the same again and again.
                visited.update([(query.url, query.body)] * (query.method == "GET"))
                page = await self._web.fetch(query)
                self.failures += page is None or page.status >= 500
            else:
                break
            if page is None or page.status != 200:
                break
            hub = Hub.read(page.url, page.text, word)
            results, known = self.reader.results(hub), len(listing.rows)
            listing.rows.update(map(hub.without_word, self.reader.rows(hub, results)))
            is_new = self._take(hub, results, page, False)
            repeating = 0 if is_new or len(listing.rows) > known else repeating + 1
            barren = 0 if is_new or not only_for_new else barren + 1
            self._last, number = (hub, self._search_in(page)), number + 1
        listing.is_paged = True

    def _search_in(self, page: Fetched) -> Search | None:
        """The same form as a page shows it. Its tokens are the ones to send next."""
        if self.search.form is None or "<form" not in page.text.lower():
            return None
        searches = find_searches(page.text, page.url, page.encoding, self._selector)
        shown = next((search for search in searches if search.signature == self.search.signature), None)
        if shown:
            first = _hidden(self.search.form)
            self._tokens = {
                name: value
                for name, value in _hidden(shown.form).items()
                if any(first.get(name) or ()) and value != first[name] and not _is_state(value, first[name])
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
        page = await self._submit(part)
        sent = _hidden(search.form) | self._tokens
        shown = self._search_in(page) if page else None
        is_refused = page is None or page.status not in (200, 404)
        # Without its form an answer brings no new token, and a site may refuse the old one with any status.
        is_doubtful = is_refused or (shown is None and page is not None and not self._has_results(page, part))
        if sent and is_doubtful and not self._needs_fresh_form and self._futile_retries < _REPEATING_PAGES:
            await self._fetch_form()
            if _hidden(search.form) | self._tokens == sent:
                self._futile_retries += 1
            else:
                page = await self._submit(part)
                is_mended = page is not None and page.status == 200 and self._has_results(page, part)
                self._needs_fresh_form = is_mended and page is not None and self._search_in(page) is None
        return page

    def _has_results(self, page: Fetched, part: Part) -> bool:
        return bool(self.reader.results(Hub.read(page.url, page.text, part.word))) and part.word != NONSENSE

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
        if postbacks := list(_paging_postbacks(hub, number)):
            _, target, argument = max(postbacks)
            return shown.submission({"__EVENTTARGET": target, "__EVENTARGUMENT": argument}, None)
        buttons = [b for b in buttons_of(shown.form) if b.get("name") and b is not shown.button]
        onward = next((b for b in buttons if NEXT_WORDS.match(_text(b)) or _text(b) == str(number)), None)
        return None if onward is None else shown.submission({}, onward)


def _text(control: Element) -> str:
    return spaced_text_of(control) or control.get("value") or control.get("alt") or control.get("title", "")


def _paging_postbacks(hub: Hub, number: int) -> Iterator[tuple[bool, str, str]]:
    """ASP.NET's links to a page: whether one names the number, its target and its argument."""
    for control in hub.root.iter("a", "input", "button"):
        found = POSTBACK.search(f"{control.get('href', '')} {control.get('onclick', '')}")
        if found and control.get("disabled") is None:
            # A row's own link may be a number too, and does who knows what.
            is_numbered = found[2] == f"Page${number}" or (
                _text(control) == str(number) and "pag" in found[1].lower() and not found[2]
            )
            if is_numbered or found[2] == "Page$Next" or NEXT_WORDS.match(_text(control)):
                yield is_numbered, found[1], found[2]
