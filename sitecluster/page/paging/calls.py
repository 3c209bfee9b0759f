"""Telling, from the calls that a page made for its list, whether plain requests can read the rest."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypedDict

from w3lib.url import canonicalize_url

from sitecluster.page.json import is_scalar
from sitecluster.page.paging.answers import Ask, ListPage
from sitecluster.page.paging.progress import Progress

_FEWEST_ROWS = 2


class Call(NamedTuple):
    """A request of the page's scripts, with its answer."""

    ask: Ask
    value: Any
    headers: dict[str, str]


class FoundApi(TypedDict):
    url: str
    body: str | None
    """The last request that the page made."""
    key: str
    before: str
    after: str
    """A record's link is its value for `key` between these two."""


def _spelled(ask: Ask) -> tuple[str, Any]:
    return canonicalize_url(ask.url), ask.body and json.loads(ask.body)


def _forms_of(row: dict[str, Any], links: Collection[str]) -> Iterator[tuple[str, str, str]]:
    for key, value in row.items():
        parts = (link.rpartition(str(value)) for link in links if is_scalar(value) and value != "")
        yield from ((key, before, after) for before, found, after in parts if found)


def link_form(rows: Sequence[dict[str, Any]], links: Collection[str]) -> tuple[str, str, str] | None:
    """Return how every row's link on the page is made of one of its values: the key, and the text around it."""
    forms = Counter(form for row in rows for form in set(_forms_of(row, links)))
    whole = [form for form, count in forms.items() if count == len(rows) >= _FEWEST_ROWS]
    return min(whole, key=lambda form: len(form[1] + form[2]), default=None)


def api_behind(calls: Sequence[Call], links: Collection[str]) -> FoundApi | None:
    """Only where we would have made the page's next call ourselves, and could have made its links of the answer."""
    for at, later in reversed(list(enumerate(calls))):
        for earlier in calls[:at]:
            page = ListPage(earlier.ask.url, earlier.value, earlier.headers, earlier.ask.body)
            (progress := Progress()).take(page)
            is_foreseen = any(_spelled(later.ask) == _spelled(ask) for _, ask in progress.tries)
            if is_foreseen and (form := link_form(page.rows[:30], links)):
                return FoundApi(
                    url=later.ask.url, body=later.ask.body, key=form[0], before=form[1], after=form[2]
                )
    return None
