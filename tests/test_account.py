"""What a crawl says of itself: its status, its count of entities, and its evidence."""

import json

import pytest

from sitecluster.demo.server import Answer
from sitecluster.page.html import parse_html
from sitecluster.page.page import Page
from sitecluster.page.scripted import ScriptHint, awaits_its_content
from sitecluster.steering.checks.coverage import Coverage, NotFollowed
from sitecluster.steering.engine.account import count_entities
from sitecluster.steering.policy.visits import Finding, Visit
from sitecluster.steering.rechecks import Likeness, Sighting, compare
from sitecluster.urls.paging import without_page_number
from tests.simulator.run import Simulation
from tests.sites import catalogue, links, listing, page, product, prose, routed

HOME = "http://a.example"
LEFT = [NotFollowed("/tag/{slug}", 150, 9, HOME + "/tag/a")]


def account(site, **settings):
    return Simulation(site, HOME + "/", {"targets": ["/p/*"], **settings}).run().summary.coverage


@pytest.mark.parametrize(
    ("values", "status", "missed", "words"),
    [
        ({}, "complete", 0, "Every link was followed."),
        ({"skipped_by_rule": 3}, "complete", 0, "but for 3 that your rules skip"),
        ({"not_followed": LEFT}, "pruned", None, "150 like /tag/{slug}"),
        ({"not_followed": LEFT, "site_count": 240}, "complete", 0, "own list says 240 too"),
        ({"doubts": ["It failed."]}, "incomplete", None, "Incomplete: 240 targets found."),
        ({"doubts": ["It says 260."], "site_count": 260, "bound": 20}, "incomplete", 20, "Incomplete"),
        ({"doubts": ["It failed."], "site_count": 240}, "incomplete", None, "Incomplete"),
    ],
)
def test_the_status_and_a_number_only_where_it_is_sound(values, status, missed, words):
    whole = Coverage.of_sites("targets", {"a.example": Coverage("targets", 240, **values)})
    again = Coverage.from_json(json.loads(json.dumps(whole.as_json())))
    for coverage in (whole, again):
        assert (coverage.status, coverage.missed_at_most) == (status, missed)
        assert words in coverage.sentence


def test_an_account_of_version_1_is_read():
    site = {
        "counted": "changes",
        "found": 4,
        "skipped": 90,
        "audited": 20,
        "missed_estimate": 1,
        "missed_at_most": 7,
    }
    coverage = Coverage.from_json({"version": 1, **site, "sites": {"a.example": site | {"doubts": []}}})
    assert (coverage.found, coverage.status, coverage.missed_at_most) == (4, "pruned", 7)


@pytest.mark.parametrize(
    ("pages", "entities"),
    [
        ({"/t/1": "A", "/t/2": "B"}, 2),
        ({"/t/1": "A", "/t/2": "A"}, 2),
        ({"/t/1": "A", "/t/1?page=2": "A, page 2", "/t/1/page/3": "A, page 3"}, 1),
        ({"/t/a": "A", "/t/a/reviews": "A", "/t/a/spare-part": "B"}, 2),
        ({"/show?t=1": "A", "/show?t=1&start=20": "A", "/show?t=2": "B"}, 2),
        ({"/show?t=1": "A", "/show?p=77": "A", "/show?p=78": "B", "/show?t=2": "B"}, 2),
        ({"/?p=1": "A", "/?p=2": "B"}, 2),
    ],
)
def test_found_counts_entities_and_not_their_pages(pages, entities):
    visits = [
        Visit(
            HOME + path,
            "a.example",
            1,
            Finding.FRESH,
            is_page=True,
            heading=hash(without_page_number(heading)),
        )
        for path, heading in pages.items()
    ]
    assert count_entities(visits) == entities


@pytest.mark.parametrize(
    ("sentence", "count"),
    [
        ("Showing 1 to 12 of 260", 260),
        ("260 products", 260),
        ("1,260 results", 1260),
        ("Week 41 of 2024", 0),
        ("Page 1 of 22", 0),
        ("About 300 results", 0),
        ("5 products", 0),
        ("© 2025 Product Safety Agency", 0),
        ("264 annonces", 264),
    ],
)
def test_a_lists_own_count(sentence, count):
    listed = Page.parse(HOME + "/list", listing(range(12), f"<p>{sentence}</p>"))
    assert listed.count.entries == count


@pytest.mark.parametrize("mode", ["focus", "guard"])
@pytest.mark.parametrize(
    ("sentence", "products", "is_capped"),
    [
        ("264 annonces", 60, True),
        ("264 magasins", 57, False),
        ("60 annonces", 60, False),
        ("264 results", 57, True),
    ],
)
def test_a_count_in_any_wording_is_believed_if_the_list_ends_on_a_full_page(
    mode, sentence, products, is_capped
):
    def paged(number):
        onward = links([f"/list?page={number + 1}"] * (number < 5), "pager").replace("ul", "ol")
        return listing(range(products)[12 * number - 12 : 12 * number], f"<p>{sentence}</p>{onward}")

    site = routed({"/": page(links(["/list?page=1"])), r"/list\?page=(\d+)": paged, r"/p/(\d+)": product})
    coverage = account(site, mode=mode, targets=["/p/*"] * (mode == "focus"))
    assert ["264 entries" in doubt for doubt in coverage.doubts] == [True] * is_capped


