"""Reading an API's list to its end: which try is kept, and whether the end was seen."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from sitecluster.hashing import text_number
from sitecluster.page.paging.answers import IN_A_LINK, Ask, ListPage
from sitecluster.page.paging.ways import NEXT, Way, ask_by, ways_on

# A list that shows no sign of going on gets few tries.
_FEW_TRIES, _MOST_TRIES = 12, 30
_COMPARED_ROWS = 20
# People choose round sizes for pages, so a first page of such a length may be full and not whole.
_ROUND = re.compile(r"[1-9][05]0*")
_USUAL_SIZES = frozenset((10, 20, 25, 30, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10_000))


def _ends_of(digests: list[int]) -> list[int]:
    return [*digests[:_COMPARED_ROWS], *digests[-_COMPARED_ROWS:]]


def _says_it_ends(page: ListPage) -> bool:
    has_a_pager = f"{IN_A_LINK}next" not in page.said and {f"{IN_A_LINK}{r}" for r in ("prev", "last")} & set(
        page.said
    )
    nexts = [value for key, value in page.said.items() if NEXT.search(key)]
    return not page.has_more and bool(page.has_more is False or has_a_pager or (nexts and not any(nexts)))


def _looks_full(page: ListPage) -> bool:
    sizes = (*page.numbers_asked, *(v for key, v in page.said.items() if not key.lower().endswith("count")))
    length = str(len(page.rows))
    return bool(_ROUND.fullmatch(length)) or (len(page.rows) > 1 and length in map(str, sizes))


@dataclass
class Progress:
    """How far a list has been read. It travels with the request, so it survives a kill."""

    count: int = 0
    total: int | None = None
    page_size: int = 0
    path: tuple[str, ...] = ()
    """Where the rows stand. Past the end, another array of the answer may be the longest."""
    recent: list[int] = field(default_factory=list)
    """Digests of the list's first row, and of those at both ends of the last page."""
    way: Way | None = None
    """The one that has brought rows."""
    tries: list[tuple[Way, Ask]] = field(default_factory=list)
    """The first is the request that is out."""
    goes_on: str = ""
    """Why the list seems not to have ended."""
    is_sure: bool = False
    """Whether the API itself says that."""
    steady: dict[str, int] = field(default_factory=dict)
    """The unexplained numbers that every answer has had, until an end is seen."""

    @property
    def next(self) -> Ask | None:
        return self.tries[0][1]._replace(is_guess=not self.tries[0][0].is_told) if self.tries else None

    def _is_another_list(self, page: ListPage) -> bool:
        """A changed filter shows in a page that is longer than the first, or in another total."""
        has_another_total = page.total and abs(page.total - (self.total or 0)) > (self.total or 0) // 10
        return len(page.rows) > self.page_size or bool(has_another_total)

    def _follows(self, way: Way, page: ListPage, new: int) -> bool:
        """Whether a try gave the next page of the same list. One that moves it by a row has found an offset."""
        if self.way or way.is_told or way.kind == "without":
            return way.kind != "without"
        is_shifted = new < len(page.rows) and (way.kind == "page" or 2 * new < len(page.rows))
        return not is_shifted and (way.has_a_usual_name or not self._is_another_list(page))

    def _keep_steady(self, page: ListPage) -> None:
        numbers = self.steady if self.recent else page.unexplained
        self.steady = {key: number for key, number in numbers.items() if page.said.get(key) == number}

    def _drop_try(self, page: ListPage, digests: list[int]) -> None:
        (way, _), *self.tries = self.tries
        if _ends_of(digests) == self.recent[1:]:
            self._keep_steady(page)
        elif way.kind == "without":
            self.tries = [pair for pair in self.tries if pair[0].name != way.name]
        if page.is_empty and (self.way or way.is_told or way.kind in ("page", "offset")):
            self.is_sure &= not way.is_told
            self.goes_on = self.goes_on if self.is_sure else ""

    def _is_full(self, page: ListPage) -> bool:
        return len(page.rows) >= self.page_size if self.way else _looks_full(page)

    def _is_said_to_end(self, page: ListPage) -> bool:
        """Whether a total is met, a flag says so, or the way that led here is gone."""
        has_all = self.count >= self.total if self.total else self.way and self.count in self.steady.values()
        is_gone = self.way and not ask_by(self.way, page)
        return not page.has_more and bool(has_all or is_gone or _says_it_ends(page))

    def _ways_after(self, page: ListPage) -> list[Way]:
        """A name may mislead, as a `total` of one page does. So a full page gets its tries, whatever it says."""
        ways = [self.way] if self.way else ways_on(page)
        has_a_link = any(way.kind == "link" and way.is_told for way in ways)
        return ways if has_a_link or self._is_full(page) or not self._is_said_to_end(page) else []

    def _note_signs(self, page: ListPage) -> None:
        has_ended, is_full = self._is_said_to_end(page), self._is_full(page)
        told = {way.kind for way, _ in self.tries if way.is_told}
        self.is_sure = bool(page.has_more or "link" in told or (told and not has_ended))
        self.goes_on = (
            "says that it has more" if self.is_sure else "ends on a full page" * (is_full > has_ended)
        )
        if has_ended or (self.way and not is_full):
            self.steady = {}

    def _go_on_from(self, page: ListPage, digests: list[int], new: int) -> None:
        self._keep_steady(page)
        self.way = self.tries[0][0] if self.tries else None
        self.count, self.total = self.count + new, page.total or self.total
        self.path, self.page_size = page.path, max(self.page_size, len(page.rows))
        self.recent = [*(self.recent or digests)[:1], *_ends_of(digests)]
        ways = self._ways_after(page) if page.rows else []
        self.tries = [(way, ask) for way in ways if (ask := ask_by(way, page))]
        self._note_signs(page)
        del self.tries[_MOST_TRIES if self.goes_on or self._shortfall else _FEW_TRIES :]

    def take(self, page: ListPage) -> bool:
        """Take in the answer to the last request. Return whether its rows are the list's next ones."""
        if self.tries and page.rows and page.path != self.path:
            page.rows, page.is_empty = [], True
        digests = list(map(text_number, map(str, page.rows)))
        is_repeated = not set(digests[:1]).isdisjoint(self.recent[:2])
        new = 0 if is_repeated else sum(digest not in self.recent for digest in digests)
        if self.tries and not (new and self._follows(self.tries[0][0], page, new)):
            self._drop_try(page, digests)
            return False
        self._go_on_from(page, digests, new)
        return bool(new)

    @property
    def _shortfall(self) -> str:
        """The words for a total that is not met."""
        if self.total:
            return f"says that it has {self.total:,} records" * (self.count < self.total)
        # Beside a single page, a usual size is more likely the size that it did not reach.
        numbers = ((n, key) for key, n in self.steady.items() if self.way or n not in _USUAL_SIZES)
        number, key = max(numbers, default=(0, ""))
        return f"may have {number:,} records, by its `{key}`" * (number > self.count)

    @property
    def lack(self) -> str:
        """Once there is nothing to try, the words for why the list was not seen to end."""
        return "" if self.tries else self._shortfall or self.goes_on
