"""Traps and copies are soon left, and pages that only look like them are not: whole crawls in the simulator."""

import itertools
import random
from datetime import date, timedelta

import pytest

from tests.simulator.generated import Traits
from tests.simulator.run import Simulation
from tests.simulator.small_sites import HOME, fetched, simulate
from tests.simulator.trials import trial
from tests.sites import catalogue, links, listing, note, page, product, prose, redirect, routed


@pytest.mark.parametrize("trap", ["calendar", "days", "loop", "paging", "prose"])
def test_an_endless_trap_costs_at_most_250_requests(trap):
    calm, trapped = (
        trial(Traits(60, trap=kind, noise="counter"), "guard", with_items=True) for kind in ("", trap)
    )
    assert trapped.missed == 0
    assert len(trapped.requests) - len(calm.requests) <= 250


@pytest.mark.parametrize("heading", ["%d %B %Y", "Events for %A, %b %d", "%d.%m.%Y"])
@pytest.mark.parametrize("steps", [(1,), (-1, 1)])
def test_a_calendar_of_days_is_cut_however_it_spells_them(heading, steps):
    def day(text):
        today = date.fromisoformat(text)
        return page(f"<h1>{today:{heading}}</h1>" + links(f"/day/{today + timedelta(n)}" for n in steps))

    home = listing(range(20), links(["/day/2022-11-09"]))
    simulation, _ = simulate(routed({"/": home, r"/p/(\d+)": product, "/day/(.+)": day}), mode="guard")
    assert fetched(simulation, "/p/") == 20
    assert fetched(simulation, "/day/") <= 250


def test_a_numbered_chain_whose_titles_share_a_few_words_is_no_calendar():
    words = (
        "red blue green black white grey",
        "oak pine elm ash teak fir",
        "chair table bed desk",
        "old new worn",
    )
    titles = list(itertools.product(*map(str.split, words)))
    random.Random(0).shuffle(titles)

    def lot(number):
        onward = links([f"/lot/{number + 1}"] * (number < len(titles)))
        return page(f"<h1>Lot {number}: {' '.join(titles[number - 1])}</h1>{onward}")

    simulation, _ = simulate(routed({"/": page(links(["/lot/1"])), r"/lot/(\d+)": lot}), mode="guard")
    assert fetched(simulation, "/lot/") == len(titles)


WIDE_TRAPS = {
    "views of known products": lambda n: listing(
        random.Random(n).sample(range(20), 5), links(f"/trap/{m}" for m in range(10, 410) if not n)
    ),
    "a maze of prose": lambda n: note(n, links(f"/trap/{5 * n + m}" for m in range(1, 6))),
}


@pytest.mark.parametrize("trap", WIDE_TRAPS)
def test_a_trap_costs_no_more_with_many_requests_in_flight(trap):
    home = listing(range(20), links(["/trap/0"]))
    site = routed({"/": home, r"/p/(\d+)": product, r"/trap/(\d+)": WIDE_TRAPS[trap]})
    # More than a whole run at once would be out before the first answer is in.
    alone, together = (Simulation(site, HOME + "/", {"mode": "guard"}, concurrency=n) for n in (1, 30))
    for simulation in (alone, together):
        simulation.run()
        assert fetched(simulation, "/p/") == 20
    assert fetched(together, "/trap/") <= fetched(alone, "/trap/") + 5


def test_cutting_a_chain_that_still_had_news_is_said_with_the_setting_that_follows_it():
    coverage = trial(Traits(60, trap="prose"), "guard", with_items=True).coverage
    assert (coverage.status, coverage.missed_at_most) == ("pruned", None)
    assert coverage.not_followed[0].tried >= 20
    assert "SITECLUSTER_KEEP" in coverage.sentence


def test_paging_is_not_taken_for_a_page_key_because_traps_ignore_it():
    def paged(number):
        views = [f"/list?page={number}&sort={n}" for n in range(6)] + [f"/cal?m=1&page={number}"]
        return listing(
            range(12 * number, 12 * number + 12), links([f"/list?page={min(number + 1, 19)}", *views])
        )

    site = {
        "/": page(links(["/list?page=0"])),
        r"/list\?page=(\d+)": paged,
        r"/list\?page=(\d+)&sort=\d+": lambda number: listing(range(12)),
        r"/cal\?m=(\d+)&page=(\d+)": lambda m, n: page(
            f"<h2>Month {m}</h2>" + links([f"/cal?m={m + 1}&page={n}"])
        ),
        r"/p/(\d+)": product,
    }
    assert fetched(simulate(routed(site), mode="guard")[0], "/p/") == 240


def test_a_product_is_not_fetched_under_every_collection_once_its_canonical_has_held():
    def under(collection, number):
        canonical = f'<head><link rel="canonical" href="{HOME}/products/thing-{number}">'
        return product(number).replace("<head>", canonical)

    site = {
        "/": page(links(f"/collections/{name}" for name in prose("c", 12).split())),
        r"/collections/(\w+)": lambda name: listing(
            range(60), href=f"/collections/{name}/products/thing-{{}}"
        ),
        r"/collections/(\w+)/products/thing-(\d+)": under,
    }
    simulation, _ = simulate(routed(site), mode="guard")
    assert len({url.rpartition("/")[2] for url in simulation.requests if "thing" in url}) == 60
    assert len(simulation.requests) < 200


def test_permalinks_that_lead_back_to_their_page_are_soon_left():
    def thread(n):
        return product(n, links(f"/p/{n}/post-{n * 10 + at}" for at in range(5)))

    site, lists = (
        routed({r"/p/(\d+)": thread, r"/p/(\d+)/post-\d+": lambda n: redirect(f"/p/{n}")}),
        catalogue(60),
    )
    simulation, _ = simulate(lambda asked: site(asked) or lists(asked), targets=[HOME + "/p/1"])
    assert (
        fetched(simulation, "/p/") - fetched(simulation, "/post-") == 60
        and fetched(simulation, "/post-") < 30
    )


def test_guard_leaves_copies_whose_title_only_adds_a_word():
    def printed(n):
        name = prose(("name", n), 3)
        return f"<html><head><title>{name} (print)</title></head><body><h1>{name}</h1><p>{prose(n)}</p><b>{n}.99</b></body></html>"

    site, lists = (
        routed({r"/p/(\d+)": lambda n: product(n, links([f"/print/{n}"])), r"/print/(\d+)": printed}),
        catalogue(100),
    )
    simulation, _ = simulate(lambda asked: site(asked) or lists(asked), mode="guard")
    assert fetched(simulation, "/p/") == 100 and fetched(simulation, "/print/") < 50
