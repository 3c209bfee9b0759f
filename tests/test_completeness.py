"""No wanted page is lost in silence: whole crawls in the simulator."""

from collections import Counter
from dataclasses import replace

import pytest

from sitecluster.output.project.link_rules import link_rules
from sitecluster.page.outline import walk
from sitecluster.steering.policy.targets import Wanted
from tests.regressions import BRIEF_OUTAGES, FACETS, QUIRKS
from tests.simulator.generated import Traits
from tests.simulator.run import Simulation
from tests.simulator.small_sites import HOME, fetched, simulate
from tests.simulator.trials import trial
from tests.sites import catalogue, links, listing, note, page, product, prose, routed

MODES = ["guard", "focus"]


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


def test_an_example_that_was_a_block_page_is_taken_again():
    frame, asked = f"<nav>{''.join(f'<b>{prose(n, 1)}</b>' for n in range(20))}</nav>", []

    def view(number):
        asked.append(number)
        return page(frame + "<h1>Back soon</h1>") if len(asked) <= 10 else product(number, frame)

    site = routed({"/": listing(range(200), frame, "/view?id={}"), r"/view\?id=(\d+)": view})
    simulate(site, targets=[HOME + "/view?id=1"])
    assert len(set(asked[10:])) == 200


def test_a_spider_that_yields_only_unstored_items_gets_them_all_with_a_true_reason():
    new = {f"{HOME}/p/{n}" for n in (3, 200, 310, 420, 530, 590)}
    simulation, _ = simulate(
        catalogue(600), lambda r: [{"n": prose(r.url)}] * (r.url in new), targets=["items"]
    )
    assert len(simulation.scraped) == 6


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
    monkeypatch.setattr(results, "template_of", lambda url, _: f"t-{'/p/' in url or '/offer-' in url}")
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
    monkeypatch.setattr(
        "sitecluster.page.page.walk", lambda *args, **options: reads.append(1) or walk(*args, **options)
    )
    lists = catalogue(400, per_page=20)
    site = routed({r"/p/(\d+)": product_or_notice})
    _, results = simulate(lambda asked: site(asked) or lists(asked), mode="observe")
    templates = {visit.url: visit.template for _, visit in results.visits() if "/p/" in visit.url}
    assert (len(templates), Counter(templates.values()).most_common(1)[0][1]) == (400, 392)
    assert len(reads) < 300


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
