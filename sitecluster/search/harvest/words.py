"""Choosing the words to search for, from the site's own text."""

import random
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_lowercase

from sitecluster.page.html import Element
from sitecluster.page.text import spaced_text_of

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
_WORD = re.compile("[^\\W\\d_](?:[^\\W\\d_]|[\u0300-\u036f\u0900-\u0dff])*")
_MAX_WORDS = 200_000
_RECENT_YIELDS = 6
# Of the words beside a search box, so many are tried before any other.
_NEAR_WORDS = 12
# Results' words have bins from 1 up.
_OF_PAGES, _LETTERS = 0, -1


def words_of(text: str) -> set[str]:
    found: set[str] = set()
    for run in _UNSPACED.findall(text):
        size = 2 if run[0] >= "\u3040" else 4
        found.update(run[start : start + size] for start in range(len(run) - size + 1))
    for word in _WORD.findall(_UNSPACED.sub(" ", text).lower()):
        if (2 if "\uac00" <= word[0] <= "\ud7a3" else 3) <= len(word) <= 24:
            found.add(word)
    return found


def suggested_words(root: Element, box_name: str) -> Iterator[str]:
    """Yield what a form's page offers: a box's list of suggestions, and examples in it or in the text beside it."""
    for box in root.xpath("(//input[@name=$name][$name])[1]", name=box_name):
        options = root.xpath("//datalist[@id=$id]//option", id=box.get("list", "\n"))
        yield from filter(None, (option.get("value") or spaced_text_of(option) for option in options))
        form = next(box.iterancestors("form"), box)
        beside = form.xpath(
            "(preceding-sibling::*[1] | following-sibling::*[1] | .//*)[self::p or self::small]//text()"
        )
        # Examples follow a colon, and the words before it only announce them.
        examples = " ".join(text.rpartition(":")[2] for text in (box.get("placeholder", ""), *beside))
        yield from list(dict.fromkeys(word for word in _WORD.findall(examples.lower()) if len(word) > 2))[
            :_NEAR_WORDS
        ]


class WordPicker:
    """Picks the word likeliest to bring unseen results.

    Common words fill a site's cap on results with records already seen, and rare ones bring few. Which
    frequency pays changes as the harvest goes on, so words are binned by frequency and the bins compete.
    """

    def __init__(self, given: Sequence[str] | None = None) -> None:
        self.used: set[str] = set()
        self.are_given = given is not None
        self._given = None if given is None else deque(given)
        self._suggested: deque[str] = deque()
        self._counts: Counter[str] = Counter()
        self._from_pages: set[str] = set()
        self._texts: set[int] = set()
        self._yields: dict[int, deque[float]] = {}
        self._chance = random.Random(0)
        self._last_bin = 0

    def read(self, texts: Iterable[str], are_results: bool = True) -> None:
        for text in texts:
            if hash(text) in self._texts or len(self._counts) >= _MAX_WORDS:
                continue
            self._texts.add(hash(text))
            if are_results:
                self._counts.update(words_of(text[:2000]))
            else:
                self._from_pages |= words_of(text[:2000])

    def suggest(self, words: Iterable[str]) -> None:
        self._suggested.extend(words)

    def pick(self) -> str | None:
        waiting = self._suggested if self._given is None else self._given
        while waiting and waiting[0] in self.used:
            waiting.popleft()
        self._last_bin = _OF_PAGES
        word = waiting.popleft() if waiting else None if self.are_given else self._pick_from_bins()
        self.used.update(filter(None, [word]))
        return word

    def _pick_from_bins(self) -> str | None:
        bins = {
            _OF_PAGES: list(self._from_pages - self.used - self._counts.keys()),
            # A register that matches the start or any part of a name gives much for one letter.
            _LETTERS: list(set(ascii_lowercase) - self.used),
        }
        for word, count in self._counts.items():
            if word not in self.used:
                bins.setdefault(count.bit_length(), []).append(word)
        open_bins = [number for number, words in bins.items() if words]
        if not open_bins:
            return None
        self._last_bin = max(open_bins, key=self._promise)
        return self._chance.choice(sorted(bins[self._last_bin]))

    def _promise(self, number: int) -> float:
        yields = self._yields.get(number, ())
        # Words from outside the results are a last resort; a little chance keeps every bin in play.
        hope = 0.2 if number <= _OF_PAGES else 3.0
        return (sum(yields) + hope * self._chance.random()) / (len(yields) + 0.2)

    def report(self, new_results: int, requests: int) -> None:
        """What the last word picked brought."""
        self._yields.setdefault(self._last_bin, deque(maxlen=_RECENT_YIELDS)).append(
            new_results / max(requests, 1)
        )
