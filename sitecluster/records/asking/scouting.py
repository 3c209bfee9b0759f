"""A crawl that is given fields and no target: once it has sampled a site, it chooses the templates that have them."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain

from sitecluster.model.templates import Template
from sitecluster.page.saved import Spool
from sitecluster.records.asking.templates import Asking
from sitecluster.records.choosing import Teaching, WrapperChoice
from sitecluster.records.template_pages import TemplatePages
from sitecluster.steering.hooks import Hooks, Queue
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Visit
from sitecluster.store.base import Store
from sitecluster.store.kept_pages import kept_pages
from sitecluster.urls.parsing import split_url
from sitecluster.urls.shape import Shape

_PAGES_OF_A_TEMPLATE, _MOST_FORMS = 12, 10
# The event loop must run now and then, or other workers would take this one for dead.
_SECONDS_AT_A_TIME = 10


Sample = dict[str, dict[str, Visit]]
"""A few pages of each kind, by their URLs."""


def _form_of(url: str) -> tuple[str, Shape]:
    return (parts := split_url(url)).site, Shape.rough(parts)


def _sampled(policy: SitePolicy) -> Sample:
    """An early model may still have two kinds of page in one template, so their URLs must be alike too."""
    kinds: Sample = defaultdict(dict)
    for visit in policy.yields.latest:
        if visit.is_page and not visit.is_copy:
            pages = kinds[f"{visit.template} {Shape.rough(split_url(visit.url))}"]
            pages |= {visit.url: visit} if len(pages) < _PAGES_OF_A_TEMPLATE else {}
    return kinds


def _size_of(visits: Iterable[Visit], policy: SitePolicy) -> int:
    """Return how many links like those to some pages the crawl has met."""
    states = map(policy.state, {visit.bucket for visit in visits})
    return sum(state.queued + state.tally.fetched for state in states)


class Scout(Hooks):
    """Makes a page of each chosen template an example. The log of visits holds that for later runs and other workers."""

    def __init__(self, store: Store, teaching: Teaching) -> None:
        self._store, self._teaching = store, teaching
        self._judged: dict[str, int] = {}
        """By site, the pages that there were when it was last judged."""
        self._tried = Counter[str]()
        self._chosen: list[Visit] = []

    def find_work(self, queue: Queue) -> bool:
        sites = [p for p in queue.sites_without_target() if p.growth.pages > self._judged.get(p.site, 0)]
        if sites and queue.release_parked(set(self._unseen(sites, queue.parked_urls()))):
            return True
        if sites and not self._judge({policy: _sampled(policy) for policy in sites}):
            return True
        # All sites go on together, since this is asked again only when none has work.
        chosen, self._chosen = self._chosen, []
        for visit in chosen:
            queue.take_as_example(visit)
        return bool(chosen)

    def _unseen(self, sites: list[SitePolicy], parked: Iterable[str]) -> Iterator[str]:
        """Yield some links of each large form that no fetched page has. They may share a verdict with another kind's."""
        seen = {_form_of(visit.url) for policy in sites for visit in policy.yields.latest}
        links, counts = defaultdict[tuple[str, Shape], list[str]](list), Counter[tuple[str, Shape]]()
        for url in parked:
            counts[form := _form_of(url)] += 1
            links[form] += [url] * (counts[form] <= _PAGES_OF_A_TEMPLATE)
        for form, count in counts.most_common():
            if count >= _PAGES_OF_A_TEMPLATE and form not in seen and self._tried[form[0]] < _MOST_FORMS:
                self._tried[form[0]] += 1
                yield from links[form]

    def _judge(self, samples: dict[SitePolicy, Sample]) -> bool:
        """Return whether there was time for all sites."""
        wanted = {url for sample in samples.values() for url in chain(*sample.values())}
        deadline = time.monotonic() + _SECONDS_AT_A_TIME
        with closing(Spool()) as spool:
            for page, _ in kept_pages(self._store):
                if page.url in wanted:
                    spool.add(page)
            for policy, sample in samples.items():
                self._judged[policy.site] = policy.growth.pages
                self._chosen += self._examples_among(sample, policy, spool)
                if time.monotonic() > deadline:
                    return False
        return True

    def _examples_among(self, sample: Sample, policy: SitePolicy, spool: Spool) -> list[Visit]:
        kinds = (Template(kind, policy.site, urls=_size_of(sample[kind].values(), policy)) for kind in sample)
        pages = TemplatePages(kinds, spool, {url: kind for kind in sample for url in sample[kind]}.get)
        pages.keep_the_largest()
        # The examples' own sites are not judged, and their values only help to know the fields.
        choice = WrapperChoice(pages, replace(self._teaching, examples={}, is_closed=False))
        chosen = Asking(pages, self._teaching, choice.wrapper_of).keep_the_best()
        return [sample[kind][min(pages.urls[kind], key=len)] for kind in sorted(chosen)]
