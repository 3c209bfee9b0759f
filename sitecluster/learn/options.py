"""What the user can choose about clustering."""

import math
from dataclasses import dataclass, field, replace

from sitecluster.errors import InputError
from sitecluster.learn.structure.mdl import Costs
from sitecluster.learn.structure.merge import FINE_COSTS, Limits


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
    def costs(self) -> Costs:
        base = Costs() if self.method == "paper" else FINE_COSTS
        return replace(
            base,
            alpha=base.alpha if self.alpha is None else self.alpha,
            cost=base.cost if self.cost is None else self.cost,
            k_max=self.k_max or base.k_max,
            script_constraint=self.script_constraint,
        )
