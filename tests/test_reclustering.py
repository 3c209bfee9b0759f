"""What happens while a model is being learned."""

import json
import os
from types import SimpleNamespace

import pytest

from sitecluster.demo.server import Asked
from sitecluster.learn.learner_process import recluster
from sitecluster.page.page import Page
from sitecluster.steering.config import read_config
from sitecluster.steering.engine.crawl import Crawl
from sitecluster.steering.engine.learner import Learner, read_learned
from sitecluster.steering.queue.links import Offer, Reply
from sitecluster.store.sqlite import IN_MEMORY, SqliteStore
from tests.sites import note, product, routed
from tests.test_crawl_resume import learners_of

HOME = "http://a.example"


class Driven:
    """A crawl whose answers and models come just when the test says."""

    def __init__(self, site, paths, **settings):
        config = read_config({f"SITECLUSTER_{name.upper()}": value for name, value in settings.items()})
        self.site, self.crawl = site, Crawl(config, SqliteStore(IN_MEMORY), config.rules)
        for path in paths:
            self.crawl.offer(Offer(HOME + path), b"{}")

    def send(self):
        return list(iter(self.crawl.next, None))

    def answer(self, leases):
        for lease in leases:
            html = self.site(Asked(lease.url.path))
            self.crawl.read(
                lease,
                Reply(lease.entry.url, 200, html.encode(), "text/html", Page.parse(lease.entry.url, html)),
            )
            self.crawl.finish(lease)

    def learn(self, answered_meanwhile=()):
        """Returns the number of templates."""
        order = self.crawl.schedule.start_next()
        self.answer(answered_meanwhile)
        learned = read_learned(json.dumps(recluster(order)).encode())
        self.crawl.adopt(order["site"], learned)
        self.crawl.schedule.done()
        return len(learned.model.templates)


def test_pages_that_come_during_a_recluster_count_under_its_model():
    site = routed({r"/details/(\d+)": product, r"/details/more/(\d+)": note})
    paths = [f"/details/{part}{n}" for n in range(100) for part in ("", "more/")]
    driven = Driven(site, paths, mode="sample", per_template=10)
    driven.answer(driven.send())
    assert driven.learn() == 1
    flying = sorted(driven.send(), key=lambda lease: lease.entry.url)
    driven.answer(flying[:-2])
    assert driven.learn(answered_meanwhile=flying[-2:]) == 2
    last = driven.send()
    assert len(flying) + len(last) <= 20
    assert sum("more" in lease.entry.url for lease in flying + last) <= 10


@pytest.mark.parametrize(("pages", "processes"), [(20, 0), (1400, 1)])
def test_only_a_large_site_is_learned_in_a_process(pages, processes):
    driven = Driven(
        routed({r"/(?:p|q|r)/(\d+)": product}), [f"/{'pqr'[n % 3]}/{n}" for n in range(pages)], mode="observe"
    )
    while leases := driven.send():
        driven.answer(leases)
    order, learner = driven.crawl.schedule.start_next(), Learner()
    try:
        assert len(learner.run(order).labels) >= 0.9 * pages
        assert len(learners_of(SimpleNamespace(pid=os.getpid()))) == processes
    finally:
        learner.stop()
