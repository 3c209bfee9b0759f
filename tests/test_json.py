"""APIs, and the data of frameworks."""

import json

import pytest

import sitecluster
from sitecluster.demo.server import Answer
from sitecluster.page.embedded import script_data
from sitecluster.page.frameworks import decoded, of_frameworks
from sitecluster.page.html import parse_html
from sitecluster.page.json import objects_in
from sitecluster.page.paging.answers import Ask, ListPage
from sitecluster.page.paging.calls import Call, api_behind
from sitecluster.page.paging.progress import Progress
from sitecluster.page.scripted import loads_its_list
from tests.conftest import QUICK, ROOT
from tests.projects import RUFF, items_scraped_by, run_in
from tests.sites import count, links, page, product, prose, routed

API = "https://api.example/things"
ROWS = [{"id": 1}, {"id": 2}]


def as_json(value, status=200, **headers):
    return Answer(json.dumps(value), status, {"Content-Type": "application/json", **headers})


def asks_after(answer):
    (progress := Progress()).take(answer)
    return [ask for _, ask in progress.tries]


def thing(number):
    return {"id": number, "title": prose(("name", number), 3), "cost": number + 0.5}


@pytest.mark.parametrize(
    ("query", "value", "headers", "following"),
    [
        ("", {"results": ROWS, "next": "/things?p=2"}, {}, "?p=2"),
        ("", ROWS, {"Link": f'<{API}?page=9>; rel="last", <{API}?page=2>; rel="next"'}, "?page=2"),
        ("?page=3", ROWS, {}, "?page=4"),
        ("?offset=10&limit=2", {"data": ROWS}, {}, "?offset=12&limit=2"),
        ("?cursor=a", {"items": ROWS, "meta": {"next_cursor": "b"}}, {}, "?cursor=b"),
        ("", ROWS, {"X-Next-Cursor": "b"}, "?cursor=b"),
        ("", {"items": ROWS[:1], "total": 1}, {}, None),
        ("?page=1", {"items": ROWS, "has_more": False}, {}, None),
        ("?page=5", {"items": []}, {}, None),
    ],
)
def test_an_answer_says_how_to_ask_for_the_next(query, value, headers, following):
    asks = asks_after(ListPage(API + query, value, headers))
    assert [own.url for own in asks[:1]] == ([API + following] if following else [])


def test_a_post_is_repeated_only_as_the_page_sent_it():
    answer = {"data": {"things": {"edges": [{"node": own} for own in ROWS], "pageInfo": {"endCursor": "b"}}}}
    ask = asks_after(ListPage(API, answer, {}, '{"query": "q", "variables": {"after": "a"}}'))[0]
    assert json.loads(ask.body) == {"query": "q", "variables": {"after": "b"}}
    linked = {
        "features": ROWS,
        "links": [{"rel": "next", "href": API, "method": "POST", "body": {"token": "b"}}],
    }
    assert {own.body for own in asks_after(ListPage(API, linked, {}))} == {None}


@pytest.mark.parametrize(("second", "is_found"), [("?page=2", True), ("?signed=f00", False)])
def test_the_browser_hands_over_a_list_only_if_its_next_call_was_foreseen(second, is_found):
    calls = [Call(Ask(API + query), [{"slug": "red"}, {"slug": "blue"}], {}) for query in ("?page=1", second)]
    found = api_behind(calls, ["https://a.example/p/red/", "https://a.example/p/blue/"])
    assert (found and (found["before"], found["key"], found["after"])) == (
        ("https://a.example/p/", "slug", "/") if is_found else None
    )


def test_nuxts_payload_is_read_with_its_references():
    assert decoded([["Reactive", 1], {"data": 2}, {"name": 3, "tags": 4}, "Lamp", [3]]) == {
        "data": {"name": "Lamp", "tags": ["Lamp"]}
    }


@pytest.mark.parametrize(
    ("code", "data"),
    [
        (
            'window.__NUXT__=(function(a,b){return {data:[{name:a,"on sale":b,rate:.5,was:void 0}]}}("a \\x3C b",true));',
            {"__NUXT__": {"data": [{"name": "a < b", "on sale": True, "rate": "0.5", "was": None}]}},
        ),
        (
            'kit.start(app,{data: [null,(function(a,b){a.id=7;a.tags=b;a.me=a;b[0]="x";return {all:[a],one:a}}({},Array(1)))]})',
            {"sveltekit": [None, {"all": [own := {"id": 7, "tags": ["x"], "me": None}], "one": own}]},
        ),
        ("window.__NUXT__=(function(a){for(;;){}}(1));", {"__NUXT__": {}}),
    ],
)
def test_data_that_is_written_as_a_function_call_is_read_and_not_run(code, data):
    found = script_data(parse_html(page(f"<script>{code}</script>")))
    assert {name: found.get(name) or {} for name in data} == data


