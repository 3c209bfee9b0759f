"""Getting all that a search has past its cap on results, by splitting a query until each part fits."""

from __future__ import annotations

from functools import lru_cache
from itertools import chain

from sitecluster.search.forms.controls import Menu, Range, Value
from sitecluster.search.harvest.asking import Asker, Part
from sitecluster.search.harvest.listings import Listing
from sitecluster.search.harvest.sweeping import Reach, Sweep
from sitecluster.search.web import SearchStopped

MAX_QUERIES = 50_000
# Fewer rows than this are no cap.
_SMALLEST_CAP = 5
# Without a count, a full list is taken to hide this many times its rows.
_HIDDEN = 4
# A sweep needs about this many queries for each cap's worth of rows, and this many to find its feet.
_SWEEP_COST, _SWEEP_START = 1.6, 10
# Options are uneven, so parts fit only once their mean is this share of the cap.
_EVEN = 0.7
# After so many options that change nothing, or second splits that add nothing, no more are tried.
_PATIENCE = 2
# Words need about this many queries for a cap's worth of rows that no control can split.
_WORDS_COST = 15
# A form with a box for words may well need one, so only its first options are tried without.
_TRIED_OPTIONS = 8
_WEIGHED_MENUS = 6


@lru_cache(maxsize=4096)
def _cost(caps: float, sizes: tuple[int, ...]) -> float:
    """Queries for so many caps' worth of rows, by the best order of menus with these numbers of options."""
    if caps <= _EVEN:
        return 0
    return min(
        (size * (1 + _cost(caps / size, sizes[:i] + sizes[i + 1 :])) for i, size in enumerate(sizes)),
        default=_WORDS_COST * caps,
    )


def _parts_by(part: Part, menu: Menu, listing: Listing) -> list[Part]:
    """Return a part for each option of a menu. The options of a facet are URLs."""
    if menu in listing.facets:
        return [Part(part.word, url=option) for option in menu.options]
    return [part.narrowed({menu.name: option}) for option in menu.options]


