"""What a crawl learned about steering, as it is kept in the model for the next run."""

from collections.abc import Collection, Iterable
from typing import Any

from sitecluster.hashing import stable_number
from sitecluster.steering.policy.buckets import Bucket
from sitecluster.steering.policy.yields import BucketState


def _key(bucket: Bucket) -> str:
    """Without the site, since a model may be used on a copy of its site."""
    return f"{stable_number(tuple(map(str, bucket[1:]))):x}"


class Lessons:
    """What each bucket brought in an earlier crawl, and which parts of URLs changed no page."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self._yields = {key: (float(gain), int(n)) for key, (gain, n) in saved.get("buckets", {}).items()}
        self.ignored = [(str(scope), str(what)) for scope, what in saved.get("ignored", ())]

    def about(self, bucket: Bucket) -> tuple[float, int] | None:
        return self._yields.get(_key(bucket)) if self._yields else None

    @staticmethod
    def write(
        goal: str, states: Iterable[BucketState], ignored: Collection[tuple[str, str]]
    ) -> dict[str, Any]:
        tried = {_key(s.bucket): [round(s.tally.gain, 2), s.tally.fetched] for s in states if s.tally.fetched}
        return {"goal": goal, "buckets": tried, "ignored": sorted(ignored)}
