"""Echoes: what a page says only because its URL, or the page before it, says so."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby

from sitecluster.recent import Recent
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import runs

# Only the start of a long text is looked at.
_LONGEST = 400
# A chain may run both ways, so the page before is one of the last few.
_PAGES_BEFORE = 4
# After the last month of a year or the last day of a month, a count starts again at 1.
_LAST_OF_A_ROUND = {"12", "28", "29", "30", "31"}
_DAYS = {str(day) for day in range(1, 32)}
# Months, weekdays and a few words around them. A place with more words than this holds no date.
_MOST_NAMES = 30


def _with_neighbours(tokens: set[str]) -> set[str]:
    """A page that knows its own number knows that of the next one too."""
    numbers = [int(token) for token in tokens if token.isdecimal() and len(token) < 19]
    return tokens | {str(number + step) for number in numbers for step in (-1, 1)}


def _steps_from(numbers: set[str]) -> set[str]:
    around = _LAST_OF_A_ROUND if "1" in numbers else set()
    return _with_neighbours(numbers) | around | ({"1"} if numbers & _LAST_OF_A_ROUND else set())


# A new value is asked for up to three times in a row, and a URL's parts on page after page.
@lru_cache(maxsize=256)
def tokens_of(text: str) -> Sequence[str]:
    tokens = runs(text[:_LONGEST].lower().replace("%20", " "))
    return [token.lstrip("0") or "0" for token in tokens] if "0" in text else tokens


def url_tokens(url: Url) -> set[str]:
    parts = (*url.segments, *(part for pair in url.params for part in pair))
    return _with_neighbours({token for part in parts for token in tokens_of(part)})


def gist(text: str, echoes: set[str]) -> str:
    """A value with each run of echoes made one mark, so that "Month 5" and "Month 6" are the same."""
    tokens = tokens_of(text)
    if not echoes.isdisjoint(tokens):
        tokens = [
            token
            for is_echo, run in groupby(tokens, echoes.__contains__)
            for token in ("#" if is_echo else run)
        ]
    return " ".join(tokens) + text[_LONGEST:]


def _starts_a_round(changed: set[str]) -> bool:
    """Whether a count passed the end of a month or year, in either direction."""
    return "1" in changed and not changed.isdisjoint(_LAST_OF_A_ROUND)


@dataclass(slots=True)
class _Count:
    """One place's count."""

    latest: deque[set[str]] = field(default_factory=lambda: deque(maxlen=_PAGES_BEFORE))
    """The numbers of the last few texts."""
    names: set[str] = field(default_factory=set)
    """The words that stood beside a day's number: all of them once it has counted on, and till then the latest."""
    has_counted: bool = False

    def step(self, numbers: set[str]) -> list[set[str]]:
        """Take in a text's numbers, and give what changed since each text that it may count on from.

        A text takes the place of the closest of them, so a busy chain does not push out another.
        """
        reach = _steps_from(numbers)
        before = [earlier for earlier in self.latest if earlier <= reach]
        if len(self.latest) == _PAGES_BEFORE and before:
            self.latest.remove(min(before, key=lambda earlier: len(earlier ^ numbers)))
        self.latest.append(numbers)
        return [earlier ^ numbers for earlier in before if earlier]

    def going_round(self, words: set[str], changes: list[set[str]]) -> set[str]:
        """Of a text with a day's number, the words that were seen beside an earlier day, and a new month's name."""
        self.has_counted |= any(changes)
        if not self.has_counted:
            self.names = words
        if not self.has_counted or len(self.names) > _MOST_NAMES:
            return set()
        new = words - self.names
        self.names |= new
        return words if len(new) == 1 and any(map(_starts_a_round, changes)) else words - new


class Counting:
    """Predicts the numbers that the next page of a calendar will show, so that they do not count as new."""

    def __init__(self) -> None:
        self._counts: Recent[int, _Count] = Recent(200)

    def expected(self, place: int) -> set[str]:
        """The numbers in a place that would be no news."""
        count = self._counts.get(place)
        return _steps_from(set().union(*count.latest)) if count else set()

    def note(self, place: int, text: str) -> set[str]:
        """Take in a text, and give those of its words that are no news, as a weekday's name is none."""
        count = self._counts[place] = self._counts.get(place) or _Count()
        tokens = set(tokens_of(text))
        numbers = set(filter(str.isdecimal, tokens))
        changes = count.step(numbers)
        return count.going_round(tokens - numbers, changes) if numbers & _DAYS else set()
