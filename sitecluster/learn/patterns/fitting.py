"""Fitting an ordered list of few, general patterns to URLs whose templates are known."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sitecluster.learn.matrix import Floats, Ints
from sitecluster.learn.patterns.generalising import MAX_ALTERNATIVES, Mask, UrlTable, telling
from sitecluster.learn.routes.trie import LANGUAGE, Route, is_data
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import Pattern, Position, alternatives, positions
from sitecluster.urls.tokens import ANY_DEPTH, SLUG, extension, form, kind, namespace, words

UNKNOWN = -1

_PATTERN_COST = 1.5
"""A further pattern has to put more than this many URLs right."""
# These two bound the search's time: more found no better list.
_MAX_SPLITS = 60
_TRIES = 6
# A word on fewer URLs than this is a name of something, not of a script.
_RECURRING = 3


@dataclass(eq=False)
class Fitted:
    label: int
    pattern: Pattern
    rows: Ints
    words: frozenset[str]
    mask: Mask
    order: tuple[float, float, str]


def fit_patterns(
    urls: Sequence[Url], labels: Ints, routes: Sequence[Route], weights: Floats
) -> list[tuple[Pattern, int]]:
    """Patterns with their labels. A URL belongs to the first that it matches; the label may be UNKNOWN."""
    fit = _Fit(UrlTable(urls), labels, weights)
    groups = defaultdict(list)
    for row, key in enumerate(zip(labels.tolist(), routes, strict=True)):
        groups[key].append(row)
    for (label, route), rows in sorted(groups.items()):
        words = {step for step in route if not is_data(step)}
        words |= {token for row in rows for token in urls[row].segments[:1] if LANGUAGE.fullmatch(token)}
        fit.rules += fit.readable(label, np.array(rows), frozenset(words))
    fit.join()
    fit.split()
    fit.join()
    fit.loosen()
    fit.join()
    fit.drop_useless()
    fit.abstain()
    return [(rule.pattern, rule.label) for rule in _ordered(fit.rules)]


def _ordered(rules: list[Fitted]) -> list[Fitted]:
    return sorted(rules, key=lambda rule: rule.order)


class _Fit:
    """A local search over lists of rules. The rule that matches fewest URLs comes first."""

    def __init__(self, table: UrlTable, labels: Ints, weights: Floats) -> None:
        self.table = table
        self.labels = labels
        self.weights = weights
        self.rules: list[Fitted] = []

    def rule(self, label: int, rows: Ints, words: frozenset[str], pattern: Pattern | None = None) -> Fitted:
        pattern = pattern or self.table.generalise(rows, words)
        mask = self.table.matching(pattern)
        order = (int(mask.sum()), -float(self.weights[rows].sum()), pattern.text)
        return Fitted(label, pattern, rows, words, mask, order)

    def readable(self, label: int, rows: Ints, words: frozenset[str]) -> list[Fitted]:
        """One rule, or one per depth where a single one would be nothing but wildcards."""
        rule = self.rule(label, rows, words)
        depths = self.table.depths[rows]
        if _is_anchored(rule.pattern) or len(set(depths.tolist())) > 3:
            return [rule]
        return [self.rule(label, rows[depths == depth], words) for depth in np.unique(depths)]

    def predicted(self, rules: list[Fitted]) -> Ints:
        predicted = np.full(len(self.labels), -1)
        for rule in reversed(_ordered(rules)):
            predicted[rule.mask] = rule.label
        return predicted

    def harm(self, old: Collection[Fitted], new: list[Fitted]) -> float:
        """How many more URLs would be wrong if `new` took the place of `old`."""
        rows = np.flatnonzero(np.logical_or.reduce([rule.mask for rule in (*old, *new)]))
        others = [rule for rule in self.rules if rule not in old and rule.mask[rows].any()]
        wrong = []
        for rules in (others + new, [*others, *old]):
            predicted = np.full(len(rows), -1)
            for rule in reversed(_ordered(rules)):
                predicted[rule.mask[rows]] = rule.label
            wrong.append(float(self.weights[rows] @ (predicted != self.labels[rows])))
        return wrong[0] - wrong[1]

    def swap(self, old: Collection[Fitted], new: list[Fitted]) -> None:
        self.rules = [rule for rule in self.rules if rule not in old] + new

    def join(self) -> None:
        """Join rules of one template while the result takes in no other template's URLs."""
        by_label = defaultdict(list)
        for rule in sorted(self.rules, key=lambda rule: rule.order[1:]):
            by_label[rule.label].append(rule)
        for label, rules in by_label.items():
            # A light URL's label is a guess, and no reason to keep two patterns apart.
            foreign = self.weights * ((self.labels != label) & (self.weights >= 1))
            kept: list[Fitted] = []
            for rule in rules:
                while joined := self._join_one(rule, kept, foreign):
                    rule = joined
                kept.append(rule)

    def _join_one(self, rule: Fitted, kept: list[Fitted], foreign: Floats) -> Fitted | None:
        rule_positions = set(positions(rule.pattern))
        likeness = [
            (
                -len(rule_positions.intersection(positions(k.pattern))),
                len(k.pattern.segments) != len(rule.pattern.segments),
            )
            for k in kept
        ]
        for index in sorted(range(len(kept)), key=likeness.__getitem__)[:_TRIES]:
            other = kept[index]
            both = self.rule(rule.label, np.concatenate((other.rows, rule.rows)), other.words | rule.words)
            taken_in = foreign @ (both.mask & ~rule.mask & ~other.mask)
            natural = _is_anchored(both.pattern) or both.pattern in (rule.pattern, other.pattern)
            if natural and taken_in <= len(both.rows) / 100 and self.harm((rule, other), [both]) < 1:
                self.swap((rule, other), [both])
                kept.remove(other)
                return both
        return None

    def split(self) -> None:
        """Give a narrower pattern to URLs that another template's pattern takes."""
        settled: set[Fitted] = set()
        for _ in range(_MAX_SPLITS):
            predicted = self.predicted(self.rules)
            wrong = self.weights * (predicted != self.labels)
            trouble = {
                r: wrong[r.rows].sum() + wrong @ (r.mask & (predicted == r.label)) / 2 for r in self.rules
            }
            troubled = [rule for rule in self.rules if trouble[rule] >= 1 and rule not in settled]
            if not troubled:
                return
            rule = max(troubled, key=trouble.__getitem__)
            options = [
                (self.harm((rule,), new) + _PATTERN_COST * (len(new) - 1), new) for new in self._splits(rule)
            ]
            cost, new = min(options, key=lambda option: option[0], default=(0.0, []))
            if cost < 0:
                self.swap((rule,), new)
            else:
                settled.add(rule)

    def _splits(self, rule: Fitted) -> Iterator[list[Fitted]]:
        rivals = np.flatnonzero(rule.mask & (self.labels != rule.label))
        urls = [self.table.urls[row] for row in rule.rows[:200]]
        depth = min(max(len(url.segments) for url in urls), 8)
        names = [name for name, _ in Counter(name for url in urls for name in url.names).most_common(8)]
        places: list[Position] = [*range(depth), -1, -2, *names]
        for position in places:
            tokens = self.table.tokens(position, rule.rows)
            if 1 < len(tokens) <= MAX_ALTERNATIVES and self._can_list(position, rule.rows, tokens):
                listed = {f"?{position}={token}" if isinstance(position, str) else token for token in tokens}
                yield [self.rule(rule.label, rule.rows, rule.words | listed)]
        depths = self.table.depths
        tests = [depths == depth for depth in np.unique(depths[rule.rows])[:8]]
        tests += [mask for position in places for mask in self._tests(position, rule.rows)]
        scored = []
        for test in tests:
            inside = int(test[rule.rows].sum())
            if 0 < inside < len(rule.rows):
                scored.append((inside * (inside / (inside + test[rivals].sum())) ** 4, test[rule.rows]))
        for _, inside_rows in sorted(scored, key=lambda pair: -pair[0])[:_TRIES]:
            yield [self.rule(rule.label, rule.rows[part], rule.words) for part in (inside_rows, ~inside_rows)]

    def _can_list(self, position: Position, rows: Ints, tokens: list[str]) -> bool:
        """Whether tokens can be a script's words: all that it has, or each on several of its URLs."""
        is_whole_template = len(rows) == (self.labels == self.labels[rows[0]]).sum()
        is_recurring = len(rows) >= _RECURRING * len(tokens) and not any(len(words(t)) > 2 for t in tokens)
        return not any(map(kind, tokens)) and (
            is_recurring or (is_whole_template and not isinstance(position, str))
        )

    def _tests(self, position: Position, rows: Ints) -> Iterator[Mask]:
        codes, tokens = self.table.column(position)
        present = [tokens[code] for code in codes[rows[:: 1 + len(rows) // 300]].tolist() if code >= 0]
        shapes = Counter(s for t in present for s in sorted({form(t), kind(t) or t, SLUG + extension(t)}))
        for shape, count in shapes.most_common(12):
            if count > 1 and shape:
                yield self.table.having(position, shape)

    def loosen(self) -> None:
        """Drop what a pattern says only because its few URLs happened to agree."""
        texts = {rule.pattern for rule in self.rules}
        for rule in list(self.rules):
            for position, segment in reversed(positions(rule.pattern)):
                pattern = self._looser(rule, position, segment)
                if pattern is None or pattern in texts:
                    continue
                looser = self.rule(rule.label, rule.rows, rule.words, pattern)
                # A list of data words goes even if others' URLs then match, since their narrower rules come first.
                is_list = len(alternatives(segment or "") or ()) > 1 and isinstance(position, int)
                is_own = (self.labels[looser.mask & ~rule.mask] == rule.label).all()
                if (is_list or is_own) and self.harm((rule,), [looser]) <= _PATTERN_COST * is_list:
                    self.swap((rule,), [looser])
                    texts.add(pattern)
                    rule = looser

    def _looser(self, rule: Fitted, position: Position, segment: str | None) -> Pattern | None:
        """Return a rule's pattern with less demanded at one position, or None if nothing can be dropped there."""
        if isinstance(position, str):
            return self._without_parameter(rule, position)
        if (wider := self._wider_segment(rule, position, segment or "")) is None:
            return None
        segments = list(rule.pattern.segments)
        segments[position] = wider
        looser = replace(rule.pattern, segments=tuple(segments))
        return looser if _is_anchored(looser) and looser.is_linear else None

    def _without_parameter(self, rule: Fitted, name: str) -> Pattern | None:
        identifies = len(self.table.tokens(name, rule.rows)) >= max(3, len(rule.rows) / 4)
        names_script = any(word[1:].partition("=")[0] == name for word in rule.words if word[:1] == "?")
        if names_script or (identifies and len(self.table.tokens(-1, rule.rows)) <= 1):
            return None
        return replace(rule.pattern, params=tuple(param for param in rule.pattern.params if param[0] != name))

    def _wider_segment(self, rule: Fitted, position: int, segment: str) -> str | None:
        listed = alternatives(segment) or []
        is_data_list = len(listed) > 3 or (len(listed) > 1 and any(len(words(word)) > 2 for word in listed))
        if is_data_list and not rule.words.isdisjoint(rule.pattern.segments[:position]):
            return SLUG
        if len(listed) == 1 and segment and segment not in rule.words and not self._recurs(rule, position):
            return form(segment)
        if SLUG in segment and (shape := self._shared_form(rule, position)) and shape != segment:
            return shape
        return None

    def _shared_form(self, rule: Fitted, position: int) -> str | None:
        tokens = self.table.tokens(position, rule.rows)
        forms = set(map(form, tokens)) if len(tokens) < MAX_ALTERNATIVES else set()
        return forms.pop() if len(forms) == 1 else None

    def _recurs(self, rule: Fitted, position: int) -> bool:
        """Whether a rule's one token here follows several others, as a script word follows data."""
        return position > 0 and len(self.table.tokens(position - 1, rule.rows)) >= 3

    def abstain(self) -> None:
        """Where Special:A and Special:B are templates of their own, Special:C is unknown, not an article."""
        texts = {rule.pattern for rule in self.rules}
        for rule in list(self.rules):
            segments = rule.pattern.segments
            for place, segment in enumerate(segments):
                prefix = namespace(segment.removeprefix("{"))
                pattern = Pattern((*segments[:place], prefix + SLUG, *segments[place + 1 :]))
                if prefix and pattern not in texts:
                    texts.add(pattern)
                    guard = self.rule(UNKNOWN, rule.rows[:0], rule.words, pattern)
                    guard.order = (guard.order[0] + 0.5, *guard.order[1:])
                    if self.harm((), [guard]) <= 0:
                        self.rules.append(guard)

    def drop_useless(self) -> None:
        """A template keeps a pattern that never wins only if it has no other."""
        left = Counter(rule.label for rule in self.rules)
        for rule in sorted(self.rules, key=lambda rule: rule.order[1:], reverse=True):
            if left[rule.label] > 1 and self.harm((rule,), []) <= 0:
                self.swap((rule,), [])
                left[rule.label] -= 1


def _is_anchored(pattern: Pattern) -> bool:
    words = [
        s for s in pattern.segments if telling(s) > (ANY_DEPTH in pattern.segments) and not _is_language(s)
    ]
    return bool(words or pattern.params or not pattern.segments)


def _is_language(segment: str) -> bool:
    listed = alternatives(segment)
    return listed is not None and len(listed) > 1 and all(map(LANGUAGE.fullmatch, listed))
