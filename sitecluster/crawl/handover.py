"""Taking over a job that Scrapy's own scheduler paused, so that adding the add-on loses no request."""

import json
import logging
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.statscollectors import DummyStatsCollector
from scrapy.utils.misc import load_object

from sitecluster.crawl.compat import fingerprints_in
from sitecluster.crawl.extension import CrawlExtension
from sitecluster.crawl.intake import Intake
from sitecluster.crawl.requests import STEERABLE_KEY
from sitecluster.errors import StateError
from sitecluster.frontier.links import Offer

logger = logging.getLogger("sitecluster")

_QUEUE, _TAKEN_OVER = "requests.queue", "requests.queue.taken-over"


def take_over_paused_job(extension: CrawlExtension, intake: Intake) -> bool:
    """Returns whether there was such a job."""
    jobdir = Path(extension.crawler.settings["JOBDIR"])
    active = jobdir / _QUEUE / "active.json"
    try:
        if not active.is_file() or not json.loads(active.read_bytes()):
            return False
        # The mark is committed with the requests, so a kill before the rename cannot queue them twice.
        if not extension.store.get("taken over"):
            count = _copy_requests(extension, intake, jobdir)
            extension.store.put("taken over", b"1")
            extension.store.commit()
            logger.warning("Took over %d requests that Scrapy's scheduler had queued in %s", count, jobdir)
        shutil.rmtree(jobdir / _TAKEN_OVER, ignore_errors=True)
        (jobdir / _QUEUE).rename(jobdir / _TAKEN_OVER)
    except StateError:
        raise
    except Exception as error:
        # Unpickling the user's objects can raise anything.
        raise StateError(f"cannot take over the paused queue in {jobdir}: {error!r}") from error
    return True


def _copy_requests(extension: CrawlExtension, intake: Intake, jobdir: Path) -> int:
    crawler, settings = extension.crawler, extension.crawler.settings
    for fingerprint in fingerprints_in(jobdir):
        extension.store.note_seen(fingerprint)
    count = 0
    # Reading a disk queue empties it, so read a copy.
    with TemporaryDirectory(dir=jobdir) as copy:
        shutil.copytree(jobdir / _QUEUE, Path(copy, _QUEUE))
        disk, memory, priority = (
            load_object(settings[f"SCHEDULER_{n}_QUEUE"]) for n in ("DISK", "MEMORY", "PRIORITY")
        )
        stock = StockScheduler(
            BaseDupeFilter(), copy, disk, memory, False, DummyStatsCollector(crawler), priority, crawler
        )
        stock.open(extension.spider)
        while (request := stock.next_request()) is not None:
            request.meta[STEERABLE_KEY] = not request.meta.get("is_start_request")
            count += intake.store(request, Offer(request.url, priority=request.priority))
        stock.close("finished")
    return count
