"""One site's evidence: its buckets, what they yielded, and the verdict on each."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sitecluster.model.templates import SiteModel
from sitecluster.pages.outline import Outline
from sitecluster.policy.buckets import Bucket, Origin
from sitecluster.policy.groups import BucketState, group_keys
from sitecluster.policy.judge import Outcome, PageJudge, Reading
from sitecluster.policy.lessons import Lessons
from sitecluster.policy.login_walls import LoginWalls
from sitecluster.policy.memory import Memory
from sitecluster.policy.modes.base import Mode, Verdict, Wants
from sitecluster.policy.modes.guard import Guard
from sitecluster.policy.page_keys import ANYWHERE, PageKeys
from sitecluster.policy.rules import UrlRule, first_match
from sitecluster.policy.targets import KIN_WORTH, Targets, entity_templates, near_templates
from sitecluster.policy.visits import USEFUL, Finding, Tally, Visit
from sitecluster.policy.vocabulary import Vocabulary
from sitecluster.recent import Recent
from sitecluster.urls.acting import looks_like_login
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.shape import Shape, parameter_names
from sitecluster.urls.tokens import INT

MAX_BUCKETS = 2000
_REMEMBERED_VISITS = 2500


class Changes(NamedTuple):
    buckets: set[int]
    """Those that may now deserve a better verdict."""
    keys: bool = False


class Growth(NamedTuple):
    pages: int
    modelled: int
    """The pages that there were at the last recluster."""
    strangers: int
    """Pages since then that fitted no template."""
    unmatched: int
    """Links since then that matched no pattern."""


class SitePolicy:
    """Owns one site's model, buckets and evidence, and gives the verdict on each bucket."""

    def __init__(self, site: str, mode: Mode, targets: Targets, memory: Memory) -> None:
        self.site = site
        self.mode = mode
        self.walls = LoginWalls(self.pattern_of)
        self._targets = targets
        self._memory = memory.texts
        self._keys = PageKeys(memory.texts, memory.claims)
        self._judge = PageJudge(
            memory.texts, self._keys, lambda b: b in self._states and self._states[b].template
        )
        self._model: SiteModel | None = None
        self._states: dict[int, BucketState] = {}
        self._visits: deque[Visit] = deque(maxlen=_REMEMBERED_VISITS)
        self._examples: list[Visit] = []
        self._wanted: set[str] = set()
        self._entities: set[str] = set()
        self._target_pages = self._unmatched = self._pages = self._modelled = self._strangers = 0
        self._started_from_saved = False
        self._exploring: set[object] = set()
        self._wants = Wants(self.worth, self._exploring.__len__, targets.auto)
        self._goal = mode.for_site(self._wants)
        self._near: dict[str, float] = {}
        self._labels: Mapping[str, str] = {}
        self._lessons = Lessons({})
        self._vocabulary = Vocabulary()
        self._by_bucket: dict[Bucket, BucketState] = {}
        self._tallies: dict[Hashable, Tally] = {}
        self._flying: Counter[BucketState] = Counter()
        self._redirect_ends: Recent[tuple[str, ...], int] = Recent(10_000)

    @property
    def model(self) -> SiteModel | None:
        return self._model

    @property
    def growth(self) -> Growth:
        return Growth(self._pages, self._modelled, self._strangers, self._unmatched)

    @property
    def started_from_saved(self) -> bool:
        return self._started_from_saved

    @property
    def entities(self) -> set[str]:
        return self._entities

    @property
    def buckets(self) -> Iterable[int]:
        return self._states

    @property
    def example_urls(self) -> set[str]:
        return {visit.url for visit in self._examples}

    @property
    def ignored_everywhere(self) -> frozenset[str]:
        return self._keys.ignored_everywhere

    @property
    def ignored_parameters(self) -> list[tuple[str, str]]:
        parts = [(scope, what[1:]) for scope, what in self._keys.ignored if what.startswith("?")]
        return [
            (scope, name) for scope, name in parts if scope == ANYWHERE or name not in self.ignored_everywhere
        ]

    @property
    def has_page_keys(self) -> bool:
        return bool(self._keys.ignored)

    def bucket(self, bucket: int) -> Bucket:
        return self._states[bucket].bucket

    def example_of(self, bucket: int) -> str:
        return self._states[bucket].example

    def pattern_of(self, bucket: int) -> str:
        return self._states[bucket].pattern.text if bucket in self._states else ""

    def template_of(self, bucket: int) -> str | None:
        return self._states[bucket].template if bucket in self._states else None

    def fetches_of(self, bucket: int) -> int:
        return self._states[bucket].chain[-1].fetched

    def narrow_pattern_of(self, bucket: int) -> Pattern:
        """A bucket's pattern, with the further parameters of its URLs."""
        state = self._states[bucket]
        further = tuple((name.replace(INT, "*"), None) for name in state.further_names)
        return replace(state.pattern, params=state.pattern.params + further)

    def spares_the_useful(self, pattern: Pattern) -> bool:
        visits = [visit for visit in self._visits if pattern.matches(split_url(visit.url))]
        if not self.mode.seeks_targets:
            return sum(visit.finding in USEFUL for visit in visits) <= max(1, len(visits) / 8)
        states = (self._states[visit.bucket] for visit in visits if visit.bucket in self._states)
        return not any(state.chain[-1].all_hits or state.chain[-1].all_leads for state in states)

    def bucket_for(self, spelled: str, url: Url, context: int, origin: Origin, is_new: bool = True) -> int:
        names = parameter_names(url)
        shape = self._vocabulary.learn(url) if is_new else self._vocabulary.shape_of(url)
        bucket = Bucket(self.site, shape, names, context, origin)
        if bucket not in self._by_bucket and len(self._states) >= MAX_BUCKETS:
            # Past the bound, buckets are only as fine as the model's patterns.
            match = self._model and self._model.match(url)
            bucket = Bucket(
                self.site, Shape.parse(match.pattern if match else "/{**}"), ("*",) * bool(names), 0, origin
            )
        state = self._states[self.refine(self._state(bucket, spelled).id, spelled, url)]
        self._unmatched += is_new and state.template is None
        return state.id

    def refine(self, bucket: int, spelled: str, url: Url) -> int:
        """The bucket itself, or a part of it if the model gives this URL another pattern than the rest."""
        state, match = self._states[bucket], self._model and self._model.match(url)
        if not match or match.pattern == state.pattern.text or len(self._states) >= 2 * MAX_BUCKETS:
            return bucket
        return self._state(state.bucket._replace(part=match.pattern), spelled).id

    def restore(self, bucket: Bucket, example: str) -> int:
        self._vocabulary.adopt(bucket.shape)
        return self._state(bucket, example).id

    def _state(self, bucket: Bucket, example: str) -> BucketState:
        state = self._by_bucket.get(bucket)
        if state is None:
            state = self._by_bucket[bucket] = BucketState(bucket.id, bucket, example)
            self._states[state.id] = state
            self._group(state)
        return state

    def _group(self, state: BucketState) -> None:
        url = split_url(state.example)
        pattern, match = self._model.first_pattern(url) if self._model else (None, None)
        state.pattern = pattern if pattern and match else Pattern(state.bucket.shape.steps)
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

    def note_queued(self, bucket: int, url: str) -> None:
        self._states[bucket].note_url(url)

    def recall_url(self, bucket: int, url: str) -> None:
        """Take a URL that an earlier run queued into its bucket's sample."""
        state = self._states[bucket]
        if len(state.urls) < 12 and url not in state.urls:
            state.note_url(url)

    def sampled_urls(self) -> Iterator[str]:
        return (url for state in self._states.values() for url in state.urls)

    def note_recluster(self) -> None:
        self._modelled, self._strangers = self._pages, 0

    def depart(self, request: object, bucket: int, exempt: bool) -> None:
        state = self._states[bucket]
        if state.chain[-2].hits < 0.5 and not exempt:
            self._exploring.add(request)
        self._fly(state, 1)

    def land(self, request: object, bucket: int) -> None:
        self._exploring.discard(request)
        self._fly(self._states[bucket], -1)

    def _fly(self, state: BucketState, change: int) -> None:
        self._flying[state] += change
        if not self._flying[state]:
            del self._flying[state]
        self._count_flying(state, change)

    def _count_flying(self, state: BucketState, change: int) -> None:
        for tally in state.tallies:
            tally.flying += change
        self._goal.fly(state, change)

    def verdict(self, bucket: int) -> Verdict | None:
        return self._goal.judge(self._states[bucket])

    def explain(self, bucket: int) -> str:
        verdict = self.verdict(bucket)
        return self._goal.explain(verdict.parked) if verdict and verdict.parked else ""

    def evidence(self, bucket: int) -> list[str]:
        lines = []
        for tally in self._states[bucket].chain[:2] if bucket in self._states else ():
            line = f"{tally.fetched:,} fetches of {tally.label}"
            if self.mode.steers:
                line += f": {tally.wins:,} brought or led to what {self.mode.name} mode wants"
                line += f", the last {tally.fruitless:,} did not" if tally.fruitless else ""
            if tally.fetched and line not in lines:
                lines.append(line)
        return lines

    def is_promising(self, bucket: int) -> bool:
        return self._states[bucket].chain[2].hits > 0.5

    def is_wanted_by_url(self, spelled: str, url: Url) -> bool:
        return self.mode.seeks_targets and first_match(self._targets.patterns, spelled, url) is not None

    def is_target(self, visit: Visit) -> bool:
        return self.worth(visit) == 1 if self.mode.seeks_targets else visit.template in self._entities

    def claim(self, url: Url, by_rule: Sequence[tuple[Pattern, str]]) -> str:
        """Note that a URL is being fetched. If its page was already, name what the URLs differ by."""
        self._keys.by_rule = by_rule
        parts = self._keys.claim(url) if self.mode.steers or by_rule else ()
        return ", ".join(
            sorted({f"the parameter {w[1:]}" if w[0] == "?" else f"segment {int(w) + 1}" for _, w in parts})
        )

    def read(self, visit: Visit, url: Url, outline: Outline, exempt: bool) -> Reading | None:
        state = self._states[visit.bucket]
        visit.lone = not url.params or (len(url.params) <= 2 and state.is_fixed_path)
        visit.finding = Finding.DISTINCT
        self._strangers += visit.stranger
        return (
            self._judge.read(visit, url, outline, state, self.current_id(visit.parent))
            if self.mode.steers
            else None
        )

    def judge_redirect(self, target: Url) -> Finding:
        earlier = self._redirect_ends.get(target.segments) or 0
        self._redirect_ends[target.segments] = earlier + 1
        return Finding.WALL if earlier else Finding.STALE

    def judge_item(self, visit: Visit, url: Url, item: Mapping[str, Any], exempt: bool) -> bool:
        if not self.mode.steers or (visit.is_copy and not exempt):
            return False
        lenient = exempt or visit.finding in (Finding.DISTINCT, Finding.FRESH, Finding.FILE)
        return self._memory.is_new_item(visit.site, url, item, lenient)

    def worth(self, visit: Visit) -> float:
        """1 for a page that the user wants, a little for one very like it, else 0."""
        if self._targets.items and visit.items:
            return 1.0
        if not visit.is_page:
            return 0.0
        if visit.template in self._wanted or visit.example:
            return 1.0
        if self._targets.patterns and first_match(self._targets.patterns, visit.url, split_url(visit.url)):
            return 1.0
        worth = self._near.get(visit.template or "", 0.0)
        # With parameters, a page that is merely like a target is a view of one: a revision, a filtered table.
        return 0.0 if worth < KIN_WORTH and "?" in visit.url else worth

    def record(self, outcome: Outcome) -> tuple[Visit, Changes]:
        visit = outcome.visit
        if visit.finding is Finding.WALL and visit.new_links:
            visit.finding = Finding.COPY
        if visit.finding is Finding.FAILED:
            self._keys.release(outcome.url)
        return visit, Changes(self._record(visit), bool(visit.keys) or visit.finding is Finding.FAILED)

    def replay(self, visit: Visit, is_earlier: bool) -> Changes:
        """Take in a visit of an earlier run or another worker."""
        visit.template = self._labels.get(visit.url) or visit.template
        self._memory.remember(visit.learned)
        buckets = self._record(visit)
        if is_earlier:
            self.walls.note_earlier(visit)
        if visit.keys:
            self._keys.merge(*visit.keys)
            self._keys.reclaim(split_url(earlier.url) for earlier in self._visits if earlier.is_page)
        elif visit.is_page and self.mode.steers:
            self._keys.claim(split_url(visit.url))
        return Changes(buckets, bool(visit.keys))

    def _record(self, visit: Visit) -> set[int]:
        visit.template, visit.parent = self.current_id(visit.template), self.current_id(visit.parent)
        self._pages += visit.is_page
        if visit.example and visit.is_page and not (visit.login and looks_like_login(split_url(visit.url))):
            self._examples.append(visit)
            self._wanted.update(filter(None, [visit.template]))
        if visit.finding is Finding.FAILED:
            return set()
        self._visits.append(visit)
        if self.mode.seeks_targets and self.worth(visit) == 1:
            self._target_pages += 1
            if not self._goal.seeks_targets:
                self._goal = self.mode.for_site(self._wants)
                return self._recount()
        return {bucket for tally in self._count(visit) for bucket in tally.members}

    def widen(self) -> set[int]:
        """A focus that has found no target has no grounds for skipping anything."""
        if not self._goal.seeks_targets or self._target_pages:
            return set()
        self._goal = Guard(0)
        return self._recount()

    def _count(self, visit: Visit) -> list[Tally]:
        improved: list[Tally] = []
        state = self._states.get(visit.bucket)
        if state is None:
            return improved
        hit = self._goal.hit(visit, state)
        for tally in state.tallies:
            if hit and (tally.streak or tally.wins < 3):
                improved.append(tally)
            tally.count(hit, self._goal.miss(visit, tally), visit)
        if credit := self._goal.credit(visit, hit):
            for step, bucket in enumerate(visit.trail[: self._goal.credit_steps]):
                for tally in self._states[bucket].tallies if bucket in self._states else ():
                    if tally.fruitless or not tally.wins:
                        improved.append(tally)
                    tally.credit(credit * 0.3**step, visit.template)
        return improved

    def current_id(self, template: str | None) -> str | None:
        found = self._model.by_id.get(template or "") if self._model else None
        return found.id if found else None

    def start_from(self, saved: SiteModel, same_goal: bool) -> None:
        self._lessons = Lessons(saved.lessons if same_goal else {})
        self._keys.ignored |= {(scope, what) for scope, what in Lessons(saved.lessons).ignored}
        self._started_from_saved = True
        self.adopt(saved, {}, 0)

    def adopt(self, model: SiteModel, labels: Mapping[str, str], pages: int) -> set[int]:
        """Take a new model. The queue stays as it is: only the verdicts change."""
        self._model, self._labels, self._modelled = model, labels, pages
        for visit in (*self._visits, *self._examples):
            visit.template = labels.get(visit.url) or self.current_id(visit.template)
            visit.parent = self.current_id(visit.parent)
        self._entities = entity_templates(self._visits, {t.id: t.urls for t in model.templates})
        if len(self._visits) < 100 or not self._entities:
            self._entities |= {template.id for template in model.templates if template.entity}
        named = map(self.current_id, self._targets.ids)
        self._wanted = set(filter(None, (*named, *(visit.template for visit in self._examples))))
        self._near = near_templates(model, self._wanted) if self._examples else {}
        if self._targets.auto:
            self._wanted |= self._entities
        self._unmatched = 0
        return self._recount()

    def add_targets(self, patterns: Iterable[UrlRule]) -> set[int]:
        if not self._targets.auto:
            return set()
        self._targets = replace(self._targets, patterns=(*self._targets.patterns, *patterns))
        return self._recount()

    def _recount(self) -> set[int]:
        probed = {key: tally.probes for key, tally in self._tallies.items() if tally.probes}
        self._tallies = {}
        self._goal.start_over()
        for state in self._states.values():
            self._group(state)
        for state, count in self._flying.items():
            self._count_flying(state, count)
        for visit in self._visits:
            self._count(visit)
        for key in probed.keys() & self._tallies.keys():
            self._tallies[key].probes = probed[key]
        if self.mode.seeks_targets:
            self._target_pages = sum(self.worth(visit) == 1 for visit in self._visits)
        return set(self._states)

    def likely_template(self, bucket: int | None, url: Url) -> str | None:
        """An unfetched URL's template: by its pattern if that is telling, else by where its link stood."""
        match = self._model and self._model.match(url)
        if match and match.confidence >= 0.8:
            return match.template
        state = self._states.get(bucket or 0)
        votes: Counter[str] = Counter()
        for tally in state.chain if state else ():
            total = tally.templates.total()
            votes = Counter(
                {t: (votes[t] + tally.templates[t]) / (total + 1) for t in votes | tally.templates}
            )
        return max(sorted(votes), key=votes.__getitem__) if votes else match.template if match else None

    def finish_resuming(self) -> Changes:
        self._labels = {}
        return Changes(self.adopt(self._model, {}, self._modelled) if self._model and self._visits else set())

    def lessons(self, goal: str) -> dict[str, Any]:
        patterns = [pattern.text for pattern, _ in self._model.ordered_patterns] if self._model else []
        return Lessons.write(goal, patterns, self._states.values(), self._keys.ignored)
