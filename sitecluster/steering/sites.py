"""The policies of a crawl's sites."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sitecluster.model.codec import decode_site
from sitecluster.model.model import Model, site_model, site_models
from sitecluster.model.templates import SiteModel
from sitecluster.steering.config import Config
from sitecluster.steering.logins import LoginWalls
from sitecluster.steering.policy.buckets import Bucket, Origin
from sitecluster.steering.policy.memory import Memory
from sitecluster.steering.policy.modes.base import Verdict
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.queue.lanes import OUTAGE, Reason
from sitecluster.store.base import Store
from sitecluster.urls.parsing import joined_site
from sitecluster.urls.shape import Shape


class Sites:
    """Makes each site's policy on first use, and answers the frontier's questions about buckets."""

    def __init__(self, config: Config, store: Store, saved: Model | None, with_lessons: bool) -> None:
        self._config = config
        self._store = store
        self._saved = saved
        self._with_lessons = with_lessons
        self._policies: dict[str, SitePolicy] = {}
        self._owners: dict[int, SitePolicy] = {}
        self.memory = Memory()
        self.walls: dict[str, LoginWalls] = {}
        self._halted: dict[str, set[object]] = {}
        self.down: dict[str, Reason] = {}
        self.is_steering = True

    def __iter__(self) -> Iterator[SitePolicy]:
        return iter(list(self._policies.values()))

    def __len__(self) -> int:
        return len(self._policies)

    def find(self, site: str) -> SitePolicy | None:
        return self._policies.get(site) or self._policies.get(joined_site(site, self._config.joins))

    def open(self, site: str) -> SitePolicy:
        """A site's policy, which is made if this is the first that the crawl hears of the site."""
        if policy := self.find(site):
            return policy
        config = self._config
        site = joined_site(site, config.joins)
        policy = self._policies[site] = SitePolicy(
            site, config.mode, config.targets, self.memory, bool(config.recall)
        )
        self.walls[site] = LoginWalls(policy.pattern_of)
        if saved := self.saved_model(site):
            policy.start_from(saved, self._with_lessons and saved.lessons.get("goal") == config.goal)
        if self._store.resumed:
            self.load_model(policy)
        return policy

    def load_model(self, policy: SitePolicy) -> set[int]:
        """Adopt the site's stored model, and return the buckets whose verdicts may have changed."""
        stored = self._store.get_json(f"model/{policy.site}")
        return (
            policy.adopt(decode_site(stored["model"]), stored["labels"], stored["pages"]) if stored else set()
        )

    def saved_model(self, site: str) -> SiteModel | None:
        """Return the model of a site that the crawl began with."""
        return site_model(self._saved, site) if self._saved else None

    def saved_lesson(self, site: str, name: str) -> Mapping[str, Any]:
        saved = self.saved_model(site)
        lesson: Mapping[str, Any] = saved.lessons.get(name, {}) if saved else {}
        return lesson

    def unvisited_models(self) -> list[SiteModel]:
        """The saved model's sites that this crawl has not come to."""
        saved = site_models(self._saved) if self._saved else {}
        return [model for site, model in saved.items() if site and site not in self._policies]

    def enrol(self, policy: SitePolicy, bucket: int) -> int:
        self._owners[bucket] = policy
        return bucket

    def owner(self, bucket: int) -> SitePolicy:
        return self._owners[bucket]

    def halt(self, site: str, cause: object) -> None:
        """Send nothing to a site until `go_on` is called with the same cause."""
        self._halted.setdefault(site, set()).add(cause)

    def go_on(self, site: str, cause: object) -> None:
        self._halted.get(site, set()).discard(cause)

    def give_up(self, site: str, reason: Reason = OUTAGE) -> None:
        """Keep all that is left of a site that does not come back for a later run."""
        self._halted.pop(site, None)
        self.down.setdefault(site, reason)

    def resize(self, bucket: int, change: int) -> None:
        self._owners[bucket].yields.shift(bucket, queued=change)

    def verdict(self, bucket: int) -> Verdict | None:
        policy = self._owners[bucket]
        verdict = policy.verdict(bucket) if self.is_steering else None
        return verdict._replace(halt=True) if verdict and self._halted.get(policy.site) else verdict

    def describe(self, bucket: int) -> Sequence[Any]:
        policy = self._owners[bucket]
        site, shape, *rest = policy.bucket(bucket)
        return [site, str(shape), *rest, policy.example_of(bucket)]

    def restore(self, described: Sequence[Any]) -> int:
        site, shape, names, context, origin, part, example = described
        policy = self.open(site)
        bucket = Bucket(site, Shape.parse(shape), tuple(names), context, Origin(origin), part)
        return self.enrol(policy, policy.restore(bucket, example))
