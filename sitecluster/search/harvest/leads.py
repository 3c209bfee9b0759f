"""Further searches and capped lists that a crawl meets on its way."""

from __future__ import annotations

from contextlib import suppress

from sitecluster.errors import InputError
from sitecluster.page.counts import count_in, sentences_with_numbers
from sitecluster.search.forms.finding import Wishes, identity_of, searches_on
from sitecluster.search.forms.searches import Search
from sitecluster.search.harvest.listings import ListReader
from sitecluster.search.harvest.searcher import Searcher
from sitecluster.search.hubs.hub import Hub
from sitecluster.search.web import Fetched

# Of one site, so many kinds of form are read, and so many of them and of its lists are harvested.
_MAX_FORMS, MAX_SEARCHES, MAX_LISTS = 200, 10, 500
# A page with fewer rows is no list.
_FEWEST_ROWS = 5


class Leads:
    """Queues the forms and capped lists that are still to be searched."""

    def __init__(self, wishes: Wishes) -> None:
        self._wishes = wishes
        self._forms: set[tuple[str, ...]] = set()
        self._identities: set[object] = set()
        self._searches: list[tuple[Search, Fetched]] = []
        self._lists: dict[str, int] = {}
        self._met_lists: set[tuple[int, str]] = set()

    def __bool__(self) -> bool:
        return bool(self._searches or self._lists)

    def look_at(self, fetched: Fetched) -> None:
        page = fetched.page
        if not self._wishes.url:
            self._look_for_forms(fetched)
        # A list's other pages and its facets have parameters.
        if (
            "?" not in page.url
            and len(self._met_lists) < MAX_LISTS
            and count_in(list(sentences_with_numbers(page.root)))
        ):
            self._look_at_list(Hub(page))

    def _look_at_list(self, hub: Hub) -> None:
        reader = ListReader()
        rows = reader.rows(hub, reader.results(hub))
        count, facets = reader.count(hub, rows), reader.facets(hub, rows)
        if count and facets and count.number > len(rows) >= _FEWEST_ROWS:
            key = count.number, facets[0].options[0]
            is_within = any(
                hub.url.startswith(url.rstrip("/") + "/") and url.count("/") > 3 for url in self._lists
            )
            if key not in self._met_lists and not is_within:
                self._met_lists.add(key)
                self._lists[hub.url] = count.number

    def _look_for_forms(self, page: Fetched) -> None:
        root = page.page.root
        forms = {tuple(c.get("name", "") for c in form.iter("input", "select")) for form in root.iter("form")}
        if forms <= self._forms or len(self._forms) >= _MAX_FORMS:
            return
        self._forms |= forms
        with suppress(InputError):
            for search in searches_on(page, self._wishes):
                if self._is_worth_a_harvest(search):
                    self._identities.add(identity_of(search))
                    self._searches.append((search, page))

    def _is_worth_a_harvest(self, search: Search) -> bool:
        # A second box for words alone is the same search, or a part of it.
        is_a_new_way = search.form is not None and (search.controls.can_choose or not self._identities)
        return (
            is_a_new_way
            and len(self._identities) < MAX_SEARCHES
            and identity_of(search) not in self._identities
        )

    async def follow(self, searcher: Searcher) -> None:
        while self._searches:
            search, page = self._searches.pop(0)
            await searcher.harvest_another(search, Hub(page.page))
        while self._lists:
            url = max(self._lists, key=self._lists.__getitem__)
            await searcher.harvest_list(url, self._lists.pop(url))
