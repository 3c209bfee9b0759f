"""Looking at each response and item, and noting what it added."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from sitecluster.clustering.routes import LANGUAGE
from sitecluster.crawl.fetch import Fetch
from sitecluster.crawl.frontier import Frontier
from sitecluster.datasets.kept import Keeper
from sitecluster.policy.acting import looks_like_login
from sitecluster.policy.buckets import Origin
from sitecluster.policy.novelty import Novelty, Sketch
from sitecluster.policy.recent import Recent
from sitecluster.policy.visits import Finding
from sitecluster.terms.html import Element, StructureReader, Terms, term_id
from sitecluster.terms.outline import read_outline
from sitecluster.terms.page import Page
from sitecluster.terms.urls import Url, split_url

_SAMPLED_IN_FULL = 300
_MAX_FIELDS = 100


def _size(url: Url) -> tuple[int, int]:
    return len(url.segments), len(url.params)


class Observer:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._store = frontier.store
        self._sites = frontier.sites
        self._keeper = Keeper(frontier.store, frontier.sites.config.keep_pages)
        self._named: Recent[int, bool] = Recent(200_000)
        self._login_paths: set[tuple[str, tuple[str, ...]]] = set()
        self._redirect_ends: Recent[tuple[str, tuple[str, ...]], int] = Recent(10_000)
        self._sampled: Counter[tuple[str, str]] = Counter()

    def see_other(self, fetch: Fetch, status: int) -> None:
        """A response that is not a good HTML page. Most errors say nothing about its bucket."""
        if 200 <= status < 300:
            fetch.visit.finding = Finding.FILE
        elif status in (404, 410):
            fetch.visit.finding = Finding.DEAD
        elif status in (401, 403):
            self._meet_login(fetch, certain=status == 401)

    def see_redirect(self, fetch: Fetch, to: str, followed: bool) -> None:
        """A redirect, which is not followed if its end was requested before."""
        url = split_url(to)
        end = url.site, url.segments
        if not looks_like_login(fetch.url) and (looks_like_login(url) or end in self._login_paths):
            self._meet_login(fetch, certain=True)
        if not followed:
            earlier = self._redirect_ends.get(end) or 0
            self._redirect_ends[end] = earlier + 1
            fetch.visit.finding = Finding.WALL if earlier else Finding.STALE

    def _meet_login(self, fetch: Fetch, certain: bool) -> None:
        fetch.visit.login = True
        fetch.walled = fetch.policy.is_new_wall(fetch.state, certain)

    def see_page(self, fetch: Fetch, page: Page, root: Element) -> str | None:
        """Learn from a good HTML page, and return its pattern if it has one."""
        policy, visit = fetch.policy, fetch.visit
        steering = policy.mode != "observe"
        outline = fetch.outline = read_outline(root, with_text=steering)
        if page.url != visit.url:
            visit.url, fetch.url = page.url, split_url(page.url)
        url = fetch.url
        if outline.has_password and (fetch.link.follow_up or not looks_like_login(url)):
            self._meet_login(fetch, certain=fetch.link.follow_up)
        if fetch.walled:
            return None
        if outline.has_password and fetch.link.follow_up and url.segments and len(self._login_paths) < 1000:
            self._login_paths.add((url.site, url.segments))
        visit.is_page = True
        visit.lone = not url.params or (len(url.params) <= 2 and fetch.state.is_fixed_path)
        visit.template, fits = policy.model.template_of(url, outline.terms) if policy.model else (None, False)
        visit.finding = Finding.DISTINCT
        if steering:
            self._judge(fetch, self._sites.memory.read(policy.site, url, fetch.state.id, outline.texts))
        policy.strangers += not fits
        self._sample(fetch, outline.terms, fits)
        is_copy = visit.finding in (Finding.COPY, Finding.WALL)
        if self._keeper.wants(visit.template or fetch.state.pattern, outline.terms, is_copy):
            fetch.page = page
        return policy.model.pattern_of(url, visit.template) if policy.model and visit.template else None

    def _judge(self, fetch: Fetch, novelty: Novelty) -> None:
        visit, url, origin = fetch.visit, fetch.url, fetch.state.bucket.origin
        assert fetch.outline
        twin = novelty.twin
        bare = fetch.outline.link_count <= 2 and novelty.same_at >= 3
        explained, changed = (False, False) if bare else fetch.policy.keys.observe(novelty.sketch, twin)
        if changed:
            fetch.extras["keys"] = [sorted(fetch.policy.keys.ignored), sorted(fetch.policy.keys.vetoed)]
            self._sites.keys_changed = True
        visit.words = novelty.words
        fetch.extras["learned"] = novelty.learned
        if twin and novelty.same_at >= 2 and (bare or (twin.url.segments != url.segments and not explained)):
            visit.finding = Finding.WALL
        elif twin and not explained and novelty.same_at < 2 and self._is_counterpart(fetch, twin):
            visit.finding = Finding.DISTINCT
        elif twin and (_size(twin.url) <= _size(url) or novelty.same_at > 1):
            # While a page key is being learned, its copies must not condemn the real pages among them.
            visit.finding = Finding.STALE if explained else Finding.COPY
            visit.lone = False
        elif novelty.is_fresh or twin:
            visit.finding = Finding.FRESH
        elif origin is Origin.PAGING and novelty.new_to_list >= 2:
            visit.finding = Finding.NEXT
        elif origin is not Origin.PLAIN or not self._stands_alone(fetch, novelty):
            visit.finding = Finding.STALE
        spoke = novelty.pieces > 0 and visit.finding is Finding.DISTINCT
        fetch.stale = not (spoke or visit.finding in (Finding.FRESH, Finding.NEXT) or not fetch.link.trail)

    def _is_counterpart(self, fetch: Fetch, twin: Sketch) -> bool:
        """Whether a page with another's text is still its own: an untranslated page under another language."""
        ours, theirs = fetch.url.segments, twin.url.segments
        if fetch.url.params or not ours or ours == theirs:
            return False
        if LANGUAGE.fullmatch(ours[0]) and ours[:1] != theirs[:1]:
            return True
        # A print view has another template or adds to the URL; a reordered path has the same words.
        state = fetch.policy.states.get(twin.bucket)
        return not set(theirs) <= set(ours) and state is not None and state.template == fetch.visit.template

    def _stands_alone(self, fetch: Fetch, novelty: Novelty) -> bool:
        """Whether a thin page is still a page of its own, and not another view of the list that links to it."""
        visit = fetch.visit
        is_view = visit.template is not None and visit.template == fetch.policy.current_id(visit.parent)
        has_id = len(fetch.url.params) != 2 or any(value.isdigit() for _, value in fetch.url.params)
        return visit.lone and has_id and not is_view and novelty.pieces + novelty.echoes > 0

    def _sample(self, fetch: Fetch, terms: Terms, fits: bool) -> None:
        """Keep the terms of a pattern's first pages, and of ever fewer later ones."""
        site, visit = fetch.policy.site, fetch.visit
        key = site, fetch.state.pattern if fits else ""
        self._sampled[key] += 1
        if not visit.example and term_id(visit.url) % self._sampled[key] >= _SAMPLED_IN_FULL * (
            1 if fits else 3
        ):
            return
        self._store.append(f"terms/{site}", visit.url.encode(errors="replace") + b"\n" + terms.tobytes())
        salt = term_id(site)
        if unnamed := self._named.missing(set((terms ^ salt).tolist())):
            self._named.update(dict.fromkeys(unnamed, True))
            names = StructureReader.shared().names
            self._store.append(
                f"names/{site}", json.dumps([names.get(term ^ salt, "") for term in unnamed]).encode()
            )

    def see_item(self, fetch: Fetch, item: Mapping[str, Any]) -> None:
        visit = fetch.visit
        visit.items += 1
        counts = visit.fields = visit.fields or {}
        for name in map(str, item):
            if name in counts or len(counts) < _MAX_FIELDS:
                counts[name] = counts.get(name, 0) + 1
        if fetch.page:
            fetch.page.items.append(dict(item))
        is_copy = visit.finding in (Finding.COPY, Finding.WALL) and not fetch.link.exempt
        if fetch.policy.mode != "observe" and not is_copy:
            lenient = fetch.link.exempt or visit.finding in (Finding.DISTINCT, Finding.FRESH, Finding.FILE)
            if self._sites.memory.is_new_item(visit.site, fetch.url, item, lenient):
                visit.new_items += 1
                fetch.stale = False

    def finish(self, fetch: Fetch) -> None:
        if fetch.page:
            self._keeper.keep(fetch.page, fetch.visit.template)
        self._frontier.acknowledge(fetch)
