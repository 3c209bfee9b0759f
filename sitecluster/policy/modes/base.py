"""What every mode offers."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from sitecluster.policy.targets import Wanted
from sitecluster.policy.visits import Visit
from sitecluster.policy.yields import BucketState, Reward, Tally


class Verdict(NamedTuple):
    score: float
    parked: bool = False
    wait: bool = False
    """Enough of its kind are in flight: see what they bring first."""
    halt: bool = False
    """The whole site waits."""


class Grounds(NamedTuple):
    """Why a bucket is parked."""

    sentence: str
    has_enough: bool = False
    """No more such pages are wanted, as opposed to their having brought nothing."""
    is_chain: bool = False
    """Its pages lead one to the next, so no audit can sample them."""
    is_doubtful: bool = False
    """It is a chain that may well have more to give."""


class Pace(NamedTuple):
    """When a site is reclustered. Steering needs a model early, and each one costs more as the crawl grows."""

    first: int
    growth: float
    surprised_growth: float


class Mode:
    """Owns what pays and when to stop, for one site. Nothing else asks which mode it is."""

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

    def verdict(self, state: BucketState) -> Verdict | None:
        """None leaves the bucket's requests in Scrapy's order."""
        return None

    def grounds(self, state: BucketState) -> Grounds | None:
        return None

    def fly(self, request: object, state: BucketState | None) -> None:
        """A request of this bucket went out, or, with None, came back."""

    def start_over(self, settled: Iterable[tuple[BucketState, Tally]]) -> None:
        """Called before the latest visits are judged again under a new model."""
