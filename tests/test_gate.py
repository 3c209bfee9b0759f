"""Which links act, and that no request of ours gets past the gate."""

import ast
import random

import pytest

from sitecluster.demo.server import Answer
from sitecluster.page.links import resolve
from sitecluster.page.page import Page
from sitecluster.steering.engine.gate import Gate, Reach
from sitecluster.steering.policy.targets import Targets
from sitecluster.urls.acting import may_be_a_command
from sitecluster.urls.parsing import split_url
from sitecluster.urls.secrets import Secrets
from tests.conftest import QUICK, ROOT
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

HERE = "https://example.com/forum/view.php?t=7"
TOKEN = "9f8e7d6c5b4a3210"
MENU = links([("/about", "About"), ("/shop", "Shop"), ("/contact", "Contact"), ("/faq", "FAQ")])


def acts(href, label="", attributes="", beside=""):
    html = page(f'{MENU}<a href="{href}" {attributes}>{label}</a>{beside}')
    return Page.parse(HERE, html).actions.why_it_acts(resolve(HERE, href)) is not None


@pytest.mark.parametrize(
    ("href", "label", "attributes"),
    [
        ("/notes/4", "×", 'data-method="delete"'),
        ("/notes/4", "", 'hx-post="/notes/4"'),
        ("/x.php?i=4", "Go", "onclick=\"return confirm('Sure?')\""),
        ("/session/close", "Sign out", ""),
        ("/u/bye", "Cerrar sesión", ""),
        ("/u/bye", "ログアウト", ""),
        ("/u/bye", '<i title="Выйти"></i>', ""),
        ("/wiki/index.php?title=Special:UserLogout", "", ""),
        ("/index.php?route=account/logout", "", ""),
        ("/Account/DeleteAddress/3", "", ""),
        ("/orders/55/cancel", "", ""),
        ("/bestellungen/55/x", "Bestellung stornieren", ""),
        ("/x/55", "注文をキャンセル", ""),
        ("/cart/change?line=1&quantity=0", "", ""),
        ("/addproducttocart/catalog/7/1", "", ""),
        ("/product/7?add-to-cart=7", "Buy", ""),
        ("/sacola/por/7", "Adicionar já à sacola", ""),
        ("/admin/post.php?post=5&action=trash", "", ""),
        (f"/x.php?i=4&_wpnonce={TOKEN}", "♡", ""),
        ("?t=7&r=3", "Vote this up", ""),
        ("/m.php?e=7", "In den Einkaufswagen", ""),
    ],
)
def test_a_link_that_acts_is_told_without_a_login(href, label, attributes):
    assert acts(href, label, attributes=attributes)


@pytest.mark.parametrize(
    ("href", "label"),
    [
        ("/post/5/like", ""),
        ("/u/bye", "Log out (anna)"),
        (f"/account/x?token={TOKEN}", ""),
        ("/albums/remove", "Remove"),
        ("/o/3/0", "Anuluj subskrypcję"),
    ],
)
def test_a_login_makes_the_gate_stricter_with_links_that_have_little_evidence(href, label):
    assert (acts(href, label), may_be_a_command(split_url(resolve(HERE, href)), label)) == (False, True)


def test_a_token_that_guards_one_command_marks_the_other_links_that_carry_it():
    other = f'<a href="/cart/add/3?k={TOKEN * 2}">+</a>'
    assert acts(f"/x.php?y=1&k={TOKEN * 2}", "Ⓐ", beside=other)
    assert not acts(f"/x.php?y=1&k={TOKEN * 2}", "Ⓐ")


SONGS = links((f"/s/{n}", title) for n, title in enumerate(["Yesterday", "Help", "Michelle"], 1))
COMMANDS = links((f"/sql/{name}", name.upper()) for name in ("select", "insert", "create"))


@pytest.mark.parametrize(
    ("href", "label", "beside"),
    [
        ("/product/analog-out", "Analog out", ""),
        ("/product/clear-bag-large-pack-of-ten", "Clear bag, large, pack of ten", ""),
        ("/docs/commands/delete", "delete", ""),
        ("/manual/logout", "Logout", ""),
        ("/sql/delete", "DELETE", COMMANDS),
        ("/s/9", "Erase", SONGS),
        ("/news/council-votes-to-cancel-the-fair", "Council votes to cancel the fair", ""),
        ("/2024/05/cancel-culture", "Cancel culture", ""),
        ("/commit?id=4fa3c9e1", "Remove unused code", ""),
        ("/archive/2020", "Archive", ""),
        ("/cart", "View cart", ""),
        ("/account/orders/55", "View", ""),
        ("/p/7", "Add to cart", '<a href="/p/7">Oak chair</a>'),
        ("?t=7&page=2", "Next", ""),
        (f"/p/7?csrf={TOKEN}", "Oak", links(f"/p/{n}?csrf={TOKEN}" for n in range(9))),
    ],
)
def test_content_is_not_lost(href, label, beside):
    assert not acts(href, label, beside=beside)


