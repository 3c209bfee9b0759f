"""What the user can choose about clustering."""

import math
from dataclasses import dataclass, field, replace

from sitecluster.clustering.mdl import Search
from sitecluster.clustering.merge import FINE_SEARCH, Limits
from sitecluster.errors import InputError


@dataclass(frozen=True)
class Options:
    method: str = "default"
    features: str | None = None
    alpha: float | None = None
    cost: float | None = None
    k_max: int | None = None
    script_constraint: bool = False
    limits: Limits = field(default_factory=Limits)

    def __post_init__(self) -> None:
        if self.method not in ("default", "paper"):
            raise InputError(f"method is {self.method!r}, but must be 'default' or 'paper'")
        if self.features not in (None, "url", "content", "both"):
            raise InputError(f"features is {self.features!r}, but must be 'url', 'content' or 'both'")
        for name, value, least in (
            ("alpha", self.alpha, 0),
            ("cost", self.cost, 0),
            ("k-max", self.k_max, 1),
        ):
            if value is not None and not (math.isfinite(value) and value >= least):
                raise InputError(f"{name} is {value}, but must be a number from {least} up")

    @property
    def search(self) -> Search:
        base = Search() if self.method == "paper" else FINE_SEARCH
        return replace(
            base,
            alpha=base.alpha if self.alpha is None else self.alpha,
            cost=base.cost if self.cost is None else self.cost,
            k_max=self.k_max or base.k_max,
            script_constraint=self.script_constraint,
        )
