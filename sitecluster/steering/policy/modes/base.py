"""What every mode offers."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

from sitecluster.steering.policy.targets import Wanted
from sitecluster.steering.policy.visits import Visit
from sitecluster.steering.policy.yields import BucketState, Reward, Tally


class Verdict(NamedTuple):
    score: float
    parked: bool = False
    wait: bool = False
    """Enough of its kind are in flight: see what they bring first."""
    halt: bool = False
    """The whole site waits."""


class Load(NamedTuple):
    """The requests around a bucket that have not been answered yet."""

    queued: int
    flying: int
    """These two are of its family."""
    flying_buckets: Collection[BucketState]
    """The site's buckets that have requests in flight."""


class Grounds(NamedTuple):
    """Why a bucket rests."""

    sentence: str
    """It follows "Links like …"."""
    has_enough: bool = False
    """No more such pages are wanted, as opposed to their having brought nothing."""


class Pace(NamedTuple):
    """When a site is reclustered. Steering needs a model early, and each one costs more as the crawl grows."""

    first: int
    growth: float
    surprised_growth: float


class Mode:
    """Says what pays, in which order buckets go, and when one rests. Nothing else asks which mode it is."""

    name: str
    pace: Pace
    steers = True
    """It changes the order, and may skip."""
    checks = True
    """It wants every page of a kind, so it rechecks and audits."""
    seeks_targets = False
    counted = "pages"
    """What it tells the user that it found."""
    _wanted: Wanted

    def __init__(self, per_template: int) -> None:
        self._per_template = per_template

    def for_site(self, wanted: Wanted) -> Self:
        mode = type(self)(self._per_template)
        mode._wanted = wanted
        return mode

    def reward(self, visit: Visit, state: BucketState) -> Reward:
        return Reward(False)

    def verdict(self, state: BucketState, load: Load) -> Verdict | None:
        """None leaves the bucket's requests in Scrapy's order."""
        return None

    def grounds(self, state: BucketState) -> Grounds | None:
        return None

    def start_over(self, settled: Iterable[tuple[BucketState, Tally]]) -> None:
        """Called before the latest visits are judged again under a new model."""