@pytest.mark.parametrize("path", ["/collections/makeup", "/shop/remove-stains", "/archive", "/order-books"])
@pytest.mark.parametrize(("query", "label"), [("?page=3", "3"), ("?brand=12", "Acme")])
def test_a_list_whose_name_has_a_verb_keeps_its_pages_and_filters(path, query, label):
    here = "https://example.com" + path
    shown = Page.parse(here, page(f'{MENU}<a href="{query}">{label}</a>')).actions
    assert shown.why_it_acts(here + query) is None


def test_words_count_for_nothing_against_a_pager_or_a_link_of_a_targets_form():
    here, target = "https://example.com/mijn/taken", "https://example.com/admin/taak/{}/change/"
    gate = Gate((), lambda url, by_host: False, Secrets(), Targets((target.format(1),)))
    gate.open_site(here)
    rows = links((target.format(n), f"Taak {prose(n, 2)}") for n in range(5))
    others = [(here + "?blz=2", "Volgende"), ("https://example.com/admin/taak/4/delete/", "Weg")]
    shown = Page.parse(here, page(rows + links(others)))
    for link in shown.links:
        gate.read_link(shown.actions, link)
    assert [link for link in shown.links if gate.why_not(link)] == [others[1][0]]
    assert gate.why_not(target.format(99)) is None


def test_a_start_url_vouches_for_its_words_on_its_further_pages_only():
    gate, start = Gate((), lambda url, by_host: False, Secrets(), Targets()), "https://example.com/api?flag=1"
    gate.note_start(start + "&page=1")
    gate.is_logged_in = True
    others = (start + "&page=2", start + "&delete=7", start.replace("1", "2"), start.replace("api", "posts"))
    assert [gate.why_not(url) is None for url in others] == [True, False, False, False]


def test_the_gate_remembers_what_a_page_showed_until_another_shows_an_ordinary_label():
    gate, url = Gate((), lambda url, by_host: False, Secrets(), Targets()), "https://example.com/s/9"
    gate.open_site(HERE)
    verdicts = []
    for label in ("Delete", "", "The ninth song"):
        gate.read_link(Page.parse(HERE, page(f'<a href="/s/9">{label}</a>')).actions, url)
        verdicts.append(gate.why_not(url) is not None)
    assert verdicts == [True, True, False]
    assert gate.why_not("https://other.example/") == "it is on another site"
    assert gate.why_not("https://other.example/map.xml", Reach.ANYWHERE) is None


def test_only_the_gate_hands_a_request_to_scrapys_engine():
    senders = {
        path.name
        for path in ROOT.glob("sitecluster/**/*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute)
        and node.attr in ("download", "download_async", "crawl", "fetch")
        and ast.unparse(node.value).rpartition(".")[2] in ("engine", "downloader")
    }
    assert senders == {"gate.py"}


def mined_site(seed, elsewhere):
    """A shop in which every way of sending a request leads, through redirects of any kind, to an action or abroad."""
    chance = random.Random(seed)
    ends = ["/logout", "/orders/7/cancel", "/cart/add/3", f"{elsewhere}/x"]

    def hop(number, left):
        own = random.Random(f"{seed} {number} {left}")
        to = f"/hop/{number}/{left - 1}" if left else own.choice(ends)
        if own.random() < 0.25:
            return f'<html><head><meta http-equiv="refresh" content="0;url={to}"></head></html>'
        return Answer("", own.choice([301, 302, 303, 307, 308]), {"Location": to})

    hops = [f"/hop/{n}/{chance.randrange(3)}" for n in range(60)]
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in [*hops[40:50], *ends[:3]])
    box = '<form action="/search" role="search"><input type="search" name="q"></form>'
    return routed(
        {
            "/": listing(range(30), box + links(hops[:40], "hops") + links(ends, "ends")),
            "/robots.txt": Answer(f"Sitemap: /map.xml\nSitemap: /hop/90/0\nSitemap: {elsewhere}/map.xml"),
            "/map.xml": Answer(f"<urlset>{entries}</urlset>", headers={"Content-Type": "text/xml"}),
            r"/search\?q=(.*)": lambda word: (
                hop(99, 1) if len(str(word)) % 2 else listing(range(5), links(hops[50:]))
            ),
            r"/p/(\d+)": product,
            r"/hop/(\d+)/(\d+)": hop,
        }
    )


