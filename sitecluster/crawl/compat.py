"""All use of Scrapy's private or undocumented API, and a check that the installed Scrapy still has it.

tests/test_scrapy_contract.py holds what each function here assumes of Scrapy.
"""

import inspect
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Container, Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import scrapy
from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import Request
from scrapy.commands import ScrapyCommand
from scrapy.core import downloader, engine
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.dupefilters import RFPDupeFilter
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, FileFeedStorage
from scrapy.http import HtmlResponse, Response, XmlResponse
from scrapy.spiders import CrawlSpider, Rule, SitemapSpider
from scrapy.utils.defer import ensure_awaitable

from sitecluster.errors import InputError

_PROBE_URL = "http://probe.invalid/"
_SLOT_ATTRIBUTES = (
    "uri",
    "uri_template",
    "storage",
    "file",
    "filter",
    "feed_options",
    "batch_id",
    "itemcount",
)


def _sets(owner: Any, *names: str) -> bool:
    """Whether a class's constructor names one of these attributes. No instance exists yet to ask."""
    return owner is not None and not set(names).isdisjoint(owner.__init__.__code__.co_names)


def check_scrapy() -> None:
    """Raises InputError, naming what this Scrapy lacks."""
    slot = getattr(engine, "_Slot", None)
    needs = {
        "ExecutionEngine._slot": _sets(engine.ExecutionEngine, "_slot"),
        **{f"the engine's _slot.{name}": _sets(slot, name) for name in ("inprogress", "closing", "nextcall")},
        "CrawlSpider._requests_to_follow": hasattr(CrawlSpider, "_requests_to_follow"),
        "SitemapSpider._parse_sitemap": hasattr(SitemapSpider, "_parse_sitemap"),
        **{f"FeedExporter.{name}": _sets(FeedExporter, name) for name in ("feeds", "slots")},
        "FeedExporter.item_scraped": hasattr(FeedExporter, "item_scraped"),
        **{f"FeedSlot.{name}": _sets(FeedSlot, name) for name in _SLOT_ATTRIBUTES},
        **{f"FileFeedStorage.{name}": _sets(FileFeedStorage, name) for name in ("path", "write_mode")},
        "CookiesMiddleware.jars": _sets(CookiesMiddleware, "jars"),
        "Downloader._get_slot": hasattr(downloader.Downloader, "_get_slot"),
        "Downloader.slots": _sets(downloader.Downloader, "slots"),
        "the downloader's Slot.lastseen": hasattr(downloader.Slot, "lastseen")
        or _sets(downloader.Slot, "lastseen"),
    }
    if missing := [name for name, is_there in needs.items() if not is_there]:
        raise unfit_scrapy(f"lacks {', '.join(missing)}, which sitecluster needs")


def unfit_scrapy(fault: str) -> InputError:
    return InputError(
        f"Scrapy {scrapy.__version__} {fault}: upgrade sitecluster, or install an earlier Scrapy"
    )


def _slot(crawler: Crawler) -> Any:
    return crawler.engine._slot if crawler.engine else None


def requests_in_progress(crawler: Crawler) -> Container[Request]:
    """No signal fires for every way in which a request can end; the engine's own list does tell."""
    return slot.inprogress if (slot := _slot(crawler)) else ()


def is_closing(crawler: Crawler) -> bool:
    # From Scrapy 2.20 on, a fast stop cancels the downloads before the slot closes.
    state = getattr(getattr(crawler.engine, "state", None), "name", "")
    return (slot := _slot(crawler)) is None or slot.closing is not None or state == "SPIDER_CLOSING"


def wake_engine(crawler: Crawler) -> None:
    """The engine would otherwise ask for a request again only at its five-second heartbeat."""
    if slot := _slot(crawler):
        slot.nextcall.schedule()


def requests_by_rules(spider: CrawlSpider, response: Response) -> Iterable[Request]:
    return filter(None, spider._requests_to_follow(response))


@cache
def keys_of_stock_requests() -> frozenset[str]:
    """Return the keys that Scrapy's own spiders put in the meta of a request for a link."""
    page = HtmlResponse(_PROBE_URL, body=b'<a href="/a">a</a>', encoding="utf-8", request=Request(_PROBE_URL))
    listed = f"<urlset><url><loc>{_PROBE_URL}</loc></url></urlset>".encode()
    sitemap = XmlResponse(_PROBE_URL, body=listed, request=Request(_PROBE_URL))
    requests = (
        page.follow("/a"),
        *requests_by_rules(CrawlSpider("probe", rules=[Rule()]), page),
        *SitemapSpider("probe")._parse_sitemap(sitemap),
    )
    return frozenset(key for request in requests for key in request.meta)


def listeners(crawler: Crawler, signal: object) -> Iterator[Any]:
    yield from liveReceivers(getAllReceivers(crawler, signal))


def skips_filter_once(scheduler: object) -> bool:
    """Whether a scheduler obeys `skip_dupefilter_once`. Like Scrapy, trust only the class that queues."""
    flag = "supports_skip_dupefilter_once"
    owners = (vars(owner) for owner in type(scheduler).__mro__)
    return next(
        (bool(owner.get(flag)) for owner in owners if flag in owner or "enqueue_request" in owner), False
    )


