"""No feed loses an item, whatever its URI and format."""

import csv
import gzip
import json

import pytest
from lxml import etree

from tests.conftest import wait_for
from tests.sites import catalogue, count


def names_in(path):
    data = path.read_bytes()
    data = gzip.decompress(data) if path.suffix == ".gz" else data
    if path.suffix == ".xml":
        return etree.fromstring(data).xpath("//name/text()")
    items = json.loads(data) if path.suffix == ".json" else map(json.loads, data.splitlines())
    return [item["name"] for item in items]


FEEDS = {
    "out-%(name)s.jsonl": {"format": "jsonlines", "overwrite": True},
    "out-%(batch_id)d.jsonl": {"format": "jsonlines", "overwrite": True, "batch_item_count": 25},
    "out-%(batch_id)d.json": {"format": "json", "batch_item_count": 25},
    "out-%(batch_time)s.json": {"format": "json", "batch_item_count": 25},
    "out.json": {"format": "json"},
    "out.xml": {"format": "xml", "overwrite": True},
    "out.jsonl.gz": {
        "format": "jsonlines",
        "postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"],
    },
    "upload://out.jsonl": {"format": "jsonlines"},
}


def test_every_kind_of_feed_is_whole_after_a_pause_and_a_kill(serve, start, tmp_path):
    server, feeds = serve(catalogue(200, per_page=50)), {}
    for number, (name, options) in enumerate(FEEDS.items()):
        (tmp_path / str(number)).mkdir()
        feeds[name.replace("out", f"{tmp_path}/{number}/out")] = options
    settings = {
        "dir": tmp_path / "job",
        "FEEDS": feeds,
        "FEED_STORAGES": {"upload": "tests.spiders.Uploaded"},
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
