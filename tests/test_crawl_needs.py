"""Needs from public bug reports about crawlers, each as a real crawl."""

import random
import re
import secrets
from itertools import product as combinations

import pytest

from tests.conftest import QUICK, wait_for
from tests.sites import (
    count,
    distinct,
    links,
    listing,
    note,
    page,
    product,
    prose,
    redirect,
    routed,
)

# What an endless trap may cost.
TRAP_COST = 250
PRODUCT = r"/p/(\d+)"
ONE_AT_A_TIME = {"CONCURRENT_REQUESTS": 1}


def some_of(seed, numbers, size=5):
    return random.Random(seed).sample(list(numbers), size)


@pytest.mark.parametrize(
    "view", ["/shop?filter_color=c{}&pa_size=s{}", "/shop/colour-{}/size-{}", "/shop?f{}=on&x={}"]
)
def test_a_wide_facet_trap_costs_a_few_views(serve, crawl, view):
    views = [view.format(*pair) for pair in combinations(range(20), range(20))]
    shop = {
        "/(?:shop)?": listing(range(20), links(views[: 400 if "?" in view else 100], "facets")),
        "/shop(.+)": lambda rest: listing(some_of(rest, range(20)), links(some_of(rest, views), "facets")),
        PRODUCT: product,
    }
    server = serve(routed(shop))
    crawl(server.url + "/shop", mode="guard")
    assert distinct(server, PRODUCT) == 20
    assert count(server, "/shop.+") <= TRAP_COST


def test_pagination_is_followed_and_facets_are_curbed(serve, crawl):
    facets = [f"/blog?f%5B0%5D=tag:{prose(n, 1)}" for n in range(300)]

    def paged(number):
        number = number or 0
        pager = links([f"/blog?page={number + 1}"] * (number < 18), "pager")
        return listing(range(number * 5, number * 5 + 5), pager + links(facets, "facets"))

    blog = {
        r"/blog(?:\?page=(\d+))?": paged,
        r"/blog\?f(.*)": lambda f: listing(some_of(f, range(95))),
        PRODUCT: product,
    }
    server = serve(routed(blog))
    crawl(server.url + "/blog", mode="guard")
    assert distinct(server, r"/blog\?page=\d+") == 18
    assert distinct(server, PRODUCT) == 95
    assert count(server, r"/blog\?f.*") <= TRAP_COST


def test_a_big_section_is_finished_and_a_calendar_is_stopped(serve, crawl):
    def month(number):
        days = links([f"/cal/{2000 + number // 12}/{number % 12 + 1}/{day}" for day in range(1, 29)], "days")
        return page(
            f"<h1>{2000 + number // 12}-{number % 12 + 1:02}</h1>{days}{links([f'/cal/{number + 1}'])}"
        )

    site = {
        "/": page(links(["/wiki/0", "/cal/0"])),
        r"/wiki/(\d+)": lambda n: note(n, links(f"/wiki/{m}" for m in (2 * n + 1, 2 * n + 2) if m < 1000)),
        r"/cal/(\d+)": month,
        r"/cal/(\d+/\d+/\d+)": lambda day: page(f"<h1>Events on {day}</h1><p>None.</p>"),
    }
    server = serve(routed(site))
    crawl(server, mode="guard")
    assert distinct(server, r"/wiki/\d+") == 1000
    assert count(server, "/cal/.*") <= TRAP_COST


def test_a_climbing_year_stops_while_articles_of_the_same_script_go_on(serve, crawl):
    site = {
        "/": page(links(["/index.php?op=stats&year=2026", "/index.php?op=article&id=1"])),
        r"/index.php\?op=stats&year=(\d+)": lambda year: page(
            f"<h1>Statistics for {year}</h1><p>0 visits. Made in 0.0{year % 97} s</p>"
            + links([(f"/index.php?op=stats&year={year + 1}", year + 1)])
        ),
        r"/index.php\?op=article&id=(\d+)": lambda n: note(
            n, links([f"/index.php?op=article&id={n + 1}"] * (n < 150))
        ),
    }
    server = serve(routed(site))
    crawl(server, "Everything", mode="guard")
    assert distinct(server, ".*op=article.*") == 150
    assert count(server, ".*op=stats.*") <= TRAP_COST


