"""Kills, pauses and trouble with the state lose nothing."""

import os
import random
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.conftest import ENVIRONMENT, OVERWRITE, QUICK, wait_for
from tests.sites import catalogue, count, distinct, links, note, page, routed
from tests.test_crawl_focus import members_only


def read_proc(name):
    """Empty if its process or thread has ended, as one may at any moment."""
    try:
        return Path("/proc", name).read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def learners_of(process):
    """Python starts other children too, such as `uname`."""
    threads = os.listdir(f"/proc/{process.pid}/task")
    pids = " ".join(read_proc(f"{process.pid}/task/{thread}/children") for thread in threads).split()
    # Until a child has started its program, it shows the fork server's command, which names that module too.
    return [
        int(pid) for pid in pids if "-m\0sitecluster.learn.learner_process" in read_proc(f"{pid}/cmdline")
    ]


def is_alive(pid):
    return read_proc(f"{pid}/stat").rpartition(")")[2].split()[:1] not in ([], ["Z"])


@pytest.mark.parametrize(
    "mode", [{}, {"mode": "guard"}, {"targets": ["/p/*"]}], ids=["observe", "guard", "focus"]
)
def test_seeded_kills_lose_no_page_and_no_item(serve, start, tmp_path, mode):
    server = serve(catalogue(600, per_page=30))
    # The early kills fall among the first reclusterings.
    points = [2, 7, *sorted(random.Random(str(mode)).sample(range(20, 600), 4))]
    mode = mode | {"FEEDS": {str(tmp_path / "items.jsonl"): {"format": "jsonlines"}}}
    for point in points:
        run = start(server, dir=tmp_path / "job", **mode)
        before = len(server.log)
        wait_for(lambda: len(server.log) > max(point, before) or run.process.poll() is not None)  # noqa: B023
        children = learners_of(run.process) if run.process.poll() is None else []
        run.kill()
        wait_for(lambda: not any(map(is_alive, children)), 20)  # noqa: B023
    run = start(server, dir=tmp_path / "job", **mode).wait()
    assert distinct(server, r"/p/\d+") == 600
    assert len(server.log) - len(set(server.log)) <= 50 * len(points)
    assert len(run.rows("assignments")) == 622
    assert len(set((tmp_path / "items.jsonl").read_text().splitlines())) == 600
    assert "Resuming" in run.log


def test_a_sample_is_completed_after_a_kill(serve, start, tmp_path):
    server = serve(catalogue(600, per_page=30))
    settings = {"dir": tmp_path / "job", "mode": "sample", "per_template": 200}
    run = start(server, **settings)
    wait_for(lambda: count(server, "/p/.*") > 80)
    run.kill()
    rows = start(server, **settings).wait().rows("assignments")
    assert 200 <= sum("/p/" in row["url"] for row in rows) < 300


def test_a_job_that_plain_scrapy_paused_is_taken_over(serve, crawl, tmp_path):
    server = serve(catalogue(100, notes=1, per_page=100))
    job = {"JOBDIR": tmp_path / "job", "dir": None, "CONCURRENT_REQUESTS": 2}
    first = crawl(server, addon=False, CLOSESPIDER_PAGECOUNT=30, **job)
    notes = count(server, "/note/.*")
    second = crawl(server, skip=["/note/*"], **job)
    assert "Took over" in second.log
    assert len(first.items) + len(second.items) == count(server, "/p/.*") == 100
    assert count(server, "/note/.*") == notes
    assert len(crawl(server, **job).items) == 100


def test_ids_and_verdicts_survive_a_pause(serve, crawl, tmp_path):
    server = serve(catalogue(200, notes=2))
    first = crawl(server, dir=tmp_path / "job", targets=["/p/*"], CLOSESPIDER_PAGECOUNT=120)
    product_id = first.model.classify("/p/1").template
    second = crawl(server, dir=tmp_path / "job", targets=["/p/*"])
    assert second.model.classify("/p/1").template == product_id
    assert len(first.items + second.items) == 200
    assert count(server, "/note/.*") < 80
    assert stat.S_IMODE((tmp_path / "job" / "state.sqlite").stat().st_mode) == 0o600


def test_a_resumed_crawl_logs_in_first(serve, crawl, tmp_path):
    server = serve(members_only(catalogue(100)))
    first = crawl(server, "Login", dir=tmp_path / "job", CLOSESPIDER_PAGECOUNT=30)
    server.log.clear()
    second = crawl(server, "Login", dir=tmp_path / "job")
    assert server.log[:3] == ["/login", "POST /login", "/"]
    assert len(first.items) + len(second.items) == 100


