"""The policies of a crawl's sites, kept in step with the log of visits."""

import json
import secrets
from dataclasses import fields
from typing import Any

from sitecluster.crawl.config import Config
from sitecluster.model.codec import decode_site
from sitecluster.model.model import Model, site_model, site_models
from sitecluster.model.templates import SiteModel
from sitecluster.policy.keys import PageKeys
from sitecluster.policy.novelty import TextMemory
from sitecluster.policy.recent import Recent
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import Finding, Visit
from sitecluster.store.base import Store
from sitecluster.terms.urls import joined_site, split_url

_VISIT_FIELDS = [field.name for field in fields(Visit)]


def decode_visit(record: dict[str, Any]) -> Visit:
    visit = Visit(**{name: record[name] for name in _VISIT_FIELDS if name in record})
    visit.finding, visit.trail = Finding[record["finding"]], tuple(visit.trail)
    return visit


class Sites:
    """Every worker, and every later run, replays the same visits and so reaches the same verdicts."""

    def __init__(
        self, config: Config, store: Store, saved: Model | None = None, with_lessons: bool = True
    ) -> None:
        self.config = config
        self.by_name: dict[str, SitePolicy] = {}
        self.memory = TextMemory()
        self.stirred: set[SitePolicy] = set()
        """Sites with news since the reclusterer last looked."""
        self.improved: set[SitePolicy] = set()
        self.remodelled = False
        self.keys_changed = False
        self.saved = saved
        self._store = store
        self._with_lessons = with_lessons
        self._claims: Recent[int, bool] = Recent(200_000)
        self._worker = secrets.token_hex(4)
        self._position = 0
        self._labels: dict[str, dict[str, str]] = {}

    def get(self, site: str) -> SitePolicy:
        policy = self.by_name.get(site) or self.by_name.get(site := joined_site(site, self.config.joins))
        if policy is None:
            config, keys = self.config, PageKeys(self.memory, self._claims)
            policy = self.by_name[site] = SitePolicy(
                site, config.mode, config.targets, config.per_template, keys
            )
            policy.dry_run = config.dry_run
            if self.saved and (saved := site_model(self.saved, site)):
                policy.start_from(saved, self._with_lessons and saved.lessons.get("goal") == config.goal)
            if self._store.resumed:
                self.load_model(policy)
        return policy

    def unvisited_models(self) -> list[SiteModel]:
        """The saved model's sites that this crawl has not come to."""
        saved = site_models(self.saved) if self.saved else {}
        return [model for site, model in saved.items() if site and site not in self.by_name]

    def load_model(self, policy: SitePolicy) -> None:
        if stored := self._store.get_json(f"model/{policy.site}"):
            self._labels[policy.site] = stored["labels"]
            self.adopt(policy, decode_site(stored["model"]), stored["labels"], stored["pages"])

    def adopt(self, policy: SitePolicy, model: SiteModel, labels: dict[str, str], pages: int) -> None:
        policy.adopt(model, labels)
        policy.pages_at_recluster = pages
        self.remodelled = True
        self.improved.add(policy)

    def announce_model(self, site: str, packed: bytes) -> None:
        self._store.put(f"model/{site}", packed)
        if self._store.shared:
            self._store.append("visits", json.dumps({"by": self._worker, "model": site}).encode())

    def record(self, visit: Visit, **extras: Any) -> bytes:
        """Count a visit of this worker, and return it as the log keeps it."""
        values = {name: value for name in _VISIT_FIELDS if (value := getattr(visit, name))}
        record = values | {name: value for name, value in extras.items() if value}
        self._count(self.get(visit.site), visit)
        return json.dumps(
            record | {"finding": visit.finding.name, "by": self._worker}, separators=(",", ":")
        ).encode()

    def _count(self, policy: SitePolicy, visit: Visit) -> None:
        policy.record(visit)
        self.stirred.add(policy)
        self.improved.add(policy)

    def unread(self, limit: int) -> list[bytes]:
        records = self._store.read("visits", self._position, limit)
        self._position += len(records)
        return records

    def replay(self, records: list[bytes]) -> None:
        """Take in what other workers or earlier runs logged."""
        for record in map(json.loads, records):
            if record["by"] == self._worker:
                continue
            if "model" in record:
                self.load_model(self.get(record["model"]))
                continue
            visit = decode_visit(record)
            policy = self.get(visit.site)
            visit.template = self._labels.get(policy.site, {}).get(visit.url) or visit.template
            self.memory.remember(record.get("learned", ()))
            self._count(policy, visit)
            if "keys" in record:
                policy.keys.merge(*record["keys"])
                policy.keys.reclaim(split_url(earlier.url) for earlier in policy.visits if earlier.is_page)
                self.keys_changed = True
            elif visit.is_page and policy.mode != "observe":
                policy.keys.claim(split_url(visit.url))

    def finish_resuming(self) -> None:
        self._labels.clear()
        for policy in self.by_name.values():
            policy.note_resumed()
