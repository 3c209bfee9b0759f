"""Driving a `Crawl` as Scrapy and a spider that follows every link would."""

import json
import random
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from w3lib.url import canonicalize_url

from sitecluster.addon.features import begin_results, features_for
from sitecluster.demo.server import Answer, Asked, Site, answer_of
from sitecluster.inputs.sitemaps import lists_pages, parse_sitemap_bytes
from sitecluster.learn.learner_process import recluster
from sitecluster.model.model import Model
from sitecluster.output.records.concluding import Concluding
from sitecluster.output.results import Results
from sitecluster.page.acting import acts
from sitecluster.page.links import resolve
from sitecluster.page.page import Page
from sitecluster.records.overview import Overview
from sitecluster.steering.config import PREFIX, read_config
from sitecluster.steering.engine.crawl import Crawl
from sitecluster.steering.engine.learner import read_learned
from sitecluster.steering.engine.opening import open_locally
from sitecluster.steering.link_guard import LinkGuard
from sitecluster.steering.queue.links import Lease, Offer, Reply
from sitecluster.store.base import Store
from sitecluster.store.folder import Folder
from sitecluster.store.sqlite import IN_MEMORY, SqliteStore
from sitecluster.urls.parsing import site_of, split_url
from sitecluster.urls.secrets import Secrets

# Scrapy's defaults.
_RETRIES = 2
_RETRIED = frozenset((408, 429, 500, 502, 503, 504))

Items = Callable[[Reply], Iterable[Mapping[str, Any]]]
"""A spider's callback, without its links."""


