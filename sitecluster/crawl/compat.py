"""All use of Scrapy's private or undocumented API, and a check that the installed Scrapy still has it."""

import inspect
import time
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

import scrapy
from pydispatch.dispatcher import getAllReceivers, liveReceivers
from scrapy import Request
from scrapy.commands import ScrapyCommand
from scrapy.core import downloader, engine
from scrapy.crawler import Crawler
from scrapy.dupefilters import RFPDupeFilter
from scrapy.extensions.feedexport import FeedExporter
from scrapy.http import Response
from scrapy.spiders import CrawlSpider

from sitecluster.errors import InputError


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
        "RFPDupeFilter._fingerprints": _sets(RFPDupeFilter, "_fingerprints", "fingerprints"),
        "FeedExporter.slots": _sets(FeedExporter, "slots"),
        "Downloader.slots": _sets(downloader.Downloader, "slots"),
        "the downloader's Slot.lastseen": hasattr(downloader.Slot, "lastseen")
        or _sets(downloader.Slot, "lastseen"),
    }
    if missing := [name for name, is_there in needs.items() if not is_there]:
        raise InputError(
            f"Scrapy {scrapy.__version__} lacks {', '.join(missing)}, which sitecluster needs: upgrade "
            "sitecluster, or install an earlier Scrapy"
        )


def _slot(crawler: Crawler) -> Any:
    return crawler.engine._slot if crawler.engine else None


def requests_in_progress(crawler: Crawler) -> Container[Request]:
    """No signal fires for every way in which a request can end; the engine's own list does tell."""
    return slot.inprogress if (slot := _slot(crawler)) else ()


def is_closing(crawler: Crawler) -> bool:
    return (slot := _slot(crawler)) is None or slot.closing is not None


def wake_engine(crawler: Crawler) -> None:
    """The engine would otherwise ask for a request again only at its five-second heartbeat."""
    if slot := _slot(crawler):
        slot.nextcall.schedule()


def requests_by_rules(spider: CrawlSpider, response: Response) -> Iterable[Request]:
    return filter(None, spider._requests_to_follow(response))


def listeners(crawler: Crawler, signal: object) -> Iterator[Any]:
    yield from liveReceivers(getAllReceivers(crawler, signal))


def feed_slots(crawler: Crawler) -> list[Any]:
    exporter = crawler.get_extension(FeedExporter)
    return list(exporter.slots) if exporter else []


def export_to(crawler: Crawler, uri_template: str, items: Iterable[Any]) -> None:
    """Write items to one feed, and to no other."""
    exporter = crawler.get_extension(FeedExporter)
    assert exporter and crawler.spider
    others = [slot for slot in exporter.slots if slot.uri_template != uri_template]
    exporter.slots = [slot for slot in exporter.slots if slot.uri_template == uri_template]
    try:
        for item in items:
            exporter.item_scraped(item, crawler.spider)
    finally:
        exporter.slots += others


def pause_download_slot(crawler: Crawler, request: Request, seconds: float) -> None:
    """Hold back the requests that already wait for their turn beside this one."""
    slots = crawler.engine.downloader.slots if crawler.engine else {}
    if slot := slots.get(request.meta.get("download_slot", "")):
        # Scrapy's clock for it is the wall clock in 2.15, and the monotonic one in 2.19.
        now = min(time.monotonic(), time.time(), key=lambda clock: abs(clock - slot.lastseen))
        slot.lastseen = max(slot.lastseen, now + seconds)


def running_command() -> ScrapyCommand | None:
    """The `scrapy` command that this code runs under. Scrapy tells its components nothing of it."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_name == "run" and isinstance(command := frame.f_locals.get("self"), ScrapyCommand):
            return command
        frame = frame.f_back
    return None


def fingerprints_of(dupefilter: Any) -> Iterable[bytes]:
    # Scrapy keeps hex before 2.19, and bytes since.
    if hasattr(dupefilter, "_fingerprints"):
        return set(dupefilter._fingerprints)
    return map(bytes.fromhex, dupefilter.fingerprints)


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
