"""The Python API: in a script, in an event loop, in a callback and in a notebook."""

import asyncio
import os
import signal
import subprocess
import sys
from datetime import date
from time import sleep

import polars
import pytest
from jupyter_client.manager import start_new_kernel
from scrapy.http import HtmlResponse

import sitecluster
from sitecluster.demo.server import Answer
from tests.conftest import ENVIRONMENT, free_port, wait_for
from tests.shops import ChangingShop
from tests.sites import catalogue, count, listing, product, prose

FAST = {"AUTOTHROTTLE_ENABLED": False}
SITE = "https://shop.example"
PAGES = [(f"{SITE}/p/{n}", product(n)) for n in range(12)]


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", dict(ENVIRONMENT))
    monkeypatch.chdir(tmp_path)


def test_scrape_works_twice_and_inside_an_event_loop(serve):
    shop = ChangingShop(40)
    server = serve(shop)
    shop.home = server.url + "/"
    first = sitecluster.scrape(server.url, server.url + "/p/3", settings=FAST, refresh=True)
    assert (first.coverage.status, first.coverage.found, len(first.records())) == ("complete", 40, 40)
    assert first.model.classify(server.url + "/p/77").template == first.records()[0]["template"]
    changes = shop.age()

    async def again():
        return sitecluster.scrape(server.url, server.url + "/p/3", first.folder, FAST, refresh=True)

    run = asyncio.run(again())
    assert {(own["change"], own["url"]) for own in run.changes()} == changes
    prices = sorted(price + 0.99 for price in shop.prices.values())
    assert (
        sorted(run.to_arrow().to_pandas()["price"])
        == sorted(polars.from_arrow(run.to_arrow())["price"])
        == prices
    )


def test_examples_and_a_login_are_given_as_objects(serve):
    site = catalogue(20)
    server = serve(
        lambda asked: site(asked) if asked.headers.get("cookie") == "id=s3cret-value" else Answer("", 403)
    )
    example = {"url": server.url + "/p/3", "cost": 3.99}
    run = sitecluster.scrape(server.url, settings=FAST, examples=[example], cookie={"id": "s3cret-value"})
    assert sorted(own["cost"] for own in run.records()) == [n + 0.99 for n in range(20)]


def test_a_failure_is_an_error_that_names_its_cause(serve, tmp_path):
    with pytest.raises(ValueError, match="cannot fetch"):
        sitecluster.scrape(f"http://127.0.0.1:{free_port()}/", settings=FAST | {"RETRY_ENABLED": False})
    with pytest.raises(TypeError, match="no option 'max_page'"):
        sitecluster.scrape(SITE, max_page=3)
    with pytest.raises(ValueError, match="process of its own"):
        sitecluster.scrape(SITE, settings={"ITEM_PIPELINES": {lambda: None: 1}})
    with pytest.raises(ValueError, match="holds no crawl"):
        sitecluster.Run.open(tmp_path)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_a_script_that_is_stopped_leaves_a_crawl_that_resumes(serve, tmp_path, how):
    site = catalogue(60)
    server = serve(lambda asked: sleep(0.03) or site(asked))
    arguments = (server.url, server.url + "/p/3", "run", FAST | {"CONCURRENT_REQUESTS": 1})
    code = f"import signal, sitecluster; signal.signal(2, signal.default_int_handler); sitecluster.scrape(*{arguments!r})"
    script = subprocess.Popen([sys.executable, "-c", code], env=ENVIRONMENT, stderr=subprocess.DEVNULL)
    wait_for(lambda: count(server, "/p/.*") > 10)
    script.send_signal(how)
    script.wait()
    wait_for((tmp_path / "run" / "report.html").exists)
    assert sitecluster.Run.open("run").coverage.status == "incomplete"
    sleep(1)
    assert len(sitecluster.scrape(*arguments).records()) == 60
    assert count(server, "/p/.*") < 75


def test_a_run_without_records_extracts_them_from_its_pages(serve, crawl):
    run = sitecluster.Run.open(crawl(serve(catalogue(20)), keep_pages="all", targets=["/p/*"]).folder)
    assert sorted(own["price"] for own in run.records()) == [n + 0.99 for n in range(20)]
    with pytest.raises(ValueError, match="no refresh"):
        run.changes()


def test_days_are_dates_in_arrow():
    pages = [
        (url, html.replace("</table>", f"<tr><th>Built</th><td>{n + 13}/01/2026</td></tr></table>"))
        for n, (url, html) in enumerate(PAGES)
    ]
    assert min(sitecluster.extract(pages).to_arrow()["built"].to_pylist()) == date(2026, 1, 13)


def test_a_saved_wrapper_reads_a_response_and_no_page_of_another_kind(tmp_path):
    sitecluster.extract(PAGES).wrapper.save("shop.toml")
    wrapper = sitecluster.Wrapper.load(tmp_path / "shop.toml")
    (record,) = wrapper.extract(HtmlResponse(f"{SITE}/p/40", body=product(40), encoding="utf-8"))
    assert (record["name"], record["price"]) == (prose(("name", 40), 3), 40.99)
    assert (
        wrapper.extract(f"{SITE}/p/40", product(40).encode())
        == [record]
        == sitecluster.extract([(record["url"], product(40))], wrapper=wrapper)
    )
    assert wrapper.extract(f"{SITE}/list", listing(range(9))) == []
    assert wrapper.extract(HtmlResponse(f"{SITE}/p/40", 404, body=product(40), encoding="utf-8")) == []
    with pytest.raises(ValueError, match="fetches nothing"):
        wrapper.extract(f"{SITE}/p/40")


def test_a_notebook_shows_a_bar_and_a_table_in_which_a_sites_text_stays_text(serve, tmp_path):
    site = catalogue(20)
    server = serve(
        lambda asked: (site(asked) or "").replace("<p>", f"<p>{prose(asked.path, 1)} &lt;script&gt; ") or None
    )
    manager, client = start_new_kernel(env=ENVIRONMENT, cwd=str(tmp_path))
    shown = []
    try:
        code = f"import sitecluster\nsitecluster.scrape({server.url!r}, {server.url + '/p/3'!r}, settings={FAST!r})"
        reply = client.execute_interactive(code, timeout=120, output_hook=shown.append)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    *bars, table = filter(None, (own["content"].get("data", {}).get("text/html") for own in shown))
    assert "<progress" in bars[0]
    assert "Complete: 20 targets found" in table and "&lt;script&gt;" in table and "<script" not in table
