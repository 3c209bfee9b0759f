"""Parts of Scrapy that change what becomes of a request: fast stops, filters, handlers and limits."""

import gzip
import signal
import threading
import time

import pytest

from sitecluster.demo.server import Answer
from tests.conftest import QUICK, since_scrapy, wait_for
from tests.sites import catalogue, count, distinct, product


@since_scrapy(2, 20)
def test_a_second_ctrl_c_loses_no_page(serve, start, crawl, tmp_path):
    site, may_answer = catalogue(40, per_page=40), threading.Event()
    server = serve(lambda asked: ("/p/" not in asked.path or may_answer.wait(30)) and site(asked))
    stopped = start(server, dir=tmp_path / "job")
    wait_for(lambda: count(server, "/p/.*") >= 4)
    for word in ("Closing spider", "Spider closed"):
        stopped.process.send_signal(signal.SIGINT)
        wait_for(lambda word=word: word in stopped.log)
    stopped.wait()
    may_answer.set()
    assert len(crawl(server, dir=tmp_path / "job").items) == 40


@since_scrapy(2, 20)
@pytest.mark.parametrize("name", ["scrapy.dupefilters.DiskDupeFilter", "tests.spiders.PathOnlyDiskFilter"])
def test_a_filter_on_disk_stays_in_step_with_the_queue(serve, start, crawl, tmp_path, name):
    server = serve(catalogue(100, per_page=20))
    settings = {"DUPEFILTER_CLASS": name, "JOBDIR": "job", "JOBDIR_SYNC_EVERY": 1, "dir": tmp_path / "job"}
    killed = start(server, DOWNLOAD_DELAY=0.02, **settings)
    wait_for(lambda: count(server, "/p/.*") > 30)
    killed.kill()
    crawl(server, **settings)
    assert distinct(server, "/p/.*") == 100
    assert count(server, "/p/.*") < 140
    assert len(crawl(server, **settings).items) == 100


@since_scrapy(2, 20)
@pytest.mark.parametrize("meta", [{"download_handler": "other"}, {"skip_dupefilter_once": True}])
@pytest.mark.parametrize(
    "scheduler", [{}, {"SCHEDULER": "tests.spiders.OwnScheduler"}], ids=["ours", "wrapped"]
)
def test_a_second_request_that_scrapy_would_send_is_sent(serve, crawl, meta, scheduler):
    handlers = {"other": "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"}
    run = crawl(serve(catalogue(10)), "Again", AGAIN=meta, DOWNLOAD_HANDLERS_BY_NAME=handlers, **scheduler)
    assert len(run.items) == 20


@since_scrapy(2, 20)
def test_examples_that_wait_for_the_spider_do_not_hold_up_the_crawl(serve, crawl):
    server = serve(catalogue(10, routes={r"/p/(9\d\d)": lambda n: product(n, f"<!--{'x' * 300_000}-->")}))
    run = crawl(
        server, targets=[f"{server.url}/p/{n}" for n in range(900, 904)], RESPONSE_MAX_ACTIVE_SIZE=10**6
    )
    assert len(run.items) == 10
    assert "request_backout_seconds/response_max_active_size" not in run.stats


@since_scrapy(2, 20)
def test_a_response_that_a_middleware_drops_is_a_failed_page(serve, cli):
    twice = gzip.compress(gzip.compress(product(3).encode()))
    server = serve(catalogue(10, routes={"/p/3": Answer(twice, headers={"Content-Encoding": "gzip, gzip"})}))
    done = cli("crawl", server.url, "--out", "run", *QUICK)
    assert "Incomplete" in done.stdout + done.stderr


def test_a_header_of_one_request_is_not_lent_to_an_example_in_any_letter_case(serve, crawl):
    site, accepted = catalogue(10), {}
    server = serve(lambda asked: accepted.setdefault(asked.path, asked.headers["accept"]) and site(asked))
    crawl(server, "Carrying", CARRY={"headers": {"accept": "text/x-own"}}, targets=[server.url + "/p/77"])
    assert accepted["/"] == "text/x-own"
    assert "html" in accepted["/p/77"]


def test_a_robots_txt_that_gets_no_answer_forbids_every_page(serve, cli):
    site = catalogue(10)
    server = serve(lambda asked: time.sleep(2) if asked.path == "/robots.txt" else site(asked))
    settings = ("-s", "DOWNLOAD_TIMEOUT=0.3", "-s", "RETRY_TIMES=0")
    assert "robots.txt got no answer" in cli("crawl", server.url, "--out", "run", *settings, status=2).stderr
    assert set(server.log) == {"/robots.txt"}
