"""Noise: the places whose values differ between two fetches of one URL."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import itemgetter

from sitecluster.hashing import text_number
from sitecluster.page.outline import Fact
from sitecluster.urls.parsing import Url
from sitecluster.urls.shape import Shape, parameter_names
from sitecluster.urls.tokens import without_numbers

# A section is rechecked at its 4th fetch with news, and then each time that number has grown fourfold.
RECHECK_STEP = 4
# A place that is noise in this many sections belongs to the site's frame.
_SECTIONS_OF_A_FRAME = 3


def section_of(url: Url) -> Hashable:
    """Pages that probably come from one script. It is coarse, so that a trap cannot outgrow it."""
    if len(url.segments) > 1:
        return Shape.rough(url).steps[0], min(len(url.segments), 3)
    return (url.segments, parameter_names(url)) if url.params else ()


def _by_wording(place: int, value: str) -> int:
    return text_number(without_numbers(value), place)


def _by_rank(place: int, rank: int) -> int:
    return text_number(f"\0{rank}", place)


def _by_place(facts: Iterable[Fact]) -> dict[int, list[str]]:
    values = defaultdict(list)
    for _, place, value in facts:
        values[place].append(value)
    return values


def _noise_in(place: int, before: list[str], after: list[str]) -> Iterator[int]:
    """Yield the marks of what differs in a place where some values stayed the same."""
    stable = set(before) & set(after)
    first, second = (
        {(rank, _by_wording(place, value)) for rank, value in enumerate(values) if value not in stable}
        for values in (before, after)
    )
    # A counter keeps its wording. Other noise is known only by its rank.
    counters = {*map(itemgetter(1), first)} & {*map(itemgetter(1), second)}
    counters -= {_by_wording(place, value) for value in stable}
    if first or second:
        # The complement marks a place that is noise only in part.
        yield from (~place, *counters)
    yield from (_by_rank(place, rank) for rank, wording in first | second if wording not in counters)


def differences(first: Sequence[Fact], second: Sequence[Fact]) -> set[int]:
    """Return what differs, named as widely as can be without taking in a value that stayed the same."""
    before, after, found = _by_place(first), _by_place(second), set[int]()
    for place in before.keys() | after.keys():
        is_all_noise = set(before[place]).isdisjoint(after[place])
        found.update([place] if is_all_noise else _noise_in(place, before[place], after[place]))
    return found


class Noise:
    """Filters out the values that differ between two fetches of a page, and says when to measure them again."""

    def __init__(self) -> None:
        self._places: dict[Hashable, set[int]] = defaultdict(set)
        self._sections: Counter[int] = Counter()
        self._everywhere: set[int] = set()
        self._with_news: Counter[Hashable] = Counter()
        self._due_at: dict[Hashable, int] = {}

    def split(self, url: Url, facts: list[Fact]) -> tuple[list[Fact], list[Fact]]:
        """A page's facts that are not noise, and those that are."""
        noise = self._places.get(section_of(url), set()) | self._everywhere
        if not noise:
            return facts, []
        parts: tuple[list[Fact], list[Fact]] = [], []
        ranks: Counter[int] = Counter()
        for fact in facts:
            _, place, value = fact
            is_noise = place in noise
            if not is_noise and ~place in noise:
                is_noise = _by_rank(place, ranks[place]) in noise or _by_wording(place, value) in noise
                ranks[place] += 1
            parts[is_noise].append(fact)
        return parts

    def is_new(self, url: Url, places: Iterable[int]) -> bool:
        return bool(set(places) - self._places[section_of(url)] - self._everywhere)

    def count_news(self, url: Url) -> bool:
        """Count a page that seemed to bring something new. Returns whether it is to be rechecked."""
        section = section_of(url)
        self._with_news[section] += 1
        is_due = self._with_news[section] >= self._due_at.get(section, RECHECK_STEP)
        if is_due:
            self._due_at[section] = RECHECK_STEP * self._with_news[section]
        return is_due

    def learn(self, url: Url, places: Iterable[int]) -> bool:
        """Returns whether any of the places is news. Then there may be more, so the next page is rechecked too."""
        section = section_of(url)
        new = set(places) - self._places[section] - self._everywhere
        self._places[section] |= new
        self._sections.update(new)
        self._everywhere |= {place for place in new if self._sections[place] >= _SECTIONS_OF_A_FRAME}
        if new:
            self._due_at[section] = 0
        return bool(new)
