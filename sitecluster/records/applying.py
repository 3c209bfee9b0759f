"""Applying saved wrappers to one page at a time, with no other pages to tell its template by."""

from collections.abc import Sequence

from sitecluster.page.saved import SavedPage
from sitecluster.records.entities import Row
from sitecluster.records.subject.subject import Subject
from sitecluster.records.wrapper import Values, Wrapper

# The share of its usual fields that a wrapper must fill on a page at one of its URLs, and on any other page.
_AT_HOME, _ELSEWHERE = 0.3, 0.9


def _fit(wrapper: Wrapper, found: list[Values]) -> float:
    return max(map(len, found), default=0) / sum(
        field.fill or not any(f.fill for f in wrapper.fields) for field in wrapper.fields
    )


def _has_substance(wrapper: Wrapper, found: list[Values]) -> bool:
    """A heading alone must not pass for a record on a page at another URL."""
    return bool(wrapper.rows) or len(found[0]) > 1


class Applier:
    """Chooses a page's wrapper by its URL, and by how many fields each one fills."""

    def __init__(self, wrappers: Sequence[Wrapper]) -> None:
        self._wrappers = [wrapper for wrapper in wrappers if wrapper.fields]

    def rows_of(self, saved: SavedPage) -> list[Row]:
        page = Subject.of(saved)
        at_home = [
            wrapper for wrapper in self._wrappers if not wrapper.patterns or wrapper.matches(page.address)
        ]
        for wrappers, least in ((at_home, _AT_HOME), (self._wrappers, _ELSEWHERE)):
            read = ((wrapper, wrapper.read_all(page)) for wrapper in wrappers)
            wrapper, found = max(read, key=lambda pair: _fit(*pair), default=(None, []))
            if (
                wrapper
                and _fit(wrapper, found) >= least
                and (wrapper in at_home or _has_substance(wrapper, found))
            ):
                return [Row(page.url, wrapper.template, wrapper, values) for values in found]
        return []
