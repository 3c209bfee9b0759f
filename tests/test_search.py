"""The deep web: finding the search, sampling hubs, and harvesting."""

import json
import random
import sqlite3
import subprocess
import sys
import urllib.request
from urllib.parse import parse_qsl

import pytest

from sitecluster import Model, cluster_hubs
from sitecluster.demo.server import Answer, Asked
from sitecluster.demo.shop import Shop
from sitecluster.errors import InputError
from sitecluster.inputs.keywords import read_keywords
from sitecluster.search.forms.searches import find_searches, read_opensearch
from sitecluster.search.harvest.words import words_of
from tests.conftest import QUICK, free_port, wait_for
from tests.sites import catalogue, count, distinct, links, page, product, prose

URL = "https://example.com/shop/"
GET_FORM = '<form action="/find"><input name="q"><button>Search</button></form>'
POST_FORM = '<form action="/find" method="post"><input type="hidden" name="csrf" value="t0k"><input type="search" name="q"></form>'
VOCABULARY = [prose(("word", n), 1) for n in range(900)]


def title(number):
    return " ".join(random.Random(number).choices(VOCABULARY, [1 / (rank + 3) for rank in range(900)], k=5))


def hidden_catalogue(records, form=GET_FORM, robots=""):
    """Only the search reaches its records: 10 results a page, 50 a query at most."""
    titles = [title(number) for number in range(records)]

    def site(asked):
        params = asked.params | dict(parse_qsl(asked.body.decode()))
        word, number = params.get("q", ""), int(params.get("page", 1))
        found = [n for n, text in enumerate(titles) if word in text.split()][:50]
        if asked.path == "/":
            return page(f"{form}<p>Popular subjects: {' '.join(VOCABULARY[20:26])}</p>{links(['/help'])}")
        if asked.path == "/api":
            return Answer(
                json.dumps([[n, titles[n]] for n in found]), headers={"Content-Type": "application/json"}
            )
        if asked.path == "/find" and (asked.method == "GET" or params.get("csrf") == "t0k"):
            results = links((f"/p/{n}", titles[n]) for n in found[number * 10 - 10 : number * 10])
            onward = links(
                [(f"/find?q={word}&page={number + 1}", "Next")] * (len(found) > number * 10), "pager"
            )
            return page(form + results + onward + links(["/help"]))
        if asked.path == "/robots.txt":
            return Answer(robots, headers={"Content-Type": "text/plain"})
        return product(int(asked.path[3:])) if asked.path.startswith("/p/") else page("<p>Help</p>")

    return site


SCRIPT_ONLY = """<div id="app"></div><script>
app.innerHTML = '<input placeholder="Search the catalogue"><ul id="found"></ul><button id="more" hidden>Next</button>';
let rows = [];
function show() {
  found.innerHTML = rows.splice(0, 10).map(([n, text]) => `<li><a href="/p/${n}">${text}</a></li>`).join('');
  more.hidden = !rows.length;
}
more.onclick = show;
app.firstChild.onkeydown = async event => {
  if (event.key === 'Enter') { rows = await (await fetch('/api?q=' + event.target.value)).json(); show(); }
};
</script>"""


@pytest.mark.parametrize(
    "form",
    [
        '<form method="post"><input name="user"><input type="password" name="q"></form>',
        '<form action="/newsletter"><input name="q" placeholder="Find our news in your inbox"><button>Subscribe</button></form>',
        '<form action="/search"><input type="text" name="email"></form>',
        '<form action="/basket/add" method="post"><input type="search" name="q"><button>Go</button></form>',
        '<form method="post"><input name="q"><textarea name="comment"></textarea><button>Search</button></form>',
        '<form method="post"><input name="s"><button>Send</button></form>',
        '<form action="javascript:find()"><input type="search" name="q"></form>',
    ],
)
def test_other_forms_are_never_taken_for_a_search(form):
    assert find_searches(page(form), URL, "utf-8") == []


