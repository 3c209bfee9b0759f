"""No wanted page is lost in silence: whole crawls in the simulator."""

import itertools
import random
from collections import Counter
from dataclasses import replace
from datetime import date, timedelta

import pytest

from sitecluster.demo.server import Answer
from sitecluster.engine import flight
from sitecluster.output.project.link_rules import link_rules
from sitecluster.pages.outline import read_outline
from sitecluster.policy.targets import Wanted
from sitecluster.store.sqlite import SqliteStore
from tests.regressions import BRIEF_OUTAGES, FACETS, QUIRKS
from tests.simulator.generated import Traits
from tests.simulator.run import Simulation
from tests.simulator.trials import trial
from tests.sites import catalogue, links, listing, note, page, product, prose, redirect, routed

HOME = "http://a.example"
MODES = ["guard", "focus"]


def simulate(site, items=lambda reply: (), limit=3000, **settings):
    simulation = Simulation(site, HOME + "/", settings, items, limit=limit)
    return simulation, simulation.run()


def fetched(simulation, part):
    return len({url for url in simulation.requests if part in url})


def test_the_same_seed_gives_the_same_requests():
    first, second, other = (trial(Traits(60, trap="facets"), "focus", seed).requests for seed in (1, 1, 2))
    assert first == second != other


@pytest.mark.parametrize("seed", range(2000, 2012))
def test_a_generated_site_is_whole_or_says_that_it_may_not_be(seed):
    traits = replace(Traits.mixed(seed), entities=70)
    result = trial(traits, MODES[seed % 2], seed, with_items=seed % 4 < 2)
    assert not result.is_untrue
    assert result.missed <= result.entities / 10


@pytest.mark.parametrize("name", QUIRKS)
def test_a_site_with_several_quirks_at_once_is_whole(name):
    mode, seed, steps, traits = QUIRKS[name]
    result = trial(traits, mode, seed, with_items=seed % 2 == 0, limit=2000, learner_steps=steps)
    assert (result.missed, len(result.requests) < 2000) == (0, True)


@pytest.mark.parametrize("name", BRIEF_OUTAGES)
def test_an_outage_too_brief_to_notice_loses_nothing(name):
    mode, seed, traits = BRIEF_OUTAGES[name]
    result = trial(traits, mode, seed, with_items=True, learner_steps=8 if mode == "guard" else 0)
    assert (result.missed, result.coverage.doubts) == (0, [])


@pytest.mark.parametrize("name", FACETS)
def test_facets_and_session_ids_do_not_hide_the_sites_own_lists(name):
    seed, traits = FACETS[name]
    assert trial(traits, "focus", seed, with_items=seed % 2 == 0).missed == 0


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "trait",
    [
        {"data": "json"},
        {"data": "pictures", "lists": "tiles"},
        {"data": "numbers", "urls": "query"},
        {"data": "files"},
        {"lists": "index"},
        {"lists": "offset", "trap": "facets"},
        {"outage": "maintenance"},
        {"outage": "captcha", "outage_from": 20},
        {"redesign_from": 40},
        {"gone": "notice"},
    ],
    ids=str,
)
def test_an_awkward_site_is_whole(mode, trait):
    assert trial(Traits(100, **trait), mode).missed == 0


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


def test_a_site_that_does_not_come_back_gets_no_bound():
    coverage = trial(Traits(150, outage="maintenance", outage_length=10_000), "guard").coverage
    assert coverage.missed_at_most is None
    assert "did not come back" in coverage.doubts[0]


def test_an_example_that_was_a_block_page_is_taken_again():
    frame, asked = f"<nav>{''.join(f'<b>{prose(n, 1)}</b>' for n in range(20))}</nav>", []

    def view(number):
        asked.append(number)
        return page(frame + "<h1>Back soon</h1>") if len(asked) <= 10 else product(number, frame)

    site = routed({"/": listing(range(200), frame, "/view?id={}"), r"/view\?id=(\d+)": view})
    simulate(site, targets=[HOME + "/view?id=1"])
    assert len(set(asked[10:])) == 200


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
    assert not any(visit.audit for visit in results.snapshot.log)


def test_a_spider_that_yields_only_unstored_items_gets_them_all_with_a_true_reason():
    new = {f"{HOME}/p/{n}" for n in (3, 200, 310, 420, 530, 590)}
    simulation, _ = simulate(
        catalogue(600), lambda r: [{"n": prose(r.url)}] * (r.url in new), targets=["items"]
    )
    assert len(simulation.scraped) == 6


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


def test_auto_leaves_out_tag_and_date_lists():
    def post(number):
        return product(
            number, links([f"/tag/{prose(number % 30, 1)}", f"/archive/2026/{number % 24}"], "meta")
        )

    site = {
        "/": listing(range(20), links(["/archive/2026/0"])),
        r"/p/(\d+)": post,
        r"/tag/(\w+)": lambda tag: listing(
            [n for n in range(120) if prose(n % 30, 1) == tag], f"<h1>{tag}</h1>"
        ),
        r"/archive/2026/(\d+)": lambda m: listing(
            range(m, 120, 24), links([f"/archive/2026/{(m + 1) % 24}"])
        ),
    }
    model = simulate(routed(site), targets=["auto"])[1].summary.model
    assert [t.patterns[0].pattern for t in model.templates if t.role == "target"] == ["/p/{int}"]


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