def test_pages_behind_a_new_login_wall_are_not_marked_done(serve, crawl, tmp_path):
    site = catalogue(100)
    server = serve(site)
    items = crawl(server, dir=tmp_path / "job", CLOSESPIDER_PAGECOUNT=30).items
    server.site = members_only(site)
    walled = crawl(server, dir=tmp_path / "job")
    assert "A login wall answered" in walled.log
    assert not any("login" in row["url"] for row in walled.rows("assignments"))
    server.site = site
    assert len(items + crawl(server, dir=tmp_path / "job").items) == 100


def test_a_request_that_could_not_be_serialised_is_listed_after_a_pause(serve, crawl, tmp_path):
    server = serve(routed({"/": page(links(f"/memory/{n}" for n in range(20))), r"/memory/(\d+)": note}))
    crawl(server, "Priorities", dir=tmp_path / "job", CLOSESPIDER_PAGECOUNT=3, CONCURRENT_REQUESTS=1)
    fetched = count(server, "/memory.*")
    run = crawl(server, "Priorities", dir=tmp_path / "job")
    assert [row["reason"][:5] for row in run.rows("skipped")] == ["lost:"] * (20 - fetched)


def test_a_finished_folder_is_crawled_again_with_its_model(serve, crawl, tmp_path):
    server = serve(catalogue(30))
    ids = [template.id for template in crawl(server, dir=tmp_path / "job").model.templates]
    again = crawl(server, dir=tmp_path / "job")
    assert len(again.items) == 30
    assert "holds a finished crawl" in again.log
    assert [template.id for template in again.model.templates] == ids


def test_another_spider_may_not_resume_a_crawl(serve, crawl, cli):
    server = serve(catalogue(100))
    first = crawl(server, CLOSESPIDER_PAGECOUNT=5)
    assert "spider 'follow'" in cli("crawl", server.url, "--out", first.folder, status=2).stderr


def test_a_resumed_run_spares_the_feed_that_it_would_overwrite(serve, crawl, tmp_path):
    server = serve(catalogue(100))
    feeds = {str(tmp_path / "items.jsonl"): {"format": "jsonlines", **OVERWRITE}}
    crawl(server, dir=tmp_path / "job", FEEDS=feeds, CLOSESPIDER_PAGECOUNT=30)
    assert "items.earlier-1.jsonl" in crawl(server, dir=tmp_path / "job", FEEDS=feeds).log
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.glob("items*.jsonl")) == 100


def test_a_second_crawl_in_the_same_folder_is_refused(serve, start, cli):
    server = serve(catalogue(100))
    first = start(server, DOWNLOAD_DELAY=0.5)
    wait_for(lambda: server.log)
    assert "another crawl is using" in cli("crawl", server.url, "--out", first.folder, status=1).stderr


def test_a_locked_or_damaged_state_is_named_and_left_alone(serve, cli, tmp_path):
    server = serve(catalogue(100))
    arguments = ("crawl", server.url, "--out", "run", "--max-pages", 20, *QUICK)
    cli(*arguments)
    state = tmp_path / "run" / "state.sqlite"
    other = sqlite3.connect(state, isolation_level=None)
    other.execute("BEGIN EXCLUSIVE")
    assert "locked" in cli(*arguments, status=1).stderr
    other.close()
    damaged = state.read_bytes()[:4096] + b"\xff" * 20_000
    state.write_bytes(damaged)
    assert "damaged" in cli(*arguments, status=1).stderr
    assert state.read_bytes() == damaged


def test_a_full_disk_stops_the_crawl_and_a_later_run_completes_it(serve, cli):
    import resource

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    server = serve(catalogue(600, per_page=30))
    arguments = ("crawl", server.url, "--out", "run", *QUICK)
    assert "disk" in cli(*arguments, status=1, preexec_fn=small_files).stderr
    assert distinct(server, r"/p/\d+") < 600
    cli(*arguments)
    assert distinct(server, r"/p/\d+") == 600


def test_the_crawl_outlives_its_recluster_worker(serve, start):
    server = serve(catalogue(600, per_page=100))
    run = start(server, "LearnsInAProcess", mode="observe")
    wait_for(lambda: learners_of(run.process))
    (worker,) = learners_of(run.process)
    os.kill(worker, signal.SIGKILL)
    assert len(run.wait().items) == 600
    assert "the learner's process died" in run.log
    assert run.model.classify("/p/1").pattern == "/p/{int}"


def test_ctrl_c_writes_the_results_so_far(serve, tmp_path):
    site = catalogue(600, per_page=30)
    server = serve(lambda asked: time.sleep(0.05) or site(asked))
    command = [sys.executable, "-m", "sitecluster", "crawl", server.url, "--out", "run"]
    process = subprocess.Popen(
        command, cwd=tmp_path, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    wait_for(lambda: len(server.log) > 30)
    process.send_signal(signal.SIGINT)
    messages = process.communicate(timeout=60)[1]
    assert "Next: for a table of pages like this one" in messages
    assert "Traceback" not in messages
    assert "to resume it" in messages
    assert (tmp_path / "run" / "report.html").exists()
