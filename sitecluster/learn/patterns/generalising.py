"""The narrowest readable pattern that covers some URLs, and the URLs that a pattern covers."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sitecluster.learn.matrix import Ints
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import Pattern, Position, alternatives, positions, token_regex
from sitecluster.urls.tokens import ANY_DEPTH, HEX, INT, SLUG, fold_numbers, form, kind, words

Mask = NDArray[np.bool_]

MAX_ALTERNATIVES = 8
_MAX_PARAMS = 6
_PREFIX = re.compile(r"(?:\{int\}|%[0-9A-F]{2}|[^{}%])*[-_.:,/~@]")
_SUFFIX = re.compile(r"[-_.:,].*")


@lru_cache(maxsize=1 << 16)
def _facts(token: str) -> tuple[str | None, str]:
    return kind(token), fold_numbers(token)


def _shared_start(texts: list[str]) -> str:
    first, last = min(texts), max(texts)
    return first[: next((i for i, (a, b) in enumerate(zip(first, last, strict=False)) if a != b), len(first))]


def generalise_tokens(tokens: Collection[str], script_words: Collection[str] = ()) -> str:
    """One segment of a pattern, for these distinct tokens. Script words are listed if they are few."""
    kinds = {_facts(token)[0] for token in tokens}
    if kinds == {INT}:
        return INT
    if None not in kinds and all(map(token_regex(HEX).fullmatch, tokens)):
        return HEX
    if len(tokens) == 1:
        return next(iter(tokens))
    # Values that go on after a shared script word, as in History/Page, are that script's data.
    nested = "/" in _shared_start([token + "/" for token in tokens])
    if len(tokens) <= MAX_ALTERNATIVES and not nested and all(token in script_words for token in tokens):
        return list_tokens(tokens)
    folded = sorted({_facts(token)[1] for token in tokens})
    if len(folded) == 1 and "}{" not in folded[0] and not re.search(r"\}[0-9]*\{", folded[0]):
        return folded[0]
    return _slug_with_affixes(tokens, folded)


def _slug_with_affixes(tokens: Collection[str], folded: list[str]) -> str:
    """Return a wildcard between the start and the end that all tokens share. `folded` has their numbers folded."""
    prefix = found[0] if (found := _PREFIX.match(_shared_start(folded))) else ""
    rests = [token[len(prefix) :] for token in folded]
    ending = _shared_start([rest[::-1] for rest in rests])[::-1]
    suffix = found[0] if (found := _SUFFIX.search(ending)) else ""
    if min(map(len, rests)) <= len(suffix):
        return SLUG
    forms = {form(token) for token in tokens} if len(tokens) < 5 and not prefix.endswith("/") else ()
    # A shared word of two or three slugs is chance, unless it is in the form of each.
    if (
        forms
        and words(prefix + suffix)
        and not all(f.startswith(prefix) and f.endswith(suffix) for f in forms)
    ):
        return forms.pop() if len(forms) == 1 else SLUG
    return prefix + SLUG + suffix


def list_tokens(tokens: Collection[str]) -> str:
    return "{" + "|".join(sorted(tokens)) + "}" if len(tokens) > 1 else next(iter(tokens))


def telling(segment: str) -> int:
    """How much a pattern's segment says about a URL."""
    if listed := alternatives(segment):
        return 5 if len(listed) == 1 else 3 if len(listed) <= 4 else 1
    return 0 if segment in (SLUG, ANY_DEPTH) else 1 + (len(segment) > 5)


class UrlTable:
    """URLs by position, so that a pattern is matched against all of them at once."""

    def __init__(self, urls: Sequence[Url]) -> None:
        self.urls = urls
        self.depths = np.array([len(url.segments) for url in urls])
        self._slashes = np.array([url.trailing_slash for url in urls])
        self._values: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for row, url in enumerate(urls):
            for name, value in url.params:
                self._values[name].append((row, value))
        self._columns: dict[Position, tuple[Ints, list[str]]] = {}
        self._masks: dict[tuple[Position, str | None], Mask] = {}

    def column(self, position: Position) -> tuple[Ints, list[str]]:
        """Each URL's token at a position as an index into the list of tokens, or -1 for none."""
        if position not in self._columns:
            if isinstance(position, str):
                pairs = self._values[position]
            else:
                rows = np.flatnonzero(self.depths > max(position, -position - 1)).tolist()
                pairs = [(row, self.urls[row].segments[position]) for row in rows]
            index: dict[str, int] = {}
            codes = np.full(len(self.urls), -1)
            codes[[row for row, _ in pairs]] = [index.setdefault(token, len(index)) for _, token in pairs]
            self._columns[position] = codes, list(index)
        return self._columns[position]

    def tokens(self, position: Position, rows: Ints) -> list[str]:
        codes, tokens = self.column(position)
        return [tokens[code] for code in set(codes[rows].tolist()) if code >= 0]

    def having(self, position: Position, segment: str | None) -> Mask:
        if (position, segment) not in self._masks:
            codes, tokens = self.column(position)
            fits = token_regex(segment).fullmatch
            if isinstance(position, str):
                mask = np.zeros(len(self.urls), bool)
                mask[[row for row, value in self._values[position] if fits(value)]] = True
            else:
                mask = np.array([fits(token) is not None for token in tokens] + [False])[codes]
            self._masks[position, segment] = mask
        return self._masks[position, segment]

    def matching(self, pattern: Pattern) -> Mask:
        depth = len(pattern.segments)
        mask: Mask = self.depths >= depth - 1 if ANY_DEPTH in pattern.segments else self.depths == depth
        for position, segment in positions(pattern):
            mask &= self.having(position, segment)
        return mask

    def generalise(self, rows: Ints, script_words: Collection[str]) -> Pattern:
        def at(position: Position) -> str:
            tokens = self.tokens(position, rows)
            return ANY_DEPTH if "" in tokens and len(tokens) > 1 else generalise_tokens(tokens, script_words)

        shortest = int(self.depths[rows].min())
        segments = [at(position) for position in range(shortest)]
        if self.depths[rows].max() > shortest or ANY_DEPTH in segments:
            segments = _around_gap(segments, [at(position) for position in range(-shortest, 0)])
        names = [
            name for name in self.urls[rows[0]].names if name and (self.column(name)[0][rows] >= 0).all()
        ]
        params = []
        for name in names[:_MAX_PARAMS]:
            tokens = self.tokens(name, rows)
            listed = [token for token in tokens if f"?{name}={token}" in script_words]
            value = SLUG if "" in tokens else generalise_tokens(tokens, listed)
            params.append((name, None if value == SLUG else value))
        return Pattern(tuple(segments), tuple(params), bool(self._slashes[rows].mean() > 0.5))


def _around_gap(left: list[str], right: list[str]) -> list[str]:
    """Keep the segments from each end that say most, with {**} between them."""
    choices = []
    for cut in range(len(left) + 1):
        before, after = left[:cut], right[cut:]
        before = before[: before.index(ANY_DEPTH)] if ANY_DEPTH in before else before
        while ANY_DEPTH in after:
            after = after[1:]
        # On a tie a telling last segment stays last, which reads as a route does.
        choices.append(
            (sum(map(telling, before + after)), any(map(telling, after)), cut, [*before, ANY_DEPTH, *after])
        )
    segments = max(choices)[3]
    gap = segments.index(ANY_DEPTH)
    # Free segments that lead into the gap add nothing that a reader needs.
    while gap > 1 and segments[gap - 1] == SLUG and len(segments) > gap + 1:
        gap -= 1
        del segments[gap]
    return segments
