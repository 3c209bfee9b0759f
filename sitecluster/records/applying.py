"""Applying saved wrappers to one page at a time, with no other pages to tell its template by."""

from collections.abc import Sequence

from sitecluster.pages.page import Page
from sitecluster.records.entities import Row
from sitecluster.records.view import view_of
from sitecluster.records.wrapper import Values, Wrapper
from sitecluster.urls.parsing import split_url
from sitecluster.urls.patterns import parse_pattern

# The share of its usual fields that a wrapper must fill on a page at one of its URLs, and on any other page.
_AT_HOME, _ELSEWHERE = 0.3, 0.9


def _fit(wrapper: Wrapper, found: list[Values]) -> float:
    return max(map(len, found), default=0) / sum(
        field.fill or not any(f.fill for f in wrapper.fields) for field in wrapper.fields
    )


class Applier:
    """Chooses a page's wrapper by its URL, and by how many fields each one fills."""

    def __init__(self, wrappers: Sequence[Wrapper]) -> None:
        self._wrappers = [
            (wrapper, list(map(parse_pattern, wrapper.patterns))) for wrapper in wrappers if wrapper.fields
        ]

    def rows_of(self, page: Page) -> list[Row]:
        url, view = split_url(page.url), view_of(page)
        at_home = [
            wrapper
            for wrapper, patterns in self._wrappers
            if not patterns or any(p.matches(url) for p in patterns)
        ]
        for wrappers, least in (
            (at_home, _AT_HOME),
            ([wrapper for wrapper, _ in self._wrappers], _ELSEWHERE),
        ):
            read = [(wrapper, wrapper.read_all(view)) for wrapper in wrappers]
            wrapper, found = max(read, key=lambda pair: _fit(*pair), default=(None, []))
            if (
                wrapper
                and _fit(wrapper, found) >= least
                and (wrapper in at_home or wrapper.rows or len(found[0]) > 1)
            ):
                return [Row(page.url, wrapper.template, wrapper, values) for values in found]
        return []