@dataclass
class Simulation:
    """One run. The same arguments give the same requests."""

    site: Site
    start: str
    settings: Mapping[str, Any]
    """The add-on's settings, in lower case and without their prefix."""
    items: Items = lambda reply: ()
    follows: Callable[[str], bool] = lambda url: True
    concurrency: int = 8
    seed: int = 0
    """It decides the order in which answers come back."""
    limit: int = 100_000
    """The run stops, unfinished, after this many requests."""
    store: Store = field(default_factory=lambda: SqliteStore(IN_MEMORY))
    model: Model | None = None
    folder: Path | None = None
    """Where records and changes go, if the settings ask for them."""
    learner_steps: int = 0
    """How long a recluster takes. One answer comes back in each step, as it does while a real learner runs."""
    is_logged_in: bool = False
    requests: list[str] = field(default_factory=list, init=False)
    scraped: list[Mapping[str, Any]] = field(default_factory=list, init=False)
    shown_columns: list[Overview] = field(default_factory=list, init=False)

    def run(self) -> Results:
        # A second passes with each step, so that backing off takes no real time.
        self._steps = 0
        config = read_config({PREFIX + name.upper(): value for name, value in self.settings.items()})
        features = features_for(config, self.store)
        if self.folder:
            features += begin_results(config, self.store, self.folder, self.shown_columns.append, Secrets())
        crawl = self._crawl = Crawl(
            config,
            self.store,
            config.rules,
            self.model,
            clock=lambda: self._steps,
            links=LinkGuard(config.targets, lambda: self.is_logged_in),
            features=features,
        )
        self.store.put_json("settings", config.stored)
        self._seen: set[str] = set()
        self._tries: dict[str, int] = {}
        self._order: dict[str, Any] | None = None
        if self.store.resumed:
            crawl.resume()
        for url in (*config.targets.examples, self.start):
            self._offer(Offer(url, start=True, exempt=True))
        chance = random.Random(self.seed)
        flying: list[tuple[Lease, Answer]] = []
        while True:
            self._steps += 1
            self._recluster()
            while (
                len(flying) < self.concurrency and len(self.requests) < self.limit and (lease := crawl.next())
            ):
                flying.append((lease, self._ask(lease)))
            if flying:
                # Answers come back roughly in order, and an example's before all others.
                place = min(chance.randrange(len(flying)), chance.randrange(len(flying)))
                self._answer(*flying.pop(0 if flying[0][0].link.example else place))
            elif len(self.requests) >= self.limit or not (
                crawl.has_work or self._order or self._reconsider()
            ):
                break
        if self._order:
            self._learn(self._order)
        if len(self.requests) < self.limit:
            crawl.conclude()
        for site in crawl.schedule.unfinished():
            self._learn(crawl.schedule.start_last(site))
        self.store.commit()
        results = Results(crawl.snapshot())
        if self.folder:
            Concluding(results, self.folder).write(is_over=len(self.requests) < self.limit)
            self.store.commit()
        return results

    def _reconsider(self) -> bool:
        self._crawl.schedule.note_idle()
        return self._crawl.schedule.has_due or self._crawl.reconsider()

    def _recluster(self) -> None:
        while self._order or self._start_learning():
            if self._steps < self._learned_at:
                return
            self._learn(self._order)
            self._order = None

    def _start_learning(self) -> bool:
        self._order, self._learned_at = self._crawl.schedule.start_next(), self._steps + self.learner_steps
        return self._order is not None

    def _learn(self, order: dict[str, Any] | None) -> None:
        if order:
            self._crawl.adopt(order["site"], read_learned(json.dumps(recluster(order)).encode()))
        self._crawl.schedule.done()

    def _ask(self, lease: Lease) -> Answer:
        url = lease.entry.url
        self.requests.append(url)
        conditions = zip(("if-none-match", "if-modified-since"), self._crawl.validators(lease), strict=False)
        return answer_of(self.site, Asked("/" + "".join(url.split("/", 3)[3:]), headers=dict(conditions)))

    def _offer(self, offer: Offer) -> bool:
        if offer.url in self._seen:
            if offer.parent and self._crawl.placer.is_badly_placed(offer.url):
                self._crawl.offer_again(offer)
            return False
        self._seen.add(offer.url)
        if (
            site_of(offer.url) != site_of(self.start)
            or not self.follows(offer.url)
            or acts(split_url(offer.url))
        ):
            return False
        offer.fingerprint = canonicalize_url(offer.url).encode()
        return self._crawl.offer(offer, b"{}") is not None

    def _answer(self, lease: Lease, answer: Answer) -> None:
        crawl, url = self._crawl, lease.entry.url
        if location := answer.headers.get("Location"):
            to = resolve(url, location)
            crawl.redirect(
                lease, to, lease.recheck or self._offer(Offer(to, continues=lease, start=lease.link.start))
            )
        elif lease.recheck:
            crawl.read(lease, _reply(url, answer))
        elif answer.status in _RETRIED and self._tries.get(url, 0) < _RETRIES:
            self._tries[url] = self._tries.get(url, 0) + 1
            crawl.offer(Offer(url, priority=-1, continues=lease), b"{}")
        else:
            self._tries.pop(url, None)
            reply = _reply(url, answer)
            label = crawl.read(lease, reply)
            for item in self.items(reply) if answer.status == 200 else ():
                if crawl.admits_item(lease, item):
                    self.scraped.append(item)
                    crawl.credit(lease, item)
            for link in () if label.is_needless else _links(reply):
                self._offer(Offer(link, parent=lease))
        crawl.finish(lease)


def _links(reply: Reply) -> Iterable[str]:
    if reply.page is not None:
        return (link for _, link in reply.page.anchors)
    return parse_sitemap_bytes(reply.body, reply.url)[0] if lists_pages(reply.body) else ()


def _reply(url: str, answer: Answer) -> Reply:
    content_type = answer.headers.get("Content-Type", "text/html; charset=utf-8")
    is_page = answer.status == 200 and "html" in content_type and bool(answer.body)
    body = answer.body.encode() if isinstance(answer.body, str) else answer.body
    validators = answer.headers.get("ETag", ""), answer.headers.get("Last-Modified", "")
    return Reply(
        url, answer.status, body, content_type, Page.parse(url, answer.body) if is_page else None, validators
    )


def daily_run(
    site: Site, start: str, folder: Path, settings: Mapping[str, Any], **options: Any
) -> tuple[Simulation, Results]:
    """One run in a folder, as the same command makes it each day."""
    held = Folder(folder)
    store, model = open_locally(held, "simulated", is_refresh=True)
    simulation = Simulation(site, start, settings, store=store, model=model, folder=folder, **options)
    try:
        results = simulation.run()
        results.write(folder)
        store.close(finished=results.summary.is_finished)
    finally:
        held.release()
    return simulation, results
