"""One site's evidence: its buckets, what they yielded, and the verdict on each."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from sitecluster.model.templates import SiteModel
from sitecluster.policy.acting import looks_like_login
from sitecluster.policy.buckets import Bucket, Origin, Shapes, stable_number
from sitecluster.policy.focus import Focus
from sitecluster.policy.goals import Guard
from sitecluster.policy.groups import BucketState, Verdict, group_keys
from sitecluster.policy.keys import PageKeys
from sitecluster.policy.lessons import Lessons
from sitecluster.policy.rules import UrlRule, first_match
from sitecluster.policy.sample import Sample
from sitecluster.policy.targets import KIN_WORTH, Targets, entity_templates, near_templates
from sitecluster.policy.visits import Finding, Tally, Visit
from sitecluster.terms.tokens import fold_numbers
from sitecluster.terms.urls import Url, split_url

MAX_BUCKETS = 2000
_REMEMBERED_VISITS = 2500


class SitePolicy:
    def __init__(self, site: str, mode: str, targets: Targets, per_template: int, keys: PageKeys) -> None:
        self.site = site
        self.mode = mode
        self.targets = targets
        self.keys = keys
        self.model: SiteModel | None = None
        self.states: dict[int, BucketState] = {}
        self.visits: deque[Visit] = deque(maxlen=_REMEMBERED_VISITS)
        self.examples: list[Visit] = []
        self.wanted: set[str] = set()
        self.entities: set[str] = set()
        self.target_pages = 0
        self.unmatched_urls = 0
        self.exploring = 0
        self.pages = 0
        self.pages_at_recluster = 0
        self.strangers = 0
        """Pages since the last recluster that fitted no template."""
        self.paused = False
        self.dry_run = False
        self.started_from_saved = False
        self.improved: dict[Tally, None] = {}
        """Groups whose buckets may now deserve a better verdict than they were last given."""
        self.goal = self._goal(mode, per_template)
        self._near: dict[str, float] = {}
        self._earlier: list[tuple[int, bool]] = []
        self._lessons = Lessons({})
        self._shapes = Shapes()
        self._by_bucket: dict[Bucket, BucketState] = {}
        self._tallies: dict[Hashable, Tally] = {}
        self._flying: Counter[BucketState] = Counter()

    def _goal(self, mode: str, per_template: int) -> Guard:
        if mode == "focus":
            return Focus(self.worth, lambda: self.exploring, self.targets.auto)
        return Sample(per_template) if mode == "sample" else Guard()

    def bucket_for(
        self, spelled: str, url: Url, context: int, origin: Origin, learn: bool = True
    ) -> BucketState:
        names = tuple(sorted({fold_numbers(name) for name, _ in url.params}))[:12] if url.params else ()
        bucket = Bucket(self.site, self._shapes.of(url, learn), names, context, origin)
        if bucket not in self._by_bucket and len(self.states) >= MAX_BUCKETS:
            # Past the bound, buckets are only as fine as the model's patterns.
            match = self.model and self.model.match(url)
            shape = match.pattern if match else "/{**}"
            bucket = Bucket(self.site, shape, ("*",) * bool(names), 0, origin)
        state = self.refine(self.state(bucket, spelled), spelled, url)
        self.unmatched_urls += learn and state.template is None
        return state

    def refine(self, state: BucketState, spelled: str, url: Url) -> BucketState:
        """The bucket itself, or a part of it if the model gives this URL another pattern than the rest."""
        match = self.model and self.model.match(url)
        if not match or match.pattern == state.pattern or len(self.states) >= 2 * MAX_BUCKETS:
            return state
        return self.state(state.bucket._replace(part=match.pattern), spelled)

    def state(self, bucket: Bucket, example: str) -> BucketState:
        state = self._by_bucket.get(bucket)
        if state is None:
            state = self._by_bucket[bucket] = BucketState(
                stable_number(tuple(map(str, bucket))), bucket, example
            )
            self.states[state.id] = state
            self._group(state)
        return state

    def _group(self, state: BucketState) -> None:
        url = split_url(state.example)
        match = self.model and self.model.match(url)
        state.pattern = match.pattern if match else state.bucket.shape.partition("?")[0]
        state.template = match.template if match else None
        state.lesson = self._lessons.about(url, state.bucket)
        groups = []
        for keys in group_keys(state):
            tallies = [
                self._tallies.get(key) or self._tallies.setdefault(key, Tally(label)) for key, label in keys
            ]
            for tally in tallies:
                tally.members.append(state.id)
            groups.append(tallies)
        state.chain, state.sides = groups

    def fly(self, state: BucketState, change: int) -> None:
        self._flying[state] += change
        if not self._flying[state]:
            del self._flying[state]
        self._count_flying(state, change)

    def _count_flying(self, state: BucketState, change: int) -> None:
        for tally in state.tallies:
            tally.flying += change
        self.goal.fly(state, change)

    def judge(self, state: BucketState) -> Verdict:
        return Verdict(0.0) if self.mode == "observe" else self.goal.judge(state)

    def worth(self, visit: Visit) -> float:
        """1 for a page that the user wants, a little for one very like it, else 0."""
        if self.targets.items and visit.items:
            return 1.0
        if not visit.is_page:
            return 0.0
        if visit.template in self.wanted or visit.example:
            return 1.0
        if self.targets.patterns and first_match(self.targets.patterns, visit.url, split_url(visit.url)):
            return 1.0
        worth = self._near.get(visit.template or "", 0.0)
        # With parameters, a page that is merely like a target is a view of one: a revision, a filtered table.
        return 0.0 if worth < KIN_WORTH and "?" in visit.url else worth

    def record(self, visit: Visit) -> None:
        visit.template, visit.parent = self.current_id(visit.template), self.current_id(visit.parent)
        self.pages += visit.is_page
        if visit.example and visit.is_page and not (visit.login and looks_like_login(split_url(visit.url))):
            self.examples.append(visit)
            self.wanted.update(filter(None, [visit.template]))
        if visit.finding is not Finding.FAILED:
            self.visits.append(visit)
            if self.mode == "focus" and self.worth(visit) == 1:
                self.target_pages += 1
                if not isinstance(self.goal, Focus):
                    self.switch_goal("focus")
                    return
            self._count(visit)

    def _count(self, visit: Visit) -> None:
        state = self.states.get(visit.bucket)
        if state is None:
            return
        hit = self.goal.hit(visit, state)
        for tally in state.tallies:
            if hit and (tally.streak or tally.wins < 3):
                self.improved[tally] = None
            tally.count(hit, self.goal.miss(visit, tally), visit)
        if credit := self.goal.credit(visit, hit):
            for step, bucket in enumerate(visit.trail[: self.goal.credit_steps]):
                for tally in self.states[bucket].tallies if bucket in self.states else ():
                    if tally.fruitless or not tally.wins:
                        self.improved[tally] = None
                    tally.credit(credit * 0.3**step, visit.template)

    def current_id(self, template: str | None) -> str | None:
        found = self.model.by_id.get(template or "") if self.model else None
        return found.id if found else None

    def start_from(self, saved: SiteModel, same_goal: bool) -> None:
        self._lessons = Lessons(saved.lessons if same_goal else {})
        self.keys.ignored |= {(scope, what) for scope, what in Lessons(saved.lessons).ignored}
        self.started_from_saved = True
        self.adopt(saved, {})

    def adopt(self, model: SiteModel, labels: Mapping[str, str]) -> None:
        """Take a new model. The queue stays as it is: only the verdicts change."""
        self.model = model
        for visit in (*self.visits, *self.examples):
            visit.template = labels.get(visit.url) or self.current_id(visit.template)
            visit.parent = self.current_id(visit.parent)
        self.entities = entity_templates(self.visits, {t.id: t.urls for t in model.templates})
        if len(self.visits) < 100 or not self.entities:
            self.entities |= {template.id for template in model.templates if template.entity}
        named = map(self.current_id, self.targets.ids)
        self.wanted = set(filter(None, (*named, *(visit.template for visit in self.examples))))
        self._near = near_templates(model, self.wanted) if self.examples else {}
        if self.targets.auto:
            self.wanted |= self.entities
        self.unmatched_urls = 0
        self._recount()

    def seed_targets(self, patterns: Iterable[UrlRule]) -> None:
        self.targets = replace(self.targets, patterns=(*self.targets.patterns, *patterns))
        self._recount()

    def switch_goal(self, mode: str) -> None:
        self.goal = self._goal(mode, 0)
        self._recount()

    def _recount(self) -> None:
        probed = {key: tally.probes for key, tally in self._tallies.items() if tally.probes}
        self._tallies = {}
        self.goal.start_over()
        for state in self.states.values():
            self._group(state)
        for state, count in self._flying.items():
            self._count_flying(state, count)
        for visit in self.visits:
            self._count(visit)
        for key in probed.keys() & self._tallies.keys():
            self._tallies[key].probes = probed[key]
        if self.mode == "focus":
            self.target_pages = sum(self.worth(visit) == 1 for visit in self.visits)
        self.improved = {state.chain[0]: None for state in self.states.values()}

    def likely_template(self, state: BucketState | None, url: Url) -> str | None:
        """An unfetched URL's template: by its pattern if that is telling, else by where its link stood."""
        match = self.model and self.model.match(url)
        if match and match.confidence >= 0.8:
            return match.template
        votes: Counter[str] = Counter()
        for tally in state.chain if state else ():
            total = tally.templates.total()
            votes = Counter(
                {t: (votes[t] + tally.templates[t]) / (total + 1) for t in votes | tally.templates}
            )
        return max(sorted(votes), key=votes.__getitem__) if votes else match.template if match else None

    def note_resumed(self) -> None:
        self._earlier = [(visit.bucket, visit.login) for visit in self.visits if visit.is_page or visit.login]
        if self.model and self.visits:
            self.adopt(self.model, {})

    def is_new_wall(self, state: BucketState, certain: bool) -> bool:
        """Whether a login wall stands where the runs before this one met none."""
        logins = {login for bucket, login in self._earlier if self._pattern_of(bucket) == state.pattern}
        if logins:
            return True not in logins
        return certain and bool(self._earlier) and not any(login for _, login in self._earlier)

    def _pattern_of(self, bucket: int) -> str:
        return self.states[bucket].pattern if bucket in self.states else ""

    def lessons(self, goal: str) -> dict[str, Any]:
        patterns = [pattern.text for pattern, _ in self.model.rules] if self.model else []
        return Lessons.write(goal, patterns, self.states.values(), self.keys.ignored)
