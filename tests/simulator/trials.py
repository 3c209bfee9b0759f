"""A simulated crawl of a generated site, set against the truth."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sitecluster.demo.server import Answer, Asked, answer_of
from sitecluster.steering.checks.coverage import INCOMPLETE, Coverage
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
        """Records are missing, and the account does not say `incomplete` or gives too low a bound."""
        bound = self.coverage.missed_at_most if self.coverage.status == INCOMPLETE else 0
        return bound is not None and self.missed > bound


def trial(
    traits: Traits,
    mode: str,
    seed: int = 0,
    with_items: bool = False,
    limit: int = 5000,
    learner_steps: int = 0,
    **settings: Any,
) -> Trial:
    """An entity counts once it has a record.

    A focused crawl without items makes the records itself. In any other crawl the spider makes one of each page or file
    that it is handed, and tells the crawl of it only `with_items`.
    """
    site = GeneratedSite(traits, seed)
    shown: dict[str, str | None] = {}
    entities: dict[str, str | None] = {}
    recorded: set[str | None] = set()
    makes_records = mode == "focus" and not with_items and traits.data != "files"

    def answer(asked: Asked) -> Answer:
        given = answer_of(site.answer, asked)
        url = HOME + asked.target
        shown[url] = given.headers.get(ENTITY_HEADER)
        entities[url.partition("sid=")[0]] = shown[url] or entities.get(url.partition("sid=")[0])
        return given

    def items(reply: Reply) -> list[Mapping[str, Any]]:
        entity = shown[reply.url]
        recorded.update([] if makes_records else [entity])
        return [{"entity": entity}] if entity and with_items else []

    target = site.example if "*" in site.example else HOME + site.example
    settings = {
        "mode": mode,
        "targets": [target] if mode == "focus" else [],
        "records": makes_records,
    } | settings
    with TemporaryDirectory() as scratch:
        folder = Path(scratch) if makes_records else None
        simulation = Simulation(
            answer,
            HOME + "/",
            settings,
            items,
            seed=seed,
            limit=limit,
            folder=folder,
            learner_steps=learner_steps,
        )
        coverage = simulation.run().summary.coverage
        lines = (folder / "records.jsonl").read_bytes().splitlines() if folder else []
    assert coverage
    recorded.update(entities.get(json.loads(line)["url"].partition("sid=")[0]) for line in lines)
    return Trial(len(site.entities), len(site.entities - recorded), simulation.requests, coverage)