def test_a_form_is_sent_as_a_browser_would_in_the_pages_charset():
    form = """<form id="f" action="find?old=1"><input name="q"><input name="off" value="1" disabled>
        <input type="hidden" name="in" value="böcker"></form><select form="f" name="by"><option value="date"></select>"""
    (search,) = find_searches(page(form), URL, "cp1252")
    assert search.query("é").url.partition("?")[0] == URL + "find"
    assert sorted(search.query("é").url.partition("?")[2].split("&")) == ["by=date", "in=b%F6cker", "q=%E9"]


def test_search_actions_and_opensearch_descriptions_are_read():
    action = {
        "potentialAction": {"@type": "SearchAction", "target": {"urlTemplate": "/s?k={search_term_string}"}}
    }
    (search,) = find_searches(
        page(f'<script type="application/ld+json">{json.dumps(action)}</script>'), URL, "utf-8"
    )
    assert search.query("a b").url == "https://example.com/s?k=a+b"
    description = b"""<OpenSearchDescription xmlns="http://a9.com/-/spec/opensearch/1.1/">
        <Url type="text/html" template="https://example.com/s/{searchTerms}?n={count?}"/></OpenSearchDescription>"""
    assert read_opensearch(description, URL).query("a b").url == "https://example.com/s/a%20b?n="


def test_words_are_found_with_or_without_spaces():
    assert words_of("Größe 42, поиск; 東京都の天気") >= {"größe", "поиск", "東京", "天気"}


@pytest.mark.parametrize(
    "saved",
    [
        "café\nred lamp\n".encode("cp1252"),
        '# mine\r\n\r\nKeyword;Volume\r\n café ;3\r\n"red lamp";1'.encode("utf-16"),
    ],
)
def test_a_keywords_file_is_read_as_people_save_it(tmp_path, saved):
    (tmp_path / "words").write_bytes(saved)
    assert read_keywords(tmp_path / "words") == ["café", "red lamp"]


@pytest.mark.parametrize("saved", ["", "\n\n"])
def test_an_empty_keywords_file_is_refused(tmp_path, saved):
    (tmp_path / "words").write_text(saved)
    with pytest.raises(InputError, match="has no words"):
        read_keywords(tmp_path / "words")


@pytest.mark.parametrize("method", ["default", "paper"])
def test_saved_hubs_give_a_model_of_the_results(method):
    shop = Shop()
    targets = [
        f"/search?q={word}" for word in ("oak", "lamp", "rug", "slim", "teak", "glass", "urban", "mirror")
    ]
    model = cluster_hubs(
        [("https://shop.example" + t, shop.answer(Asked(t))) for t in targets], method=method
    )
    entities = [template.id for template in model.templates if template.entity]
    assert model.classify("https://shop.example/product/unseen-thing-999").template in entities
    assert model.classify("https://shop.example/about").template not in entities
    assert method == "paper" or model.classify("https://shop.example/category/lamps").template not in entities


@pytest.mark.parametrize(
    "options", [(), ("--search-url", "/find?q={}"), ("--form", "form"), ("--keywords", "words.txt")]
)
def test_hubs_learns_the_entity_pattern_without_fetching_a_result(serve, cli, tmp_path, options):
    (tmp_path / "words.txt").write_text("\n".join(["nothing", *VOCABULARY[:9]]))
    site = hidden_catalogue(300, POST_FORM)
    server = serve(lambda asked: Answer("", 400) if len(server.log) == 6 else site(asked))
    done = cli("hubs", server.url, "-o", "model.json", *options, *QUICK)
    assert "of the results: /p/{int}" in done.stderr
    assert count(server, "/p/.*") == 0
    assert len(server.log) <= 51
    assert "/p/{int}" in cli("classify", "model.json", "-", input=server.url + "/p/77777").stdout


@pytest.mark.parametrize(
    ("site", "message"),
    [
        (catalogue(10), "found no search form"),
        (hidden_catalogue(0), "found nothing"),
        (hidden_catalogue(50, robots="User-agent: *\nDisallow: /find"), "robots.txt forbids the search"),
    ],
)
def test_a_search_that_cannot_be_used_is_explained_and_a_crawl_carries_on(serve, cli, site, message):
    server = serve(site)
    assert message in cli("hubs", server.url, "-o", "model.json", *QUICK, status=2).stderr
    done = cli("crawl", server.url, "--out", "run", "--search", *QUICK)
    assert message in done.stderr
    assert "pages fetched" in done.stderr


