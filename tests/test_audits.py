"""The sample of what was skipped, and what a crawl says at its end: whole crawls in the simulator."""

from dataclasses import replace

from sitecluster.demo.server import Answer
from sitecluster.steering.policy.visits import Purpose
from sitecluster.store.sqlite import SqliteStore
from tests.simulator.generated import Traits
from tests.simulator.run import Simulation
from tests.simulator.small_sites import HOME, fetched, simulate
from tests.simulator.trials import trial
from tests.sites import catalogue, links, listing, note, product, routed


def test_a_site_that_does_not_come_back_gets_no_bound():
    coverage = trial(Traits(150, outage="maintenance", outage_length=10_000), "guard").coverage
    assert coverage.missed_at_most is None
    assert "did not come back" in coverage.doubts[0]


def test_a_higher_recall_audits_on_until_it_is_shown():
    site = catalogue(100, notes=8)
    usual, strict = (simulate(site, targets=["/p/*"], recall=r)[1].summary.coverage for r in (None, 0.95))
    assert usual.found == strict.found == 100
    assert (usual.recall_shown, strict.recall_shown) == (None, 0.95)
    assert strict.audited > usual.audited
    assert usual.missed_at_most is strict.missed_at_most is None
    assert strict.skipped > 0
    assert not strict.doubts


def test_an_audit_finds_targets_that_hide_among_parked_pages_or_their_kind_is_named():
    def hiding(number):
        return note(number, links([f"/p/{1000 + number}"] * (number % 40 == 0)))

    notes = links(f"/note/{n}" for n in range(600))
    site = routed({"/": listing(range(50), notes), r"/p/(\d+)": product, r"/note/(\d+)": hiding})
    simulation, results = simulate(site, targets=["/p/*"])
    coverage = results.summary.coverage
    assert coverage.found == fetched(simulation, "/p/") < 65
    assert (coverage.status, coverage.not_followed[0].pattern) == ("pruned", "/note/{int}")


def test_an_audit_never_sends_a_link_that_acts():
    class Careless(Simulation):
        def _offer(self, offer):
            return self._crawl.offer(replace(offer, fingerprint=offer.url.encode()), b"{}") is not None

    acting = links(f"/post/{n}/delete" for n in range(300))
    site = routed({"/": listing(range(20), acting), r"/p/(\d+)": product, r"/post/(\d+)/delete": note})
    results = Careless(site, HOME + "/", {"targets": ["/p/*"], "recall": 0.99}).run()
    assert results.summary.coverage.skipped > 200
    assert not any(visit.purpose is Purpose.AUDIT for visit in results.snapshot.log)


def test_a_crawl_stopped_again_and_again_ends_with_the_whole_statement(tmp_path):
    site, coverages = catalogue(100, notes=5), []
    while not coverages or coverages[-1].status == "incomplete":
        store = SqliteStore(tmp_path / "state.sqlite")
        coverages.append(
            Simulation(site, HOME + "/", {"targets": ["/p/*"]}, limit=35, store=store).run().summary.coverage
        )
        store.close(finished=False)
    assert "not finished" in coverages[0].doubts[0]
    assert coverages[-1].found == 100
    assert coverages[-1].audited > 0


def test_requests_that_failed_for_good_among_the_targets_are_a_doubt():
    site = catalogue(60, routes={r"/p/(1\d)": lambda number: Answer("", 500)})
    coverage = simulate(site, targets=["/p/*"])[1].summary.coverage
    assert (coverage.found, coverage.status) == (50, "incomplete")
    assert coverage.doubts[0].startswith("10 pages")
    assert "RETRY_TIMES" in coverage.doubts[0]
