"""Which tokens of a site's URLs are words of its scripts, as far as the links so far can tell."""

from collections import Counter

from sitecluster.urls.parsing import Url
from sitecluster.urls.shape import MAX_STEPS, Shape
from sitecluster.urls.tokens import (
    ANY_DEPTH,
    INT,
    SLUG,
    extension,
    fold_numbers,
    form,
    kind,
    namespace,
    words,
)

# A menu has about this many entries, so the first short words at a place are taken for scripts.
_MENU_SIZE = 8
# After those, a word must recur; and ever more often once a place has many, since data recurs too.
_RECURRING, _WORDS_PER_PLACE = 4, 40
_LONGEST_WORD = 32
_MAX_COUNTED = 5000


class Vocabulary:
    """Owns the script words at each place in one site's URLs, and gives URLs their shapes by them."""

    def __init__(self) -> None:
        self._words: dict[str, set[str]] = {}
        self._counts: Counter[tuple[str, str]] = Counter()

    def shape_of(self, url: Url) -> Shape:
        return self._shape(url, learning=False)

    def learn(self, url: Url) -> Shape:
        """Count a new link's tokens, and give its shape."""
        return self._shape(url, learning=True)

    def adopt(self, shape: Shape) -> None:
        """Take the words of a shape that an earlier run or another worker made, so as to make the same."""
        place = ""
        for step in shape.steps:
            if "{" not in step:
                self._words.setdefault(place, set()).add(step)
            place += "/" + step
        for name, value in shape.values:
            self._words.setdefault(f"{place}?{name}", set()).add(value)

    def _shape(self, url: Url, learning: bool) -> Shape:
        place, steps = "", []
        for segment in url.segments[:MAX_STEPS]:
            steps.append(self._step(place, segment, learning, _MENU_SIZE))
            place += "/" + steps[-1]
        if len(url.segments) > MAX_STEPS:
            steps.append(ANY_DEPTH)
            place += "/" + ANY_DEPTH
        values = []
        for name, value in sorted(dict(url.params[:MAX_STEPS]).items()):
            name = fold_numbers(name)
            step = self._step(f"{place}?{name}", value, learning, 0)
            if not step.startswith("{"):
                values.append((name, step))
        return Shape(tuple(steps), tuple(values))

    def _step(self, place: str, token: str, learning: bool, free_words: int) -> str:
        known = self._words.get(place, ())
        if token in known:
            return token
        if typed := kind(token):
            return typed
        shape = form(token)
        is_wordy = INT not in shape and len(token) <= _LONGEST_WORD
        if is_wordy and learning and (known or len(self._words) < _MAX_COUNTED):
            if len(self._counts) >= _MAX_COUNTED:
                self._counts.clear()
            self._counts[place, token] += 1
            is_early = len(known) < free_words and len(words(token)) <= 2
            if is_early or self._counts[place, token] >= _RECURRING * (
                1 + 5 * (len(known) // _WORDS_PER_PLACE)
            ):
                self._words.setdefault(place, set()).add(token)
                return token
        if SLUG not in shape or namespace(token) or shape.startswith(SLUG):
            return shape
        return SLUG + extension(token)
