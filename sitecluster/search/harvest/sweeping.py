"""Cutting a range into pieces that each fit under a site's cap, with few queries."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Protocol

from sitecluster.search.forms.controls import Range, Values
from sitecluster.search.harvest.asking import Part
from sitecluster.search.results.listings import Listing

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
        # Places that a query overshot to, each with the rows that lie below it.
        ahead: list[tuple[int, float]] = [(span.last, total or float("inf"))]
        at, width = span.first, float(max(1, min(span.last - span.first, 1000) // 10))
        skipped_borders: list[int] = []
        while at < span.last or (self._is_whole and at == span.last):
            while len(ahead) > 1 and ahead[-1][0] <= at:
                ahead.pop()
            knot, below = ahead[-1]
            done = len(self._reach.rows) + self._reach.lost
            if total and done >= total:
                break
            least = at + (not self._is_whole)
            end = knot if below - done <= _FILL * coverer.cap else at + round(min(width, (knot - at) / 2))
            end = min(max(end, least), span.last)
            listing = await coverer.look(self._piece(at, end))
            size = listing.exact_count or len(listing.rows) * (3 if coverer.overflows(listing) else 1)
            if coverer.overflows(listing) and end > least:
                if end == knot and len(ahead) > 1:
                    ahead.pop()
                ahead.append((end, done + max(size, coverer.cap + 1)))
                width = (end - at) * min(_FILL * coverer.cap / size, _FILL)
                continue
            if not listing.rows and self._reach.rows and await self._takes_the_rest(end):
                break
            shared = len(listing.rows & self._reach.rows)
            if not await self._take(at, end, listing):
                # Values lie between the steps, so the sweep goes on in smaller ones.
                scale = 10**_DECIMALS
                span = self._span = replace(
                    span, first=span.first * scale, last=span.last * scale, decimals=_DECIMALS
                )
                ahead = [(knot * scale, below) for knot, below in ahead]
                at, width = at * scale, scale * _FILL * coverer.cap / size
                skipped_borders, self._is_whole = [], False
                continue
            if self._is_whole is None and shared >= _CROWDED_BORDER and not span.decimals:
                self._is_whole = await self._has_nothing_between(at)
            width = max(end - at, 1) * (min(_FILL * coverer.cap / size, _GROWTH) if size else _LEAP)
            if self._is_whole:
                skipped_borders.append(end)
            at = end + bool(self._is_whole)
        for border in skipped_borders:
            if total and len(self._reach.rows) + self._reach.lost < total and border < span.last:
                self._reach.add(await coverer.cover(self._piece(border, border + 1), self._used))
        return self._reach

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
            if not (span.options or span.date_formats or span.decimals) and await self._takes_decimals(
                low, listing
            ):
                return False
        self._reach.add(await coverer.cover(self._piece(low, high), self._used))
        return True

    async def _takes_decimals(self, step: int, whole: Listing) -> bool:
        finer, scale = replace(self._span, decimals=_DECIMALS), 10**_DECIMALS
        inner = await self._coverer.look(self._part.narrowed(finer.between(step * scale, (step + 1) * scale)))
        return inner.count == whole.count and bool(inner.rows & whole.rows)
