"""Page keys: a URL without the parts that were learned not to change its content."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Sequence

from sitecluster.policy.copies import Sketch, TextMemory
from sitecluster.recent import Recent
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.tokens import SLUG, form, kind

Part = tuple[str, str]
"""Where it applies (ANYWHERE, or a scope of paths), and `?name` or a segment's position."""

ANYWHERE = "/{**}"

_VOTES = 3
_CHECKED_PAGES = 400
_TOKEN = re.compile(r"(?=.*(?:[0-9].*[A-Za-z]|[A-Za-z].*[0-9]|[a-z][A-Z]))\S{8,}|[0-9]{10,}|[a-z]{20,}")


def _scope(url: Url) -> str:
    steps = (
        s if (not i and len(url.segments) > 1) or "." in s[-5:] else SLUG for i, s in enumerate(url.segments)
    )
    return "/" + "/".join(SLUG if kind(step) or _TOKEN.fullmatch(step[:64]) else step for step in steps)


def _segment_part(url: Url, position: int) -> Part | None:
    """Only a token-like segment can be ignorable: a plain word or a last number says too much."""
    token = url.segments[position]
    before = "".join("/" + (kind(segment) or segment) for segment in url.segments[:position])
    if _TOKEN.fullmatch(token[:64]) and token.count("-") in (0, 1, 4):
        return before + "/{token}", str(position)
    if position < len(url.segments) - 1 and not form(token).startswith(SLUG):
        return f"{before}/{form(token)}" + "/*" * (len(url.segments) - position - 1), str(position)
    return None


def _differences(a: Url, b: Url) -> Iterator[Part]:
    changed = [
        i for i, (ours, theirs) in enumerate(zip(a.segments, b.segments, strict=False)) if ours != theirs
    ]
    if len(a.segments) != len(b.segments) or len(changed) > 1:
        return
    if changed:
        part = _segment_part(a, changed[0])
        if part is None or part != _segment_part(b, changed[0]):
            return
        yield part
    for name in sorted({name for name, _ in set(a.params) ^ set(b.params)}):
        yield _scope(a), "?" + name


class PageKeys:
    """One site's ignorable parts. Copies vote for a part; pages that differ by it alone veto it."""

    def __init__(self, memory: TextMemory, claims: Recent[int, bool]) -> None:
        self.ignored: set[Part] = set()
        self.vetoed: set[Part] = set()
        self.by_rule: Sequence[tuple[Pattern, str]] = ()
        self._memory = memory
        self._claims = claims
        self._votes: Counter[Part] = Counter()
        self._pages: deque[Sketch] = deque(maxlen=_CHECKED_PAGES)
        self._by_key: Recent[int, Sketch] = Recent(_CHECKED_PAGES)

    @property
    def ignored_everywhere(self) -> frozenset[str]:
        """The names of the parameters that change no page of the site."""
        return frozenset(what[1:] for scope, what in self.ignored if scope == ANYWHERE)

    def dropped(self, url: Url, ignored: Collection[Part] | None = None) -> list[Part]:
        ignored = self.ignored if ignored is None else ignored
        ruled = [
            (where.text, "?" + name)
            for where, name in self.by_rule
            if name in url.names and where.matches(url)
        ]
        if not ignored:
            return ruled
        own = _scope(url)
        parts = [(scope, "?" + name) for name in url.names for scope in (own, ANYWHERE)]
        parts = [part for part in parts if (own, part[1]) not in self.vetoed]
        segments = (_segment_part(url, position) for position in range(min(len(url.segments), 8)))
        return ruled + [part for part in (*parts, *segments) if part and part in ignored]

    def key(self, url: Url, ignored: Collection[Part] | None = None) -> int:
        dropped = {what for _, what in self.dropped(url, ignored)}
        segments = tuple(s for position, s in enumerate(url.segments) if str(position) not in dropped)
        return hash(
            (url.site, segments, frozenset(pair for pair in url.params if "?" + pair[0] not in dropped))
        )

    def claim(self, url: Url) -> list[Part]:
        """Note that a URL is being fetched. If its page was already, return the parts that it differs by."""
        key = self.key(url)
        taken = key in self._claims
        self._claims[key] = True
        return self.dropped(url) if taken else []

    def release(self, url: Url) -> None:
        self._claims.pop(self.key(url))

    def observe(self, sketch: Sketch, twin: Sketch | None) -> tuple[bool, bool]:
        """Learn from a page. Returns whether a part may explain its twin, and whether the parts changed."""
        changed = self._doubt(sketch) if twin is None else False
        self._pages.append(sketch)
        if self.ignored and (key := self.key(sketch.url)) not in self._by_key:
            self._by_key[key] = sketch
        parts = (
            [part for part in _differences(sketch.url, twin.url) if part not in self.vetoed] if twin else []
        )
        for part in parts:
            self._votes[part] += 1
            if self._votes[part] >= _VOTES and part not in self.ignored:
                changed |= self._adopt(part, sketch.url)
        return bool(parts), changed

    def _adopt(self, part: Part, url: Url) -> bool:
        if self._contradicted(part):
            self.vetoed.add(part)
            return True
        self.ignored.add(part)
        name = part[1]
        is_token = any("?" + n == name and _TOKEN.fullmatch(value[:64]) for n, value in url.params)
        elsewhere = sum(what == name for _, what in self.ignored) > 1
        everywhere = (ANYWHERE, name)
        if name[0] == "?" and (is_token or elsewhere) and everywhere not in self.vetoed:
            (self.vetoed if self._contradicted(everywhere) else self.ignored).add(everywhere)
        self.reclaim(page.url for page in self._pages)
        return True

    def merge(self, ignored: Iterable[Sequence[str]], vetoed: Iterable[Sequence[str]]) -> None:
        self.vetoed |= {(scope, what) for scope, what in vetoed}
        self.ignored = (self.ignored | {(scope, what) for scope, what in ignored}) - self.vetoed

    def reclaim(self, fetched: Iterator[Url]) -> None:
        """Call when the ignored parts have changed, and with them the keys."""
        self._claims.update({self.key(url): True for url in fetched})
        self._by_key = Recent(_CHECKED_PAGES)
        self._by_key.update({self.key(page.url): page for page in reversed(self._pages)})

    def _contradicted(self, part: Part) -> bool:
        first: dict[int, Sketch] = {}
        verdicts: Counter[bool] = Counter()
        for page in self._pages:
            other = first.setdefault(self.key(page.url, self.ignored | {part}), page)
            if other is not page and self.key(page.url) != self.key(other.url):
                verdicts[self._memory.differ(page, other)] += 1
        return verdicts[True] > verdicts[False] / 10

    def _doubt(self, sketch: Sketch) -> bool:
        """Withdraw the parts by which a page and a different one have the same key."""
        parts = self.dropped(sketch.url)
        if not parts:
            return False
        other = self._by_key.get(self.key(sketch.url))
        if other is None or not self._memory.differ(sketch, other):
            return False
        guilty = set(_differences(sketch.url, other.url))
        self.vetoed |= guilty
        self.ignored -= guilty
        self.reclaim(page.url for page in self._pages)
        return bool(guilty)
