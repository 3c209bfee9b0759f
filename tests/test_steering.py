"""What goes first and what is left: the forms of URLs as tables, and whole crawls in the simulator."""

import calendar
import random

import pytest

from sitecluster.steering.policy.landmarks import Landmarks
from sitecluster.urls.paging import added_steps, is_dated, is_view_of
from sitecluster.urls.parsing import split_url
from tests.simulator.small_sites import HOME, simulate
from tests.sites import links, listing, note, page, product, prose, redirect, routed

SESSION = "sid=d95bafc8f2a4d27bdcf4bb99f4bea973"


def url(path):
    return split_url(HOME + path)


def requests_of(site, **settings):
    return [asked.removeprefix(HOME) for asked in simulate(site, **settings)[0].requests]


def having(requests, part):
    return {asked for asked in requests if part in asked}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/day/2025-06-01", True),
        ("/events/2025/06/", True),
        ("/agenda?mois=2025-10", True),
        ("/free?room=5112&year=2025&month=6", True),
        ("/day/20250601", True),
        ("/2025/06/a-post", False),
        ("/archive?year=2025&page=6", False),
        ("/case/ab-2019-7", False),
        ("/season/2024-25", False),
    ],
)
def test_a_url_that_names_a_month_or_a_day(path, expected):
    assert is_dated(url(path)) is expected


@pytest.mark.parametrize(
    ("parent", "path", "added"),
    [
        ("/shoes/red", "/shoes/red+wide", 1),
        ("/shoes/red,wide", "/shoes/red", -1),
        ("/flats/garden/terrace", "/flats/garden/lift/terrace", 1),
        ("/shoes/red/page/2", "/shoes/red/wide", 1),
        ("/wiki/New+York", "/wiki/New+Jersey", 0),
        ("/shoes", "/sale/shoes", 0),
    ],
)
def test_the_filters_that_a_path_adds(parent, path, added):
    assert added_steps(url(parent), url(path)) == added


@pytest.mark.parametrize(
    ("path", "original", "expected"),
    [
        ("/a-post/embed/", "/a-post/", True),
        ("/amp/a-post", "/a-post", True),
        ("/show?id=1&print=1", "/show?id=1", True),
        ("/a-post", "/a-post/", False),
        ("/a-post", "/", False),
        ("/show?id=1&print=1", "/show?id=2", False),
    ],
)
def test_a_view_of_a_page(path, original, expected):
    assert is_view_of(url(path), url(original)) is expected


@pytest.mark.parametrize(
    ("targets", "path", "expected"),
    [
        (["/wiki/Yarrow"], "/index.php?title=Yarrow&action=history", True),
        (["/products/soap"], "/collections/sale/products/soap", True),
        ([f"/topic.php?f=12&t=31&{SESSION}"], "/post.php?f=12&t=31", True),
        ([f"/topic.php?f=12&t=31&{SESSION}"], f"/topic.php?f=12&t=32&{SESSION}", False),
        (["/repo/commit/?id=5c9496c88ef3"], "/repo/diff/?h=main&id=5c9496c88ef3", True),
        (["/repo/commit/?id=5c9496c88ef3"], "/repo/commit/?id=0fd57f88dfa4", False),
        (["/acme/profile", "/zenith/profile"], "/nadir/profile", False),
    ],
)
def test_a_link_that_repeats_a_targets_name(targets, path, expected):
    landmarks = Landmarks()
    for target in targets:
        landmarks.add(url(target))
    assert landmarks.repeats_a_name(url(path)) is expected


def test_the_sites_own_list_goes_before_its_tags():
    tags = {n: random.Random(n).sample(range(150), 2) for n in range(300)}

    def paged(number):
        onward = links([f"/posts?page={number + 1}"] * (number < 30), "pager")
        return listing(range(10 * number - 10, 10 * number), onward, "/posts/{}")

    site = {
        "/": page(f"<nav>{links([*(f'/{word}' for word in prose(0, 6).split()), '/posts'])}</nav>"),
        "/posts": lambda: paged(1),
        r"/posts\?page=(\d+)": paged,
        r"/posts/(\d+)": lambda n: product(n, links(f"/tag/t{tag}" for tag in tags[n])),
        r"/tag/t(\d+)": lambda tag: listing([n for n in tags if tag in tags[n]], href="/posts/{}"),
        r"/(\w+)": note,
    }
    requests = requests_of(routed(site), targets=[HOME + "/posts/7"])
    last = max(map(requests.index, having(requests, "/posts/")))
    assert len(having(requests, "/posts/")) == 300
    assert len(having(requests[:last], "/tag/")) < 40