FLIGHT = '1a:T4,long5:["$","$L7",null,{"maker":{"name":"Acme"},"p":{"a":"$$5","b":"$D2024-03-10","c":"$1a","d":"$5:props:maker","e":"$undefined"}}]\n'
STREAM = '[{"_1":2},"p",{"_3":4,"_5":6},"a",["D",0],"b",["S",1,3]]\n'


@pytest.mark.parametrize(
    ("html", "thing"),
    [
        (
            f"<script>self.__next_f.push([1,{json.dumps(FLIGHT)}])</script>",
            {"a": "$5", "b": "2024-03-10", "c": "long", "d": {"name": "Acme"}, "e": None},
        ),
        (
            f"<script>window.__reactRouterContext.streamController.enqueue({json.dumps(STREAM)});</script>",
            {"a": "1970-01-01T00:00:00+00:00", "b": ["p", "a"]},
        ),
        (
            """<astro-island props='{"p":[0,{"a":[1,[[0,7]]],"b":[0]}]}'></astro-island>""",
            {"a": [7], "b": None},
        ),
        (
            '<script type="application/json" id="__NUXT_DATA__">[{"data":1},{"a":2,"b":4},["Set",3,3],"x",["null","k",3]]</script>',
            {"a": ["x", "x"], "b": {"k": "x"}},
        ),
        (
            '<script>kit.start(app, {data: [{a:null,b:false,c:new Date(0),d:new Map([["s",1]]),e:12n}]})</script>',
            {"a": None, "b": False, "c": "1970-01-01T00:00:00+00:00", "d": {"s": 1}, "e": 12},
        ),
        ('<script id="ng-state" type="application/json">{"123":{"b":{"a":1},"s":200}}</script>', {"a": 1}),
    ],
    ids=["flight", "router", "astro", "nuxt", "sveltekit", "angular"],
)
def test_a_frameworks_data_has_plain_values(html, thing):
    assert thing in list(objects_in(of_frameworks(script_data(parse_html(page(html))))))


def things(start, size=45):
    return list(map(thing, range(start, min(start + 10, size))))


def scrolling():
    starts = iter(range(0, 100, 10))
    return lambda asked: as_json({"scroll_id": "same", "total": 45, "hits": things(next(starts))})


APIS = {
    "a page that must be guessed": lambda: (
        lambda asked: as_json(things(10 * int(asked.params.get("page", 1)) - 10))
    ),
    "an offset that must be guessed": lambda: (
        lambda asked: as_json({"total": 45, "items": things(int(asked.params.get("offset", 0)))})
    ),
    "pages that count from 0": lambda: lambda asked: as_json(things(10 * int(asked.params.get("page", 0)))),
    "a cursor that stays the same": scrolling,
}


@pytest.mark.parametrize("kind", APIS)
def test_an_apis_address_gives_its_records(serve, cli, tmp_path, kind):
    api = APIS[kind]()
    server = serve(lambda asked: api(asked) if asked.path == "/api" else None)
    cli("crawl", server.url + "/api", "--records", "--out", "run", *QUICK)
    run = sitecluster.Run.open(tmp_path / "run")
    assert sorted((own["id"], own["cost"]) for own in run.records()) == [(n, n + 0.5) for n in range(45)]
    assert run.coverage.status == "complete" and len(server.log) <= 10
    said = cli("genspider", "run", "--out", "project").stderr
    if api.__qualname__.startswith("scrolling"):
        assert "reads only the first page" in said
        return
    run_in(tmp_path / "project", *RUFF)
    run_in(tmp_path / "project", "pytest", "-q")
    assert items_scraped_by(tmp_path / "project") == list(map(thing, range(45)))


@pytest.mark.parametrize(
    "body", ["[" * 100_000 + "]" * 100_000, '{"a": "' + "x" * (33 << 20) + '"}'], ids=["deep", "huge"]
)
def test_json_past_a_limit_is_named_in_the_account(serve, cli, body):
    server = serve(routed({"/api": Answer(body, headers={"Content-Type": "application/json"})}))
    said = cli("crawl", server.url + "/api", "--records", "--out", "run", *QUICK).stderr
    assert "Incomplete" in said and "nested too deep" in said


def test_an_api_that_stops_short_of_its_total_is_incomplete(serve, cli):
    site = routed(
        {
            "/api": as_json({"total": 45, "items": things(0), "next": "/api?p=2"}),
            r"/api\?.*": as_json({}, 403),
        }
    )
    said = cli("crawl", serve(site).url + "/api", "--records", "--out", "run", *QUICK).stderr
    assert "Incomplete: 10 rows found" in said and "has 45 records, and gave 10" in said


