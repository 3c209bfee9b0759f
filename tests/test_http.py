"""Sitemaps, robots.txt and Retry-After as sites really send them."""

import time
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.http import Response
from scrapy.settings import Settings

from sitecluster.crawl.compat import pause_download_slot
from sitecluster.crawl.manners import MannersMiddleware, _retry_after
from sitecluster.inputs.cookies import Cookie, SavedLogin
from sitecluster.inputs.sitemaps import parse_sitemap_bytes
from sitecluster.page.paging.answers import ListPage
from sitecluster.page.paging.progress import Progress
from sitecluster.steering.credentials import Credentials
from sitecluster.urls.secrets import Secrets

HOME = "https://example.com"
A, B = (f"<url><loc>{HOME}/{name}</loc></url>" for name in "ab")


@pytest.mark.parametrize(
    "text",
    [
        f"<urlset>{A}{B}</urlset><script>x < 1</script>",
        f"<urlset>{A}<script src=x>{B}</urlset>",
        f'<br><b>Warning</b>: in map.php<br>\n<?xml version="1.0"?><urlset>{A}{B}</urlset>',
        f'<urlset xmlns:x="x"><url><x:link rel="alternate" href="{HOME}/de"/><loc>{HOME}/a</loc></url>{B}</urlset>',
        "<urlset><url><loc>/a</loc></url><url><loc>../b</loc></url></urlset>",
    ],
)
def test_an_untidy_sitemap_gives_its_pages(text):
    assert parse_sitemap_bytes(text.encode(), f"{HOME}/maps/1.xml") == ([f"{HOME}/a", f"{HOME}/b"], [], "")


def test_a_sitemap_that_is_cut_short_gives_its_whole_entries_and_says_so():
    pages, _, problem = parse_sitemap_bytes(f"<urlset>{A}<url><loc>{HOME}/b".encode(), f"{HOME}/1.xml")
    assert pages == [f"{HOME}/a"]
    assert "cut short" in problem


def test_a_crawl_delay_after_a_byte_order_mark_is_obeyed(caplog):
    manners = MannersMiddleware(
        SimpleNamespace(settings=Settings(), spider=SimpleNamespace(sitecluster_is_own=True))
    )
    request = Request(f"{HOME}/robots.txt", meta={"dont_obey_robotstxt": True})
    manners.process_response(
        request, Response(request.url, body="\ufeffUser-agent: *\nCrawl-delay: 9".encode())
    )
    assert "asks for 9 seconds between requests" in caplog.text


@pytest.mark.parametrize("clock", [time.time, time.monotonic])
def test_pauses_that_are_asked_for_together_do_not_add_up(clock):
    slot = SimpleNamespace(lastseen=clock())
    crawler = SimpleNamespace(engine=SimpleNamespace(downloader=SimpleNamespace(slots={"s": slot})))
    for _ in range(2):
        pause_download_slot(crawler, Request(HOME, meta={"download_slot": "s"}), 1000)
    assert 900 < slot.lastseen - clock() <= 1000


@pytest.mark.parametrize("form", ["%a %b %d %H:%M:%S %Y", "%a, %d %b %Y %H:%M:%S GMT"])
def test_a_date_in_retry_after_is_in_utc_in_any_zone(form, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        headers = {"Retry-After": time.strftime(form, time.gmtime(time.time() + 600))}
        seconds = _retry_after(Response(HOME, headers=headers))
    time.tzset()
    assert 500 < seconds <= 600


@pytest.mark.parametrize(
    ("header", "following"),
    [
        ('</2>; rel="Next"', ["/2"]),
        ("</1>; rel=prev, </2>; REL=next", ["/2"]),
        ('</2>; title="a, <b>; rel=last"; rel="nofollow next"', ["/2"]),
        ('</old>; rel="next-archive"', []),
        ('</old>; title="rel=next"; rel=prev', []),
    ],
)
def test_a_link_headers_relations_are_whole_words_in_any_case(header, following):
    (progress := Progress()).take(ListPage(f"{HOME}/1", [{"id": 1}, {"id": 2}], {"Link": header}))
    assert [ask.url for way, ask in progress.tries if way.is_told] == [HOME + path for path in following]


def test_cookies_of_one_name_are_all_sent_and_the_longer_path_first():
    cookies = [
        Cookie("sid", value, "example.com", path) for value, path in (("wide", "/"), ("narrow", "/item"))
    ]
    credentials = Credentials(Secrets(), {}, {}, SavedLogin(cookies, {}))
    credentials.add_start(HOME)
    assert credentials.cookies_for(f"{HOME}/item/1") == [("sid", "narrow"), ("sid", "wide")]
    assert credentials.cookies_for(f"{HOME}/other") == [("sid", "wide")]
