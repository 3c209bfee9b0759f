"""Real crawls that meet cut-off bodies, an unnamed sitemap, a folder that cannot be written, and a forgetful Redis."""

import json
import time
from collections import Counter

from sitecluster.demo.server import Answer
from tests.conftest import QUICK, wait_for
from tests.sites import catalogue, count, product


def read(path):
    return list(map(json.loads, path.read_text().splitlines()))


def account(folder):
    return json.loads((folder / "coverage.json").read_text())


def test_a_body_that_was_cut_off_is_fetched_again(serve, cli, tmp_path):
    asked = Counter()

    def cut_once(number):
        asked[number] += 1
        whole = product(number)
        return whole[: whole.index(".99")] if number in (23, 31) and asked[number] == 1 else whole

    server = serve(catalogue(40, routes={r"/p/(\d+)": cut_once}))
    cli("crawl", server.url, "--target", f"{server.url}/p/1", "--records", "-o", "run", *QUICK)
    assert sorted(record["price"] for record in read(tmp_path / "run/records.jsonl")) == [
        n + 0.99 for n in range(40)
    ]
    assert account(tmp_path / "run")["status"] == "complete"


def test_a_site_that_never_closes_its_tags_is_not_fetched_twice(serve, cli):
    whole = catalogue(40)
    server = serve(lambda asked: (answer := whole(asked)) and answer.removesuffix("</body></html>"))
    cli("crawl", server.url, "--target", f"{server.url}/p/1", "-o", "run", *QUICK)
    assert 40 <= count(server, r"/p/\d+") < 46


def test_a_focused_crawl_tries_the_usual_sitemap_and_shows_the_same_count_everywhere(serve, cli, tmp_path):
    def sitemap():
        entries = "".join(f"<url><loc>{server.url}/p/{number}</loc></url>" for number in range(40, 50))
        return Answer(f"<urlset>{entries}</urlset>", 200, {"Content-Type": "application/xml"})

    server = serve(catalogue(40, routes={"/sitemap.xml": sitemap}))
    said = cli("crawl", server.url, "--target", f"{server.url}/p/1", "--records", "-o", "run", *QUICK).stderr
    assert len(read(tmp_path / "run/records.jsonl")) == account(tmp_path / "run")["found"] == 50
    assert "Wrote 50 records" in said and "50 targets found" in said
    assert "50 targets found" in (tmp_path / "run/report.html").read_text()
    assert said.index("The first records have these columns") < said.index("pages fetched.")


def test_a_run_that_cannot_write_its_records_leaves_no_account_of_success(serve, crawl, tmp_path):
    server = serve(catalogue(20))
    settings = {"targets": [server.url + "/p/1"], "records": True, "dir": tmp_path / "job"}
    crawl(server, **settings)
    assert account(tmp_path / "job")["status"] == "complete"
    (tmp_path / "job/unrecorded.tsv").unlink()
    (tmp_path / "job/unrecorded.tsv").mkdir()
    crawl(server, clean=False, **settings)
    assert "could not be written" in account(tmp_path / "job")["doubts"][0]


def test_a_redis_that_went_back_in_time_is_noticed(serve, start, shared):
    whole = catalogue(150)
    server = serve(lambda asked: time.sleep(0.02) or whole(asked))
    run = start(server, targets=[server.url + "/p/1"], CONCURRENT_REQUESTS=2, **shared.settings)
    wait_for(lambda: len(server.log) > 20)
    shared.client.config_set("appendonly", "no")
    shared.client.save()
    wait_for(lambda: len(server.log) > 100)
    shared.process.kill()
    shared.process.wait()
    shared.start(appendonly="no")
    assert "older state" in " ".join(account(run.wait().folder)["doubts"])


def test_workers_on_redis_make_each_record_once(serve, start, shared):
    server = serve(catalogue(150))
    settings = {"targets": [server.url + "/p/1"], "records": True, **shared.settings}
    runs = [run.wait() for run in [start(server, **settings) for _ in range(2)]]
    last = max(runs, key=lambda run: run.stats.get("sitecluster/records", 0))
    assert sorted(record["price"] for record in read(last.folder / "records.jsonl")) == [
        n + 0.99 for n in range(150)
    ]
