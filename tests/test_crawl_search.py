"""Search in real crawls: the user's spider, the budget, the coverage and the browser."""

import json

import pytest

from sitecluster.demo.server import Answer
from tests.conftest import QUICK
from tests.registers import Register
from tests.sites import distinct, links, page, product


@pytest.mark.parametrize("spider", ["WithKwargs", "WithMeta"])
def test_a_spider_keeps_all_its_own_items_and_gains_the_results(serve, crawl, spider):
    register = Register(150, "q", "county")

    def site(asked):
        if asked.path == "/help":
            number = int(asked.params.get("page", 0))
            own = [(f"/p/{n}", "own") for n in range(number * 10, number * 10 + 10)]
            return page(links(own + [f"/help?page={number + 1}"] * (number < 9)))
        return register(asked)

    items = crawl(serve(site), spider, search=True).items
    assert sum(item["teaser"] == "own" for item in items) == 100
    assert len(items) == 150


def test_genspider_warns_that_its_spider_cannot_search(serve, cli):
    server = serve(Register(60, "q"))
    cli("crawl", server.url, "--target", server.url + "/p/3", "--search", "--records", "--out", "run", *QUICK)
    assert "sends no search" in cli("genspider", "run", "--out", "shop").stderr


def test_the_sites_own_count_is_in_the_coverage(serve, cli, tmp_path):
    server = serve(Register(300, "forced", cap=12))
    done = cli("crawl", server.url, "--out", "run", "--search", *QUICK)
    coverage = json.loads((tmp_path / "run" / "coverage.json").read_text())
    reached = distinct(server, "/p/.*")
    assert (coverage["reached"], coverage["reported"]) == (reached, 300) and reached < 300
    assert coverage["missed_at_most"] >= 300 - reached
    assert f"{reached} of the 300 results that the site reports" in done.stderr


def test_a_form_and_a_capped_list_far_from_the_start_are_harvested(serve, crawl):
    register = Register(120, "county")

    def site(asked):
        if asked.path == "/" or asked.path.startswith("/step/"):
            step = int(asked.path[6:] or 0)
            return page(register.form if step == 5 else links([f"/step/{step + 1}"]))
        return register(asked)

    run = crawl(serve(site), search=True)
    assert len(run.items) == 120
    assert "without search" not in run.log


def test_the_budget_counts_redirects(serve, cli):
    register = Register(300, "q")

    def site(asked):
        is_first = asked.path == "/find" and "again" not in asked.params
        return Answer("", 303, {"Location": asked.target + "&again=1"}) if is_first else register(asked)

    server = serve(site)
    cli("hubs", server.url, "-o", "model.json", "--budget", "11", *QUICK)
    assert len(server.log) == 11


LOADER = """<ul id="rows"></ul>%s<script>
let next = 0, busy = false;
async function load() {
  if (busy || next === null) return;
  busy = true;
  const answer = await (await fetch('/api/rows?from=' + next)).json();
  rows.innerHTML %s answer.rows.map(r => `<li style="height:200px"><a href="/p/${r.id}">${r.name}</a></li>`).join('');
  next = answer.next; busy = false;
}
fetch('/api/settings'); load(); %s
</script>"""
LISTS = {
    "scroll": LOADER
    % ("", "+=", "onscroll = () => innerHeight + scrollY > document.body.offsetHeight - 50 && load()"),
    "button that drops old rows": LOADER
    % ('<button id="more">Load more</button>', "=", "more.onclick = load"),
}


def scripted(home, size):
    def site(asked):
        start = int(asked.params.get("from", 0))
        rows = [{"id": n, "name": f"record {n}"} for n in range(start, start + 5)]
        data = (
            {"rows": rows, "next": start + 5 if start + 5 < size else None}
            if "rows" in asked.path
            else {"theme": "dark"}
        )
        if asked.path.startswith("/api"):
            return Answer(json.dumps(data), headers={"Content-Type": "application/json"})
        return (
            product(int(asked.path[3:]))
            if asked.path.startswith("/p/")
            else page(home)
            if asked.path == "/"
            else None
        )

    return site


@pytest.mark.parametrize("kind", LISTS)
def test_a_list_is_grown_to_its_end_and_its_endpoint_is_named(serve, crawl, chromium, kind):
    server = serve(scripted(LISTS[kind], 15))
    assert "add --browser" in crawl(server).log
    run = crawl(server, "LinksToP", browser=True, report=True)
    assert len(run.items) == 15
    report = (run.folder / "report.html").read_text()
    assert "/api/rows?from=0" in report and "/api/settings" not in report
    assert "add --browser" not in run.log


def test_a_list_that_outgrows_the_limit_is_a_doubt(serve, crawl, chromium):
    run = crawl(serve(scripted(LISTS["scroll"], 1000)), "LinksToP", browser=True, browser_rounds=2)
    assert len(run.items) == 15
    assert "Raise SITECLUSTER_BROWSER_ROUNDS" in run.log