@pytest.mark.parametrize(("script", "status"), [("reserve", "complete"), ("detail", "incomplete")])
def test_a_login_is_lacking_only_for_the_script_of_the_targets(script, status):
    site = {
        "/": listing(range(40), href="/opac/detail.pl?id={}"),
        r"/opac/\w+.pl\?id=1\d\d": Answer("", 401),
        r"/opac/detail.pl\?id=(\d+)": lambda n: product(
            n, links([f"/opac/{script}.pl?id={100 + n}"] * (n < 2))
        ),
    }
    assert account(routed(site), targets=[HOME + "/opac/detail.pl?id=5"]).status == status


def test_a_count_that_is_not_met_gives_the_gap():
    coverage = account(
        routed({"/": listing(range(12), "<p>Showing 12 of 120 products</p>"), r"/p/(\d+)": product})
    )
    assert (coverage.status, coverage.found, coverage.missed_at_most) == ("incomplete", 12, 108)


@pytest.mark.parametrize(
    ("status", "expected"), [(404, "complete"), (401, "incomplete"), (500, "incomplete")]
)
def test_a_dead_link_is_ordinary_and_a_failure_is_not(status, expected):
    assert account(catalogue(30, routes={"/p/7": Answer("", status)})).status == expected


def test_a_crawl_whose_start_page_fails_is_incomplete():
    coverage = account(lambda asked: Answer("", 500))
    assert (coverage.status, coverage.found, coverage.missed_at_most) == ("incomplete", 0, None)


def test_a_list_that_was_cut_off_is_named_with_its_last_page():
    def empty(number):
        return page("<p>No events</p>" + links([f"/events?page={number + 1}"]))

    routes = {
        "/": listing(range(40), links(["/events?page=1"])),
        r"/events\?page=(\d+)": empty,
        r"/p/(\d+)": product,
    }
    (kind,) = account(routed(routes)).not_followed
    assert (kind.count, kind.last_url) == (1, f"{HOME}/events?page={kind.tried}")


def seen(markup, values, heading):
    return Sighting(
        hash((markup, heading, values)), frozenset(markup), [], set(values), list(values), heading
    )


@pytest.mark.parametrize(
    ("second", "likeness"),
    [
        pytest.param(seen(range(20), (1, 2, 3, 9), "Chair"), Likeness.SAME, id="a counter moved"),
        pytest.param(seen(range(30, 50), (1, 2, 3, 4), "Chair"), Likeness.REDESIGNED, id="other markup"),
        pytest.param(
            seen(range(20), (8,), "Back soon"), Likeness.DIFFERENT, id="a notice in the site's frame"
        ),
        pytest.param(seen(range(30, 33), (8,), "Blocked"), Likeness.DIFFERENT, id="a block page"),
    ],
)
def test_two_answers_from_one_url(second, likeness):
    assert compare(seen(range(20), (1, 2, 3, 4), "Chair"), second) is likeness


@pytest.mark.parametrize(
    ("text", "one_in", "is_due"),
    [("Loading", 5, True), ("Class {}", 1, True), ("Class {}", 5, False), ("Loading", 40, False)],
)
def test_short_pages_with_scripts_are_shells_if_they_are_alike_or_most_of_a_site(text, one_in, is_due):
    hint = ScriptHint()
    for n in range(100):
        content = prose(n, 80) if n % one_in else text.format(n)
        hint.look_at(
            f"{HOME}/{n}", parse_html(page(f"<div id='app'></div><p>{content}</p><script></script>")), True
        )
    assert hint.is_due(100) is is_due


@pytest.mark.parametrize(
    ("line", "number"),
    [
        ("<span>JUL 19</span> <span>104 matches</span>", 104),
        ("19 104 matches", 19_104),
        ("Showing 1–24 of 1136", 1136),
    ],
)
def test_digits_of_two_elements_are_two_numbers(line, number):
    entries = links((f"/m/{n}", prose(n, 2)) for n in range(24))
    assert (
        Page.parse("http://a.example/", page(f"<main><p>{line}</p>{entries}</main>")).count.entries == number
    )


@pytest.mark.parametrize(("heading", "waits"), [("<h1>Hill Winery</h1>", False), ("", True)])
def test_a_short_page_with_a_map_is_no_empty_shell(heading, waits):
    root = Page.parse(
        "http://a.example/", page(f"{heading}<div id='map'></div><script>draw(1, 2)</script>")
    ).root
    assert awaits_its_content(root) == waits
