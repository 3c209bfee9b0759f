"""Records, refreshes and generated spiders in real crawls."""

import json
import re
from time import sleep

import pytest

from tests.conftest import QUICK, wait_for
from tests.projects import RUFF, items_scraped_by, run_in
from tests.shops import ChangingShop
from tests.sites import catalogue, count, links, listing, page, product, prose, redirect, routed


def read(path):
    return list(map(json.loads, path.read_text().splitlines()))


def generate_shop(cli, server, *options, examples=("/p/3",)):
    targets = [f"--target={server.url}{path}" for path in examples]
    cli("crawl", server.url, *targets, "--records", "--out", "run", *QUICK)
    return cli("genspider", "run", "--out", "shop", *options)


def prices_scraped_by(project):
    return sorted(item["price"] for item in items_scraped_by(project))


def changes_in(folder):
    return sorted((change["change"], change["url"]) for change in read(folder / "changes.jsonl"))


def slowly(site):
    return lambda asked: sleep(0.02) or site(asked)


def test_each_entity_gets_one_record_through_a_kill_and_the_items_are_untouched(
    serve, start, crawl, tmp_path
):
    server = serve(slowly(catalogue(120)))
    settings = {
        "records": True,
        "dir": tmp_path / "job",
        "targets": [server.url + "/p/3"],
        "CONCURRENT_REQUESTS": 2,
    }
    first = start(server, **settings)
    wait_for(lambda: count(server, "/p/.*") > 50)
    first.kill()
    run = crawl(server, **settings)
    records = read(run.folder / "records.jsonl")
    assert sorted(record["price"] for record in records) == [number + 0.99 for number in range(120)]
    assert not any("price" in item for item in run.items)


def test_a_users_callback_sees_what_was_added_or_changed_and_a_killed_refresh_resumes(
    serve, start, crawl, tmp_path
):
    shop = ChangingShop(150)
    server = serve(slowly(shop))
    shop.home = server.url + "/"
    settings = {
        "refresh": True,
        "dir": tmp_path / "job",
        "targets": [server.url + "/p/3"],
        "CONCURRENT_REQUESTS": 4,
    }
    assert "was a whole crawl" in crawl(server, **settings).log
    changes = shop.age()
    run = crawl(server, **settings)
    assert changes_in(run.folder) == sorted(changes)
    assert sorted(item["name"] for item in run.items) == sorted(
        prose(("name", int(url.rpartition("/")[2])), 3) for kind, url in changes if kind != "removed"
    )
    changes = shop.age(0.1)
    server.log.clear()
    killed = start(server, **settings | {"CONCURRENT_REQUESTS": 1})
    wait_for(lambda: len(server.log) > 25)
    killed.kill()
    assert changes_in(crawl(server, **settings).folder) == sorted(changes)


def test_two_workers_write_each_record_and_each_change_once(serve, start, shared, tmp_path):
    shop = ChangingShop(150)
    server = serve(slowly(shop))
    shop.home = server.url + "/"
    settings = {"refresh": True, "records": True, "targets": [server.url + "/p/3"], **shared.settings}

    def day():
        for worker in [start(server, dir=tmp_path / "job", **settings) for _ in range(2)]:
            worker.wait()
        return sorted(int(record["price"]) for record in read(tmp_path / "job" / "records.jsonl"))

    assert day() == sorted(shop.prices.values())
    changes = shop.age(0.2)
    assert day() == sorted(shop.prices.values())
    assert changes_in(tmp_path / "job") == sorted(changes)


@pytest.mark.parametrize("options", [(), ("--page-objects",)])
def test_a_generated_project_is_clean_and_gets_every_entity(serve, cli, tmp_path, options):
    server = serve(catalogue(60, notes=1))
    assert "warning" not in generate_shop(cli, server, *options).stderr
    assert "What you got" in (tmp_path / "run" / "report.html").read_text()
    project = tmp_path / "shop"
    assert not any("import sitecluster" in path.read_text() for path in project.rglob("*.py"))

    run_in(project, *RUFF)
    run_in(project, "pytest", "-q")
    assert prices_scraped_by(project) == [number + 0.99 for number in range(60)]


def test_a_generated_spider_follows_the_kinds_of_link_that_the_crawl_did(serve, cli, tmp_path):
    kinds = [
        '<link rel="next" href="{}">',
        '<link rel="Prev nofollow" href="{}">',
        '<iframe src="{}"></iframe>',
        '<map><area href="{}"></map>',
    ]

    def chained(number):
        onward = kinds[number % len(kinds)].format(f"/p/{number + 1}") if number < 39 else ""
        return product(number, onward + '<link rel="stylesheet" href="/p/900">')

    server = serve(routed({"/": page(links(["/p/0"])), r"/p/(\d+)": chained}))
    generate_shop(cli, server)
    assert prices_scraped_by(tmp_path / "shop") == [number + 0.99 for number in range(40)]


