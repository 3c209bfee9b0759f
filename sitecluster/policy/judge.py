"""Judging what a page added to the crawl."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sitecluster.learn.routes.trie import LANGUAGE
from sitecluster.pages.outline import Outline
from sitecluster.policy.buckets import Origin
from sitecluster.policy.copies import Novelty, Sketch, TextMemory
from sitecluster.policy.groups import BucketState
from sitecluster.policy.page_keys import PageKeys
from sitecluster.policy.visits import Finding, Visit
from sitecluster.urls.parsing import Url


class Reading(NamedTuple):
    is_stale: bool


@dataclass(frozen=True)
class Outcome:
    """All that a request brought, made once its callback has run."""

    visit: Visit
    url: Url
    reading: Reading | None


def _size(url: Url) -> tuple[int, int]:
    return len(url.segments), len(url.params)


class PageJudge:
    """Owns what one site has shown so far."""

    def __init__(
        self, memory: TextMemory, keys: PageKeys, template_of_bucket: Callable[[int], str | bool | None]
    ) -> None:
        self._memory = memory
        self._keys = keys
        self._template_of_bucket = template_of_bucket

    def read(
        self, visit: Visit, url: Url, outline: Outline, state: BucketState, parent: str | None
    ) -> Reading:
        novelty, origin = self._memory.read(visit.site, url, state.id, outline.texts), state.bucket.origin
        twin = novelty.twin
        bare = outline.link_count <= 2 and novelty.same_at >= 3
        explained, changed = (False, False) if bare else self._keys.observe(novelty.sketch, twin)
        if changed:
            visit.keys = [sorted(self._keys.ignored), sorted(self._keys.vetoed)]
        visit.words, visit.learned = novelty.words, novelty.learned
        if twin and novelty.same_at >= 2 and (bare or (twin.url.segments != url.segments and not explained)):
            visit.finding = Finding.WALL
        elif twin and not explained and novelty.same_at < 2 and self._is_counterpart(visit, url, twin):
            visit.finding = Finding.DISTINCT
        elif twin and (_size(twin.url) <= _size(url) or novelty.same_at > 1):
            # While a page key is being learned, its copies must not condemn the real pages among them.
            visit.finding = Finding.STALE if explained else Finding.COPY
            visit.lone = False
        elif novelty.is_fresh or twin:
            visit.finding = Finding.FRESH
        elif origin is Origin.PAGING and novelty.new_to_list >= 2:
            visit.finding = Finding.NEXT
        elif origin is not Origin.PLAIN or not _stands_alone(visit, url, novelty, parent):
            visit.finding = Finding.STALE
        spoke = novelty.pieces > 0 and visit.finding is Finding.DISTINCT
        return Reading(not (spoke or visit.finding in (Finding.FRESH, Finding.NEXT) or not visit.trail))

    def _is_counterpart(self, visit: Visit, url: Url, twin: Sketch) -> bool:
        """Whether a page with another's text is still its own: an untranslated page under another language."""
        ours, theirs = url.segments, twin.url.segments
        if url.params or not ours or ours == theirs:
            return False
        if LANGUAGE.fullmatch(ours[0]) and ours[:1] != theirs[:1]:
            return True
        # A print view has another template or adds to the URL; a reordered path has the same words.
        return not set(theirs) <= set(ours) and self._template_of_bucket(twin.bucket) == visit.template


def _stands_alone(visit: Visit, url: Url, novelty: Novelty, parent: str | None) -> bool:
    """Whether a thin page is still a page of its own, and not another view of the list that links to it."""
    is_view = visit.template is not None and visit.template == parent
    has_id = len(url.params) != 2 or any(value.isdigit() for _, value in url.params)
    return visit.lone and has_id and not is_view and novelty.pieces + novelty.echoes > 0
