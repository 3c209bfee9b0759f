"""The add-on fits Scrapy's commands and signals, real spiders and popular plug-ins."""

import base64
import json
import time
from itertools import pairwise

import pytest

from sitecluster.demo.server import Answer, Asked, answer_of
from tests.conftest import QUICK, read_tsv
from tests.saved_files import sitemap
from tests.sites import catalogue, count, distinct, links, listing, note, page, product, redirect, routed


def test_commands_that_only_look_touch_no_state(serve, scrapy, tmp_path):
    url = serve(catalogue(60)).url
    scrapy("crawl", "follow", "-a", f"start_urls={url}/", "-s", "CLOSESPIDER_PAGECOUNT=5")
    before = {path: path.read_bytes() for path in (tmp_path / "job").iterdir()}
    assert "200" in scrapy("shell", url + "/about", "-c", "response.status").stdout
    assert "<address>" in scrapy("fetch", url + "/about").stdout
    assert "name" in scrapy("parse", url + "/p/1", "--spider", "follow").stdout
    scrapy("check")
    assert {path: path.read_bytes() for path in (tmp_path / "job").iterdir()} == before


def test_a_second_spider_gets_a_part_of_the_folder(serve, crawl, tmp_path):
    server = serve(catalogue(60))
    first = crawl(server, dir=tmp_path / "job", CLOSESPIDER_PAGECOUNT=10)
    assert len(crawl(server, "Other", dir=tmp_path / "job").items) == 60
    assert (tmp_path / "job" / "other" / "model.json").exists()
    assert len(first.items + crawl(server, dir=tmp_path / "job").items) == 60


def test_an_idle_spider_is_not_told_so_again_and_again(serve, crawl):
    assert crawl(serve(catalogue(10)), "Idling", mode="guard").stats["own/idle"] <= 4


def test_lasting_403s_do_not_keep_a_resumed_crawl_open(serve, crawl, tmp_path):
    site = catalogue(100)
    server = serve(site)
    crawl(server, dir=tmp_path / "job", CLOSESPIDER_PAGECOUNT=12)
    server.site = lambda asked: (
        Answer("", 403) if asked.path[-1] in "0123" and "/p/" in asked.path else site(asked)
    )
    assert "They are kept" in crawl(server, dir=tmp_path / "job").log
    given_up = crawl(server, dir=tmp_path / "job")
    assert "given up" in given_up.log
    assert len(given_up.rows("skipped")) > 25
    assert "holds a finished crawl" in crawl(server, dir=tmp_path / "job").log


def is_steered(server, run):
    return len(run.items) == 60 and count(server, ".*note.*") < 120


@pytest.mark.parametrize("carried", ["meta", "cb_kwargs"])
def test_the_users_data_exempts_requests_until_the_setting_that_the_log_names(serve, crawl, carried):
    server, settings = (
        serve(catalogue(60, notes=4)),
        {"CARRY": {carried: {"section": "a"}}, "targets": ["/p/*"]},
    )
    assert crawl(server, "Carrying", **settings).log.count(f'SITECLUSTER_STEER = ["{carried}"]') == 1
    assert distinct(server, "/note/.*") == 240
    server.log.clear()
    assert is_steered(server, crawl(server, "Carrying", steer=[carried], **settings))


def test_sitemap_requests_are_steered_on_request(serve, crawl):
    def site(asked):
        paths = [*(f"/p/{n}" for n in range(60)), *(f"/note/{n}" for n in range(1000))]
        listed = Answer(sitemap(server.url + path for path in paths), headers={"Content-Type": "text/xml"})
        return catalogue(60, routes={"/sitemap.xml": listed})(asked)

    server = serve(site)
    assert len(crawl(server, "Sitemap", steer=["sitemaps"], targets=["/p/*"]).items) == 60
    # How many notes are tried varies between runs, so the site has far more than that.
    assert count(server, ".*note.*") < 400


def test_a_gateway_is_steered_and_learned_by_the_urls_that_the_spider_asked_for(serve, crawl):
    site = catalogue(60, notes=4)
    server = serve(lambda asked: site(Asked("/" + asked.params["url"].split("/", 3)[3])))
    run = crawl(server, DOWNLOADER_MIDDLEWARES={"tests.spiders.Gateway": 725}, targets=[server.url + "/p/7"])
    assert is_steered(server, run)
    assert run.model.classify("/p/1").pattern == "/p/{int}"
    assert not any("gateway" in row["url"] for row in run.rows("assignments"))


def test_scrapy_impersonate_is_steered_and_sends_our_own_requests(serve, crawl):
    pytest.importorskip("scrapy_impersonate")
    site = catalogue(60, notes=4)
    server = serve(lambda asked: site(asked) if "sec-ch-ua" in asked.headers else Answer("", 403))
    handlers = {"DOWNLOAD_HANDLERS": {"http": "scrapy_impersonate.ImpersonateDownloadHandler"}}
    run = crawl(
        server,
        "Carrying",
        CARRY={"meta": {"impersonate": "chrome"}},
        targets=[server.url + "/p/7"],
        clean=False,
        **handlers,
    )
    assert is_steered(server, run)
    assert "could not be used" not in run.log


