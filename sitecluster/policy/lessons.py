"""What a crawl learned about steering, as it is kept in the model for the next run."""

from collections.abc import Collection, Iterable
from typing import Any

from sitecluster.policy.buckets import Bucket
from sitecluster.policy.yields import BucketState
from sitecluster.urls.matching import Matcher
from sitecluster.urls.parsing import Url
from sitecluster.urls.patterns import parse_pattern

_MAX_LESSONS = 2000


def _keys(pattern: str, bucket: Bucket) -> list[str]:
    kind = f"{pattern} {'&'.join(bucket.names)} {bucket.origin}"
    return [pattern, kind, f"{kind} {bucket.context}"]


class Lessons:
    """Owns what an earlier crawl's fetches yielded, by pattern, parameter names and link context."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self._patterns = [parse_pattern(text) for text in saved.get("patterns", ())]
        if not all(pattern.is_linear for pattern in self._patterns):
            raise ValueError("a lesson has a pattern that sitecluster does not learn")
        self._matcher = Matcher(self._patterns)
        self._yields = {
            key: (float(h), float(led), int(n)) for key, (h, led, n) in saved.get("yields", {}).items()
        }
        self.ignored = [(str(scope), str(what)) for scope, what in saved.get("ignored", ())]

    def about(self, url: Url, bucket: Bucket) -> tuple[float, float, int] | None:
        index = self._matcher.first(url) if self._yields else None
        if index is None:
            return None
        pattern, *finer = (self._yields.get(key) for key in _keys(self._patterns[index].text, bucket))
        # Of a kind of link that the earlier crawl never tried, its pattern says only a little.
        return finer[1] or finer[0] or (pattern and (pattern[0] / 4, pattern[1] / 4, pattern[2]))

    @staticmethod
    def write(
        goal: str, patterns: list[str], states: Iterable[BucketState], ignored: Collection[tuple[str, str]]
    ) -> dict[str, Any]:
        yields: dict[str, list[float]] = {}
        for state in states:
            for key, tally in zip(_keys(state.pattern.text, state.bucket), state.groups, strict=False):
                if tally.fetched and state.template and len(yields) < _MAX_LESSONS:
                    rates = (round(total / tally.fetched, 3) for total in (tally.found, tally.led))
                    yields[key] = [*rates, tally.fetched]
        return {"goal": goal, "patterns": patterns, "yields": yields, "ignored": sorted(ignored)}