def test_an_example_with_no_other_page_like_it_loses_nothing():
    preview = "<html><body><figure><figcaption>A preview of a product</figcaption></figure></body></html>"
    site = catalogue(200, routes={"/preview": lambda: preview})
    simulation, results = simulate(site, targets=[HOME + "/preview"])
    assert fetched(simulation, "/p/") == 200
    assert "SITECLUSTER_TARGETS" in results.summary.coverage.doubts[0]


def test_a_generated_spider_starts_from_an_example_that_alone_led_to_a_list():
    def start_urls(extra):
        routes = {"/p/3": product(3, extra), "/outlet": listing(range(100, 120))}
        results = simulate(catalogue(40, routes=routes), targets=[HOME + "/p/3"])[1]
        return link_rules(results, results.target_urls()).start_urls

    assert start_urls("") == [HOME + "/"]
    assert start_urls(links(["/outlet"])) == [HOME + "/", HOME + "/p/3"]


@pytest.mark.parametrize(("offers", "targets"), [(3, 23), (30, 20)])
def test_a_kin_template_is_taken_whole_if_most_of_it_stands_among_the_targets(monkeypatch, offers, targets):
    related = links([f"/offer-{200 + number}" for number in range(offers)])
    routes = {r"/offer-(\d+)": product, "/p/7": product(7, related)}
    results = simulate(catalogue(20, routes=routes), targets=[HOME + "/p/5"])[1]
    # As if the model had given the example a template of its own, and all other products one.
    monkeypatch.setattr(results, "template_of", lambda url, when_fetched: "t-0000")
    monkeypatch.setattr(Wanted, "is_target", lambda self, visit: visit.url.endswith("/p/5"))
    monkeypatch.setattr(Wanted, "is_kin", lambda self, visit: "/p/" in visit.url or "/offer-" in visit.url)
    assert len(results.target_urls()) == targets


@pytest.mark.parametrize("seed", range(3))
def test_a_short_list_that_leads_on_is_found_among_a_long_one_in_the_same_markup(seed):
    routes = {
        "/": page(links(["/people/", "/subjects/"], "menu")),
        "/people/": page(links((f"/people/{prose(n, 1)}", prose(n, 2)) for n in range(90))),
        "/subjects/": page(links((f"/subjects/{'abcdefgh'[n] * 4}", prose(-n, 2)) for n in range(8))),
        r"/people/(\w+)": note,
        r"/subjects/(\w)\w+": lambda letter: listing(range(15 * (ord(letter) - 97), 15 * (ord(letter) - 96))),
        r"/p/(\d+)": product,
    }
    simulation = Simulation(routed(routes), HOME + "/", {"targets": [HOME + "/p/1"]}, seed=seed)
    simulation.run()
    assert fetched(simulation, "/p/") == 120


def test_observe_reads_a_sample_of_a_settled_pattern_and_every_odd_page(monkeypatch):
    def product_or_notice(number):
        return (
            page('<section class="notice"><h2>Gone</h2><em>Sorry</em></section>')
            if number % 50 == 7
            else product(number % 90 + 10).replace("<p>", f"<p>{number + 1000}")
        )

    reads = []
    monkeypatch.setattr(flight, "read_outline", lambda *page: reads.append(1) or read_outline(*page))
    lists = catalogue(400, per_page=20)
    site = routed({r"/p/(\d+)": product_or_notice})
    _, results = simulate(lambda asked: site(asked) or lists(asked), mode="observe")
    templates = {visit.url: visit.template for _, visit in results.visits() if "/p/" in visit.url}
    assert (len(templates), Counter(templates.values()).most_common(1)[0][1]) == (400, 392)
    assert len(reads) < 300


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


def test_a_target_is_not_left_with_the_tabs_of_another_of_its_name():
    def entry(section, name):
        namesake = [f"/docs/old/class-{name}"] * (section == "new" and name in (31, 37))
        return product(name + 100 * (section == "old"), links([f"/docs/uses/class-{name}", *namesake]))

    routes = {
        r"/": lambda: page(
            links(
                [f"/docs/new/class-{n}" for n in range(20, 60)] + [f"/docs/old/class-{n}" for n in range(9)]
            )
        ),
        r"/docs/(new|old)/class-(\d+)": entry,
        r"/docs/uses/class-(\d+)": lambda name: note(prose(("use", name))),
    }
    site = routed(routes)
    simulation, _ = simulate(site, targets=[HOME + "/docs/new/class-20"])
    assert fetched(simulation, "/docs/old/") == 11
