"""What a crawl came to: its model with counts and roles, and the files in its folder."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from sitecluster.crawl.frontier import Frontier
from sitecluster.crawl.lanes import Lane
from sitecluster.crawl.learned import learned_rules
from sitecluster.crawl.opening import MODEL_FILE
from sitecluster.crawl.probing import reason_of
from sitecluster.crawl.sites import decode_visit
from sitecluster.files import replacing, write_tsv
from sitecluster.model.model import Model
from sitecluster.model.templates import SiteModel, Template
from sitecluster.policy.site import SitePolicy
from sitecluster.policy.visits import USEFUL, Finding, Visit
from sitecluster.report.summary import Skipped, Summary
from sitecluster.terms.urls import split_url

_HEADER = ("url", "template", "pattern")
_CURVE_POINTS = 400


class Results:
    def __init__(self, frontier: Frontier) -> None:
        self.frontier = frontier
        self.store = frontier.store
        self._policies = dict(frontier.sites.by_name)
        self._labels = {
            site: (self.store.get_json(f"model/{site}") or {}).get("labels", {}) for site in self._policies
        }
        self._templates: dict[str, Template] = {}
        self._findings: dict[str, Counter[Finding]] = defaultdict(Counter)
        self._targets: Counter[str] = Counter()
        self._parked: Counter[str] = Counter()
        self.target_pages = 0
        frontier.judge_all()
        for policy in self._policies.values():
            for template in policy.model.templates if policy.model else ():
                self._templates[template.id] = replace(
                    template, pages=0, urls=0, items=0, fields={}, links={}
                )
        curve = self._count_visits()
        skipped = self._count_waiting()
        config = frontier.sites.config
        sites = [self._site_model(policy, policy.model) for policy in self._policies.values() if policy.model]
        sites += frontier.sites.unvisited_models()
        self.summary = Summary(Model(sites, config.joins), config.mode, curve, skipped)

    def template_of(self, url: str, when_fetched: str | None) -> str | None:
        """A fetched page's template in the last model."""
        parts = split_url(url)
        policy = self.frontier.sites.get(parts.site)
        template = policy.current_id(self._labels.get(policy.site, {}).get(url) or when_fetched)
        if template is None and policy.model and (match := policy.model.match(parts)):
            return match.template
        return template

    def visits(self) -> Iterator[tuple[SitePolicy, Visit]]:
        """Every visit, with its template as the last model has it."""
        for record in map(json.loads, self.store.records("visits")):
            if "url" in record and (policy := self._policies.get(record.get("site", ""))):
                visit = decode_visit(record)
                visit.template = self.template_of(visit.url, visit.template) if visit.is_page else None
                yield policy, visit

    def _distinct_pages(self) -> Iterator[tuple[SitePolicy, Visit, bool]]:
        seen: set[int] = set()
        for policy, visit in self.visits():
            yield policy, visit, visit.is_page and hash(visit.url) not in seen
            seen.add(hash(visit.url))

    def _count_visits(self) -> list[tuple[int, int]]:
        curve = [(0, 0)]
        step = 1 + self.store.length("visits") // _CURVE_POINTS
        requests = found = 0
        for policy, visit, is_new in self._distinct_pages():
            requests += 1
            wanted = policy.worth(visit) == 1 if policy.mode == "focus" else visit.template in policy.entities
            counts = (
                wanted and (is_new or not visit.is_page) and visit.finding not in (Finding.COPY, Finding.WALL)
            )
            self.target_pages += counts and policy.mode == "focus"
            found += counts and (visit.lone or visit.finding in USEFUL)
            if requests % step == 0:
                curve.append((requests, found))
            template = self._templates.get(visit.template or "")
            if template is None:
                continue
            template.pages += is_new
            template.urls += is_new
            template.items += visit.items
            template.fields = (
                dict(Counter(template.fields) + Counter(visit.fields)) if visit.fields else template.fields
            )
            self._findings[template.id][visit.finding] += 1
            self._targets[template.id] += wanted
            parent = policy.current_id(visit.parent) or self._template_of_bucket(policy, visit)
            if parent in self._templates:
                links = self._templates[parent or ""].links
                links[template.id] = links.get(template.id, 0) + 1
        return [*curve, (requests, found)]

    @staticmethod
    def _template_of_bucket(policy: SitePolicy, visit: Visit) -> str | None:
        """For a page that was linked before there was a model."""
        state = policy.states.get(visit.trail[0]) if visit.trail else None
        return state.template if state else None

    def _waiting(self) -> Iterator[Lane]:
        return (lane for lane in self.frontier.lanes.by_id.values() if lane.head)

    def _count_waiting(self) -> list[Skipped]:
        skipped: dict[str, Skipped] = {}
        for lane in self._waiting():
            template = self._templates.get(
                lane.policy.likely_template(lane.state, split_url(lane.state.example)) or ""
            )
            if template:
                template.urls += lane.count
            if reason := reason_of(lane):
                entry = skipped.setdefault(reason, Skipped(reason, lane.policy.site))
                entry.count += lane.count
                entry.examples += [
                    waiting.url for waiting in self.store.scan(lane.id, None, max(0, 3 - len(entry.examples)))
                ]
                self._parked[template.id if template and lane.parked_by else ""] += lane.count
        for url, reason in map(json.loads, self.store.records("dropped")):
            general = reason.partition(": it redirects to")[0] + (
                ": a redirect to a URL seen before" * ("redirects to" in reason)
            )
            entry = skipped.setdefault(general, Skipped(general, split_url(url).site, is_parked=False))
            entry.count += 1
            entry.examples += [url][: 3 - len(entry.examples)]
        return sorted(skipped.values(), key=lambda entry: (-entry.count, entry.reason))

    def _site_model(self, policy: SitePolicy, model: SiteModel) -> SiteModel:
        templates = sorted(
            (self._templates[t.id] for t in model.templates), key=lambda t: (-t.pages, -t.urls, t.id)
        )
        for template in templates:
            template.entity = template.id in policy.entities
        targets = {t.id for t in templates if self._targets[t.id] > t.pages / 2}
        leading = {
            t.id
            for t in templates
            if sum(t.links.get(target, 0) for target in targets) >= max(1, t.pages / 4)
        }
        leading |= {t.id for t in templates if leading.intersection(t.links) and t.pages <= 3}
        for template in templates:
            template.role = self._role(template, template.id in targets, template.id in leading)
        return SiteModel(model.site, templates, model.rules, policy.lessons(self.frontier.sites.config.goal))

    def _role(self, template: Template, is_target: bool, leads: bool) -> str:
        findings = self._findings[template.id]
        if is_target or not template.pages:
            return "target" if is_target else "unknown"
        if leads:
            return "path"
        if findings[Finding.COPY] + findings[Finding.WALL] > findings.total() / 2:
            return "duplicate"
        is_stale = sum(findings[finding] for finding in USEFUL) < findings.total() / 3
        return "trap" if is_stale and self._parked[template.id] else "other"

    def _row(self, policy: SitePolicy, url: str, template: str | None) -> tuple[str, str, str]:
        if not policy.model or not template:
            return url, "", ""
        return url, template, policy.model.pattern_of(split_url(url), template)

    def _waiting_rows(self, lanes: list[Lane]) -> Iterator[tuple[str, ...]]:
        for lane in lanes:
            reason = reason_of(lane)
            for entry in self.store.entries(lane.id):
                template = lane.policy.likely_template(lane.state, split_url(entry.url))
                yield *self._row(lane.policy, entry.url, template), reason or "queued"

    def _skipped_rows(self) -> Iterator[tuple[str, ...]]:
        yield from self._waiting_rows([lane for lane in self._waiting() if reason_of(lane)])
        for url, reason in map(json.loads, self.store.records("dropped")):
            match = self.summary.model.classify(url)
            yield url, match.template if match else "", match.pattern if match else "", reason

    def write(self, folder: Path) -> None:
        self.summary.model.save(folder / MODEL_FILE)
        pages = ((policy, visit) for policy, visit, is_new in self._distinct_pages() if is_new)
        write_tsv(
            folder / "assignments.tsv",
            _HEADER,
            (self._row(p, visit.url, visit.template) for p, visit in pages),
        )
        write_tsv(folder / "skipped.tsv", (*_HEADER, "reason"), self._skipped_rows())
        write_tsv(folder / "unfetched.tsv", (*_HEADER, "reason"), self._waiting_rows(list(self._waiting())))
        with replacing(folder / "learned-rules.toml") as file:
            file.write(learned_rules(self.frontier).encode(errors="replace"))
