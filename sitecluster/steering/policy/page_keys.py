"""Page keys: a URL without the parts that experiments have shown not to change its page."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

from sitecluster.steering.policy.judge import ALIKE, Outcome, Reading
from sitecluster.steering.policy.memory import Memory
from sitecluster.steering.policy.visits import Finding, Visit
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.secrets import without_tokens
from sitecluster.urls.shape import MAX_STEPS, Shape
from sitecluster.urls.tokens import SLUG, is_opaque

Part = tuple[str, str]
"""The shape of the URLs where it applies, and `?name`, a segment's position, or `:N` for the first N segments."""

# A part must make no difference to this many different pages. A block or "gone" page is only ever one.
_PAGES_TO_AGREE = 3
_PAGER = "pager"


class _Sketch(NamedTuple):
    url: Url
    own_facts: tuple[int, ...]
    values: int
    """One number for all its values, wherever they stood."""
    part: Part | None
    """What was left out of its URL to get the key that it stands under."""
    generation: int
    identity: int | None


def _part(url: Url, what: str, beside: str = "") -> Part:
    """One script may serve many kinds of page, which the parameters `beside` this one tell apart."""
    steps = list(Shape.rough(url, with_forms=True).steps)
    if what.isdecimal():
        steps[int(what)] = SLUG
    return "/" + "/".join(steps) + "?" * bool(beside) + beside, what


def _has_part(url: Url, what: str, beside: str) -> bool:
    names = {"", *url.names}
    has_it = what[1:] in names if what[0] == "?" else not what.isdecimal() or int(what) < len(url.segments)
    return has_it and names.issuperset(beside.split("&"))


def _is_carried(what: str, url: Url, link: Url) -> bool:
    """Whether a link may be new only because it has this part too, as every link has a session id."""
    if what.startswith("?"):
        return what[1:] in link.names
    position = int(what.lstrip(":")) - what.startswith(":")
    return link.segments[:position] == url.segments[:position] and len(link.segments) > position


def _has_only_carried_links(outcome: Outcome, carried: list[str]) -> bool:
    return all(any(_is_carried(what, outcome.url, link) for what in carried) for link in outcome.new_links)


def _is_filed_twice(url: Url, other: Url, canonical: Url | None) -> bool:
    return (
        canonical is not None and url.params == other.params and url.segments[-1:] == canonical.segments[-1:]
    )


def _is_same_page(outcome: Outcome, reading: Reading, other: _Sketch, carried: list[str]) -> bool:
    """Whether a page has the facts, items and links of an earlier one, and none of its own."""
    visit, url, canonical = outcome.visit, outcome.url, outcome.canonical
    claims_to_be = canonical is not None and outcome.identity == other.identity and not visit.new_items
    if claims_to_be and _is_filed_twice(url, other.url, canonical):
        # One page filed in two folders names each folder, and shows its neighbours there.
        return True
    if not _has_only_carried_links(outcome, carried):
        return False
    if claims_to_be and not reading.own_values:
        return True
    shared = len(reading.facts.intersection(other.own_facts))
    return not visit.is_useful and not reading.echoes and shared >= ALIKE * len(other.own_facts)


def _has_another_cause(outcome: Outcome, reading: Reading, other: _Sketch, carried: list[str]) -> bool:
    """Whether the site may have made two pages differ, and not their URLs: by a redesign, or by a block page."""
    if without_tokens(outcome.url) == without_tokens(other.url) and reading.facts.isdisjoint(other.own_facts):
        return True
    is_moved = (
        not reading.facts.issuperset(other.own_facts) and hash(frozenset(reading.values)) == other.values
    )
    return is_moved and not outcome.visit.new_items and _has_only_carried_links(outcome, carried)


def _claim_of(part: Part) -> str:
    """A parameter means the same all over a site, and a position in the path does not."""
    return part[1] if part[1].startswith("?") else "".join(part)


def describe(parts: Iterable[Part]) -> str:
    def name(what: str) -> str:
        if what.startswith(":"):
            return f"what stands before segment {int(what[1:]) + 1}"
        return f"the parameter {what[1:]}" if what.startswith("?") else f"segment {int(what) + 1}"

    return ", ".join(sorted({name(what) for _, what in parts}))


