"""Crawls that are given fields and no target, of one site and of several."""

import json
from time import sleep

import sitecluster
from sitecluster.demo.server import Answer
from tests.boards import PLACES, Model, board, job, labelled, marked
from tests.conftest import QUICK, free_port, wait_for
from tests.sites import count, page, prose

FIELDS = "title,company,location"
JOBS = sorted(tuple(job(n).values()) for n in range(60))


def jobs_in(folder, server):
    records = sitecluster.Run.open(folder).records()
    return sorted(
        tuple(r[name] for name in FIELDS.split(",")) for r in records if r["url"].startswith(server.url)
    )


def test_many_sites_give_one_table_though_some_fail(serve, cli, tmp_path):
    first, second = serve(board(labelled)), serve(board(marked))
    failing = [serve(lambda asked: Answer("", 503)).url, f"http://127.0.0.1:{free_port()}"]
    (tmp_path / "sites.csv").write_text(
        "name;url\n" + "".join(f"x;{url}/\n" for url in (*failing, first.url, second.url))
    )
    said = cli(
        "crawl", "--sites", "sites.csv", "--fields", FIELDS, "-o", "run", *QUICK, "-s", "RETRY_TIMES=0"
    ).stderr
    assert jobs_in(tmp_path / "run", first) == JOBS
    assert jobs_in(tmp_path / "run", second) == [(title, company, None) for title, company, _ in JOBS]
    assert count(first, "/post/.*") < 250
    sites = {
        f"http://{name}": site for name, site in sitecluster.Run.open(tmp_path / "run").coverage.sites.items()
    }
    assert [(sites[url].found, sites[url].missing_fields) for url in (first.url, second.url)] == [
        (60, []),
        (60, ["location"]),
    ]
    assert [sites[url].status for url in failing] == ["incomplete"] * 2
    assert (
        "Not found: location." in said and "<td>location</td>" in (tmp_path / "run/report.html").read_text()
    )


def test_the_pages_that_a_field_links_to_are_not_taken_for_the_records(serve, cli, tmp_path):
    def firm(n):
        facts = f"<table><tr><th>Company</th><td>{prose(n, 2)}</td></tr><tr><th>Location</th><td>{prose(-n, 1)}</td></tr>"
        return page(f"<aside><h1>{prose(n, 3)}</h1>{facts}</table><em>{prose(n, 40)}</em></aside>")

    site = board(lambda n: marked(n).replace("</h1>", f'</h1><a href="/company/{n}">About</a>'), posts=0)
    server = serve(lambda asked: firm(int(asked.path[9:])) if "company" in asked.path else site(asked))
    cli("crawl", server.url + "/", "--fields", FIELDS, "-o", "run", *QUICK)
    assert jobs_in(tmp_path / "run", server) == [(title, company, None) for title, company, _ in JOBS]


def test_a_users_spider_finds_the_fields_through_a_kill(serve, start, crawl, tmp_path):
    site = board(labelled)
    server = serve(lambda asked: sleep(0.02) or site(asked))
    settings = {"fields": FIELDS, "dir": tmp_path / "job", "CONCURRENT_REQUESTS": 2}
    killed = start(server, **settings)
    wait_for(lambda: count(server, "/job/.*") > 40)
    killed.kill()
    assert jobs_in(crawl(server, **settings).folder, server) == JOBS
    assert count(server, "/post/.*") < 250


def test_two_workers_find_the_fields_on_a_list_of_sites(serve, start, shared, tmp_path):
    servers = [serve(board(labelled)), serve(board(lambda n: labelled(n, ("Location", "Company"))))]
    (tmp_path / "sites.txt").write_text(servers[1].url + "/")
    settings = {"fields": FIELDS, "sites": tmp_path / "sites.txt", "dir": tmp_path / "job", **shared.settings}
    for worker in [start(servers[0], **settings) for _ in range(2)]:
        worker.wait()
    swapped = [(title, location, company) for title, company, location in JOBS]
    assert [jobs_in(tmp_path / "job", server) for server in servers] == [JOBS, swapped]


def test_tomorrow_needs_no_model_and_finds_new_entities(serve, cli, tmp_path):
    sites, model = [board(marked, 20)], Model(location="|".join(PLACES))
    server, endpoint = serve(lambda asked: sites[-1](asked)), serve(model)
    command = ["crawl", server.url, "--fields", FIELDS, "--refresh", "-o", "run", *QUICK]
    cli(*command, "--llm", endpoint.url, "--llm-model", "large")
    sites.append(board(marked, 60))
    cli(*command, "--llm", endpoint.url, "--llm-model", "large")
    assert len(sitecluster.Run.open(tmp_path / "run").changes()) == 40
    cli(*command)
    assert jobs_in(tmp_path / "run", server) == JOBS and len(model.asked) == 1


def test_columns_are_seen_chosen_and_required(serve, cli, tmp_path):
    server = serve(board(labelled, posts=0))
    cli("crawl", server.url, "--target", server.url + "/job/1", "--records", "-o", "run", *QUICK)
    wrapper, requests = (tmp_path / "run/wrapper.toml").read_bytes(), len(server.log)
    columns = json.loads(cli("columns", "run", "--json").stdout)
    assert columns == sitecluster.Run.open(tmp_path / "run").columns()
    place = next(column for column in columns if column["label"] == "Location")
    assert place["default"] and place["fill"] == 1 and len(set(place["values"]) & set(PLACES)) == 3
    assert place["id"] in cli("columns", "run").stdout
    cli("extract", "run", "--fields", f"city={place['id']}", "-o", "cities.csv")
    assert (tmp_path / "cities.csv").read_text().count(",Porto") == 15
    assert ((tmp_path / "run/wrapper.toml").read_bytes(), len(server.log)) == (wrapper, requests)
    schema = {"properties": {"title": {}, "salary": {}}, "required": ["title", "salary"]}
    coverage = sitecluster.scrape(
        server.url, out=tmp_path / "run", fields=schema, settings={"AUTOTHROTTLE_ENABLED": 0}
    ).coverage
    assert (
        coverage.status == "incomplete"
        and "12 of the records lack the required field 'salary'" in coverage.doubts[0]
    )


def test_the_report_makes_the_option_of_the_ticked_columns(serve, cli, tmp_path, chromium):
    from playwright.sync_api import sync_playwright

    server = serve(board(labelled, posts=0))
    cli("crawl", server.url, "--target", server.url + "/job/1", "--records", "-o", "run", *QUICK)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.goto((tmp_path / "run/report.html").as_uri())
        tab.get_by_label("Take name").check()
        tab.locator("input[value=location]").fill("city; $(x)")
        option = tab.locator(".picker pre").inner_text()
    cli("extract", "run", *option.split(), "-o", "picked.csv")
    assert (tmp_path / "picked.csv").read_text().startswith("url,template,name,city_x_\n")