def feed_slots(crawler: Crawler) -> list[FeedSlot]:
    exporter = crawler.get_extension(FeedExporter)
    return list(exporter.slots) if exporter else []


def unopened_feeds(crawler: Crawler) -> list[str]:
    """Return the feeds that Scrapy has given up with only a line in the log."""
    exporter = crawler.get_extension(FeedExporter)
    opened = {slot.uri_template for slot in feed_slots(crawler)}
    return [uri for uri in (exporter.feeds if exporter else ()) if uri not in opened]


def withdraw_feeds(crawler: Crawler) -> None:
    """Have Scrapy write no feed, not even an empty one when it closes."""
    if exporter := crawler.get_extension(FeedExporter):
        exporter.slots = []


async def export_to(
    crawler: Crawler, uri_template: str, items: Iterable[Any]
) -> AsyncIterator[tuple[FeedSlot, Exception | None]]:
    """Write items to one feed and to no other. Yield the slot that got each, and the error if it refused."""
    exporter = crawler.get_extension(FeedExporter)
    assert exporter and crawler.spider
    others = [slot for slot in exporter.slots if slot.uri_template != uri_template]
    exporter.slots = [slot for slot in exporter.slots if slot.uri_template == uri_template]
    try:
        for item in items:
            (slot,) = exporter.slots
            try:
                await ensure_awaitable(exporter.item_scraped(item, crawler.spider))
            except Exception as error:
                # The user's exporter can raise anything.
                yield slot, error
            else:
                yield slot, None
    finally:
        exporter.slots += others


def pause_download_slot(crawler: Crawler, request: Request, seconds: float) -> None:
    """Hold back the requests that already wait for their turn beside this one."""
    slots = crawler.engine.downloader.slots if crawler.engine else {}
    if slot := slots.get(request.meta.get("download_slot", "")):
        # Scrapy's clock for it is the wall clock in 2.15, and the monotonic one in 2.19.
        now = min(time.monotonic(), time.time(), key=lambda clock: abs(clock - slot.lastseen))
        slot.lastseen = max(slot.lastseen, now + seconds)


def download_limits(crawler: Crawler, request: Request) -> tuple[str, Any]:
    """Return the key of a request's download slot, and the slot, which has its delay and concurrency."""
    assert crawler.engine
    return crawler.engine.downloader._get_slot(request)


def clear_cookies(crawler: Crawler) -> None:
    if cookies := crawler.get_downloader_middleware(CookiesMiddleware):
        cookies.jars.clear()


def running_command() -> ScrapyCommand | None:
    """The `scrapy` command that this code runs under. Scrapy tells its components nothing of it."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "run" and isinstance(command := frame.f_locals.get("self"), ScrapyCommand):
            return command
        frame = frame.f_back
    return None


def fingerprints_in(jobdir: Path) -> Iterator[bytes]:
    """Yield the fingerprints that Scrapy's duplicate filters have left in a job's folder."""
    seen: Any = RFPDupeFilter(str(jobdir))
    seen.close("read")
    # Scrapy keeps hex before 2.19, and bytes since.
    yield from seen._fingerprints if hasattr(seen, "_fingerprints") else map(bytes.fromhex, seen.fingerprints)
    if (database := jobdir / "requests.seen.db").is_file():
        with closing(sqlite3.connect(database)) as connection:
            yield from (fingerprint for (fingerprint,) in connection.execute("SELECT fingerprint FROM seen"))


class _SeenFile:
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write = write

    def write(self, data: bytes | str) -> None:
        # Scrapy writes a line of hex before 2.19, and a length of two bytes and the fingerprint since.
        self._write(data.strip().encode() if isinstance(data, str) else data[2:])

    def close(self) -> None:
        pass


def divert_seen_file(dupefilter: Any, earlier: Iterable[bytes], write: Callable[[bytes], None]) -> None:
    """Have an RFPDupeFilter start from `earlier`, and give each new record to `write` in place of its file."""
    if dupefilter.file:
        dupefilter.file.close()
    dupefilter.file = _SeenFile(write)
    if hasattr(dupefilter, "_fingerprints"):
        dupefilter._fingerprints = set(earlier)
    else:
        dupefilter.fingerprints = {record.decode() for record in earlier}


def check_diverting() -> None:
    """Raises InputError unless `divert_seen_file` takes over all that an RFPDupeFilter remembers."""
    dupefilter, request = RFPDupeFilter(), Request(_PROBE_URL)
    records: list[bytes] = []
    answers = []
    # A first run, a new crawl, and a resumed one.
    for is_resumed in (False, False, True):
        divert_seen_file(dupefilter, records if is_resumed else (), records.append)
        answers.append(dupefilter.request_seen(request))
    if answers != [False, False, True]:
        raise unfit_scrapy(
            "keeps the fingerprints of DUPEFILTER_CLASS where a resumed crawl would lose pages"
        )
