"""One site's policy: its model, its buckets, and the verdict on each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sitecluster.hashing import text_number
from sitecluster.model.templates import SiteModel
from sitecluster.page.page import Page
from sitecluster.recent import Recent
from sitecluster.steering.policy.buckets import Bucket, Origin
from sitecluster.steering.policy.judge import Outcome, PageJudge
from sitecluster.steering.policy.landmarks import Landmarks
from sitecluster.steering.policy.lessons import Lessons
from sitecluster.steering.policy.listings import Listings
from sitecluster.steering.policy.memory import Memory
from sitecluster.steering.policy.modes.base import Grounds, Load, Mode, Verdict
from sitecluster.steering.policy.page_keys import PageKeys
from sitecluster.steering.policy.rules import UrlRule
from sitecluster.steering.policy.settled import SettledPatterns
from sitecluster.steering.policy.targets import TELLING, Targets, Wanted
from sitecluster.steering.policy.visits import Finding, Onward, Visit
from sitecluster.steering.policy.yields import CHAIN_WIDTH, BucketState, Reward, YieldTable
from sitecluster.urls.paging import is_dated
from sitecluster.urls.parsing import Url, key_of, split_url
from sitecluster.urls.patterns import Pattern
from sitecluster.urls.shape import Shape, parameter_names
from sitecluster.urls.tokens import INT, fold_numbers

# Past this many, a site's buckets are no longer told apart by where their links stood.
_MAX_BUCKETS = 2000
# A text that one place has on so many pages is a label, unless the place has more texts than a bar of tabs.
_MOST_LABELS = 20
_RECURRING_LABEL = 3
# It keeps the folders of targets from being judged with the other links of a menu.
_FOLDER = "folder"
# A bucket pays often if one fetch in so many does.
_OFTEN = 5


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
    """Judges one site's pages, and gives the verdict on each of its buckets. Its public attributes are parts that are set once."""

    def __init__(
        self, site: str, mode: Mode, targets: Targets, memory: Memory, is_thorough: bool = False
    ) -> None:
        """With `is_thorough`, every kind of list is read for as long as it lists other entries."""
        self.site = site
        self.wanted = Wanted(targets if mode.seeks_targets else Targets())
        self.mode = mode.for_site(self.wanted)
        self.judge = PageJudge(site, memory)
        self.keys = PageKeys(memory)
        self.settled = SettledPatterns()
        self.yields = YieldTable(self._reward)
        self._states = self.yields.states
        self._is_thorough = is_thorough
        self._listings = Listings()
        self._landmarks = Landmarks()
        self._texts: Recent[int, dict[int, set[int]]] = Recent(_MAX_BUCKETS)
        self._forms_of_targets: set[object] = set()
        self._patterns: dict[int, str] = {}
        self._ids: dict[Bucket, int] = {}
        self.model: SiteModel | None = None
        self._labels: Mapping[str, str] = {}
        self._lessons = Lessons({})
        self.growth = Growth()

    @property
    def buckets(self) -> Iterable[int]:
        return self._ids.values()

    @property
    def found(self) -> int:
        return sum(state.tally.found for state in self._states.values())

    def is_wanted(self, visit: Visit) -> bool:
        return (
            self.wanted.is_target(visit)
            if self.mode.seeks_targets
            else visit.template in self.wanted.entities
        )

    def state(self, bucket: int) -> BucketState:
        return self._states[bucket]

    def bucket(self, bucket: int) -> Bucket:
        return self._states[bucket].bucket

    def example_of(self, bucket: int) -> str:
        return self._states[bucket].example

    def pattern_for(self, url: Url) -> Pattern:
        """The model's pattern for a URL, or else its rough form, with all of its parameters."""
        learned = self.model.first_pattern(url)[0] if self.model else None
        pattern = learned or Pattern(Shape.rough(url).steps)
        named = {fold_numbers(name) for name, _ in pattern.params}
        further = tuple((name.replace(INT, "*"), None) for name in parameter_names(url) if name not in named)
        return replace(pattern, params=pattern.params + further)

    def pattern_of(self, bucket: int) -> str:
        """That of a bucket's first URL, which stands for the others."""
        if bucket not in self._patterns and (state := self._states.get(bucket)):
            match = self.model and self.model.match(split_url(state.example))
            self._patterns[bucket] = match.pattern if match else Shape.rough(split_url(state.example)).path
        return self._patterns.get(bucket, "")

    def template_of(self, bucket: int) -> str | None:
        state = self._states.get(bucket)
        return self.likely_template(bucket, split_url(state.example)) if state else None

    def pays_often(self, bucket: int) -> bool:
        """Whether a page of this bucket that went missing would probably be a loss."""
        state = self._states.get(bucket)
        return state is not None and any(
            tally.finds * _OFTEN >= tally.fetched - tally.run > 0 for tally in (state.tally, state.family)
        )

    def is_promising(self, bucket: int) -> bool:
        tally = self._states[bucket].tally
        return tally.finds > 0 and not tally.run

    def likely_template(self, bucket: int | None, url: Url) -> str | None:
        """An unfetched URL's template: by its pattern if that is telling, else by where its link stood."""
        match = self.model and self.model.match(url)
        if match and match.confidence >= TELLING:
            return match.template
        state = self._states.get(bucket or 0)
        votes = state and (state.tally.templates or state.family.templates)
        return max(sorted(votes), key=votes.__getitem__) if votes else match.template if match else None

    def verdict(self, bucket: int) -> Verdict | None:
        state, yields = self._states[bucket], self.yields
        family = state.bucket.family
        return self.mode.verdict(
            state, Load(yields.family_queued[family], yields.family_flying[family], yields.flying.values())
        )

    def grounds(self, bucket: int) -> Grounds | None:
        return self.mode.grounds(self._states[bucket])

    def lessons(self, goal: str) -> dict[str, Any]:
        return Lessons.write(goal, self._states.values(), self.keys.ignored)

    def label_of(self, place: int, text: str, page: int) -> int:
        """A link's context: its place, and its text if that is a label which recurs from page to page, as a tab's is."""
        labelled, texts = text_number(text, place), self._texts.get(place)
        if texts is None:
            texts = self._texts[place] = {}
        if labelled not in texts and len(texts) >= _MOST_LABELS:
            # These are titles, so the place gets no further label.
            texts[0] = set()
            return place
        pages = texts.setdefault(labelled, set())
        pages.update([page] * (len(pages) < _RECURRING_LABEL and 0 not in texts))
        return labelled if len(pages) >= _RECURRING_LABEL else place

    def bucket_for(self, spelled: str, url: Url, context: int, origin: Origin, filters: int = 0) -> int:
        """A link's bucket, which is made if there is none."""
        # A calendar's columns are no kinds of link.
        bucket = Bucket.of(self.site, url, 0 if is_dated(url) else context, origin, filters)
        if bucket not in self._ids and len(self._ids) >= _MAX_BUCKETS:
            bucket = bucket._replace(context=0)
        return self.refine(self.restore(bucket, spelled), spelled, url)

    def note_link(self, url: Url) -> None:
        if not (self.model and self.model.match(url)):
            self.growth = self.growth._replace(unmatched=self.growth.unmatched + 1)

    def refine(self, bucket: int, spelled: str, url: Url) -> int:
        """The bucket itself, or its part for URLs that repeat a target's name, are its folder, or seem to be a target."""
        described = self._states[bucket].bucket
        if described.is_a_step or described.origin is Origin.STALE or not self.mode.seeks_targets:
            return bucket
        is_likely = self.wanted.is_likely(url)
        origin = Origin.HUB if described.origin is Origin.HUB else Origin.PLAIN
        if self._landmarks.repeats_a_name(url):
            origin = Origin.NAMESAKE if is_likely else Origin.TWIN
        elif is_likely:
            origin = Origin.LIKELY
        elif self._landmarks.is_a_folder(url) and not described.filters:
            return self.restore(described._replace(origin=Origin.HUB, part=_FOLDER), spelled)
        return self.restore(described._replace(origin=origin), spelled)

    def may_hide_targets(self, bucket: int) -> bool:
        """Whether a new model may take some of a bucket's URLs for targets."""
        described = self._states[bucket].bucket
        return (
            described.origin is not Origin.LIKELY
            and (described.shape, described.names) in self._forms_of_targets
        )

    def restore(self, bucket: Bucket, example: str) -> int:
        """Take in a bucket, be it of an earlier run or another worker."""
        if bucket not in self._ids:
            number = self._ids[bucket] = bucket.id
            self.yields.enter(BucketState(number, bucket, example, lesson=self._lessons.about(bucket)))
        return self._ids[bucket]

    def record(self, outcome: Outcome) -> Changes:
        """Judge and count a request of this worker. Its visit is filled in for the log."""
        visit, reading, url = outcome.visit, outcome.reading, outcome.url
        bucket = self._states[visit.bucket].bucket
        has_an_id = len(url.params) <= 2 and "{" not in self.pattern_of(visit.bucket).partition("?")[0]
        visit.has_own_url = not url.params or has_an_id
        if visit.onward and self.yields.family_queued[bucket.family] <= CHAIN_WIDTH:
            visit.onward = Onward.IN_A_CHAIN
        self.judge.classify(outcome)
        if reading and outcome.page:
            visit.experiments = self.keys.experiment(outcome)
            self._read_as_a_list(visit, outcome.page, bucket)
        if visit.finding is Finding.FAILED:
            self.keys.release(url)
        changes = self._count(visit)
        return changes._replace(keys=changes.keys or visit.finding is Finding.FAILED)

    def _read_as_a_list(self, visit: Visit, page: Page, bucket: Bucket) -> None:
        is_pager = bucket.is_a_step and bucket.filters <= 1
        is_read_on = is_pager or self._is_thorough
        may_be_a_list = any((is_read_on, bucket.filters, visit.onward, not visit.words))
        if (
            may_be_a_list
            and self.mode.checks
            and not (self.mode.seeks_targets and self.wanted.is_target(visit))
        ):
            # Filtered lists show the same entries over and over, so they count as one kind.
            kind_of_list = (
                (bucket.shape, bucket.names) if self._is_thorough or not bucket.filters else is_pager
            )
            visit.rows, is_unlisted = self._listings.read(kind_of_list, set(map(key_of, page.links)))
            visit.lists_other_rows = is_unlisted and is_read_on

    def replay(self, visit: Visit) -> Changes:
        """Count a recheck, or a visit of an earlier run or another worker."""
        visit.template = self._labels.get(visit.url) or visit.template
        self.judge.remember(visit.learned)
        if visit.is_page and self.mode.steers:
            self.keys.claim(split_url(visit.url))
        return self._count(visit)

    def _reward(self, visit: Visit, state: BucketState) -> Reward:
        reward = self.mode.reward(visit, state)
        if reward.found:
            self._listings.note_found(key_of(visit.url))
            self._forms_of_targets.add((state.bucket.shape, state.bucket.names))
            # A target's later page must not make its first one a namesake.
            if self.mode.seeks_targets and reward.value == 1:
                self._landmarks.add(split_url(visit.url))
        return reward

    def _count(self, visit: Visit) -> Changes:
        visit.template, visit.parent = map(self.wanted.current_id, (visit.template, visit.parent))
        if visit.noise and self.judge.noise.learn(split_url(visit.url), visit.noise):
            self.keys.start_over()
        keys_changed = bool(visit.experiments) and self.keys.learn(visit, self._latest_pages())
        if visit.is_page:
            pages, modelled, strangers, unmatched = self.growth
            self.growth = Growth(pages + 1, modelled, strangers + visit.fits_no_template, unmatched)
        wishes_changed = self.wanted.note(visit)
        reward = Reward(False)
        buckets: set[int] = set()
        # A failure says nothing about its like.
        if visit.finding is not Finding.FAILED and not visit.is_recheck and self._states.get(visit.bucket):
            reward, buckets = self.yields.add(replace(visit, learned=(), experiments=(), fields=None))
        return Changes(self._regroup() if wishes_changed else buckets, keys_changed, reward)

    def _latest_pages(self) -> Iterator[Url]:
        yield from (split_url(visit.url) for visit in self.yields.latest if visit.is_page)

    def note_recluster(self) -> None:
        self.growth = self.growth._replace(modelled=self.growth.pages, strangers=0)

    def start_from(self, saved: SiteModel, same_goal: bool) -> None:
        self._lessons = Lessons(saved.lessons if same_goal else {})
        self.keys.expect(Lessons(saved.lessons).ignored)
        self.adopt(saved, {}, 0)

    def adopt(self, model: SiteModel, labels: Mapping[str, str], pages: int) -> set[int]:
        """Take a new model, and give the buckets to rescore. The queue stays as it is."""
        self.model, self._labels = model, labels
        self.growth = self.growth._replace(modelled=pages, unmatched=0)
        self.wanted.adopt(model, labels, self.yields.latest)
        self._patterns.clear()
        return self._regroup()

    def finish_resuming(self) -> set[int]:
        self.growth = self.growth._replace(strangers=0)
        return self.adopt(self.model, self._labels, self.growth.modelled) if self.model else set()

    def add_targets(self, patterns: Sequence[UrlRule]) -> set[int]:
        return self._regroup() if self.wanted.add_patterns(patterns) else set()

    def widen(self) -> set[int]:
        """A focus that has found no target has no grounds for skipping anything."""
        return self._regroup() if self.mode.seeks_targets and self.wanted.admit_failure(self.found) else set()

    def _regroup(self) -> set[int]:
        self._landmarks = Landmarks()
        self.mode.start_over(self.yields.settled())
        self.yields.rejudge(self.wanted.current_id)
        return set(self.buckets)
