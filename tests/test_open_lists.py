"""Lists in pages that go on where no link leads."""

import json

import pytest

import sitecluster
from sitecluster.addon.list_steps import _progress_in
from tests.conftest import QUICK
from tests.sites import count, links, note, page, product, prose

SIZE, ALL = 12, 40
SCRIPTED_PAGER = '<div class="pagination"><button onclick="turn()" {}>Next</button></div><script></script>'


def numbers_from(start):
    return range(start, min(start + SIZE, ALL))


def in_markup(start):
    pager = SCRIPTED_PAGER.format("disabled" * (start + SIZE >= ALL))
    menu = links((f"/about-{n}" for n in range(2 * SIZE)), "sections")
    return f"{menu}<main>{links(f'/p/{n}' for n in numbers_from(start))}{pager}</main>"


def in_state(**said):
    def listed(start):
        tiles = [{"goes": f"/p/{n}", "called": prose(n, 3)} for n in numbers_from(start)]
        state = {"user": None, "shelf": {"tiles": tiles, "about": {k: v(start) for k, v in said.items()}}}
        return f"<script>window.__INITIAL_STATE__ = {json.dumps(state)}</script>"

    return listed


def by_number(params):
    return SIZE * (int(params.get("page", 1)) - 1)


LISTS = {
    "a pager of buttons": (in_markup, by_number),
    "a total in the state": (in_state(total=lambda start: ALL), lambda params: int(params.get("offset", 0))),
    "a cursor in the state": (
        in_state(hasMore=lambda start: start + SIZE < ALL, mark=lambda start: f"m{start + SIZE}"),
        lambda params: int(params.get("mark", "m0")[1:]),
    ),
}


def crawl_shop(serve, cli, tmp_path, listed):
    def site(asked):
        if asked.path.startswith("/p/"):
            return product(int(asked.path[3:]))
        return page(f"<p>{prose(1, 90)}</p>{listed(asked.params)}") if asked.path == "/" else note(asked.path)

    server = serve(site)
    cli("crawl", server.url, "--target", server.url + "/p/1", "--records", "-o", "run", *QUICK)
    return sitecluster.Run.open(tmp_path / "run"), server


@pytest.mark.parametrize("kind", LISTS)
def test_a_list_is_read_to_its_end_by_trying(serve, cli, tmp_path, kind):
    listed, start_of = LISTS[kind]
    run, _ = crawl_shop(serve, cli, tmp_path, lambda params: listed(start_of(params)))
    assert (len(run.records()), run.coverage.doubts) == (ALL, [])


@pytest.mark.parametrize("kind", LISTS)
def test_a_list_that_no_try_goes_on_with_is_incomplete(serve, cli, tmp_path, kind):
    run, _ = crawl_shop(serve, cli, tmp_path, lambda params: LISTS[kind][0](0))
    assert (len(run.records()), run.coverage.status) == (SIZE, "incomplete")
    assert [doubt for doubt in run.coverage.doubts if f"and gave {SIZE}" in doubt]


def test_a_carousels_button_is_no_pager(serve, cli, tmp_path):
    listed = (
        links(f"/p/{n}" for n in range(SIZE))
        + '<div class="slides"><button>Next</button></div><script></script>'
    )
    run, server = crawl_shop(serve, cli, tmp_path, lambda params: listed)
    assert (run.coverage.status, count(server, r"/\?.*")) == ("complete", 0)


def test_an_api_request_of_an_earlier_release_keeps_its_count():
    progress = _progress_in({"count": 20, "total": 45, "last": [1, 2], "untried": [], "is_whole": True})
    assert (progress.count, progress.total) == (20, 45)


@pytest.mark.parametrize("recycles", [False, True])
def test_the_browser_keeps_the_rows_that_a_list_drops(serve, cli, tmp_path, chromium, recycles):
    rows = [[f"L-{n}", prose(n, 2), prose(-n, 3)] for n in range(120)]
    put = (
        "rows.children[at].innerHTML = cells"
        if recycles
        else "rows.children[at].outerHTML = `<tr>${cells}</tr>`"
    )
    script = f"""const all = {json.dumps(rows)};
        (box.onscroll = () => all.slice(Math.min(box.scrollTop / 30 | 0, 108)).slice(0, 12).forEach((row, at) => {{
            const cells = row.map(cell => `<td>${{cell}}</td>`).join(''); {put};
        }}))()"""
    table = f'<thead><tr><th>Licence<th>Firm<th>Holder</thead><tbody id="rows">{"<tr></tr>" * 12}</tbody>'
    tall = f'<div style="height:3600px"><table style="position:sticky;top:0">{table}</table></div>'
    html = f'<div id="box" style="height:300px;overflow:auto">{tall}</div>'
    url = (
        serve(lambda asked: page(f"{html}<script>{script}</script>") if asked.path == "/list" else None).url
        + "/list"
    )
    cli("crawl", url, "--target", url, "--rows", "--records", "--browser-always", "-o", "run", *QUICK)
    records = sitecluster.Run.open(tmp_path / "run").records()
    assert [[record[name] for name in ("licence", "firm", "holder")] for record in records] == rows


