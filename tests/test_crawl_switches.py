"""Real crawls with a login, and of sites whose links switch what other pages show."""

import json
import threading
import time
from itertools import count as numbers
from itertools import pairwise

import pytest

from sitecluster.demo.server import Answer, Asked
from tests.conftest import QUICK
from tests.desks import Desk
from tests.sites import catalogue, count, distinct, links, redirect


def prices_in(folder):
    return sorted(json.loads(line)["price"] for line in (folder / "records.jsonl").read_text().splitlines())


class Currencies:
    """A shop whose prices gain a leading 9 in the other currency."""

    def __init__(self, way):
        self.way, self.shop, self.sessions, self.switched = way, catalogue(60), numbers(), set()

    def __call__(self, asked):
        cookie, switch = (
            asked.headers.get("cookie", ""),
            "?valuta=eur" if self.way == "query" else "/valuta/eur",
        )
        headers = {"Set-Cookie": f"sid=s{next(self.sessions)}; Path=/"} if "sid=" not in cookie else {}
        is_switch = asked.target.endswith(switch)
        if is_switch and self.way == "session":
            self.switched.add(cookie)
            return redirect("/")
        if is_switch:
            cookie, headers = "eur", {"Set-Cookie": "valuta=eur; Path=/"}
            if self.way == "redirect":
                return redirect("/", **headers)
        if (html := self.shop(Asked(asked.target.removesuffix(switch)))) is None:
            return None
        html = html.replace("'price'>", "'price'>9") if "eur" in cookie or cookie in self.switched else html
        return Answer(html.replace("</body>", links([(switch, "EUR")]) + "</body>"), headers=headers)


@pytest.mark.parametrize("way", ["redirect", "query", "session"])
def test_a_switch_is_undone_and_named(serve, cli, tmp_path, way):
    server = serve(Currencies(way))
    options = ["--records", "--target", f"{server.url}/p/1", "-s", "CONCURRENT_REQUESTS=1", *QUICK]
    assert "switch what the site's pages show" in cli("crawl", server.url, "-o", "run", *options).stderr
    assert prices_in(tmp_path / "run") == [n + 0.99 for n in range(60)]
    assert count(server, ".*valuta.*") <= 2


def test_a_switch_in_a_logged_in_session_is_a_doubt(serve, cli):
    server = serve(Currencies("session"))
    options = ["--cookie", "sid=mine", "--target", f"{server.url}/p/1", *QUICK]
    assert (
        "changed what the site shows in this session"
        in cli("crawl", server.url, "-o", "run", *options).stderr
    )


def test_a_cookie_that_pages_need_is_kept(serve, cli):
    shop = catalogue(30)

    def site(asked):
        if "/p/" in asked.path and "ok=1" not in asked.headers.get("cookie", ""):
            return redirect(asked.path + "?checked", **{"Set-Cookie": "ok=1; Path=/"})
        return shop(Asked(asked.target.removesuffix("?checked")))

    server = serve(site)
    assert "Complete" in cli("crawl", server.url, "-o", "run", *QUICK).stderr
    assert distinct(server, r"/p/(\d+).*") == 30


def test_the_command_presses_no_button_with_a_login_unless_it_is_kept(serve, cli):
    desk = Desk(in_rows='<a href="/pak/{id}">Pak</a>', on_tickets='<a href="?wek">Wek</a>')
    server = serve(desk)
    command = ["crawl", server.url, "--cookie", "sid=1", "--target", f"{server.url}/t/101", *QUICK]
    assert "36 like /pak/{int}" in cli(*command, "-o", "run").stderr
    assert (desk.acted, distinct(server, r"/t/\d+")) == ([], 36)
    cli(*command, "-o", "again", "--keep", "/pak/{int}")
    assert {target[:5] for target in desk.acted} == {"/pak/"}


def test_a_button_that_the_users_spider_pressed_is_not_pressed_again(serve, crawl):
    desk = Desk(in_rows='<a href="/pak/{id}">Pak</a>')
    crawl(serve(desk), cookie="sid=1", targets=["/t/*"])
    assert 0 < len(desk.acted) == len(set(desk.acted)) < 36


def test_workers_share_what_they_know_of_links(serve, start, shared):
    desk = Desk(in_rows='<a href="/pak/{id}">Pak</a>', on_tickets='<a href="{url}/wek">Wek</a>', count=120)
    server = serve(lambda asked: time.sleep(0.02) or desk(asked))
    settings = {"cookie": "sid=1", "AUTOTHROTTLE_ENABLED": False, **shared.settings}
    for worker in [start(server, "tests.spiders.BuiltIn", **settings) for _ in range(2)]:
        worker.wait()
    assert (desk.acted, distinct(server, r"/t/\d+")) == ([], 120)


class Load:
    """Notes when each page was asked for, and how many were being answered at once."""

    def __init__(self, site, seconds):
        self.site, self.seconds, self.lock = site, seconds, threading.Lock()
        self.times, self.open, self.most = [], 0, 0

    def __call__(self, asked):
        with self.lock:
            self.times += [time.monotonic()] * (asked.path != "/robots.txt")
            self.open += 1
            self.most = max(self.most, self.open)
        time.sleep(self.seconds)
        with self.lock:
            self.open -= 1
        return self.site(asked)


def test_the_concurrency_holds_for_all_workers_together(serve, start, shared):
    server = serve(load := Load(catalogue(120, per_page=60), 0.05))
    workers = [start(server, CONCURRENT_REQUESTS_PER_DOMAIN=2, **shared.settings) for _ in range(3)]
    assert sorted(len(worker.wait().items) for worker in workers)[1] > 0
    assert load.most == 2


@pytest.mark.parametrize("spider", ["Follow", "tests.spiders.BuiltIn"])
def test_the_delay_holds_for_all_workers_together(serve, start, shared, spider):
    robots = {"/robots.txt": Answer("User-agent: *\nCrawl-delay: 0.1")}
    server = serve(load := Load(catalogue(40, per_page=40, routes=robots), 0))
    settings = {
        "DOWNLOAD_DELAY": 0.1 * (spider == "Follow"),
        "AUTOTHROTTLE_ENABLED": False,
        **shared.settings,
    }
    for worker in [start(server, spider, CONCURRENT_REQUESTS=4, **settings) for _ in range(3)]:
        worker.wait()
    gaps = [after - before for before, after in pairwise(load.times)]
    # Scrapy varies a delay at random, and three workers alone would cut it to a third.
    assert sum(gaps) / len(gaps) > 0.08
