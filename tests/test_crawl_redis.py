"""Several workers on a real Redis."""

import json
import threading
import time
from functools import cache

import pytest

from tests.conftest import OVERWRITE, PASSWORD, wait_for
from tests.sites import catalogue, count, distinct, product


def gathering(site, shared, workers):
    """A site that answers only once all the workers have joined, and then takes its time."""

    # The last worker may recheck the start page when the others have left.
    @cache
    def gather():
        wait_for(lambda: shared.client.zcard("follow:sitecluster:workers") >= workers)

    def slow(asked):
        if asked.target == "/":
            gather()
        time.sleep(0.05)
        return site(asked)

    return slow


@pytest.mark.parametrize("mode", ["observe", "guard", "focus", "sample"])
def test_workers_share_the_crawl_in_every_mode(serve, start, shared, cli, mode):
    server = serve(gathering(catalogue(150, notes=1, per_page=50), shared, 2))
    settings = {
        "mode": mode,
        "keep_pages": 10,
        "targets": [server.url + "/p/70"] * (mode == "focus"),
        **shared.settings,
    }
    runs = [run.wait() for run in [start(server, CONCURRENT_REQUESTS=4, **settings) for _ in range(2)]]
    assert len(server.log) - len(set(server.log)) <= sum(
        run.stats.get("sitecluster/rechecks", 0) for run in runs
    )
    if mode == "sample":
        assert 30 <= count(server, "/p/.*") < 50
    else:
        assert distinct(server, "/p/.*") == 150
        assert (count(server, "/note/.*") < 100) == (mode == "focus")
        assert all(run.items for run in runs)
    if mode == "focus":
        assert {run.stats["sitecluster/coverage/found"] for run in runs} == {150}
        assert {run.stats["sitecluster/coverage/status"] for run in runs} == {"pruned"}
    assert len({run.model.classify("/p/1").template for run in runs}) == 1
    assert not any(PASSWORD in run.log for run in runs)
    assert all(key.startswith(b"follow:sitecluster:") for key in shared.client.scan_iter())
    assert "verdict:  fetched" in cli("explain", runs[0].folder, "/about").stdout
    assert "/p/{int}" in cli("export", runs[1].folder, "--out", "data").stdout
    cli("report", runs[0].folder, "-o", "report.html")


def test_a_killed_workers_requests_return_and_a_late_worker_joins(serve, start, shared):
    site, joined = gathering(catalogue(300, per_page=50), shared, 2), threading.Event()
    server = serve(lambda asked: (len(server.log) < 150 or joined.wait(60)) and site(asked))
    doomed, survivor = (
        start(server, mode="guard", CONCURRENT_REQUESTS=4, **shared.settings) for _ in range(2)
    )
    wait_for(lambda: len(server.log) > 60)
    doomed.kill()
    late = start(server, mode="guard", CONCURRENT_REQUESTS=4, **shared.settings)
    wait_for(lambda: "Resuming the shared crawl" in late.log)
    joined.set()
    assert len(survivor.wait().rows("assignments")) == 308
    late.wait()
    assert distinct(server, "/p/.*") == 300
    assert len(server.log) - len(set(server.log)) <= 50


def test_a_restart_of_redis_is_ridden_out_and_a_finished_crawl_starts_anew(serve, start, shared):
    server = serve(gathering(catalogue(100), shared, 1))
    run = start(server, "Ticking", skip=["/about"], **shared.settings)
    wait_for(lambda: len(server.log) > 30)
    shared.stop()
    wait_for(lambda: "Lost Redis" in run.log)
    time.sleep(1.5)
    shared.start()
    assert len(run.wait().items) == 100
    assert run.stats["own/longest_stall"] < 1
    assert [row["url"] for row in run.rows("skipped")] == [server.url + "/about"]
    assert not any(value.startswith(b"\x80") for value in shared.client.hvals("follow:sitecluster:requests"))
    again = start(server, SCHEDULER_PERSIST=True, **shared.settings).wait()
    assert len(again.items) == 100
    assert "crawling again from the start, although SCHEDULER_PERSIST" in again.log


