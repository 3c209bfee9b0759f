"""A crawl that is given fields and no target: once it has sampled a site, it chooses the templates that have them."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from dataclasses import replace

from sitecluster.errors import InputError
from sitecluster.page.saved import Spool
from sitecluster.records.asking.templates import Asking
from sitecluster.records.choosing import Teaching, WrapperChoice
from sitecluster.records.template_pages import TemplatePages
from sitecluster.steering.hooks import Hooks, Queue
from sitecluster.steering.policy.site import SitePolicy
from sitecluster.steering.policy.visits import Visit
from sitecluster.store.base import Store
from sitecluster.store.kept_pages import kept_pages

_PAGES_OF_A_TEMPLATE = 12
# The event loop must run now and then, or other workers would take this one for dead.
_SECONDS_AT_A_TIME = 10


def _sampled(policy: SitePolicy) -> dict[str, Visit]:
    """Return a few pages of each of a site's templates, by their URLs."""
    counts, visits = Counter[str | None](), dict[str, Visit]()
    for visit in policy.yields.latest:
        if visit.is_page and visit.template and not visit.is_copy and visit.url not in visits:
            counts[visit.template] += 1
            visits |= {visit.url: visit} if counts[visit.template] <= _PAGES_OF_A_TEMPLATE else {}
    return visits


class Scout(Hooks):
    """Makes a page of each chosen template an example. The log of visits holds that for later runs and other workers."""

    def __init__(self, store: Store, teaching: Teaching) -> None:
        self._store, self._teaching = store, teaching
        self._judged: dict[str, int] = {}
        """By site, the pages that there were when it was last judged."""
        self._chosen: list[Visit] = []

    def find_work(self, queue: Queue) -> bool:
        sites = [p for p in queue.sites_without_target() if p.growth.pages > self._judged.get(p.site, 0)]
        samples, deadline = (
            {policy: _sampled(policy) for policy in sites},
            time.monotonic() + _SECONDS_AT_A_TIME,
        )
        wanted = {url for visits in samples.values() for url in visits}
        with closing(Spool()) as spool:
            for page, _ in kept_pages(self._store) if wanted else ():
                if page.url in wanted:
                    spool.add(page)
            for policy, visits in samples.items():
                if time.monotonic() > deadline:
                    return True
                self._judged[policy.site] = policy.growth.pages
                self._chosen += self._examples_among(visits, policy, spool)
        # All sites go on together, since this is asked again only when none has work.
        chosen, self._chosen = self._chosen, []
        for visit in chosen:
            queue.take_as_example(visit)
        return bool(chosen)

    def _examples_among(self, visits: dict[str, Visit], policy: SitePolicy, spool: Spool) -> list[Visit]:
        templates = {url: visit.template for url, visit in visits.items()}
        pages = TemplatePages(policy.model.templates if policy.model else (), spool, templates.get)
        pages.keep_the_largest()
        # The examples' own sites are not judged, and their values only help to know the fields.
        teaching, by_template = (
            replace(self._teaching, examples={}, is_closed=False),
            defaultdict[str, list[Visit]](list),
        )
        with suppress(InputError):
            wrapper_of = WrapperChoice(pages, teaching).wrapper_of
            for name in Asking(pages, self._teaching, wrapper_of).keep_the_best():
                by_template[name] += (visits[url] for url in pages.urls[name])
        return [min(found, key=lambda visit: ("?" in visit.url, visit.url)) for found in by_template.values()]
