"""One site's policy: its model, its buckets, and the verdict on each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sitecluster.model.templates import SiteModel
from sitecluster.policy.buckets import Bucket, Origin
from sitecluster.policy.giving_up import CHAIN_WIDTH, PATIENCE
from sitecluster.policy.judge import Outcome, PageJudge
from sitecluster.policy.lessons import Lessons
from sitecluster.policy.login_walls import LoginWalls
from sitecluster.policy.memory import Memory
from sitecluster.policy.modes.base import Grounds, Mode, Verdict
from sitecluster.policy.page_keys import PageKeys
from sitecluster.policy.rules import UrlRule
from sitecluster.policy.targets import Targets, Wanted
from sitecluster.policy.visits import Finding, Visit
from sitecluster.policy.vocabulary import Vocabulary
from sitecluster.policy.yields import BucketState, Reward, YieldTable
from sitecluster.urls.parsing import Url, split_url
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.shape import Shape, parameter_names
from sitecluster.urls.tokens import ANY_DEPTH, INT

# Past this many, a site's buckets are only as fine as the model's patterns.
_MAX_BUCKETS = 2000
# A pattern with less confidence than this does not tell a URL's template.
TELLING = 0.8


class Changes(NamedTuple):
    buckets: set[int]
    """Those that may now deserve a better verdict."""
    keys: bool = False
    """Whether requests that were held as duplicates may no longer be."""
    reward: Reward = Reward(False)


class Growth(NamedTuple):
    pages: int = 0
    modelled: int = 0
    """The pages that there were at the last recluster."""
    strangers: int = 0
    """Pages since then that fitted no template."""
    unmatched: int = 0
    """Links since then that matched no pattern."""


class SitePolicy:
    """Owns one site's model, buckets and evidence. Its public attributes are parts that are set once."""

    def __init__(self, site: str, mode: Mode, targets: Targets, memory: Memory) -> None:
        self.site = site
        self.wanted = Wanted(targets if mode.seeks_targets else Targets())
        self.mode = mode.for_site(self.wanted)
        self.judge = PageJudge(site, memory)
        self.keys = PageKeys(memory)
        self.walls = LoginWalls(self.pattern_of)
        self._yields = YieldTable(self.mode.reward)
        self._vocabulary = Vocabulary()
        self._ids: dict[Bucket, int] = {}
        self._model: SiteModel | None = None
        self._labels: Mapping[str, str] = {}
        self._lessons = Lessons({})
        self._growth = Growth()

    @property
    def model(self) -> SiteModel | None:
        return self._model

    @property
    def growth(self) -> Growth:
        return self._growth

    @property
    def buckets(self) -> Iterable[int]:
        return self._ids.values()

    @property
    def found(self) -> int:
        return sum(state.groups[-1].found for state in self._yields)

    def bucket(self, bucket: int) -> Bucket:
        return self._yields[bucket].bucket

    def example_of(self, bucket: int) -> str:
        return self._yields[bucket].example

    def pattern_of(self, bucket: int) -> str:
        return state.pattern.text if (state := self._yields.get(bucket)) else ""

    def template_of(self, bucket: int) -> str | None:
        return state.template if (state := self._yields.get(bucket)) else None

    def narrow_pattern_of(self, bucket: int) -> Pattern:
        """A bucket's pattern, with the further parameters of its URLs."""
        state = self._yields[bucket]
        further = tuple((name.replace(INT, "*"), None) for name in state.further_names)
        return replace(state.pattern, params=state.pattern.params + further)

    def paying_urls(self) -> Iterator[str]:
        """One URL of each bucket that has paid more than a first page of its kind does."""
        paying = (state for state in self._yields if state.groups[-1].wins and state.groups[1].wins > 1)
        return (state.example for state in paying)

    def pays_often(self, bucket: int) -> bool:
        """Whether a page of this bucket that went missing would probably be a loss."""
        state = self._yields.get(bucket)
        return state is not None and any(
            tally.wins * 5 >= tally.fetched - tally.misses > 0 for tally in state.groups
        )

    def has_ever_paid(self, bucket: int) -> bool:
        """Whether a page of the bucket's pattern has paid, however seldom."""
        state = self._yields.get(bucket)
        return state is not None and state.groups[0].wins > 0

    def has_found_in_pattern(self, bucket: int) -> bool:
        return self._yields[bucket].groups[0].found > 0

    def may_pay(self, bucket: int) -> bool:
        """Whether a bucket pays often, or too little of its pattern or its link's place was seen to say."""
        state = self._yields.get(bucket)
        if state is None:
            return False
        pattern, _, place, _ = state.groups
        is_young_chain = place.fetched < PATIENCE and place.onward > 0 and not self.grounds(bucket)
        return pattern.fetched < PATIENCE or is_young_chain or self.pays_often(bucket)

    def pages_per_win(self, bucket: int) -> float:
        """How many wanted pages one that pays has stood for: a list stands for several."""
        pattern = self._yields[bucket].groups[0]
        return max(1.0, (pattern.found + pattern.led) / max(pattern.wins, 1))

    def is_promising(self, bucket: int) -> bool:
        verdict = self.verdict(bucket)
        return verdict is not None and not verdict.parked and self._yields[bucket].groups[2].hits > 0.5

    def likely_template(self, bucket: int | None, url: Url) -> str | None:
        """An unfetched URL's template: by its pattern if that is telling, else by where its link stood."""
        match = self._model and self._model.match(url)
        if match and match.confidence >= TELLING:
            return match.template
        votes: Counter[str] = Counter()
        for tally in state.groups if (state := self._yields.get(bucket or 0)) else ():
            total = tally.templates.total()
            votes = Counter(
                {t: (votes[t] + tally.templates[t]) / (total + 1) for t in votes | tally.templates}
            )
        return max(sorted(votes), key=votes.__getitem__) if votes else match.template if match else None

    def verdict(self, bucket: int) -> Verdict | None:
        return self.mode.verdict(self._yields[bucket])

    def grounds(self, bucket: int) -> Grounds | None:
        return self.mode.grounds(self._yields[bucket])

    def evidence(self, bucket: int) -> list[str]:
        lines = []
        for tally in state.groups[:2] if (state := self._yields.get(bucket)) else ():
            line = f"{tally.fetched:,} fetches of {tally.label}"
            if self.mode.steers:
                line += f": {tally.wins:,} brought or led to what {self.mode.name} mode wants"
                line += f", the last {tally.misses:,} did not" if tally.misses else ""
            if tally.fetched and line not in lines:
                lines.append(line)
        return lines

    def lessons(self, goal: str) -> dict[str, Any]:
        patterns = [pattern.text for pattern, _ in self._model.ordered_patterns] if self._model else []
        return Lessons.write(goal, patterns, self._yields, self.keys.ignored)

    def bucket_for(self, spelled: str, url: Url, context: int, origin: Origin, is_new: bool = True) -> int:
        """A link's bucket, which is made if there is none. Only a new link teaches the vocabulary."""
        names = parameter_names(url)
        shape = self._vocabulary.learn(url) if is_new else self._vocabulary.shape_of(url)
        bucket = Bucket(self.site, shape, names, context, origin)
        if bucket not in self._ids and len(self._ids) >= _MAX_BUCKETS:
            bucket = Bucket(self.site, Shape((ANY_DEPTH,)), ("*",) * bool(names), 0, origin)
        number = self.refine(self._enter(bucket, spelled), spelled, url)
        if is_new and self._yields[number].template is None:
            self._growth = self._growth._replace(unmatched=self._growth.unmatched + 1)
        return number

    def refine(self, bucket: int, spelled: str, url: Url) -> int:
        """The bucket itself, or a part of it if the model gives this URL another pattern than the rest."""
        state, match = self._yields[bucket], self._model and self._model.match(url)
        if not match or match.pattern == state.pattern.text or len(self._ids) >= 2 * _MAX_BUCKETS:
            return bucket
        return self._enter(state.bucket._replace(part=match.pattern), spelled)

    def restore(self, bucket: Bucket, example: str) -> int:
        """Take in a bucket of an earlier run or another worker."""
        self._vocabulary.adopt(bucket.shape)
        return self._enter(bucket, example)

    def _enter(self, bucket: Bucket, example: str) -> int:
        if bucket not in self._ids:
            state = BucketState(self._ids.setdefault(bucket, bucket.id), bucket, example, Pattern(()))
            self._classify(state)
            self._yields.enter(state)
        return self._ids[bucket]

    def _classify(self, state: BucketState) -> None:
        url = split_url(state.example)
        pattern, match = self._model.first_pattern(url) if self._model else (None, None)
        state.pattern = pattern if pattern and match else Pattern(state.bucket.shape.steps)
        state.template = match.template if match else None
        state.lesson = self._lessons.about(url, state.bucket)

    def resize(self, bucket: int, change: int) -> None:
        self._yields.shift(bucket, queued=change)

    def fly(self, request: object, bucket: int, is_out: bool) -> None:
        self._yields.shift(bucket, flying=1 if is_out else -1)
        self.mode.fly(request, self._yields[bucket] if is_out else None)

    def record(self, outcome: Outcome) -> Changes:
        """Judge and count a request of this worker. Its visit is filled in for the log."""
        visit, reading, url, state = (
            outcome.visit,
            outcome.reading,
            outcome.url,
            self._yields[outcome.visit.bucket],
        )
        visit.lone = not url.params or (len(url.params) <= 2 and state.is_fixed_path)
        visit.chained = state.groups[1].queued <= CHAIN_WIDTH
        visit.breeds &= [self.pattern_of(bucket) for bucket in visit.trail[:1]] == [state.pattern.text]
        visit.finding = self.judge.judge(outcome)
        if reading:
            visit.words, visit.learned = reading.words, reading.learned
            visit.twinned = reading.twin_length is not None
            visit.placed = reading.has_news_for(visit.url) or reading.echoes > 0
            visit.experiments = self.keys.experiment(outcome)
        if visit.is_page:
            self.walls.note_page(visit.bucket)
        if visit.finding is Finding.FAILED:
            self.keys.release(url)
        changes = self._count(visit)
        return changes._replace(keys=changes.keys or visit.finding is Finding.FAILED)

    def replay(self, visit: Visit, is_earlier: bool = False) -> Changes:
        """Count a recheck, or a visit of an earlier run or another worker."""
        visit.template = self._labels.get(visit.url) or visit.template
        self.judge.remember(visit.learned)
        if is_earlier:
            self.walls.note_earlier(visit)
        if visit.is_page and self.mode.steers:
            self.keys.claim(split_url(visit.url))
        return self._count(visit)

    def _count(self, visit: Visit) -> Changes:
        visit.template, visit.parent = (
            self.wanted.current_id(visit.template),
            self.wanted.current_id(visit.parent),
        )
        if visit.noise and self.judge.noise.learn(split_url(visit.url), visit.noise):
            self.keys.start_over()
        fetched = (split_url(earlier.url) for earlier in self._yields.latest if earlier.is_page)
        keys_changed = bool(visit.experiments) and self.keys.learn(visit, fetched)
        if visit.is_page:
            pages, modelled, strangers, unmatched = self._growth
            self._growth = Growth(pages + 1, modelled, strangers + visit.stranger, unmatched)
        wishes_changed = self.wanted.note(visit)
        reward = Reward(False)
        buckets: set[int] = set()
        # A failure says nothing about its like.
        if visit.finding is not Finding.FAILED and not visit.recheck and self._yields.get(visit.bucket):
            reward, buckets = self._yields.add(replace(visit, learned=(), experiments=(), fields=None))
        return Changes(self._regroup() if wishes_changed else buckets, keys_changed, reward)

    def note_recluster(self) -> None:
        self._growth = self._growth._replace(modelled=self._growth.pages, strangers=0)

    def start_from(self, saved: SiteModel, same_goal: bool) -> None:
        self._lessons = Lessons(saved.lessons if same_goal else {})
        self.keys.expect(Lessons(saved.lessons).ignored)
        self.adopt(saved, {}, 0)

    def adopt(self, model: SiteModel, labels: Mapping[str, str], pages: int) -> set[int]:
        """Take a new model, and give the buckets to rescore. The queue stays as it is."""
        self._model, self._labels = model, labels
        self._growth = self._growth._replace(modelled=pages, unmatched=0)
        self.wanted.adopt(model, labels, self._yields.latest)
        for state in self._yields:
            self._classify(state)
        return self._regroup()

    def finish_resuming(self) -> set[int]:
        self._growth = self._growth._replace(strangers=0)
        return self.adopt(self._model, self._labels, self._growth.modelled) if self._model else set()

    def add_targets(self, patterns: Sequence[UrlRule]) -> set[int]:
        return self._regroup() if self.wanted.add_patterns(patterns) else set()

    def widen(self) -> set[int]:
        """A focus that has found no target has no grounds for skipping anything."""
        return self._regroup() if self.mode.seeks_targets and self.wanted.admit_failure(self.found) else set()

    def _regroup(self) -> set[int]:
        self.mode.start_over(self._yields.settled())
        self._yields.regroup(self.wanted.current_id)
        return set(self.buckets)