def test_scrapy_zyte_api_is_steered_and_renders_the_example(serve, crawl):
    pytest.importorskip("scrapy_zyte_api")
    site, asked_for = catalogue(60, notes=4), []

    def api(asked):
        order = json.loads(asked.body)
        asked_for.append(order["url"])
        html = answer_of(site, Asked("/" + order["url"].split("/", 3)[3])).body
        body = (
            {"browserHtml": html}
            if order.get("browserHtml")
            else {"httpResponseBody": base64.b64encode(b"<p>").decode()}
        )
        return Answer(
            json.dumps({"url": order["url"], "statusCode": 200, **body}),
            headers={"Content-Type": "application/json"},
        )

    url = serve(api).url
    settings = {
        "ADDONS": {"sitecluster.Addon": 500, "scrapy_zyte_api.Addon": 400},
        "ZYTE_API_URL": url + "/",
        "ZYTE_API_KEY": "a",
    }
    carry = {"meta": {"zyte_api_automap": {"browserHtml": True}}}
    run = crawl(url + "/", "Carrying", CARRY=carry, targets=[url + "/p/7"], clean=False, **settings)
    assert len(run.items) == 60
    assert sum("note" in address for address in asked_for) < 120


def test_scrapy_poet_is_steered(serve, crawl):
    pytest.importorskip("scrapy_poet")
    server = serve(catalogue(60, notes=4))
    addons = {"sitecluster.Addon": 500, "scrapy_poet.Addon": 300}
    assert is_steered(
        server, crawl(server, "tests.poet_spider.Poet", ADDONS=addons, targets=["/p/*"], clean=False)
    )


def test_scrapy_deltafetch_still_gets_the_new_items(serve, crawl, tmp_path):
    pytest.importorskip("scrapy_deltafetch")
    server = serve(catalogue(60, notes=4))
    settings = {
        "SPIDER_MIDDLEWARES": {"tests.deltafetch.AsyncDeltaFetch": 100},
        "DELTAFETCH_ENABLED": True,
        "DELTAFETCH_DIR": tmp_path,
    }
    assert is_steered(server, crawl(server, targets=["items"], clean=False, **settings))
    server.site = catalogue(70, notes=4)
    assert len(crawl(server, targets=["items"], clean=False, **settings).items) == 10


def test_a_link_that_allowed_domains_refuses_has_a_row(serve, crawl):
    run = crawl(serve(routed({"/": page(links(["http://elsewhere.invalid/a"]))})), "Fenced")
    assert [(row["url"], "allowed_domains" in row["reason"]) for row in run.rows("skipped")] == [
        ("http://elsewhere.invalid/a", True)
    ]


def test_our_spider_obeys_crawl_delay_and_retry_after(serve, cli):
    times = []

    def site(asked):
        times.append(time.monotonic())
        if asked.path == "/robots.txt":
            return "User-agent: *\nCrawl-delay: 0.3"
        return (
            Answer("", 429, {"Retry-After": "2"})
            if len(times) == 4
            else routed({"/": listing(range(5)), r"/p/(\d)": product})(asked)
        )

    cli("crawl", serve(site).url, "--out", "run", *QUICK)
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert min(gaps) > 0.15
    assert gaps[3] > 1.9


def test_our_spider_follows_what_a_reader_would_and_lists_the_rest(serve, cli, tmp_path):
    others = [
        "/package/chart.js",
        "/manual.pdf",
        "/docs/delete",
        "/post/1/delete",
        "/gone",
        "http://elsewhere.invalid/",
    ]
    site = {
        "/": "<script>location.href='/frames';</script>",
        "/frames": "<frameset><frame src='/menu'></frameset>",
        "/menu": page(links(others)).replace(
            "<head>", "<head><link rel=next href='/p/1'><link rel=stylesheet href='/a.css'>"
        ),
        "/manual.pdf": Answer(b"%PDF" * 100_000, headers={"Content-Type": "application/pdf"}),
        "/(package/.*|docs/.*|p/1)": note,
    }
    server = serve(routed(site))
    cli("crawl", server.url, "--out", "run", "-s", "SITECLUSTER_KEEP=/docs/**", *QUICK)

    def listed(name):
        return {row["url"].removeprefix(server.url) for row in read_tsv(tmp_path / "run" / f"{name}.tsv")}

    assert listed("assignments") >= {"/package/chart.js", "/docs/delete", "/p/1"}
    assert listed("skipped") == {"/post/1/delete", "http://elsewhere.invalid/"}
    assert listed("not-pages") == {"/manual.pdf", "/gone"}


@pytest.mark.parametrize("robots", [redirect("/real-robots.txt"), None])
def test_sitemaps_are_found_behind_a_redirect_or_by_their_usual_names(serve, cli, tmp_path, robots):
    def site(asked):
        listed = Answer(
            sitemap([server.url + "/p/700", "http://elsewhere.invalid/p/1"]),
            headers={"Content-Type": "text/xml"},
        )
        routes = {
            "/robots.txt": robots,
            "/real-robots.txt": "Sitemap: /map.xml",
            "/map.xml" if robots else "/sitemap_index.xml": listed,
        }
        return catalogue(10, routes=routes)(asked)

    server = serve(site)
    assert (
        "lists 1 pages on another site"
        in cli("crawl", server.url, "--out", "run", "--sitemaps", *QUICK).stderr
    )
    assert "/p/700" in server.log
    assert [row["url"] for row in read_tsv(tmp_path / "run" / "skipped.tsv")] == [
        "http://elsewhere.invalid/p/1"
    ]
