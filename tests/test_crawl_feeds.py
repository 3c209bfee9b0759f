"""No feed loses an item, whatever its URI and format."""

import csv
import gzip
import json

import pytest
from lxml import etree

from tests.conftest import OVERWRITE, since_scrapy, wait_for
from tests.sites import catalogue, count


def names_in(path):
    data = path.read_bytes()
    data = gzip.decompress(data) if path.suffix == ".gz" else data
    if path.suffix == ".xml":
        return etree.fromstring(data).xpath("//name/text()")
    items = json.loads(data) if path.suffix == ".json" else map(json.loads, data.splitlines())
    return [item["name"] for item in items]


FEEDS = {
    "out-%(name)s.jsonl": {"format": "jsonlines", **OVERWRITE},
    "out-%(batch_id)d.jsonl": {"format": "jsonlines", **OVERWRITE, "batch_item_count": 25},
    "out-%(batch_id)d.json": {"format": "json", "batch_item_count": 25},
    "out-%(batch_time)s.json": {"format": "json", "batch_item_count": 25},
    "out.json": {"format": "json"},
    "out.xml": {"format": "xml", **OVERWRITE},
    "out.jsonl.gz": {
        "format": "jsonlines",
        "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"],
    },
    "upload://out.jsonl": {"format": "jsonlines", **OVERWRITE},
    "out-twice-%(batch_id)d.json": {
        "format": "json",
        "batch_item_count": 25,
        "item_processor": "tests.spiders.twice",
    },
    "out-twice-%(time)s.json": {"format": "json", "item_processor": "tests.spiders.twice"},
}


@pytest.mark.parametrize("variety", [{}, {"JOBDIR": "job"}, {"FEED_MODE": "create"}], ids=str)
def test_every_kind_of_feed_is_whole_after_a_pause_and_a_kill(serve, start, tmp_path, variety):
    server, feeds = serve(catalogue(200, per_page=50)), {}
    for number, (name, options) in enumerate(FEEDS.items()):
        (tmp_path / str(number)).mkdir()
        feeds[name.replace("out", f"{tmp_path}/{number}/out")] = options
    settings = {
        "dir": tmp_path / "job",
        "FEEDS": feeds,
        "FEED_STORAGES": {"upload": "tests.spiders.Uploaded"},
        **variety,
    }
    start(server, CLOSESPIDER_PAGECOUNT=30, **settings).wait()
    killed = start(server, DOWNLOAD_DELAY=0.01, **settings)
    wait_for(lambda: count(server, "/p/.*") > 110)
    killed.kill()
    start(server, **settings).wait()
    for number, name in enumerate(FEEDS):
        # A batch that is named by its time, and that the kill cut short, stays as it is.
        paths = [
            p for p in (tmp_path / str(number)).iterdir() if "time" not in name or p.read_text().endswith("]")
        ]
        assert len({item for path in paths for item in names_in(path)}) == 200, name
    assert not list((tmp_path / "job").glob("feed-items*"))


def test_a_resumed_csv_feed_has_one_header(serve, crawl, tmp_path):
    server, settings = (
        serve(catalogue(60)),
        {"dir": tmp_path / "job", "FEEDS": {"out.csv": {"format": "csv"}}},
    )
    crawl(server, "Priced", CLOSESPIDER_PAGECOUNT=20, **settings)
    crawl(server, "Priced", **settings)
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert sorted(float(row["price"]) for row in rows) == [number + 0.99 for number in range(60)]


def test_a_feed_that_cannot_be_written_stops_the_crawl_and_loses_nothing(serve, scrapy, tmp_path):
    server = serve(catalogue(60))
    (tmp_path / "out.jsonl").symlink_to("/dev/full")
    arguments = ("crawl", "follow", "-a", f"start_urls={server.url}/", "-o", "out.jsonl")
    assert "cannot write the feed" in scrapy(*arguments, status=1).stderr
    (tmp_path / "out.jsonl").unlink()
    scrapy(*arguments)
    assert len(set(names_in(tmp_path / "out.jsonl"))) == 60


@pytest.mark.parametrize(
    ("setting", "cause"),
    [('FEEDS={"nowhere://x": {"format": "csv"}}', "FEEDS"), ("SITECLUSTER_MODE=x", "MODE")],
)
def test_a_crawl_that_cannot_start_says_why_in_a_line(scrapy, setting, cause):
    log = scrapy("crawl", "follow", "-s", setting, status=1).stderr
    assert "Traceback" not in log
    assert any("Cannot start" in line and cause in line for line in log.splitlines())


@since_scrapy(2, 20)
@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_a_file_that_the_mode_create_protects_stops_the_crawl_until_it_is_moved(
    serve, scrapy, tmp_path, name
):
    server, path = serve(catalogue(20)), tmp_path / name
    path.write_text("old")
    arguments = ("crawl", "follow", "-a", f"start_urls={server.url}/", "-o", name, "-s", "FEED_MODE=create")
    for _ in range(2):
        log = scrapy(*arguments, status=1).stderr
        assert f"the feed {name} exists" in log
        assert "Traceback" not in log
    assert (path.read_text(), server.log) == ("old", [])
    path.unlink()
    scrapy(*arguments)
    assert len(names_in(path)) == 20


@since_scrapy(2, 20)
def test_an_upload_that_this_crawl_created_is_stored_again(serve, crawl, tmp_path):
    server = serve(catalogue(60))
    settings = {
        "dir": tmp_path / "job",
        "FEEDS": {f"upload://{tmp_path}/out.jsonl": {"format": "jsonlines", "mode": "create"}},
        "FEED_STORAGES": {"upload": "tests.spiders.Uploaded"},
    }
    crawl(server, CLOSESPIDER_PAGECOUNT=20, **settings)
    crawl(server, **settings)
    assert len(names_in(tmp_path / "out.jsonl")) == 60


def test_a_scrapy_that_drops_the_replayed_items_stops_the_crawl_and_keeps_the_journal(serve, crawl, tmp_path):
    server = serve(catalogue(60))
    settings = {"dir": tmp_path / "job", "FEEDS": {"out.json": {"format": "json", **OVERWRITE}}}
    paused = crawl(server, CLOSESPIDER_PAGECOUNT=20, **settings)
    stopped = crawl(server, "Unexported", **settings)
    assert f"wrote 0 of the {len(paused.items)} items of earlier runs" in stopped.log
    assert len(names_in(tmp_path / "out.json")) == len(paused.items) > 0
    crawl(server, **settings)
    assert len(names_in(tmp_path / "out.json")) == 60


def test_a_feed_that_lacks_an_item_is_named_and_its_journal_stays(serve, crawl, tmp_path):
    settings = {"dir": tmp_path / "job", "FEEDS": {"out.json": {"format": "json", **OVERWRITE}}}
    run = crawl(serve(catalogue(20)), "OneUnfit", clean=False, **settings)
    assert "The feed out.json lacks 1 of its items" in run.log
    assert (tmp_path / "job" / "feed-items-1").stat().st_size


def test_a_journal_of_version_1_is_written_again_whole(serve, crawl, tmp_path):
    server = serve(catalogue(60))
    settings = {"dir": tmp_path / "job", "FEEDS": {"out.json": {"format": "json"}}}
    count = len(crawl(server, CLOSESPIDER_PAGECOUNT=20, **settings).items)
    notes = {"version": 1, "unstored": False, "first out.json": "out.json", "size out.json": 0}
    (tmp_path / "job" / "feed-items-1.json").write_text(json.dumps(notes | {"stored out.json": count}))
    crawl(server, **settings)
    assert len(names_in(tmp_path / "out.json")) == 60
