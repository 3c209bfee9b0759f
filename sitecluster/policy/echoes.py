"""Echoes: what a page says only because its URL, or the page before it, says so."""

from collections import deque

from sitecluster.recent import Recent
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import runs

# Only the start of a long text is looked at.
_LONGEST = 400
# A chain may run both ways, so the page before is one of the last few.
_PAGES_BEFORE = 4
# After the last month of a year or the last day of a month, a count starts again at 1.
_LAST_OF_A_ROUND = {"12", "28", "29", "30", "31"}


def _with_neighbours(tokens: set[str]) -> set[str]:
    """A page that knows its own number knows that of the next one too."""
    numbers = [int(token) for token in tokens if token.isdecimal() and len(token) < 19]
    return tokens | {str(number + step) for number in numbers for step in (-1, 1)}


def _steps_from(numbers: set[str]) -> set[str]:
    around = _LAST_OF_A_ROUND if "1" in numbers else set()
    return _with_neighbours(numbers) | around | ({"1"} if numbers & _LAST_OF_A_ROUND else set())


def tokens_of(text: str) -> list[str]:
    return [token.lstrip("0") or "0" for token in runs(text[:_LONGEST].lower().replace("%20", " "))]


def url_tokens(url: Url) -> set[str]:
    parts = (*url.segments, *(part for pair in url.params for part in pair))
    return _with_neighbours({token for part in parts for token in tokens_of(part)})


def gist(text: str, echoes: set[str]) -> str:
    """A value with each run of echoes made one mark, so that "Month 5" and "Month 6" are the same."""
    said: list[str] = []
    for token in tokens_of(text):
        if token not in echoes:
            said.append(token)
        elif said[-1:] != ["#"]:
            said.append("#")
    return " ".join(said) + text[_LONGEST:]


class Counting:
    """Owns the numbers that a site's latest unlisted pages had in each place. A calendar counts on from them."""

    def __init__(self) -> None:
        self._latest: Recent[int, deque[set[str]]] = Recent(200)

    def expected(self, place: int) -> set[str]:
        """The numbers in a place that would be no news."""
        return _steps_from(set().union(*self._latest.get(place) or ()))

    def note(self, place: int, text: str) -> None:
        """A text takes the place of the one that it counts on from, so a busy chain does not push out another."""
        latest = self._latest.get(place) or deque(maxlen=_PAGES_BEFORE)
        numbers = {token for token in tokens_of(text) if token.isdecimal()}
        reach = _steps_from(numbers)
        if len(latest) == _PAGES_BEFORE and (before := next((e for e in latest if e <= reach), None)):
            latest.remove(before)
        latest.append(numbers)
        self._latest[place] = latest
