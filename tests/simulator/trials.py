"""A simulated crawl of a generated site, set against the truth."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sitecluster.demo.server import Answer, Asked, answer_of
from sitecluster.steering.checks.coverage import Coverage
from sitecluster.steering.queue.links import Reply
from tests.simulator.generated import ENTITY_HEADER, GeneratedSite, Traits
from tests.simulator.run import Simulation

HOME = "http://generated.example"


class Trial(NamedTuple):
    entities: int
    missed: int
    requests: list[str]
    coverage: Coverage

    @property
    def is_untrue(self) -> bool:
        """More was missed than the account allows."""
        return self.coverage.missed_at_most is not None and self.missed > self.coverage.missed_at_most


def trial(
    traits: Traits,
    mode: str,
    seed: int = 0,
    with_items: bool = False,
    limit: int = 5000,
    learner_steps: int = 0,
    **settings: Any,
) -> Trial:
    """An entity counts once the spider has had it. Without items, the crawl can judge only by the pages."""
    site = GeneratedSite(traits, seed)
    shown: dict[str, str | None] = {}
    reached: set[str] = set()

    def answer(asked: Asked) -> Answer:
        given = answer_of(site.answer, asked)
        shown[HOME + asked.target] = given.headers.get(ENTITY_HEADER)
        return given

    def items(reply: Reply) -> list[Mapping[str, Any]]:
        entity = shown[reply.url]
        reached.update(filter(None, [entity]))
        return [{"entity": entity}] if entity and with_items else []

    target = site.example if "*" in site.example else HOME + site.example
    settings = {"mode": mode, "targets": [target] if mode == "focus" else []} | settings
    simulation = Simulation(
        answer, HOME + "/", settings, items, seed=seed, limit=limit, learner_steps=learner_steps
    )
    coverage = simulation.run().summary.coverage
    assert coverage
    return Trial(len(site.entities), len(site.entities - reached), simulation.requests, coverage)
