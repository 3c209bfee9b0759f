"""Finding the first of many patterns that a URL matches, without trying each."""

from collections.abc import Sequence

from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.patterns import Pattern, alternatives
from sitecluster.urls.tokens import ANY_DEPTH

_Sieve = tuple[int, dict[str, int], int]
"""A position, and as bit masks the patterns that allow each known word there, and any other word."""


class Matcher:
    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self.patterns = list(patterns)
        self._paths = [pattern.path_regex.fullmatch for pattern in patterns]
        self._deepest = max((len(pattern.segments) for pattern in patterns), default=0) + 1
        self._by_depth: dict[int, tuple[int, list[_Sieve]]] = {}

    def first(self, url: Url) -> int | None:
        """The index of the first pattern that matches."""
        return self.first_of_path(url.path if url.segments else "", url)

    def first_of_path(self, path: str, url: Url | str) -> int | None:
        """The same, given the path as `split_url` spells it. The URL is split only if a parameter counts."""
        tokens = path.split("/")
        depth = min(len(tokens) - 1, self._deepest)
        candidates, sieves = self._by_depth.get(depth) or self._prepare(depth)
        for position, known, others in sieves:
            candidates &= known.get(tokens[position], others)
        while candidates:
            lowest = candidates & -candidates
            index = lowest.bit_length() - 1
            if self._paths[index](path):
                pattern = self.patterns[index]
                if not pattern.params:
                    return index
                url = split_url(url) if isinstance(url, str) else url
                if pattern.matches_params(url):
                    return index
            candidates ^= lowest
        return None

    def _prepare(self, depth: int) -> tuple[int, list[_Sieve]]:
        possible = 0
        words: dict[int, dict[str, int]] = {}
        for index, pattern in enumerate(self.patterns):
            segments = pattern.segments
            gap = segments.index(ANY_DEPTH) if ANY_DEPTH in segments else len(segments)
            if depth != len(segments) and (gap == len(segments) or depth < len(segments) - 1):
                continue
            possible |= 1 << index
            for place, segment in enumerate(segments):
                for word in alternatives(segment) or ():
                    known = words.setdefault(place + 1 if place < gap else place - len(segments), {})
                    known[word] = known.get(word, 0) | 1 << index
        sieves = []
        for position, known in words.items():
            others = possible
            for mask in known.values():
                others &= ~mask
            sieves.append((position, {word: mask | others for word, mask in known.items()}, others))
        self._by_depth[depth] = possible, sieves
        return possible, sieves