def test_a_threads_first_page_is_not_left_because_a_permalink_showed_its_last():
    def thread(number, part=0):
        canonical = f'<head><link rel="canonical" href="{HOME}/topic.php?t={number}">'
        shown = product(number).replace(prose(number), prose((number, part)))
        return shown.replace("<head>", canonical)

    def board(number):
        rows = "".join(
            f"<tr><td><a href='/topic.php?f=2&t={n}'>{prose(('name', n), 3)}</a></td>"
            f"<td><a href='/topic.php?p={n + 7000}'>last post</a></td></tr>"
            for n in range(100 + 25 * number, 125 + 25 * number)
        )
        return page(f"<table>{rows}</table>" + links([f"/board.php?start={number + 1}"] * (number < 5)))

    site = {
        "/": page(links(["/board.php?start=0"])),
        r"/board.php\?start=(\d+)": board,
        r"/topic.php\?f=2&t=(\d+)": thread,
        r"/topic.php\?p=(\d+)": lambda post: thread(post - 7000, post % 4 == 0),
    }
    assert len(having(requests_of(routed(site), targets=[HOME + "/topic.php?f=2&t=103"]), "&t=")) == 150


def test_a_calendar_for_each_room_is_cut_although_every_heading_is_new():
    def month(number, year, month):
        steps = (divmod(12 * year + month - 1 + step, 12) for step in (-1, 1))
        onward = links(f"/free?room={number}&year={y}&month={m + 1}" for y, m in steps)
        return page(f"<h1>{prose(('name', number), 3)}: {calendar.month_name[month]} {year}</h1>{onward}")

    site = {
        "/": listing(range(100, 160)),
        r"/p/(\d+)": lambda n: product(n, links([f"/free?room={n}&year=2025&month=6"])),
        r"/free\?room=(\d+)&year=(\d+)&month=(\d+)": month,
    }
    requests = requests_of(routed(site), mode="guard")
    assert len(having(requests, "/p/")) == 60
    assert len(having(requests, "/free")) < 250


def test_a_link_to_a_threads_latest_post_is_soon_left():
    def rows():
        cells = (
            f"<h3><a href='/p/{n}'>{prose(n, 3)}</a></h3><a href='/p/{n}/latest'>new</a>" for n in range(150)
        )
        return page("".join(f"<div>{cell}</div>" for cell in cells))

    site = {"/": rows, r"/p/(\d+)": product, r"/p/(\d+)/latest": lambda n: redirect(f"/p/{n}")}
    requests = requests_of(routed(site), mode="guard")
    assert len(having(requests, "/p/") - having(requests, "/latest")) == 150
    assert len(having(requests, "/latest")) < 50


def test_a_parameter_is_ignored_for_one_kind_of_page_of_a_script_and_kept_for_another():
    def shown(_, number):
        canonical = f'<head><link rel="canonical" href="{HOME}/index.php?route=item&id={number}">'
        return product(number).replace("<head>", canonical)

    def section(path):
        numbers = [*random.Random(path).sample(range(60), 30), 100 + path]
        return listing(numbers, f"<h1>{prose(path, 2)}</h1>", f"/index.php?route=item&path={path}&id={{}}")

    site = {
        "/": page(links(f"/index.php?route=list&path={path}" for path in range(20))),
        r"/index.php\?route=list&path=(\d+)": section,
        r"/index.php\?route=item&path=(\d+)&id=(\d+)": shown,
    }
    requests = requests_of(routed(site), mode="guard")
    assert len({asked.rpartition("=")[2] for asked in having(requests, "&id=")}) == 80
    assert len(having(requests, "&id=")) < 150


def test_text_after_a_comment_is_a_pages_own():
    routes = {
        r"/p/(\d+)": lambda n: page(f"<p>Lot<!-- -->{prose(n)}</p>" + links([f"/p/{n + 1}"] * (n < 150)))
    }
    site = routed({"/": page(links(["/p/1"])), **routes})
    assert len(having(requests_of(site, mode="guard"), "/p/")) == 150


def test_guard_fetches_every_tab_that_only_combines_known_values():
    def menu(number):
        dishes = random.Random(number).sample(range(30), 8)
        return page(f"<h1>Menu {number}</h1>" + "".join(f"<p>{prose(('dish', n), 2)}</p>" for n in dishes))

    site = {
        "/": listing(range(100, 300)),
        r"/p/(\d+)": lambda n: product(n, links([f"/p/{n}/menu"])),
        r"/p/(\d+)/menu": menu,
    }
    assert len(having(requests_of(routed(site), mode="guard"), "/menu")) == 200
