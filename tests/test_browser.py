"""The browser: when a page needs it, and what it gives."""

import json

import pytest

import sitecluster
from sitecluster.demo.server import Answer
from sitecluster.steering.policy.rendering import TRIALS, Rendering
from tests.conftest import QUICK
from tests.sites import count, links, note, page, product, prose, routed
from tests.test_json import as_json, thing, things


def test_what_scripts_add_to_every_kind_of_page_needs_no_browser():
    rendering, banner = Rendering({}), frozenset([1])
    plain, shell = rendering.kind_of(range(50), False), rendering.kind_of(range(100, 150), False)
    rendering.add_trial(plain, "/a", banner)
    assert rendering.needs_browser(plain)
    rendering.add_trial(shell, "/b", banner | {2})
    assert (rendering.needs_browser(plain), rendering.needs_browser(shell)) == (False, True)
    assert rendering.kind_of(range(2, 52), False) is plain


def test_a_saved_model_spares_all_trials_but_one():
    rendering = Rendering({})
    for number in range(TRIALS):
        rendering.add_trial(rendering.kind_of(range(50), False), f"/{number}", frozenset())
        rendering.note_form("/p/{int}", was_needed=True)
    again = Rendering(json.loads(json.dumps(rendering.as_json())))
    kind = again.kind_of(range(50), False)
    assert again.renders_at_once("/p/{int}") and not again.is_settled(kind)
    again.add_trial(kind, "/9", frozenset())
    assert again.is_settled(kind)


FILL = """fetch('/api' + location.pathname).then(r => r.json()).then(p => {
    document.title = p.title; root.innerHTML = `<h1>${p.title}</h1><p class="price">$${p.cost}0</p>` })"""
# Only a browser asks for it.
BEACON = "<script>fetch('/rendered' + location.pathname)</script>"


def partly_scripted():
    return routed(
        {
            "/": page(links([*(f"/p/{n}" for n in range(6)), *(f"/note/{n}" for n in range(12))])),
            r"/p/\d+": f'<html><head><title>Shop</title></head><body><div id="root"></div><script>{FILL}</script></body></html>',
            r"/api/p/(\d+)": lambda n: as_json(thing(n + 1)),
            r"/note/(\d+)": lambda n: note(n, BEACON),
        }
    )


def test_empty_shells_make_a_crawl_incomplete_and_give_no_record(serve, cli, tmp_path):
    server = serve(partly_scripted())
    said = cli(
        "crawl", server.url, "--target", server.url + "/p/1", "--records", "--out", "run", *QUICK
    ).stderr
    assert "Incomplete" in said and "add --browser" in said
    assert not (tmp_path / "run" / "records.jsonl").read_text()


def test_the_browser_renders_only_what_needs_it_and_the_model_remembers(serve, cli, tmp_path, chromium):
    server = serve(partly_scripted())
    options = ("--browser", "--mode", "guard", "--examples", "one.json", "--out", "run", *QUICK)
    (tmp_path / "one.json").write_text(json.dumps({"url": server.url + "/p/1", "price": "$2.50"}))
    cli("crawl", server.url, *options)
    assert sorted(own["price"] for own in sitecluster.Run.open(tmp_path / "run").records()) == [
        n + 1.5 for n in range(6)
    ]
    assert (count(server, "/rendered/.*"), count(server, r"/note/\d+") >= 12) == (TRIALS, True)
    server.log.clear()
    cli("crawl", server.url, *options)
    assert count(server, "/rendered/.*") == 1


def test_an_open_shadow_root_is_a_part_of_the_page(serve, cli, tmp_path, chromium):
    def course(n):
        fill = f"facts.attachShadow({{mode: 'open'}}).innerHTML = '<dl><dt>Room</dt><dd>{prose(n, 2)}</dd><dt>Tutor</dt><dd><slot></slot></dd></dl>'"
        return page(
            f'<h1>{prose(-n, 3)}</h1><p>{prose(n, 50)}</p><div id="facts">{prose((n, 1), 2)}</div><script>{fill}</script>'
        )

    server = serve(routed({"/": page(links(f"/c/{n}" for n in range(6))), r"/c/(\d+)": course}))
    cli(
        "crawl",
        server.url,
        "--target",
        server.url + "/c/1",
        "--browser",
        "--fields",
        "room,tutor",
        "-o",
        "run",
        *QUICK,
    )
    found = sorted((own["room"], own["tutor"]) for own in sitecluster.Run.open(tmp_path / "run").records())
    assert found == sorted((prose(n, 2), prose((n, 1), 2)) for n in range(6))


def test_the_browser_keeps_a_login_when_the_site_sets_another_cookie(serve, cli, chromium):
    site, cookies = partly_scripted(), []

    def setting(asked):
        if asked.path.startswith("/p/"):
            cookies.append(asked.headers.get("cookie", ""))
        answer = site(asked)
        is_a_page = isinstance(answer, str)
        return Answer(answer, headers={"Set-Cookie": "theme=dark; Path=/"}) if is_a_page else answer

    url = serve(setting).url
    cli("crawl", url, "--target", url + "/p/1", "--browser", "--cookie", "sid=k3y", "-o", "run", *QUICK)
    assert len(cookies) > 6 and all("sid=k3y" in sent for sent in cookies)


def test_browser_always_renders_plain_pages_too(serve, crawl, chromium):
    server = serve(
        routed({"/": page(links(f"/note/{n}" for n in range(5))), r"/note/(\d+)": lambda n: note(n, BEACON)})
    )
    crawl(server, browser_always=True)
    assert count(server, "/rendered/.*") == 5


SCROLLING = """<ul id="rows"></ul><button id="more">Load more</button><script src="/list.js"></script>"""
LOAD = """let at = 0;
more.onclick = async () => {
    const found = await (await fetch(['', 'feed'].join('/') + '?page=' + ++at, {headers: {'X-App': '1'}})).json();
    rows.innerHTML += found.map(r => `<li><a href="/p/${r.id}">${r.title}</a></li>`).join('');
};
more.click()"""


@pytest.mark.parametrize("answers_anyone", [True, False])
def test_an_api_that_the_browser_saw_is_paged_without_it_if_it_answers(serve, cli, chromium, answers_anyone):
    from_browser = []

    def site(asked):
        if asked.path != "/feed":
            script = Answer(LOAD, headers={"Content-Type": "text/javascript"})
            return routed({"/": page(SCROLLING), "/list.js": script, r"/p/(\d+)": product})(asked)
        from_browser.append("x-app" in asked.headers)
        return (
            as_json(things(10 * int(asked.params["page"]) - 10, 70))
            if answers_anyone or from_browser[-1]
            else as_json({}, 403)
        )

    server = serve(site)
    said = cli(
        "crawl", server.url, "--browser", "--target", server.url + "/p/1", "--out", "run", *QUICK
    ).stderr
    assert "Complete: 70 targets" in said
    assert (sum(from_browser) <= 4) == answers_anyone