def test_a_button_that_names_its_api_is_followed_without_a_browser(serve, cli, tmp_path):
    def more(at):
        return as_json({"items": [{"url": f"/p/{own['id']}"} for own in things(10 * at - 10)]})

    home = page(
        links(f"/p/{n}" for n in range(10))
        + '<button data-url="/api/list?page=2">Load more</button><script src="/a.js"></script>'
    )
    server = serve(routed({"/": home, r"/api/list\?page=(\d+)": more, r"/p/(\d+)": product}))
    cli("crawl", server.url, "--target", server.url + "/p/1", "--records", "--out", "run", *QUICK)
    run = sitecluster.Run.open(tmp_path / "run")
    assert (len(run.records()), run.coverage.status) == (45, "complete")
    cli("genspider", "run", "--out", "project")
    run_in(tmp_path / "project", *RUFF)
    assert sorted(own["price"] for own in items_scraped_by(tmp_path / "project")) == [
        n + 0.99 for n in range(45)
    ]


@pytest.mark.parametrize("form", ["/shop/{}", "{}"])
def test_a_list_in_a_pages_state_is_followed_whatever_its_keys(serve, cli, tmp_path, form):
    state = {"shelf": {"tiles": [{"goes": form.format(f"thing-{n}"), "tint": "dark-red"} for n in range(30)]}}
    home = page(f"<p>{prose(1, 90)}</p><script>window.__INITIAL_STATE__ = {json.dumps(state)}</script>")
    server = serve(routed({"/": home, r"/shop/thing-(\d+)": product}))
    cli("crawl", server.url, "--target", server.url + "/shop/thing-1", "--records", "-o", "run", *QUICK)
    assert (len(sitecluster.Run.open(tmp_path / "run").records()), count(server, ".*dark-red")) == (30, 0)


def test_a_site_that_nextjs_built_gives_whole_records_without_a_browser(serve, cli, tmp_path):
    def exported(asked):
        path = ROOT / "tests" / "nextjs" / "export" / asked.path.strip("/") / "index.html"
        return path.read_text() if path.is_file() else None

    server = serve(exported)
    cli(
        "crawl",
        server.url,
        "--target",
        server.url + "/product/cedar-box/",
        "--records",
        "--out",
        "run",
        *QUICK,
    )
    records = sitecluster.Run.open(tmp_path / "run").records()
    assert sorted((own["sku"], own["price"], own["priceCurrency"], own["inStock"]) for own in records) == [
        (f"WD-{101 + at}", 19.5 + 7 * at, "EUR", at % 4 > 0) for at in range(10)
    ]


def test_an_apis_answers_are_read_from_a_har_file(cli, tmp_path):
    content = [
        {"mimeType": "application/json", "text": json.dumps({"items": things(start)})} for start in (0, 10)
    ]
    entries = [
        {"request": {"url": f"{API}?page={at}"}, "response": {"status": 200, "content": own}}
        for at, own in enumerate(content)
    ]
    (tmp_path / "saved.har").write_text(json.dumps({"log": {"entries": entries}}))
    cli("extract", "saved.har", "--out", "things.jsonl")
    assert sorted(
        json.loads(line)["id"] for line in (tmp_path / "things.jsonl").read_text().splitlines()
    ) == list(range(20))


@pytest.mark.parametrize(
    ("html", "is_growing"),
    [
        ("<button>Load more</button>", True),
        ("<button>More products</button>", True),
        ("<script>addEventListener('scroll', () => fetch('/more'))</script>", True),
        ("<script>$.ajax('/cart').done(() => $('body').animate({scrollTop: 0}))</script>", False),
        ("<a>More info</a>", False),
        ('<ul class="pager"><li><a data-page="2">2</a></li></ul>', True),
        ('<ul class="pager"><li tabindex="0"><a rel="nofollow">2</a></li></ul>', True),
        ('<ul class="pager"><li><a title="Page 2">2</a></li></ul>', False),
        ("<button>Show more filters</button>" + links(f"/p/{n}" for n in range(20)), False),
        ("<nav><button>More</button></nav>", False),
    ],
)
def test_only_a_lists_own_button_hints_at_more_entries(html, is_growing):
    assert loads_its_list(parse_html(page(f"<p>{prose(1, 90)}</p>{html}"))) is is_growing


@pytest.mark.parametrize("is_a_view", [True, False])
def test_an_api_that_shows_its_answers_to_a_browser_is_read_as_json(serve, cli, tmp_path, is_a_view):
    def site(asked):
        at = int(asked.params.get("page", 1))
        value = {"next": f"/things?page={at + 1}" if at < 5 else None, "results": things(10 * at - 10)}
        if "text/html" in asked.headers["accept"]:
            return page(f"<h1>Things</h1><pre><b>HTTP 200 OK</b>\n\n{json.dumps(value, indent=1)}</pre>")
        return as_json(value if is_a_view else {"topic": "A page that only quotes some JSON"})

    server = serve(site)
    cli("crawl", server.url + "/things", "--out", "run", "--records", "--no-sitemaps", *QUICK)
    records = sitecluster.Run.open(tmp_path / "run").records()
    assert [record.get("id") for record in records] == (
        list(range(45)) if is_a_view else [None] * len(records)
    )
    assert "topic" not in str(records)