def test_a_crawl_with_search_harvests_a_catalogue_that_links_do_not_reach(serve, crawl):
    server = serve(hidden_catalogue(800))
    assert crawl(server, addon=False).items == []
    run = crawl(server, "Everything", search=True, targets=["auto"])
    assert distinct(server, "/p/.*") >= 760
    assert not any("/find" in item["url"] for item in run.items)
    assert count(server, "/find.*") < 800, "fewer queries than products"


def test_results_reach_a_crawlspider_through_its_rules(serve, crawl):
    assert len(crawl(serve(hidden_catalogue(100)), "Rules", search=True).items) >= 95


def test_hubs_finds_the_form_and_the_rows_of_a_live_datasette(cli, tmp_path):
    with sqlite3.connect(tmp_path / "library.db") as database:
        database.execute("CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT)")
        database.executemany("INSERT INTO books VALUES (?, ?)", [(n, title(n)) for n in range(1, 600)])
        database.execute(
            'CREATE VIRTUAL TABLE books_fts USING FTS5 (title, content="books", content_rowid="id")'
        )
        database.execute("INSERT INTO books_fts (rowid, title) SELECT id, title FROM books")
    url = f"http://127.0.0.1:{free_port()}"
    command = [sys.executable, "-m", "datasette", tmp_path / "library.db", "-p", url.rpartition(":")[2]]

    def is_up():
        try:
            return urllib.request.urlopen(url).status == 200
        except OSError:
            return False

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as datasette:
        try:
            wait_for(is_up)
            cli("hubs", url, "-o", "model.json", *QUICK)
        finally:
            datasette.terminate()
    entities = [template for template in Model.load(tmp_path / "model.json").templates if template.entity]
    assert [match.pattern for template in entities for match in template.patterns] == ["/library/books/{int}"]


def test_a_script_only_catalogue_is_harvested_through_the_browser(serve, crawl, chromium, tmp_path):
    (tmp_path / "words.txt").write_text("\n".join(VOCABULARY[:3]))
    server = serve(hidden_catalogue(40, SCRIPT_ONLY))
    run = crawl(server, search=True, browser=True, search_keywords=tmp_path / "words.txt")
    reachable = sum(bool(set(title(n).split()) & set(VOCABULARY[:3])) for n in range(40))
    assert len(run.items) == reachable > 10
    assert run.stats["playwright/page_count"] == run.stats["playwright/page_count/closed"]


def test_a_spider_that_uses_playwright_itself_works_with_the_add_on(serve, crawl, chromium):
    built = page(f"<script>document.body.innerHTML = `{links(['/p/1', '/p/2'])}`</script>")
    site = catalogue()
    server = serve(lambda asked: built if asked.path == "/" else site(asked))
    handlers = {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"}
    launch = {
        "executable_path": chromium,
        "args": ["--disable-background-networking", "--disable-component-update"],
    }
    run = crawl(
        server, "Rendering", mode="guard", DOWNLOAD_HANDLERS=handlers, PLAYWRIGHT_LAUNCH_OPTIONS=launch
    )
    assert len(run.items) == 2
    assert run.model.classify("/p/3").pattern == "/p/{int}"


def test_a_missing_browser_is_named_with_what_to_install(cli):
    done = cli(
        "crawl",
        "http://127.0.0.1:9/",
        "--out",
        "run",
        "--browser",
        "-s",
        "SITECLUSTER_BROWSER_PATH=nowhere",
        status=2,
    )
    assert "SITECLUSTER_BROWSER_PATH" in done.stderr


def test_results_that_fall_to_parse_and_give_no_item_are_warned_of(serve, crawl):
    run = crawl(serve(hidden_catalogue(40)), "LinksOnly", search=True, search_harvest=False)
    assert "name it in SITECLUSTER_SEARCH_CALLBACK" in run.log
    server = serve(hidden_catalogue(40))
    named = crawl(server, "LinksOnly", search=True, search_callback="product")
    assert len(named.items) == count(server, "/p/.*") > 20
    assert "name it in" not in named.log
