"""Judging whether a page says anything that the crawl has not read already."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

from sitecluster.recent import Recent
from sitecluster.urls.parsing import Url
from sitecluster.urls.tokens import fold_numbers, words

_REMEMBERED_TEXTS = 300_000
_SKETCH = 32
_EXAMINED = 80
_SHORT = 8
_TWIN_SHARE = 0.8
# Dates, clock times, durations and tokens differ on every page, and say nothing by that.
_VOLATILE = re.compile(
    r"\b(?:19|2\d)\d\d\b|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d:\d\d|\d\.\d{3,}|\d ?(?:ms|sec\w*)\b|\b(?=[a-z]*\d)[0-9a-z]{16,}\b"
)
_DIGIT = re.compile(r"\d")


@dataclass(slots=True, eq=False)
class Sketch:
    """A page's rarest pieces of text, enough to recognise a copy of it."""

    url: Url
    texts: "array[int]"
    bucket: int


@dataclass
class Novelty:
    sketch: Sketch
    words: int = 0
    """Words of text that is new even with its numbers left out."""
    pieces: int = 0
    """New pieces of text that do not just repeat the URL or the time."""
    echoes: int = 0
    new_to_list: int = 0
    """Pieces that no earlier page of the same paged list had."""
    twin: Sketch | None = None
    same_at: int = 0
    """How many earlier URLs gave exactly this text."""
    learned: list[int] = field(default_factory=list)

    @property
    def is_fresh(self) -> bool:
        return self.words >= 3 or self.pieces >= 3


def _url_words(url: Url) -> set[str]:
    tokens = (*url.segments, *(part for pair in url.params for part in pair))
    found = {word.lstrip("0") or "0" for token in tokens for word in words(token.replace("%20", " ").lower())}
    numbers = [int(word) for word in found if word.isascii() and word.isdigit() and len(word) < 12]
    return found | {str(number + step) for number in numbers for step in (-1, 1)}


def _number(text: str, salt: int) -> int:
    return crc32(text.encode(errors="replace"), salt)