@pytest.mark.parametrize("address", ["/{}?p={}", "/{}/page/{}"])
def test_endless_pagination_stops_soon_and_a_long_listing_is_followed(serve, crawl, address):
    def paged(name, number):
        first, last = {"courses": (0, 3), "books": (100, 60)}[name]
        shown = range(first + 4 * number, first + 4 * number + 4) if number <= last else ()
        return listing(
            shown, links([address.format(name, number + 1)] * (name == "courses" or number < last), "pager")
        )

    home = page(links([address.format("courses", 1), address.format("books", 1)]))
    server = serve(routed({"/": home, r"/(courses|books)\D+(\d+)": paged, PRODUCT: product}))
    crawl(server, mode="guard")
    assert distinct(server, PRODUCT) == 4 * 63
    assert count(server, "/courses.*") <= TRAP_COST / 2


@pytest.mark.parametrize(("first", "more"), [("/?q=", "&q="), ("/a/b/", "a/b/")])
def test_repeating_parameters_and_segments_are_cut(serve, crawl, first, more):
    site = {
        "/": page(links([first, "/?tag=a&tag=b"])),
        r"/\?tag=a&tag=b": note("tags"),
        "(/.+)": lambda target: page(f"<p>{prose('same')}</p>{links([target + more])}"),
    }
    server = serve(routed(site))
    crawl(server, mode="guard")
    assert "/?tag=a&tag=b" in server.log
    assert len(server.log) <= 100


def with_sessions(address):
    def related(number):
        return links(address.format(id=(number + step) % 60, sid=secrets.token_hex(8)) for step in (1, 2, 3))

    def site(asked):
        if asked.target == "/":
            return page(related(0))
        number = int(asked.params.get("id") or asked.path.rpartition("/")[2])
        return product(number, related(number))

    return site


@pytest.mark.parametrize(
    "address", ["/p/{id}?osCsid={sid}", "/a.do;jsessionid={sid}?id={id}", "/s/{sid}/p/{id}"]
)
def test_session_ids_make_one_page_and_are_sent_unchanged(serve, crawl, address):
    server = serve(with_sessions(address))
    run = crawl(server, mode="guard")
    assert len({item["name"] for item in run.items}) == 60
    # The audit and the rechecks vary with timing, and come on top of the pages that show the key.
    checks = run.stats["sitecluster/rechecks"] + run.stats["sitecluster/audits"]
    assert len(server.log) - checks <= 60 + 50
    assert checks <= 60
    assert all(target == "/" or re.search("[0-9a-f]{16}", target) for target in server.log)
    assert any(row["reason"].startswith("duplicate") for row in run.rows("skipped"))
    if "=" in address:
        assert run.model.classify(
            address.format(id=1, sid="").replace("osCsid", "x").replace(";jsessionid=", "")
        )


def test_a_keep_rule_opts_out_of_page_keys(serve, crawl):
    copies = [f"/p/{n}?osCsid={secrets.token_hex(8)}" for n in range(5) for _ in range(12)]
    server = serve(routed({"/": page(links(copies)), PRODUCT + ".*": product}))
    crawl(server, mode="guard", keep=["/p/*?osCsid"])
    assert distinct(server, "/p/.*") == 60


@pytest.mark.parametrize("more", [product, note])
def test_a_limit_per_shape_keeps_the_shapes_nested_under_it(serve, crawl, more):
    home = page(links([f"/details/{part}{n}" for n in range(500) for part in ("", "more/")]))
    server = serve(
        routed({"/": home, r"/details/(\d+)": product, r"/details/more/(\d+)": lambda n: more(n + 500)})
    )
    crawl(server, mode="sample", per_template=10)
    assert (count(server, r"/details/\d+"), count(server, r"/details/more/\d+")) == (10, 10)


def test_every_one_off_page_and_three_of_each_repeated_kind(serve, crawl):
    home = page(links(["/about", "/contact", *(f"/jobs/{n}" for n in range(1, 7))]))
    server = serve(routed({"/": home, "/(about|contact)": note, r"/jobs/(\d+)": product}))
    crawl(server, mode="sample", per_template=3)
    assert {"/about", "/contact"} <= set(server.log)
    assert count(server, "/jobs/.*") == 3


def test_the_crawl_travels_through_categories_and_exports_only_products(serve, cli, tmp_path):
    site = {"/": page(links(["/c/lamps"])), "/c/lamps": listing(range(1, 9)), PRODUCT: product}
    server = serve(routed(site))
    cli("crawl", server.url, "--out", "run", "--target", server.url + "/p/1", *QUICK)
    cli("export", "run", "--out", "data", "--role", "target")
    assert "/c/lamps" in server.log
    assert sorted(path.name.split("-", 1)[1] for path in tmp_path.glob("data/*/*.html")) == [
        f"p-{n}.html" for n in range(1, 9)
    ]