class Splitter:
    """Splits a query until each part fits the search's cap."""

    def __init__(self, asker: Asker) -> None:
        self.cap = 0
        """The most rows that one query has given."""
        self._unsplit: list[int] = []
        self._asker = asker
        self._controls = asker.search.controls
        self._answers: dict[Part, Listing] = {}
        self._reaches: dict[Part, Reach] = {}
        self._inert: set[str] = set()
        self._spellings: dict[str, Range] = {}
        self._is_cap_shown = False
        self._futile_splits = 0

    @property
    def unsplit(self) -> int:
        """How many queries were full without a count, and could not be split."""
        return self._unsplit.count(self.cap) if self.cap % _SMALLEST_CAP == 0 else 0

    async def look(self, part: Part) -> Listing:
        """A query's answer, with all its pages unless it is known not to fit."""
        if part not in self._answers:
            if len(self._answers) >= MAX_QUERIES:
                raise SearchStopped(f"{self._asker.search} was given up after {MAX_QUERIES:,} queries")
            listing = self._answers[part] = await self._asker.ask(part, all_pages=True)
            if not (self._is_cap_shown and listing.count and listing.count.number > self.cap):
                await self._page(listing)
        return self._answers[part]

    async def _page(self, listing: Listing) -> None:
        failures = self._asker.failures
        await self._asker.page_on(listing)
        # A few rows may lack a link, or share one.
        is_cut = bool(listing.count and len(listing.rows) < 0.9 * listing.count.number)
        self._is_cap_shown |= (
            is_cut and failures == self._asker.failures and len(listing.rows) >= max(self.cap, _SMALLEST_CAP)
        )
        self.cap = max(self.cap, len(listing.rows))

    def overflows(self, listing: Listing) -> bool:
        count, is_full = listing.count, len(listing.rows) >= max(self.cap, _SMALLEST_CAP)
        if count and count.number > max(self.cap, len(listing.rows)):
            return bool(listing.rows)
        # Some sites count only what they show, and caps are round.
        return is_full and not (
            count and count.is_exact and (self._is_cap_shown or count.number % _SMALLEST_CAP)
        )

    async def everything(self, start: Part) -> tuple[Reach, int | None]:
        """All rows under a word or a URL, and how many the site says that there are."""
        if start.url:
            return await self._whole(start, frozenset())
        part, undecided = await self._widened(start.narrowed(self._controls.widest))
        forced = [menu.name for menu in self._controls.menus if menu.is_forced]
        reach, reported = await self._each_of(part, forced, frozenset(forced))
        for name, value in undecided:
            on = await self.look(part.narrowed({name: value}))
            if on.rows - reach.rows or (self.overflows(on) and not on.exact_count):
                more, _ = await self._each_of(part.narrowed({name: value}), forced, frozenset(forced))
                reported = None if more.rows - reach.rows else reported
                reach.add(more)
        return reach, reported

    async def _widened(self, part: Part) -> tuple[Part, list[tuple[str, Value]]]:
        """Return a part with the switches set that raise its count, and the switches that no count decides."""
        undecided = []
        for name, value in self._controls.switches:
            off, on = await self.look(part), await self.look(part.narrowed({name: value}))
            if off.exact_count is None or on.exact_count is None:
                undecided.append((name, value))
            elif on.exact_count > off.exact_count:
                part = part.narrowed({name: value})
        return part, undecided

    async def _whole(self, part: Part, used: frozenset[str]) -> tuple[Reach, int | None]:
        if (listing := await self.look(part)).rows:
            reach, counted = await self.cover(part, used), listing.exact_count
        else:
            reach = await self._insist(part, used)
            # The parts' counts stand in for the whole's.
            is_counted = all(other.exact_count for other in self._answers.values() if other.rows)
            counted = len(reach.rows) + reach.lost if is_counted or not reach.rows else None
        return reach, counted if counted is None or counted >= len(reach.rows) else None

    async def _each_of(self, part: Part, forced: list[str], used: frozenset[str]) -> tuple[Reach, int | None]:
        """Return the rows under every option of the menus that have none for "any"."""
        if not forced:
            return await self._whole(part, used)
        listing = await self.look(part)
        reach, counts, idle = Reach(), list[int | None](), 0
        for option in self._options(forced[0], listing):
            narrower = part.narrowed({forced[0]: option})
            other = await self.look(narrower)
            if narrower != part and other.count == listing.count and other.rows and other.rows <= reach.rows:
                idle += 1
            else:
                more, counted = await self._each_of(narrower, forced[1:], used)
                counts.append(None if more.rows & reach.rows else counted)
                reach.add(more)
            if forced[0] in self._inert or (idle >= _PATIENCE and len(counts) == 1):
                self._inert.add(forced[0])
                break
        return reach, None if None in counts else sum(filter(None, counts))

    async def _insist(self, part: Part, used: frozenset[str]) -> Reach:
        """A form that shows nothing until something is chosen: try each control, and then each pair of menus."""
        if part.word or part.url or self.cap:
            return Reach()
        for span in self._controls.ranges:
            whole = part.narrowed(span.between(span.first, span.last))
            if (await self.look(whole)).rows:
                return await self.cover(whole, used)
        return await self._insist_on_menus(part, used)

    async def _insist_on_menus(self, part: Part, used: frozenset[str]) -> Reach:
        reach, takes_words = Reach(), self._asker.search.takes_words
        menus = sorted((m for m in self._controls.menus if m.name not in used), key=lambda m: len(m.options))
        for menu in menus:
            for option in menu.options[: _TRIED_OPTIONS if takes_words else None]:
                if (await self.look(part.narrowed({menu.name: option}))).rows:
                    return await self._by_menu(part, menu, Listing(), used)
        for option in menus[0].options if len(menus) > 1 and not takes_words else ():
            narrower = part.narrowed({menus[0].name: option})
            reach.add(
                await self._by_menu(narrower, menus[1], await self.look(narrower), used | {menus[0].name})
            )
        return reach

    def _options(self, name: str, listing: Listing) -> tuple[str, ...]:
        menus = (*listing.controls.menus, *self._controls.menus)
        return next(menu.options for menu in menus if menu.name == name)

    async def cover(self, part: Part, used: frozenset[str]) -> Reach:
        """All rows of a part. `used` names the controls that it is split by already."""
        if part not in self._reaches:
            listing = await self.look(part)
            is_split = self.overflows(listing)
            self._reaches[part] = (
                await self._split(part, listing, used) if is_split else Reach(set(listing.rows))
            )
        return self._reaches[part]

    async def _split(self, part: Part, listing: Listing, used: frozenset[str]) -> Reach:
        total, reach, splits = listing.exact_count, Reach(set(listing.rows)), 0
        if total is not None and total <= len(listing.rows):
            total = None
        for way in self._ways(part, listing, used):
            if way.name in self._inert or (splits and self._futile_splits >= _PATIENCE):
                continue
            if isinstance(way, Range):
                more = await self._by_range(part, way, listing, used, total)
            else:
                more = await self._by_menu(part, way, listing, used)
            if way.name in self._inert or not more.rows:
                continue
            # Rows without a value for one control may have one for the next.
            self._futile_splits += bool(splits and more.rows <= reach.rows)
            reach, splits = Reach(reach.rows | more.rows, more.lost), splits + 1
            if len(reach.rows) + reach.lost >= total if total else listing.rows <= more.rows:
                return reach
        return await self._give_up_splitting(part, listing, reach, total, splits, bool(used))

    async def _give_up_splitting(
        self, part: Part, listing: Listing, reach: Reach, total: int | None, splits: int, is_nested: bool
    ) -> Reach:
        """Try the last resorts for a part that its controls could not cover, and count what stays out of reach."""
        if not splits or (total and 2 * len(reach.rows) < total):
            await self._last_resorts(part, listing, reach, total)
        reach.lost = max(0, total - len(reach.rows)) if total else 0
        if not splits and not total and (self._is_cap_shown or is_nested):
            self._unsplit.append(len(listing.rows))
        return reach

    def _ways(self, part: Part, listing: Listing, used: frozenset[str]) -> list[Menu | Range]:
        """The controls that may split a part, the cheapest first."""
        in_form = [] if part.url else [*self._controls.menus, *listing.controls.menus]
        by_name = {menu.name: menu for menu in (*listing.facets, *in_form)}
        menus = [m for m in by_name.values() if m.name not in used | self._inert and not m.is_forced]
        caps = round((listing.exact_count or 0) / max(self.cap, 1), 1)
        caps = caps if caps > 1 else _HIDDEN
        weighed = sorted(menus, key=lambda menu: -len(menu.options))[:_WEIGHED_MENUS]

        def cost(way: Menu | Range) -> float:
            if isinstance(way, Range):
                return _SWEEP_START + _SWEEP_COST * caps
            rest = tuple(len(menu.options) for menu in weighed if menu is not way)
            return len(way.options) * (1 + _cost(caps / len(way.options), rest))

        spans = [span for span in self._controls.ranges if span.name not in used and not part.url]
        ways: list[Menu | Range] = [*spans, *menus]
        return sorted(ways, key=cost)

    async def _by_range(
        self, part: Part, span: Range, listing: Listing, used: frozenset[str], total: int | None
    ) -> Reach:
        if span.name not in self._spellings:
            spelling = await Sweep(self, part, span, used).narrows(listing)
            if spelling is None:
                self._inert.add(span.name)
                return Reach()
            self._spellings[span.name] = spelling
        return await Sweep(self, part, self._spellings[span.name], used | {span.name}).run(total)

    async def _by_menu(self, part: Part, menu: Menu, listing: Listing, used: frozenset[str]) -> Reach:
        reach, total = Reach(), listing.exact_count
        parts = _parts_by(part, menu, listing)
        if await self._proves_inert(menu, parts, listing):
            return reach
        for narrower in parts:
            reach.add(await self.cover(narrower, used | {menu.name}))
            if total and total > len(listing.rows) and len(reach.rows) >= total:
                break
        return reach

    async def _proves_inert(self, menu: Menu, parts: list[Part], whole: Listing) -> bool:
        """Two options that each keep every row show a control that sorts, or does nothing."""
        firsts, total = [await self.look(part) for part in parts[:_PATIENCE]], whole.exact_count or 0
        reordered = [other for other in firsts if not other.is_like(whole)]
        if len(firsts) < 2 or not all(other.exact_count == total > self.cap for other in reordered):
            return False
        self._inert.add(menu.name)
        if reordered and menu not in whole.facets:
            self._controls.orders.append(menu)
        return True

    async def _last_resorts(self, part: Part, listing: Listing, reach: Reach, total: int | None) -> None:
        """Other orders and switches each show another cap's worth."""
        inert = (facet for facet in listing.facets if facet.name in self._inert)
        others = list(chain(*(_parts_by(part, menu, listing) for menu in inert)))
        if not part.url:
            others += chain(*(_parts_by(part, menu, listing) for menu in self._controls.orders))
            others += [part.narrowed({name: value}) for name, value in self._controls.switches]
        for other in [part] * (not listing.is_paged) + others:
            if len(reach.rows) < (total or float("inf")):
                reach.rows |= await self._all_rows(other)

    async def _all_rows(self, part: Part) -> set[str]:
        listing = await self._asker.ask(part, all_pages=True)
        await self._page(listing)
        return listing.rows
