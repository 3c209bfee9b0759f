"""What every mode offers."""

from collections.abc import Callable
from typing import NamedTuple, Self

from sitecluster.policy.groups import BucketState
from sitecluster.policy.visits import Tally, Visit


class Verdict(NamedTuple):
    score: float
    parked: Tally | None = None
    wait: bool = False
    """Enough of its kind are in flight: see what they bring first."""
    halt: bool = False
    """The whole site waits."""
    has_enough: bool = False
    """It is parked because no more such pages are wanted, and not because they brought nothing."""


class Pace(NamedTuple):
    """When a site is reclustered. Steering needs a model early, and each one costs more as the crawl grows."""

    first: int
    growth: float
    surprised_growth: float


class Wants(NamedTuple):
    """What a mode may ask about its site."""

    worth: Callable[[Visit], float]
    exploring: Callable[[], int]
    surveys: bool


class Mode:
    """Owns what pays and when to stop, for one site. Nothing else asks which mode it is."""

    name: str
    pace: Pace
    steers = True
    audits = True
    seeks_targets = False
    wants = ""
    credit_steps = 0

    def __init__(self, per_template: int) -> None:
        self._per_template = per_template

    def for_site(self, wants: Wants) -> Self:
        mode = type(self)(self._per_template)
        mode._wants = wants
        return mode

    _wants: Wants

    def fly(self, state: BucketState, change: int) -> None:
        """Count a request that went out or came back."""

    def start_over(self) -> None:
        """Called before the visits are counted again under a new model."""

    def hit(self, visit: Visit, state: BucketState) -> float:
        return 0.0

    def credit(self, visit: Visit, hit: float) -> float:
        return 0.0

    def miss(self, visit: Visit, tally: Tally) -> float:
        return 1.0

    def judge(self, state: BucketState) -> Verdict | None:
        return None

    def explain(self, tally: Tally) -> str:
        return ""
