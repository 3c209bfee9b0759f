"""With the add-on, a spider keeps what Scrapy promised it."""

import json
from collections import Counter
from itertools import combinations
from string import ascii_lowercase

import pytest

from sitecluster.demo.server import Answer
from sitecluster.demo.shop import Shop
from tests.sites import catalogue, count, links, note, page, product, redirect, routed

ONE_AT_A_TIME = {"CONCURRENT_REQUESTS": 1}
REACTORS = {
    "asyncio": {},
    "epoll or select": {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"},
    "none": {"TWISTED_REACTOR_ENABLED": False},
}


def both(server, crawl, *args, **settings):
    """The requests and the run of plain Scrapy, then those with the add-on."""
    plain = crawl(
        server, *args, addon=False, **{name: value for name, value in settings.items() if name.isupper()}
    )
    plain_log, server.log[:] = list(server.log), []
    return plain_log, plain, crawl(server, *args, **settings)


def as_set(items):
    return Counter(json.dumps(item, sort_keys=True) for item in items)


def awkward_site():
    tries = Counter()

    def flaky(number):
        tries[number] += 1
        return product(number) if tries[number] % 2 == 0 else Answer("later", 503)

    extras = ["/old/1", "/flaky/2", "/missing", "/file.pdf", "/empty"]
    routes = {
        "/about": page(links(extras)),
        r"/old/(\d+)": lambda n: redirect(f"/p/{n + 500}"),
        r"/flaky/(\d+)": flaky,
        "/file.pdf": Answer(b"%PDF", headers={"Content-Type": "application/pdf"}),
        "/empty": "",
    }
    site = catalogue(30, notes=1)
    return lambda asked: routed(routes)(asked) if routed(dict.fromkeys(routes, True))(asked) else site(asked)


@pytest.mark.parametrize("reactor", REACTORS)
def test_observe_fetches_and_yields_what_plain_scrapy_does(serve, crawl, reactor):
    server = serve(awkward_site())
    plain_log, plain, run = both(server, crawl, **REACTORS[reactor])
    assert Counter(server.log) == Counter(plain_log)
    assert as_set(run.items) == as_set(plain.items)
    assigned = {row["url"].removeprefix(server.url) for row in run.rows("assignments")}
    assert "/p/501" in assigned
    assert not assigned & {"/old/1", "/missing", "/file.pdf"}
    assert run.model.classify(server.url + "/p/9999").pattern.endswith("/{int}")
    assert run.stats["sitecluster/pages"] == len(assigned)
    assert "Templates (results are in" in run.log


@pytest.mark.parametrize("queue", ["scrapy.squeues.LifoMemoryQueue", "scrapy.squeues.FifoMemoryQueue"])
def test_observe_keeps_scrapys_order(serve, crawl, queue):
    targets = [f"/{kind}/{n}" for n in range(12) for kind in ("a", "b", "urgent")]
    server = serve(routed({"/": page(links(targets)), r"/\w+/(\d+)": note}))
    # The delay lets every link be queued before the second of them leaves.
    plain_log, _, _ = both(
        server, crawl, "Priorities", SCHEDULER_MEMORY_QUEUE=queue, DOWNLOAD_DELAY=0.03, **ONE_AT_A_TIME
    )
    assert server.log[-20:] == plain_log[-20:]


@pytest.mark.parametrize(
    ("spider", "order"), [("Follow", None), ("Listening", None), ("Follow", 500), ("Follow", 5)]
)
def test_repeated_links_are_counted_and_signalled_as_without_the_add_on(serve, crawl, spider, order):
    every = links(f"/p/{n}#{part}" for n in range(20) for part in "ab")
    server = serve(routed({"/": page(every), r"/p/(\d+)": lambda n: product(n, every)}))
    _, plain, run = both(server, crawl, spider, SPIDER_MIDDLEWARES={"tests.spiders.Counting": order})
    assert plain.stats["dupefilter/filtered"] == 21 * 40 - 20
    for name in (
        "dupefilter/filtered",
        "request_depth_max",
        "own/refused",
        "own/requests",
        "item_scraped_count",
    ):
        assert run.stats.get(name) == plain.stats.get(name)


def test_dont_filter_and_repeated_start_urls_are_fetched_again(serve, crawl):
    server = serve(routed({"/": page(links(["/again", "/once"])), r"/(\w+)": note}))
    crawl(f"{server.url}/ {server.url}/", "Priorities")
    assert Counter(server.log) == {"/": 2, "/again": 2, "/once": 1}


def test_requests_share_their_objects_as_without_jobdir(serve, crawl):
    assert crawl(serve(catalogue()), "SharedItem").items == [{"parts": [1, 1]}]


def test_hosts_take_turns_and_each_gets_its_own_model(serve, crawl):
    order = []

    def site(asked):
        order.append(asked.headers["host"].partition(":")[0])
        return routed({"/": page(links(f"/p/{n}" for n in range(30))), r"/p/(\d+)": product})(asked)

    server = serve(site)
    run = crawl(f"{server.url}/ {server.url.replace('127.0.0.1', 'localhost')}/", **ONE_AT_A_TIME)
    assert min(Counter(order[:30]).values()) >= 12
    assert len({template.site for template in run.model.templates}) == 2
    assert len({template.id for template in run.model.templates}) == 4


def test_skip_by_pattern_and_then_by_template_id(serve, crawl):
    server = serve(catalogue(30, notes=2))
    first = crawl(server)
    notes = first.model.classify(server.url + "/note/1-1")
    for rule in (notes.pattern, notes.template, r"re:/note/\d{1,3}-"):
        server.log.clear()
        run = crawl(server, skip=rule, model=first.folder / "model.json")
        assert (count(server, "/note/.*"), len(run.items)) == (0, 30)
        assert Counter(row["reason"] for row in run.rows("skipped")) == {f"rule: skip {rule}": 60}
        # The home page and the about page are so alike that they may merge, and then one id is an alias.
        lasting = {name for template in run.model.templates for name in (template.id, *template.aliases)}
        assert lasting == {template.id for template in first.model.templates}
        for path in ("/p/1", "/list?page=1", "/note/1-1"):
            assert len({one.model.classify(server.url + path).template for one in (first, run)}) == 1


def test_prioritize_yields_to_the_spiders_own_priority(serve, crawl):
    targets = [f"/{kind}/{n}" for kind in ("liked", "urgent", "other") for n in range(10)]
    server = serve(routed({"/": page(links(targets)), r"/\w+/(\d+)": note}))
    crawl(server, "Priorities", prioritize=["/liked/*"], DOWNLOAD_DELAY=0.03, **ONE_AT_A_TIME)
    assert [target.split("/")[1] for target in server.log[-19:]] == ["liked"] * 9 + ["other"] * 10


def test_a_cap_limits_a_pattern_and_keep_beats_skip(serve, crawl, tmp_path):
    (tmp_path / "rules.toml").write_text('skip = ["/note/*"]\nkeep = ["/note/*-0"]\n[cap]\n"/p/*" = 7\n')
    server = serve(catalogue(30, notes=2))
    crawl(server, rules=tmp_path / "rules.toml")
    assert [count(server, regex) for regex in ("/p/.*", "/note/.*-0", "/note/.*-1")] == [7, 7, 0]


def test_the_users_scheduler_is_wrapped_and_still_skips(serve, crawl):
    server = serve(catalogue(30, notes=1))
    run = crawl(server, SCHEDULER="tests.spiders.OwnScheduler", skip=["/note/*"])
    assert run.stats["own/enqueued"] > 60
    assert (len(run.items), count(server, "/note/.*"), len(run.rows("skipped"))) == (30, 0, 30)
    assert "cannot promote" in run.log


@pytest.mark.parametrize(
    "setting",
    [
        {"DUPEFILTER_CLASS": "tests.spiders.PathOnlyFilter"},
        {"REQUEST_FINGERPRINTER_CLASS": "tests.spiders.PathOnlyFingerprinter"},
    ],
)
def test_the_users_idea_of_a_duplicate_is_honoured(serve, crawl, setting):
    server = serve(catalogue(30))
    crawl(server, **setting)
    assert count(server, "/list.*") == 1


def test_items_of_every_type_are_recorded_and_stamped_only_on_request(serve, crawl):
    server = serve(catalogue(20))
    first = crawl(server, "ItemKinds")
    template = next(template for template in first.model.templates if template.items)
    assert (template.items, set(template.fields) - {"template"}) == (80, {"plain", "name", "price", "stock"})
    assert not any(item.get("template") for item in first.items)
    second = crawl(server, "ItemKinds", stamp_field="template", model=first.folder / "model.json")
    assert Counter(item.get("template") for item in second.items) == {template.id: 60, None: 20}
    assert "Cannot stamp AttrsItem" in second.log


def test_meta_tells_the_template_and_ids_last_through_reclusterings(serve, crawl):
    server = serve(Shop(60).answer)
    run = crawl(server, "Everything", mode="guard")
    told = {
        item["seen"]["template"]
        for item in run.items
        if item["url"][-1].isdigit() and "/product/" in item["url"]
    }
    final = run.model.classify(server.url + Shop().product_paths[0]).template
    (template,) = (template for template in run.model.templates if template.id == final)
    assert run.stats["sitecluster/reclusters"] >= 4
    assert final in told
    assert told - {None} <= {final, *template.aliases}


@pytest.mark.parametrize(
    "fault",
    [
        "sitecluster.steering.flight.Flight.read",
        "sitecluster.steering.policy.site.SitePolicy.bucket_for",
        "sitecluster.steering.policy.site.SitePolicy.verdict",
        "sitecluster.steering.policy.site.SitePolicy.record",
        "sitecluster.steering.engine.apply_rules.RuleKeeper.full_cap",
    ],
)
def test_a_fault_of_ours_loses_no_item(serve, crawl, fault):
    run = crawl(serve(catalogue(40)), "Faulty", mode="guard", FAULT=fault, clean=False)
    assert len({item["name"] for item in run.items}) == 40
    assert "the crawl goes on" in run.log


def test_a_page_past_a_limit_is_counted_and_reaches_the_spider(serve, crawl):
    names = ("".join(letters) for letters in combinations(ascii_lowercase, 4))
    huge = product(1, "".join(f"<i class='{name} x{name}'></i>" for name in names))
    run = crawl(serve(routed({"/": huge})))
    assert (len(run.items), run.stats["sitecluster/over_limit"]) == (1, 1)


@pytest.mark.parametrize(
    ("name", "value"),
    [("mode", "fast"), ("skip", ["re:("]), ("per_template", "many"), ("model", "no.json"), ("skipp", [])],
)
def test_a_bad_setting_stops_the_start_and_is_named(serve, crawl, name, value):
    server = serve(catalogue())
    run = crawl(server, clean=False, **{name: value})
    assert f"SITECLUSTER_{name.upper()}" in run.log.split("InputError")[-1]
    assert not server.log