@pytest.mark.parametrize("seed", range(2))
def test_no_request_of_the_command_acts_or_takes_a_credential_abroad(seed, serve, cli):
    abroad = []
    other = serve(lambda asked: abroad.append(asked))
    server = serve(mined_site(seed, other.url))
    options = [
        "--search",
        "--sitemaps",
        "--refresh",
        "--recall",
        "0.99",
        "--header",
        "X-Key: k3y",
        "--cookie",
        "a=b",
    ]
    options += [
        "-s",
        'DEFAULT_REQUEST_HEADERS={"Authorization": "Bearer t0ken"}',
        "-s",
        "SITECLUSTER_SEARCH_HARVEST=0",
    ]
    for _day in range(2):
        cli("crawl", server.url, "-o", "run", "--target", f"{server.url}/p/1", *options, *QUICK)
    assert distinct(server, r"/p/(\d+)") == 30
    assert count(server, r"/hop/.*") > 30
    assert count(server, r"/logout|/orders/.*|/cart/.*") == 0
    assert {asked.path for asked in abroad} <= {"/map.xml", "/robots.txt", "/x"}
    assert "/map.xml" in other.log
    assert count(other, "/x") <= 4, "only a sitemap may redirect there: once a day, and in its recheck"
    assert not {"x-key", "cookie", "authorization"} & {name for asked in abroad for name in asked.headers}


def test_a_users_request_follows_its_redirect_and_our_recheck_of_it_does_not(serve, crawl):
    other = serve(lambda asked: note("abroad"))
    routes = {
        "/": listing(range(30), links(["/leave", "/away"])),
        r"/p/(\d+)": product,
        "/leave": redirect("/logout"),
        "/logout": note("bye"),
        "/away": redirect(f"{other.url}/x"),
    }
    server = serve(routed(routes))
    crawl(server, mode="guard")
    assert count(server, "/leave") > 1
    assert (count(server, "/logout"), count(other, "/x")) == (1, 1)


def test_the_browser_follows_no_redirect_to_an_action_and_sends_no_other_form(serve, cli, chromium):
    other = serve(lambda asked: note("abroad"))
    search = """<input type="search" id="q" placeholder="Search"><div id="r"></div><p>oak pine</p>
    <script>q.onkeydown = async e => { if (e.key == "Enter") r.innerHTML = await (await fetch("/hits?q=" + q.value)).text() }</script>
    <form method="post" action="/order"><button>Next</button></form>
    <button onclick="fetch('/step', {method: 'POST'})">Next</button>
    <button onclick="document.forms[0].submit()">Show more</button>"""
    routes = {
        "/": page(search + links(["/leave", "/away"])),
        r"/hits\?q=(?:oak|pine)": links(f"/p/{n}" for n in range(3)),
        r"/hits.*": "<p>No results</p>",
        r"/p/(\d+)": product,
        "/leave": redirect("/on"),
        "/on": redirect("/logout"),
        "/away": redirect(f"{other.url}/x"),
    }
    server = serve(routed(routes))
    cli(
        "crawl",
        server.url,
        "-o",
        "run",
        "--search",
        "--browser",
        "-s",
        "SITECLUSTER_SEARCH_BUDGET=6",
        "-s",
        "SITECLUSTER_SEARCH_HARVEST=0",
        *QUICK,
    )
    assert distinct(server, r"/p/(\d+)") == 3
    assert count(server, "/on")
    assert (count(server, "POST .*|/logout"), other.log) == (0, [])


def test_a_service_worker_neither_passes_the_gate_nor_drops_a_header(serve, cli, chromium):
    worker = """addEventListener("install", () => skipWaiting());
        addEventListener("activate", event => event.waitUntil(clients.claim()));
        addEventListener("fetch", event => event.respondWith(fetch(event.request)));"""
    script, keys = '<script>navigator.serviceWorker.register("/worker.js")</script>', []
    site = routed(
        {
            "/": listing([1, 2, 3, 4], script),
            "/worker.js": Answer(worker, headers={"Content-Type": "text/javascript"}),
            "/p/[12]": redirect("/logout"),
            r"/p/(\d+)": lambda n: product(n, script),
        }
    )
    server = serve(
        lambda asked: keys.extend([asked.headers.get("x-key")] * ("/p/" in asked.path)) or site(asked)
    )
    options = ["--browser-always", "--header", "X-Key: k", "-s", "CONCURRENT_REQUESTS=1", *QUICK]
    cli("crawl", server.url, "-o", "run", *options)
    assert (distinct(server, r"/p/(\d+)"), set(keys), count(server, "/logout")) == (4, {"k"}, 0)


def test_a_robots_file_that_fails_forbids_everything_and_loses_nothing(serve, cli, tmp_path):
    robots = Answer("", 200)
    server = serve(catalogue(40, routes={"/robots.txt": lambda: robots}))
    cli("crawl", server.url, "-o", "run", "--max-pages", 10, *QUICK)
    robots.status, before = 503, len(server.log)
    assert (
        "robots.txt answered with a server error"
        in cli("crawl", server.url, "-o", "run", *QUICK, status=2).stderr
    )
    assert set(server.log[before:]) == {"/robots.txt"}
    robots.status = 200
    cli("crawl", server.url, "-o", "run", *QUICK)
    assert distinct(server, r"/p/(\d+)") == 40


def test_a_frame_is_a_link_unless_it_shows_a_picture():
    html = page(
        '<iframe src="/graph.svg"></iframe><iframe src="/menu.html"></iframe><iframe src="//["></iframe>'
    )
    assert list(Page.parse(HERE, html).links) == ["https://example.com/menu.html"]