def test_items_flow_from_the_first_listing_on(serve, crawl):
    site = {
        "/": page(links(f"/list/{n}" for n in range(40))),
        r"/list/(\d+)": lambda n: listing(range(20 * n, 20 * n + 20)),
        PRODUCT: product,
    }
    server = serve(routed(site))
    run = crawl(
        server, targets=["items"], DEPTH_PRIORITY=0, SCHEDULER_MEMORY_QUEUE="scrapy.squeues.FifoMemoryQueue"
    )
    assert len(run.items) == 800
    assert sum(target.startswith("/p/") for target in server.log[:60]) >= 45


def test_a_skip_added_on_resume_reaches_what_is_queued(serve, crawl, tmp_path):
    home = page(links([*(f"/p/{n}" for n in range(20)), *(f"/s?facet={n}" for n in range(500))]))
    server = serve(routed({"/": home, PRODUCT: product, r"/s\?facet=(\d+)": note}))
    crawl(server, dir=None, JOBDIR=tmp_path / "job", CLOSESPIDER_PAGECOUNT=10, **ONE_AT_A_TIME)
    before = count(server, r"/s\?.*")
    run = crawl(server, dir=None, JOBDIR=tmp_path / "job", skip=["/s?facet=*"])
    assert count(server, r"/s\?.*") == before
    assert count(server, PRODUCT) == 20
    assert run.stats["sitecluster/parked/rule"] == 500 - before


def test_a_pattern_promoted_while_the_crawl_runs_goes_next(serve, start, tmp_path):
    home = page(links([*(f"/docs/{n}" for n in range(30)), *(f"/other/{n}" for n in range(1000))]))
    server = serve(routed({"/": home, r"/\w+/(\d+)": note}))
    rules = tmp_path / "rules.toml"
    rules.write_text("")
    run = start(server, rules=rules, DOWNLOAD_DELAY=0.02, **ONE_AT_A_TIME)
    wait_for(lambda: len(server.log) > 5)
    rules.write_text('prioritize = ["/docs/*"]')
    wait_for(lambda: count(server, "/docs/.*") == 30)
    places = [place for place, target in enumerate(server.log) if target.startswith("/docs/")]
    assert places[-1] - places[0] == 29
    assert places[-1] < 600
    rules.write_text('skip = ["/other/*"')
    wait_for(lambda: "The old rules stay" in run.log)
    rules.write_text('skip = ["/other/*"]')
    assert len(run.wait().rows("skipped")) == 1000 - count(server, "/other/.*") > 0


def test_priority_holds_across_memory_and_disk_and_live_requests_are_fetched(serve, crawl, tmp_path):
    server = serve(routed({"/": page(links(["/urgent", "/memory"])), r"/(\w+)": note}))
    run = crawl(server, "Priorities", JOBDIR=tmp_path / "job", **ONE_AT_A_TIME)
    assert server.log == ["/", "/urgent", "/memory"]
    assert run.items == [{"live": server.url + "/memory"}]
    assert run.stats["scheduler/unserializable"] == 1


def test_explain_names_the_pattern_the_decision_and_the_evidence(serve, crawl, cli):
    forum = {
        "/": page(links(f"/forum?page={n}" for n in range(300, 0, -1))),
        r"/forum\?page=(\d+)": lambda n: listing(some_of(n, range(30), 15)),
    }
    server = serve(routed(forum | {PRODUCT: product}))
    run = crawl(server, targets=["/p/*"])
    parked = run.rows("skipped")[0]["url"]
    explained = cli("explain", run.folder, parked).stdout.splitlines()
    lines = dict(line.split(":", 1) for line in reversed(explained))
    assert lines["pattern"].strip().startswith("/forum")
    assert "skipped, learned" in lines["verdict"]
    assert "fetches of /forum" in lines["evidence"]
    assert "fetched" in cli("explain", run.folder, "/p/1").stdout


def test_a_redirect_to_the_same_url_is_counted_with_its_reason(serve, crawl):
    server = serve(routed({"/": page(links(["/a"])), "/a": redirect("/a", **{"Set-Cookie": "seen=1"})}))
    run = crawl(server)
    assert run.stats["sitecluster/dropped/redirect_to_seen"] == 1
    (row,) = run.rows("skipped")
    assert row["url"] == server.url + "/a"
    assert "redirects to itself" in row["reason"]