@pytest.mark.parametrize("options", [(), ("--page-objects",)])
def test_a_generated_spider_gets_two_kinds_of_entity_at_one_pattern(serve, cli, tmp_path, options):
    def offer(number):
        terms = f"<dl class='terms'><dt>Price</dt><dd class='price'>{number}.99</dd></dl>"
        return page(f"<aside class='offer'><h2>{prose(number, 3)}</h2><q>{prose(-number)}</q>{terms}</aside>")

    server = serve(catalogue(60, routes={r"/p/(\d*[05])": offer}))
    generate_shop(cli, server, *options, examples=["/p/3", "/p/5"])
    run_in(tmp_path / "shop", *RUFF)
    assert prices_scraped_by(tmp_path / "shop") == [number + 0.99 for number in range(60)]


def test_a_generated_spider_keeps_a_late_entity_that_lacks_what_the_others_have(serve, cli, tmp_path):
    places = {}

    def badged(number):
        place = places.setdefault(number, len(places))
        return product(number, "<b class='stock'>In stock</b>" * (place != 390))

    # The lists have the products' URLs, so the spider must tell them apart by their markup.
    lists = {r"/p/(1\d\d\d)": lambda n: listing(range((n - 1000) * 20, (n - 999) * 20))}
    home = page(links(f"/p/{n}" for n in range(1000, 1020)))
    server = serve(routed({"/": home, **lists, r"/p/(\d+)": badged}))
    generate_shop(cli, server)
    assert prices_scraped_by(tmp_path / "shop") == [number + 0.99 for number in range(400)]


@pytest.mark.parametrize("options", [(), ("--page-objects",)])
def test_a_generated_spider_gets_an_entity_that_a_lists_url_redirects_to(serve, cli, tmp_path, options):
    # As on a shop that sends a category of one product straight to it.
    def category(number):
        return listing(range(number * 10, number * 10 + 10)) if number < 4 else redirect(f"/p/{36 + number}")

    home = page(links(f"/c/{number}" for number in range(6)))
    server = serve(routed({"/": home, r"/c/(\d+)": category, r"/p/(\d+)": product}))
    generate_shop(cli, server, *options)
    assert prices_scraped_by(tmp_path / "shop") == [number + 0.99 for number in range(42)]


def test_a_generated_selector_never_takes_a_neighbours_price(serve, cli, tmp_path):
    related = '<aside class="related"><a href="/p/0">Also nice</a> <span class="amount">$1.50</span></aside>'

    def lamp(number, price="<span class='amount'>${}.99</span>"):
        offer = f"<div class='offer'>{price.format(number + 2)}</div>"
        return page(
            f"<main><h1>{prose(number, 3)}</h1>{offer}<p>{prose(number, 30)}</p></main>{related}",
            prose(number, 3),
        )

    routes = {r"/p/(\d+)": lamp}
    server = serve(
        lambda asked: (
            catalogue(20, routes=routes)(asked) if asked.path[:3] != "/p/" else routed(routes)(asked)
        )
    )
    generate_shop(cli, server)
    routes[r"/p/(\d+)"] = lambda number: lamp(number, "Call us")
    assert {item["price"] for item in items_scraped_by(tmp_path / "shop")} <= {None, "Call us"}


@pytest.mark.parametrize("further", ["?page={}", "/page/{}"])
def test_a_generated_spider_gives_one_item_for_a_thread_with_the_posts_of_all_its_pages(
    serve, cli, tmp_path, further
):
    def thread(number, at=1):
        posts = "".join(
            f'<div class="post"><a href="/p/{number}?post={at}{n}">#</a> <b class="author">{prose((number, at, n), 1)}</b> '
            f'<time>2025-03-1{n}</time><p class="text">{prose((number, at, n, "text"), 30)}</p></div>'
            for n in range(3)
        )
        pager = "".join(f'<a href="/p/{number}{further.format(n)}">{n}</a> ' for n in (1, 2, 3)) * (
            number % 2
        )
        return page(
            f'<main><h1>{prose(number, 3)}</h1>{posts}<div class="pagination">{pager}</div></main>',
            prose(number, 3),
        )

    def site(asked):
        if found := re.match(r"/p/(\d+)(?:.page.(\d)|\?post=(\d))?", asked.target):
            return thread(int(found[1]), int(found[2] or found[3] or 1))
        return catalogue(20)(asked)

    server = serve(site)
    generate_shop(cli, server)
    server.log.clear()
    items = {item["name"]: len(item["comment"]) for item in items_scraped_by(tmp_path / "shop")}
    assert items == {prose(number, 3): 9 if number % 2 else 3 for number in range(20)}
    assert count(server, "/p/.*") <= 20 + 10 * 2 + 1
    run_in(tmp_path / "shop", "pytest")