REGISTER = [[f"L-{n}", prose(n, 2), prose(-n - 1, 3)] for n in range(ALL)]
HEADINGS = "<tr><th>Licence<th>Firm<th>Holder</tr>"


def lines_of(rows):
    return "".join(f"<tr><td>{'<td>'.join(row)}</tr>" for row in rows)


def crawl_register(serve, cli, tmp_path, body, *options):
    url = serve(lambda asked: page(body) if asked.path == "/list" else None).url + "/list"
    cli("crawl", url, "--target", url, "--records", "-o", "run", *options, *QUICK)
    run = sitecluster.Run.open(tmp_path / "run")
    return [[record.get(name) for name in ("licence", "firm", "holder")] for record in run.records()], run


PAGERS = {
    "a button": "`<button onclick='show(${at + 1})' ${at == 3 ? 'disabled' : ''}>Next</button>`",
    "numbers alone": """[0, 1, 2, 3].map(n =>
        `<li class='${n == at ? "active" : ""}'><a href='#' onclick='show(${n})'>${n + 1}</a></li>`).join('')""",
}


@pytest.mark.parametrize("kind", PAGERS)
def test_the_browser_turns_the_pages_of_a_table_that_has_no_links(serve, cli, tmp_path, chromium, kind):
    pages = [lines_of(REGISTER[start : start + SIZE]) for start in range(0, ALL, SIZE)]
    script = f"""function show(at) {{
        rows.innerHTML = {json.dumps(pages)}[at]; pager.innerHTML = {PAGERS[kind]}; shown.textContent = at + 1;
    }} show(0)"""
    table = f'<table><thead>{HEADINGS}</thead><tbody id="rows"></tbody></table>'
    parts = ("Search", table, '<b id="shown"></b><ul class="pagination" id="pager"></ul>')
    body = f"<div>{''.join(f'<div class=part>{part}</div>' for part in parts)}</div><script>{script}</script>"
    rows, run = crawl_register(serve, cli, tmp_path, body, "--browser")
    assert (rows, run.coverage.status) == (REGISTER, "complete")


@pytest.mark.parametrize(
    "more",
    [
        '<div hx-get="/rows?page=2" hx-trigger="revealed"></div><script></script>',
        '<script>new Endless("table", {path: "/list/page/{{#}}"})</script>',
    ],
)
def test_rows_that_a_library_would_go_on_with_are_incomplete(serve, cli, tmp_path, more):
    rows, run = crawl_register(serve, cli, tmp_path, f"<table>{HEADINGS}{lines_of(REGISTER)}</table>{more}")
    assert (rows, run.coverage.status) == (REGISTER, "incomplete")
    assert "--browser" in run.coverage.doubts[0]


def test_an_example_that_gives_the_only_record_is_incomplete(serve, cli, tmp_path):
    body = f'<h1>Register</h1><p>{prose(1, 120)}</p><div id="grid"></div><script src="/grid.js"></script>'
    rows, run = crawl_register(serve, cli, tmp_path, body)
    assert (len(rows), run.coverage.status) == (1, "incomplete")


def by_roles(role, rows):
    cells = ("".join(f'<div role="{role}">{cell}</div>' for cell in row) for row in rows)
    return "<div>" + "".join(f'<div class="{role}s" role="row">{row}</div>' for row in cells) + "</div>"


@pytest.mark.parametrize(
    "grid",
    [
        f"<div><table><thead>{HEADINGS}</thead></table></div><div><table>{lines_of(REGISTER)}</table></div>",
        f'<div role="grid">{by_roles("columnheader", [["Licence", "Firm", "Holder"]])}{by_roles("gridcell", REGISTER)}</div>',
    ],
    ids=["headings in a table of their own", "roles"],
)
def test_a_grids_cells_go_by_their_headings(grid):
    records = sitecluster.extract([("https://firms.example/list", page(grid))])
    assert [[record[name] for name in ("licence", "firm", "holder")] for record in records] == REGISTER


def test_a_search_that_counts_more_than_it_links_is_paged_by_trying(serve, cli, tmp_path):
    form = '<form action="/find" role="search"><input type="search" name="q"><button>Search</button></form>'

    def site(asked):
        if asked.path == "/find" and "zq" not in asked.params.get("q", ""):
            found = links((f"/p/{n}", prose(n, 4)) for n in numbers_from(by_number(asked.params)))
            return page(f"{form}<p>{ALL} results</p>{found}")
        return (
            product(int(asked.path[3:])) if asked.path.startswith("/p/") else page(f"{form}<p>{prose(1)}</p>")
        )

    url = serve(site).url
    cli("crawl", url, "--target", url + "/p/1", "--search", "--records", "--no-sitemaps", "-o", "run", *QUICK)
    assert len(sitecluster.Run.open(tmp_path / "run").records()) == ALL
