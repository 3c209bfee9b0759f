"""When each site is reclustered, and from what."""

from collections import Counter, defaultdict, deque
from itertools import chain, islice
from typing import Any

from sitecluster.model.templates import SiteModel
from sitecluster.page.terms import Terms
from sitecluster.steering.policy.site import Growth, SitePolicy
from sitecluster.steering.state import Component, CrawlState
from sitecluster.urls.parsing import split_url

_LOCK = "recluster"
# Up to this many pages a site waits for its model: early requests are the dearest to waste, and early
# reclusters are quick.
_EARLY_PAGES = 300
# A recluster comes early if this many pages fit no template, or eight times as many links no pattern.
_SURPRISES, _LINKS_PER_SURPRISE = 5, 8
# A saved model stays until this share of the pages does not fit it.
_MISFITS = 0.2
# With nothing else to do, this much growth is worth a new model, which may release parked requests.
_IDLE_GROWTH = 1.1
# In a crawl of many sites most are small, and a site this small ends before a model could save it a request.
_FEW_SITES, _SMALL_SITE = 8, 40
# Bounds on the unfetched URLs that patterns are fitted to, and on the length of one.
_MAX_SEEN, _MAX_SEEN_AT_THE_END, _LONGEST_URL = 6000, 30_000, 2000
_FEW_URLS, _MANY_URLS = 12, 200
# So many of the pages that come during a recluster are labelled when it ends, which takes milliseconds.
_LATE_PAGES = 200


class Schedule(Component):
    """Decides when a site gets a new model, and lets one worker learn at a time."""

    def __init__(self, state: CrawlState) -> None:
        super().__init__(state)
        self._mode, self._terms = state.config.mode, state.terms
        # Each due site, with the pages that its model had seen when it became due.
        self._due: dict[SitePolicy, int] = {}
        self._busy: SitePolicy | None = None
        self._late: deque[tuple[str, Terms]] = deque(maxlen=_LATE_PAGES)
        self._queued: Counter[int] = Counter()
        self._urls: dict[int, list[str]] = defaultdict(list)

    def note_queued(self, bucket: int, url: str) -> None:
        """Keep a sample of each bucket's URLs that grows as the square root of their number."""
        self._queued[bucket] += 1
        if len(self._urls[bucket]) < min(_FEW_URLS + 3 * self._queued[bucket] ** 0.5, _MANY_URLS):
            self._urls[bucket].append(url)

    def note_page(self, policy: SitePolicy, url: str, terms: Terms) -> None:
        if policy is self._busy:
            self._late.append((url, terms))

    def late_labels(self, model: SiteModel) -> dict[str, str]:
        """The templates of the pages that came while a model was learned. Their old ones may have been split."""
        labelled = ((url, model.template_of(split_url(url), terms)[0]) for url, terms in self._late)
        return {url: template for url, template in labelled if template}

    def _is_due(self, policy: SitePolicy, idle: bool) -> bool:
        pace, (pages, last, strangers, unmatched) = self._mode.pace, policy.growth
        if pages <= last:
            return False
        if not last and self._sites.saved_model(policy.site):
            return strangers >= max(pace.first, pages * _MISFITS) or pages >= _EARLY_PAGES
        if idle:
            return strangers + unmatched > 0 or pages > _IDLE_GROWTH * last
        is_too_small = len(self._sites) > _FEW_SITES and pages < _SMALL_SITE and not self._mode.seeks_targets
        return not is_too_small and pages >= self._next_size(policy.growth)

    def _next_size(self, growth: Growth) -> float:
        """Return the number of pages at which a site gets its next model."""
        pace, size = self._mode.pace, max(self._mode.pace.first, growth.modelled * self._mode.pace.growth)
        is_surprised = (
            self._mode.steers and max(growth.unmatched / _LINKS_PER_SURPRISE, growth.strangers) >= _SURPRISES
        )
        return min(size, pace.surprised_growth * growth.modelled + 1) if is_surprised else size

    def note_visit(self, policy: SitePolicy, idle: bool = False) -> None:
        if policy not in self._due and self._is_due(policy, idle):
            self._due[policy] = policy.growth.modelled
            if policy.growth.pages < _EARLY_PAGES:
                self._sites.halt(policy.site, self)

    def note_idle(self) -> None:
        """With nothing left to fetch, a new model might release what is parked."""
        for policy in dict.fromkeys(self._sites.owner(lane.bucket) for lane in self._frontier.parked):
            self.note_visit(policy, idle=True)

    @property
    def has_due(self) -> bool:
        return bool(self._due)

    def start_next(self) -> dict[str, Any] | None:
        """The order for the learner, if a site is due and no recluster is running. `done` must follow."""
        while self._due and self._busy is None:
            policy, modelled = next(iter(self._due.items()))
            if policy.growth.modelled == modelled:
                return self._start(policy, last=False) if self._store.try_lock(_LOCK) else None
            # Another worker has done it meanwhile.
            self._forget(policy)
        return None

    def unfinished(self) -> list[str]:
        return [policy.site for policy in self._sites if policy.growth.pages]

    def try_lock(self) -> bool:
        return self._store.try_lock(_LOCK)

    def start_last(self, site: str) -> dict[str, Any] | None:
        """With the lock held: the order for a site's last model, unless that is there. `done` must follow."""
        policy = self._sites.open(site)
        if policy.growth.pages <= policy.growth.modelled and self._store.get(f"final/{site}"):
            return None
        self._store.put(f"final/{site}", b"1")
        return self._start(policy, last=True)

    def _unfetched_urls(self, policy: SitePolicy, last: bool) -> list[str]:
        if last:
            lanes = self._frontier.waiting(policy.buckets)
            each = 1 + _MAX_SEEN_AT_THE_END // max(len(lanes), 1)
            seen = [entry.url for lane in lanes for entry in self._frontier.last(lane, each)]
        else:
            # A bucket of an earlier run or another worker is known by its one example.
            samples = (self._urls.get(bucket) or [policy.example_of(bucket)] for bucket in policy.buckets)
            seen = list(islice(chain.from_iterable(samples), _MAX_SEEN))
        return [url for url in seen if len(url) < _LONGEST_URL]

    def _start(self, policy: SitePolicy, last: bool) -> dict[str, Any]:
        self._busy = policy
        others = (other.model for other in self._sites if other is not policy)
        policy.note_recluster()
        return {
            "site": policy.site,
            "is_last": last,
            "pages": policy.growth.pages,
            "terms": self._terms.terms(policy.site),
            "names": self._terms.names(policy.site),
            "seen": self._unfetched_urls(policy, last),
            "ignored": policy.keys.ignored_everywhere,
            "previous": policy.model,
            "taken": {name for model in others if model for name in model.by_id},
        }

    def done(self) -> None:
        """The recluster has ended, well or not."""
        if self._busy:
            self._forget(self._busy)
        self._busy = None
        self._late.clear()
        self._store.unlock(_LOCK)

    def _forget(self, policy: SitePolicy) -> None:
        self._due.pop(policy, None)
        self._sites.go_on(policy.site, self)