class TextMemory:
    """The text seen so far, for all sites of a crawl, within one bound."""

    def __init__(self) -> None:
        self._placed: Recent[int, bool] = Recent(_REMEMBERED_TEXTS)
        self._counts: Recent[int, int] = Recent(_REMEMBERED_TEXTS)
        self._first_on: Recent[int, Sketch] = Recent(_REMEMBERED_TEXTS // 4)
        self._bodies: Recent[int, tuple[int, Sketch]] = Recent(_REMEMBERED_TEXTS // 20)

    def remember(self, learned: Iterable[int]) -> None:
        """Take in what another worker or an earlier run read."""
        self._placed.update(dict.fromkeys(learned, True))

    def read(self, site: str, url: Url, bucket: int, texts: list[tuple[int, str]]) -> Novelty:
        salt = _number(site, 0)
        numbers = [crc32(text.encode(errors="replace"), salt) for _, text in texts]
        # The same text on another tag path is news: a title on its own page, after a list showed it.
        placed = {number ^ place: text for number, (place, text) in zip(numbers, texts, strict=True)}
        unseen = self._placed.missing(set(placed))
        counts = {number: (self._counts.get(number) or 0) + 1 for number in numbers}
        self._counts.update(counts)
        length = dict(zip(numbers, (len(text) for _, text in texts), strict=True))
        rarest = sorted(counts, key=lambda number: (counts[number] << 12) - min(length[number], 4000))[
            :_SKETCH
        ]
        novelty = Novelty(Sketch(url, array("I", rarest), bucket), learned=sorted(unseen)[:256])
        news = [(key ^ _number(text, salt), text) for key, text in placed.items() if key in unseen][
            :_EXAMINED
        ]
        echo = _url_words(url)
        self._weigh(news, echo, salt, novelty)
        self._placed.update(dict.fromkeys(placed, True))
        if len(url.params) <= 1:
            novelty.new_to_list = self._new_to_list(url, placed, echo)
        self._find_twin(novelty, counts)
        return novelty

    def _weigh(self, news: list[tuple[int, str]], echo: set[str], salt: int, novelty: Novelty) -> None:
        for place, text in news:
            said = _own_words(text, echo)
            if said is None:
                novelty.echoes += 1
                continue
            novelty.pieces += 1
            key = _number(" ".join(said), salt ^ place ^ 1)
            if said and key not in self._placed:
                self._placed[key] = True
                novelty.learned.append(key)
                # Scripts without spaces have few, long "words".
                novelty.words += sum(1 if word.isascii() else 1 + len(word) // 4 for word in said)

    def _new_to_list(self, url: Url, placed: dict[int, str], echo: set[str]) -> int:
        name = fold_numbers(url.path) + "".join(url.names)
        if not url.params and name == url.path:
            return 0
        salt = _number(url.site + name, 0)
        unseen = self._placed.missing({key ^ salt for key in placed})
        self._placed.update(dict.fromkeys(unseen, True))
        return sum(_own_words(placed[key ^ salt], echo) is not None for key in list(unseen)[:16])

    def _find_twin(self, novelty: Novelty, counts: dict[int, int]) -> None:
        sketch = novelty.sketch
        body = hash(frozenset(counts))
        novelty.same_at, novelty.twin = self._bodies.get(body) or (0, None)
        self._bodies[body] = (novelty.same_at + 1, novelty.twin or sketch)
        if novelty.twin is None:
            owners = Counter(self._first_on.get(number) for number in sketch.texts)
            candidates = (owner for owner, _ in owners.most_common(3) if owner)
            novelty.twin = next(
                (o for o in candidates if self._shared(o, counts) and self._shared(sketch, None)), None
            )
        self._first_on.update({number: sketch for number in sketch.texts if number not in self._first_on})

    def _shared(self, sketch: Sketch, page: Mapping[int, int] | None) -> bool:
        """Whether most of a sketch is on a page, or else was not new; rare text counts most."""
        weights = [(self._counts.get(number) or 1, number) for number in sketch.texts]
        present = sum(1 / max(n, 2) ** 2 for n, number in weights if (number in page if page else n > 1))
        return present >= _TWIN_SHARE * sum(1 / max(n, 2) ** 2 for n, _ in weights)

    def differ(self, a: Sketch, b: Sketch) -> bool:
        """Whether two pages plainly show different things."""
        weights = {number: 1 / max(self._counts.get(number) or 1, 2) ** 2 for number in (*a.texts, *b.texts)}
        return sum(weights[number] for number in set(a.texts) & set(b.texts)) < 0.4 * sum(weights.values())

    def is_new_item(self, site: str, url: Url, item: Mapping[str, Any], lenient: bool) -> bool:
        """Whether an item holds anything new. One that only repeats its page's URL counts if `lenient`."""
        echo = _url_words(url)
        values = [str(value)[:2000] for value in item.values() if value is not None]
        values = [value for value in values if not value.startswith(("http://", "https://", "/"))]
        said = [v for v in values if _own_words(v, echo) is not None or (lenient and not _VOLATILE.search(v))]
        key = _number("\n".join(said), _number(site, 2))
        new = bool(said) and key not in self._placed
        self._placed[key] = True
        return new


def _own_words(text: str, echo: set[str]) -> list[str] | None:
    """A text's words, without numbers and the URL's words; None if it is a short echo of the URL or time."""
    text = text[:600].lower()
    found = [word.lstrip("0") or "0" for word in words(text)]
    own = [word for word in found if word not in echo]
    said = [word for word in own if not _DIGIT.search(word)]
    if sum(map(len, said)) > 5 * _SHORT or len(said) > _SHORT:
        return said
    repeats_number = any(word in echo and word.isdigit() for word in found)
    repeats_words = len(own) < len(found) and len(said) <= 3 and len(said) == len(own)
    return None if not found or repeats_number or repeats_words or _VOLATILE.search(text) else said
