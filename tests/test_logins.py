"""Logins: how they are given, where they go, what is never written, and what happens when they expire."""

import json
import subprocess
import sys
from base64 import b64encode

import pytest

from sitecluster.demo.server import Answer
from sitecluster.errors import InputError
from sitecluster.inputs.cookies import Cookie, SavedLogin, read_saved_login
from sitecluster.page.login import LoginPages
from sitecluster.page.page import Page
from sitecluster.steering.credentials import Credentials, parse_cookies, parse_headers
from sitecluster.urls.parsing import split_url
from sitecluster.urls.secrets import Secrets, naming_parameters
from tests.conftest import QUICK, read_tsv
from tests.sites import catalogue, count, distinct, links, listing, page, product, prose, redirect, routed

SECRET, FORGERY = "s3cr3tS3ss10nV4lu3", "f0rg3ryT0k3nV4lu3x"
FORM = '<form method="post"><input name="u"><input type="password" name="p"></form>'
LINE = f"shop.example\tFALSE\t/\tTRUE\t0\tsid\t{SECRET}"


@pytest.mark.parametrize(
    "text",
    [
        f"# Netscape HTTP Cookie File\n\n{LINE}\n",
        f"#HttpOnly_{LINE}\r\n",
        "My cookies\n" + LINE.replace("\t", "    ").replace("FALSE", "false"),
        LINE.replace("\t", ";"),
        json.dumps(
            {
                "cookies": [
                    {"name": "sid", "value": SECRET, "domain": "shop.example", "secure": True, "expires": -1}
                ]
            }
        ),
        json.dumps([{"name": "sid", "value": SECRET, "domain": "shop.example", "path": "/", "secure": True}]),
    ],
)
def test_a_cookie_file_is_read_as_people_save_it(text, tmp_path):
    (tmp_path / "c").write_text(text)
    assert read_saved_login(tmp_path / "c").cookies == [Cookie("sid", SECRET, "shop.example", "/", True)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no cookie"),
        (f"{LINE}\n{SECRET}", "line 2"),
        (f'{{"cookies": [{{"value": "{SECRET}"', "damaged"),
        ("[{}]", "no 'name'"),
    ],
)
def test_a_bad_cookie_file_is_refused_without_showing_it(text, cause, tmp_path):
    (tmp_path / "c").write_text(text)
    with pytest.raises(InputError, match=cause) as error:
        read_saved_login(tmp_path / "c")
    assert SECRET not in str(error.value)


@pytest.mark.parametrize("parse", [parse_cookies, parse_headers])
def test_a_bad_cookie_or_header_is_refused_without_showing_it(parse):
    with pytest.raises(InputError, match="not written as") as error:
        parse([SECRET])
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(
    ("url", "gets"),
    [
        ("https://shop.example/a", {"Authorization", "X-Key", "given", "saved"}),
        ("https://www.shop.example/members/a", {"Authorization", "X-Key", "given", "saved", "members"}),
        ("http://shop.example/a", set()),
        ("https://shop.example:8443/a", set()),
        ("https://cdn.shop.example/a", set()),
        ("https://second.example/a", set()),
        ("https://bank.example/a", set()),
    ],
)
def test_credentials_go_only_to_their_site(url, gets):
    saved = [
        Cookie("saved", "1", ".shop.example"),
        Cookie("members", "1", "shop.example", "/members"),
        Cookie("old", "1", "shop.example", expires=1),
        Cookie("bank", "1", "bank.example"),
    ]
    credentials = Credentials(Secrets(), {"X-Key": "k"}, {"given": "1"}, SavedLogin(saved, {}))
    assert credentials.add_start("https://ann:p%40ss@shop.example/") == "https://shop.example/"
    credentials.add_start("https://second.example/")
    assert {*credentials.headers_for(url), *dict(credentials.cookies_for(url))} == gets


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("https://ann:pw@shop.example/a", "https://shop.example/a"),
        (f"/a;jsessionid={SECRET}?p=2", "/a;jsessionid=REDACTED?p=2"),
        (f'<a href="/a?p=2&amp;token={SECRET}">', '<a href="/a?p=2&amp;token=REDACTED">'),
        (
            f'<input value="{SECRET}" name="_csrf"><b>{SECRET}</b>',
            '<input value="REDACTED" name="_csrf"><b>REDACTED</b>',
        ),
        (f'app = {{"apiToken": "{SECRET}"}}', 'app = {"apiToken": "REDACTED"}'),
        (f"https://pictures.example/a.jpg?token={SECRET}", None),
        (f"/ticket?key={SECRET}", None),
        ("/story?sid=1234&s=oak+chairs", None),
        ("/talk?session_id=204501", None),
        ("/talk?sessionId=intro-to-rust", None),
        ("/a?session_id=204501776123", "/a?session_id=REDACTED"),
        ("/a?PHPSESSID=abcdefghijklmnopqrstuvwxyz", "/a?PHPSESSID=REDACTED"),
        ("/a?password=open-sesame&api_key=204501", "/a?password=REDACTED&api_key=REDACTED"),
        ("write to ann@shop.example", None),
    ],
)
def test_secrets_are_masked_and_the_names_of_pages_are_not(text, masked):
    secrets = Secrets()
    secrets.sites = {"shop.example"}
    secrets.naming = naming_parameters(split_url(f"/ticket?key=K{n}&token={SECRET}") for n in range(3))
    assert secrets.mask_page(text) == (masked or text)


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        ("/issue/1", f"<div>{FORM}</div><h1>Login is slow</h1><p>{prose(1, 50)}</p>", False),
        ("/issue/login-fails", f"<div>{FORM}</div><h1>Login fails</h1><p>{prose(1, 50)}</p>", False),
        ("/members", f"<h1>Members</h1>{FORM}", True),
        ("/p/1", f"<header>{FORM}</header><h1>Oak chair</h1>", False),
        ("/", FORM + links(range(9)), False),
        ("/job/1", f'<form><h1>Welder</h1><p>{"Good pay. " * 30}</p><input type="password"></form>', False),
        ("/login", "<h1>How to log in</h1>", False),
    ],
)
def test_a_login_page_is_told_from_a_page_with_a_login_box(path, content, expected):
    assert LoginPages().is_wall(Page.parse(path, page(content))) is expected


