"""Echoes: what a page says only because its URL, or the page before it, says so."""

from collections import deque

from sitecluster.recent import Recent
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import runs

# Only the start of a long text is looked at.
_LONGEST = 400
# A chain may run both ways, so the page before is one of the last few.
_PAGES_BEFORE = 4


def _with_neighbours(tokens: set[str]) -> set[str]:
    """A page that knows its own number knows that of the next one too."""
    numbers = [int(token) for token in tokens if token.isdecimal() and len(token) < 19]
    return tokens | {str(number + step) for number in numbers for step in (-1, 1)}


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
        self._latest: Recent[int, deque[str]] = Recent(200)

    def expected(self, place: int) -> set[str]:
        """The numbers in a place that would be no news."""
        texts = self._latest.get(place) or ()
        return _with_neighbours({token for text in texts for token in tokens_of(text) if token.isdecimal()})

    def note(self, place: int, text: str) -> None:
        latest = self._latest.get(place) or deque(maxlen=_PAGES_BEFORE)
        latest.append(text)
        self._latest[place] = latest
