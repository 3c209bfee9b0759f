"""Learning which of a site's pages need a browser, from a few that were fetched both ways."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

TRIALS = 3
"""So many pages of a kind must gain nothing in the browser before the rest are fetched without it."""
# Pages are of one kind if they share this much of their markup.
_ALIKE = 0.7
# The smallest so many terms of a page stand for all of them.
_SKETCH = 100
# Past this many kinds a site's pages have no templates to speak of, and each is rendered.
_MOST_KINDS = 200


@dataclass(eq=False)
class PageKind:
    """Pages whose markup is alike before any script has run."""

    sketch: frozenset[int]
    loads_a_list: bool
    gains: dict[str, frozenset[int]] = field(default_factory=dict)
    """By URL, the texts and links that only the browser showed."""
    earlier_trials: int = 0
    """Those of an earlier crawl, in which the browser added nothing."""

    def is_like(self, sketch: frozenset[int]) -> bool:
        smallest = set(sorted(self.sketch | sketch)[:_SKETCH])
        return len(smallest & self.sketch & sketch) >= _ALIKE * len(smallest)


class Rendering:
    """One site's kinds of pages, and the forms of URL whose pages all needed the browser."""

    def __init__(self, saved: Mapping[str, Any]) -> None:
        # A site may have changed since, so one trial is always made.
        self._kinds = [
            PageKind(frozenset(stored["terms"]), bool(stored["loads_a_list"]), earlier_trials=TRIALS - 1)
            for stored in saved.get("plain", ())
        ]
        self._needed: Counter[str] = Counter(dict.fromkeys(saved.get("rendered", ()), TRIALS))
        self._mixed_forms: set[str] = set()
        self._gained_by: dict[int, set[PageKind]] = {}

    def kind_of(self, terms: Iterable[int], loads_a_list: bool) -> PageKind:
        sketch = frozenset(sorted(terms)[:_SKETCH])
        for kind in self._kinds:
            if kind.loads_a_list == loads_a_list and kind.is_like(sketch):
                return kind
        kind = PageKind(sketch, loads_a_list)
        self._kinds += [kind] * (len(self._kinds) < _MOST_KINDS)
        return kind

    def add_trial(self, kind: PageKind, url: str, gain: frozenset[int]) -> None:
        kind.gains[url] = gain
        for fact in gain:
            self._gained_by.setdefault(fact, set()).add(kind)

    def is_content(self, gain: Iterable[int]) -> bool:
        """What scripts add to pages of most kinds, such as a cookie banner or a menu, is the site's frame."""
        tried = sum(bool(kind.gains) for kind in self._kinds)
        return any(len(self._gained_by.get(fact, ())) <= max(1, tried // 2) for fact in gain)

    def needs_browser(self, kind: PageKind) -> bool:
        return any(map(self.is_content, kind.gains.values()))

    def is_settled(self, kind: PageKind) -> bool:
        return len(kind.gains) + kind.earlier_trials >= TRIALS

    def note_form(self, form: str, was_needed: bool) -> None:
        if was_needed:
            self._needed[form] += 1
        else:
            self._mixed_forms.add(form)

    def renders_at_once(self, form: str) -> bool:
        """Whether the plain request for a URL of this form can be spared."""
        return self._needed[form] >= TRIALS and form not in self._mixed_forms

    def as_json(self) -> dict[str, Any]:
        plain = (kind for kind in self._kinds if self.is_settled(kind) and not self.needs_browser(kind))
        return {
            "rendered": sorted(filter(self.renders_at_once, list(self._needed))),
            "plain": [{"terms": sorted(kind.sketch), "loads_a_list": kind.loads_a_list} for kind in plain],
        }