def walls_among(pages, is_redirected=False):
    told = LoginPages()
    return [told.is_wall(Page.parse(path, page(content)), is_redirected) for path, content in pages]


def test_a_wall_in_any_language_is_the_same_page_in_place_of_others():
    wall = f"<h1>Tunnistaudu</h1>{FORM}{links(range(9))}"
    assert walls_among((f"/p/{n}", wall) for n in range(4)) == [False, False, True, True]
    assert walls_among([("/sisaan", wall)], is_redirected=True) == [True]


def test_a_box_that_stands_beside_the_content_of_other_pages_makes_no_wall():
    box = f"<div id='side'>{FORM}</div>"
    pages = [("/", box + links(range(9))), ("/menu", f"{box}<h1>Login | Menu</h1>")]
    pages += [(f"/{folder}/p/1", f"{box}<h1>Soup</h1>") for folder in "abcd"]
    assert not any(walls_among(pages))


def test_a_session_id_that_tells_a_lists_pages_apart_is_kept():
    urls, secrets = [f"/talk?session_id={SECRET}{n}" for n in range(3)], Secrets()
    secrets.naming = naming_parameters(map(split_url, urls))
    assert secrets.mask(urls[0]) == urls[0]


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("store", "new-york", False),
        ("region", "eu-west-1", False),
        ("session", "made-up-value", True),
        ("u", SECRET, True),
    ],
)
def test_only_a_cookie_that_may_be_a_secret_is_masked(name, value, is_secret):
    secrets = Secrets()
    Credentials(secrets, {}, {name: value})
    assert (value not in secrets.mask(f"https://shop.example/{value}/p/1")) is is_secret


class Members:
    """A shop behind a login. Outside it, a page redirects, asks for the password in place, or hides its price."""

    def __init__(
        self, wall="redirect", is_in=lambda asked: f"sid={SECRET}" in asked.headers.get("cookie", "")
    ):
        self.wall, self.is_in, self.requests_left = wall, is_in, 10**6
        private = f'<p class="who">ann@home.example</p><meta name="csrf-token" content="{FORGERY}"><script>s="{SECRET}"</script>'
        self.shop = catalogue(
            30,
            routes={
                r"/p/(\d+)(?:\?.*)?": lambda n: product(
                    n, private + links([("/bye", "Log out"), f"/about?auth={SECRET}"])
                ),
                r"/list\?page=3": listing(range(20, 30), href=f"/p/{{}}?access_token={FORGERY}"),
            },
        )

    def __call__(self, asked):
        self.requests_left -= 1
        if asked.path == "/login":
            return page(FORM, "Log in")
        answer = self.shop(asked)
        if answer is None or (self.is_in(asked) and self.requests_left > 0):
            return answer
        if self.wall == "price":
            return answer.replace(".99", '<a href="/login">Log in to see the price</a>')
        walls = {
            "redirect": redirect(f"/login?next={asked.path}"),
            "form": page(FORM, "Log in"),
            "401": Answer("", 401),
        }
        return walls[self.wall]


def records_of(folder):
    return [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]


