"""Several workers on a real Redis."""

import threading
import time
from collections import Counter

import pytest

from tests.conftest import PASSWORD, wait_for
from tests.sites import catalogue, count, distinct


def gathering(site, shared, workers):
    """A site that answers only once all the workers have joined, and then takes its time."""

    def slow(asked):
        if asked.target == "/":
            wait_for(lambda: shared.client.zcard("follow:sitecluster:workers") >= workers)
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
    assert [target for target, times in Counter(server.log).items() if times > 1] == []
    if mode == "sample":
        assert 30 <= count(server, "/p/.*") < 50
    else:
        assert distinct(server, "/p/.*") == 150
        assert (count(server, "/note/.*") < 60) == (mode == "focus")
        assert all(run.items for run in runs)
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
    assert len(server.log) - len(set(server.log)) <= 30


def test_a_restart_of_redis_is_ridden_out_and_a_finished_crawl_starts_anew(serve, start, shared):
    server = serve(gathering(catalogue(100), shared, 1))
    run = start(server, skip=["/about"], **shared.settings)
    wait_for(lambda: len(server.log) > 30)
    shared.stop()
    wait_for(lambda: "Lost Redis" in run.log)
    shared.start()
    assert len(run.wait().items) == 100
    assert [row["url"] for row in run.rows("skipped")] == [server.url + "/about"]
    assert not any(value.startswith(b"\x80") for value in shared.client.hvals("follow:sitecluster:requests"))
    assert len(start(server, **shared.settings).wait().items) == 100