def test_a_subclass_of_the_dupefilter_keeps_its_seen_set_for_the_next_run(serve, crawl, shared):
    server = serve(catalogue(100))
    settings = shared.settings | {"DUPEFILTER_CLASS": "tests.plugin_spiders.OwnRedisFilter"}
    first = crawl(server, CLOSESPIDER_PAGECOUNT=30, **settings)
    assert shared.client.scard("follow:dupefilter") > 30
    assert len(first.items + crawl(server, **settings).items) == 100


def test_a_redis_spider_takes_new_seeds_while_another_worker_is_busy(serve, start, shared):
    taken = threading.Event()
    server = serve(lambda asked: (asked.target != "/p/1" or taken.wait(60)) and product(int(asked.path[3:])))
    settings = {"MAX_IDLE_TIME_BEFORE_CLOSE": 600, **shared.settings}
    shared.client.rpush("seeded:start_urls", json.dumps({"url": server.url + "/p/1"}))
    start(server, "tests.plugin_spiders.Seeded", **settings)
    wait_for(lambda: server.log)
    shared.client.rpush("seeded:start_urls", json.dumps({"url": server.url + "/p/2"}))
    start(server, "tests.plugin_spiders.Seeded", **settings)
    wait_for(lambda: "/p/2" in server.log, 30)
    taken.set()


def test_a_queue_key_names_the_job_and_the_client_class_reaches_the_commands(serve, crawl, shared, cli):
    own = {
        "SCHEDULER_QUEUE_KEY": "blue:%(spider)s",
        "REDIS_PARAMS": {"redis_cls": "tests.plugin_spiders.Telling"},
    }
    run = crawl(serve(catalogue(10)), **own, **shared.settings)
    assert all(key.startswith(b"blue:follow:") for key in shared.client.scan_iter())
    assert "a client of our own" in cli("explain", run.folder, "/about").stderr


def test_a_job_that_scrapy_redis_persisted_is_taken_over(serve, crawl, shared):
    server = serve(catalogue(100))
    settings = {name: value for name, value in shared.settings.items() if name.isupper()} | {
        "SCHEDULER_PERSIST": True
    }
    first = crawl(server, addon=False, clean=False, CLOSESPIDER_PAGECOUNT=30, **settings)
    second = crawl(server, **settings)
    assert "Took over" in second.log
    assert len(first.items + second.items) == 100


@pytest.mark.parametrize("evicted", ["links", "requests", "seen", "lane:*"])
def test_evicted_keys_stop_the_crawl_with_the_cause(serve, start, shared, evicted):
    server = serve(gathering(catalogue(200, per_page=200), shared, 1))
    run = start(server, CONCURRENT_REQUESTS=2, **shared.settings)
    wait_for(lambda: len(server.log) > 30)
    shared.client.delete(*shared.client.keys(f"follow:sitecluster:{evicted}"))
    assert "maxmemory-policy" in run.wait().log
    assert run.stats["finish_reason"] == "sitecluster_state_failed"


def test_a_restarted_worker_spares_its_feed_while_others_work(serve, start, shared, tmp_path):
    server = serve(gathering(catalogue(200, per_page=50), shared, 2))

    def worker(name):
        feeds = {str(tmp_path / f"{name}.jsonl"): {"format": "jsonlines", **OVERWRITE}}
        return start(server, FEEDS=feeds, CONCURRENT_REQUESTS=1, **shared.settings)

    doomed, survivor = worker("a"), worker("b")
    wait_for(lambda: len(server.log) > 40)
    doomed.kill()
    worker("a").wait()
    survivor.wait()
    assert len({line for path in tmp_path.glob("*.jsonl") for line in path.read_text().splitlines()}) == 200