def test_a_login_and_its_tokens_stand_in_nothing_that_is_written(serve, cli, tmp_path):
    server = serve(Members())
    options = ["--records", "--cookie", f"sid={SECRET}", "-s", "LOG_LEVEL=DEBUG", *QUICK]
    done = [
        cli("crawl", server.url, "-o", "run", "--target", f"{server.url}/p/1", *options),
        cli("genspider", "run", "-o", "shop"),
        cli("report", "run", "-o", "report.html"),
        cli("extract", "run", "-o", "table.csv"),
        cli("export", "run", "-o", "dataset"),
    ]
    assert len(records_of(tmp_path / "run")) == 30
    assert count(server, "/bye") == 0
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_mode & 0o077]
    written = b"".join(path.read_bytes() for path in files).decode() + "".join(
        d.stdout + d.stderr for d in done
    )
    assert SECRET not in written and FORGERY not in written and "REDACTED" in written
    assert (tmp_path / "dataset").stat().st_mode & 0o077 == 0
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path / "shop", check=True, capture_output=True
    )
    assert all("ann@home" not in path.read_text() for path in (tmp_path / "shop").rglob("*.html"))


@pytest.mark.parametrize("in_browser", [False, True])
def test_every_way_to_give_a_login_works_at_once(in_browser, serve, cli, tmp_path, request):
    if in_browser:
        request.getfixturevalue("chromium")
    abroad, password = [], "Basic " + b64encode(f"ann:{SECRET}".encode()).decode()
    other = serve(lambda asked: abroad.append(asked))

    def site(asked):
        given = asked.headers
        if (
            (given.get("authorization"), given.get("x-key")) != (password, "k")
            or "a=1" not in given["cookie"]
            or "b=2" not in given["cookie"]
        ):
            return Answer("", 401)
        script = f'<script src="{other.url}/s.js"></script>'
        return {"/": redirect("/home"), "/home": listing(range(3), script)}.get(asked.path) or product(1)

    server = serve(site)
    (tmp_path / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tb\t2\n")
    options = [
        "--cookie",
        "a=1",
        "--cookies",
        "cookies.txt",
        "--header",
        "X-Key: k",
        *["--browser"] * in_browser,
    ]
    done = cli("crawl", server.url.replace("//", f"//ann:{SECRET}@"), "-o", "run", *options, *QUICK)
    assert len(read_tsv(tmp_path / "run" / "assignments.tsv")) == 4
    assert SECRET not in done.stdout + done.stderr
    assert bool(abroad) is in_browser
    assert not {"authorization", "x-key"} & {name for asked in abroad for name in asked.headers}


def test_a_users_spider_gets_the_login_from_its_settings(serve, crawl):
    server = serve(Members())
    crawl(server, mode="guard", cookie=f"sid={SECRET}")
    assert distinct(server, r"/p/(\d+).*") == 30


def test_hubs_takes_a_login_and_says_when_it_lacks_one(serve, cli):
    site = Members()
    box = '<form action="/search"><input type="search" name="q"></form><p>oak pine</p>'
    site.shop = routed(
        {
            "/": page(box),
            r"/search\?q=(oak|pine)": lambda q: listing(range(len(q), 9)),
            "/search.*": page("No results"),
        }
    )
    server = serve(site)
    assert "--cookie" in cli("hubs", server.url, "-o", "m.json", *QUICK, status=2).stderr
    assert (
        "2 result pages from"
        in cli("hubs", server.url, "-o", "m.json", "--cookie", f"sid={SECRET}", *QUICK).stderr
    )


@pytest.mark.parametrize("wall", ["redirect", "form", "401"])
def test_a_missing_login_stops_the_run_and_gives_no_record(wall, serve, cli, tmp_path):
    done = cli("crawl", serve(Members(wall)).url, "-o", "run", "--records", *QUICK, status=2)
    assert "the login is missing or has expired" in done.stderr
    assert not (tmp_path / "run" / "records.jsonl").exists()
    assert "--cookie" in json.loads((tmp_path / "run" / "coverage.json").read_text())["doubts"][0]


@pytest.mark.parametrize(("wall", "lasts"), [("redirect", 0), ("redirect", 14), ("price", 0), ("price", 14)])
def test_an_expired_login_keeps_yesterdays_records_and_a_new_one_goes_on(wall, lasts, serve, cli, tmp_path):
    site = Members(wall)
    command = ["crawl", serve(site).url, "-o", "run", "--records", "--cookie", f"sid={SECRET}", *QUICK]
    cli(*command)
    yesterday = records_of(tmp_path / "run")
    site.requests_left = lasts
    assert "has expired" in cli(*command, status=2).stderr
    assert records_of(tmp_path / "run") == yesterday
    site.requests_left = 10**6
    cli(*command)
    assert sorted(record["price"] for record in records_of(tmp_path / "run")) == [n + 0.99 for n in range(30)]


def test_a_page_that_is_private_to_someone_else_does_not_stop_the_run(serve, cli, tmp_path):
    site = Members()
    inner = site.shop
    site.shop = lambda asked: redirect("/login") if asked.path in ("/p/17", "/p/18") else inner(asked)
    cli("crawl", serve(site).url, "-o", "run", "--records", "--cookie", f"sid={SECRET}", *QUICK)
    assert len(records_of(tmp_path / "run")) == 28