class PageKeys:
    """Finds the parts of a URL that do not change its page, from pairs of URLs that differ in one. One counter-example ends that."""

    def __init__(self, memory: Memory) -> None:
        self._claims = memory.claims
        self._sketches = memory.sketches
        self._agreeing: dict[str, set[int]] = defaultdict(set)
        self._tried: set[Part] = set()
        self._refuted: set[Part] = set()
        # Those that a page with something of its own refuted. A mere copy may have been a block page.
        self._proven: set[Part] = set()
        self.ignored: frozenset[Part] = frozenset()
        self._pagers: set[str] = set()
        self._ignored_beside: list[tuple[str, str]] = []
        self._generation = 0

    @property
    def ignored_everywhere(self) -> frozenset[str]:
        """The parameters that have changed no page of the site."""
        refuted = {what for _, what in self._refuted}
        return frozenset(what[1:] for _, what in self.ignored if what.startswith("?") and what not in refuted)

    def expect(self, parts: Iterable[Part]) -> None:
        """An earlier crawl ignored these, so one experiment is enough."""
        for part in parts:
            self._agreeing[_claim_of(part)].update(range(_PAGES_TO_AGREE))

    def start_over(self) -> None:
        """More is known to be noise, so pages that seemed to differ may not."""
        self._proven.clear()
        self.doubt_copies()

    def doubt_copies(self) -> None:
        """After an outage, a part stays refuted only if more than a copy of another page has refuted it."""
        self._refuted &= self._proven
        self._generation += 1

    def _dropped(self, url: Url, by_rule: Sequence[tuple[Pattern, str]] = ()) -> list[Part]:
        ruled = [
            (where.text, "?" + name) for where, name in by_rule if name in url.names and where.matches(url)
        ]
        applying = (_part(url, *ignored) for ignored in self._ignored_beside if _has_part(url, *ignored))
        return ruled + [part for part in applying if part in self.ignored]

    @staticmethod
    def _key(url: Url, parts: Collection[Part]) -> int:
        dropped = {what for _, what in parts}
        first = max((int(what[1:]) for what in dropped if what.startswith(":")), default=0)
        segments = tuple(
            "" if str(at) in dropped else segment for at, segment in enumerate(url.segments) if at >= first
        )
        params = frozenset(pair for pair in url.params if "?" + pair[0] not in dropped)
        return hash((url.site, segments, params, url.trailing_slash))

    def claim(self, url: Url, by_rule: Sequence[tuple[Pattern, str]] = ()) -> list[Part]:
        """Note that a URL is being fetched. If its page was already, give the parts that it differs by."""
        parts = self._dropped(url, by_rule)
        key = self._key(url, parts)
        is_taken = key in self._claims
        self._claims[key] = True
        return parts if is_taken else []

    def is_other_address(self, url: Url) -> bool:
        """Whether a URL differs from one that was fetched only in what is ignored."""
        return bool(parts := self._dropped(url)) and self._key(url, parts) in self._claims

    def release(self, url: Url) -> None:
        self._claims.pop(self._key(url, self._dropped(url)))

    def _candidates(self, url: Url, canonical: Url | None) -> Iterator[Part]:
        kept = canonical.names if canonical and set(canonical.params) < set(url.params) else ()
        yield from (
            _part(url, "?" + name, "&".join(kept) * (name not in kept)) for name in url.names[:MAX_STEPS]
        )
        for at, segment in enumerate(url.segments[:MAX_STEPS]):
            if is_opaque(segment) or 0 < at < len(url.segments) - 1:
                yield _part(url, str(at))
        # rel=canonical is a hint at what to test, and no proof.
        end = canonical.segments if canonical else ()
        if 0 < (extra := len(url.segments) - len(end)) < len(url.segments) and url.segments[extra:] == end:
            yield _part(url, f":{extra}")

    def experiment(self, outcome: Outcome) -> list[Any]:
        """Compare a page with earlier ones whose URLs differ in one part. The result is for `learn`."""
        url, reading = outcome.url, outcome.reading
        assert reading
        dropped = self._dropped(url)
        # A list's second page may be a copy by chance, and its third still is none.
        results: list[Any] = [
            [_PAGER, "?" + name, None] for name in outcome.pagers if "?" + name not in self._pagers
        ]
        for part in (None, *filterfalse(dropped.__contains__, self._candidates(url, outcome.canonical))):
            key = self._key(url, [*dropped, part] if part else dropped)
            other: _Sketch | None = self._sketches.get(key)
            if other is not None and other.generation == self._generation:
                if self._is_a_fair_test(url, part, dropped, other):
                    results += self._compare(outcome, reading, part, dropped, other)
            elif outcome.visit.finding is Finding.FRESH and reading.own_facts:
                facts, values = tuple(reading.own_facts), hash(frozenset(reading.values))
                self._sketches[key] = _Sketch(url, facts, values, part, self._generation, outcome.identity)
        return results

    def _is_a_fair_test(self, url: Url, part: Part | None, dropped: list[Part], other: _Sketch) -> bool:
        if other.url == url or (part and other.part and part != other.part):
            return False
        # URLs that differ only in what is ignored already say nothing of a further part.
        return not part or self._key(url, dropped) != self._key(other.url, dropped)

    def _compare(
        self, outcome: Outcome, reading: Reading, part: Part | None, dropped: list[Part], other: _Sketch
    ) -> list[Any]:
        """Return each tested part, with a number for the page if it made no difference, and with None if it did."""
        tested = set(filter(None, (part, other.part))) or {*dropped, *self._dropped(other.url)}
        carried = [what for _, what in (*tested, *dropped)]
        is_same = _is_same_page(outcome, reading, other, carried)
        if not is_same and _has_another_cause(outcome, reading, other, carried):
            return []
        settled = self._refuted if is_same or outcome.visit.is_copy else self._proven
        return [
            [scope, what, other.own_facts[0] if is_same else None] for scope, what in sorted(tested - settled)
        ]

    def _has_enough_agreeing(self, part: Part) -> bool:
        return part[1] not in self._pagers and len(self._agreeing[_claim_of(part)]) >= _PAGES_TO_AGREE

    def learn(self, visit: Visit, fetched: Iterable[Url]) -> bool:
        """Take in the results of a visit's experiments. Returns whether the keys changed."""
        for scope, what, page in visit.experiments:
            if scope == _PAGER:
                self._pagers.add(what)
            elif page is None:
                self._refuted.add((scope, what))
                if not visit.is_copy:
                    self._proven.add((scope, what))
            else:
                self._tried.add((scope, what))
                if len(agreeing := self._agreeing[_claim_of((scope, what))]) < _PAGES_TO_AGREE:
                    agreeing.add(page)
        ignored = frozenset(filter(self._has_enough_agreeing, self._tried - self._refuted))
        if ignored == self.ignored:
            return False
        self.ignored = ignored
        self._ignored_beside = sorted({(what, scope.partition("?")[2]) for scope, what in ignored})
        for url in fetched:
            self.claim(url)
        return True
