"""Focus mode, and why a learned skip can be trusted."""

import json

import pytest

from sitecluster.demo.server import Answer
from sitecluster.demo.shop import Shop
from tests.conftest import QUICK
from tests.sites import (
    catalogue,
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
from tests.test_crawl_promises import as_set, both


@pytest.mark.parametrize("target", ["{}/p/57", "/p/*", "items", "auto"])
def test_each_kind_of_target_gets_every_product_and_few_other_pages(serve, crawl, target):
    thin = {
        r"/note/(.+)": lambda name: page(
            f"<form><label>Write about {name}</label><textarea></textarea></form>"
        )
    }
    site = catalogue(100, notes=4)
    server = serve(lambda asked: routed(thin)(asked) or site(asked))
    run = crawl(server, targets=[target.format(server.url)])
    assert len(run.items) == distinct(server, r"/p/\d+") == 100
    assert count(server, "/note/.*") < 100
    coverage = json.loads((run.folder / "coverage.json").read_text())
    assert (coverage["found"], coverage["doubts"]) == (100, [])
    assert coverage["skipped"] == run.stats["sitecluster/coverage/skipped"] == len(run.rows("skipped"))
    assert (coverage["status"], coverage["missed_at_most"]) == ("pruned", None)
    assert "Pruned: 100 targets found." in run.log and "like /note/" in run.log
    assert server.log[0] == ("/p/57" if "57" in target else "/")
    assert [t.patterns[0].pattern for t in run.model.templates if t.role == "target"] == ["/p/{int}"]


def test_a_second_run_from_the_saved_model_needs_fewer_requests(serve, crawl):
    shop = Shop(120)
    server = serve(shop.answer)
    first = crawl(server, targets=[server.url + shop.product_paths[3]])
    made, server.log[:] = len(server.log), []
    second = crawl(server, targets=[server.url + shop.product_paths[3]], model=first.folder / "model.json")
    assert len(second.items) == len(first.items) == 120
    assert len(server.log) < made
    server.log.clear()
    by_id = crawl(
        server,
        targets=[first.model.classify(shop.product_paths[0]).template],
        model=first.folder / "model.json",
    )
    assert len(by_id.items) == 120


@pytest.mark.parametrize("target", ["/nothing/*", "t-0000", "{}/missing"])
def test_a_target_that_matches_nothing_is_warned_of_and_the_crawl_is_not_empty(serve, crawl, target):
    server = serve(catalogue(60))
    run = crawl(server, targets=[target.format(server.url)])
    assert "No page matched the targets" in run.log
    assert len(run.items) == 60


@pytest.mark.parametrize("mode", [{"mode": "guard"}, {"targets": ["items"]}])
@pytest.mark.parametrize("trouble", [Answer("slow down", 429), page("<h1>Are you a robot?</h1>")])
def test_pages_that_an_outage_answered_are_fetched_again_past_the_cache(serve, crawl, mode, trouble):
    site = routed({"/": listing(range(300)), r"/p/(\d+)": product})
    server = serve(lambda asked: trouble if 40 < len(server.log) <= 90 else site(asked))
    run = crawl(server, RETRY_ENABLED=False, HTTPCACHE_ENABLED=True, **mode)
    assert len(run.items) == 300
    assert run.stats["sitecluster/rechecks"] > 0


def test_focus_crosses_a_gap_in_a_chain_of_lists(serve, crawl):
    def month(number):
        stories = range(5 * number, 5 * number + 5) if number < 4 or 18 < number < 23 else ()
        return listing(stories, links([f"/archive/{number + 1}"], "pager"))

    server = serve(routed({"/": page(links(["/archive/0"])), r"/archive/(\d+)": month, r"/p/(\d+)": product}))
    assert len(crawl(server, targets=[server.url + "/p/1"]).items) == 40
    assert count(server, "/archive/.*") < 23 + 250


def test_our_own_spider_never_follows_links_that_act(serve, cli):
    acting = ["/logout", "/cart/add/1", "/p/1?add-to-cart=1", "/post/2/delete", "/index.php?action=delete"]
    server = serve(
        routed(
            {
                "/": page(links([*acting, "/how-to-delete-files", "http://elsewhere.invalid/"])),
                "/(how.*)": note,
            }
        )
    )
    cli("crawl", server.url, "--out", "run", *QUICK)
    assert sorted(set(server.log)) == ["/", "/how-to-delete-files", "/robots.txt"]


def test_a_dry_run_lists_what_it_would_skip_and_skips_nothing(serve, crawl):
    server = serve(catalogue(40, notes=3))
    run = crawl(server, targets=["/p/*"], skip=["/about"], dry_run=True)
    assert (distinct(server, "/note/.*"), distinct(server, "/about")) == (120, 1)
    assert len(run.rows("skipped")) == run.stats["sitecluster/would_skip"] > 60
    assert all(row["reason"].startswith("dry run") for row in run.rows("skipped"))


def test_learned_rules_can_be_used_as_a_rules_file(serve, crawl):
    server = serve(catalogue(40, notes=3))
    first = crawl(server, targets=["/p/*"])
    server.log.clear()
    assert len(crawl(server, rules=first.folder / "learned-rules.toml").items) == 40
    assert count(server, "/note/.*") == 0


def members_only(site):
    def guarded(asked):
        if asked.path == "/login" and asked.method == "POST":
            return redirect("/", **{"Set-Cookie": "member=1"})
        if asked.path == "/login":
            return page("<form method=post><input name=user><input type=password name=password></form>")
        return site(asked) if "member=1" in asked.headers.get("cookie", "") else redirect("/login")

    return guarded


def full_site():
    def api(number):
        rows = {"rows": [{"row": number}] * (number > 30), "next": f"/api?page={number + 1}" * (number < 40)}
        return Answer(json.dumps(rows), headers={"Content-Type": "application/json"})

    def site(asked):
        places = "".join(f"<url><loc>http://{asked.headers['host']}/p/{n}</loc></url>" for n in range(60))
        sitemap = Answer(f"<urlset>{places}</urlset>", headers={"Content-Type": "text/xml"})
        routes = {
            r"/api\?page=(\d+)": api,
            r"/step/.*": page("<p>Always the same.</p>"),
            "/sitemap.xml": sitemap,
        }
        return catalogue(60, notes=2, routes=routes)(asked)

    return site


@pytest.mark.parametrize("mode", [{"targets": ["items"]}, {"mode": "guard"}])
@pytest.mark.parametrize("spider", ["Login", "ThreeSteps", "Api", "Rules", "Sitemap"])
def test_spiders_yield_the_same_items_as_without_the_add_on(serve, crawl, spider, mode):
    server = serve(members_only(full_site()) if spider == "Login" else full_site())
    _, plain, run = both(server, crawl, spider, **mode)
    assert len(plain.items) >= 60
    assert as_set(run.items) == as_set(plain.items)


def test_an_example_behind_a_login_is_fetched_once_the_spider_is_in(serve, crawl):
    server = serve(members_only(catalogue(60, notes=3)))
    run = crawl(server, "Login", targets=[server.url + "/p/55"])
    assert len(run.items) == 60
    assert count(server, "/note/.*") < 100


def test_a_site_with_several_endless_traps_ends_with_all_its_pages(serve, crawl):
    traps = {
        "/about": page(links(["/cal?d=2026-01-01", "/loop/", "/list?page=1&sort=0", "/wish/0"])),
        r"/cal\?d=(\d+)-01-01": lambda year: page(
            f"<h2>1 January {year}</h2>" + links([f"/cal?d={year + 1}-01-01"])
        ),
        "(/loop/.*)": lambda path: page("<p>Loop</p>" + links([path + "x/", path + "y/"])),
        r"/list\?page=1&sort=(\d+)": lambda n: listing(
            range(9, -1, -1), links([f"/list?page=1&sort={n + 1}"])
        ),
        r"/wish/(\d+)": lambda n: redirect(f"/login?next=/wish/{n}"),
        r"/login\?next=/wish/(\d+)": lambda n: page("<input type=password>" + links([f"/wish/{n + 1}"])),
    }
    site = catalogue(100)
    server = serve(lambda asked: routed(traps)(asked) or site(asked))
    assert len(crawl(server, mode="guard").items) == 100
    for trap in ("/cal.*", "/loop.*", ".*sort=.*", ".*wish.*"):
        assert 0 < count(server, trap) <= 250


@pytest.mark.parametrize(
    ("example", "canonical", "is_followed"),
    [("/p/5/embed", "/p/5", True), ("/p/5/embed", "/p", False), ("/node/77", "/p/5", True)],
)
def test_an_example_that_is_a_view_stands_for_the_page_that_it_repeats(
    serve, crawl, example, canonical, is_followed
):
    name = prose(("name", 5), 3)
    embed = (
        f"<head><title>{name}</title><link rel='canonical' href='{canonical}'></head><figure>{name}</figure>"
    )
    server = serve(catalogue(30, routes={example: embed, "/p": listing(range(10))}))
    run = crawl(server, targets=[server.url + example])
    coverage = json.loads((run.folder / "coverage.json").read_text())
    assert distinct(server, r"/p/\d+") == 30
    assert any("No page matched" in doubt for doubt in coverage["doubts"]) is not is_followed
