"""Cutting a range into pieces that each fit under a site's cap, with few queries."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Protocol

from sitecluster.search.forms.controls import Range, Values
from sitecluster.search.harvest.asking import Part
from sitecluster.search.harvest.listings import Listing

# A piece is aimed at this share of the cap. Fuller ones overflow more often than they save a query.
_FILL = 0.75
# After a piece, the next is at most this many times as wide; after an empty one, the second.
_GROWTH, _LEAP = 3, 8
# Prices have cents.
_DECIMALS = 2
# So many rows on a border that two pieces share are worth the test of whether they need to share it.
_CROWDED_BORDER = 4


@dataclass
class Reach:
    """What a part of a search came to."""

    rows: set[str] = field(default_factory=set)
    lost: int = 0
    """Rows that were counted, and that no query can show."""

    def add(self, other: Reach) -> None:
        self.rows |= other.rows
        self.lost += other.lost


class Coverer(Protocol):
    cap: int

    async def look(self, part: Part) -> Listing: ...

    def overflows(self, listing: Listing) -> bool: ...

    async def cover(self, part: Part, used: frozenset[str]) -> Reach: ...


class Sweep:
    """Cuts a range into pieces that fit a search's cap. Each piece's width follows from the last one's count.

    Neighbours share their border, since a site may leave either end out and its values may lie between steps.
    """

    def __init__(self, coverer: Coverer, part: Part, span: Range, used: frozenset[str]) -> None:
        self._coverer = coverer
        self._part = part
        self._span = span
        self._used = used
        self._reach = Reach()
        self._ahead: list[tuple[int, float]] = []
        """Places that a query overshot to, each with the rows that lie below it."""
        self._skipped_borders: list[int] = []
        self._is_whole: bool | None = None
        """Whether both ends count and all values lie on steps, so that no border need be shared."""

    def _piece(self, low: int, high: int) -> Part:
        values: Values = self._span.between(low, high)
        # The outermost ends stay as the form has them, which is open if it allows that.
        if low == self._span.first < high:
            del values[self._span.low]
        if low < high == self._span.last:
            del values[self._span.high]
        return self._part.narrowed(values)

    async def narrows(self, whole: Listing) -> Range | None:
        """The range with a spelling that the site understands, or None if it ignores the range."""
        span = self._span
        for spelling in [replace(span, date_formats=(f,)) for f in span.date_formats] or [span]:
            # Not the lowest step, which some sites take for "no limit".
            edge = spelling.spell(min(span.first + 1, span.last - 1))
            below = await self._coverer.look(self._part.narrowed({span.high: edge}))
            if below.is_like(whole) or below.has_failed:
                continue
            if (
                len(span.date_formats) < 2
                or (await self._coverer.look(self._part.narrowed({span.low: edge}))).rows
            ):
                return spelling
        return None

    async def run(self, total: int | None) -> Reach:
        span, coverer = self._span, self._coverer
        self._ahead = [(span.last, total or float("inf"))]
        at, width = span.first, float(max(1, min(span.last - span.first, 1000) // 10))
        while self._has_more(at, total):
            end = self._next_end(at, width)
            listing = await coverer.look(self._piece(at, end))
            size = listing.exact_count or len(listing.rows) * (3 if coverer.overflows(listing) else 1)
            if coverer.overflows(listing) and end > at + (not self._is_whole):
                self._note_overshoot(end, size)
                width = (end - at) * min(_FILL * coverer.cap / size, _FILL)
                continue
            if not listing.rows and self._reach.rows and await self._takes_the_rest(end):
                break
            shared = len(listing.rows & self._reach.rows)
            if await self._take(at, end, listing):
                width = max(end - at, 1) * (min(_FILL * coverer.cap / size, _GROWTH) if size else _LEAP)
                at = await self._cross_border(at, end, shared)
            else:
                scale = self._use_decimals()
                at, width = at * scale, scale * _FILL * coverer.cap / size
        await self._cover_borders(total or 0)
        return self._reach

    async def _cover_borders(self, total: int) -> None:
        """Look between the steps at the borders that were skipped, while rows are missing."""
        for border in self._skipped_borders:
            if self._done < total and border < self._span.last:
                self._reach.add(await self._coverer.cover(self._piece(border, border + 1), self._used))

    @property
    def _done(self) -> int:
        return len(self._reach.rows) + self._reach.lost

    def _has_more(self, at: int, total: int | None) -> bool:
        is_inside = at < self._span.last or (bool(self._is_whole) and at == self._span.last)
        return is_inside and not (total and self._done >= total)

    def _next_end(self, at: int, width: float) -> int:
        """Return where the next piece ends: at the nearest overshoot if the rows below that fit under the cap."""
        while len(self._ahead) > 1 and self._ahead[-1][0] <= at:
            self._ahead.pop()
        knot, below = self._ahead[-1]
        fits = below - self._done <= _FILL * self._coverer.cap
        end = knot if fits else at + round(min(width, (knot - at) / 2))
        return min(max(end, at + (not self._is_whole)), self._span.last)

    def _note_overshoot(self, end: int, size: int) -> None:
        if end == self._ahead[-1][0] and len(self._ahead) > 1:
            self._ahead.pop()
        self._ahead.append((end, self._done + max(size, self._coverer.cap + 1)))

    async def _cross_border(self, at: int, end: int, shared_rows: int) -> int:
        """Return where the piece after this one begins."""
        if self._is_whole is None and shared_rows >= _CROWDED_BORDER and not self._span.decimals:
            self._is_whole = await self._has_nothing_between(at)
        if self._is_whole:
            self._skipped_borders.append(end)
        return end + bool(self._is_whole)

    def _use_decimals(self) -> int:
        """Go on in smaller steps, since values lie between the present ones. Return how many make an old step."""
        span, scale = self._span, int(10**_DECIMALS)
        self._span = replace(span, first=span.first * scale, last=span.last * scale, decimals=_DECIMALS)
        self._ahead = [(knot * scale, below) for knot, below in self._ahead]
        self._skipped_borders, self._is_whole = [], False
        return scale

    async def _takes_the_rest(self, start: int) -> bool:
        """Past the last row, one query for all the rest saves many for nothing."""
        rest = self._piece(start, self._span.last)
        if self._coverer.overflows(await self._coverer.look(rest)):
            return False
        self._reach.add(await self._coverer.cover(rest, self._used))
        return True

    async def _has_nothing_between(self, step: int) -> bool:
        pieces = ((step, step), (step + 1, step + 1), (step, step + 1))
        low, high, both = [(await self._coverer.look(self._piece(*piece))) for piece in pieces]
        counts = [listing.exact_count if listing.rows else 0 for listing in (low, high, both)]
        return bool(counts[0]) and None not in counts and sum(filter(None, counts[:2])) == counts[2]

    async def _take(self, low: int, high: int, listing: Listing) -> bool:
        """A piece that fits, or that is one step wide. False if smaller steps would split it."""
        coverer, span, reach = self._coverer, self._span, Reach()
        if low < high and coverer.overflows(listing):
            for step in (low, high):
                point = await coverer.cover(self._part.narrowed(span.between(step, step)), self._used)
                reach.add(point)
                # The next piece has the same point, and must not count its loss again.
                self._reach.add(Reach(point.rows, point.lost * (step == high or low == span.first)))
            if len(reach.rows) + reach.lost >= (listing.exact_count or 0) and listing.rows <= reach.rows:
                return True
            if await self._takes_decimals(low, listing):
                return False
        self._reach.add(await coverer.cover(self._piece(low, high), self._used))
        return True

    async def _takes_decimals(self, step: int, whole: Listing) -> bool:
        if self._span.options or self._span.date_formats or self._span.decimals:
            return False
        finer, scale = replace(self._span, decimals=_DECIMALS), 10**_DECIMALS
        inner = await self._coverer.look(self._part.narrowed(finer.between(step * scale, (step + 1) * scale)))
        return inner.count == whole.count and bool(inner.rows & whole.rows)
